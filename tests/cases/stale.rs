//! Rows that were edited at the destination after the compare.

use syncunit_tests::Sides;

const OUTCOMES: &str =
    "SELECT entity, key ->> 'id', outcome, inserts, updates, deletes, reason FROM syncunit_apply";

#[test]
fn skip_leaves_out_the_unit_and_what_requires_it() {
    let mut sides = Sides::new(
        "CREATE TABLE p (id int PRIMARY KEY, v int); CREATE TABLE f (id int PRIMARY KEY, p int REFERENCES p, v int);
         CREATE TABLE g (id int REFERENCES f, n int, PRIMARY KEY (id, n));
         INSERT INTO p VALUES (1), (9); INSERT INTO f VALUES (1, 1), (2, 1)",
    );
    sides.register_all();
    sides.source.run("INSERT INTO p VALUES (2, 2); UPDATE f SET v = 1; INSERT INTO g VALUES (1, 1); INSERT INTO f VALUES (3, 2), (4, 9)");
    let units = sides.compare();
    sides
        .here
        .run("UPDATE f SET v = 5 WHERE id = 1; INSERT INTO p VALUES (2, 5); DELETE FROM p WHERE id = 9");
    assert_eq!(
        sides.here.rows(&format!("{OUTCOMES}({units}, on_stale => 'skip')")),
        [
            "f|1|skipped|0|0|0|it is stale: since the compare, f (1) was changed here",
            "f|2|applied|0|1|0|",
            "f|3|skipped|0|0|0|it requires unit 5, which is stale",
            "f|4|skipped|0|0|0|it is stale: since the compare, a row that it needs has gone: f (4) references p (9) by f_p_fkey, but that row is not here and no change brings it",
            "p|2|skipped|0|0|0|it is stale: since the compare, p (2) was inserted here with other values",
        ]
    );
    assert_eq!(sides.here.rows("SELECT * FROM f ORDER BY 1; TABLE g"), ["1|1|5", "2|1|1"]);
}

#[test]
fn overwrite_writes_whatever_the_row_now_needs_and_undo_brings_the_edits_back() {
    let mut sides =
        Sides::new("CREATE TABLE t (id int PRIMARY KEY, a int, b int); INSERT INTO t VALUES (1), (2), (3)");
    sides.register_all();
    sides.source.run("UPDATE t SET a = 1; DELETE FROM t WHERE id = 3; INSERT INTO t VALUES (4, 1)");
    let units = sides.compare();
    sides.here.run("UPDATE t SET b = 5; DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (4, 5, 5)");
    assert_eq!(
        sides.here.rows(&format!("{OUTCOMES}({units}, on_stale => 'overwrite')")),
        ["t|1|applied|0|1|0|", "t|2|applied|1|0|0|", "t|3|applied|0|0|1|", "t|4|applied|0|1|0|"]
    );
    sides.assert_in_sync();
    sides.here.run("SELECT syncunit_undo(1)");
    assert_eq!(sides.here.rows("SELECT * FROM t ORDER BY 1"), ["1||5", "3||5", "4|5|5"]);
}

#[test]
fn overwrite_respects_filters_parents_and_production_rows() {
    let mut sides = Sides::new(
        "CREATE TABLE t (id int PRIMARY KEY, code int UNIQUE, up int REFERENCES t, v int); INSERT INTO t VALUES (1, 1), (2, 2)",
    );
    sides.here.run("CREATE TABLE live (code int REFERENCES t (code) ON UPDATE CASCADE)");
    sides.register_all();
    sides.here.run("SELECT syncunit_set_table('t', 't', filter => 'code < 100')");
    sides.source.run("UPDATE t SET up = 2 WHERE id = 1");
    let apply = format!("SELECT syncunit_apply({}, on_stale => 'overwrite')", sides.compare());
    for (edit, state, text) in [
        ("UPDATE t SET code = 100 WHERE id = 1", "55000", "has left the filter"),
        ("DELETE FROM t WHERE id = 2", "55000", "a row that it needs has gone"),
        ("UPDATE t SET code = 5 WHERE id = 1; INSERT INTO live VALUES (5)", "23000", "live references t (1)"),
    ] {
        sides.here.run(&format!("BEGIN; {edit}"));
        sides.here.fails(&apply, state, text);
        sides.here.run("ROLLBACK");
    }
}

#[test]
fn another_number_of_equal_rows_is_stale_and_an_undo_takes_the_copy_that_it_brought() {
    let mut sides = Sides::new("CREATE TABLE t (a int); INSERT INTO t VALUES (1)");
    sides.source.run("INSERT INTO t VALUES (1)");
    sides.here.run("INSERT INTO t VALUES (2); ALTER TABLE t ADD note text; SELECT syncunit_add_entity('t', 'design', ignore => '{note}')");
    let apply = format!("SELECT outcome FROM syncunit_apply({}, on_stale => 'skip')", sides.compare());
    for (edit, outcomes) in [
        ("INSERT INTO t VALUES (2)", ["applied", "skipped"]),
        ("DELETE FROM t WHERE a = 1", ["skipped", "applied"]),
    ] {
        assert_eq!(sides.here.rows(&format!("BEGIN; {edit}; {apply}; ROLLBACK")), outcomes);
    }
    sides.here.run(&format!(
        "UPDATE t SET note = 'ours'; {apply}; UPDATE t SET note = 'still ours' WHERE note = 'ours'"
    ));
    sides.here.run("SELECT syncunit_undo(max(apply_id)) FROM syncunit.apply");
    assert_eq!(sides.here.rows("TABLE t ORDER BY 1"), ["1|still ours", "2|ours"]);
}
