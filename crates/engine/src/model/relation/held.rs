//! The columns whose values are held in another type than the table has.
//!
//! The number of a large object means nothing in another database. So a column that may point to one is held as
//! text: the object's content as `bytea` prints it, or the number itself if no object has it. That text is what is
//! compared, stored and shown, and a write turns content into a new object.
//!
//! `regproc` and `regoper` are held with their arguments' types: see `kinds.sql`.

use super::{Column, Type};
use crate::sql::Sql;

#[derive(Clone, Copy, PartialEq)]
pub enum LargeObjects {
    /// The column's type or a trigger says that each value points to a large object.
    Declared,
    /// A plain `oid`, which may as well be a number.
    Possible,
    /// The column points to large objects, but must stay a number, because rows are found by it or it is an array. It
    /// cannot be compared.
    Uncarried,
}

impl Column {
    pub fn with_large_objects(&self, kind: LargeObjects) -> Self {
        let ty = if kind == LargeObjects::Uncarried { self.ty.clone() } else { Type::text() };
        Self { ty, large_objects: Some(kind), ..self.clone() }
    }

    /// Whether the column is held as the content of the large objects that it points to.
    pub fn holds_large_objects(&self) -> bool {
        self.large_objects.is_some_and(|kind| kind != LargeObjects::Uncarried)
    }

    pub fn declares_large_objects(&self) -> bool {
        self.large_objects.is_some_and(|kind| kind != LargeObjects::Possible)
    }

    /// What an `oid` is held as, in SQL that any server runs. `lo_get` is volatile, so a subquery that selects
    /// this is computed for all of its rows. `syncunit.large_object` is the same without that cost.
    pub fn content_of(number: &Sql) -> Sql {
        sql!(
            "(coalesce((SELECT pg_catalog.textcat(E'\\\\x', pg_catalog.encode(pg_catalog.lo_get(lo.oid), 'hex'))
                        FROM pg_catalog.pg_largeobject_metadata lo WHERE lo.oid OPERATOR(pg_catalog.=) {number}),
                       ({number})::pg_catalog.text))",
            number
        )
    }

    /// Whether a held value is an object's content, and not a number.
    pub fn is_content(held: &Sql) -> Sql {
        sql!("pg_catalog.starts_with({held}, E'\\\\x')", held)
    }

    pub fn is_held_otherwise(&self) -> bool {
        self.holds_large_objects()
            || matches!(self.ty.short_name.trim_start_matches('_'), "regprocedure" | "regoperator")
    }

    /// Like `value`, but for a server that may lack syncunit.
    pub fn value_anywhere(&self) -> Sql {
        match self.holds_large_objects() {
            true => Self::content_of(&sql!("t.{name}", name = Sql::name(&self.name))),
            false => self.value(),
        }
    }

    /// What an INSERT or an UPDATE assigns for a held value. It reads the same under any `search_path`.
    pub fn written(&self, held: &Sql) -> Sql {
        self.number(
            held,
            "pg_catalog.lo_from_bytea(0, pg_catalog.decode(pg_catalog.substr({held}, 3), 'hex'))",
        )
    }

    /// The SQL to put before and after an untyped literal, to get what `written` gives for a held value.
    pub fn around_literal(&self) -> (Sql, Sql) {
        match self.is_held_otherwise() {
            true => (
                sql!("(SELECT {value} FROM (SELECT ", value = self.written(&sql!("v"))),
                sql!("::{ty}) held(v))", ty = self.ty.qualified),
            ),
            false => Default::default(),
        }
    }

    /// A held value as the table's expressions expect it. An object has no number until it is written, so a hash
    /// of its content stands in.
    pub fn as_declared(&self, held: &Sql) -> Sql {
        self.number(held, "pg_catalog.hashtext({held})::pg_catalog.oid")
    }

    fn number(&self, held: &Sql, of_content: &'static str) -> Sql {
        if !self.holds_large_objects() {
            return held.clone();
        }
        sql!(
            "(CASE WHEN {is_content} THEN {of_content} ELSE ({held})::pg_catalog.oid END)",
            is_content = Self::is_content(held),
            of_content = sql!(of_content, held),
            held
        )
    }
}
