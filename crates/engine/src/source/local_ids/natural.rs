//! Matches a table's ids by its natural key. That reads the id and the key of the rows on both sides whose remembered pair
//! cannot be confirmed, and no other column.

use std::rc::Rc;

use itertools::Itertools;

use super::known::Ids;
use super::matching::{Candidate, Matching};
use super::{last_drawn, own_id};
use crate::error::{Code, Error, Result};
use crate::model::{IdMap, MAX_KEY_LEVELS, Selection, Side, Stretch, Table, TakenIds, digest_of, numbered};
use crate::session;
use crate::session::expression::Formula;
use crate::session::{Row, Spool};
use crate::source::filter_row::row;
use crate::source::mapping::parts::{MappedValue, Mapping};
use crate::source::mapping::{Mapped, flaw_name, id_name};
use crate::source::sources::Sources;
use crate::sql::Sql;

/// The end of a select list for a natural key with these values: whether the key is blank, and then its digests.
fn digests(table: &Table, values: &[Sql]) -> Sql {
    let digests =
        table.natural_key.iter().zip(values).map(|(&it, value)| digest_of(&table.columns()[it], value, true));
    // An all-NULL key is only blank in a table that is compared by its id. A compare by natural key takes NULLs as
    // equal.
    let is_blank = sql!(
        "(num_nonnulls({values}) = 0 AND {by_id})::int",
        values = Sql::list(values),
        by_id = table.is_keyed_by_id()
    );
    Sql::list([is_blank].into_iter().chain(digests))
}

/// The digest of the natural key in a row that has the columns of `digests` from column `first` on.
fn key_in(table: &Table, row: &Row, first: usize) -> u128 {
    let part = |n: usize| row.int(first + n).expect("a digest is never NULL");
    let mut hash = xxhash_rust::xxh3::Xxh3Default::new();
    match table.natural_key.len() {
        1 => return part(1) as u128,
        2 => return (part(1) as u128) << 64 | u128::from(part(2) as u64),
        width => (1..=width).for_each(|n| hash.update(&part(n).to_le_bytes())),
    }
    hash.digest128()
}

/// Reads a candidate from a row that has the id, whether the row is outside the filter, and the columns of `digests`.
fn candidate(table: &Table, row: &Row, id: i64) -> Candidate {
    Candidate {
        id,
        is_outside: row.int(1) == Some(1),
        is_blank: row.int(2) == Some(1),
        key: key_in(table, row, 2),
    }
}

fn value(table: &Table, column: usize) -> Sql {
    sql!("t.{name}", name = Sql::name(&table.columns()[column].name))
}

impl Sources<'_> {
    pub(super) fn natural_ids(&self, table: &Table) -> Result<Ids> {
        let (mut map, earlier) = (self.no_ids(table)?, self.recall(table)?);
        let mut memory = earlier
            .as_ref()
            .filter(|it| it.version > 0)
            .map(|it| self.still_true(table, &it.map))
            .transpose()?;
        let (mut drawn, mut seen) = (Vec::new(), Vec::new());
        let is_nested = self
            .narrow(table, |it| table.natural_key.contains(&it))?
            .other_id_tables()
            .contains(&table.index);
        let confirmed =
            memory.as_ref().filter(|_| !is_nested).map(|it| self.confirm(table, it)).transpose()?.flatten();
        let (confirmed, open) = confirmed.map(|it| (it.pairs, it.open)).unzip();
        let mut matching = Matching::new(self.candidates_here(table, &mut map, confirmed.as_ref())?);
        // The last pass takes the rows whose key cannot be worked out.
        let mut takes_all = !is_nested;
        for level in 0.. {
            if level > MAX_KEY_LEVELS {
                let message =
                    format!("the keys of table {} are nested over {MAX_KEY_LEVELS} deep", table.shown());
                return Err(Error::new(Code::ProgramLimitExceeded, message)
                    .hint("Give it a key without its reference to itself."));
            }
            let view = self.key_view(table, &map, open.as_deref())?;
            let theirs = self.candidates_there(table, &view, takes_all)?;
            let theirs = theirs.into_iter().filter(|row| map.get(row.id).is_none()).collect_vec();
            let (is_last, first) = (takes_all, matching.pairs.len());
            takes_all |= theirs.is_empty();
            seen.extend(theirs.iter().filter(|_| table.parent_join.is_none()).map(|row| (row.key, row.id)));
            let mut left = matching.by_key(theirs, memory.as_ref());
            if let (None, Some(earlier)) = (&memory, &earlier) {
                let highest = (self.id_store.highest_in_base)(table, &earlier.origin, false)?.flatten();
                let same = matching
                    .copied_up_to()
                    .filter(|_| !map.is_hashed && !self.is_partial())
                    .map(|last| highest.unwrap_or(last).max(last));
                let same =
                    same.map(|last| Ok(last_drawn(table)?.map_or(last, |it| it.min(last)))).transpose()?;
                memory = Some(IdMap::default().with(same.map(Stretch::same_up_to)));
            }
            if let Some(memory) = &memory {
                left = matching.by_memory(left, memory);
            }
            let taken =
                TakenIds { listed: matching.held.iter().chain(&drawn).copied().collect(), up_to: None };
            let new = self.draw(table, &reservation_keys(table, &view, &left)?, &taken, &mut map)?;
            drawn.extend(new.iter().filter(|_| map.texts.is_none()).map(|pair| pair.1));
            matching.pairs.extend(new);
            map = map.with(matching.pairs[first..].iter().map(|&(theirs, ours)| Stretch::pair(theirs, ours)));
            if is_last {
                break;
            }
        }
        if let Some(confirmed) = confirmed {
            // An id that has just been drawn may be that of a pair which has lost its row on both sides.
            let inverse = confirmed.inverse();
            let ended = drawn.iter().filter_map(|&ours| inverse.get(ours)).collect_vec();
            map = map.with(confirmed.without(&ended).stretches().iter().copied());
        }
        let keys = seen.into_iter().filter_map(|(key, theirs)| Some((key, map.get(theirs)?))).collect();
        // The ids that a scope does not use may be another scope's.
        let has_gaps = !map.is_hashed && map.texts.is_none() && !table.is_scoped();
        let mut epoch = None;
        if let Some((earlier, memory)) = earlier.zip(memory) {
            let has_changed;
            (map, has_changed) = matching.remembered(&map, &memory);
            let has_changed = has_changed || (earlier.version > 0 && memory != earlier.map);
            // Filling in the unused ids makes the map of two copies a single stretch. Only ids that will not be handed
            // out again are filled in.
            let same = map.stretches().iter().filter(|it| it.theirs == it.ours).map(|it| it.last).max();
            if let Some(same) = same.filter(|_| has_gaps && !self.is_partial()) {
                map = map.with(matching.unused(&map, last_drawn(table)?.map_or(same, |it| it.min(same))));
            }
            epoch = Some(self.remember(table, earlier, &map, has_changed));
        }
        // Unused ids stand for themselves. A text may go on mentioning a row that both sides have deleted, and must
        // then still equal its copy.
        if has_gaps {
            map = map.with(matching.unused(&map, matching.highest(&map)));
        }
        Ok(Ids { map: Rc::new(map), epoch, keys })
    }

    /// The remembered pairs, less those whose id here has gone to another row. An application that takes the next free
    /// number may have used an id that was only drawn for a row of the source.
    fn still_true(&self, table: &Table, memory: &IdMap) -> Result<IdMap> {
        let inverse = memory.inverse();
        let usurped = if self.reads_rows() { (self.id_store.usurped)(table)? } else { Vec::new() };
        Ok(memory.without(&usurped.into_iter().filter_map(|id| inverse.get(id)).collect_vec()))
    }

    /// For each of the natural keys `u1, u2, ...`, the ids here of the rows that have it on either side.
    pub fn ids_with_keys(&self, table: &Table, given: &Spool) -> Result<Vec<Vec<i64>>> {
        let (ids, width) = (self.ids(table)?, table.natural_key.len());
        let wanted = sql!(
            "SELECT {digests} FROM {given}",
            digests = digests(table, &numbered("", "u", width).collect_vec()),
            given
        );
        let side = Side::destination(&self.catalog.tables[table.index]);
        let key = digests(table, &table.natural_key.iter().map(|&it| side.value(it).clone()).collect_vec());
        let here: Vec<_> = sql!(
            "SELECT {id}::int8, {key} FROM {from} t WHERE ({key}) IN ({wanted})",
            id = side.value(table.local_id.expect("it has a local id")),
            key,
            from = side.from,
            wanted
        )
        .collect(|row| Ok((key_in(table, row, 1), row.id())))?;
        let all = here.into_iter().chain(ids.keys.iter().copied()).sorted_unstable().dedup().collect_vec();
        wanted.collect(|row| {
            let key = key_in(table, row, 0);
            let later = all[all.partition_point(|it| it.0 < key)..].iter();
            Ok(later.take_while(|it| it.0 == key).map(|it| it.1).collect())
        })
    }

    /// The destination's rows that are in none of the `confirmed` pairs. Rows outside the filter are included, since
    /// they can be referenced too. Rows of other scopes are not.
    fn candidates_here(
        &self,
        table: &Table,
        map: &mut IdMap,
        confirmed: Option<&IdMap>,
    ) -> Result<Vec<Candidate>> {
        let side = Side::destination(&self.catalog.tables[table.index]);
        let (id, inside) =
            (side.value(table.local_id.expect("it has a local id")), side.condition(&Selection::All));
        let key = table.natural_key.iter().map(|&column| side.value(column).clone()).collect_vec();
        let mut query = sql!(
            "SELECT {id}::{ty}, ({inside} IS NOT TRUE)::int, {digests} FROM {from} t WHERE {id} IS NOT NULL AND {wanted} AND {reads}",
            id,
            ty = if map.texts.is_some() { "text" } else { "int8" },
            inside,
            digests = digests(table, &key),
            from = side.from,
            wanted = Sql::all(table.is_scoped().then_some(&inside)),
            reads = self.reads_rows()
        );
        if let Some(open) = confirmed.map(|it| it.inverse().complement()) {
            query = sql!(
                "SELECT t.* FROM unnest({firsts}, {lasts}) r(first, last), LATERAL ({query} AND {id} BETWEEN r.first AND r.last OFFSET 0) t",
                firsts = Sql::ints(open.stretches().iter().map(|it| it.theirs)),
                lasts = Sql::ints(open.stretches().iter().map(|it| it.last)),
                query,
                id
            );
        }
        query.collect(|row| {
            let id = match &mut map.texts {
                Some(texts) => (texts.len() as i64, texts.push(row.field(0)?)).0,
                None => row.id(),
            };
            Ok(candidate(table, row, id))
        })
    }

    /// The mapping of the columns that are needed to match the table's rows, and to tell whether they are inside its
    /// filter.
    fn key_mapping(&self, table: &Table) -> Result<Mapping> {
        let is_join_column = |column: usize| {
            table.is_filtered() && table.parent_join.as_ref().is_some_and(|it| it.columns.contains(&column))
        };
        self.narrow(table, |column| {
            table.natural_key.contains(&column)
                || table.is_read_by_a_condition(column)
                || is_join_column(column)
        })
    }

    /// The key's mapping with its id maps. `own` has the pairs of the table's own ids that are known so far.
    pub(super) fn with_key_ids(&self, table: &Table, own: &IdMap) -> Result<Mapping> {
        let mut mapping = self.key_mapping(table)?;
        let in_key = self.narrow(table, |it| table.natural_key.contains(&it))?.id_tables().collect_vec();
        for id_table in mapping.id_tables().collect_vec() {
            let other = &self.catalog.tables[id_table];
            let map = match () {
                () if id_table == table.index => Rc::new(own.clone()),
                () if in_key.contains(&id_table) => self.ids(other)?.map.clone(),
                () => Rc::new(self.no_ids(other)?),
            };
            mapping.id_maps.insert(id_table, map);
        }
        Ok(mapping)
    }

    /// The source's rows with these `ids`, or all.
    fn key_view(&self, table: &Table, own: &IdMap, ids: Option<&[i64]>) -> Result<Mapped> {
        let mut mapping = self.with_key_ids(table, own)?;
        if let Some((ids, Some(MappedValue::Id(id, _)))) =
            ids.zip(table.local_id.map(|it| &mapping.values[it]))
        {
            let sql =
                sql!("({id}) IN (SELECT unnest({ids}))", id = id.sql, ids = Sql::ints(ids.iter().copied()));
            mapping.filter = Some(Formula { sql, is_column: false, reads: id.reads.clone(), ..*id });
        }
        self.mapped_here(&mapping, &[])
    }

    /// The source's rows to match. Without `takes_all`, only the rows whose natural key could be worked out.
    fn candidates_there(&self, table: &Table, view: &Mapped, takes_all: bool) -> Result<Vec<Candidate>> {
        let flaws = view.lookups.iter().filter(|column| table.natural_key.contains(column));
        let is_known = Sql::all(flaws.map(|&column| sql!("t.{flaw} IS NULL", flaw = flaw_name(column))));
        let query = sql!(
            "SELECT {id}::int8, ({is_outside})::int, {digests}, ({is_known})::int FROM {from} t WHERE {id} IS NOT NULL AND ({takes_all} OR {is_known})",
            id = own_id(table),
            is_outside = self.is_outside(table, view)?,
            digests = digests(table, &typed_key(table)),
            is_known,
            from = view.from,
            takes_all
        );
        let mut rows: Vec<_> = query.collect(|row| {
            let candidate = candidate(table, row, row.id());
            Ok(Candidate {
                is_blank: candidate.is_blank || row.int(3 + table.natural_key.len()) == Some(0),
                ..candidate
            })
        })?;
        // An id that the source has twice stands for no single row.
        rows.sort_unstable_by_key(|row| row.id);
        Ok(rows
            .chunk_by(|a, b| a.id == b.id)
            .filter_map(|rows| rows.iter().copied().exactly_one().ok())
            .collect())
    }

    /// The condition that the table's filter, or an ancestor's, leaves out the source's row `t`.
    fn is_outside(&self, table: &Table, view: &Mapped) -> Result<Sql> {
        let (mapping, mut causes) = (self.key_mapping(table)?, Vec::new());
        // A filter that reads an id, or a value that may be missing, is not applied yet. It applies later, once those
        // values are known.
        let is_ready = |column: usize| {
            !matches!(mapping.values[column], None | Some(MappedValue::Id(..)))
                && !view.lookups.contains(&column)
        };
        let read = (0..table.columns().len()).filter(|&column| table.is_in_filter(column)).collect_vec();
        if let Some(filter) = table.filter().filter(|_| read.iter().all(|&column| is_ready(column))) {
            let row = row(table, read.iter().map(|&column| (column, value(table, column))));
            causes.push(sql!("(SELECT ({filter}) IS NOT TRUE FROM {row} t)", row, filter));
        }
        if let Some(join) = table.parent_join.as_ref().filter(|join| join.parent.is_filtered())
            && let Some(&[place]) = join.places(join.parent.local_id.as_slice()).as_deref()
            && matches!(mapping.values[join.columns[place]], Some(MappedValue::Id(..)))
        {
            let parents = self.key_view(&join.parent, &self.no_ids(&join.parent)?, None)?;
            let outside = sql!(
                "SELECT {id} FROM {from} t WHERE {is_outside}",
                id = own_id(&join.parent),
                from = parents.from,
                is_outside = self.is_outside(&join.parent, &parents)?
            );
            let parent = id_name(join.columns[place]);
            causes.push(sql!(
                "t.{parent} = ANY ({outside}) IS TRUE",
                parent,
                outside = Sql::ints(outside.column_of_ints()?)
            ));
        }
        Ok(Sql::any(causes))
    }
}

/// The natural key of the row `t` of a mapped view, in the types that it has here.
fn typed_key(table: &Table) -> Vec<Sql> {
    let typed = |&place: &usize| {
        let column = &table.columns()[place];
        sql!(
            "({value}::{ty}{collate})",
            value = value(table, place),
            ty = column.ty.bare,
            collate = column.collate
        )
    };
    table.natural_key.iter().map(typed).collect()
}

/// Returns `theirs, key` for these rows, where `key` is the text under which a new id is reserved. If a row's natural
/// key does not tell it from others, the text includes the source's id.
fn reservation_keys(table: &Table, view: &Mapped, rows: &[Candidate]) -> Result<Spool> {
    let wanted = Spool::of(columns!(theirs: INT8, is_blank: INT8))?;
    rows.iter().try_for_each(|row| {
        wanted.push(&[session::Value::Int(row.id), session::Value::Int(row.is_blank.into())])
    })?;
    sql!(
        "SELECT w.theirs, concat(ROW({key}), CASE w.is_blank WHEN 1 THEN w.theirs END) COLLATE \"C\" AS key
         FROM {from} t JOIN {wanted} w ON w.theirs = {id} WHERE {has_any}",
        key = Sql::list(typed_key(table)),
        from = view.from,
        wanted,
        id = own_id(table),
        has_any = !rows.is_empty()
    )
    .join_spools()
}
