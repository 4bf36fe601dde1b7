//! In: tables and their source. Out: what the names and a sample of the rows on both sides say about them. All of it is a
//! guess, which a set-up or a person may take up. Nothing here writes.

mod clashes;
mod in_text;
mod names;
mod production;
mod references;

use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;
pub use names::words;
pub use references::Likely;
use serde::de::DeserializeOwned;

use crate::catalog;
use crate::catalog::ForeignKey;
use crate::error::Result;
use crate::model::{Column, Config, Origin, Relation, Source};
use crate::seam::TableOid;
use crate::source::{Local, Sources};
use crate::sql::Sql;

/// A sample is taken from so many rows, the newest where the key tells.
const SAMPLED_ROWS: usize = 20_000;

pub struct Survey<'a> {
    /// The destination and the source. Every pair in a survey has that order.
    servers: [&'a dyn Source; 2],
    /// The tables that both sides have, by their OIDs here.
    pub tables: BTreeMap<TableOid, [Rc<Relation>; 2]>,
    /// All foreign keys of this database, and the declared references.
    pub keys: Vec<ForeignKey>,
}

const HERE: usize = 0;
const THERE: usize = 1;

impl Survey<'_> {
    pub fn run<T>(
        config: &Config,
        origin: &Origin,
        tables: &[TableOid],
        look: impl FnOnce(&Survey) -> Result<T>,
    ) -> Result<T> {
        let name = |here: Rc<Relation>| {
            let other = config.table(here.oid).and_then(|table| table.options.source_table.as_deref());
            Ok((origin.names(&here.name, other)?, here))
        };
        let named: Vec<_> =
            catalog::describe(tables.iter().copied())?.into_values().map(name).collect::<Result<_>>()?;
        let keys = catalog::foreign_keys(config)?
            .into_values()
            .flatten()
            .sorted_by_key(|key| (key.table, key.name.clone()))
            .collect();
        Sources::with_tables(
            &origin.server,
            &named.iter().flat_map(|it| it.0.clone()).collect_vec(),
            |source, theirs| {
                let pair = |(names, here): (Vec<_>, Rc<Relation>)| {
                    Some((here.oid, [here, names.iter().find_map(|name| theirs.get(name))?.clone()]))
                };
                look(&Survey {
                    servers: [&Local::Schema, source],
                    tables: named.into_iter().filter_map(pair).collect(),
                    keys,
                })
            },
        )
    }

    pub fn here(&self, table: TableOid) -> &Relation {
        &self.tables[&table][HERE]
    }

    /// Runs a query for one value on one side. If the side cannot be read, the answer is the type's default.
    fn ask<T: DeserializeOwned + Default>(&self, side: usize, query: &Sql) -> Result<T> {
        let (server, mut answer) = (self.servers[side], T::default());
        let query = sql!("SELECT coalesce(to_json(({query}))::text, 'null')", query);
        drop(
            server
                .attempt(&mut || server.json(&query)?.parse().map(|found| answer = found).map(|()| None))?,
        );
        Ok(answer)
    }

    /// The rows to sample.
    fn newest(&self, table: TableOid, side: usize) -> Sql {
        let relation = &self.tables[&table][side];
        let order = id_of(relation).map(|id| sql!(" ORDER BY {id} DESC", id = Sql::name(&id.name)));
        sql!(
            "(SELECT * FROM {name}{order} LIMIT {SAMPLED_ROWS})",
            name = relation.name.sql(),
            order = order.unwrap_or_default(),
            SAMPLED_ROWS
        )
    }

    /// Whether the table has rows, here and at the source. `None` if that side does not tell.
    pub fn has_rows(&self, table: TableOid) -> Result<[Option<bool>; 2]> {
        let of = |side: usize| {
            self.ask(
                side,
                &sql!("SELECT EXISTS (SELECT FROM {name})", name = self.tables[&table][side].name.sql()),
            )
        };
        Ok([of(HERE)?, of(THERE)?])
    }

    /// Whether at the source nearly every row of a table is linked, and to one row of a main table alone. `path` has
    /// the link table's foreign key to that table, and then the keys that lead from the link table up to the main one.
    pub fn is_linked_to_one(&self, path: &[&ForeignKey]) -> Result<bool> {
        let name = |table: TableOid| self.tables[&table][THERE].name.sql();
        let columns = |alias: usize, names: &[String]| {
            Sql::list(names.iter().map(|name| sql!("t{alias}.{name}", alias, name = Sql::name(name))))
        };
        let joins = path[1..].iter().enumerate().map(|(n, key)| {
            let (theirs, ours) = (columns(n + 1, &key.parent_columns), columns(n, &key.columns));
            sql!(
                " JOIN {parent} t{next} ON ({theirs}) = ({ours})",
                parent = name(key.parent),
                next = n + 1,
                theirs,
                ours
            )
        });
        let query = sql!(
            "SELECT count(*) >= 0.95 * (SELECT count(*) FROM {table}) AND avg((instances = 1)::int) >= 0.95 AND count(*) >= 5
             FROM (SELECT count(DISTINCT ({main})) AS instances FROM {link_table} t0{joins} GROUP BY {linked}) l",
            table = name(path[0].parent),
            main = columns(path.len() - 1, &path[path.len() - 1].parent_columns),
            link_table = name(path[0].table),
            joins = Sql::join("", joins),
            linked = columns(0, &path[0].columns)
        );
        Ok(self.ask::<Option<bool>>(THERE, &query)? == Some(true))
    }
}

/// The column of a table's best key, if that is one integer.
pub fn id_of(table: &Relation) -> Option<&Column> {
    let name = table.keys.first()?.iter().exactly_one().ok()?;
    Some(&table.columns[table.position(name)?]).filter(|column| column.ty.is_integer())
}
