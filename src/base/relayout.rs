//! Carries a base over to other columns, or to another key.

use super::{Digests, Editor, Rewritten};
use crate::error::Result;
use crate::model::{
    BaseHead, Cell, Entry, Missing, PageWriter, Pages, Was, decode_page, digest_of, key_bytes,
};
use crate::pg::expression::default_of;
use crate::pg::{self, Spool, Value};

/// All pages of the base under the new layout, and what a missing entry means in them. `pages` are all of the old ones.
pub fn relayout(head: &BaseHead, pages: &Pages, to: &Digests) -> Result<(Rewritten, Missing)> {
    let (layout, places) = (to.layout, to.layout.places_in(&head.layout));
    let mut added = vec![None; places.len()];
    for column in
        (0..places.len()).filter(|&it| places[it].is_none() && layout.columns[it].id > head.layout.last_id)
    {
        added[column] = first_value(to, to.places[column])?;
    }
    let (has_same_key, mut missing) = (layout.has_key_of(&head.layout), head.missing);
    let key_columns = if layout.key.is_empty() { (0..places.len()).collect() } else { layout.key.clone() };
    // A key's digest is another than the value's where a type has several spellings of one value.
    let can_rekey = layout.key.is_empty()
        || to.key().iter().all(|&place| {
            let (column, value) = (&to.table.columns()[place], sql!("v"));
            digest_of(column, &value, true) == digest_of(column, &value, false)
        });

    let entries = Spool::of("key bytea, entry bytea")?;
    sql!("TABLE {pages}", pages).each(|page| {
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
        let mut entry = decode_page(layout, row.bytes(0).unwrap_or_default())?.remove(0);
        match (layout.key.is_empty() && !has_same_key, row.id(1), row.id(2)) {
            (true, copy, _) => entry.key.splice(places.len().., [copy]).for_each(drop),
            (false, _, 1) => {}
            // Nothing says which of the rows that had this key is the one that has it now.
            (false, 1, _) => entry = Entry { was: Was::Row(vec![None; places.len()]), ..entry },
            (false, ..) => return Ok(()),
        }
        editor.update(&entry.key.clone(), |_| Ok(Some(entry)))
    })?;
    Ok((editor.finish()?, missing))
}

/// A column that was added to the table started with its default in every row.
fn first_value(to: &Digests, place: usize) -> Result<Option<Cell>> {
    let column = &to.table.columns()[place];
    let default = default_of(to.table.oid(), column.number)?;
    if column.has_default && default.is_none() {
        return Ok(None);
    }
    let digest = digest_of(column, &column.cast(&sql!("{default}", default)), false);
    let found = pg::subtransaction(|| sql!("SELECT {digest}", digest).first_int())?;
    Ok(found.ok().flatten().and_then(Cell::of))
}
