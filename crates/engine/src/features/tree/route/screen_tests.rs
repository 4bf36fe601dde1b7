use super::Verdict::{Defer, Hold, Keep, Same, Take};
use super::*;

fn route(direction: Direction, on_conflict: OnConflict) -> Route {
    Route { entity: String::new(), direction, node_column: None, on_conflict, max_deletes: None }
}

/// An ordinary update of a row that both nodes have.
fn update(from_parent: bool) -> Case {
    Case {
        from_parent,
        intent: Intent::Change,
        ours: Some(1),
        theirs: Some(2),
        is_shared: true,
        unacknowledged: None,
        merged: None,
        is_outdated: false,
        is_parent_restored: false,
        is_foreign: false,
        is_held: false,
        is_second_insert: false,
        leaves_children: false,
        follows_parent: false,
    }
}

fn crossed(from_parent: bool) -> Case {
    Case { unacknowledged: Some(Intent::Change), ..update(from_parent) }
}

/// The verdicts at the child, which hears from its parent, and at the parent.
fn at_both_ends(route: &Route, case: impl Fn(bool) -> Case) -> [Verdict; 2] {
    [true, false].map(|from_parent| screen(route, &case(from_parent)))
}

#[test]
fn both_ends_come_to_the_same_row() {
    let (route, why) = (route(Direction::Both, OnConflict::Root), Some(BOTH_CHANGED));
    assert_eq!(at_both_ends(&route, update), [Take(None), Take(None)]);
    assert_eq!(at_both_ends(&route, crossed), [Take(why), Keep(why)]);
    assert_eq!(at_both_ends(&route, |it| Case { theirs: Some(1), ..crossed(it) }), [Same, Same]);
    assert_eq!(
        at_both_ends(&route, |it| Case { merged: Some(false), ..crossed(it) }),
        [Take(None), Take(None)]
    );
    assert_eq!(
        at_both_ends(&route, |it| Case { is_parent_restored: true, ..crossed(it) }),
        [Keep(why), Take(why)]
    );
}

#[test]
fn only_the_parent_holds_two_changes_to_one_row() {
    assert_eq!(at_both_ends(&route(Direction::Both, OnConflict::Hold), crossed), [Defer, Hold(BOTH_CHANGED)]);
}

#[test]
fn a_second_insert_and_a_foreign_row_are_held_at_either_end() {
    let route = route(Direction::Both, OnConflict::Root);
    let inserts = at_both_ends(&route, |it| Case { is_second_insert: true, ..crossed(it) });
    let foreign = at_both_ends(&route, |it| Case { is_foreign: true, ..update(it) });
    assert!(inserts.iter().chain(&foreign).all(|verdict| matches!(verdict, Hold(_))));
}

#[test]
fn an_edit_that_the_neighbour_has_not_acknowledged_makes_it_a_change_of_both() {
    use Intent::{Change, Crossed, Mend, Mute, Probe};
    for (theirs, ours, expected) in [
        (Change, None, Changed::There),
        (Change, Some(Probe), Changed::There),
        (Change, Some(Change), Changed::Both),
        (Change, Some(Mute), Changed::Both),
        (Mend, Some(Mute), Changed::There),
        (Mend, Some(Change), Changed::Both),
        (Crossed, None, Changed::Both),
    ] {
        assert_eq!(who_changed(theirs, ours, true), Some(expected), "{theirs:?} {ours:?}");
        assert_eq!(who_changed(theirs, ours, false), None);
    }
}
