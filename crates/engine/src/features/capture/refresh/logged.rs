//! Gathers the keys that either side has written, or that were left waiting.

use itertools::Itertools;

use super::Refresh;
use crate::error::Result;
use crate::features::capture::model::{Basis, Watch};
use crate::features::capture::record;
use crate::features::capture::record::LOCAL_LOG;
use crate::features::capture::record::reading::FIRST_RUN;
use crate::features::capture::store::pending;
use crate::model::{Logged, TablePair, Writes};
use crate::session::Spool;
use crate::source::{Local, Sources};
use crate::sql::Sql;
use crate::{compare, session};

impl Refresh<'_> {
    /// Why the writes since the last run are not all known.
    pub fn breach(watch: &Watch, basis: &Basis, waiting: &Writes, written: &[Writes]) -> Option<String> {
        let breach = match &watch.basis {
            Some(earlier) => basis.breach(earlier),
            None => Some(waiting.gap.clone().unwrap_or_else(|| FIRST_RUN.to_owned())),
        };
        breach.or_else(|| [waiting].into_iter().chain(written).find_map(|writes| writes.gap.clone()))
    }

    pub fn logged(
        &self,
        sources: &Sources,
        pair: &TablePair,
        watch: &Watch,
        basis: &Basis,
        written: &[Writes],
    ) -> Result<(Logged, Vec<Sql>)> {
        let (table, (here, there)) = (pair.table(), pending::waiting(watch)?);
        let gap = |why: &str| Ok((Logged::Gap(why.to_owned()), Vec::new()));
        if let Some(why) = Self::breach(watch, basis, &here, written) {
            return gap(&why);
        }
        let own =
            (watch.own_tap.id, self.most_entries(basis).max(2 * self.most_keys(table.relation.size.rows)));
        let taps = watch.local_taps().map(|tap| (tap.id, own.1)).collect_vec();
        let local = session::as_keeper(|| {
            record::writes(&Local::Schema, &sql!(LOCAL_LOG), &watch.unread(self.now.as_ref()), &taps)
        })?;
        if let Some(why) = local.values().find_map(|writes| writes.gap.as_ref()) {
            return gap(why);
        }
        // The times are dropped: when a row was written here says nothing of when the source wrote it.
        local.get(&own.0).map_or(Ok(()), |ours| {
            here.keys.extend(&sql!("SELECT key, NULL::int8 FROM {keys}", keys = ours.keys))
        })?;
        for (place, tap) in watch.source_taps.iter().enumerate() {
            written
                .get(place)
                .or(local.get(&tap.id))
                .map_or(Ok(()), |writes| there[place].keys.append(&writes.keys))?;
        }
        let (most, there) =
            (self.most_keys(pair.size().rows), there.into_iter().map(|writes| writes.keys).collect_vec());
        let as_they_are = |keys: &Spool| {
            let key = Sql::join("", (1..=table.key.len()).map(|n| sql!("key[{n}], ", n)));
            sql!("SELECT {key}at FROM (SELECT key::text[], at FROM {keys}) w", key, keys)
        };
        let mut parts = Vec::from_iter((!here.keys.is_empty()).then(|| as_they_are(&here.keys)));
        match &table.config.view {
            _ if there.iter().all(Spool::is_empty) => {}
            _ if table.key.is_empty() => parts.push(as_they_are(&there[0])),
            None => parts.push(sources.keys_here(table, &there[0])?),
            Some(_) => match compare::unnested(
                &sources
                    .keys_of_view(pair, &there, |rows| compare::text_arrays(rows, table.key.len(), most))?,
            ) {
                Some(part) => parts.push(part),
                None => return gap("too many of its rows were touched, or one with a NULL in its key"),
            },
        }
        let (all, unknown) = (self.logged.borrow(), Logged::Gap("its parent was not compared".to_owned()));
        let parent = table.parent_join.as_ref().map(|join| all.get(&join.parent.index).unwrap_or(&unknown));
        Ok((compare::logged(pair, parts.clone(), parent, most)?, parts))
    }
}
