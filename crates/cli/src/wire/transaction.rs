//! The destination's transaction, with its savepoints and settings.
//!
//! The engine opens and closes scopes far more often than it runs statements, and each message costs a round trip. So
//! a scope only changes what is *wanted*. The commands that bring the server there travel in front of the next statement.
//! All of them end with the transaction, so that a pooler may hand the session on.

use std::collections::BTreeMap;
use std::rc::Weak;

use engine::error::Result;
use engine::seam::{Lock, TableOid, oids};
use itertools::Itertools;

use super::store::StoredRows;
use crate::libpq::{Parameter, Pipeline};

#[derive(Clone, Copy, PartialEq)]
pub enum Held {
    Table(TableOid, Lock),
    Turn(TableOid),
}

/// A spool's rows in a temporary table.
pub struct Upload {
    pub rows: Weak<StoredRows>,
    /// How many rows the spool had then.
    pub count: usize,
    /// `None` once the table is dropped.
    pub table: Option<String>,
}

/// The values that the server has for the settings that were set. `None` means that a user's code may have changed one.
type Applied = BTreeMap<String, Option<String>>;

pub struct Savepoint {
    number: u64,
    /// The server's settings when it made the savepoint. `None` until a statement needs it.
    made_under: Option<Applied>,
    held: usize,
    uploads: usize,
}

#[derive(Default)]
pub struct Transaction {
    pub is_open: bool,
    /// Whether the next transaction is to have one snapshot.
    pub has_one_snapshot: bool,
    /// Of two values for one name, the later wins.
    pub wanted: Vec<(String, String)>,
    applied: Applied,
    pub savepoints: Vec<Savepoint>,
    next_savepoint: u64,
    /// Commands that go out with the next statement.
    pub due: Vec<String>,
    pub held: Vec<Held>,
    pub uploads: Vec<Upload>,
}

impl Transaction {
    /// Queues the commands that the next statement needs, and returns how many they are. `first` runs before any statement
    /// has taken a snapshot.
    pub fn catch_up(&mut self, pipeline: &mut Pipeline, first: &[String]) -> Result<usize> {
        let mut commands = std::mem::take(&mut self.due);
        if !std::mem::replace(&mut self.is_open, true) {
            let level = if self.has_one_snapshot { "REPEATABLE READ" } else { "READ COMMITTED" };
            commands.push(format!("START TRANSACTION ISOLATION LEVEL {level}"));
        }
        for savepoint in self.savepoints.iter_mut().filter(|savepoint| savepoint.made_under.is_none()) {
            commands.push(format!("SAVEPOINT syncunit_{}", savepoint.number));
            savepoint.made_under = Some(self.applied.clone());
        }
        commands.extend_from_slice(first);
        commands.iter().try_for_each(|command| pipeline.send(command, &[]))?;

        let changes = self.settings_to_change();
        if changes.is_empty() {
            return Ok(commands.len());
        }
        let calls = (0..changes.len())
            .map(|n| format!("pg_catalog.set_config(${}, ${}, true)", 2 * n + 1, 2 * n + 2));
        let texts = changes.into_iter().flat_map(|(name, value)| [Some(name), value]);
        let parameters = texts.map(|text| Parameter { ty: oids::TEXT, value: text.map(String::into_bytes) });
        pipeline.send(&format!("SELECT {}", calls.format(", ")), &parameters.collect_vec())?;
        Ok(commands.len() + 1)
    }

    /// Each setting that the server has otherwise than wanted, with its value. `None` resets it.
    fn settings_to_change(&mut self) -> Vec<(String, Option<String>)> {
        let wanted: Applied =
            self.wanted.iter().map(|(name, value)| (name.clone(), Some(value.clone()))).collect();
        let reset =
            self.applied.keys().filter(|name| !wanted.contains_key(*name)).map(|name| (name.clone(), None));
        let set = wanted.iter().filter(|&(name, value)| self.applied.get(name) != Some(value));
        let changes = reset.chain(set.map(|(name, value)| (name.clone(), value.clone()))).collect();
        self.applied = wanted;
        changes
    }

    /// Has every setting sent again, since a user's trigger may have changed any.
    pub fn doubt_settings(&mut self) {
        self.applied.values_mut().for_each(|value| *value = None);
    }

    pub fn open_savepoint(&mut self) {
        self.next_savepoint += 1;
        let (held, uploads) = (self.held.len(), self.uploads.len());
        self.savepoints.push(Savepoint { number: self.next_savepoint, made_under: None, held, uploads });
    }

    pub fn close_savepoint(&mut self, rolls_back: bool) {
        let Savepoint { number, made_under, held, uploads } = self.savepoints.pop().expect("one is open");
        let Some(settings) = made_under else { return };
        if rolls_back {
            // What is due concerns inner savepoints, which a failed transaction may never have made.
            self.due.clear();
            self.due.push(format!("ROLLBACK TO syncunit_{number}"));
            self.applied = settings;
            self.held.truncate(held);
            self.uploads.truncate(uploads);
        }
        self.due.push(format!("RELEASE syncunit_{number}"));
    }

    /// Forgets all that ends with the transaction. The scopes and savepoints that are still wanted go on in the next one.
    pub fn end(&mut self) {
        self.is_open = false;
        self.applied.clear();
        self.held.clear();
        self.uploads.clear();
        self.savepoints.iter_mut().for_each(|it| (it.made_under, it.held, it.uploads) = (None, 0, 0));
    }
}
