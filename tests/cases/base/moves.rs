//! When the base moves, and when it does not.

use syncunit_tests::Sides;

use super::{NONE, apply_all, compared, edit, products, shop, units, units_of};

#[test]
fn what_both_sides_have_changed_alike_becomes_the_base() {
    // `keys` cannot name a row that neither side has, so its base stays.
    for (compare, second) in [
        ("compare()", "2 insert ready there"),
        ("compare('product', '[{\"id\": 1}, {\"id\": 20}]')", "2 insert kept here"),
    ] {
        let mut sides = shop();
        sides.both("UPDATE product SET price = 0 WHERE id = 1; DELETE FROM product WHERE id = 2; INSERT INTO product VALUES (20)");
        assert_eq!(units_of(&mut sides.here, compare), NONE);
        sides.source.run("UPDATE product SET price = 1 WHERE id = 1; INSERT INTO product VALUES (2, 'p2', 2); DELETE FROM product WHERE id = 20");
        assert_eq!(compared(&mut sides), ["1 update ready there", second, "20 delete ready there"]);
    }
}

#[test]
fn an_edit_that_the_source_has_taken_over_is_no_longer_ours() {
    let mut sides = shop();
    sides.here.run("UPDATE product SET price = 0 WHERE id = 1; DELETE FROM product WHERE id = 2");
    assert_eq!(compared(&mut sides).len(), 2);
    sides.source.run("UPDATE product SET price = 0 WHERE id = 1; DELETE FROM product WHERE id = 2");
    assert_eq!(compared(&mut sides), NONE);
    sides.source.run("UPDATE product SET price = 1 WHERE id = 1; INSERT INTO product VALUES (2, 'p2', 2)");
    assert_eq!(compared(&mut sides), ["1 update ready there", "2 insert ready there"]);
}

#[test]
fn it_rolls_back_with_an_apply_and_moves_with_a_script() {
    let mut sides = shop();
    edit(
        &mut sides,
        "UPDATE product SET name = 'ours' WHERE id = 1",
        "UPDATE product SET price = 0 WHERE id = 1",
    );
    compared(&mut sides);
    sides.here.run(&format!("BEGIN; SELECT syncunit_apply({}); ROLLBACK", units("1")));
    assert_eq!(compared(&mut sides), ["1 update ready both"]);
    let script = sides.here.rows(&format!("SELECT syncunit_script({})", units("1"))).join("\n");
    sides.here.run(&script);
    assert_eq!(products(&mut sides, "1"), ["1|ours|0|t"]);
    // No compare has seen the two prices equal.
    sides.source.run("UPDATE product SET price = 5 WHERE id = 1");
    assert_eq!(compared(&mut sides), ["1 update ready both"]);
}

#[test]
fn a_change_whose_base_has_moved_is_stale() {
    let mut sides = shop();
    sides.source.run("UPDATE product SET price = 0 WHERE id = 1");
    let old = sides.here.value("SELECT array_agg(unit_id) FROM syncunit_compare()");
    // Someone applies it from a newer run, and a clerk sets the old price again.
    sides.here.run("SELECT syncunit_sync('*'); UPDATE product SET price = 1 WHERE id = 1");
    sides.here.fails(&format!("SELECT syncunit_apply('{old}')"), "55000", "has got another base");
    assert_eq!(compared(&mut sides), ["1 update kept here"]);
}

#[test]
fn an_edit_after_a_settlement_makes_it_stale() {
    let mut sides = shop();
    edit(
        &mut sides,
        "UPDATE product SET price = 10 WHERE id = 1",
        "UPDATE product SET price = 20 WHERE id = 1",
    );
    compared(&mut sides);
    sides.here.run(&format!(
        "SELECT syncunit_settle({}, 'there'); UPDATE product SET price = 11 WHERE id = 1",
        units("1")
    ));
    sides.here.fails(&format!("SELECT syncunit_apply({})", units("1")), "55000", "stale");
}

#[test]
fn an_idle_sync_and_a_verify_write_no_base() {
    let mut sides = shop();
    edit(
        &mut sides,
        "UPDATE product SET price = 0 WHERE id IN (1, 2)",
        "UPDATE product SET price = 5 WHERE id IN (2, 3)",
    );
    sides.here.run("SELECT syncunit_sync('*')");
    sides.here.run("SELECT syncunit_sync('*')");
    let stored = "SELECT ctid, xmin FROM syncunit.base UNION ALL SELECT ctid, xmin FROM syncunit.base_page
                  UNION ALL SELECT ctid, xmin FROM syncunit.base_patch";
    let before = sides.here.superuser().rows(stored);
    sides.here.run("SELECT syncunit_sync('*')");
    sides.both("UPDATE product SET price = 0 WHERE id = 9");
    sides.here.run("SELECT syncunit_verify()");
    assert_eq!(sides.here.superuser().rows(stored), before);
}

#[test]
fn a_value_that_a_trigger_rewrote_is_no_edit_and_no_change() {
    let mut sides = shop();
    sides.here.run(
        "CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.name := upper(NEW.name); RETURN NEW; END';
         CREATE TRIGGER shout BEFORE INSERT OR UPDATE ON product FOR EACH ROW EXECUTE FUNCTION shout()",
    );
    for name in ["tea", "coffee"] {
        sides.source.run(&format!("UPDATE product SET name = '{name}' WHERE id = 1"));
        assert_eq!(compared(&mut sides), ["1 update ready there"]);
        apply_all(&mut sides.here);
        assert_eq!(compared(&mut sides), NONE);
    }
    sides.here.run("UPDATE product SET name = 'ours' WHERE id = 1");
    assert_eq!(compared(&mut sides), ["1 update kept here"]);
}

#[test]
fn a_value_that_a_trigger_has_not_let_change_is_listed_again() {
    for body in ["RETURN NULL", "RETURN OLD", "NEW.name := OLD.name; RETURN NEW"] {
        let mut sides = shop();
        let row = "SELECT * FROM product WHERE id = 1";
        let before = sides.here.value(row);
        sides.here.run(&format!(
            "CREATE FUNCTION guard() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN {body}; END';
             CREATE TRIGGER guard BEFORE UPDATE ON product FOR EACH ROW EXECUTE FUNCTION guard()"
        ));
        sides.source.run("UPDATE product SET name = 'new', price = 77 WHERE id = 1");
        sides.here.run("SELECT syncunit_sync('*')");
        assert_eq!(compared(&mut sides), ["1 update ready there"], "{body}");
        sides.here.run("SELECT syncunit_undo(max(apply_id)) FROM syncunit.apply");
        assert_eq!(sides.here.value(row), before, "{body}");
        sides.here.run("DROP TRIGGER guard ON product");
        sides.here.run("SELECT syncunit_sync('*')");
        sides.assert_in_sync();
    }
}

#[test]
fn a_compare_waits_for_no_apply_and_takes_back_none_of_its_moves() {
    let mut sides = shop();
    sides.source.run("UPDATE product SET price = 0 WHERE id = 1");
    sides.both("UPDATE product SET price = 0 WHERE id = 2");
    let mut other = sides.here.session();
    other.run("BEGIN; SELECT syncunit_sync('*')");
    sides.here.run("SET lock_timeout = '5s'");
    assert_eq!(compared(&mut sides), ["1 update ready there"]);
    other.run("COMMIT");
    sides.source.run("UPDATE product SET price = 7 WHERE id < 3");
    assert_eq!(compared(&mut sides), ["1 update ready there", "2 update ready there"]);
}

#[test]
fn many_pages_stay_right_through_splits_and_deletes() {
    let mut sides = shop();
    sides.source.run("INSERT INTO product SELECT n, md5(n::text), n FROM generate_series(-5000, 15000, 2) n WHERE n NOT BETWEEN 1 AND 9");
    let sync = "SELECT inserts, updates, deletes, skipped FROM syncunit_sync('*', 100000)";
    assert_eq!(sides.here.value(sync), "9997|0|0|0");
    edit(
        &mut sides,
        "UPDATE product SET name = 'ours' WHERE id % 1000 = 0",
        "INSERT INTO product SELECT generate_series(101, 1099, 2); DELETE FROM product WHERE id BETWEEN 2002 AND 2998;
         UPDATE product SET price = -1 WHERE id % 500 = 0",
    );
    assert_eq!(sides.here.value(sync), "500|40|499|0");
    assert_eq!(
        sides.here.value("SELECT count(*), string_agg(DISTINCT status, '') FROM syncunit_compare()"),
        "21|kept"
    );
}

#[test]
fn a_key_that_is_given_in_another_spelling_harms_no_page() {
    for (ty, value, spelled) in
        [("char(8)", "n::text", "7"), ("interval", "n * interval '1 day'", "168 hours")]
    {
        let mut sides = syncunit_tests::Sides::new(&format!(
            "CREATE TABLE t (id {ty} PRIMARY KEY); INSERT INTO t SELECT {value} FROM generate_series(1, 2000) n"
        ));
        sides.register_all();
        compared(&mut sides);
        sides.here.run(&format!("SELECT syncunit_compare('t', '{{\"id\": \"{spelled}\"}}'); DELETE FROM t"));
        assert_eq!(sides.here.value("SELECT inserts FROM syncunit_sync('t')"), "0");
    }
}

#[test]
fn under_capture_a_compare_beside_an_apply_leaves_its_rows_to_the_next() {
    let mut sides = shop();
    sides.source.run("UPDATE product SET price = 0 WHERE id = 9");
    sides.here.run("SELECT syncunit_capture(); SELECT syncunit_compare()");
    let mut other = sides.here.session();
    other.run(&format!("BEGIN; SELECT syncunit_apply({})", units("9")));
    sides.both("UPDATE product SET price = 0 WHERE id = 1");
    compared(&mut sides);
    other.run("COMMIT");
    assert_eq!(compared(&mut sides), NONE);
    sides.here.run("UPDATE product SET price = 1 WHERE id = 1");
    assert_eq!(compared(&mut sides), ["1 update kept here"]);
}

#[test]
fn the_undo_of_a_choice_is_stale_once_the_base_has_moved_on() {
    let mut sides = shop();
    edit(
        &mut sides,
        "UPDATE product SET price = 10 WHERE id = 1",
        "UPDATE product SET price = 20 WHERE id = 1",
    );
    for (keep, price) in [("here", 30), ("there", 30)] {
        compared(&mut sides);
        sides.here.run(&format!("SELECT syncunit_settle({}, '{keep}')", units("1")));
        apply_all(&mut sides.here);
        sides.source.run(&format!("UPDATE product SET price = {price} WHERE id = 1"));
    }
    sides.here.fails("SELECT syncunit_undo(1)", "55000", "has got another base");
}

#[test]
fn scattered_updates_patch_the_pages_of_a_base_until_that_no_longer_pays() {
    let mut sides = syncunit_tests::Sides::new(
        "CREATE TABLE item (id int PRIMARY KEY, a text, b text); INSERT INTO item SELECT n, n, n FROM generate_series(2, 10000, 2) n",
    );
    sides.here.run("SELECT syncunit_add_entity('item', source => 'design'); SELECT syncunit_compare()");
    let (mut admin, pages) =
        (sides.here.superuser(), "SELECT string_agg(xmin::text, ' ') FROM syncunit.base_page");
    let before = admin.value(pages);
    for round in 0..20 {
        sides.source.run(&format!(
            "UPDATE item SET a = 'theirs' WHERE id % 200 = {even}; DELETE FROM item WHERE id % 400 = 100 + {even};
             INSERT INTO item SELECT n + {even}, 'new' FROM generate_series(1, 9999, 400) n",
            even = 2 * round
        ));
        sides.here.run(&format!("UPDATE item SET b = 'ours' WHERE id % 1000 = {}", 2 * round));
        assert_eq!(
            sides.here.value("SELECT inserts, deletes, skipped FROM syncunit_sync('item')"),
            "25|25|0"
        );
        assert!(round > 1 || admin.value(pages) == before);
    }
    assert_ne!(admin.value(pages), before);
    sides.here.run("SELECT syncunit_undo(20)");
    let changed = "SELECT changed, count(*) FROM syncunit_compare() GROUP BY 1 ORDER BY 1";
    assert_eq!(sides.here.rows(changed), ["both|10", "here|190", "there|90"]);
}

#[test]
fn a_compare_of_a_large_instance_forgets_the_rows_that_both_sides_have_deleted_from_its_end() {
    let mut sides = syncunit_tests::Sides::new(
        "CREATE TABLE book (id int PRIMARY KEY); CREATE TABLE page (book int REFERENCES book, n int, PRIMARY KEY (book, n));
         INSERT INTO book VALUES (1), (2); INSERT INTO page SELECT id, n FROM book, generate_series(1, 5000) n",
    );
    sides.here.run("SELECT syncunit_add_entity('book', source => 'design'); SELECT syncunit_compare()");
    sides.both("DELETE FROM page WHERE book = 1 AND n > 2500");
    let compare = "SELECT status, changed FROM syncunit_compare('book', keys => '[{\"id\": 1}]')";
    assert_eq!(sides.here.rows(compare), [""; 0]);
    sides.source.run("INSERT INTO page VALUES (1, 4999)");
    assert_eq!(sides.here.rows(compare), ["ready|there"]);
}

#[test]
fn a_few_changes_read_a_few_pages_of_a_base_that_is_newer_than_the_statistics() {
    let mut sides = Sides::new(
        "CREATE TABLE t (id int PRIMARY KEY, note text); INSERT INTO t SELECT n, md5(n::text) FROM generate_series(1, 60000) n",
    );
    let mut admin = sides.here.superuser();
    sides.here.run("SELECT syncunit_add_entity('t', 'design'); SELECT syncunit_compare(); SELECT syncunit_set_entity('t', local_edits => 'ignore')");
    admin.run("VACUUM (TRUNCATE false) syncunit.base_page");
    sides.here.run("SELECT syncunit_set_entity('t', local_edits => '')");
    sides.here.run("SELECT syncunit_compare()");
    sides.source.run("UPDATE t SET note = '' WHERE id % 20000 = 0");
    let pages: u32 = admin.value("SELECT count(*) FROM syncunit.base_page").parse().unwrap();
    let read = "SELECT pg_stat_get_xact_tuples_returned('syncunit.base_page'::regclass) + pg_stat_get_xact_tuples_returned('syncunit.base_page_pkey'::regclass)";
    let read: u32 = sides
        .here
        .session()
        .value(&format!("DO $$ BEGIN PERFORM syncunit_compare(); END $$; {read}"))
        .parse()
        .unwrap();
    assert!(pages > 200 && (3..30).contains(&read), "{read} of {pages}");
}
