//! `syncunit_settle`: records whose values stand, and weighs the run anew, since other rows are now to be written.

use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::Itertools;

use super::{Edits, fitted};
use crate::base::Accounts;
use crate::error::{Code, Error, Result};
use crate::flow::apply::opened::{OpenRun, run_of};
use crate::flow::as_owner;
use crate::flow::compare::weigh::weigh;
use crate::graph::Units;
use crate::model::{Account, ChangeSet, Graph, Part, Pick, RunBase};
use crate::session::{Snapshot, Spool, Value};
use crate::store::RunIds;
use crate::words::{Changed, Keep, OnBlocked, OnStale, Op, Settlement, Word, listed, meant};
use crate::{catalog, graph, store};

/// Records the choice, and returns the units as they are afterwards. `changes` narrows it to the `columns` of some rows.
pub fn settle(
    units: Vec<i64>,
    choice: Settlement,
    columns: Option<&[String]>,
    changes: Option<&[i64]>,
) -> Result<Option<Spool>> {
    if changes.is_some() && columns.is_none() {
        return Err(Error::invalid("changes are only settled column by column")
            .detail("The rows that one side has inserted or deleted are settled together with the rest of their unit.")
            .hint("Name the columns too."));
    }
    let changes: Option<HashSet<_>> = changes.map(|ids| ids.iter().copied().collect());
    let pick = Pick::new(units, OnBlocked::Error, OnStale::Error);
    let Some(run) = run_of(&pick)? else { return Ok(None) };
    catalog::require_member(run.owner, &format!("run {}", run.id))?;
    let keep = match choice {
        Settlement::Here => Keep::Here,
        Settlement::There => Keep::There,
        Settlement::Both if columns.is_none() => return super::split::keep_both(run, &pick).map(Some),
        Settlement::Both => {
            return Err(Error::invalid("'both' is about whole rows").hint("Leave out columns."));
        }
    };
    as_owner(run.owner, || {
        let opened = OpenRun::locked(run, &pick, &[])?;
        let columns = columns.map(|columns| spelled(&opened, columns)).transpose()?;
        let about =
            columns.as_deref().map_or(About::Units, |columns| About::Columns(columns, changes.as_ref()));
        if record(&opened, &pick.units, keep, about)? {
            return Ok(());
        }
        let what = if columns.is_some() { "in those columns" } else { "in those units" };
        Err(Error::unready(format!("there is nothing to settle {what}"))
            .detail("They have no conflict, no edit made here and no unknown difference, or they are applied already.")
            .hint("syncunit_diff shows who changed what."))
    })?;
    store::listed_units(&pick.units).map(Some)
}

fn spelled(opened: &OpenRun, typed: &[String]) -> Result<Vec<String>> {
    let names = opened
        .tables
        .values()
        .flat_map(|treatments| treatments.table.relation.names())
        .unique()
        .collect_vec();
    let spell = |name: &String| {
        meant(name, names.iter().copied()).map(str::to_owned).map_err(|miss| {
            Error::new(
                Code::UndefinedColumn,
                format!("no changed table of run {} has a column \"{name}\"", opened.run.id),
            )
            .hint(miss.hint(|| format!("Their columns are: {}.", listed(names.iter().copied()))))
        })
    };
    typed.iter().map(spell).collect()
}

#[derive(Clone, Copy)]
pub enum About<'a> {
    /// What is in dispute in each unit. In a unit without a dispute, the edits made here that are kept.
    Units,
    /// These columns, in all of the units' changes or in those with these ids.
    Columns(&'a [String], Option<&'a HashSet<i64>>),
    /// Only what is in dispute and has no choice yet.
    Open,
}

/// Which parts of a unit's changes a choice is about.
struct Choosing<'a> {
    keep: Keep,
    about: About<'a>,
    /// The unit of each change that is picked and not applied.
    unit_of: HashMap<i64, i64>,
    /// The units that have something in dispute. In the other units, the choice is about the edits made here.
    disputed: HashSet<i64>,
}

impl Choosing<'_> {
    fn is_disputed(part: &Part, base: &RunBase) -> bool {
        Part { keep: None, ..part.clone() }.open(base.local_edits, false).is_some()
    }

    /// Records the choice in a change's account, and says whether the choice is about any part of the change.
    fn choose(&self, id: i64, account: &mut Account, base: &RunBase, name: impl Fn(usize) -> String) -> bool {
        let Some(unit) = self.unit_of.get(&id) else { return false };
        let is_meant = |part: &&mut Part| match self.about {
            _ if part.is_rewritten || part.changed == Changed::There => false,
            About::Open => part.keep.is_none() && Self::is_disputed(part, base),
            About::Columns(_, Some(changes)) if !changes.contains(&id) => false,
            About::Columns(columns, _) => part.column.is_some_and(|column| columns.contains(&name(column))),
            About::Units => Self::is_disputed(part, base) || !self.disputed.contains(unit),
        };
        account.parts.iter_mut().filter(is_meant).map(|part| part.keep = Some(self.keep)).count() > 0
    }
}

/// Stores the choice, and says whether there was anything to choose. The current role must be the run's owner, and hold
/// the turns of its tables.
pub fn record(opened: &OpenRun, units: &[i64], keep: Keep, about: About) -> Result<bool> {
    let OpenRun { run, catalog, tables } = opened;
    if run.tables.iter().all(|table| table.base.is_none()) {
        return Ok(false);
    }
    let stored = run.whole_graph(None)?;
    let (graph, applied) = (&stored.graph, store::are_applied(run.id, &stored.graph)?);
    let bases: BTreeMap<_, _> =
        tables.keys().filter_map(|&index| Some((index, run.base_of(index)?.clone()))).collect();
    let mut accounts: BTreeMap<_, _> = bases
        .keys()
        .map(|&index| Ok((index, Accounts(run.accounts(index, graph)?.accounts))))
        .collect::<Result<_>>()?;

    let picked: HashSet<_> = units.iter().collect();
    let open = graph
        .nodes
        .iter()
        .zip(&applied)
        .filter(|(node, is_applied)| picked.contains(&node.unit) && !**is_applied);
    let mut choosing = Choosing {
        keep,
        about,
        unit_of: open.map(|(node, _)| (node.id, node.unit)).collect(),
        disputed: HashSet::new(),
    };
    if !matches!(about, About::Open) {
        let inserts =
            graph.nodes.iter().map(|node| node.op == Op::Insert && choosing.unit_of.contains_key(&node.id));
        for (index, changes) in run.changes(tables, &stored, &inserts.collect_vec())? {
            if let Some(((_, digests), accounts)) = fitted(run, &changes).zip(accounts.get_mut(&index)) {
                *accounts = accounts.with_unknown_inserts(&digests, &changes)?;
            }
        }
    }
    for (index, accounts) in &accounts {
        accounts.each(|id, account| {
            let is_disputed = account.parts.iter().any(|part| Choosing::is_disputed(part, &bases[index]));
            choosing.disputed.extend(choosing.unit_of.get(&id).filter(|_| is_disputed));
            Ok(())
        })?;
    }
    let (mut chosen, mut has_any) = (BTreeMap::new(), false);
    for (index, all) in &accounts {
        let (table, base) = (&catalog.tables[*index], &bases[index]);
        let places = base.layout.places(table).expect("the run fits its tables");
        let name = |column: usize| table.columns()[places[column]].name.clone();
        let mut is_chosen = false;
        chosen
            .insert(*index, all.edited(|id, account| is_chosen |= choosing.choose(id, account, base, name))?);
        if is_chosen && keep == Keep::Here && table.config.options.target.keeps_change_times() {
            return Err(Error::unsupported(format!(
                "table {} is a {} target, and cannot keep an edit",
                table.shown(),
                table.config.options.target.word()
            ))
            .hint("Make the same edit at the source, or settle it with 'there'."));
        }
        has_any |= is_chosen;
    }
    if !has_any {
        return Ok(false);
    }
    let found = super::as_found(run, graph, &run.changes(tables, &stored, &vec![true; graph.nodes.len()])?)?;
    accounts = chosen;
    accounts.retain(|index, _| found.get(index).is_some_and(|changes| fitted(run, changes).is_some()));
    weigh_again(opened, graph, &applied, found, &bases, accounts).map(|()| true)
}

/// Works out the run's edges and units anew after a choice. It numbers changes and units from 0, as a compare does.
fn weigh_again(
    OpenRun { run, catalog, tables }: &OpenRun,
    graph: &Graph,
    applied: &[bool],
    mut found: ChangeSet,
    bases: &BTreeMap<usize, RunBase>,
    mut accounts: BTreeMap<usize, Accounts>,
) -> Result<()> {
    let first_unit = graph.nodes.iter().map(|node| node.unit).min().unwrap_or_default();
    let ids = RunIds { run: run.id, unit: first_unit, change: graph.nodes[0].id };
    for changes in found.values_mut() {
        let row = changes.treatments.whole_row("s");
        let renumbered = |rows| {
            sql!("SELECT id - {first} AS id, op, nth{row} FROM {rows} s", first = ids.change, row, rows)
        };
        *changes =
            graph::as_they_will_stand(changes.with_rows([&changes.old, &changes.new].map(renumbered))?)?;
    }
    for Accounts(rows) in accounts.values_mut() {
        *rows =
            sql!("SELECT id - {first} AS id, changed, account FROM {rows}", first = ids.change, rows = *rows)
                .to_spool()?;
    }
    let members = Spool::of(columns!(id: INT8, unit: INT8, table_index: INT8, op: TEXT))?;
    for node in &graph.nodes {
        let [id, unit, table] =
            [node.id - ids.change, node.unit - ids.unit, node.table.into()].map(Value::Int);
        members.push(&[id, unit, table, Value::Text(node.op.word())])?;
    }
    let done = Spool::of_ids(graph.picked(applied).map(|node| node.id - ids.change))?;
    let names = store::unit_names(run.id, ids.unit)?;
    let [unfounded, left_behind] =
        ["unfounded", "left behind"].map(|cause| store::changes_with_cause(run.id, ids.change, cause));
    let (unfounded, left_behind) = (unfounded?, left_behind?);

    let (edits, units, weighed) = Snapshot::pin(|| {
        let edits = Edits::of(catalog, &found, bases, &accounts)?;
        let mut units = Units { members, heads: names, asked: Vec::new() };
        units.recount(catalog, &edits.outcomes.unwritten)?;
        let weighed = weigh(catalog, &edits, &units, [&unfounded, &left_behind], &done)?;
        Ok((edits, units, weighed))
    })?;
    let listing = store::Listing {
        changes: &edits.listed,
        members: &units.members,
        unit_heads: &units.heads,
        outcomes: &edits.outcomes,
        edges: &weighed.edges.rows,
        remarks: &weighed.remarks,
        requirements: &weighed.requirements,
        parked: &weighed.parked,
    };
    store::replace_listing(run, tables, &listing, ids)
}
