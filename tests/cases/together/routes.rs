//! Routes with other set-ups.

use syncunit_tests::Nodes;

use super::NONE;

#[test]
fn what_a_route_cannot_carry_is_refused_in_either_order() {
    let mut nodes = Nodes::new(
        "hq",
        "CREATE TABLE t (id serial PRIMARY KEY, code text NOT NULL UNIQUE, picture text);
         CREATE SCHEMA draft; CREATE TABLE draft.t (LIKE t INCLUDING INDEXES); SELECT syncunit_add_entity('t', source_schema => 'draft')",
    );
    let route = "route('t', 'down')";
    for (call, why) in [
        ("set_table('t', 't', filter => 'id > 0')", "filter"),
        ("set_table('t', 't', key => '{code}', local_id => 'id')", "local id"),
        ("set_table('t', 't', deletes => false)", "leaves rows"),
        ("set_table('t', 't', inserts => false)", "leaves rows"),
        ("set_table('t', 't', target => 'point_in_time')", "not a plain copy"),
        ("set_table('t', 't', target => 'condensed')", "not a plain copy"),
        ("set_table('t', 't', target => 'history')", "not a plain copy"),
        ("link_files('t', 't', 'picture')", "files"),
    ] {
        for [first, second] in [[route, call], [call, route]] {
            nodes["hq"].run(&format!("BEGIN; SELECT syncunit_{first}"));
            nodes["hq"].fails(&format!("SELECT syncunit_{second}"), "0A000", why);
            nodes["hq"].run("ROLLBACK");
        }
    }
}

/// The second `TRUNCATE` empties the partition in place.
#[test]
fn a_partition_that_is_truncated_twice_in_a_transaction_is_emptied_on_every_node() {
    let mut nodes = Nodes::new(
        "hq shop:hq",
        "CREATE TABLE t (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE rest PARTITION OF t DEFAULT;
         SELECT syncunit_add_entity('t'); SELECT syncunit_route('t', 'down')",
    );
    nodes["hq"].run("BEGIN; TRUNCATE rest; INSERT INTO t VALUES (1)");
    let bundle = nodes.export("hq", "shop");
    nodes["hq"].run("TRUNCATE rest; COMMIT");
    nodes.import("shop", &bundle);
    nodes.settle();
    assert_eq!(nodes.all("TABLE t"), NONE);
}
