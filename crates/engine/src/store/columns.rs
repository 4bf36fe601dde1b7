//! Whether a stored run still fits its table.

use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::model::{Fit, Table, Treatment, Treatments};

/// What a run did with a table's columns, by their ids.
#[derive(Serialize, Deserialize)]
pub struct StoredColumns {
    /// Each column's treatment. Stored runs have it under this name.
    roles: BTreeMap<i32, Treatment>,
    key: Vec<i32>,
    /// Whether the rows of inheriting tables counted as the table's own.
    #[serde(default)]
    with_heirs: bool,
}

impl StoredColumns {
    pub fn of(treatments: &Treatments) -> Self {
        let known = &treatments.table.config.storage.columns;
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
        let (known, stored) =
            (&table.config.storage.columns, self.roles.iter().map(|(&id, &it)| (id, it)).collect_vec());
        let fit = Fit::new(&stored, known, |(id, _), column| *id == column.id);
        let treatments = Treatments::fitted(table, &fit, |place| match stored[place].1 {
            Treatment::Generated => Treatment::Untouched,
            treatment => treatment,
        });
        let is_written = |place: usize| matches!(stored[place].1, Treatment::Synced | Treatment::InsertOnly);
        let has_its_columns = !fit.lost().any(is_written)
            && !fit.pairs().any(|(then, now)| is_written(then) && table.columns()[now].generated);
        let has_its_key =
            Fit::new(&self.key, table.shown_key().iter(), |id, &&column| *id == known[column].id).is_exact();
        let has_lost_heirs = self.with_heirs && table.relation.heirs_apart;
        (has_its_columns && has_its_key && !has_lost_heirs).then_some(treatments)
    }
}
