//! What only later versions of PostgreSQL have. On an earlier one, each test says that it was skipped.

use syncunit_tests::{Server, Sides};

fn from_version(version: u32, schema: &str) -> Option<Sides> {
    let has = |server: Server| server.connect("postgres", "postgres").version() >= version;
    if has(Server::Source) && has(Server::Destination) {
        return Some(Sides::new(schema));
    }
    syncunit_tests::skip(&format!("PostgreSQL {version} on both sides"));
    None
}

#[test]
fn a_member_in_name_only_may_not_run_an_entity() {
    let Some(mut sides) = from_version(16, "CREATE TABLE t (id int PRIMARY KEY)") else { return };
    sides.register_all();
    let mut other = sides.new_role("other");
    let (owner, role) = (&sides.here.role, other.role.clone());
    let mut admin = sides.here.superuser();
    admin.run(&format!(
        "SELECT syncunit_grant('{role}'); GRANT {owner} TO {role} WITH ADMIN true, INHERIT false, SET false"
    ));
    other.fails("SELECT syncunit_compare('t')", "42501", "permission denied for entity");
    assert_eq!(other.value("SELECT count(*) FROM syncunit.entity"), "0");
    admin.run(&format!("GRANT {owner} TO {role} WITH SET true"));
    assert_eq!(other.value("SELECT count(*) FROM syncunit_compare('t')"), "0");
}

#[test]
fn a_virtual_column_is_neither_compared_nor_written() {
    let schema = "CREATE TABLE t (id int PRIMARY KEY, v int, twice int GENERATED ALWAYS AS (v * 2) VIRTUAL); INSERT INTO t VALUES (1, 1), (2, 2)";
    let Some(mut sides) = from_version(18, schema) else { return };
    sides.register_all();
    sides.source.run("UPDATE t SET v = 5 WHERE id = 1; UPDATE t SET id = 3 WHERE id = 2");
    sides.converge();
    sides.here.run("SELECT syncunit_undo(1)");
    assert_eq!(sides.here.rows("TABLE t ORDER BY id"), ["1|1|2", "2|2|4"]);
}

#[test]
fn a_column_with_old_nulls_is_no_key() {
    let schema = "CREATE TABLE t (id int UNIQUE, v int); INSERT INTO t VALUES (NULL, 1), (NULL, 2), (3, 3); ALTER TABLE t ADD NOT NULL id NOT VALID";
    let Some(mut sides) = from_version(18, schema) else { return };
    sides.register_all();
    sides.source.run("DELETE FROM t WHERE v = 1");
    sides.converge();
}

#[test]
fn a_foreign_key_that_is_not_enforced_is_a_declared_reference() {
    let Some(mut sides) =
        from_version(18, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2)")
    else {
        return;
    };
    sides.here.run(
        "CREATE TABLE live (t int REFERENCES t ON DELETE CASCADE NOT ENFORCED); INSERT INTO live VALUES (1)",
    );
    sides.register_all();
    sides.source.run("DELETE FROM t");
    let units = sides.compare();
    assert_eq!(sides.changes(), ["t delete 1 blocked", "t delete 2"]);
    sides.here.run(&format!("BEGIN; SELECT syncunit_apply({units}, on_blocked => 'skip')"));
    assert_eq!(sides.here.value("SELECT count(*) FROM pg_locks WHERE relation = 'live'::regclass AND mode = 'ShareRowExclusiveLock'"), "1");
}

#[test]
fn periods_are_split_under_the_rows_that_reference_them() {
    let schema = "
        CREATE TABLE rate (id int4range, valid int4range, v int, PRIMARY KEY (id, valid WITHOUT OVERLAPS));
        CREATE TABLE uses (n int PRIMARY KEY, id int4range, valid int4range, FOREIGN KEY (id, PERIOD valid) REFERENCES rate);
        INSERT INTO rate VALUES ('[1,2)', '[0,10)', 1), ('[2,3)', '[0,10)', 1); INSERT INTO uses VALUES (1, '[1,2)', '[2,8)')";
    let Some(mut sides) = from_version(18, schema) else { return };
    sides.register_all();
    sides.source.run(
        "WITH cut AS (UPDATE rate SET valid = '[0,5)' WHERE id = '[1,2)' RETURNING id) INSERT INTO rate SELECT id, '[5,20)', 2 FROM cut;
         INSERT INTO uses VALUES (2, '[1,2)', '[4,15)')",
    );
    sides.converge();
    sides.here.run(
        "CREATE TABLE live (id int4range, valid int4range, FOREIGN KEY (id, PERIOD valid) REFERENCES rate); INSERT INTO live VALUES ('[2,3)', '[3,4)')",
    );
    sides.source.run("DELETE FROM rate WHERE id = '[2,3)'");
    sides.compare();
    assert_eq!(sides.changes(), ["rate delete [2,3),[0,10) blocked"]);

    // A longer period covers the production row too, which no cascade may take, early or late.
    sides.source.run("INSERT INTO rate VALUES ('[2,3)', '[0,20)', 1)");
    let early = sides.compare();
    sides.here.run("CREATE TEMP TABLE kept AS TABLE live; DELETE FROM live");
    let late = sides.compare();
    sides.here.run("INSERT INTO live TABLE kept");
    for units in [early, late] {
        sides.here.fails(
            &format!("SELECT syncunit_apply({units}, on_blocked => 'cascade')"),
            "23000",
            "live references rate",
        );
    }
}
