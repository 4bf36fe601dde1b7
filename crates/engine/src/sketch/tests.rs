use std::collections::BTreeSet;

use proptest::collection::{btree_map, btree_set};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use xxhash_rust::xxh3::xxh3_128;

use super::*;

fn hash(row: u32) -> u128 {
    xxh3_128(&row.to_be_bytes())
}

/// Every seventh key is too long for its cell.
fn key(row: u32) -> Option<Vec<u8>> {
    (!row.is_multiple_of(7)).then(|| u64::from(row).to_ne_bytes().to_vec())
}

fn sketch(shape: Shape, rows: impl IntoIterator<Item = u32>) -> Sketch {
    let element = |row| Element { hash: hash(row), key: [row.into(); _], has_key: key(row).is_some() };
    let mut sketch = Sketch::new(shape);
    sketch.add(&rows.into_iter().map(element).collect::<Vec<_>>());
    sketch
}

fn minus(mut a: Sketch, b: &Sketch) -> Sketch {
    assert!(a.combine(b, -1));
    a
}

fn decode(difference: Sketch) -> Option<BTreeSet<(u64, Option<Vec<u8>>)>> {
    let mut found = BTreeSet::new();
    let keep = |entry: SketchEntry| {
        found.insert((entry.hash, entry.key.map(<[u8]>::to_vec))).then_some(()).ok_or("twice")
    };
    difference.decode(keep).unwrap().then_some(found)
}

fn bytes(sketch: &Sketch) -> Vec<u8> {
    bytemuck::cast_slice(&[&sketch.header()[..], sketch.words()].concat()).to_vec()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_difference_of_any_size_is_right_or_refused(a in btree_set(0..400_u32, 0..300), b in btree_set(0..400_u32, 0..300), size in 1..200_usize) {
        let shape = Shape { size: 1000, key_words: 1 };
        let expected: BTreeSet<_> = a.symmetric_difference(&b).map(|&row| (hash(row) as u64, key(row))).collect();
        let (ours, theirs) = (sketch(shape, a.iter().copied()), sketch(shape, b.iter().rev().copied()));
        prop_assert_eq!(ours.rows(), a.len() as i64);
        let travelled = Sketch::from_bytes(&bytes(&theirs.fold(size))).unwrap();
        prop_assert!(decode(minus(ours.fold(size), &travelled)).is_none_or(|found| found == expected));
        prop_assert_eq!(decode(minus(ours, &theirs)), Some(expected));
    }

    #[test]
    fn copies_are_counted(copies in btree_map(0..100_u32, (0..9_usize, 0..9_usize), 0..60)) {
        let side = |pick: fn(&(usize, usize)) -> usize| {
            sketch(Shape { size: 1000, key_words: 0 }, copies.iter().flat_map(|(&row, counts)| vec![row; pick(counts)]))
        };
        let expected = copies.iter().filter(|(_, (a, b))| a != b).map(|(&row, _)| (hash(row) as u64, None)).collect();
        prop_assert_eq!(decode(minus(side(|counts| counts.0), &side(|counts| counts.1))), Some(expected));
    }
}

#[test]
fn a_key_that_comes_twice_does_not_cancel() {
    assert_eq!(decode(sketch(Shape { size: 100, key_words: 1 }, [1, 1])), None);
}

#[test]
fn an_overfull_sketch_tells_how_large_one_is_needed() {
    for (only_here, only_there) in [(1000, 1000), (20_000, 0), (50, 5000)] {
        let shape = Shape::new(100_000, 1);
        let difference =
            minus(sketch(shape, 0..only_here), &sketch(shape, only_here..only_here + only_there));
        let (rows, estimate) = ((only_here + only_there) as usize, difference.fold(32).estimate());
        assert!(estimate.abs_diff(rows) < rows * 2 / 5, "{estimate} for {rows}");
        assert_eq!(decode(difference.fold(Shape::size_for(rows))).map(|found| found.len()), Some(rows));
    }
}

#[test]
fn foreign_bytes_are_refused() {
    let good = bytes(&sketch(Shape { size: 4, key_words: 1 }, [1]));
    assert!((0..good.len()).all(|length| Sketch::from_bytes(&good[..length]).is_none()));
    for word in 0..HEADER {
        let mut swapped = good.clone();
        swapped[8 * word..][..8].reverse();
        assert!(Sketch::from_bytes(&swapped).is_none());
    }
}
