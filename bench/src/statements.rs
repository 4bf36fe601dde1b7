//! How many statements the calls take on the forms with light drift.

use syncunit_tests::Sides;

use crate::forms::{LIGHT, drift};

pub fn counts() {
    let mut sides = Sides::forms(3_000);
    sides.compare();
    drift(&sides.source, LIGHT);
    let count = |call: &str, sql: &str| {
        let (value, count) = sides.here.count_statements(sql);
        println!("| {call} | {count} |");
        value
    };
    println!("| call | statements |");
    let units =
        count("compare", "SELECT array_agg(unit_id) FROM syncunit_compare('*') WHERE status = 'ready'");
    let apply = count("apply", &format!("SELECT min(apply_id) FROM syncunit_apply('{units}')"));
    count("undo", &format!("SELECT count(*) FROM syncunit_undo({apply})"));
}
