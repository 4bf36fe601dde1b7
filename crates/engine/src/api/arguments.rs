//! The arguments and results that many functions share.

use crate::catalog;
use crate::error::Result;
use crate::model::Origin;
use crate::seam::TableOid;
use crate::session::Spool;
use crate::words::Word;

use super::call::{Call, Output};

pub fn word<W: Word>(call: &Call) -> Result<W> {
    W::parse(call.text(W::ARGUMENT)?.as_deref())
}

/// The value of an argument that is one of some words and has no default.
pub fn required_word<W: Word>(call: &Call) -> Result<W> {
    W::parse(Some(&call.required(W::ARGUMENT, Call::text)?))
}

/// `None` for NULL, which means "as it is", and `Some(None)` for an empty string, which resets.
pub fn passed<W: Word>(call: &Call) -> Result<Option<Option<W>>> {
    let word = |text: String| (!text.trim().is_empty()).then(|| word(call)).transpose();
    call.text(W::ARGUMENT)?.map(word).transpose()
}

/// `None` for NULL, which means "as it is". An empty string resets the option to the first of its words.
pub fn given<W: Word>(call: &Call) -> Result<Option<W>> {
    Ok(passed(call)?.map(|word| word.unwrap_or(W::ALL[0])))
}

pub fn origin(call: &Call) -> Result<Origin> {
    let server = call.text("source")?.map(|name| catalog::server_name(&name)).transpose()?;
    let folder = call.bytes("bundle")?.map(crate::flow::folder::unpack).transpose()?;
    Ok(Origin { server, schema: call.text("source_schema")?, folder })
}

pub fn entity(call: &Call) -> Result<String> {
    call.required("entity", Call::text)
}

pub fn table(call: &Call) -> Result<TableOid> {
    call.required("table_name", Call::table)
}

pub fn column(call: &Call) -> Result<String> {
    call.required("column_name", Call::text)
}

pub fn nothing((): ()) -> Output {
    Output::Nothing
}

pub fn rows(spools: impl IntoIterator<Item = Spool>) -> Output {
    Output::Rows(spools.into_iter().collect())
}
