//! A tree of servers.

use engine::catalog;
use engine::error::Result;
use engine::features::tree;

use engine::api::arguments::{entity, given, nothing, rows, word};
use engine::api::{Call, Output};

fn node(call: &Call) -> Result<String> {
    call.required("node", Call::text)
}

pub fn add_node(call: &Call) -> Result<Output> {
    let server = call.text("server")?.map(|name| catalog::server_name(&name)).transpose()?;
    tree::add_node(&node(call)?, call.text("parent")?.as_deref(), server.as_deref(), call.role("login")?)
        .map(nothing)
}

pub fn set_node(call: &Call) -> Result<Output> {
    tree::set_node(&node(call)?).map(nothing)
}

pub fn remove_node(call: &Call) -> Result<Output> {
    tree::remove_node(&node(call)?).map(nothing)
}

pub fn route(call: &Call) -> Result<Output> {
    set_route(call, None)
}

pub fn route_with_limit(call: &Call) -> Result<Output> {
    set_route(call, call.bigint("max_deletes")?)
}

fn set_route(call: &Call, max_deletes: Option<i64>) -> Result<Output> {
    call.required("direction", Call::text)?;
    let (entity, node_column) = (entity(call)?, call.text("node_column")?);
    tree::route(&entity, word(call)?, node_column.as_deref(), given(call)?, max_deletes).map(nothing)
}

pub fn remove_route(call: &Call) -> Result<Output> {
    tree::remove_route(&entity(call)?).map(nothing)
}

pub fn export(call: &Call) -> Result<Output> {
    tree::export(&node(call)?, call.int("max_bytes")?).map(Output::Bytes)
}

pub fn import(call: &Call) -> Result<Output> {
    tree::import(call.required("bundle", Call::bytes)?).map(rows)
}

pub fn answer(call: &Call) -> Result<Output> {
    tree::answer(call.required("bundle", Call::bytes)?, call.required("max_bytes", Call::int)?)
        .map(Output::Bytes)
}

pub fn exchange_round(call: &Call) -> Result<Output> {
    tree::exchange_round(&node(call)?, word(call)?, call.required("is_first", Call::boolean)?)
        .map(Output::Bool)
}

pub fn start_repair(call: &Call) -> Result<Output> {
    tree::start_repair(&node(call)?).map(Output::Bool)
}

pub fn lift_ranges(_: &Call) -> Result<Output> {
    tree::lift_ranges().map(nothing)
}

pub fn resolve(call: &Call) -> Result<Output> {
    call.required("keep", Call::text)?;
    tree::resolve(call.required("conflict_id", Call::bigint)?, word(call)?).map(nothing)
}
