//! The edges that a reference gives. `p` is the change that needs, and `q` the one that is needed.

use std::rc::Rc;

use super::builder::{Builder, Checks, Rule};
use super::moves::{Move, some};
use crate::error::Result;
use crate::model::{Cause, Projection, Reference, Selection, Side, Table, Timing, numbered, shown};
use crate::session::Spool;
use crate::sql::Sql;
use crate::words::{Gist, Kind, Warnings};

struct ReferenceRules<'a> {
    edges: &'a Builder<'a>,
    reference: &'a Reference,

    brought: Option<Spool>,
    given_up: Option<Spool>,
}

pub fn add(edges: &Builder, place: usize) -> Result<()> {
    let reference = &edges.catalog.references[place];
    let (set, given_up) =
        (edges.moves.of(Move::Brings, &reference.from)?, edges.moves.of(Move::GivesUp, &reference.to)?);
    let brought =
        if set.is_some() || given_up.is_some() { edges.moves.of(Move::Brings, &reference.to)? } else { None };
    let rules = ReferenceRules { edges, reference, brought, given_up };
    if let Some(set) = &set {
        rules.target_is_ignored(set)?;
        rules.needs_target(set)?;
        rules.waits_for_action(set)?;
        rules.target_is_updated(set)?;
    }
    if let Some(given_up) = &rules.given_up {
        rules.needs_release(given_up)?;
    }
    rules.production_sees_update()
}

pub fn await_contested(edges: &Builder, reference: &Reference, contested: &Spool) -> Result<()> {
    let Some(set) = edges.moves.of(Move::Brings, &reference.from)? else { return Ok(()) };
    let Some(updated) = edges.moves.of(Move::Keeps, &reference.to)? else { return Ok(()) };
    let rules = ReferenceRules { edges, reference, brought: None, given_up: None };
    let from = sql!(
        "{set} p JOIN {updated} q ON {finds} AND p.id <> q.id WHERE q.id IN (TABLE {contested})",
        set,
        updated,
        finds = reference.finds_target("p", "q"),
        contested
    );
    edges.add_between(
        rules.rule(Kind::Requires, rules.uses(", under which each side may have a row of its own")),
        &from,
    )
}

/// The start of the reason for a change to a referenced row. The caller appends the row's key.
pub(super) fn start_of_use(reference: &Reference) -> String {
    format!("{} references {} ", reference.from.shown, reference.to.shown)
}

impl ReferenceRules<'_> {
    fn rule(&self, kind: Kind, reason: Sql) -> Rule<'_> {
        Rule::new(kind, &self.reference.name, reason)
    }

    /// A reason such as `form (12) references product (101) by form_product_id_fkey`, for the referencing row `p`.
    fn uses(&self, more: &str) -> Sql {
        let Reference { name, from, to, .. } = self.reference;
        sql!(
            "{from} || {key} || {to} || {values} || {rest}",
            key = self.edges.moves.shown_key(from),
            from = Sql::text(&format!("{} ", from.shown)),
            to = Sql::text(&format!(" references {} ", to.shown)),
            values = shown(numbered("p.", "v", to.values.len())),
            rest = Sql::text(&format!(" by {name}{more}"))
        )
    }

    /// A reason such as `answer references question (9, 1, 4) by answer_question_fkey`, for the referenced row `p`.
    fn is_used(&self, more: &str) -> Sql {
        let Reference { name, to, .. } = self.reference;
        sql!(
            "{start} || {key} || {rest}",
            key = self.edges.moves.shown_key(to),
            start = Sql::text(&start_of_use(self.reference)),
            rest = Sql::text(&format!(" by {name}{more}"))
        )
    }

    /// Whether the action is NO ACTION when `giver` gives up its value. A row that leaves a
    /// referenced partition is, to that partition, deleted.
    fn no_action(&self, giver: &'static str) -> Sql {
        let Reference { on_delete, on_update, to, .. } = self.reference;
        let update = *on_update == 'a' && (to.condition.is_none() || *on_delete == 'a');
        sql!(
            "CASE {giver}.op WHEN 'delete' THEN {delete} ELSE {update} END",
            giver,
            delete = *on_delete == 'a',
            update
        )
    }

    /// The kind of edge that a warning becomes for a change of the table at `end`: `enforced` if its entity enforces
    /// warnings, a warning if it reports them, and `None` if they are not looked for.
    fn warning(&self, end: &Projection, enforced: Kind) -> Option<Kind> {
        let catalog = self.edges.catalog;
        // Where several entities share the table, the strictest setting counts.
        let wishes = catalog.tables_at(end).map(|table| catalog.entity_of(table).config.warnings);
        match wishes.max_by_key(|&wish| (wish == Warnings::Enforce, wish == Warnings::Report))? {
            Warnings::Enforce if self.edges.checks >= Checks::Blocks => Some(enforced),
            Warnings::Report if self.edges.checks == Checks::Warnings => Some(Kind::Warns),
            _ => None,
        }
    }

    /// A change that sets the reference requires the one that brings its target, and is blocked
    /// if there will be none.
    fn needs_target(&self, set: &Spool) -> Result<()> {
        let finds = self.reference.finds_target("p", "q");
        let mut unmet = set.clone();
        if let Some(brought) = &self.brought {
            let from = sql!("{set} p JOIN {brought} q ON {finds} AND p.id <> q.id", set, brought, finds);
            self.edges.add_between(self.rule(Kind::Requires, self.uses("")), &from)?;
            let rest = sql!(
                "SELECT * FROM {set} p WHERE NOT EXISTS (SELECT FROM {brought} q WHERE {finds})",
                set,
                brought,
                finds
            );
            unmet = rest.join_spools()?;
        }
        if unmet.is_empty() || self.edges.checks == Checks::None {
            return Ok(());
        }
        if let Some(given_up) = &self.given_up {
            let from = sql!(
                "{unmet} p WHERE EXISTS (SELECT FROM {given_up} q WHERE {finds})",
                unmet,
                given_up,
                finds
            );
            self.edges.mark(
                self.rule(Kind::Blocks, self.uses(", but this run takes that row away"))
                    .shown_as(Gist::NoTarget),
                &from,
            )?;
        }
        let to = &self.reference.to;
        // Nothing is lost by not looking: if the row is missing, the foreign key refuses the write.
        if to.missing_right.is_some() {
            return Ok(());
        }
        let absent = sql!(
            "SELECT * FROM {unmet} p WHERE NOT EXISTS (SELECT FROM ({rows}) q WHERE {finds})",
            unmet,
            rows = to.rows(),
            finds
        );
        let Some(absent) = self.edges.look_up(to, &absent)? else { return Ok(()) };
        let reason = self.uses(", but that row is not here and no change brings it");
        self.edges.mark(
            Rule { cause: Cause::NoTarget, ..self.rule(Kind::Blocks, reason) },
            &sql!("{absent} p", absent),
        )
    }

    /// Blocks the changes that set a reference to an ignored column. That column is not compared, so its value may
    /// stand for another row here than at the source.
    ///
    /// An apply skips this check: the compare has already made it, and an undo writes this database's own values.
    fn target_is_ignored(&self, set: &Spool) -> Result<()> {
        if self.edges.checks == Checks::Blocks {
            return Ok(());
        }
        let Reference { from, to, .. } = self.reference;
        let catalog = self.edges.catalog;
        let is_ignored = |column: &String| {
            !to.tables.is_empty() && catalog.tables_at(to).all(|table| table.ignores(column))
        };
        // A mapped column is exempt: the mapping's author vouches that its value belongs to this database.
        let is_copied = |column: &String| {
            catalog
                .tables_at(from)
                .any(|table| !table.ignores(column) && !table.config.options.mappings.contains_key(column))
        };
        let Some((_, column)) =
            from.columns.iter().zip(&to.columns).find(|(user, target)| is_ignored(target) && is_copied(user))
        else {
            return Ok(());
        };
        let reason = self.uses(&format!(", but \"{column}\" is ignored, so that may be another row here"));
        self.edges.mark(self.rule(Kind::Blocks, reason), &sql!("{set} p", set))
    }

    /// Makes a change that points to a value wait for an earlier statement, if the value passes from one row to
    /// another.
    ///
    /// When a row gives up the value, the referential action fires at the end of the statement, on every row that
    /// points to the value then. That would include a row which means the value's next owner. The one harmless case is
    /// a cascade within one row, as from `1.0` to `1.00`.
    fn waits_for_action(&self, set: &Spool) -> Result<()> {
        let (Some(given_up), Some(brought)) = (&self.given_up, &self.brought) else { return Ok(()) };
        let harmless = sql!(
            "{cascades} AND EXISTS (SELECT FROM {brought} b WHERE b.id = q.id AND {same})",
            cascades = self.reference.on_update == 'c',
            brought,
            same = self.reference.same_target("b", "q")
        );
        let firing = sql!(
            "SELECT * FROM {given_up} q WHERE NOT {no_action} AND NOT ({harmless})",
            given_up,
            no_action = self.no_action("q"),
            harmless
        );
        let Some(firing) = some(firing.join_spools()?) else { return Ok(()) };
        let rule = self.rule(Kind::Orders, self.uses(" while that value passes from one row to another"));
        let from = sql!(
            "{set} p JOIN {firing} q ON {finds}",
            set,
            firing,
            finds = self.reference.finds_target("p", "q")
        );
        self.edges.add_between(Rule { timing: Timing::EarlierStatement, ..rule }, &from)
    }

    fn target_is_updated(&self, set: &Spool) -> Result<()> {
        let Some(kind) = self.warning(&self.reference.from, Kind::Requires) else { return Ok(()) };
        let Some(updated) = self.edges.moves.of(Move::Keeps, &self.reference.to)? else { return Ok(()) };
        let rule =
            self.rule(kind, self.uses(", and another unit updates that row")).shown_as(Gist::TargetUpdated);
        let from = sql!(
            "{set} p JOIN {updated} q ON {finds}",
            set,
            updated,
            finds = self.reference.finds_target("p", "q")
        );
        self.edges.add_between(Rule { between_units: true, ..rule }, &from)
    }

    /// A change that gives up a value requires the changes that stop pointing to it.
    fn needs_release(&self, given_up: &Spool) -> Result<()> {
        let from = &self.reference.from;
        let required = || self.rule(Kind::Requires, self.is_used(""));
        let mut leaving = None;
        if let Some(dropped) = self.edges.moves.of(Move::GivesUp, from)? {
            let finds = self.reference.finds_user("q", "p");
            let pairs = sql!(
                "SELECT p.*, q.id AS needs FROM {given_up} p JOIN {dropped} q ON {finds}",
                given_up,
                dropped,
                finds
            )
            .join_spools()?;
            self.edges.add_between(
                required(),
                &sql!("{pairs} p, LATERAL (SELECT p.needs AS id) q WHERE p.id <> q.id", pairs),
            )?;
            leaving = some(pairs);
        }
        if self.edges.checks == Checks::None {
            return Ok(());
        }
        if let Some(right) = &from.missing_right {
            let reason = sql!(
                "{start} || {key} || {rest}",
                start = Sql::text(&format!("{} may reference {} ", from.shown, self.reference.to.shown)),
                key = self.edges.moves.shown_key(&self.reference.to),
                rest = Sql::text(&format!(
                    " by {}, and this role cannot read all its rows until someone runs: {right}",
                    self.reference.name
                ))
            );
            return self.edges.mark(self.rule(Kind::Blocks, reason), &sql!("{given_up} p", given_up));
        }
        let finds = self.reference.finds_user("r", "p");
        let Some(mut held) = self.edges.still_met(given_up, from, &finds, leaving.as_ref())? else {
            return Ok(());
        };
        if let Some(brought) = &self.brought
            && let Some(passing) = self.may_pass_on(&held)?
        {
            let same = self.reference.same_target("p", "q");
            self.edges.add_between(
                required(),
                &sql!("{passing} p JOIN {brought} q ON {same} AND p.id <> q.id", passing, brought, same),
            )?;
            let passed =
                sql!("SELECT p.id FROM {passing} p JOIN {brought} q ON {same}", passing, brought, same)
                    .join_spools()?;
            held = without(&held, &passed)?;
        }
        let cause = if self.edges.catalog.is_production(from) && self.reference.is_exact() {
            Cause::Production
        } else {
            Cause::Shown(Gist::InUse)
        };
        self.edges.mark(Rule { cause, ..self.rule(Kind::Blocks, self.is_used("")) }, &sql!("{held} p", held))
    }

    /// Returns those of the `held` values, which are given up but still in use, that another row may take over. That
    /// needs the action to be NO ACTION, and all rows that use the value to be synchronized.
    fn may_pass_on(&self, held: &Spool) -> Result<Option<Spool>> {
        let from = &self.reference.from;
        let is_whole = |table: &Rc<Table>| {
            // An entity does not synchronize the rows of other scopes, so the reference must include the scope's
            // columns.
            let scope = table.scope.iter().map(|part| &table.columns()[part.0].name);
            table.lineage().all(|table| table.config.options.deletes)
                && scope.into_iter().all(|name| from.columns.contains(name))
        };
        let tables = || self.edges.catalog.tables_at(from);
        let Some(table) = tables().max_by_key(|table| table.is_filtered()).filter(|_| tables().all(is_whole))
        else {
            return Ok(None);
        };
        let passing = sql!("SELECT * FROM {held} p WHERE {no_action}", held, no_action = self.no_action("p"))
            .to_spool()?;
        if passing.is_empty() || !table.is_filtered() {
            return Ok(some(passing));
        }
        let outside =
            sql!("{inside} IS NOT TRUE", inside = Side::destination(table).condition(&Selection::All));
        let condition = Some(Sql::all(from.condition.iter().chain([&outside])));
        let outside = Projection { condition, reader: None, ..from.clone() };
        match self.edges.still_met(&passing, &outside, &self.reference.finds_user("r", "p"), None)? {
            Some(foreign) => without(&passing, &foreign).map(some),
            None => Ok(Some(passing)),
        }
    }

    fn production_sees_update(&self) -> Result<()> {
        let Reference { from, to, .. } = self.reference;
        let Some(kind) = self.warning(to, Kind::Blocks).filter(|_| self.edges.catalog.is_production(from))
        else {
            return Ok(());
        };
        let Some(updated) = self.edges.moves.of(Move::Keeps, to)? else { return Ok(()) };
        if from.missing_right.is_some() {
            let reason = Sql::text(&format!("{} may reference it, which this role cannot read", from.shown));
            return if kind == Kind::Blocks {
                self.edges.mark(self.rule(kind, reason), &sql!("{updated} p", updated))
            } else {
                Ok(())
            };
        }
        let Some(mut used) =
            self.edges.still_met(&updated, from, &self.reference.finds_user("r", "p"), None)?
        else {
            return Ok(());
        };
        for unique in self.edges.catalog.uniques.iter().filter(|unique| unique.on.root == to.root) {
            let Some(renamed) = self.edges.moves.of(Move::GivesUp, &unique.on)? else { continue };
            let more = format!(
                ", and its unique ({}) changes: these may be two different things under one id",
                unique.shown_values
            );
            let from = sql!("{used} p WHERE id IN (SELECT id FROM {renamed})", used, renamed);
            self.edges.mark(self.rule(kind, self.is_used(&more)).shown_as(Gist::MayBeAnother), &from)?;
            used = without(&used, &renamed)?;
        }
        self.edges.mark(
            self.rule(kind, self.is_used(", and that row is updated")).shown_as(Gist::Seen),
            &sql!("{used} p", used),
        )
    }
}

fn without(rows: &Spool, others: &Spool) -> Result<Spool> {
    sql!("SELECT * FROM {rows} a WHERE NOT EXISTS (SELECT FROM {others} b WHERE b.id = a.id)", rows, others)
        .join_spools()
}
