//! Keeps which row each local id in the references of a run or an apply stood for, since an id may go to another row
//! later.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::error::Result;
use crate::model::{Catalog, ChangeSet, Changes, Column, Table, Treatment, Treatments, same_form, to_text};
use crate::session;
use crate::session::{Spool, as_keeper, own_relation};
use crate::sql::Sql;

/// When the ids were looked up.
#[derive(Clone, Copy)]
pub struct Moment {
    pub run: i64,
    /// `None` is the compare.
    pub apply: Option<i64>,
}

fn id_of(table: &Table) -> (usize, &Column) {
    let place = table.local_id.expect("an id table has a local id");
    (place, &table.columns()[place])
}

/// `id, key` of the spooled row `s`. The key has its columns by their ids, which outlast a rename and not a new type.
fn meaning(treatments: &Treatments) -> Sql {
    let table = &treatments.table;
    let text = |column: usize| to_text(&treatments.of_row("s", &[column])[0], &treatments.column(column).ty);
    sql!(
        "{id} AS id, jsonb_object({columns}, ARRAY[{key}]) AS key",
        id = text(id_of(table).0),
        columns = column_ids(table),
        key = Sql::list(table.natural_key.iter().copied().map(text))
    )
}

fn column_ids(table: &Table) -> Sql {
    Sql::texts(table.natural_key.iter().map(|&column| table.config.storage.columns[column].id.to_string()))
}

/// Those of `rows` that `ids` name, each after its `root`. `ids` has `root, id`, both text.
fn named(treatments: &Treatments, ids: &Spool, rows: &Sql) -> Sql {
    let (table, (place, id)) = (&treatments.table, id_of(&treatments.table));
    let columns = table.natural_key.iter().copied().chain([place]).collect_vec();
    sql!(
        "SELECT i.root, {columns} FROM {ids} i JOIN {rows} s ON {value} {equals} i.id::{ty}",
        columns = Sql::list(treatments.of_row("s", &columns)),
        value = treatments.of_row("s", &[place])[0],
        equals = id.ty.equals,
        ty = id.ty.bare,
        ids,
        rows
    )
}

fn id_in(table: &Table, column: usize) -> Sql {
    to_text(&sql!("s.c{n}", n = column + 1), &table.columns()[column].ty)
}

/// Calls `each` with the `ids` and the rows that have them now, and then likewise for the local ids in the keys of those rows.
fn follow(
    catalog: &Catalog,
    (id_table, ids): (usize, Spool),
    mut each: impl FnMut(&Treatments, &Spool, &Spool) -> Result<()>,
) -> Result<()> {
    let (mut due, seen) = (vec![(id_table, ids)], Spool::of(columns!(id_table: INT4, root: TEXT, id: TEXT))?);
    while let Some((id_table, ids)) = due.pop() {
        let new = sql!("SELECT {id_table}::int, * FROM {ids} EXCEPT TABLE {seen}", id_table, ids, seen)
            .to_spool()?;
        // Nothing but its id says which row one without a natural key is.
        if new.is_empty() || catalog.tables[id_table].natural_key.is_empty() {
            continue;
        }
        seen.append(&new)?;
        let (table, treatments) = (&catalog.tables[id_table], Treatments::whole(&catalog.tables[id_table]));
        let here = sql!(
            "(SELECT NULL{row} FROM {from} t)",
            row = treatments.table_row(),
            from = table.relation.own_rows()
        );
        let rows = named(&treatments, &new, &here).to_spool()?;
        each(&treatments, &new, &rows)?;
        for (&column, &id_table) in
            table.id_tables.iter().filter(|(column, _)| table.natural_key.contains(column))
        {
            let ids = sql!("SELECT root, {id} AS id FROM {rows} s", id = id_in(table, column), rows);
            due.push((id_table, ids.to_spool()?));
        }
    }
    Ok(())
}

/// `table_id, id, key` for the old and the new rows, in the pinned snapshot.
pub fn find(catalog: &Catalog, all: &ChangeSet) -> Result<Spool> {
    let (found, mut wanted) = (Spool::of(columns!(table_id: INT4, id: TEXT, key: JSONB))?, Vec::new());
    for changes in all.values().filter(|changes| !changes.is_empty()) {
        for (&column, &id_table) in &changes.table().id_tables {
            let ids = |rows| {
                sql!("SELECT '' AS root, {id} AS id FROM {rows} s", id = id_in(changes.table(), column), rows)
            };
            wanted.extend([&changes.old, &changes.new].map(|rows| (id_table, ids(rows))));
        }
    }
    let add = |treatments: &Treatments, rows: &Spool| {
        let table = treatments.table.config.table_id;
        found.extend(&sql!(
            "SELECT {table}::int, {meaning} FROM {rows} s",
            table,
            meaning = meaning(treatments),
            rows
        ))
    };
    for (id_table, ids) in wanted.into_iter().into_group_map() {
        follow(catalog, (id_table, Sql::join(" UNION ", ids).to_spool()?), |treatments, ids, rows| {
            // A row that the run renames is the same under both keys.
            for changes in all.values().filter(|changes| changes.table().oid() == treatments.table.oid()) {
                add(treatments, &named(treatments, ids, &sql!("{new}", new = changes.new)).join_spools()?)?;
            }
            add(treatments, rows)
        })?;
    }
    Ok(found)
}

/// Calls `each` with a table and the `id` of its rows that the new rows reference, or that are in the keys of those.
pub fn each_referenced(
    catalog: &Catalog,
    all: &ChangeSet,
    each: impl Fn(&Table, &Spool) -> Result<()>,
) -> Result<()> {
    let mut wanted = BTreeMap::<_, Vec<_>>::new();
    for changes in all.values().filter(|changes| !changes.new.is_empty()) {
        for (&column, &id_table) in &changes.table().id_tables {
            let ids = sql!(
                "SELECT '' AS root, {id} AS id FROM {new} s",
                id = id_in(changes.table(), column),
                new = changes.new
            );
            wanted.entry(id_table).or_default().push(ids);
        }
    }
    for (id_table, ids) in wanted {
        let ids = sql!("SELECT DISTINCT * FROM ({ids}) i", ids = Sql::join(" UNION ALL ", ids)).to_spool()?;
        each(&catalog.tables[id_table], &ids)?;
        follow(catalog, (id_table, ids), |treatments, _, rows| {
            let id = id_in(&treatments.table, id_of(&treatments.table).0);
            each(&treatments.table, &sql!("SELECT {id} AS id FROM {rows} s", id, rows).to_spool()?)
        })?;
    }
    Ok(())
}

pub fn save(Moment { run, apply }: Moment, found: &Spool) -> Result<()> {
    let rows = sql!(
        "SELECT DISTINCT {run}::int8 AS run_id, {apply}::int8 AS apply_id, * FROM {found}",
        run,
        apply = apply.unwrap_or(0),
        found
    );
    if found.is_empty() { Ok(()) } else { as_keeper(|| rows.insert_into(own_relation("id_meaning")?)) }
}

/// `id, reason, is_firm` of the changes that write a reference, or find their row by one, whose id another row has now.
/// It is not firm where the set-up has changed so that nobody can tell.
pub fn lost(moment: Moment, catalog: &Catalog, changes: &Changes) -> Result<Spool> {
    let (lost, table) = (Spool::of(columns!(id: INT8, reason: TEXT, is_firm: INT8))?, changes.table());
    for &column in table
        .translated
        .keys()
        .filter(|&&it| changes.treatments.of[it] != Treatment::Untouched && !is_copied(table, it))
    {
        let used = used(changes, column)?;
        let verdicts = |root: &'static str| -> Result<Spool> {
            let verdicts = Spool::of(columns!(root: TEXT, what: TEXT, is_firm: INT8))?;
            let ids =
                sql!("SELECT DISTINCT {root} AS root, root AS id FROM {used}", root, used).to_spool()?;
            let unknown = |rows: &Spool| {
                verdicts.extend(&sql!(
                    "SELECT root, {what}, 0::int8 FROM {rows}",
                    what = Sql::text(UNKNOWN),
                    rows
                ))
            };
            let each = |treatments: &Treatments, _: &Spool, rows: &Spool| {
                let is_cut =
                    treatments.table.natural_key.iter().any(|&column| is_cut_off(&treatments.table, column));
                if is_cut { unknown(rows) } else { verdicts.append(&judge(moment, treatments, rows)?) }
            };
            match table.id_tables.get(&column) {
                Some(&id_table) => follow(catalog, (id_table, ids), each)?,
                None if is_cut_off(table, column) => unknown(&ids)?,
                None => {}
            }
            Ok(verdicts)
        };
        // Nearly always there is none, and ids share their ancestors as long as nobody asks which leads to which.
        if verdicts("''")?.is_empty() {
            continue;
        }
        let reasons = sql!(
            "SELECT id, {start} || shown || ' references ' || what, is_firm FROM {used} JOIN {verdicts} USING (root)",
            start = Sql::text(&format!("the row that {} ", table.shown())),
            verdicts = verdicts("root")?,
            used
        );
        lost.append(&reasons.join_spools()?)?;
    }
    Ok(lost)
}

/// Whether the set-up says that no source's id is translated into the column.
fn is_copied(table: &Table, column: usize) -> bool {
    let name = &table.columns()[column].name;
    table.translated.get(&column) == Some(&None)
        && (table.ignores(name) || table.config.options.mappings.contains_key(name))
}

/// Whether the column has lost the foreign key or the entity by which it led to a local id.
fn is_cut_off(table: &Table, column: usize) -> bool {
    table.config.findings.translated.contains(&table.columns()[column].name)
        && !table.embedded.iter().any(|it| it.column == column)
        && !(table.id_tables.contains_key(&column) || table.config.is_production || is_copied(table, column))
}

/// Whether a table whose ids were kept has no local id any more, so that nothing says which columns hold them.
pub fn has_lost_a_table(Moment { run, apply }: Moment) -> Result<bool> {
    let query = sql!(
        "WITH RECURSIVE remembered AS (
             SELECT 0 AS table_id UNION ALL
             SELECT (SELECT min(m.table_id) FROM syncunit.id_meaning m
                     WHERE (run_id, apply_id) = ({run}, {apply}) AND m.table_id > k.table_id)
             FROM remembered k WHERE table_id IS NOT NULL)
         SELECT FROM remembered k
         WHERE table_id > 0 AND NOT EXISTS (SELECT FROM syncunit.entity_table WHERE table_id = k.table_id AND local_id IS NOT NULL)",
        run,
        apply = apply.unwrap_or(0)
    );
    as_keeper(|| session::with_settings(session::BY_INDEX, || query.exists()))
}

const UNKNOWN: &str = "may be another, since its table's key or set-up has changed";

/// `id, shown` of the changes that rest on an id in the column, with that as `root`.
fn used(changes: &Changes, column: usize) -> Result<Spool> {
    let (treatments, table) = (&changes.treatments, changes.table());
    let template = if treatments.key().contains(&column) || table.upward().contains(&column) {
        "SELECT * FROM {new} UNION ALL SELECT * FROM {old}"
    } else {
        "SELECT s.* FROM {new} s LEFT JOIN {old} o USING (id) WHERE NOT {is_same}"
    };
    let is_same = same_form(treatments.of_row("s", &[column]), treatments.of_row("o", &[column]));
    sql!(
        "SELECT s.id, {shown} AS shown, {id} AS root FROM ({rows}) s WHERE {id} IS NOT NULL",
        shown = treatments.shown_key("s"),
        id = id_in(table, column),
        rows = sql!(template, new = changes.new, old = changes.old, is_same)
    )
    .join_spools()
}

/// `root, what, is_firm` of the rows that are not known to have had their id at that moment.
fn judge(Moment { run, apply }: Moment, treatments: &Treatments, rows: &Spool) -> Result<Spool> {
    let (table, id) = (&treatments.table, id_in(&treatments.table, id_of(&treatments.table).0));
    let stored = sql!(
        "SELECT i.id, m.key FROM {ids} i, LATERAL (
             SELECT key FROM syncunit.id_meaning
             WHERE (run_id, apply_id, table_id, id) = ({run}, {apply}, {table}, i.id) OFFSET 0) m
         WHERE m.key ?& {columns} AND m.key - {columns} = '{}'",
        ids = sql!("SELECT DISTINCT {id} AS id FROM {rows} s", id, rows).to_spool()?,
        run,
        apply = apply.unwrap_or(0),
        table = table.config.table_id,
        columns = column_ids(table)
    );
    let stored = as_keeper(|| session::with_settings(session::BY_INDEX, || stored.to_spool()))?;
    let then = table.natural_key.iter().map(|&column| {
        let id = Sql::text(&table.config.storage.columns[column].id.to_string());
        treatments.column(column).cast(&sql!("(m.key ->> {id})", id))
    });
    sql!(
        "SELECT root, CASE WHEN m.id IS NULL THEN {unknown} ELSE 'has lost its id ' || m.id || {to} END,
                num_nonnulls(m.id)::int8
         FROM {rows} s LEFT JOIN {stored} m ON m.id = {id} GROUP BY root, {id}, m.id HAVING m.id IS NULL OR NOT bool_or(({is_same}) IS TRUE)",
        unknown = Sql::text(UNKNOWN),
        to = Sql::text(&format!(" to another row of {}, or has got another key", table.shown())),
        is_same = treatments.equal(&table.natural_key, &treatments.of_row("s", &table.natural_key), &then.collect_vec()),
        rows,
        stored,
        id
    )
    .join_spools()
}
