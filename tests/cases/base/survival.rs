//! The base through a dump, schema changes, a changed set-up and a source that is cloned anew.

use syncunit_tests::{Cluster, Sides, scratch, succeed};

use super::{apply_all, compared, edit, products, shop, units_of};
use crate::backups::{add_role, restore, tool};

const VERDICTS: [&str; 3] = ["1 update ready there", "2 update kept here", "3 update blocked both"];

fn edited_shop() -> Sides {
    let mut sides = shop();
    edit(
        &mut sides,
        "UPDATE product SET price = 10 WHERE id IN (2, 3)",
        "UPDATE product SET price = 20 WHERE id IN (1, 3)",
    );
    sides
}

#[test]
fn a_dump_and_restore() {
    let (sides, elsewhere) = (edited_shop(), Cluster::new(""));
    add_role(elsewhere.server, &sides.here.role);
    assert_eq!(units_of(&mut restore(&sides.here, elsewhere.server, "custom", ""), "compare()"), VERDICTS);
}

#[test]
fn schema_changes_and_a_changed_set_up() {
    for (both, here) in [
        ("ALTER TABLE product RENAME price TO cost", ""),
        ("ALTER TABLE product ALTER price TYPE bigint, ALTER name TYPE varchar(20)", ""),
        ("ALTER TABLE product ALTER price TYPE numeric(9, 2)", ""),
        (
            "ALTER TABLE variant DROP CONSTRAINT variant_product_fkey; ALTER TABLE product ALTER id TYPE numeric",
            "",
        ),
        ("ALTER TABLE product ADD colour text DEFAULT 'red', DROP is_public", ""),
        ("ALTER TABLE product RENAME TO article; CLUSTER article USING product_pkey", ""),
        ("", "SELECT syncunit_set_table('product', 'product', filter => 'id < 5')"),
        ("", "SELECT syncunit_set_table('product', 'product', ignore => '{is_public}')"),
        ("", "SELECT syncunit_map_column('product', 'product', 'name', 'lower(name)')"),
        ("", "SELECT syncunit_import_config(syncunit_export_config('*'))"),
    ] {
        let mut sides = edited_shop();
        sides.both(both);
        sides.here.run(here);
        for _ in 0..2 {
            assert_eq!(compared(&mut sides), VERDICTS, "{both}{here}");
        }
    }
}

#[test]
fn another_key() {
    let mut sides = edited_shop();
    sides.here.run("SELECT syncunit_set_table('product', 'product', key => '{name}')");
    assert_eq!(compared(&mut sides), VERDICTS.map(|verdict| format!("p{verdict}")));
}

#[test]
fn a_new_column_and_a_new_formula_are_changes_of_the_source() {
    let mut sides = shop();
    sides.both("ALTER TABLE product ADD colour text");
    edit(
        &mut sides,
        "UPDATE product SET colour = 'ours' WHERE id = 2",
        "UPDATE product SET colour = 'red' WHERE id = 1",
    );
    assert_eq!(compared(&mut sides), VERDICTS[..2]);
    sides.here.run(
        "SELECT syncunit_map_column('product', 'product', 'price', 'price * 2'); SELECT syncunit_sync('*')",
    );
    assert_eq!(products(&mut sides, "1, 2"), ["1|p1|2|t|red", "2|p2|4|t|ours"]);
}

#[test]
fn what_comes_into_sight_and_differs_is_unknown() {
    let mut sides = shop();
    sides.here.run("SELECT syncunit_set_table('product', 'product', filter => 'id < 20', ignore => '{name}'); SELECT syncunit_compare()");
    sides.here.run("INSERT INTO product (id) VALUES (20); UPDATE product SET name = 'ours' WHERE id = 1; SELECT syncunit_compare()");
    sides.here.run("SELECT syncunit_set_table('product', 'product', filter => '', ignore => '{}')");
    assert_eq!(compared(&mut sides), ["1 update warning unknown", "20 delete warning unknown"]);
}

/// Points the foreign server at a copy of the destination or of the source.
fn clone(sides: &mut Sides, is_of_destination: bool) {
    let from = if is_of_destination { &sides.here } else { &sides.source };
    let copy = restore(from, sides.source.server, "custom", "");

    sides.here.superuser().run(&format!("ALTER SERVER design OPTIONS (SET dbname '{}')", copy.name));
    sides.source = copy;
}

#[test]
fn nothing_is_applied_from_a_fresh_clone_until_someone_says_that_it_is_one() {
    let mut sides = edited_shop();
    clone(&mut sides, true);
    // Production goes on, and takes back its edit. By the old base, the clone's copy of that edit would be a change.
    edit(&mut sides, "UPDATE product SET price = 2 WHERE id = 2", "");
    assert!(
        sides
            .here
            .value("SELECT error FROM syncunit_sync('*')")
            .contains("syncunit_set_base('product', 'clone')")
    );
    assert_eq!(compared(&mut sides), ["2 update blocked unknown"]);
    sides.here.run("SELECT syncunit_set_base('product', 'unknown')");
    assert_eq!(compared(&mut sides), ["2 update warning unknown"]);
    sides.here.run("SELECT syncunit_set_base('product', 'there')");
    sides.source.run("UPDATE product SET price = 30 WHERE id = 3");
    assert_eq!(compared(&mut sides), ["2 update kept here", "3 update ready there"]);
}

#[test]
fn a_source_that_has_only_moved_keeps_its_base() {
    let mut sides = edited_shop();
    clone(&mut sides, false);
    assert!(compared(&mut sides).iter().all(|unit| unit.ends_with("blocked unknown")));
    apply_all(&mut sides.here);
    assert_eq!(products(&mut sides, "1"), ["1|p1|1|t"]);
    sides.here.run("SELECT syncunit_set_base('product', 'same')");
    assert_eq!(compared(&mut sides), VERDICTS);
}

#[test]
fn a_clone_that_is_restored_into_the_old_database_is_noticed_too() {
    let mut sides = edited_shop();
    // An older source cannot take the destination's dump.
    if sides.source.version() != sides.here.version() {
        return syncunit_tests::skip("a source of the destination's version");
    }
    sides.source.superuser().run("DROP EXTENSION syncunit; DROP TABLE variant, product");
    let file = scratch("dump");
    succeed(tool("pg_dump", sides.here.server, &sides.here.name).arg("-f").arg(&file));
    succeed(tool("psql", sides.source.server, &sides.source.name).args(["-Xq", "-f"]).arg(&file));
    sides.here.run("UPDATE product SET price = 2 WHERE id = 2");
    assert_eq!(compared(&mut sides), ["2 update blocked unknown"]);
}

#[test]
fn a_new_column_starts_with_the_value_that_its_rows_got() {
    let unknown = ["1 update warning unknown", "2 update warning unknown"];
    for (migration, expected) in [
        ("ADD state text; ALTER TABLE product ALTER state SET DEFAULT 'x'", &VERDICTS[..2]),
        ("ADD state text DEFAULT 'y'; ALTER TABLE product ALTER state SET DEFAULT 'x'", &VERDICTS[..2]),
        ("ADD state text DEFAULT 'y'; ALTER TABLE product ALTER state DROP DEFAULT", &VERDICTS[..2]),
        ("ADD state text DEFAULT 'y'; CLUSTER product USING product_pkey", &unknown),
    ] {
        let mut sides = shop();
        sides.both(&format!("ALTER TABLE product {migration}"));
        edit(
            &mut sides,
            "UPDATE product SET state = 'x' WHERE id = 2",
            "UPDATE product SET state = 'x' WHERE id = 1",
        );
        assert_eq!(compared(&mut sides), expected, "{migration}");
    }

    // Production is migrated first, and a column that is dropped and added again is a new one.
    let mut sides = shop();
    sides.here.run("ALTER TABLE product ADD state text, DROP name, ADD name text; SELECT syncunit_set_entity('product', label => ''); SELECT syncunit_compare()");
    sides.source.run("ALTER TABLE product ADD state text DEFAULT 'x'");
    assert_eq!(sides.here.value("SELECT updates, skipped FROM syncunit_sync('*')"), "9|0");
    sides.assert_equal();
}

#[test]
fn a_key_of_another_kind_leaves_the_differences_unknown() {
    let mut sides = Sides::new("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3)");
    sides.register_all();
    compared(&mut sides);
    edit(&mut sides, "INSERT INTO t VALUES (4)", "DELETE FROM t WHERE id = 2");
    sides.both("ALTER TABLE t ALTER id TYPE text");
    assert_eq!(compared(&mut sides), ["2 delete warning unknown", "4 delete warning unknown"]);
}

#[test]
fn switching_inserts_off_and_on_keeps_a_delete_and_being_a_mirror_drops_the_base() {
    let mut sides = shop();
    sides.here.run(
        "DELETE FROM product WHERE id = 1; SELECT syncunit_set_table('product', 'product', inserts => false)",
    );
    assert!(compared(&mut sides).is_empty());
    sides.here.run("SELECT syncunit_set_table('product', 'product', inserts => true)");
    assert_eq!(compared(&mut sides), ["1 insert kept here"]);
    sides.here.run("SELECT syncunit_set_table('product', 'product', inserts => false, deletes => false)");
    assert_eq!(sides.here.superuser().value("SELECT count(*) FROM syncunit.base"), "0");
}

#[test]
fn what_becomes_of_another_entity_is_no_sign_of_a_clone() {
    let mut sides = shop();
    sides.both("CREATE TABLE other (id int PRIMARY KEY)");
    sides.here.run("SELECT syncunit_add_entity('other', 'design'); SELECT syncunit_compare()");
    clone(&mut sides, true);
    sides.here.run("SELECT syncunit_set_base('*', 'there'); SELECT syncunit_remove_entity('other')");
    sides.source.run("UPDATE product SET price = 20 WHERE id = 1");
    assert_eq!(compared(&mut sides), VERDICTS[..1]);
}
