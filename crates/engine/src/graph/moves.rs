//! The values that changes bring and give up, as a constraint sees them.

use std::cell::RefCell;
use std::collections::HashMap;

use itertools::Itertools;

use crate::error::Result;
use crate::model::{ChangeSet, Changes, Projection, numbered, same_form, shown};
use crate::session::Spool;
use crate::sql::Sql;
use crate::words::Op;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Move {
    /// The new row has the value, and the old row did not.
    Brings,
    /// The old row has the value, and the new row does not. A change of the stored form alone counts too, since it
    /// fires referential actions.
    GivesUp,
    /// An update leaves the value as it is.
    Keeps,
}

pub struct Moves<'a> {
    pub changes: &'a ChangeSet,
    /// Caches the results of `of`, since many references point to the same columns.
    known: RefCell<HashMap<(Move, usize, String), Option<Spool>>>,
}

impl<'a> Moves<'a> {
    pub fn new(changes: &'a ChangeSet) -> Self {
        Self { changes, known: RefCell::default() }
    }

    /// The key of the row `p` of this projection's moves, for a message.
    pub fn shown_key(&self, projection: &Projection) -> Sql {
        shown(self.changes_at(projection).next().into_iter().flat_map(|changes| key_names("p.", changes)))
    }

    /// Returns `id, op, k1, k2, ..., v1, v2, ...` for the changes that make this kind of move, or `None` if there are
    /// none. The `v` columns are the projection's values, and the `k` columns are for `shown_key`.
    pub fn of(&self, kind: Move, projection: &Projection) -> Result<Option<Spool>> {
        let parts = self.changes_at(projection).map(|changes| self.of_table(kind, projection, changes));
        let mut parts: Vec<_> = parts.flatten_ok().collect::<Result<_>>()?;
        if parts.len() <= 1 {
            return Ok(parts.pop());
        }
        let all = parts[0].empty_copy();
        parts.iter().try_for_each(|part| all.append(part))?;
        Ok(Some(all))
    }

    /// The changes of each entity that has the projection's table. Entities that share a table have the same key.
    fn changes_at(&self, projection: &Projection) -> impl Iterator<Item = &Changes> {
        projection.tables.iter().filter_map(|table| self.changes.get(table))
    }

    fn of_table(&self, kind: Move, projection: &Projection, changes: &Changes) -> Result<Option<Spool>> {
        let (these, those) =
            if kind == Move::Brings { (&changes.new, &changes.old) } else { (&changes.old, &changes.new) };
        // Usually no update touches the projection's columns. Then the operation alone says which move a change makes.
        let names = changes.table().names(changes.updated_columns());
        let is_touched = changes.count(Op::Update) > 0
            && (projection.condition.is_some()
                || projection.columns.is_empty()
                || projection.columns.iter().any(|column| names.contains(&column.as_str())));
        let op = match kind {
            Move::Brings => Op::Insert,
            Move::GivesUp => Op::Delete,
            Move::Keeps => Op::Update,
        };
        if changes.count(op) == 0 && (kind == Move::Keeps || !is_touched) {
            return Ok(None);
        }
        let name = (kind, changes.table().index, projection.rows().as_str().to_owned());
        if let Some(known) = self.known.borrow().get(&name) {
            return Ok(known.clone());
        }
        // What a new row will have in a filled column is not known yet.
        let mut filled = changes.table().names(&changes.table().fills()).into_iter();
        let is_open = filled.any(|name| projection.columns.iter().any(|column| column == name));
        let values = |rows: &Spool| {
            sql!(
                "SELECT s.id, s.op, {key}, x.* FROM {rows} s, LATERAL ({values}) x{known}",
                known = if is_open { " WHERE s.op <> 'insert'" } else { "" },
                key = Sql::list(
                    changes
                        .treatments
                        .of_row("s", &changes.treatments.shown())
                        .into_iter()
                        .zip(key_names("", changes))
                        .map(|(value, name)| sql!("{value} AS {name}", value, name))
                ),
                rows,
                values = projection.select(&Sql::default(), &changes.treatments.as_table("s"))
            )
        };
        let width = projection.values.len();
        let found = sql!(
            match is_touched {
                true =>
                    "SELECT * FROM ({these}) a WHERE {not} EXISTS (SELECT FROM ({those}) b WHERE b.id = a.id AND {same})",
                false => "SELECT * FROM ({these}) a WHERE op = {op}",
            },
            op,
            these = values(these),
            not = if kind == Move::Keeps { "" } else { "NOT" },
            those = values(those),
            same = same_form(numbered("a.", "v", width), numbered("b.", "v", width))
        );
        let found = some(found.join_spools().map_err(|error| {
            error
                .during(format!(
                    "could not work out what a constraint of table {} sees in the changed rows",
                    projection.shown
                ))
                .or_hint(
                    "An expression of one of its indexes fails for a row of the source. Correct that row.",
                )
        })?);
        self.known.borrow_mut().insert(name, found.clone());
        Ok(found)
    }
}

/// The names `k1, k2, ...` of as many key columns as a message shows.
fn key_names(alias: &'static str, changes: &Changes) -> impl Iterator<Item = Sql> + use<> {
    numbered(alias, "k", changes.treatments.shown().len().min(32))
}

pub fn some(spool: Spool) -> Option<Spool> {
    (!spool.is_empty()).then_some(spool)
}
