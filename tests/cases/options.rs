//! Per-table options, declared references, and the scripts and checks that go with them.

use syncunit_tests::Sides;

const SHOP: &str = "
    CREATE TABLE shop (id int PRIMARY KEY, region text, opened timestamptz, name text UNIQUE);
    CREATE TABLE shelf (id int PRIMARY KEY, shop int REFERENCES shop ON DELETE CASCADE, v int);
    INSERT INTO shop VALUES (1, 'north', NULL, 'a'), (2, 'south', NULL, 'b'), (3, 'north', NULL, 'c');
    INSERT INTO shelf VALUES (10, 1, 0), (20, 2, 0), (30, 3, 0)";

fn shop(options: &str) -> Sides {
    let mut sides = Sides::new(SHOP);
    sides.here.run(&format!("SELECT syncunit_add_entity('shop', 'design', children => '{{shelf}}'); SELECT syncunit_set_table('shop', {options})"));
    sides
}

#[test]
fn children_follow_the_filter_and_rows_outside_it_stay() {
    let mut sides = shop("'shop', filter => $$shop.region = 'north'$$");
    sides.source.run(
        "UPDATE shelf SET v = 1; UPDATE shop SET region = 'south' WHERE id = 3; UPDATE shop SET region = 'north' WHERE id = 2;
         INSERT INTO shop VALUES (4, 'south')",
    );
    let units = sides.compare();
    assert_eq!(
        sides.changes(),
        [
            "shelf update 10",
            "shelf insert 20 blocked",
            "shelf delete 30",
            "shop insert 2 blocked",
            "shop delete 3"
        ]
    );
    sides.here.run(&format!("SELECT syncunit_apply({units}, on_blocked => 'skip')"));
    assert_eq!(
        sides.here.rows("SELECT region, v FROM shop JOIN shelf ON shop = shop.id ORDER BY 1"),
        ["north|1", "south|0"]
    );
    sides.here.run("SELECT syncunit_set_table('shop', 'shop', filter => '')");
    sides.converge();
}

#[test]
fn rows_outside_a_filter_or_kept_block_like_production_rows() {
    for options in ["'shelf', filter => 'id < 20'", "'shelf', deletes => false"] {
        let mut sides = shop(options);
        sides.source.run("DELETE FROM shop WHERE id = 2");
        sides.compare();
        assert_eq!(sides.changes(), ["shop delete 2 blocked"], "{options}");
    }
}

#[test]
fn a_filter_means_the_same_in_every_session() {
    let mut sides = shop("'shop', filter => ''");
    sides.here.run("SET TimeZone = 'Asia/Tokyo'; SET DateStyle = 'ISO, DMY'");
    sides.here.run("SELECT syncunit_set_table('shop', 'shop', filter => $$opened >= '02/01/2026' -- the new ones$$); RESET ALL");
    sides
        .source
        .run("INSERT INTO shop (id, opened) VALUES (4, '2026-01-01 14:59+00'), (5, '2026-01-01 15:00+00')");
    sides.compare();
    assert_eq!(sides.changes(), ["shop insert 5"]);
}

#[test]
fn a_filter_is_one_expression() {
    let mut sides = shop("'shop', filter => 'id IN (SELECT shop FROM shelf WHERE shop = shop.id)'");
    sides.assert_in_sync();
    for (filter, state) in [
        ("true; DROP TABLE shelf", "42601"),
        ("true) OR (true", "42601"),
        ("true FROM shelf", "42601"),
        ("true, false", "42601"),
        ("true UNION SELECT true", "42601"),
        ("true /*", "42601"),
        ("*", "42601"),
        ("id = $1", "42P02"),
        ("nothing = 1", "42703"),
        ("id", "42804"),
        ("count(*) > 0", "42803"),
        ("random() < 0.5", "42P17"),
    ] {
        sides.here.fails(
            &format!("SELECT syncunit_set_table('shop', 'shop', filter => $f${filter}$f$)"),
            state,
            "invalid filter for table shop",
        );
    }
    sides.here.run(
        "CREATE FUNCTION only_here(int) RETURNS bool LANGUAGE sql IMMUTABLE RETURN true;
         SELECT syncunit_set_table('shop', 'shop', filter => 'only_here(id)')",
    );
    sides.assert_in_sync();
}

#[test]
fn insert_only_and_ignored_columns() {
    let mut sides = shop("'shop', insert_only => '{region}', ignore => '{opened}'");
    sides.source.run("UPDATE shop SET region = 'x', opened = now(); UPDATE shop SET name = 'z' WHERE id = 1; INSERT INTO shop VALUES (4, 'east', now())");
    let units = sides.compare();
    assert_eq!(sides.changes(), ["shop update 1", "shop insert 4"]);
    sides.here.run(&format!("SELECT syncunit_apply({units})"));
    assert_eq!(
        sides.here.rows("SELECT * FROM shop WHERE id IN (1, 4) ORDER BY 1"),
        ["1|north||z", "4|east||"]
    );
    sides.here.fails(
        "SELECT syncunit_set_table('shop', 'shelf', ignore => '{id}')",
        "42703",
        "\"id\" of table shelf is ignored",
    );
    sides.here.fails(
        "SELECT syncunit_set_table('shop', 'shop', ignore => '{opend}')",
        "42703",
        "\"opend\" does not exist",
    );
    sides.here.fails(
        "SELECT syncunit_set_table('shop', 'shop', insert_only => '{x}')",
        "42703",
        "\"x\" of table shop",
    );
    sides.here.run("SELECT syncunit_set_table('shop', 'shop', ignore => '{}', insert_only => '{}')");
    sides.converge();
}

#[test]
fn tables_with_other_names_at_the_source() {
    let mut sides = Sides::new(SHOP);
    sides.source.run("CREATE SCHEMA old; ALTER TABLE shop RENAME TO \"Store\"; ALTER TABLE shelf SET SCHEMA old; UPDATE old.shelf SET v = 1 WHERE id = 10");
    sides.here.run("SELECT syncunit_add_entity('shop', 'design', source_table => 'Store'); SELECT syncunit_set_table('shop', 'shelf', source_table => 'OLD.shelf')");
    let units = sides.compare();
    assert_eq!(sides.changes(), ["shelf update 10"]);
    sides
        .source
        .psql(&[], &sides.here.rows(&format!("SELECT syncunit_script({units}, reverse => true)")).join("\n"));
    assert_eq!(sides.compare(), "'{}'::bigint[]");
}

#[test]
fn a_declared_reference_counts_like_a_foreign_key() {
    let mut sides = Sides::new(
        "CREATE TABLE a (id bigint PRIMARY KEY, v int); CREATE TABLE b (id int PRIMARY KEY, a int); INSERT INTO a VALUES (1), (2)",
    );
    sides.here.run(
        "CREATE TABLE live (a int); INSERT INTO live VALUES (1); SELECT syncunit_add_entity('a', 'design')",
    );
    sides.here.fails(
        "SELECT syncunit_set_entity('a', children => '{b}')",
        "42830",
        "table b has no foreign key",
    );
    sides.here.fails("SELECT syncunit_add_reference('b', '{a}', 'a', '{v}')", "42830", "(v) is not unique");
    sides.here.fails("SELECT syncunit_add_reference('b', '{a, id}', 'a')", "42830", "2 columns at one end");
    sides.here.fails("SELECT syncunit_add_reference('b', '{x}', 'a')", "42703", "\"x\" of table b");
    sides.here.run("SELECT syncunit_add_reference('b', '{a}', 'a'), syncunit_add_reference('live', '{a}', 'a'), syncunit_set_entity('a', children => '{b}')");
    sides.source.run("UPDATE a SET id = id + 2; INSERT INTO b VALUES (1, 3), (2, 9)");
    sides.compare();
    assert_eq!(
        sides.changes(),
        ["a delete 1 blocked", "a delete 2", "a insert 3", "a insert 4", "b insert 1", "b insert 2 blocked"]
    );
    sides.here.run("ALTER TABLE live RENAME a TO renamed");
    assert_eq!(
        sides.here.value("SELECT reason FROM syncunit_compare() WHERE key = '{\"id\": 1}'"),
        "live references a (1) by live(renamed)"
    );
    sides.here.run("SELECT syncunit_remove_reference('live', '{renamed}', 'a')");
    sides.here.fails(
        "SELECT syncunit_remove_reference('live', '{renamed}', 'a')",
        "42704",
        "no such reference",
    );
    sides.source.run("DELETE FROM b WHERE id = 2");
    sides.converge();
}

#[test]
fn a_reverse_script_restores_a_blocked_delete_with_what_it_needs() {
    let mut sides = Sides::forms(3);
    sides.here.run("INSERT INTO filled_form VALUES (1, 2); UPDATE question SET prompt = E'hot\\nfix ''\\\\' WHERE form_id = 1");
    sides.source.run("DELETE FROM question WHERE form_id = 2; DELETE FROM form_group WHERE form_id = 2; DELETE FROM form WHERE form_id = 2; DELETE FROM product WHERE product_id = 3");
    sides.compare();
    let script = "SELECT syncunit_script(ARRAY(SELECT unit_id FROM syncunit.unit WHERE entity = 'form'), reverse => true)";
    sides.source.psql(&[], &sides.here.rows(script).join("\n"));
    sides.assert_in_sync();
}

#[test]
fn verify_writes_nothing_and_goes_on_after_an_error() {
    let mut sides = Sides::forms(3);
    sides.source.run("DELETE FROM question WHERE form_id = 2; ALTER TABLE product RENAME TO gone; ALTER TABLE form ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY");
    sides.here.run("ALTER TABLE form_group ADD extra int");
    sides.here.run("BEGIN READ ONLY");
    let rows = sides.here.rows("SELECT table_name, status, rows, inserts, updates, deletes, keys -> 1, jsonb_array_length(keys), left(error, 25) FROM syncunit_verify(max_keys => 2)");
    let question = r#"question|different|200|0|0|100|{"form_id": 2, "group_id": 1, "question_id": 2}|2|"#;
    assert_eq!(
        rows,
        [
            "form|error|||||||could not read table form",
            "form_group|equal|30|0|0|0||0|",
            question,
            "product|error|||||||table \"public.product\" do"
        ]
    );
    assert_eq!(sides.here.value("SELECT pg_current_xact_id_if_assigned()"), "");
}

#[test]
fn a_recheck_looks_at_the_differing_rows_alone() {
    let mut sides = shop("'shop', filter => ''");
    sides.source.run("UPDATE shelf SET v = 1 WHERE id < 30");
    let mut replica = sides.here.superuser();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            replica.wait_for("wait_event = 'PgSleep'");
            replica.run("UPDATE shelf SET v = 1 WHERE id <> 20");
        });
        let rows = sides.here.rows("SELECT status, rows, keys FROM syncunit_verify(recheck => '2 s')");
        assert_eq!(rows, ["equal|3|[]", r#"different|3|[{"id": 20}]"#]);
    });
}

#[test]
fn an_expression_that_would_change_its_meaning_or_leak_is_refused_or_warned_of() {
    let mut sides = Sides::new("");
    sides.add_extension("citext");
    sides.both("CREATE TABLE t (id int PRIMARY KEY, kind citext, code varchar(5), at timestamptz)");
    sides.here.run("INSERT INTO t VALUES (1, 'LOCAL', 'a')");
    sides.register_all();
    let set = |filter: &str| format!("SELECT syncunit_set_table('t', 't', filter => $${filter}$$)");
    for filter in [
        "kind IS DISTINCT FROM 'local'",
        "CASE kind WHEN 'local' THEN false END",
        "nullif(kind, 'local') IS NULL",
    ] {
        sides.here.fails(&set(filter), "42P17", "would use another =");
    }
    sides.here.run(&set("kind <> 'local' AND code IN ('a', 'b') AND id IS DISTINCT FROM 2"));
    assert_eq!(sides.compare(), "'{}'::bigint[]");
    sides.here.fails("SELECT syncunit_set_entity('t', label => '*')", "42601", "invalid label");
    sides.here.fails("SELECT syncunit_set_entity('t', label => '(SELECT 1)')", "0A000", "subquery");
}

#[test]
fn nothing_points_to_an_ignored_column() {
    let mut sides = Sides::new(SHOP);
    let by_name = "SELECT syncunit_set_table('shop', 'shop', key => '{name}', ignore => '{id}')";
    sides.register_all();
    sides.here.run(by_name);
    sides.source.run("INSERT INTO shelf VALUES (11, 1)");
    assert!(
        sides
            .here
            .value("SELECT status, reason FROM syncunit_compare()")
            .ends_with("is ignored, so that may be another row here")
    );
    sides.here.fails(
        "SELECT syncunit_set_entity('shop', children => '{shelf}')",
        "22023",
        "\"id\" of table shop cannot be ignored",
    );
}

#[test]
fn odd_tables_do_not_stop_a_schema() {
    let mut sides = Sides::new(
        "CREATE TABLE p (code text UNIQUE); CREATE TABLE c (code text PRIMARY KEY REFERENCES p (code)); CREATE TABLE z ()",
    );
    assert_eq!(
        sides.here.rows("SELECT entity, table_name FROM syncunit_add_schema('public', 'design')"),
        ["c|c", "p|p", "|z"]
    );
    sides.source.run("INSERT INTO p VALUES ('a'); INSERT INTO c VALUES ('a')");
    sides.converge();
}

#[test]
fn a_label_that_fails_on_a_row_holds_nothing_back() {
    let mut sides = Sides::new("CREATE TABLE t (id int PRIMARY KEY, code text)");
    sides.source.run("INSERT INTO t VALUES (1, '7'), (2, 'seven')");
    sides.here.run("SELECT syncunit_add_entity('t', 'design', label => 'code::int')");
    sides.sync();
    sides.assert_equal();
    assert!(sides.here.heard().contains("the label of entity \"t\" failed"));
}
