//! Makes a source's table look like the destination's: one query over its rows, which runs at the source
//! or over a copy of them here.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use itertools::Itertools;

use crate::error::{Code, Error, Result};
use crate::model::{Column, ColumnMapping, Entries, FileMapping, Relation, Table, Type, file_name, to_text};
use crate::pg::expression::{Formula, Purpose, can_assign, formula, is_string};
use crate::sql::Sql;
use crate::words::{Target, listed, meant};

pub struct Dictionary {
    pub name: String,
    pub entries: Entries,
    /// An object, in which a binary search finds a value. Unlike a join, that keeps the rows in order.
    pub json: Sql,
}

/// Where a column's value comes from.
pub enum Value {
    Scope(Sql),
    /// The source's column at this place, which has the same name.
    Same(usize),
    Formula(Formula, Option<Rc<Dictionary>>),
    /// An id of the source's. It stands for one of the table at this place of the catalog.
    Id(Formula, usize),
}

pub struct Mapping {
    pub table: Rc<Table>,
    pub source: Rc<Relation>,
    /// The source's columns as formulas see them.
    pub inputs: Vec<Column>,
    /// For each column of the table.
    pub values: Vec<Option<Value>>,
    pub filter: Option<Formula>,
    pub file_mappings: Vec<FileMapping>,
    pub file_renames: Renames,
}

/// For each linked column, by its place: the source's references whose files get another name, each with ours.
pub type Renames = BTreeMap<usize, BTreeMap<String, String>>;

/// Rows `t` with the names of the table's columns.
pub struct View {
    pub from: Sql,
    /// For each column of the table, if the view has it.
    pub columns: Vec<Option<Column>>,
    /// The columns whose values are looked up. Each has another beside it, called `flaw_name`.
    pub lookups: Vec<usize>,
}

impl Dictionary {
    pub fn new(name: &str, entries: Entries) -> Self {
        let json = sql!("{json}::jsonb", json = Sql::text(&serde_json::json!(entries).to_string()));
        Self { name: name.to_owned(), entries, json }
    }
}

pub fn flaw_name(column: usize) -> Sql {
    sql!("\"syncunit flaw {column}\"", column)
}

pub fn same_name(column: usize) -> Sql {
    sql!("\"syncunit {column}\"", column)
}

impl Value {
    pub fn formula(&self) -> Option<&Formula> {
        match self {
            Self::Formula(formula, _) | Self::Id(formula, _) => Some(formula),
            Self::Scope(_) | Self::Same(_) => None,
        }
    }

    /// The places of the source's columns that it reads.
    pub fn reads(&self) -> &[usize] {
        match self {
            Self::Same(place) => std::slice::from_ref(place),
            _ => self.formula().map_or(&[], |formula| &formula.reads),
        }
    }
}

impl Mapping {
    /// One that reads nothing yet.
    pub fn blank(table: &Rc<Table>, source: Rc<Relation>, is_remote: bool) -> Self {
        // Of another server's types, only the built-in ones are known here. The others read as text.
        let ty =
            |column: &Column| if is_remote && !column.ty.portable { Type::text() } else { column.ty.clone() };
        let inputs = source.columns.iter().map(|column| column.with_type(ty(column))).collect();
        Self {
            table: table.clone(),
            source,
            inputs,
            values: table.columns().iter().map(|_| None).collect(),
            filter: None,
            file_mappings: Vec::new(),
            file_renames: Renames::new(),
        }
    }

    /// An entity that writes some columns of others' rows gets only those that a set-up has given it, unless
    /// this is for a set-up, which `claims` them.
    pub fn fill(mut self, claims: bool, dictionary: impl Fn(&str) -> Result<Rc<Dictionary>>) -> Result<Self> {
        let table = self.table.clone();
        if let Some(name) = table.config.mappings.keys().find(|name| table.relation.position(name).is_none())
        {
            return Err(self.invalid(
                name,
                Error::new(Code::ERRCODE_UNDEFINED_COLUMN, "The column was dropped.")
                    .hint("Remove its mapping with syncunit_map_column(..., expression => '')."),
            ));
        }
        for (place, column) in table.columns().iter().enumerate() {
            let is_ours = claims
                || table.config.owns_rows()
                || table.config.owns.contains(&column.name)
                || table.is_essential(place);
            if is_ours || table.ignores(&column.name) {
                self.set(place, table.config.mappings.get(&column.name), &dictionary)?;
            }
        }
        let filter = table.config.source_filter.as_ref().map(|text| self.parse(text, Purpose::SourceFilter));
        self.filter = filter.transpose().map_err(|error| self.invalid_filter(error))?;
        Ok(self)
    }

    pub fn set(
        &mut self,
        place: usize,
        mapping: Option<&ColumnMapping>,
        dictionary: impl Fn(&str) -> Result<Rc<Dictionary>>,
    ) -> Result<()> {
        self.values[place] = self
            .value(place, mapping, dictionary)
            .map_err(|error| self.invalid(&self.table.columns()[place].name, error))?;
        Ok(())
    }

    pub fn invalid_filter(&self, error: Error) -> Error {
        error
            .during(format!(
                "the source_filter of table {} in entity \"{}\" is invalid",
                self.table.shown(),
                self.table.config.entity
            ))
            .or_hint("Pass syncunit_set_table one condition over the source's columns.")
            .awaiting_mapping()
    }

    pub fn invalid(&self, column: &str, error: Error) -> Error {
        error
            .during(format!("{} is invalid", self.shown(column)))
            .or_hint("Pass syncunit_map_column one expression over the source's columns.")
            .awaiting_mapping()
    }

    pub fn shown(&self, column: &str) -> String {
        format!(
            "the mapping of column \"{column}\" of table {} in entity \"{}\"",
            self.table.shown(),
            self.table.config.entity
        )
    }

    fn parse(&self, text: &str, purpose: Purpose) -> Result<Formula> {
        formula(&Column::inputs(&self.inputs), text, purpose).map_err(|error| self.with_columns(text, error))
    }

    /// Hints at the source's columns, if the expression names another.
    pub fn with_columns(&self, text: &str, error: Error) -> Error {
        if !error.is(Code::ERRCODE_UNDEFINED_COLUMN) {
            return error;
        }
        let typed = error.message.split('"').nth(1).unwrap_or(text);
        let hint = match meant(typed, self.source.names()) {
            Ok(name) => format!("Write {}.", Sql::name(name).as_str()),
            Err(miss) => miss.hint(|| format!("The source's columns are: {}.", listed(self.source.names()))),
        };
        error.hint(hint)
    }

    fn value(
        &self,
        place: usize,
        mapping: Option<&ColumnMapping>,
        dictionary: impl Fn(&str) -> Result<Rc<Dictionary>>,
    ) -> Result<Option<Value>> {
        let (table, column) = (&self.table, &self.table.columns()[place]);
        if let Some(value) = table.scope_value(place) {
            return Ok(Some(Value::Scope(value.clone())));
        }
        let same = self.source.position(&column.name);
        let target = if table.local_id == Some(place) {
            Some(Some(table.index))
        } else {
            table.translated.get(&place).copied()
        };
        if table.ignores(&column.name) && (mapping.is_none() || table.own_id != Some(place)) {
            // Only a filter can have a use for it, and the source may not let us read it.
            return Ok(same.filter(|_| !table.is_mapped() || table.is_in_filter(place)).map(Value::Same));
        }
        if mapping.is_none() && (target.is_none() || same.is_none()) {
            return Ok(same.map(Value::Same));
        }
        let name = Sql::name(&column.name);
        let text = mapping.and_then(|mapping| mapping.expression.as_deref()).unwrap_or(name.as_str());
        let dictionary =
            mapping.and_then(|mapping| mapping.dictionary.as_deref()).map(dictionary).transpose()?;
        let formula = self.parse(text, Purpose::Mapping(literal_type(column, dictionary.is_some())))?;
        Ok(Some(match target {
            _ if dictionary.is_some() => Value::Formula(formula, dictionary),
            Some(Some(target)) => Value::Id(formula, target),
            Some(None) if mapping.is_none() => {
                return Err(Error::new(
                    Code::ERRCODE_UNDEFINED_OBJECT,
                    "It holds a local id, and no entity of this source tells which row that is.",
                )
                .hint("It needs a reference to a table that is registered for this source. Otherwise match by another key, ignore the column, or map it to copy it as it is."));
            }
            _ => Value::Formula(self.typed(formula, column)?, None),
        }))
    }

    /// A column of text may hold numbers or dates, but a formula must say that it means them.
    fn typed(&self, formula: Formula, column: &Column) -> Result<Formula> {
        let is_parsed = is_string(formula.ty) && (formula.is_column || !column.ty.portable);
        if is_parsed || can_assign(formula.ty, column.ty.oid) {
            return Ok(formula);
        }
        let theirs =
            sql!("SELECT format_type({ty}::oid, NULL)", ty = formula.ty).first_text()?.unwrap_or_default();
        let message = format!(
            "The expression is of type {theirs}, and the column of type {}.",
            column.ty.name.as_str()
        );
        Err(Error::new(Code::ERRCODE_DATATYPE_MISMATCH, message)
            .hint("Cast the expression, or use a dictionary."))
    }

    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        self.values.iter().flatten().filter_map(Value::formula).chain(&self.filter)
    }

    pub fn has_ids(&self) -> bool {
        self.values.iter().any(|value| matches!(value, Some(Value::Id(..))))
    }

    /// Whether it needs nothing that another server may lack.
    pub fn runs_anywhere(&self) -> bool {
        let is_text_there = |(place, value): (usize, &Option<Value>)| {
            matches!(value, Some(Value::Formula(..) | Value::Scope(_)))
                && !self.table.columns()[place].ty.portable
                && self.table.is_in_filter(place)
        };
        self.formulas().all(|formula| formula.is_built_in)
            && !self.values.iter().enumerate().any(is_text_there)
    }

    /// The source's columns that nothing reads or ignores.
    pub fn unmapped(&self) -> Vec<String> {
        let read = self
            .values
            .iter()
            .flatten()
            .flat_map(Value::reads)
            .chain(self.filter.iter().flat_map(|filter| &filter.reads));
        let read: BTreeSet<_> = read.collect();
        let left = self
            .source
            .names()
            .enumerate()
            .filter(|(place, name)| !read.contains(place) && !self.table.ignores(name));
        let left = left.filter(|(_, name)| !(self.hides_marks() && Target::Condensed.has(name)));
        left.map(|(_, name)| name.to_owned()).collect()
    }

    /// The source's own rows. Heirs are tables of their own only where they are so here too.
    fn own_rows(&self) -> Sql {
        let rows = if self.table.relation.heirs.is_empty() {
            self.source.name.sql()
        } else {
            self.source.own_rows()
        };
        match &self.source.query {
            Some(query) => query.clone(),
            None if self.hides_marks() => {
                sql!("(SELECT * FROM {rows} t WHERE {is_live})", rows, is_live = Target::is_live())
            }
            None => rows,
        }
    }

    /// The marks of a condensed source stand for rows that it lacks, unless the table copies them as they are.
    pub fn hides_marks(&self) -> bool {
        self.source.is_condensed()
            && (self.table.config.target == Target::Condensed || !self.table.relation.is_condensed())
    }

    /// What the mapping reads of the source's row: its value there, and its name and type afterwards. A value
    /// that `travels` has a type that every server knows.
    pub fn fields(&self, travels: bool) -> Vec<(Sql, Sql, &Type)> {
        let field = |place: usize, name: Sql, as_input: bool| {
            let (column, input) = (&self.source.columns[place], &self.inputs[place].ty);
            match as_input && input.oid != column.ty.oid {
                true => (to_text(&column.value(), &column.ty), name, input),
                false => (column.value(), name, &column.ty),
            }
        };
        let read = self.formulas().flat_map(|formula| &formula.reads).sorted().dedup();
        let read = read.map(|&place| field(place, Sql::name(&self.inputs[place].name), true));
        let same = self.values.iter().filter_map(|value| match value {
            Some(Value::Same(place)) => Some(field(*place, same_name(*place), travels)),
            _ => None,
        });
        read.chain(same).collect()
    }

    /// The source's input column at this place, in the rows that `input_rows` returns.
    pub fn input(value: &Value, column: &Column, place: usize) -> Sql {
        sql!(
            "t.{name}",
            name = if matches!(value, Value::Same(_)) { same_name(place) } else { Sql::name(&column.name) }
        )
    }

    /// The `fields` of the source's rows, in parentheses.
    pub fn input_rows(&self, travels: bool) -> Sql {
        let fields =
            self.fields(travels).into_iter().map(|(value, name, _)| sql!("{value} AS {name}", value, name));
        sql!("(SELECT {fields} FROM {from} t)", fields = Sql::list(fields), from = self.own_rows())
    }

    pub fn condition(&self) -> Sql {
        Sql::all(self.filter.iter().map(|filter| &filter.sql))
    }

    /// The planner may try a condition on the formula before the one that leaves out the rows it would fail on.
    fn guarded(&self, formula: &Formula) -> Sql {
        match &self.filter {
            Some(filter) if !formula.is_column => {
                sql!("CASE WHEN {picks} THEN {value} END", picks = filter.sql, value = formula.sql)
            }
            _ => formula.sql.clone(),
        }
    }

    /// A reference to a file, as this database has it.
    fn reference(&self, column: usize, theirs: &Sql) -> Sql {
        let renamed = self
            .file_renames
            .get(&column)
            .map(|names| sql!("{names} ->> {theirs}", names = Sql::json(names), theirs));
        sql!(
            "coalesce({renamed}, {mapped}) COLLATE \"default\"",
            renamed,
            mapped = FileMapping::sql(&self.file_mappings, theirs)
        )
    }

    /// The view for the source's own server.
    pub fn view_there(&self) -> View {
        if self.table.is_mapped() {
            return self.view(&self.input_rows(false), false, &Sql::default());
        }
        let column =
            |value: &Option<Value>| Some(self.source.columns[*value.as_ref()?.reads().first()?].clone());
        View { from: self.own_rows(), columns: self.values.iter().map(column).collect(), lookups: Vec::new() }
    }

    /// The view over `inputs`, with `more` columns. Ids are still the source's, as text.
    pub fn view(&self, inputs: &Sql, is_here: bool, more: &Sql) -> View {
        let (mut list, mut columns, mut lookups) = (Vec::new(), Vec::new(), Vec::new());
        for (place, (column, value)) in self.table.columns().iter().zip(&self.values).enumerate() {
            let Some(value) = value else {
                columns.push(None);
                continue;
            };
            let (sql, described) = match value {
                Value::Scope(literal) => converted(literal, column, is_here),
                Value::Same(theirs) => {
                    let (value, seen) =
                        (sql!("t.{name}", name = same_name(*theirs)), &self.source.columns[*theirs]);
                    match is_here && !seen.ty.portable {
                        true if !column.ty.portable => converted(&sql!("{value}::text", value), column, true),
                        true => (value, self.inputs[*theirs].clone()),
                        false => (value, seen.with_type(seen.ty.clone())),
                    }
                }
                Value::Formula(formula, None) => converted(&self.guarded(formula), column, is_here),
                Value::Formula(formula, Some(dictionary)) => {
                    let Dictionary { name, json, .. } = &**dictionary;
                    let key = sql!("({value})::text", value = self.guarded(formula));
                    lookups.push(place);
                    list.push(sql!(
                        "CASE WHEN NOT {json} ? {key} THEN {start} || quote_literal(left({key}, 64)) || {end} END AS {name}",
                        json, key, name = flaw_name(place),
                        start = Sql::text(&format!("dictionary \"{name}\" has no entry for ")),
                        end = Sql::text(&format!(" in column \"{}\"", column.name))));
                    converted(&sql!("{json} ->> {key}", json, key), column, is_here)
                }
                Value::Id(formula, _) => (
                    sql!("({value})::text COLLATE \"C\"", value = formula.sql),
                    column.with_type(Type::text()),
                ),
            };
            let (sql, described) = match self.table.config.files.contains_key(&column.name) {
                true => {
                    let theirs = sql!("(({sql})::text COLLATE \"C\")", sql);
                    list.push(sql!("{theirs} AS {name}", theirs, name = file_name(place)));
                    converted(&self.reference(place, &theirs), column, is_here)
                }
                false => (sql, described),
            };
            list.push(sql!("{sql} AS {name}", sql, name = Sql::name(&column.name)));
            columns.push(Some(Column { name: column.name.clone(), ..described }));
        }
        let from = sql!(
            "(SELECT {list}{more} FROM {inputs} t WHERE {condition})",
            list = Sql::list(list),
            more,
            inputs,
            condition = self.condition()
        );
        View { from, columns, lookups }
    }
}

/// What a literal that stands alone in a column's mapping is read as.
pub fn literal_type(column: &Column, has_dictionary: bool) -> u32 {
    if has_dictionary || !column.ty.portable { Type::text().oid } else { column.ty.oid }
}

/// Rounds as the column would, but leaves a value that is too long for the merge to refuse. Another server
/// sends text for a type that it may not have.
fn converted(value: &Sql, column: &Column, is_here: bool) -> (Sql, Column) {
    let ty = match &column.ty {
        ty if !ty.portable && !is_here => Type::text(),
        ty if !ty.portable || ty.cuts() => Type { typmod: -1, name: ty.bare.clone(), ..ty.clone() },
        ty => ty.clone(),
    };
    let collate = if is_here { column.collate.clone() } else { Sql::default() };
    (
        sql!("({value})::{ty}{collate}", value, ty = ty.name, collate),
        Column { generated: false, ..column.with_type(ty) },
    )
}
