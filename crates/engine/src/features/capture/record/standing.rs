//! Whether a table's tap is in place, and what else could have changed its rows.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::log::NOTES_LOSSES;
use super::reading::fault;
use super::source_log;
use crate::error::{Code, Error, Result};
use crate::features::capture::model::{Feed, Footing, Tap, Tapping};
use crate::model::{Source, sync_column};
use crate::seam::TableOid;
use crate::session::CATALOG_SETTINGS;
use crate::sql::Sql;
use crate::words::Via;

/// What records a table's writes.
#[derive(Clone, Copy)]
pub enum Recorder<'a> {
    /// A trigger that writes this database's log.
    Here,
    Of(&'a Feed),
}

/// How a table stands with its tap. Table names are quoted as SQL needs them.
#[derive(Deserialize)]
pub struct Standing {
    pub footing: Footing,
    /// The labels and attributes that the texts of the table's enums and composite types are made of. They are only
    /// read for a table of this database.
    pub labels: BTreeSet<String>,
    /// The table and its heirs, each with its OID. Partitions are not listed, since they follow their table by
    /// themselves.
    pub(super) roots: Vec<(TableOid, Sql)>,
    /// The tables that lack the tap.
    pub(super) lacking: Vec<Sql>,
    pub(super) is_on: bool,
    pub(super) has_function: bool,
    /// Whether deleting from the tap's log leaves a gap. True if the tap has no log.
    pub(super) notes_losses: bool,
    /// The log's owner, if that role could have code run with the greater rights of the tap's owner.
    lends_to: Option<String>,
    not_a_table: Option<String>,
    /// An extension that keeps the rows in inheriting tables of its own.
    kept_by: Option<String>,
    unlogged: Option<String>,
    without_identity: Option<String>,
    generated: Option<String>,
}

/// Whether the updates and deletes of the table `c` can be published, and tell the old values of these columns.
pub(super) fn has_identity(key: &[String]) -> Sql {
    sql!(include_str!("identity.sql"), key = Sql::texts(key))
}

/// Asks how the table stands with `tap`, which may be an earlier tap than the table needs now.
pub fn standing(source: &dyn Source, table: &Tapping, tap: &Tap, recorder: Recorder) -> Result<Standing> {
    let name = match recorder {
        Recorder::Of(Feed { via: Via::Condensed, .. }) => sql!(sync_column::TRIGGER),
        _ => trigger_name(tap.id),
    };
    let (schema, publication) = match recorder {
        Recorder::Here => ("syncunit_tap", None),
        Recorder::Of(feed) => ("syncunit_capture", (feed.via == Via::Wal).then_some(&feed.feed)),
    };
    let log_schema = match recorder {
        Recorder::Here => Some("'syncunit'"),
        Recorder::Of(feed) => (feed.via == Via::Trigger).then_some("'syncunit_capture'"),
    };
    // The xmin of the catalog's row tells whether the recorder was turned off and on again.
    let found = match publication {
        None => sql!(
            "SELECT concat_ws(' ', t.oid, t.xmin, p.xmin), t.tgenabled = 'A'
             FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid WHERE t.tgrelid = c.oid AND t.tgname = '{name}'",
            name
        ),
        Some(publication) => sql!(
            "SELECT concat_ws(' ', r.oid, p.xmin), p.pubinsert AND p.pubupdate AND p.pubdelete AND NOT p.pubviaroot
                        AND to_json(p) ->> 'pubgencols' IS DISTINCT FROM 'n'
                        AND coalesce(to_json(r) ->> 'prqual', to_json(r) ->> 'prattrs') IS NULL
             FROM pg_publication p JOIN pg_publication_rel r ON (r.prpubid, r.prrelid) = (p.oid, c.oid)
             WHERE p.pubname = {publication}",
            publication = Sql::text(publication)
        ),
    };
    let query = sql!(
        include_str!("standing.sql"),
        table = table.oid,
        with_heirs = table.with_heirs,
        has_identity = if publication.is_some() { has_identity(&tap.key) } else { sql!("true") },
        recorder = found,
        is_wal = publication.is_some(),
        is_here = matches!(recorder, Recorder::Here),
        key = Sql::texts(&tap.key),
        notes_losses = NOTES_LOSSES,
        log_schema,
        name,
        schema
    );
    source.json_under(&CATALOG_SETTINGS, &query)?.parse()
}

impl Standing {
    /// Why no tap can record all of the table's changes. `side` says where the table is, for the message.
    pub fn obstacle(&self, side: &str) -> Option<Error> {
        let error = |code, why: String, hint: String| Some(Error::new(code, why).hint(hint));
        let state = Code::ObjectNotInPrerequisiteState;
        match self {
            Self { not_a_table: Some(name), .. } => error(
                Code::WrongObjectType,
                format!("{name} {side} is a view or a foreign table"),
                "Only the writes to tables can be captured. Compare this entity without capture.".to_owned(),
            ),
            Self { kept_by: Some(name), .. } => error(
                Code::FeatureNotSupported,
                format!("extension {name} keeps its rows {side}, and can move them without a record"),
                "Compare this entity without capture.".to_owned(),
            ),
            Self { unlogged: Some(name), .. } => error(
                state,
                format!("{name} {side} is unlogged, so a crash would empty it without a record"),
                format!("Run {side}: ALTER TABLE {name} SET LOGGED;"),
            ),
            Self { generated: Some(name), .. } => error(
                state,
                format!("the WAL lacks the generated column \"{name}\" {side}"),
                "Pass via => 'trigger'.".to_owned(),
            ),
            Self { without_identity: Some(name), .. } => error(
                state,
                format!("{name} {side} has no replica identity that holds its key"),
                format!("Run {side}: ALTER TABLE {name} REPLICA IDENTITY FULL; or pass via => 'trigger'."),
            ),
            _ => None,
        }
    }

    pub fn is_lacking(&self) -> bool {
        !self.lacking.is_empty()
    }

    /// Why the table's tap does not record all of its changes now.
    pub fn fault(&self, side: &str) -> Option<Error> {
        self.obstacle(side).or_else(|| match self.lacking.first() {
            Some(name) => Some(fault(format!("the writes to {} {side} are not captured", name.as_str()))),
            None if !self.is_on => Some(fault(format!("its capture was disabled {side}"))),
            None if let Some(owner) = &self.lends_to => Some(source_log::lent_rights(owner)),
            None => (!self.notes_losses).then(|| {
                Error::unready(format!("entries could be deleted from its log {side} without a trace")).hint(
                    "Call syncunit_capture again. If a source's DBA made the log, have them run what syncunit_capture_script returns.",
                )
            }),
        })
    }
}

/// The name of a tap's row trigger, and of its function.
pub fn trigger_name(tap: i64) -> Sql {
    sql!("syncunit_{tap}", tap)
}
