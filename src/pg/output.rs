//! The result of a SQL function.

use engine::session::Spool;

pub enum Output {
    Nothing,
    Bool(bool),
    Int(Option<i64>),
    Text(String),
    Json(serde_json::Value),
    Bytes(Vec<u8>),
    Rows(Vec<Spool>),
}
