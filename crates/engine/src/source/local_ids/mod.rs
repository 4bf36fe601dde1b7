//! Works out which id here each of a source's ids stands for: by a natural key, or by what is remembered.

mod confirmed;
pub mod known;
mod matching;
mod natural;
mod remembered;

use std::rc::Rc;

use known::Ids;

use super::mapping::parts::{MappedValue, Mapping};
use super::sources::{Sources, Use};
use crate::error::{Code, Error, Result};
use crate::model::{IdMap, IdMemory, Stretch, Table, TakenIds, Type};
use crate::session;
use crate::session::Spool;
use crate::sql::Sql;

impl Sources<'_> {
    /// Makes the mapping give the ids that the rows have here or will have.
    pub(crate) fn with_ids(&self, mapping: Mapping) -> Result<Mapping> {
        let map = |id_table: usize| Ok((id_table, self.ids(&self.catalog.tables[id_table])?.map.clone()));
        Ok(Mapping { id_maps: mapping.id_tables().map(map).collect::<Result<_>>()?, ..mapping })
    }

    /// Gives the mapping its ids for a query that is only to be compared with an earlier one. A remembered map is known
    /// by its epoch, so that new rows make no difference.
    pub(super) fn with_epochs(&self, mut mapping: Mapping) -> Result<Mapping> {
        mapping = self.with_ids(mapping)?;
        for (&id_table, map) in &mut mapping.id_maps {
            if let Some(epoch) = self.ids(&self.catalog.tables[id_table])?.epoch {
                *map = Rc::new(self.no_ids(&self.catalog.tables[id_table])?.with([Stretch::pair(0, epoch)]));
            }
        }
        Ok(mapping)
    }

    pub fn ids(&self, table: &Table) -> Result<Rc<Ids>> {
        let all = &self.visit(table.entity)?.ids;
        let known = all.borrow().get(&table.index).cloned();
        if let Some(known) = known {
            return known.ok_or_else(|| {
                Error::new(
                    Code::InvalidRecursion,
                    format!("the key of table {} leads back to itself", table.shown()),
                )
                .detail("It references a local id of a table whose own key references this one.")
                .hint("Give one of the tables a key without that reference.")
            });
        }
        all.borrow_mut().insert(table.index, None);
        let ids = match table.natural_key.is_empty() {
            true => self.remembered_ids(table),
            false => self.natural_ids(table),
        };
        all.borrow_mut().remove(&table.index);
        ids.map(Rc::new).inspect(|ids| drop(all.borrow_mut().insert(table.index, Some(ids.clone()))))
    }

    /// An empty map of the kind that the table's ids need.
    fn no_ids(&self, table: &Table) -> Result<IdMap> {
        let (mapping, id) =
            (self.mapping(table)?, table.local_id.expect("references are translated to a local id"));
        let mut needed = table.natural_key.iter().chain([&id]);
        if let Some(&column) = needed.find(|&&column| mapping.values[column].is_none()) {
            return Err(super::pair::missing(table, &mapping.source, column));
        }
        let mut map = IdMap::default();
        map.is_hashed = !matches!(&mapping.values[id], Some(MappedValue::Id(formula, _)) if Type::is_integer_oid(formula.ty));
        map.texts = (!table.columns()[id].ty.is_integer()).then(Vec::new);
        Ok(map)
    }

    /// The table's mapping, cut down to the wanted columns and the table's own id, by which its rows are told apart.
    fn narrow(&self, table: &Table, is_wanted: impl Fn(usize) -> bool) -> Result<Mapping> {
        let mut mapping = self.mapping(table)?;
        for column in (0..mapping.values.len()).filter(|&it| table.local_id != Some(it) && !is_wanted(it)) {
            mapping.values[column] = None;
        }
        Ok(mapping)
    }

    /// Whether the source's own server can run the mapping.
    fn runs_there(&self, mapping: &Mapping) -> Result<bool> {
        Ok(mapping.runs_anywhere()
            && !mapping.source.reads_another_engine
            && self.source(&mapping.table)?.has_our_encoding()
            && self.can_share_settings(std::slice::from_ref(mapping))?)
    }

    /// What is remembered of the table's ids. `None` if its ids are not remembered, as for a source that the call has
    /// named.
    fn recall(&self, table: &Table) -> Result<Option<IdMemory>> {
        let is_remembered = table.is_keyed_by_id() && !table.config.is_unread;
        let Some(origin) = self.origin_name(self.catalog.entity_of(table)).filter(|_| is_remembered) else {
            return Ok(None);
        };
        let stored = (self.id_store.memory)(table, &origin)?;
        Ok(Some(stored.unwrap_or(IdMemory { origin, ..IdMemory::default() })))
    }

    fn remember(&self, table: &Table, earlier: IdMemory, map: &IdMap, has_changed: bool) -> i64 {
        let epoch = earlier.epoch + i64::from(has_changed);
        let issuer = self.frozen_ids.get(&table.index).map(|it| it.issuer.clone()).or(earlier.issuer.clone());
        if earlier.version == 0
            || has_changed
            || issuer != earlier.issuer
            || earlier.map.to_bytes() != map.to_bytes()
        {
            self.memories
                .borrow_mut()
                .insert(table.index, IdMemory { epoch, issuer, map: map.clone(), ..earlier });
        }
        epoch
    }

    /// The memories that are to be stored, by the table's index.
    pub fn take_memories(&self) -> impl Iterator<Item = (usize, IdMemory)> + use<> {
        self.memories.take().into_iter()
    }

    /// Pairs the source's new rows with ids from here. `rows` has `theirs, key`, where the key is a text under which the
    /// id is reserved.
    fn draw(
        &self,
        table: &Table,
        rows: &Spool,
        taken: &TakenIds,
        map: &mut IdMap,
    ) -> Result<Vec<(i64, i64)>> {
        let keys = sql!("SELECT key FROM {rows} ORDER BY theirs", rows).to_spool()?;
        let ids = match self.purpose {
            Use::Run(new_ids) => new_ids(table, &keys, taken)?,
            Use::Trial | Use::Look => stand_ins(table, &keys, taken)?,
        };
        let found = sql!("SELECT theirs, id FROM {rows} JOIN {ids} USING (key)", rows, ids).join_spools()?;
        found.collect(|row| {
            let ((), id): ((), String) = row.read()?;
            let ours = match &mut map.texts {
                Some(texts) => (texts.len() as i64, texts.push(id)).0,
                None => id.parse().map_err(|_| Error::internal("an integer id is no integer"))?,
            };
            Ok((row.id(), ours))
        })
    }
}

/// Makes up ids that no row has, for a call that only looks and must not draw real ones. A filter may read them, so
/// they resemble real ids.
fn stand_ins(table: &Table, keys: &Spool, taken: &TakenIds) -> Result<Spool> {
    let id = &table.columns()[table.local_id.expect("only local ids are drawn")];
    let template = match id.ty.category {
        'N' => {
            "SELECT key, ((SELECT greatest(max({id}), {highest}) FROM {from} t) + row_number() OVER ())::text AS id FROM {keys}"
        }
        _ => "SELECT key, gen_random_uuid()::text AS id FROM {keys}",
    };
    let highest = taken.listed.iter().copied().chain(taken.up_to).fold(0, i64::max);
    sql!(template, id = id.value(), from = table.relation.own_rows(), highest, keys).to_spool()
}

/// The last number of the rising sequence that gives the table's ids, if it has given any.
fn last_drawn(table: &Table) -> Result<Option<i64>> {
    let id = &table.columns()[table.local_id.expect("it has a local id")];
    let sequence = sql!(
        "SELECT objid::int8 FROM pg_depend JOIN pg_sequence ON seqrelid = objid AND seqincrement > 0
         WHERE (classid, refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, 'pg_class'::regclass, {table}::oid, {column})",
        table = table.oid(),
        column = i32::from(id.number)
    );
    let sequence = sequence.first()?.filter(|_| !table.config.options.fill.contains_key(&id.name));
    let state = sequence.map(session::sequence_state).transpose()?;
    Ok(state.and_then(|(last, is_called)| is_called.then_some(last)))
}

/// The source's id of the row `t` of a mapped view, as its map has it.
fn own_id(table: &Table) -> Sql {
    sql!("t.{id}", id = super::mapping::id_name(table.local_id.expect("it has a local id")))
}
