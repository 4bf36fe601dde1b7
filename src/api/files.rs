//! Linked files.

use engine::error::{Error, Result};
use engine::features::files::{disk, set_up};
use engine::model::FileMapping;

use engine::api::arguments::{column, entity, given, nothing, table};
use engine::api::{Call, Output};

pub fn link_files(call: &Call) -> Result<Output> {
    set_up::link_files(&entity(call)?, table(call)?, &column(call)?, given(call)?).map(nothing)
}

pub fn unlink_files(call: &Call) -> Result<Output> {
    set_up::unlink_files(&entity(call)?, table(call)?, &column(call)?).map(nothing)
}

pub fn map_files(call: &Call) -> Result<Output> {
    let source_prefix = call.text("source_prefix")?.unwrap_or_default();
    let prefix = call.text("prefix")?.unwrap_or_else(|| source_prefix.clone());
    let mapping = FileMapping {
        source_prefix,
        prefix,
        source_root: call.text("source_root")?,
        root: call.text("root")?,
    };
    set_up::map(&entity(call)?, mapping).map(nothing)
}

pub fn unmap_files(call: &Call) -> Result<Output> {
    let source_prefix = call.text("source_prefix")?.unwrap_or_default();
    set_up::unmap(&entity(call)?, &source_prefix).map(nothing)
}

pub fn file_stats(call: &Call) -> Result<Output> {
    let (root, paths) = (call.required("root", Call::text)?, call.required("paths", Call::texts)?);
    let found = disk::stats_here(&root, &paths, call.required("with_hashes", Call::boolean)?)?;
    Ok(Output::Json(serde_json::json!(found)))
}

pub fn file_chunk(call: &Call) -> Result<Output> {
    let start = call.required("start", Call::bigint)?;
    let start = u64::try_from(start)
        .map_err(|_| Error::out_of_range("start", start, "Pass 0 for the first chunk."))?;
    let chunk = disk::chunk(&call.required("root", Call::text)?, &call.required("path", Call::text)?, start)?;
    Ok(chunk.map_or(Output::Int(None), Output::Bytes))
}
