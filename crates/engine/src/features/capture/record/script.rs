//! The SQL that sets a feed up at its source, or takes it away. A DBA's script and our own run are the same.
//!
//! Each table has a transaction of its own, so that ours is never the one that an application deadlocks with.

use itertools::Itertools;

use super::patience::{BRIEFLY, patiently};
use super::reading::standby;
use super::slot::SlotState;
use super::source_log::SourceLog;
use super::standing::{Standing, has_identity, trigger_name};
use super::{publications, reader, slot, source_log, trigger, trust};
use crate::error::{Error, Result};
use crate::features::capture::model::{Feed, Tap};
use crate::model::Source;
use crate::session;
use crate::session::Line;
use crate::sql::Sql;
use crate::words::Via;

/// Statements to run at a source, grouped into transactions.
#[derive(Default)]
pub struct Plan(pub Vec<Vec<Sql>>);

/// What the source lacks for these taps.
pub fn additions(feed: &Feed, source: &dyn Source, taps: &[(&Tap, &Standing)]) -> Result<Plan> {
    let taps = taps.iter().copied().unique_by(|(tap, _)| tap.id).collect_vec();
    let mut plan = match feed.via {
        Via::Trigger => triggers(feed, source, &taps)?,
        Via::Condensed => Vec::new(),
        Via::Wal => publication(feed, &SlotState::of(feed, source)?, &taps)?,
    };
    // Drops the transactions that have no statement of their own.
    plan.retain(|statements| statements.len() > Line::transaction(BRIEFLY, []).len());
    Ok(Plan(plan))
}

fn triggers(feed: &Feed, source: &dyn Source, taps: &[(&Tap, &Standing)]) -> Result<Vec<Vec<Sql>>> {
    let log = SourceLog::of(feed, source)?;
    if !log.is_there {
        publications::at_source(source)?.map_or(Ok(()), Err)?;
    }
    let known = if log.is_open { reader::readers(feed, source)? } else { Vec::new() };
    let mut first = log.additions();
    let new = taps
        .iter()
        .map(|(tap, _)| tap.id)
        .filter(|&tap| known.iter().all(|known| known.tap != tap))
        .collect_vec();
    first.extend((!new.is_empty()).then(|| {
        sql!(
            "INSERT INTO syncunit_capture.reader (name, tap, role) SELECT {name}, unnest({new}), {role}
ON CONFLICT (name, tap) DO UPDATE SET role = excluded.role",
            name = Sql::text(&feed.feed),
            new = Sql::ints(new),
            role = Sql::text(&log.role)
        )
    }));
    let rest = taps.iter().map(|(tap, standing)| trigger::statements(tap, standing, trigger::AT_SOURCE));
    Ok([log.first_transaction(first)].into_iter().chain(rest.map(source_log::transaction)).collect())
}

fn publication(feed: &Feed, state: &SlotState, taps: &[(&Tap, &Standing)]) -> Result<Vec<Vec<Sql>>> {
    if state.is_standby {
        return Err(standby());
    }
    if state.wal_level != "logical" {
        return Err(Error::unready(format!("its wal_level is {}", state.wal_level)).hint(
            "Run ALTER SYSTEM SET wal_level = logical there and restart it, or pass via => 'trigger'.",
        ));
    }
    let name = Sql::name(&feed.feed);
    // From PostgreSQL 18 on, a table refuses updates if its replica identity has a column that is not published.
    let generated = if state.version >= 180_000 { ", publish_generated_columns = stored" } else { "" };
    let options = sql!(
        "publish = 'insert, update, delete, truncate', publish_via_partition_root = false{generated}",
        generated
    );
    // A slot cannot decode what was written before its publication was there.
    let needs_slot = state.confirmed.is_none() || !state.has_publication;
    let mut first = Vec::from_iter((needs_slot && state.has_slot).then(|| slot::remove(feed)));
    first.extend(
        (!state.has_publication).then(|| sql!("CREATE PUBLICATION {name} WITH ({options})", name, options)),
    );
    first.extend((!state.has_guard).then(|| guard(feed)));
    let mut plan = vec![Line::transaction(BRIEFLY, first)];
    let altered = taps.iter().any(|(_, standing)| standing.lacking.is_empty() && !standing.is_on);
    let reset = sql!("ALTER PUBLICATION {name} SET ({options})", name, options);
    plan.push(Line::transaction(BRIEFLY, altered.then_some(reset)));
    for table in taps.iter().flat_map(|(_, standing)| &standing.lacking).unique_by(|table| table.as_str()) {
        // The lock waits for open transactions, since what they wrote before the table was added would never be
        // decoded.
        let statements = [
            sql!("LOCK {table} IN SHARE MODE", table),
            sql!("ALTER PUBLICATION {name} ADD TABLE ONLY {table}", name, table),
        ];
        plan.push(Line::transaction(BRIEFLY, statements));
    }
    plan.extend(needs_slot.then(|| slot::create(feed, "10s")));
    Ok(plan)
}

/// Adds the event trigger, if the role that runs it may.
fn guard(feed: &Feed) -> Sql {
    let (name, text) = (Sql::name(&feed.feed), Sql::text(&feed.feed));
    let remedy =
        format!("Capture makes this schema itself. Drop the one of %s: DROP SCHEMA {} CASCADE;", feed.feed);
    let block = sql!(
        include_str!("add_guard.sql"),
        name,
        trust = trust::block(&feed.feed, &remedy),
        body = Sql::body(&sql!(include_str!("guard.sql"), text, has_identity = has_identity(&[])))
    );
    sql!("DO {block}", block = Sql::body(&block))
}

/// Plans the removal of the feed's taps other than the `staying` ones. `had` are the taps that this database knows of. The
/// `source`, if it can be asked, may know of more.
pub fn removals(feed: &Feed, source: Option<&dyn Source>, had: &[&Tap], staying: &[&Tap]) -> Result<Plan> {
    let (name, text) = (Sql::name(&feed.feed), Sql::text(&feed.feed));
    let run = |body: Sql| Line::transaction(BRIEFLY, [sql!("DO {body}", body = Sql::body(&body))]);
    if feed.via == Via::Condensed {
        return Ok(Plan::default());
    }
    if feed.via == Via::Trigger {
        let had = match source.map(|source| SourceLog::of(feed, source)).transpose()?.zip(source) {
            Some((SourceLog { is_open: true, .. }, source)) => {
                reader::readers(feed, source)?.iter().map(|reader| reader.tap).collect()
            }
            Some((SourceLog { is_there: false, .. }, _)) => Vec::new(),
            _ => had.iter().map(|tap| tap.id).unique().collect_vec(),
        };
        let trust = source_log::trust_block();
        let unused = had.into_iter().filter(|&tap| staying.iter().all(|staying| staying.id != tap));
        return Ok(Plan(
            unused
                .map(|tap| run(sql!(include_str!("untap.sql"), text, tap, name = trigger_name(tap), trust)))
                .collect(),
        ));
    }
    if !staying.is_empty() {
        let is_narrower = had.iter().any(|had| staying.iter().all(|staying| staying.table != had.table));
        let tables = Sql::texts(staying.iter().map(|tap| &tap.table));
        return Ok(Plan(Vec::from_iter(
            is_narrower.then(|| run(sql!(include_str!("unpublish.sql"), text, tables))),
        )));
    }
    let state = source.map(|source| SlotState::of(feed, source)).transpose()?;
    let has = |part: fn(&SlotState) -> bool| state.as_ref().is_none_or(part);
    let statements = [
        has(|state| state.has_slot).then(|| slot::remove(feed)),
        has(|state| state.has_publication).then(|| sql!("DROP PUBLICATION IF EXISTS {name}", name)),
        has(|state| state.has_guard).then(|| sql!("DROP SCHEMA IF EXISTS {name} CASCADE", name)),
    ];
    // Each statement gets its own transaction. Dropping the slot matters most, and the other objects may be another
    // role's.
    Ok(Plan(
        statements.into_iter().flatten().map(|statement| Line::transaction(BRIEFLY, [statement])).collect(),
    ))
}

impl Plan {
    pub fn statements(&self) -> impl Iterator<Item = String> {
        self.0.iter().flatten().map(|statement| format!("{};", statement.as_str()))
    }

    pub fn run(&self, feed: &Feed) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let mut line = Line::open(&feed.source)?;
        self.0.iter().try_for_each(|transaction| patiently(|| line.run(transaction).map(drop)))
    }
}

/// Fails unless the role that reads the source can read the feed's slot.
pub fn try_slot(feed: &Feed) -> Result<()> {
    let mut line = Line::open(&feed.source)?;
    let state: SlotState = line.ask(slot::state(feed))?.parse()?;
    let name = Sql::text(&feed.feed);
    let stay = sql!(
        "SELECT pg_replication_slot_advance(slot_name, confirmed_flush_lsn)::text FROM pg_replication_slots
         WHERE slot_name = {name} AND NOT active",
        name
    );
    line.ask(stay)?;
    if !state.has_guard {
        session::warning(slot::unguarded());
    }
    Ok(())
}
