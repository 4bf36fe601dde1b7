//! The verbs that write a user's tables, and the log of that.

use engine::error::{Code, Error, Result};
use engine::model::Folder;
use engine::sql::Sql;
use itertools::Itertools;
use serde_json::json;

use super::ending::Ending;
use super::plan::{PLAN_COLUMNS, explained, needs_units, propose, warn_of_left_out};
use super::review::with_units;
use crate::destination::Destination;
use crate::options::{Pick, Undo};
use crate::project::Project;
use crate::records::Record;
use crate::wire::DEFERRED_HINT;
use crate::{output, plan_id, terminal, units};

/// How many of a plan's changes are shown before the question.
const SHOWN_CHANGES: usize = 50;

const OUTCOME_COLUMNS: [&str; 8] =
    ["unit_id", "entity", "key", "outcome", "inserts", "updates", "deletes", "reason"];

const LOG_COLUMNS: [(&str, &str); 14] = [
    ("apply_id", "bigint"),
    ("applied_at", "timestamptz(0)"),
    ("applied_by", "text"),
    ("run_id", "bigint"),
    ("entities", "text[]"),
    ("inserts", "bigint"),
    ("updates", "bigint"),
    ("deletes", "bigint"),
    ("cascaded", "bigint"),
    ("undoes", "bigint"),
    ("can_undo", "boolean"),
    ("side_writes", "jsonb"),
    ("comment", "text"),
    ("approvals", "jsonb"),
];

/// `rest` follows the query's FROM.
fn applies(destination: &Destination, rest: Sql) -> Result<Vec<Record>> {
    let columns = Sql::list(LOG_COLUMNS.map(|column| column.0));
    destination.query(&LOG_COLUMNS, &sql!("SELECT {columns} FROM syncunit.apply {rest}", columns, rest))
}

fn apply_of(destination: &Destination, id: i64) -> Result<Option<Record>> {
    Ok(applies(destination, sql!("WHERE apply_id = {id}", id))?.pop())
}

fn ending(outcomes: &[Record]) -> Ending {
    Ending::open_if(outcomes.iter().any(|unit| !["applied", "unchanged"].contains(&unit.get("outcome"))))
}

fn show(outcomes: &[Record]) -> Result<Ending> {
    output::table(outcomes, &OUTCOME_COLUMNS)?;
    terminal::tell(&match outcomes.first().map(|unit| unit.get("apply_id")) {
        Some(id) => format!("This is apply {id}. To take it back: syncunit undo {id}"),
        None => "There was nothing to apply.".to_owned(),
    });
    Ok(ending(outcomes))
}

pub fn apply(
    project: &Project,
    pick: &Pick,
    on_stale: Option<String>,
    max_deletes: Option<u64>,
    comment: Option<String>,
) -> Result<Ending> {
    let (destination, mut arguments) = (project.connect_to_runs()?, json!(pick));
    // The names are looked up once, so that a compare in between cannot change what the answer means.
    let plan = destination.transaction(|| {
        let units = units::find(project, &destination, "apply", &pick.units)?;
        limit_deletes(&destination, &units, max_deletes, project.options.yes && pick.units.has_wildcard())?;
        arguments["units"] = json!(units);
        if project.options.yes {
            return Ok(None);
        }
        // A plan knows no `on_stale`, and may fail on a stale unit that the apply is to skip or overwrite.
        match engine::session::subtransaction(|| destination.run("plan", arguments.clone()))? {
            Err(error)
                if on_stale.as_deref().is_some_and(|it| it != "error")
                    && error.message.ends_with("is stale") =>
            {
                terminal::warning(&error);
                Ok(None)
            }
            plan => plan.map(Some),
        }
    })?;
    let count = arguments["units"].as_array().map_or(0, Vec::len);
    if count > 0 && !project.options.yes && !project.confirm(&question(plan.as_deref(), count))? {
        return Ok(Ending::Open);
    }
    (arguments["on_stale"], arguments["comment"]) = (json!(on_stale), json!(comment));
    show(&destination.call("apply", arguments)?)
}

/// Fails if the units delete more rows than `most`. A file that is cut short looks just like one from which rows were taken, so
/// units of a folder that nobody has seen may delete none, unless a number is given.
fn limit_deletes(
    destination: &Destination,
    units: &[i64],
    most: Option<u64>,
    are_unseen: bool,
) -> Result<()> {
    if most.is_none() && !are_unseen {
        return Ok(());
    }
    let deletes = sql!(
        "SELECT sum(deletes) FROM syncunit.unit JOIN syncunit.run USING (run_id)
         WHERE unit_id = ANY ({units}) AND ({any_source} OR starts_with(sources[1], {folder}))",
        units = Sql::ints(units.iter().copied()),
        any_source = most.is_some(),
        folder = Sql::text(&format!("{}\"", Folder::PREFIX))
    );
    match destination.query(&[("deletes", "bigint")], &deletes)?[0].number("deletes") {
        deletes if deletes as u64 <= most.unwrap_or(0) => Ok(()),
        deletes => Err(Error::new(
            Code::IntegrityConstraintViolation,
            format!("the units would delete {deletes} of the destination's rows"),
        )
        .detail(
            most.map_or("A file may be cut short.".to_owned(), |most| format!("That is more than {most}.")),
        )
        .hint(format!("See syncunit plan --all, and if that is intended pass --max-deletes {deletes}."))),
    }
}

/// Compares, and applies all that can be if that is the plan with this id. The apply's stale check covers the time since the compare.
pub fn apply_plan(project: &Project, id: &str, comment: Option<String>) -> Result<Ending> {
    if !plan_id::has_the_form(id) {
        return Err(
            Error::invalid("--plan is no plan's id").hint("Pass the 32 digits that syncunit plan prints.")
        );
    }
    let (destination, mut folder) = (project.connect_to_a_set_up()?, None);
    let proposed = destination.transaction(|| propose(project, &destination, &mut folder));
    let (proposal, found) = proposed.map_err(|error| explained(error, &destination, folder.as_ref()))?;
    let [inserts, updates, deletes] = proposal.counts();
    let counts = format!("insert {inserts}, update {updates}, delete {deletes}");
    if found != id {
        let detail = match proposal.picked.is_empty() {
            true => "Nothing can be written now. If the plan was applied already, syncunit log shows that."
                .to_owned(),
            false => {
                format!("The source or the destination has changed since. The rows are now to {counts}.")
            }
        };
        return Err(Error::unready(
            "the changes are no longer those that were planned, so nothing was applied",
        )
        .detail(detail)
        .hint("Review syncunit plan, and pass the id that it prints."));
    }
    warn_of_left_out(&proposal);
    if !proposal.picked.is_empty() && !project.confirm(&format!("Rows to {counts}, as planned. Apply?"))? {
        return Ok(Ending::Open);
    }
    let apply = |units| destination.run("apply", json!({ "units": units, "comment": comment }));
    let outcomes = destination.transaction(|| proposal.runs().into_iter().map(apply).flatten_ok().collect());
    let outcomes: Vec<_> = outcomes.map_err(|error| match error.hint.as_deref() {
        Some(hint) if hint.contains(" => ") => {
            error.hint("Nothing was applied. Remove the cause, and plan again.")
        }
        _ => error,
    })?;
    Ok(show(&outcomes)?.max(Ending::open_if(!proposal.left_out.is_empty())))
}

fn question(plan: Option<&[Record]>, units: usize) -> String {
    let Some(plan) = plan else { return format!("Apply {units} units?") };
    let (shown, more) = plan.split_at(plan.len().min(SHOWN_CHANGES));
    let more = if more.is_empty() {
        String::new()
    } else {
        format!(" ... and {} more, which syncunit plan shows\n", more.len())
    };
    let written =
        plan.iter().filter(|change| change.cell("step").is_some()).map(|change| change.get("op")).counts();
    let counts =
        ["insert", "update", "delete"].map(|op| format!("{op} {}", written.get(op).unwrap_or(&0))).join(", ");
    format!("{}{more}Rows to {counts}. Apply?", output::table_text(shown, &PLAN_COLUMNS))
}

pub fn rehearse(project: &Project, pick: &Pick) -> Result<Ending> {
    if pick.units.is_empty() {
        return Err(needs_units("--rehearse needs"));
    }
    let destination = project.connect_to_runs()?;
    let (outcomes, applied) = destination.rehearsal(|| {
        let outcomes = with_units(project, &destination, "apply", &pick.units, json!(pick))?;
        engine::session::with_caller_settings(|_| true, || sql!("SET CONSTRAINTS ALL IMMEDIATE").run())
            .map_err(|error| error.or_hint(DEFERRED_HINT))?;
        let applied =
            outcomes.first().map(|unit| apply_of(&destination, unit.number("apply_id"))).transpose()?;
        Ok((outcomes, applied.flatten()))
    })?;
    output::table(&outcomes, &OUTCOME_COLUMNS)?;
    if let Some(written) = applied.as_ref().map(|it| it.get("side_writes")).filter(|it| *it != "[]") {
        terminal::notice(&Error::notice("triggers would also write these tables").detail(written));
    }
    terminal::tell("This was a rehearsal, and is rolled back. Only sequences may have moved on.");
    Ok(ending(&outcomes))
}

pub fn undo(project: &Project, options: &Undo) -> Result<Ending> {
    let (destination, id) = (project.connect_to_runs()?, options.apply_id);
    if !project.options.yes {
        let applied = destination.transaction(|| apply_of(&destination, id))?;
        let applied = applied.ok_or_else(|| {
            Error::new(Code::UndefinedObject, format!("apply {id} does not exist")).hint("Run syncunit log.")
        })?;
        if !project
            .confirm(&format!("{}Undo it?", output::table_text(&[applied], &LOG_COLUMNS.map(|it| it.0))))?
        {
            return Ok(Ending::Open);
        }
    }
    show(&destination.call("undo", json!(options))?)
}

pub fn log(project: &Project, limit: u32) -> Result<Ending> {
    let destination = project.connect_to_runs()?;
    let applied = destination
        .transaction(|| applies(&destination, sql!("ORDER BY apply_id DESC LIMIT {limit}", limit)))?;
    output::table(&applied, &LOG_COLUMNS.map(|it| it.0)).map(|()| Ending::Done)
}
