//! Moves a base with the changes that are applied, or back with those that are undone.

use super::{Accounts, Digests, Editor, Rewritten};
use crate::error::Result;
use crate::model::{
    Account, BaseHead, BaseMove, Cell, Changes, Entry, Layout, Missing, Pages, Was, digest_of, key_bytes,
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

fn no_moves() -> Result<Spool> {
    Spool::of(columns!(id: INT8, key: BYTEA, move: BYTEA))
}

fn push(moves: &Spool, row: &crate::session::Row, layout: &Layout, step: &BaseMove) -> Result<()> {
    let (id, key) = row.read()?;
    moves.push(&[Value::Int(id), Value::Bytes(key), Value::Bytes(&step.to_bytes(layout))])
}

/// Returns `id, key, move` for a run's changes, in the order of the keys. With `reverts`, returns the moves that take
/// those changes back.
pub fn moves_of(digests: &Digests, listed: &Changes, accounts: &Accounts, reverts: bool) -> Result<Spool> {
    let moves = no_moves()?;
    digests.of_changes(listed, &accounts.0)?.each(|row| {
        let (sighting, account) = (Digests::sighting(row), row.text(Digests::MORE + 1)?);
        let (from, to) = match account.as_deref().map(Account::from_json).transpose()? {
            Some(account) => (account.was.clone(), account.after()),
            None if row.field::<Changed>(Digests::MORE)? == Changed::Unknown => {
                (Was::Unknown, Was::of(sighting.there.as_deref()))
            }
            None => (Was::of(sighting.here.as_deref()), Was::of(sighting.there.as_deref())),
        };
        let (from, to) = if reverts { (to, from) } else { (from, to) };
        push(
            &moves,
            row,
            digests.layout,
            &BaseMove { key: sighting.key, from, to, is_plain: account.is_none() && !reverts },
        )
    })?;
    Ok(moves)
}

/// The moves of the base for rows that triggers have rewritten. The old rows of `rows` are as they were written, and
/// the new rows are as the triggers left them. `before` has the rows as they were before the write.
///
/// Each move has a cell only for the columns that differ: in `from` the written value, and in `to` what it has become. A
/// value that is still the one from before is no rewritten form of the source's. Its base goes back, so that the next compare
/// lists the change again.
pub fn rewrites_of(digests: &Digests, rows: &Changes, before: &Spool) -> Result<Spool> {
    let moves = no_moves()?;
    digests.of_changes(rows, &digests.of_rows(before)?)?.each(|row| {
        let (sighting, before) = (Digests::sighting(row), Digests::unpacked(row, Digests::MORE + 1));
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
        push(&moves, row, digests.layout, &step)
    })?;
    Ok(moves)
}

/// Returns the moves that make the base of the old rows unknown. If `columns` gives places in the layout, only those
/// values become unknown, and only where the base has the value that the row has here.
pub fn moves_to_unknown(digests: &Digests, rows: &Changes, columns: Option<&[usize]>) -> Result<Spool> {
    let moves = no_moves()?;
    digests.of_changes(rows, &Spool::of_ids([])?)?.each(|row| {
        let sighting = Digests::sighting(row);
        let here = sighting.here.unwrap_or_default();
        let (from, to) = match columns {
            None => (Was::of(Some(&here)), Was::Unknown),
            Some(columns) => {
                let cell = |(column, &digest)| Cell::of(digest).filter(|_| columns.contains(&column));
                (Was::Row(here.iter().enumerate().map(cell).collect()), Was::Row(vec![None; here.len()]))
            }
        };
        push(&moves, row, digests.layout, &BaseMove { key: sighting.key, from, to, is_plain: false })
    })?;
    Ok(moves)
}

/// Returns the moves that set the base of each row with a hotfix mark to what the row was before its first edit.
/// `marks` has `key, op, old`, where `old` is a JSON object of texts. A column that `old` lacks gets an unknown base.
pub fn moves_to_marks(digests: &Digests, marks: &Spool) -> Result<Spool> {
    let (table, moves) = (digests.table, no_moves()?);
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
        let (bytes, step) = (key_bytes(&key), BaseMove { key, from: Was::Unknown, to, is_plain: false });
        moves.push(&[Value::Int(0), Value::Bytes(&bytes), Value::Bytes(&step.to_bytes(digests.layout))])
    })?;
    sql!("TABLE {moves} ORDER BY key", moves).to_spool()
}

/// The moves that a script has written down in hexadecimal, with blanks between them.
pub fn read_moves(layout: &Layout, text: &str) -> Result<Spool> {
    let moves = no_moves()?;
    sql!("SELECT decode(regexp_split_to_table({text}, '\\s+'), 'hex')", text = Sql::text(text.trim())).each(
        |row| {
            let bytes = row.bytes(0).unwrap_or_default();
            let key = key_bytes(&BaseMove::from_bytes(layout, bytes)?.key);
            moves.push(&[Value::Int(0), Value::Bytes(&key), Value::Bytes(bytes)])
        },
    )?;
    sql!("TABLE {moves} ORDER BY key", moves).to_spool()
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
    let (mut editor, mut earlier) = (Editor::new(layout, pages, None)?, None);
    moves.each(|row| {
        let fitting = Fitting {
            places: &places,
            is_whole,
            step: BaseMove::from_bytes(of_run, row.bytes(2).unwrap_or_default())?,
        };
        let BaseMove { key, from, to, is_plain } = &fitting.step;
        if earlier.replace(key.clone()).as_ref() == Some(key) {
            return Ok(());
        }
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
