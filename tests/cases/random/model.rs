//! A base of the test's own, which holds values as text and is told nothing by syncunit's.

use std::collections::{BTreeMap, BTreeSet};

use super::oracle;
use super::rows::{Row, Rows, project};
use super::schema::{Schema, Use};

/// A table, a key, and which copy it is. In a table without a key, all compared columns are the key.
pub type Id = (usize, Row, usize);

/// The compared columns of the rows that one side's filters let in.
pub type View = BTreeMap<Id, Row>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Who {
    There,
    Here,
    Unknown,
    Conflict,
}

#[derive(Clone, Debug, PartialEq)]
enum Known {
    /// One side has had the row since the first compare.
    Nothing,
    /// `None` has differed since the first compare.
    Row(Vec<Option<Option<String>>>),
}

/// A row that it lacks was on neither side.
#[derive(Clone, Debug)]
pub struct Base(BTreeMap<Id, Known>);

pub fn view(schema: &Schema, rows: &Rows) -> View {
    let mut view = View::new();
    for t in (0..schema.0.len()).filter(|&t| !schema.0[t].production) {
        let (key, compared) = (oracle::key(schema, t), oracle::columns(schema, t, |it| it == Use::Compared));
        for row in rows.0[t].iter().filter(|row| oracle::is_inside(schema, rows, t, row)) {
            let mut ids = (0..).map(|copy| (t, project(row, &key), copy));
            let id = ids.find(|id| !view.contains_key(id)).unwrap();
            view.insert(id, project(row, &compared));
        }
    }
    view
}

/// The rows that are not the same in both.
pub fn differing(a: &View, b: &View) -> BTreeSet<Id> {
    a.keys().chain(b.keys()).filter(|id| a.get(id) != b.get(id)).cloned().collect()
}

fn who(is_changed_here: bool, is_changed_there: bool) -> Who {
    match (is_changed_here, is_changed_there) {
        (true, true) => Who::Conflict,
        (true, false) => Who::Here,
        (false, _) => Who::There,
    }
}

fn known(row: &Row) -> Known {
    Known::Row(row.iter().cloned().map(Some).collect())
}

impl Base {
    pub fn of(view: &View) -> Self {
        Self(view.iter().map(|(id, row)| (id.clone(), known(row))).collect())
    }

    /// Before the first compare.
    pub fn unknown(here: &View, there: &View) -> Self {
        let entry = |id: &Id| match here.get(id).filter(|_| there.contains_key(id)) {
            Some(row) => (id.clone(), Known::Row(vec![None; row.len()])),
            None => (id.clone(), Known::Nothing),
        };
        Self(here.keys().chain(there.keys()).map(entry).collect())
    }

    /// What a compare finds equal becomes the base.
    pub fn compare(&mut self, here: &View, there: &View) {
        self.0.retain(|id, _| here.contains_key(id) || there.contains_key(id));
        for (id, ours, theirs) in here.iter().filter_map(|(id, row)| Some((id, row, there.get(id)?))) {
            match self.0.get_mut(id) {
                _ if ours == theirs => drop(self.0.insert(id.clone(), known(ours))),
                Some(Known::Row(cells)) => (0..ours.len())
                    .filter(|&c| ours[c] == theirs[c])
                    .for_each(|c| cells[c] = Some(ours[c].clone())),
                _ => drop(self.0.remove(id)),
            }
        }
    }

    /// The source's row becomes the base, whichever side's values stand.
    pub fn apply(&mut self, id: &Id, there: &View) {
        match there.get(id) {
            Some(row) => self.0.insert(id.clone(), known(row)),
            None => self.0.remove(id),
        };
    }

    /// Who changed each column that differs, or with `None` the row that one side lacks.
    pub fn judge(&self, id: &Id, here: &View, there: &View) -> Vec<(Option<usize>, Who)> {
        let cells = match self.0.get(id) {
            Some(Known::Row(cells)) => Some(cells),
            Some(Known::Nothing) => return vec![(None, Who::Unknown)],
            None => None,
        };
        let is_edited =
            |row: &Row, c: usize| cells.is_none_or(|it| it[c].as_ref().is_some_and(|it| *it != row[c]));
        let has_edit = |row: &Row| (0..row.len()).any(|c| is_edited(row, c));
        let whole = match (here.get(id), there.get(id), cells) {
            (Some(ours), Some(theirs), _) => {
                let part = |c: usize| match cells {
                    Some(cells) if cells[c].is_none() => (Some(c), Who::Unknown),
                    _ => (Some(c), who(is_edited(ours, c), is_edited(theirs, c))),
                };
                return (0..ours.len()).filter(|&c| ours[c] != theirs[c]).map(part).collect();
            }
            (ours, _, None) => who(ours.is_some(), ours.is_none()),
            (Some(ours), None, Some(cells)) if !has_edit(ours) && cells.contains(&None) => Who::Unknown,
            (Some(ours), None, _) => who(has_edit(ours), true),
            (None, theirs, _) => who(true, theirs.is_some_and(has_edit)),
        };
        vec![(None, whole)]
    }

    pub fn lacks(&self, id: &Id) -> bool {
        !self.0.contains_key(id)
    }
}
