//! Set-up.

use crate::error::Result;
use crate::flow::set_up::options::{GivenEntityOptions, GivenTableOptions};
use crate::flow::set_up::references::Typed;
use crate::flow::set_up::register::NewEntity;
use crate::flow::set_up::schema::NewSchema;
use crate::flow::set_up::{mapping, options, references, register, schema, transfer, upkeep};
use crate::model::{ColumnMapping, Origin};
use crate::sql::Sql;
use crate::{catalog, flow};

use super::arguments::{column, entity, given, nothing, origin, passed, rows, table};
use super::call::{Call, Output};

pub fn new_origin(call: &Call) -> Result<Origin> {
    let Origin { server, schema, .. } = origin(call)?;
    Ok(Origin::new(server.filter(|name| !name.is_empty()), schema.filter(|name| !name.is_empty())))
}

pub fn folder_tables(call: &Call) -> Result<Output> {
    let tables = flow::folder::describe(call.text("entity")?.as_deref())?;
    Ok(Output::Json(serde_json::json!(tables)))
}

pub fn add_entity(call: &Call) -> Result<Output> {
    let entity = NewEntity {
        name: entity(call)?,
        origin: new_origin(call)?,
        main_table: call.table("main_table")?,
        children: call.tables("children")?,
        source_table: call.text("source_table")?,
        label: call.text("label")?,
        ignore: call.texts("ignore")?.unwrap_or_default(),
        scope: call.literal("scope")?,
        owns_rows: call.boolean("owns_rows")?,
    };
    register::add_entity(&entity).map(rows)
}

pub fn add_schema(call: &Call) -> Result<Output> {
    let new = NewSchema {
        schema: catalog::schema_name(&call.required("schema", Call::text)?)?,
        origin: new_origin(call)?,
        tables: call.tables("tables")?,
        exclude: call.tables("exclude")?.unwrap_or_default(),
        ignore: call.texts("ignore")?.unwrap_or_default(),
    };
    schema::add_schema(&new).map(rows)
}

pub fn suggest(call: &Call) -> Result<Output> {
    let schema = catalog::schema_name(&call.required("schema", Call::text)?)?;
    flow::set_up::suggest::suggest(&schema, &new_origin(call)?, call.tables("tables")?.as_deref())
        .map(Output::Json)
}

pub fn set_entity(call: &Call) -> Result<Output> {
    let options = GivenEntityOptions {
        origin: origin(call)?,
        children: call.tables("children")?,
        label: call.text("label")?,
        warnings: given(call)?,
        local_edits: passed(call)?,
        after_apply: call.text("after_apply")?,
        approvals: call.int("approvals")?,
    };
    options::set_entity(&entity(call)?, &options).map(nothing)
}

pub fn set_table(call: &Call) -> Result<Output> {
    let options = GivenTableOptions {
        key: call.texts("key")?,
        ignore: call.texts("ignore")?,
        insert_only: call.texts("insert_only")?,
        stamps: call.texts("stamps")?,
        fill: call.literal("fill")?.as_deref().map(upkeep::parse_fill).transpose()?,
        filter: call.text("filter")?,
        deletes: call.boolean("deletes")?,
        sequences: call.boolean("sequences")?,
        version_column: call.text("version_column")?,
        source_table: call.text("source_table")?,
        source_filter: call.text("source_filter")?,
        local_id: call.text("local_id")?,
        inserts: call.boolean("inserts")?,
        target: given(call)?,
    };
    let (entity, table) = (entity(call)?, table(call)?);
    options::set_table(&entity, table, &options).map(nothing)
}

pub fn map_column(call: &Call) -> Result<Output> {
    let (entity, table) = (entity(call)?, table(call)?);
    let mapping = ColumnMapping {
        expression: call.text("expression")?,
        dictionary: call.text("dictionary")?,
        settings: None,
    };
    mapping::map_column(&entity, table, &column(call)?, &mapping).map(nothing)
}

pub fn map_value(call: &Call) -> Result<Output> {
    let (dictionary, source_value) =
        (call.required("dictionary", Call::text)?, call.required("source_value", Call::text)?);
    mapping::map_value(&dictionary, source_value, call.text("value")?).map(nothing)
}

pub fn require_dictionaries(call: &Call) -> Result<Output> {
    catalog::require_dictionaries(&call.required("dictionaries", Call::texts)?).map(nothing)
}

pub fn export_config(call: &Call) -> Result<Output> {
    transfer::export(call.text("entity")?.as_deref()).map(Output::Json)
}

/// PostgreSQL reads the JSON, so that its faults are reported alike for both kinds of argument.
pub fn import_config_text(call: &Call) -> Result<Output> {
    let text = call.required("config", Call::text)?;
    let json = sql!("SELECT {text}::jsonb::text", text = Sql::text(text.trim_start_matches('\u{feff}')));
    transfer::import(&json.first_text()?.unwrap_or_default()).map(rows)
}

pub fn import_config(call: &Call) -> Result<Output> {
    transfer::import(&call.required("config", Call::literal)?).map(rows)
}

fn reference(call: &Call) -> Result<Typed> {
    Ok(Typed {
        from_table: call.required("from_table", Call::table)?,
        from_columns: call.required("from_columns", Call::texts)?,
        to_table: call.required("to_table", Call::table)?,
        to_columns: call.texts("to_columns")?.unwrap_or_default(),
        condition: call.text("condition")?.unwrap_or_default(),
        path: call.text("path")?.unwrap_or_default(),
        pattern: call.text("pattern")?.unwrap_or_default(),
    })
}

pub fn add_reference(call: &Call) -> Result<Output> {
    references::add_reference(reference(call)?).map(nothing)
}

pub fn remove_reference(call: &Call) -> Result<Output> {
    references::remove_reference(reference(call)?).map(nothing)
}

pub fn remove_entity(call: &Call) -> Result<Output> {
    register::remove_entity(&entity(call)?).map(nothing)
}

pub fn check(call: &Call) -> Result<Output> {
    flow::check::check(call.text("entity")?.as_deref()).map(rows)
}
