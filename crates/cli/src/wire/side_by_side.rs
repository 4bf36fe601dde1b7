//! Does the work for several tables at once, so that a hundred tables take little more round trips than one.
//!
//! A task sends a statement and gives way, and the others send theirs. The server runs them one after another in the
//! same transaction, and answers in that order. The tasks go on in that order too, so the next reply is always for the
//! task that is running.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ffi::{CStr, CString};

use engine::error::Result;
use engine::seam::RoleOid;

use super::Wire;
use crate::libpq::tasks;

const MAX_TASKS: usize = 64;

/// The most bytes of statements that may wait for their replies. With more than a socket takes, libpq would have to hold
/// the earlier replies in memory, whatever their size.
const MAX_UNANSWERED: usize = 96 * 1024;

/// What the tasks know of each other.
#[derive(Default)]
pub struct Traffic {
    has_tasks: Cell<bool>,
    /// The bytes of the statements that wait for their replies.
    unanswered: Cell<usize>,
    /// How many tasks wait for the last of those replies. No other task sends anything meanwhile.
    waiting_to_be_alone: Cell<usize>,
}

/// The scopes that one task is in.
#[derive(Clone)]
struct OpenScopes {
    wanted: Vec<(String, String)>,
    role: RoleOid,
    callers_settings: BTreeMap<&'static CStr, CString>,
}

impl Wire {
    fn open_scopes(&self) -> OpenScopes {
        OpenScopes {
            wanted: self.transaction.borrow().wanted.clone(),
            role: self.role.get(),
            callers_settings: self.callers_settings.borrow().clone(),
        }
    }

    fn return_to(&self, scopes: OpenScopes) {
        self.transaction.borrow_mut().wanted = scopes.wanted;
        self.role.set(scopes.role);
        self.callers_settings.replace(scopes.callers_settings);
    }

    fn give_way(&self) {
        if tasks::can_give_way() {
            let own = self.open_scopes();
            tasks::give_way();
            self.return_to(own);
        }
    }

    /// Returns the error that came first, since the statements after it fail only because it has ended the transaction.
    pub fn run_side_by_side(&self, count: usize, work: &dyn Fn(usize) -> Result<()>) -> Result<()> {
        if count < 2 || self.traffic.has_tasks.get() {
            return (0..count).try_for_each(work);
        }
        self.free_connection()?;
        let (outer, next, first_error) = (self.open_scopes(), Cell::new(0), RefCell::new(None));
        self.traffic.has_tasks.set(true);
        tasks::run(count.min(MAX_TASKS), &|| {
            self.return_to(outer.clone());
            while next.get() < count && first_error.borrow().is_none() {
                if let Err(error) = work(next.replace(next.get() + 1)).and(self.free_connection()) {
                    first_error.borrow_mut().get_or_insert(error);
                }
            }
        });
        self.traffic.has_tasks.set(false);
        self.return_to(outer);
        first_error.into_inner().map_or(Ok(()), Err)
    }

    /// Waits until a statement of this size may be sent.
    pub fn wait_for_room(&self, bytes: usize) -> Result<()> {
        self.free_connection()?;
        let Traffic { unanswered, waiting_to_be_alone, .. } = &self.traffic;
        let is_full = || unanswered.get() > 0 && unanswered.get() + bytes > MAX_UNANSWERED;
        while tasks::can_give_way() && (is_full() || waiting_to_be_alone.get() > 0) {
            self.give_way();
        }
        Ok(())
    }

    /// Waits until the next reply is that to the statement of this size, which has just been sent.
    pub fn wait_for_reply(&self, bytes: usize) {
        let bytes = bytes.max(1);
        self.traffic.unanswered.update(|all| all + bytes);
        self.give_way();
        self.traffic.unanswered.update(|all| all - bytes);
    }

    /// Runs `work` with no statement of another task before its end. A rollback to a savepoint would take those back too.
    pub fn alone<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if tasks::can_give_way() {
            self.free_connection()?;
            self.traffic.waiting_to_be_alone.update(|all| all + 1);
            while self.traffic.unanswered.get() > 0 {
                self.give_way();
            }
            self.traffic.waiting_to_be_alone.update(|all| all - 1);
        }
        tasks::uninterrupted(work)
    }
}
