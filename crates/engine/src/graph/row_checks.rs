//! Blocks the rows that their table would refuse by themselves: by a CHECK constraint, NOT NULL, a domain, the bounds
//! of its partitions or MATCH FULL.

use itertools::Itertools;
use serde::Deserialize;

use super::edges::Edges;
use super::sifting::{evaluate, sift};
use crate::error::Result;
use crate::model::{Catalog, ChangeSet, Changes, Treatment, Triggers, same_form, shown};
use crate::seam::TableOid;
use crate::session;
use crate::session::expression::default_of;
use crate::session::{Spool, Value};
use crate::sql::Sql;
use crate::words::{Kind, Op};

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Demand {
    Check,
    NotNull,
    /// A domain's constraint. PostgreSQL tests only the values that a statement assigns.
    Domain,
    Partition,
    /// The demand that a generated column can be computed without an error.
    Generated,
}

#[derive(Deserialize)]
struct RowCheck {
    table: TableOid,
    kind: Demand,
    name: Option<String>,
    columns: Vec<String>,
    /// A condition that is true of a refused row. It names the columns without an alias.
    breach: Sql,
    /// Ends the sentence "it has these values, which ...".
    refuser: String,
    /// Whether the check may give another verdict at the time of the write.
    is_unsteady: bool,
}

impl Edges {
    /// Blocks the new rows that their table would refuse. `lacking` has the `id` of the changes that are already
    /// blocked for a value that did not arrive, and that hold a NULL in its place.
    pub fn check_rows(&self, catalog: &Catalog, all: &ChangeSet, lacking: Option<&Spool>) -> Result<()> {
        let written = all.values().filter(|changes| !changes.new.is_empty()).collect_vec();
        if written.is_empty() {
            return Ok(());
        }
        let tables = Sql::ints(written.iter().map(|changes| changes.table().oid()).unique());
        let checks: Vec<RowCheck> = sql!(include_str!("row_checks.sql"), tables).catalog_rows()?;
        let checks = checks.into_iter().into_group_map_by(|check| check.table);
        for changes in written {
            let oid = changes.table().oid();
            let (judge, generated) =
                (RowChecker::new(changes, catalog.triggers.get(&oid))?, generated(changes)?);
            let checks = checks.get(&oid).into_iter().flatten().chain(&generated);
            let checks = checks.filter(|check| judge.may_fail(check)).collect_vec();
            let mut suspects = judge.suspects(&checks)?;
            if let Some(lacking) = lacking.filter(|lacking| !lacking.is_empty() && !suspects.is_empty()) {
                suspects = sql!(
                    "SELECT * FROM {suspects} s WHERE NOT EXISTS (SELECT FROM {lacking} l WHERE l.id = s.id)",
                    suspects,
                    lacking
                )
                .join_spools()?;
            }
            for check in checks.iter().filter(|_| !suspects.is_empty()) {
                judge.add_edges(check, &suspects, &self.rows)?;
            }
        }
        Ok(())
    }
}

/// Returns checks for the table's generated columns. A value that could not be computed stands as NULL in the new row,
/// and computing it again gives the error that says why.
fn generated(changes: &Changes) -> Result<Vec<RowCheck>> {
    let (treatments, table) = (&changes.treatments, changes.table().oid());
    let check = |column: usize| {
        let described = treatments.column(column);
        Ok(RowCheck {
            table,
            kind: Demand::Generated,
            name: None,
            columns: vec![described.name.clone()],
            breach: sql!(
                "CASE WHEN {name} IS NOT DISTINCT FROM NULL THEN ({value})::{ty} IS DISTINCT FROM NULL END",
                name = Sql::name(&described.name),
                value = default_of(table, described.number)?,
                ty = described.ty.name
            ),
            refuser: "cannot be generated".to_owned(),
            is_unsteady: false,
        })
    };
    treatments.with(&[Treatment::Generated]).into_iter().map(check).collect()
}

/// Tests one table's new rows against the table's checks.
struct RowChecker<'a> {
    changes: &'a Changes,
    triggers: Option<&'a Triggers>,
    /// The columns whose default, such as `nextval`, stands as NULL in a row that is to be inserted.
    unknown: Vec<usize>,
}

impl<'a> RowChecker<'a> {
    fn new(changes: &'a Changes, triggers: Option<&'a Triggers>) -> Result<Self> {
        let (treatments, mut unknown) = (&changes.treatments, changes.table().fills());
        for column in treatments
            .with(&[Treatment::Untouched])
            .into_iter()
            .filter(|&column| treatments.column(column).has_default)
        {
            unknown.extend(
                default_of(treatments.table.oid(), treatments.column(column).number)?
                    .is_none()
                    .then_some(column),
            );
        }
        Ok(Self { changes, triggers, unknown })
    }

    fn columns(&self, check: &RowCheck) -> Vec<usize> {
        check.columns.iter().filter_map(|name| self.changes.table().relation.position(name)).collect()
    }

    /// The kind of edge to add when a row with this operation fails the check.
    ///
    /// Where a trigger may still correct the row, the edge is only a warning. If the trigger sets a column that the
    /// source does not give, there is no edge at all, since filling that column is the trigger's job.
    fn edge(&self, check: &RowCheck, op: Op) -> Option<Kind> {
        let (treatments, columns) = (&self.changes.treatments, self.columns(check));
        let set = match (self.triggers, op) {
            (None, _) => &[][..],
            (Some(triggers), Op::Insert) => &triggers.set_on_insert,
            (Some(triggers), _) => &triggers.set_on_update,
        };
        let is_generated = columns.iter().any(|&column| treatments.of[column] == Treatment::Generated);
        let is_set = |column: &&usize| set.contains(&treatments.column(**column).name);
        // A value is cast to its domain before any trigger sees it.
        let mended = columns.iter().filter(is_set).filter(|_| check.kind != Demand::Domain).collect_vec();
        let is_unknown = self.unknown.iter().any(|column| is_generated || columns.contains(column));
        if (op == Op::Insert && is_unknown)
            || mended.iter().any(|&&column| treatments.of[column] == Treatment::Untouched)
        {
            return None;
        }
        let is_open = check.is_unsteady || !mended.is_empty() || (is_generated && !set.is_empty());
        Some(if is_open { Kind::Warns } else { Kind::Blocks })
    }

    /// Whether any change can fail the check. An update can only fail a check of the columns that it sets, since the
    /// stored row has passed already. The exceptions are generated columns and CHECK constraints, which may be NOT
    /// VALID or read the clock.
    fn may_fail(&self, check: &RowCheck) -> bool {
        let is_touched = matches!(check.kind, Demand::Check | Demand::Generated)
            || self.columns(check).iter().any(|column| self.changes.updated_columns().contains(column));
        let may_fail = |op| self.changes.count(op) > 0 && self.edge(check, op).is_some();
        may_fail(Op::Insert) || (is_touched && may_fail(Op::Update))
    }

    fn breaking(&self, rows: &Spool, breach: &Sql) -> Sql {
        sql!(
            "SELECT s.* FROM {rows} s, LATERAL (SELECT FROM {named} t WHERE {breach}) t",
            rows,
            named = self.changes.treatments.as_table("s"),
            breach
        )
    }

    /// The rows that may fail a check, by one scan for all of them.
    fn suspects(&self, checks: &[&RowCheck]) -> Result<Spool> {
        let rows = &self.changes.new;
        if checks.is_empty() {
            return Ok(rows.empty_copy());
        }
        let query = self.breaking(rows, &Sql::any(checks.iter().map(|check| &check.breach)));
        // After an error, the checks are tried one by one, to tell which check and which rows it comes from.
        Ok(evaluate(&query)?.unwrap_or_else(|_| rows.clone()))
    }

    fn add_edges(&self, check: &RowCheck, suspects: &Spool, edges: &Spool) -> Result<()> {
        let (treatments, columns) = (&self.changes.treatments, self.columns(check));
        let broken = sql!("SELECT NULL::text AS error, * FROM {suspects} LIMIT 0", suspects).to_spool()?;
        let sifted = sift(
            suspects,
            &|rows| sql!("SELECT NULL::text, * FROM ({found}) s", found = self.breaking(rows, &check.breach)),
            &broken,
            &|row, error| broken.push_from(&[Value::Text(&format!(": {}", error.summary()))], row, 0),
        )?;
        // An error that no row has caused blocks nothing. Running a check's text needs rights on the schemas of its
        // functions, which the stored check does not need. The write will show whether the rows pass.
        if sifted.is_err() || broken.is_empty() {
            return Ok(());
        }
        let values = match check.kind {
            _ if columns.is_empty() => sql!("'values'"),
            Demand::Generated => Sql::text(&format!("a column \"{}\"", check.columns[0])),
            _ => sql!(
                "{names} || {values}",
                names = Sql::text(&format!("({})=", check.columns.join(", "))),
                values = shown(treatments.of_row("s", &columns))
            ),
        };
        let is_assigned = match check.kind {
            Demand::Domain => sql!(
                "s.op = 'insert' OR NOT {same}",
                same = same_form(treatments.of_row("s", &columns), treatments.of_row("o", &columns))
            ),
            _ => sql!("true"),
        };
        let found = sql!(
            "SELECT id, NULL::int8, kind, 0::int8, 0::int8, {name}::text,
                    {table} || {key} || ' has ' || {values} || {refuser} || coalesce(error, '')
                        || CASE kind WHEN 'warns' THEN {unless} ELSE '' END
             FROM (SELECT *, CASE op WHEN 'insert' THEN {on_insert}::text ELSE {on_update}::text END AS kind FROM {broken}) s
             LEFT JOIN {old} o USING (id) WHERE kind IS NOT NULL AND ({is_assigned})",
            name = check.name.as_deref().map(Sql::text),
            table = Sql::text(&format!("{} ", treatments.table.shown())),
            key = treatments.shown_key("s"),
            values,
            refuser = Sql::text(&format!(", which {}", check.refuser)),
            unless = Sql::text(if check.is_unsteady { " as things stand" } else { " unless a trigger mends it" }),
            on_insert = self.edge(check, Op::Insert),
            on_update = self.edge(check, Op::Update),
            broken,
            old = self.changes.old,
            is_assigned
        );
        session::joining_spools(|| edges.extend(&found))
    }
}
