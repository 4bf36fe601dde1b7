//! The builder through which each kind of constraint adds its edges to the graph.

use super::moves::{Moves, some};
use crate::error::Result;
use crate::model::{Catalog, Cause, Changes, Projection, Timing, Treatment, same_form};
use crate::session;
use crate::session::Spool;
use crate::sql::Sql;
use crate::words::{Gist, Kind};

/// How far the destination's own rows are looked at.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Checks {
    /// Only the edges between changes.
    None,
    /// The edges between changes, and what blocks them.
    Blocks,
    /// The edges between changes, what blocks them, and the warnings.
    Warnings,
}

pub struct Builder<'a> {
    pub catalog: &'a Catalog,
    pub moves: Moves<'a>,
    pub checks: Checks,
    pub rows: Spool,
    /// Edges that only hold between two units.
    pub between_units: Spool,
}

/// Describes the edges to add: their kind, timing, cause and reason. A reason may show only values of the change's own
/// row.
pub struct Rule<'a> {
    pub kind: Kind,
    pub timing: Timing,
    pub cause: Cause,
    pub constraint: Option<&'a str>,
    pub reason: Sql,
    pub between_units: bool,
}

impl<'a> Rule<'a> {
    pub fn new(kind: Kind, constraint: &'a str, reason: Sql) -> Self {
        Self {
            kind,
            timing: Timing::With,
            cause: Cause::Other,
            constraint: Some(constraint),
            reason,
            between_units: false,
        }
    }

    pub fn shown_as(self, gist: Gist) -> Self {
        Self { cause: Cause::Shown(gist), ..self }
    }
}

impl Builder<'_> {
    /// Adds an edge from `p.id` to `q.id` for each row of `from`, which joins spools alone.
    pub fn add_between(&self, rule: Rule, from: &Sql) -> Result<()> {
        self.add(rule, "q.id", from)
    }

    /// Adds a block or a warning to `p.id` for each row of `from`. Blocks and warnings are edges that lead to no other
    /// change.
    pub fn mark(&self, rule: Rule, from: &Sql) -> Result<()> {
        self.add(rule, "NULL::int8", from)
    }

    pub fn add(&self, rule: Rule, needs: &'static str, from: &Sql) -> Result<()> {
        let edges = sql!(
            "SELECT p.id, {needs}, {kind}, {timing}::int8, ({cause})::int8, {name}::text, {reason} FROM {from}",
            needs,
            kind = rule.kind,
            timing = rule.timing as i64,
            cause = rule.cause.code(),
            name = rule.constraint.map(Sql::text),
            // A plain requirement gets no reason in an apply: the apply never shows it, and there may be one for each
            // row.
            reason =
                if (self.checks, rule.kind, rule.timing) == (Checks::Blocks, Kind::Requires, Timing::With) {
                    sql!("NULL::text")
                } else {
                    rule.reason
                },
            from
        );
        let spool = if rule.between_units { &self.between_units } else { &self.rows };
        session::joining_spools(|| spool.extend(&edges))
    }

    /// Runs a query that reads the projection's table.
    pub fn look_up(&self, projection: &Projection, query: &Sql) -> Result<Option<Spool>> {
        let found = session::as_foreign_key_check(projection.reader, || query.to_spool());
        found
            .map(some)
            .map_err(|error| error.during(format!("could not look up rows of table {}", projection.shown)))
    }

    /// Returns the rows `p` of `values` that a row `r` of `table` will still match after the changes. `meets` is the
    /// condition for a match.
    ///
    /// `leaving` has the `id` of a row of `values` once for each matching row that a change takes away. A value is
    /// still met if it has more matching rows than entries in `leaving`.
    pub fn still_met(
        &self,
        values: &Spool,
        table: &Projection,
        meets: &Sql,
        leaving: Option<&Spool>,
    ) -> Result<Option<Spool>> {
        let rows = table.rows();
        let Some(leaving) = leaving else {
            return self.look_up(
                table,
                &sql!(
                    "SELECT * FROM {values} p WHERE EXISTS (SELECT FROM ({rows}) r WHERE {meets})",
                    values,
                    rows,
                    meets
                ),
            );
        };
        let counts = sql!(
            "SELECT p.id, count(*) AS n FROM {values} p JOIN ({rows}) r ON {meets} GROUP BY p.id",
            values,
            rows,
            meets
        );
        let Some(counts) = self.look_up(table, &counts)? else { return Ok(None) };
        let left = sql!(
            "SELECT * FROM {values} WHERE id IN (
                 SELECT id FROM (SELECT id, n FROM {counts} UNION ALL SELECT id, -1 FROM {leaving}) c
                 GROUP BY id HAVING sum(n) > 0)",
            values,
            counts,
            leaving
        );
        left.join_spools().map(some)
    }

    /// Orders the changes of equal rows in a table without a key. Equal rows are told apart only by their number, so
    /// they are inserted from the lowest number up and deleted from the highest down.
    pub fn copies(&self, changes: &Changes) -> Result<()> {
        let treatments = &changes.treatments;
        if !treatments.is_keyless() || changes.is_empty() {
            return Ok(());
        }
        let from = sql!(
            "(SELECT s.id, lag(s.id) OVER (PARTITION BY s.op, {text} ORDER BY CASE s.op WHEN 'delete' THEN -s.nth ELSE s.nth END) AS needs
              FROM {rows} s) p, LATERAL (SELECT p.needs AS id) q WHERE q.id IS NOT NULL",
            text = treatments.row_text("s"),
            rows = changes.rows()
        );
        let reason = Sql::text(&format!("equal rows of {} are written in turn", treatments.table.shown()));
        self.add_between(Rule { constraint: None, ..Rule::new(Kind::Requires, "", reason) }, &from)
    }

    /// Warns of updates that change the natural key. Only the remembered pair of ids says that the old row and the new
    /// row are the same thing.
    pub fn renames(&self, changes: &Changes) -> Result<()> {
        let (treatments, table) = (&changes.treatments, changes.table());
        if self.checks != Checks::Warnings
            || !changes.updated_columns().iter().any(|it| table.natural_key.contains(it))
        {
            return Ok(());
        }
        let reason = sql!(
            "{table} || {old} || ' is renamed to ' || {new} || ', since only its remembered id matches'",
            table = Sql::text(&format!("{} ", table.shown())),
            old = treatments.shown_key("o"),
            new = treatments.shown_key("p")
        );
        let from = sql!(
            "{new} p JOIN {old} o USING (id) WHERE id IN ({renamed})",
            new = changes.new,
            old = changes.old,
            renamed = changes.renamed()
        );
        self.mark(Rule { constraint: None, ..Rule::new(Kind::Warns, "", reason) }, &from)
    }

    /// Blocks the updates of a column that is GENERATED ALWAYS AS IDENTITY, since no UPDATE can set it.
    pub fn identities(&self, changes: &Changes) -> Result<()> {
        let treatments = &changes.treatments;
        let identities = treatments
            .with(&[Treatment::Synced])
            .into_iter()
            .filter(|&column| treatments.column(column).identity_always);
        for column in
            identities.filter(|column| !treatments.table.key.contains(column) && !changes.old.is_empty())
        {
            let rest = format!(
                " differs in \"{}\", which is GENERATED ALWAYS and cannot be updated",
                treatments.column(column).name
            );
            let reason = sql!(
                "{table} || ' ' || {key} || {rest}",
                table = Sql::text(treatments.table.shown()),
                key = treatments.shown_key("p"),
                rest = Sql::text(&rest)
            );
            let same = same_form(treatments.of_row("p", &[column]), treatments.of_row("o", &[column]));
            let from = sql!(
                "{new} p JOIN {old} o USING (id) WHERE NOT {same}",
                new = changes.new,
                old = changes.old,
                same
            );
            self.mark(Rule { constraint: None, ..Rule::new(Kind::Blocks, "", reason) }, &from)?;
        }
        Ok(())
    }
}
