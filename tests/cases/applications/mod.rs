//! What the databases of real applications need: remembered ids, references inside values, and their own upkeep.

mod first_pairs;
mod link_tables;
mod names;
mod references;
mod releases;
mod remembered;
mod set_up;
mod upkeep;

use syncunit_tests::{Database, Sides};

const NONE: [&str; 0] = [];

/// The label, `change` and `status` of each unit.
#[track_caller]
fn compared(sides: &mut Sides) -> Vec<String> {
    sides.here.rows(
        "SELECT concat_ws(' ', label, change, status) FROM syncunit_compare() ORDER BY entity, label, change",
    )
}

/// The units of the last run that meet a condition, as an argument.
fn units(condition: &str) -> String {
    format!("ARRAY(SELECT unit_id FROM syncunit.unit WHERE run_id = syncunit_last_run() AND {condition})")
}

/// Applies all that is not blocked in the last run, and returns the apply's id.
#[track_caller]
fn apply_all(here: &mut Database) -> String {
    here.value(&format!("SELECT max(apply_id) FROM syncunit_apply({}, on_blocked => 'skip')", units("true")))
}

/// Compares and applies, after which only this side's own edits may be left.
#[track_caller]
fn release(sides: &mut Sides) -> String {
    sides.assert_methods_agree();
    sides.here.run("SELECT syncunit_compare()");
    let apply = apply_all(&mut sides.here);
    assert_eq!(
        sides.here.rows("SELECT entity, key, reason FROM syncunit_compare() WHERE status <> 'kept'"),
        NONE
    );
    apply
}
