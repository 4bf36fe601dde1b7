//! Nodes, routes and ranges of keys.

use syncunit_tests::{Nodes, Sides};

use super::{NONE, PAIR, PROBLEMS, SET_UP, assert_everywhere, company, pair};

#[test]
fn each_node_draws_its_keys_from_its_own_range() {
    let mut nodes = company();
    let draw =
        "INSERT INTO customer DEFAULT VALUES RETURNING id; INSERT INTO sale DEFAULT VALUES RETURNING id";
    assert_eq!(
        nodes.all(draw)[..3],
        ["hq: 1 1", "north: 100000001 1000000000001", "south: 102000001 2000000000001"]
    );
    nodes.settle();
    assert_eq!(nodes.all(draw)[..2], ["hq: 2 2", "north: 100000002 1000000000002"]);
    assert_eq!(nodes.all(PROBLEMS), NONE);

    nodes["north"].run("SELECT setval('customer_id_seq', 101700000)");
    assert_eq!(
        nodes.all(PROBLEMS),
        [
            "north: sequence public.customer_id_seq of column \"id\" has used 84% of this node's range, and has 300000 keys left"
        ]
    );
    nodes.everywhere("ALTER TABLE customer ALTER id TYPE bigint");
    nodes.settle();
    assert_eq!(
        nodes.all("INSERT INTO customer DEFAULT VALUES RETURNING id")[..2],
        ["hq: 2147483648", "north: 1000000000001"]
    );
    nodes.settle();
    assert_everywhere(
        &mut nodes,
        "SELECT count(*), (SELECT count(*) FROM syncunit.conflict) FROM customer",
        "18|0",
    );
    assert_eq!(nodes.all(PROBLEMS), NONE);
}

#[test]
fn a_node_that_lists_only_its_ancestors_draws_from_no_other_node_s_range() {
    let mut nodes = Nodes::new("hq", SET_UP);
    nodes["hq"].run("SELECT syncunit_add_node(node, 'hq') FROM unnest('{a,b,c}'::text[]) node");
    let draw = "INSERT INTO customer (name) VALUES (current_database()) RETURNING id; INSERT INTO sale DEFAULT VALUES RETURNING id";
    let mut first_keys = |node: &str, server: &str| {
        let database = nodes.add(node, Some("hq"));
        database.run(&format!(
            "SELECT syncunit_add_node('hq', server => '{server}'), syncunit_add_node('{node}', 'hq'), syncunit_set_node('{node}'); {SET_UP}"
        ));
        let keys: Vec<i64> = database.rows(draw).iter().map(|key| key.parse().unwrap()).collect();
        database.run("SELECT syncunit_add_node('hq', server => 'up')");
        keys
    };
    // The first two cannot ask their parent.
    let [a, b, c] = [first_keys("a", ""), first_keys("b", ""), first_keys("c", "up")];
    assert!(a[0] != b[0] && a[1] != b[1], "{a:?} {b:?}");
    assert!([a, b].iter().all(|keys| keys[0] > 2_100_000_000 && keys[1] > 9_001_000_000_000_000));
    assert_eq!(c, [104_000_001, 3_000_000_000_001]);
    nodes.settle();
    assert_everywhere(&mut nodes, "SELECT count(DISTINCT name) FROM customer", "3");
    assert_eq!(nodes["b"].rows(draw), ["102000001", "2000000000001"]);
    assert_eq!(nodes.all(PROBLEMS), NONE);
}

#[test]
fn a_sequence_is_free_again_once_its_table_does_not_travel() {
    let capped = "SELECT sequencename FROM pg_sequences WHERE schemaname = 'public'
                  AND (min_value > 1 OR max_value NOT IN (2147483647, 9223372036854775807)) ORDER BY 1";
    let mut nodes = pair();
    nodes.everywhere(
        "INSERT INTO sale DEFAULT VALUES; SELECT syncunit_remove_route('customer'), syncunit_remove_entity('transfer');
         SELECT syncunit_set_table('product', 'product', sequences => false); SELECT syncunit_route('product', 'down')",
    );
    assert_eq!(nodes.all(capped), ["hq: sale_id_seq", "shop: sale_id_seq"]);
    nodes["shop"].run("SELECT syncunit_remove_node('shop')");
    nodes["hq"].superuser().run("DROP EXTENSION IF EXISTS another /* than syncunit */");
    nodes["hq"].run("SELECT syncunit_export('shop')");
    assert_eq!(nodes.all(capped), ["hq: sale_id_seq"]);
    nodes["hq"].superuser().run("DROP EXTENSION syncunit");
    assert_eq!(nodes.all(capped), NONE);
    assert_eq!(nodes.all("INSERT INTO sale DEFAULT VALUES RETURNING id"), ["hq: 2", "shop: 1000000000002"]);
}

#[test]
fn the_same_calls_again_are_harmless_and_others_are_refused() {
    let mut nodes = pair();
    nodes["shop"].run("INSERT INTO customer (name) VALUES ('a')");
    nodes.everywhere("SELECT syncunit_add_node('hq'), syncunit_add_node(' Shop', 'HQ'), syncunit_route('customer', 'both')");
    nodes["shop"].run("SELECT syncunit_set_node('shop'); INSERT INTO customer (name) VALUES ('b')");
    nodes.settle();
    assert_everywhere(&mut nodes, "SELECT id FROM customer ORDER BY 1", "100000001 100000002");

    nodes["hq"].run("SELECT syncunit_add_node('kiosk', 'shop'); CREATE TABLE bag (a int); SELECT syncunit_add_entity('bag')");
    for (call, state, text) in [
        ("add_node('other')", "42710", "has a root already"),
        ("add_node('x', 'shoq')", "42704", "\"shop\""),
        ("add_node('kiosk', 'hq')", "42710", "is below \"shop\""),
        ("add_node(' ', 'hq')", "22023", "invalid name"),
        ("add_node('shop', server => 'nowhere')", "42704", "nowhere"),
        ("set_node('shop')", "55000", "this database is node \"hq\""),
        ("remove_node('shop')", "2BP01", "has nodes below it"),
        ("route('sale', 'sideways')", "22023", "invalid value for direction"),
        ("remove_route('bag')", "42704", "entity \"bag\" has no route"),
        ("route('sale', 'up', 'shop')", "42703", "column \"shop\""),
        ("route('sale', 'up', max_deletes => -2)", "22023", "invalid value for max_deletes"),
        ("route('bag', 'up')", "0A000", "has no primary key"),
        ("set_table('sale', 'sale', filter => 'id > 0')", "0A000", "has a filter"),
        ("set_table('transfer', 'transfer', ignore => '{shop}')", "0A000", "node_column \"shop\""),
        ("compare('sale')", "22023", "entity \"sale\" has no source"),
    ] {
        nodes["hq"].fails(&format!("SELECT syncunit_{call}"), state, text);
    }
    nodes["hq"].run("INSERT INTO transfer (shop) VALUES ('Shop'); SELECT syncunit_export('shop')");
    assert_eq!(
        nodes["hq"].rows(PROBLEMS),
        [
            "the entity has neither a source nor a route",
            "rows are addressed to no node of the tree: 1 to \"Shop\""
        ]
    );
}

#[test]
fn what_is_removed_leaves_nothing_behind() {
    let mut nodes = company();
    nodes["hq"].run("INSERT INTO customer VALUES (1, 'a'); SELECT syncunit_remove_node('bergen')");
    nodes.exchange("north");
    assert_eq!(nodes["north"].rows("SELECT node FROM syncunit.neighbour ORDER BY 1"), ["hq", "oslo"]);
    nodes["bergen"].fails("CALL syncunit_exchange('north')", "55000", "not a neighbour of \"north\"");

    nodes["north"].run("SELECT syncunit_remove_entity('customer'), syncunit_remove_route('sale'); DROP TABLE product CASCADE; SELECT syncunit_export('hq')");
    assert_eq!(
        nodes["north"].rows(
            "SELECT DISTINCT tgrelid::regclass::text FROM pg_trigger WHERE tgname ~ '^syncunit' ORDER BY 1"
        ),
        ["line", "transfer"]
    );
    nodes["north"].run("SELECT syncunit_remove_node('north')");
    let tables = "tree node route routed_table link routed_row outgoing incoming log".split(' ');
    tables.for_each(|table| {
        assert_eq!(nodes["north"].superuser().rows(&format!("TABLE syncunit.{table}")), NONE, "{table}")
    });
    assert_eq!(
        nodes["north"].value(
            "SELECT count(*), (SELECT count(*) FROM customer) FROM pg_trigger WHERE tgname ~ '^syncunit'"
        ),
        "0|1"
    );
}

#[test]
fn a_root_passes_on_what_it_syncs_from_a_source() {
    let tables = "CREATE TABLE product (id int PRIMARY KEY, name text); CREATE TABLE sale (id int PRIMARY KEY, product int REFERENCES product);";
    let mut nodes = Nodes::new(
        PAIR,
        &format!(
            "{tables} SELECT syncunit_add_schema('public'), syncunit_route('product', 'down'), syncunit_route('sale', 'up') LIMIT 1"
        ),
    );
    nodes["hq"].run(
        "CREATE SCHEMA draft CREATE TABLE product (id int, name text); INSERT INTO draft.product VALUES (1, 'tea'), (2, 'jam');
         SELECT syncunit_set_entity('product', source_schema => 'draft'), syncunit_capture()",
    );
    let sync = "SELECT entity, inserts, deletes, skipped, error FROM syncunit_sync('*', max_deletes => 9)";
    assert_eq!(nodes["hq"].value(sync), "product|2|0|0|");
    nodes.settle();
    nodes["shop"].run("INSERT INTO sale VALUES (1, 1)");
    nodes.settle();
    // To that source, a sale is a production row.
    nodes["hq"].run("DELETE FROM draft.product");
    assert_eq!(nodes["hq"].value(sync), "product|0|1|1|");
    nodes.settle();
    assert_everywhere(&mut nodes, "SELECT name FROM product", "tea");
}

#[test]
fn a_release_goes_to_an_entity_without_a_source() {
    let table = "CREATE TABLE product (id int PRIMARY KEY)";
    let (mut test, mut live) = (Sides::new(table), Sides::new(table));
    test.source.run("INSERT INTO product VALUES (1)");
    test.register_all();
    let units = test.compare();
    let bundle = test.here.value(&format!("SELECT quote_literal(syncunit_export_units({units}))"));
    live.here.run("SELECT syncunit_add_entity('product')");
    live.here.fails(&format!("SELECT syncunit_import({bundle})"), "22023", "is a release");
    live.here.run(&format!("SELECT syncunit_apply(array_agg(unit_id)) FROM syncunit_import_units({bundle})"));
    assert_eq!(live.here.rows("TABLE product"), ["1"]);
}
