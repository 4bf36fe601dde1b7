//! Hard cases of tables.

use syncunit_tests::Sides;

#[test]
fn columns_are_matched_by_name() {
    let mut sides = Sides::new("");
    sides.source.run("CREATE TABLE t (b text, gone int, id int PRIMARY KEY, a int); INSERT INTO t VALUES ('x', 0, 1, 7), ('y', 0, 2, 8); ALTER TABLE t DROP gone");
    sides.here.run("CREATE TABLE t (id int PRIMARY KEY, b text); INSERT INTO t VALUES (1, 'x'), (2, 'y'); ALTER TABLE t ADD a int DEFAULT 7");
    sides.register_all();
    sides.compare();
    assert_eq!(sides.changes(), ["t update 2"]);
    sides.converge();
}

#[test]
fn a_thousand_columns() {
    let columns: String = (1..1000).map(|n| format!(", c{n} int DEFAULT {n}")).collect();
    let mut sides = Sides::new(&format!(
        "CREATE TABLE t (id int PRIMARY KEY{columns}); CREATE TABLE u (id int{columns})"
    ));
    sides.both("INSERT INTO t VALUES (1), (2); INSERT INTO u VALUES (1)");
    sides
        .source
        .run("UPDATE t SET c999 = 0 WHERE id = 1; UPDATE t SET id = 3 WHERE id = 2; UPDATE u SET c500 = 0");
    sides.register_all();
    let units = sides.compare();
    assert_eq!(
        sides.here.value(&format!("SELECT column_name FROM syncunit_diff({units}) WHERE op = 'update'")),
        "c999"
    );
    sides.converge();
}

#[test]
fn a_column_on_one_side_is_said_aloud_and_keeps_its_values() {
    let mut sides = Sides::new("CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 0)");
    sides.source.run("ALTER TABLE t ADD draft int; UPDATE t SET v = 1; INSERT INTO t VALUES (2, 2)");
    sides.here.run("ALTER TABLE t ADD hits int NOT NULL DEFAULT 5; UPDATE t SET hits = 99");
    sides.register_all();
    sides.here.heard();
    let units = sides.compare();
    let heard = sides.here.heard();
    assert!(
        heard.contains("\"hits\" of table t exists only here")
            && heard.contains("\"draft\" of table t exists only at the source"),
        "{heard}"
    );
    assert_eq!(sides.here.rows("SELECT id, v, hits FROM syncunit_delta.t ORDER BY 1"), ["1|1|99", "2|2|5"]);
    sides.here.run(&format!("UPDATE t SET hits = 100; SELECT syncunit_apply({units})"));
    assert_eq!(sides.here.rows("TABLE t ORDER BY 1"), ["1|1|100", "2|2|5"]);
    sides
        .here
        .run("SELECT syncunit_set_table('t', 't', ignore => '{hits, draft}'); SELECT syncunit_compare()");
    assert_eq!(sides.here.heard(), "");
}

#[test]
fn generated_columns_identities_and_sequences() {
    let mut sides = Sides::new(
        "CREATE SEQUENCE free; CREATE SEQUENCE down INCREMENT -1; CREATE SEQUENCE odd INCREMENT 2 MAXVALUE 1000;
         CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, s bigserial UNIQUE, f int UNIQUE DEFAULT nextval('free'),
                         d int UNIQUE DEFAULT nextval('down'), o int UNIQUE DEFAULT nextval('odd'),
                         name text, lower text GENERATED ALWAYS AS (lower(name)) STORED UNIQUE);
         INSERT INTO t (name) VALUES ('Ann')",
    );
    sides.register_all();
    sides.source.run(
        "UPDATE t SET name = 'Bob'; INSERT INTO t (name) VALUES ('ANN'), ('Cy');
         INSERT INTO t OVERRIDING SYSTEM VALUE VALUES (50, 5000000, 10, -20, 2000, 'Di'), (-1, -1, -1, 1, 8, 'Ed')",
    );
    sides.converge();
    assert_eq!(
        sides.here.value("INSERT INTO t DEFAULT VALUES RETURNING id, s, f, d, o"),
        "51|5000001|11|-21|9"
    );

    sides.here.run("DELETE FROM t WHERE id IN (2, 51)");
    sides.converge();
    assert_eq!(sides.here.value("SELECT nextval('free')"), "12", "a sequence never goes back");

    sides.source.run("INSERT INTO t (f) VALUES (500)");
    let units = sides.compare();
    let script = sides.here.rows(&format!("SELECT syncunit_script({units})")).join("\n");
    sides.here.psql(&[], &script);
    assert_eq!(sides.here.value("SELECT nextval('free')"), "501");

    sides.here.run("SELECT syncunit_set_table('t', 't', sequences => false)");
    sides.source.run("INSERT INTO t (f) VALUES (900)");
    sides.converge();
    assert_eq!(sides.here.value("SELECT nextval('free')"), "502");
}

#[test]
fn an_identity_outside_the_key_cannot_be_updated() {
    let mut sides = Sides::new("CREATE TABLE t (code text PRIMARY KEY, n int GENERATED ALWAYS AS IDENTITY)");
    sides.here.run("INSERT INTO t VALUES ('a'), ('b')");
    sides.source.run("INSERT INTO t VALUES ('a'), ('c'), ('b')");
    sides.register_all();
    sides.compare();
    assert_eq!(sides.changes(), ["t update b blocked", "t insert c"]);
}

#[test]
fn triggers_and_rules_that_change_the_write_are_noticed() {
    let trigger = |event: &str, body: &str| {
        format!(
            "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body}; END $$;
             CREATE TRIGGER f BEFORE {event} ON t FOR EACH ROW EXECUTE FUNCTION f()"
        )
    };
    for (meddling, error) in [
        (trigger("UPDATE", "INSERT INTO log VALUES (NEW.id); NEW.v = 99; RETURN NEW"), None),
        (trigger("INSERT", "RETURN NULL"), Some("t (3) is missing after its insert")),
        (trigger("INSERT", "NEW.id = 4; RETURN NEW"), Some("t (3) is missing after its insert")),
        (trigger("DELETE", "RETURN NULL"), Some("t (2) is still there after its delete")),
        (trigger("INSERT", "NEW.up = NULL; RETURN NEW"), Some("t (3) came out with another \"up\"")),
        (
            "CREATE RULE r AS ON INSERT TO t DO INSTEAD INSERT INTO log VALUES (NEW.id)".to_owned(),
            Some("t (3) is missing"),
        ),
    ] {
        let mut sides = Sides::new(
            "CREATE TABLE t (id int PRIMARY KEY, v int, up int REFERENCES t); INSERT INTO t VALUES (1, 0), (2, 0)",
        );
        sides.source.run("UPDATE t SET v = 1; DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (3, 0, 1)");
        sides.register_all();
        sides.here.run(&format!("CREATE TABLE log (id int); {meddling}"));
        let apply = format!("SELECT syncunit_apply({})", sides.compare());
        if let Some(error) = error {
            sides.here.fails(&apply, "27000", error);
            assert_eq!(sides.here.rows("SELECT id, v FROM t"), ["1|0", "2|0"]);
        } else {
            sides.here.run(&apply);
            assert!(sides.here.heard().contains("column \"v\" of table t came out different"));
            assert!(sides.here.rows(&apply).iter().all(|row| row.contains("unchanged")));
            assert_eq!(sides.here.value("TABLE log"), "1");
        }
    }
}

#[test]
fn partitions_differ_and_a_row_changes_partition() {
    let mut sides = Sides::new("CREATE TABLE owner (id int PRIMARY KEY)");
    sides.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, zone text, owner int) PARTITION BY HASH (id);
         CREATE TABLE t0 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
         CREATE TABLE t1 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1)",
    );
    sides.here.run(
        "CREATE TABLE t (id int NOT NULL, zone text, owner int) PARTITION BY LIST (zone);
         CREATE TABLE north PARTITION OF t (PRIMARY KEY (id), FOREIGN KEY (owner) REFERENCES owner) FOR VALUES IN ('n');
         CREATE TABLE rest (owner int, zone text, id int NOT NULL); ALTER TABLE t ATTACH PARTITION rest DEFAULT;
         CREATE TABLE live (id int REFERENCES north ON DELETE CASCADE)",
    );
    sides.both("INSERT INTO t VALUES (1, 'n', NULL), (2, 'n', NULL), (3, 's', NULL), (4, 's', NULL)");
    sides.here.run("INSERT INTO live VALUES (1)");
    sides.register_all();
    sides.here.fails("SELECT syncunit_add_entity('north', 'design')", "42809", "north is a partition");
    sides.here.run("SELECT syncunit_set_table('t', 't', key => '{id}')");
    sides.source.run("INSERT INTO owner VALUES (7); UPDATE t SET zone = CASE id WHEN 3 THEN 'n' ELSE 's' END, owner = CASE id WHEN 3 THEN 7 ELSE 99 END");
    sides.compare();
    assert_eq!(
        sides.changes(),
        ["owner insert 7", "t update 1 blocked", "t update 2", "t update 3", "t update 4"]
    );
    assert_eq!(
        sides.here.rows("SELECT kind, constraint_name FROM syncunit.dependency ORDER BY 1"),
        ["blocks|live_id_fkey", "requires|north_owner_fkey"]
    );
    sides.here.run("TRUNCATE live");
    sides.converge();
}

#[test]
fn partitioned_tables_reference_each_other() {
    let partitioned = |table: &str, columns: &str| {
        format!(
            "CREATE TABLE {table} ({columns}) PARTITION BY RANGE (id);
             CREATE TABLE {table}_low PARTITION OF {table} FOR VALUES FROM (0) TO (10); CREATE TABLE {table}_high PARTITION OF {table} DEFAULT;"
        )
    };
    let mut sides = Sides::new(
        &(partitioned("a", "id int PRIMARY KEY")
            + &partitioned("b", "id int REFERENCES a, nth int, PRIMARY KEY (id, nth)")),
    );
    sides.here.run(&partitioned("live", "id int REFERENCES a ON DELETE CASCADE"));
    assert_eq!(
        sides.here.rows("SELECT table_name, parent FROM syncunit_add_entity('a', 'design')"),
        ["a|", "b|a"]
    );
    sides.source.run("INSERT INTO a VALUES (1), (20); INSERT INTO b VALUES (1, 1), (20, 1)");
    sides.converge();
    sides.here.run("INSERT INTO live VALUES (20)");
    sides.source.run("TRUNCATE a, b");
    sides.compare();
    assert_eq!(sides.changes(), ["a delete 1", "a delete 20 blocked", "b delete 1,1", "b delete 20,1"]);
}

#[test]
fn with_inheritance_each_row_counts_once() {
    let mut sides = Sides::new(
        "CREATE TABLE city (id int PRIMARY KEY, v int); CREATE TABLE capital (state text, PRIMARY KEY (id)) INHERITS (city);
         INSERT INTO city VALUES (1, 0), (2, 0); INSERT INTO capital VALUES (1, 0, 'x'), (2, 0, 'y')",
    );
    sides.here.run("SELECT syncunit_add_entity('city', 'design')");
    sides.refuses(
        "55000",
        "rows of table public.capital, which inherits from city here, would not be compared",
    );
    sides.register_all();
    sides.source.run("UPDATE ONLY city SET v = 1 WHERE id = 1; DELETE FROM ONLY city WHERE id = 2; INSERT INTO capital VALUES (3, 0, 'z')");
    sides.compare();
    assert_eq!(sides.changes(), ["capital insert 3", "city update 1", "city delete 2"]);
    sides.converge();
}

/// As TimescaleDB and partitioning by triggers keep them, under other names on each side.
#[test]
fn rows_in_inheriting_tables_are_their_parent_s() {
    let mut sides = Sides::new("CREATE TABLE reading (id int PRIMARY KEY, v int)");
    sides.source.run(
        "CREATE TABLE chunk_1 () INHERITS (reading); INSERT INTO chunk_1 SELECT n, n FROM generate_series(1, 50) n",
    );
    sides.here.run(
        "SELECT syncunit_add_entity('reading', 'design');
         CREATE TABLE old () INHERITS (reading); INSERT INTO old VALUES (1, 999), (51, 0);
         CREATE FUNCTION route() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO old VALUES (NEW.*); RETURN NULL; END';
         CREATE TRIGGER route BEFORE INSERT ON reading FOR EACH ROW EXECUTE FUNCTION route()",
    );
    assert_eq!(
        sides.here.value("SELECT status, inserts, updates, deletes FROM syncunit_verify()"),
        "different|49|1|1"
    );
    sides.converge();
    sides.here.run("SELECT syncunit_undo(1)");
    assert_eq!(sides.here.rows("TABLE reading ORDER BY id"), ["1|999", "51|0"]);
}

#[test]
fn odd_names() {
    let long = "é".repeat(31) + "x";
    let mut sides = Sides::new(&format!(
        r#"CREATE SCHEMA "My Schema";
           CREATE TABLE "Order" ("select" int PRIMARY KEY, "a ""b"" %s {{x}}" text, _op text, _op_ text, id int, op int, c1 int, v1 int, t int, s int);
           CREATE TABLE "it's, a *
table" ("select" int REFERENCES "Order", "_run_id" int, PRIMARY KEY ("select", "_run_id"));
           CREATE TABLE "{long}" ("{long}" int PRIMARY KEY, "back\slash" int UNIQUE REFERENCES "Order");
           CREATE TABLE "My Schema"."{long}" (key int PRIMARY KEY);
           CREATE TABLE "My Schema"."Order" ("table" int PRIMARY KEY REFERENCES "Order")"#
    ));
    sides.source.run(&format!(
        r#"INSERT INTO "Order" VALUES (1, 'a', 'b', 'c', 1, 2, 3, 4, 5, 6), (2, '', '', '', 0, 0, 0, 0, 0, 0);
           INSERT INTO "it's, a *
table" VALUES (1, 5);
           INSERT INTO "{long}" VALUES (1, 1); INSERT INTO "My Schema"."{long}" VALUES (1); INSERT INTO "My Schema"."Order" VALUES (1)"#
    ));
    sides.register_all();
    sides.here.run(r#"SELECT syncunit_add_schema('My Schema', 'design'); SELECT syncunit_set_entity('Order', label => 'a "b" %s {x}')"#);
    assert_eq!(
        sides.here.rows("SELECT entity, label FROM syncunit_compare('My Schema.Order')"),
        ["My Schema.Order|", "Order|a"]
    );
    let units = sides.compare();
    sides.here.psql(
        &[],
        &sides.here.session_as(&sides.here.role).rows(&format!("SELECT syncunit_script({units})")).join("\n"),
    );
    sides.assert_in_sync();
    assert_eq!(
        sides.here.rows(r#"SELECT DISTINCT _op, _op__, _op_ FROM syncunit_delta."Order" WHERE "select" = 1"#),
        ["insert|b|c"]
    );
    sides.source.run(&format!(r#"UPDATE "Order" SET _op = 'x', t = 9; UPDATE "{long}" SET "back\slash" = 2; TRUNCATE "My Schema"."Order""#));
    sides.converge();
}

#[test]
fn row_security_is_an_error_on_either_side() {
    let mut sides = Sides::new(
        "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2); CREATE POLICY p ON t USING (id = 1)",
    );
    sides.register_all();
    let hide = "ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY";
    sides.source.run(hide);
    sides.refuses("42501", "row-level security");
    sides.source.run("ALTER TABLE t DISABLE ROW LEVEL SECURITY; DELETE FROM t");
    let units = sides.compare();
    sides.here.run(hide);
    sides.refuses("42501", "row-level security");
    sides.here.fails(&format!("SELECT syncunit_apply({units})"), "42501", "permission denied for run");
}

#[test]
fn a_sequence_behind_a_domain_moves_and_a_column_generated_only_here_is_said_aloud() {
    let mut sides = Sides::new(
        "CREATE SEQUENCE q; CREATE DOMAIN d AS int DEFAULT nextval('q'); CREATE TABLE t (id d PRIMARY KEY)",
    );
    sides.source.run("ALTER TABLE t ADD g int; INSERT INTO t VALUES (5, 6)");
    sides.here.run("ALTER TABLE t ADD g int GENERATED ALWAYS AS (id + 1) STORED");
    sides.register_all();
    sides.converge();
    assert!(sides.here.heard().contains("\"g\" of table t exists only here as generated"));
    assert_eq!(sides.here.value("INSERT INTO t DEFAULT VALUES RETURNING id"), "6");
}

#[test]
fn the_highest_integer_exhausts_no_sequence_and_a_verify_says_what_it_leaves_out() {
    let mut sides = Sides::new("CREATE TABLE t (id serial PRIMARY KEY)");
    sides.register_all();
    sides.source.run("INSERT INTO t VALUES (7), (2147483647)");
    sides.sync();
    assert_eq!(sides.here.value("INSERT INTO t DEFAULT VALUES RETURNING id"), "8");
    sides.here.run("SELECT syncunit_set_table('t', 't', deletes => false)");
    assert_eq!(sides.here.value("SELECT status FROM syncunit_verify()"), "equal");
    assert!(sides.here.heard().contains("1 are only here, and 0 only at the source"));
}

#[test]
fn a_run_is_refused_once_the_rows_of_an_inheriting_table_are_no_longer_its_parent_s() {
    let mut sides = Sides::new("CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE heir () INHERITS (t)");
    sides.here.run("INSERT INTO heir VALUES (1); SELECT syncunit_add_entity('t', 'design')");
    let units = sides.compare();
    sides.here.run("ALTER TABLE heir ADD more int");
    sides.here.fails(&format!("SELECT syncunit_apply({units})"), "55000", "no longer fits");
}
