//! `syncunit plan`: of units that a compare has stored, or of a compare of its own that leaves nothing behind.

use engine::error::{Error, Result};
use serde_json::json;

use super::ending::Ending;
use super::review::call;
use crate::destination::Destination;
use crate::folder::LoadedFolder;
use crate::options::{Pick, PlanFormat};
use crate::project::Project;
use crate::proposal::{Proposal, unit_name};
use crate::{markdown, output, plan_id, terminal};

pub const PLAN_COLUMNS: [&str; 8] =
    ["step", "unit_id", "change_id", "op", "table_name", "key", "status", "why"];

pub fn plan(project: &Project, pick: &Pick, format: Option<PlanFormat>) -> Result<Ending> {
    let is_markdown = format == Some(PlanFormat::Markdown);
    if pick.units.is_empty() {
        return match (&pick.pull, &pick.on_blocked, &pick.except_changes) {
            (None, None, None) => plan_all(project, is_markdown),
            _ => Err(needs_units("--pull, --on-blocked and --except-changes need")),
        };
    }
    if is_markdown {
        return Err(
            Error::invalid("--format markdown shows all that can be applied").hint("Leave out the units.")
        );
    }
    let steps = call(project, "plan", &pick.units, json!(pick))?;
    output::table(&steps, &PLAN_COLUMNS)
        .map(|()| Ending::open_if(steps.iter().any(|step| step.get("status") == "blocked")))
}

pub fn needs_units(what: &str) -> Error {
    Error::invalid(format!("{what} units")).hint("Run syncunit compare, and name its units or pass --all.")
}

/// Imports the set-up and compares, in the transaction that is open. Returns what is to be applied, and the id of that.
/// It leaves the folder that it has read in `folder`, so that an error can be explained once the transaction has ended.
pub fn propose(
    project: &Project,
    destination: &Destination,
    folder: &mut Option<LoadedFolder>,
) -> Result<(Proposal, String)> {
    let arguments = json!({ "entity": project.import_set_up(destination, None)? });
    *folder = project.load_folder(destination)?;
    let units = match folder {
        Some(folder) => folder.run(destination, "compare", arguments)?,
        None => destination.run("compare", arguments)?,
    };
    let proposal = Proposal::of_all(destination, units)?;
    let id = match folder {
        Some(folder) => plan_id::of(&proposal, destination, &folder.tables)?,
        None => plan_id::of(&proposal, destination, &project.describe_tables(destination)?)?,
    };
    Ok((proposal, id))
}

pub fn explained(error: Error, destination: &Destination, folder: Option<&LoadedFolder>) -> Error {
    folder.and_then(|folder| folder.explain(destination, &error.message)).unwrap_or(error)
}

/// A pull request may never be merged. So its compare must not move the base, and its set-up must not stay.
fn plan_all(project: &Project, is_markdown: bool) -> Result<Ending> {
    let (destination, mut folder, mut steps) = (project.connect_to_a_set_up()?, None, Vec::new());
    let planned = destination.without_a_trace(|| {
        let (proposal, id) = propose(project, &destination, &mut folder)?;
        for units in proposal.runs().into_iter().filter(|_| !is_markdown) {
            steps.extend(destination.run("plan", json!({ "units": units }))?);
        }
        Ok((proposal, id))
    });
    let (proposal, id) = planned.map_err(|error| explained(error, &destination, folder.as_ref()))?;
    let ending = Ending::open_if(!proposal.left_out.is_empty());
    if is_markdown {
        let unfiled = Vec::from_iter(folder.iter().flat_map(LoadedFolder::unfiled));
        return output::raw(markdown::comment(&proposal, &unfiled, &id).as_bytes()).map(|()| ending);
    }
    output::table(&steps, &PLAN_COLUMNS)?;
    warn_of_left_out(&proposal);
    terminal::notice(&Error::notice(format!(
        "nothing is stored. To apply just this: syncunit apply --plan {id}"
    )));
    Ok(ending)
}

pub fn warn_of_left_out(proposal: &Proposal) {
    for unit in proposal.units_left_out() {
        let warning = Error::warning(format!("{} is left out", unit_name(unit)));
        terminal::warning(&warning.detail(terminal::for_the_command(unit.get("reason"))));
    }
}
