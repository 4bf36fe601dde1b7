//! Columns that every write moves.

use syncunit_tests::Sides;

use super::{NONE, apply_all, compared, edit};

fn pages() -> Sides {
    let mut sides = Sides::new(
        "CREATE TABLE page (id int PRIMARY KEY, title text, body text, lock_version int, updated_at timestamptz);
         INSERT INTO page SELECT n, 't', 'b', 1, '2020-01-01' FROM generate_series(1, 2) n",
    );
    sides.here.run("SELECT syncunit_add_entity('page', 'design'); SELECT syncunit_compare()");
    edit(
        &mut sides,
        "UPDATE page SET title = CASE id WHEN 1 THEN 'ours' ELSE title END, lock_version = 7, updated_at = '2999-01-01'",
        "UPDATE page SET body = 'theirs', lock_version = 2, updated_at = '2021-01-01' WHERE id = 1",
    );
    sides
}

#[test]
fn a_conflict_on_such_a_column_alone_hints_at_the_option() {
    let mut sides = pages();
    let reason = sides.here.value("SELECT reason FROM syncunit_compare() WHERE status = 'blocked'");
    assert!(reason.contains("belongs in the table's stamps"), "{reason}");
    sides.here.fails(
        "SELECT syncunit_set_table('page', 'page', stamps => '{title}')",
        "22023",
        "cannot be a stamp",
    );
    sides.here.fails("SELECT syncunit_set_table('page', 'page', stamps => '{id}')", "22023", "key");
}

#[test]
fn a_stamp_never_differs_and_every_write_moves_it_on() {
    let mut sides = pages();
    sides.here.run("SELECT syncunit_set_table('page', 'page', stamps => '{lock_version, updated_at}')");
    sides.source.run("INSERT INTO page VALUES (3, 'new', 'b', 5, '2022-01-01')");
    assert_eq!(compared(&mut sides), ["1 update ready both", "3 insert ready there"]);
    let stamps =
        "SELECT title, body, lock_version, updated_at > '2999-01-01' FROM page WHERE id <> 2 ORDER BY id";
    let apply = apply_all(&mut sides.here);
    assert_eq!(sides.here.rows(stamps), ["ours|theirs|8|t", "new|b|5|f"]);
    sides.here.run(&format!("SELECT syncunit_undo({apply})"));
    assert_eq!(sides.here.rows(stamps), ["ours|b|9|t"]);
    let script =
        sides.here.rows("SELECT syncunit_script(array_agg(unit_id)) FROM syncunit_compare()").join("\n");
    sides.here.run(&script);
    assert_eq!(sides.here.rows(stamps), ["ours|theirs|10|t", "new|b|5|f"]);

    sides.source.run("UPDATE page SET title = 'ours' WHERE id = 1");
    assert_eq!(compared(&mut sides), NONE);
    sides.here.run("SELECT syncunit_import_config(syncunit_export_config('*')); ALTER TABLE page RENAME lock_version TO edition");
    sides.source.run("ALTER TABLE page RENAME lock_version TO edition");
    assert_eq!(compared(&mut sides), NONE);
}
