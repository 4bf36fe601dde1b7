//! A publication `FOR ALL TABLES` takes in every new table, ours too. Its subscribers stop at the first row of a table
//! that they lack, and PostgreSQL has no way to leave out a table that survives a crash.

use crate::error::{Error, Result};
use crate::model::Source;
use crate::sql::Sql;

const LOG_IS_PUBLISHED: &str =
    "publication \"%s\" is for all tables, so the capture's log would stop the subscribers that lack it";
const AT_SOURCE: &str =
    "Pass via => 'wal', which makes no table, or have the publication list its tables or schemas.";
const LIST_THEM: &str = "Replace the publication by one that lists your tables or schemas.";

fn of_all_tables() -> Sql {
    sql!("SELECT pubname::text FROM pg_publication WHERE puballtables ORDER BY 1 LIMIT 1")
}

/// The problem with having a log at this source, if it has a publication `FOR ALL TABLES`.
pub(super) fn at_source(source: &dyn Source) -> Result<Option<Error>> {
    let problem = |name: String| Error::unready(LOG_IS_PUBLISHED.replace("%s", &name)).hint(AT_SOURCE);
    Ok(source.texts(&of_all_tables())?.pop().map(problem))
}

/// A statement that fails if the source has a publication `FOR ALL TABLES`. It is for a script that is run later.
pub(super) fn check() -> Sql {
    let (message, hint) = (Sql::text(LOG_IS_PUBLISHED), Sql::text(AT_SOURCE));
    sql!("DO {block}", block = Sql::body(&sql!(include_str!("unpublished.sql"), message, hint)))
}

/// The problem with having syncunit's own tables in this database, if it has a publication `FOR ALL TABLES`.
pub fn published_here() -> Result<Option<Error>> {
    let problem = |name: String| {
        Error::unready(format!(
            "publication \"{name}\" is for all tables, so syncunit's own would stop the subscribers that lack them"
        ))
        .hint(LIST_THEM)
    };
    Ok(of_all_tables().first_text()?.map(problem))
}

/// Fails if new delta tables would stop a subscriber of a publication `FOR ALL TABLES`, which cannot have them yet. It
/// must be called before they are made.
///
/// Without a slot there is no subscriber, and PostgreSQL refuses a later subscriber until it has all the tables.
pub fn spare_subscribers() -> Result<()> {
    let slots = sql!(
        "SELECT FROM pg_replication_slots
         WHERE database = current_database() AND plugin = 'pgoutput' AND slot_name !~ '^syncunit_[0-9a-f]{16}$'"
    );
    match published_here()? {
        Some(problem) if slots.exists()? => Err(problem),
        _ => Ok(()),
    }
}
