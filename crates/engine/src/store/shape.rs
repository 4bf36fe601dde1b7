//! A table as an apply found it, and whether it still fits.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::model::{Fit, Table, Treatment, Treatments};

#[derive(Serialize, Deserialize)]
pub(super) struct TableShape {
    pub name: String,
    /// Zero for a production table.
    pub table_id: i32,
    pub pool: Option<i32>,
    /// In the order of the stored values.
    pub columns: Vec<ShapeColumn>,
    pub is_keyless: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ShapeColumn {
    pub id: i32,
    pub name: String,
    pub ty: String,
    /// The column's treatment. Stored applies have it under this name.
    pub role: Treatment,
}

impl TableShape {
    pub(super) fn of(treatments: &Treatments, pool: Option<i32>) -> Self {
        let table = &treatments.table;
        let columns = table.columns().iter().zip(&table.config.storage.columns).zip(&*treatments.of).map(
            |((column, known), &treatment)| ShapeColumn {
                id: known.id,
                name: column.name.clone(),
                ty: column.ty.name.as_str().to_owned(),
                // A deleted row comes back whole, but an update takes back only what it set.
                role: if treatment == Treatment::Untouched { Treatment::InsertOnly } else { treatment },
            },
        );
        Self {
            name: table.shown().to_owned(),
            table_id: table.config.table_id,
            pool,
            columns: columns.collect(),
            is_keyless: treatments.is_keyless(),
        }
    }

    /// The treatments for the stored rows, and where each column's stored value is. The error says why the rows no longer fit.
    /// Only a registered table's columns have ids, and so only those are followed through a rename.
    pub(super) fn fit(&self, table: &Rc<Table>) -> std::result::Result<(Treatments, Fit), String> {
        let by_id = self.table_id != 0 && self.table_id == table.config.table_id;
        let present = table.columns().iter().zip(&table.config.storage.columns);
        let fit = Fit::new(&self.columns, present, |old, (column, known)| match by_id {
            true => old.id == known.id,
            false => old.name == column.name && old.ty == column.ty.name.as_str(),
        });
        let shown = table.shown();
        if let Some(old) =
            fit.lost().map(|place| &self.columns[place]).find(|old| old.role != Treatment::Generated)
        {
            return Err(format!(
                "Table {shown} no longer has its column \"{}\" of type {}.",
                old.name, old.ty
            ));
        }
        if !(by_id || fit.is_in_order()) || (table.key.is_empty() && !self.is_keyless) {
            return Err(format!("Columns of table {shown} have traded names, or it has lost its key."));
        }
        let treatments = Treatments::fitted(table, &fit, |place| match self.columns[place].role {
            Treatment::Generated => Treatment::InsertOnly,
            treatment => treatment,
        });
        Ok((treatments, fit))
    }
}
