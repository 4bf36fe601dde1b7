//! References and unique constraints: what makes one change depend on another.

use serde::Deserialize;

use super::numbered;
use crate::seam::{RoleOid, TableOid};
use crate::sql::Sql;

/// The values that a constraint sees in a table's rows.
#[derive(Clone, Deserialize)]
pub struct Projection {
    /// The table's OID, or that of the table which it is a partition of.
    pub root: TableOid,
    /// The table's places in `Catalog::tables`, one for each entity that has it. A production table has none.
    #[serde(skip)]
    pub tables: Vec<usize>,
    pub from: Sql,
    pub shown: String,
    /// The role with whose rights rows are looked up. `None` means the entity's owner.
    pub reader: Option<RoleOid>,
    /// The statement that would let the current role read all of the table, if it cannot, and the host cannot look as the
    /// `reader` either.
    #[serde(default)]
    pub missing_right: Option<String>,
    /// The columns that the values depend on.
    pub columns: Vec<String>,
    /// Expressions over the bare column names.
    pub values: Vec<Sql>,
    /// For each value: empty, or the ` COLLATE name` under which it is looked up.
    pub collations: Vec<Sql>,
    /// Which rows count: those of a partial index, or of one partition.
    pub condition: Option<Sql>,
    /// Set if a row has many values: a query for their `id`, which the `values` then read as `SPREAD`.
    pub spread: Option<Sql>,
    /// Whether a row with a NULL counts.
    pub nulls_count: bool,
}

/// A foreign key or a declared reference. The graph treats both alike.
///
/// Every kind of reference becomes one of these, so a new kind changes neither the graph nor the apply. It is declared
/// by a `ReferenceConfig`, gets its SQL from an `Embedding`, and is built by `declare` in `catalog/constraints.rs`.
#[derive(Deserialize)]
pub struct Reference {
    pub name: String,
    pub from: Projection,
    pub to: Projection,
    /// The operator that compares each column, with the referenced value on the left.
    pub operators: Vec<Sql>,
    /// `pg_constraint`'s letters: `a` is NO ACTION, `c` is CASCADE.
    pub on_delete: char,
    pub on_update: char,
    pub indexed: bool,
    /// Whether the reference is only declared. No constraint then stands behind it, so locking a row does not keep new
    /// references to the row away.
    pub declared: bool,
}

/// A unique index or an exclusion constraint.
#[derive(Clone, Deserialize)]
pub struct Unique {
    pub name: String,
    pub on: Projection,
    /// An operator for each value. Two rows conflict if all of them hold.
    pub operators: Vec<Sql>,
    /// The constraint's columns or expressions, as its index shows them.
    pub shown_values: String,
    /// The number, from 1, of the value that is a built-in range which must not overlap.
    pub range: Option<usize>,
    pub deferrable: bool,
    /// Whether the constraint is on plain columns, covers every row, and uses the equality of the columns' types.
    pub plain: bool,
}

impl Projection {
    pub const SPREAD: &str = "\"syncunit part\"";

    /// A query for `v1, v2, ...` and then `more`, over the rows of `from` that the constraint counts. `from` gets the
    /// alias `t`.
    pub fn select(&self, more: &Sql, from: &Sql) -> Sql {
        let values = numbered("", "v", self.values.len()).zip(&self.values);
        // IS NOT NULL would look inside a composite value.
        let present = self.values.iter().filter(|_| !self.nulls_count);
        let present = present.map(|value| sql!("({value}) IS DISTINCT FROM NULL", value));
        sql!(
            "SELECT {values}{more} FROM {from} t{spread} WHERE {condition}",
            spread = Sql::more(self.spread.iter().map(|ids| sql!(
                "LATERAL ({ids}) parts({name})",
                ids,
                name = Self::SPREAD
            ))),
            values = Sql::list(values.map(|(name, value)| sql!("{value} AS {name}", value, name))),
            more,
            from,
            condition = Sql::all(self.condition.iter().cloned().chain(present))
        )
    }

    /// The values at the destination.
    pub fn rows(&self) -> Sql {
        self.select(&Sql::default(), &self.from)
    }

    fn related(&self, operators: &[Sql], left: &'static str, right: &'static str) -> Sql {
        Sql::all(operators.iter().zip(&self.collations).zip(1_usize..).map(|((operator, collate), n)| {
            let template = if self.nulls_count {
                // Arrays treat NULLs as equal, and unlike IS NOT DISTINCT FROM they can be hashed.
                "ARRAY[{left}.v{n}{collate}] = ARRAY[{right}.v{n}{collate}]
                 AND num_nulls({left}.v{n}) = num_nulls({right}.v{n})"
            } else {
                "{left}.v{n}{collate} {operator} {right}.v{n}{collate}"
            };
            sql!(template, left, right, n, operator, collate)
        }))
    }
}

impl Reference {
    /// Whether a cascade may delete the rows that use a value. There are two cases where it may not.
    ///
    /// With a PERIOD, a row that overlaps a value may be covered by the value's successor too. And a row that only
    /// mentions an id, in a list or a text, does not belong to the mentioned row.
    pub fn is_exact(&self) -> bool {
        self.from.spread.is_none()
            && !self.operators.iter().any(|operator| operator.as_str().ends_with(".&&)"))
    }

    /// Whether the values `from` reference the values `to`, in a form that the referenced
    /// table's index serves.
    pub fn finds_target(&self, from: &'static str, to: &'static str) -> Sql {
        self.to.related(&self.operators, to, from)
    }

    /// The condition that the row `from` references the row `to`, in a form that the referencing table's index serves.
    pub fn finds_user(&self, from: &'static str, to: &'static str) -> Sql {
        self.from.related(&self.operators, to, from)
    }

    /// Whether two referenced values are equal.
    pub fn same_target(&self, a: &'static str, b: &'static str) -> Sql {
        self.to.related(&self.operators, a, b)
    }
}

impl Unique {
    pub fn conflict(&self, a: &'static str, b: &'static str) -> Sql {
        self.on.related(&self.operators, a, b)
    }
}
