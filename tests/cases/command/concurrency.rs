//! Some tests in `concurrency.rs` call syncunit inside an open transaction, which cannot be done with the command. These are their twins.

use syncunit_tests::{Cli, Database, Ended, Server, Sides};

use super::faults::pause_updates;
use super::{PRODUCTS, shop};

/// Runs the command while `other` has a transaction open, and commits that once the command waits for it.
fn behind(other: &mut Database, cli: &Cli, arguments: &str) -> Ended {
    let command = cli.start(arguments);
    other.superuser().wait_for("wait_event_type = 'Lock'");
    other.run("COMMIT");
    Ended::of(command)
}

#[test]
fn a_compare_holds_up_no_writer() {
    let (mut sides, cli) = shop();
    sides.source.run(
        "UPDATE product SET price = 1; ALTER TABLE product RENAME TO rows;
         CREATE VIEW product AS SELECT * FROM rows WHERE (SELECT pg_advisory_xact_lock_shared(1)) IS NOT NULL",
    );
    sides.source.run("SELECT pg_advisory_lock(1)");
    let command = cli.start("compare --json");
    sides.source.superuser().wait_for("wait_event = 'advisory'");
    sides.here.run("SET lock_timeout = '5s'; UPDATE product SET price = 1; DELETE FROM product WHERE id = 2");
    sides.source.run("SELECT pg_advisory_unlock(1)");
    // The compare sees the destination as it was before those writes.
    assert_eq!(Ended::of(command).output.matches(r#""change":"update""#).count(), 3);
}

#[test]
fn an_edit_in_flight_is_not_overwritten_whatever_the_role_s_isolation_level() {
    for level in ["read committed", "serializable"] {
        let (mut sides, cli) = shop();
        sides.here.run(&format!("ALTER ROLE CURRENT_USER SET default_transaction_isolation = '{level}'"));
        sides.source.run("UPDATE product SET price = 11 WHERE id = 1");
        cli.expect(1, "compare");
        for (price, on_stale, status, left) in
            [(2, "error", 2, "2"), (3, "skip", 1, "3"), (4, "overwrite", 0, "11")]
        {
            sides.here.run("UPDATE product SET price = 10 WHERE id = 1");
            sides.here.run(&format!("BEGIN; UPDATE product SET price = {price} WHERE id = 1"));
            let ended = behind(&mut sides.here, &cli, &format!("apply --all --yes --on-stale {on_stale}"));
            let found = sides.here.value("SELECT price FROM product WHERE id = 1");
            assert_eq!((ended.status, &*found), (status, left), "{level}: {ended:?}");
        }
    }
}

#[test]
fn a_declared_reference_in_flight_blocks_whether_or_not_its_table_may_be_locked() {
    for rights in ["SELECT, DELETE", "SELECT"] {
        let (mut sides, cli) = shop();
        let mut application = sides.here.superuser();
        application.run(&format!("CREATE TABLE wish (product int); GRANT {rights} ON wish TO PUBLIC"));
        cli.expect(
            0,
            r#"call add_reference {"from_table":"wish","from_columns":["product"],"to_table":"product"}"#,
        );
        sides.source.run("DELETE FROM product WHERE id = 2");
        cli.expect(1, "compare");
        application.run("BEGIN; INSERT INTO wish VALUES (2)");
        let command = cli.start("apply --all --yes");
        application
            .superuser()
            .wait_for("wait_event_type IN ('Lock', 'Timeout') AND application_name = 'syncunit'");
        application.run("COMMIT");
        assert!(Ended::of(command).messages.contains("is blocked"), "{rights}");
        assert_eq!(sides.here.value("SELECT count(*) FROM product"), "3");
    }
}

#[test]
fn two_applies_or_syncs_queue() {
    for (arguments, second_says) in
        [("apply 1 2 --yes --json", r#""outcome":"unchanged""#), ("sync --json", r#""apply_id":null"#)]
    {
        let (mut sides, cli) = shop();
        sides.source.run("UPDATE product SET price = 11 WHERE id = 1; INSERT INTO product VALUES (4, 'Ion')");
        cli.expect(1, "compare");
        let mut holder = pause_updates(&mut sides, "IMMEDIATE", "");
        let first = cli.start(arguments);
        holder.wait_for("wait_event = 'advisory'");
        let second = cli.start(arguments);
        syncunit_tests::eventually("both wait", || holder.others("wait_event_type = 'Lock'") == 2);
        holder.run("SELECT pg_advisory_unlock(1)");
        let [first, second] = [first, second].map(Ended::of);
        assert!(
            first.status == 0 && second.status == 0 && second.output.contains(second_says),
            "{first:?} {second:?}"
        );
        assert_eq!(sides.here.value(PRODUCTS), sides.source.value(PRODUCTS));
    }
}

/// More tables than the command has tasks, so that statements of many kinds are on their way at once.
#[test]
fn among_many_tables_the_one_that_fails_is_named_and_nothing_is_written() {
    let mut sides = Sides::without_extension(Server::Source, Server::Destination);
    let for_each =
        |statement: &str| (1..=70).map(|n| statement.replace("{}", &n.to_string())).collect::<String>();
    sides.both("CREATE TABLE t0 (id int PRIMARY KEY); INSERT INTO t0 VALUES (1), (2)");
    sides.both(&for_each(
        "CREATE TABLE t{} (id int PRIMARY KEY REFERENCES t0, v int CHECK (v >= 0)); INSERT INTO t{} VALUES (1, 0), (2, 0);",
    ));
    let cli = Cli::between(&sides);
    let children = for_each(", { table_name = 't{}' }");
    cli.write_set_up(&format!(
        "[[entities]]\nentity = 't'\nsource = 'design'\ntables = [{{ table_name = 't0' }}{children}]"
    ));
    cli.expect(0, "set-base * here --yes");
    sides.source.run("INSERT INTO t0 VALUES (3)");
    sides.source.run(&for_each(
        "UPDATE t{} SET v = {} WHERE id = 1; DELETE FROM t{} WHERE id = 2; INSERT INTO t{} VALUES (3, {});",
    ));
    let rows = format!(
        "SELECT string_agg(r, '' ORDER BY r) FROM (SELECT ''{}) s(r)",
        for_each(" UNION ALL SELECT '{}' || t{} FROM t{}")
    );
    let before = sides.here.value(&rows);
    cli.expect(1, "compare");

    let mut holder = sides.here.session();
    holder.run("ALTER ROLE CURRENT_USER SET lock_timeout = '100ms'");
    holder.run("BEGIN; SELECT FROM t40 FOR UPDATE");
    let messages = cli.expect(2, "apply --all --yes").messages;
    assert!(messages.contains("could not lock rows of table t40"), "{messages}");
    holder.run("ALTER ROLE CURRENT_USER RESET lock_timeout; COMMIT");
    assert_eq!(sides.here.value(&rows), before);

    cli.expect(0, "apply --all --yes");
    assert_eq!(sides.here.value(&rows), sides.source.value(&rows));
    cli.expect(0, &format!("undo {} --yes", sides.here.value("SELECT max(apply_id) FROM syncunit.apply")));
    assert_eq!(sides.here.value(&rows), before);
}

#[test]
fn a_failure_in_one_table_of_a_sync_holds_back_only_its_entity() {
    let mut sides = Sides::without_extension(Server::Source, Server::Destination);
    sides.both(
        "CREATE TABLE a (id int PRIMARY KEY, v int); CREATE TABLE b (id int PRIMARY KEY, v int, twice int GENERATED ALWAYS AS (2 * v) STORED);
         INSERT INTO a VALUES (1, 0); INSERT INTO b VALUES (1, 0)",
    );
    let cli = Cli::between(&sides).with_entities(&["a", "b"]);
    sides.source.run("UPDATE a SET v = 1; UPDATE b SET v = 1");
    sides.here.run("ALTER ROLE CURRENT_USER SET lock_timeout = '100ms'");
    sides.here.run("BEGIN; SELECT FROM a FOR UPDATE");
    assert!(cli.expect(2, "sync").output.contains("could not lock rows of table a"));
    assert_eq!(sides.here.value("SELECT a.v, b.twice FROM a, b"), "0|2");
}

#[test]
fn a_parent_is_locked_before_its_children() {
    let mut sides = Sides::without_extension(Server::Source, Server::Destination);
    sides.both(
        "CREATE TABLE form (id int PRIMARY KEY, v int); CREATE TABLE question (id int PRIMARY KEY, form int REFERENCES form);
         INSERT INTO form VALUES (1, 0), (2, 0); INSERT INTO question VALUES (1, 1)",
    );
    let cli = Cli::between(&sides);
    cli.write_set_up("[[entities]]\nentity = 'form'\nsource = 'design'\ntables = [{ table_name = 'form' }, { table_name = 'question' }]");
    cli.expect(0, "set-base * here --yes");
    sides.source.run("DELETE FROM question; DELETE FROM form WHERE id = 2; UPDATE form SET v = 1");
    cli.expect(1, "compare");
    sides.here.run("BEGIN; SELECT FROM form WHERE id = 1 FOR UPDATE");
    let command = cli.start("apply --all --yes");
    sides.here.superuser().wait_for("wait_event_type = 'Lock'");
    sides.here.run("SELECT FROM question FOR UPDATE NOWAIT; COMMIT");
    assert_eq!(Ended::of(command).status, 0);
}
