//! The tasks that write. Each is the call that the command's verb of the same name makes.

use engine::error::{Code, Error, Result};
use engine::flow::screen::{NamedUnits, ScreenQuestion};
use engine::report::unit_name;
use engine::sql::Sql;
use serde_json::json;

use super::client::Client;
use crate::options::UnitNames;
use crate::records::Record;
use crate::screen::links;
use crate::screen::problem::Problem;
use crate::screen::task::{Action, Answer, Decision};
use crate::units::{self, IS_OPEN};

fn done(path: String, said: &str) -> Result<Answer> {
    Ok(Answer::Done { path, said: said.to_owned() })
}

/// Does the action. If that fails, the problem names the units of which the engine gives only the ids.
pub fn attempt(client: &Client, action: Action) -> std::result::Result<Answer, Problem> {
    let run = match &action {
        Action::Apply(Decision { run, .. }) => Some(sql!("SELECT {run}::int8", run)),
        Action::Undo(apply) => {
            Some(sql!("SELECT run_id FROM syncunit.apply WHERE apply_id = {apply}", apply))
        }
        _ => None,
    };
    act(client, action).map_err(|error| {
        let mut problem = Problem::from(error);
        let names = |run: Sql| {
            let run = client.as_the_person(|| run.first_int())?.unwrap_or_default();
            let named: NamedUnits = client.ask(run, &ScreenQuestion::Names(problem.mentioned_units()))?;
            Ok(named
                .graph
                .units
                .values()
                .map(|unit| unit_name(unit, Some(links::unit(run, unit.id))).0)
                .collect())
        };
        problem.units =
            run.and_then(|run| client.destination.transaction(|| names(run)).ok()).unwrap_or_default();
        problem
    })
}

fn act(client @ Client { project, destination }: &Client, action: Action) -> Result<Answer> {
    match action {
        Action::Compare { entity } => {
            let entity = destination.transaction(|| project.import_set_up(destination, entity))?;
            let found = project.call_with_source(destination, "compare", json!({ "entity": entity }))?;
            let last = || destination.call("last_run", json!({})).map(|last| last[0].number("last_run"));
            let run = found.first().map_or_else(last, |unit| Ok(unit.number("run_id")))?;
            done(links::run(run), "The compare is done. It has changed none of your data.")
        }
        Action::Settle { run, unit, keep, value } => {
            let (changes, columns) = value.map(|(change, column)| ([change], [column])).unzip();
            destination.call(
                "settle",
                json!({ "units": [unit], "keep": keep, "columns": columns, "changes": changes }),
            )?;
            done(links::unit(run, unit), "Your choice is saved. It takes effect when the unit is applied.")
        }
        Action::Approve(decision) => {
            destination.transaction(|| decide(client, "approve", &decision))?;
            done(links::review(decision.run, &decision.units), "Your approval is recorded.")
        }
        Action::Apply(decision) => {
            let outcomes = destination.transaction(|| decide(client, "apply", &decision))?;
            written(
                &outcomes,
                "The changes are applied.",
                "These units were applied already, so nothing was written.",
            )
        }
        Action::Undo(apply) => written(
            &destination.call("undo", json!({ "apply_id": apply }))?,
            "The apply is undone.",
            "There was nothing to undo.",
        ),
    }
}

fn written(outcomes: &[Record], said: &str, if_none: &str) -> Result<Answer> {
    match outcomes.first() {
        Some(unit) => done(links::apply(unit.number("apply_id")), said),
        None => done("/applies".to_owned(), if_none),
    }
}

/// Calls the function for the units that the review has shown, and fails unless the run is still as the person has seen it. The
/// check comes second, so that no choice can slip in between the two.
fn decide(
    client: &Client,
    function: &str,
    Decision { run, units, version, comment }: &Decision,
) -> Result<Vec<Record>> {
    let open = sql!(
        "SELECT unit_id::text FROM syncunit.unit WHERE unit_id = ANY ({units}) AND {IS_OPEN}",
        units = Sql::ints(units.iter().copied()),
        IS_OPEN
    );
    let names = UnitNames { names: open.column_of_texts()?, all: false };
    let units = units::find(client.project, &client.destination, function, &names)?;
    let result = client.destination.run(function, json!({ "units": units, "comment": comment }))?;
    if client.ask::<String>(*run, &ScreenQuestion::Version)? != *version {
        return Err(Error::new(
            Code::SerializationFailure,
            "someone has settled a conflict or undone an apply of this run since you opened the review",
        ));
    }
    Ok(result)
}
