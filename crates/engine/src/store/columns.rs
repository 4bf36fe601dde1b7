//! Whether a stored run still fits its table.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::model::{Column, KnownColumn, Table, Treatment, Treatments};

/// What a run did with a table's columns, by their ids.
#[derive(Serialize, Deserialize)]
pub struct StoredColumns {
    /// Stored under this name.
    roles: BTreeMap<i32, Treatment>,
    key: Vec<i32>,
    /// Whether the rows of inheriting tables counted as the table's own.
    #[serde(default)]
    with_heirs: bool,
}

impl StoredColumns {
    pub fn of(treatments: &Treatments) -> Self {
        let known = &treatments.table.config.columns;
        let key = treatments.table.shown_key().iter().map(|&column| known[column].id).collect();
        let with_heirs = treatments.table.relation.counts_heirs();
        Self {
            roles: known.iter().map(|known| known.id).zip(treatments.of.iter().copied()).collect(),
            key,
            with_heirs,
        }
    }

    /// `None` if the table has changed so that the run would not write what was reviewed.
    pub fn fit(&self, table: &Rc<Table>) -> Option<Treatments> {
        let treatment = |(known, column): (&KnownColumn, &Column)| match self.roles.get(&known.id) {
            _ if column.generated => Treatment::Generated,
            None | Some(Treatment::Generated) => Treatment::Kept,
            Some(&treatment) => treatment,
        };
        let treatments = Treatments {
            table: table.clone(),
            of: table.config.columns.iter().zip(table.columns()).map(treatment).collect(),
        };
        let now = Self::of(&treatments);
        let mut written = self
            .roles
            .iter()
            .filter(|(_, treatment)| matches!(treatment, Treatment::Synced | Treatment::InsertOnly));
        let has_lost_heirs = self.with_heirs && table.relation.heirs_apart;
        (now.key == self.key
            && !has_lost_heirs
            && written.all(|(id, treatment)| now.roles.get(id) == Some(treatment)))
        .then_some(treatments)
    }
}
