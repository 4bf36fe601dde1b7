//! Writes the rows that neighbours have sent: they are the source of a run, and all of it that can be is applied.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use itertools::Itertools;

use super::large;
use super::model::Routed;
use super::route::rows;
use super::station::Station;
use super::store::incoming::Offer;
use crate::error::{Error, Result};
use crate::flow::apply::{Manner, apply_run};
use crate::flow::base::Bases;
use crate::flow::compare::CompareJob;
use crate::flow::compare::search::state::{Bound, Wanted};
use crate::flow::{hooks, open, sources};
use crate::model::{Origin, Pick, Relation, renamed};
use crate::session::{Snapshot, Spool, Value};
use crate::source::Use;
use crate::store::{Reservations, StoredRun};
use crate::words::{Method, OnBlocked, OnStale, Op};
use crate::{compare, session, source, store};

const BUSY: &str = "it, or a row that it needs, was being written here";

/// One table's rows to write.
pub struct Taken<'a> {
    pub routed: &'a Routed,
    /// All of the table's waiting entries, with their versions.
    pub entries: &'a Spool,
    pub offers: Vec<Offer>,
}

#[derive(Clone, PartialEq)]
pub enum Fate {
    Written,
    AlreadyDone,
    Waits(String),
}

/// The place of an offer's table among those taken, and the offer's place in that table's list.
type RowAddress = (usize, usize);

struct WriteProgress {
    fates: Vec<Vec<Fate>>,
    written: [i64; 3],
}

impl WriteProgress {
    fn waits(&self, (table, n): RowAddress) -> bool {
        matches!(self.fates[table][n], Fate::Waits(_))
    }
}

impl Taken<'_> {
    fn chosen(&self) -> Result<Spool> {
        let (keys, entries) = (Spool::of(columns!(link_id: INT8, key: TEXT))?, self.entries);
        self.offers
            .iter()
            .try_for_each(|it| keys.push(&[Value::Int(it.link.into()), Value::Text(&it.key)]))?;
        sql!("SELECT e.* FROM {entries} e JOIN {keys} USING (link_id, key)", entries, keys).join_spools()
    }

    /// The fate of each offer if the compare finds no change for it. The rows were screened before the compare read
    /// them, so an offer waits if the compare may have seen its row otherwise.
    fn doubts(&self, chosen: &Spool) -> Result<Vec<Fate>> {
        let mut now: HashMap<String, i64> = sql!(
            "SELECT key, digest FROM {rows}",
            rows = Snapshot::pin(|| rows::look(self.routed, Some(chosen)))?
        )
        .tuples()?;
        let is_as_screened =
            self.offers.iter().map(|offer| now.remove(&offer.key) == offer.ours).collect_vec();
        let fate = |(offer, is_as_screened): (&Offer, bool)| match is_as_screened {
            false => Fate::Waits(BUSY.to_owned()),
            true if offer.ours.is_none() && !now.is_empty() => Fate::Waits(
                "a row here has its key, or that of one that came with it, in another spelling".to_owned(),
            ),
            true => Fate::AlreadyDone,
        };
        Ok(self.offers.iter().zip(is_as_screened).map(fate).collect())
    }
}

/// Whether other rows may well succeed where one has met this error.
pub fn is_about_a_row(error: &Error) -> bool {
    error.is_of_class(&["22", "23", "27", "2F", "38", "39", "44", "54", "P0"])
}

impl Station {
    /// Adds to the counts of `written`, and returns what became of each offer.
    ///
    /// A run stores its rows, and is kept for its undo. So the rows that have waited before are first tried in a
    /// subtransaction, and get into a run that stays only once they can be written.
    pub fn write_what_can_be(&self, taken: &[Taken], written: &mut [i64; 3]) -> Result<Vec<Vec<Fate>>> {
        let places =
            taken.iter().enumerate().flat_map(|(table, it)| (0..it.offers.len()).map(move |n| (table, n)));
        let (old, new): (Vec<_>, Vec<_>) = places.partition(|&(table, n)| taken[table].offers[n].has_waited);
        let fates = taken.iter().map(|it| vec![Fate::Waits(String::new()); it.offers.len()]).collect();
        let mut progress = WriteProgress { fates, written: *written };
        self.write_apart(taken, &new, &mut progress)?;
        if !old.is_empty() {
            let again =
                new.into_iter().filter(|&place| progress.waits(place)).chain(old).sorted().collect_vec();
            self.try_again(taken, &again, &mut progress)?;
        }
        *written = progress.written;
        Ok(progress.fates)
    }

    fn try_again(&self, taken: &[Taken], places: &[RowAddress], progress: &mut WriteProgress) -> Result<()> {
        let (written, mut is_in_part) = (progress.written, false);
        let trial = session::subtransaction(|| {
            self.write_apart(taken, places, progress)?;
            is_in_part = places.iter().any(|&place| progress.waits(place));
            if is_in_part { Err(Error::internal("some rows go on waiting")) } else { Ok(()) }
        })?;
        if !is_in_part {
            return trial;
        }
        let free = places.iter().copied().filter(|&place| !progress.waits(place)).collect_vec();
        progress.written = written;
        self.write_apart(taken, &free, progress)
    }

    /// Writes the offers so that one bad row stops no other. The compare blocks most rows that would fail, and the
    /// apply leaves out what a trigger refuses. After any other error about a row, each half of the offers is tried by
    /// itself.
    fn write_apart(
        &self,
        taken: &[Taken],
        places: &[RowAddress],
        progress: &mut WriteProgress,
    ) -> Result<()> {
        let part = |places: &[RowAddress]| {
            let all = &taken[places[0].0];
            Taken { offers: places.iter().map(|&(_, n)| all.offers[n].clone()).collect(), ..*all }
        };
        let parts = places.chunk_by(|a, b| a.0 == b.0).map(part).collect_vec();
        let fates = match session::subtransaction(|| self.write(&parts, &mut progress.written))? {
            Ok(fates) => fates.concat(),
            Err(error)
                if !is_about_a_row(&error)
                    && places.iter().any(|&(table, n)| !taken[table].offers[n].has_waited) =>
            {
                return Err(error);
            }
            Err(error) if places.len() == 1 || !is_about_a_row(&error) => {
                vec![Fate::Waits(error.summary()); places.len()]
            }
            Err(_) => {
                let mut halves = places.chunks(places.len().div_ceil(2));
                return halves.try_for_each(|half| self.write_apart(taken, half, progress));
            }
        };
        places.iter().zip(fates).for_each(|(&(table, n), fate)| progress.fates[table][n] = fate);
        Ok(())
    }

    fn write(&self, taken: &[Taken], written: &mut [i64; 3]) -> Result<Vec<Vec<Fate>>> {
        if taken.is_empty() {
            return Ok(Vec::new());
        }
        let chosen: Vec<_> = taken.iter().map(Taken::chosen).try_collect()?;
        let run = self.compare(taken, &chosen)?;
        let mut fates: Vec<_> =
            taken.iter().zip(&chosen).map(|(taken, chosen)| taken.doubts(chosen)).try_collect()?;
        let places = taken.iter().enumerate().flat_map(|(table, taken)| {
            let oid = taken.routed.table().oid();
            taken
                .offers
                .iter()
                .enumerate()
                .map(move |(place, offer)| ((oid, offer.shown_key.as_str()), (table, place)))
        });
        let places: HashMap<_, _> = places.collect();
        let changes = store::changes_of(run)?;
        let place = |change: &store::ChangeOfRun| {
            let found = places.get(&(change.table, change.key.as_str())).copied();
            found.ok_or_else(|| Error::internal(format!("no neighbour has sent the row {}", change.key)))
        };
        let mut pick = Pick::new(Vec::new(), OnBlocked::Skip, OnStale::Skip);
        let blocks: HashMap<_, _> =
            changes.iter().filter_map(|it| Some((it.unit, it.block.as_ref()?))).collect();
        for change in &changes {
            let (table, offer) = place(change)?;
            match (&fates[table][offer], &change.block) {
                // A row here whose key is only spelled differently turns an insert into an update. So a change that is
                // still an insert is not affected, and may go ahead.
                (Fate::Waits(why), _) if why == BUSY || change.op != Op::Insert => {
                    pick.except_changes.push(change.id)
                }
                (_, Some(why)) => fates[table][offer] = Fate::Waits(why.clone()),
                (_, None) if let Some(why) = blocks.get(&change.unit) => {
                    fates[table][offer] = Fate::Waits(format!("another row of its instance waits: {why}"));
                }
                (_, None) => {
                    pick.units.push(change.unit);
                    fates[table][offer] = Fate::Waits(BUSY.to_owned());
                }
            }
        }
        if pick.units.is_empty() {
            return Ok(fates);
        }
        pick.units = pick.units.into_iter().sorted_unstable().dedup().collect();
        let manner = Manner { caller: self.caller, unattended: true, ..Manner::by_hand() };
        let outcomes = apply_run(StoredRun::load(run)?, &pick, manner)?.outcomes;
        let reasons: HashMap<i64, String> =
            sql!("SELECT unit_id, reason FROM {outcomes} WHERE outcome = 'skipped'", outcomes).tuples()?;
        let applied = store::applied_changes(run)?;
        for change in &changes {
            let (table, offer) = place(change)?;
            let Some(&is_written) = applied.get(&change.id) else {
                if let Some(why) = reasons.get(&change.unit) {
                    fates[table][offer] = Fate::Waits(why.clone());
                }
                continue;
            };
            fates[table][offer] = if is_written { Fate::Written } else { Fate::AlreadyDone };
            written[change.op as usize] += i64::from(is_written);
        }
        Ok(fates)
    }

    fn compare(&self, taken: &[Taken], chosen: &[Spool]) -> Result<i64> {
        let catalog = &self.catalog;
        let asked = taken
            .iter()
            .map(|it| catalog.entity_of(it.routed.table()))
            .unique_by(|it| it.place())
            .collect_vec();
        open::take_turn(&asked.iter().map(|entity| entity.name().to_owned()).collect_vec())?;
        let (mut tables, mut keys, none) =
            (HashMap::new(), BTreeMap::new(), Spool::of(columns!(link_id: INT8, key: TEXT, version: JSONB))?);
        for routed in
            self.tables.iter().filter(|routed| asked.iter().any(|it| it.place() == routed.table().entity))
        {
            let table = routed.table();
            let entries = taken
                .iter()
                .position(|it| it.routed.id() == routed.id())
                .map_or(&none, |place| &chosen[place]);
            let columns = routed.columns().map(source::unbounded).collect();
            let rows = sql!("TABLE {rows}", rows = large::as_source(routed, entries)?);
            tables.insert(table.index, Rc::new(Relation::of_query(&table.relation, rows, columns)));
            let values =
                sql!("SELECT {values} FROM {entries}", values = renamed(routed.key_values("key")), entries);
            let all = compare::keys_of(&values, table.key.len(), entries.len())?;
            keys.insert(
                table.index,
                all.ok_or_else(|| Error::internal("the keys that came cannot be listed"))?,
            );
        }
        let nodes = taken.iter().flat_map(|it| &it.offers).map(|offer| offer.link).unique();
        let name = nodes.map(|link| format!("node \"{}\"", self.neighbour(link).node)).join(", ");
        let sources = sources(catalog, &Origin::default(), Use::Look)?.with_frozen(name, tables);
        let wanted = Wanted { asked, keys: BTreeMap::new(), bound: Bound::Rows(keys) };
        let job = CompareJob {
            catalog,
            wanted,
            method: Method::Merge,
            caller: self.caller,
            reservations: &Reservations::default(),
            bases: Bases::none(),
            most_kept: 0,
        };
        Ok(job.run(sources, hooks::write_logs().for_compare(catalog, &[], Method::Merge), None)?.run)
    }
}
