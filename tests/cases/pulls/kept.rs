//! Child rows stay with a parent that `deletes => false` keeps, and stay away with one that `inserts => false` passes over.

use syncunit_tests::Sides;

use crate::capture;

/// A tier's row does not hold its product's key, and a tag has no key at all.
const SHOP: &str = "
    CREATE TABLE product (id int PRIMARY KEY, code text NOT NULL UNIQUE);
    CREATE TABLE price (id int PRIMARY KEY, product int REFERENCES product);
    CREATE TABLE tier (price int REFERENCES price, n int, PRIMARY KEY (price, n));
    CREATE TABLE tag (code text REFERENCES product (code), word text);
    INSERT INTO product VALUES (1, 'a'); INSERT INTO price VALUES (10, 1); INSERT INTO tier VALUES (10, 1)";
const NEW_INSTANCE: &str = "
    INSERT INTO product VALUES (2, 'b'); INSERT INTO price VALUES (20, 2), (21, 2);
    INSERT INTO tier VALUES (20, 1), (20, 2), (21, 1); INSERT INTO tag VALUES ('b', 'new'), ('b', 'new')";
const NEW_CHILDREN: &str = "
    INSERT INTO price VALUES (30, 1); INSERT INTO tier VALUES (10, 2), (30, 1); INSERT INTO tag VALUES ('a', 'old')";
const KEPT: &str =
    "SELECT table_name::text, kept FROM syncunit.run_table WHERE run_id = syncunit_last_run() ORDER BY 1";

fn shop(table: &str, option: &str) -> Sides {
    let mut sides = Sides::new(SHOP);
    sides.here.run(&format!(
        "SELECT syncunit_add_entity('product', 'design', children => '{{price, tier, tag}}');
         SELECT syncunit_set_table('product', '{table}', {option} => false)"
    ));
    sides
}

/// A verify must find the same.
#[track_caller]
fn found(sides: &mut Sides) -> Vec<String> {
    sides.assert_methods_agree();
    capture::found(sides)
}

#[test]
fn a_kept_instance_stays_whole() {
    let mut sides = shop("product", "deletes");
    sides.here.run(NEW_INSTANCE);
    assert_eq!(found(&mut sides), [""; 0]);
    assert_eq!(sides.here.rows(KEPT), ["price|2", "product|1", "tag|2", "tier|3"]);
    assert_eq!(sides.here.rows("SELECT key FROM syncunit_compare('product', '{\"id\": 2}')"), [""; 0]);

    sides.here.run(NEW_CHILDREN);
    assert_eq!(
        found(&mut sides),
        ["price delete 30", "tag delete a,old", "tier delete 2,10", "tier delete 1,30"]
    );
    assert_eq!(
        sides.here.value("SELECT deletes, keys FROM syncunit_verify(max_keys => 1, recheck => '0') WHERE table_name = 'price'::regclass"),
        r#"1|[{"id": 30}]"#
    );
    sides.sync();
    sides.source.run(NEW_INSTANCE);
    sides.assert_in_sync();
}

#[test]
fn a_kept_child_row_keeps_its_own_children() {
    let mut sides = shop("price", "deletes");
    sides.here.run(NEW_CHILDREN);
    assert_eq!(found(&mut sides), ["tag delete a,old", "tier delete 2,10"]);
}

#[test]
fn a_row_that_the_source_moved_out_of_a_kept_instance_follows_the_source() {
    let mut sides = shop("product", "deletes");
    sides.here.run(NEW_INSTANCE);
    sides.source.run("INSERT INTO price VALUES (20, 1); INSERT INTO tier VALUES (20, 1)");
    assert_eq!(found(&mut sides), ["price update 20", "tier delete 2,20"]);
    sides.here.run("SELECT syncunit_compare('product', '{\"id\": 2}')");
    assert_eq!(sides.changes(), ["price update 20", "tier delete 2,20"]);
}

#[test]
fn the_log_keeps_an_instance_whole_for_as_long_as_the_source_lacks_it() {
    let mut sides = shop("product", "deletes");
    sides
        .here
        .run("SELECT syncunit_set_entity('product', children => '{price, tier}', local_edits => 'ignore')");
    sides.here.run(NEW_INSTANCE);
    capture::start(&mut sides, "trigger");
    sides.here.run("INSERT INTO tier VALUES (21, 2)");
    assert_eq!(capture::by_log(&mut sides), [""; 0]);
    sides.source.run("INSERT INTO product VALUES (2, 'b'); INSERT INTO price VALUES (20, 2); INSERT INTO tier VALUES (20, 1), (20, 2)");
    assert_eq!(capture::by_log(&mut sides), ["price delete 21", "tier delete 1,21", "tier delete 2,21"]);
}

#[test]
fn nothing_comes_of_an_instance_that_is_passed_over() {
    let mut sides = shop("product", "inserts");
    sides.source.run(NEW_INSTANCE);
    assert_eq!(found(&mut sides), [""; 0]);
    sides.source.run(NEW_CHILDREN);
    assert_eq!(
        found(&mut sides),
        ["price insert 30", "tag insert a,old", "tier insert 2,10", "tier insert 1,30"]
    );
    sides.sync();
    // Here an update brings the value by which the new row finds its parent.
    sides.source.run("DELETE FROM tag WHERE code = 'a'; UPDATE product SET code = 'c' WHERE id = 1; INSERT INTO tag VALUES ('c', 'x')");
    sides.sync();
    sides.here.run(NEW_INSTANCE);
    sides.assert_in_sync();
}

#[test]
fn child_rows_follow_a_parent_that_has_a_local_id() {
    let mut sides = Sides::new(
        "CREATE TABLE product (id serial PRIMARY KEY, code text NOT NULL UNIQUE);
         CREATE TABLE price (product int REFERENCES product, n int, PRIMARY KEY (product, n))",
    );
    sides.here.run(
        "SELECT syncunit_add_entity('product', 'design');
         SELECT syncunit_set_table('product', 'product', key => '{code}', local_id => 'id', deletes => false, inserts => false);
         INSERT INTO product (code) VALUES ('both'), ('here'); INSERT INTO price VALUES (1, 1), (2, 1)",
    );
    sides.source.run(
        "INSERT INTO product (code) VALUES ('there'), ('both'); INSERT INTO price VALUES (1, 1), (2, 2)",
    );
    assert_eq!(found(&mut sides), ["price delete 1,1", "price insert 2,1"]);
}
