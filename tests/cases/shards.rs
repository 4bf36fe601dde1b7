//! A partitioned table whose partitions lie in other databases, behind `postgres_fdw`.

use syncunit_tests::{Database, Server, Sides};

/// Gives `side` the table `item`, with its rows in two tables of `shards`.
fn spread(side: &mut Database, shards: &mut Database) {
    side.superuser().run(&format!(
        "CREATE EXTENSION IF NOT EXISTS postgres_fdw;
         CREATE SERVER shards FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '{}', dbname '{}');
         GRANT USAGE ON FOREIGN SERVER shards TO {role};
         CREATE USER MAPPING FOR {role} SERVER shards OPTIONS (user '{}', password '{}')",
        shards.server.port(),
        shards.name,
        shards.role,
        Server::password(),
        role = side.role
    ));
    side.run("CREATE TABLE item (id int NOT NULL, name text, price int) PARTITION BY RANGE (id)");
    for (shard, bounds) in [("low", "FROM (MINVALUE) TO (50)"), ("high", "FROM (50) TO (MAXVALUE)")] {
        shards.run(&format!("CREATE TABLE {shard} (id int PRIMARY KEY, name text, price int)"));
        side.run(&format!(
            "CREATE FOREIGN TABLE {shard} PARTITION OF item FOR VALUES {bounds} SERVER shards"
        ));
    }
    side.run("INSERT INTO item SELECT n, 'Item ' || n, 0 FROM generate_series(1, 99) n");
}

#[test]
fn shards_are_compared_merged_written_and_taken_back() {
    let (mut sides, mut shards) =
        (Sides::new(""), Sides::without_extension(Server::Source, Server::Destination));
    spread(&mut sides.source, &mut shards.source);
    spread(&mut sides.here, &mut shards.here);
    sides.here.run(
        "SELECT syncunit_add_entity('item', source => 'design'); SELECT syncunit_set_table('item', 'item', key => '{id}');
         SELECT syncunit_compare()",
    );
    sides.source.run("UPDATE item SET price = 1 WHERE id IN (1, 60); DELETE FROM item WHERE id IN (2, 70); INSERT INTO item VALUES (0), (100)");
    shards.here.run("UPDATE high SET name = 'Ours' WHERE id = 60");
    let rows = "SELECT md5(string_agg(i::text, '' ORDER BY id)) FROM item i";
    let before = sides.here.value(rows);
    sides.assert_methods_agree();
    assert_eq!(
        sides.here.value("SELECT inserts, updates, deletes, skipped, error FROM syncunit_sync('item')"),
        "2|2|2|0|"
    );
    assert_eq!(shards.here.value("SELECT name, price FROM high WHERE id = 60"), "Ours|1");
    assert_eq!(sides.here.value("SELECT key, status FROM syncunit_compare()"), r#"{"id": 60}|kept"#);
    sides.here.run("SELECT syncunit_undo(1)");
    assert_eq!(sides.here.value(rows), before);

    let units = sides.here.value("SELECT array_agg(unit_id) FROM syncunit_compare()");
    shards.here.run("UPDATE low SET price = 7 WHERE id = 1");
    sides.here.fails(&format!("SELECT syncunit_apply('{units}')"), "55000", "stale");
}
