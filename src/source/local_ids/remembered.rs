//! The ids of a table without a natural key. Those that both sides had at the start stand for themselves, and each later
//! one of the source's is paired with one from here. Only those later ids are read.

use std::rc::Rc;

use itertools::Itertools;

use super::{Ids, own_id};
use crate::error::{Error, Result};
use crate::model::{IdMap, Source, Stretch, Table, TakenIds};
use crate::source::Local;
use crate::source::sources::Sources;
use crate::sql::Sql;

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
        let Some(earlier) = self.recall(table)?.filter(|_| self.reads_rows()) else {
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
            let highest_there = || Ok(read(&sql!("max({id})", id = rows.id), &sql!("true"))?.pop());
            map = map.with(self.first_bound(table, &earlier.origin, highest_there)?.map(Stretch::same_up_to));
        }

        // A pair ends when neither side has its row. A release has only some of the source's.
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
            .filter(|id| self.frozen.is_none() && waiting.binary_search(id).is_err());
        map = map.without(&ended.collect_vec());

        let keys = sql!("SELECT theirs, theirs::text AS key FROM unnest({new}) theirs", new = Sql::ints(new))
            .to_spool()?;
        let taken = TakenIds { listed: absent.iter().map(|pair| pair.1).collect(), up_to: map.same_up_to() };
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
        let runs_there = mapping.runs_anywhere()
            && self.source(table)?.has_our_encoding()
            && self.can_share_settings(std::slice::from_ref(&mapping))?;
        let (server, view): (Rc<dyn Source>, _) = match runs_there {
            true => (self.reader(table)?, mapping.mapped_there()),
            false => (Rc::new(Local::Staged(self.source(table)?.shown())), self.mapped_here(&mapping, &[])?),
        };
        Ok(IdRows { server, from: view.from, id: own_id(table) })
    }

    /// The id up to which both sides mean the same rows, before anything is remembered. Without a base to tell, a row that
    /// both sides have under one id is taken for one row, and shows as an unknown difference if it is two.
    fn first_bound(
        &self,
        table: &Table,
        origin: &str,
        highest_there: impl Fn() -> Result<Option<i64>>,
    ) -> Result<Option<i64>> {
        if table.is_scoped() {
            return Ok(None);
        }
        if let Some(highest) = (self.id_store.highest_in_base)(table, origin)? {
            return Ok(highest);
        }
        let id = id_here(table);
        let here =
            sql!("SELECT max({id})::int8 FROM {from} t", id, from = table.relation.own_rows()).first_int()?;
        Ok(if self.frozen.is_some() { here } else { here.min(highest_there()?) })
    }
}

fn id_here(table: &Table) -> Sql {
    table.columns()[table.local_id.expect("it has a local id")].value()
}

/// The pairs whose id here no row has: it is still to be inserted, or was deleted.
fn absent_here(table: &Table, map: &IdMap) -> Result<Vec<(i64, i64)>> {
    let column = |part: fn(&Stretch) -> i64| Sql::ints(map.pairs().iter().map(part));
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
    if map.pairs().is_empty() { Ok(Vec::new()) } else { query.collect(|row| Ok((row.id(0), row.id(1)))) }
}
