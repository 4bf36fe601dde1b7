//! Pairs the rows of the two sides by their natural key, and the rest by what is remembered. It knows nothing of
//! PostgreSQL.

use std::collections::HashSet;

use itertools::Itertools;

use crate::model::{IdMap, Stretch};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    /// A digest of the row's natural key.
    pub key: u128,
    /// Whether the row is outside the filter. It can still be referenced, but a row inside with the same key is paired
    /// first.
    pub is_outside: bool,
    pub id: i64,
    /// Whether the row's natural key is useless for matching: it is all NULL, or could not be worked out.
    pub is_blank: bool,
}

pub struct Matching {
    /// The destination's rows, sorted.
    here: Vec<Candidate>,
    /// The ids here, in order, each with whether it is paired.
    ids: Vec<(i64, bool)>,
    /// The ids that no row here has, and that the memory holds for a source's row.
    pub held: HashSet<i64>,
    pub pairs: Vec<(i64, i64)>,
}

impl Matching {
    pub fn new(mut here: Vec<Candidate>) -> Self {
        here.sort_unstable();
        let ids = here.iter().map(|row| (row.id, false)).sorted_unstable().collect();
        Self { here, ids, held: HashSet::new(), pairs: Vec::new() }
    }

    fn place(&self, id: i64) -> Option<usize> {
        self.ids.binary_search_by_key(&id, |it| it.0).ok()
    }

    /// Pairs the two ids if the id here is still free, and says whether it was.
    fn pair(&mut self, theirs: i64, ours: i64) -> bool {
        let is_free = match self.place(ours) {
            Some(place) => !std::mem::replace(&mut self.ids[place].1, true),
            None => self.held.insert(ours),
        };
        self.pairs.extend(is_free.then_some((theirs, ours)));
        is_free
    }

    /// Pairs rows by their natural key. Returns the source's rows that are left, with `is_blank` set for those whose
    /// key is repeated.
    pub fn by_key(&mut self, mut theirs: Vec<Candidate>, memory: Option<&IdMap>) -> Vec<Candidate> {
        theirs.sort_unstable();
        let (mut left, mut start) = (Vec::new(), 0);
        for group in theirs.chunk_by(|a, b| a.key == b.key) {
            start += self.here[start..].iter().take_while(|row| row.key < group[0].key).count();
            let end = start + self.here[start..].iter().take_while(|row| row.key == group[0].key).count();
            match (group, &self.here[start..end]) {
                (&[there], &[here]) if !there.is_blank => {
                    left.extend((!self.pair(there.id, here.id)).then_some(there))
                }
                (_, here) => left.extend(self.among_twins(group, here.to_vec(), memory)),
            }
        }
        left
    }

    fn among_twins(
        &mut self,
        theirs: &[Candidate],
        mut ours: Vec<Candidate>,
        memory: Option<&IdMap>,
    ) -> Vec<Candidate> {
        let inside = |rows: &[Candidate]| rows.iter().filter(|row| !row.is_outside).count();
        let is_repeated = theirs[0].is_blank || inside(theirs) > 1 || inside(&ours) > 1;
        let mut left = theirs.to_vec();
        if !is_repeated && inside(theirs) + inside(&ours) == 2 && self.pair(theirs[0].id, ours[0].id) {
            left.remove(0);
            ours.remove(0);
        }
        let mut free: HashSet<_> = ours.iter().map(|row| row.id).collect();
        left.retain(|row| {
            let known = memory.and_then(|memory| memory.get(row.id)).unwrap_or(row.id);
            !(free.remove(&known) && self.pair(row.id, known))
        });
        if let (false, Some(first), Ok(&only)) = (is_repeated, left.first(), free.iter().exactly_one())
            && (left.len() == 1 || !first.is_outside)
            && self.pair(first.id, only)
        {
            left.remove(0);
        }
        let is_blank = |row: &Candidate| is_repeated || (row.is_outside && theirs.len() > 1);
        left.iter().map(|row| Candidate { is_blank: is_blank(row), ..*row }).collect()
    }

    /// If all rows that have been paired have the same id on both sides, one side is a copy of the other. Returns the
    /// highest of those ids.
    pub fn copied_up_to(&self) -> Option<i64> {
        self.pairs
            .iter()
            .map(|&(theirs, ours)| (theirs == ours).then_some(ours))
            .reduce(|a, b| Some(a?.max(b?)))?
    }

    /// Pairs rows by their remembered ids: those that were renamed, or deleted here, or are still to be inserted.
    /// Returns the source's rows that are left.
    pub fn by_memory(&mut self, mut theirs: Vec<Candidate>, memory: &IdMap) -> Vec<Candidate> {
        theirs.retain(|row| !memory.get(row.id).is_some_and(|ours| self.pair(row.id, ours)));
        theirs
    }

    /// The ids up to `last` that neither side uses, each standing for itself. `found` has all pairs.
    pub fn unused(&self, found: &IdMap, last: i64) -> Vec<Stretch> {
        let here = self.ids.iter().map(|it| Stretch::pair(it.0, it.0)).dedup();
        let unused = IdMap::default().with([Stretch::same_up_to(last)]).without_stretches(here);
        let unused = unused.without_stretches(found.stretches().iter().copied());
        unused.without_stretches(found.inverse().stretches().iter().copied()).stretches().to_vec()
    }

    /// The highest id that is here or in a pair.
    pub fn highest(&self, found: &IdMap) -> i64 {
        let paired = found.inverse().stretches().last().map(|it| it.last);
        self.ids.last().map(|it| it.0).max(paired).unwrap_or(0)
    }

    /// Returns the map to remember now, and whether it gives an id of `memory` another meaning. A pair stays while its
    /// row is here, since a capture may yet name the source's id of a row that is deleted there.
    pub fn remembered(&self, found: &IdMap, memory: &IdMap) -> (IdMap, bool) {
        let inverse = memory.inverse();
        let has_changed = self.pairs.iter().any(|&(theirs, ours)| {
            memory.get(theirs).is_some_and(|it| it != ours)
                || inverse.get(ours).is_some_and(|it| it != theirs)
        });
        let unpaired =
            self.ids.iter().filter(|it| !it.1).filter_map(|it| Some(Stretch::pair(inverse.get(it.0)?, it.0)));
        (found.with(unpaired.filter(|it| found.get(it.theirs).is_none())), has_changed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each row is its id and its key. A key in upper case is outside the filter, and `_` is blank.
    fn paired(theirs: &[(i64, char)], ours: &[(i64, char)], memory: &[(i64, i64)]) -> Vec<(i64, i64)> {
        let rows = |rows: &[(i64, char)]| {
            let row = |&(id, key): &(i64, char)| Candidate {
                key: u32::from(key.to_ascii_lowercase()).into(),
                is_outside: key.is_uppercase(),
                id,
                is_blank: key == '_',
            };
            rows.iter().map(row).collect()
        };
        let memory = IdMap::default().with(memory.iter().map(|&(theirs, ours)| Stretch::pair(theirs, ours)));
        let mut matching = Matching::new(rows(ours));
        let left = matching.by_key(rows(theirs), Some(&memory));
        matching.by_memory(left, &memory);
        matching.pairs.into_iter().sorted().collect()
    }

    #[test]
    fn the_key_comes_first_and_the_memory_pairs_the_rest() {
        let memory = [(1, 11), (2, 12), (3, 13)];
        assert_eq!(paired(&[(1, 'b'), (2, 'a')], &[(11, 'a'), (12, 'b')], &memory), [(1, 12), (2, 11)]);
        assert_eq!(paired(&[(1, 'x'), (3, 'c'), (4, 'd')], &[(11, 'a')], &memory), [(1, 11), (3, 13)]);
        assert_eq!(paired(&[(1, 'x'), (2, 'a')], &[(11, 'a')], &memory), [(2, 11)]);
    }

    #[test]
    fn twins_and_blanks_are_paired_only_where_something_tells_which_is_which() {
        assert_eq!(paired(&[(1, 'a'), (2, 'a'), (3, '_')], &[(11, 'a'), (13, '_')], &[]), []);
        assert_eq!(
            paired(&[(1, 'a'), (2, 'a'), (3, '_')], &[(2, 'a'), (13, '_')], &[(3, 13)]),
            [(2, 2), (3, 13)]
        );
        assert_eq!(paired(&[(1, 'A'), (2, 'a')], &[(11, 'a'), (12, 'A')], &[]), [(1, 12), (2, 11)]);
    }
}
