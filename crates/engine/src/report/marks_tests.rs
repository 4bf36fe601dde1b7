use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{Piece, marked};

fn shown(pieces: &[Piece]) -> String {
    let show = |piece: &Piece| match piece {
        Piece::Same(text) => text.clone(),
        Piece::Changed(text) => format!("[{text}]"),
        Piece::SameGap(count) => format!("<{count}>"),
        Piece::ChangedGap(count) | Piece::Rest(count) => format!("[<{count}>]"),
    };
    pieces.iter().map(show).collect()
}

#[test]
fn words_are_marked() {
    for (old, new, expected) in [
        ("Who was driving?", "Who was riding?", ["Who was [driving]?", "Who was [riding]?"]),
        ("0.63", "2.00", ["[0.63]", "[2.00]"]),
        ("a", "a ", ["a", "a[ ]"]),
        ("東京都港区", "東京都北区", ["東京都[港]区", "東京都[北]区"]),
    ] {
        assert_eq!(marked(old, new).map(|pieces| shown(&pieces)), expected);
    }
}

#[test]
fn a_change_deep_in_a_long_value_is_shown() {
    let (long, context) = ("é".repeat(50_000), "é".repeat(30));
    let [_, new] = marked(&format!("{long}a{long}"), &format!("{long}b{long}"));
    assert_eq!(shown(&new), format!("<49970>{context}[b]{context}<49970>"));
}

#[test]
fn a_later_change_is_shown_or_announced() {
    let ends = |words: usize| {
        let filler = "word ".repeat(words);
        shown(&marked(&format!("lorem {filler}pay 100"), &format!("Lorem {filler}pay 999"))[1])
    };
    assert!(ends(200).starts_with("[Lorem] word") && ends(200).ends_with("word pay [999]"));
    assert!(ends(200).len() < 200);
    assert!(ends(10_000).ends_with(">]"), "{}", ends(10_000));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_character_is_shown_or_counted_and_every_difference_marked(
        start in "[aé😀 ]{0,300}", old in "[aéè😀 .]{0,700}", new in "[aéè😀 .]{0,9}", end in "[aé😀 ]{0,300}",
    ) {
        let values = [old, new].map(|middle| format!("{start}{middle}{end}"));
        let sides = marked(&values[0], &values[1]);
        for (value, pieces) in values.iter().zip(&sides) {
            let mut rest = value.chars();
            for piece in pieces {
                match piece {
                    Piece::Same(text) | Piece::Changed(text) => prop_assert!(rest.by_ref().take(text.chars().count()).eq(text.chars())),
                    Piece::SameGap(count) | Piece::ChangedGap(count) | Piece::Rest(count) => prop_assert_eq!(rest.by_ref().take(*count).count(), *count),
                }
            }
            prop_assert_eq!(rest.next(), None);
        }
        prop_assert_eq!(sides.iter().flatten().any(|piece| matches!(piece, Piece::Changed(_))), values[0] != values[1]);
    }
}
