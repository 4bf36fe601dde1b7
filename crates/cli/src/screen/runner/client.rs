//! The destination, as the person who has signed in sees it. Each method runs in the transaction that is open.

use engine::error::{Error, Result};
use engine::flow::screen::ScreenQuestion;
use engine::session::with_caller_settings;
use engine::sql::Sql;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::destination::Destination;
use crate::project::Project;

pub struct Client<'a> {
    pub project: &'a Project,
    pub destination: Destination,
}

impl Client<'_> {
    pub fn ask<T: DeserializeOwned>(&self, run: i64, question: &ScreenQuestion) -> Result<T> {
        let answer = self
            .destination
            .run("screen", json!({ "run_id": run, "question": json!(question).to_string() }))?;
        serde_json::from_str(answer[0].get("screen")).map_err(|error| {
            Error::invalid(format!("the extension's answer is not understood: {error}"))
                .hint("Use the command of the same version as the extension.")
        })
    }

    /// For reading syncunit's documented tables, whose row security decides what the person sees.
    pub fn as_the_person<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        with_caller_settings(|name| name == c"TimeZone" || name == c"row_security", read)
    }

    pub fn rows<T: DeserializeOwned>(&self, query: &Sql) -> Result<Vec<T>> {
        self.as_the_person(|| query.rows())
    }

    /// Whether the person may call a function. It only decides which buttons are shown, since the call checks for itself.
    pub fn may(&self, function: &str) -> Result<bool> {
        let Some(schema) = &self.destination.wire.login.extension_schema else { return Ok(true) };
        sql!(
            "SELECT FROM pg_proc WHERE (pronamespace, proname) = ({schema}::regnamespace, {name}) AND has_function_privilege(oid, 'EXECUTE')",
            schema = Sql::text(schema.as_str()),
            name = Sql::text(&format!("syncunit_{function}"))
        )
        .exists()
    }
}
