//! Finds out whether the two sides mean the same rows by their ids.

use std::collections::HashMap;

use super::{HERE, Survey, THERE, id_of};
use crate::error::Result;
use crate::seam::TableOid;
use crate::sql::Sql;

/// How the two sides disagree in a sample of ids. Each id is sampled with other columns that say which row it is.
#[derive(Default)]
pub struct Clashes {
    /// How many ids have different values on the two sides.
    pub ids: usize,
    /// How many values have different ids on the two sides.
    pub values: usize,
    /// Whether the columns are set in every row, and differ from row to row.
    pub is_key: bool,
}

impl Survey<'_> {
    pub fn clashes(&self, table: TableOid, columns: &[String]) -> Result<Clashes> {
        let Some(id) = id_of(self.here(table)) else { return Ok(Clashes::default()) };
        let sample = |side: usize| -> Result<HashMap<i64, Option<String>>> {
            let query = sql!(
                "SELECT json_object_agg({id}, CASE num_nulls({columns}) WHEN 0 THEN md5(ROW({columns})::text) END) FROM {rows} t",
                id = Sql::name(&id.name),
                columns = Sql::list(columns.iter().map(|name| Sql::name(name))),
                rows = self.newest(table, side)
            );
            self.ask::<Option<_>>(side, &query).map(Option::unwrap_or_default)
        };
        let sides = [sample(HERE)?, sample(THERE)?];
        let [ours, theirs] = [HERE, THERE].map(|side| {
            sides[side]
                .iter()
                .filter_map(|(id, value)| Some((value.as_ref()?, id)))
                .collect::<HashMap<_, _>>()
        });
        Ok(Clashes {
            ids: sides[HERE]
                .iter()
                .filter(|(id, value)| sides[THERE].get(id).is_some_and(|other| other != *value))
                .count(),
            values: ours
                .iter()
                .filter(|(value, id)| theirs.get(*value).is_some_and(|other| other != *id))
                .count(),
            is_key: ours.len() == sides[HERE].len() && theirs.len() == sides[THERE].len(),
        })
    }
}
