//! Which runs are kept.

use syncunit_tests::Sides;

const RUNS: &str = "SELECT string_agg(run_id::text, ',' ORDER BY run_id) FROM syncunit.run";

fn start() -> Sides {
    let mut sides = Sides::new(
        "CREATE TABLE a (id int PRIMARY KEY, v int); CREATE TABLE b (id int PRIMARY KEY); INSERT INTO a VALUES (1), (2)",
    );
    sides.register_all();
    sides.here.set_local_edits("ignore");
    sides.source.run("UPDATE a SET v = 1; INSERT INTO b VALUES (1)");
    sides
}

#[test]
fn the_newest_the_pinned_and_the_applied_stay() {
    let mut sides = start();
    // It refuses deletes from a table that has no replica identity.
    sides.here.superuser().run("CREATE PUBLICATION everything FOR ALL TABLES");
    assert_eq!(sides.here.rows("SHOW syncunit.keep_runs; SHOW syncunit.keep_applied"), ["20", "30 days"]);
    sides.here.run(
        "SET syncunit.keep_runs = 2;
         SELECT syncunit_compare();
         SELECT syncunit_pin(max(run_id)) FROM syncunit_compare('a');
         SELECT syncunit_apply(ARRAY[min(unit_id)]) FROM syncunit_compare('a');
         SELECT syncunit_undo(1);
         SELECT syncunit_sync('a', keep_undo => false); UPDATE a SET v = 2;
         SELECT syncunit_compare('a'); SELECT syncunit_compare('a'); SELECT syncunit_compare('a')",
    );
    // The first is still among the newest of b.
    assert_eq!(sides.here.value(RUNS), "1,2,3,6,7");
    assert_eq!(sides.here.value("SELECT syncunit_purge(keep_applied => '1 hour'), syncunit_purge(0)"), "0|3");
    sides
        .here
        .run("SET syncunit.keep_runs = 0; SET syncunit.keep_applied = '0'; SELECT syncunit_compare('a')");
    assert_eq!(sides.here.value(RUNS), "2,8");
    sides.here.fails("SELECT syncunit_undo(1)", "55000", "purged");
    sides.here.fails("SELECT syncunit_apply('{1}')", "42704", "syncunit_pin");
    sides.here.run("SELECT syncunit_pin(2, false); SELECT syncunit_purge()");

    let left = sides.here.superuser().rows(
        "SELECT DISTINCT relname FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attname LIKE '%run_id'
         WHERE relkind = 'r' AND query_to_xml('TABLE ' || c.oid::regclass, true, true, '')::text <> ''",
    );
    assert_eq!(left, ["apply"]);
    assert_eq!(sides.here.value("SELECT count(*), bool_or(can_undo) FROM syncunit.apply"), "3|f");
}

#[test]
fn bad_limits_are_refused() {
    let mut sides = start();
    sides.here.fails("SELECT syncunit_purge(-1)", "22023", "keep_runs");
    sides.here.fails("SELECT syncunit_purge(keep_applied => '1 day ago')", "22023", "keep_applied");
    sides.here.fails("SET syncunit.keep_applied = 'a month'", "22023", "30 days");
    sides.here.fails("SET syncunit.keep_applied = '-1 day'", "22023", "30 days");
    sides.here.fails("SET syncunit.keep_applied = 30", "22023", "unit");
    sides.here.fails("SELECT syncunit_pin(1)", "42704", "run 1 does not exist");
}

#[test]
fn a_purge_leaves_a_run_that_is_in_use_and_waits_for_nobody() {
    let mut sides = start();
    let (units, mut other) = (sides.compare(), sides.here.session());
    other.run("SET lock_timeout = '5s'");
    sides.here.run(&format!("BEGIN; SELECT syncunit_apply({units})"));
    assert_eq!(other.value("SELECT syncunit_purge(0)"), "0");
    sides.here.run("COMMIT; SELECT syncunit_undo(1); SELECT syncunit_compare()");

    // A compare loses nothing when its own purge is too late.
    other.run("SET syncunit.keep_runs = 1; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM syncunit.run");
    sides.here.run("SELECT syncunit_pin(2); SELECT syncunit_pin(2, false)");
    other.run("SELECT syncunit_compare(); COMMIT");
    assert_eq!(other.value(RUNS), "1,2,3");
}

#[test]
fn a_run_under_review_stays_until_it_is_applied() {
    for shown in ["syncunit_report(1)", "syncunit_export_units('{1}')"] {
        let mut sides = start();
        sides.here.run(&format!(
            "SET syncunit.keep_runs = 1; SELECT syncunit_compare('b'); SELECT {shown};
             SELECT syncunit_compare('b'); SELECT syncunit_compare('b')"
        ));
        assert_eq!(sides.here.value(RUNS), "1,3", "{shown}");
        assert_eq!(sides.here.value("SELECT outcome FROM syncunit_apply('{1}')"), "applied");
    }
}
