//! The hook for tables whose source is a query.

use crate::error::Result;
use crate::model::{Relation, Table, ViewConfig};
use crate::session::expression::StoredSettings;
use crate::source::server::Open;

pub struct NewView {
    pub entity: String,
    pub query: String,
    pub source: Option<String>,
    pub key: Vec<String>,
    pub append: bool,
    /// As SQL would name it. By default it is named like the entity.
    pub table: Option<String>,
    /// Where its functions, operators and types are. Empty for the usual path.
    pub search_path: Vec<String>,
    pub settings: StoredSettings,
}

pub trait Queries {
    /// Creates the table and registers it, for an imported set-up.
    fn add(&self, new: &NewView) -> Result<()>;

    /// Describes the query's result, once the source is known to have the tables and columns that it reads.
    fn relation(&self, table: &Table, query: &ViewConfig, source: &Open) -> Result<Relation>;
}
