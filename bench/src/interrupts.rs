//! How long a cancel waits, at moments all through a large compare, apply and undo.

use std::time::Instant;

use syncunit_tests::{Database, Sides, eventually};

use crate::measure::seconds;

const MOMENTS: u32 = 8;

/// Returns the longest wait here, and the longest until the source had stopped too.
fn worst(session: &mut Database, source: &mut Database, sql: &str) -> [f64; 2] {
    let whole = seconds(session, &format!("BEGIN; {sql}; ROLLBACK"));
    let mut worst = [0.0_f64; 2];
    for moment in 1..=MOMENTS {
        let timeout = whole * f64::from(moment) / f64::from(MOMENTS + 1);
        session.run(&format!("BEGIN; SET LOCAL statement_timeout = {:.0}", timeout * 1000.0));
        let start = Instant::now();
        let outcome = session.try_table(sql);
        assert!(outcome.err().is_none_or(|error| error.code().code() == "57014"));
        worst[0] = worst[0].max(start.elapsed().as_secs_f64() - timeout);
        eventually("the source stops", || source.others("application_name = 'syncunit'") == 0);
        worst[1] = worst[1].max(start.elapsed().as_secs_f64() - timeout);
        session.run("ROLLBACK");
    }
    worst
}

pub fn latency() {
    let mut sides = Sides::forms(3_000);
    sides.let_source_win();
    sides.source.run("UPDATE question SET weight = -1");
    let mut source = sides.source.superuser();
    for (name, sql) in [
        ("compare", "SELECT count(*) FROM syncunit_compare()"),
        ("apply", "SELECT count(*) FROM syncunit_apply(ARRAY(SELECT unit_id FROM syncunit.unit))"),
        ("undo", "SELECT count(*) FROM syncunit_undo((SELECT max(apply_id) FROM syncunit.apply))"),
    ] {
        let [here, there] = worst(&mut sides.here, &mut source, sql);
        println!("{name:<8} of 300,000 changes ends at most {here:.2} s late; the source after {there:.2} s");
        assert_eq!(sides.here.value(sql), "3000");
    }
}
