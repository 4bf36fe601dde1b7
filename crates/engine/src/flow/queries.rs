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
    /// The table's name as SQL would write it. By default the table is named like the entity.
    pub table: Option<String>,
    /// The schemas of the query's functions, operators and types. Empty for the usual path.
    pub search_path: Vec<String>,
    pub settings: StoredSettings,
}

pub trait Queries {
    /// Creates the table and registers it, for an imported set-up.
    fn add(&self, new: &NewView) -> Result<()>;

    /// Describes the query's result, once the source is known to have the tables and columns that it reads.
    fn relation(&self, table: &Table, query: &ViewConfig, source: &Open) -> Result<Relation>;
}
