//! The expressions that users write, as far as a client can tell of them.
//!
//! It knows less than the extension, and errs on the safe side: an expression that it cannot vouch for runs at the
//! destination, under all of its stored settings.

mod parsed;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use engine::error::{Code, Error, Result};
use engine::seam::*;
use engine::session::{Spool, subtransaction};
use engine::sql::Sql;
use parsed::Spelling;
use regex_lite::Regex;
use serde::Deserialize;

use super::Wire;

#[derive(Deserialize)]
pub struct ColumnDefault {
    number: i16,
    sql: Sql,
    is_volatile: bool,
}

/// A string literal that PostgreSQL, if it reads it as a time, turns into the time of that reading.
static PRESENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)['$][^'$]*\b(now|today|tomorrow|yesterday)\b[^'$(]*['$]").expect("the pattern is valid")
});

impl Expressions for Wire {
    fn normalize(&self, over: Over, text: &str, purpose: ExpressionKind) -> Result<String> {
        let typed = self.parse(over, text, purpose, &Spelling::Typed)?;
        if PRESENT.find_iter(text).count() > PRESENT.find_iter(&typed.text).count() {
            return Err(Error::new(
                Code::InvalidObjectDefinition,
                "A literal such as 'today' would stand for this very day for ever.",
            )
            .hint("Write current_date or now() instead."));
        }
        ExpressionKind::require_same_operators(
            typed.operators(),
            self.parse(over, &typed.text, purpose, &Spelling::Normalized)?.operators(),
        )?;
        Ok(typed.text)
    }

    fn formula(&self, columns: &[Input], text: &str, purpose: ExpressionKind) -> Result<Formula> {
        let parsed = self.parse(Over::Columns(columns), text, purpose, &Spelling::Normalized)?;
        if parsed.reads().iter().any(|&number| number <= 0) {
            return Err(Error::unsupported("It reads the whole row.").hint("Name the columns."));
        }
        let sql = Sql::from_server(parsed.text.clone());
        let row = Spool::with_columns(&Vec::from_iter(
            columns.iter().map(|it| NewColumn::built_in(it.name, it.ty)),
        ))?;
        Ok(Formula {
            ty: self.describe(&self.with_spools(&sql!("SELECT {sql} FROM {row} t", sql, row))?)?[0].ty,
            sql,
            reads: parsed.reads().into_iter().map(|number| number as usize - 1).collect(),
            is_column: parsed.nodes[0].tag == "VAR",
            is_built_in: parsed.is_built_in(),
            is_steady: parsed.is_steady(),
            needs: parsed.needs(),
        })
    }

    /// The parts that read no row stay as they are. A compare reads in one transaction, in which the time stands still.
    fn filter(&self, table: TableOid, text: &str, settings: &StoredSettings) -> Result<Filter> {
        let parsed = self.parse(Over::Table(table), text, ExpressionKind::Filter, &Spelling::Normalized)?;
        let sql = settings.around(&Sql::from_server(parsed.text.clone()), parsed.needs());
        // A later version of PostgreSQL has reserved this name, and would not read it as a column.
        let is_portable = parsed.is_portable() && !parsed.text.contains("system_user");
        let portable =
            Portable { sql: sql.clone(), has_calls: false, reads_characters: false, zones: Vec::new() };
        Ok(Filter { sql, reads: parsed.reads(), portable: is_portable.then_some(portable) })
    }

    fn tables_read(&self, table: TableOid, filter: &str) -> Result<BTreeSet<TableOid>> {
        if !filter.contains("SELECT") {
            return Ok(BTreeSet::new());
        }
        let parsed = self.parse(Over::Table(table), filter, ExpressionKind::Filter, &Spelling::Normalized)?;
        Ok(parsed.nodes.iter().flat_map(|node| node.oids(|field| field == "relid")).map(TableOid).collect())
    }

    /// Finding out would cost round trips for each entity, and a setting too many costs next to nothing.
    fn needs_of_label(&self, _table: TableOid, _label: &Sql) -> Result<Needs> {
        Ok(Needs::ALL)
    }

    fn needs_of_type(&self, ty: TypeOid) -> Needs {
        self.settings_of_type(ty).unwrap_or(Needs::ALL)
    }

    fn follow_renames(
        &self,
        table: TableOid,
        text: &str,
        old_names: &[String],
        purpose: ExpressionKind,
    ) -> Result<String> {
        Ok(self.parse(Over::Table(table), text, purpose, &Spelling::Before(old_names))?.text)
    }

    fn column_default(&self, table: TableOid, number: i16, is_volatile: bool) -> Result<Option<Sql>> {
        let known = self.defaults.borrow().get(&table).cloned();
        let ask = || self.as_fixed(|| sql!(include_str!("defaults.sql"), table).rows()).map(Into::into);
        let defaults = known.map_or_else(ask, Ok)?;
        self.defaults.borrow_mut().insert(table, defaults.clone());
        Ok(defaults
            .iter()
            .find(|it| (it.number, it.is_volatile) == (number, is_volatile))
            .map(|it| it.sql.clone()))
    }

    fn outline(&self, _query: &str) -> Result<Outline> {
        Err(Error::unsupported("an entity whose source is a query needs the extension"))
    }

    fn split_name(&self, name: &str) -> Result<Option<Vec<String>>> {
        let split = sql!("SELECT pg_catalog.unnest(pg_catalog.parse_ident({name}))", name = Sql::text(name));
        Ok(subtransaction(|| split.column_of_texts())?.ok())
    }
}
