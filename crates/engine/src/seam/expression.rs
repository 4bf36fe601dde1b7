//! What a host says of the expressions that users write: filters, labels, fills and mappings.

use super::oids::{TableOid, TypeOid};
use super::stored_settings::Needs;
use crate::error::{Code, Error, Result};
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

    /// Refuses what an expression of this kind must not have.
    pub fn admit(self, has_subquery: bool, is_volatile: bool) -> Result<()> {
        match self {
            Self::Label if has_subquery => Err(Error::unsupported(
                "It has a subquery, whose values would be shown to all who can read this table.",
            )),
            Self::SourceFilter | Self::Mapping(_) if has_subquery => {
                Err(Error::unsupported("It has a subquery.")
                    .hint("Join other tables in a view at the source, or use a dictionary."))
            }
            Self::Filter | Self::SourceFilter | Self::Mapping(_) if is_volatile => {
                let message = "It calls a volatile function, so it could have another result each time.";
                Err(Error::new(Code::InvalidObjectDefinition, message))
            }
            _ => Ok(()),
        }
    }

    /// Fails unless the normalized text, read again, has the operators that the typed one had.
    pub fn require_same_operators<T: PartialEq>(typed: T, normalized: T) -> Result<()> {
        if typed == normalized {
            return Ok(());
        }
        let message = "IS DISTINCT FROM, NULLIF or CASE would use another = than in this session.";
        Err(Error::new(Code::InvalidObjectDefinition, message).hint("Write it with =, <> and IS NULL."))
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
