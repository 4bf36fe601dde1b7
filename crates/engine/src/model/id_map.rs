//! Which id here stands for which id at a source. Ids mostly come in stretches, so a map is small enough to travel in a
//! query, and the source can translate its own rows.

use itertools::Itertools;

use crate::sql::Sql;

/// Stands for NULL in an array, since one with a NULL in it is slow to subscript.
const NONE: i64 = i64::MIN;

/// The source's ids from `theirs` to `last` stand for as many ids here, from `ours` on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stretch {
    pub theirs: i64,
    pub last: i64,
    pub ours: i64,
}

/// Maps the source's ids to the ids here. No two ids of the source stand for the same id here.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct IdMap {
    /// The stretches are sorted, and do not overlap.
    stretches: Vec<Stretch>,
    /// Whether the source's ids are not integers, so that the map holds a hash of each.
    pub is_hashed: bool,
    /// The ids here, if they are not integers. The map then holds their places in this list.
    pub texts: Option<Vec<String>>,
}

/// The map that one origin's last compare of a table has left.
#[derive(Clone, Default)]
pub struct IdMemory {
    pub origin: String,
    /// Counts the writes of the memory. It is 0 before the first.
    pub version: i64,
    /// Counts the times that an id has come to stand for another row. That changes the source's translated rows
    /// although nobody has written them.
    pub epoch: i64,
    /// The copy of a database that the releases came from. `None` accepts any.
    pub issuer: Option<String>,
    /// The id up to which both sides had the same rows when nothing was remembered yet.
    pub shared_up_to: Option<i64>,
    pub map: IdMap,
}

/// The ids that a new row must not get, beside those that rows have.
#[derive(Default)]
pub struct TakenIds {
    pub listed: Vec<i64>,
    pub up_to: Option<i64>,
}

impl Stretch {
    pub fn pair(theirs: i64, ours: i64) -> Self {
        Self { theirs, last: theirs, ours }
    }

    /// The stretch in which all ids up to `last` stand for themselves.
    pub fn same_up_to(last: i64) -> Self {
        Self { theirs: NONE + 1, last, ours: NONE + 1 }
    }

    fn offset(self) -> i64 {
        self.ours.wrapping_sub(self.theirs)
    }

    fn part(self, theirs: i64, last: i64) -> Self {
        Self { theirs, last, ours: theirs.wrapping_add(self.offset()) }
    }
}

impl IdMap {
    /// A copy of the map with further stretches, whose ids it must not have yet.
    pub fn with(&self, more: impl IntoIterator<Item = Stretch>) -> Self {
        let all = self.stretches.iter().copied().chain(more).sorted_unstable_by_key(|it| it.theirs);
        let joined = all.coalesce(|a, b| match a.last + 1 == b.theirs && a.offset() == b.offset() {
            true => Ok(Stretch { last: b.last, ..a }),
            false => Err((a, b)),
        });
        Self { stretches: joined.collect(), is_hashed: self.is_hashed, texts: self.texts.clone() }
    }

    /// A copy without these ids of the source's.
    pub fn without(&self, ids: &[i64]) -> Self {
        self.without_stretches(ids.iter().copied().sorted_unstable().dedup().map(|id| Stretch::pair(id, id)))
    }

    /// A copy of the map without the source's ids in `holes`, which must be sorted and must not overlap.
    pub fn without_stretches(&self, holes: impl IntoIterator<Item = Stretch>) -> Self {
        let (holes, mut left) = (holes.into_iter().collect_vec(), Vec::new());
        for &stretch in &self.stretches {
            let mut next = Some(stretch.theirs);
            let later = holes[holes.partition_point(|hole| hole.last < stretch.theirs)..].iter();
            for hole in later.take_while(|hole| hole.theirs <= stretch.last) {
                left.extend(
                    next.filter(|&next| next < hole.theirs).map(|next| stretch.part(next, hole.theirs - 1)),
                );
                next = hole.last.checked_add(1);
            }
            left.extend(
                next.filter(|&next| next <= stretch.last).map(|next| stretch.part(next, stretch.last)),
            );
        }
        Self { stretches: left, is_hashed: self.is_hashed, texts: self.texts.clone() }
    }

    /// A map of the source's ids that this map lacks, each standing for itself.
    pub fn complement(&self) -> Self {
        Self::default()
            .with([Stretch::same_up_to(i64::MAX)])
            .without_stretches(self.stretches.iter().copied())
    }

    pub fn stretches(&self) -> &[Stretch] {
        &self.stretches
    }

    pub fn get(&self, theirs: i64) -> Option<i64> {
        let stretch = self.stretches.get(self.stretches.partition_point(|it| it.last < theirs))?;
        (stretch.theirs <= theirs).then(|| theirs.wrapping_add(stretch.offset()))
    }

    /// The map from the ids here to the source's.
    pub fn inverse(&self) -> Self {
        let turned = |it: &Stretch| Stretch {
            theirs: it.ours,
            last: it.last.wrapping_add(it.offset()),
            ours: it.theirs,
        };
        Self::default().with(self.stretches.iter().map(turned))
    }

    /// The id up to which all stand for themselves.
    pub fn same_up_to(&self) -> Option<i64> {
        self.stretches.first().filter(|it| **it == Stretch::same_up_to(it.last)).map(|it| it.last)
    }

    /// The stretches that were paired one by one: all but the leading stretch of ids that stand for themselves.
    pub fn pairs(&self) -> &[Stretch] {
        &self.stretches[usize::from(self.same_up_to().is_some())..]
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.stretches
            .iter()
            .flat_map(|it| [it.theirs, it.last, it.ours])
            .flat_map(i64::to_be_bytes)
            .collect()
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let numbers = bytes.as_chunks().0.iter().map(|&bytes| i64::from_be_bytes(bytes));
        Self::default().with(numbers.tuples().map(|(theirs, last, ours)| Stretch { theirs, last, ours }))
    }

    /// The number under which the map holds a source's id, given the id's text. It is NULL for a text that cannot be an
    /// id.
    pub fn number_of(&self, text: &Sql) -> Sql {
        match self.is_hashed {
            // Dropping two bits leaves room to add the offset to any id here without an overflow.
            true => sql!("(hashtextextended(({text}) COLLATE \"C\", 0) >> 2)", text),
            false => integer_in(text),
        }
    }

    /// The id here for a result of `number_of`, or NULL. It is an `int8`, or text if the ids here are not integers.
    pub fn look_up(&self, number: &Sql) -> Sql {
        let (mut starts, mut offsets) = (Vec::new(), vec![NONE]);
        for stretch in self.pairs() {
            if starts.last() == Some(&stretch.theirs) {
                starts.pop();
                offsets.pop();
            }
            starts.push(stretch.theirs);
            offsets.push(stretch.offset());
            starts.extend(stretch.last.checked_add(1));
            offsets.push(NONE);
        }
        let mut ours = sql!(
            "({number} + nullif(({offsets})[width_bucket(({number})::int8, {starts}) + 1], '{NONE}'))",
            number,
            offsets = Sql::ints(offsets),
            starts = Sql::ints(starts),
            NONE
        );
        if let Some(last) = self.same_up_to() {
            ours = sql!(
                "CASE WHEN {number} <= '{last}'::int8 THEN {number} ELSE {ours} END",
                number,
                last,
                ours
            );
        }
        match &self.texts {
            Some(texts) => sql!("({texts} ->> ({ours})::int)", texts = Sql::json(texts), ours),
            None => ours,
        }
    }
}

/// The `int8` that a text spells, or NULL.
pub fn integer_in(text: &Sql) -> Sql {
    sql!(
        "CASE WHEN ({text}) COLLATE \"C\" !~ '^-?[0-9]{1,19}$' THEN NULL
              WHEN abs(({text})::numeric) <= 9223372036854775807 THEN ({text})::int8 END",
        text
    )
}

/// The most levels in a table whose natural key references the table itself, as `(parent_id, name)` does. Each level
/// takes a pass.
pub const MAX_KEY_LEVELS: usize = 100;

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_agrees_with_a_plain_map() {
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..500 {
            let mut plain: BTreeMap<i64, i64> = (-5..=3).map(|id| (id, id)).collect();
            let mut ours = 3;
            for theirs in 4..30 {
                ours += 1 + i64::from(rng.u8(..4) == 0);
                plain.extend((rng.u8(..4) > 0).then_some((theirs, ours)));
            }
            let pairs = plain.range(4..).map(|(&theirs, &ours)| Stretch::pair(theirs, ours));
            let gone = [(); 4].map(|()| rng.i64(-5..30));
            let map = IdMap::default().with(pairs.chain([Stretch::same_up_to(3)])).without(&gone);
            plain.retain(|id, _| !gone.contains(id));
            assert_eq!(IdMap::from_bytes(&map.to_bytes()), map);
            for id in -5..40 {
                assert_eq!(map.get(id), plain.get(&id).copied());
                assert_eq!(
                    map.inverse().get(id),
                    plain.iter().find(|pair| *pair.1 == id).map(|pair| *pair.0)
                );
            }
        }
    }
}
