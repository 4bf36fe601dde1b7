//! Which unit and table each change of a run belongs to.

use crate::error::Result;
use crate::session::Spool;

/// Looks changes up by their id. Neighbouring changes mostly belong to one unit, or each to the next one, so it holds
/// stretches of ids and takes far less memory than a list would.
#[derive(Default)]
pub struct Membership(Vec<MemberStretch>);

struct MemberStretch {
    first: u32,
    count: u32,
    /// The unit of the first change.
    unit: u32,
    table: u32,
    /// Whether each change has the unit after that of the one before. If not, all have the same.
    is_rising: bool,
}

impl MemberStretch {
    fn unit_at(&self, place: u32) -> u32 {
        self.unit + if self.is_rising { place } else { 0 }
    }
}

impl Membership {
    /// `members` has `id, unit, table_index`, with changes and units numbered from 0.
    pub fn of(members: &Spool) -> Result<Self> {
        let mut all = Self::default();
        members.sorted()?.each(|row| row.read().map(|(id, unit, table)| all.add(id, unit, table)))?;
        Ok(all)
    }

    fn add(&mut self, id: u32, unit: u32, table: u32) {
        if let Some(last) =
            self.0.last_mut().filter(|last| (last.first + last.count, last.table) == (id, table))
        {
            last.is_rising |= last.count == 1 && unit == last.unit + 1;
            if last.unit_at(last.count) == unit {
                last.count += 1;
                return;
            }
        }
        self.0.push(MemberStretch { first: id, count: 1, unit, table, is_rising: false });
    }

    /// The change's unit, and the index of its table.
    pub fn find(&self, id: i64) -> Option<(i64, usize)> {
        let id = u32::try_from(id).ok()?;
        let stretch = &self.0[self.0.partition_point(|it| it.first <= id).checked_sub(1)?];
        let place = id - stretch.first;
        (place < stretch.count).then(|| (stretch.unit_at(place).into(), stretch.table as usize))
    }

    pub fn unit(&self, id: i64) -> Option<i64> {
        self.find(id).map(|(unit, _)| unit)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Membership;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..ProptestConfig::default() })]

        #[test]
        fn it_finds_what_a_list_would(list in proptest::collection::vec(proptest::option::weighted(0.9, (0..4_u32, 0..2_u32)), 0..40)) {
            let mut all = Membership::default();
            for (id, member) in (0..).zip(&list) {
                member.iter().for_each(|&(unit, table)| all.add(id, unit, table));
            }
            for (id, member) in (0..).zip(list.iter().chain([&None])) {
                prop_assert_eq!(all.find(id), member.map(|(unit, table)| (unit.into(), table as usize)));
            }
        }
    }

    #[test]
    fn units_of_one_row_take_no_room() {
        let mut all = Membership::default();
        (0..1000).for_each(|id| all.add(id, id + 7, 0));
        assert_eq!(all.0.len(), 1);
    }
}
