//! A JSON text that a server has sent.

use crate::error::{Error, Result};

pub struct Json(pub String);

impl Json {
    pub fn parse<T: serde::de::DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(&self.0).map_err(|error| Error::internal(format!("unexpected answer: {error}")))
    }
}
