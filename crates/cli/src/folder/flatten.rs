//! Makes a folder's rows into plain tables: each row gets an id, and each nesting and each reference becomes that id.
//!
//! The engine then pairs those ids with the destination's, as it does for any source.

use std::collections::HashMap;
use std::rc::Rc;

use engine::error::{Error, Result};
use engine::model::{FiledTable, Folder, FrozenColumn, FrozenIds, FrozenTable, ValueKind, digest};
use engine::sql::array_text;
use itertools::Itertools;

use super::keys::{RowNames, RowRef, leaves};
use super::names::table_label;
use super::place::quoted;
use super::rows::{Datum, MAX_ROWS, Rows, id_and_key, of_a_database, with_those_in_keys};
use super::{FolderSource, issuers};

/// The ids that are made up lie above this, where no database's are.
const MADE_UP: u64 = 1 << 61;

struct Flattener<'a> {
    tables: &'a [FiledTable],
    rows: &'a Rows,
    names: RowNames<'a>,
    /// For each table with a local id, the ids by the rows' names. Those of a table without a file are the destination's.
    ids: Vec<HashMap<Datum, Rc<str>>>,
    /// The same by the rows' places, which spares most rows the hashing of their name.
    own_ids: Vec<Vec<Rc<str>>>,
}

pub fn flatten(folder: &FolderSource, tables: &[FiledTable], rows: &Rows) -> Result<Folder> {
    let mut flattener = Flattener {
        tables,
        rows,
        names: RowNames::new(tables, rows),
        ids: vec![HashMap::new(); tables.len()],
        own_ids: vec![Vec::new(); tables.len()],
    };
    let filed = rows.iter().positions(Option::is_some).collect_vec();
    filed.iter().try_for_each(|&table| flattener.require_keys(table))?;
    filed.iter().try_for_each(|&table| flattener.give_ids(table))?;
    flattener.ask_the_destination()?;
    let issuers = issuers::read(&folder.path)?;
    let frozen = |&place: &usize| {
        let table = &tables[place];
        let issuer = issuers.get(&table_label(&table.name)).filter(|_| flattener.names.has_ids(place));
        let columns = (0..table.columns.len()).filter(|&column| flattener.is_compared(place, column));
        Ok(FrozenTable {
            table: table.name.clone(),
            set_up: Default::default(),
            columns: columns.map(|column| flattener.column(place, column)).collect::<Result<_>>()?,
            ids: issuer.map(|issuer| FrozenIds { issuer: issuer.clone(), shared_up_to: None }),
        })
    };
    Ok(Folder { name: folder.name.clone(), tables: filed.iter().map(frozen).collect::<Result<_>>()? })
}

fn shown(value: &Datum) -> String {
    leaves(value).into_iter().map(|part| part.map_or("null".to_owned(), quoted)).join(", ")
}

impl Flattener<'_> {
    fn each_row(&self, table: usize) -> impl Iterator<Item = RowRef> + use<> {
        (0..self.rows[table].as_ref().map_or(0, Vec::len)).map(move |row| (table, row))
    }

    /// A column that no row has is left to the destination.
    fn is_compared(&self, place: usize, column: usize) -> bool {
        let table = &self.tables[place];
        let is_needed = table.key.contains(&column)
            || table.local_id == Some(column)
            || table.joins_by(column)
            || (table.columns[column].is_stamp && table.columns[column].is_optional);
        let mut rows = self.each_row(place).peekable();
        table.columns[column].is_given
            && (is_needed || rows.peek().is_none() || rows.any(|at| self.names.row(at).get(column).is_some()))
    }

    /// Fails unless each row has a key, and no two have the same.
    fn require_keys(&self, place: usize) -> Result<()> {
        let (table, mut seen) = (&self.tables[place], HashMap::new());
        for at in self.each_row(place).filter(|_| !table.key.is_empty()) {
            let row = self.names.row(at);
            let key = match row.id(table) {
                Some(id) => Datum::Text(id.clone()),
                None if table.local_id.is_some() && !table.has_natural_key() => {
                    // The next number may be that of a row which was just deleted, or which another branch adds.
                    let unused = 1_000_000_000 + digest(&row.place.to_string()) % 1_000_000_000;
                    let error = row.place.in_column(
                        &table.columns[table.local_id.unwrap_or_default()].name,
                        "the row lacks it",
                    );
                    return Err(error
                        .detail(format!(
                            "Table {} has no natural key in the set-up, so only the id tells its rows apart.",
                            table.shown
                        ))
                        .hint(format!(
                            "Give the row an id that no row has ever had, such as {}, or set the table's key.",
                            unused
                        )));
                }
                None => {
                    table.key.iter().try_for_each(|&column| self.require_value(at, column))?;
                    Datum::Key(table.key.iter().map(|&column| self.names.value(at, column)).try_collect()?)
                }
            };
            if let Some(first) = seen.insert(key.clone(), at) {
                return Err(self
                    .repeated(at, &key)
                    .detail(format!("The other is in {}.", self.names.row(first).place)));
            }
        }
        Ok(())
    }

    fn repeated(&self, at: RowRef, key: &Datum) -> Error {
        let message = format!("another row of table {} has the key {}", self.tables[at.0].shown, shown(key));
        self.names.row(at).place.error(message).hint("Remove one, or change its key.")
    }

    fn require_value(&self, at: RowRef, place: usize) -> Result<()> {
        let (table, row) = (&self.tables[at.0], self.names.row(at));
        let (column, is_link) = (&table.columns[place], table.joins_by(place));
        let may_lack =
            column.is_optional && !is_link && (column.references.is_none() || column.default.is_none());
        if may_lack || row.get(place).is_some() || self.names.inherited(at, place).is_some() {
            return Ok(());
        }
        Err(row.place.in_column(&column.name, "the row lacks it").hint(match table.key.contains(&place) {
            true => "Add its value. For an id that the destination is to hand out, set local_id and another key in syncunit.toml.",
            false => "Add its value. The column has no constant default.",
        }))
    }

    /// A row that gives no id gets one from the name of its own file, or else from its key. So the engine takes an edit of the
    /// key inside a file for a rename, as it does where a database's row keeps its id.
    fn give_ids(&mut self, place: usize) -> Result<()> {
        let (table, mut files) = (&self.tables[place], HashMap::new());
        let is_referenced =
            self.tables.iter().flat_map(|it| &it.columns).any(|it| it.references == Some(place));
        for at in self.each_row(place).filter(|_| table.local_id.is_some()) {
            let (row, name) = (self.names.row(at), self.names.name(at)?);
            let file = row.own_file.as_ref().filter(|file| files.insert(*file, ()).is_none());
            let made_up = || {
                (file.map_or_else(|| digest(&leaves(&name)), digest) % MADE_UP + MADE_UP).to_string().into()
            };
            let id = row.id(table).cloned().unwrap_or_else(made_up);
            if is_referenced && self.ids[place].insert(name.clone(), id.clone()).is_some() {
                return Err(self.repeated(at, &name));
            }
            self.own_ids[place].push(id);
        }
        Ok(())
    }

    /// Reads the keys of the referenced tables that have no file.
    fn ask_the_destination(&mut self) -> Result<()> {
        let filed =
            self.tables.iter().zip(self.rows).filter_map(|(table, rows)| Some((table, rows.as_ref()?)));
        let referenced = filed.flat_map(|(table, rows)| {
            let by_key =
                |&column: &usize| rows.iter().any(|row| matches!(row.get(column), Some(Datum::Key(_))));
            (0..table.columns.len())
                .filter(by_key)
                .filter_map(|column| table.columns[column].references)
                .collect_vec()
        });
        let unfiled = referenced.filter(|&table| self.rows[table].is_none()).unique().collect_vec();
        if unfiled.is_empty() {
            return Ok(());
        }
        let needed = with_those_in_keys(self.tables, unfiled.clone());
        let wanted =
            needed.iter().map(|&table| (&self.tables[table], id_and_key(&self.tables[table]))).collect_vec();
        let mut here: Rows = self.tables.iter().map(|_| None).collect();
        for (&table, read) in needed.iter().zip(engine::flow::folder::read(None, &wanted, MAX_ROWS)?.0) {
            here[table] = Some(of_a_database(&self.tables[table], read));
        }
        let names = RowNames::new(self.tables, &here);
        for table in unfiled {
            for (place, row) in here[table].iter().flatten().enumerate() {
                let name = names.name((table, place))?;
                if let Some(id) = row.id(&self.tables[table]).filter(|_| self.is_free_of_ids(&name, table)) {
                    self.ids[table].insert(name, id.clone());
                }
            }
        }
        Ok(())
    }

    /// Whether a name in this table has no id in it. The destination's ids are not the folder's.
    fn is_free_of_ids(&self, name: &Datum, place: usize) -> bool {
        let table = &self.tables[place];
        let is_free = |(part, &column): (&Datum, &usize)| {
            *part == Datum::Null
                || table.columns[column].references.is_none_or(|it| self.is_free_of_ids(part, it))
        };
        matches!(name, Datum::Key(parts) if parts.iter().zip(&table.key).all(is_free))
    }

    fn column(&self, table: usize, place: usize) -> Result<FrozenColumn> {
        let column = &self.tables[table].columns[place];
        let texts: Vec<_> = self.each_row(table).map(|at| self.text(at, place)).try_collect()?;
        let id_table = column.references.or((self.tables[table].local_id == Some(place)).then_some(table));
        let ty = match id_table.filter(|&it| self.rows[it].is_some()).map(|it| &self.tables[it]) {
            Some(it) if it.local_id.is_some_and(|id| it.columns[id].kind == ValueKind::Integer) => "int8",
            Some(_) => "text",
            None => &column.ty,
        };
        let values = array_text(texts.iter().map(Option::as_deref));
        Ok(FrozenColumn { name: column.name.clone(), ty: ty.to_owned(), values })
    }

    fn text(&self, at: RowRef, place: usize) -> Result<Option<Rc<str>>> {
        let (table, row) = (&self.tables[at.0], self.names.row(at));
        let column = &table.columns[place];
        let error = |what: String| row.place_of(place).in_column(&column.name, what);
        if let Some((parent, theirs)) = self.names.inherited(at, place) {
            if row.get(place).is_some()
                && self.names.own_value(at, place)? != Some(self.names.value(parent, theirs)?)
            {
                return Err(error("it names another row than the one that this is nested in".to_owned())
                    .hint("Leave the column out."));
            }
            return self.text(parent, theirs);
        }
        if table.local_id == Some(place) {
            return Ok(Some(self.own_ids[at.0][at.1].clone()));
        }
        self.require_value(at, place)?;
        let value = self.names.value(at, place)?;
        if let Some(&unfiled) =
            column.mentions.iter().find(|&&it| self.rows[it].is_none() && value != Datum::Null)
        {
            let error =
                error(format!("it may hold ids of table {}, which has no file", self.tables[unfiled].shown));
            return Err(error.hint("Dump that table too, or leave this column out."));
        }
        match (&value, column.references) {
            (Datum::Null, _) => Ok(None),
            (_, Some(target)) if let Some(id) = self.ids[target].get(&value) => Ok(Some(id.clone())),
            (Datum::Text(text), None) => Ok(Some(text.clone())),
            // The engine blocks a dead link only if it is to be written.
            (Datum::Text(id), Some(target)) if self.names.has_ids(target) => Ok(Some(id.clone())),
            (_, target) => {
                let place = target.expect("only a reference is a key");
                let (target, is_filed) = (&self.tables[place], self.rows[place].is_some());
                let key = target.key.iter().map(|&it| format!("{}: ...", target.columns[it].name)).join(", ");
                let side = if is_filed { "the folder" } else { "the destination" };
                Err(match value {
                    Datum::Key(_) => error(format!("{} is no row of table {} in {side}", shown(&value), target.shown))
                        .hint("Correct it, or add that row."),
                    _ => error(format!("{} is no id of table {} in the folder", shown(&value), target.shown)).hint(
                        match target.has_natural_key() {
                            true => format!("Name the row by its key, as {{{key}}}. In CSV, put a dot and the key's column after the header."),
                            false => "Add that table's file, or give the table a natural key in syncunit.toml.".to_owned(),
                        },
                    ),
                })
            }
        }
    }
}
