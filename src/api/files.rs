//! Linked files.

use super::word;
use crate::error::{Error, Result};
use crate::model::FileMapping;
use crate::pg::{Call, Output};
use crate::words::OnCollision;
use crate::{files, flow};

fn link(call: &Call, on_collision: Option<OnCollision>) -> Result<Output> {
    let (entity, column) = (call.required("entity", Call::text)?, call.required("column_name", Call::text)?);
    flow::files::link(&entity, call.required("table_name", Call::table)?, &column, on_collision)
        .map(|()| Output::Nothing)
}

pub fn link_files(call: &Call) -> Result<Output> {
    link(call, Some(word(call)?))
}

pub fn unlink_files(call: &Call) -> Result<Output> {
    link(call, None)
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
    flow::files::map(&call.required("entity", Call::text)?, mapping).map(|()| Output::Nothing)
}

pub fn unmap_files(call: &Call) -> Result<Output> {
    let source_prefix = call.text("source_prefix")?.unwrap_or_default();
    flow::files::unmap(&call.required("entity", Call::text)?, &source_prefix).map(|()| Output::Nothing)
}

pub fn file_stats(call: &Call) -> Result<Output> {
    let (root, paths) = (call.required("root", Call::text)?, call.required("paths", Call::texts)?);
    let found = files::stats_here(&root, &paths, call.required("with_hashes", Call::boolean)?)?;
    Ok(Output::Json(serde_json::json!(found)))
}

pub fn file_chunk(call: &Call) -> Result<Output> {
    let start = u64::try_from(call.required("start", Call::bigint)?)
        .map_err(|_| Error::invalid("start must not be negative").hint("Pass 0 for the first chunk."))?;
    let chunk =
        files::chunk(&call.required("root", Call::text)?, &call.required("path", Call::text)?, start)?;
    Ok(chunk.map_or(Output::Int(None), Output::Bytes))
}
