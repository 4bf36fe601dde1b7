//! Where capture joins the core's flow: it is the log of writes, and it follows each change of the set-up.

use super::design::Occasion;
use super::refresh::{Look, Refresh};
use super::store::watches;
use super::{record, set_up};
use crate::error::{Error, Result};
use crate::flow::check::problems::Checker;
use crate::flow::hooks::{Feature, SetUpChange};
use crate::flow::write_log::{TableLog, WriteLog, WriteLogs};
use crate::model::{Catalog, Changes, Entity, LogWords, Logged, Table, TablePair};
use crate::seam::RoleOid;
use crate::session;
use crate::session::Spool;
use crate::source::Sources;
use crate::sql::Sql;
use crate::words::Method;

pub struct Capture;

impl Feature for Capture {
    fn after_set_up(&self, owner: RoleOid, entities: &[String], change: SetUpChange) -> Result<()> {
        let occasion = match change {
            SetUpChange::LocalEdits => Occasion::LocalEdits,
            SetUpChange::Other => Occasion::Change,
        };
        set_up::follow(owner, entities, occasion)
    }

    fn before_new_tables(&self) -> Result<()> {
        record::spare_subscribers()
    }

    fn checker(&self) -> Result<Option<Box<dyn Checker>>> {
        Ok(Some(Box::new(watches::captured(session::current_role())?)))
    }

    fn check_database(&self) -> Result<Option<Error>> {
        record::published_here()
    }

    fn write_logs(&self) -> Option<&dyn WriteLogs> {
        Some(self)
    }
}

impl WriteLogs for Capture {
    fn require_any(&self, entities: &[&Entity]) -> Result<()> {
        if entities.iter().any(|entity| entity.config.capture.is_some()) {
            return Ok(());
        }
        Err(Error::unready("none of the entities is captured")
            .hint("Call syncunit_capture, or use another method."))
    }

    fn words(&self) -> LogWords {
        LogWords {
            is_used: "its changes are captured",
            is_absent: "its changes are not captured",
            lacks_large_objects: "no write to a large object is captured",
            is_the_source: "it gets the captured changes",
            entry: "captured write",
        }
    }

    fn for_compare<'a>(
        &self,
        catalog: &'a Catalog,
        whole: &[&Entity],
        method: Method,
    ) -> Box<dyn WriteLog + 'a> {
        Box::new(Refresh::new(catalog, whole, method))
    }

    fn unread_edits(&self, table: &Table) -> Result<Spool> {
        match watches::captured(session::current_role())?.watch(table) {
            Some(watch) => record::marks(watch, &watch.unread(Some(&record::local_position()?))),
            None => Spool::of_ids([]),
        }
    }
}

impl WriteLog for Refresh<'_> {
    fn hold(&mut self) -> Result<()> {
        Refresh::hold(self)
    }

    fn open(&mut self) -> Result<()> {
        Refresh::open(self)
    }

    fn of_table(&self, sources: &Sources, pair: &TablePair) -> Result<Box<dyn TableLog + '_>> {
        Ok(Box::new(CapturedTable { refresh: self, look: self.look(sources, pair)? }))
    }

    fn report_gaps(&self) {
        self.tell();
    }

    fn save(&self, goes_on: &dyn Fn(usize) -> bool) -> Result<()> {
        self.keep(goes_on)
    }
}

struct CapturedTable<'a> {
    refresh: &'a Refresh<'a>,
    look: Look,
}

impl TableLog for CapturedTable<'_> {
    fn logged(&self) -> Option<&Logged> {
        self.look.logged.as_ref()
    }

    fn written(&self) -> Option<&[Sql]> {
        self.look.written.as_deref()
    }

    fn own_pair(&self) -> Option<&TablePair> {
        self.look.history.as_ref().map(|(pair, _)| pair)
    }

    fn note(
        &self,
        pair: &TablePair,
        changes: &Changes,
        method: Method,
        times: Option<&Spool>,
    ) -> Result<Option<Spool>> {
        self.refresh.note(&self.look, pair, changes, method, times)
    }
}
