//! One call of a function, as a host passes it in and takes its result.

use crate::error::{Code, Error, Result};
use crate::seam::{RoleOid, TableOid};
use crate::session::Spool;

/// Each method returns the argument of that name: `None` if it is NULL, or if the function has no such argument.
pub trait Arguments {
    fn text(&self, name: &str) -> Result<Option<String>>;

    /// A `jsonb` or `interval` argument as text.
    fn literal(&self, name: &str) -> Result<Option<String>>;

    fn bytes(&self, name: &str) -> Result<Option<&[u8]>>;

    fn boolean(&self, name: &str) -> Result<Option<bool>>;

    fn int(&self, name: &str) -> Result<Option<i32>>;

    fn bigint(&self, name: &str) -> Result<Option<i64>>;

    fn table(&self, name: &str) -> Result<Option<TableOid>>;

    fn role(&self, name: &str) -> Result<Option<RoleOid>>;

    fn tables(&self, name: &str) -> Result<Option<Vec<TableOid>>>;

    fn ids(&self, name: &str) -> Result<Option<Vec<i64>>>;

    fn texts(&self, name: &str) -> Result<Option<Vec<String>>>;
}

pub type Call = dyn Arguments;

impl Call {
    pub fn required<'a, T>(
        &'a self,
        name: &str,
        get: impl Fn(&'a Self, &str) -> Result<Option<T>>,
    ) -> Result<T> {
        get(self, name)?.ok_or_else(|| {
            Error::new(Code::NullValueNotAllowed, format!("{name} must not be NULL"))
                .hint(format!("Pass a value for {name}."))
        })
    }
}

pub enum Output {
    Nothing,
    Bool(bool),
    Int(Option<i64>),
    Text(String),
    Json(serde_json::Value),
    Bytes(Vec<u8>),
    Rows(Vec<Spool>),
}
