//! This database's verdict on a row decides whether it is inside a filter.

use syncunit_tests::Sides;

#[track_caller]
fn filter(sides: &mut Sides, filter: &str) {
    sides.here.run(&format!("SELECT syncunit_set_table('t', 't', filter => $${filter}$$)"));
}

/// Both sides have the same rows, so any change would come from the filter.
#[track_caller]
fn assert_no_change(sides: &mut Sides, filters: &[&str]) {
    sides.register_all();
    for condition in filters {
        filter(sides, condition);
        sides.assert_methods_agree();
        assert_eq!(sides.here.rows("SELECT key, change FROM syncunit_compare()"), [""; 0], "{condition}");
    }
}

#[test]
fn there_is_one_clock() {
    let mut sides = Sides::new("CREATE TABLE t (id int PRIMARY KEY, at timestamptz)");
    sides.register_all();
    filter(&mut sides, "at > now()");
    // These rows are in the future of this transaction, and in the past of the source's.
    let start = sides.here.value("BEGIN; SELECT now()");
    sides.both(&format!("INSERT INTO t VALUES (1, timestamptz '{start}' + '1 us')"));
    assert_eq!(sides.here.value("SELECT status, rows FROM syncunit_verify()"), "equal|1");
    sides.here.run("COMMIT");
}

#[test]
fn names_and_settings_are_those_of_this_database() {
    let mut sides = Sides::new(
        "CREATE TABLE t (id int PRIMARY KEY, \"system_user\" text, port text); CREATE TABLE wanted (id int)",
    );
    sides
        .both(&format!("INSERT INTO t VALUES (1, 'alice', '{}'), (2, 'root', '')", sides.here.server.port()));
    sides.here.run("INSERT INTO wanted VALUES (1)");
    sides.here.run("SELECT syncunit_add_entity('t', 'design')");
    for condition in
        ["\"system_user\" <> 'root'", "port = current_setting('port')", "id IN (SELECT id FROM wanted)"]
    {
        filter(&mut sides, condition);
        assert_eq!(sides.here.value("SELECT status, rows FROM syncunit_verify()"), "equal|1", "{condition}");
    }
}

#[test]
fn another_collation_picks_no_other_rows() {
    if !Sides::have_icu() {
        return;
    }
    let mut sides = Sides::new("");
    sides.source.run("CREATE TABLE t (id int PRIMARY KEY, name text COLLATE \"C\")");
    sides.here.run("CREATE TABLE t (id int PRIMARY KEY, name text COLLATE \"en-x-icu\")");
    sides.both("INSERT INTO t VALUES (1, 'apple'), (2, 'Zebra'), (3, 'Émile'), (4, 'mango')");
    assert_no_change(
        &mut sides,
        &["name < 'm'", "lower(name) = 'émile'", "name ~* '^é'", "name BETWEEN 'A' AND 'F'"],
    );
}

#[test]
fn another_type_picks_no_other_rows() {
    let mut sides = Sides::new("");
    sides.source.superuser().run("CREATE EXTENSION citext SCHEMA tools");
    sides.here.superuser().run("CREATE EXTENSION citext");
    sides.source.run("CREATE TABLE t (id int PRIMARY KEY, mail text, size text, n numeric)");
    sides.here.run(
        "CREATE TYPE size AS ENUM ('small', 'medium', 'large');
         CREATE TABLE t (id int PRIMARY KEY, mail citext, size size, n int)",
    );
    sides.both("INSERT INTO t VALUES (1, 'Root', 'small', 3), (2, 'ann', 'large', 4)");
    assert_no_change(&mut sides, &["mail <> 'root'", "size > 'medium'", "n / 2 = 1"]);
}

#[test]
fn rows_outside_the_filter_are_not_held_against_a_natural_key() {
    let mut sides =
        Sides::new("CREATE TABLE t (id int PRIMARY KEY, code text); INSERT INTO t VALUES (1, ''), (2, '')");
    sides.source.run("INSERT INTO t VALUES (3, 'a')");
    sides.register_all();
    sides.here.run(
        "SELECT syncunit_set_table('t', 't', filter => $$code <> ''$$, key => '{code}', local_id => 'id')",
    );
    sides.compare();
    assert_eq!(sides.changes(), ["t insert a"]);
}

#[test]
fn it_judges_the_values_as_they_are_converted() {
    let mut sides = Sides::new("");
    sides.source.run(
        "CREATE TYPE p AS (y int, x int);
         CREATE TABLE t AS SELECT 1 AS id, (2, 1)::p AS c, '{2024-01-01 00:30}'::timestamp[] AS times",
    );
    sides.here.run(
        "SET TimeZone = 'Asia/Tokyo'; CREATE TYPE p AS (x int, y int); CREATE TABLE t (id int PRIMARY KEY, c p, times timestamptz[]);
         INSERT INTO t VALUES (1, (1, 2), '{2024-01-01 00:30}')",
    );
    assert_no_change(&mut sides, &["(c).x = 1", "times[1] < '2024-01-01 01:00'"]);
}

#[test]
fn a_value_that_it_cannot_judge_blocks_its_row_alone() {
    let mut sides = Sides::new("");
    sides.source.run(
        "CREATE TYPE state AS ENUM ('live', 'draft'); CREATE TABLE t (id int PRIMARY KEY, day text, s state);
         INSERT INTO t VALUES (1, '2024-02-01', 'live'), (2, 'n/a', 'live'), (3, '2024-02-01', 'draft'), (4, '2020-01-01', 'live')",
    );
    sides.here.run(
        "CREATE TYPE state AS ENUM ('live'); CREATE TABLE t (id int PRIMARY KEY, day date, s state);
         INSERT INTO t VALUES (2, '2024-03-01', 'live')",
    );
    sides.register_all();
    filter(&mut sides, "day > '2024-01-01' AND s = 'live'");
    sides.compare();
    assert_eq!(sides.changes(), ["t insert 1", "t update 2 blocked", "t insert 3 blocked"]);
}
