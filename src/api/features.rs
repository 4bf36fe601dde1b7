//! The set-up of capture and views, and what the install scripts call.

use engine::api::arguments::{entity, nothing, passed, rows, table, word};
use engine::api::set_up::new_origin;
use engine::api::{Call, Output};
use engine::error::Result;
use engine::features::capture;
use engine::features::views::set_up as views;
use engine::flow::queries::NewView;
use engine::session;
use engine::session::expression::StoredSettings;
use engine::words::{Access, Word};

pub fn add_view(call: &Call) -> Result<Output> {
    let view = NewView {
        entity: entity(call)?,
        query: call.required("query", Call::text)?,
        source: new_origin(call)?.server,
        key: call.texts("key")?.unwrap_or_default(),
        append: call.boolean("append")?.unwrap_or(false),
        table: None,
        search_path: Vec::new(),
        settings: StoredSettings::of_caller(),
    };
    views::add_view(&view).map(rows)
}

pub fn capture(call: &Call) -> Result<Output> {
    capture::set_up::start(call.text("entity")?.as_deref(), passed(call)?.flatten()).map(nothing)
}

pub fn stop_capture(call: &Call) -> Result<Output> {
    capture::set_up::stop(call.text("entity")?.as_deref()).map(nothing)
}

pub fn capture_script(call: &Call) -> Result<Output> {
    let stops = call.boolean("stop")?.unwrap_or(false);
    capture::set_up::script(call.text("entity")?.as_deref(), passed(call)?.flatten(), stops).map(rows)
}

pub fn drop_with_extension(call: &Call) -> Result<Output> {
    session::drop_with_extension(table(call)?);
    Ok(Output::Nothing)
}

pub fn spell_access(call: &Call) -> Result<Output> {
    Ok(Output::Text(word::<Access>(call)?.word().to_owned()))
}
