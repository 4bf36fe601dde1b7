//! The verb `sync`: once, again and again, or in portions.

use engine::error::{Code, Error, Result};
use engine::sql::Sql;
use itertools::Itertools;
use serde_json::json;

use super::ending::Ending;
use crate::destination::Destination;
use crate::functions::{Function, Typed};
use crate::options::Sync;
use crate::project::Project;
use crate::records::Record;
use crate::wire::LOST_HINT;
use crate::{output, terminal};

pub fn sync(project: &Project, options: &Sync) -> Result<Ending> {
    let Some(pause) = options.every else { return sync_once(project, options) };
    // Each round is a process of its own, so that it connects anew and reads the set-up as it is then.
    let mut arguments = std::env::args_os().skip(1).collect_vec();
    let place =
        arguments.iter().position(|it| it.to_string_lossy().starts_with("--every")).expect("it was given");
    arguments.drain(place..=place + usize::from(arguments[place] == "--every"));
    loop {
        let round = std::env::current_exe()
            .and_then(|program| std::process::Command::new(program).args(&arguments).status());
        round
            .map_err(|error| Error::new(Code::IoError, format!("could not start the next sync: {error}")))?;
        std::thread::sleep(pause);
    }
}

fn sync_once(project: &Project, options: &Sync) -> Result<Ending> {
    let (destination, entity) = project.connect_with_set_up(options.entity.clone())?;
    let entity = entity.unwrap_or("*".to_owned());
    let arguments =
        json!({ "entity": entity, "max_deletes": options.max_deletes, "keep_undo": !options.no_undo });
    let is_bulk = options.bulk || options.commit_every.is_some() || options.pause.is_some();
    if is_bulk && project.folder()?.is_some() {
        return Err(Error::unsupported("a folder is not synced in portions")
            .hint("Leave out --bulk, --commit-every and --pause."));
    }
    let synced = if is_bulk {
        in_portions(&destination, arguments, options)
    } else {
        project.call_with_source(&destination, "sync", arguments)
    };
    let synced = synced.map_err(|error| match error.hint.as_deref() {
        Some(LOST_HINT) => {
            error.hint("Some entities may have been applied, as syncunit log shows. Try again.")
        }
        _ => error,
    })?;
    output::table(&synced, &columns()?.iter().map(|column| column.0).collect_vec())?;
    if synced.iter().any(|entity| entity.number("skipped") > 0) {
        terminal::tell("To see why units were skipped, run: syncunit compare");
    }
    Ok(Ending::of(&synced, |entity| match entity.cell("error") {
        Some(_) => Ending::Failed,
        None => Ending::open_if(entity.number("skipped") > 0),
    }))
}

fn columns() -> Result<&'static [Typed]> {
    Function::find("sync", [].iter()).map(|function| &function.columns[..])
}

/// Takes the steps of a bulk sync, each in a transaction of its own. Returns the rows that a plain sync would.
fn in_portions(
    destination: &Destination,
    mut arguments: serde_json::Value,
    options: &Sync,
) -> Result<Vec<Record>> {
    arguments["commit_every"] = json!(options.commit_every);
    loop {
        let step = destination.call("bulk_step", arguments.clone())?.swap_remove(0);
        terminal::notice(&Error::notice(step.get("progress")));
        let Some(state) = step.cell("next_state") else {
            let typed = columns()?.iter().map(|&(name, ty)| sql!("{name} {ty}", name, ty));
            let outcomes = sql!(
                "SELECT * FROM pg_catalog.jsonb_to_recordset({outcomes}::pg_catalog.jsonb) o({typed})",
                outcomes = Sql::text(step.get("outcomes")),
                typed = Sql::list(typed)
            );
            return destination.transaction(|| destination.query(columns()?, &outcomes));
        };
        arguments["state"] = json!(state);
        std::thread::sleep(options.pause.unwrap_or_default());
    }
}
