//! Trades parcels with a neighbour over a foreign server, in rounds that each end with a commit.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::export::{MAX_BYTES, USUAL_BYTES};
use super::import::{Delivery, Imported};
use super::model::Parcel;
use super::station::{Care, Station};
use super::store::{incoming, links, nodes, outgoing};
use super::{check, large, link_with, no_tree};
use crate::error::{Error, Result};
use crate::flow::as_owner;
use crate::session::Line;
use crate::sql::Sql;
use crate::words::Way;
use crate::{catalog, session};

/// The size of the first bundles. A broken connection loses one round at most, so the bundles grow only while a round
/// is quick.
const FIRST_BYTES: i64 = 512 << 10;
const QUICK: Duration = Duration::from_secs(4);
const SLOW: Duration = Duration::from_secs(30);
/// The most rounds that an exchange spends while neither side has more than it sends. A repair takes six, and without a
/// limit a busy node would take any number.
const SPARE_ROUNDS: u32 = 8;

/// What one round leaves for the next.
struct Exchange {
    node: String,
    server: String,
    way: Way,
    line: Option<Line>,
    bundle: Vec<u8>,
    has_more: bool,
    /// Whether the answer is to have rows.
    pulls: bool,
    max_bytes: i64,
    spare_rounds: u32,
    /// How many conflicts this node has recorded so far.
    conflicts: i64,
}

thread_local! {
    static UNDER_WAY: Cell<Option<Exchange>> = const { Cell::new(None) };
}

/// The neighbour's end of a round: takes in a bundle, and returns one. An error's hint would not reach the caller, so
/// it is added to the detail.
pub fn answer(bundle: &[u8], max_bytes: i32) -> Result<Vec<u8>> {
    let answer = || {
        let delivery = Delivery::of(bundle)?;
        as_owner(delivery.tree.owner, || {
            let Imported { mut station, link, .. } = delivery.import()?;
            station.parcel(link, i64::from(max_bytes).min(MAX_BYTES))?.into_bundle()
        })
    };
    answer().map_err(|mut error| {
        let rest = error.0.detail.take().into_iter().chain(error.0.hint.clone()).collect::<Vec<_>>();
        error.0.detail = (!rest.is_empty()).then(|| rest.join("\n"));
        error
    })
}

/// Runs one round of an exchange, and says whether another is due.
pub fn exchange_round(node: &str, way: Way, is_first: bool) -> Result<bool> {
    let next = match UNDER_WAY.take().filter(|_| !is_first) {
        Some(exchange) => exchange.go_on()?,
        None => Some(Exchange::start(node, way)?),
    };
    let is_due = next.is_some();
    UNDER_WAY.set(next);
    Ok(is_due)
}

impl Exchange {
    /// Starts an exchange. The first parcel has no rows, since the rows that were sent last may have arrived. A child's
    /// rows go before its parent's, so that conflicts come to light nearer the root.
    fn start(node: &str, way: Way) -> Result<Self> {
        let ((tree, with), caller) = (link_with(node)?, session::current_role());
        catalog::require_member(tree.owner, "the tree")?;
        let server = with.server.ok_or_else(|| {
            Error::unready(format!("no foreign server reaches node \"{}\"", with.node))
                .hint("Pass one to syncunit_add_node, start the exchange there, or use syncunit_export.")
        })?;
        as_owner(tree.owner, || {
            let parcel = Station::open(tree, caller, Care::Exchange)?.parcel(with.link_id, 0)?;
            let goes_first = with.is_parent && way != Way::Pull && outgoing::is_due(with.link_id)?;
            Ok(Self {
                node: with.node,
                server,
                way,
                line: None,
                bundle: parcel.into_bundle()?,
                has_more: false,
                pulls: way != Way::Push && !goes_first,
                max_bytes: FIRST_BYTES,
                spare_rounds: SPARE_ROUNDS,
                conflicts: 0,
            })
        })
    }

    /// Sends the last bundle, and takes in the answer. The tree is not locked while the neighbour works, since the
    /// neighbour may be calling us.
    fn go_on(mut self) -> Result<Option<Self>> {
        let (owner, start) = (nodes::load()?.ok_or_else(no_tree)?.owner, Instant::now());
        catalog::require_member(owner, "the tree")?;
        let answer = as_owner(owner, || self.call()).map_err(|error| self.failure(error))?;
        let elapsed = start.elapsed();
        let delivery = Delivery::of(&answer)?;
        if delivery.parcel.from != self.node {
            return Err(Error::unready(format!(
                "server \"{}\" answers as node \"{}\"",
                self.server, delivery.parcel.from
            ))
            .hint("Check the foreign server's options."));
        }
        as_owner(owner, || {
            let Imported { mut station, link, tally } = delivery.import()?;
            self.conflicts += tally.map_or(0, |tally| tally.conflicts);
            if !self.is_due(&station, link, &delivery.parcel)? {
                return self.end(&station, link).map(|()| None);
            }
            match self.has_more || delivery.parcel.has_more() {
                true if elapsed < QUICK => self.max_bytes = (self.max_bytes * 2).min(USUAL_BYTES),
                true if elapsed > SLOW => self.max_bytes = (self.max_bytes / 2).max(FIRST_BYTES / 8),
                true => {}
                false => self.spare_rounds -= 1,
            }
            // The last round only acknowledges.
            let [pushes, pulls] =
                [Way::Pull, Way::Push].map(|other| self.way != other && self.spare_rounds > 0);
            let parcel = station.parcel(link, if pushes { self.max_bytes } else { 0 })?;
            (self.has_more, self.pulls) = (parcel.has_more(), pulls);
            self.bundle = parcel.into_bundle()?;
            Ok(Some(self))
        })
    }

    fn is_due(&self, station: &Station, link: i32, answer: &Parcel) -> Result<bool> {
        let state = &station.neighbour(link).state;
        let wants_word =
            answer.has_entries() || answer.has_more() || answer.nodes.is_some() || answer.repair.is_some();
        let has_work = state.repair.is_some()
            || (self.way != Way::Push && (answer.load.is_none() || state.is_behind))
            || (self.way != Way::Pull && outgoing::is_due(link)?);
        Ok(self.spare_rounds > 0 && (wants_word || has_work))
    }

    fn call(&mut self) -> Result<Vec<u8>> {
        let line = match &mut self.line {
            Some(line) => line,
            none => none.insert(Line::open(&self.server)?),
        };
        let max_bytes = if self.pulls { self.max_bytes } else { 0 };
        line.trade(
            &sql!("SELECT syncunit.answer($1, {max_bytes})", max_bytes),
            &std::mem::take(&mut self.bundle),
        )
    }

    fn failure(&self, error: Error) -> Error {
        error
            .during(format!("could not exchange with node \"{}\"", self.node))
            .or_hint("What has arrived so far is kept. Call it again when the cause has gone.")
    }

    /// Warns of the rows that have not got into their tables, at either end. An acknowledgement only says that a row
    /// has arrived, so the neighbour is asked what became of ours.
    fn end(&mut self, station: &Station, link: i32) -> Result<()> {
        let mut with = station.neighbour(link).clone();
        if let Some(line) = self.line.as_mut().filter(|_| with.state.left_there != Some([0, 0])) {
            let query = sql!(
                "SELECT coalesce((SELECT json_build_array(waiting_here, held) FROM syncunit.neighbour WHERE node = {this}), 'null')::text",
                this = station.tree.node.as_deref().map(Sql::text)
            );
            with.state.left_there = line.ask(query).map_err(|error| self.failure(error))?.parse()?;
            links::save_state(&with)?;
        }
        let here = check::leftovers(incoming::counts_of_link(link)?, format!(" from node \"{}\"", with.node));
        if self.conflicts > 0 {
            let message =
                format!("rows have been in a conflict with node \"{}\": {}", with.node, self.conflicts);
            session::warning(
                Error::warning(message)
                    .hint("See syncunit.conflict for both versions, and for which one stands."),
            );
        }
        let too_large = large::too_large(&station.tables, [link])?.into_iter().map(|(_, problem)| problem);
        here.chain(too_large).chain(check::of_link(&with)).for_each(session::warning);
        Ok(())
    }
}
