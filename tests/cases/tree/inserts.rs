//! Two nodes insert different rows under one key.

use syncunit_tests::Nodes;

use super::{NONE, PAIR, SET_UP, assert_everywhere, pair};

const HELD: &str =
    "SELECT table_name, key ->> 'id' FROM syncunit.conflict WHERE outcome = 'held' ORDER BY 1, 2";
const NAMES: &str = "SELECT name FROM customer ORDER BY id";

fn resolve(nodes: &mut Nodes, node: &str, keep: &str) {
    nodes[node].run(&format!(
        "SELECT syncunit_resolve(conflict_id, '{keep}') FROM syncunit.conflict WHERE outcome = 'held'"
    ));
    nodes.settle();
}

#[test]
fn shops_that_join_with_the_same_ids_keep_their_rows_until_one_is_renumbered() {
    let mut nodes = Nodes::new("hq a:hq b:hq", SET_UP);
    for shop in ["a", "b"] {
        nodes[shop].run(&format!("INSERT INTO customer VALUES (1, '{shop}'), (2, 'equal')"));
    }
    nodes.exchange("a");
    nodes.settle();
    assert_eq!(nodes.all(NAMES), ["hq: a equal", "a: a equal", "b: b equal"]);
    assert_eq!(nodes.all(HELD), ["hq: customer|1"]);
    assert!(nodes["b"].heard().contains("rows sent to node \"hq\" are held in a conflict: 1"));
    nodes["b"].run("UPDATE customer SET id = 3 WHERE id = 1");
    nodes.settle();
    resolve(&mut nodes, "hq", "here");
    assert_everywhere(&mut nodes, NAMES, "a equal b");
}

#[test]
fn whichever_end_notices_holds_them_and_either_may_decide() {
    for (decider, keep, name) in
        [("hq", "here", "hq"), ("hq", "there", "shop"), ("shop", "here", "shop"), ("shop", "there", "hq")]
    {
        for do_cross in [false, true] {
            let (mut nodes, other) = (pair(), if decider == "hq" { "shop" } else { "hq" });
            for node in ["hq", "shop"] {
                nodes[node].run(&format!("INSERT INTO customer VALUES (1, '{node}')"));
            }
            let crossing = do_cross.then(|| nodes.export(decider, other));
            nodes.carry(other, decider);
            crossing.map(|bundle| nodes.import(other, &bundle));
            nodes.settle();
            assert_eq!(nodes.all(NAMES), ["hq: hq", "shop: shop"]);
            assert_eq!(nodes.all(HELD).len(), 1 + usize::from(do_cross));
            resolve(&mut nodes, decider, keep);
            // The parent has the last word on what it holds.
            if do_cross && (decider, keep) == ("shop", "here") {
                resolve(&mut nodes, "hq", "there");
            }
            assert_everywhere(&mut nodes, NAMES, name);
            assert_eq!(nodes.all(HELD), NONE);
        }
    }
}

#[test]
fn a_row_from_above_does_not_replace_a_shop_s_own() {
    let mut nodes = pair();
    for node in ["hq", "shop"] {
        nodes[node].run(&format!("INSERT INTO product VALUES (1, '{node}')"));
    }
    nodes.settle();
    assert_eq!(nodes.all(HELD), ["shop: product|1"]);
    resolve(&mut nodes, "shop", "here");
    assert_eq!(nodes.all("SELECT name FROM product"), ["hq: hq", "shop: shop"]);
}

#[test]
fn rows_that_reference_a_held_key_do_not_cross_the_link() {
    let mut nodes = Nodes::new(
        PAIR,
        "CREATE TABLE customer (id int PRIMARY KEY, name text); CREATE TABLE invoice (of text PRIMARY KEY, id int REFERENCES customer);
         SELECT syncunit_add_entity('customer'), syncunit_add_entity('invoice'); SELECT syncunit_route('*', 'both')",
    );
    for node in ["hq", "shop"] {
        nodes[node].run(&format!(
            "INSERT INTO customer VALUES (1, '{node}'); INSERT INTO invoice VALUES ('{node}', 1)"
        ));
    }
    let owners = "SELECT of, name FROM invoice JOIN customer USING (id) ORDER BY 1";
    (0..2).for_each(|_| nodes.exchange("shop"));
    assert_eq!(nodes.all(owners), ["hq: hq|hq", "shop: shop|shop"]);
    nodes["shop"].run("INSERT INTO customer VALUES (2, 'shop'); UPDATE invoice SET id = 2; DELETE FROM customer WHERE id = 1");
    nodes.exchange("shop");
    resolve(&mut nodes, "hq", "here");
    assert_everywhere(&mut nodes, owners, "hq|hq shop|shop");
}

#[test]
fn an_insert_whose_acknowledgement_is_late_is_still_one_insert() {
    let mut nodes = pair();
    nodes["shop"].run("INSERT INTO customer VALUES (1, 'new')");
    nodes.carry("shop", "hq");
    for node in ["hq", "shop"] {
        nodes[node].run(&format!("UPDATE customer SET name = '{node}'"));
    }
    nodes.carry("shop", "hq");
    nodes.settle();
    assert_everywhere(&mut nodes, NAMES, "hq");
}
