//! What a host says of the expressions that users write: filters, labels, fills and mappings.

use super::oids::{TableOid, TypeOid};
use super::stored_settings::Needs;
use crate::sql::Sql;

/// The prefixes of built-in functions that are STABLE only because they read settings, where those settings are fixed
/// or stored.
pub const OF_SETTINGS: [&str; 19] = [
    "anytextcat",
    "array_to_",
    "concat",
    "date",
    "extract",
    "format",
    "interval",
    "json",
    "length",
    "make_time",
    "money",
    "quote_",
    "textanycat",
    "time",
    "to_char",
    "to_date",
    "to_json",
    "to_number",
    "to_timestamp",
];

#[derive(Clone, Copy, PartialEq)]
pub enum ExpressionKind {
    Filter,
    Label,
    /// A fill runs once for each new row, and so may read other tables and write them.
    Fill,
    SourceFilter,
    /// A mapping, with the type that a literal gets if it stands alone.
    Mapping(TypeOid),
}

/// Whose columns an expression reads.
#[derive(Clone, Copy)]
pub enum Over<'a> {
    Table(TableOid),
    /// A source's columns, whose table may be on another server.
    Columns(&'a [Input<'a>]),
}

pub struct Input<'a> {
    pub name: &'a str,
    pub ty: TypeOid,
    pub typmod: i32,
}

/// An expression over a source's columns.
pub struct Formula {
    pub sql: Sql,
    pub ty: TypeOid,
    /// The places of the columns that it reads.
    pub reads: Vec<usize>,
    pub is_column: bool,
    /// Whether any server has its functions, operators, types, collations and locales.
    pub is_built_in: bool,
    /// Whether its value depends on nothing but the row.
    pub is_steady: bool,
    pub needs: Needs,
}

impl ExpressionKind {
    pub fn is_condition(self) -> bool {
        matches!(self, Self::Filter | Self::SourceFilter)
    }
}

/// A condition on the row `t`.
pub struct Filter {
    /// The filter's SQL. Each part that reads no row, such as the time, has been turned into a constant.
    pub sql: Sql,
    /// The numbers of the columns that it reads. 0 is the whole row.
    pub reads: Vec<i16>,
    pub portable: Option<Portable>,
}

/// A filter that takes nothing from its server but built-in code. It reads an enum as text.
pub struct Portable {
    pub sql: Sql,
    /// Whether the filter calls functions. Operators stay as they are from version to version, but functions come and
    /// change.
    pub has_calls: bool,
    /// Whether it does more with text than to test it for equality, so that the encoding may count.
    pub reads_characters: bool,
    /// The time zones whose rules it may use.
    pub zones: Vec<String>,
}
