//! Two nodes change one row.

use syncunit_tests::Nodes;

use super::{NONE, assert_everywhere, company, pair};

const CONFLICTS: &str = "SELECT table_name, node, here ->> 'name', there ->> 'name', outcome FROM syncunit.conflict ORDER BY conflict_id";

fn with_customer(mut nodes: Nodes, on_conflict: &str) -> Nodes {
    nodes.everywhere(&format!(
        "SELECT syncunit_route('customer, transfer', 'both', on_conflict => '{on_conflict}')"
    ));
    nodes["hq"].run("INSERT INTO customer VALUES (1, 'old'); INSERT INTO transfer VALUES (1, 'shop'); INSERT INTO line VALUES (1, 1)");
    nodes.settle();
    nodes
}

fn rename(nodes: &mut Nodes, writers: &[&str]) {
    writers.iter().for_each(|node| nodes[node].run(&format!("UPDATE customer SET name = '{node}'")));
}

#[test]
fn the_node_nearer_the_root_wins() {
    let mut nodes = with_customer(company(), "root");
    rename(&mut nodes, &["oslo", "hq"]);
    nodes.settle();
    assert_everywhere(&mut nodes, "SELECT name FROM customer", "hq");
    assert_eq!(nodes.all(CONFLICTS), ["hq: customer|north|hq|oslo|here", "north: customer|hq|oslo|hq|there"]);
}

#[test]
fn bundles_that_cross_come_to_the_same_end() {
    // Changed back, the root's row has its old values again, and still the shop has been given others.
    for (again, imported, end) in
        [("root", "imported|0|0|0|1|0", "root"), ("old", "imported|0|1|0|0|0", "shop")]
    {
        let mut nodes = with_customer(pair(), "root");
        rename(&mut nodes, &["shop", "hq"]);
        let (up, down) = (nodes.export("shop", "hq"), nodes.export("hq", "shop"));
        nodes["hq"].run(&format!("UPDATE customer SET name = '{again}'"));
        assert_eq!([nodes.import("hq", &up), nodes.import("shop", &down)], [imported, "imported|0|1|0|1|0"]);
        nodes.settle();
        assert_everywhere(&mut nodes, "SELECT name FROM customer", end);
        let at_root =
            if end == "root" { "hq: customer|shop|root|shop|here" } else { "hq: customer|shop|shop|hq|here" };
        let first = [at_root, "shop: customer|hq|shop|hq|there"];
        assert_eq!(nodes.all(&format!("{CONFLICTS} LIMIT 1")), first);
    }
}

#[test]
fn edits_to_different_columns_merge() {
    for (on_conflict, is_crossing) in [("root", false), ("root", true), ("hold", false), ("hold", true)] {
        let mut nodes = with_customer(pair(), on_conflict);
        nodes.everywhere("ALTER TABLE customer ADD phone text, ADD town text");
        nodes["hq"].run("UPDATE customer SET town = 'Oslo'");
        nodes.settle();
        nodes["hq"].run("UPDATE customer SET name = 'new'");
        nodes["shop"].run("UPDATE customer SET phone = '555', town = NULL");
        if is_crossing {
            let (up, down) = (nodes.export("shop", "hq"), nodes.export("hq", "shop"));
            nodes.import("hq", &up);
            nodes.import("shop", &down);
        }
        nodes.settle();
        assert_everywhere(&mut nodes, "SELECT name, phone, town FROM customer", "new|555|");
        assert_eq!(nodes.all(CONFLICTS), NONE);
    }
}

#[test]
fn a_conflict_takes_only_its_column_and_edits_from_three_levels_merge() {
    let mut nodes = company();
    nodes.everywhere("ALTER TABLE customer ADD phone text, ADD town text");
    nodes["hq"].run("INSERT INTO customer VALUES (1, 'old')");
    nodes.settle();
    rename(&mut nodes, &["oslo", "hq"]);
    nodes["oslo"].run("UPDATE customer SET phone = '555'");
    nodes["rome"].run("UPDATE customer SET town = 'Rome'");
    nodes.settle();
    assert_everywhere(&mut nodes, "SELECT name, phone, town FROM customer", "hq|555|Rome");
}

#[test]
fn a_held_row_awaits_the_dba_and_holds_up_no_other() {
    for (keep, name) in [("here", "hq"), ("there", "again")] {
        let mut nodes = with_customer(pair(), "hold");
        rename(&mut nodes, &["shop", "hq"]);
        nodes.carry("hq", "shop");
        nodes.settle();
        nodes["shop"].run("UPDATE customer SET name = 'again'; INSERT INTO customer VALUES (2, 'other')");
        nodes.settle();
        assert_eq!(nodes.all("SELECT name FROM customer ORDER BY id"), ["hq: hq other", "shop: again other"]);
        assert_eq!(nodes.all(CONFLICTS), ["hq: customer|shop|hq|again|held"]);
        assert!(
            nodes["hq"]
                .rows("SELECT problem FROM syncunit_check('customer')")
                .concat()
                .contains("held in a conflict: 1")
        );

        nodes["hq"].fails("SELECT syncunit_resolve(1, 'mine')", "22023", "invalid value for keep");
        nodes["hq"].fails("SELECT syncunit_resolve(2, 'here')", "42704", "conflict 2 does not exist");
        nodes["hq"].run(&format!("SELECT syncunit_resolve(1, '{keep}')"));
        nodes.settle();
        assert_everywhere(&mut nodes, "SELECT name FROM customer WHERE id = 1", name);
        assert_eq!(
            nodes["hq"].value("SELECT outcome, resolved_by = current_user FROM syncunit.conflict"),
            format!("{keep}|t")
        );
        nodes["hq"].fails("SELECT syncunit_resolve(1, 'here')", "55000", "is not held");
    }
}

#[test]
fn a_resolved_conflict_has_the_row_that_was_really_replaced() {
    for has_to_wait in [false, true] {
        let mut nodes = with_customer(pair(), "hold");
        rename(&mut nodes, &["shop", "hq"]);
        nodes.settle();
        let (edit, resolve) = ("UPDATE customer SET name = 'later'", "SELECT syncunit_resolve(1, 'there')");
        if has_to_wait {
            nodes["hq"].run("ALTER TABLE customer ADD CONSTRAINT no_shop CHECK (name <> 'shop')");
            nodes["hq"].run(resolve);
            assert_eq!(nodes["hq"].value("SELECT count(*) FROM syncunit.waiting_here"), "1");
            nodes["hq"].run(&format!("ALTER TABLE customer DROP CONSTRAINT no_shop; {edit}"));
        } else {
            nodes["hq"].run(edit);
            nodes["hq"].run(resolve);
        }
        nodes.settle();
        assert_everywhere(&mut nodes, "SELECT name FROM customer", "shop");
        assert_eq!(nodes.all(CONFLICTS), ["hq: customer|shop|later|shop|there"]);
    }
}

#[test]
fn an_edit_against_the_route_stays_until_its_column_comes_again() {
    let mut nodes = company();
    nodes["hq"].run("INSERT INTO product (name) VALUES ('tea')");
    nodes["oslo"].run("INSERT INTO sale (note) VALUES ('sold')");
    nodes.settle();
    nodes["oslo"].run("UPDATE product SET name = 'chai'");
    nodes["hq"].run("UPDATE sale SET note = 'booked'");
    nodes.settle();
    assert_eq!(
        [nodes["hq"].value("SELECT name FROM product"), nodes["oslo"].value("SELECT note FROM sale")],
        ["tea", "sold"]
    );

    nodes["hq"].run("UPDATE product SET price = 1");
    nodes.settle();
    assert_eq!(nodes["oslo"].value("SELECT name, price FROM product"), "chai|1.00");
    nodes["hq"].run("UPDATE product SET name = 'green tea'");
    nodes["oslo"].run("UPDATE sale SET note = 'returned'");
    nodes.settle();
    assert_everywhere(&mut nodes, "SELECT name, price FROM product", "green tea|1.00");
    assert_eq!(nodes.all("SELECT note FROM sale"), ["hq: booked", "north: booked", "oslo: booked"]);
    assert_eq!(
        nodes.all(CONFLICTS),
        ["hq: sale|north|||here", "north: sale|hq|||there", "oslo: product|north|chai|green tea|there"]
    );
}

#[test]
fn a_new_child_row_under_a_deleted_one_is_a_conflict() {
    let delete = "DELETE FROM line; DELETE FROM transfer";
    for (at_root, at_shop, rows) in [
        (delete, "INSERT INTO line VALUES (1, 2)", vec![]),
        ("UPDATE transfer SET shop = 'hq'", "INSERT INTO line VALUES (1, 2)", vec!["hq: 1|1"]),
        ("INSERT INTO line VALUES (1, 2)", delete, vec!["hq: 1|1 1|2", "shop: 1|1 1|2"]),
        ("UPDATE transfer SET note = 'edited'", delete, vec!["hq: 1|1", "shop: 1|1"]),
    ] {
        let mut nodes = with_customer(pair(), "root");
        nodes["hq"].run(at_root);
        nodes["shop"].run(at_shop);
        nodes.settle();
        assert_eq!(nodes.all("SELECT id, n FROM transfer LEFT JOIN line ON transfer = id ORDER BY n"), rows);
        assert_eq!(nodes.having("syncunit.incoming"), NONE);
        assert_ne!(nodes.all(CONFLICTS), NONE);
    }
}

#[test]
fn an_edit_of_a_child_row_is_not_forgotten_while_its_parents_delete_is_held() {
    let mut nodes = with_customer(pair(), "hold");
    nodes["hq"].run("INSERT INTO line VALUES (1, 2)");
    nodes.settle();
    nodes["hq"].run("UPDATE transfer SET note = 'hq'; UPDATE line SET note = 'hq' WHERE n = 1");
    nodes["shop"].run("DELETE FROM line; DELETE FROM transfer");
    let (up, down) = (nodes.export("shop", "hq"), nodes.export("hq", "shop"));
    nodes.import("hq", &up);
    nodes.import("shop", &down);
    // This bundle acknowledges the edits, and has no room to say that they have crossed the deletes.
    let small = nodes["shop"].value("SELECT quote_literal(syncunit_export('hq', 1))");
    nodes.import("hq", &small);
    nodes["hq"].run("SELECT syncunit_resolve(1, 'there')");
    nodes.settle();
    // The transfer's delete has had to wait for its line, so the shop's word that it has crossed an edit holds it anew.
    let held = "SELECT table_name, here ->> 'note' FROM syncunit.conflict WHERE outcome = 'held' ORDER BY table_name::text";
    assert_eq!(nodes.all(held), ["hq: line|hq transfer|hq"]);
    nodes["hq"]
        .run("SELECT syncunit_resolve(conflict_id, 'there') FROM syncunit.conflict WHERE outcome = 'held'");
    nodes.settle();
    assert_everywhere(&mut nodes, "SELECT count(*) FROM transfer", "0");
}

#[test]
fn an_edit_made_during_an_import_is_not_overwritten() {
    let mut nodes = with_customer(pair(), "root");
    rename(&mut nodes, &["shop"]);
    let (bundle, mut writer, mut importer) =
        (nodes.export("shop", "hq"), nodes["hq"].session(), nodes["hq"].session());
    writer.run("BEGIN; UPDATE customer SET name = 'hq'");
    std::thread::scope(|scope| {
        let import = scope.spawn(|| {
            importer.value(&format!("SELECT updates, waiting_here FROM syncunit_import({bundle})"))
        });
        nodes["hq"].superuser().wait_for("wait_event_type = 'Lock'");
        writer.run("COMMIT");
        assert_eq!(import.join().unwrap(), "0|1");
    });
    nodes.settle();
    assert_everywhere(&mut nodes, "SELECT name FROM customer", "hq");
    assert_eq!(nodes.all(CONFLICTS), ["hq: customer|shop|hq|shop|here", "shop: customer|hq|shop|hq|there"]);
}

#[test]
fn child_rows_share_the_fate_of_a_delete_that_is_held() {
    for (keep, rows) in [("here", vec!["hq: 1|1", "shop: 1|1"]), ("there", vec![])] {
        let mut nodes = with_customer(pair(), "hold");
        nodes["hq"].run("UPDATE transfer SET note = 'edited'");
        nodes["shop"].run("DELETE FROM line; DELETE FROM transfer");
        nodes.settle();
        assert_eq!(
            nodes["hq"].value("SELECT table_name, reason FROM syncunit.waiting_here"),
            "line|its parent row is held in a conflict"
        );
        nodes["hq"].run(&format!("SELECT syncunit_resolve(1, '{keep}')"));
        nodes.settle();
        assert_eq!(nodes.all("SELECT id, n FROM transfer LEFT JOIN line ON transfer = id"), rows);
        assert_eq!(nodes.having("syncunit.incoming"), NONE);
    }
}

#[test]
fn a_deleted_row_that_a_conflict_brings_back_returns_to_its_writer_too() {
    let mut nodes = with_customer(company(), "hold");
    nodes["oslo"].run("INSERT INTO transfer VALUES (2, 'rome')");
    nodes.settle();
    nodes["hq"].run("DELETE FROM transfer WHERE id = 2");
    nodes["rome"].run("UPDATE transfer SET note = 'got'");
    nodes.settle();
    nodes["hq"].run("SELECT syncunit_resolve(1, 'there')");
    nodes.settle();
    assert_eq!(
        nodes.all("SELECT note FROM transfer WHERE id = 2"),
        ["hq: got", "north: got", "south: got", "oslo: got", "rome: got"]
    );
}

#[test]
fn a_merge_that_a_constraint_refuses_is_a_conflict_of_the_whole_row() {
    for is_crossing in [false, true] {
        let mut nodes = with_customer(pair(), "root");
        nodes.everywhere("ALTER TABLE customer ADD low int, ADD high int, ADD CHECK (low <= high)");
        nodes["hq"].run("UPDATE customer SET low = 1, high = 10");
        nodes.settle();
        nodes["hq"].run("UPDATE customer SET high = 5");
        nodes["shop"].run("UPDATE customer SET low = 8");
        if is_crossing {
            let (up, down) = (nodes.export("shop", "hq"), nodes.export("hq", "shop"));
            nodes.import("hq", &up);
            nodes.import("shop", &down);
        }
        (0..2).for_each(|_| nodes.settle());
        assert_everywhere(&mut nodes, "SELECT low, high FROM customer", "1|5");
        assert_eq!(
            (nodes.having("syncunit.incoming").len(), nodes.having("syncunit.conflict").len()),
            (0, 2)
        );
    }
}

#[test]
fn a_merged_row_that_waits_for_another_row_keeps_both_edits() {
    let mut nodes = with_customer(pair(), "root");
    nodes.everywhere(
        "CREATE TABLE region (id int PRIMARY KEY);
         ALTER TABLE customer ADD low int, ADD region int REFERENCES region",
    );
    nodes["hq"].run("UPDATE customer SET low = 1");
    nodes.settle();
    nodes["hq"].run("UPDATE customer SET low = 2");
    nodes["shop"].run("INSERT INTO region VALUES (7); UPDATE customer SET region = 7");
    let (up, down) = (nodes.export("shop", "hq"), nodes.export("hq", "shop"));
    nodes.import("hq", &up);
    nodes.import("shop", &down);
    for _ in 0..2 {
        let (up, down) = (nodes.export("shop", "hq"), nodes.export("hq", "shop"));
        nodes.import("hq", &up);
        nodes.import("shop", &down);
    }
    nodes["hq"].run("INSERT INTO region VALUES (7)");
    (0..2).for_each(|_| nodes.settle());
    assert_everywhere(&mut nodes, "SELECT low, region FROM customer", "2|7");
    assert!(nodes.having("syncunit.conflict").is_empty());
}
