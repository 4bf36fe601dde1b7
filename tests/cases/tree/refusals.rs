//! Bundles and rows that must not get in.

use syncunit_tests::{Nodes, Server};

use super::{NONE, SET_UP, company, pair};

#[test]
fn a_damaged_or_misdirected_bundle_is_refused_whole() {
    let (mut nodes, mut other) = (company(), Nodes::new("rival north:rival oslo:north", SET_UP));
    nodes["oslo"].run("INSERT INTO customer VALUES (1, 'a')");
    let (bundle, foreign) = (nodes.export("oslo", "north"), other.export("oslo", "north"));
    for (node, bundle, state, text) in [
        ("north", format!("substr({bundle}, 1, 100)"), "22P03", "cut short"),
        ("north", format!("set_byte({bundle}, 60, get_byte({bundle}, 60) # 1)"), "22P03", "was altered"),
        ("north", format!("set_byte({bundle}, 9, 2)"), "0A000", "unknown format 2"),
        ("north", "'hello, this is a text'".to_owned(), "22023", "not a bundle"),
        ("north", foreign, "22023", "is of tree \"rival\""),
        ("south", bundle.clone(), "22023", "is for node \"north\", and this is \"south\""),
    ] {
        nodes[node].fails(&format!("SELECT syncunit_import({bundle})"), state, text);
    }
    nodes["north"].fails(
        &format!("SELECT syncunit_import_units({bundle})"),
        "22023",
        "from a node of a tree",
    );
    nodes["oslo"].fails("SELECT syncunit_export('hq')", "42704", "not a neighbour of \"oslo\"");
    nodes["oslo"].fails("SELECT syncunit_export('north', -1)", "22023", "max_bytes");
    assert_eq!(nodes.all("TABLE customer"), ["oslo: 1|a"]);
}

#[test]
fn a_bundle_is_read_from_base64_that_has_been_through_windows() {
    let mut nodes = pair();
    nodes["shop"].run("INSERT INTO customer VALUES (1, 'a')");
    let text =
        format!("replace(encode({}, 'base64') || e'\\n', e'\\n', e'\\r\\n')", nodes.export("shop", "hq"));
    let file = |text: &str| format!("convert_to(chr(65279) || {text}, 'UTF8')");
    nodes["hq"].fails(
        &format!("SELECT syncunit_import({})", file(&format!("left({text}, 43)"))),
        "22P03",
        "cut short",
    );
    assert_eq!(nodes.import("hq", &file(&text)), "imported|1|0|0|0|0");
}

#[test]
fn a_table_that_is_not_routed_from_there_or_differs_is_refused() {
    let mut nodes = pair();
    nodes["shop"].run("INSERT INTO customer VALUES (1, 'a'); INSERT INTO product VALUES (1, 'mine'); SELECT syncunit_route('product', 'both')");
    nodes["shop"].fails(
        "CALL syncunit_exchange('hq')",
        "42501",
        "table product is not routed from node \"shop\"",
    );
    nodes["shop"].run("SELECT syncunit_route('product', 'down')");
    for (change, back, state, text) in [
        (
            "SELECT syncunit_remove_route('customer')",
            "SELECT syncunit_route('customer', 'both')",
            "42501",
            "public.customer is not routed",
        ),
        (
            "ALTER TABLE customer ADD age int",
            "ALTER TABLE customer DROP age",
            "55000",
            "column \"age\" does not travel from there",
        ),
        (
            "ALTER TABLE customer ALTER name TYPE int USING 0",
            "ALTER TABLE customer ALTER name TYPE varchar(9)",
            "55000",
            "is text there and integer here",
        ),
    ] {
        nodes["hq"].run(change);
        nodes["shop"].fails("CALL syncunit_exchange('hq')", state, text);
        assert_eq!(nodes["hq"].rows("SELECT 1 FROM customer UNION ALL SELECT 1 FROM product"), NONE);
        nodes["hq"].run(back);
    }
    nodes.exchange("shop");
    assert_eq!(nodes["hq"].rows("SELECT name FROM customer UNION ALL SELECT name FROM product"), ["a"]);
}

#[test]
fn a_neighbour_cannot_write_the_rows_of_another_branch() {
    let mut nodes = Nodes::new("hq a:hq b:hq", SET_UP);
    let write = |shop: &str| {
        format!("INSERT INTO sale OVERRIDING SYSTEM VALUE VALUES (1, NULL, '{shop}'); INSERT INTO transfer VALUES (1, '{shop}', '{shop}');
                 INSERT INTO line VALUES (1, ascii('{shop}'), '{shop}')")
    };
    let rows = "SELECT note FROM sale UNION ALL SELECT note FROM transfer UNION ALL SELECT note FROM line";
    for shop in ["a", "b"] {
        nodes[shop].run(&write(shop));
        nodes.settle();
    }
    assert_eq!(nodes.all(rows), ["hq: a a a", "a: a a a", "b: b b b"]);
    assert_eq!(
        nodes["hq"].value("SELECT count(*), min(outcome), max(reason) FROM syncunit.conflict"),
        "3|held|it is not routed from that node"
    );
    nodes["b"].run("DELETE FROM sale; DELETE FROM line; DELETE FROM transfer");
    nodes.settle();
    assert_eq!(nodes.all(rows), ["hq: a a a", "a: a a a"]);
    nodes["hq"]
        .run("SELECT syncunit_resolve(conflict_id, 'here') FROM syncunit.conflict WHERE outcome = 'held'");
    nodes.settle();
    assert_eq!(nodes.all(rows), ["hq: a a a", "a: a a a"]);
}

#[test]
fn a_login_speaks_for_its_node_alone() {
    let mut nodes = Nodes::new("hq a:hq b:hq", SET_UP);
    let login = format!("{}_a", nodes["hq"].role);
    nodes["hq"].superuser().run(&format!(
        "CREATE ROLE {login} LOGIN PASSWORD '{}'; SELECT syncunit_grant('{login}')",
        Server::password()
    ));
    nodes["hq"].run(&format!("SELECT syncunit_add_node('a', login => '{login}')"));
    for shop in ["a", "b"] {
        nodes[shop].run(&format!("ALTER USER MAPPING FOR CURRENT_USER SERVER up OPTIONS (SET user '{login}'); INSERT INTO sale (note) VALUES ('{shop}')"));
    }
    nodes.exchange("a");
    nodes["b"].fails(
        "CALL syncunit_exchange('hq')",
        "42501",
        "permission denied for the link with node \"b\"",
    );
    assert_eq!(nodes["hq"].rows("SELECT note FROM sale"), ["a"]);
    nodes["hq"].run("UPDATE sale SET note = 'x'");
    nodes["a"].run("UPDATE sale SET note = 'y'");
    nodes.exchange("a");
    let mut session = nodes["hq"].session_as(&login);
    for call in [
        "syncunit_export('b')",
        "syncunit_add_node('c', 'hq')",
        "syncunit_remove_node('b')",
        "syncunit_resolve(1, 'there')",
        "syncunit_route('sale', 'both')",
    ] {
        session.fails(&format!("SELECT {call}"), "42501", "permission denied");
    }
    assert_eq!(
        (nodes["hq"].rows("TABLE syncunit.conflict").len(), session.rows("TABLE syncunit.conflict").len()),
        (1, 0)
    );
}

#[test]
fn neither_an_equal_copy_nor_a_feigned_restore_makes_a_row_a_neighbour_s_own() {
    let mut nodes = Nodes::new("hq a:hq b:hq", SET_UP);
    for shop in ["a", "b"] {
        nodes[shop].run("INSERT INTO sale OVERRIDING SYSTEM VALUE VALUES (1, NULL, 'a'), (2, NULL, 'a')");
        nodes.settle();
    }
    nodes["b"].run("DELETE FROM sale WHERE id = 1");
    nodes.settle();
    let unrecorded = nodes["hq"].value(
        "BEGIN; INSERT INTO product VALUES (1, 'tea'); SELECT quote_literal(syncunit_export('b')); ROLLBACK",
    );
    nodes.import("b", &unrecorded);
    nodes["b"].run("UPDATE sale SET note = 'b'");
    nodes["b"].run("CALL syncunit_repair('hq')");
    assert_eq!(
        nodes["hq"].rows("SELECT note FROM sale; SELECT outcome FROM syncunit.conflict"),
        ["a", "a", "held", "held"]
    );
}

#[test]
fn a_waiting_row_that_is_refused_later_holds_up_no_link() {
    let mut nodes = Nodes::new("hq a:hq b:hq", SET_UP);
    nodes["hq"].run("ALTER TABLE sale ADD CHECK (note <> 'bad')");
    nodes["a"]
        .run("INSERT INTO product VALUES (1, 'tea'); INSERT INTO sale (product, note) VALUES (1, 'bad')");
    nodes.settle();
    nodes["hq"].run("INSERT INTO product VALUES (1, 'tea')");
    nodes["b"].run("INSERT INTO sale (note) VALUES ('b')");
    nodes.settle();
    assert!(nodes["hq"].value("SELECT reason FROM syncunit.waiting_here").contains("sale_note_check"));
    assert!(
        nodes["hq"]
            .rows("SELECT problem FROM syncunit_check('sale')")
            .contains(&"rows wait for others: 1".to_owned())
    );
    nodes["a"].run("UPDATE sale SET note = 'good'");
    nodes.settle();
    assert_eq!(nodes["hq"].rows("SELECT note FROM sale ORDER BY 1"), ["b", "good"]);
}
