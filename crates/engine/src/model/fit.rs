//! Whether stored data still fits its table: which of the columns that it was stored with each present column is.
//!
//! A run, an apply's undo data and a tree's ledger all outlive `ALTER TABLE`, and all ask it here.

/// The place of each present column among the stored ones.
pub struct Fit {
    places: Vec<Option<usize>>,
    stored_count: usize,
}

impl Fit {
    /// `is_same` takes a stored column and a present one. Where it accepts several, the one at the same place wins.
    pub fn new<S, P>(
        stored: &[S],
        present: impl IntoIterator<Item = P>,
        is_same: impl Fn(&S, &P) -> bool,
    ) -> Self {
        let place_of = |(place, column): (usize, P)| match stored.get(place) {
            Some(old) if is_same(old, &column) => Some(place),
            _ => stored.iter().position(|old| is_same(old, &column)),
        };
        Self { places: present.into_iter().enumerate().map(place_of).collect(), stored_count: stored.len() }
    }

    /// `None` stands for a column that was added since.
    pub fn places(&self) -> &[Option<usize>] {
        &self.places
    }

    /// The stored and the present place of each column that both have.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.places.iter().enumerate().filter_map(|(present, stored)| Some(((*stored)?, present)))
    }

    /// The places of the stored columns that the table no longer has.
    pub fn lost(&self) -> impl Iterator<Item = usize> {
        (0..self.stored_count).filter(|&place| !self.places.contains(&Some(place)))
    }

    /// PostgreSQL never reorders columns, so those that were matched by name and are out of order have traded names.
    pub fn is_in_order(&self) -> bool {
        self.places.iter().flatten().is_sorted()
    }

    /// Whether both lists have the same columns in the same order, as the two forms of a key must.
    pub fn is_exact(&self) -> bool {
        self.places.iter().copied().eq((0..self.stored_count).map(Some))
    }
}

#[cfg(test)]
mod tests {
    use super::Fit;

    fn by_name(stored: &str, present: &str) -> Fit {
        Fit::new(stored.as_bytes(), present.bytes(), |old, new| old == new)
    }

    #[test]
    fn added_and_dropped_columns_move_the_others() {
        let fit = by_name("abc", "acd");
        assert_eq!(fit.places(), [Some(0), Some(2), None]);
        assert_eq!(fit.pairs().collect::<Vec<_>>(), [(0, 0), (2, 1)]);
        assert_eq!(fit.lost().collect::<Vec<_>>(), [1]);
        assert!(fit.is_in_order() && !fit.is_exact());
    }

    #[test]
    fn traded_names_are_out_of_order() {
        let fit = by_name("abc", "bac");
        assert!(fit.lost().next().is_none() && !fit.is_in_order() && !fit.is_exact());
    }

    #[test]
    fn only_the_same_list_is_exact() {
        for (present, is_exact) in [("ab", true), ("a", false), ("abc", false), ("", false)] {
            assert_eq!(by_name("ab", present).is_exact(), is_exact, "{present}");
        }
    }

    #[test]
    fn the_same_place_wins_over_an_earlier_match() {
        let (stored, present) = ([(1, 'a'), (2, 'b')], [(1, 'b'), (2, 'a')]);
        assert!(Fit::new(&stored, present, |old, new| old.0 == new.0 || old.1 == new.1).is_exact());
    }
}
