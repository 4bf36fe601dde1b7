//! Makes a source's table look like the destination's: one query over its rows, which runs at the source
//! or over a copy of them here.

mod ids;
mod names;
pub mod parts;
mod query;

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

pub use names::{Mapped, flaw_name, id_name, same_name};
use parts::{Dictionary, MappedValue, Mapping, Renames};

use super::likeness::has_other_parts;
use crate::error::{Code, Error, Result};
use crate::model::{Column, ColumnMapping, Relation, Table, Type};
use crate::seam::TypeOid;
use crate::session::expression::{ExpressionKind, Formula, Needs, formula};
use crate::session::types::{can_assign, is_string};
use crate::sql::Sql;
use crate::words::{Target, listed, meant};

impl Mapping {
    /// A mapping that reads no column yet.
    pub fn blank(table: &Rc<Table>, source: Rc<Relation>, is_remote: bool) -> Self {
        // Of another server's types, only the built-in ones are known here. The others read as text.
        let ty =
            |column: &Column| if is_remote && !column.ty.portable { Type::text() } else { column.ty.clone() };
        let inputs = source.columns.iter().map(|column| column.with_type(ty(column))).collect();
        Self {
            table: table.clone(),
            source,
            is_remote,
            inputs,
            values: table.columns().iter().map(|_| None).collect(),
            filter: None,
            is_picked: Cell::new(false),
            file_mappings: Vec::new(),
            file_renames: Renames::new(),
            id_maps: BTreeMap::new(),
        }
    }

    /// Works out where each column's value comes from. An entity that only writes some columns of another's rows gets
    /// just the columns that a set-up has given it. With `claims`, the call is such a set-up, and every column is
    /// mapped.
    pub fn fill(mut self, claims: bool, dictionary: impl Fn(&str) -> Result<Rc<Dictionary>>) -> Result<Self> {
        let table = self.table.clone();
        if let Some(name) =
            table.config.options.mappings.keys().find(|name| table.relation.position(name).is_none())
        {
            return Err(self.invalid(
                name,
                Error::new(Code::UndefinedColumn, "The column was dropped.")
                    .hint("Remove its mapping with syncunit_map_column(..., expression => '')."),
            ));
        }
        for (place, column) in table.columns().iter().enumerate() {
            let is_ours = claims
                || table.config.owns_rows()
                || table.config.findings.owns.contains(&column.name)
                || table.is_essential(place);
            if is_ours || table.ignores(&column.name) {
                self.set(place, table.config.options.mappings.get(&column.name), &dictionary)?;
            }
        }
        let filter = table
            .config
            .options
            .source_filter
            .as_ref()
            .map(|text| self.parse(text, ExpressionKind::SourceFilter));
        let filter = filter.transpose().map_err(|error| self.invalid_filter(error))?;
        self.filter = filter.map(|filter| filter.under(table.source_filter_settings()));
        self.refuse_untranslated().map(|()| self)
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

    fn parse(&self, text: &str, purpose: ExpressionKind) -> Result<Formula> {
        formula(&Column::inputs(&self.inputs), text, purpose).map_err(|error| self.with_columns(text, error))
    }

    /// Adds a hint with the source's columns to the error, if the expression names a column that the source lacks.
    pub fn with_columns(&self, text: &str, error: Error) -> Error {
        if !error.is(Code::UndefinedColumn) {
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
    ) -> Result<Option<MappedValue>> {
        let (table, column) = (&self.table, &self.table.columns()[place]);
        if let Some(value) = table.scope_value(place) {
            return Ok(Some(MappedValue::Scope(value.clone())));
        }
        let same = self.source.position(&column.name);
        let target = if table.local_id == Some(place) {
            Some(Some(table.index))
        } else {
            table.translated.get(&place).copied()
        };
        if table.ignores(&column.name) && (mapping.is_none() || table.own_id != Some(place)) {
            // Only a filter can have a use for an ignored column, and the source may not let us read that column.
            return Ok(same
                .filter(|_| !table.is_mapped() || table.is_read_by_a_condition(place))
                .map(MappedValue::Same));
        }
        if mapping.is_none() && (target.is_none() || same.is_none()) {
            return Ok(same.map(MappedValue::Same));
        }
        let name = Sql::name(&column.name);
        let text = mapping.and_then(|mapping| mapping.expression.as_deref()).unwrap_or(name.as_str());
        let dictionary =
            mapping.and_then(|mapping| mapping.dictionary.as_deref()).map(dictionary).transpose()?;
        let formula =
            self.parse(text, ExpressionKind::Mapping(literal_type(column, dictionary.is_some())))?;
        let formula = formula.under(mapping.and_then(|it| it.settings.as_ref()).unwrap_or(&table.settings));
        Ok(Some(match target {
            _ if dictionary.is_some() => MappedValue::Formula(formula, dictionary),
            Some(Some(target)) => MappedValue::Id(formula, target),
            Some(None) if mapping.is_none() => return Err(ids::untranslated()),
            _ if formula.is_column && column.holds_large_objects() => MappedValue::Same(formula.reads[0]),
            _ => MappedValue::Formula(self.typed(formula, column)?, None),
        }))
    }

    /// Fails unless the formula's result can go into the column. A plain text column is parsed as the column's type,
    /// since it may hold numbers or dates. Any other text expression must be cast explicitly to a built-in type.
    fn typed(&self, formula: Formula, column: &Column) -> Result<Formula> {
        let theirs = formula.reads.iter().map(|&place| &self.source.columns[place]);
        let mut as_text = theirs.filter(|it| self.is_remote && !formula.is_column && !it.ty.parts.is_empty());
        if let Some(read) = as_text.find(|it| !it.ty.portable && has_other_parts(&it.ty, &column.ty)) {
            let message = format!(
                "The source's column \"{}\" has other fields, which an expression would match by position.",
                read.name
            );
            return Err(Error::new(Code::DatatypeMismatch, message)
                .hint("Map a plain column, or work the value out in a view at the source."));
        }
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
        Err(Error::new(Code::DatatypeMismatch, message).hint("Cast the expression, or use a dictionary."))
    }

    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        self.values.iter().flatten().filter_map(MappedValue::formula).chain(&self.filter)
    }

    /// Whether the mapping needs nothing that another server may lack.
    pub fn runs_anywhere(&self) -> bool {
        let converts_anywhere =
            |place: usize| self.table.mapping_settings(place).hold_anywhere(self.conversion_needs(place));
        self.formulas().all(|formula| formula.is_built_in)
            && (0..self.values.len()).all(converts_anywhere)
            && self.has_portable_conditions()
    }

    /// The settings that it takes to turn the result of a column's formula or dictionary into the column's type.
    fn conversion_needs(&self, place: usize) -> Needs {
        let to = self.table.columns()[place].ty.oid;
        match &self.values[place] {
            Some(MappedValue::Formula(_, Some(_))) => Needs::of_types([to]),
            Some(MappedValue::Formula(formula, None)) if formula.ty != to => {
                Needs::of_types([formula.ty, to])
            }
            _ => Needs::NONE,
        }
    }

    /// Whether the mapping works out any value under settings of its own.
    pub fn changes_settings(&self) -> bool {
        self.values.iter().enumerate().any(|(place, value)| {
            let needs = value.iter().filter_map(MappedValue::formula).map(|formula| formula.needs);
            let needs = needs.fold(self.conversion_needs(place), |all, needs| all | needs);
            !self.table.mapping_settings(place).only(needs).unusual().is_empty()
        })
    }

    /// The source's columns that nothing reads or ignores.
    pub fn unmapped(&self) -> Vec<String> {
        let read = self
            .values
            .iter()
            .flatten()
            .flat_map(MappedValue::reads)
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

    /// Whether the rows that a condensed source has marked as deleted are left out. They are, unless the table copies
    /// the marks as they are.
    pub fn hides_marks(&self) -> bool {
        self.source.is_condensed()
            && (self.table.config.options.target == Target::Condensed || !self.table.relation.is_condensed())
    }
}

/// What a literal that stands alone in a column's mapping is read as.
pub fn literal_type(column: &Column, has_dictionary: bool) -> TypeOid {
    if has_dictionary || !column.ty.portable { Type::text().oid } else { column.ty.oid }
}
