//! Maps the ids of a table without a natural key. The ids that both sides had at the start stand for themselves, and
//! each later id of the source is paired with an id from here. Only those later ids are read.

use std::rc::Rc;

use itertools::Itertools;

use super::known::Ids;
use super::{last_drawn, own_id};
use crate::error::{Error, Result};
use crate::model::{IdMap, Selection, Side, Source, Stretch, Table, TakenIds};
use crate::source::Local;
use crate::source::sources::Sources;
use crate::sql::Sql;

const FEW_IDS: i64 = 1000;

/// The source's rows `t` with their ids alone, and where to read them.
struct IdRows {
    server: Rc<dyn Source>,
    from: Sql,
    id: Sql,
}

impl IdRows {
    fn ids(&self, list: &Sql, condition: &Sql) -> Result<Vec<i64>> {
        let query = sql!(
            "SELECT array_to_string(ARRAY(SELECT {list} FROM {from} t WHERE {condition}), ' ')",
            list,
            from = self.from,
            condition
        );
        Ok(self
            .server
            .texts(&query)?
            .concat()
            .split(' ')
            .filter_map(|id| id.parse().ok())
            .sorted_unstable()
            .dedup()
            .collect())
    }
}

impl Sources<'_> {
    pub(super) fn remembered_ids(&self, table: &Table) -> Result<Ids> {
        let empty = self.no_ids(table)?;
        if empty.is_hashed {
            return Err(Error::invalid(format!(
                "the source's ids of table {} cannot be remembered",
                table.shown()
            ))
            .detail("They are no integers.")
            .hint("Give the table a natural key, or map the id to an integer.")
            .awaiting_mapping());
        }
        let Some(mut earlier) = self.recall(table)?.filter(|_| self.reads_rows()) else {
            return Ok(Ids {
                map: Rc::new(empty.with([Stretch::same_up_to(i64::MAX)])),
                epoch: None,
                keys: Vec::new(),
            });
        };
        let rows = self.id_rows(table, empty)?;
        let read = |list: &Sql, condition: &Sql| {
            rows.ids(list, condition).map_err(|error| rows.server.failed_on(table.shown(), error))
        };
        let mut map = earlier.map.clone();
        if earlier.version == 0 {
            map = map.with(self.first_pairs(table, &earlier.origin, &rows.id, read)?);
            earlier.shared_up_to = map.same_up_to();
        }

        // A pair ends when neither side has its row. A release has only some of the source's rows, so it cannot show
        // that.
        let absent = absent_here(table, &map)?;
        let is_new = sql!(
            "{id} > '{bound}'::int8 AND ({ours} IS NULL OR {id} = ANY ({absent}))",
            id = rows.id,
            bound = map.same_up_to().unwrap_or(i64::MIN),
            ours = map.look_up(&rows.id),
            absent = Sql::ints(absent.iter().map(|pair| pair.0))
        );
        let (waiting, new): (Vec<_>, Vec<_>) =
            read(&rows.id, &is_new)?.into_iter().partition(|&id| map.get(id).is_some());
        let ended = absent
            .iter()
            .map(|pair| pair.0)
            .filter(|id| !self.is_partial() && waiting.binary_search(id).is_err());
        map = map.without(&ended.collect_vec());

        let keys = sql!("SELECT theirs, theirs::text AS key FROM unnest({new}) theirs", new = Sql::ints(new))
            .to_spool()?;
        let taken =
            TakenIds { listed: absent.iter().map(|pair| pair.1).collect(), up_to: highest_reserved(&map) };
        let drawn = self.draw(table, &keys, &taken, &mut map)?;
        map = map.with(drawn.into_iter().map(|(theirs, ours)| Stretch::pair(theirs, ours)));
        Ok(Ids {
            epoch: Some(self.remember(table, earlier, &map, false)),
            map: Rc::new(map),
            keys: Vec::new(),
        })
    }

    fn id_rows(&self, table: &Table, empty: IdMap) -> Result<IdRows> {
        let mut mapping = self.narrow(table, |_| false)?;
        mapping.filter = None;
        mapping.id_maps.insert(table.index, Rc::new(empty));
        let (server, view): (Rc<dyn Source>, _) = match self.runs_there(&mapping)? {
            true => (self.reader(table)?, mapping.mapped_there()),
            false => (Rc::new(Local::Staged(self.source(table)?.shown())), self.mapped_here(&mapping, &[])?),
        };
        Ok(IdRows { server, from: view.from, id: own_id(table) })
    }

    /// The ids that mean the same rows on both sides, before anything is remembered. `read` lists the values of an
    /// expression over the source's rows that meet a condition, and `theirs` is their id.
    fn first_pairs(
        &self,
        table: &Table,
        origin: &str,
        theirs: &Sql,
        read: impl Fn(&Sql, &Sql) -> Result<Vec<i64>>,
    ) -> Result<Vec<Stretch>> {
        let (id, side) = (id_here(table), Side::destination(&self.catalog.tables[table.index]));
        let here = |condition: &Sql, limit: Option<i64>| {
            sql!(
                "SELECT {id}::int8 FROM {from} t WHERE {condition} LIMIT {limit}",
                id,
                from = side.from,
                condition,
                limit
            )
            .column_of_ints()
        };
        let same = |ids: Vec<i64>| ids.into_iter().map(|id| Stretch::pair(id, id)).collect_vec();
        if table.is_scoped() {
            let ours = Sql::ints(here(&side.condition(&Selection::All), None)?);
            return read(theirs, &sql!("{theirs} = ANY ({ours})", theirs, ours)).map(same);
        }
        let highest_there = || Ok(read(&sql!("max({theirs})", theirs), &sql!("true"))?.pop());
        let Some(bound) = self.first_bound(table, origin, highest_there)? else { return Ok(Vec::new()) };
        // A few ids beyond the sequence, such as 9999 for "other", do not say that the numbers below them are in use.
        if let Some(last) = last_drawn(table)?.filter(|&last| last < bound) {
            let is_beyond =
                |id: &Sql| sql!("{id} > '{last}'::int8 AND {id} <= '{bound}'::int8", id, last, bound);
            let ours = here(&is_beyond(&id), Some(FEW_IDS))?;
            if ours.len() < FEW_IDS as usize {
                let ids = if self.is_partial() { ours } else { read(theirs, &is_beyond(theirs))? };
                return Ok([vec![Stretch::same_up_to(last)], same(ids)].concat());
            }
        }
        Ok(vec![Stretch::same_up_to(bound)])
    }

    /// The highest id that means the same row on both sides, before anything is remembered. Where no base tells, rows
    /// that have the same id on both sides are taken for one row. If they are really two, they show as an unknown
    /// difference or a conflict.
    fn first_bound(
        &self,
        table: &Table,
        origin: &str,
        highest_there: impl Fn() -> Result<Option<i64>>,
    ) -> Result<Option<i64>> {
        let here = sql!(
            "SELECT max({id})::int8 FROM {from} t",
            id = id_here(table),
            from = table.relation.own_rows()
        )
        .first_int()?;
        let in_base = (self.id_store.highest_in_base)(table, origin, self.is_partial())?;
        // A base knows no row that a filter leaves out.
        let is_whole = !table.is_filtered() && !table.is_picked();
        let bound = match in_base {
            Some(highest) if is_whole => highest,
            highest => highest.flatten().max(here),
        };
        Ok(match self.is_partial() {
            // A release has only some rows, but says which ids its database had from the start.
            true => bound.max(here.min(self.frozen_ids.get(&table.index).and_then(|it| it.shared_up_to))),
            false => bound.min(highest_there()?),
        })
    }
}

/// Whether all ids of the stretch stand for themselves, and are too many to look each one up. Such a stretch is left
/// over when one id inside a shared range is settled as two things.
fn is_shared(stretch: &Stretch) -> bool {
    stretch.theirs == stretch.ours && stretch.last.abs_diff(stretch.theirs) > 100 * FEW_IDS as u64
}

/// The highest id that may stand for one of the source's. A new row must get an id above it.
fn highest_reserved(map: &IdMap) -> Option<i64> {
    map.pairs().iter().filter(|it| is_shared(it)).map(|it| it.last).max().or(map.same_up_to())
}

fn id_here(table: &Table) -> Sql {
    table.columns()[table.local_id.expect("it has a local id")].value()
}

/// The pairs whose id here belongs to no row, because the row is still to be inserted or was deleted.
fn absent_here(table: &Table, map: &IdMap) -> Result<Vec<(i64, i64)>> {
    let column =
        |part: fn(&Stretch) -> i64| Sql::ints(map.pairs().iter().filter(|it| !is_shared(it)).map(part));
    let id = id_here(table);
    // Counting a stretch's rows spares nearly all stretches a look-up of each id.
    let query = sql!(
        "SELECT theirs + n, ours + n FROM (
             SELECT * FROM unnest({theirs}, {ours}, {more}) s(theirs, ours, more)
             WHERE more >= (SELECT count(*) FROM {from} t WHERE {id} BETWEEN s.ours AND s.ours + s.more) OFFSET 0) s,
             generate_series(0, more) n
         WHERE NOT EXISTS (SELECT FROM {from} t WHERE {id} = s.ours + n.n)",
        theirs = column(|it| it.theirs),
        ours = column(|it| it.ours),
        more = column(|it| it.last - it.theirs),
        from = table.relation.own_rows(),
        id
    );
    if map.pairs().is_empty() { Ok(Vec::new()) } else { query.tuples() }
}
