//! Finds the rows of a view that writes to its tables can have touched.
//!
//! A table's tap records the columns that the joins, the WHERE and the key read, before and after each write. A row
//! of the view that was or is made of a written row is then also made by the same FROM and WHERE, with that table cut
//! down to its recorded rows, and the others widened by theirs. That may name too many rows, and misses none.

use std::collections::BTreeSet;
use std::rc::Rc;

use itertools::Itertools;

use crate::error::Result;
use crate::model::{Relation, ViewConfig};
use crate::session;
use crate::session::{ColumnUse, Item, Outline, TableUse};
use crate::sql::Sql;

const SYSTEM_COLUMNS: [&str; 6] = ["ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"];
const WRITTEN: &str = "\"syncunit written\"";

pub struct Parts<'a> {
    view: &'a ViewConfig,
    outline: Outline,
    pub tables: Vec<Rc<Relation>>,
    /// For each use of a table, its place in `tables`.
    places: Vec<usize>,
}

impl<'a> Parts<'a> {
    pub fn new(view: &'a ViewConfig, tables: Vec<Rc<Relation>>) -> Result<Self> {
        let mut outline = session::outline(&view.query)?;
        let place = |used: &TableUse| {
            tables.iter().position(|table| {
                Some(&table.name.schema) == used.schema.as_ref() && table.name.name == used.name
            })
        };
        outline.tables.retain(|used| place(used).is_some());
        Ok(Self { view, places: outline.tables.iter().filter_map(place).collect(), outline, tables })
    }

    pub fn is_grouped(&self) -> bool {
        self.outline.is_grouped
    }

    /// Whether the name stands for a table's whole row. A column of the same name wins over the table.
    fn is_row(&self, column: &ColumnUse) -> bool {
        match (&column.table, &column.name) {
            (None, Some(name)) => {
                self.tables.iter().all(|table| table.position(name).is_none())
                    && self.outline.tables.iter().any(|table| table.known_as() == name)
            }
            (table, name) => table.is_some() && name.is_none(),
        }
    }

    /// The uses of tables that a name can belong to, each with the columns that it can mean there.
    fn meanings(&self, column: &ColumnUse) -> Vec<(usize, Vec<&str>)> {
        let uses = self.outline.tables.iter().zip(&self.places).enumerate();
        let meaning = |(used, (table, &place)): (usize, (&TableUse, &usize))| {
            let relation = &self.tables[place];
            let is_its = column.table.as_ref().is_none_or(|name| name == table.known_as());
            match &column.name {
                Some(name) if is_its && let Some(place) = relation.position(name) => {
                    Some((used, vec![relation.columns[place].name.as_str()]))
                }
                Some(name) if !self.is_row(column) || name != table.known_as() => None,
                _ => is_its.then(|| (used, relation.names().collect())),
            }
        };
        uses.filter_map(meaning).collect()
    }

    fn among<'c>(&self, place: usize, columns: impl Iterator<Item = &'c ColumnUse>) -> BTreeSet<String> {
        let meanings =
            columns.flat_map(|column| self.meanings(column)).filter(|(used, _)| self.places[*used] == place);
        meanings.flat_map(|(_, names)| names).map(str::to_owned).collect()
    }

    /// The columns of one of `tables` that the view may read.
    pub fn read(&self, place: usize) -> BTreeSet<String> {
        // The names' qualifiers are dropped, since behind a subquery a column can go by any table's name.
        let bare = self
            .outline
            .whole
            .columns
            .iter()
            .map(|column| ColumnUse { table: None, ..column.clone() })
            .collect_vec();
        self.among(
            place,
            if self.outline.obstacle.is_some() { bare.iter() } else { self.outline.whole.columns.iter() },
        )
    }

    /// The item that makes a column, and what that column is made of.
    fn item(&self, name: &str) -> Option<(&Item, Vec<ColumnUse>)> {
        let items = &self.outline.items;
        let by_place = self
            .view
            .columns
            .iter()
            .position(|column| column.name == name)
            .filter(|_| !items.iter().any(Item::is_star));
        let named = by_place
            .and_then(|place| items.get(place))
            .or_else(|| items.iter().find(|item| item.name.as_deref() == Some(name)));
        named.map(|item| (item, item.uses.columns.clone())).or_else(|| {
            let columns = items.iter().filter(|item| item.is_star()).map(|item| {
                (item, vec![ColumnUse { name: Some(name.to_owned()), ..item.uses.columns[0].clone() }])
            });
            columns.into_iter().find(|(_, column)| !self.meanings(&column[0]).is_empty())
        })
    }

    fn is_aggregate(&self, item: &Item) -> bool {
        item.uses.functions.iter().any(|name| self.view.aggregates.contains(name))
    }

    fn columns(&self, wanted: impl Fn(&Item, &[ColumnUse]) -> bool) -> Vec<String> {
        let names = self.view.columns.iter().map(|column| column.name.clone());
        names.filter(|name| self.item(name).is_some_and(|(item, columns)| wanted(item, &columns))).collect()
    }

    pub fn groups(&self) -> Vec<String> {
        self.columns(|item, _| self.is_grouped() && !self.is_aggregate(item))
    }

    /// Whether the name can only mean a column of a table that a left join may leave out.
    fn is_optional(&self, column: &ColumnUse) -> bool {
        let (optional, certain): (Vec<_>, Vec<_>) =
            self.meanings(column).into_iter().partition(|(used, _)| self.outline.tables[*used].is_optional);
        !optional.is_empty() && (certain.is_empty() || column.name.is_none())
    }

    /// Whether two values of the column may be equal at the source, and differ here.
    fn has_spellings(&self, column: &ColumnUse) -> bool {
        self.meanings(column).into_iter().any(|(used, names)| {
            let columns =
                self.tables[self.places[used]].columns.iter().filter(|it| names.contains(&&*it.name));
            columns.into_iter().any(|it| !it.deterministic || !(it.ty.portable || it.ty.category == 'E'))
        })
    }

    /// The view's columns that never hold a NULL.
    pub fn not_null(&self) -> Vec<String> {
        let is_not_null = |(used, names): &(usize, Vec<&str>)| {
            let table = &self.tables[self.places[*used]];
            names.iter().all(|name| table.position(name).is_some_and(|place| table.columns[place].not_null))
        };
        self.columns(|item, columns| {
            let meanings = columns.first().map(|column| self.meanings(column)).unwrap_or_default();
            item.is_column
                && !self.is_optional(&columns[0])
                && !meanings.is_empty()
                && meanings.iter().all(is_not_null)
        })
    }

    /// Why the view can only be refreshed whole, if it has this key.
    pub fn obstacle(&self, key: &[&str]) -> Option<&'static str> {
        let items = key.iter().map(|name| self.item(name)).collect::<Option<Vec<_>>>();
        let is_odd = |column: &ColumnUse| {
            let is_system = column.name.as_deref().is_some_and(|name| SYSTEM_COLUMNS.contains(&name));
            is_system || (column.table.is_some() && self.meanings(column).is_empty())
        };
        self.outline.obstacle.or_else(|| match items {
            _ if self.view.append => Some("it appends its whole result"),
            _ if !self.view.unsteady.is_empty() => {
                Some("it calls a function of yours, or one that depends on more than its arguments")
            }
            _ if self.tables.iter().any(|table| !matches!(table.kind, 'r' | 'p')) => {
                Some("it reads a view or a foreign table")
            }
            _ if self.outline.whole.columns.iter().any(is_odd) => {
                Some("it reads a system column, or a function as if it were a column")
            }
            _ if key.is_empty() => Some("it has no key"),
            None => Some("a column of its key has no name of its own"),
            Some(items) if items.iter().any(|(item, _)| self.is_aggregate(item)) => {
                Some("its key holds an aggregate")
            }
            Some(items)
                if self.is_grouped()
                    && items.iter().flat_map(|item| &item.1).any(|it| self.has_spellings(it)) =>
            {
                Some("its groups may hold values that are spelled otherwise than their key")
            }
            Some(items) => {
                let deciding =
                    || items.iter().flat_map(|item| &item.1).chain(&self.outline.restricting.columns);
                let why = deciding()
                    .any(|column| self.is_optional(column))
                    .then_some("its key or a condition reads the right side of a left join");
                why.or(deciding()
                    .chain(&self.outline.extending.columns)
                    .any(|column| self.is_row(column))
                    .then_some("its key or a condition reads a whole row"))
            }
        })
    }

    /// The columns of one of `tables` that its tap must record.
    pub fn recorded(&self, place: usize, key: &[&str]) -> Vec<String> {
        let key = key.iter().filter_map(|name| self.item(name)).flat_map(|item| item.1).collect_vec();
        let deciding =
            key.iter().chain(&self.outline.restricting.columns).chain(&self.outline.extending.columns);
        self.among(place, deciding).into_iter().collect()
    }

    /// A query for the keys of the view's rows that the writes can have touched. For each of `tables` that was written,
    /// `written` has a `text[]` of what its tap recorded.
    pub fn touched(&self, key: &[&str], written: &[Option<Sql>]) -> Sql {
        let rows = |used: usize, is_cut: bool| {
            let (place, used) = (self.places[used], &self.outline.tables[used]);
            let (table, recorded) = (&self.tables[place], self.recorded(place, key));
            let values = table.columns.iter().map(|column| {
                let place = recorded.iter().position(|name| *name == column.name);
                let value = place.map_or(sql!("NULL"), |place| sql!("(w::text[])[{n}]", n = place + 1));
                sql!("{value} AS {name}", value = column.cast(&value), name = Sql::name(&column.name))
            });
            let rest = match is_cut {
                true => Sql::default(),
                false => sql!(
                    " UNION ALL SELECT {values} FROM {table} t",
                    values = Sql::list(table.columns.iter().map(|column| column.value())),
                    table = table.name.sql()
                ),
            };
            let rows = sql!(
                "(SELECT {values}{mark} FROM unnest({written}) w{rest}) {alias}",
                values = Sql::list(values),
                mark = Sql::more(is_cut.then(|| sql!("true AS {mark}", mark = WRITTEN))),
                written = written[place].as_ref()?,
                rest,
                alias = if used.alias.is_some() { Sql::default() } else { Sql::name(&used.name) }
            );
            Some(rows.as_str().to_owned())
        };
        let text = |part| Sql::from_server(self.outline.text(part, |_| None));
        let items = key
            .iter()
            .filter_map(|name| self.item(name))
            .map(|item| item.0)
            .unique_by(|item| item.tokens.start);
        let items = Sql::list(items.map(|item| text(item.tokens.clone())));
        let part = |cut: usize| {
            let is_written = sql!(
                "{table}.{mark}",
                table = Sql::name(self.outline.tables[cut].known_as()),
                mark = WRITTEN
            );
            sql!(
                "SELECT {key} FROM (SELECT {items} FROM {from} WHERE {condition}) v",
                key = Sql::list(key.iter().map(|name| Sql::name(name))),
                items,
                from = Sql::from_server(
                    self.outline.text(self.outline.from.clone(), |used| rows(used, used == cut))
                ),
                condition =
                    Sql::all(self.outline.condition.clone().map(text).into_iter().chain([is_written]))
            )
        };
        Sql::join(
            " UNION ALL ",
            (0..self.places.len()).filter(|&used| written[self.places[used]].is_some()).map(part),
        )
    }
}
