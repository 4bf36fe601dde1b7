//! A table or view as a catalog describes it, at the destination or at a source.

mod held;

use std::collections::BTreeMap;
use std::rc::Rc;

pub use held::LargeObjects;
use itertools::Itertools;
use serde::Deserialize;

use super::Sharding;
use crate::error::{Code, Error, Result};
use crate::seam::{CollationOid, TableOid, TypeOid, oids};
use crate::session::expression::Input;
use crate::sql::Sql;
use crate::words::{Miss, listed, meant};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, Deserialize)]
pub struct RelationName {
    pub schema: String,
    pub name: String,
}

#[derive(Clone)]
pub struct Relation {
    pub oid: TableOid,
    pub name: RelationName,
    /// For messages: quoted where needed, and with its schema unless that is `public`.
    pub shown: String,
    pub kind: char,
    pub is_partition: bool,
    pub is_temporary: bool,
    pub has_rules: bool,
    /// The tables that inherit from it, at any depth. Partitions do not count.
    pub heirs: Vec<Heir>,
    /// Whether the heirs' rows are kept apart from this table's own. `catalog/heirs.rs` decides that.
    pub heirs_apart: bool,
    pub readable: bool,
    pub size: Size,
    pub sharding: Option<Sharding>,
    /// Whether some of its rows come through another wrapper than `postgres_fdw`.
    pub reads_another_engine: bool,
    pub columns: Vec<Column>,
    /// The columns of each unique index that can serve as a key, the best first.
    pub keys: Vec<Vec<String>>,
    /// The query for the rows, in parentheses, if the relation is a query and exists in no catalog.
    pub query: Option<Sql>,
}

#[derive(Deserialize, Clone)]
pub struct Heir {
    pub oid: TableOid,
    pub name: RelationName,
    /// The tables through which the heir inherits, and the heir itself.
    pub line: Vec<TableOid>,
    /// Whether the heir has a column that the topmost table lacks.
    pub is_wider: bool,
}

/// A table's size, including its partitions, its heirs and its values out of line. The number of rows is an estimate.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct Size {
    pub rows: i64,
    pub bytes: i64,
}

#[derive(Clone)]
pub struct Column {
    pub number: i16,
    pub name: String,
    /// The type that values are held in: the column's own, without its domains. `held.rs` has the exceptions.
    pub ty: Type,
    pub declared_type: Sql,
    pub collation: CollationOid,
    /// Empty, or ` COLLATE name`.
    pub collate: Sql,
    /// False under a collation that finds different strings equal.
    pub deterministic: bool,
    /// Whether the column or its domain refuses a NULL that is written.
    pub not_null: bool,
    /// Whether no row can hold a NULL in the column. That is stricter than `not_null`: an outer join can leave a NULL
    /// in a NOT NULL domain, and nothing enforces a foreign table's constraints.
    pub is_never_null: bool,
    pub large_objects: Option<LargeObjects>,
    pub has_default: bool,
    pub generated: bool,
    pub is_identity: bool,
    pub identity_always: bool,
}

#[derive(Clone, Deserialize)]
pub struct Type {
    pub oid: TypeOid,
    pub typmod: i32,
    pub name: Sql,
    /// The type's name without length or precision.
    pub bare: Sql,
    /// The type's name without length or precision, qualified so that it holds under any `search_path`.
    pub qualified: Sql,
    /// The type's name without its schema, which may differ between servers.
    pub short_name: String,
    pub category: char,
    /// Whether its OID and its binary form are the same on every server.
    pub portable: bool,
    pub equals: Sql,
    /// The function that gives its binary form.
    pub send: Sql,
    /// A composite's fields with their names, or else the type of an array's elements or of a range's bounds.
    #[serde(skip)]
    pub parts: Rc<[(String, Self)]>,
}

impl Column {
    /// The columns as inputs of an expression.
    pub fn inputs(columns: &[Self]) -> Vec<Input<'_>> {
        columns.iter().map(|it| Input { name: &it.name, ty: it.ty.oid, typmod: it.ty.typmod }).collect()
    }
}

impl Type {
    /// The names of its fields, at any depth and in the order in which its text has them. Empty if it has none.
    pub fn fields(&self) -> String {
        let mut parts = self.parts.iter().map(|(name, ty)| (name, ty.fields()));
        match self.category {
            'C' => format!(
                "({})",
                parts.map(|(name, fields)| format!("{name}{fields}")).collect::<Vec<_>>().join(", ")
            ),
            _ => parts.next().map(|part| part.1).unwrap_or_default(),
        }
    }
}

impl RelationName {
    pub fn sql(&self) -> Sql {
        Sql::qualified(&self.schema, &self.name)
    }
}

impl Relation {
    pub fn require_writable(&self) -> Result<()> {
        self.sharding.map_or(Ok(()), |sharding| sharding.require_writable(&self.shown))
    }

    /// A relation that reads a query as if it were a view.
    pub fn of_query(name: &Self, query: Sql, columns: Vec<Column>) -> Self {
        Self {
            oid: TableOid::NONE,
            name: name.name.clone(),
            shown: format!("the source of {}", name.shown),
            kind: 'v',
            is_partition: false,
            is_temporary: false,
            has_rules: false,
            heirs: Vec::new(),
            heirs_apart: false,
            readable: true,
            size: name.size,
            columns,
            keys: Vec::new(),
            sharding: None,
            reads_another_engine: false,
            query: Some(sql!("({query})", query)),
        }
    }

    pub fn empty_like(table: &Self) -> Self {
        Self::of_query(table, sql!("TABLE {name} LIMIT 0", name = table.name.sql()), table.columns.clone())
    }

    /// Fails if one of the relations no longer has its name. Queries go by name, and no lock keeps a schema from being
    /// renamed, so this check must follow the queries. `ask` runs it on the relations' server.
    pub fn require_names<'a>(
        all: impl Iterator<Item = &'a Self>,
        ask: impl FnOnce(&Sql) -> Result<Vec<String>>,
    ) -> Result<()> {
        let named = |it: &Self| {
            let [schema, name] = [&it.name.schema, &it.name.name].map(|name| Sql::text(name));
            sql!("({oid}::oid, {schema}, {name})", oid = it.oid, schema, name)
        };
        let all = all.unique_by(|it| it.oid).map(named).collect_vec();
        let renamed = sql!(
            "SELECT name FROM (VALUES {all}) t(oid, schema, name)
             WHERE oid::regclass::text <> ALL (ARRAY[format('%I.%I', schema, name), format('%I', name)])",
            all = Sql::list(&all)
        );
        match if all.is_empty() { None } else { ask(&renamed)?.pop() } {
            None => Ok(()),
            Some(name) => Err(Error::new(
                Code::SerializationFailure,
                format!("table \"{name}\" or its schema was renamed or replaced during the call"),
            )
            .hint("Try again.")),
        }
    }

    pub fn position(&self, column: &str) -> Option<usize> {
        self.columns.iter().position(|candidate| candidate.name == column)
    }

    pub fn positions(&self, columns: &[String]) -> Result<Vec<usize>> {
        let find = |column: &String| {
            self.position(column).ok_or_else(|| self.no_column(column, &Miss::Unknown(None)))
        };
        columns.iter().map(find).collect()
    }

    /// The names of the columns that a user means.
    pub fn spelled(&self, typed: &[String]) -> Result<Vec<String>> {
        let spell = |name: &String| {
            meant(name, self.names()).map(str::to_owned).map_err(|miss| self.no_column(name, &miss))
        };
        typed.iter().map(spell).collect()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|column| column.name.as_str())
    }

    pub fn types(&self) -> BTreeMap<String, String> {
        self.columns
            .iter()
            .map(|column| (column.name.clone(), column.declared_type.as_str().to_owned()))
            .collect()
    }

    pub fn no_column(&self, name: &str, miss: &Miss) -> Error {
        Error::new(Code::UndefinedColumn, format!("column \"{name}\" of table {} does not exist", self.shown))
            .hint(miss.hint(|| format!("Its columns are: {}.", listed(self.names()))))
    }

    pub fn counts_heirs(&self) -> bool {
        !self.heirs.is_empty() && !self.heirs_apart
    }

    /// The table's own rows, as an item for FROM. They include those of its partitions, and of its heirs unless those
    /// are apart.
    pub fn own_rows(&self) -> Sql {
        self.own_rows_of(&self.name.sql())
    }

    /// `own_rows`, where the table goes by another name.
    pub fn own_rows_of(&self, name: &Sql) -> Sql {
        sql!("{only}{name}", only = if self.heirs_apart { "ONLY " } else { "" }, name)
    }
}

impl Column {
    /// The column's value in the row `t`.
    pub fn value(&self) -> Sql {
        let value = sql!("t.{name}", name = Sql::name(&self.name));
        if self.holds_large_objects() {
            sql!("syncunit.large_object({value})", value)
        } else if self.declared_type == self.ty.name {
            value
        } else {
            sql!("{value}::{ty}", value, ty = self.ty.qualified)
        }
    }

    /// A stamp value that differs from the column's value in the row `t`, and is later if the type has an order. `None`
    /// if the column cannot be a stamp.
    pub fn later_stamp(&self) -> Option<Sql> {
        let template = match self.ty.bare.as_str() {
            _ if self.generated || self.identity_always => return None,
            "smallint" | "integer" | "bigint" | "numeric" => "coalesce(t.{name}, 0) OPERATOR(pg_catalog.+) 1",
            "timestamp with time zone" | "timestamp without time zone" => {
                "greatest(pg_catalog.clock_timestamp()::{ty}, t.{name} OPERATOR(pg_catalog.+) interval '{step} microseconds')"
            }
            "uuid" => "pg_catalog.gen_random_uuid()",
            _ => return None,
        };
        let step = if (0..6).contains(&self.ty.typmod) { 10_i64.pow(6 - self.ty.typmod as u32) } else { 1 };
        Some(sql!(template, name = Sql::name(&self.name), ty = self.ty.qualified, step))
    }

    pub fn has_own_collation(&self) -> bool {
        ![CollationOid::NONE, oids::DEFAULT_COLLATION].contains(&self.collation)
    }

    /// A copy of the column with another type.
    pub fn with_type(&self, ty: Type) -> Self {
        Self { declared_type: ty.name.clone(), ty, large_objects: None, ..self.clone() }
    }

    /// `value` with this column's type and collation.
    pub fn cast(&self, value: &Sql) -> Sql {
        sql!("({value})::{ty}{collate}", value, ty = self.ty.name, collate = self.collate)
    }
}

impl Type {
    pub const NUMERIC: TypeOid = oids::NUMERIC;
    pub const TEXT_ARRAY: TypeOid = oids::TEXT_ARRAY;

    /// The type without its length or precision, so that the compare notices a value that does not fit.
    pub fn unbounded(&self) -> Self {
        Self { typmod: -1, name: self.bare.clone(), ..self.clone() }
    }

    pub fn text() -> Self {
        Self {
            oid: oids::TEXT,
            typmod: -1,
            name: sql!("text"),
            bare: sql!("text"),
            qualified: sql!("pg_catalog.text"),
            short_name: "text".to_owned(),
            category: 'S',
            portable: true,
            equals: sql!("OPERATOR(pg_catalog.=)"),
            send: sql!("textsend"),
            parts: Rc::default(),
        }
    }

    pub fn int8() -> Self {
        Self {
            oid: oids::INT8,
            name: sql!("bigint"),
            bare: sql!("bigint"),
            qualified: sql!("pg_catalog.int8"),
            short_name: "int8".to_owned(),
            category: 'N',
            send: sql!("int8send"),
            ..Self::text()
        }
    }

    /// Whether a cast to this type would cut a value that is too long.
    pub fn cuts(&self) -> bool {
        ["character", "bit"].iter().any(|start| self.name.as_str().starts_with(start))
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.bare.as_str(), "smallint" | "integer" | "bigint")
    }

    pub fn is_integer_oid(oid: TypeOid) -> bool {
        [oids::INT2, oids::INT4, oids::INT8].contains(&oid)
    }

    pub fn is_oid(&self) -> bool {
        self.bare.as_str() == "oid"
    }

    pub fn is_xml(&self) -> bool {
        self.bare.as_str() == "xml"
    }
}
