//! A feed by the WAL: a logical replication slot, which is peeked at, and moved on only after a commit here.

use serde::Deserialize;

use super::decode::Decoder;
use super::reading::{Drained, FIRST_RUN, FeedReading, RESTORED, SafePoint, fault, gap, snapshot};
use crate::error::{Code, Error, Result};
use crate::features::capture::model::{Feed, Position, Witness};
use crate::model::{Source, micros_of};
use crate::session::{Line, each_batch};
use crate::sql::Sql;

#[derive(Deserialize)]
pub(super) struct SlotState {
    pub wal_level: String,
    pub is_standby: bool,
    pub has_publication: bool,
    pub has_guard: bool,
    pub has_slot: bool,
    /// The slot's confirmed position. `None` unless the slot can be read.
    pub confirmed: Option<i64>,
    current: i64,
    pub version: i32,
}

impl SlotState {
    pub fn of(feed: &Feed, source: &dyn Source) -> Result<Self> {
        source.json(&state(feed))?.parse()
    }
}

pub(super) fn state(feed: &Feed) -> Sql {
    sql!(
        "SELECT json_build_object('wal_level', current_setting('wal_level'), 'is_standby', pg_is_in_recovery(),
             'has_publication', EXISTS (SELECT FROM pg_publication WHERE pubname = {name}),
             'has_guard', EXISTS (SELECT FROM pg_event_trigger WHERE evtname = {name}),
             'has_slot', s.slot_name IS NOT NULL,
             'confirmed', CASE WHEN s.restart_lsn IS NOT NULL AND s.wal_status <> 'lost' AND s.database = current_database()
                               THEN s.confirmed_flush_lsn - '0/0' END,
             'current', CASE WHEN pg_is_in_recovery() THEN 0 ELSE pg_current_wal_lsn() - '0/0' END,
             'version', current_setting('server_version_num')::int)::text
         FROM (SELECT) one LEFT JOIN pg_replication_slots s ON s.slot_name = {name}",
        name = Sql::text(&feed.feed)
    )
}

/// The statements that create the slot. They wait for the source's open transactions, and hold up none.
pub(super) fn create(feed: &Feed, patience: &'static str) -> Vec<Sql> {
    let name = Sql::text(&feed.feed);
    Line::transaction(
        patience,
        [sql!("SELECT slot_name::text FROM pg_create_logical_replication_slot({name}, 'pgoutput')", name)],
    )
}

pub(super) fn remove(feed: &Feed) -> Sql {
    sql!(
        "SELECT pg_drop_replication_slot(slot_name)::text FROM pg_replication_slots
WHERE slot_name = {name} AND database = current_database()",
        name = Sql::text(&feed.feed)
    )
}

fn parts(position: &Option<Position>) -> Option<(i64, Witness)> {
    match position {
        Some(Position::Wal { lsn, witness, .. }) => Some((*lsn, *witness)),
        _ => None,
    }
}

pub fn prepare(feed: &Feed, most_bytes: i64) -> Result<SafePoint> {
    let mut line = Line::open(&feed.source)?;
    let SlotState { has_publication, confirmed, current, .. } = line.ask(state(feed))?.parse()?;
    match (confirmed, parts(&feed.committed)) {
        (None, _) if has_publication => {
            drop(line.ask(remove(feed)).and_then(|_| line.run(&create(feed, "5s")))?)
        }
        (Some(confirmed), Some((lsn, _))) if confirmed < lsn && lsn <= current => {
            let lsn = Sql::text(&format!("{:X}/{:X}", lsn >> 32, lsn as u32));
            line.ask(sql!(
                "SELECT pg_replication_slot_advance({name}, {lsn})::text",
                name = Sql::text(&feed.feed),
                lsn
            ))?;
        }
        _ => {}
    }
    let from = parts(&feed.position).map(|(lsn, _)| lsn).max(confirmed);
    let is_flood = from.is_some_and(|from| current - from > most_bytes);
    let txid = line.ask(sql!("SELECT txid_current()::text"))?.parse()?;
    let has_ended = sql!("SELECT (txid_snapshot_xmin(txid_current_snapshot()) > {txid})::text", txid);
    for _ in (0..10).filter(|_| is_flood) {
        if line.ask(has_ended.clone())?.parse()? {
            break;
        }
        sql!("SELECT pg_sleep(0.05)").run()?;
    }
    Ok(SafePoint { lsn: current, txid, is_flood })
}

/// Commits a message at the source. That flushes all that the snapshot has to disk, and a slot can only read what is on
/// disk.
fn witness(feed: &Feed) -> Result<Witness> {
    let mut line = Line::open(&feed.source)?;
    let emit = sql!(
        "SELECT json_build_array(txid_current(), {clock})::text FROM pg_logical_emit_message(true, 'syncunit', ''::text)",
        clock = micros_of("clock_timestamp()")
    );
    let [txid, after]: [i64; 2] = line.ask(emit)?.parse()?;
    let before: i64 =
        line.ask(sql!("SELECT {clock}::text", clock = micros_of("clock_timestamp()")))?.parse()?;
    Ok(Witness { xid: txid as u32, after: after - 1, before: before + 1 })
}

fn peek(feed: &Feed, state: &SlotState) -> Sql {
    // The witness must show up. From PostgreSQL 14 on, that takes asking for messages. Before, even an empty
    // transaction is sent.
    let messages = if state.version >= 140_000 { ", 'messages', 'true'" } else { "" };
    sql!(
        "SELECT data FROM pg_logical_slot_peek_binary_changes({name}, NULL, NULL, 'proto_version', '1', 'publication_names', {name}{messages})",
        name = Sql::text(&feed.feed),
        messages
    )
}

pub fn drain(reading: &FeedReading) -> Result<Drained> {
    let FeedReading { feed, source, .. } = *reading;
    let before = SlotState::of(feed, source)?;
    if before.confirmed.is_none() || !before.has_publication {
        return Err(fault("its slot or publication at the source was dropped"));
    }
    let (snapshot, witness) = (snapshot(source)?, witness(feed)?);
    let safe_point = reading.safe_point.filter(|point| snapshot.xmin > point.txid);
    let skip = |point: SafePoint, why| {
        Ok(Drained {
            gap: Some(why),
            position: Some(Position::Wal { lsn: point.lsn, witness, seen: snapshot.clone() }),
            ..Drained::default()
        })
    };
    if let Some(point) = safe_point.filter(|point| point.is_flood) {
        return skip(point, gap("the source has written more WAL than is worth reading"));
    }
    let position = parts(&feed.position);
    let awaited = [position.map(|position| position.1), Some(witness)];
    let earlier = match &feed.position {
        Some(Position::Wal { seen, .. }) => seen,
        _ => &snapshot,
    };
    let mut decoder = Decoder::new(&reading.wanted, [earlier, &snapshot], awaited);
    match (
        source.attempt(&mut || decode(source, peek(feed, &before), &mut decoder).map(|()| None))?,
        safe_point,
    ) {
        (Ok(_), _) => {}
        // WAL that cannot be decoded is skipped, since it would stop every later run too.
        (Err(error), Some(point)) if !error.is(Code::ObjectInUse) && !error.is_of_class(&["42"]) => {
            return skip(point, gap(format!("the WAL could not be decoded: {}", error.summary())));
        }
        (Err(error), _) => return Err(error),
    }
    let (Some(next), None) = (decoder.next, decoder.awaited[1]) else {
        return Err(Error::internal("the slot's changes end too early"));
    };
    let after = SlotState::of(feed, source)?;
    let why = match position {
        None => Some(FIRST_RUN),
        Some((lsn, _)) if after.confirmed.is_none_or(|confirmed| confirmed > lsn) => {
            Some("its slot at the source was dropped, or moved by another reader")
        }
        Some(_) => decoder.awaited[0].map(|_| RESTORED),
    };
    let Decoder { writes, events, .. } = decoder;
    Ok(Drained {
        writes,
        events,
        gap: why.map(gap),
        position: Some(Position::Wal { lsn: next, witness, seen: snapshot }),
    })
}

fn decode(source: &dyn Source, query: Sql, decoder: &mut Decoder) -> Result<()> {
    each_batch(source.read(query)?, |batch| {
        (0..batch.len()).try_for_each(|row| decoder.take(batch.row(row).field(0).unwrap_or_default()))
    })
}

pub(super) fn unguarded() -> Error {
    Error::warning("a captured table or new partition without a replica identity would refuse updates and deletes at the source",
    )
    .detail(
        "Only a superuser there can add the event trigger that takes such a table out of the publication.",
    )
    .hint("Have one run what syncunit_capture_script returns.")
}

pub fn lag(feed: &Feed, source: &dyn Source) -> Result<(bool, Error)> {
    let state = SlotState::of(feed, source)?;
    let Some(from) =
        parts(&feed.position).map(|(lsn, _)| lsn).max(state.confirmed).filter(|_| state.confirmed.is_some())
    else {
        return Ok((true, fault("its slot at the source was dropped")));
    };
    let query = sql!(
        "SELECT json_build_array(retained > 2 ^ 30, format('the capture is %s of WAL behind, and slot %s retains %s',
                pg_size_pretty({behind}::numeric), slot_name, pg_size_pretty(retained)))::text
         FROM pg_replication_slots, pg_wal_lsn_diff(pg_current_wal_lsn(), restart_lsn) retained WHERE slot_name = {name}",
        behind = (state.current - from).max(0),
        name = Sql::text(&feed.feed)
    );
    let (is_large, message): (bool, String) = source.json(&query)?.parse()?;
    let mut hint = "Each compare releases what the one before has read.".to_owned();
    hint.extend((!state.has_guard).then(|| format!(" Also, {}", unguarded().in_full())));
    Ok((is_large, Error::warning(message).hint(hint)))
}
