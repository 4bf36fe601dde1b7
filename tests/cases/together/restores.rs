//! Each kind of set-up after `pg_dump` and `pg_restore`.

use std::process::Command;

use syncunit_tests::{Cluster, Database, Nodes, Server, scratch, succeed};

use super::{NONE, Oracle, bare, capture, last_undo, link, logical, sorted, sync, with_roots};
use crate::backups::tool;
use crate::undo::{apply, contents};

const PROBLEMS: &str = "SELECT entity, problem FROM syncunit_check() WHERE severity <> 'info'";

/// Drops the database, and restores it under its name with its settings. Each table and type gets another OID.
fn restore_on(server: Server, database: &mut Database) {
    let (file, name) = (scratch("dump"), database.name.clone());
    let [from, to] = [database.server, server].map(|server| server.port().to_string());
    succeed(Command::new("pg_dump").args(["-Fc", "-p", &from, "-d", &name, "-f"]).arg(&file));
    database.server.connect("postgres", "postgres").run(&format!("DROP DATABASE {name} WITH (FORCE)"));
    succeed(
        Command::new("pg_restore")
            .args(["--create", "--exit-on-error", "-d", "postgres", "-p", &to])
            .arg(file),
    );
    *database = server.connect(&name, &database.role);
}

fn restore(database: &mut Database) {
    restore_on(database.server, database);
}

#[test]
fn table_options_and_declared_references_hold_after_a_restore() {
    let mut sides = bare();
    sides.both(
        "CREATE TYPE state AS ENUM ('new', 'old'); CREATE DOMAIN cents AS int CHECK (VALUE >= 0);
         CREATE TABLE head (gone int, code text, state state, price cents, made int, hits int, version int); ALTER TABLE head DROP gone;
         CREATE UNIQUE INDEX ON head (code); CREATE TABLE line (code text, n serial, PRIMARY KEY (code, n));
         INSERT INTO head SELECT c, 'new', 1, 1, 1, 1 FROM unnest('{a,b,c}'::text[]) c; INSERT INTO head VALUES ('z', 'old');
         INSERT INTO line VALUES ('a', 1), ('a', 2)",
    );
    sides.source.run("ALTER TABLE line RENAME TO detail");
    sides.here.run(
        "CREATE TABLE sale (code text PRIMARY KEY); INSERT INTO sale VALUES ('b');
         SELECT syncunit_add_entity('head', 'design', label => $$upper(code) || ' ' || state$$);
         SELECT syncunit_set_table('head', 'head', key => '{code}', filter => $$state = 'new'$$, ignore => '{hits}', insert_only => '{made}', version_column => 'version');
         SELECT syncunit_add_reference('sale', '{code}', 'head'), syncunit_add_reference('line', '{code}', 'head');
         SELECT syncunit_set_table('head', 'line', source_table => 'detail', deletes => false, sequences => false)",
    );
    let before = contents(&mut sides.here);
    sides.source.run("UPDATE head SET price = 2, version = 2 WHERE code = 'a'");
    let undo = apply(&mut sides, "");
    let config = sides.here.value("SELECT syncunit_export_config()");
    restore(&mut sides.here);
    assert_eq!(sides.here.value("SELECT syncunit_export_config()"), config);
    assert_eq!(sides.here.rows(PROBLEMS), NONE);
    sides.here.run(&format!("SELECT {undo})"));
    assert_eq!(contents(&mut sides.here), before);

    sides.source.run("UPDATE head SET made = 9, hits = 9; DELETE FROM head WHERE code > 'a'; UPDATE detail SET n = 50 WHERE n = 2");
    assert_eq!(
        sorted(&mut sides.here, "SELECT label, change, status FROM syncunit_compare(method => 'version')"),
        ["A new|update|ready", "B new|delete|blocked", "C new|delete|ready"]
    );
    sides.here.run("SELECT syncunit_sync('*')");
    assert_eq!(
        sides.here.rows("TABLE head ORDER BY 1; SELECT n FROM line ORDER BY 1; SELECT nextval('line_n_seq')"),
        ["a|new|2|1|1|2", "b|new|1|1|1|1", "z|old||||", "1", "2", "50", "1"]
    );
}

#[test]
fn mappings_to_own_types_and_translated_ids_hold_after_a_restore_of_both_sides() {
    let mut sides = bare();
    sides.both(
        "CREATE TYPE colour AS ENUM ('red', 'blue'); CREATE TABLE make (id serial PRIMARY KEY, code text NOT NULL UNIQUE);
         CREATE TABLE model (name text PRIMARY KEY, make int REFERENCES make, colour colour, seats int)",
    );
    sides.here.run("CREATE INDEX ON model (make)");
    sides.source.run("INSERT INTO make VALUES (7, 'VW'); INSERT INTO model VALUES ('Golf', 7, 'red', 2)");
    sides.register_all();
    sides.here.run(
        "CREATE FUNCTION twice(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 2 * $1';
         SELECT syncunit_set_table('make', 'make', key => '{code}', local_id => 'id'); SELECT syncunit_map_value('swap', 'red', 'blue');
         SELECT syncunit_map_column('model', 'model', 'colour', dictionary => 'swap'), syncunit_map_column('model', 'model', 'seats', 'twice(seats)')",
    );
    sync(&mut sides.here);
    sides.source.run("INSERT INTO make VALUES (8, 'Fiat'); INSERT INTO model VALUES ('Panda', 8, 'red', 1)");
    let units = sides.compare();
    restore(&mut sides.here);
    // The tools are of the destination's version.
    if sides.source.version() == sides.here.version() {
        restore(&mut sides.source);
    }
    assert_eq!(sides.here.rows(PROBLEMS), NONE);
    sides.here.run(&format!("INSERT INTO make (code) VALUES ('own'); SELECT syncunit_apply({units})"));
    assert_eq!(
        sides.here.rows("SELECT name, code, id, colour, seats FROM model JOIN make ON id = make ORDER BY 1"),
        ["Golf|VW|1|blue|4", "Panda|Fiat|2|blue|2"]
    );
    assert_eq!(sides.here.rows("SELECT key ->> 'code', change FROM syncunit_compare()"), ["own|delete"]);
}

#[test]
fn views_and_a_captured_local_source_go_on_after_a_restore() {
    let mut sides = bare();
    sides.both("CREATE TYPE shop AS ENUM ('Oslo', 'Rome')");
    sides.source.run("CREATE TABLE sale (id int PRIMARY KEY, shop shop NOT NULL, amount int); INSERT INTO sale VALUES (1, 'Oslo', 1), (2, 'Rome', 2)");
    sides.here.run(
        "SELECT syncunit_add_view('copy', 'SELECT id, shop, amount FROM sale', 'design', '{id}');
         SELECT syncunit_add_view('sums', 'SELECT shop, sum(amount) FROM copy GROUP BY shop'); SELECT syncunit_capture();
         SELECT syncunit_add_view('totals', 'SELECT sum(sum) FROM sums', append => true)",
    );
    sync(&mut sides.here);
    sides.source.run("INSERT INTO sale VALUES (3, 'Rome', 4)");
    // The last two have yet to see this row.
    sides.here.run("SELECT syncunit_sync('copy')");
    restore(&mut sides.here);
    for write in ["", "UPDATE sale SET shop = 'Oslo', amount = 8 WHERE id = 2"] {
        sides.source.run(write);
        sync(&mut sides.here);
        Oracle("SELECT shop, sum(amount) FROM sale GROUP BY 1", "TABLE sums").assert(&mut sides);
    }
    assert_eq!(sides.here.rows("SELECT sum FROM totals ORDER BY sync_refreshed_at"), ["3", "7", "13"]);
    let methods = "SELECT DISTINCT ON (entity) method FROM syncunit.run_table WHERE entity <> 'totals' ORDER BY entity, run_id DESC";
    assert_eq!(sides.here.rows(methods), ["log", "log"]);
    assert_eq!(sides.here.rows(PROBLEMS), NONE);
}

#[test]
fn a_history_and_its_slot_lose_no_change_over_a_restore() {
    let mut sides = logical();
    sides.both("CREATE TABLE t (id int PRIMARY KEY, v int); ALTER TABLE t REPLICA IDENTITY FULL");
    sides.register_all();
    sides.source.run("INSERT INTO t VALUES (1, 0)");
    sides.here.run("SELECT syncunit_set_table('t', 't', target => 'history')");
    capture(&mut sides, "wal");
    // One change waits here, and one in the slot.
    sides.source.run("UPDATE t SET v = 1");
    sides.compare();
    sides.source.run("UPDATE t SET v = 2");
    restore(&mut sides.here);
    sync(&mut sides.here);
    sides.source.run("UPDATE t SET v = 3");
    sync(&mut sides.here);
    assert_eq!(
        sides.here.rows("SELECT v FROM t WHERE sync_op = 'update' ORDER BY sync_seq"),
        ["1", "2", "3"]
    );
    sides.here.run("SELECT syncunit_stop_capture()");
    assert_eq!(
        sides.source.rows("SELECT slot_name FROM pg_replication_slots WHERE database = current_database()"),
        NONE
    );
}

#[test]
fn a_condensed_table_that_is_restored_on_a_younger_server_goes_on_feeding_its_tier() {
    let elsewhere = Cluster::new("");
    let mut middle = bare();
    let table = "CREATE TABLE t (id int PRIMARY KEY, v int)";
    middle.source.run(&format!("{table}; INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)"));
    middle.here.run(&format!("{table}; SELECT syncunit_add_entity('t', 'design'); SELECT syncunit_set_table('t', 't', target => 'condensed')"));
    capture(&mut middle, "trigger");
    let mut tier = middle.below();
    tier.here.run(&format!("{table}; SELECT syncunit_add_entity('t', 'design'); SELECT syncunit_set_table('t', 't', target => 'point_in_time')"));
    capture(&mut tier, "condensed");
    middle.source.run("DELETE FROM t WHERE id = 1");
    sync(&mut middle.here);

    let role = format!("CREATE ROLE {} LOGIN PASSWORD '{}'", middle.here.role, Server::password());
    elsewhere.server.connect("postgres", "postgres").run(&role);
    restore_on(elsewhere.server, &mut middle.here);
    tier.reach_source_at(elsewhere.server);
    for write in
        ["", "UPDATE t SET v = 0 WHERE id = 2", "DELETE FROM t WHERE id = 3; INSERT INTO t VALUES (1, 5)"]
    {
        middle.source.run(write);
        sync(&mut middle.here);
        sync(&mut tier.here);
        assert_eq!(
            tier.here.rows("SELECT id, v FROM t ORDER BY 1"),
            middle.source.rows("TABLE t ORDER BY 1")
        );
    }
    let times = "SELECT id, sync_time FROM t WHERE id < 3 ORDER BY 1";
    assert_eq!(tier.here.rows(times), middle.here.rows(times));
    middle.here.fails("DELETE FROM t", "23001", "never deleted");
}

#[test]
fn a_hotfix_in_a_partition_stays_marked_when_capture_is_renewed_after_a_restore() {
    let mut sides = bare();
    sides.both(
        "CREATE TABLE t (id int PRIMARY KEY, v int) PARTITION BY RANGE (id); CREATE TABLE rest PARTITION OF t DEFAULT;
         INSERT INTO t VALUES (1, 1), (2, 2)",
    );
    sides.here.run("SELECT syncunit_add_entity('t', 'design')");
    capture(&mut sides, "trigger");
    sides
        .here
        .run("SELECT syncunit_set_entity('t', local_edits => 'block'); UPDATE t SET v = 0 WHERE id = 1");
    restore(&mut sides.here);
    sides.here.run("SELECT syncunit_capture(); UPDATE rest SET v = 0 WHERE id = 2");
    for _ in 0..2 {
        assert_eq!(sides.here.rows("SELECT status FROM syncunit_compare()"), ["blocked"; 2]);
    }
    sides
        .here
        .run("SELECT syncunit_stop_capture(); SELECT syncunit_set_entity('t', local_edits => 'ignore')");
    assert_eq!(
        sides.here.rows("SELECT tgname FROM pg_trigger WHERE tgrelid IN ('t'::regclass, 'rest'::regclass)"),
        NONE
    );
}

#[test]
fn files_are_replaced_undone_and_purged_after_a_restore() {
    let (mut sides, roots) = with_roots();
    sides.both("CREATE TABLE t (id int PRIMARY KEY, picture text)");
    sides.register_all();
    sides.here.run(&link("t", &roots));
    let [there, here] = roots;
    sides.source.run("INSERT INTO t VALUES (1, 'a'), (2, 'b')");
    there.write("b", "b");
    for content in ["first", "second"] {
        there.write("a", content);
        sync(&mut sides.here);
    }
    let second = last_undo(&mut sides.here);
    restore(&mut sides.here);
    assert_eq!(sides.here.rows("SELECT key FROM syncunit_compare()"), NONE);
    sides.here.run("SELECT syncunit_purge()");
    sides.here.run(&format!("{second})"));
    assert_eq!(here.files(), ["a=first", "b=b"]);
    there.write("a", "third");
    sides.source.run("DELETE FROM t WHERE id = 2");
    sync(&mut sides.here);
    sides.here.run("SELECT syncunit_purge(0, '0')");
    assert_eq!((here.files(), here.stored()), (vec!["a=third".to_owned()], vec![]));
}

#[test]
fn a_root_keeps_its_held_conflicts_and_addresses_over_a_restore() {
    let mut nodes = Nodes::new(
        "hq a:hq",
        "CREATE TYPE kind AS ENUM ('x', 'y', 'z'); CREATE TABLE t (id serial PRIMARY KEY, shop text, kind kind);
         SELECT syncunit_add_entity('t'); SELECT syncunit_route('t', 'both', 'shop', 'hold')",
    );
    nodes["hq"].run("INSERT INTO t (shop, kind) VALUES ('a', 'x'), ('a', 'x')");
    nodes.settle();
    nodes["hq"].run("UPDATE t SET kind = 'y' WHERE id = 1");
    nodes["a"].run("UPDATE t SET kind = 'z' WHERE id = 1");
    nodes.exchange("a");
    nodes["hq"].run("UPDATE t SET shop = NULL WHERE id = 2");
    restore(&mut nodes["hq"]);
    nodes["hq"].run(
        "SELECT syncunit_set_node('hq'); SELECT syncunit_resolve(conflict_id, 'there') FROM syncunit.conflict; 
         INSERT INTO t VALUES (3, 'a', 'y');
         SELECT syncunit_route('t', 'both')",
    );
    nodes.settle();
    assert_eq!(nodes.all("TABLE t ORDER BY 1"), ["hq: 1|a|z 2||x 3|a|y", "a: 1|a|z 3|a|y"]);
    assert_eq!(nodes.all(PROBLEMS), NONE);
    nodes["hq"].run("SELECT syncunit_remove_route('t')");
    assert_eq!(nodes["hq"].rows("SELECT tgname FROM pg_trigger WHERE tgrelid = 't'::regclass"), NONE);
}

#[test]
fn a_copy_of_the_schema_alone_can_be_set_up_or_cleared() {
    let mut sides = bare();
    let set_up = "SELECT syncunit_add_entity('t', source_schema => 's'); SELECT syncunit_capture()";
    sides
        .here
        .run("CREATE SCHEMA s; CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE s.t (LIKE t INCLUDING ALL)");
    sides.here.run(set_up);
    let (file, name) = (scratch("dump"), format!("{}_copy", sides.here.name));
    succeed(tool("pg_dump", sides.here.server, &sides.here.name).args(["-s", "-f"]).arg(&file));
    sides.here.superuser().run(&format!("CREATE DATABASE {name} OWNER {}", sides.here.role));
    succeed(tool("psql", sides.here.server, &name).args(["-Xq", "-v", "ON_ERROR_STOP=1", "-f"]).arg(file));
    let mut copy = sides.here.server.connect(&name, &sides.here.role);
    copy.run(&format!("{set_up}; INSERT INTO s.t VALUES (1)"));
    sync(&mut copy);
    assert_eq!(copy.rows("TABLE t"), ["1"]);
    copy.superuser().run("DROP EXTENSION syncunit CASCADE");
    assert_eq!(copy.rows("SELECT tgname FROM pg_trigger WHERE tgname ~ '^syncunit'"), NONE);
}
