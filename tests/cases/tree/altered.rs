//! Tables that are altered while changes are under way.

use syncunit_tests::Nodes;

use super::{NONE, PAIR, assert_everywhere};

#[test]
fn a_key_that_is_spelled_otherwise_after_an_alter_loses_no_row() {
    for (ty, value, alter) in [
        ("timestamp", "2024-01-01", "TABLE reading ALTER k TYPE timestamptz"),
        ("numeric(8, 0)", "1", "TABLE reading ALTER k TYPE numeric(10, 2)"),
        ("char(2)", "a", "TABLE reading ALTER k TYPE char(4)"),
        ("kind", "retial", "TYPE kind RENAME VALUE 'retial' TO 'retail'"),
    ] {
        let set_up = format!(
            "CREATE TYPE kind AS ENUM ('retial'); CREATE TABLE reading (n int, k {ty}, PRIMARY KEY (n, k));
             SELECT syncunit_add_entity('reading'); SELECT syncunit_route('reading', 'both')"
        );
        let mut nodes = Nodes::new(PAIR, &set_up);
        nodes["shop"].run(&format!("INSERT INTO reading VALUES (1, '{value}'), (2, '{value}')"));
        nodes.settle();
        nodes["shop"].run(&format!("INSERT INTO reading VALUES (3, '{value}')"));
        nodes.everywhere(&format!("ALTER {alter}"));
        nodes.settle();
        assert_everywhere(&mut nodes, "SELECT n FROM reading ORDER BY 1", "1 2 3");
        nodes["hq"].run("DELETE FROM reading WHERE n = 1");
        nodes.settle();
        assert_everywhere(&mut nodes, "SELECT n FROM reading ORDER BY 1", "2 3");
        assert_eq!(nodes.all("TABLE syncunit.conflict"), NONE, "{alter}");
    }
}

fn items() -> Nodes {
    let mut nodes = Nodes::new(
        PAIR,
        "CREATE TYPE kind AS ENUM ('retial'); CREATE TYPE crate AS (wide int);
         CREATE TABLE item (id int PRIMARY KEY, note text, a int DEFAULT 1, b int DEFAULT 2, kind kind DEFAULT 'retial', crate crate DEFAULT ROW(1));
         SELECT syncunit_add_entity('item'); SELECT syncunit_route('item', 'both')",
    );
    nodes["hq"].run("INSERT INTO item VALUES (1), (2), (3)");
    nodes.settle();
    nodes
}

/// Each node has edited a row of its own to `note`.
#[track_caller]
fn assert_both_edits_stand(nodes: &mut Nodes, note: &str) {
    nodes.settle();
    assert_everywhere(nodes, &format!("SELECT count(*) FROM item WHERE note = '{note}'"), "2");
    nodes["shop"].run("CALL syncunit_repair('hq')");
    assert_eq!(nodes.all("TABLE syncunit.conflict"), NONE, "{note}");
}

#[test]
fn no_alter_loses_an_update_that_is_still_to_be_sent() {
    let mut nodes = items();
    for (note, alter) in [
        "TABLE item ALTER id TYPE bigint, ADD c int",
        "TABLE item ALTER b TYPE bigint USING b * 100",
        "TABLE item ALTER c TYPE int USING 9, ADD d int",
        "TYPE kind RENAME VALUE 'retial' TO 'retail'",
        "TYPE crate ADD ATTRIBUTE high int",
        "TABLE item DROP a, ADD a int DEFAULT 7",
        "TABLE item RENAME a TO x; ALTER TABLE item RENAME b TO a; ALTER TABLE item RENAME x TO b",
        "TABLE item RENAME id TO number",
    ]
    .into_iter()
    .enumerate()
    {
        nodes["hq"].run(&format!("UPDATE item SET note = '{note}' WHERE id = 1"));
        nodes["shop"].run(&format!("UPDATE item SET note = '{note}' WHERE id = 2"));
        nodes.everywhere(&format!("ALTER {alter}"));
        assert_both_edits_stand(&mut nodes, &note.to_string());
    }
}

#[test]
fn nor_one_that_its_trigger_could_not_record() {
    let mut nodes = items();
    nodes.everywhere("ALTER TABLE item RENAME id TO number");
    nodes["hq"].run("UPDATE item SET note = 'blind' WHERE number = 1");
    nodes["shop"].run("UPDATE item SET note = 'blind' WHERE number = 2");
    assert_both_edits_stand(&mut nodes, "blind");

    nodes.everywhere("ALTER TABLE item DISABLE TRIGGER USER, ADD c int DEFAULT 5");
    nodes["hq"].run("UPDATE item SET note = 'off' WHERE number = 1");
    nodes["shop"].run("UPDATE item SET note = 'off' WHERE number = 2");
    assert_both_edits_stand(&mut nodes, "off");
}

#[test]
fn a_new_label_needs_no_repair_and_a_new_type_warns_of_the_rows_that_wait() {
    let mut nodes = items();
    nodes.everywhere("ALTER TYPE kind ADD VALUE 'first' BEFORE 'retial'; CREATE UNIQUE INDEX ON item (note)");
    nodes["hq"].run("UPDATE item SET note = 'same' WHERE id = 1");
    nodes["shop"].run("UPDATE item SET note = 'same' WHERE id = 2");
    nodes.exchange("shop");
    assert_eq!(nodes.all("SELECT problem FROM syncunit_check() WHERE problem ~ 'may differ'"), NONE);
    nodes.everywhere("ALTER TABLE item ALTER a TYPE numeric USING a / 100.0");
    nodes["shop"].heard();
    nodes.exchange("shop");
    assert!(
        nodes["shop"].heard().contains("the rows that wait for table item have their values from before")
    );
}

#[test]
fn a_table_that_takes_the_name_of_a_routed_one_is_pointed_out() {
    let mut nodes = items();
    nodes["shop"].run("ALTER TABLE item RENAME TO aside; CREATE TABLE item (LIKE aside INCLUDING ALL)");
    nodes["shop"].heard();
    nodes.exchange("shop");
    assert!(nodes["shop"].heard().contains("entity \"item\" follows its table to the name aside"));
}

#[test]
fn what_a_using_did_on_one_node_does_not_travel_and_imports_ask_for_a_repair() {
    let mut nodes = items();
    for node in ["hq", "shop"] {
        nodes[node].run("ALTER TABLE item ALTER b TYPE bigint USING b * 100");
        nodes.settle();
    }
    assert_everywhere(&mut nodes, "SELECT DISTINCT b FROM item", "200");
    nodes["hq"].heard();
    nodes.carry("shop", "hq");
    assert!(nodes["hq"].heard().contains("rows may differ from those of node \"shop\""));
}

#[test]
fn a_migration_that_ends_with_its_route_loses_no_later_update() {
    let mut nodes = items();
    nodes.everywhere(
        "ALTER TABLE item RENAME TO old; CREATE TABLE item (id int PRIMARY KEY, note text, a numeric);
         INSERT INTO item SELECT id, note, a FROM old; DROP TABLE old; SELECT syncunit_route('item', 'both')",
    );
    nodes["hq"].run("UPDATE item SET note = 'later' WHERE id = 1");
    nodes["shop"].run("UPDATE item SET note = 'later' WHERE id = 2");
    assert_both_edits_stand(&mut nodes, "later");
}
