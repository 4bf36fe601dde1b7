//! `syncunit_suggest`: proposes a set-up as the JSON that `syncunit_import_config` reads, with a `why` beside each choice.

mod columns;
mod instances;

use std::collections::{BTreeMap, BTreeSet};

use columns::Choices;
use instances::EntityGuesses;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::model::{Config, Origin};
use crate::seam::TableOid;
use crate::session::Snapshot;
use crate::survey::{Likely, Survey};
use crate::{catalog, session};

/// Suggests a set-up for a schema. `listed` narrows it to these tables and those that belong to them.
pub fn suggest(schema: &str, origin: &Origin, listed: Option<&[TableOid]>) -> Result<Value> {
    if origin.is_none() {
        return Err(
            Error::invalid("a suggestion needs a source to look at").hint("Pass source or source_schema.")
        );
    }
    let config = catalog::load(session::current_role())?;
    let all = catalog::in_schema(schema)?
        .into_iter()
        .chain(listed.into_iter().flatten().copied())
        .unique()
        .collect_vec();
    listed.map(super::members::admit).transpose()?;
    Survey::run(&config, origin, &all, |survey| {
        Snapshot::pin(|| proposal(survey, &config, origin, &all, listed))
    })
}

/// The tables that the suggestion leaves out, each with the reason.
fn left_out(
    survey: &Survey,
    config: &Config,
    all: &[TableOid],
    listed: &[TableOid],
) -> Result<BTreeMap<TableOid, String>> {
    let mut left_out = survey.production_tables(|table| listed.contains(&table))?;
    let owners = catalog::owner_of_table(all)?;
    for &table in all {
        let why = match (config.table(table), survey.tables.get(&table)) {
            (Some(known), _) => format!("it is already in entity \"{}\"", known.entity),
            _ if owners.contains_key(&table) => "it is in an entity of another role".to_owned(),
            (_, None) => "it is not at the source".to_owned(),
            (_, Some(sides)) if !sides.iter().all(|side| side.readable) => {
                "one side does not let you read it".to_owned()
            }
            (_, Some([here, _])) if here.columns.is_empty() => "it has no columns".to_owned(),
            _ => continue,
        };
        left_out.insert(table, why);
    }
    Ok(left_out)
}

fn proposal(
    survey: &Survey,
    config: &Config,
    origin: &Origin,
    all: &[TableOid],
    listed: Option<&[TableOid]>,
) -> Result<Value> {
    let mut left_out = left_out(survey, config, all, listed.unwrap_or_default())?;
    let free: BTreeSet<_> = all.iter().copied().filter(|table| !left_out.contains_key(table)).collect();
    let instances = EntityGuesses::find(survey, &free)?;
    let mut families = Vec::new();
    for family in instances.families(&free) {
        let why = match listed {
            Some(listed) => {
                (!family.iter().any(|table| listed.contains(table))).then_some("it is not listed")
            }
            None => (survey.has_rows(family[0])? == [Some(false); 2])
                .then_some("neither side has rows in it, so nothing tells who fills it"),
        };
        match why {
            Some(why) => left_out.extend(family.into_iter().map(|table| (table, why.to_owned()))),
            None => families.push(family),
        }
    }
    let is_first_load = free.iter().try_fold(true, |is_empty, &table| {
        Ok::<_, Error>(is_empty && survey.has_rows(table)?[0] == Some(false))
    })?;
    let triggers = catalog::triggers(families.iter().flatten().copied())?;
    let choose =
        |&table: &TableOid| Ok((table, Choices::of(survey, table, triggers.get(&table), is_first_load)?));
    let choices: BTreeMap<_, _> = families.iter().flatten().map(choose).collect::<Result<_>>()?;
    let id_tables = choices.iter().filter(|it| it.1.has_local_id()).map(|it| *it.0).collect_vec();
    let (mut entities, mut references, mut doubtful) = (Vec::new(), Vec::new(), Vec::new());
    for family in families.iter().sorted_by_key(|family| &survey.here(family[0]).name) {
        let (main, mut tables) = (survey.here(family[0]), Vec::new());
        for &table in family {
            tables.push(choices[&table].to_json(&session::table_name(table)?, instances.why(table)));
            for likely in
                survey.likely_references(table, &id_tables, |column| choices[&table].copies(column))?
            {
                match likely.is_doubtful {
                    true => doubtful.push(json!({"call": likely.call(survey), "why": likely.why})),
                    false => references.push(reference(likely)?),
                }
            }
        }
        let is_taken = catalog::exact_entity(&main.name.name)?.is_some();
        let name = if is_taken {
            format!("{}.{}", main.name.schema, main.name.name)
        } else {
            main.name.name.clone()
        };
        let label = columns::label(main).or_else(|| columns::any_text(main));
        let why = label.map(|_| json!({"label": "it is the column that looks most like a name"}));
        entities.push(without_nulls(json!({
            "entity": name, "source": origin.server, "source_schema": origin.schema, "label": label, "tables": tables, "why": why
        })));
    }
    // References from the tables that are left out are only listed as doubtful. Declaring one keeps a release from
    // deleting what production's rows use, which is wrong if the table is only a log.
    let is_readable =
        |table: &&TableOid| survey.tables.get(table).is_some_and(|sides| sides.iter().all(|it| it.readable));
    for &table in left_out.keys().filter(is_readable).filter(|&&table| config.table(table).is_none()) {
        for likely in survey.likely_references(table, &id_tables, |_| true)? {
            let why = format!("{}; declared, it blocks the delete of a row that this table uses", likely.why);
            doubtful.push(json!({"call": likely.call(survey), "why": why}));
        }
    }
    let left_out: BTreeMap<_, _> = left_out
        .into_iter()
        .map(|(table, why)| Ok((session::table_name(table)?, why)))
        .collect::<Result<_>>()?;
    Ok(
        json!({"version": super::transfer::VERSION, "entities": entities, "references": references, "why": {"left_out": left_out, "doubtful_references": doubtful}}),
    )
}

fn reference(
    Likely { table, column, target, target_column, condition, path, pattern, why, .. }: Likely,
) -> Result<Value> {
    let [condition, path, pattern] =
        [condition, path, pattern].map(|text| Some(text).filter(|text| !text.is_empty()));
    Ok(without_nulls(json!({
        "from_table": session::table_name(table)?, "from_columns": [column], "to_table": session::table_name(target)?,
        "to_columns": [target_column], "condition": condition, "path": path, "pattern": pattern, "why": why
    })))
}

fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}
