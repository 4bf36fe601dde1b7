//! The schema `syncunit_capture` at a source: how it stands, and the statements that make it.

use serde::Deserialize;

use super::log::NOTES_LOSSES;
use super::patience::BRIEFLY;
use super::reading::{is_standby, standby};
use super::{publications, trust};
use crate::error::{Error, Result};
use crate::features::capture::model::Feed;
use crate::model::Source;
use crate::session::Line;
use crate::sql::Sql;

const SCHEMA: &str = "syncunit_capture";
const REMEDY: &str = "One role makes all of a source's capture by triggers. Run this as %s, or pass via => 'wal'. To change \
    the role, call syncunit_stop_capture at each destination, or run DROP SCHEMA syncunit_capture CASCADE at the source, \
    and have the new role run syncunit_capture_script for all entities.";

#[derive(Deserialize)]
pub(super) struct SourceLog {
    /// The role that the user mapping logs in as.
    pub role: String,
    pub is_there: bool,
    /// Whether `role` may read the log.
    pub is_open: bool,
    notes_losses: bool,
    stranger: Option<trust::Stranger>,
}

impl SourceLog {
    /// Describes the source's log. Fails if reading it could run the code of a role that has no say over the feed's
    /// tables.
    pub fn of(feed: &Feed, source: &dyn Source) -> Result<Self> {
        if is_standby(source)? {
            return Err(standby());
        }
        let query = sql!(
            "SELECT json_build_object('role', current_user, 'is_there', n.oid IS NOT NULL,
                    'is_open', coalesce(has_schema_privilege(n.oid, 'USAGE') AND has_function_privilege(p.oid, 'EXECUTE'), false),
                    'notes_losses', {notes_losses}, 'stranger', (SELECT s FROM ({strangers}) s))::text
             FROM (SELECT) one LEFT JOIN pg_namespace n ON n.nspname = '{schema}'
             LEFT JOIN pg_class l ON l.relnamespace = n.oid AND l.relname = 'log'
             LEFT JOIN pg_proc p ON p.pronamespace = n.oid AND p.proname = 'acknowledge' LIMIT 1",
            notes_losses = NOTES_LOSSES,
            strangers = trust::strangers_to_reader(SCHEMA, &feed.tables),
            schema = SCHEMA
        );
        let log: Self = source.json(&query)?.parse()?;
        match &log.stranger {
            Some(stranger) => Err(stranger.refusal(&log.role, REMEDY)),
            None => Ok(log),
        }
    }

    /// The statements that add what the schema lacks. They must be run with the check that `transaction` adds.
    pub fn additions(&self) -> Vec<Sql> {
        let tables = include_str!("source_log.sql").split(";\n\n").filter(|_| !self.is_there);
        let rights = [
            "USAGE ON SCHEMA syncunit_capture",
            "SELECT ON syncunit_capture.reader, syncunit_capture.entry",
            "EXECUTE ON FUNCTION syncunit_capture.acknowledge",
        ];
        let grant = |right| sql!("GRANT {right} TO {role}", right, role = Sql::name(&self.role));
        tables
            .map(|text| sql!(text.trim_end()))
            .chain(safeguards().into_iter().filter(|_| !self.notes_losses))
            .chain(rights.into_iter().filter(|_| !self.is_open).map(grant))
            .collect()
    }

    /// The first transaction of a set-up, which makes the schema if need be.
    pub fn first_transaction(&self, statements: Vec<Sql>) -> Vec<Sql> {
        if self.is_there {
            return transaction(statements);
        }
        let start =
            [publications::check(), sql!("CREATE SCHEMA IF NOT EXISTS {schema}", schema = SCHEMA), check()];
        Line::transaction(BRIEFLY, start.into_iter().chain(statements))
    }
}

fn safeguards() -> [Sql; 2] {
    [sql!(include_str!("private.sql")), sql!(include_str!("losses.sql"), notes_losses = NOTES_LOSSES)]
        .map(|block| sql!("DO {block}", block = Sql::body(&block)))
}

/// A PL/pgSQL block that fails unless the role that runs it can trust the schema.
pub(super) fn trust_block() -> Sql {
    trust::block(SCHEMA, REMEDY)
}

fn check() -> Sql {
    sql!("DO {block}", block = Sql::body(&trust_block()))
}

/// Each transaction checks the schema anew, since psql goes on with a script after one has failed.
pub(super) fn transaction(statements: Vec<Sql>) -> Vec<Sql> {
    Line::transaction(BRIEFLY, (!statements.is_empty()).then(check).into_iter().chain(statements))
}

/// Makes the log note its losses, which a log made by version 0.1.0 does not. It needs the rights of the log's owner.
pub fn safeguard(feed: &Feed) -> Result<()> {
    Line::open(&feed.source)?.run(&transaction(safeguards().into())).map(drop)
}

/// The error for a set-up in which a tap runs with more rights than the log's owner has.
pub(super) fn lent_rights(owner: &str) -> Error {
    Error::unready(format!("its trigger at the source lends its rights to role {owner}, which owns the log"))
        .hint(REMEDY.replace("Run this as %s, or pass via => 'wal'. ", ""))
}
