//! Releases of tables whose ids the importer remembers.

use syncunit_tests::Sides;

use super::{apply_all, units};

const NAMES: &str = "SELECT id, name FROM category ORDER BY id";

/// The test database with its source, and production, which has none.
fn test_and_live(id_in_test: &str) -> (Sides, Sides) {
    let schema = |ty: &str| {
        format!(
            "CREATE TABLE category (id {ty} PRIMARY KEY, name text); INSERT INTO category (name) VALUES ('Novels')"
        )
    };
    let (mut test, mut live) = (Sides::new(&schema(id_in_test)), Sides::new(&schema("serial")));
    for (sides, source) in [(&mut test, "'design'"), (&mut live, "NULL")] {
        sides.here.run(&format!(
            "SELECT syncunit_add_entity('category', {source}, label => 'name'); SELECT syncunit_set_table('category', 'category', local_id => 'id')"
        ));
    }
    test.here.run("SELECT syncunit_set_base('category', 'clone')");
    (test, live)
}

/// Makes the edit at the test database's source, and returns the call that imports it.
fn released(test: &mut Sides, edit: &str) -> String {
    test.source.run(edit);
    test.here.run("SELECT syncunit_compare()");
    apply_all(&mut test.here);
    let bundle = test.here.value(&format!("SELECT syncunit_export_units({})", units("true")));
    format!("SELECT concat_ws(' ', label, change, status) FROM syncunit_import_units('{bundle}') ORDER BY 1")
}

#[test]
fn an_id_that_production_has_used_since_its_base_gets_another() {
    for id_in_test in ["serial", "bigserial"] {
        let (mut test, mut live) = test_and_live(id_in_test);
        live.here.run(
            "SELECT syncunit_set_base('category', 'here'); INSERT INTO category (name) VALUES ('Gifts')",
        );
        let import = released(&mut test, "INSERT INTO category (name) VALUES ('Poetry')");
        assert_eq!(live.here.rows(&import), ["Poetry insert ready"]);
        apply_all(&mut live.here);
        assert_eq!(live.here.rows(NAMES), ["1|Novels", "2|Gifts", "3|Poetry"]);
    }
}

#[test]
fn a_base_that_is_set_here_does_not_make_two_rows_one() {
    let (mut test, mut live) = test_and_live("serial");
    live.here
        .run("INSERT INTO category (name) VALUES ('Gifts'); SELECT syncunit_set_base('category', 'here')");
    let import = released(
        &mut test,
        "INSERT INTO category (name) VALUES ('Poetry'); UPDATE category SET name = 'Prose' WHERE id = 1",
    );
    assert_eq!(live.here.rows(&import), ["Poetry update blocked", "Prose update ready"]);
    live.here.run(&format!("SELECT syncunit_settle({}, 'both')", units("label = 'Poetry'")));
    assert_eq!(live.here.rows(&import), ["Poetry insert ready", "Prose update ready"]);
    apply_all(&mut live.here);
    assert_eq!(live.here.rows(NAMES), ["1|Prose", "2|Gifts", "3|Poetry"]);
}

#[test]
fn a_release_from_a_new_clone_waits_until_someone_says_whose_ids_it_has() {
    for (side, expected) in
        [("clone", ["1|Novels", "2|Edited", "3|Poetry"]), ("same", ["1|Novels", "2|Gifts", "3|Edited"])]
    {
        let (mut test, mut live) = test_and_live("serial");
        live.here.run(
            "SELECT syncunit_set_base('category', 'here'); INSERT INTO category (name) VALUES ('Gifts')",
        );
        live.here.run(&released(&mut test, "INSERT INTO category (name) VALUES ('Poetry')"));
        apply_all(&mut live.here);
        if side == "clone" {
            test.both("UPDATE category SET name = 'Gifts' WHERE id = 2; INSERT INTO category (name) VALUES ('Poetry')");
        }
        test.here.run("SELECT syncunit_set_base('category', 'clone')");
        let import = released(&mut test, "UPDATE category SET name = 'Edited' WHERE id = 2");
        live.here.fails(&import, "55000", "from another copy of its database");
        live.here.run(&format!("SELECT syncunit_set_base('category', '{side}'); {import}"));
        apply_all(&mut live.here);
        assert_eq!(live.here.rows(NAMES), expected);
    }
}
