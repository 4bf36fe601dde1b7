//! `fill` and `after_apply`.

use syncunit_tests::Sides;

use super::{NONE, apply_all, compared, release, units};

/// Nodes draw their ids from a counter table, and each has a slot that this side hands out.
fn tree() -> Sides {
    let mut sides = Sides::new(
        "CREATE TABLE node (id int PRIMARY KEY, name text, parent int REFERENCES node, slot int NOT NULL UNIQUE, children int);
         INSERT INTO node VALUES (1, 'root', NULL, 1, 0)",
    );
    sides.here.run(
        r#"CREATE TABLE counter AS SELECT 10 AS last; CREATE TABLE called (apply_id bigint);
           CREATE FUNCTION next_id() RETURNS int LANGUAGE sql AS 'UPDATE counter SET last = last + 1 RETURNING last';
           CREATE FUNCTION next_slot() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN max(slot) + 1 FROM node; END';
           CREATE FUNCTION recount(apply bigint) RETURNS void LANGUAGE sql AS
               'INSERT INTO called VALUES (apply); UPDATE node p SET children = (SELECT count(*) FROM node WHERE parent = p.id)';
           SELECT syncunit_add_entity('node', 'design', label => 'name');
           SELECT syncunit_set_table('node', 'node', key => '{id}', local_id => 'id', insert_only => '{children}',
                                     fill => '{"id": "next_id()", "slot": "next_slot()"}');
           SELECT syncunit_set_entity('node', after_apply => 'recount'); SELECT syncunit_compare();
           INSERT INTO node VALUES (next_id(), 'ours', 1, 2, 0)"#,
    );
    sides.source.run("INSERT INTO node VALUES (2, 'a', 1, 2, 1), (3, 'b', 2, 3, 0)");
    sides
}

const NODES: &str = "TABLE node ORDER BY id";

#[test]
fn new_rows_get_this_sides_values_and_the_upkeep_runs_in_every_apply_and_undo() {
    let mut sides = tree();
    assert_eq!(sides.here.rows("SELECT problem FROM syncunit_check() WHERE problem !~ 'index'"), NONE);
    assert_eq!(compared(&mut sides), ["a insert ready", "b insert ready", "ours delete kept"]);
    let diff = format!(
        "SELECT DISTINCT new_value FROM syncunit_diff({}) WHERE column_name = 'slot'",
        units("change = 'insert'")
    );
    assert_eq!(sides.here.value(&diff), "(filled in by the apply: public.next_slot())");
    sides.here.fails(&format!("SELECT syncunit_script({})", units("true")), "0A000", "has a fill");
    let apply = release(&mut sides);
    let released = ["1|root||1|2", "11|ours|1|2|0", "12|a|1|3|1", "13|b|12|4|0"];
    assert_eq!(sides.here.rows(NODES), released);
    assert_eq!(sides.here.value("TABLE counter"), "13");

    let undo = sides.here.value(&format!("SELECT max(apply_id) FROM syncunit_undo({apply})"));
    assert_eq!(sides.here.rows(NODES), ["1|root||1|1", "11|ours|1|2|0"]);
    assert_eq!(sides.here.rows("TABLE called"), [apply, undo]);
    release(&mut sides);
    sides.source.run("DELETE FROM node WHERE id = 3");
    let apply = release(&mut sides);
    sides.here.run(&format!("UPDATE node SET slot = 9 WHERE id = 11; SELECT syncunit_undo({apply}); UPDATE node SET slot = 2 WHERE id = 11"));
    assert_eq!(sides.here.rows(NODES), released, "an undo puts back the values that a row had");
}

#[test]
fn a_failing_upkeep_takes_the_apply_along() {
    let mut sides = tree();
    let before = sides.here.rows(NODES);
    compared(&mut sides);
    sides.here.run("ALTER TABLE called ADD CHECK (false)");
    sides.here.fails(
        &format!("SELECT syncunit_apply({})", units("true")),
        "23514",
        "the after_apply of entity \"node\" failed",
    );
    assert_eq!(sides.here.value("SELECT error ~ 'after_apply' FROM syncunit_sync('node')"), "t");
    assert_eq!(sides.here.rows(NODES), before);
    sides.here.run("SELECT syncunit_set_entity('node', after_apply => ''); SELECT syncunit_compare()");
    apply_all(&mut sides.here);
    assert_eq!(sides.here.rows(NODES).len(), 4);
}

#[test]
fn a_fill_reads_the_new_row_and_needs_no_column_at_the_source() {
    let mut sides = Sides::new("CREATE TABLE page (name text PRIMARY KEY)");
    sides.here.run(
        r#"ALTER TABLE page ADD slug text NOT NULL; SELECT syncunit_add_entity('page', 'design');
           SELECT syncunit_set_table('page', 'page', fill => '{"slug": "lower(name)"}')"#,
    );
    sides.both("ALTER TABLE page RENAME name TO title");
    sides.source.run("INSERT INTO page VALUES ('Home'), ('Shop')");
    release(&mut sides);
    assert_eq!(sides.here.rows("TABLE page ORDER BY 1"), ["Home|home", "Shop|shop"]);
}

#[test]
fn bad_options_are_refused() {
    let mut sides = tree();
    for (call, state, text) in [
        (r#"table('node', 'node', fill => '["id"]')"#, "22023", "invalid fill"),
        (r#"table('node', 'node', fill => '{"slott": "1"}')"#, "42703", "slot"),
        (r#"table('node', 'node', fill => '{"slot": "1; DROP TABLE node"}')"#, "42601", "invalid fill"),
        (r#"table('node', 'node', fill => '{"id": "slot"}')"#, "42703", "must not read the row"),
        ("table('node', 'node', local_id => '')", "22023", "pass it as local_id too"),
        ("entity('node', after_apply => 'next_id')", "42883", "bigint"),
    ] {
        sides.here.fails(&format!("SELECT syncunit_set_{call}"), state, text);
    }
    sides.here.run("SELECT syncunit_set_table('node', 'node', '{id}'); SELECT syncunit_set_table('node', 'node', fill => '{}')");
    assert_eq!(
        sides.here.value("SELECT count(*) FROM syncunit_check() WHERE problem ~ 'has no default'"),
        "1"
    );
}
