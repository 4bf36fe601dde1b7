//! Keeps which row each local id in a run's references stood for, since an id may go to another row later.

use itertools::Itertools;

use crate::error::Result;
use crate::model::{Catalog, ChangeSet, Changes, Column, Roles, Table, to_text};
use crate::pg::{self, Spool, as_keeper};
use crate::sql::Sql;

/// The columns that reference a local id, each with the table that has it.
fn references<'a>(catalog: &'a Catalog, changes: &'a Changes) -> impl Iterator<Item = (usize, &'a Table)> {
    let translated = changes.table().translated.iter().filter(|_| !changes.is_empty());
    translated.filter_map(|(&column, &target)| Some((column, &*catalog.tables[target?])))
}

fn id_of(table: &Table) -> (usize, &Column) {
    let place = table.local_id.expect("references are translated to a local id");
    (place, &table.columns()[place])
}

/// Of the key's columns. They outlast a rename, and not a change of the type.
fn column_ids(table: &Table) -> Sql {
    Sql::texts(table.key.iter().map(|&column| table.config.columns[column].id.to_string()))
}

/// `table_id, id, key` for the old and the new rows, in the pinned snapshot.
pub fn find(catalog: &Catalog, all: &ChangeSet) -> Result<Spool> {
    let found = Spool::of("table_id int, id text, key jsonb")?;
    let mut wanted = Vec::new();
    for changes in all.values() {
        for (column, target) in references(catalog, changes) {
            let (value, ty) = (changes.roles.of_row("s", &[column]).remove(0), &id_of(target).1.ty.bare);
            let ids = |rows| sql!("SELECT {value}::{ty} AS id FROM {rows} s", value, ty, rows);
            wanted.extend([&changes.old, &changes.new].map(|rows| (target.index, ids(rows))));
        }
    }
    for (target, ids) in wanted.into_iter().into_group_map() {
        let (table, ids) = (&catalog.tables[target], Sql::join(" UNION ", ids).to_spool()?);
        let (roles, (place, id)) = (Roles::whole(table), id_of(table));
        let here = sql!(
            "(SELECT NULL{row} FROM {from} t)",
            row = roles.table_row(),
            from = table.relation.own_rows()
        );
        let inserts =
            all.get(&target).map(|it| sql!("(SELECT * FROM {new} WHERE op = 'insert')", new = it.new));
        let value = |column: usize| to_text(&roles.of_row("s", &[column])[0], &roles.column(column).ty);
        let meanings = |rows: Sql| {
            sql!(
                "SELECT {table}::int, {text}, jsonb_object({columns}, ARRAY[{key}])
                 FROM {ids} i JOIN {rows} s ON s.c{n} {equals} i.id",
                table = table.config.table_id,
                text = to_text(&sql!("i.id"), &id.ty),
                columns = column_ids(table),
                key = Sql::list(table.key.iter().copied().map(value)),
                ids,
                rows,
                n = place + 1,
                equals = id.ty.equals
            )
        };
        for rows in [here].into_iter().chain(inserts) {
            found.append(&meanings(rows).join_spools()?)?;
        }
    }
    Ok(found)
}

pub(super) fn save(run: i64, found: &Spool) -> Result<()> {
    let rows = sql!("SELECT {run}::int8 AS run_id, * FROM {found}", run, found);
    if found.is_empty() { Ok(()) } else { rows.insert_into(super::save::own("id_meaning")?) }
}

/// `id, reason` of the changes that would write a reference whose id another row has now.
pub fn lost(run: i64, catalog: &Catalog, changes: &Changes) -> Result<Spool> {
    let lost = Spool::of("id int8, reason text")?;
    for (column, table) in references(catalog, changes) {
        let (roles, id) = (Roles::whole(&catalog.tables[table.index]), id_of(table).1);
        let written = sql!(
            "SELECT s.id, s.c{n}::{ty} AS value, {text} AS text, {key} AS shown
             FROM {new} s LEFT JOIN {old} o USING (id)
             WHERE num_nulls(s.c{n}) = 0 AND NOT record_image_eq(ROW(s.c{n}), ROW(o.c{n}))",
            n = column + 1,
            ty = id.ty.bare,
            text = to_text(&sql!("s.c{n}::{ty}", n = column + 1, ty = id.ty.bare), &id.ty),
            key = changes.roles.shown_key("s"),
            new = changes.new,
            old = changes.old
        )
        .join_spools()?;
        let texts = sql!("SELECT DISTINCT text FROM {written}", written).to_spool()?;
        let stored = sql!(
            "SELECT text, m.key FROM {texts}, LATERAL (
                 SELECT key FROM syncunit.id_meaning WHERE (run_id, table_id, id) = ({run}, {table}, text) OFFSET 0) m
             WHERE m.key ?& {columns}",
            texts,
            run,
            table = table.config.table_id,
            columns = column_ids(table)
        );
        let stored = as_keeper(|| pg::with_settings(pg::BY_INDEX, || stored.to_spool()))?;
        let then = table.key.iter().map(|&column| {
            let id = Sql::text(&table.config.columns[column].id.to_string());
            roles.column(column).cast(&sql!("(m.key ->> {id})", id))
        });
        let now = table.key.iter().map(|&column| roles.column(column).value()).collect_vec();
        let others = sql!(
            "SELECT m.text FROM {stored} m JOIN {from} t ON {value} {equals} {id} WHERE ({is_same}) IS NOT TRUE",
            stored,
            from = table.relation.own_rows(),
            value = id.value(),
            equals = id.ty.equals,
            id = id.cast(&sql!("m.text")),
            is_same = roles.equal(&table.key, &now, &then.collect_vec())
        )
        .to_spool()?;
        let reasons = sql!(
            "SELECT id, {start} || shown || {middle} || text || {end} FROM {written} WHERE text IN (TABLE {others})",
            start = Sql::text(&format!("the row that {} ", changes.table().shown())),
            middle = Sql::text(" references has lost its id "),
            end = Sql::text(&format!(" to another row of {}", table.shown())),
            written,
            others
        );
        lost.append(&reasons.join_spools()?)?;
    }
    Ok(lost)
}
