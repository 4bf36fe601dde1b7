//! Settings, roles, savepoints and snapshots at the destination.

use std::ffi::{CStr, CString};

use engine::error::{Code, Error, Result};
use engine::seam::{
    FIXED_SETTINGS, LOCAL_SETTINGS, Lock, RoleOid, SEARCH_PATH, Scope, Scopes, Settings, TableOid, Work,
};

use super::Wire;
use super::transaction::Held;

fn texts(settings: &Settings) -> Vec<(String, String)> {
    settings
        .iter()
        .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned()))
        .collect()
}

impl Wire {
    pub fn with_texts<T>(
        &self,
        settings: Vec<(String, String)>,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let outer = self.transaction.borrow().wanted.len();
        self.transaction.borrow_mut().wanted.extend(settings);
        let result = work();
        self.transaction.borrow_mut().wanted.truncate(outer);
        result
    }

    /// Runs one of the host's own queries, whatever the engine has set meanwhile.
    pub fn as_fixed<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.with_texts([texts(&FIXED_SETTINGS), texts(&LOCAL_SETTINGS)].concat(), work)
    }

    pub fn as_caller<T>(
        &self,
        wanted: &dyn Fn(&CStr) -> bool,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let settings = self.callers_settings.borrow().clone();
        let settings =
            settings.iter().filter(|(name, _)| wanted(name)).map(|(name, value)| (*name, value.as_c_str()));
        self.with_texts(texts(&Vec::from_iter(settings)), work)
    }

    fn as_role(&self, role: RoleOid, work: Work) -> Result<()> {
        let mut settings = texts(&[SEARCH_PATH]);
        if role != self.role.get() {
            let name = self.login.memberships.get(&role).ok_or_else(|| {
                Error::new(Code::InsufficientPrivilege, "permission denied for syncunit's tables")
                    .hint("Connect as the role that owns the schema syncunit, or as a member of it that is no superuser.")
            })?;
            settings.push(("role".to_owned(), name.clone()));
        }
        let outer = self.role.replace(role);
        let result = self.with_texts(settings, work);
        self.role.set(outer);
        result
    }

    fn as_if_caller_had(&self, settings: Vec<(&'static CStr, CString)>, work: Work) -> Result<()> {
        let own = self.callers_settings.borrow().clone();
        self.callers_settings.borrow_mut().extend(settings);
        let result = work();
        self.callers_settings.replace(own);
        result
    }

    /// Runs `work` in a savepoint, and takes back all that it has done.
    pub fn rolled_back<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.alone(|| {
            self.transaction.borrow_mut().open_savepoint();
            let result = work();
            let freed = self.free_connection();
            self.transaction.borrow_mut().close_savepoint(true);
            result.and_then(|result| freed.map(|()| result))
        })
    }

    /// Runs `work` in a transaction of its own that has one snapshot.
    fn in_one_snapshot(&self, work: Work) -> Result<()> {
        if self.transaction.borrow().has_one_snapshot {
            return work();
        }
        let locked = self.locked_tables()?;
        let turns = Vec::from_iter(self.transaction.borrow().held.iter().filter_map(|held| match held {
            Held::Turn(table) => Some(*table),
            Held::Table(..) => None,
        }));
        self.end_transaction(true)?;
        self.transaction.borrow_mut().has_one_snapshot = true;
        let result = self.take_snapshot(&locked).and_then(|()| work());
        self.shared_snapshot.take();
        let ended = self.end_transaction(result.is_ok());
        self.transaction.borrow_mut().has_one_snapshot = false;
        result.and(ended).and_then(|()| self.take_turns(&turns)).and_then(|()| self.lock_again(&locked))
    }

    /// Runs `work` on a second connection, which sees nothing of what this transaction has written.
    fn as_others_see_it(&self, work: Work) -> Result<()> {
        self.free_connection()?;
        let other = super::connect(&self.address)?;
        let own_pipeline = self.pipeline.replace(other);
        let own_transaction = self.transaction.take();
        // It must not wait without end behind a session that waits for our own locks.
        let settings =
            [own_transaction.wanted.clone(), vec![("lock_timeout".to_owned(), "10s".to_owned())]].concat();
        let result = self.with_texts(settings, work);
        let ended = self.end_transaction(false);
        self.pipeline.replace(own_pipeline);
        self.transaction.replace(own_transaction);
        result.and(ended)
    }
}

impl Scopes for Wire {
    fn within(&self, scope: Scope, work: Work) -> Result<()> {
        match scope {
            Scope::Settings(settings) => self.with_texts(texts(settings), work),
            Scope::CallerSettings(wanted) => self.as_caller(wanted, work),
            Scope::AsIfCallerHad(settings) => self.as_if_caller_had(settings, work),
            Scope::Role(role) | Scope::DeltaOwner(role) => self.as_role(role, work),
            Scope::Keeper => self.as_role(self.keeper.get().unwrap_or(self.role.get()), work),
            // With `row_security` off, a table that the role cannot read whole is an error, and never reads as empty.
            Scope::ForeignKeyCheck(_) => self.as_caller(&|name| name == c"TimeZone", work),
            Scope::Triggers => {
                let result = self.as_caller(&|_| true, work);
                self.transaction.borrow_mut().doubt_settings();
                result
            }
            Scope::ServerEncoding | Scope::NewSnapshot | Scope::OwnSnapshots => work(),
            Scope::LastingSnapshot => self.alone(|| self.in_one_snapshot(work)),
            Scope::EarlierSnapshot => self.alone(|| self.as_others_see_it(work)),
            // Only a rollback ends the lock early.
            Scope::Alone(relation) => self.rolled_back(|| self.take_turns(&[relation]).and_then(|()| work())),
        }
    }

    fn savepoint(&self, work: Work) -> Result<Result<()>> {
        let result = self.alone(|| {
            self.transaction.borrow_mut().open_savepoint();
            let result = work().and(self.free_connection());
            self.transaction.borrow_mut().close_savepoint(result.is_err());
            Ok(result)
        })?;
        match result {
            Err(error) if error.is_interrupt() || self.pipeline.borrow().is_broken() => Err(error),
            result => Ok(result),
        }
    }

    fn side_by_side(&self, count: usize, work: &dyn Fn(usize) -> Result<()>) -> Result<()> {
        self.run_side_by_side(count, work)
    }

    fn lock(&self, tables: &[TableOid], lock: Lock) -> Result<()> {
        self.lock_tables(tables, lock)
    }

    fn wait_for_writers(&self, table: TableOid) -> Result<()> {
        sql!(include_str!("wait_for_writers.sql"), table).run()
    }

    fn take_turns(&self, tables: &[TableOid]) -> Result<()> {
        self.wait_for_turns(tables)
    }

    fn try_turn(&self, table: TableOid) -> Result<bool> {
        self.take_turn_if_free(table)
    }

    fn commit_so_far(&self) -> Result<()> {
        self.commit()
    }
}
