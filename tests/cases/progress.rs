//! `syncunit.progress`, read from another session.

use syncunit_tests::{Sides, eventually};

const PROGRESS: &str = "SELECT phase, table_name, rows_done / 1000 > 0, rows_expected FROM syncunit.progress";

#[test]
fn a_compare_and_an_apply_show_how_far_they_are() {
    let mut sides = Sides::new(
        "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t SELECT generate_series(1, 20000); ANALYZE t",
    );
    sides.register_all();
    sides.source.run("UPDATE t SET v = 1 WHERE id <= 3000; ANALYZE t");
    let apply = format!("SELECT count(*) FROM syncunit_apply({})", sides.compare());
    sides.both(
        "CREATE FUNCTION gate(id int, at int) RETURNS boolean STABLE LANGUAGE plpgsql AS
         'BEGIN IF id = at THEN PERFORM pg_advisory_xact_lock_shared(1); END IF; RETURN true; END'",
    );
    sides.source.run("CREATE SCHEMA gated; CREATE VIEW gated.t AS SELECT * FROM t WHERE gate(id, 19000)");
    sides.source.run("CLUSTER t USING t_pkey; ANALYZE t");
    sides.here.run(
        "CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM gate(NEW.id, 2500); RETURN NEW; END';
         CREATE TRIGGER pause BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION pause()",
    );
    let (mut watcher, mut outsider) = (sides.here.superuser(), sides.new_role("outsider"));
    watcher.run(&format!("SELECT syncunit_grant('{}', 'read')", outsider.role));
    let compare = |method| {
        format!("SELECT count(*) FROM syncunit_compare(method => '{method}', source_schema => 'gated')")
    };
    for (call, phase, expected) in [
        (compare("merge"), "merge", 20000),
        (compare("sketch"), "find", 20000),
        (compare("checksum"), "find", 20000),
        (apply, "write", 3000),
    ] {
        let mut gate = if phase == "write" { sides.here.superuser() } else { sides.source.superuser() };
        gate.run("SELECT pg_advisory_lock(1)");
        std::thread::scope(|scope| {
            scope.spawn(|| sides.here.run(&call));
            gate.wait_for("wait_event = 'advisory'");
            eventually("rows are counted", || watcher.rows(PROGRESS).concat().contains("|t|t|"));
            let seen = [watcher.rows(PROGRESS), outsider.rows(PROGRESS)].concat();
            gate.run("SELECT pg_advisory_unlock(1)");
            assert_eq!(seen, [format!("{phase}|t|t|{expected}"), format!("{phase}|||")], "{call}");
        });
        assert_eq!(watcher.rows(PROGRESS), [""; 0]);
    }
    sides.source.run("DROP TABLE t CASCADE");
    sides.here.try_table(&compare("merge")).unwrap_err();
    assert_eq!(watcher.rows(PROGRESS), [""; 0]);
}
