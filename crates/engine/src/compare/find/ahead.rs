//! Sums several tables and ranges of their keys at once, on further connections that share each side's snapshot.
//!
//! It only works ahead. A table's turn finds its sums waiting, or else makes them itself, so nothing is lost if this fails.

use std::rc::Rc;

use itertools::Itertools;

use super::auto;
use super::checksum::{SETTINGS, Sums, what_is_summed};
use super::finding::{TableSearch, Wish};
use crate::error::{Error, Result};
use crate::model::{Selection, Source, TablePair};
use crate::session;
use crate::session::{Batch, Connection, Settings, progress};
use crate::sql::Sql;
use crate::words::{Method, Phase};

/// The most rows in a share. Its query must end well within a managed service's `statement_timeout`.
const LARGEST_SHARE: i64 = 5_000_000;
const SMALLEST_SHARE: i64 = 10_000;

/// The call's own connections wait meanwhile. A worker must not queue without end behind an `ALTER TABLE` that waits for them.
const WAITING: &Settings = &[(c"idle_in_transaction_session_timeout", c"0"), (c"lock_timeout", c"5s")];

/// Sums those of the tables that are to be compared whole by checksums. `expected` says how many of a table's rows
/// the earlier runs suggest to differ.
pub fn sum_ahead(
    pairs: &[TablePair],
    wish: &Wish,
    expected: &dyn Fn(&TablePair) -> Result<i64>,
) -> Result<()> {
    let mut searches = Vec::new();
    for pair in pairs.iter().filter(|pair| pair.server.summed_ahead().is_some()) {
        let decision = auto::choose(pair, &Selection::All, &Wish { expected: &|| expected(pair), ..*wish })?;
        if decision.method == Method::Checksum {
            searches.push(TableSearch::new(pair, wish.method != decision.method)?);
        }
    }
    for searches in
        searches.iter().into_group_map_by(|it| Rc::as_ptr(&it.pair.server).cast::<()>()).into_values()
    {
        let (source, mut tables) = (searches[0].source, Vec::new());
        for search in searches {
            // The table's turn meets an error again, and reports it.
            drop(source.attempt(&mut || {
                Sums::if_promising(search)
                    .map(|sums| tables.extend(sums.map(|it| (search, it))))
                    .map(|()| None)
            })?);
        }
        if let Err(error) = session::subtransaction(|| sum(source, &tables))? {
            session::warning(
                Error::warning("could not work on several connections, and goes on with one")
                    .detail(error.summary())
                    .hint("Ask for fewer jobs."),
            );
        }
    }
    Ok(())
}

fn sum(source: &dyn Source, tables: &[(&TableSearch, Sums)]) -> Result<()> {
    let Some(summed) = source.summed_ahead().filter(|_| !tables.is_empty()) else { return Ok(()) };
    let rows = tables.iter().map(|(search, _)| search.pair.expected_rows().max(1)).collect_vec();
    let size = (rows.iter().sum::<i64>() / (4 * session::jobs() as i64)).clamp(SMALLEST_SHARE, LARGEST_SHARE);
    let mut shares = Vec::new();
    for (table, ((_, sums), rows)) in tables.iter().zip(&rows).enumerate() {
        let queries = sums.shares((rows + size - 1) / size);
        let rows = rows / queries.len() as i64;
        shares.extend(queries.into_iter().map(|queries| (table, rows, queries)));
    }
    // Shares of like size take their turns together, so that the workers end together.
    shares.sort_by_key(|share| -share.1);
    progress::start(Phase::Find, None, Some(rows.iter().sum()));

    let settings = [SETTINGS, WAITING].concat();
    let mut replies = tables.iter().map(|_| Vec::new()).collect_vec();
    session::with_settings(&settings, || {
        let mut sides = [session::workers()?, source.workers(&settings)?];
        for (side, workers) in sides.iter_mut().enumerate() {
            send(workers, shares.iter().map(|share| &share.2[side]))?;
        }
        for (turn, (table, rows, _)) in shares.iter().enumerate() {
            let [ours, theirs] = sides.each_mut().map(|workers| {
                let (count, mut reply) = (workers.len(), Batch::default());
                workers[turn % count].receive(&mut reply).map(|()| reply)
            });
            replies[*table].push([ours?, theirs?]);
            progress::advance(*rows);
        }
        sides
            .iter_mut()
            .flatten()
            .try_for_each(|worker| worker.send(&sql!("COMMIT")).and_then(|()| worker.skip(0)))
    })?;
    let all = tables
        .iter()
        .zip(replies)
        .map(|((search, sums), replies)| (what_is_summed(search), sums.summed(&replies)));
    summed.borrow_mut().extend(all);
    Ok(())
}

/// Deals the queries out to the workers in turn.
fn send<'a>(workers: &mut [Box<dyn Connection>], queries: impl Iterator<Item = &'a Sql>) -> Result<()> {
    workers.iter_mut().try_for_each(|worker| worker.skip(0))?;
    for (turn, query) in queries.enumerate() {
        let count = workers.len();
        workers[turn % count].send(query)?;
    }
    workers.iter_mut().try_for_each(|worker| worker.flush())
}
