//! Which rows go where.

use syncunit_tests::Nodes;

use super::{NONE, PAIR, SET_UP, assert_everywhere, company, pair};

#[test]
fn rows_go_up_down_or_everywhere_and_never_back() {
    let mut nodes = company();
    nodes["hq"].run("INSERT INTO product (name, price) VALUES ('tea', 1.5), ('jam', 2)");
    nodes.settle();
    assert_everywhere(&mut nodes, "SELECT name, price FROM product ORDER BY id", "tea|1.50 jam|2.00");

    for shop in ["oslo", "rome"] {
        nodes[shop].run(&format!("INSERT INTO sale (product, note) VALUES (1, '{shop}'); INSERT INTO customer (name) VALUES ('{shop}')"));
    }
    assert_eq!(
        nodes["oslo"].value("SELECT node, sent, acknowledged, waiting, received FROM syncunit.neighbour"),
        "north|0|0|2|2"
    );
    nodes["hq"].run("DELETE FROM product WHERE name = 'jam'; UPDATE product SET price = 9");
    nodes.settle();
    assert_everywhere(&mut nodes, "SELECT name, price FROM product", "tea|9.00");
    assert_everywhere(&mut nodes, "SELECT name FROM customer ORDER BY 1", "oslo rome");
    assert_eq!(
        nodes.all("SELECT note FROM sale ORDER BY 1"),
        ["hq: oslo rome", "north: oslo", "south: rome", "oslo: oslo", "rome: rome"]
    );
    // Its own two rows went, and two products, their two changes and Rome's customer came.
    assert_eq!(
        nodes["oslo"].value("SELECT sent, acknowledged, waiting, received FROM syncunit.neighbour"),
        "2|2|0|5"
    );
    assert_eq!(nodes.all("TABLE syncunit.conflict"), NONE);
    assert_eq!([nodes.having("syncunit.log"), nodes.having("syncunit.outgoing")], [NONE; 2]);
}

#[test]
fn an_addressed_row_goes_there_and_to_the_root_and_leaves_its_old_branch() {
    let mut nodes = company();
    let rows =
        "SELECT t.note || count(l) FROM transfer t LEFT JOIN line l ON transfer = id GROUP BY id ORDER BY 1";
    let write = |shop: &str, note: &str| {
        format!(
            "INSERT INTO transfer (shop, note) VALUES ({shop}, '{note}'); INSERT INTO line SELECT lastval(), generate_series(1, 2)"
        )
    };
    nodes["oslo"].run(&write("'rome'", "away"));
    nodes["oslo"].run(&write("'oslo'", "own"));
    nodes["hq"].run(&write("NULL", "nowhere"));
    nodes.settle();
    assert_eq!(
        nodes.all(rows),
        ["hq: away2 nowhere2 own2", "north: away2 own2", "south: away2", "oslo: away2 own2", "rome: away2"]
    );

    // The writer's copy stays current.
    nodes["rome"].run("UPDATE transfer SET note = 'got'; DELETE FROM line WHERE n = 2");
    nodes["hq"].run("UPDATE transfer SET shop = 'south' WHERE note = 'own'");
    nodes.settle();
    assert_eq!(
        nodes.all(rows),
        ["hq: got1 nowhere2 own2", "north: got1", "south: got1 own2", "oslo: got1", "rome: got1"]
    );

    nodes["hq"].run("UPDATE transfer SET shop = 'bergen' WHERE note IN ('got', 'nowhere')");
    nodes.settle();
    assert_eq!(
        nodes.all(rows),
        [
            "hq: got1 nowhere2 own2",
            "north: got1 nowhere2",
            "south: own2",
            "oslo: got1",
            "bergen: got1 nowhere2"
        ]
    );
    assert_eq!(nodes.all("TABLE syncunit.conflict"), NONE);
}

#[test]
fn a_row_waits_visibly_for_the_one_that_it_requires() {
    let mut nodes = pair();
    nodes["shop"].run(
        "INSERT INTO product (id, name) VALUES (7, 'local'); INSERT INTO sale (product) VALUES (7), (NULL)",
    );
    assert_eq!(nodes.carry("shop", "hq"), "imported|1|0|0|0|1");
    assert_eq!(
        nodes["hq"]
            .value("SELECT node, table_name, key, there ->> 'product', reason FROM syncunit.waiting_here"),
        "shop|sale|{\"id\": 1000000000001}|7|sale (1000000000001) references product (7) by sale_product_fkey, but that row is not here and no change brings it"
    );
    // It keeps its values through a change of the table.
    nodes.everywhere(
        "ALTER TABLE sale RENAME product TO item; ALTER TABLE sale ADD paid bool NOT NULL DEFAULT true",
    );
    nodes["hq"].run("INSERT INTO product (id, name) VALUES (7, 'local')");
    nodes.settle();
    assert_everywhere(&mut nodes, "SELECT item, paid FROM sale ORDER BY id", "7|t |t");
    assert_eq!(
        nodes.all("SELECT 1 FROM syncunit.waiting_here UNION ALL SELECT 1 FROM syncunit.conflict"),
        NONE
    );
}

#[test]
fn a_new_node_gets_its_first_copy_and_the_nodes_in_bounded_bundles() {
    let mut nodes = pair();
    nodes["hq"].run(
        "INSERT INTO product (name) SELECT 'p' || n FROM generate_series(1, 300) n;
         INSERT INTO transfer (shop) SELECT (ARRAY['shop', 'kiosk'])[1 + n % 2] FROM generate_series(1, 200) n;
         INSERT INTO line SELECT id, 1 FROM transfer",
    );
    nodes.settle();
    nodes["hq"].run("SELECT syncunit_add_node('stall', 'hq'), syncunit_add_node('kiosk', 'shop')");
    nodes.exchange("shop");
    nodes.add("kiosk", Some("shop")).run(&format!(
        "SELECT syncunit_set_node('hq'), syncunit_remove_node('hq'), syncunit_set_node('kiosk'); {SET_UP}"
    ));
    let mut bundles = 0;
    loop {
        let bundle = nodes["shop"].value("SELECT quote_literal(syncunit_export('kiosk', max_bytes => 5000))");
        let result =
            nodes["kiosk"].value(&format!("SELECT waiting_here, more FROM syncunit_import({bundle})"));
        nodes.carry("kiosk", "shop");
        bundles += 1;
        match result.as_str() {
            "0|t" => {}
            last => break assert_eq!(last, "0|f"),
        }
    }
    assert!(bundles > 3, "{bundles}");
    assert_eq!(nodes["kiosk"].value("SELECT (SELECT count(*) FROM product), count(*), min(shop), max(shop) FROM transfer JOIN line ON transfer = id"), "300|100|kiosk|kiosk");
    assert_everywhere(
        &mut nodes,
        "SELECT node, parent, listed FROM syncunit.node ORDER BY number",
        "hq||t shop|hq|t stall|hq|t kiosk|shop|t",
    );
    assert_eq!(nodes["kiosk"].value("INSERT INTO customer DEFAULT VALUES RETURNING id"), "104000001");
}

#[test]
fn only_net_changes_travel_however_they_were_written() {
    let mut nodes = pair();
    nodes["shop"].run("INSERT INTO customer VALUES (1, 'a'), (2, 'b'), (3, 'c')");
    nodes.settle();
    nodes["shop"].run(
        "UPDATE customer SET name = 'x'; UPDATE customer SET name = 'a' WHERE id = 1; UPDATE customer SET id = 4 WHERE id = 3;
         INSERT INTO customer VALUES (9, 'gone'); DELETE FROM customer WHERE id = 9",
    );
    assert_eq!(nodes.carry("shop", "hq"), "imported|1|1|1|0|0");

    let mut late = nodes["shop"].session();
    late.run("BEGIN; INSERT INTO customer VALUES (5, 'late')");
    nodes.exchange("shop");
    late.run("COMMIT");
    nodes["shop"].run("ALTER TABLE customer DISABLE TRIGGER USER; DELETE FROM customer WHERE id = 1; ALTER TABLE customer ENABLE TRIGGER USER");
    nodes.exchange("shop");
    assert_everywhere(&mut nodes, "TABLE customer ORDER BY 1", "2|x 4|x 5|late");

    nodes["hq"].run("TRUNCATE customer; INSERT INTO customer VALUES (2, 'x')");
    assert_eq!(nodes.carry("hq", "shop"), "imported|0|0|2|0|0");
}

#[test]
fn odd_names_types_and_partitions_arrive_as_they_were() {
    let mut nodes = Nodes::new(
        PAIR,
        r#"CREATE TYPE mood AS ENUM ('a"b', 'ö');
           CREATE TABLE "we'ird {t}" ("k""1" text, at timestamptz, n numeric, "to" char(6), j json, b bytea, a int[], x xml, m mood, f float8,
               twice numeric GENERATED ALWAYS AS (2 * n) STORED, hits int DEFAULT 7, PRIMARY KEY ("k""1", at, n)) PARTITION BY HASH (at);
           CREATE TABLE p0 PARTITION OF "we'ird {t}" FOR VALUES WITH (MODULUS 2, REMAINDER 0);
           CREATE TABLE p1 PARTITION OF "we'ird {t}" FOR VALUES WITH (MODULUS 2, REMAINDER 1);
           SELECT syncunit_add_entity('we''ird {t}', ignore => '{hits}'); SELECT syncunit_route('we''ird {t}', ' Both ', 'TO');
           SELECT syncunit_route('we''ird {t}', 'both', max_deletes => 6)"#,
    );
    nodes["hq"].run(
        r#"SET TimeZone = 'Asia/Tokyo'; SET DateStyle = 'German'; SET extra_float_digits = -3;
           INSERT INTO "we'ird {t}" SELECT k, timestamptz '2020-01-02 03:04+00' + i * interval '1 day', 1.0, 'shop', '{"a":  1}', '\x00ff', '{1,NULL}',
               '<a/>b', 'a"b', 0.1::float8 + 0.2
           FROM unnest(ARRAY['', 'NULL', '{,}', e'\\"\n', '''); DROP TABLE p0; --', '日本']) WITH ORDINALITY u(k, i); RESET ALL"#,
    );
    nodes.settle();
    nodes["shop"].run(r#"UPDATE "we'ird {t}" SET n = 1.00, at = at + interval '1 hour' * length("k""1"), m = 'ö', hits = 0"#);
    nodes.settle();
    let [hq, shop] = ["hq", "shop"].map(|node| {
        nodes[node].rows(r#"SELECT to_jsonb(t) - 'hits', n, j FROM "we'ird {t}" t ORDER BY "k""1""#)
    });
    assert_eq!((hq.len(), &hq), (6, &shop));
    assert!(hq[0].contains("|1.00|") && hq[0].contains("0.30000000000000004"), "{}", hq[0]);
    assert_eq!(nodes["hq"].value(r#"SELECT min(hits) FROM "we'ird {t}""#), "7");
    assert_eq!(
        nodes.all("SELECT 1 FROM syncunit.waiting_here UNION ALL SELECT 1 FROM syncunit.conflict"),
        NONE
    );
}

#[test]
fn a_column_that_triggers_rewrite_does_not_bounce() {
    let mut nodes = pair();
    nodes.everywhere(
        "ALTER TABLE customer ADD touched timestamptz;
         CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.touched = clock_timestamp(); RETURN NEW; END';
         CREATE TRIGGER touch BEFORE INSERT OR UPDATE ON customer FOR EACH ROW EXECUTE FUNCTION touch()",
    );
    for (node, sql) in [
        ("shop", "INSERT INTO customer VALUES (1, 'a')"),
        ("hq", "UPDATE customer SET name = 'b'"),
        ("shop", "UPDATE customer SET name = 'c'"),
    ] {
        nodes[node].run(sql);
        nodes.settle();
    }
    assert_everywhere(
        &mut nodes,
        "SELECT name, (SELECT count(*) FROM syncunit.conflict) FROM customer",
        "c|0",
    );
    assert_eq!(nodes["shop"].value("SELECT sent, received FROM syncunit.neighbour"), "2|1");
}
