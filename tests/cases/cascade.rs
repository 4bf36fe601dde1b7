//! `on_blocked => 'cascade'`, and its undo.

use syncunit_tests::Sides;

use crate::undo::{apply, contents};

const CASCADE: &str = ", on_blocked => 'cascade'";

/// The source lacks row 1 of `t`.
fn start(production: &str) -> Sides {
    let mut sides = Sides::new(
        "CREATE TABLE t (id int PRIMARY KEY, code int UNIQUE); INSERT INTO t VALUES (1, 1), (2, 2)",
    );
    sides.register_all();
    sides.here.run(production);
    sides.source.run("DELETE FROM t WHERE id = 1");
    sides
}

#[track_caller]
fn there_and_back(sides: &mut Sides, left: &[&str]) {
    let before = contents(&mut sides.here);
    let undo = apply(sides, CASCADE);
    assert_eq!(contents(&mut sides.here), left);
    let redo = sides.here.value(&format!("SELECT max(apply_id) FROM {undo})"));
    assert!(contents(&mut sides.here) == before);
    sides.here.run(&format!("SELECT syncunit_undo({redo})"));
    assert_eq!(contents(&mut sides.here), left);
}

#[test]
fn every_action_shape_and_depth() {
    let mut sides = start(
        "CREATE TABLE a (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, t int REFERENCES t ON DELETE SET NULL, code int REFERENCES t (code), b int);
         CREATE TABLE b (id int PRIMARY KEY, a int NOT NULL REFERENCES a ON DELETE RESTRICT, twice int GENERATED ALWAYS AS (id * 2) STORED);
         CREATE TABLE keyless (b int REFERENCES b ON DELETE CASCADE, note json);
         CREATE TABLE parts (id int, b int REFERENCES b) PARTITION BY LIST (id);
         CREATE TABLE part1 PARTITION OF parts FOR VALUES IN (1); CREATE TABLE part2 PARTITION OF parts DEFAULT;
         CREATE TABLE loose (id int PRIMARY KEY, a int); SELECT syncunit_add_reference('loose', '{a}', 'a');
         INSERT INTO a (t, code, b) VALUES (1, 1, 10), (2, 1, NULL), (2, 2, 10), (2, 2, NULL);
         INSERT INTO b VALUES (10, 1), (30, 3), (40, 4); ALTER TABLE a ADD FOREIGN KEY (b) REFERENCES b;
         INSERT INTO keyless VALUES (10, '1'), (10, '1'), (30, NULL), (40, '1');
         INSERT INTO parts VALUES (1, 30), (2, 10), (2, 40); INSERT INTO loose VALUES (1, 3), (2, 4)",
    );
    let units = sides.compare();
    let planned = sides.here.rows(&format!("SELECT table_name, count(*) FROM syncunit_plan({units}{CASCADE}) WHERE step > 0 GROUP BY 1 ORDER BY table_name::text"));
    assert_eq!(planned, ["a|3", "b|2", "keyless|3", "loose|1", "parts|2", "t|1"]);
    let left = ["a|(4,2,2,)", "b|(40,4,80)", "keyless|(40,1)", "loose|(2,4)", "part2|(2,40)", "t|(2,2)"];
    let script = sides.here.rows(&format!("SELECT syncunit_script({units}{CASCADE})"));
    sides.here.run(&script[..script.len() - 1].concat());
    assert_eq!(contents(&mut sides.here), left);
    sides.here.run("ROLLBACK");
    there_and_back(&mut sides, &left);
    assert_eq!(
        sides.here.rows("SELECT deletes - inserts, cascaded FROM syncunit.apply ORDER BY apply_id"),
        ["1|11", "-1|11", "1|11"]
    );
}

#[test]
fn a_long_chain_and_an_updated_value() {
    let mut sides = start(
        "CREATE TABLE reply (id int PRIMARY KEY, code int REFERENCES t (code) ON UPDATE CASCADE, up int REFERENCES reply); CREATE INDEX ON reply (up);
         INSERT INTO reply SELECT n, CASE n WHEN 1 THEN 2 END, nullif(n - 1, 0) FROM generate_series(1, 20000) n; ANALYZE reply",
    );
    sides.source.run("UPDATE t SET code = 3");
    there_and_back(&mut sides, &["t|(2,3)"]);
}

#[test]
fn values_of_every_kind_come_back_exactly() {
    let mut sides = start(
        r#"CREATE TYPE mood AS ENUM ('sad'); CREATE TYPE pair AS (a text, b mood); CREATE DOMAIN small AS int NOT NULL CHECK (VALUE < 5);
         CREATE TABLE "Odd ""one""" (t int REFERENCES t, "row" float8, old numeric, new char(4), id bit(3), op interval, nth timestamptz, a int[], p pair[], q pair,
                         x xml, j json, m money, b bytea, s small, e text, o point, r tsvector, f real);
         INSERT INTO "Odd ""one""" VALUES
             (1, '-0', 1.500, 'a', '101', '24 hours', '0044-03-15 12:00:00.000001 BC', '[0:1]={1,NULL}', ARRAY[('"', 'sad')::pair], (NULL, NULL),
              '<?xml version="1.0"?><a/>', '{"a": 1,  "a": 2}', 1.5, '\x00ff', 1, '', '(0.1,1e-320)', 'a:1', 1.0000001),
             (1, 0.1::float8 + 0.2, 'NaN', NULL, NULL, '-1 day +1 second', 'infinity', '{}', NULL, NULL, 'text', 'null', NULL, '', 2, 'NULL', NULL, '', NULL);
         SET DateStyle = 'SQL, DMY'; SET IntervalStyle = sql_standard; SET TimeZone = 'Asia/Kolkata'"#,
    );
    let copy = r#"CREATE TEMP TABLE copy AS TABLE "Odd ""one""""#;
    sides.here.run(&format!("{copy}; SET extra_float_digits = -3"));
    let undo = apply(&mut sides, CASCADE);
    sides.here.run(&format!("SET DateStyle = 'SQL, MDY'; SELECT {undo})"));
    assert_eq!(
        sides.here.value(r#"SELECT count(*) FROM copy a, "Odd ""one""" b WHERE record_image_eq(a.*, b.*)"#),
        "2"
    );
}

#[test]
fn it_deletes_production_rows_alone() {
    let mut sides = start(
        "CREATE TABLE live (id int PRIMARY KEY, t int REFERENCES t ON DELETE CASCADE); INSERT INTO live VALUES (1, 1)",
    );
    sides.both("CREATE TABLE synced (id int PRIMARY KEY, live int); INSERT INTO synced VALUES (1, 1)");
    sides.here.run("ALTER TABLE synced ADD FOREIGN KEY (live) REFERENCES live ON DELETE CASCADE; SELECT syncunit_add_entity('synced', 'design')");
    let units = sides.here.value("SELECT array_agg(unit_id) FROM syncunit_compare('t')");
    let before = contents(&mut sides.here);
    sides.here.fails(
        &format!("SELECT syncunit_apply('{units}'{CASCADE})"),
        "23000",
        "synced references live (1)",
    );
    assert_eq!(
        sides.here.rows(&format!("SELECT step, status FROM syncunit_plan('{units}'{CASCADE})")),
        ["|blocked"]
    );
    assert_eq!(contents(&mut sides.here), before);
}

#[test]
fn it_takes_the_owners_own_rights() {
    let mut sides = start("");
    let mut admin = sides.here.superuser();
    admin.run("CREATE TABLE unused (t int REFERENCES t); CREATE TABLE live (t int REFERENCES t ON DELETE CASCADE); INSERT INTO live VALUES (1)");
    let apply = format!("SELECT syncunit_apply({}{CASCADE})", sides.compare());
    for step in [
        "GRANT SELECT ON live TO PUBLIC",
        "GRANT ALL ON live TO PUBLIC; ALTER TABLE live ENABLE ROW LEVEL SECURITY",
        "ALTER TABLE live DISABLE ROW LEVEL SECURITY",
    ] {
        admin.fails(&apply, "42501", "table live");
        admin.run(step);
    }
    admin.run(&apply);
    sides.assert_in_sync();
}

#[test]
fn an_undo_refuses_a_production_table_that_no_longer_fits() {
    let mut sides = start(
        "CREATE TABLE live (t int REFERENCES t, a text, b text); INSERT INTO live VALUES (1, 'a', 'b')",
    );
    let undo = format!("SELECT {})", apply(&mut sides, CASCADE));
    for (change, text) in [
        ("ALTER TABLE live DROP a", "its column \"a\""),
        ("ALTER TABLE live ALTER b TYPE char(1)", "its column \"b\""),
        (
            "ALTER TABLE live RENAME a TO x; ALTER TABLE live RENAME b TO a; ALTER TABLE live RENAME x TO b",
            "traded names",
        ),
        ("DROP TABLE live", "live was dropped"),
    ] {
        sides.here.run(&format!("BEGIN; {change}"));
        sides.here.fails(&undo, "55000", text);
        sides.here.run("ROLLBACK");
    }
    sides
        .here
        .run(&format!("ALTER TABLE live ADD c int DEFAULT 3; ALTER TABLE live RENAME TO lively; {undo}"));
    assert_eq!(sides.here.value("TABLE lively"), "1|a|b|3");
}

#[test]
fn an_equal_row_that_came_since_stands_in_for_none_that_an_undo_restores() {
    let mut sides = Sides::new("CREATE TABLE product (id int PRIMARY KEY)");
    sides.register_all();
    sides.here.run(
        "INSERT INTO product VALUES (2); CREATE TABLE sale (product int REFERENCES product, n int); INSERT INTO sale VALUES (2, 1), (2, 1), (2, 5)",
    );
    let undo = format!("SELECT {})", apply(&mut sides, ", on_blocked => 'cascade'"));
    sides.here.run("INSERT INTO product VALUES (2); INSERT INTO sale VALUES (2, 1)");
    for _ in 0..2 {
        sides.here.run(&undo);
        assert_eq!(sides.here.rows("SELECT n FROM sale ORDER BY 1"), ["1", "1", "1", "5"]);
    }
    sides.here.run("SELECT syncunit_undo(max(apply_id)) FROM syncunit.apply WHERE inserts + cascaded > 0");
    assert_eq!(sides.here.rows("SELECT n FROM sale"), ["1"]);
    sides.here.run(&undo);
    assert_eq!(sides.here.rows("SELECT n FROM sale ORDER BY 1"), ["1", "1", "1", "5"]);
}
