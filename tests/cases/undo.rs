//! Taking an apply back.

use syncunit_tests::{Database, Sides};

/// Every row of every table of the user's, as text.
pub fn contents(session: &mut Database) -> Vec<String> {
    let tables = session.rows("SELECT oid::regclass FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' ORDER BY relname");
    tables
        .iter()
        .flat_map(|table| {
            session.rows(&format!("SELECT tableoid::regclass, (t.*)::text FROM ONLY {table} t ORDER BY 2"))
        })
        .collect()
}

/// Compares, applies all of it, and returns the call that undoes it.
pub fn apply(sides: &mut Sides, options: &str) -> String {
    let units = sides.compare();
    format!(
        "syncunit_undo({}",
        sides.here.value(&format!("SELECT max(apply_id) FROM syncunit_apply({units}{options})"))
    )
}

#[test]
fn a_second_undo_does_not_take_back_a_later_apply() {
    for edit in
        ["INSERT INTO t VALUES (3, 0)", "UPDATE t SET v = 1 WHERE id = 1", "DELETE FROM t WHERE id = 2"]
    {
        let mut sides =
            Sides::new("CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 0), (2, 0)");
        sides.register_all();
        sides.source.run(edit);
        let first = format!("SELECT {})", apply(&mut sides, ""));
        sides.here.run(&first);
        let second = format!("SELECT {})", apply(&mut sides, ""));
        sides.here.fails(&first, "55000", "it was undone already");
        sides.assert_equal();
        sides.here.run(&second);
        assert_eq!(sides.here.rows("TABLE t ORDER BY 1"), ["1|0", "2|0"]);
    }
}

#[test]
fn rows_come_back_whole_and_columns_of_the_destination_stay() {
    let mut sides = Sides::new(
        "CREATE TABLE t (id serial PRIMARY KEY, v numeric, made int, twice numeric GENERATED ALWAYS AS (v * 2) STORED); INSERT INTO t VALUES (1, 1.0, 1), (2, 2.0, 2)",
    );
    sides.here.run("ALTER TABLE t ADD hits int DEFAULT 0, ADD own int GENERATED ALWAYS AS IDENTITY");
    sides.register_all();
    sides.here.run("SELECT syncunit_set_table('t', 't', insert_only => '{made}'); UPDATE t SET made = 9");
    sides.source.run("UPDATE t SET v = 1.00; DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (50, 3, 3)");
    let units = sides.compare();
    sides.here.run(&format!("UPDATE t SET hits = 7; ALTER TABLE t ADD late text; UPDATE t SET late = 'x'; SELECT syncunit_apply({units}); UPDATE t SET hits = 8"));
    let statuses = "SELECT string_agg(DISTINCT status, '') FROM (SELECT status FROM syncunit.unit UNION SELECT status FROM syncunit.change) s";

    assert_eq!(
        sides.here.rows("SELECT apply_id, outcome, inserts, updates, deletes FROM syncunit_undo(1)"),
        ["2|applied|0|1|0", "2|applied|1|0|0", "2|applied|0|0|1"]
    );
    assert_eq!(sides.here.rows("SELECT * FROM t ORDER BY 1"), ["1|1.0|9|2.0|8|1|x", "2|2.0|9|4.0|7|2|x"]);
    assert_eq!(sides.here.value(statuses), "ready");
    assert_eq!(sides.here.value("SELECT nextval('t_id_seq')"), "51");
    assert_eq!(sides.here.rows("SELECT DISTINCT outcome FROM syncunit_undo(1)"), ["unchanged"]);
    assert_eq!(sides.here.rows("SELECT * FROM syncunit_undo(3)"), [""; 0]);

    sides.here.run("SELECT syncunit_undo(2)");
    assert_eq!(sides.here.rows("SELECT * FROM t ORDER BY 1"), ["1|1.00|9|2.00|8|1|x", "50|3|3|6|8|3|"]);
    assert_eq!(sides.here.value(statuses), "applied");
    assert_eq!(
        sides.here.rows("SELECT apply_id, undoes, applied_by = current_user, units, entities, inserts + updates + deletes, can_undo FROM syncunit.apply ORDER BY 1"),
        ["1||t|{1,2,3}|{t}|3|t", "2|1|t|{1,2,3}|{t}|3|t", "3|1|t|{1,2,3}|{}|0|f", "4|2|t|{1,2,3}|{t}|3|t"]
    );
}

#[test]
fn only_what_this_apply_wrote_is_taken_back() {
    let mut sides = Sides::new("CREATE TABLE t (id int PRIMARY KEY)");
    sides.register_all();
    sides.source.run("INSERT INTO t VALUES (1), (2), (3)");
    let units = sides.compare();
    sides.here.run(&format!("INSERT INTO t VALUES (1); SELECT syncunit_apply('{{2}}'); SELECT syncunit_apply({units}); SELECT syncunit_undo(2)"));
    assert_eq!(sides.here.rows("SELECT * FROM t ORDER BY 1"), ["1", "2"]);
}

#[test]
fn a_row_that_has_come_into_use_blocks() {
    let mut sides = Sides::forms(2);
    sides.source.run("INSERT INTO product VALUES (101, 'a', 1, now()), (102, 'b', 1, now()); INSERT INTO form VALUES (3, 102, 'c', now()); UPDATE form SET name = 'x' WHERE form_id = 1");
    let before = contents(&mut sides.here);
    let first = apply(&mut sides, "");
    sides.source.run("UPDATE form SET product_id = 101 WHERE form_id = 2");
    let second = apply(&mut sides, "");
    sides.here.run("INSERT INTO filled_form VALUES (1, 3)");

    sides.here.fails(
        &format!("SELECT {first})"),
        "23000",
        "cannot be undone because filled_form references form (3)",
    );
    sides.here.fails(&format!("SELECT {first}, 'cascade')"), "23000", "form references product (101)");
    assert_eq!(
        sides
            .here
            .rows(&format!("SELECT entity, outcome, left(reason, 29) FROM {first}, on_blocked => 'skip')")),
        [
            "form|applied|",
            "form|skipped|filled_form references form (",
            "product|skipped|form references product (101)",
            "product|skipped|it requires a change that has"
        ]
    );
    sides.here.run(&format!("SELECT {second}); SELECT {first}, 'cascade')"));
    assert_eq!(contents(&mut sides.here), before);
    sides.here.run("SELECT syncunit_undo(max(apply_id)) FROM syncunit.apply");
    assert_eq!(sides.here.value("TABLE filled_form"), "1|3");
}

#[test]
fn an_edit_since_the_apply_is_stale() {
    let mut sides =
        Sides::new("CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 0), (2, 0)");
    sides.register_all();
    sides.source.run("UPDATE t SET v = 1");
    let undo = apply(&mut sides, "");
    sides.here.run("UPDATE t SET v = 2 WHERE id = 1");
    sides.here.fails(&format!("SELECT {undo})"), "55000", "Since the apply, t (1) was changed here");
    for (on_stale, left) in [("skip", "2,0"), ("overwrite", "0,0")] {
        sides.here.run(&format!("SELECT {undo}, on_stale => '{on_stale}')"));
        assert_eq!(sides.here.value("SELECT string_agg(v::text, ',' ORDER BY id) FROM t"), left);
    }
}

#[test]
fn a_trigger_that_rewrites_makes_nothing_stale() {
    let mut sides =
        Sides::new("CREATE TABLE t (id int PRIMARY KEY, v int, edits int); INSERT INTO t VALUES (1, 0, 0)");
    sides.here.run(
        "CREATE FUNCTION count_edit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.edits = OLD.edits + 1; RETURN NEW; END';
         CREATE TRIGGER count_edit BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION count_edit()",
    );
    sides.register_all();
    sides.source.run("UPDATE t SET v = 1");
    let undo = format!("SELECT outcome FROM {})", apply(&mut sides, ""));
    let again = "SELECT outcome FROM syncunit_apply('{1}')";
    assert_eq!(
        [again, again, &undo, &undo, &undo].map(|call| sides.here.value(call)),
        ["unchanged", "unchanged", "applied", "unchanged", "unchanged"]
    );
    assert_eq!(sides.here.value("TABLE t"), "1|0|2");
    sides.here.fails(again, "55000", "was changed here");
}

#[test]
fn a_rename_is_followed_and_other_changes_refuse() {
    let mut sides = Sides::new(
        "CREATE TABLE t (id int PRIMARY KEY, a text, b text); INSERT INTO t VALUES (1, 'a', 'b'), (2, 'a', 'b')",
    );
    sides.register_all();
    sides.source.run("DELETE FROM t");
    let units = sides.compare();
    sides.here.run(&format!(
        "UPDATE t SET a = 'edited' WHERE id = 1; SELECT syncunit_apply({units}, on_stale => 'overwrite')"
    ));
    sides.here.run("BEGIN; ALTER TABLE t DROP b");
    sides.here.fails("SELECT syncunit_undo(1)", "55000", "no longer fits");
    sides.here.run("ROLLBACK; ALTER TABLE t RENAME a TO x; ALTER TABLE t RENAME b TO a; ALTER TABLE t ADD c int DEFAULT 5; ALTER TABLE t RENAME TO u");
    sides.here.run("SELECT syncunit_undo(1)");
    assert_eq!(sides.here.rows("SELECT id, x, a, c FROM u ORDER BY 1"), ["1|edited|b|5", "2|a|b|5"]);
    sides.here.fails("SELECT syncunit_undo(99)", "42704", "apply 99 does not exist");
    sides.here.fails("SELECT syncunit_undo(NULL)", "22004", "apply_id");
}

#[test]
fn what_becomes_of_other_tables_of_the_run_does_not_matter() {
    for change in [
        "ALTER TABLE z ALTER id TYPE bigint",
        "DROP TABLE zc; SELECT syncunit_compare('z')",
        "SELECT syncunit_set_entity('z', children => '{}')",
        "SELECT syncunit_remove_entity('z')",
    ] {
        let mut sides = Sides::new(
            "CREATE TABLE a (id int PRIMARY KEY); INSERT INTO a VALUES (1);
             CREATE TABLE z (id int PRIMARY KEY); CREATE TABLE zc (id int PRIMARY KEY REFERENCES z)",
        );
        sides.register_all();
        sides.source.run("DELETE FROM a; INSERT INTO z VALUES (1); INSERT INTO zc VALUES (1)");
        sides.here.run(&format!("SELECT syncunit_compare(); SELECT syncunit_apply('{{1}}'); SELECT syncunit_apply('{{2}}'); {change}"));
        assert!(
            sides.here.heard().contains("The newest is apply 2") || change.starts_with("ALTER"),
            "{change}"
        );
        sides.here.fails("SELECT syncunit_undo(2)", "55000", "apply 2 cannot be undone");
        sides.here.fails("SELECT syncunit_apply('{1}')", "55000", "no longer fits");
        assert_eq!(
            sides.here.rows("SELECT outcome FROM syncunit_undo(1); TABLE a"),
            ["applied", "1"],
            "{change}"
        );
    }
}
