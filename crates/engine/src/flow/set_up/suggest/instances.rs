//! Guesses which tables form an instance.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::columns::{is_nameless, label};
use crate::catalog::ForeignKey;
use crate::error::Result;
use crate::seam::TableOid;
use crate::survey::{Survey, words};

struct Belonging<'a> {
    parent: TableOid,
    /// The foreign key to the parent. `None` if the parent is a link table.
    key: Option<&'a ForeignKey>,
    why: String,
}

/// The parent that each child table seems to belong to, by the child table.
pub struct EntityGuesses<'a>(BTreeMap<TableOid, Belonging<'a>>);

impl<'a> EntityGuesses<'a> {
    pub fn find(survey: &'a Survey, tables: &BTreeSet<TableOid>) -> Result<Self> {
        let mut this = Self(BTreeMap::new());
        let keys = survey
            .keys
            .iter()
            .filter(|key| key.not_null && tables.contains(&key.table) && tables.contains(&key.parent));
        let keys = keys.filter(|key| !survey.here(key.parent).keys.is_empty()).collect_vec();
        let users = survey.keys.iter().counts_by(|key| key.parent);
        let name = |table: TableOid| words(&survey.here(table).name.name).concat();
        let is_named_after = |key: &ForeignKey| name(key.table).starts_with(&name(key.parent));
        // A table that many others reference is what the application is about.
        let rank = |key: &ForeignKey| (key.leads_key, is_named_after(key), key.cascades, users[&key.parent]);
        for key in keys.iter().copied().sorted_by_key(|key| std::cmp::Reverse(rank(key))) {
            let (child, parent) = (survey.here(key.table), survey.here(key.parent));
            let why = match () {
                () if key.leads_key => "its primary key starts with",
                () if is_named_after(key) => "it is named after that table, and references it by",
                () if key.cascades => "a delete cascades along",
                () if is_nameless(child) && label(parent).is_some() => {
                    "its rows have no name of their own, and each has"
                }
                () => continue,
            };
            if !this.0.contains_key(&key.table) && this.main_of(key.parent) != key.table {
                let why = format!("it is a child of {}: {why} {}", parent.shown, key.name);
                this.0.insert(key.table, Belonging { parent: key.parent, key: Some(key), why });
            }
        }
        // A link table leads `down` to rows that may belong to the instance which it leads `up` to.
        let cascading = || keys.iter().copied().filter(|key| key.cascades);
        for (down, up) in cascading().cartesian_product(cascading().collect_vec()) {
            let is_free = !this.0.contains_key(&down.parent) && this.main_of(up.parent) != down.parent;
            if down.table != up.table || !is_free || users[&down.parent] >= users[&up.parent] {
                continue;
            }
            let above = this.line(up.parent).filter_map(|table| this.0.get(&table)).map(|it| it.key);
            let Some(path) = [Some(down), Some(up)].into_iter().chain(above).collect::<Option<Vec<_>>>()
            else {
                continue;
            };
            if survey.is_linked_to_one(&path)? {
                let [link_table, parent, main] =
                    [up.table, up.parent, this.main_of(up.parent)].map(|table| &survey.here(table).shown);
                let why = format!("it is a child of {parent}: a delete cascades along {}", up.name);
                this.0.insert(up.table, Belonging { parent: up.parent, key: Some(up), why });
                let why = format!("the link table {link_table} ties its rows to one row of {main} each");
                this.0.insert(down.parent, Belonging { parent: down.table, key: None, why });
            }
        }
        Ok(this)
    }

    /// The table and its ancestors.
    fn line(&self, table: TableOid) -> impl Iterator<Item = TableOid> {
        std::iter::successors(Some(table), |table| self.0.get(table).map(|it| it.parent))
    }

    fn main_of(&self, table: TableOid) -> TableOid {
        self.line(table).last().unwrap_or(table)
    }

    /// The tables of each entity, the main one first.
    pub fn families(&self, tables: &BTreeSet<TableOid>) -> impl Iterator<Item = Vec<TableOid>> {
        let by_depth = tables.iter().copied().sorted_by_key(|&table| self.line(table).count());
        by_depth.into_group_map_by(|&table| self.main_of(table)).into_values()
    }

    /// Why the table seems to belong to its parent. `None` for a main table.
    pub fn why(&self, table: TableOid) -> Option<&str> {
        self.0.get(&table).map(|it| it.why.as_str())
    }
}
