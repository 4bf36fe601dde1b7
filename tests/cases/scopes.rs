//! Several sources for one table: each with its own rows, or with its own columns.

use syncunit_tests::{Server, Sides};

/// Dealer `n` has the schema `dn` at the source, with the cars 1 to 3.
fn dealers(count: u32) -> Sides {
    let mut sides = Sides::new("");
    sides.here.run(
        "CREATE TABLE car (id serial PRIMARY KEY, dealer int NOT NULL, no int NOT NULL, vin text UNIQUE, price int DEFAULT 0, UNIQUE (dealer, no));
         CREATE TABLE extra (seller int, no int, name text, PRIMARY KEY (seller, no, name), FOREIGN KEY (seller, no) REFERENCES car (dealer, no));
         CREATE TABLE sale (car int REFERENCES car ON DELETE CASCADE)");
    for n in 1..=count {
        sides.source.run(&format!(
            "CREATE SCHEMA d{n}; CREATE TABLE d{n}.car (no int PRIMARY KEY, vin text, price int); CREATE TABLE d{n}.extra (no int, name text);
             INSERT INTO d{n}.car SELECT no, '{n}.' || no, 100 * no FROM generate_series(1, 3) no; INSERT INTO d{n}.extra VALUES (1, 'radio')"));
        sides.here.run(&format!(
            "SELECT syncunit_add_entity('d{n}', 'design', 'car', source_schema => 'd{n}', scope => '{{\"dealer\": {n}}}', label => 'vin')"));
    }
    sides
}

#[track_caller]
fn assert_follows(sides: &mut Sides, dealers: &[u32]) {
    for n in dealers {
        for (table, columns, scope) in [("car", "no, vin", "dealer"), ("extra", "no, name", "seller")] {
            let theirs = sides.source.rows(&format!("SELECT {columns} FROM d{n}.{table} ORDER BY 1, 2"));
            assert_eq!(
                sides.here.rows(&format!("SELECT {columns} FROM {table} WHERE {scope} = {n} ORDER BY 1, 2")),
                theirs
            );
        }
    }
}

#[test]
fn sources_that_differ_share_a_run_an_apply_and_an_undo() {
    let mut sides = dealers(4);
    // Dealer 3 has no prices, so its changes are not written with the others'.
    sides.source.run("ALTER TABLE d3.car DROP price");
    sides.here.run("SELECT syncunit_set_table('d3', 'car', ignore => '{price}')");
    sides.sync();
    assert_follows(&mut sides, &[1, 2, 3, 4]);
    sides.here.run(
        "UPDATE car SET price = 7 WHERE dealer = 3; INSERT INTO sale SELECT id FROM car WHERE vin = '4.3'",
    );
    let before = sides.here.rows("TABLE car ORDER BY 1");
    // A car passes from dealer 1 to dealer 3, and two of dealers 2 and 3 trade their numbers.
    sides.source.run(
        "DELETE FROM d1.car WHERE no = 2; INSERT INTO d3.car VALUES (4, '1.2'); DELETE FROM d4.car WHERE no = 3;
         UPDATE d2.car SET vin = '3.1' WHERE no = 1; UPDATE d3.car SET vin = '2.1' WHERE no = 1; INSERT INTO d4.extra VALUES (2, 'roof')");
    sides.assert_methods_agree();
    assert_eq!(
        sides.here.rows("SELECT entity, label, change, cardinality(requires), status FROM syncunit_compare('d*') ORDER BY 1, 2"),
        ["d1|1.2|delete|0|ready", "d2|3.1|update|1|ready", "d3|1.2|insert|1|warning", "d3|2.1|update|1|ready", "d4|4.2|children|0|ready", "d4|4.3|delete|0|blocked"]);
    assert_eq!(
        sides.here.rows("SELECT entity, sum(inserts), sum(updates), sum(deletes) FROM syncunit.run_table WHERE run_id = syncunit_last_run() GROUP BY 1 ORDER BY 1"),
        ["d1|0|0|1", "d2|0|1|0", "d3|1|1|0", "d4|1|0|1"]);
    assert!(sides.here.value("SELECT syncunit_report(syncunit_last_run())").contains("roof"));
    let apply = sides.here.value(
        "SELECT DISTINCT apply_id FROM syncunit_apply(ARRAY(SELECT unit_id FROM syncunit.unit WHERE run_id = syncunit_last_run()), on_blocked => 'cascade')");
    assert_follows(&mut sides, &[1, 2, 3, 4]);
    assert_eq!(sides.here.rows("SELECT price FROM car WHERE dealer = 3 ORDER BY no"), ["7", "7", "7", "0"]);
    assert_eq!(
        sides.here.value(&format!("SELECT entities FROM syncunit.apply WHERE apply_id = {apply}")),
        "{d1,d2,d3,d4}"
    );
    sides.here.run(&format!("SELECT syncunit_undo({apply})"));
    assert_eq!(sides.here.rows("TABLE car ORDER BY 1"), before);
    assert_eq!(sides.here.value("SELECT count(*) FROM sale"), "1");

    // Alone, a source neither sees nor changes the others' rows.
    assert_eq!(
        sides.here.value("SELECT entity, status FROM syncunit_compare('d3', '{\"no\": 4}')"),
        "d3|blocked"
    );
    assert_eq!(
        sides.here.rows("SELECT key FROM syncunit_compare('d3', '{\"dealer\": 1, \"no\": 2}')"),
        [""; 0]
    );
}

#[test]
fn a_sync_stops_the_entities_at_fault_and_no_other() {
    let mut sides = dealers(7);
    sides.sync();
    sides.here.run("CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''no''; END';
         CREATE TRIGGER refuse BEFORE UPDATE ON car FOR EACH ROW WHEN (NEW.price > 900) EXECUTE FUNCTION refuse();
         SELECT syncunit_map_column('d2', 'car', 'price', '1000 / price'), syncunit_map_column('d3', 'car', 'price', 'price + 0')");
    sides.here.superuser().run(&format!(
        "CREATE SERVER down FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '{}');
         UPDATE syncunit.entity SET source = 'down' WHERE entity = 'd6'",
        syncunit_tests::free_port()
    ));
    for n in 1..=7 {
        sides.source.run(&format!("UPDATE d{n}.car SET vin = vin || '!' WHERE no = 2"));
    }
    sides.source.run(
        "UPDATE d2.car SET price = 0; ALTER TABLE d3.car DROP price; TRUNCATE d4.car, d4.extra; UPDATE d5.car SET price = 999 WHERE no = 1");
    let outcomes = sides.here.rows("SELECT entity, updates, left(error, 60) FROM syncunit_sync('d*')");
    let expected = [
        "d1|1|",
        "d2|0|the mapping of column \"price\"",
        "d3|0|the mapping of column \"price\"",
        "d4|0|entity \"d4\" would lose 4 rows",
        "d5|1|unit",
        "d6|0|",
        "d7|1|",
    ];
    assert!(
        outcomes.len() == 7 && outcomes.iter().zip(expected).all(|(found, start)| found.starts_with(start)),
        "{outcomes:#?}"
    );
    assert_follows(&mut sides, &[1, 7]);
    assert_eq!(sides.here.value("SELECT count(*), count(*) FILTER (WHERE vin ~ '!') FROM car"), "21|3");
    assert_eq!(sides.here.value("SELECT string_agg(entity, ' ' ORDER BY entity) FROM syncunit.entity_status WHERE last_error IS NOT NULL"), "d2 d3 d4 d5 d6");
}

#[test]
fn a_shared_table_outlives_one_of_its_entities_and_follows_its_columns() {
    let mut sides = dealers(3);
    sides.sync();
    sides.source.run("UPDATE d2.car SET price = 1");
    let apply = sides.here.value("SELECT apply_id FROM syncunit_sync('d*') WHERE entity = 'd2'");
    sides.here.heard();
    sides.here.run("SELECT syncunit_remove_entity('d1')");
    assert!(sides.here.heard().contains("cannot be undone"));
    sides.here.run(
        "ALTER TABLE car RENAME dealer TO shop; ALTER TABLE car ADD note text; SELECT syncunit_compare('d3')",
    );
    assert_eq!(sides.here.value(&format!("SELECT sum(updates) FROM syncunit_undo({apply})")), "3");
    assert_eq!(sides.here.rows("SELECT DISTINCT key -> 'shop' FROM syncunit_compare()"), ["2"]);
    assert_eq!(
        sides.here.value("SELECT count(DISTINCT delta_table), count(*) FROM syncunit.entity_table"),
        "2|4"
    );
    assert_eq!(sides.here.value("SELECT count(*) FROM car"), "9");
    sides.here.run("DROP TABLE extra; SELECT syncunit_compare('d3'); SELECT syncunit_remove_entity('d2'), syncunit_remove_entity('d3')");
    assert_eq!(
        sides.here.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'syncunit_delta'"),
        [""; 0]
    );
}

#[test]
fn children_without_the_scope_follow_their_parent_by_its_local_id() {
    let mut sides = Sides::new("");
    sides.here.run(
        "CREATE TABLE car (id serial PRIMARY KEY, dealer text, vin text, UNIQUE (dealer, vin));
         CREATE TABLE photo (car int REFERENCES car, n int, url text, PRIMARY KEY (car, n))",
    );
    for dealer in ["a", "b"] {
        sides.source.run(&format!(
            "CREATE SCHEMA {dealer}; CREATE TABLE {dealer}.car (id int PRIMARY KEY, vin text); CREATE TABLE {dealer}.photo (car int, n int, url text);
             INSERT INTO {dealer}.car VALUES (1, 'v'), (2, 'w'); INSERT INTO {dealer}.photo VALUES (1, 1, '{dealer}v'), (2, 1, '{dealer}w')"));
        sides.here.run(&format!("SELECT syncunit_add_entity('{dealer}', 'design', 'car', source_schema => '{dealer}', scope => '{{\"dealer\": \"{dealer}\"}}')"));
        sides.here.fails(&format!("SELECT syncunit_compare('{dealer}')"), "42703", "local_id => 'id'");
        sides.here.run(&format!("SELECT syncunit_set_table('{dealer}', 'car', local_id => 'id')"));
    }
    let photos =
        "SELECT string_agg(dealer || vin || '=' || url, ' ' ORDER BY url) FROM photo JOIN car ON id = car";
    sides.sync();
    assert_eq!(sides.here.value(photos), "av=av aw=aw bv=bv bw=bw");
    sides.source.run("DELETE FROM b.photo WHERE car = 1; DELETE FROM b.car WHERE id = 1");
    sides.sync();
    assert_eq!(sides.here.value(photos), "av=av aw=aw bw=bw");
}

#[test]
fn a_scope_keeps_the_fast_methods() {
    let mut sides = dealers(2);
    sides.source.run("INSERT INTO d2.car SELECT no, '2.' || no FROM generate_series(4, 20000) no; ANALYZE");
    sides.sync();
    sides.here.run("ANALYZE");
    sides.source.run("UPDATE d2.car SET price = 5 WHERE no = 777");
    for method in ["checksum", "auto"] {
        assert_eq!(
            sides.here.value(&format!("SELECT key FROM syncunit_compare('d2', method => '{method}')")),
            "{\"no\": 777, \"dealer\": 2}"
        );
        let used = sides.here.value("SELECT method <> 'merge', bytes_received < 20000 FROM syncunit.run_table WHERE run_id = syncunit_last_run() AND table_name = 'car'::regclass");
        assert_eq!(used, "t|t");
    }
}

#[test]
fn sources_own_different_columns_of_the_same_rows() {
    let mut sides = Sides::new("CREATE TABLE item (id int PRIMARY KEY, name text, price int)");
    sides.source.run(
        "INSERT INTO item VALUES (1, 'a', 0), (2, 'b', 0); CREATE TABLE price (id int PRIMARY KEY, price int); INSERT INTO price VALUES (1, 10), (3, 30);
         CREATE TABLE stock (id int PRIMARY KEY, cost int)");
    let add = |name: &str, more: &str| {
        format!("SELECT syncunit_add_entity('{name}', 'design', 'item', source_table => '{name}'{more})")
    };
    sides.here.run(&add("item", ""));
    sides.here.fails(&add("price", ""), "42710", "column \"price\" of table item would have two sources");
    sides.here.run("SELECT syncunit_set_table('item', 'item', ignore => '{price}')");
    sides.here.fails(&add("price", ", owns_rows => true"), "42710", "already belongs to entity \"item\"");
    sides.here.run(&add("price", ""));
    sides.here.run(&add("stock", ", owns_rows => false"));
    for overlap in [
        "syncunit_set_table('price', 'item', deletes => true)",
        "syncunit_set_table('item', 'item', ignore => '{}')",
        "syncunit_map_column('stock', 'item', 'price', 'cost')",
        "syncunit_map_column('stock', 'item', 'name', 'cost::text')",
    ] {
        sides.here.fails(&format!("SELECT {overlap}"), "42710", "item");
    }

    // One sync brings the rows and then their prices.
    sides.sync();
    assert_eq!(sides.here.rows("TABLE item ORDER BY 1"), ["1|a|10", "2|b|"]);
    sides.source.run("UPDATE item SET name = 'A' WHERE id = 1; UPDATE price SET price = 11; ALTER TABLE price ADD name text");
    let units = sides.here.rows("SELECT unit_id FROM syncunit_compare()");
    assert_eq!(units.len(), 2);
    units.iter().for_each(|unit| sides.here.run(&format!("SELECT syncunit_apply('{{{unit}}}')")));
    assert_eq!(sides.here.rows("TABLE item ORDER BY 1"), ["1|A|11", "2|b|"]);
}

#[test]
fn sources_that_are_connected_ahead_need_no_spare_slots() {
    let mut sides = Sides::new("");
    sides.source.run("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)");
    sides.here.run("CREATE TABLE t (shop int, id int, PRIMARY KEY (shop, id))");
    let (role, port, password) = (sides.here.role.clone(), sides.source.server.port(), Server::password());
    for shop in 1..=20 {
        sides.here.superuser().run(&format!(
            "CREATE SERVER s{shop} FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '{port}', dbname '{role}');
             GRANT USAGE ON FOREIGN SERVER s{shop} TO {role};
             CREATE USER MAPPING FOR {role} SERVER s{shop} OPTIONS (user '{role}', password '{password}')"));
        sides.here.run(&format!(
            "SELECT syncunit_add_entity('s{shop}', 's{shop}', 't', scope => '{{\"shop\": {shop}}}')"
        ));
    }
    sides.source.superuser().run(&format!("ALTER ROLE {role} CONNECTION LIMIT 4"));
    sides.sync();
    assert_eq!(sides.here.value("SELECT count(DISTINCT shop) FROM t"), "20");
}

#[test]
fn who_writes_some_columns_neither_inserts_nor_loses_one_in_silence() {
    let mut sides =
        Sides::new("CREATE TABLE item (id int PRIMARY KEY, price int); INSERT INTO item VALUES (1, 1)");
    sides.source.run("UPDATE item SET price = 2");
    sides.here.run("SELECT syncunit_add_entity('item', 'design', owns_rows => false)");
    let units = sides.compare();
    sides.here.run("DELETE FROM item");
    sides.here.fails(
        &format!("SELECT syncunit_apply({units}, on_stale => 'overwrite')"),
        "55000",
        "does not insert",
    );
    sides.source.run("ALTER TABLE item DROP price");
    sides.refuses("42703", "column \"price\" of table item has gone at the source");
}
