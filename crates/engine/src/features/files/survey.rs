//! What a compare has found out about the files of a table, and which changes need them.

use std::collections::{BTreeMap, HashMap};

use super::model::{AtPath, LinkedFile};
use super::recovery::open_store;
use super::surveyor::Surveyor;
use crate::error::Result;
use crate::flow::attachments::{ATTACHED, TableAttachments};
use crate::model::{Changes, Entity, Selection, Table, TablePair, Treatment};
use crate::session::{Json, Spool, Value};
use crate::source::Sources;
use crate::sql::Sql;
use crate::words::OnCollision;

/// For each linked column, by its place: `reference` as it will be here, `is_due`, and `block` or `file`.
pub struct FileSurvey(BTreeMap<usize, Spool>);

impl FileSurvey {
    /// Looks at the files that the table's rows point to. It also returns the pair anew, if references must be mapped
    /// to new names.
    pub fn new(
        sources: &Sources,
        entity: &Entity,
        pair: &TablePair,
        selection: &Selection,
        is_exact: bool,
    ) -> Result<(Self, Option<TablePair>)> {
        let (table, mut columns, mut claimed, mut renames) =
            (pair.table(), BTreeMap::new(), HashMap::new(), BTreeMap::new());
        for (column, on_collision) in table.linked_columns().filter(|(column, _)| {
            pair.source.has(&[*column]) && pair.treatments.of[*column] != Treatment::Untouched
        }) {
            let mut surveyor = Surveyor {
                entity,
                pair,
                source: sources.source(table)?,
                origin: sources.origin(entity),
                column,
                can_rename: on_collision == OnCollision::Rename && !table.is_essential(column),
                is_exact,
                found: Spool::of(columns!(reference: TEXT, is_due: INT8, block: TEXT, file: TEXT))?,
                claimed: &mut claimed,
                renames: BTreeMap::new(),
            };
            surveyor.run(selection)?;
            columns.insert(column, surveyor.found);
            renames.extend((!surveyor.renames.is_empty()).then_some((column, surveyor.renames)));
        }
        Ok((Self(columns), sources.rename_files(table, renames).then(|| sources.pair(table)).transpose()?))
    }

    pub(super) fn reference(value: &Sql) -> Sql {
        sql!("{value}::text COLLATE \"C\"", value)
    }
}

impl TableAttachments for FileSurvey {
    fn may_add_updates(&self, table: &Table) -> bool {
        !table.config.options.files.is_empty()
    }

    fn add_updates(
        &self,
        pair: &TablePair,
        selection: &Selection,
        changes: Changes,
        first_id: i64,
    ) -> Result<(Changes, i64)> {
        let (treatments, mut is_due) = (&changes.treatments, Vec::new());
        for (&column, found) in &self.0 {
            let due = sql!("SELECT reference FROM {found} WHERE is_due = 1", found).to_spool()?;
            let reference = Self::reference(&treatments.column(column).value());
            is_due.extend((!due.is_empty()).then(|| sql!("{reference} IN (TABLE {due})", reference, due)));
        }
        if is_due.is_empty() {
            return Ok((changes, 0));
        }
        let (from, inside, key) =
            (&pair.destination.from, pair.destination.condition(selection), &treatments.table.key);
        let rows = is_due.iter().map(|is_due| {
            sql!(
                "SELECT NULL{row} FROM {from} t WHERE {inside} AND {is_due}",
                row = treatments.table_row(),
                from,
                inside,
                is_due
            )
        });
        let updates = sql!(
            "SELECT {first_id} + row_number() OVER () - 1 AS id, 'update' AS op, NULL::int8 AS nth{row}
             FROM (SELECT DISTINCT ON ({key}) * FROM {rows} t WHERE NOT EXISTS (SELECT FROM {old} s WHERE {same_key}) ORDER BY {key}) t",
            row = treatments.whole_row("t"),
            key = Sql::list(treatments.of_row("t", key)),
            rows = Sql::join(" UNION ALL ", rows).to_spool()?,
            old = changes.old,
            same_key = treatments.equal(key, &treatments.of_row("t", key), &treatments.of_row("s", key)),
            first_id
        )
        .join_spools()?;
        let all = [&changes.old, &changes.new]
            .map(|rows| sql!("TABLE {rows} UNION ALL TABLE {updates}", rows, updates));
        Ok((changes.with_rows(all)?, updates.len() as i64))
    }

    /// Returns `id, file` of the changes that need a file, and adds to `blocks` the `id, reason` of those whose file
    /// cannot come. A file that is here already is included if the reference is new, since it may be gone by the apply.
    fn attach(&self, changes: &Changes, blocks: &Spool) -> Result<Spool> {
        let (treatments, files, mut stores) = (&changes.treatments, Spool::of(ATTACHED)?, HashMap::new());
        for (&column, found) in &self.0 {
            let [old, new] = ["o", "n"].map(|row| Self::reference(&treatments.of_row(row, &[column])[0]));
            let needs = sql!(
                "SELECT id, {table} || {key} || f.block, f.file FROM {new_rows} n LEFT JOIN {old_rows} o USING (id)
                 JOIN {found} f ON f.reference = CASE WHEN {stays} AND n.op = 'update' THEN {old} ELSE {new} END
                 WHERE f.is_due = 1 OR {old} IS DISTINCT FROM f.reference ORDER BY id",
                table = Sql::text(&format!("{} ", treatments.table.shown())),
                key = treatments.shown_key("n"),
                new_rows = changes.new,
                old_rows = changes.old,
                stays = treatments.of[column] == Treatment::InsertOnly,
                found,
                old,
                new
            );
            needs.join_spools()?.each(|row| {
                let (id, reason, file): (i64, String, Option<String>) = row.read()?;
                let id = Value::Int(id);
                let Some(file) = file else {
                    return blocks.push(&[id, Value::Text(&reason)]);
                };
                let mut file: LinkedFile = Json(file).parse()?;
                if file.wanted.hash.is_none() {
                    if !stores.contains_key(&file.place.root) {
                        stores.insert(file.place.root.clone(), open_store(&file.place.root)?);
                    }
                    let AtPath::File(ours) = stores[&file.place.root].root.hashed(&file.place.path, None)?
                    else {
                        return blocks.push(&[
                            id,
                            Value::Text(&format!(
                                "the file \"{}\" went during the compare",
                                file.place.reference
                            )),
                        ]);
                    };
                    (file.wanted.hash, file.old) = (ours.hash.clone(), Some(ours));
                }
                files.push(&[id, Value::Text(&serde_json::json!(file).to_string())])
            })?;
        }
        Ok(files)
    }
}
