//! While two inserts under one key are held, that key means another row at each end of the link. So the rows that
//! reference it must not cross the link either, or one shop's invoice would belong to another shop's customer.

use itertools::Itertools;

use super::model::Routed;
use super::station::Station;
use super::store::incoming;
use crate::error::Result;
use crate::seam::TableOid;
use crate::session::Spool;
use crate::sql::Sql;

pub struct Contested<'a> {
    station: &'a Station,
    keys: Spool,
}

impl<'a> Contested<'a> {
    pub fn load(station: &'a Station) -> Result<Self> {
        Ok(Self { station, keys: incoming::contested()? })
    }

    /// The routed tables whose keys `routed` references, each with the referencing columns in the order of its key.
    fn references(&self, routed: &Routed) -> Vec<(i32, Vec<String>)> {
        let table = routed.table();
        let owned = |names: Vec<&str>| names.into_iter().map(str::to_owned).collect_vec();
        let to_parent = table.parent_join.iter().map(|join| {
            (
                join.parent.oid(),
                owned(table.names(&join.columns)),
                owned(join.parent.names(&join.parent_columns)),
            )
        });
        let others = self.station.catalog.references.iter().filter(|it| it.from.root == table.oid());
        let others = others.map(|it| (it.to.root, it.from.columns.clone(), it.to.columns.clone()));
        let by_key = |(oid, from, to): (TableOid, Vec<String>, Vec<String>)| {
            let target = self.station.tables.iter().find(|target| target.table().oid() == oid)?;
            let column = |name: &String| {
                let column = from.get(to.iter().position(|it| it == name)?)?;
                routed.columns().any(|sent| sent.name == *column).then(|| column.clone())
            };
            Some((target.id(), target.key_names().iter().map(column).collect::<Option<_>>()?))
        };
        to_parent.chain(others).filter_map(by_key).unique().collect()
    }

    /// Returns `key, conflict_id, link_id` of the `entries` that reference a contested key, or `None` if there can be
    /// none. For an entry `e`, `link` gives its link and `text` the text of a column.
    pub fn behind(
        &self,
        routed: &Routed,
        entries: &Spool,
        link: Sql,
        text: impl Fn(&str) -> Sql,
    ) -> Result<Option<Spool>> {
        let references = if self.keys.is_empty() { Vec::new() } else { self.references(routed) };
        let by_one = |(table_id, columns): &(i32, Vec<String>)| {
            sql!(
                "SELECT e.key, c.conflict_id, c.link_id FROM {entries} e JOIN {keys} c
                 ON (c.table_id, c.link_id, c.key) = ({table_id}, {link}, ARRAY[{texts}]::text COLLATE \"C\")",
                texts = Sql::list(columns.iter().map(|column| text(column))),
                keys = self.keys,
                entries,
                table_id,
                link
            )
        };
        let behind = sql!(
            "SELECT key, min(conflict_id) AS conflict_id, link_id FROM ({all}) b GROUP BY key, link_id",
            all = Sql::join(" UNION ALL ", references.iter().map(by_one))
        );
        (!references.is_empty()).then(|| behind.join_spools()).transpose()
    }
}
