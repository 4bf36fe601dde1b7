//! A tap as a trigger. It is plain PL/pgSQL on both sides, so that no write depends on our library.

use std::ffi::CString;

use super::log::LOCAL_LOG;
use super::patience::{BRIEFLY, patiently};
use super::standing::{Standing, trigger_name};
use crate::error::{Code, Error, Result};
use crate::features::capture::model::Tap;
use crate::model::{Writes, output};
use crate::seam::TableOid;
use crate::session;
use crate::session::FIXED_SETTINGS;
use crate::sql::Sql;

/// How many of `FIXED_SETTINGS`, from the first, a value's text depends on.
const TEXT_SETTINGS: usize = 7;

/// The schema of the functions, and the table that they write.
#[derive(Clone, Copy)]
pub struct Home {
    schema: &'static str,
    log: &'static str,
}

pub const AT_SOURCE: Home = Home { schema: "syncunit_capture", log: "syncunit_capture.log" };
const HERE: Home = Home { schema: "syncunit_tap", log: LOCAL_LOG };

fn texts(row: &'static str, columns: &[String]) -> Sql {
    let values = columns.iter().map(|name| output(&sql!("{row}.{name}", row, name = Sql::name(name))));
    sql!("ARRAY[{values}]::text[]", values = Sql::list(values))
}

/// The body of the tap's function. Columns are named only in the body, where they stand in the way of no `ALTER TABLE`.
fn body(tap: &Tap, home: Home) -> Sql {
    let restore = tap.unread.iter().map(|name| sql!(" probe.{name} := OLD.{name};", name = Sql::name(name)));
    let unread = (!tap.unread.is_empty() || tap.old.is_some()).then(|| {
        sql!(
            "
        IF TG_OP = 'UPDATE' THEN
            probe := NEW;{restore}
            IF record_image_eq(probe, OLD) THEN RETURN NULL; END IF;
        END IF;",
            restore = Sql::join("", restore)
        )
    });
    let outside = tap.condition.clone().map(Sql::from_server);
    let outside = outside.map(|inside| sql!("\n        IF NOT {inside} THEN RETURN NULL; END IF;", inside));
    let screens: Vec<_> = unread.into_iter().chain(outside).collect();
    let mut screen = match screens.is_empty() {
        true => Sql::default(),
        false => sql!(
            "\n    BEGIN{all}\n    EXCEPTION WHEN OTHERS THEN NULL;\n    END;",
            all = Sql::join("", screens)
        ),
    };
    let mut keep = Sql::default();
    if let Some(old) = &tap.old {
        screen = sql!(
            "{screen}
    -- What an apply writes is no edit, and nor is what it makes other triggers write.
    applying := nullif(current_setting('syncunit.applying', true), '');
    IF applying IS NULL THEN
        editor := concat(session_user, ' as ' || nullif(current_setting('role'), 'none'));
    ELSE
        applying := CASE applying WHEN pg_trigger_depth()::text THEN 'apply' ELSE 'effect' END;
    END IF;",
            screen
        );
        let row = |row: &'static str| {
            Sql::list(tap.key.iter().chain(old).map(|name| sql!("{row}.{name}", row, name = Sql::name(name))))
        };
        keep = sql!(
            "
        IF applying IS NULL AND TG_OP <> 'INSERT' THEN
            kept := jsonb_object({names}, {values});
        ELSIF applying = 'apply' AND TG_OP = 'UPDATE' AND record_image_eq(ROW({before}), ROW({after})) THEN
            applying := 'effect';  -- It is that of an entity with other columns.
        END IF;",
            before = row("OLD"),
            after = row("NEW"),
            names = Sql::texts(old),
            values = texts("OLD", old)
        );
    }
    sql!(
        include_str!("tap.sql"),
        log = home.log,
        id = tap.id,
        screen,
        old_key = texts("OLD", &tap.key),
        new_key = texts("NEW", &tap.key),
        keep
    )
}

/// The statements that add what the tap still lacks.
pub fn statements(tap: &Tap, standing: &Standing, home: Home) -> Vec<Sql> {
    let (name, mut statements) = (trigger_name(tap.id), Vec::new());
    let function = sql!("{schema}.{name}()", schema = home.schema, name);
    if !standing.has_function {
        let settings = FIXED_SETTINGS[..TEXT_SETTINGS].iter().map(|(name, value)| {
            let (name, value) = (Sql::name(&name.to_string_lossy()), Sql::text(&value.to_string_lossy()));
            sql!(" SET {name} = {value}", name, value)
        });
        statements.push(sql!(
            "CREATE OR REPLACE FUNCTION {function} RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp{settings} AS {body}",
            function,
            settings = Sql::join("", settings),
            body = Sql::body(&body(tap, home))
        ));
        // Whoever adds a partition needs EXECUTE on the function. The grant is safe, since nobody can name the function
        // without a right to its schema.
        statements.push(sql!("GRANT EXECUTE ON FUNCTION {function} TO PUBLIC", function));
    }
    for table in &standing.lacking {
        statements.extend([
            // Another destination's script may have run since this one was made.
            sql!("DROP TRIGGER IF EXISTS {name} ON {table}", name, table),
            // The condition keeps the log from being dropped without the trigger.
            sql!(
                "CREATE TRIGGER {name} AFTER INSERT OR UPDATE OR DELETE ON {table}
FOR EACH ROW WHEN ('{log}'::regclass IS NOT NULL) EXECUTE FUNCTION {function}",
                name,
                table,
                log = home.log,
                function
            ),
            sql!("DROP TRIGGER IF EXISTS {name}_truncate ON {table}", name, table),
            sql!(
                "CREATE TRIGGER {name}_truncate AFTER TRUNCATE ON {table}
WHEN ('{log}'::regclass IS NOT NULL) EXECUTE FUNCTION {function}",
                name,
                table,
                log = home.log,
                function
            ),
        ]);
    }
    // Without ENABLE ALWAYS, the triggers would miss what logical replication and restores write.
    for (_, table) in standing.roots.iter().filter(|_| !standing.is_on) {
        statements.extend([
            sql!("ALTER TABLE {table} ENABLE ALWAYS TRIGGER {name}", table, name),
            sql!("ALTER TABLE ONLY {table} ENABLE ALWAYS TRIGGER {name}_truncate", table, name),
        ]);
    }
    statements
}

fn run_here(statements: &[Sql]) -> Result<()> {
    session::as_keeper(|| {
        session::with_settings(&[(c"client_min_messages", c"warning")], || {
            statements.iter().try_for_each(Sql::run)
        })
    })
}

/// Locks all the tables whose triggers are to change, or none. While it holds one lock it hardly waits for another, so
/// that no application is held up for long, or ended for a deadlock with us.
pub fn lock_here<'a>(
    set: impl Iterator<Item = &'a Standing>,
    dropped: impl Iterator<Item = i64>,
) -> Result<()> {
    let names = Sql::texts(dropped.map(|tap| trigger_name(tap).as_str().to_owned()));
    let dropped =
        sql!("SELECT DISTINCT tgrelid::int8 FROM pg_trigger WHERE tgname = ANY ({names}::name[])", names)
            .column_of_ints()?;
    let set = set.filter(|standing| !standing.is_on).flat_map(|standing| &standing.roots);
    let mut locks: Vec<_> = dropped
        .into_iter()
        .map(|table| (TableOid(table as u32), true))
        .chain(set.map(|root| (root.0, false)))
        .collect();
    let hardly = format!("{}ms", 1 + 300 / locks.len().max(1));
    patiently(|| {
        for place in 0..locks.len() {
            let patience = CString::new(if place == 0 { BRIEFLY } else { &hardly }).unwrap_or_default();
            let (table, drops) = locks[place];
            let locked = session::with_settings(&[(c"lock_timeout", &patience)], || {
                session::lock::for_trigger(table, drops)
            });
            // The next try starts with the table that was busy.
            locked.inspect_err(|_| locks.rotate_left(place))?;
        }
        Ok(())
    })
    .map_err(|error| {
        error
            .during("could not lock the tables to change their triggers")
            .or_hint("Try again when their open transactions have ended.")
    })
}

/// Makes sure that a name will mean the table that it was read from, until the transaction ends. Otherwise a rename in
/// another session could point the extension's owner at a table on which the entity's owner has no rights. The lock on
/// the table keeps it from being renamed, and the one on its schema's row does the same for the schema.
fn pin_name((table, name): &(TableOid, Sql)) -> Result<()> {
    session::lock::for_trigger(*table, false)?;
    let now = sql!(
        "SELECT format('%I.%I', n.nspname, c.relname) FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
         WHERE c.oid = {table}::oid FOR SHARE OF n",
        table
    );
    if session::as_keeper(|| now.first_text())?.as_deref() == Some(name.as_str()) {
        return Ok(());
    }
    let message = format!("table {} was renamed or dropped just now", name.as_str());
    Err(Error::new(Code::SerializationFailure, message).hint("Try again."))
}

/// Sets a tap in this database. Its function and triggers are dropped with the extension.
pub fn set_here(tap: &Tap, standing: &Standing) -> Result<()> {
    standing.roots.iter().filter(|_| !standing.is_on).try_for_each(pin_name)?;
    let (name, mut statements) = (trigger_name(tap.id), statements(tap, standing, HERE));
    let function =
        (!standing.has_function).then(|| sql!("FUNCTION {schema}.{name}()", schema = HERE.schema, name));
    let triggers = standing.lacking.iter().flat_map(|table| {
        ["", "_truncate"].map(|end| sql!("TRIGGER {name}{end} ON {table}", name, end, table))
    });
    statements.extend(
        function.into_iter().chain(triggers).map(|it| sql!("ALTER {it} DEPENDS ON EXTENSION syncunit", it)),
    );
    statements.extend(
        ["update", "delete", "truncate"]
            .into_iter()
            .filter(|_| !standing.notes_losses)
            .map(|event| sql!("ALTER TABLE {log} ENABLE ALWAYS TRIGGER note_{event}", log = HERE.log, event)),
    );
    run_here(&statements)
}

pub fn remove_here(tap: i64) -> Result<()> {
    let statements = [
        sql!(
            "DROP FUNCTION IF EXISTS {schema}.{name}() CASCADE",
            schema = HERE.schema,
            name = trigger_name(tap)
        ),
        sql!("DELETE FROM {log} WHERE tap = {tap}", log = HERE.log, tap),
    ];
    session::with_settings(Writes::PRUNING, || run_here(&statements))
}
