//! Reads the options `fill` and `after_apply`.

use std::collections::BTreeMap;

use crate::error::{Code, Error, Result};
use crate::model::{Relation, Table, TableConfig};
use crate::session;
use crate::session::expression::{ExpressionKind, Over, normalize};
use crate::sql::Sql;
use crate::words::listed;

/// Parses the JSON argument `fill`. `{}` sets no fill.
pub fn parse_fill(json: &str) -> Result<BTreeMap<String, String>> {
    serde_json::from_str(json).map_err(|error| {
        Error::invalid("invalid fill")
            .detail(error.to_string())
            .hint(r#"Pass an object such as '{"id": "next_id(''item'')"}'."#)
    })
}

pub fn fill(relation: &Relation, typed: &BTreeMap<String, String>) -> Result<BTreeMap<String, String>> {
    let read = |(name, text): (&String, &String)| {
        let name = relation.spelled(std::slice::from_ref(name))?.remove(0);
        let expression =
            normalize(Over::Table(relation.oid), text, ExpressionKind::Fill).map_err(|error| {
                error
                    .during(format!("invalid fill for column \"{name}\" of table {}", relation.shown))
                    .or_hint("Pass one expression over the new row's columns.")
            })?;
        Ok((name, expression))
    };
    typed.iter().map(read).collect()
}

/// Refuses a `fill` of the local id that reads the row. Other rows reference a local id, so the compare draws it, and
/// has no row for it yet.
pub fn check_id_fill(table: &TableConfig) -> Result<()> {
    let Some((id, text)) =
        table.options.local_id.as_ref().and_then(|id| table.options.fill.get_key_value(id))
    else {
        return Ok(());
    };
    normalize(Over::Columns(&[]), text, ExpressionKind::Fill).map(drop).map_err(|error| {
        error
            .during(format!("invalid fill for the local id \"{id}\""))
            .hint("It must not read the row's columns.")
    })
}

/// The function's name with its schema, or `None` for an empty name.
pub fn function(typed: &str) -> Result<Option<String>> {
    if typed.trim().is_empty() {
        return Ok(None);
    }
    let signature =
        if typed.trim_end().ends_with(')') { typed.to_owned() } else { format!("{typed}(pg_catalog.int8)") };
    let find = sql!(
        "SELECT pg_catalog.to_regprocedure({signature})::pg_catalog.oid::pg_catalog.int8",
        signature = Sql::text(&signature)
    );
    let name = sql!(
        "SELECT format('%s.%I', pronamespace::regnamespace, proname) FROM pg_proc
         WHERE oid = {oid}::oid AND prokind = 'f' AND proargtypes = '20' AND has_function_privilege(oid, 'EXECUTE')",
        oid = session::with_caller_settings(|_| true, || find.first_int())?
    );
    name.first_text()?.map(Some).ok_or_else(|| {
        Error::new(
            Code::UndefinedFunction,
            format!("there is no function {typed} that the entity's owner can call with a bigint"),
        )
        .hint("Create it with one argument of type bigint, which gets the apply's id.")
    })
}

/// A warning of the tables whose new rows get the next free number, which may be the very one that an application's own
/// counter gives next.
pub fn guessed_ids<'a>(tables: impl IntoIterator<Item = &'a Table>) -> Option<Error> {
    let is_guessed = |table: &&Table| table.config.options.inserts && table.guesses_ids();
    let names: Vec<_> = tables.into_iter().filter(is_guessed).map(Table::shown).collect();
    (!names.is_empty()).then(|| {
        Error::warning(format!(
            "the local id has no default, so new rows get the numbers after the highest: {}",
            listed(names)
        ))
        .hint(
            "If the application has a counter of its own, draw from it with syncunit_set_table(fill => ...).",
        )
    })
}
