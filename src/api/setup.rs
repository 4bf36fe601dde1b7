//! Set-up.

use super::{given, origin, word};
use crate::error::Result;
use crate::flow::options::{self, EntityOptions, TableOptions};
use crate::flow::register::{self, NewEntity, NewSchema};
use crate::model::{ColumnMapping, ReferenceConfig};
use crate::pg::{self, Call, Output};
use crate::source::Origin;
use crate::words::{Access, Word};
use crate::{catalog, flow};

fn new_origin(call: &Call) -> Result<Origin> {
    let Origin { server, schema } = origin(call)?;
    Ok(Origin {
        server: server.filter(|name| !name.is_empty()),
        schema: schema.filter(|name| !name.is_empty()),
    })
}

pub fn add_entity(call: &Call) -> Result<Output> {
    let entity = NewEntity {
        name: call.required("entity", Call::text)?,
        origin: new_origin(call)?,
        main_table: call.table("main_table")?,
        children: call.tables("children")?,
        source_table: call.text("source_table")?,
        label: call.text("label")?,
        ignore: call.texts("ignore")?.unwrap_or_default(),
        scope: call.literal("scope")?,
        inserts: call.boolean("inserts")?,
    };
    register::add_entity(&entity).map(Output::Rows)
}

pub fn add_schema(call: &Call) -> Result<Output> {
    let schema = NewSchema {
        schema: catalog::schema_name(&call.required("schema", Call::text)?)?,
        origin: new_origin(call)?,
        tables: call.tables("tables")?,
        exclude: call.tables("exclude")?.unwrap_or_default(),
        ignore: call.texts("ignore")?.unwrap_or_default(),
    };
    register::add_schema(&schema).map(Output::Rows)
}

pub fn add_view(call: &Call) -> Result<Output> {
    let view = flow::views::NewView {
        entity: call.required("entity", Call::text)?,
        query: call.required("query", Call::text)?,
        source: new_origin(call)?.server,
        key: call.texts("key")?.unwrap_or_default(),
        append: call.boolean("append")?.unwrap_or(false),
        table: None,
    };
    flow::views::add_view(&view).map(Output::Rows)
}

pub fn set_entity(call: &Call) -> Result<Output> {
    let options = EntityOptions {
        origin: origin(call)?,
        children: call.tables("children")?,
        label: call.text("label")?,
        warnings: given(call)?,
        local_edits: given(call)?,
    };
    options::set_entity(&call.required("entity", Call::text)?, &options).map(|()| Output::Nothing)
}

pub fn set_table(call: &Call) -> Result<Output> {
    let options = TableOptions {
        key: call.texts("key")?,
        ignore: call.texts("ignore")?,
        insert_only: call.texts("insert_only")?,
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
    let (entity, table) = (call.required("entity", Call::text)?, call.required("table_name", Call::table)?);
    options::set_table(&entity, table, &options).map(|()| Output::Nothing)
}

pub fn map_column(call: &Call) -> Result<Output> {
    let (entity, table) = (call.required("entity", Call::text)?, call.required("table_name", Call::table)?);
    let mapping =
        ColumnMapping { expression: call.text("expression")?, dictionary: call.text("dictionary")? };
    flow::mapping::map_column(&entity, table, &call.required("column_name", Call::text)?, &mapping)
        .map(|()| Output::Nothing)
}

pub fn map_value(call: &Call) -> Result<Output> {
    let (dictionary, source_value) =
        (call.required("dictionary", Call::text)?, call.required("source_value", Call::text)?);
    flow::mapping::map_value(&dictionary, source_value, call.text("value")?).map(|()| Output::Nothing)
}

pub fn require_dictionaries(call: &Call) -> Result<Output> {
    catalog::require_dictionaries(&call.required("dictionaries", Call::texts)?).map(|()| Output::Nothing)
}

pub fn export_config(call: &Call) -> Result<Output> {
    flow::transfer::export(call.text("entity")?.as_deref()).map(Output::Json)
}

pub fn import_config(call: &Call) -> Result<Output> {
    flow::transfer::import(&call.required("config", Call::literal)?).map(Output::Rows)
}

fn reference(call: &Call, must_exist: bool) -> Result<ReferenceConfig> {
    let (from_table, to_table) =
        (call.required("from_table", Call::table)?, call.required("to_table", Call::table)?);
    let columns = |table: u32, typed: Vec<String>| match catalog::describe_one(table)?.spelled(&typed) {
        // A reference outlives its dropped column.
        Err(_) if !must_exist => Ok(typed),
        spelled => spelled,
    };
    Ok(ReferenceConfig {
        owner: flow::references::reference_owner(from_table, to_table)?,
        from_table,
        from_columns: columns(from_table, call.required("from_columns", Call::texts)?)?,
        to_table,
        to_columns: columns(to_table, call.texts("to_columns")?.unwrap_or_default())?,
    })
}

pub fn add_reference(call: &Call) -> Result<Output> {
    flow::references::add_reference(reference(call, true)?).map(|()| Output::Nothing)
}

pub fn remove_reference(call: &Call) -> Result<Output> {
    flow::references::remove_reference(&reference(call, false)?).map(|()| Output::Nothing)
}

pub fn remove_entity(call: &Call) -> Result<Output> {
    register::remove_entity(&call.required("entity", Call::text)?).map(|()| Output::Nothing)
}

pub fn capture(call: &Call) -> Result<Output> {
    flow::capture::start(call.text("entity")?.as_deref(), given(call)?).map(|()| Output::Nothing)
}

pub fn stop_capture(call: &Call) -> Result<Output> {
    flow::capture::stop(call.text("entity")?.as_deref()).map(|()| Output::Nothing)
}

pub fn capture_script(call: &Call) -> Result<Output> {
    let stops = call.boolean("stop")?.unwrap_or(false);
    flow::capture::script(call.text("entity")?.as_deref(), given(call)?, stops).map(Output::Rows)
}

pub fn check(call: &Call) -> Result<Output> {
    flow::check::check(call.text("entity")?.as_deref()).map(Output::Rows)
}

pub fn drop_with_extension(call: &Call) -> Result<Output> {
    pg::drop_with_extension(call.required("table_name", Call::table)?);
    Ok(Output::Nothing)
}

pub fn spell_access(call: &Call) -> Result<Output> {
    Ok(Output::Text(word::<Access>(call)?.word().to_owned()))
}
