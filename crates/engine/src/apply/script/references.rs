//! The blocks that check references.
//!
//! A foreign key without an action needs none, since PostgreSQL refuses the write. Those with an action are looked
//! up when the script runs, so that a key which was added since, or which only the source has, counts too. What
//! no constraint keeps is checked after the writes, which cannot harm those rows.

use itertools::Itertools;

use super::block::{ScriptField, for_rows};
use super::subject::{ReferenceMoves, Script};
use super::text::{ScriptText, do_block};
use crate::error::Result;
use crate::model::{Catalog, Changes, Projection, Reference, Treatments, numbered, output, shown};
use crate::session::Spool;
use crate::sql::Sql;

/// Fails if a foreign key's action would reach a row that the script does not itself delete, or point elsewhere.
pub fn check_actions() -> Sql {
    do_block(&sql!(include_str!("check_actions.sql")))
}

fn name_of(end: &Projection) -> Sql {
    let from = end.from.as_str();
    Sql::from_server(from.strip_prefix("ONLY ").unwrap_or(from).to_owned())
}

impl<'a> ReferenceMoves<'a> {
    /// The functions return the values that the changes bring and give up at one end of a reference.
    pub fn all(
        catalog: &'a Catalog,
        brought: impl Fn(&Projection) -> Result<Option<Spool>>,
        given_up: impl Fn(&Projection) -> Result<Option<Spool>>,
    ) -> Result<Vec<Self>> {
        let of_reference = |reference: &'a Reference| {
            let is_from_production = catalog.is_production(&reference.from);
            let (mut gone, mut needed) = (None, None);
            if reference.declared {
                (gone, needed) = (given_up(&reference.to)?, brought(&reference.from)?);
            } else if is_from_production
                && let Some(old) = given_up(&reference.to)?
                && let Some(new) = brought(&reference.to)?
            {
                // A foreign key does not mind a value that passes to another row, and takes its users along.
                let same = reference.same_target("p", "q");
                let passed = sql!(
                    "SELECT * FROM {old} p WHERE EXISTS (SELECT FROM {new} q WHERE {same})",
                    old,
                    new,
                    same
                );
                gone = Some(passed.join_spools()?).filter(|passed| !passed.is_empty());
            }
            Ok(Self { reference, is_from_production, given_up: gone, needed })
        };
        catalog.references.iter().filter(|reference| reference.is_exact()).map(of_reference).collect()
    }

    /// The tables that its checks read.
    pub(super) fn tables(&self) -> Vec<Sql> {
        let ends = [(&self.given_up, &self.reference.from), (&self.needed, &self.reference.to)];
        ends.into_iter().filter(|(values, _)| values.is_some()).map(|(_, end)| name_of(end)).collect()
    }

    /// The table whose writers must be kept away, since they take no lock on the rows that they reference.
    pub(super) fn users_to_lock(&self) -> Option<String> {
        (self.reference.declared && self.given_up.is_some())
            .then(|| name_of(&self.reference.from).as_str().to_owned())
    }

    pub(super) fn check(&self, script: &mut ScriptText) -> Result<()> {
        let Reference { name, from, to, .. } = self.reference;
        let has_no_target = sql!(
            "NOT EXISTS (SELECT FROM ({rows}) q WHERE {finds})",
            rows = to.rows(),
            finds = self.reference.finds_target("p", "q")
        );
        let start = format!("{} references {} ", from.shown, to.shown);
        if let Some(values) = &self.given_up {
            let is_used = sql!(
                "EXISTS (SELECT FROM ({rows}) r WHERE {finds})",
                rows = from.rows(),
                finds = self.reference.finds_user("r", "p")
            );
            // A synchronized row may follow a value to the row that takes it over.
            let is_wrong =
                Sql::all([&is_used].into_iter().chain((!self.is_from_production).then_some(&has_no_target)));
            let problem = BrokenReference { is_block: true, start: &start, end: &format!(" by {name}.") };
            problem.check(values, to.values.len(), &is_wrong, script)?;
        }
        if let Some(values) = &self.needed {
            let problem = BrokenReference {
                is_block: false,
                start: &start,
                end: &format!(" by {name}, but that row has gone."),
            };
            problem.check(values, from.values.len(), &has_no_target, script)?;
        }
        Ok(())
    }
}

/// A local id that the changes reference must not have gone to another row.
pub fn check_local_ids(script: &Script, changes: &Changes, output: &mut ScriptText) -> Result<()> {
    for (&column, &id_table) in &changes.table().id_tables {
        let treatments = Treatments::whole(&script.catalog.tables[id_table]);
        let Some(id) = treatments.table.local_id.filter(|_| !treatments.table.natural_key.is_empty()) else {
            continue;
        };
        let columns = [id].into_iter().chain(treatments.shown()).collect_vec();
        let here = columns.iter().map(|&column| treatments.column(column).value()).collect_vec();
        let values = here
            .iter()
            .zip(numbered("", "v", here.len()))
            .map(|(value, name)| sql!("{value} AS {name}", value, name));
        let rows = treatments.table.relation.own_rows();
        let meanings = sql!(
            "SELECT {values} FROM {rows} t WHERE {id} IN (SELECT c{n} FROM {old} UNION SELECT c{n} FROM {new})",
            values = Sql::list(values),
            rows,
            id = here[0],
            n = column + 1,
            old = changes.old,
            new = changes.new
        );
        let listed = numbered("p.", "v", here.len()).collect_vec();
        let is_wrong = sql!(
            "EXISTS (SELECT FROM {rows} t WHERE {same_id} AND {same_key} IS NOT TRUE)",
            rows,
            same_id = treatments.equal(&[id], &here[..1], &listed[..1]),
            same_key = treatments.equal(&columns[1..], &here[1..], &listed[1..])
        );
        let start = format!("Since it was made, {} ", treatments.table.shown());
        let problem = BrokenReference {
            is_block: false,
            start: &start,
            end: " has lost its id to another row, or has got another key.",
        };
        problem.check(&meanings.to_spool()?, here.len(), &is_wrong, output)?;
    }
    Ok(())
}

/// What a script says of a value, which stands between `start` and `end`.
struct BrokenReference<'a> {
    is_block: bool,
    start: &'a str,
    end: &'a str,
}

impl BrokenReference<'_> {
    /// Raises it for the first of the `values` that `is_wrong`, as the row `p`.
    fn check(&self, values: &Spool, width: usize, is_wrong: &Sql, script: &mut ScriptText) -> Result<()> {
        let columns = || numbered("s.", "v", width);
        let types = Sql::list(columns().map(|value| sql!("format_type(pg_typeof({value}), -1)", value)));
        let types = sql!("SELECT unnest(ARRAY[{types}]) FROM (TABLE {values} LIMIT 1) s", types, values)
            .column_of_texts()?;
        let fields = columns()
            .zip(types)
            .map(|(value, ty)| ScriptField::of_text(&output(&value), &Sql::from_server(ty)));
        let distinct = sql!(
            "SELECT row_number() OVER () AS id, * FROM (SELECT DISTINCT ON (ROW({all})::text) {all} FROM {values} s) s",
            all = Sql::list(columns()),
            values
        );
        let (condition, state) = match self.is_block {
            true => ("integrity_constraint_violation", "blocked"),
            false => ("object_not_in_prerequisite_state", "stale"),
        };
        for_rows(&distinct.to_spool()?, &fields.collect_vec(), script, |values| {
            sql!(
                include_str!("check_values.sql"),
                shown = shown(numbered("p.", "v", width)),
                names = Sql::list(numbered("", "v", width)),
                start = Sql::text(self.start),
                end = Sql::text(self.end),
                values,
                is_wrong,
                condition,
                state
            )
        })
    }
}
