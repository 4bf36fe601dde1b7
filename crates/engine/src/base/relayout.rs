//! Carries a base over to other columns, or to another key.

use super::{Digests, Editor, Rewritten};
use crate::error::Result;
use crate::model::{
    BaseHead, Cell, Entry, Missing, PageWriter, Pages, Table, Was, decode_page, digest_of, key_bytes,
};
use crate::session::{Spool, Value};

/// Returns all pages of the base under the new layout, and what a missing entry means in them. `pages` must be all
/// pages under the old layout.
pub fn relayout(head: &BaseHead, pages: &Pages, to: &Digests) -> Result<(Rewritten, Missing)> {
    let (layout, places) = (to.layout, to.layout.places_in(&head.layout));
    let mut added = vec![None; places.len()];
    let is_new = |&it: &usize| {
        layout.place_in(it, &head.layout).is_none() && head.layout.predates(layout.columns[it].id)
    };
    for column in (0..places.len()).filter(is_new) {
        added[column] = first_value(to, to.places[column], head.files == files(to.table)?)?;
    }
    let (has_same_key, mut missing) = (layout.has_key_of(&head.layout), head.missing);
    let key_columns = if layout.key.is_empty() { (0..places.len()).collect() } else { layout.key.clone() };
    // Where a type has several spellings of one value, the value's digest as a key differs from its digest as a cell.
    // The new keys then cannot be taken from the cells.
    let can_rekey = layout.key.is_empty()
        || to.key().iter().all(|&place| {
            let (column, value) = (&to.table.columns()[place], sql!("v"));
            digest_of(column, &value, true) == digest_of(column, &value, false)
        });

    let entries = Spool::of(columns!(key: BYTEA, entry: BYTEA))?;
    pages.each(|page| {
        for mut entry in decode_page(&head.layout, page.bytes(1).unwrap_or_default())? {
            if let Was::Row(old) = &entry.was {
                let cells =
                    places.iter().zip(&added).map(|(place, added)| place.map_or(*added, |place| old[place]));
                entry.was = Was::Row(cells.collect());
            }
            if !has_same_key {
                let key = key_columns.iter().map(|&it| Some((*entry.was.cells().get(it)?)?.there));
                let Some(key) = key.collect::<Option<Vec<_>>>().filter(|_| can_rekey) else {
                    missing = if entry.was == Was::Absent { missing } else { Missing::Unknown };
                    continue;
                };
                entry.key = [key, vec![0; usize::from(layout.key.is_empty())]].concat();
            }
            entries.push(&[
                Value::Bytes(&key_bytes(&entry.key)),
                Value::Bytes(&PageWriter::packed(layout, [&entry])),
            ])?;
        }
        Ok(())
    })?;

    let mut editor = Editor::new(layout, &pages.empty_copy(), None)?;
    let numbered = sql!(
        "SELECT entry, row_number() OVER w, count(*) OVER w FROM {entries} WINDOW w AS (PARTITION BY key) ORDER BY key, 2",
        entries
    );
    numbered.each(|row| {
        let (packed, nth, with_this_key): (&[u8], i64, i64) = row.read()?;
        let mut entry = decode_page(layout, packed)?.remove(0);
        match (layout.key.is_empty() && !has_same_key, nth, with_this_key) {
            (true, copy, _) => entry.key.splice(places.len().., [copy]).for_each(drop),
            (false, _, 1) => {}
            // Several entries get this key, and nothing says which of them is the row that has it now.
            (false, 1, _) => entry = Entry { was: Was::Row(vec![None; places.len()]), ..entry },
            (false, ..) => return Ok(()),
        }
        editor.update(&entry.key.clone(), |_| Ok(Some(entry)))
    })?;
    Ok((editor.finish()?, missing))
}

/// The sum of the table's file nodes, which changes when the table is rewritten or restored.
pub fn files(table: &Table) -> Result<Option<i64>> {
    sql!(
        "SELECT sum(pg_relation_filenode(relid)::int8)::int8 FROM (SELECT {table}::oid UNION SELECT relid FROM pg_partition_tree({table}::oid)) t(relid)",
        table = table.oid()
    )
    .first_int()
}

/// The cell of the value that every row got when this column was added to the table. The column's default may have
/// changed since. But PostgreSQL keeps the first value in `attmissingval` until it rewrites the table, unless that
/// value was NULL.
fn first_value(to: &Digests, place: usize, has_same_files: bool) -> Result<Option<Cell>> {
    let column = &to.table.columns()[place];
    let digest = digest_of(column, &column.cast(&sql!("(attmissingval::text::text[])[1]")), false);
    let found = sql!(
        "SELECT min({digest}) FROM pg_attribute JOIN pg_class c ON c.oid = attrelid AND relkind = 'r'
         WHERE attname = {name} AND attrelid IN (SELECT {table}::oid UNION SELECT relid FROM pg_partition_tree({table}::oid))
         HAVING count(DISTINCT {digest}) = 1 AND (bool_and(atthasmissing) OR {has_same_files})",
        digest,
        name = crate::sql::Sql::text(&column.name),
        table = to.table.oid(),
        has_same_files
    );
    // The `attmissingval` of an array column has a form that this query fails on.
    Ok(crate::session::subtransaction(|| found.first_int())?.ok().flatten().and_then(Cell::of))
}
