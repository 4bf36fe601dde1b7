//! The tasks that write. Each is the call that the command's verb of the same name makes.

use engine::error::{Code, Error, Result};
use engine::flow::screen::ScreenQuestion;
use engine::sql::Sql;
use serde_json::json;

use super::client::Client;
use crate::options::UnitNames;
use crate::records::Record;
use crate::screen::links;
use crate::screen::task::{Action, Answer, Decision};
use crate::units;

fn done(path: String, said: &str) -> Result<Answer> {
    Ok(Answer::Done { path, said: said.to_owned() })
}

pub fn act(client @ Client { project, destination }: &Client, action: Action) -> Result<Answer> {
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
            let is_open = sql!(
                "SELECT FROM syncunit.unit WHERE unit_id = ANY ({units}) HAVING bool_and(status = 'applied') IS NOT TRUE",
                units = Sql::ints(decision.units.iter().copied())
            );
            let outcomes = destination.transaction(|| {
                if is_open.exists()? { decide(client, "apply", &decision) } else { Ok(Vec::new()) }
            })?;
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

/// Calls the function, and fails unless the run is still settled as the person has seen it. The check comes second, so that no
/// choice can slip in between the two.
fn decide(
    client: &Client,
    function: &str,
    Decision { run, units, choices, comment }: &Decision,
) -> Result<Vec<Record>> {
    let names = UnitNames { names: units.iter().map(i64::to_string).collect(), all: false };
    let units = units::find(client.project, &client.destination, function, &names)?;
    let result = client.destination.run(function, json!({ "units": units, "comment": comment }))?;
    if client.ask::<String>(*run, &ScreenQuestion::Choices)? != *choices {
        return Err(Error::new(
            Code::SerializationFailure,
            "someone has settled a conflict of this run since you opened the review",
        ));
    }
    Ok(result)
}
