//! Moves a base with the changes that are applied, or back with those that are undone.

use super::rows::ByKey;
use super::{Accounts, Digests, Editor, Rewritten};
use crate::error::Result;
use crate::model::{
    BaseHead, BaseMove, Cell, Changes, Entry, Layout, Missing, Pages, Was, digest_of, key_bytes,
};
use crate::session::{Spool, Value};
use crate::sql::Sql;
use crate::words::Changed;

/// Whether a move is made though the base is no longer where the compare found it.
#[derive(Clone, Copy, PartialEq)]
pub enum Force {
    No,
    Yes,
}

/// Collects `id, key, move`.
struct MoveList<'a>(ByKey, &'a Layout);

impl<'a> MoveList<'a> {
    fn new(layout: &'a Layout) -> Result<Self> {
        Ok(Self(ByKey::new(Spool::of(columns!(id: INT8, key: BYTEA, move: BYTEA))?), layout))
    }

    fn add(&mut self, id: i64, step: BaseMove) -> Result<()> {
        let (moves, key) = (self.0.for_key(&step.key), key_bytes(&step.key));
        moves.push(&[Value::Int(id), Value::Bytes(&key), Value::Bytes(&step.into_bytes(self.1))])
    }

    fn sorted(self) -> Result<Spool> {
        self.0.sorted()
    }
}

/// Returns `id, key, move` for a run's changes, in the order of the keys. With `reverts`, returns the moves that take
/// those changes back.
pub fn moves_of(digests: &Digests, listed: &Changes, accounts: &Accounts, reverts: bool) -> Result<Spool> {
    let mut moves = MoveList::new(digests.layout)?;
    digests.each_change(listed, &accounts.0, |id, sighting, row| {
        let (changed, account) = Accounts::read(row)?;
        let (from, to) = match &account {
            Some(account) => (account.was.clone(), account.after()),
            None if changed == Changed::Unknown => (Was::Unknown, Was::of(sighting.there.as_deref())),
            None => (Was::of(sighting.here.as_deref()), Was::of(sighting.there.as_deref())),
        };
        let (from, to) = if reverts { (to, from) } else { (from, to) };
        moves.add(id, BaseMove { key: sighting.key, from, to, is_plain: account.is_none() && !reverts })
    })?;
    moves.sorted()
}

/// The moves of the base for rows that triggers have rewritten. The old rows of `rows` are as they were written, and
/// the new rows are as the triggers left them. `before` has the rows as they were before the write.
///
/// Each move has a cell only for the columns that differ: in `from` the written value, and in `to` what it has become. A
/// value that is still the one from before is no rewritten form of the source's. Its base goes back, so that the next compare
/// lists the change again.
pub fn rewrites_of(digests: &Digests, rows: &Changes, before: &Spool) -> Result<Spool> {
    let mut moves = MoveList::new(digests.layout)?;
    digests.each_change(rows, &digests.of_rows(before)?, |id, sighting, before| {
        let before = before.and_then(|row| Digests::sighting(row).here);
        let Some((written, came_out)) = sighting.here.as_ref().zip(sighting.there.as_ref()) else {
            return Ok(());
        };
        let cells = |(column, (&there, &here)): (usize, (&i64, &i64))| match &before {
            _ if there == here => (None, None),
            Some(before) if before[column] == here => (Cell::of(there), Cell::of(here)),
            _ => (Cell::of(there), Some(Cell { there, here })),
        };
        let (from, to) = written.iter().zip(came_out).enumerate().map(cells).unzip();
        let step = BaseMove { key: sighting.key, from: Was::Row(from), to: Was::Row(to), is_plain: false };
        moves.add(id, step)
    })?;
    moves.sorted()
}

/// Returns the moves that make the base of the old rows unknown. If `columns` gives places in the layout, only those
/// values become unknown, and only where the base has the value that the row has here.
pub fn moves_to_unknown(digests: &Digests, rows: &Changes, columns: Option<&[usize]>) -> Result<Spool> {
    let mut moves = MoveList::new(digests.layout)?;
    digests.each_change(rows, &Spool::of_ids([])?, |id, sighting, _| {
        let here = sighting.here.unwrap_or_default();
        let (from, to) = match columns {
            None => (Was::of(Some(&here)), Was::Unknown),
            Some(columns) => {
                let cell = |(column, &digest)| Cell::of(digest).filter(|_| columns.contains(&column));
                (Was::Row(here.iter().enumerate().map(cell).collect()), Was::Row(vec![None; here.len()]))
            }
        };
        moves.add(id, BaseMove { key: sighting.key, from, to, is_plain: false })
    })?;
    moves.sorted()
}

/// Returns the moves that set the base of each row with a hotfix mark to what the row was before its first edit.
/// `marks` has `key, op, old`, where `old` is a JSON object of texts. A column that `old` lacks gets an unknown base.
pub fn moves_to_marks(digests: &Digests, marks: &Spool) -> Result<Spool> {
    let (table, mut moves) = (digests.table, MoveList::new(digests.layout)?);
    let key = table.key.iter().zip(1_usize..).map(|(&place, n)| {
        let column = &table.columns()[place];
        digest_of(column, &column.cast(&sql!("(key::text[])[{n}]", n)), true)
    });
    let cells = digests.places.iter().map(|&place| {
        let (column, name) = (&table.columns()[place], Sql::text(&table.columns()[place].name));
        let digest = digest_of(column, &column.cast(&sql!("old ->> {name}", name)), false);
        sql!("CASE WHEN old ? {name} THEN {digest} END", name, digest)
    });
    let query = sql!(
        "SELECT (op = 'insert')::int{key}{cells} FROM {marks}",
        key = Sql::more(key),
        cells = Sql::more(cells),
        marks
    );
    query.each(|row| {
        let key: Vec<i64> = (1..=table.key.len()).map(|column| row.field(column)).collect::<Result<_>>()?;
        let cells =
            (0..digests.places.len()).map(|column| row.int(1 + key.len() + column).and_then(Cell::of));
        let to = if row.id() == 1 { Was::Absent } else { Was::Row(cells.collect()) };
        moves.add(0, BaseMove { key, from: Was::Unknown, to, is_plain: false })
    })?;
    moves.sorted()
}

/// The moves that a script has written down in hexadecimal, with blanks between them.
pub fn read_moves(layout: &Layout, text: &str) -> Result<Spool> {
    let mut moves = MoveList::new(layout)?;
    sql!("SELECT decode(regexp_split_to_table({text}, '\\s+'), 'hex')", text = Sql::text(text.trim()))
        .each(|row| moves.add(0, BaseMove::from_bytes(layout, row.field(0)?)?))?;
    moves.sorted()
}

/// Fits a move, which has the layout of its run, to a base, which may have another layout.
struct Fitting<'a> {
    /// For each column of the base, its place in the move.
    places: &'a [Option<usize>],
    /// Whether the base has an entry for every row that it knows of.
    is_whole: bool,
    step: BaseMove,
}

impl Fitting<'_> {
    /// For each column that the move changes: the base's cell and the cell of `was`.
    fn concerned<'a>(
        &'a self,
        base: &'a Was,
        was: &'a Was,
    ) -> impl Iterator<Item = (Option<Cell>, Option<Cell>)> {
        let BaseMove { from, to, .. } = &self.step;
        let places =
            base.cells().iter().zip(self.places).filter_map(|(cell, place)| Some((*cell, (*place)?)));
        places
            .filter(|&(_, place)| from.cells().get(place) != to.cells().get(place))
            .map(|(cell, place)| (cell, was.cells()[place]))
    }

    /// Whether the base matches `was` in the columns that the move changes.
    fn finds(&self, base: Option<&Was>, was: &Was) -> bool {
        let source = |cell: Option<Cell>| cell.map(|cell| cell.there);
        match (base, was) {
            (Some(base @ Was::Row(_)), Was::Row(_)) => {
                self.concerned(base, was).all(|(a, b)| source(a) == source(b))
            }
            (None, Was::Row(_)) => !self.is_whole,
            (Some(Was::Row(_)), _) | (Some(_), Was::Row(_)) => false,
            _ => true,
        }
    }

    /// Whether the move is made in some of its columns, and can start in the others. That is how an undo finds a row in
    /// which a trigger has not let one value change.
    fn is_half_made(&self, base: Option<&Was>) -> bool {
        let BaseMove { from: from @ Was::Row(_), to: to @ Was::Row(_), .. } = &self.step else {
            return false;
        };
        let Some(row @ Was::Row(_)) = base else { return false };
        let matches =
            |was| self.concerned(row, was).map(|(a, b)| a.map(|it| it.there) == b.map(|it| it.there));
        matches(from).zip(matches(to)).all(|(starts, ends)| starts || ends) && !self.finds(base, to)
    }

    fn moved(&self, base: Option<&Was>) -> Was {
        let BaseMove { from, to: Was::Row(to), .. } = &self.step else { return self.step.to.clone() };
        let cell = |(column, place): (usize, &Option<usize>)| {
            let earlier = base.and_then(|base| base.cells().get(column));
            match (earlier, *place) {
                (Some(&earlier), Some(place)) if from.cells().get(place) == Some(&to[place]) => earlier,
                (_, Some(place)) => to[place],
                (earlier, None) => earlier.copied().flatten(),
            }
        };
        Was::Row(self.places.iter().enumerate().map(cell).collect())
    }

    /// Returns the base with the values that triggers have left here. A cell only changes if the written value was one
    /// of its two values.
    fn rewritten(&self, base: &Was) -> Was {
        let BaseMove { from, to, .. } = &self.step;
        let cell = |(cell, place): (&Option<Cell>, &Option<usize>)| match (
            *cell,
            place.and_then(|place| from.cells()[place].zip(to.cells()[place])),
        ) {
            (Some(cell), Some((written, to))) if [cell.there, cell.here].contains(&written.there) => {
                Some(if to.there == written.there { Cell { here: to.here, ..cell } } else { to })
            }
            (cell, _) => cell,
        };
        if let Was::Row(cells) = base {
            Was::Row(cells.iter().zip(self.places).map(cell).collect())
        } else {
            base.clone()
        }
    }
}

/// Makes the `moves`, which have the layout `of_run`. `force` is `None` for moves that come from `rewrites_of`.
///
/// Returns the rewritten pages, and `id, is_made` for each move whose base was not where the move starts. `is_made`
/// says whether the base is where the move ends.
pub fn shift(
    head: &BaseHead,
    pages: &Pages,
    of_run: &Layout,
    moves: &Spool,
    force: Option<Force>,
) -> Result<(Rewritten, Spool)> {
    let (layout, is_whole) = (&head.layout, head.missing == Missing::Absent);
    let (places, astray) = (layout.places_in(of_run), Spool::of(columns!(id: INT8, is_made: INT8))?);
    let (mut editor, mut earlier) = (Editor::new(layout, pages, None)?, Vec::new());
    moves.each(|row| {
        let fitting = Fitting {
            places: &places,
            is_whole,
            step: BaseMove::from_bytes(of_run, row.bytes(2).unwrap_or_default())?,
        };
        let BaseMove { key, from, to, is_plain } = &fitting.step;
        if earlier == *key {
            return Ok(());
        }
        earlier.clone_from(key);
        editor.update(key, |entry| {
            let base = entry.map(|entry| &entry.was);
            let Some(force) = force else {
                return Ok(entry.map(|entry| Entry {
                    was: fitting.rewritten(&entry.was),
                    is_open: true,
                    ..entry.clone()
                }));
            };
            if !fitting.finds(base, from) && !fitting.is_half_made(base) && force == Force::No {
                astray.push(&[Value::Int(row.id()), Value::Int(fitting.finds(base, to).into())])?;
                return Ok(entry.cloned());
            }
            let was = fitting.moved(base);
            let is_here = matches!(was, Was::Row(_));
            Ok((was != Was::Absent || !is_plain).then(|| Entry {
                key: key.clone(),
                was,
                is_here,
                is_open: !is_plain,
            }))
        })
    })?;
    Ok((editor.finish()?, astray))
}
