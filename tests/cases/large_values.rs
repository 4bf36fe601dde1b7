//! Values of many megabytes: how often they are stored, and how much memory they take.

use syncunit_tests::{Cluster, Database, Server, Sides};

use crate::memory::status_of;

/// So many kB that do not compress.
fn noise(kb: u32, seed: u32) -> String {
    format!(
        "(SELECT string_agg(sha256(int8send({seed} * 10000000::int8 + g)), '') FROM generate_series(1, {kb} * 32) g)"
    )
}

fn start() -> Sides {
    let mut sides = Sides::new(&format!(
        "CREATE TABLE t (id int PRIMARY KEY, hits int, body bytea, note varchar(9000000), doc jsonb);
         INSERT INTO t VALUES (1, 0, {0}, encode({1}, 'hex'), to_jsonb({1})), (2, 0, NULL, 'small', NULL), (3, 0, {1}, NULL, NULL)",
        noise(1100, 1),
        noise(550, 2)
    ));
    sides.register_all();
    sides
}

fn rows(side: &mut Database) -> Vec<String> {
    side.rows("SELECT id, hits, md5(body), md5(note), md5(doc::text) FROM t ORDER BY id")
}

fn stored_kb(sides: &Sides) -> u64 {
    let size = "SELECT sum(pg_table_size(oid))::int8 / 1024 FROM pg_class
                WHERE relkind = 'r' AND relnamespace::regnamespace::text LIKE 'syncunit%'";
    sides.here.superuser().value(size).parse().unwrap()
}

#[test]
fn a_value_that_an_update_leaves_alone_is_stored_once() {
    let mut sides = start();
    // A trigger makes the row differ from the run's, so that the apply keeps it too.
    sides.here.run(
        "ALTER TABLE t ADD touched timestamptz; SELECT syncunit_set_table('t', 't', ignore => '{touched}');
         CREATE FUNCTION bump() RETURNS trigger LANGUAGE plpgsql AS
             'BEGIN NEW.hits := NEW.hits + 100 * (NEW.hits = 1)::int; RETURN NEW; END';
         CREATE TRIGGER bump BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION bump()",
    );
    let (original, empty) = (rows(&mut sides.here), stored_kb(&sides));
    sides.source.run("UPDATE t SET hits = 1 WHERE id = 1");
    let units = sides.compare();
    assert_eq!(sides.here.value(&format!("SELECT column_name FROM syncunit_diff({units})")), "hits");
    sides.here.run(&format!("SELECT syncunit_apply({units})"));
    let (applied, grown) = (rows(&mut sides.here), stored_kb(&sides) - empty);
    assert!((3300..4300).contains(&grown), "{grown} kB for values of 3300");
    assert_eq!(
        sides.here.value("SELECT d.body = t.body, t.hits FROM syncunit_delta.t d JOIN t USING (id)"),
        "t|101"
    );

    // The values that were not stored again still tell an edit, and still come back.
    sides.here.run("UPDATE t SET body = body || 'x' WHERE id = 1");
    sides.here.fails("SELECT syncunit_undo(1)", "55000", "stale");
    sides.here.run("DELETE FROM t WHERE id = 1; SELECT syncunit_undo(1, on_stale => 'overwrite')");
    assert_eq!(rows(&mut sides.here), original);
    assert_eq!(applied[0].replace("|101|", "|0|"), original[0]);
    sides.here.run("SELECT syncunit_purge(0, '0')");
    let left = "SELECT (SELECT count(*) FROM syncunit.applied_value), (SELECT count(*) FROM syncunit.unchanged_value)";
    assert_eq!(sides.here.superuser().value(left), "0|0");
}

#[test]
fn large_values_come_back_through_an_undo_and_its_undo() {
    let mut sides = start();
    let original = rows(&mut sides.here);
    sides.source.run(&format!(
        "UPDATE t SET hits = 1, note = NULL, doc = to_jsonb({0}) WHERE id = 1; UPDATE t SET body = {0} WHERE id = 2;
         DELETE FROM t WHERE id = 3; INSERT INTO t VALUES (4, 0, {0}, encode({0}, 'hex'))",
        noise(80, 3)
    ));
    let units = sides.compare();
    sides.here.run("BEGIN; UPDATE t SET body = NULL WHERE id = 1");
    sides.here.fails(&format!("SELECT syncunit_apply({units})"), "55000", "stale");
    sides.here.run("ROLLBACK");
    let mut last = sides.here.value(&format!("SELECT DISTINCT apply_id FROM syncunit_apply({units})"));
    let wanted = rows(&mut sides.source);
    for expected in [&original, &wanted, &original] {
        last = sides.here.value(&format!("SELECT DISTINCT apply_id FROM syncunit_undo({last})"));
        assert_eq!(&rows(&mut sides.here), expected);
    }
}

#[test]
fn a_report_names_the_size_of_a_value_that_is_too_large_to_show() {
    let mut sides = start();
    sides.source.run("UPDATE t SET body = convert_to(repeat('x', 17 << 20), 'UTF8') WHERE id = 1; UPDATE t SET note = 'other' WHERE id = 2");
    sides.compare();
    let page = sides.here.value("SELECT syncunit_report(syncunit_last_run())");
    assert!(page.contains("17") && page.contains("16 MB") && page.contains("other"));
}

#[test]
fn a_value_takes_at_most_four_times_its_size_in_memory() {
    const MB: u64 = 40;
    // On a shared server, the buffers that other tests have filled would count towards this one's memory.
    let server = Cluster::new("");
    let mut sides = Sides::between(Server::Source, server.server);
    sides.install_at_source();
    sides.both(&format!(
        "CREATE TABLE t (id int PRIMARY KEY, hits int, body bytea);
         INSERT INTO t VALUES (1, 0, convert_to(repeat('abcdefgh', {MB} << 17), 'UTF8'))"
    ));
    sides.register_all();
    let mut too_much = Vec::new();
    for edit in ["UPDATE t SET hits = 1", "UPDATE t SET body = body || 'x'", "UPDATE t SET id = 2"] {
        sides.source.run(edit);
        let units = "ARRAY(SELECT unit_id FROM syncunit.unit WHERE run_id = syncunit_last_run())";
        let undo = "undo((SELECT max(apply_id) FROM syncunit.apply))".to_owned();
        let mut calls = vec!["compare()".to_owned(), "report(syncunit_last_run())".to_owned()];
        calls.extend(edit.contains("hits").then(|| format!("diff({units})")));
        calls.extend([format!("apply({units})"), undo.clone(), undo]);
        for call in calls {
            let mut session = sides.here.session();
            let pid = session.value("SELECT pg_backend_pid() FROM syncunit_last_run()");
            let before = status_of(&pid, "VmHWM:");
            session.run(&format!("SELECT FROM syncunit_{call}"));
            let taken = (status_of(&pid, "VmHWM:") - before) / 1024;
            // Any call takes some megabytes for its code, its plans and the shared buffers that it touches.
            too_much.extend((taken > 4 * MB + 25).then(|| format!("{taken} MB for {call} after {edit}")));
        }
    }
    assert_eq!(too_much, [""; 0]);
    sides.assert_equal();
}
