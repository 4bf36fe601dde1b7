//! Writes the rows that neighbours have sent: they are the source of a run, and all of it that can be is applied.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use itertools::Itertools;

use crate::compare;
use crate::error::{Error, Result};
use crate::flow::apply::{Manner, apply_run};
use crate::flow::compare::Job;
use crate::flow::compare::search::{Bound, Wanted};
use crate::flow::refresh::Refresh;
use crate::flow::tree::station::Station;
use crate::flow::{open, sources};
use crate::model::{Origin, Pick, Relation, Routed, renamed};
use crate::pg::{self, Snapshot, Spool, Value};
use crate::route::rows;
use crate::source::{self, Use};
use crate::store::tree::incoming::Offer;
use crate::store::{self, Reservations, StoredRun};
use crate::words::{Method, OnBlocked, OnStale, Op};

const BUSY: &str = "it, or a row that it needs, was being written here";

/// One table's rows to write.
pub struct Taken<'a> {
    pub routed: &'a Routed,
    /// All that wait, with their versions.
    pub entries: &'a Spool,
    pub offers: Vec<Offer>,
}

#[derive(Clone, PartialEq)]
pub enum Fate {
    Written,
    InPlace,
    Waits(String),
}

impl Taken<'_> {
    fn chosen(&self) -> Result<Spool> {
        let (keys, entries) = (Spool::of("link_id int8, key text")?, self.entries);
        self.offers
            .iter()
            .try_for_each(|it| keys.push(&[Value::Int(it.link.into()), Value::Text(&it.key)]))?;
        sql!("SELECT e.* FROM {entries} e JOIN {keys} USING (link_id, key)", entries, keys).join_spools()
    }

    /// The rows were screened before the compare read them. These are the ones that it may have seen otherwise.
    fn doubts(&self, chosen: &Spool) -> Result<Vec<Fate>> {
        let mut now: HashMap<_, _> = sql!(
            "SELECT key, digest FROM {rows}",
            rows = Snapshot::pin(|| rows::look(self.routed, Some(chosen)))?
        )
        .collect(|row| Ok((row.string(0)?, row.id(1))))?;
        let is_as_screened =
            self.offers.iter().map(|offer| now.remove(&offer.key) == offer.ours).collect_vec();
        let fate = |(offer, is_as_screened): (&Offer, bool)| match is_as_screened {
            false => Fate::Waits(BUSY.to_owned()),
            true if offer.ours.is_none() && !now.is_empty() => Fate::Waits(
                "a row here has its key, or that of one that came with it, in another spelling".to_owned(),
            ),
            true => Fate::InPlace,
        };
        Ok(self.offers.iter().zip(is_as_screened).map(fate).collect())
    }
}

impl Station {
    /// Adds to the counts of `written`, and returns what became of each offer. A row that was acknowledged earlier
    /// fails no import: if it is refused, those of its link go on waiting.
    pub fn write_what_can_be<'a>(
        &self,
        taken: &[Taken<'a>],
        written: &mut [i64; 3],
    ) -> Result<Vec<Vec<Fate>>> {
        let lot_of = |offer: &Offer| offer.has_waited.then_some(offer.link);
        let lots = taken.iter().flat_map(|it| &it.offers).map(lot_of).sorted().dedup().collect_vec();
        if lots.iter().all(Option::is_none) {
            return self.write(taken, written);
        }
        if let Ok(fates) = pg::subtransaction(|| self.write(taken, written))? {
            return Ok(fates);
        }
        let mut fates = taken.iter().map(|it| vec![Fate::InPlace; it.offers.len()]).collect_vec();
        for lot in lots {
            let part = |it: &Taken<'a>| Taken {
                offers: it.offers.iter().filter(|it| lot_of(it) == lot).cloned().collect(),
                ..*it
            };
            let parts = taken.iter().map(part).collect_vec();
            let outcome = pg::subtransaction(|| self.write(&parts, written))?;
            for (table, it) in taken.iter().enumerate() {
                for (n, place) in it.offers.iter().positions(|offer| lot_of(offer) == lot).enumerate() {
                    fates[table][place] = match &outcome {
                        Ok(fates) => fates[table][n].clone(),
                        Err(error) if lot.is_some() => Fate::Waits(error.message.clone()),
                        Err(error) => return Err(error.clone()),
                    };
                }
            }
        }
        Ok(fates)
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
        let mut pick = Pick::new(Vec::new(), OnBlocked::Partial, OnStale::Skip);
        for change in &changes {
            let (table, offer) = place(change)?;
            match (&fates[table][offer], &change.block) {
                // A twin in another spelling makes an update of an insert, and so spares the true inserts.
                (Fate::Waits(why), _) if why == BUSY || change.op != Op::Insert => {
                    pick.except_changes.push(change.id)
                }
                (_, Some(why)) => fates[table][offer] = Fate::Waits(why.clone()),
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
        let manner = Manner { caller: self.caller, keep_undo: false, unattended: true, undoes: None };
        apply_run(StoredRun::load(run)?, &pick, manner)?;
        let applied = store::applied_changes(run)?;
        for change in &changes {
            let (Some(&is_written), (table, offer)) = (applied.get(&change.id), place(change)?) else {
                continue;
            };
            fates[table][offer] = if is_written { Fate::Written } else { Fate::InPlace };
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
            (HashMap::new(), BTreeMap::new(), Spool::of("key text, version jsonb")?);
        for routed in
            self.tables.iter().filter(|routed| asked.iter().any(|it| it.place() == routed.table().entity))
        {
            let table = routed.table();
            let entries = taken
                .iter()
                .position(|it| it.routed.id() == routed.id())
                .map_or(&none, |place| &chosen[place]);
            let columns = routed.columns().map(source::unbounded).collect();
            let rows = sql!("TABLE {rows}", rows = rows::as_source(routed, entries)?);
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
        let job = Job {
            catalog,
            wanted,
            method: Method::Merge,
            caller: self.caller,
            reservations: &Reservations::default(),
        };
        Ok(job.run(sources, Refresh::new(catalog, &[], Method::Merge), None)?.run)
    }
}
