//! Decides which rows a dump has, which row each is nested in, and their order.

use std::cmp::Ordering;
use std::collections::HashMap;

use engine::error::Result;
use engine::model::FiledTable;
use itertools::Itertools;

use crate::folder::keys::{RowNames, RowRef, leaves};
use crate::folder::rows::{Datum, FiledRow, Rows};

pub struct Arrangement<'a> {
    pub tables: &'a [FiledTable],
    pub names: &'a RowNames<'a>,
    /// For each table, its rows in order, by the parent row that they are nested in. Those in none are under `None`.
    pub nested: Vec<HashMap<Option<usize>, Vec<usize>>>,
    /// Whether a table's rows are written with their local id, since something refers to one by that.
    pub writes_ids: Vec<bool>,
}

impl<'a> Arrangement<'a> {
    /// `is_inside` says for each row whether it meets its table's filter.
    pub fn new(
        tables: &'a [FiledTable],
        rows: &Rows,
        names: &'a RowNames<'a>,
        is_inside: &[Vec<bool>],
    ) -> Result<Self> {
        let mut this = Self {
            tables,
            names,
            nested: vec![HashMap::new(); tables.len()],
            writes_ids: (0..tables.len()).map(|table| !names.all_go_by_key(table)).collect(),
        };
        // For each row that is dumped, the row that it is nested in.
        let mut parents = is_inside.iter().map(|rows| vec![None; rows.len()]).collect_vec();
        // A parent comes before its children in the list of tables.
        for (place, table) in tables.iter().enumerate().filter(|(_, table)| table.is_asked) {
            let by_join = table.parent.as_ref().map(|join| {
                let dumped = parents[join.table].iter().positions(Option::is_some);
                let mut by_join = HashMap::new();
                // Of several link rows that lead to one row, the first has it.
                for row in this.in_order(join.table, dumped.collect(), join.is_link_table)? {
                    by_join.extend(
                        values(names.row((join.table, row)), &join.parent_columns)
                            .filter(|key| !by_join.contains_key(key))
                            .map(|key| (key, row)),
                    );
                }
                Result::Ok((join, by_join))
            });
            let by_join = by_join.transpose()?;
            for row in is_inside[place].iter().positions(|&is_inside| is_inside) {
                let parent = by_join
                    .as_ref()
                    .and_then(|(join, known)| known.get(&values(names.row((place, row)), &join.columns)?));
                let is_left_out = parent.is_none()
                    && table.parent.as_ref().is_some_and(|join| tables[join.table].is_filtered);
                parents[place][row] = (!is_left_out).then_some(parent.copied());
            }
        }
        this.follow_references(&mut parents);
        for (table, parents) in parents.into_iter().enumerate().filter(|(table, _)| rows[*table].is_some()) {
            for row in this.in_order(table, parents.iter().positions(Option::is_some).collect(), true)? {
                this.nested[table].entry(parents[row].flatten()).or_default().push(row);
            }
        }
        Ok(this)
    }

    /// Adds the rows outside a filter that dumped rows reference, which the reader must know of too. The compare leaves them
    /// out again.
    fn follow_references(&mut self, parents: &mut [Vec<Option<Option<usize>>>]) {
        let dumped = |(table, rows): (usize, &Vec<_>)| {
            rows.iter().positions(Option::is_some).map(|row| (table, row)).collect_vec()
        };
        let mut due: Vec<RowRef> = parents.iter().enumerate().flat_map(dumped).collect();
        for column in self.tables.iter().flat_map(|table| &table.columns).filter(|column| column.is_given) {
            column.mentions.iter().for_each(|&table| self.writes_ids[table] = true);
        }
        while let Some(at) = due.pop() {
            for (place, column) in self.tables[at.0].columns.iter().enumerate() {
                let (Some(target), Some(Datum::Text(id))) =
                    (column.references, self.names.row(at).get(place))
                else {
                    continue;
                };
                match self.names.with_id(target, id) {
                    Some(row) if self.tables[target].is_asked && parents[target][row].is_none() => {
                        parents[target][row] = Some(None);
                        due.push((target, row));
                    }
                    Some(_) => {}
                    // A dead link stays an id, and the reader takes ids only where the referenced rows have them.
                    None => self.writes_ids[target] = true,
                }
            }
        }
    }

    fn in_order(&self, table: usize, rows: Vec<usize>, is_needed: bool) -> Result<Vec<usize>> {
        if !is_needed {
            return Ok(rows);
        }
        let keys: Vec<_> = rows.iter().map(|&row| self.names.key((table, row))).try_collect()?;
        let sorted = keys.iter().map(leaves).zip(rows).sorted_by(|(a, _), (b, _)| {
            a.iter().zip(b).map(|(a, b)| order(*a, *b)).find(|it| it.is_ne()).unwrap_or(a.len().cmp(&b.len()))
        });
        Ok(sorted.map(|(_, row)| row).collect())
    }

    pub fn count(&self) -> usize {
        self.nested.iter().flat_map(HashMap::values).map(Vec::len).sum()
    }
}

/// The row's values in these columns, unless one is NULL.
fn values<'a>(row: &'a FiledRow, columns: &[usize]) -> Option<Vec<&'a Datum>> {
    columns.iter().map(|&column| row.get(column).filter(|value| **value != Datum::Null)).collect()
}

/// An order that no collation or server changes: integers by their value, and then other texts by their bytes.
fn order(a: Option<&str>, b: Option<&str>) -> Ordering {
    let rank = |text: Option<&str>| text.map(|text| text.parse::<i64>().map_err(drop));
    if a == b { Ordering::Equal } else { (rank(a), a).cmp(&(rank(b), b)) }
}
