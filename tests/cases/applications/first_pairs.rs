//! Which rows are taken for the same before any pair is remembered, and what happens when that turns out wrong.

use syncunit_tests::Sides;

use super::{NONE, apply_all, compared, release, units};

const BOOKS: &str = "SELECT title, name FROM book JOIN category c ON c.id = category ORDER BY 1";

/// Without local ids yet.
fn library(more: &str) -> Sides {
    let mut sides = Sides::new(&format!(
        "CREATE TABLE category (id serial PRIMARY KEY, name text);
         CREATE TABLE book (id serial PRIMARY KEY, title text, category int REFERENCES category);
         INSERT INTO category (name) VALUES ('Novels'); INSERT INTO book (title, category) VALUES ('Emma', 1); {more}"
    ));
    sides.here.run(
        "SELECT syncunit_add_entity('category', 'design', label => 'name', children => '{}'), syncunit_add_entity('book', 'design', label => 'title')",
    );
    sides
}

fn set_local_ids(sides: &mut Sides) {
    sides.here.run("SELECT syncunit_set_table(name, name::regclass, local_id => 'id') FROM unnest('{category, book}'::text[]) name");
}

fn insert_a_category_on_each_side(sides: &mut Sides) {
    sides.here.run("INSERT INTO category (name) VALUES ('Gifts')");
    sides.source.run("INSERT INTO category (name) VALUES ('Poetry')");
}

#[test]
fn a_reference_to_a_row_that_may_be_two_waits_with_it() {
    let mut sides = library("");
    insert_a_category_on_each_side(&mut sides);
    sides.source.run("INSERT INTO book (title, category) VALUES ('Odes', 2)");
    set_local_ids(&mut sides);
    sides.here.run("SELECT syncunit_sync('*')");
    assert_eq!(sides.here.rows(BOOKS), ["Emma|Novels"]);
    sides.here.run(&format!(
        "SELECT syncunit_settle({}, 'both'); SELECT syncunit_sync('*')",
        units("label = 'Poetry'")
    ));
    assert_eq!(sides.here.rows(BOOKS), ["Emma|Novels", "Odes|Poetry"]);
}

#[test]
fn references_that_looked_equal_are_not_moved_when_their_row_turns_out_to_be_two() {
    let mut sides = library(
        "CREATE TABLE shelf (name text, category int REFERENCES category, PRIMARY KEY (name, category))",
    );
    sides.here.run("SELECT syncunit_add_entity('shelf', 'design', label => 'name')");
    insert_a_category_on_each_side(&mut sides);
    sides.both("UPDATE book SET category = 2; INSERT INTO shelf VALUES ('New', 2)");
    set_local_ids(&mut sides);
    assert_eq!(compared(&mut sides), ["Poetry update warning"]);
    let settle = format!(
        "SELECT concat_ws(' ', label, change, changed) FROM syncunit_settle({}, 'both') ORDER BY 1",
        units("true")
    );
    assert_eq!(
        sides.here.rows(&settle),
        [
            "Emma update unknown",
            "Gifts delete here",
            "New delete here",
            "New insert there",
            "Poetry insert there"
        ]
    );
    sides.here.run("SELECT syncunit_sync('*')");
    assert_eq!(sides.here.rows(BOOKS), ["Emma|Gifts"]);
    assert_eq!(sides.here.rows("SELECT category FROM shelf ORDER BY 1"), ["2", "3"]);
}

#[test]
fn an_id_that_the_source_has_yet_to_hand_out_is_not_taken_for_shared() {
    let mut sides = library("");
    sides.here.run("INSERT INTO category (name) VALUES ('Gifts')");
    set_local_ids(&mut sides);
    sides.here.run("SELECT syncunit_set_base('*', 'here'); SELECT syncunit_compare()");
    sides.source.run("INSERT INTO category (name) VALUES ('Poetry')");
    assert_eq!(compared(&mut sides), ["Gifts delete ready", "Poetry insert ready"]);
}

#[test]
fn rows_outside_a_filter_keep_their_ids() {
    let mut sides = library(
        "INSERT INTO category (name) VALUES ('Hidden'); INSERT INTO book (title, category) VALUES ('Odes', 2)",
    );
    sides.here.run("SELECT syncunit_set_table('category', 'category', filter => $$name <> 'Hidden'$$); SELECT syncunit_compare()");
    set_local_ids(&mut sides);
    assert_eq!(compared(&mut sides), NONE);
    sides.here.run("SELECT syncunit_set_table('category', 'category', filter => '')");
    assert_eq!(compared(&mut sides), NONE);
}

#[test]
fn an_id_far_beyond_the_sequence_does_not_make_all_below_it_shared() {
    let mut sides = library("INSERT INTO category VALUES (2000000000, 'Other')");
    set_local_ids(&mut sides);
    assert_eq!(compared(&mut sides), NONE);
    insert_a_category_on_each_side(&mut sides);
    release(&mut sides);
    assert_eq!(
        sides.here.rows("SELECT id, name FROM category WHERE id > 1 ORDER BY 1"),
        ["2|Gifts", "3|Poetry", "2000000000|Other"]
    );
}

#[test]
fn settling_one_id_as_two_things_does_not_count_through_the_ids_above_it() {
    let mut sides = library("");
    insert_a_category_on_each_side(&mut sides);
    sides.both(
        "ALTER SEQUENCE category_id_seq RESTART 2000000000; INSERT INTO category (name) VALUES ('Late')",
    );
    set_local_ids(&mut sides);
    sides.here.run(&format!(
        "SET statement_timeout = '1min'; SELECT syncunit_compare(); SELECT syncunit_settle({}, 'both')",
        units("true")
    ));
    release(&mut sides);
    assert_eq!(
        sides.here.rows("SELECT name FROM category ORDER BY id"),
        ["Novels", "Gifts", "Late", "Poetry"]
    );
}

#[test]
fn nothing_is_overwritten_unasked_once_ids_are_no_longer_translated() {
    let mut sides = library("");
    set_local_ids(&mut sides);
    assert_eq!(compared(&mut sides), NONE);
    insert_a_category_on_each_side(&mut sides);
    sides.source.run("INSERT INTO category (name) VALUES ('Drama'); UPDATE book SET category = 2");
    release(&mut sides);
    let before = sides.here.rows(&format!("TABLE category; {BOOKS}"));
    for id in ["", "id"] {
        sides.here.run(&format!(
            "SELECT syncunit_set_table('category', 'category', local_id => '{id}'); SELECT syncunit_sync('*')"
        ));
        assert_eq!(sides.here.rows(&format!("TABLE category; {BOOKS}")), before);
    }
}

#[test]
fn a_row_that_is_renamed_here_right_after_its_insert_stays_the_same_row() {
    for default in ["SELECT", "ALTER TABLE category ALTER id DROP DEFAULT"] {
        let mut sides = library("ALTER TABLE category ALTER name SET NOT NULL, ADD UNIQUE (name)");
        set_local_ids(&mut sides);
        assert_eq!(compared(&mut sides), NONE);
        insert_a_category_on_each_side(&mut sides);
        sides.here.run(&format!("{default}; SELECT syncunit_compare()"));
        apply_all(&mut sides.here);
        sides.here.run("UPDATE category SET name = 'Poems' WHERE name = 'Poetry'");
        assert_eq!(sides.here.rows("SELECT status FROM syncunit_compare()"), ["kept", "kept"]);
    }
}

/// Tenant 1 is the scope. Tenant 2 has the ids 1 and 2.
fn tenants(at_source: &str, options: &str) -> Sides {
    let mut sides = Sides::new("");
    sides.here.run(
        "CREATE TABLE category (id serial PRIMARY KEY, tenant int NOT NULL, name text);
         CREATE TABLE book (tenant int, title text, category int REFERENCES category, PRIMARY KEY (tenant, title));
         INSERT INTO category (tenant, name) VALUES (2, 'x'), (2, 'y'), (1, 'Novels')",
    );
    sides.source.run(&format!(
        "CREATE TABLE category (id int, name text); CREATE TABLE book (title text, category int); {at_source}"
    ));
    sides.here.run(&format!(
        r#"SELECT syncunit_add_entity('category', 'design', label => 'name', scope => '{{"tenant": 1}}', children => '{{}}');
           SELECT syncunit_add_entity('book', 'design', label => 'title', scope => '{{"tenant": 1}}');
           SELECT syncunit_set_table('category', 'category', local_id => 'id', {options})"#
    ));
    sides
}

#[test]
fn a_scope_keeps_the_ids_that_it_shares_with_its_source() {
    let mut sides = tenants("INSERT INTO category VALUES (3, 'Novels'), (1, 'Poetry')", "key => '{id}'");
    assert_eq!(compared(&mut sides), ["Poetry insert ready"]);
    release(&mut sides);
    assert_eq!(
        sides.here.rows("SELECT * FROM category ORDER BY id"),
        ["1|2|x", "2|2|y", "3|1|Novels", "4|1|Poetry"]
    );
}

#[test]
fn an_id_that_stands_for_no_row_is_not_taken_for_another_scopes() {
    let mut sides = tenants(
        "INSERT INTO category VALUES (1, 'Novels'), (2, 'Draft'); INSERT INTO book VALUES ('Odes', 2)",
        "key => '{tenant, name}', source_filter => $$name <> 'Draft'$$",
    );
    assert_eq!(compared(&mut sides), ["Odes insert blocked"]);
}
