//! Where an entity's tables are read.

use std::rc::Rc;

use super::{Folder, RelationName};
use crate::error::Result;
use crate::session;

/// A server and a schema. Where it overrides an entity's own origin, an empty string means "none".
#[derive(Clone, Default)]
pub struct Origin {
    pub server: Option<String>,
    pub schema: Option<String>,
    /// Rows that stand in for every source.
    pub folder: Option<Rc<Folder>>,
}

impl Origin {
    pub fn new(server: Option<String>, schema: Option<String>) -> Self {
        Self { server, schema, folder: None }
    }

    pub fn is_none(&self) -> bool {
        self.server.is_none() && self.schema.is_none() && self.folder.is_none()
    }

    /// The names that a table may have at the source, the likeliest first.
    pub fn names(&self, table: &RelationName, source_table: Option<&str>) -> Result<Vec<RelationName>> {
        let schema = self.schema.as_ref().unwrap_or(&table.schema);
        let name =
            |schema: &str, name: &str| RelationName { schema: schema.to_owned(), name: name.to_owned() };
        let Some(typed) = source_table else { return Ok(vec![name(schema, &table.name)]) };
        let mut names = vec![name(schema, typed)];
        match session::split_name(typed)?.as_deref() {
            Some([table]) => names.push(name(schema, table)),
            Some([schema, table]) => names.push(name(schema, table)),
            _ => {}
        }
        Ok(names)
    }
}
