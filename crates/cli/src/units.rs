//! Finds the units that a user names: by id, or by entity and label or key.

use engine::error::{Code, Error, Result};
use engine::sql::Sql;
use itertools::Itertools;

use crate::destination::Destination;
use crate::options::UnitNames;
use crate::project::Project;
use crate::records::Record;

const COLUMNS: [(&str, &str); 3] = [("unit_id", "bigint"), ("key", "jsonb"), ("label", "text")];

/// The units that are still to be applied, or would be but for a block.
pub const IS_OPEN: &str = "status NOT IN ('kept', 'applied')";

fn ids(units: &[Record]) -> Vec<i64> {
    units.iter().map(|unit| unit.number("unit_id")).collect()
}

/// Whether an `entity` is the set-up file's. Without a file, all are.
pub fn is_ours(project: &Project) -> Sql {
    match project.entities() {
        names if names.is_empty() => sql!("true"),
        names => sql!("entity = ANY ({names})", names = Sql::texts(&names)),
    }
}

/// The query for the last run of the set-up file. Other files may share the destination.
pub fn last_run(project: &Project) -> Sql {
    sql!(
        "SELECT max(run_id) FROM syncunit.run, unnest(entities) entity WHERE {is_ours}",
        is_ours = is_ours(project)
    )
}

/// The units to pass to `function`. It runs in the transaction that is open.
pub fn find(
    project: &Project,
    destination: &Destination,
    function: &str,
    UnitNames { names, all }: &UnitNames,
) -> Result<Vec<i64>> {
    // A release is usually made of what has been applied and tried.
    let any = if function == "export_units" { sql!("status <> 'kept'") } else { sql!(IS_OPEN) };
    let one = |name: &String| name.parse().map_or_else(|_| named(destination, name, &any), |id| Ok(vec![id]));
    let found = if *all {
        let wanted = sql!("{any} AND {is_ours}", any, is_ours = is_ours(project));
        ids(&destination.query(&COLUMNS, &units(last_run(project), wanted))?)
    } else {
        names.iter().map(one).flatten_ok().try_collect()?
    };
    if let Some(file) = &project.file
        && ["apply", "plan", "script"].contains(&function)
        && !destination.has_extension()
    {
        file.require_current(&found)?;
    }
    Ok(found)
}

fn units(run: Sql, condition: Sql) -> Sql {
    sql!(
        "SELECT unit_id, key, label FROM syncunit.unit WHERE run_id = ({run}) AND {condition} ORDER BY 1",
        run,
        condition
    )
}

/// A name means the entity's unit in the last run of that entity. `any` says which units `*` means.
fn named(destination: &Destination, name: &str, any: &Sql) -> Result<Vec<i64>> {
    let missing = |message: String| Error::new(Code::UndefinedObject, message);
    let Some((typed, instance)) = name.split_once(':') else {
        return Err(Error::invalid(format!("\"{name}\" names no unit"))
            .hint("Write a unit's id, ENTITY:LABEL, ENTITY:KEY or 'ENTITY:*'."));
    };
    let known =
        destination.query(&[("entity", "text")], &sql!("SELECT entity FROM syncunit.entity ORDER BY 1"))?;
    let known = || known.iter().map(|record| record.get("entity"));
    let entity = engine::words::meant(typed, known()).map_err(|miss| {
        missing(format!("entity \"{typed}\" does not exist"))
            .hint(miss.hint(|| format!("The entities are: {}.", engine::words::listed(known()))))
    })?;
    let (entity, text) = (Sql::text(entity), Sql::text(instance));
    let key = match serde_json::from_str::<serde_json::Map<_, _>>(instance) {
        Ok(_) => sql!("key = {text}::jsonb", text),
        Err(_) => sql!("{text} = ALL (SELECT value FROM jsonb_each_text(key)) AND key <> '{}'", text),
    };
    let wanted = if instance == "*" { any.clone() } else { sql!("(label = {text} OR {key})", text, key) };
    let run = sql!("SELECT max(run_id) FROM syncunit.run WHERE {entity} = ANY (entities)", entity);
    let found =
        destination.query(&COLUMNS, &units(run, sql!("entity = {entity} AND {wanted}", entity, wanted)))?;
    match found.len() {
        _ if instance == "*" => Ok(ids(&found)),
        1 => Ok(ids(&found)),
        0 => Err(missing(format!("the last compare has found no unit \"{name}\""))
            .hint("Run syncunit compare, which lists the units.")),
        _ => {
            let shown = found
                .iter()
                .take(10)
                .map(|it| format!("{} has the key {}", it.get("unit_id"), it.get("key")))
                .join(", ");
            Err(Error::invalid(format!("\"{name}\" names {} units", found.len()))
                .detail(format!("Unit {shown}."))
                .hint("Pass the id of one."))
        }
    }
}
