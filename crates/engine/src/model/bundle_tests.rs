//! Fuzzes the reader of bundles.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::*;

fn bundle(values: &str) -> Bundle {
    let column = FrozenColumn { name: "id".to_owned(), ty: "text".to_owned(), values: values.to_owned() };
    let table = RelationName { schema: "public".to_owned(), name: "t".to_owned() };
    let tables = vec![FrozenTable { table, set_up: BTreeMap::new(), columns: vec![column], ids: None }];
    let entity =
        FrozenEntity { entity: "t".to_owned(), chosen: "[]".to_owned(), instances: "[]".to_owned(), tables };
    Bundle::Release(Release { database: "test".to_owned(), run: 1, entities: vec![entity] })
}

fn unpack(bytes: &[u8]) -> Result<Bundle, Unfit> {
    Bundle::unpack(bytes).map(|(bundle, _)| bundle)
}

fn spoiled(mut bytes: Vec<u8>, edits: &[(Index, u8)]) -> Vec<u8> {
    for (place, bits) in edits {
        *place.get_mut(&mut bytes) ^= bits;
    }
    bytes
}

fn edits() -> impl Strategy<Value = Vec<(Index, u8)>> {
    prop::collection::vec((any::<Index>(), 1..=u8::MAX), 1..4)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn only_the_whole_bundle_is_read(values in ".*", edits in edits(), end in any::<Index>()) {
        let bytes = bundle(&values).pack(&[]).unwrap();
        prop_assert_eq!(unpack(&bytes), Ok(bundle(&values)));
        prop_assert!(matches!(unpack(&bytes[..end.index(bytes.len())]), Err(Unfit::Size(..))));
        let other = spoiled(bytes.clone(), &edits);
        prop_assert!(other == bytes || unpack(&other).is_err());
    }

    /// Whoever alters a bundle can give it a new checksum too.
    #[test]
    fn what_is_sealed_again_is_refused_or_well_formed(values in ".*", edits in edits(), is_packed in any::<bool>()) {
        let json = serde_json::to_vec(&bundle(&values)).unwrap();
        let pack = |json: &[u8]| zstd::bulk::compress(json, 1).unwrap();
        let packed = if is_packed { spoiled(pack(&json), &edits) } else { pack(&spoiled(json.clone(), &edits)) };
        match unpack(&seal(&packed, json.len(), &[])) {
            Ok(read) => prop_assert_eq!(unpack(&read.pack(&[]).unwrap()), Ok(read)),
            Err(unfit) => prop_assert!(matches!(unfit, Unfit::Malformed(_))),
        }
    }
}

#[test]
fn no_more_is_unpacked_than_was_declared() {
    let bomb = zstd::bulk::compress(&vec![b' '; 1 << 24], 1).unwrap();
    assert!(
        matches!(unpack(&seal(&bomb, 100, &[])), Err(Unfit::Malformed(why)) if why.contains("too small"))
    );
    assert_eq!(unpack(&seal(&bomb, MAX_UNPACKED + 1, &[])), Err(Unfit::TooLarge));
}
