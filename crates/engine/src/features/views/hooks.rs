//! Where views join the core's flow.

use super::{query, set_up};
use crate::error::Result;
use crate::flow::hooks::Feature;
use crate::flow::queries::{NewView, Queries};
use crate::model::{Relation, Table, ViewConfig};
use crate::source::server::Open;

pub struct Views;

impl Feature for Views {
    fn queries(&self) -> Option<&dyn Queries> {
        Some(self)
    }
}

impl Queries for Views {
    fn add(&self, new: &NewView) -> Result<()> {
        set_up::add_view(new).map(drop)
    }

    fn relation(&self, table: &Table, view: &ViewConfig, source: &Open) -> Result<Relation> {
        query::relation(table, view, source)
    }
}
