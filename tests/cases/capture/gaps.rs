//! What no log can tell costs a full compare that says why, and the log goes on after it.

use syncunit_tests::{Server, Sides};

use super::{SHOP, by_log, each_way, found, gaps, logical, start};

/// The next run is full for this reason and finds so many changes. After `mend`, the log serves again.
#[track_caller]
fn has_gap(sides: &mut Sides, why: &str, changes: usize, mend: &str) {
    assert_eq!(found(sides).len(), changes);
    assert_eq!(gaps(sides), [why]);
    assert_eq!(sides.here.heard().contains("WARNING: compared in full"), !mend.is_empty());
    sides.here.run(mend);
    sides.let_source_win();
    assert_eq!(
        sides.here.value("SELECT sum(skipped), max(error) FROM syncunit_sync('*', max_deletes => 19)"),
        "0|"
    );
    sides.source.run("INSERT INTO item (id) SELECT max(id) + 1 FROM item");
    assert_eq!(by_log(sides).len(), 1);
    sides.sync();
    sides.assert_equal();
    sides.here.heard();
}

#[test]
fn changes_that_write_no_row() {
    each_way(SHOP, |_, sides, via| {
        sides.both("CREATE TYPE size AS ENUM ('s'); ALTER TABLE item ADD size size DEFAULT 's'");
        sides.here.set_local_edits("ignore");
        start(sides, via);
        sides.source.run("ALTER TABLE part ALTER note TYPE text USING 'new'");
        has_gap(sides, "it was truncated, rewritten or repartitioned at the source", 20, "");
        sides.here.run("TRUNCATE part");
        has_gap(sides, "it was truncated, rewritten or repartitioned here", 20, "");
        sides.source.run("ALTER TABLE part ADD extra int DEFAULT 1");
        sides.here.run("ALTER TABLE part ADD extra int DEFAULT 2");
        has_gap(sides, "its columns or rights have changed at the source", 20, "");
        sides.here.run("ALTER TYPE size RENAME VALUE 's' TO 'small'; ALTER TYPE size ADD VALUE 's'");
        has_gap(sides, "its columns or rights have changed here", 23, "");
        sides.source.run("TRUNCATE part; INSERT INTO part VALUES (1, 1, 'new')");
        has_gap(sides, "it was truncated, rewritten or repartitioned at the source", 19, "");

        // The second one empties the table in place.
        sides.here.run("BEGIN; TRUNCATE part; SELECT syncunit_sync('*'); SELECT syncunit_compare(); TRUNCATE part; COMMIT");
        has_gap(sides, "it was truncated", 1, "");
    });
}

#[test]
fn a_changed_set_up() {
    each_way(SHOP, |_, sides, via| {
        sides.here.run("SELECT syncunit_set_table('item', 'item', ignore => '{hits}')");
        start(sides, via);
        sides.source.run("UPDATE item SET hits = 1 WHERE id = 1");
        sides.here.run("SELECT syncunit_set_table('item', 'item', ignore => '{}')");
        has_gap(sides, "the set-up has changed", 1, "");
        sides.source.run("UPDATE item SET hits = 1 WHERE id = 2");
        assert_eq!(by_log(sides), ["item update 2"]);
        sides.both("ALTER TABLE part RENAME place TO no");
        sides.source.run("DELETE FROM part WHERE item = 1");
        has_gap(sides, "its capture does not fit the set-up", 3, "SELECT syncunit_capture()");
    });
}

#[test]
fn a_disabled_trigger() {
    let (_source, mut sides) = logical(SHOP, Server::Destination);
    start(&mut sides, "trigger");
    let write = "ALTER TABLE item DISABLE TRIGGER USER; UPDATE item SET price = price + 1 WHERE id = 1";
    sides.source.run(&format!("{write}; ALTER TABLE item ENABLE TRIGGER USER"));
    assert_eq!(
        sides.here.rows("SELECT problem FROM syncunit_check() WHERE severity = 'warning'"),
        ["its capture was disabled at the source"]
    );
    has_gap(&mut sides, "its capture was disabled at the source", 1, "SELECT syncunit_capture()");
    sides.here.run(&format!("{write}; SELECT syncunit_capture()"));
    has_gap(&mut sides, "its capture was interrupted here", 1, "");
    sides.source.run("DROP TABLE syncunit_capture.log CASCADE; DROP SCHEMA syncunit_capture CASCADE; DELETE FROM item WHERE id = 20");
    assert_eq!(found(&mut sides), ["item delete 20"]);
    sides.here.run("SELECT syncunit_capture()");
    sides.compare();
    assert_eq!(by_log(&mut sides), ["item delete 20"]);
}

#[test]
fn a_dropped_slot_or_publication() {
    let (_source, mut sides) = logical(SHOP, Server::Destination);
    start(&mut sides, "wal");
    let (name, write) = (
        sides.source.value("SELECT pubname FROM pg_publication"),
        "UPDATE item SET price = price + 1 WHERE id = 1",
    );
    let lag = sides.here.value("SELECT problem FROM syncunit_check()");
    assert!(lag.contains(&format!("of WAL behind, and slot {name} retains")), "{lag}");
    for loss in [
        "pg_drop_replication_slot(slot_name)",
        "pg_replication_slot_advance(slot_name, pg_current_wal_lsn())",
    ] {
        sides.source.run(write);
        sides.source.run(&format!("SELECT {loss} FROM pg_replication_slots"));
        has_gap(&mut sides, "its slot at the source was dropped, or moved by another reader", 1, "");
    }
    sides.source.run(&format!(
        "ALTER PUBLICATION {name} DROP TABLE item; {write}; ALTER PUBLICATION {name} ADD TABLE item"
    ));
    has_gap(&mut sides, "its capture was interrupted at the source", 1, "");
    sides.source.run(&format!("DROP PUBLICATION {name}; {write}"));
    assert_eq!(found(&mut sides), ["item update 1"]);
    sides.here.run("SELECT syncunit_capture()");
    sides.compare();
    assert_eq!(by_log(&mut sides), ["item update 1"]);
}

#[test]
fn a_source_that_was_restored_and_has_moved_on_since() {
    each_way(SHOP, |source, sides, via| {
        start(sides, via);
        let restore = source.backup();
        sides.source.session().run("UPDATE item SET price = 0 WHERE id = 1");
        sides.sync();
        sides.compare();
        restore();
        sides.source = sides.source.session();
        (0..100).for_each(|_| sides.source.run("UPDATE item SET price = 2 WHERE id = 2"));
        has_gap(sides, "the source was restored from a backup", 1, "");
    });
}

#[test]
fn a_log_larger_than_its_table_is_passed_over() {
    each_way(SHOP, |_, sides, via| {
        start(sides, via);
        sides
            .source
            .run("INSERT INTO item SELECT generate_series(100, 11000); DELETE FROM item WHERE id > 100");
        assert_eq!(
            sides.here.value("BEGIN; SELECT sum(inserts) FROM syncunit_compare(method => 'log')"),
            "1"
        );
        assert_eq!(gaps(sides), [""; 0]);
        sides.here.run("ROLLBACK");
        has_gap(sides, "too many rows were written", 1, "");
        if via == "wal" {
            sides.source.run("SELECT pg_logical_emit_message(true, '', repeat('x', 70000000)); DELETE FROM item WHERE id = 20");
            has_gap(sides, "the source has written more WAL than is worth reading", 1, "");
        }
    });
}

#[test]
fn a_set_up_that_was_changed_back_or_a_function_that_was_replaced() {
    let (_source, mut sides) = logical(SHOP, Server::Destination);
    sides.here.run("CREATE TABLE twin (LIKE item INCLUDING ALL); SELECT syncunit_add_entity('twin', 'design', source_table => 'item')");
    start(&mut sides, "trigger");
    sides.here.run("SELECT syncunit_capture('item', 'wal')");
    sides.source.run("UPDATE item SET price = 0 WHERE id = 7");
    sides.here.run("SELECT syncunit_sync('twin'); SELECT syncunit_capture('item', 'trigger')");
    assert_eq!(found(&mut sides), ["item update 7"]);
    // Only the child's trigger was dropped meanwhile.
    assert_eq!(gaps(&mut sides), ["its capture was interrupted at the source", "the set-up has changed"]);

    let keep = |limit| {
        format!(
            "CREATE OR REPLACE FUNCTION keep(int) RETURNS bool IMMUTABLE LANGUAGE sql AS 'SELECT $1 < {limit}'"
        )
    };
    sides.both(&keep(5));
    sides
        .here
        .run("SELECT syncunit_set_table('item', 'item', filter => 'keep(id)'); SELECT syncunit_compare()");
    sides.both(&keep(9));
    assert_eq!(found(&mut sides), ["item update 7"]);
    sides.source.run("ALTER TABLE item ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY");
    sides.here.fails("SELECT syncunit_compare('twin')", "42501", "could not read table twin");
}

#[test]
fn neither_a_collation_in_a_mapped_key_nor_a_late_read_now_hides_a_row() {
    let mut sides = syncunit_tests::Sides::new("CREATE TABLE due (id int PRIMARY KEY, at timestamptz)");
    sides.source.run(
        r#"CREATE TABLE code (code text COLLATE "C" PRIMARY KEY, v int); INSERT INTO code VALUES ('øl', 1)"#,
    );
    sides.here.run("CREATE TABLE code (code text PRIMARY KEY, v int)");
    sides.register_all();
    sides.here.run(
        "SELECT syncunit_map_column('code', 'code', 'code', 'upper(code)'); SELECT syncunit_capture();
         SELECT syncunit_set_table('due', 'due', filter => $$at < 'now'::text::timestamptz$$)",
    );
    (0..2).for_each(|_| sides.sync());
    sides.source.run("UPDATE code SET v = 2");
    assert_eq!(super::found(&mut sides), ["code update øL"]);
    let gaps = super::gaps(&mut sides).join("; ");
    assert!(gaps.contains("a collation of its own") && gaps.contains("reads the time"), "{gaps}");
}

#[test]
fn a_table_whose_rows_an_extension_keeps_is_refused() {
    let mut sides = Sides::new("CREATE TABLE t (id int PRIMARY KEY)");
    sides.register_all();
    sides.here.superuser().run(
        "CREATE SCHEMA chunks; CREATE TABLE chunks.first () INHERITS (t); ALTER EXTENSION plpgsql ADD SCHEMA chunks",
    );
    sides.here.fails("SELECT syncunit_capture()", "0A000", "extension plpgsql keeps its rows here");
}
