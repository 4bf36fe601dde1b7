//! Labels in place of ids, and what a unit leaves behind at the source.

use syncunit_tests::Sides;

use super::{compared, units};

fn shop() -> Sides {
    let mut sides = Sides::new(
        "CREATE TABLE category (id int PRIMARY KEY, name text); CREATE TABLE product (id int PRIMARY KEY, name text, category_id int REFERENCES category);
         INSERT INTO category VALUES (7, 'Novels'), (8, 'Poems'); INSERT INTO product VALUES (1, 'Odes', 7), (2, 'Dune', 7)",
    );
    sides.here.run("SELECT syncunit_add_entity(name, 'design', label => 'name') FROM unnest('{category, product}'::text[]) name; SELECT syncunit_compare()");
    sides
}

#[test]
fn a_referenced_row_is_shown_by_its_label_to_those_who_may_read_it() {
    let mut sides = shop();
    sides.source.run(
        "UPDATE category SET name = 'Poetry' WHERE id = 8; INSERT INTO category VALUES (9, '<b>Space');
         UPDATE product SET category_id = id + 7",
    );
    compared(&mut sides);
    let ids = sides.here.value(&format!("SELECT {}", units("entity = 'product'")));
    let diff = format!(
        "SELECT old_value, old_label, new_value, new_label FROM syncunit_diff('{ids}') WHERE column_name = 'category_id' ORDER BY 3"
    );
    assert_eq!(sides.here.rows(&diff), ["7|Novels|8|Poems", "7|Novels|9|<b>Space"]);
    let reason = "SELECT reason FROM syncunit.unit WHERE label = 'Odes'";
    assert!(sides.here.value(reason).starts_with("product (1) references category \"Poems\" (8) by"));
    let page = sides.here.rows("SELECT syncunit_report(syncunit_last_run())").concat();
    assert!(page.contains("Novels") && !page.contains("<b>Space"));

    let mut reader = sides.new_role("reader");
    let role = reader.role.clone();
    sides
        .here
        .superuser()
        .run(&format!("SELECT syncunit_grant('{role}', 'read'); GRANT SELECT ON product TO {role}"));
    assert!(reader.value(reason).starts_with("product (1) references category (8) by"));
    reader.fails(&diff, "42501", "category");
}

#[test]
fn a_pending_migration_shows_on_the_units_that_it_touches() {
    let mut sides = shop();
    sides.source.run(
        "CREATE TABLE picture (product_id int REFERENCES product); INSERT INTO product VALUES (3, 'Emma'), (4, 'Ulysses'); INSERT INTO picture VALUES (3);
         ALTER TABLE category ADD colour text; UPDATE category SET name = 'Poetry', colour = 'red' WHERE id = 8",
    );
    assert_eq!(
        sides.here.rows("SELECT label, status, reason FROM syncunit_compare() ORDER BY 1"),
        [
            "Emma|warning|product (3) leaves behind its rows in table picture, which only the source has",
            "Poetry|warning|category (8) leaves behind what only the source has a column for: colour",
            "Ulysses|ready|"
        ]
    );
    sides.here.run("CREATE TABLE picture (product_id int); SELECT syncunit_set_table('category', 'category', ignore => '{colour}')");
    assert_eq!(compared(&mut sides), ["Poetry update ready", "Emma insert ready", "Ulysses insert ready"]);
}
