//! A table as an apply found it, and whether it still fits.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::model::{Column, Table, Treatment, Treatments};

#[derive(Serialize, Deserialize)]
pub(super) struct TableShape {
    pub name: String,
    /// Zero for a production table.
    pub table_id: i32,
    pub pool: Option<i32>,
    /// In the order of the kept values.
    pub columns: Vec<ShapeColumn>,
    pub is_keyless: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ShapeColumn {
    pub id: i32,
    pub name: String,
    pub ty: String,
    /// Stored under this name.
    pub role: Treatment,
}

impl TableShape {
    pub(super) fn of(treatments: &Treatments, pool: Option<i32>) -> Self {
        let table = &treatments.table;
        let columns = table.columns().iter().zip(&table.config.columns).zip(&*treatments.of).map(
            |((column, known), &treatment)| ShapeColumn {
                id: known.id,
                name: column.name.clone(),
                ty: column.ty.name.as_str().to_owned(),
                // A deleted row comes back whole, but an update takes back only what it set.
                role: if treatment == Treatment::Kept { Treatment::InsertOnly } else { treatment },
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

    /// The treatments, and for each column of the table the place of its kept value. Only a registered
    /// table's columns are followed through a rename.
    pub(super) fn fit(
        &self,
        table: &Rc<Table>,
    ) -> std::result::Result<(Treatments, Vec<Option<usize>>), String> {
        let by_id = self.table_id != 0 && self.table_id == table.config.table_id;
        let places: Vec<_> = table
            .columns()
            .iter()
            .zip(&table.config.columns)
            .map(|(column, known)| {
                self.columns.iter().position(|old| {
                    if by_id {
                        old.id == known.id
                    } else {
                        old.name == column.name && old.ty == column.ty.name.as_str()
                    }
                })
            })
            .collect();
        let gone = self
            .columns
            .iter()
            .enumerate()
            .find(|(place, old)| old.role != Treatment::Generated && !places.contains(&Some(*place)));
        if let Some((_, old)) = gone {
            return Err(format!(
                "Table {} no longer has its column \"{}\" of type {}.",
                table.shown(),
                old.name,
                old.ty
            ));
        }
        if !(by_id || places.iter().flatten().is_sorted()) || (table.key.is_empty() && !self.is_keyless) {
            return Err(format!(
                "Columns of table {} have traded names, or it has lost its key.",
                table.shown()
            ));
        }
        let treatment =
            |(column, place): (&Column, &Option<usize>)| match place.map(|place| self.columns[place].role) {
                _ if column.generated => Treatment::Generated,
                None => Treatment::Kept,
                Some(Treatment::Generated) => Treatment::InsertOnly,
                Some(treatment) => treatment,
            };
        Ok((
            Treatments {
                table: table.clone(),
                of: table.columns().iter().zip(&places).map(treatment).collect(),
            },
            places,
        ))
    }
}
