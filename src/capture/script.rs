//! The SQL that sets a feed up at its source, or takes it away. A DBA's script and our own run are the same.
//!
//! Each table has a transaction of its own, so that ours is never the one that an application deadlocks with.

use super::standby;
use itertools::Itertools;
use serde::Deserialize;

use super::patience::{BRIEFLY, patiently};
use super::slot::{self, State};
use super::standing::{Standing, has_identity};
use super::{is_standby, reader, trigger};
use crate::error::{Error, Result};
use crate::model::{Feed, Source, Tap};
use crate::pg::{self, Line};
use crate::sql::Sql;
use crate::words::Via;

/// Transactions.
#[derive(Default)]
pub struct Plan(pub Vec<Vec<Sql>>);

#[derive(Deserialize)]
struct Log {
    role: String,
    is_there: bool,
    is_open: bool,
}

fn log(source: &dyn Source) -> Result<Log> {
    if is_standby(source)? {
        return Err(standby());
    }
    let query = sql!(
        "SELECT json_build_object('role', current_user, 'is_there', n.oid IS NOT NULL,
                'is_open', coalesce(has_schema_privilege(n.oid, 'USAGE') AND has_function_privilege(p.oid, 'EXECUTE'), false))::text
         FROM (SELECT) one LEFT JOIN pg_namespace n ON n.nspname = 'syncunit_capture'
         LEFT JOIN pg_proc p ON p.pronamespace = n.oid AND p.proname = 'acknowledge'"
    );
    source.json(&query)?.parse()
}

/// What the source lacks for these taps.
pub fn additions(feed: &Feed, source: &dyn Source, taps: &[(&Tap, &Standing)]) -> Result<Plan> {
    let taps = taps.iter().copied().unique_by(|(tap, _)| tap.id).collect_vec();
    let mut plan = match feed.via {
        Via::Trigger => triggers(feed, source, &taps)?,
        Via::Condensed => Vec::new(),
        Via::Wal => publication(feed, &State::of(feed, source)?, &taps)?,
    };
    // Those with nothing in them.
    plan.retain(|statements| statements.len() > Line::transaction(BRIEFLY, []).len());
    Ok(Plan(plan))
}

fn triggers(feed: &Feed, source: &dyn Source, taps: &[(&Tap, &Standing)]) -> Result<Vec<Vec<Sql>>> {
    let Log { role, is_there, is_open } = log(source)?;
    let known = if is_open { reader::readers(feed, source)? } else { Vec::new() };
    let mut first = Vec::new();
    first.extend(
        include_str!("source_log.sql").split(";\n\n").filter(|_| !is_there).map(|text| sql!(text.trim_end())),
    );
    let rights = [
        "USAGE ON SCHEMA syncunit_capture",
        "SELECT ON syncunit_capture.reader, syncunit_capture.entry",
        "EXECUTE ON FUNCTION syncunit_capture.acknowledge",
    ];
    first.extend(
        rights
            .into_iter()
            .filter(|_| !is_open)
            .map(|right| sql!("GRANT {right} TO {role}", right, role = Sql::name(&role))),
    );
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
            role = Sql::text(&role)
        )
    }));
    let rest = taps.iter().map(|(tap, standing)| trigger::statements(tap, standing, trigger::AT_SOURCE));
    Ok([first].into_iter().chain(rest).map(|statements| Line::transaction(BRIEFLY, statements)).collect())
}

fn publication(feed: &Feed, state: &State, taps: &[(&Tap, &Standing)]) -> Result<Vec<Vec<Sql>>> {
    if state.is_standby {
        return Err(standby());
    }
    if state.wal_level != "logical" {
        return Err(Error::unready(format!("its wal_level is {}", state.wal_level)).hint(
            "Run ALTER SYSTEM SET wal_level = logical there and restart it, or pass via => 'trigger'.",
        ));
    }
    let (name, text) = (Sql::name(&feed.feed), Sql::text(&feed.feed));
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
    let guard = sql!(
        "BEGIN
    CREATE SCHEMA IF NOT EXISTS {name};
    CREATE OR REPLACE FUNCTION {name}.guard() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp AS {body};
    CREATE EVENT TRIGGER {name} ON ddl_command_end EXECUTE FUNCTION {name}.guard();
    ALTER EVENT TRIGGER {name} ENABLE ALWAYS;
EXCEPTION WHEN insufficient_privilege THEN NULL;
END",
        name,
        body = Sql::body(&sql!(include_str!("guard.sql"), text, has_identity = has_identity(&[])))
    );
    first.extend((!state.has_guard).then(|| sql!("DO {guard}", guard = Sql::body(&guard))));
    let mut plan = vec![Line::transaction(BRIEFLY, first)];
    let altered = taps.iter().any(|(_, standing)| standing.lacking.is_empty() && !standing.is_on);
    let reset = sql!("ALTER PUBLICATION {name} SET ({options})", name, options);
    plan.push(Line::transaction(BRIEFLY, altered.then_some(reset)));
    for table in taps.iter().flat_map(|(_, standing)| &standing.lacking).unique_by(|table| table.as_str()) {
        // What an open transaction has written before would never be decoded.
        let statements = [
            sql!("LOCK {table} IN SHARE MODE", table),
            sql!("ALTER PUBLICATION {name} ADD TABLE ONLY {table}", name, table),
        ];
        plan.push(Line::transaction(BRIEFLY, statements));
    }
    plan.extend(needs_slot.then(|| slot::create(feed, "10s")));
    Ok(plan)
}

/// Takes away what the feed has beyond the `kept` taps. `had` are those that this database knows of, and the
/// `source`, if it can be asked, may know of more.
pub fn removals(feed: &Feed, source: Option<&dyn Source>, had: &[&Tap], kept: &[&Tap]) -> Result<Plan> {
    let (name, text) = (Sql::name(&feed.feed), Sql::text(&feed.feed));
    let run = |body: Sql| Line::transaction(BRIEFLY, [sql!("DO {body}", body = Sql::body(&body))]);
    if feed.via == Via::Condensed {
        return Ok(Plan::default());
    }
    if feed.via == Via::Trigger {
        let had = match source.map(log).transpose()?.zip(source) {
            Some((Log { is_open: true, .. }, source)) => {
                reader::readers(feed, source)?.iter().map(|reader| reader.tap).collect()
            }
            Some((Log { is_there: false, .. }, _)) => Vec::new(),
            _ => had.iter().map(|tap| tap.id).unique().collect_vec(),
        };
        let unused = had.into_iter().filter(|&tap| kept.iter().all(|kept| kept.id != tap));
        return Ok(Plan(
            unused
                .map(|tap| run(sql!(include_str!("untap.sql"), text, tap, name = trigger::name(tap))))
                .collect(),
        ));
    }
    if !kept.is_empty() {
        let is_narrower = had.iter().any(|had| kept.iter().all(|kept| kept.table != had.table));
        let tables = Sql::texts(kept.iter().map(|tap| &tap.table));
        return Ok(Plan(Vec::from_iter(
            is_narrower.then(|| run(sql!(include_str!("unpublish.sql"), text, tables))),
        )));
    }
    let state = source.map(|source| State::of(feed, source)).transpose()?;
    let has = |part: fn(&State) -> bool| state.as_ref().is_none_or(part);
    let statements = [
        has(|state| state.has_slot).then(|| slot::remove(feed)),
        has(|state| state.has_publication).then(|| sql!("DROP PUBLICATION IF EXISTS {name}", name)),
        has(|state| state.has_guard).then(|| sql!("DROP SCHEMA IF EXISTS {name} CASCADE", name)),
    ];
    // Each by itself: the slot matters most, and the others may be another role's.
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
    let state: State = line.ask(slot::state(feed))?.parse()?;
    let name = Sql::text(&feed.feed);
    let stay = sql!(
        "SELECT pg_replication_slot_advance(slot_name, confirmed_flush_lsn)::text FROM pg_replication_slots
         WHERE slot_name = {name} AND NOT active",
        name
    );
    line.ask(stay)?;
    if !state.has_guard {
        pg::warning(slot::unguarded());
    }
    Ok(())
}
