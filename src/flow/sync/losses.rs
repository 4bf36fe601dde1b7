//! The guard against mass deletes: a source that was emptied by mistake must not empty its destinations.

use std::collections::{BTreeMap, HashMap};

use crate::error::{Code, Error, Result};
use crate::flow::apply::opened::Opened;
use crate::model::{Catalog, Choice, Graph, Node, Selection, Side, Table};
use crate::store;
use crate::words::Op;

/// By default a table may lose this many rows, or this part of them if that is more.
const FEW_ROWS: usize = 100;
const PART: usize = 10;

pub struct Guard {
    pub max_deletes: Option<i64>,
    /// The rows that each entity has lost in the call's earlier batches.
    pub earlier: HashMap<String, i64>,
}

/// Whether it leaves out the insert of a row without a key, and so may make a loss of an edit.
pub fn splits_an_edit(catalog: &Catalog, graph: &Graph, choice: &Choice) -> bool {
    let is_half = |node: &Node| node.op == Op::Insert && catalog.tables[node.table as usize].key.is_empty();
    graph.nodes.iter().zip(&choice.written).any(|(node, written)| !written && is_half(node))
}

/// The entities that the choice would take too many rows from, each with the error that says so.
pub fn too_great(
    opened: &Opened,
    graph: &Graph,
    choice: &Choice,
    guard: &Guard,
) -> Result<BTreeMap<String, Error>> {
    let max_deletes = guard.max_deletes;
    // How many rows each table lacks at the source, and how many of them it would lose.
    let mut counts = HashMap::<_, [i64; 2]>::new();
    let entities = store::entities_that_delete(opened.run.id)?;
    for (node, &written) in graph.nodes.iter().zip(&choice.written) {
        let table = &opened.catalog.tables[node.table as usize];
        let sign = match node.op {
            Op::Delete => 1,
            // Without a key, that is the other half of an edited row.
            Op::Insert if table.key.is_empty() && written => -1,
            _ => continue,
        };
        let [missing, lost] = counts
            .entry((entities.get(&node.unit).unwrap_or(&table.config.entity), table.oid()))
            .or_default();
        (*missing, *lost) = (*missing + sign, *lost + sign * i64::from(written));
    }
    let count = |table: &Table, which: usize| {
        counts.get(&(&table.config.entity, table.oid())).map_or(0, |both| both[which].max(0) as usize)
    };
    let (missing, lost) = (|table: &Table| count(table, 0), |table: &Table| count(table, 1));

    let mut refused = BTreeMap::new();
    for entity in &opened.catalog.entities {
        let total: usize = entity.tables.iter().map(|table| lost(table)).sum();
        if total == 0 {
            continue;
        }
        let total = total as i64 + guard.earlier.get(entity.name()).unwrap_or(&0);
        let mut problem =
            max_deletes.filter(|&max| total > max).map(|max| format!("that is more than max_deletes, {max}"));
        for table in entity.tables.iter().filter(|_| max_deletes.is_none()) {
            let has_more_than = |rows: usize| {
                let side = Side::destination(table);
                let inside = side.condition(&Selection::All);
                sql!("SELECT FROM {from} t WHERE {inside} OFFSET {rows}", from = side.from, inside, rows)
                    .exists()
            };
            // Blocked deletes count here: the rest of an emptied table is no safer for them.
            if table.link.is_none() && lost(table) > 0 && !has_more_than(missing(table))? {
                problem = Some(format!("the source has none of the rows of table {}", table.shown()));
            } else if lost(table) > FEW_ROWS && !has_more_than(lost(table) * PART - 1)? {
                problem = Some(format!("that is over a tenth of table {}", table.shown()));
            }
            if problem.is_some() {
                break;
            }
        }
        if let Some(problem) = problem {
            let rows = if total == 1 { "row" } else { "rows" };
            let error = Error::new(
                Code::ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION,
                format!("entity \"{}\" would lose {total} {rows}", entity.name()),
            )
            .detail(problem)
            .hint(format!(
                "Review run {}, and if that is intended pass max_deletes => {total}.",
                opened.run.id
            ));
            refused.insert(entity.name().to_owned(), error);
        }
    }
    Ok(refused)
}
