//! Reads the expressions that a user types over a source's columns, and refuses those that cannot work.

use super::mapping::literal_type;
use super::mapping::parts::{MappedValue, Mapping};
use super::sources::Sources;
use crate::error::{Code, Error, Result};
use crate::model::{Column, ColumnMapping, Table};
use crate::session::expression::{ExpressionKind, Over, normalize};
use crate::session::types::can_assign;
use crate::session::{subtransaction, with_caller_settings};
use crate::sql::Sql;
use crate::words::meant;

/// How many values tell whether a column of text holds another type's.
const SAMPLE: usize = 20;

impl Sources<'_> {
    pub fn read_filter(&self, table: &Table, typed: &str) -> Result<String> {
        let mapping = self.blank_mapping(table)?;
        normal(&mapping, typed, ExpressionKind::SourceFilter).map_err(|error| mapping.invalid_filter(error))
    }

    pub fn read_mapping(&self, table: &Table, place: usize, typed: &ColumnMapping) -> Result<ColumnMapping> {
        let (mut mapping, column) = (self.blank_mapping(table)?, &table.columns()[place]);
        let purpose = ExpressionKind::Mapping(literal_type(column, typed.dictionary.is_some()));
        let expression = typed.expression.as_ref().map(|text| normal(&mapping, text, purpose)).transpose();
        let read = ColumnMapping {
            expression: expression.map_err(|error| mapping.invalid(&column.name, error))?,
            ..typed.clone()
        };
        mapping.set(place, Some(&read), |name| self.dictionary(name))?;
        self.try_text(&mapping, place).map_err(|error| mapping.invalid(&column.name, error))?;
        Ok(read)
    }

    fn try_text(&self, mapping: &Mapping, place: usize) -> Result<()> {
        let column = &mapping.table.columns()[place];
        let Some(MappedValue::Formula(formula, None)) = &mapping.values[place] else { return Ok(()) };
        if !formula.is_column || can_assign(formula.ty, column.ty.oid) {
            return Ok(());
        }
        let sample = self.reader(&mapping.table)?.texts(&sql!(
            "SELECT ({value})::text FROM {rows} t WHERE ({value})::text <> '' LIMIT {most}",
            value = formula.sql,
            rows = mapping.input_rows(false),
            most = SAMPLE
        ))?;
        let mut refusal = None;
        for text in sample {
            match subtransaction(|| {
                let cast = sql!("SELECT {text}::{ty}", text = Sql::text(&text), ty = column.ty.qualified);
                with_caller_settings(|_| true, || cast.run())
            })? {
                Ok(()) => return Ok(()),
                Err(error) => refusal = refusal.or(Some(error)),
            }
        }
        refusal.map_or(Ok(()), |error| {
            let message = format!("The source's column holds no values of type {}.", column.ty.name.as_str());
            Err(Error::new(Code::DatatypeMismatch, message)
                .detail(&error.message)
                .hint("Use another expression, or a dictionary."))
        })
    }
}

/// A column's name as it stands, or an expression.
fn normal(mapping: &Mapping, typed: &str, purpose: ExpressionKind) -> Result<String> {
    let quoted = meant(typed, mapping.source.names()).ok().map(Sql::name);
    normalize(
        Over::Columns(&Column::inputs(&mapping.inputs)),
        quoted.as_ref().map_or(typed, Sql::as_str),
        purpose,
    )
    .map_err(|mut error| {
        // PostgreSQL parses the expression as a WHERE clause, and a message that says so would only puzzle the user.
        error.0.message = error.message.replace(" in WHERE", " here");
        mapping.with_columns(typed, error)
    })
}
