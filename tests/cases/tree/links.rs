//! Bundles that are lost, repeated or late, and links that break.

use syncunit_tests::{Proxy, Server};

use super::{NONE, assert_everywhere, pair};

#[test]
fn a_bundle_may_be_lost_come_twice_or_come_late() {
    let mut nodes = pair();
    let mut bundles = Vec::new();
    for write in [
        "INSERT INTO customer VALUES (1, 'a'), (2, 'a')",
        "UPDATE customer SET name = 'b' WHERE id = 1",
        "INSERT INTO customer VALUES (3, 'c')",
    ] {
        nodes["shop"].run(write);
        bundles.push(nodes.export("shop", "hq"));
    }
    assert_eq!(nodes.import("hq", &bundles[1]), "imported|2|0|0|0|0");
    // The next one has this row again, since no acknowledgement has come.
    nodes["hq"].run("UPDATE customer SET name = 'hq' WHERE id = 2");
    assert_eq!(nodes.import("hq", &bundles[1]), "outdated|0|0|0|0|0");
    assert_eq!(nodes.import("hq", &bundles[0]), "outdated|0|0|0|0|0");
    assert_eq!(nodes.import("hq", &bundles[2]), "imported|1|0|0|0|0");
    assert_eq!(nodes["shop"].value("SELECT sent, acknowledged, waiting FROM syncunit.neighbour"), "4|0|3");
    assert_eq!(nodes.carry("hq", "shop"), "imported|0|1|0|0|0");
    assert_everywhere(&mut nodes, "SELECT name FROM customer ORDER BY id", "b hq c");
    assert_eq!(nodes.all("TABLE syncunit.conflict"), NONE);
}

#[test]
fn an_exchange_pulls_or_pushes_from_either_end() {
    let mut nodes = pair();
    nodes["hq"].fails("CALL syncunit_exchange('shop')", "55000", "no foreign server reaches node \"shop\"");
    nodes.reach_down("shop");
    for (caller, other) in [("shop", "hq"), ("hq", "shop")] {
        for (way, counts) in [("pull", [2, 1]), ("push", [1, 2]), ("both", [2, 2])] {
            nodes.everywhere("INSERT INTO customer (name) VALUES ('new')");
            nodes[caller].run(&format!("CALL syncunit_exchange('{other}', '{way}')"));
            assert_eq!(
                [caller, other].map(|node| nodes[node].rows("TABLE customer").len()),
                counts,
                "{caller} {way}"
            );
            nodes.settle();
            nodes["hq"].run("DELETE FROM customer");
            nodes.settle();
        }
    }
}

#[test]
fn after_a_broken_link_it_goes_on_from_the_last_bundle() {
    let (mut nodes, proxy) = (pair(), Proxy::new(Server::Destination));
    nodes.reach_parent_at("shop", proxy.server);
    nodes["hq"].run("INSERT INTO product (name) SELECT string_agg(md5(n || '.' || i), '') FROM generate_series(1, 4000) n, generate_series(1, 16) i GROUP BY n");
    // About 1.1 MB once packed. The first two bundles have three quarters of it.
    proxy.cut_after(900_000);
    nodes["shop"].fails("CALL syncunit_exchange('hq')", "08006", "could not exchange with node \"hq\"");
    let (arrived, before) = (nodes["shop"].rows("SELECT FROM product").len(), proxy.bytes());
    assert!((2000..4000).contains(&arrived), "{arrived}");
    nodes.exchange("shop");
    assert!(proxy.bytes() - before < 450_000, "{}", proxy.bytes() - before);
    assert_everywhere(&mut nodes, "SELECT count(*) FROM product", "4000");
}

#[test]
fn both_ends_may_call_at_once() {
    let mut nodes = pair();
    nodes.reach_down("shop");
    std::thread::scope(|scope| {
        for (node, other) in [("hq", "shop"), ("shop", "hq")] {
            let mut session = nodes[node].session();
            scope.spawn(move || {
                for _ in 0..8 {
                    session.run("INSERT INTO customer (name) VALUES ('new')");
                    session.run(&format!("CALL syncunit_exchange('{other}')"));
                }
            });
        }
    });
    nodes.settle();
    assert_everywhere(
        &mut nodes,
        "SELECT count(*), (SELECT count(*) FROM syncunit.conflict) FROM customer",
        "16|0",
    );
}
