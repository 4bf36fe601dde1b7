//! The table of the manual, settlements, and what differs before any base.

use syncunit_tests::Sides;

use super::{NONE, SHOP, apply_all, compared, edit, products, shop, units, units_of};

/// A row for each line of the table.
fn edited_shop() -> Sides {
    let mut sides = shop();
    edit(
        &mut sides,
        "UPDATE product SET is_public = false WHERE id IN (2, 3); UPDATE product SET price = 40 WHERE id = 4;
         DELETE FROM product WHERE id = 5; INSERT INTO variant VALUES (6, 2, 0); INSERT INTO product (name) VALUES ('ours')",
        "UPDATE product SET price = 0 WHERE id IN (1, 3, 4); INSERT INTO variant VALUES (5, 2, 0);
         DELETE FROM product WHERE id = 6; INSERT INTO product (name) VALUES ('theirs')",
    );
    sides
}

const VERDICTS: [&str; 7] = [
    "1 update ready there",
    "2 update kept here",
    "3 update ready both",
    "4 update blocked both",
    "5 insert blocked both",
    "6 delete blocked both",
    "10 update blocked both",
];

#[test]
fn each_line_of_the_table_by_each_method() {
    let mut sides = edited_shop();
    let can_sketch = sides.source.version() >= 14;
    for method in ["merge", "checksum"].into_iter().chain(can_sketch.then_some("sketch")) {
        assert_eq!(units_of(&mut sides.here, &format!("compare(method => '{method}')")), VERDICTS);
    }
    let reasons = "SELECT split_part(reason, '; ', 1) FROM syncunit.unit WHERE run_id = syncunit_last_run() AND (key ->> 'id')::int IN (2, 4, 10) ORDER BY (key ->> 'id')::int";
    assert_eq!(
        sides.here.rows(reasons),
        [
            "product (2) was changed here",
            "product (4) was changed here, and at the source: \"price\" is (40) here and (0) there",
            "product (10) was inserted here, and another under its key at the source, as \"ours\" here and \"theirs\" there"
        ]
    );
    assert_eq!(
        sides
            .here
            .rows(&format!(
                "SELECT column_name, old_value, new_value, changed, settle FROM syncunit_diff({})",
                units("3, 4")
            ))
            .iter()
            .map(|row| row.split("('{").next().unwrap())
            .collect::<Vec<_>>(),
        ["price|3|0|there|", "is_public|f|t|here|syncunit_settle", "price|40|0|both|syncunit_settle"]
    );
    assert_eq!(sides.here.value("SELECT sum(inserts + updates + deletes) FROM syncunit_verify()"), "11");
}

#[test]
fn a_sync_merges_and_leaves_what_is_kept_or_in_conflict() {
    let mut sides = edited_shop();
    for updates in ["2|4", "0|4"] {
        assert_eq!(sides.here.value("SELECT updates, skipped FROM syncunit_sync('*')"), updates);
        assert!(sides.here.heard().contains("left 4 units"));
        assert_eq!(
            products(&mut sides, "1, 2, 3, 4, 5, 6, 10"),
            ["1|p1|0|t", "2|p2|2|f", "3|p3|0|f", "4|p4|40|t", "6|p6|6|t", "10|ours||t"]
        );
    }
    assert_eq!(
        sides.here.value("SELECT units_kept, units_in_conflict, units_unknown FROM syncunit.entity_status"),
        "2|4|0"
    );
}

#[test]
fn a_choice_is_applied_once_and_not_asked_again() {
    for keep in ["here", "there"] {
        let mut sides = edited_shop();
        compared(&mut sides);
        sides.here.fails(&format!("SELECT syncunit_apply({})", units("4")), "23000", "syncunit_settle");
        sides.here.run(&format!("SELECT syncunit_settle({}, '{keep}')", units("2, 4, 5, 6, 10")));
        let apply = apply_all(&mut sides.here);
        let kept = ["2 update", "3 update", "4 update", "5 insert", "6 delete", "10 update"]
            .map(|unit| format!("{unit} kept here"));
        assert_eq!(compared(&mut sides), if keep == "here" { &kept[..] } else { &kept[1..2] });
        assert_eq!(
            sides.here.value("SELECT count(*) FROM variant WHERE product = 5"),
            if keep == "here" { "0" } else { "2" }
        );
        sides.here.run(&format!("SELECT syncunit_undo({apply})"));
        assert_eq!(compared(&mut sides), VERDICTS);
    }
}

#[test]
fn columns_are_settled_one_by_one_and_an_overwrite_stands_for_there() {
    let mut sides = shop();
    edit(
        &mut sides,
        "UPDATE product SET name = 'h', price = 10, is_public = false WHERE id < 3",
        "UPDATE product SET name = 't', price = 20 WHERE id < 3",
    );
    compared(&mut sides);
    let settle = |keep: &str, column: &str| format!("settle({}, '{keep}', '{{{column}}}')", units("1"));
    assert_eq!(units_of(&mut sides.here, &settle("here", "name")), ["1 update blocked both"]);
    assert_eq!(units_of(&mut sides.here, &settle("there", "Price")), ["1 update ready both"]);
    sides.here.fails(&format!("SELECT syncunit_{}", settle("here", "prize")), "42703", "price");
    sides.here.fails(&format!("SELECT syncunit_{}", settle("here", "id")), "55000", "nothing to settle");
    sides.here.fails(&format!("SELECT syncunit_{}", settle("mine", "name")), "22023", "keep");
    sides.here.run(&format!(
        "SELECT syncunit_apply({}); SELECT syncunit_apply({}, on_stale => 'overwrite')",
        units("1"),
        units("2")
    ));
    assert_eq!(products(&mut sides, "1, 2"), ["1|h|20|f", "2|t|20|f"]);

    // The source's next change of the column that stayed is a new conflict.
    sides.source.run("UPDATE product SET name = 'again' WHERE id = 1");
    assert_eq!(compared(&mut sides), ["1 update blocked both", "2 update kept here"]);
}

#[test]
fn a_merged_row_passes_the_same_checks_and_a_kept_row_is_a_production_row() {
    let mut sides = shop();
    sides.both("ALTER TABLE product ADD CHECK (is_public OR price < 100), ADD UNIQUE (name, price), ADD instead int REFERENCES product");
    edit(
        &mut sides,
        "UPDATE product SET is_public = false WHERE id = 1; UPDATE product SET name = 'p3' WHERE id = 2;
         UPDATE product SET instead = 4 WHERE id = 5; DELETE FROM product WHERE id = 6",
        "UPDATE product SET price = 100 WHERE id = 1; UPDATE product SET price = 3 WHERE id = 2;
         DELETE FROM product WHERE id = 4; UPDATE product SET instead = 6 WHERE id = 7",
    );
    assert_eq!(
        compared(&mut sides),
        [
            "1 update blocked both",
            "2 update blocked both",
            "4 delete blocked there",
            "5 update kept here",
            "6 insert kept here",
            "7 update blocked there"
        ]
    );
    sides.here.run(&format!(
        "SELECT syncunit_settle({}, 'there'); SELECT syncunit_apply({})",
        units("1, 2, 5, 6"),
        units("1, 2, 4, 7")
    ));
    sides.assert_in_sync();
}

fn differing_shop() -> Sides {
    let mut sides = Sides::new(SHOP);
    sides.both("ALTER TABLE product ADD UNIQUE (name)");
    edit(
        &mut sides,
        "INSERT INTO product (id, name) VALUES (20, 'taken')",
        "UPDATE product SET name = 'new' WHERE id = 1; INSERT INTO product (id, name) VALUES (21, 'taken'), (22, 'free')",
    );
    sides.here.run("SELECT syncunit_add_entity('product', 'design', label => 'name')");
    sides
}

#[test]
fn an_unknown_difference_is_written_only_when_its_unit_is_picked() {
    let mut sides = differing_shop();
    assert_eq!(
        sides.here.value("SELECT inserts, updates, deletes, skipped FROM syncunit_sync('*')"),
        "1|0|0|3"
    );
    assert!(sides.here.heard().contains("syncunit_set_base('product', 'here')"));
    assert_eq!(
        compared(&mut sides),
        ["1 update warning unknown", "20 delete warning unknown", "21 insert warning unknown"]
    );
    assert!(
        sides
            .here
            .value("SELECT min(reason) FROM syncunit.unit WHERE key ->> 'id' = '1'")
            .contains("as \"p1\" here and \"new\" there")
    );
    sides.here.fails(&format!("SELECT syncunit_apply({})", units("21")), "23000", "pick them too");
    sides.here.run(&format!("SELECT syncunit_apply({})", units("1, 20, 21")));
    sides.assert_in_sync();
}

#[test]
fn set_base_says_whose_the_differences_are() {
    let mut sides = differing_shop();
    sides.here.run("SELECT syncunit_set_base('product', 'there')");
    assert_eq!(
        compared(&mut sides),
        ["1 update kept here", "20 delete kept here", "21 insert kept here", "22 insert kept here"]
    );
    sides.here.run("SELECT syncunit_set_base('product', 'here')");
    assert_eq!(
        compared(&mut sides),
        ["1 update ready there", "20 delete ready there", "21 insert warning there", "22 insert ready there"]
    );
    sides.here.set_local_edits("ignore");
    sides.here.fails("SELECT syncunit_set_base('product', 'here')", "55000", "only mirrors");
}

#[test]
fn warn_and_block_list_a_revert_and_a_mirror_has_no_base() {
    let mut sides = shop();
    sides.here.run("UPDATE product SET price = 0 WHERE id = 1");
    for (local_edits, unit) in [
        ("warn", "1 update warning here"),
        ("block", "1 update blocked here"),
        ("keep", "1 update kept here"),
    ] {
        sides.here.set_local_edits(local_edits);
        assert_eq!(compared(&mut sides), [unit]);
        assert_eq!(sides.here.value("SELECT updates FROM syncunit_sync('*')"), "0");
    }
    sides.here.set_local_edits("ignore");
    assert_eq!(sides.here.value("SELECT updates FROM syncunit_sync('*')"), "1");
    assert_eq!(
        sides.here.superuser().rows(
            "SELECT FROM syncunit.base; SELECT FROM syncunit.base_page; SELECT FROM syncunit.base_patch"
        ),
        NONE
    );
}

#[test]
fn past_a_thousand_kept_units_are_only_counted() {
    let mut sides = shop();
    sides.here.run("INSERT INTO product (id) SELECT generate_series(101, 1300)");
    sides.source.run("UPDATE product SET price = 0 WHERE id = 1");
    let listed =
        "SELECT count(*) FILTER (WHERE status = 'kept'), count(*) FILTER (WHERE status = 'ready') FROM";
    assert_eq!(sides.here.value(&format!("{listed} syncunit_compare()")), "1000|1");
    assert!(sides.here.heard().contains("1200"));
    sides.here.run("SELECT syncunit_sync('*')");
    assert_eq!(
        sides.here.value("SELECT count(*) FROM syncunit.unit WHERE run_id = syncunit_last_run()"),
        "1"
    );
    assert_eq!(sides.here.value("SELECT units_kept FROM syncunit.entity_status"), "1200");
    assert_eq!(units_of(&mut sides.here, "compare('product', '{\"id\": 1300}')"), ["1300 delete kept here"]);
}

#[test]
fn an_overwrite_reverts_no_kept_edit_and_no_choice() {
    let mut sides = edited_shop();
    sides.here.run("INSERT INTO variant VALUES (3, 2, 0)");
    compared(&mut sides);
    let calls = format!("SELECT DISTINCT settle FROM syncunit_diff({}) WHERE op = 'delete'", units("3"));
    assert_eq!(sides.here.rows(&calls), [""], "no call reverts that row alone");
    sides.here.run(&format!(
        "SELECT syncunit_settle({}, 'here'); SELECT syncunit_apply({}, on_stale => 'overwrite')",
        units("4"),
        units("2, 3, 4")
    ));
    assert_eq!(products(&mut sides, "2, 3, 4"), ["2|p2|2|f", "3|p3|0|f", "4|p4|40|t"]);
    assert_eq!(sides.here.value("SELECT count(*) FROM variant WHERE product = 3"), "2");
}

#[test]
fn one_column_is_settled_otherwise_in_each_row() {
    let mut sides = shop();
    sides.both("INSERT INTO variant VALUES (1, 2, 0), (1, 3, 0)");
    compared(&mut sides);
    edit(
        &mut sides,
        "UPDATE variant SET stock = 5 WHERE product = 1",
        "UPDATE variant SET stock = 7 WHERE product = 1 AND size < 3",
    );
    assert_eq!(compared(&mut sides), ["1 children blocked both"]);
    let settle = |keep: &str, columns: &str, size: u32| {
        let change = format!("ARRAY(SELECT change_id FROM syncunit.change WHERE key ->> 'size' = '{size}')");
        format!("SELECT status FROM syncunit_settle({}, '{keep}', {columns}, {change})", units("1"))
    };
    sides.here.fails(&settle("there", "NULL", 1), "22023", "column by column");
    assert_eq!(sides.here.value(&settle("there", "'{stock}'", 1)), "blocked");
    assert_eq!(sides.here.value(&settle("here", "'{stock}'", 2)), "ready");
    apply_all(&mut sides.here);
    assert_eq!(sides.here.rows("SELECT stock FROM variant WHERE product = 1 ORDER BY size"), ["7", "5", "5"]);
}
