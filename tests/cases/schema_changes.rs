//! Tables that change between registering, comparing and applying.

use syncunit_tests::Sides;

fn start() -> Sides {
    let mut sides = Sides::new(
        "CREATE TABLE a (id int PRIMARY KEY, x text, y text, note text, n int);
         CREATE TABLE b (id int PRIMARY KEY, a int REFERENCES a);
         INSERT INTO a VALUES (1, 'x', 'y', '', 0), (2, 'out', '', '', 0); INSERT INTO b VALUES (10, 1)",
    );
    sides.here.run(
        "SELECT syncunit_add_entity('a', 'design', children => '{b}', label => 'x || y', ignore => '{note}');
         SELECT syncunit_set_table('a', 'a', filter => $$x <> 'out'$$)",
    );
    sides.source.run("UPDATE a SET y = 'y2', note = 'draft'; INSERT INTO b VALUES (11, 1)");
    sides
}

fn delta_columns(sides: &mut Sides) -> String {
    sides.here.value(
        "SELECT delta_table, string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attname)
         FROM syncunit.entity_table JOIN pg_attribute ON attrelid = delta_table
         WHERE parent IS NULL AND attnum > 4 AND NOT attisdropped GROUP BY 1",
    )
}

#[test]
fn renames_are_followed() {
    let mut sides = start();
    let units = sides.compare();
    sides.both(
        "ALTER TABLE a RENAME x TO z; ALTER TABLE a RENAME y TO x; ALTER TABLE a RENAME z TO y; ALTER TABLE a RENAME note TO remark;
         ALTER TABLE a RENAME id TO \"Id\"; ALTER TABLE b RENAME a TO parent; ALTER TABLE a RENAME TO c",
    );
    assert_eq!(
        sides.here.value("SELECT key, label, inserts, updates FROM syncunit_compare()"),
        r#"{"Id": 1}|xy2|1|1"#
    );
    assert_eq!(
        delta_columns(&mut sides),
        "syncunit_delta.c|Id integer, n integer, remark text, x text, y text"
    );
    sides.here.run(&format!("SELECT syncunit_apply({units})"));
    assert_eq!(sides.here.rows("SELECT y, x, remark FROM c ORDER BY \"Id\""), ["x|y2|", "out||"]);
}

#[test]
fn an_added_column_joins_and_leaves_old_runs_valid() {
    let mut sides = start();
    let units = sides.compare();
    sides.both("ALTER TABLE a ADD m numeric(4, 1) DEFAULT 1");
    sides.source.run("UPDATE a SET m = 2");
    sides.here.run(&format!("SELECT syncunit_apply({units})"));
    assert_eq!(sides.here.value("SELECT y, m FROM a WHERE id = 1"), "y2|1.0");
    let units = sides.compare();
    assert_eq!(
        sides.here.value(&format!("SELECT column_name, old_value, new_value FROM syncunit_diff({units})")),
        "m|1.0|2.0"
    );
}

#[test]
fn a_run_whose_columns_no_longer_fit_is_refused() {
    for (change, columns) in [
        ("ALTER TABLE a DROP n", "id integer, note text, x text, y text"),
        ("ALTER TABLE a ALTER n TYPE bigint", "id integer, n bigint, note text, x text, y text"),
        ("ALTER TABLE a ALTER n TYPE date USING NULL", "id integer, n date, note text, x text, y text"),
        ("ALTER TABLE a DROP n, ADD n int", "id integer, n integer, note text, x text, y text"),
        (
            "ALTER TABLE a ALTER y TYPE varchar(9)",
            "id integer, n integer, note text, x text, y character varying(9)",
        ),
    ] {
        let mut sides = start();
        let units = sides.compare();
        sides.both(change);
        sides.here.fails(&format!("SELECT syncunit_apply({units})"), "55000", "no longer fits");
        let units = sides.compare();
        assert_eq!(delta_columns(&mut sides), format!("syncunit_delta.a|{columns}"));
        assert_eq!(sides.here.value(&format!("SELECT outcome FROM syncunit_apply({units})")), "applied");
    }
}

#[test]
fn a_dropped_column_of_the_set_up_is_a_clear_error_that_can_be_mended() {
    let mut sides = start();
    sides.both("ALTER TABLE a DROP x");
    sides.refuses("42703", "column \"x\" does not exist");
    sides.here.run("SELECT syncunit_set_table('a', 'a', filter => '')");
    sides.refuses("42703", "the label of entity \"a\" failed");
    sides
        .here
        .run("SELECT syncunit_set_entity('a', label => ''), syncunit_set_table('a', 'a', key => '{id, n}')");
    sides.both("ALTER TABLE a DROP n");
    sides.refuses("42703", "column \"n\" of table a does not exist");
    sides.here.run("SELECT syncunit_set_table('a', 'a', key => '{}')");
    sides.converge();
}

#[test]
fn dropped_tables_leave_and_recreated_ones_stay() {
    let mut sides = start();
    let units = sides.compare();
    sides.here.run("DROP TABLE b; CREATE TABLE b (a int REFERENCES a, id int PRIMARY KEY)");
    sides.here.fails(&format!("SELECT syncunit_apply({units})"), "55000", "no longer fits");
    sides.compare();
    assert_eq!(sides.changes(), ["a update 1", "b insert 10", "b insert 11"]);

    sides.here.run("DROP TABLE b");
    sides.compare();
    assert!(sides.here.heard().contains("entity \"a\" lost table"));
    assert_eq!(sides.changes(), ["a update 1 warning"]);
    sides.both("CREATE TABLE other (id int PRIMARY KEY)");
    sides.here.run("SELECT syncunit_add_entity('other', 'design'); DROP TABLE a");
    sides.here.fails("SELECT syncunit_compare('a')", "42P01", "was dropped");
    sides.here.heard();
    sides.compare();
    assert!(sides.here.heard().contains("entity \"a\" is removed"));
    sides.here.run("SELECT syncunit_remove_entity('other')");
    let left = "SELECT (SELECT count(*) FROM syncunit.entity), (SELECT count(*) FROM syncunit.run), count(*) FROM pg_tables WHERE schemaname ~ '^syncunit_'";
    assert_eq!(sides.here.value(left), "0|0|0");
}

#[test]
fn a_new_production_table_is_protected_at_once() {
    let mut sides = start();
    sides.source.run("TRUNCATE b");
    let units = sides.compare();
    sides.here.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    sides
        .here
        .superuser()
        .run("CREATE TABLE live (b int REFERENCES b ON DELETE CASCADE); INSERT INTO live VALUES (10)");
    sides.here.fails(&format!("SELECT syncunit_apply({units})"), "23000", "live references b (10)");
    sides.here.run("ROLLBACK");
    sides.compare();
    assert_eq!(sides.changes(), ["a update 1", "b delete 10 blocked"]);
}

#[test]
fn delta_tables_stand_in_nobodys_way() {
    let mut sides = Sides::new(
        "CREATE DOMAIN d AS int NOT NULL CHECK (VALUE > 0); CREATE TABLE t (id int PRIMARY KEY, v d, w d[])",
    );
    sides.source.run("INSERT INTO t VALUES (1, 1, '{1}')");
    sides.register_all();
    sides.compare();
    sides.here.run("ALTER TABLE t DROP v, DROP w; DROP DOMAIN d");
    sides.here.superuser().run("DROP EXTENSION syncunit");
    assert_eq!(
        sides.here.value("SELECT count(*), to_regclass('t') FROM pg_namespace WHERE nspname ~ 'syncunit'"),
        "0|t"
    );
}
