//! Hard cases of references and unique values.

use syncunit_tests::{Server, Sides};

fn registered(schema: &str) -> Sides {
    let mut sides = Sides::new(schema);
    sides.register_all();
    sides
}

/// Makes every delete from these tables fail, from now on.
fn forbid_deletes(sides: &mut Sides, table: &str) {
    sides.here.run(&format!(
        "CREATE FUNCTION forbid() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'deleted'; END $$;
         CREATE TRIGGER forbid BEFORE DELETE ON {table} FOR EACH ROW EXECUTE FUNCTION forbid()"
    ));
}

#[test]
fn two_tables_that_need_each_other() {
    let mut sides = registered(
        "CREATE TABLE team (id int PRIMARY KEY, boss int NOT NULL);
         CREATE TABLE person (id int PRIMARY KEY, team int NOT NULL REFERENCES team);
         ALTER TABLE team ADD FOREIGN KEY (boss) REFERENCES person",
    );
    sides.source.run("WITH t AS (INSERT INTO team VALUES (1, 10), (2, 20)) INSERT INTO person VALUES (10, 1), (11, 1), (20, 2)");
    sides.converge();
    sides.source.run("WITH t AS (DELETE FROM team WHERE id = 1) DELETE FROM person WHERE team = 1");
    sides.converge();
}

#[test]
fn a_deep_chain() {
    let mut sides = registered(
        "CREATE TABLE node (id int PRIMARY KEY, parent int REFERENCES node); CREATE INDEX ON node (parent)",
    );
    // Each row's key is scattered: 7919 is coprime to 100003.
    sides.source.run(
        "INSERT INTO node SELECT n * 7919 % 100003, nullif((n - 1) * 7919 % 100003, 0) FROM generate_series(1, 100000) n;
         INSERT INTO node VALUES (-1, 7919)",
    );
    let unit = |depth: i64| {
        format!(
            "ARRAY(SELECT unit_id FROM syncunit.unit WHERE run_id = syncunit_last_run() AND key = '{{\"id\": {}}}')",
            depth * 7919 % 100_003
        )
    };
    assert_eq!(
        sides.here.value("SELECT count(*) FROM syncunit_compare('node', keys => '[{\"id\": 23757}]')"),
        "3"
    );
    let all = sides.compare();
    assert_eq!(
        sides.here.value(&format!("SELECT count(*), max(step) FROM syncunit_plan({})", unit(100_000))),
        "100000|1"
    );
    sides.here.run(&format!("SELECT syncunit_apply({})", unit(5)));
    assert_eq!(sides.here.value("SELECT count(*) FROM node"), "5");
    sides.here.run(&format!("SELECT count(*) FROM syncunit_apply({all})"));
    sides.assert_in_sync();

    sides.source.run("UPDATE node SET parent = -1 WHERE parent = 15838; DELETE FROM node WHERE id = 15838");
    sides.converge();
}

#[test]
fn a_chain_too_long_to_follow_by_key() {
    let mut sides = registered("CREATE TABLE node (id int PRIMARY KEY, parent int REFERENCES node)");
    sides.source.run("INSERT INTO node SELECT n, nullif(n - 1, 0) FROM generate_series(1, 200) n");
    assert_eq!(
        sides.here.value("SELECT count(*) FROM syncunit_compare('node', keys => '[{\"id\": 150}]')"),
        "150"
    );
    assert_eq!(sides.changes().len(), 150);
}

#[test]
fn composite_keys_pair_the_right_columns() {
    let mut sides = registered(
        "CREATE TABLE place (x int, y int, PRIMARY KEY (x, y));
         CREATE TABLE trip (id int PRIMARY KEY, ay int, ax int, bx int, by int,
                            CONSTRAINT a FOREIGN KEY (ay, ax) REFERENCES place (y, x), CONSTRAINT b FOREIGN KEY (bx, by) REFERENCES place)",
    );
    sides.source.run("INSERT INTO place VALUES (1, 2), (2, 1), (3, 4); INSERT INTO trip VALUES (1, 2, 1, 3, 4), (2, 9, NULL, NULL, 9)");
    sides.compare();
    let edges = "SELECT p.key, constraint_name, q.key FROM syncunit.dependency d JOIN syncunit.change p USING (change_id)
                 JOIN syncunit.change q ON q.change_id = needs_change_id ORDER BY 2";
    assert_eq!(
        sides.here.rows(edges),
        [r#"{"id": 1}|a|{"x": 1, "y": 2}"#, r#"{"id": 1}|b|{"x": 3, "y": 4}"#]
    );
    sides.converge();
}

fn codes(action: &str) -> Sides {
    registered(&format!(
        "CREATE TABLE parent (id int PRIMARY KEY, code text NOT NULL UNIQUE);
         CREATE TABLE child (id int PRIMARY KEY, code text REFERENCES parent (code) ON UPDATE {action} ON DELETE {action});
         INSERT INTO parent VALUES (1, 'a'), (2, 'b');
         INSERT INTO child VALUES (10, 'a'), (20, 'b')"
    ))
}

const ACTIONS: [&str; 5] = ["NO ACTION", "RESTRICT", "CASCADE", "SET NULL", "SET DEFAULT"];

#[test]
fn a_referenced_unique_value_is_updated() {
    for action in ACTIONS {
        let mut sides = codes(action);
        sides.here.run(&format!("CREATE TABLE live (code text REFERENCES parent (code) ON UPDATE {action}); INSERT INTO live VALUES ('b')"));
        sides
            .source
            .run("WITH p AS (UPDATE parent SET code = code || '2') UPDATE child SET code = code || '2'");
        let units = sides.compare();
        assert_eq!(
            sides.changes(),
            ["child update 10", "child update 20 blocked", "parent update 1", "parent update 2 blocked"]
        );
        sides.here.run(&format!("SELECT syncunit_apply({units}, on_blocked => 'skip')"));
        assert_eq!(
            sides.here.rows("SELECT code FROM child UNION ALL TABLE live ORDER BY 1"),
            ["a2", "b", "b"]
        );
    }
}

#[test]
fn codes_shift() {
    for action in ACTIONS {
        let mut sides = codes(action);
        sides.source.run("TRUNCATE parent, child; INSERT INTO parent VALUES (1, 'b'), (2, 'c'); INSERT INTO child VALUES (10, 'b'), (20, 'c')");
        sides.converge();
    }
}

#[test]
fn a_parent_is_replaced_under_an_unchanged_child() {
    for action in ACTIONS {
        let mut sides = codes(action);
        sides.source.run("UPDATE parent SET id = 3 WHERE id = 1");
        if action == "NO ACTION" {
            sides.converge();
        } else {
            sides.compare();
            assert_eq!(sides.changes(), ["parent delete 1 blocked", "parent insert 3 blocked"], "{action}");
        }
    }
}

#[test]
fn a_parent_is_replaced_and_its_children_are_repointed() {
    for action in ACTIONS {
        let mut sides = registered(&format!(
            "CREATE TABLE parent (id int PRIMARY KEY, name text UNIQUE);
             CREATE TABLE child (id int PRIMARY KEY, parent int NOT NULL REFERENCES parent ON DELETE {action});
             INSERT INTO parent VALUES (1, 'a'); INSERT INTO child VALUES (10, 1), (11, 1)"
        ));
        sides.source.run("WITH p AS (UPDATE parent SET id = 2) UPDATE child SET parent = 2");
        sides.converge();
    }
}

#[test]
fn only_the_stored_form_of_a_referenced_key_changes() {
    for (action, converges) in
        [("NO ACTION", true), ("CASCADE", true), ("SET NULL", false), ("RESTRICT", false)]
    {
        let mut sides = registered(&format!(
            "CREATE TABLE parent (id numeric PRIMARY KEY);
             CREATE TABLE child (id int PRIMARY KEY, parent numeric REFERENCES parent ON UPDATE {action});
             INSERT INTO parent VALUES (1.0); INSERT INTO child VALUES (10, 1.0)"
        ));
        sides.source.run(
            "TRUNCATE parent, child; INSERT INTO parent VALUES (1.00); INSERT INTO child VALUES (10, 1.00)",
        );
        if converges {
            sides.converge();
        } else {
            sides.compare();
            assert_eq!(
                sides.changes(),
                ["child update 10 blocked", "parent update 1.00 blocked"],
                "{action}"
            );
        }
    }
}

#[test]
fn unique_values_swap_and_rotate() {
    let mut sides = registered(
        "CREATE TABLE list (id int PRIMARY KEY);
         CREATE TABLE item (id int PRIMARY KEY, list int NOT NULL REFERENCES list, position int NOT NULL CHECK (position > 0), UNIQUE (list, position));
         INSERT INTO list VALUES (1), (2), (3);
         INSERT INTO item SELECT n, 1, n FROM generate_series(1, 500) n;
         INSERT INTO item SELECT 1000 + n, 2, n FROM generate_series(1, 500) n;
         INSERT INTO item VALUES (2001, 3, 1), (2002, 3, 2)",
    );
    forbid_deletes(&mut sides, "item");
    sides.source.run(
        "ALTER TABLE item DROP CONSTRAINT item_list_position_key;
         UPDATE item SET position = CASE list WHEN 1 THEN position % 500 + 1 WHEN 2 THEN position + 1 ELSE 3 - position END",
    );
    let units = sides.compare();
    let steps = sides.here.value(&format!("SELECT max(step) FROM syncunit_plan({units})"));
    assert!(steps.parse::<u32>().unwrap() < 25, "{steps} steps");
    sides.converge();
}

#[test]
fn every_kind_of_unique_index_is_ordered() {
    for (ty, constraint, a, b) in [
        ("text NOT NULL", "CREATE UNIQUE INDEX ON t (lower(v))", "'Ann'", "'bob'"),
        ("text NOT NULL", "CREATE UNIQUE INDEX ON t (v) WHERE id < 10", "'a'", "'b'"),
        ("text", "ALTER TABLE t ADD UNIQUE NULLS NOT DISTINCT (v)", "NULL", "'b'"),
        ("int NOT NULL CHECK (v IN (1, 2))", "ALTER TABLE t ADD UNIQUE (v) DEFERRABLE", "1", "2"),
        (
            "int NOT NULL CHECK (v IN (1, 2))",
            "ALTER TABLE t ADD UNIQUE (v) DEFERRABLE INITIALLY DEFERRED",
            "1",
            "2",
        ),
        ("int NOT NULL UNIQUE CHECK (v IN (1, 2, 3))", "", "1", "3"),
        ("varchar(3) NOT NULL UNIQUE CHECK (v ~ '^[A-Z]{3}$')", "", "'EUR'", "'USD'"),
        ("smallint NOT NULL UNIQUE", "", "32767", "0"),
        ("date NOT NULL UNIQUE", "", "'2026-01-01'", "'2026-01-02'"),
        ("uuid NOT NULL UNIQUE", "", "md5('a')::uuid", "md5('b')::uuid"),
        ("size NOT NULL UNIQUE", "", "'S'", "'L'"),
        ("small NOT NULL UNIQUE", "", "8", "9"),
        ("bool NOT NULL", "CREATE UNIQUE INDEX ON t ((1)) WHERE v", "true", "false"),
        ("int4range NOT NULL", "ALTER TABLE t ADD EXCLUDE USING gist (v WITH &&)", "'[1,5)'", "'[5,9)'"),
    ] {
        println!("{ty} {constraint}");
        if constraint.contains("NULLS NOT DISTINCT")
            && Server::Destination.connect("postgres", "postgres").version() < 15
        {
            continue;
        }
        let mut sides = Sides::new(&format!(
            "CREATE TYPE size AS ENUM ('S', 'M', 'L'); CREATE DOMAIN small AS int CHECK (VALUE < 10);
             CREATE TABLE t (id int PRIMARY KEY, v {ty}); {constraint}"
        ));
        sides.here.run(&format!("INSERT INTO t VALUES (1, {a}), (2, {b})"));
        sides.source.run(&format!("INSERT INTO t VALUES (1, {b}), (2, {a})"));
        sides.register_all();
        forbid_deletes(&mut sides, "t");
        sides.converge();
    }
}

#[test]
fn a_swap_with_no_value_to_park_is_blocked() {
    let mut sides = registered(
        "CREATE TABLE t (id int PRIMARY KEY, position int NOT NULL UNIQUE CHECK (position IN (1, 2)))",
    );
    sides.here.run("INSERT INTO t VALUES (1, 1), (2, 2)");
    sides.source.run("INSERT INTO t VALUES (1, 2), (2, 1)");
    let units = sides.compare();
    assert_eq!(sides.changes(), ["t update 1 blocked", "t update 2 blocked"]);
    sides.here.fails(&format!("SELECT syncunit_apply({units})"), "23000", "make the constraint DEFERRABLE");
}

#[test]
fn production_rows_that_the_caller_cannot_read_are_safe() {
    for action in ["CASCADE", "SET NULL"] {
        let mut sides = registered("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3)");
        let mut other = sides.new_role("other");
        let mut admin = sides.here.superuser();
        admin.run(&format!(
            "CREATE TABLE live (t int REFERENCES t ON DELETE {action}); INSERT INTO live VALUES (1);
             ALTER TABLE live OWNER TO {}, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
            other.role
        ));
        assert_eq!(other.value("SELECT count(*) FROM live"), "0");
        sides.source.run("TRUNCATE t");
        let units = sides.compare();
        assert_eq!(sides.changes(), ["t delete 1 blocked", "t delete 2", "t delete 3"]);
        admin.run("INSERT INTO live VALUES (2)");
        let outcomes = sides
            .here
            .rows(&format!("SELECT outcome, reason FROM syncunit_apply({units}, on_blocked => 'skip')"));
        assert_eq!(
            outcomes,
            [
                "skipped|live references t (1) by live_t_fkey",
                "skipped|live references t (2) by live_t_fkey",
                "applied|"
            ]
        );
        assert_eq!(admin.rows("TABLE live ORDER BY 1"), ["1", "2"]);
    }
}

#[test]
fn a_child_that_moves_survives_the_cascade() {
    let mut sides = Sides::new(
        "CREATE TABLE invoice (id int PRIMARY KEY);
         CREATE TABLE line (id int PRIMARY KEY, invoice int REFERENCES invoice ON DELETE CASCADE);
         CREATE TABLE note (id int PRIMARY KEY, line int REFERENCES line ON DELETE CASCADE, text text);
         INSERT INTO invoice VALUES (1), (2), (3); INSERT INTO line VALUES (10, 1); INSERT INTO note VALUES (100, 10, 'a')",
    );
    sides.here.run("SELECT syncunit_add_entity('invoice', 'design', children => '{note, line}')");
    sides.source.run("UPDATE line SET invoice = 2; UPDATE note SET text = 'b'; DELETE FROM invoice WHERE id <> 2; INSERT INTO line VALUES (11, NULL)");
    let units = |keys: &str| {
        format!(
            "SELECT key, change, updates, cardinality(requires) FROM syncunit_compare('invoice', keys => {keys})"
        )
    };
    let (first, second) = (r#"{"id": 1}|delete|0|1"#, r#"{"id": 2}|children|2|0"#);
    assert_eq!(sides.here.rows(&units(r#"'[{"id": 1}]'"#)), [first, second]);
    assert_eq!(sides.here.rows(&units(r#"'[{"id": 2}]'"#)), [second]);
    assert_eq!(
        sides.here.rows(&units("NULL")),
        [first, second, r#"{"id": 3}|delete|0|0"#, r#"{"id": null}|children|0|0"#]
    );
    sides.converge();
}

#[test]
fn a_refused_row_is_named() {
    let trigger = |when: &str| {
        format!(
            "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS
                 $$ BEGIN IF NEW.id = 37 THEN RAISE 'no' USING ERRCODE = 'U0001'; END IF; RETURN NEW; END $$;
             CREATE TRIGGER refuse {when} INSERT ON t FOR EACH ROW EXECUTE FUNCTION refuse()"
        )
    };
    for (guard, state, text) in [
        (
            "ALTER TABLE t ADD CONSTRAINT c CHECK (id <> 37)".to_owned(),
            "23000",
            "t (37) has (id)=(37), which check constraint c",
        ),
        (trigger("BEFORE"), "U0001", "unit 38 could not insert t (37)"),
        (trigger("AFTER"), "U0001", "unit 38 could not insert t (37)"),
    ] {
        let mut sides = registered(
            "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE t (id int PRIMARY KEY, a int REFERENCES a)",
        );
        sides
            .source
            .run("INSERT INTO a VALUES (1); INSERT INTO t SELECT n, 1 FROM generate_series(1, 100) n");
        let units = sides.compare();
        sides.here.run(&guard);
        sides.here.fails(&format!("SELECT syncunit_apply({units})"), state, text);
        assert_eq!(
            sides.here.value("SELECT (SELECT count(*) FROM a) + (SELECT count(*) FROM syncunit.apply)"),
            "0"
        );
    }
}

#[test]
fn an_exclusion_constraint_blocks_and_orders() {
    let mut sides = Sides::new(
        "CREATE TABLE t (id int PRIMARY KEY, during int4range); INSERT INTO t VALUES (1, '[1,5)'), (2, '[10,20)')",
    );
    sides.here.run("ALTER TABLE t ADD EXCLUDE USING gist (during WITH &&)");
    sides.register_all();
    sides
        .source
        .run("UPDATE t SET during = '[1,3)' WHERE id = 1; INSERT INTO t VALUES (0, '[3,6)'), (3, '[15,16)')");
    let units = sides.compare();
    assert_eq!(sides.changes(), ["t insert 0", "t update 1", "t insert 3 blocked"]);
    sides.here.fails(
        &format!("SELECT syncunit_apply({units})"),
        "23000",
        "t (3) takes (during)=([15,16)) under t_during_excl",
    );
    sides.here.run(&format!("SELECT syncunit_apply({units}, on_blocked => 'skip')"));
    assert_eq!(sides.here.rows("SELECT during FROM t ORDER BY 1"), ["[1,3)", "[3,6)", "[10,20)"]);
}

#[test]
fn parking_never_touches_a_value_that_rows_point_to() {
    for action in ACTIONS {
        let mut sides = registered(
            "CREATE TABLE t (id int PRIMARY KEY, tenant int NOT NULL, pos int NOT NULL, UNIQUE (tenant, pos), UNIQUE (tenant, id))",
        );
        sides.source.run("INSERT INTO t VALUES (1, 7, 2), (2, 7, 1)");
        sides.here.run(&format!(
            "INSERT INTO t VALUES (1, 7, 1), (2, 7, 2);
             CREATE TABLE live (tenant int, t int, FOREIGN KEY (tenant, t) REFERENCES t (tenant, id) ON UPDATE {action});
             INSERT INTO live VALUES (7, 1), (7, 2)"
        ));
        let before = sides.here.rows("SELECT xmin, * FROM live");
        sides.converge();
        assert_eq!(sides.here.rows("SELECT xmin, * FROM live"), before, "{action}");
    }
}

#[test]
fn nothing_is_parked_where_it_would_have_side_effects() {
    for (columns, more) in [
        (
            ", g text GENERATED ALWAYS AS (left(a, 1)) STORED, UNIQUE (a), UNIQUE (id, g)",
            "CREATE TABLE live (id int, g text, FOREIGN KEY (id, g) REFERENCES t (id, g) ON UPDATE SET NULL); INSERT INTO live VALUES (1, 'Z')",
        ),
        (", g text NOT NULL GENERATED ALWAYS AS (lower(a)) STORED, UNIQUE (a)", ""),
        (
            ", UNIQUE (a, b)",
            "CREATE TABLE p AS SELECT a, b FROM t; ALTER TABLE p ADD UNIQUE (a, b); ALTER TABLE t ADD FOREIGN KEY (a, b) REFERENCES p (a, b) MATCH FULL",
        ),
    ] {
        let mut sides =
            registered(&format!("CREATE TABLE t (id int PRIMARY KEY, a text, b int DEFAULT 0 {columns})"));
        sides.source.run("INSERT INTO t VALUES (1, 'Z2'), (2, 'Z1')");
        sides.here.run(&format!("INSERT INTO t VALUES (1, 'Z1'), (2, 'Z2'); {more}"));
        sides.compare();
        assert_eq!(sides.changes(), ["t update 1 blocked", "t update 2 blocked"], "{columns}");
    }
}

#[test]
fn a_foreign_key_is_looked_up_in_the_time_zone_of_the_write() {
    let mut sides = registered("CREATE TABLE t (at timestamptz PRIMARY KEY)");
    sides.here.run(
        "SET TimeZone = 'Europe/Berlin'; CREATE TABLE live (day date REFERENCES t ON DELETE CASCADE);
         INSERT INTO t VALUES ('2024-01-01'); INSERT INTO live VALUES ('2024-01-01')",
    );
    assert_eq!(sides.here.value("SELECT status FROM syncunit_compare()"), "blocked");
}

#[test]
fn ranges_collide_exactly_where_they_overlap() {
    let mut sides = registered("CREATE TABLE t (id int PRIMARY KEY, r numrange)");
    sides.here.run("ALTER TABLE t ADD EXCLUDE USING gist (r WITH &&)");
    for (bounds, more) in
        [("'[)'", "'empty'"), ("CASE WHEN n % 3 = 0 THEN '[]' ELSE '[)' END", "'(,5)'"), ("'()'", "'[900,)'")]
    {
        sides.source.run(&format!(
            "TRUNCATE t; INSERT INTO t VALUES (0, {more});
             INSERT INTO t SELECT n, numrange(low, low + 1 + n % 4, {bounds}) FROM generate_series(1, 300) n, abs(hashint4(n) % 1000) low"
        ));
        let colliding = sides.source.rows(
            "SELECT id FROM t a WHERE EXISTS (SELECT FROM t b WHERE a.r && b.r AND a.id <> b.id) ORDER BY 1",
        );
        assert_eq!(
            sides.here.rows("SELECT key ->> 'id' FROM syncunit_compare() WHERE status = 'blocked'"),
            colliding
        );
    }
}
