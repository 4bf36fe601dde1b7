//! A second pair of eyes.

use syncunit_tests::{Database, Sides};

const PRICES: &str = "SELECT string_agg(concat_ws(' ', id, price), ', ' ORDER BY id) FROM product";

/// Products need one approval, and so do the categories that they may pull.
fn shop() -> (Sides, Database) {
    let mut sides = Sides::new(
        "CREATE TABLE category (id int PRIMARY KEY, name text);
         CREATE TABLE product (id int PRIMARY KEY, category_id int REFERENCES category, price int);
         INSERT INTO category VALUES (1, 'Books'); INSERT INTO product VALUES (1, 1, 10), (2, 1, 20)",
    );
    sides.here.run(
        "SELECT syncunit_add_entity(name, 'design', children => '{}') FROM unnest('{category,product}'::text[]) name;
         SELECT syncunit_set_entity(entity, approvals => 1) FROM syncunit.entity",
    );
    sides.compare();
    let approver = reviewer(&mut sides, "first", "approve");
    (sides, approver)
}

fn reviewer(sides: &mut Sides, name: &str, access: &str) -> Database {
    let reviewer = sides.new_role(name);
    sides.here.run(&format!("GRANT SELECT ON category, product TO {}", reviewer.role));
    sides.here.superuser().run(&format!("SELECT syncunit_grant('{}', '{access}')", reviewer.role));
    reviewer
}

#[track_caller]
fn assert_denied(role: &mut Database, call: &str) {
    assert!(role.try_table(call).unwrap_err().message().starts_with("permission denied for function"));
}

/// The units of one instance in the last run.
fn unit(entity: &str, id: u32) -> String {
    format!(
        "ARRAY(SELECT unit_id FROM syncunit.unit WHERE run_id = (SELECT max(run_id) FROM syncunit.run) AND (entity, key ->> 'id') = ('{entity}', '{id}'))"
    )
}

#[test]
fn no_way_of_applying_goes_without_another_role_s_yes() {
    let (mut sides, mut approver) = shop();
    sides.source.run("UPDATE product SET price = price + 1");
    assert!(sides.here.value("SELECT error FROM syncunit_sync('product')").contains("is not approved"));
    sides.here.fails("CALL syncunit_sync_job('product', bulk => true)", "P0001", "could not sync");
    let (first, all) = (unit("product", 1), sides.compare());
    sides.here.run(&format!("SELECT syncunit_approve({all})"));
    for call in ["apply", "script"] {
        sides.here.fails(&format!("SELECT syncunit_{call}({first})"), "42501", "is not approved");
    }
    approver.run(&format!("SELECT syncunit_approve({first}, 'Checked')"));
    assert_denied(&mut approver, &format!("SELECT syncunit_apply({first})"));
    sides.here.fails(
        &format!("SELECT syncunit_apply({all}, on_blocked => 'skip')"),
        "42501",
        "is not approved",
    );
    for option in ["on_blocked => 'cascade'", "on_blocked => 'partial'", "on_stale => 'overwrite'"] {
        sides.here.fails(&format!("SELECT syncunit_apply({first}, {option})"), "42501", "needs approvals");
    }
    assert_eq!(sides.here.value(PRICES), "1 10, 2 20");

    assert!(sides.here.rows(&format!("SELECT syncunit_script({first})")).concat().contains("UPDATE"));
    let apply =
        sides.here.value(&format!("SELECT apply_id FROM syncunit_apply({first}, comment => 'Release 4 ')"));
    assert_eq!(sides.here.value(PRICES), "1 11, 2 20");
    sides.here.run(&format!(
        "SELECT syncunit_undo({apply}); SELECT syncunit_compare(); SELECT syncunit_purge(0, '0 s')"
    ));
    assert_eq!(sides.here.value(PRICES), "1 10, 2 20");
    assert_eq!(
        approver.rows("SELECT comment, jsonb_array_length(approvals), approvals #>> '{0,by}', approvals #>> '{0,comment}' FROM syncunit.apply ORDER BY apply_id"),
        [format!("Release 4 |1|{}|Checked", approver.role), "|0||".to_owned()]
    );
}

#[test]
fn an_approval_covers_what_its_units_pull_and_no_more() {
    let (mut sides, mut approver) = shop();
    sides.source.run(
        "INSERT INTO category VALUES (2, 'Films'), (3, 'Toys'); UPDATE product SET category_id = id + 1",
    );
    sides.here.run("SELECT syncunit_compare('product')");
    approver.run(&format!("SELECT syncunit_approve({})", unit("product", 1)));
    sides.here.fails(&format!("SELECT syncunit_apply({})", unit("category", 3)), "42501", "is not approved");
    sides.here.run(&format!("SELECT syncunit_apply({})", unit("product", 1)));

    // An entity that needs none cannot bring another's changes past theirs.
    sides.here.superuser().run("SELECT syncunit_set_entity('product', approvals => 0)");
    sides.here.fails(
        &format!("SELECT syncunit_apply({})", unit("product", 2)),
        "42501",
        "entity \"category\" needs",
    );
    assert_eq!(sides.here.rows("SELECT name FROM category ORDER BY id"), ["Books", "Films"]);
}

#[test]
fn an_approval_ends_with_another_choice_and_another_compare() {
    let (mut sides, mut approver) = shop();
    sides.source.run("UPDATE product SET price = price + 1, category_id = NULL");
    sides.here.run("UPDATE product SET price = 15 WHERE id = 1");
    let (first, second) = (unit("product", 1), unit("product", 2));
    let all = format!("'{}'", sides.here.value("SELECT array_agg(unit_id) FROM syncunit_compare()"));
    sides.here.run(&format!("SELECT syncunit_settle({first}, 'here')"));
    approver.run(&format!("SELECT syncunit_approve({all})"));
    sides.here.run(&format!("SELECT syncunit_settle({first}, 'there')"));
    assert_eq!(approver.rows("SELECT holds FROM syncunit.approval ORDER BY unit_id"), ["f", "t"]);
    sides.here.fails(&format!("SELECT syncunit_apply({first})"), "42501", "is not approved");
    sides.here.run(&format!("SELECT syncunit_apply({second})"));

    approver.run(&format!("SELECT syncunit_approve({first})"));
    sides.source.run("UPDATE product SET price = 99 WHERE id = 1");
    sides.here.run("SELECT syncunit_compare()");
    sides.here.run(&format!("SELECT syncunit_settle({first}, 'there')"));
    sides.here.fails(&format!("SELECT syncunit_apply({first})"), "42501", "is not approved");
    sides.here.run(&format!("SELECT syncunit_apply({all})"));
    assert_eq!(sides.here.value(PRICES), "1 11, 2 21");
}

#[test]
fn one_person_is_not_two_and_cannot_lower_the_number() {
    let (mut sides, mut approver) = shop();
    sides.here.run("SELECT syncunit_set_entity('product', approvals => 2)");
    sides.source.run("UPDATE product SET price = 11 WHERE id = 1");
    let (all, role) = (sides.compare(), sides.here.role.clone());
    let (approve, apply) =
        (format!("SELECT syncunit_approve({all})"), format!("SELECT syncunit_apply({all})"));
    let mut second = reviewer(&mut sides, "second", "approve");
    sides.here.superuser().run(&format!("GRANT {} TO {role}", second.role));
    sides.here.run(&format!("SET ROLE {}; {approve}; RESET ROLE", second.role));
    approver.run(&format!("{approve}; {approve}"));
    sides.here.fails(&apply, "42501", "It has 1 of the 2 approvals");
    for access in ["read", "source"] {
        assert_denied(&mut reviewer(&mut sides, access, access), &approve);
    }
    for lower in [
        "syncunit_set_entity('product', approvals => 1)",
        "syncunit_remove_entity('product')",
        "syncunit_import_config(syncunit_export_config('product') #- '{entities,0,approvals}')",
    ] {
        sides.here.fails(&format!("SELECT {lower}"), "42501", "to lower the approvals");
    }
    sides.here.run("SELECT syncunit_import_config(syncunit_export_config())");
    second.run(&approve);
    sides.here.run(&apply);
    assert_eq!(sides.here.value(PRICES), "1 11, 2 20");
}

#[test]
fn a_choice_needs_a_yes_too_and_one_of_a_dropped_role_is_none() {
    let (mut sides, mut approver) = shop();
    sides.source.run("UPDATE product SET price = 11 WHERE id = 1");
    sides.here.run("UPDATE product SET price = 15 WHERE id = 1; SELECT syncunit_compare()");
    let first = unit("product", 1);
    let (approve, apply) =
        (format!("SELECT syncunit_approve({first})"), format!("SELECT syncunit_apply({first})"));
    sides.here.run(&format!("SELECT syncunit_settle({first}, 'here')"));
    let mut leaver = reviewer(&mut sides, "leaver", "approve");
    leaver.run(&approve);
    sides
        .here
        .superuser()
        .run(&format!("SELECT syncunit_grant('{0}', 'none'); DROP OWNED BY {0}; DROP ROLE {0}", leaver.role));
    sides.here.fails(&apply, "42501", "is not approved");
    assert_eq!(approver.rows("SELECT holds FROM syncunit.approval"), ["f"]);
    approver.run(&approve);
    sides.here.run(&apply);
    assert_eq!(sides.here.rows("SELECT status FROM syncunit_compare()"), ["kept"]);
}

#[test]
fn an_undo_takes_a_release_back_and_writes_nothing_else() {
    let (mut sides, mut approver) = shop();
    sides.source.run("UPDATE product SET price = 11 WHERE id = 1");
    let all = sides.compare();
    approver.run(&format!("SELECT syncunit_approve({all})"));
    sides.here.run(&format!("SELECT syncunit_apply({all})"));
    for option in ["on_blocked => 'cascade'", "on_stale => 'overwrite'"] {
        sides.here.fails(&format!("SELECT syncunit_undo(1, {option})"), "42501", "needs approvals");
    }
    sides.here.run("SELECT syncunit_undo(1); SELECT syncunit_undo(2); SELECT syncunit_set_entity('product', approvals => 2); SELECT syncunit_undo(3)");
    sides.here.fails("SELECT syncunit_undo(4)", "42501", "is not approved");
    assert_eq!(sides.here.value(PRICES), "1 10, 2 20");
    assert_eq!(
        sides.here.rows("SELECT jsonb_array_length(approvals) FROM syncunit.apply ORDER BY apply_id"),
        ["1", "0", "1", "0"]
    );
}

#[test]
fn a_cascade_does_not_reach_another_owner_s_entity_that_needs_approvals() {
    let mut sides = Sides::new("CREATE TABLE product (id int PRIMARY KEY); INSERT INTO product VALUES (1)");
    let mut other = sides.new_role("other");
    sides.here.run(&format!(
        "CREATE TABLE offer (id int PRIMARY KEY REFERENCES product); INSERT INTO offer VALUES (1); GRANT ALL ON offer TO {};
         SELECT syncunit_add_entity('product', 'design', children => '{{}}')",
        other.role
    ));
    sides.here.superuser().run(&format!("SELECT syncunit_grant('{}')", other.role));
    other.run("SELECT syncunit_add_entity('offer'); SELECT syncunit_set_entity('offer', approvals => 1)");
    sides.source.run("DELETE FROM product");
    let all = sides.compare();
    sides.here.fails(
        &format!("SELECT syncunit_apply({all}, on_blocked => 'cascade')"),
        "42501",
        "entity \"offer\" needs approvals",
    );
    assert_eq!(sides.here.value("SELECT count(*) FROM offer"), "1");
}
