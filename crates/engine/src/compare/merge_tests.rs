use std::collections::BTreeMap;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// A key and a value.
type Pair = (u8, u8);

struct Bytes;

fn pair(row: SourceRow) -> Pair {
    (row.field(0).unwrap()[0], row.field(1).unwrap()[0])
}

impl Rules for Bytes {
    type Row = Pair;

    fn identical(&self, source: SourceRow, row: &Pair) -> bool {
        // Misses some identical rows on purpose, as the trait allows.
        pair(source) == *row && row.0.is_multiple_of(2)
    }

    fn order(&self, source: SourceRow, row: &Pair) -> Result<Ordering> {
        Ok(pair(source).0.cmp(&row.0))
    }

    fn order_at_source(&self, first: SourceRow, second: SourceRow) -> Result<Ordering> {
        self.order(first, &pair(second))
    }

    fn same(&self, source: SourceRow, row: &Pair) -> Result<bool> {
        Ok(pair(source) == *row)
    }
}

impl SourceRows for std::slice::Chunks<'_, Pair> {
    fn next(&mut self, batch: &mut Batch) -> Result<()> {
        batch.reset(2);
        for byte in Iterator::next(self).into_iter().flatten().flat_map(|&(key, value)| [key, value]) {
            batch.write(|out| out.push(byte));
        }
        Ok(())
    }

    fn close(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

type Reported = Vec<(u8, char)>;

impl ChangeSink<Bytes> for Reported {
    fn insert(&mut self, _: &Bytes, source: SourceRow) -> Result<()> {
        self.push((pair(source).0, '+'));
        Ok(())
    }

    fn update(&mut self, _: &Bytes, _: SourceRow, row: &Pair) -> Result<()> {
        self.push((row.0, '~'));
        Ok(())
    }

    fn delete(&mut self, row: &Pair) -> Result<()> {
        self.push((row.0, '-'));
        Ok(())
    }

    fn restart(&mut self) {
        self.clear();
    }
}

fn merge(source: &[Pair], destination: &[Pair], batch: usize) -> std::result::Result<Reported, Fault> {
    let (mut found, mut source) = (Reported::new(), source.chunks(batch));
    let mut merge = Merge::new(&Bytes, &mut source, &mut found);
    if destination.iter().all(|row| merge.push(row).unwrap()) {
        merge.finish().unwrap();
    }
    merge.fault.map_or(Ok(found), Err)
}

#[test]
fn finds_inserts_and_deletes() {
    let rows = |keys: &[u8]| keys.iter().map(|&key| (key, 0)).collect::<Vec<_>>();
    let found = merge(&rows(&[1, 3, 4, 6, 8, 9]), &rows(&[1, 4, 5, 7, 8]), 2);
    assert_eq!(found, Ok(vec![(3, '+'), (5, '-'), (6, '+'), (7, '-'), (9, '+')]));
}

#[test]
fn a_repeated_key_is_a_fault_even_when_it_matches() {
    assert_eq!(merge(&[(2, 0), (2, 0)], &[(2, 0)], 1), Err(Fault::DuplicateKey));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..Default::default() })]

    #[test]
    fn equals_a_full_join(source in btree_map(0..30_u8, 0..2_u8, 0..30), destination in btree_map(0..30_u8, 0..2_u8, 0..30), batch in 1..6_usize) {
        let change = |key| match (source.get(&key), destination.get(&key)) {
            (Some(_), None) => Some((key, '+')),
            (None, Some(_)) => Some((key, '-')),
            (new, old) => (new != old).then_some((key, '~')),
        };
        let rows = |rows: &BTreeMap<u8, u8>| rows.clone().into_iter().collect::<Vec<_>>();
        prop_assert_eq!(merge(&rows(&source), &rows(&destination), batch), Ok((0..30).filter_map(change).collect()));
    }

    #[test]
    fn notices_every_disorder(source in vec((0..8_u8, 0..2_u8), 0..5), destination in btree_map(0..8_u8, 0..2_u8, 0..8), batch in 1..4_usize) {
        let found = merge(&source, &destination.into_iter().collect::<Vec<_>>(), batch);
        prop_assert_eq!(found.is_ok(), source.is_sorted_by(|a, b| a.0 < b.0));
    }
}
