//! Changed rows, and the SQL that reads them.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{Column, Op, Table, Type};
use crate::error::Result;
use crate::pg::Spool;
use crate::sql::Sql;

/// By the table's index. Each table that was read has an entry.
pub type ChangeSet = BTreeMap<usize, Changes>;

/// One table's changes. Each spool has `id, op, nth, c1, c2, ...`, with every column of the table, in
/// the order of `id`.
#[derive(Clone)]
pub struct Changes {
    pub roles: Roles,
    /// The destination's rows, of updates and deletes.
    pub old: Spool,
    /// The rows as they will stand, of inserts and updates.
    pub new: Spool,
    /// Worked out when it is first asked for.
    updates: Rc<OnceCell<Updates>>,
}

struct Updates {
    count: usize,
    columns: Vec<usize>,
}

/// The changes of one table that are about to be written.
pub struct Pending {
    /// Its old rows are the rows as they are now.
    pub changes: Changes,
    /// `id, rel, tid` of the old rows.
    pub places: Spool,
    /// The same of those that were read after the locks were taken, and may not be locked.
    pub unsure: Spool,
    /// The `id` of the changes whose row is not quite the one that the run stored.
    pub unforeseen: Spool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Synced,
    InsertOnly,
    /// Ignored, or at the destination only.
    Kept,
    Generated,
}

/// What a run does with each column of a table.
#[derive(Clone)]
pub struct Roles {
    pub table: Rc<Table>,
    pub of: Rc<[Role]>,
}

/// `s.v1, s.v2, ...` for the alias `"s."` and the letter `"v"`.
pub fn numbered(alias: &'static str, letter: &'static str, count: usize) -> impl Iterator<Item = Sql> {
    (1..=count).map(move |n| sql!("{alias}{letter}{n}", alias, letter, n))
}

/// `value AS u1, ...`.
pub fn renamed(values: impl IntoIterator<Item = Sql>) -> Sql {
    Sql::list(values.into_iter().zip(1_usize..).map(|(value, n)| sql!("{value} AS u{n}", value, n)))
}

/// Whether two lists of values have the same stored form. It needs no `=`, and NULL equals NULL.
pub fn same_form(a: impl IntoIterator<Item = Sql>, b: impl IntoIterator<Item = Sql>) -> Sql {
    sql!("record_image_eq(ROW({a}), ROW({b}))", a = Sql::list(a), b = Sql::list(b))
}

/// A value's text, which its type reads back. A cast to text is not always that.
pub fn to_text(value: &Sql, ty: &Type) -> Sql {
    let template = if ty.is_xml() {
        "({value})::text"
    } else {
        "(CASE WHEN num_nulls({value}) = 0 THEN concat({value}) END COLLATE \"default\")"
    };
    sql!(template, value)
}

/// Values for a message: `(9, 1, 4)`.
pub fn shown(values: impl IntoIterator<Item = Sql>) -> Sql {
    // PostgreSQL's own messages cut long values too.
    let show = |value| {
        sql!(
            "CASE WHEN num_nulls({value}) = 0 THEN left(concat({value}), 64) COLLATE \"default\" ELSE 'null' END",
            value
        )
    };
    sql!(
        "('(' || {values} || ')')",
        values = Sql::join(" || ', ' || ", values.into_iter().take(32).map(show))
    )
}

impl Roles {
    /// Every column that can be written is compared.
    pub fn whole(table: &Rc<Table>) -> Self {
        let role = |column: &Column| if column.generated { Role::Generated } else { Role::Synced };
        Self { table: table.clone(), of: table.columns().iter().map(role).collect() }
    }

    pub fn with(&self, roles: &[Role]) -> Vec<usize> {
        (0..self.of.len()).filter(|&column| roles.contains(&self.of[column])).collect()
    }

    pub fn all(&self) -> Vec<usize> {
        (0..self.of.len()).collect()
    }

    pub fn column(&self, column: usize) -> &Column {
        &self.table.columns()[column]
    }

    pub fn is_keyless(&self) -> bool {
        self.table.key.is_empty()
    }

    /// The columns that identify a row.
    pub fn key(&self) -> Vec<usize> {
        if self.is_keyless() { self.with(&[Role::Synced]) } else { self.table.key.clone() }
    }

    /// These columns of the spooled row `alias`.
    pub fn of_row(&self, alias: &'static str, columns: &[usize]) -> Vec<Sql> {
        columns.iter().map(|column| sql!("{alias}.c{n}", alias, n = column + 1)).collect()
    }

    /// Every column of the spooled row `alias`, to continue a select list.
    pub fn whole_row(&self, alias: &'static str) -> Sql {
        Sql::more(self.of_row(alias, &self.all()))
    }

    /// `value(column) AS c1, ...`, to continue a select list.
    pub fn row_of(&self, value: impl Fn(usize) -> Sql) -> Sql {
        Sql::more(
            (0..self.of.len()).map(|column| sql!("{value} AS c{n}", value = value(column), n = column + 1)),
        )
    }

    /// Every column of the destination's row `t`, to continue a select list.
    pub fn table_row(&self) -> Sql {
        self.row_of(|column| self.column(column).value())
    }

    /// A query for the columns of a `Changes` spool, with no rows.
    pub fn no_rows(&self) -> Sql {
        let columns = self.row_of(|column| self.column(column).cast(&sql!("NULL")));
        sql!("SELECT NULL::int8 AS id, NULL::text AS op, NULL::int8 AS nth{columns} LIMIT 0", columns)
    }

    /// The spooled row `alias` under the table's own column names, for the table's expressions.
    pub fn as_table(&self, alias: &'static str) -> Sql {
        let columns = self.of_row(alias, &self.all()).into_iter().zip(self.table.columns());
        let columns =
            columns.map(|(value, column)| sql!("{value} AS {name}", value, name = Sql::name(&column.name)));
        sql!("(SELECT {columns})", columns = Sql::list(columns))
    }

    /// What stands for the key in a table without one.
    pub fn row_text(&self, alias: &'static str) -> Sql {
        sql!("(ROW({columns})::text COLLATE \"C\")", columns = Sql::list(self.of_row(alias, &self.key())))
    }

    pub fn shown_key(&self, alias: &'static str) -> Sql {
        shown(self.of_row(alias, &self.key()))
    }

    /// The key as an object, given its values.
    pub fn json_key(&self, values: impl IntoIterator<Item = Sql>) -> Sql {
        let names = self.table.names(&self.key()).into_iter().map(Sql::text);
        let pairs: Vec<_> =
            names.zip(values).map(|(name, value)| sql!("{name}, {value}", name, value)).collect();
        // A function takes at most 100 arguments.
        let objects =
            pairs.chunks(50).map(|pairs| sql!("jsonb_build_object({pairs})", pairs = Sql::list(pairs)));
        sql!("({objects})", objects = Sql::join(" || ", objects))
    }

    /// Whether two lists of values for `columns` are equal as keys. It reads the same under any
    /// `search_path`.
    pub fn equal(&self, columns: &[usize], a: &[Sql], b: &[Sql]) -> Sql {
        Sql::all(columns.iter().zip(a.iter().zip(b)).map(|(&column, (a, b))| {
            let column = self.column(column);
            let template = if column.not_null {
                "{a} {equals} {b}{collate}"
            } else {
                // Arrays treat NULLs as equal, and unlike IS NOT DISTINCT FROM they can be hashed.
                "ARRAY[{a}] OPERATOR(pg_catalog.=) ARRAY[{b}{collate}]
                 AND pg_catalog.num_nulls({a}) OPERATOR(pg_catalog.=) pg_catalog.num_nulls({b})"
            };
            sql!(template, a, b, equals = column.ty.equals, collate = column.collate)
        }))
    }

    /// Whether the destination's row `t` has the key of the spooled row `alias`.
    pub fn has_key_of(&self, alias: &'static str) -> Sql {
        let key = &self.table.key;
        let ours: Vec<_> = key.iter().map(|&column| self.column(column).value()).collect();
        self.equal(key, &ours, &self.of_row(alias, key))
    }
}

impl Changes {
    /// Where `c1` is among a spool's columns.
    pub const FIRST_VALUE: usize = 3;

    pub fn new(roles: Roles, old: Spool, new: Spool) -> Result<Self> {
        Ok(Self { roles, old: old.sorted()?, new: new.sorted()?, updates: Rc::default() })
    }

    fn updates(&self) -> &Updates {
        self.updates.get_or_init(|| {
            let (mut count, mut same, mut columns) = (0, self.roles.all(), Vec::new());
            let (mut old, mut new) = (self.old.reader(), self.new.reader());
            while let (Some(a), Some(b)) = (old.id(), new.id()) {
                if a == b {
                    count += 1;
                    columns
                        .extend(same.extract_if(.., |column| !old.same(&new, Self::FIRST_VALUE + *column)));
                }
                if a <= b { old.advance() } else { new.advance() }
            }
            columns.sort_unstable();
            Updates { count, columns }
        })
    }

    /// The columns in which at least one update differs.
    pub fn updated_columns(&self) -> &[usize] {
        &self.updates().columns
    }

    pub fn count(&self, op: Op) -> usize {
        let updates = self.updates().count;
        match op {
            Op::Insert => self.new.len() - updates,
            Op::Update => updates,
            Op::Delete => self.old.len() - updates,
        }
    }

    /// One row for each change with one of these operations, for a join with the table. `None` for no rows.
    pub fn to_look_up(&self, ops: &[Op]) -> Option<Sql> {
        let parts = ops.iter().filter(|&&op| self.count(op) > 0).map(|&op| {
            // With <> the planner expects nearly all rows to pass, and so keeps the number that it is given.
            let (rows, other) = match op {
                Op::Insert => (&self.new, Op::Update),
                Op::Update => (&self.new, Op::Insert),
                Op::Delete => (&self.old, Op::Update),
            };
            sql!("SELECT * FROM {rows} WHERE op <> {other}", rows = rows.to_look_up(self.count(op)), other)
        });
        let parts: Vec<_> = parts.collect();
        (!parts.is_empty()).then(|| sql!("({parts})", parts = Sql::join(" UNION ALL ", parts)))
    }

    /// Changes of the same table, from queries over spools for the old and the new rows.
    pub fn with_rows(&self, [old, new]: [Sql; 2]) -> Result<Self> {
        Self::new(self.roles.clone(), old.join_spools()?, new.join_spools()?)
    }

    pub fn table(&self) -> &Rc<Table> {
        &self.roles.table
    }

    pub fn is_empty(&self) -> bool {
        self.old.is_empty() && self.new.is_empty()
    }

    /// Queries for the old and the new rows of the changes that take these back.
    pub fn inverse(&self) -> [Sql; 2] {
        [&self.new, &self.old].map(|rows| sql!(
        "SELECT s.id, CASE s.op WHEN 'insert' THEN 'delete' WHEN 'delete' THEN 'insert' ELSE s.op END AS op, s.nth{row}
                 FROM {rows} s",
        row = self.roles.whole_row("s"), rows))
    }

    /// Queries for the old and the new rows of the changes with these `id`s.
    pub fn among(&self, ids: &Spool) -> [Sql; 2] {
        [&self.old, &self.new].map(|rows| sql!("SELECT s.* FROM {rows} s JOIN {ids} USING (id)", rows, ids))
    }

    /// One row for each change: the new one, or the old one of a delete.
    pub fn rows(&self) -> Sql {
        let template = match self.count(Op::Delete) {
            0 => "{new}",
            _ if self.new.is_empty() => "{old}",
            _ => "(SELECT * FROM {new} UNION ALL SELECT * FROM {old} WHERE op <> 'update')",
        };
        sql!(template, new = self.new, old = self.old)
    }
}

impl Pending {
    pub fn sort(&mut self) -> Result<()> {
        let Changes { roles, old, new, .. } = self.changes.clone();
        self.changes = Changes::new(roles, old, new)?;
        Ok(())
    }

    /// Adds deletes of the same table. That leaves the rows out of order, until `sort`.
    pub fn append(&self, deletes: &Self) -> Result<()> {
        let ours = [&self.changes.old, &self.places, &self.unsure, &self.unforeseen];
        let theirs = [&deletes.changes.old, &deletes.places, &deletes.unsure, &deletes.unforeseen];
        ours.into_iter()
            .zip(theirs)
            .try_for_each(|(ours, theirs)| ours.extend(&sql!("TABLE {theirs}", theirs)))
    }
}
