//! The destination, whose functions are run by its extension or else by the engine in this program.

use std::cell::Cell;
use std::collections::BTreeMap;

use engine::api::Output;
use engine::error::Result;
use engine::seam::Value;
use engine::session::{Spool, as_keeper, with_caller_settings};
use engine::sql::Sql;

use crate::arguments::JsonArguments;
use crate::functions::{Function, Typed};
use crate::libpq::Address;
use crate::records::{self, Record};
use crate::state;
use crate::wire::Wire;

pub struct Destination {
    pub wire: &'static Wire,
    is_prepared: Cell<bool>,
}

impl Destination {
    pub fn open(address: &Address, sources: BTreeMap<String, Address>) -> Result<Self> {
        Ok(Self { wire: Wire::open(address, sources)?, is_prepared: false.into() })
    }

    pub fn has_extension(&self) -> bool {
        self.wire.login.extension_schema.is_some()
    }

    /// Runs `work` with syncunit's tables in place, and commits.
    pub fn transaction<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.wire.call(|| self.prepare().and_then(|()| work()))
    }

    /// Runs `work` with syncunit's tables in place, and takes back all of it. No call may follow.
    pub fn rehearsal<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let result = self.wire.call_without_commit(|| self.prepare().and_then(|()| work()))?;
        self.wire.roll_back().map(|()| result)
    }

    /// Like `rehearsal`, for `work` that compares and applies nothing.
    pub fn without_a_trace<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.wire.call_in_one_snapshot_and_roll_back(|| self.prepare().and_then(|()| work()))
    }

    fn prepare(&self) -> Result<()> {
        if self.has_extension() || self.is_prepared.replace(true) {
            Ok(())
        } else {
            state::prepare(self.wire)
        }
    }

    /// Calls a function in a transaction of its own.
    pub fn call(&self, name: &str, arguments: serde_json::Value) -> Result<Vec<Record>> {
        self.transaction(|| self.run(name, arguments))
    }

    /// Calls a function in the transaction that is open.
    pub fn run(&self, name: &str, arguments: serde_json::Value) -> Result<Vec<Record>> {
        let arguments = JsonArguments::new(arguments)?;
        let function = Function::find(name, arguments.values.keys())?;
        if let Some(schema) = &self.wire.login.extension_schema {
            let call = sql!(
                "SELECT * FROM {schema}.syncunit_{name}({arguments})",
                schema,
                name = function.name,
                arguments = arguments.in_sql(function)
            );
            return self.query(&function.columns, &call);
        }
        let body = function.body()?;
        let output = if function.is_set_up() { as_keeper(|| body(&arguments)) } else { body(&arguments) }?;
        let single = |value: Value| {
            let columns: engine::session::SpoolColumns = match value {
                Value::Bytes(_) => columns!(value: BYTEA),
                _ => columns!(value: TEXT),
            };
            let spool = Spool::of(columns)?;
            spool.push(&[value]).map(|()| vec![spool])
        };
        let spools = match output {
            Output::Nothing => Vec::new(),
            Output::Rows(spools) => spools,
            Output::Bool(value) => single(Value::Text(&value.to_string()))?,
            Output::Int(value) => {
                single(value.map(|it| it.to_string()).as_deref().map_or(Value::Null, Value::Text))?
            }
            Output::Text(text) => single(Value::Text(&text))?,
            Output::Json(json) => single(Value::Text(&json.to_string()))?,
            Output::Bytes(bytes) => single(Value::Bytes(&bytes))?,
        };
        let mut all = Vec::new();
        spools
            .iter()
            .try_for_each(|rows| records::read(&function.columns, rows).map(|rows| all.extend(rows)))?;
        Ok(all)
    }

    /// Runs a statement as a user would type it, in the transaction that is open.
    pub fn query(&self, columns: &[Typed], query: &Sql) -> Result<Vec<Record>> {
        let rows = with_caller_settings(|_| true, || query.to_spool())?;
        if columns.is_empty() { Ok(Vec::new()) } else { records::read(columns, &rows) }
    }
}
