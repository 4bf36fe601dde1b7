//! Collects the edges that each constraint gives.

use crate::graph::moves::Moves;
use crate::graph::moves::some;
use crate::graph::references;
use crate::graph::uniques;
use crate::error::Result;
use crate::model::Catalog;
use crate::model::Cause;
use crate::model::ChangeSet;
use crate::model::Changes;
use crate::model::Graph;
use crate::model::Node;
use crate::model::Projection;
use crate::model::Role;
use crate::model::Timing;
use crate::model::same_form;
use crate::session::Spool;
use crate::session::Value;
use crate::session;
use crate::sql::Sql;
use crate::words::Kind;

/// How far the destination's own rows are looked at.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Checks {
    /// Only the edges between changes.
    None,
    /// Also what blocks.
    Blocks,
    /// Also what warns.
    Warnings,
}

pub struct Edges {
    /// `id, needs, kind, timing, cause, constraint_name, reason`.
    pub rows: Spool,
}

pub(super) struct Builder<'a> {
    pub catalog: &'a Catalog,
    pub moves: Moves<'a>,
    pub checks: Checks,
    rows: Spool,
    /// Edges that only hold between two units.
    between_units: Spool,
}

/// One row of the dependency table. A reason shows no value but those of the change's own row.
pub(super) struct Rule<'a> {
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
}

impl Edges {
    /// `units` returns the `id, unit` of each change, and is seldom called.
    pub fn build(
        catalog: &Catalog,
        changes: &ChangeSet,
        units: impl FnOnce() -> Result<Spool>,
        checks: Checks,
    ) -> Result<Self> {
        let rows = Spool::of(
            "id int8, needs int8, kind text, timing int8, cause int8, constraint_name text, reason text",
        )?;
        let builder =
            Builder { catalog, moves: Moves::new(changes), checks, between_units: rows.empty_copy(), rows };
        (0..catalog.references.len()).try_for_each(|reference| references::add(&builder, reference))?;
        (0..catalog.uniques.len()).try_for_each(|unique| uniques::add(&builder, unique))?;
        for changes in changes.values() {
            builder.identities(changes)?;
            builder.copies(changes)?;
            builder.renames(changes)?;
        }

        if !builder.between_units.is_empty() {
            let between = sql!(
                "SELECT e.* FROM {edges} e JOIN {units} p ON p.id = e.id JOIN {units} q ON q.id = e.needs WHERE p.unit <> q.unit",
                edges = builder.between_units,
                units = units()?
            );
            session::joining_spools(|| builder.rows.extend(&between))?;
        }
        Ok(Self { rows: builder.rows })
    }

    /// The edges and a graph in memory, of changes whose `nodes` are sorted by id.
    pub fn with_graph(
        catalog: &Catalog,
        changes: &ChangeSet,
        nodes: Vec<Node>,
        checks: Checks,
    ) -> Result<(Self, Graph)> {
        let units = || {
            let units = Spool::of("id int8, unit int8")?;
            nodes
                .iter()
                .try_for_each(|node| units.push(&[Value::Int(node.id), Value::Int(node.unit)]))
                .map(|()| units)
        };
        let edges = Self::build(catalog, changes, units, checks)?;
        if checks != Checks::None {
            edges.check_rows(catalog, changes, None)?;
        }
        edges.graph(nodes).map(|graph| (edges, graph.of_entities(catalog)))
    }

    pub(super) fn graph(&self, nodes: Vec<Node>) -> Result<Graph> {
        let mut graph = Graph { nodes, ..Graph::default() };
        sql!("SELECT id, needs, kind, timing, cause FROM {rows}", rows = self.rows).each(|row| {
            graph.add_edge(row.id(0), row.int(1), row.word(2)?, row.id(3), row.id(4));
            Ok(())
        })?;
        Ok(graph)
    }

    /// Blocks the changes in `reasons`, which has `id, reason`.
    pub fn refuse(&self, reasons: &Spool) -> Result<()> {
        self.rows.extend(&sql!(
            "SELECT id, NULL::int8, 'blocks', 0::int8, {cause}::int8, NULL::text, reason FROM {reasons}",
            cause = Cause::Unfounded.code(),
            reasons
        ))
    }

    /// Warns of the changes in `reasons`, which has `id, reason`, unless their `id` is among the `unwritten`.
    pub fn note_left_behind(&self, reasons: &Spool, unwritten: &Spool) -> Result<()> {
        let edges = sql!(
            "SELECT id, NULL::int8, 'warns', 0::int8, {cause}::int8, NULL::text, reason FROM {reasons} r
             WHERE NOT EXISTS (SELECT FROM {unwritten} u WHERE u.id = r.id)",
            cause = Cause::LeftBehind.code(),
            reasons,
            unwritten
        );
        if reasons.is_empty() { Ok(()) } else { session::joining_spools(|| self.rows.extend(&edges)) }
    }

    /// Warns of the changes that need someone's word, or blocks them. `reasons` is as `Outcomes` has it.
    pub fn guard_edits(&self, reasons: &Spool) -> Result<()> {
        self.rows.extend(&sql!(
            "SELECT id, NULL::int8, kind, 0::int8, cause, NULL::text, reason FROM {reasons} WHERE kind IS NOT NULL",
            reasons
        ))
    }

    /// `contested` has the `id` of updates whose two rows may be two different things. A change that makes a row point to
    /// one of them means the source's, and so requires that update.
    pub fn await_contested(&self, catalog: &Catalog, changes: &ChangeSet, contested: &Spool) -> Result<()> {
        let (rows, moves) = (self.rows.clone(), Moves::new(changes));
        let builder =
            Builder { catalog, moves, checks: Checks::Warnings, between_units: rows.empty_copy(), rows };
        let mut references = catalog.references.iter().filter(|_| !contested.is_empty());
        references.try_for_each(|reference| references::await_contested(&builder, reference, contested))
    }

    /// `id, reason` of the changes that reference a row which is not there.
    pub fn lost_targets(&self) -> Result<Spool> {
        sql!(
            "SELECT id, 'a row that it needs has gone: ' || reason AS reason FROM {rows} WHERE cause = {cause}",
            rows = self.rows,
            cause = Cause::NoTarget.code()
        )
        .to_spool()
    }

    /// Blocks the changes that start these edges, which no order of writes can meet.
    pub fn block(&self, graph: &mut Graph, stuck: &[usize]) -> Result<()> {
        if stuck.is_empty() {
            return Ok(());
        }
        let pairs = Spool::of("id int8, needs int8")?;
        for &edge in stuck {
            let mut edge = graph.edges[edge];
            let id = |place: u32| graph.node(place).id;
            pairs.push(&[Value::Int(id(edge.from)), edge.to.map(id).into()])?;
            (edge.to, edge.kind) = (None, Kind::Blocks);
            graph.edges.push(edge);
        }
        let blocks = sql!(
            "SELECT DISTINCT id, NULL::int8, 'blocks', 0::int8, 0::int8, constraint_name,
                    reason || ', and no order of writes can do that' || CASE timing
                        WHEN {before} THEN ': make the constraint DEFERRABLE, or free a value by hand'
                        ELSE ': make its action NO ACTION' END
             FROM {rows} JOIN {pairs} USING (id, needs) WHERE timing >= {before}",
            before = Timing::Before as i64,
            rows = self.rows,
            pairs
        );
        self.rows.extend(&sql!("SELECT * FROM {blocks}", blocks = blocks.join_spools()?))
    }
}

impl Builder<'_> {
    /// Adds an edge from `p.id` to `q.id` for each row of `from`, which joins spools alone.
    pub fn link(&self, rule: Rule, from: &Sql) -> Result<()> {
        self.add(rule, "q.id", from)
    }

    /// The same for edges whose other end is no change.
    pub fn mark(&self, rule: Rule, from: &Sql) -> Result<()> {
        self.add(rule, "NULL::int8", from)
    }

    fn add(&self, rule: Rule, needs: &'static str, from: &Sql) -> Result<()> {
        let edges = sql!(
            "SELECT p.id, {needs}, {kind}, {timing}::int8, ({cause})::int8, {name}::text, {reason} FROM {from}",
            needs,
            kind = rule.kind,
            timing = rule.timing as i64,
            cause = rule.cause.code(),
            name = rule.constraint.map(Sql::text),
            // An apply shows no reason for a plain requirement, of which there may be one for each row.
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

    /// The rows `p` of `values` that more rows `r` of the table meet than `leaving` accounts for.
    /// `leaving` has an `id` of `values` for each such row that a change takes away.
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

    /// Equal rows are known by their number, so they are added from the first and removed from the last.
    fn copies(&self, changes: &Changes) -> Result<()> {
        let roles = &changes.roles;
        if !roles.is_keyless() || changes.is_empty() {
            return Ok(());
        }
        let from = sql!(
            "(SELECT s.id, lag(s.id) OVER (PARTITION BY s.op, {text} ORDER BY CASE s.op WHEN 'delete' THEN -s.nth ELSE s.nth END) AS needs
              FROM {rows} s) p, LATERAL (SELECT p.needs AS id) q WHERE q.id IS NOT NULL",
            text = roles.row_text("s"),
            rows = changes.rows()
        );
        let reason = Sql::text(&format!("equal rows of {} are written in turn", roles.table.shown()));
        self.link(Rule { constraint: None, ..Rule::new(Kind::Requires, "", reason) }, &from)
    }

    /// Only the remembered pair of ids says that the two rows are one thing.
    fn renames(&self, changes: &Changes) -> Result<()> {
        let (roles, table) = (&changes.roles, changes.table());
        if self.checks != Checks::Warnings
            || !changes.updated_columns().iter().any(|it| table.natural_key.contains(it))
        {
            return Ok(());
        }
        let reason = sql!(
            "{table} || {old} || ' is renamed to ' || {new} || ', since only its remembered id matches'",
            table = Sql::text(&format!("{} ", table.shown())),
            old = roles.shown_key("o"),
            new = roles.shown_key("p")
        );
        let from = sql!(
            "{new} p JOIN {old} o USING (id) WHERE id IN ({renamed})",
            new = changes.new,
            old = changes.old,
            renamed = changes.renamed()
        );
        self.mark(Rule { constraint: None, ..Rule::new(Kind::Warns, "", reason) }, &from)
    }

    /// No UPDATE can set a column that is GENERATED ALWAYS AS IDENTITY.
    fn identities(&self, changes: &Changes) -> Result<()> {
        let roles = &changes.roles;
        let identities =
            roles.with(&[Role::Synced]).into_iter().filter(|&column| roles.column(column).identity_always);
        for column in identities.filter(|column| !roles.table.key.contains(column) && !changes.old.is_empty())
        {
            let rest = format!(
                " differs in \"{}\", which is GENERATED ALWAYS and cannot be updated",
                roles.column(column).name
            );
            let reason = sql!(
                "{table} || ' ' || {key} || {rest}",
                table = Sql::text(roles.table.shown()),
                key = roles.shown_key("p"),
                rest = Sql::text(&rest)
            );
            let same = same_form(roles.of_row("p", &[column]), roles.of_row("o", &[column]));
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
