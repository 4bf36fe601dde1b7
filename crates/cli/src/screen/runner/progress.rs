//! How far an action is, in plain words.

use std::collections::BTreeMap;
use std::time::Duration;

use engine::error::Result;
use engine::seam::Progress;
use engine::words::Phase;

use super::client::Client;
use crate::destination::Destination;
use crate::screen::task::Step;

const INTERVAL: Duration = Duration::from_millis(400);

/// `None` between calls.
pub fn step(Progress { phase, done, expected, .. }: Progress) -> Option<Step> {
    let name = match phase? {
        Phase::Wait => "Getting ready, and waiting for anyone who is at work on the same tables",
        Phase::Connect => "Connecting to the source",
        Phase::Stage | Phase::Fetch => "Reading the source",
        Phase::Find | Phase::Merge => "Looking for differences",
        Phase::Base => "Finding out who changed what",
        Phase::Graph => "Finding out what depends on what",
        Phase::Store | Phase::Record => "Storing the result",
        Phase::Load | Phase::Lock | Phase::Check => "Making sure that nothing was changed meanwhile",
        Phase::Write => "Writing",
        Phase::ReadBack => "Checking what was written",
    };
    Some(Step { name: name.to_owned(), done, expected: (expected > 0).then_some(expected) })
}

/// The extension does the work inside one statement, so a second connection asks how far this role's call is. It does so until
/// the runner ends. If it fails, only the progress is missing.
pub fn watch_the_extension(client: &Client, tell: fn(Step)) -> Result<()> {
    if !client.destination.has_extension() {
        return Ok(());
    }
    let address = client.project.destination_address()?;
    std::thread::spawn(move || -> Option<()> {
        std::thread::sleep(INTERVAL);
        let wire = Destination::open(&address, BTreeMap::new()).ok()?.wire;
        let query = sql!(
            "SELECT phase, coalesce(rows_done, 0), coalesce(rows_expected, -1) FROM syncunit.progress
             WHERE pg_get_userbyid(role) = session_user AND phase IS NOT NULL LIMIT 1"
        );
        loop {
            let calls: Vec<(Phase, i64, i64)> = wire.call(|| query.tuples()).ok()?;
            let progress = |(phase, done, expected)| Progress {
                phase: Some(phase),
                done,
                expected,
                ..Progress::default()
            };
            calls.into_iter().map(progress).filter_map(step).for_each(tell);
            std::thread::sleep(INTERVAL);
        }
    });
    Ok(())
}
