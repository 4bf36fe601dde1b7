//! What is deleted from a log is a gap, and never a table that seems to be in sync.

use syncunit_tests::{Server, Sides};

use super::{SHOP, by_log, found, gaps, start};

const NONE: [&str; 0] = [];
const WRITE: &str = "UPDATE item SET price = price + 1 WHERE id <= 2";

fn captured() -> Sides {
    let mut sides = Sides::between(Server::Source, Server::Destination);
    sides.both(SHOP);
    sides.register_all();
    start(&mut sides, "trigger");
    sides.compare();
    sides
}

/// The next run finds the two rows of `WRITE` by a full compare, and the log serves again after it.
#[track_caller]
fn recovers(sides: &mut Sides, loss: &str) {
    assert_eq!(found(sides).len(), 2, "{loss}");
    assert_ne!(gaps(sides), NONE, "{loss}");
    (0..2).for_each(|_| sides.sync());
    sides.assert_equal();
    assert_eq!(by_log(sides), NONE, "{loss}");
}

fn losses(log: &str) -> [String; 6] {
    [
        format!("TRUNCATE {log}"),
        format!("DELETE FROM {log}; DELETE FROM {log}"),
        format!("DELETE FROM {log} WHERE key = '{{1}}'"),
        format!("UPDATE {log} SET key = '{{7}}'"),
        format!("SET LOCAL session_replication_role = replica; DELETE FROM {log}"),
        format!(
            "ALTER TABLE {log} DISABLE TRIGGER note_delete; DELETE FROM {log};
             ALTER TABLE {log} ENABLE ALWAYS TRIGGER note_delete"
        ),
    ]
}

#[test]
fn at_the_source() {
    let mut sides = captured();
    let mut admin = sides.source.superuser();
    for loss in losses("syncunit_capture.log") {
        admin.run(&format!("{WRITE}; {loss}"));
        recovers(&mut sides, &loss);
    }
    admin.run(&format!("{WRITE}; DELETE FROM syncunit_capture.log WHERE at < now() - interval '1 day'"));
    assert_eq!(by_log(&mut sides).len(), 2);
}

#[test]
fn here() {
    let mut sides = captured();
    let mut admin = sides.here.superuser();
    for loss in losses("syncunit.log") {
        admin.run(&format!("{WRITE}; {loss}"));
        recovers(&mut sides, &loss);
    }
    for loss in ["TRUNCATE syncunit.pending", "DELETE FROM syncunit.pending WHERE key = '{1}'"] {
        sides.source.run(WRITE);
        sides.compare();
        admin.run(loss);
        recovers(&mut sides, loss);
    }
}

#[test]
fn a_hotfix_whose_record_is_lost_is_not_reverted() {
    let mut sides = captured();
    sides.here.run(&format!("SELECT syncunit_set_entity('item', local_edits => 'block'); {WRITE}"));
    sides.here.superuser().run("TRUNCATE syncunit.log");
    assert_eq!(found(&mut sides), ["item update 1 blocked", "item update 2 blocked"]);
    sides.source.run("UPDATE item SET price = 0 WHERE id = 3");
    assert_eq!(by_log(&mut sides), ["item update 1 blocked", "item update 2 blocked", "item update 3"]);
    let reason =
        sides.here.value("SELECT DISTINCT reason FROM syncunit_compare() WHERE status = 'blocked' LIMIT 1");
    assert!(reason.contains("was changed here, and this would revert that"), "{reason}");
}

#[test]
fn in_a_tree() {
    let mut nodes = crate::tree::pair();
    for (id, loss) in [(1, "TRUNCATE syncunit.log"), (2, "DELETE FROM syncunit.log")] {
        nodes["hq"].run(&format!("INSERT INTO customer VALUES ({id}, 'a')"));
        nodes["hq"].superuser().run(loss);
        nodes.settle();
        assert_eq!(nodes["shop"].value("SELECT count(*) FROM customer"), id.to_string());
    }
}

/// Leaves both sides as version 0.1.0 made them.
const OLD_LOG: &str = "DROP FUNCTION syncunit_capture.note_loss CASCADE";
const OLD_BASIS: &str = "UPDATE syncunit.watch SET basis = basis #- '{here, log}' #- '{there, 0, log}'";

#[test]
fn a_log_of_the_first_release_is_made_safe_by_its_owner() {
    let mut sides = captured();
    sides.source.run(&format!("{OLD_LOG}; {WRITE}; DELETE FROM syncunit_capture.log"));
    sides.here.superuser().run(OLD_BASIS);
    assert_eq!((found(&mut sides).len(), gaps(&mut sides)), (2, vec!["syncunit was updated".to_owned()]));
    assert_eq!(by_log(&mut sides).len(), 2);
    sides.sync();
    sides.source.run(&format!("{WRITE}; DELETE FROM syncunit_capture.log"));
    recovers(&mut sides, "a delete");
}

#[test]
fn one_that_the_dba_made_is_not_trusted_until_the_script_has_run() {
    let mut sides = captured();
    let (mut admin, role) = (sides.source.superuser(), sides.source.role.clone());
    admin.run(&format!("REASSIGN OWNED BY {role} TO postgres; GRANT SELECT ON item, part TO {role}"));
    super::run_script(&mut sides, "");
    admin.run(OLD_LOG);
    sides.here.superuser().run(OLD_BASIS);
    for _ in 0..2 {
        admin.run(&format!("{WRITE}; DELETE FROM syncunit_capture.log"));
        assert_eq!(found(&mut sides).len(), 2);
        assert_eq!(gaps(&mut sides), ["entries could be deleted from its log at the source without a trace"]);
        sides.sync();
    }
    super::run_script(&mut sides, "");
    sides.compare();
    admin.run(WRITE);
    assert_eq!(by_log(&mut sides).len(), 2);
}
