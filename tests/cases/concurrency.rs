//! Sessions that work at the same time, at each isolation level.

use postgres::error::DbError;
use syncunit_tests::{Database, Sides};

const LEVELS: [&str; 3] = ["read committed", "repeatable read", "serializable"];
const COMPARE: &str = "SELECT count(*) FROM syncunit_compare()";

/// `t` with the child `c`, and a production table whose rows would go with theirs.
fn start(level: &str) -> (Sides, Database) {
    let mut sides = Sides::new(
        "CREATE TABLE t (id int PRIMARY KEY, code int UNIQUE, v int); INSERT INTO t SELECT n, n FROM generate_series(1, 500) n;
         CREATE TABLE c (id int REFERENCES t ON DELETE CASCADE, n int, PRIMARY KEY (id, n)); INSERT INTO c VALUES (7, 1)",
    );
    sides.here.run("CREATE TABLE live (t int REFERENCES t ON DELETE CASCADE, code int REFERENCES t (code) ON UPDATE SET NULL)");
    sides.register_all();
    sides.here.run(&format!("SET default_transaction_isolation = '{level}'"));
    let application = sides.here.session();
    (sides, application)
}

type Outcome = Result<Vec<Vec<Option<String>>>, Box<DbError>>;

/// Runs `sql` while `other` has a transaction open, and commits that once `sql` waits for it.
fn behind(other: &mut Database, session: &mut Database, sql: &str) -> Outcome {
    let mut watcher = other.superuser();
    std::thread::scope(|scope| {
        let call = scope.spawn(|| session.try_table(sql));
        syncunit_tests::eventually("it waits", || {
            call.is_finished() || watcher.others("wait_event_type = 'Lock'") > 0
        });
        let waited = !call.is_finished();
        other.run("COMMIT");
        let outcome = call.join().unwrap();
        assert!(waited, "{sql} did not wait: {outcome:?}");
        outcome
    })
}

#[track_caller]
fn state(outcome: Outcome) -> String {
    outcome.map_or_else(
        |error| error.code().code().to_owned(),
        |rows| rows.concat().into_iter().flatten().collect(),
    )
}

#[test]
fn a_compare_holds_up_no_writer() {
    let (mut sides, mut application) = start(LEVELS[0]);
    sides.source.run("UPDATE t SET v = 1; DELETE FROM t WHERE id = 7");
    sides.source.run("ALTER TABLE c RENAME TO rows; CREATE VIEW c AS SELECT * FROM rows WHERE (SELECT pg_advisory_xact_lock_shared(1)) IS NOT NULL UNION ALL SELECT 0, 0 WHERE pg_advisory_xact_lock_shared(1) IS NULL");
    let writes = "SET lock_timeout = '5s'; UPDATE t SET v = 2, code = -code WHERE id > 100; DELETE FROM t WHERE id = 9; INSERT INTO t VALUES (9)";
    let (mut editor, mut watcher) = (sides.source.session(), sides.source.superuser());
    editor.run("SELECT pg_advisory_lock(1)");
    std::thread::scope(|scope| {
        scope.spawn(|| sides.here.run(&format!("BEGIN; {COMPARE}")));
        watcher.wait_for("wait_event = 'advisory'");
        application.run(writes);
        editor.run(&format!("{writes}; SELECT pg_advisory_unlock(1)"));
    });
    // Nor does its open transaction, and another compare can run beside it.
    application.run(&format!("{writes}; {COMPARE}; INSERT INTO live VALUES (7)"));
    assert_eq!(
        sides
            .here
            .value("SELECT count(*) FROM syncunit_delta.t WHERE _run_id = syncunit_last_run() AND v = 1"),
        "499"
    );
}

#[test]
fn a_row_that_arrives_is_never_cascaded_away() {
    let arrivals = [
        ("DELETE FROM t WHERE id = 7", "INSERT INTO live VALUES (7)", "live WHERE t = 7"),
        ("DELETE FROM t WHERE id = 7", "INSERT INTO c VALUES (7, 2)", "c WHERE n = 2"),
        ("UPDATE t SET code = 0 WHERE id = 7", "INSERT INTO live VALUES (NULL, 7)", "live WHERE code = 7"),
    ];
    for level in LEVELS {
        let (mut sides, mut application) = start(level);
        for (edit, arrival, row) in arrivals {
            sides.source.run(&format!(
                "DELETE FROM t WHERE id = 7; INSERT INTO t VALUES (7, 7); INSERT INTO c VALUES (7, 1); {edit}"
            ));
            let apply = format!("SELECT syncunit_apply({})", sides.compare());
            let take_back = format!("WITH gone AS (DELETE FROM {row} RETURNING 1) SELECT count(*) FROM gone");

            // After the transaction's snapshot and before the apply, and then while the apply runs.
            sides.here.run("BEGIN; SELECT FROM live");
            application.run(arrival);
            sides.here.fails(&apply, "23000", "references t (7)");
            sides.here.run("ROLLBACK");
            assert_eq!(application.value(&take_back), "1", "{level}: {arrival}");
            application.run(&format!("BEGIN; {arrival}"));
            assert_eq!(
                state(behind(&mut application, &mut sides.here, &apply)),
                "23000",
                "{level}: {arrival}"
            );
            assert_eq!(application.value(&take_back), "1", "{level}: {arrival}");
        }
    }
}

#[test]
fn no_reference_gets_in_between_the_check_and_the_write() {
    let edits = [
        ("DELETE FROM t WHERE id = 7", "", "(7)", ""),
        ("UPDATE t SET code = 0 WHERE id = 7", "", "(NULL, 7)", ""),
        // The overwrite gives up a value that the run knows nothing of.
        (
            "UPDATE t SET v = 1 WHERE id = 7",
            "UPDATE t SET code = 0 WHERE id = 7",
            "(NULL, 0)",
            ", on_stale => 'overwrite'",
        ),
    ];
    for (level, (edit, hotfix, arrival, options)) in
        LEVELS.into_iter().flat_map(|level| edits.map(|edit| (level, edit)))
    {
        let (mut sides, mut application) = start(level);
        sides.source.run(edit);
        let apply = format!("SELECT syncunit_apply({}{options})", sides.compare());
        sides.here.run(&format!(
            "{hotfix}; CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
             CREATE TRIGGER pause BEFORE UPDATE OR DELETE ON t EXECUTE FUNCTION pause()"
        ));
        let mut gate = sides.here.superuser();
        gate.run("SELECT pg_advisory_lock(1)");
        std::thread::scope(|scope| {
            scope.spawn(|| sides.here.run(&apply));
            gate.wait_for("wait_event = 'advisory'");
            let insert = scope.spawn(|| application.try_table(&format!("INSERT INTO live VALUES {arrival}")));
            syncunit_tests::eventually("it waits", || {
                insert.is_finished() || gate.others("wait_event = 'transactionid'") > 0
            });
            gate.run("SELECT pg_advisory_unlock(1)");
            assert_eq!(state(insert.join().unwrap()), "23503", "{level}: {edit}");
        });
    }
}

#[test]
fn an_update_lets_the_application_reference_its_row() {
    let (mut sides, mut application) = start(LEVELS[0]);
    sides.source.run("UPDATE t SET v = 1");
    let units = sides.compare();
    sides.here.run(&format!("BEGIN; SELECT syncunit_apply({units})"));
    assert_eq!(application.value("SET lock_timeout = '5s'; INSERT INTO live VALUES (7, 7) RETURNING t"), "7");
}

#[test]
fn an_edit_in_flight_is_not_overwritten() {
    for level in LEVELS {
        let (mut sides, mut application) = start(level);
        sides.source.run("UPDATE t SET v = 1 WHERE id = 7");
        let units = sides.compare();
        for (value, on_stale, expected, left) in
            [(2, "error", "55000", "2"), (3, "skip", "skipped", "3"), (4, "overwrite", "applied", "1")]
        {
            application
                .run(&format!("UPDATE t SET v = NULL; COMMIT; BEGIN; UPDATE t SET v = {value} WHERE id = 7"));
            let apply = format!("SELECT outcome FROM syncunit_apply({units}, on_stale => '{on_stale}')");
            let found = (
                state(behind(&mut application, &mut sides.here, &apply)),
                application.value("SELECT max(v) FROM t"),
            );
            let wanted = if level == LEVELS[0] {
                (expected.to_owned(), left.to_owned())
            } else {
                ("40001".to_owned(), value.to_string())
            };
            assert_eq!(found, wanted, "{level}");
        }
    }
}

#[test]
fn a_row_that_is_newer_than_the_snapshot_cannot_be_written() {
    let (mut sides, mut application) = start(LEVELS[1]);
    sides.source.run("INSERT INTO t VALUES (0, 0, 1); DELETE FROM t WHERE id = 7");
    let units = sides.compare();
    for (arrival, options) in
        [("live VALUES (7)", "on_blocked => 'cascade'"), ("t VALUES (0, 0, 2)", "on_stale => 'overwrite'")]
    {
        sides.here.run("BEGIN; SELECT FROM t");
        application.run(&format!("DELETE FROM live; INSERT INTO {arrival}"));
        sides.here.fails(
            &format!("SELECT syncunit_apply({units}, {options})"),
            "40001",
            "could not lock rows",
        );
        sides.here.run("ROLLBACK");
    }
}

#[test]
fn a_cascade_keeps_the_rows_that_arrive_while_it_waits() {
    let (mut sides, mut application) = start(LEVELS[0]);
    application.run(
        "CREATE TABLE post (id int PRIMARY KEY, t int REFERENCES t ON DELETE CASCADE); INSERT INTO post VALUES (1, 7);
         CREATE TABLE vote (post int REFERENCES post ON DELETE CASCADE)",
    );
    sides.source.run("DELETE FROM t WHERE id = 7");
    let apply = format!("SELECT reason FROM syncunit_apply({}, on_blocked => 'cascade')", sides.compare());
    application.run("BEGIN; INSERT INTO vote VALUES (1)");
    assert_eq!(
        state(behind(&mut application, &mut sides.here, &apply)),
        "deleted 1 row of post, deleted 1 row of vote"
    );
    assert_eq!(sides.here.rows("SELECT FROM syncunit_undo(1) LIMIT 1; TABLE vote"), ["", "1"]);
}

#[test]
fn a_declared_reference_is_guarded_too() {
    for may_lock in [true, false] {
        let (mut sides, _) = start(LEVELS[1]);
        let mut application = sides.here.superuser();
        let rights = if may_lock { "SELECT, DELETE" } else { "SELECT" };
        application.run(&format!("CREATE TABLE loose (t int); GRANT {rights} ON loose TO PUBLIC"));
        sides.here.run("SELECT syncunit_add_reference('loose', '{t}', 't')");
        sides.source.run("DELETE FROM t WHERE id = 7");
        let apply = format!("SELECT syncunit_apply({})", sides.compare());
        application.run("BEGIN; INSERT INTO loose VALUES (7)");
        assert_eq!(state(behind(&mut application, &mut sides.here, &apply)), "23000");

        application.run("DELETE FROM loose; SET lock_timeout = '50ms'");
        sides.here.run(&format!("BEGIN; {apply}"));
        assert_eq!(
            state(application.try_table("INSERT INTO loose VALUES (8)")),
            if may_lock { "55P03" } else { "" }
        );
    }
}

#[test]
fn a_foreign_key_that_is_being_added_counts() {
    for level in LEVELS {
        let (mut sides, mut application) = start(level);
        sides.source.run("DELETE FROM t WHERE id = 7");
        let apply = format!("SELECT syncunit_apply({})", sides.compare());
        application.run(
            "BEGIN; CREATE TABLE late (t int REFERENCES t ON DELETE CASCADE); INSERT INTO late VALUES (7)",
        );
        assert_eq!(state(behind(&mut application, &mut sides.here, &apply)), "23000", "{level}");
        assert_eq!(application.value("TABLE late"), "7");
    }
}

#[test]
fn a_table_that_is_being_reloaded_never_reads_as_empty() {
    let reload = |table| format!("BEGIN; TRUNCATE {table}; INSERT INTO {table} VALUES (7, 1)");
    for level in LEVELS {
        let (mut sides, mut application) = start(level);
        sides.source.run(&reload("c"));
        assert_eq!(state(behind(&mut sides.source, &mut sides.here, COMPARE)), "0", "{level}");
        application.run(&reload("c"));
        assert_eq!(state(behind(&mut application, &mut sides.here, COMPARE)), "0", "{level}");

        application.run("CREATE SCHEMA s; CREATE TABLE s.t AS TABLE t; CREATE TABLE s.rows AS TABLE c; CREATE VIEW s.c AS TABLE s.rows");
        application.run(&reload("s.rows"));
        let local = "SELECT count(*) FROM syncunit_compare(source => '', source_schema => 's')";
        assert_eq!(state(behind(&mut application, &mut sides.here, local)), "0", "{level}");
    }
}

#[test]
fn a_reload_is_noticed_with_grants_on_columns_alone() {
    let (mut sides, _) = start(LEVELS[0]);
    let mut admin = sides.source.superuser();
    let grant = "SELECT format('GRANT SELECT (%s) ON c TO %s', string_agg(attname, ','), current_user)
                 FROM pg_attribute WHERE attrelid = 'c'::regclass AND attnum > 0";
    let grant = sides.source.value(grant);
    admin.run(&format!("ALTER TABLE c OWNER TO postgres; {grant}; CREATE TABLE spare (LIKE c); GRANT SELECT ON spare TO PUBLIC"));
    for empty in [
        "TRUNCATE c",
        "ALTER TABLE c RENAME TO old; CREATE TABLE c (LIKE old)",
        "ALTER TABLE c RENAME TO older; ALTER TABLE spare RENAME TO c",
    ] {
        admin.run(&format!("BEGIN; {empty}; INSERT INTO c VALUES (7, 1); {grant}"));
        assert_eq!(state(behind(&mut admin, &mut sides.here, COMPARE)), "40001");
        assert_eq!(sides.here.value(COMPARE), "0");
    }
}

#[test]
fn the_table_of_a_filter_never_reads_as_empty() {
    let (mut sides, mut application) = start(LEVELS[0]);
    sides.here.run("CREATE TABLE wanted AS SELECT id FROM t");
    sides.source.run("UPDATE t SET v = 1 WHERE id = 1");
    sides.here.run("SELECT syncunit_set_table('t', 't', filter => 'id IN (TABLE wanted)')");
    application.run("BEGIN; TRUNCATE wanted; INSERT INTO wanted SELECT id FROM t");
    assert_eq!(state(behind(&mut application, &mut sides.here, COMPARE)), "1");
}

#[test]
fn a_schema_that_is_swapped_during_a_call_is_noticed() {
    let schemas = "CREATE SCHEMA live CREATE TABLE b (id int PRIMARY KEY); INSERT INTO live.b VALUES (1);
                   CREATE VIEW live.a AS SELECT 1 AS id WHERE pg_advisory_xact_lock_shared(1) IS NOT NULL";
    let swap = "BEGIN; SELECT pg_advisory_xact_lock(1); CREATE SCHEMA next CREATE TABLE b (LIKE live.b); INSERT INTO next.b TABLE live.b;
                CREATE VIEW next.a AS TABLE live.a; ALTER SCHEMA live RENAME TO old; ALTER SCHEMA next RENAME TO live";
    for (source, call) in [("design", "compare"), ("design", "verify"), ("", "compare")] {
        let mut sides = Sides::new(schemas);
        sides.here.run(&format!(
            "CREATE TABLE a AS SELECT 1 AS id; CREATE TABLE b AS TABLE a;
             SELECT syncunit_add_schema('public', source => nullif('{source}', ''), source_schema => 'live')"
        ));
        let mut loader = if source.is_empty() { sides.here.session() } else { sides.source.session() };
        loader.run(swap);
        let call = format!("SELECT count(*) FROM syncunit_{call}(method => 'merge')");
        assert_eq!(state(behind(&mut loader, &mut sides.here, &call)), "40001");
        assert_eq!(sides.here.value(COMPARE), "0");
    }
}

#[test]
fn two_applies_or_syncs_queue_or_fail_cleanly() {
    for level in LEVELS {
        let (mut sides, mut first) = start(level);
        // Inserts have no row to lock.
        sides.source.run("INSERT INTO t VALUES (0)");
        let apply = format!("SELECT outcome FROM syncunit_apply({})", sides.compare());
        first.run(&format!("BEGIN; {apply}"));
        assert_eq!(state(behind(&mut first, &mut sides.here, &apply)), "unchanged", "{level}");

        sides.source.run("UPDATE t SET v = 1 WHERE id = 1");
        let apply = format!("SELECT outcome FROM syncunit_apply({})", sides.compare());
        first.run(&format!("BEGIN; {apply}"));
        let expected = if level == LEVELS[0] { "unchanged" } else { "40001" };
        assert_eq!(state(behind(&mut first, &mut sides.here, &apply)), expected, "{level}");

        sides.source.run("INSERT INTO t VALUES (-1); UPDATE t SET v = 2 WHERE id = 1");
        let sync = "SELECT inserts + updates + skipped, apply_id, error FROM syncunit_sync('t')";
        first.run(&format!("BEGIN; {sync}"));
        assert_eq!(state(behind(&mut first, &mut sides.here, sync)), "0", "{level}");
        sides.assert_in_sync();
    }
}

#[test]
fn applies_to_other_tables_do_not_wait() {
    let mut sides = Sides::new("");
    sides.both("CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY)");
    sides.register_all();
    sides.source.run("INSERT INTO a VALUES (1); INSERT INTO b VALUES (1)");
    sides.here.run("BEGIN; SELECT syncunit_sync('a')");
    assert_eq!(
        sides.here.session().value("SET lock_timeout = '5s'; SELECT inserts, error FROM syncunit_sync('b')"),
        "1|"
    );
}
