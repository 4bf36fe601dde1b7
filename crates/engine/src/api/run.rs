//! Compare, review and apply.

use crate::error::{Code, Error, Result};
use crate::flow;
use crate::flow::compare::verify::Verify;
use crate::model::Pick;

use super::arguments::{entity, nothing, origin, required_word, rows, word};
use super::call::{Call, Output};

fn pick(call: &Call) -> Result<Pick> {
    Ok(Pick {
        units: call.ids("units")?.unwrap_or_default(),
        pull: word(call)?,
        on_blocked: word(call)?,
        on_stale: word(call)?,
        withheld: Vec::new(),
        within: None,
        except_changes: call.ids("except_changes")?.unwrap_or_default(),
    })
}

pub fn compare(call: &Call) -> Result<Output> {
    flow::compare::compare(
        call.text("entity")?.as_deref(),
        call.literal("keys")?.as_deref(),
        &origin(call)?,
        word(call)?,
    )
    .map(rows)
}

pub fn verify(call: &Call) -> Result<Output> {
    let options = Verify {
        method: word(call)?,
        origin: origin(call)?,
        max_keys: call.int("max_keys")?.unwrap_or(10),
        recheck: call.literal("recheck")?,
    };
    flow::compare::verify::verify(call.text("entity")?.as_deref(), &options).map(rows)
}

pub fn diff(call: &Call) -> Result<Output> {
    flow::review::diff(&pick(call)?).map(rows)
}

pub fn plan(call: &Call) -> Result<Output> {
    flow::review::plan(&pick(call)?).map(rows)
}

pub fn script(call: &Call) -> Result<Output> {
    flow::review::script(&pick(call)?, call.boolean("reverse")?.unwrap_or(false)).map(rows)
}

pub fn report(call: &Call) -> Result<Output> {
    flow::report::report(call.required("run_id", Call::bigint)?, call.ids("units")?.as_deref())
        .map(Output::Text)
}

pub fn screen(call: &Call) -> Result<Output> {
    flow::screen::answer(call.required("run_id", Call::bigint)?, &call.required("question", Call::text)?)
        .map(Output::Text)
}

pub fn graph(call: &Call) -> Result<Output> {
    flow::report::graph(&call.ids("units")?.unwrap_or_default(), word(call)?).map(Output::Text)
}

pub fn last_run(call: &Call) -> Result<Output> {
    flow::review::last_run(call.text("entity")?.as_deref()).map(Output::Int)
}

pub fn settle(call: &Call) -> Result<Output> {
    let (units, columns) = (call.ids("units")?.unwrap_or_default(), call.texts("columns")?);
    flow::base::settle::settle(
        units,
        required_word(call)?,
        columns.as_deref(),
        call.ids("changes")?.as_deref(),
    )
    .map(rows)
}

pub fn set_base(call: &Call) -> Result<Output> {
    flow::base::set::set_base(&entity(call)?, required_word(call)?, &origin(call)?).map(nothing)
}

pub fn move_base(call: &Call) -> Result<Output> {
    let text = |name| call.required(name, Call::text);
    let arguments = [text("entity")?, text("table_name")?, text("origin")?, text("layout")?, text("moves")?];
    flow::base::moves::move_base(arguments, false).map(nothing)
}

/// A comment is copied for each approved unit, and stays in the audit trail for good.
fn comment(call: &Call) -> Result<Option<String>> {
    const MOST_BYTES: usize = 2000;
    match call.text("comment")? {
        Some(long) if long.len() > MOST_BYTES => {
            Err(Error::new(Code::ProgramLimitExceeded, format!("the comment has over {MOST_BYTES} bytes"))
                .hint("Link to a longer text."))
        }
        comment => Ok(comment.filter(|text| !text.is_empty())),
    }
}

pub fn approve(call: &Call) -> Result<Output> {
    flow::apply::approval::approve(call.ids("units")?.unwrap_or_default(), comment(call)?.as_deref())
        .map(nothing)
}

pub fn apply(call: &Call) -> Result<Output> {
    flow::apply::apply(&pick(call)?, comment(call)?.as_deref()).map(rows)
}

pub fn undo(call: &Call) -> Result<Output> {
    flow::apply::undo::undo(call.required("apply_id", Call::bigint)?, word(call)?, word(call)?).map(rows)
}

pub fn export_units(call: &Call) -> Result<Output> {
    flow::release::export_units(call.ids("units")?.unwrap_or_default()).map(Output::Bytes)
}

pub fn import_units(call: &Call) -> Result<Output> {
    flow::release::import_units(call.required("bundle", Call::bytes)?).map(rows)
}

pub fn calls(_: &Call) -> Result<Output> {
    flow::progress::calls().map(rows)
}
