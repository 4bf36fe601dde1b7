//! The instances of an entity that a run compares, where that is not all of them.

use std::rc::Rc;

use super::find::{keys_of, text_arrays};
use crate::error::Result;
use crate::model::{Selection, Table, TablePair, numbered};
use crate::session::Spool;
use crate::sql::Sql;

/// Past either limit an entity is compared whole, which by then costs less than asking by key.
pub const MAX_KEYS: usize = 100_000;
const MAX_ROUNDS: usize = 32;

/// The instances of an entity that a run compares. The set only grows.
pub struct Instances {
    main: Rc<Table>,
    /// The instances' keys as `u1, u2, ...`. `None` means all instances.
    keys: Option<Spool>,
    rounds: usize,
}

impl Instances {
    pub fn all(main: &Rc<Table>) -> Self {
        Self { main: main.clone(), keys: None, rounds: 0 }
    }

    pub fn none(main: &Rc<Table>) -> Result<Self> {
        let mut instances = Self::all(main);
        instances.keys =
            Some(instances.typed(&sql!("(SELECT {nulls} LIMIT 0)", nulls = instances.nulls())).to_spool()?);
        Ok(instances)
    }

    fn nulls(&self) -> Sql {
        Sql::list(numbered("", "u", self.main.key.len()).map(|name| sql!("NULL AS {name}", name)))
    }

    /// The rows of `from`, with the key's types.
    fn typed(&self, from: &Sql) -> Sql {
        let columns =
            self.main.key.iter().zip(numbered("", "u", self.main.key.len())).map(|(&column, name)| {
                let column = &self.main.columns()[column];
                sql!("r.{name}::{ty}{collate} AS {name}", name, ty = column.ty.bare, collate = column.collate)
            });
        sql!("SELECT {columns} FROM {from} r", columns = Sql::list(columns), from)
    }

    /// The instances' keys as `u1, u2, ...`, or `None` for all instances.
    pub fn keys(&self) -> Option<&Spool> {
        self.keys.as_ref()
    }

    pub fn is_all(&self) -> bool {
        self.keys.is_none()
    }

    /// Adds the keys `u1, u2, ...` that a query returns, and says whether any was new.
    pub fn add(&mut self, rows: &Sql) -> Result<bool> {
        let Some(known) = &self.keys else { return Ok(false) };
        if self.main.key.is_empty() {
            return Ok(rows.exists()? && self.take_all());
        }
        let found = self.typed(&sql!("({rows})", rows));
        let all =
            sql!("SELECT * FROM {known} UNION {found} LIMIT {limit} + 1", known, found, limit = MAX_KEYS)
                .to_spool()?;
        let any_null =
            Sql::any(numbered("", "u", self.main.key.len()).map(|name| sql!("num_nulls({name}) = 1", name)));
        if all.len() > MAX_KEYS || sql!("SELECT FROM {all} WHERE {any_null}", all, any_null).exists()? {
            return Ok(self.take_all());
        }
        let grew = all.len() > known.len();
        self.keys = Some(all);
        Ok(grew)
    }

    /// Adds the instances of the source's rows that have one of `values` in these columns.
    pub fn add_from_source(&mut self, pair: &TablePair, columns: &[usize], values: &Sql) -> Result<bool> {
        let (side, source) = (&pair.source, &pair.server);
        if self.is_all() || !side.has(columns) {
            return Ok(false);
        }
        let Some(keys) = keys_of(values, columns.len(), MAX_KEYS)?
            .filter(|_| !self.main.key.is_empty() && side.matches_exactly(columns) && side.can_select())
        else {
            return Ok(self.take_all());
        };
        let rows = side.to_instances(sql!(
            "SELECT 0 AS id, {upward} FROM {from} t WHERE {found}",
            upward = side.values(side.table.upward(), "u"),
            from = side.from,
            found = side.has_any(columns, &keys)
        ));
        let arrays = source.texts(&text_arrays(&rows, self.main.key.len(), MAX_KEYS));
        let arrays = arrays.map_err(|error| source.failed_on(side.table.shown(), error))?;
        if arrays.is_empty() {
            return Ok(self.take_all());
        }
        self.add(&sql!(
            "SELECT * FROM unnest({arrays}) k({names})",
            arrays = Sql::list(arrays.iter().map(|array| Sql::text_array(array))),
            names = Sql::list(numbered("", "u", arrays.len()))
        ))
    }

    fn take_all(&mut self) -> bool {
        self.keys.take().is_some()
    }

    /// Counts a round, and must be called before each comparison. After `MAX_ROUNDS` the whole entity is compared,
    /// since a long chain of references would take a round for each reference.
    pub fn start_round(&mut self, pairs: &[TablePair]) {
        self.rounds += 1;
        if self.rounds > MAX_ROUNDS || !pairs.iter().all(|pair| pair.source.can_select()) {
            self.take_all();
        }
    }

    pub fn selection(&self) -> Result<Selection> {
        let keys = self
            .keys
            .as_ref()
            .map(|keys| keys_of(&sql!("SELECT * FROM {keys}", keys), self.main.key.len(), MAX_KEYS));
        Ok(keys.transpose()?.flatten().map_or(Selection::All, Selection::Instances))
    }
}
