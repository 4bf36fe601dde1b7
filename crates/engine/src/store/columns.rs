//! Whether a stored run still fits its table.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::model::{Column, KnownColumn, Role, Roles, Table};

/// What a run did with a table's columns, by their ids.
#[derive(Serialize, Deserialize)]
pub struct StoredColumns {
    roles: BTreeMap<i32, Role>,
    key: Vec<i32>,
    /// Whether the rows of inheriting tables counted as the table's own.
    #[serde(default)]
    with_heirs: bool,
}

impl StoredColumns {
    pub fn of(roles: &Roles) -> Self {
        let known = &roles.table.config.columns;
        let key = roles.table.shown_key().iter().map(|&column| known[column].id).collect();
        let with_heirs = roles.table.relation.counts_heirs();
        Self {
            roles: known.iter().map(|known| known.id).zip(roles.of.iter().copied()).collect(),
            key,
            with_heirs,
        }
    }

    /// `None` if the table has changed so that the run would not write what was reviewed.
    pub fn fit(&self, table: &Rc<Table>) -> Option<Roles> {
        let role = |(known, column): (&KnownColumn, &Column)| match self.roles.get(&known.id) {
            _ if column.generated => Role::Generated,
            None | Some(Role::Generated) => Role::Kept,
            Some(&role) => role,
        };
        let roles = Roles {
            table: table.clone(),
            of: table.config.columns.iter().zip(table.columns()).map(role).collect(),
        };
        let now = Self::of(&roles);
        let mut written =
            self.roles.iter().filter(|(_, role)| matches!(role, Role::Synced | Role::InsertOnly));
        let has_lost_heirs = self.with_heirs && table.relation.heirs_apart;
        (now.key == self.key && !has_lost_heirs && written.all(|(id, role)| now.roles.get(id) == Some(role)))
            .then_some(roles)
    }
}
