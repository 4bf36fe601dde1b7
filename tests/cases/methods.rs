//! What is particular to each method, and how `auto` chooses. `Sides` also tries them all on every hard case.

use fastrand::Rng;
use syncunit_tests::{Proxy, Server, Sides, eventually};

use crate::random::seeds;

const HOW: &str = "SELECT method, inserts + updates + deletes FROM syncunit.run_table WHERE run_id = (SELECT syncunit_last_run())";

fn how(sides: &mut Sides, method: &str) -> String {
    sides.here.run(&format!("SELECT count(*) FROM syncunit_compare(method => '{method}')"));
    sides.here.value(HOW)
}

fn large(rows: u32) -> Sides {
    let mut sides = Sides::new(&format!(
        "CREATE TABLE t (id int PRIMARY KEY, v text, version int); INSERT INTO t SELECT n, md5(n::text), 0 FROM generate_series(1, {rows}) n; ANALYZE t"
    ));
    sides.register_all();
    sides
}

/// Every kind of key, with differences from none to more than a first sketch holds, against a FULL JOIN.
#[test]
fn random_differences() {
    let keys = [
        ("int", "n - 3000", "PRIMARY KEY (k, j)"),
        ("bigint", "(n - 3000) * 1500000000000000", "PRIMARY KEY (k, j)"),
        ("int", "n % 3", "PRIMARY KEY (k, j)"),
        ("uuid", "md5(n::text)::uuid", "PRIMARY KEY (k, j)"),
        ("text", "repeat('é', n % 30) || n", "PRIMARY KEY (k, j)"),
        ("numeric", "n / 8.0", "PRIMARY KEY (k, j)"),
        ("int", "nullif(n, 7)", "CHECK (true)"),
    ];
    let mut sides = Sides::new("");
    sides.here.run("CREATE SCHEMA remote");
    for seed in seeds(14) {
        let (rng, (ty, key, constraint)) = (&mut Rng::with_seed(seed), keys[seed as usize % keys.len()]);
        sides.both(&format!(
            "DROP TABLE IF EXISTS t; CREATE TABLE t (k {ty}, j int, v text, {constraint});
             INSERT INTO t SELECT {key}, n, n FROM generate_series(1, 6000) n; ANALYZE t"
        ));
        sides.here.run(
            "SELECT syncunit_remove_entity(entity) FROM syncunit.entity; SELECT syncunit_add_entity('t', 'design');
             SELECT syncunit_set_table('t', 't', key => '{k, j}');
             DROP FOREIGN TABLE IF EXISTS remote.t; IMPORT FOREIGN SCHEMA public LIMIT TO (t) FROM SERVER design INTO remote",
        );
        let mut some = || {
            format!("hashint4extended(j, {}) & 4095 < {}", rng.u32(..), [0, 2, 40, 400, 2000][rng.usize(..5)])
        };
        sides.source.run(&format!("DELETE FROM t WHERE {}; UPDATE t SET v = NULL WHERE {}", some(), some()));
        sides.here.run(&format!("DELETE FROM t WHERE {}", some()));
        let expected = sides.here.rows(
            "SELECT CASE WHEN d.j IS NULL THEN 'insert' WHEN s.j IS NULL THEN 'delete' ELSE 'update' END, j
             FROM remote.t s FULL JOIN t d USING (j) WHERE (s.j, s.v) IS DISTINCT FROM (d.j, d.v) ORDER BY j",
        );
        for method in ["sketch", "checksum", "auto"] {
            let used = how(&mut sides, method);
            let found = sides.here.rows(
                "SELECT _op, j FROM syncunit_delta.t WHERE _run_id = (SELECT syncunit_last_run()) ORDER BY j",
            );
            assert!(found == expected, "FIRST_SEED={seed} {method}");
            assert!(
                used.starts_with(method)
                    || method == "auto"
                    || expected.len() > 1500
                    || key.starts_with("nullif"),
                "{seed} {used}"
            );
        }
    }
}

#[test]
fn each_value_that_a_types_own_hash_misses_is_found() {
    let pairs = [
        ("bigint", "0", "4294967297"),
        ("timestamptz", "2000-01-01 00:00+00", "2000-01-01 01:11:34.967297+00"),
        ("numeric", "1.0", "-1.00"),
        ("numeric", "NaN", "Infinity"),
        ("float8", "0", "-0"),
        ("interval", "1 day", "24 hours"),
        ("bpchar", "a", "a "),
        ("jsonb", "1.0", "1.00"),
        ("int[]", "{1}", "[0:0]={1}"),
        ("bytea", "", "\\x00"),
        ("inet", "10.0.0.1/32", "10.0.0.1/8"),
    ];
    let columns = pairs
        .iter()
        .enumerate()
        .map(|(n, pair)| format!(", n{n} {0}, r{n} {0} NOT NULL DEFAULT '{1}'", pair.0, pair.1));
    let mut sides =
        Sides::new(&format!("CREATE TABLE t (id int PRIMARY KEY{})", columns.collect::<String>()));
    sides.register_all();
    for (n, (_, a, b)) in pairs.iter().enumerate() {
        let rows = |nullable, required, null| {
            format!(
                "INSERT INTO t (id, n{n}) VALUES (3 * {n}, '{nullable}'), (3 * {n} + 1, {null}); INSERT INTO t (id, r{n}) VALUES (3 * {n} + 2, '{required}')"
            )
        };
        sides.here.run(&rows(a, a, "NULL".to_owned()));
        sides.source.run(&rows(b, b, format!("'{a}'")));
    }
    for method in ["checksum", "sketch"] {
        assert_eq!(how(&mut sides, method), format!("{method}|{}", 3 * pairs.len()));
    }
}

#[test]
fn a_view_at_the_source_may_hold_anything() {
    for (extra, outcome) in [
        ("(NULL::int, 'x', 0)", "insert"),
        ("(7, 'twin', 0)", "23505"),
        ("(7, md5('7'), 0), (7, md5('7'), 0)", "23505"),
        ("(-1, '', 0), (-1, '', 0)", "23505"),
    ] {
        let mut sides = large(100);
        sides.source.run(&format!(
            "ALTER TABLE t RENAME TO rows; CREATE VIEW t AS TABLE rows UNION ALL VALUES {extra}"
        ));
        for method in ["merge", "checksum", "sketch"] {
            let found =
                sides.here.try_table(&format!("SELECT change FROM syncunit_compare(method => '{method}')"));
            assert_eq!(
                found.map_or_else(
                    |error| error.code().code().to_owned(),
                    |rows| rows.concat().into_iter().flatten().collect()
                ),
                outcome,
                "{method} {extra}"
            );
        }
    }
}

#[test]
fn a_source_that_cannot_sketch_alike() {
    let mut sides = large(10_000);
    sides.source.run("UPDATE t SET v = '' WHERE id = 1");
    let (mut admin, sketch) = (sides.source.superuser(), "SELECT syncunit_compare(method => 'sketch')");
    assert_eq!(how(&mut sides, "auto"), "sketch|1");
    admin.run("UPDATE pg_extension SET extversion = '99' WHERE extname = 'syncunit'");
    assert_eq!(["auto", "sketch"].map(|method| how(&mut sides, method)), ["checksum|1"; 2]);
    admin.run("DROP EXTENSION syncunit; CREATE EXTENSION syncunit");
    sides.here.fails(sketch, "42501", "syncunit_grant");
    admin.run("DROP EXTENSION syncunit");
    sides.here.fails(sketch, "42704", "not installed");
    assert_eq!(how(&mut sides, "auto"), "checksum|1");
}

#[test]
fn equal_bytes_in_two_encodings_are_not_equal_text() {
    let mut sides = Sides::with_options("ENCODING LATIN1 LOCALE 'C'", "");
    sides.both("CREATE TABLE t (id int PRIMARY KEY, v text)");
    sides.register_all();
    sides.source.run("INSERT INTO t VALUES (1, 'Ã©')");
    sides.here.run("INSERT INTO t VALUES (1, 'é')");
    assert_eq!(["sketch", "checksum"].map(|method| how(&mut sides, method)), ["merge|1"; 2]);

    // Nor does the session's own encoding count.
    let mut sides = Sides::new(
        "CREATE TABLE t (id int PRIMARY KEY, v jsonb); INSERT INTO t VALUES (1, '\"Ã©\"'), (2, '\"€\"')",
    );
    sides.register_all();
    sides.source.run("UPDATE t SET v = '\"é\"' WHERE id = 1");
    sides.here.run("SET client_encoding = LATIN1");
    assert_eq!(["sketch", "checksum"].map(|method| how(&mut sides, method)), ["sketch|1", "checksum|1"]);
}

#[test]
fn parallel_workers_and_partitions_give_the_same_sketch() {
    let mut sides = Sides::new(
        "CREATE TABLE t (id int PRIMARY KEY, v text) PARTITION BY HASH (id);
         CREATE TABLE t0 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0); CREATE TABLE t1 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1);
         INSERT INTO t SELECT n, n FROM generate_series(1, 20000) n; ANALYZE t",
    );
    sides.register_all();
    let sketch = "SELECT md5(syncunit.sketch(1, 100, 1, 1, id, v)) FROM t";
    let alone = sides.here.value(sketch);
    let eager = [
        "parallel_setup_cost = 0",
        "min_parallel_table_scan_size = 0",
        "enable_partitionwise_aggregate = on",
        "parallel_leader_participation = off",
    ];
    eager
        .iter()
        .for_each(|setting| sides.both(&format!("SET {setting}; ALTER ROLE CURRENT_USER SET {setting}")));
    let plan = sides.here.rows(&format!("EXPLAIN {sketch}")).concat();
    assert!(plan.contains("Gather") && plan.contains("Partial Aggregate"), "{plan}");
    assert_eq!(sides.here.value(sketch), alone);
    assert_ne!(sides.here.value(&sketch.replace("(1,", "(2,")), alone);
    sides.source.run("UPDATE t SET v = '' WHERE id % 500 = 0");
    assert_eq!(["sketch", "checksum"].map(|method| how(&mut sides, method)), ["sketch|40", "checksum|40"]);

    // Only a worker sees any of the source's rows. The plans here are heard as notices.
    sides.source.run(
        "UPDATE t SET v = id;
         CREATE FUNCTION in_worker(int) RETURNS boolean STABLE PARALLEL SAFE LANGUAGE plpgsql
         AS 'BEGIN RETURN inet_client_port() IS NULL; END';
         CREATE SCHEMA gated; CREATE VIEW gated.t AS SELECT * FROM t WHERE in_worker(id)",
    );
    let mut admin = sides.here.superuser();
    admin.run(&format!(
        "LOAD 'auto_explain'; SET auto_explain.log_min_duration = 0; SET auto_explain.log_nested_statements = on;
         SET auto_explain.log_level = notice; SET {}",
        eager.join("; SET ")
    ));
    for method in ["sketch", "checksum"] {
        let verify = format!(
            "SELECT status, rows FROM syncunit_verify(method => '{method}', source_schema => 'gated')"
        );
        // Other tests may hold all the workers for a moment.
        eventually("the source uses workers", || admin.value(&verify) == "equal|20000");
        assert!(admin.heard().contains("Gather"), "{method}");
    }

    for call in [
        "sketch(1, 0, 1, 1, id)",
        "sketch(1, 2000000000, 1, 1, id)",
        "sketch(1, 9, 2, 1, id)",
        "sketch(1, 9, -1, 1, id)",
        "sketch(1, 9, 1, 99, id)",
        "sketch(1, NULL, 1, 1, id)",
        "keep_sketch('\\x00', 1)",
    ] {
        sides.here.fails(&format!("SELECT syncunit.{call} FROM t"), "22023", "invalid arguments");
    }
    assert_eq!(
        sides.here.value("SELECT syncunit.keep_sketch(syncunit.sketch(1, 9, 0, 0, id), -1) IS NULL FROM t"),
        "f"
    );
    assert_eq!(sides.here.value("SELECT syncunit.kept_sketch(1) IS NULL"), "t");
}

#[test]
fn a_version_column_is_trusted_and_that_is_said() {
    let mut sides = large(10_000);
    sides.source.superuser().run("DROP EXTENSION syncunit");
    sides.here.fails("SELECT syncunit_compare(method => 'version')", "55000", "version column");
    sides.here.fails(
        "SELECT syncunit_set_table('t', 't', version_column => 'id')",
        "22023",
        "outside that key",
    );
    sides.here.fails(
        "SELECT syncunit_set_table('t', 't', version_column => 'none')",
        "42703",
        "does not exist",
    );
    sides.here.run("SELECT syncunit_set_table('t', 't', version_column => 'version')");
    sides.here.set_local_edits("ignore");
    sides.both("ALTER TABLE t RENAME version TO edition");
    sides.source.run("UPDATE t SET v = 'moved', edition = 1 WHERE id < 3; UPDATE t SET v = 'hidden' WHERE id = 3; DELETE FROM t WHERE id = 4; INSERT INTO t VALUES (0)");
    for method in ["version", "auto"] {
        assert_eq!(how(&mut sides, method), "version|4");
        assert!(sides.here.heard().contains("with the same \"edition\" are taken to be equal"));
    }
    assert_eq!(sides.here.value("SELECT DISTINCT v FROM syncunit_delta.t WHERE _op = 'update'"), "moved");
    assert_eq!(sides.here.rows("SELECT updates, rows FROM syncunit_verify(); SELECT updates FROM syncunit_verify(method => 'version')"), ["3|10000", "2"]);
    sides.here.run("SELECT syncunit_set_table('t', 't', version_column => '')");
    sides.converge();
}

#[test]
fn auto_learns_from_earlier_runs() {
    let mut sides = large(60_000);
    assert_eq!(how(&mut sides, "auto"), "sketch|0");
    sides.source.run("UPDATE t SET v = '' WHERE id % 10 = 0");
    let why = |sides: &mut Sides| {
        sides.compare();
        sides.here.value(
            "SELECT method, why, updates FROM syncunit.run_table WHERE run_id = (SELECT syncunit_last_run())",
        )
    };
    assert_eq!(why(&mut sides), "merge|sketch gave up: too many rows differ|6000");
    assert_eq!(why(&mut sides), "merge|many rows are expected to differ|6000");
    sides.here.run("UPDATE t SET v = '' WHERE id % 10 = 0 AND id > 100");
    why(&mut sides);
    assert_eq!(why(&mut sides), "sketch|both sides have syncunit|10");

    sides.source.superuser().run("DROP EXTENSION syncunit");
    assert_eq!(why(&mut sides), "checksum|its rows are quicker to sum than to send|10");
}

#[test]
fn traffic_follows_the_difference() {
    let mut sides = large(100);
    sides.let_source_win();
    let proxy = Proxy::new(Server::Source);
    sides.reach_source_at(proxy.server);
    let traffic = |sides: &mut Sides, method| {
        let before = proxy.bytes();
        how(sides, method);
        proxy.bytes() - before
    };
    // Not a statement more for a small table. The servers' greetings vary by a few bytes.
    assert!(traffic(&mut sides, "auto").abs_diff(traffic(&mut sides, "merge")) < 20);

    sides.both("INSERT INTO t SELECT n, md5(n::text), 0 FROM generate_series(101, 100000) n; ANALYZE t");
    sides.source.run("UPDATE t SET v = '' WHERE id % 10000 = 0");
    let [merge, checksum, sketch] = ["merge", "checksum", "sketch"].map(|method| traffic(&mut sides, method));
    assert!(sketch < 40_000 && checksum < 80_000 && merge > 5_000_000, "{sketch} {checksum} {merge}");
}

#[test]
fn a_slow_link_is_noticed() {
    let mut sides = Sides::new(
        "CREATE TABLE t (id uuid PRIMARY KEY); INSERT INTO t SELECT md5(n::text)::uuid FROM generate_series(1, 20000) n; ANALYZE t",
    );
    sides.source.superuser().run("DROP EXTENSION syncunit");
    sides.register_all();
    let proxy = Proxy::slow(Server::Source);
    sides.reach_source_at(proxy.server);
    assert_eq!(how(&mut sides, "auto"), "checksum|0");
}

#[test]
fn two_snapshots_without_an_index() {
    let mut sides = Sides::new("");
    sides.here.run(
        "CREATE TABLE monday AS SELECT n AS id, md5(n::text) AS v FROM generate_series(1, 30000) n; CREATE TABLE tuesday AS TABLE monday;
         SELECT syncunit_add_entity('monday', source_schema => 'public', source_table => 'tuesday'); SET work_mem = '64kB'",
    );
    for (key, edit) in
        [("{}", "id % 1000 = 0"), ("{id}", "id % 1000 = 1"), ("{}", "id % 3 = 0"), ("{id}", "id % 3 = 1")]
    {
        sides.here.run(&format!(
            "SELECT syncunit_set_table('monday', 'monday', key => '{key}'); UPDATE tuesday SET v = upper(v) || '.' WHERE {edit};
             INSERT INTO tuesday SELECT max(id) + 1, '' FROM tuesday; DELETE FROM tuesday WHERE id = (SELECT min(id) FROM tuesday)"
        ));
        let units = sides.compare();
        sides.here.run(&format!("SELECT count(*) FROM syncunit_apply({units})"));
        assert_eq!(
            sides.here.rows(
                "(TABLE monday EXCEPT ALL TABLE tuesday) UNION ALL (TABLE tuesday EXCEPT ALL TABLE monday)"
            ),
            [""; 0]
        );
    }
}

#[test]
fn a_key_that_would_be_cut_or_rounded() {
    for (here, there, edit) in [
        ("varchar(5)", "text", "INSERT INTO t VALUES ('too long')"),
        ("numeric(9, 1)", "numeric", "UPDATE t SET id = 7.01 WHERE id = 7"),
        ("numeric(9, 1)", "numeric", "INSERT INTO t VALUES (7.01)"),
    ] {
        let mut sides = Sides::new("");
        for (side, ty) in [(&mut sides.here, here), (&mut sides.source, there)] {
            side.run(&format!(
                "CREATE TABLE t (id {ty} PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 99)"
            ));
        }
        sides.register_all();
        sides.source.run(edit);
        sides.blocks("in column \"id\" would be cut or rounded");
        assert_eq!(sides.here.value("SELECT inserts + updates + deletes FROM syncunit_sync('t')"), "0");
    }
}

#[test]
fn copies_that_print_alike_and_are_stored_otherwise() {
    for method in ["merge", "checksum", "sketch"] {
        let mut sides =
            Sides::new("CREATE TABLE t (a int[], f float8); INSERT INTO t VALUES ('{1,2}', 'NaN')");
        sides.register_all();
        sides
            .source
            .run("INSERT INTO t VALUES ('{1,NULL}', 'NaN'); UPDATE t SET a[2] = 2 WHERE a[2] IS NULL");
        assert_eq!(how(&mut sides, method), format!("{method}|1"));
        sides.here.run("SELECT syncunit_apply('{1}')");
        sides.assert_in_sync();
    }
}

#[test]
fn what_the_merge_can_read_every_method_can() {
    let mut sides = large(20_000);
    let (role, mut admin) = (sides.source.role.clone(), sides.source.superuser());
    sides.here.run("SELECT syncunit_set_table('t', 't', ignore => '{version}')");
    admin.run(&format!("UPDATE t SET v = '' WHERE id = 1; ALTER TABLE t OWNER TO postgres; GRANT SELECT (id, v) ON t TO {role}"));
    assert_eq!(["checksum", "sketch"].map(|method| how(&mut sides, method)), ["checksum|1", "sketch|1"]);

    admin.run("REVOKE EXECUTE ON FUNCTION int8send FROM PUBLIC");
    assert_eq!(how(&mut sides, "checksum"), "merge|1");
    assert!(sides.here.heard().contains("checksum failed on table t"));

    let mut sides = Sides::with_options("ENCODING SQL_ASCII LOCALE 'C'", "ENCODING SQL_ASCII LOCALE 'C'");
    sides.both("CREATE TABLE t (id text PRIMARY KEY, v int); INSERT INTO t VALUES (E'\\351', 1)");
    sides.register_all();
    sides.source.run("UPDATE t SET v = 2");
    assert_eq!(["checksum", "sketch"].map(|method| how(&mut sides, method)), ["merge|1"; 2]);
}

/// No step may go through every pair of rows. The plans' own counts show that without a clock.
#[test]
fn a_filter_that_the_planner_underestimates() {
    let mut sides = Sides::new(
        "CREATE TABLE p (id int, a int); INSERT INTO p SELECT n, n FROM generate_series(1, 30000) n;
         CREATE TABLE c (id int, v int); INSERT INTO c SELECT id, 0 FROM p; ANALYZE",
    );
    sides.here.run(
        "SELECT syncunit_add_entity('p', 'design'); SELECT syncunit_set_table('p', 'p', key => '{id}', filter => 'a / 1000000 = 0 AND id / 1000000 = 0');
         SELECT syncunit_add_reference('c', '{id}', 'p'); SELECT syncunit_set_entity('p',  children => '{c}')",
    );
    let mut admin = sides.here.superuser();
    for key in ["{}", "{id}"] {
        sides.here.run(&format!("SELECT syncunit_set_table('p', 'c', key => '{key}')"));
        sides
            .source
            .run("UPDATE c SET v = v + 1 WHERE id % 20 = 0; UPDATE p SET a = a + 1 WHERE id % 20 = 1");
        admin.run(
            "LOAD 'auto_explain'; SET auto_explain.log_min_duration = 0; SET auto_explain.log_nested_statements = on;
             SET auto_explain.log_analyze = on; SET auto_explain.log_timing = off; SET auto_explain.log_level = notice;
             SELECT count(*) FROM syncunit_compare(method => 'checksum');
             SELECT syncunit_apply(array_agg(unit_id)) FROM syncunit_compare(method => 'sketch')",
        );
        let plans = admin.heard();
        let steps = plans
            .split("(actual rows=")
            .skip(1)
            .filter_map(|step| step.split_once(')')?.0.split_once(" loops="));
        let most = steps
            .map(|(rows, loops)| (rows.parse::<f64>().unwrap() * loops.parse::<f64>().unwrap()) as u64)
            .max()
            .unwrap();
        assert!((30_000..200_000).contains(&most), "{most} rows in one step of a plan");
        sides.assert_equal();
    }
}
