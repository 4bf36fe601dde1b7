//! A feed by triggers: one reader of the log that several destinations may share.

use itertools::Itertools;
use serde::Deserialize;

use super::reading::{Drained, FIRST_RUN, FeedReading, RESTORED, fault, gap, snapshot};
use super::source_log::SourceLog;
use super::{log, publications};
use crate::error::{Error, Result};
use crate::features::capture::model::{Feed, Position, SeenWrites};
use crate::model::{Source, Writes};
use crate::session;
use crate::session::Line;
use crate::sql::Sql;

const LOG: &str = "syncunit_capture.entry";

#[derive(Deserialize)]
pub(super) struct LogReader {
    pub tap: i64,
    since: i64,
    pruned: i64,
    tokens: Vec<i64>,
}

pub(super) fn readers(feed: &Feed, source: &dyn Source) -> Result<Vec<LogReader>> {
    let query = sql!(
        "SELECT coalesce(json_agg(r), '[]')::text FROM syncunit_capture.reader r WHERE name = {name} AND role = current_user",
        name = Sql::text(&feed.feed)
    );
    source.json(&query)?.parse()
}

fn parts(position: &Option<Position>) -> Option<(&SeenWrites, i64)> {
    match position {
        Some(Position::Trigger { seen, token }) => Some((seen, *token)),
        _ => None,
    }
}

pub fn drain(FeedReading { feed, source, wanted, moves, .. }: &FeedReading) -> Result<Drained> {
    // This also refuses a standby, whose snapshot does not list the open transactions.
    SourceLog::of(feed, *source)?;
    let (readers, now) = (readers(feed, *source)?, snapshot(*source)?);
    if readers.is_empty() {
        return Err(fault("the source's log no longer knows this database"));
    }
    let is_intact = |(seen, token): &(&SeenWrites, i64)| {
        seen.system == now.system && readers.iter().any(|reader| reader.tokens.contains(token))
    };
    let mut drained = Drained::default();
    match parts(&feed.position) {
        None => drained.gap = Some(gap(FIRST_RUN)),
        Some(position) if !is_intact(&position) => drained.gap = Some(gap(RESTORED)),
        Some((seen, _)) => {
            let taps: Vec<_> = wanted.iter().map(|wanted| (wanted.tap.id, wanted.most)).unique().collect();
            drained.writes = log::writes(*source, &sql!(LOG), &seen.lacks_entry(), &taps)?;
            for (tap, _) in taps {
                let why = match readers.iter().find(|reader| reader.tap == tap) {
                    Some(reader) if reader.pruned > seen.xmin => {
                        "the source's log was pruned past this database"
                    }
                    Some(reader) if seen.has(reader.since) => continue,
                    _ => "its capture was interrupted at the source",
                };
                drained.writes.insert(tap, Writes { gap: Some(why.to_owned()), ..Writes::new()? });
            }
        }
    }
    if *moves {
        let (token, committed) = (session::random()?, parts(&feed.committed).filter(is_intact));
        Line::open(&feed.source)?.ask(sql!(
            "SELECT syncunit_capture.acknowledge({name}, {has}, {wants}, {old}, {token})::text",
            name = Sql::text(&feed.feed),
            has = committed.map(|(seen, _)| seen.xmin),
            wants = now.xmin,
            old = committed.map(|(_, token)| token),
            token
        ))?;
        drained.position = Some(Position::Trigger { seen: now, token });
    }
    Ok(drained)
}

pub fn lag(feed: &Feed, source: &dyn Source) -> Result<(bool, Error)> {
    SourceLog::of(feed, source)?;
    let query = sql!(
        "SELECT json_build_array(size > 2 ^ 30, concat(
                    'the capture is ', entries, CASE entries WHEN 1 THEN ' write' ELSE ' writes' END, ' behind',
                    ', the oldest of ' || date_trunc('second', oldest), '; the source''s log takes ', pg_size_pretty(size)),
                (SELECT format('It is pruned behind its slowest reader, %s, which last read it at %s.',
                               CASE name WHEN {name} THEN 'this database' ELSE name END, date_trunc('second', read_at))
                 FROM syncunit_capture.reader ORDER BY horizon LIMIT 1))::text
         FROM (SELECT count(*) AS entries, min(at) AS oldest FROM {log}
               WHERE tap IN (SELECT tap FROM syncunit_capture.reader WHERE name = {name}) AND {unread}) e,
              pg_total_relation_size('syncunit_capture.log') size",
        name = Sql::text(&feed.feed),
        log = LOG,
        unread = Sql::all(parts(&feed.position).map(|(seen, _)| seen.lacks_entry()))
    );
    let (is_large, message, hint): (bool, String, Option<String>) = source.json(&query)?.parse()?;
    Ok(match publications::at_source(source)? {
        Some(problem) => (true, problem.detail(message)),
        None => (is_large, Error::warning(message).hint(hint.unwrap_or_default())),
    })
}
