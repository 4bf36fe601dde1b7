//! Says whether a table's capture can be trusted as it stands.

use super::model::{Basis, Tapping};
use super::record;
use super::record::Recorder;
use super::record::reading::{fault, gap};
use super::store::watches::Captured;
use crate::error::{Code, Error, Result};
use crate::model::{EntityConfig, Selection, TablePair, digest};
use crate::source::{Local, Sources};
use crate::{catalog, session};

pub const HERE: &str = "here";
pub const THERE: &str = "at the source";

pub fn own_tapping(entity: &EntityConfig, pair: &TablePair) -> Tapping {
    Tapping::here(pair, entity.records_editors())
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
    let here = record::standing(&Local::Schema, &own, &watch.own_tap, Recorder::Here)?;
    if let Some(fault) = here.fault(HERE) {
        return Ok(Err(if here.obstacle(HERE).is_some() { fault } else { restart_hint(entity, fault) }));
    }
    if entity.capture.is_none() {
        return Ok(Ok(None));
    }
    let theirs = match sources.tappings(pair)? {
        Ok(tappings) => tappings,
        Err(why) => return Ok(Err(gap(why))),
    };
    let feed = captured.feed(watch);
    let is_met = theirs.len() == watch.source_taps.len()
        && theirs.iter().zip(&watch.source_taps).all(|(wanted, set)| wanted.is_met_by(set));
    if !is_met
        || feed.map(|feed| &feed.source) != entity.source.as_ref()
        || watch.is_history != pair.table().is_history()
    {
        return outdated();
    }
    let (source, mut there) = (sources.source(pair.table())?, Vec::new());
    for (table, tap) in theirs.iter().zip(&watch.source_taps) {
        let standing = record::standing(&*source, table, tap, feed.map_or(Recorder::Here, Recorder::Of))?;
        if let Some(fault) = standing.fault(THERE) {
            return Ok(Err(fault));
        }
        there.push(standing.footing);
    }
    let (table, pair) = (pair.table(), sources.steady_pair(pair)?);
    let queries = pair.sides().map(|side| [side.from.clone(), side.condition(&Selection::All)]);
    let queries = queries.iter().flatten().chain(pair.readings.iter().map(|reading| &reading.sent));
    let set_up = digest(&(
        // A history's queries are left out, since they name the events of one run.
        queries.filter(|_| !table.is_history()).map(|query| query.as_str()).collect::<Vec<_>>(),
        (&pair.treatments.of, &table.key, table.config.options.inserts, table.config.options.deletes),
        (watch.own_tap.id, &watch.source_taps, &watch.feed),
    ));
    let (rows, bytes) =
        (theirs.iter().map(|table| table.size.rows).sum(), theirs.iter().map(|table| table.size.bytes).sum());
    Ok(Ok(Some(Basis { set_up, here: here.footing, there, rows, bytes })))
}

fn restart_hint(entity: &EntityConfig, error: Error) -> Error {
    match entity.capture {
        Some(_) => error,
        None => {
            error.hint("Edits made here may go unnoticed. Pass local_edits to syncunit_set_entity again.")
        }
    }
}

/// Fails unless the current role could set a trigger on the table itself. The keeper then sets the trigger on its
/// behalf.
pub fn require_trigger_right(table: &Tapping) -> Result<()> {
    if !sql!("SELECT WHERE has_table_privilege({table}::oid, 'TRIGGER')", table = table.oid).exists()? {
        let (name, role) = (&table.tap.table, catalog::role_name(session::current_role())?);
        return Err(Error::new(
            Code::InsufficientPrivilege,
            format!("permission denied to set a trigger on {name}"),
        )
        .hint(format!("GRANT TRIGGER ON {name} TO {role};")));
    }
    Ok(())
}
