//! Finds the changes of child rows that are left out because their parent is. false` keeps stays with all that is below
//! it, and nothing comes that is below a row which `inserts => false` passes over. => When `deletes => false` keeps a
//! row, all rows below it stay too. When `inserts => false` passes over a row, no row below it is inserted. => false`
//! keeps stays with all that is below it, and nothing comes that is below a row which `inserts => false` passes over.
//!
//! The parents are compared again by key, since the compare of their own table need not have seen them: a log names
//! only the rows that were written, and a recheck only those that differed.

use super::{Collector, MAX_FOUND, Wish, compare, keys_of};
use crate::error::Result;
use crate::model::{Changes, Flaw, ParentJoin, Selection, Side, Table, TablePair, numbered, renamed};
use crate::session::Spool;
use crate::sql::Sql;
use crate::words::{Method, Op};

/// Returns the pair of another table of the same entity.
type PairOf<'a> = &'a dyn Fn(&Table) -> Result<TablePair>;

/// The changes of one table that are left out.
pub struct LeftOut {
    /// The `id` of each change that is left out.
    pub ids: Spool,
    /// How many deletes are left out.
    pub spared: i64,
    /// How many inserts are left out.
    pub passed: i64,
}

impl LeftOut {
    /// Whether `find` can return any change of this table.
    pub fn is_possible(table: &Table) -> bool {
        has_spared_parents(table) || has_passed_parents(table)
    }

    /// Finds the changes that are left out because their parent row is. `changes` must be all that the compare of the
    /// table found.
    pub fn find(changes: &Changes, pair_of: PairOf) -> Result<Self> {
        let ids = spared(changes, pair_of)?;
        let (spared, passed) = (ids.len() as i64, passed(changes, pair_of)?);
        ids.append(&passed)?;
        Ok(Self { ids, spared, passed: passed.len() as i64 })
    }

    /// Leaves out the inserts that were collected although the table has `inserts => false`. An insert whose key has a
    /// flaw stays, since it may really be an update.
    pub fn pass_inserts(&mut self, changes: &Changes, flaws: &Spool) -> Result<()> {
        if changes.table().config.options.inserts || changes.count(Op::Insert) == 0 {
            return Ok(());
        }
        let doubtful =
            sql!("SELECT id FROM {flaws} WHERE {is_key}", flaws, is_key = Flaw::Key.is(&sql!("flaw")))
                .to_spool()?;
        let passed =
            sql!("SELECT id FROM ({rows}) s WHERE op = 'insert'", rows = others(&changes.new, &doubtful))
                .join_spools()?;
        self.passed += passed.len() as i64;
        self.ids.append(&passed)
    }
}

/// The changes but for those with these `id`s.
pub fn without(changes: &Changes, ids: &Spool) -> Result<Changes> {
    if LeftOut::is_possible(changes.table()) || !changes.table().config.options.inserts {
        changes.without(ids)
    } else {
        Ok(changes.clone())
    }
}

fn others(rows: &Spool, ids: &Spool) -> Sql {
    sql!("SELECT * FROM {rows} s WHERE NOT EXISTS (SELECT FROM {ids} i WHERE i.id = s.id)", rows, ids)
}

fn has_spared_parents(table: &Table) -> bool {
    table.config.options.deletes && table.lineage().any(|table| !table.config.options.deletes)
}

fn has_passed_parents(table: &Table) -> bool {
    table.config.options.inserts && table.lineage().any(|table| !table.config.options.inserts)
}

/// The `id` of the deletes whose parent row is spared.
fn spared(changes: &Changes, pair_of: PairOf) -> Result<Spool> {
    let table = changes.table();
    let join =
        table.parent_join.as_ref().filter(|_| has_spared_parents(table) && changes.count(Op::Delete) > 0);
    let Some(join) = join else { return Spool::of_ids([]) };
    let deletes = join_values(changes, join, &changes.old, Op::Delete)?;
    let here = Side::destination(&join.parent);
    let keys = sql!(
        "SELECT {key} FROM {from} t WHERE EXISTS (SELECT FROM {deletes} r WHERE {is_parent})",
        key = here.values(&join.parent.key, "u"),
        from = here.from,
        deletes,
        is_parent = is_parent(join, stored_values(&here, join))
    );
    let parents = compare_again(&pair_of(&join.parent)?, Some(&keys))?;
    let stays = match join.parent.config.options.deletes {
        true => sql!("p.id IN (TABLE {spared})", spared = spared(&parents, pair_of)?),
        false => sql!("p.op = 'delete'"),
    };
    sql!(
        "SELECT id FROM {deletes} r WHERE EXISTS (SELECT FROM {old} p WHERE {stays} AND {is_parent})",
        deletes,
        old = parents.old,
        stays,
        is_parent = is_parent(join, parents.treatments.of_row("p", &join.parent_columns))
    )
    .join_spools()
}

/// The `id` of the inserts whose parent row is not here and will not be inserted.
fn passed(changes: &Changes, pair_of: PairOf) -> Result<Spool> {
    let table = changes.table();
    let join =
        table.parent_join.as_ref().filter(|_| has_passed_parents(table) && changes.count(Op::Insert) > 0);
    let Some(join) = join else { return Spool::of_ids([]) };
    let here = Side::destination(&join.parent);
    let parentless = sql!(
        "SELECT * FROM {inserts} r WHERE NOT EXISTS (SELECT FROM {from} t WHERE {inside} AND {is_parent})",
        inserts = join_values(changes, join, &changes.new, Op::Insert)?,
        from = here.from,
        inside = here.unestimated(&Selection::All),
        is_parent = is_parent(join, stored_values(&here, join))
    )
    .to_spool()?;
    // An update brings a parent only where child rows find it by other columns than its key.
    let by_key = join.parent_columns.iter().all(|column| join.parent.key.contains(column));
    if parentless.is_empty() || (by_key && !join.parent.config.options.inserts) {
        return sql!("SELECT id FROM {parentless}", parentless).to_spool();
    }
    let keys = join.places(&join.parent.key).map(|places| {
        let key = renamed(places.into_iter().map(|place| sql!("u{n}", n = place + 1)));
        sql!("SELECT {key} FROM {parentless}", key, parentless)
    });
    let parents = compare_again(&pair_of(&join.parent)?, keys.as_ref())?;
    sql!(
        "SELECT id FROM {parentless} r WHERE NOT EXISTS (SELECT FROM {coming} p WHERE {is_parent})",
        parentless,
        coming = others(&parents.new, &passed(&parents, pair_of)?).join_spools()?,
        is_parent = is_parent(join, parents.treatments.of_row("p", &join.parent_columns))
    )
    .join_spools()
}

/// `id`, and the join columns as `u1, u2, ...`, of those `rows` that have the operation and name a parent.
fn join_values(changes: &Changes, join: &ParentJoin, rows: &Spool, op: Op) -> Result<Spool> {
    let values = changes.treatments.of_row("s", &join.columns);
    sql!(
        "SELECT s.id, {named} FROM {rows} s WHERE s.op = {op} AND num_nulls({values}) = 0",
        named = renamed(values.clone()),
        rows,
        op,
        values = Sql::list(values)
    )
    .to_spool()
}

/// The values in the parent table's row `t` by which child rows find it.
fn stored_values(parent: &Side, join: &ParentJoin) -> Vec<Sql> {
    join.parent_columns.iter().map(|&column| parent.value(column).clone()).collect()
}

/// Whether the row with these values is the parent of the row `r` of `join_values`.
fn is_parent(join: &ParentJoin, values: Vec<Sql>) -> Sql {
    let linked = numbered("r.", "u", join.columns.len());
    Side::destination(&join.parent).equal(&join.parent_columns, values.into_iter(), linked)
}

/// Compares the table again, and returns the changes, including deletes that the table has turned off. It covers at
/// least the rows whose keys `u1, u2, ...` the query `keys` returns.
fn compare_again(pair: &TablePair, keys: Option<&Sql>) -> Result<Changes> {
    let width = pair.table().key.len();
    let keys = keys.filter(|_| width > 0 && pair.source.can_select());
    let keys = keys.map(|keys| keys_of(keys, width, MAX_FOUND)).transpose()?.flatten();
    let mut collector = Collector::new(&pair.treatments, 0, i64::MAX, true)?;
    let wish = Wish {
        log_words: Default::default(),
        method: Method::Merge,
        exact: true,
        logged: None,
        expected: &|| Ok(0),
    };
    compare(pair, &keys.map_or(Selection::All, Selection::Rows), &wish, &mut collector)?;
    collector.changes()
}
