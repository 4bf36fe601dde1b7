//! Large objects are compared and copied by content, since their numbers mean nothing in another database.

use syncunit_tests::{Nodes, Sides};

const CONTENTS: &str = "SELECT id, convert_from(lo_get(body), 'UTF8') FROM doc ORDER BY id";
const OBJECTS: &str = "SELECT count(*) FROM pg_largeobject_metadata";

/// Row 1 has the same content under two numbers, and row 2 two contents under one number.
fn start(column: &str, trigger: &str) -> Sides {
    let mut sides = Sides::new("");
    sides.add_extension("lo");
    sides.both(&format!("CREATE TABLE doc (id int PRIMARY KEY, body {column}); {trigger}"));
    sides.source.run(
        "INSERT INTO doc VALUES (1, lo_from_bytea(800001, 'same')), (2, lo_from_bytea(900002, 'new')),
                                (3, lo_from_bytea(900001, 'added')), (5, NULL), (6, lo_from_bytea(0, ''))",
    );
    sides.here.run(
        "INSERT INTO doc VALUES (1, lo_from_bytea(900001, 'same')), (2, lo_from_bytea(900002, 'old')),
                                (4, lo_from_bytea(900004, 'gone'))",
    );
    sides.register_all();
    sides
}

fn managed() -> Sides {
    start(
        "lo",
        "CREATE TRIGGER tidy BEFORE UPDATE OR DELETE ON doc FOR EACH ROW EXECUTE FUNCTION lo_manage(body)",
    )
}

#[test]
fn an_apply_and_its_undo_carry_the_content() {
    for mut sides in [managed(), start("oid", "")] {
        let before = sides.here.rows(CONTENTS);
        sides.assert_methods_agree();
        let units = sides.compare();
        assert_eq!(
            sides.changes(),
            ["doc update 2", "doc insert 3", "doc delete 4", "doc insert 5", "doc insert 6"]
        );
        sides.here.run(&format!("SELECT syncunit_apply({units})"));
        assert_eq!(sides.here.rows(CONTENTS), sides.source.rows(CONTENTS));
        assert_eq!(sides.here.value("SELECT body FROM doc WHERE id = 1"), "900001");
        assert_eq!(sides.here.value("SELECT status FROM syncunit_verify()"), "equal");
        sides.here.run("SELECT syncunit_undo(1)");
        assert_eq!(sides.here.rows(CONTENTS), before);
    }
}

#[test]
fn a_script_carries_the_content_and_can_be_repeated() {
    let mut sides = managed();
    let units = sides.compare();
    let script = sides.here.rows(&format!("SELECT syncunit_script({units})")).concat();
    for _ in 0..2 {
        sides.here.run(&script);
        assert_eq!(sides.here.rows(CONTENTS), sides.source.rows(CONTENTS));
        assert_eq!(sides.here.value(OBJECTS), "4");
    }
}

#[test]
fn an_object_that_was_edited_in_place_differs_and_makes_a_unit_stale() {
    let mut sides = managed();
    let units = sides.compare();
    sides.here.run("SELECT lo_put(900002, 0, 'hotfix')");
    sides.here.fails(&format!("SELECT syncunit_apply({units})"), "55000", "doc (2)");
    sides.sync();
    sides.source.run("SELECT lo_put(800001, 0, 'S')");
    sides.assert_methods_agree();
    sides.compare();
    assert_eq!(sides.changes(), ["doc update 1"]);
}

#[test]
fn a_number_without_an_object_is_blocked_where_one_is_expected_or_would_be_hit() {
    let (mut declared, mut plain) = (managed(), start("oid", ""));
    for sides in [&mut declared, &mut plain] {
        sides.source.run("INSERT INTO doc VALUES (7, 900004), (8, 12345)");
        sides.compare();
    }
    assert_eq!(declared.changes()[5..], ["doc insert 7 blocked", "doc insert 8 blocked"]);
    assert_eq!(plain.changes()[5..], ["doc insert 7 blocked", "doc insert 8"]);
}

#[test]
fn content_travels_also_where_rows_are_staged_or_mapped_or_the_column_is_unique() {
    for (column, set_up) in [
        ("oid UNIQUE", ""),
        (
            "oid",
            "SELECT syncunit_set_table('doc', 'doc', filter => 'is_ours(id) AND body IS DISTINCT FROM 7')",
        ),
        ("lo", "SELECT syncunit_set_table('doc', 'doc', filter => 'is_ours(id)')"),
        ("oid", "SELECT syncunit_map_column('doc', 'doc', 'body', 'body')"),
    ] {
        let mut sides = start(column, "");
        sides.here.run(&format!("CREATE FUNCTION is_ours(int) RETURNS boolean STABLE RETURN true; {set_up}"));
        sides.sync();
        assert_eq!(sides.here.rows(CONTENTS), sides.source.rows(CONTENTS), "{set_up}");
        assert_eq!(sides.here.value("SELECT body FROM doc WHERE id = 1"), "900001");
    }
}

#[test]
fn a_plain_oid_goes_through_a_view_and_a_tree() {
    let mut sides = Sides::new("CREATE TABLE t AS SELECT 1 AS id, 5::oid AS o");
    sides.here.run("SELECT syncunit_add_view('v', 'TABLE t', 'design', '{id}')");
    sides.sync();
    assert_eq!(sides.here.value("TABLE v"), "1|5");

    let mut nodes = Nodes::new(
        "hq shop:hq",
        "CREATE TABLE doc (id int PRIMARY KEY, body oid); SELECT syncunit_add_entity('doc'); SELECT syncunit_route('doc', 'both')",
    );
    nodes["hq"].run("INSERT INTO doc VALUES (1, lo_from_bytea(0, 'text')), (2, 5)");
    nodes.settle();
    assert_eq!(
        nodes["shop"].value("SELECT convert_from(lo_get(body), 'UTF8') FROM doc WHERE id = 1"),
        "text"
    );
    assert_eq!(nodes["shop"].value("SELECT body FROM doc WHERE id = 2"), "5");
}
