//! syncunit's own tables in a destination without the extension. They are the extension's, and an ordinary role makes them.

use engine::error::{Code, Error, Result};
use engine::flow::base::moves::move_base;
use engine::seam::Facts;
use engine::session::{Json, as_keeper, subtransaction};
use engine::sql::Sql;

use crate::terminal;
use crate::wire::Wire;

macro_rules! shared_scripts {
    ($($name:literal),*) => { concat!($(include_str!(concat!("../../../src/install/state/", $name, ".sql"))),*) };
}

const SHARED: &str =
    shared_scripts!("schemas", "set_up", "runs", "base", "capture", "tree", "files", "views", "helpers");
const SCHEMAS: &str = "syncunit, syncunit_delta, syncunit_before, syncunit_tap";

/// Makes the tables if they are missing, and fails unless this version can use them. It commits nothing.
pub fn prepare(wire: &Wire) -> Result<()> {
    wire.require_encoding()?;
    match wire.keeper.get() {
        None => install(wire),
        Some(_) if !wire.login.has_state => Err(Error::new(
            Code::DuplicateObject,
            "the destination has a schema syncunit that this command has not made",
        )
        .hint("Rename that schema.")),
        Some(_) => as_keeper(admit),
    }
}

fn install(wire: &Wire) -> Result<()> {
    let own = sql!(include_str!("state.sql"), version = Sql::text(engine::VERSION));
    let body = sql!("BEGIN EXECUTE {script}; END", script = Sql::body(&sql!("{SHARED}\n{own}", SHARED, own)));
    sql!("DO {body}", body = Sql::body(&body)).run().map_err(|error| {
        error
            .during("could not make syncunit's tables at the destination")
            .or_hint("The role needs CREATE on the database.")
    })?;
    wire.keeper.set(Some(wire.current_role()));
    Ok(())
}

fn admit() -> Result<()> {
    let query = sql!(
        "SELECT version, (own_oid <> tableoid::int8)::int,
                (EXISTS (TABLE syncunit.base_move) AND NOT current_setting('transaction_read_only')::bool)::int
         FROM syncunit.command"
    );
    let (version, is_restored, has_moves): (String, bool, bool) =
        query.tuples::<_, Vec<_>>()?.pop().unwrap_or_default();
    if version != engine::VERSION {
        return Err(Error::unready(format!(
            "syncunit's tables are of version {version}, and this command is version {}",
            engine::VERSION
        ))
        .hint("Use the later version everywhere."));
    }
    if is_restored {
        // A restore numbers columns anew, so the old numbers would make a column look renamed.
        sql!("DELETE FROM syncunit.column_numbers").run()?;
        sql!("UPDATE syncunit.command SET own_oid = tableoid::int8").run()?;
    }
    if has_moves { move_bases() } else { Ok(()) }
}

/// Makes the moves that scripts have left.
fn move_bases() -> Result<()> {
    let take = sql!(
        "WITH taken AS (DELETE FROM syncunit.base_move RETURNING *) SELECT to_json(arguments)::text FROM taken ORDER BY turn"
    );
    take.column_of_texts()?.into_iter().try_for_each(|arguments| {
        match subtransaction(|| move_base(Json(arguments).parse()?, true))? {
            // Moves that can never be read must not stop every call. Any other failure leaves them for the next.
            Err(error) if error.is(Code::InvalidParameterValue) || error.is(Code::DataCorrupted) => {
                terminal::warning(&error.during("could not move the base for a script"));
                Ok(())
            }
            moved => moved,
        }
    })
}

/// Drops all of syncunit's tables, unless something of the user's depends on them.
pub fn remove(wire: &Wire) -> Result<()> {
    if wire.login.extension_schema.is_some() || !wire.login.has_state {
        return Err(Error::unready("the command has made no tables in this database")
            .hint("DROP EXTENSION syncunit removes the extension's."));
    }
    as_keeper(|| {
        let dependent = sql!(include_str!("dependent.sql")).first_text()?;
        if let Some(dependent) = dependent {
            return Err(Error::new(
                Code::DependentObjectsStillExist,
                format!("{dependent} depends on syncunit's tables"),
            )
            .hint("Drop it first."));
        }
        sql!("SET LOCAL client_min_messages = warning").run()?;
        sql!("DROP SCHEMA {SCHEMAS} CASCADE", SCHEMAS).run()
    })
}
