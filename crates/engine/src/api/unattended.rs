//! Syncs and retention.

use crate::error::{Error, Result};
use crate::flow;
use crate::flow::retention;
use crate::flow::sync::{Options, bulk};

use super::arguments::{nothing, origin, rows};
use super::call::{Call, Output};

fn options(call: &Call) -> Result<Options> {
    let max_deletes = call.bigint("max_deletes")?;
    if let Some(negative @ ..0) = max_deletes {
        return Err(Error::out_of_range(
            "max_deletes",
            negative,
            "Pass the most rows that an entity may lose, or leave it out.",
        ));
    }
    let origin = origin(call)?;
    // A file that is cut short looks just like one from which rows were taken.
    let max_deletes = max_deletes.or(origin.folder.as_ref().map(|_| 0));
    Ok(Options { max_deletes, keep_undo: call.boolean("keep_undo")?.unwrap_or(true), origin })
}

pub fn sync(call: &Call) -> Result<Output> {
    flow::sync::sync(&call.required("entity", Call::text)?, options(call)?).map(rows)
}

pub fn batches(call: &Call) -> Result<Output> {
    flow::sync::batch_names(&call.required("entity", Call::text)?).map(rows)
}

pub fn sync_batch(call: &Call) -> Result<Output> {
    flow::sync::sync_named(&call.required("entities", Call::texts)?, options(call)?).map(rows)
}

pub fn bulk_step(call: &Call) -> Result<Output> {
    let commit_every = call.bigint("commit_every")?.unwrap_or(bulk::COMMIT_EVERY);
    if commit_every < 1 {
        return Err(Error::out_of_range(
            "commit_every",
            commit_every,
            "Pass how many rows a transaction is to write.",
        ));
    }
    let (entity, state) = (call.required("entity", Call::text)?, call.literal("state")?);
    bulk::step(&entity, options(call)?, commit_every, state.as_deref()).map(rows)
}

pub fn pin(call: &Call) -> Result<Output> {
    let pinned = call.boolean("pinned")?.unwrap_or(true);
    retention::pin(call.required("run_id", Call::bigint)?, pinned).map(nothing)
}

pub fn purge(call: &Call) -> Result<Output> {
    retention::purge(call.int("keep_runs")?, call.literal("keep_applied")?)
        .map(|runs| Output::Int(Some(runs)))
}
