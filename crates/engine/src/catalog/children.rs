//! Which tables are an entity's children, and which parent each has.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use serde::Deserialize;

use crate::error::Result;
use crate::model::Config;
use crate::seam::TableOid;

/// A reference that could join a child to its parent.
#[derive(Clone, Deserialize)]
pub struct ForeignKey {
    pub name: String,
    pub table: TableOid,
    pub columns: Vec<String>,
    pub parent: TableOid,
    pub parent_columns: Vec<String>,
    /// Whether the child's primary key starts with the reference's columns.
    pub leads_key: bool,
    pub not_null: bool,
    pub cascades: bool,
    /// Whether the reference is read against its direction: the parent is a link table, and references the child.
    #[serde(skip)]
    is_reversed: bool,
}

impl ForeignKey {
    fn reversed(&self) -> Self {
        let Self { name, table, columns, parent, parent_columns, .. } = self.clone();
        let (columns, parent_columns) = (parent_columns, columns);
        Self {
            name,
            table: parent,
            columns,
            parent: table,
            parent_columns,
            leads_key: false,
            not_null: false,
            cascades: false,
            is_reversed: true,
        }
    }
}

/// The foreign keys, grouped by the referenced table.
pub type ForeignKeys = HashMap<TableOid, Vec<ForeignKey>>;

pub struct Child {
    pub foreign_key: ForeignKey,
    pub listed: bool,
}

/// The child tables of an entity, with parents before their children.
#[derive(Default)]
pub struct Family {
    pub children: Vec<Child>,
    /// Listed tables that no reference connects with the others.
    pub strays: Vec<TableOid>,
}

pub fn foreign_keys(config: &Config) -> Result<ForeignKeys> {
    let mut keys: Vec<ForeignKey> = sql!(include_str!("foreign_keys.sql")).catalog_rows()?;
    keys.extend(config.references.iter().filter(|r| r.from_table != r.to_table && r.is_plain()).map(
        |reference| ForeignKey {
            name: "a declared reference".to_owned(),
            table: reference.from_table,
            columns: reference.from_columns.clone(),
            parent: reference.to_table,
            parent_columns: reference.to_columns.clone(),
            leads_key: false,
            not_null: false,
            cascades: false,
            is_reversed: false,
        },
    ));
    Ok(keys.into_iter().into_group_map_by(|key| key.parent))
}

/// The tables that reference `main`, directly or through each other, by foreign keys that `follow` accepts.
pub fn candidates(keys: &ForeignKeys, main: TableOid, follow: impl Fn(&ForeignKey) -> bool) -> Vec<TableOid> {
    let (mut found, mut seen) = (vec![main], HashSet::from([main]));
    let mut next = 0;
    while let Some(parent) = found.get(next) {
        let below =
            keys.get(parent).into_iter().flatten().filter(|key| follow(key) && seen.insert(key.table));
        found.extend(below.map(|key| key.table).collect::<Vec<_>>());
        next += 1;
    }
    found.split_off(1)
}

impl Family {
    /// Gives each of `tables` the parent that it most plainly belongs to.
    pub fn arrange(keys: &ForeignKeys, main: TableOid, tables: &[TableOid], listed: bool) -> Self {
        let members = || std::iter::once(&main).chain(tables);
        let inward = members().flat_map(|parent| keys.get(parent).into_iter().flatten());
        let mut joining_keys = inward
            .filter(|key| key.table != main && tables.contains(&key.table) && (listed || key.leads_key))
            .collect_vec();
        let reversed = joining_keys
            .iter()
            .filter(|key| listed && key.not_null && key.parent != main)
            .map(|key| key.reversed())
            .collect_vec();
        joining_keys.extend(&reversed);
        // The best keys come first. A link table's reference to a row ties that row to an instance more plainly than a
        // column of its own that may be NULL.
        joining_keys.sort_by_key(|key| {
            std::cmp::Reverse((key.leads_key, key.not_null, key.is_reversed, key.cascades, key.columns.len()))
        });
        let mut family = Self::default();
        let mut adopted = HashSet::from([main]);
        loop {
            joining_keys.retain(|key| !adopted.contains(&key.table));
            let possible = |key: &&&ForeignKey| adopted.contains(&key.parent);
            // Each table gets its best parent, unless a cycle prevents that. Then one table takes a lesser parent,
            // preferably a table that has no NOT NULL reference to another.
            let best = joining_keys.iter().unique_by(|key| key.table).find(possible).or_else(|| {
                let has_owner =
                    |table: TableOid| joining_keys.iter().any(|key| key.table == table && key.not_null);
                joining_keys.iter().filter(possible).min_by_key(|key| (!key.not_null, has_owner(key.table)))
            });
            let Some(&foreign_key) = best else { break };
            adopted.insert(foreign_key.table);
            family.children.push(Child { foreign_key: foreign_key.clone(), listed });
        }
        family.strays = tables.iter().filter(|table| !adopted.contains(table)).copied().collect();
        family
    }
}

impl Child {
    pub fn why(&self) -> String {
        match self.listed {
            true if self.foreign_key.is_reversed => {
                format!("listed, and its link table references it by {}", self.foreign_key.name)
            }
            true => format!("listed, and linked by {}", self.foreign_key.name),
            false => format!("its primary key starts with {}", self.foreign_key.name),
        }
    }
}
