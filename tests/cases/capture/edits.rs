//! Hotfixes: edits that were made here, and that a change would revert.

use syncunit_tests::Sides;

use super::{SHOP, traces};

fn shop(local_edits: &str) -> Sides {
    let mut sides = Sides::new(SHOP);
    sides.here.run(&format!(
        "SELECT syncunit_add_entity('item', 'design', ignore => '{{hits}}');
         SELECT syncunit_set_entity('item', local_edits => '{local_edits}');
         SELECT syncunit_compare()"
    ));
    sides
}

fn compared(sides: &mut Sides) -> Vec<String> {
    sides.compare();
    sides.changes()
}

#[test]
fn a_change_that_would_revert_an_edit_says_who_made_it_and_when() {
    let mut sides = shop("warn");
    assert!(!traces(&sides).iter().any(|trace| trace.starts_with("trigger")));
    let mut fixer = sides.new_role("fixer");
    sides.here.run(&format!("GRANT ALL ON item TO {}", fixer.role));
    let before = fixer.value("SELECT date_trunc('second', now())");
    fixer.run("UPDATE item SET price = 0 WHERE id = 1; INSERT INTO item VALUES (30); DELETE FROM item WHERE id = 20");
    sides.source.run("UPDATE item SET price = 0 WHERE id = 2");
    for _ in 0..2 {
        let reasons = sides.here.rows(&format!(
            "SELECT status, regexp_replace(reason, ' at [^,]*', ''), substring(reason, ' at ([^,]*)')::timestamptz BETWEEN '{before}' AND now()
             FROM syncunit_compare()"));
        let warning =
            |row: &str| format!("warning|item {row} here by {}, and this would revert that|t", fixer.role);
        assert_eq!(
            reasons,
            [
                warning("(1) was changed"),
                "ready||".to_owned(),
                warning("(20) was deleted"),
                warning("(30) was inserted")
            ]
        );
    }
    assert_eq!(
        sides.here.value("SELECT status FROM syncunit_compare('item', keys => '{\"id\": 1}')"),
        "warning"
    );
    sides.here.run("SELECT syncunit_set_entity('item', local_edits => 'ignore')");
    assert!(compared(&mut sides).iter().all(|change| !change.ends_with("warning")));
    assert_eq!(sides.here.value("SELECT count(*) FROM pg_trigger WHERE tgname LIKE 'syncunit%'"), "0");
}

#[test]
fn a_block_holds_until_an_overwrite_or_until_both_sides_agree() {
    let mut sides = shop("block");
    sides.here.run("UPDATE item SET price = 0 WHERE id <= 3");
    sides.source.run("UPDATE item SET name = 'new' WHERE id IN (1, 4)");
    assert_eq!(sides.here.value("SELECT updates, skipped FROM syncunit_sync('item')"), "1|3");
    let unit = sides.here.value("SELECT unit_id FROM syncunit_compare() WHERE key ->> 'id' = '1'");
    sides.here.fails(
        &format!("SELECT syncunit_apply('{{{unit}}}', on_blocked => 'cascade')"),
        "23000",
        "on_stale => 'overwrite'",
    );
    sides.here.run(&format!("SELECT syncunit_apply('{{{unit}}}', on_stale => 'overwrite')"));
    sides.source.run("UPDATE item SET price = 7 WHERE id = 1; UPDATE item SET price = 0 WHERE id = 2");
    assert_eq!(compared(&mut sides), ["item update 1", "item update 3 blocked"]);
    sides.source.run("UPDATE item SET price = 7 WHERE id = 2");
    // The mark outlives a change of the triggers.
    sides.here.run(
        "UPDATE item SET price = 0 WHERE id = 5; SELECT syncunit_set_table('item', 'item', ignore => '{}')",
    );
    assert_eq!(
        compared(&mut sides),
        ["item update 1", "item update 2", "item update 3 blocked", "item update 5 blocked"]
    );
}

#[test]
fn what_is_no_edit_leaves_no_mark() {
    let mut sides = shop("block");
    sides.here.run(
        "CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE item SET name = ''touched'' WHERE id = NEW.item; RETURN NULL; END';
         CREATE TRIGGER touch AFTER UPDATE ON part FOR EACH ROW EXECUTE FUNCTION touch();
         UPDATE item SET price = 0 WHERE id = 7",
    );
    sides.source.run(
        "UPDATE part SET note = 'x' WHERE item IN (6, 7) AND place = 1; UPDATE item SET price = 0 WHERE id = 5",
    );
    let units = sides.compare();
    sides.here.run(&format!("SELECT syncunit_apply({units}, on_blocked => 'partial')"));
    sides.here.run(
        "UPDATE item SET hits = 5 WHERE id = 1;
         UPDATE item SET price = 0 WHERE id IN (2, 3); UPDATE item SET price = 2 WHERE id = 2;
         INSERT INTO item VALUES (30); DELETE FROM item WHERE id = 30",
    );
    sides.source.run("UPDATE item SET price = 9 WHERE id IN (1, 2, 5); UPDATE item SET price = 0, name = '' WHERE id = 3; INSERT INTO item VALUES (30)");
    assert_eq!(
        compared(&mut sides),
        [
            "item update 1",
            "item update 2",
            "item update 3",
            "item update 5",
            // What a trigger writes into another row is this side's own.
            "item update 6 blocked",
            "item update 7 blocked",
            "item insert 30"
        ]
    );
}

#[test]
fn a_row_that_stays_or_has_no_key_keeps_its_mark() {
    let mut sides = shop("block");
    sides.both("CREATE TABLE bag (v int); INSERT INTO bag VALUES (1)");
    sides.here.run(
        "SELECT syncunit_set_table('item', 'item', deletes => false); INSERT INTO item VALUES (30, 'ours');
         SELECT syncunit_add_entity('bag', 'design'); SELECT syncunit_set_entity('bag', local_edits => 'warn'); UPDATE bag SET v = 2",
    );
    let bag = ["bag insert 1 warning", "bag delete 2 warning"];
    assert_eq!(compared(&mut sides), bag);
    assert_eq!(
        sides.here.value("SELECT sum(kept) FROM syncunit.run_table WHERE run_id = syncunit_last_run()"),
        "1"
    );
    sides.source.run("INSERT INTO item VALUES (30, 'theirs')");
    assert_eq!(compared(&mut sides), [bag[0], bag[1], "item update 30 blocked"]);
}

#[test]
fn neither_another_entity_nor_a_renamed_key_lets_a_hotfix_through() {
    let mut sides = Sides::new(
        "CREATE TABLE o (id int PRIMARY KEY, a int, b int, g int GENERATED ALWAYS AS (a + 1) STORED); INSERT INTO o VALUES (1, 1, 1), (2, 2, 2)",
    );
    sides.source.run("CREATE TABLE o2 AS SELECT id, 7 AS b FROM o");
    sides.here.run(
        "SELECT syncunit_add_entity('o', 'design', ignore => '{b}'); SELECT syncunit_add_entity('o2', 'design', 'o', source_table => 'o2');
         SELECT syncunit_set_entity('o', local_edits => 'block'); UPDATE o SET a = 99 WHERE id = 1; SELECT syncunit_sync('o2')",
    );
    assert_eq!(compared(&mut sides), [""; 0], "the last run is that of o2");
    sides.here.run("SELECT syncunit_compare('o')");
    assert_eq!(sides.changes(), ["o update 1 blocked"]);
    sides.both("ALTER TABLE o RENAME id TO no");
    sides.here.run("UPDATE o SET a = 99 WHERE no = 2; SELECT syncunit_set_entity('o', local_edits => 'block'); SELECT syncunit_compare('o')");
    assert_eq!(sides.changes(), ["o update 1 blocked", "o update 2 blocked"]);
}

#[test]
fn an_empty_word_resets_its_option_and_takes_the_guard_away() {
    let mut sides = shop("block");
    let state = "SELECT warnings, local_edits, EXISTS (SELECT FROM pg_trigger WHERE tgname ~ '^syncunit' AND tgrelid = main_table)
                 FROM syncunit.entity";
    sides.here.run("SELECT syncunit_set_entity('item', warnings => 'enforce')");
    assert_eq!(sides.here.value(state), "enforce|block|t");
    sides.here.run("SELECT syncunit_set_entity('item', warnings => '', local_edits => '')");
    assert_eq!(sides.here.value(state), "report||f");
}

#[test]
fn a_mark_outlasts_a_new_type_of_the_key() {
    let mut sides = Sides::new(
        "CREATE TABLE a (at timestamp PRIMARY KEY, x text); INSERT INTO a VALUES ('2024-01-01', 'x')",
    );
    sides.register_all();
    sides.here.run("SELECT syncunit_set_entity('a', local_edits => 'block'); UPDATE a SET x = 'fix'");
    sides.both("ALTER TABLE a ALTER at TYPE timestamptz");
    for _ in 0..2 {
        assert_eq!(sides.here.value("SELECT updates, skipped FROM syncunit_sync('a')"), "0|1");
    }
}
