//! Says whether a table's capture can be trusted as it stands.

use crate::capture::{self, Recorder, fault, gap};
use crate::error::{Error, Result};
use crate::model::Selection;
use crate::model::{Basis, EntityConfig, LocalEdits, TablePair, Tapping, digest};
use crate::source::{Local, Sources};
use crate::store::watches::Captured;

pub const HERE: &str = "here";
pub const THERE: &str = "at the source";

pub fn own_tapping(entity: &EntityConfig, pair: &TablePair) -> Tapping {
    Tapping::here(pair, entity.local_edits() != LocalEdits::Ignore)
}

/// What a compare would rest on now, or `None` if only the writes here are followed. The inner `Err` is a gap or a
/// fault.
pub fn assess(
    captured: &Captured,
    sources: &Sources,
    entity: &EntityConfig,
    pair: &TablePair,
) -> Result<Result<Option<Basis>>> {
    let outdated = || Ok(Err::<_, Error>(fault("its capture does not fit the set-up")));
    let own = own_tapping(entity, pair);
    let Some(watch) = captured.watch(pair.table()).filter(|watch| own.is_met_by(&watch.own_tap)) else {
        return outdated().map(|assessed| assessed.map_err(|error| restart_hint(entity, error)));
    };
    let here = capture::standing(&Local::Schema, &own, &watch.own_tap, Recorder::Here)?;
    if let Some(fault) = here.fault(HERE) {
        return Ok(Err(if here.obstacle(HERE).is_some() { fault } else { restart_hint(entity, fault) }));
    }
    if entity.capture.is_none() {
        return Ok(Ok(None));
    }
    let theirs = match sources.tapping(pair)? {
        Ok(tapping) => tapping,
        Err(why) => return Ok(Err(gap(why))),
    };
    let feed = captured.feed(watch);
    let is_its_source = feed.map(|feed| &feed.source) == entity.source.as_ref();
    let Some(tap) = watch.source_tap.as_ref().filter(|tap| is_its_source && theirs.is_met_by(tap)) else {
        return outdated();
    };
    let there = capture::standing(&*pair.server, &theirs, tap, feed.map_or(Recorder::Here, Recorder::Of))?;
    if let Some(fault) = there.fault(THERE) {
        return Ok(Err(fault));
    }
    let table = pair.table();
    let queries = pair.sides().map(|side| [side.from.clone(), side.condition(&Selection::All)]);
    let queries = queries.iter().flatten().chain(pair.readings.iter().map(|reading| &reading.sent));
    let set_up = digest(&(
        queries.map(|query| query.as_str()).collect::<Vec<_>>(),
        (&pair.roles.of, &table.key, table.config.inserts, table.config.deletes),
        (watch.own_tap.id, tap.id, &watch.feed),
    ));
    Ok(Ok(Some(Basis { set_up, footings: [here.footing, there.footing], bytes: pair.size().bytes })))
}

fn restart_hint(entity: &EntityConfig, error: Error) -> Error {
    match entity.capture {
        Some(_) => error,
        None => {
            error.hint("Edits made here may go unnoticed. Pass local_edits to syncunit_set_entity again.")
        }
    }
}
