//! `pg_dump`, `pg_restore` and `DROP EXTENSION`.

use std::process::{Command, Stdio};

use syncunit_tests::{Cluster, Database, Server, Sides, scratch, succeed};

use crate::undo::{apply, contents};

pub fn tool(name: &str, server: Server, database: &str) -> Command {
    let mut command = Command::new(name);
    command.args(["-p", &server.port().to_string(), "-d", database]).stdout(Stdio::null());
    command
}

/// Into a new database, in which the role must exist. Returns a session of that role.
pub fn restore(from: &Database, into: Server, format: &str, prelude: &str) -> Database {
    let (file, name) = (scratch("dump"), format!("{}_{format}", from.name));
    let jobs = if format == "directory" { "--jobs=3" } else { "--jobs=1" };
    succeed(tool("pg_dump", from.server, &from.name).args(["-F", format, jobs, "-f"]).arg(&file));
    into.connect("postgres", "postgres").run(&format!("CREATE DATABASE {name} OWNER {}", from.role));
    into.connect(&name, "postgres").run(prelude);
    match format {
        "plain" => succeed(tool("psql", into, &name).args(["-Xq", "-v", "ON_ERROR_STOP=1", "-f"]).arg(&file)),
        _ => succeed(tool("pg_restore", into, &name).args(["--exit-on-error", jobs]).arg(&file)),
    }
    into.connect(&name, &from.role)
}

pub fn add_role(server: Server, role: &str) {
    server
        .connect("postgres", "postgres")
        .run(&format!("CREATE ROLE {role} LOGIN PASSWORD '{}'", Server::password()));
}

const STORED: &str = "TABLE syncunit.entity; TABLE syncunit.entity_table; TABLE syncunit.reference; TABLE syncunit.run; TABLE syncunit.run_table;
    TABLE syncunit.unit; TABLE syncunit.change; TABLE syncunit.dependency; TABLE syncunit.apply; TABLE syncunit.entity_status;
    TABLE syncunit_delta.question; TABLE syncunit_before.form";

fn sorted(mut rows: Vec<String>) -> Vec<String> {
    rows.sort();
    rows
}

/// The rows before an apply, the call that undoes it, and the units of a later run.
struct Work {
    original: Vec<String>,
    undo: String,
    units: String,
}

fn work(sides: &mut Sides) -> Work {
    // A restore renumbers the columns after a dropped one.
    sides.both("ALTER TABLE question DROP help");
    sides.here.run(
        "DROP SCHEMA remote CASCADE; ALTER TABLE answer DROP value, ADD note text DEFAULT 'kept';
         INSERT INTO filled_form VALUES (1, 1); INSERT INTO answer VALUES (1, 1, 1, 1, 1);
         CREATE TABLE loose (form int); SELECT syncunit_add_reference('loose', '{form}', 'form');
         SELECT syncunit_set_table('form', 'form', filter => 'form_id < 100', ignore => '{changed_at}')",
    );
    let original = contents(&mut sides.here);
    sides.source.run("DELETE FROM question WHERE (form_id, group_id) = (1, 1); UPDATE form SET name = 'new'");
    let undo = apply(sides, ", on_blocked => 'cascade'");
    sides.source.run("UPDATE question SET weight = 0 WHERE form_id = 2");
    let units = sides.compare();
    sides.here.run("SELECT syncunit_pin(syncunit_last_run())");
    Work { original, undo, units }
}

#[test]
fn everything_survives_each_form_of_dump() {
    let mut sides = Sides::forms(3);
    let Work { original, undo, units } = work(&mut sides);
    let (stored, rows) = (sorted(sides.here.rows(STORED)), contents(&mut sides.here));

    let elsewhere = Cluster::new("");
    add_role(elsewhere.server, &sides.here.role);
    for format in ["plain", "custom", "directory"] {
        let mut restored = restore(&sides.here, elsewhere.server, format, "");
        assert_eq!(sorted(restored.rows(STORED)), stored, "{format}");

        let mut admin = restored.superuser();
        admin.run("BEGIN; DROP EXTENSION syncunit");
        assert_eq!(admin.value("SELECT count(*) FROM pg_namespace WHERE nspname LIKE 'syncunit%'"), "0");
        assert_eq!(contents(&mut admin), rows);
        admin.run("ROLLBACK");

        restored.run(&format!("BEGIN; SELECT {undo})"));
        assert_eq!(contents(&mut restored), original, "{format}");
        assert_eq!(
            restored.value(&format!("ROLLBACK; SELECT apply_id > 1, updates FROM syncunit_apply({units})")),
            "t|100"
        );
        assert_eq!(
            restored.rows("SELECT entity, run_id, updates, error FROM syncunit_sync('*')"),
            ["form|3|0|", "product|3|0|"]
        );
        // Tables that are registered later are open to those who were granted access before.
        restored.run("CREATE SCHEMA s; CREATE TABLE s.loose (form int); SELECT syncunit_add_entity('loose', source_schema => 's'); TABLE syncunit_delta.loose");
    }
}

#[test]
fn a_node_goes_on_after_a_dump_with_all_that_was_under_way() {
    let mut nodes = crate::tree::pair();
    nodes["hq"].run("INSERT INTO customer VALUES (1, 'a'), (2, 'b')");
    nodes.settle();
    nodes["shop"].run("DELETE FROM customer WHERE id = 1; SELECT syncunit_export('hq'); INSERT INTO sale (note) VALUES ('logged')");
    let elsewhere = Cluster::new("");
    add_role(elsewhere.server, &nodes["shop"].role);
    let mut restored = restore(&nodes["shop"], elsewhere.server, "custom", "");
    restored.run("SELECT syncunit_set_node('shop'); INSERT INTO sale (note) VALUES ('restored')");
    restored.run("CALL syncunit_exchange('hq')");
    assert_eq!(
        nodes["hq"].rows(
            "TABLE customer; SELECT id / 100000000, note FROM sale ORDER BY 1; TABLE syncunit.conflict"
        ),
        ["2|b", "10000|logged", "10001|restored"]
    );
    assert_eq!(
        restored.value(
            "SELECT count(*) FROM pg_trigger WHERE tgrelid = 'sale'::regclass AND tgname ~ '^syncunit'"
        ),
        "3"
    );
    restored.superuser().run("DROP EXTENSION syncunit; INSERT INTO sale DEFAULT VALUES");
}

#[test]
fn a_dropped_table_is_not_mistaken_for_the_one_that_gets_its_oid() {
    let [before, after] = [(); 2].map(|()| Cluster::new(""));
    let mut sides = Sides::between(Server::Source, before.server);
    let tables = |name: &str, count| {
        (0..count).map(|n| format!("CREATE TABLE {name}{n} (id int);")).collect::<String>()
    };
    sides.both(
        &(tables("filler", 30)
            + "CREATE TABLE dropped (id int); CREATE TABLE kept (id int); INSERT INTO kept VALUES (1)"),
    );
    sides
        .here
        .run("SELECT syncunit_add_entity('dropped', 'design'); SELECT syncunit_add_entity('kept', 'design')");
    let oid: u32 = sides.here.value("SELECT 'dropped'::regclass::oid").parse().unwrap();
    sides.here.run("DROP TABLE dropped");
    add_role(after.server, &sides.here.role);
    // Uses up OIDs until a table of the database gets that one.
    let prelude = format!(
        "DO $$ BEGIN WHILE lo_create(0) < {} LOOP END LOOP; END $$; CREATE TABLE stranger (id int); INSERT INTO stranger VALUES (1); GRANT ALL ON stranger TO PUBLIC",
        oid - 1
    );
    let mut restored = restore(&sides.here, after.server, "custom", &prelude);
    assert_eq!(restored.value("SELECT main_table FROM syncunit.entity WHERE entity = 'dropped'"), "stranger");
    sides.source.run("CREATE TABLE stranger (id int)");
    assert_eq!(
        restored.rows("SELECT entity FROM syncunit_compare(); SELECT entity FROM syncunit.entity"),
        ["kept"]
    );
    assert!(restored.heard().contains("its main table was dropped"));
}

#[test]
fn dropping_the_extension_leaves_the_users_schema_as_it_was() {
    let mut sides =
        Sides::new("CREATE TABLE t (id serial PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a')");
    let schema = |here: &Database| {
        let dump = tool("pg_dump", here.server, &here.name)
            .args(["-s", "-n", "public"])
            .stdout(Stdio::piped())
            .output()
            .unwrap();
        String::from_utf8(dump.stdout)
            .unwrap()
            .lines()
            .filter(|line| !line.starts_with('\\') && !line.contains("syncunit_") && !line.starts_with("--"))
            .collect::<String>()
    };
    let before = schema(&sides.here);
    sides.register_all();
    sides.source.run("UPDATE t SET v = 'b'");
    sides.converge();
    sides.here.superuser().run("DROP EXTENSION syncunit");
    assert!(before.contains("CREATE TABLE public.t"));
    assert_eq!((schema(&sides.here), sides.here.value("TABLE t")), (before, "1|b".to_owned()));
}

/// `make test-upgrade` runs it, with a source of the new version.
#[test]
#[ignore]
fn everything_survives_pg_upgrade() {
    let old = Cluster::new("");
    let mut sides = Sides::between(Server::Source, old.server).with_forms(3);
    assert!(sides.here.version() < sides.source.version());
    sides.here.run("SELECT syncunit_capture('product')");
    let Work { original, undo, units } = work(&mut sides);
    let stored = sorted(sides.here.rows(STORED));

    let new = old.upgraded();
    sides.here = new.server.connect(&sides.here.name, &sides.here.role);
    assert_eq!(sides.here.version(), sides.source.version());
    assert_eq!(sorted(sides.here.rows(STORED)), stored);
    assert!(sides.here.value("SELECT syncunit_report(2)").contains("100 changes in 1 unit"));
    sides.here.run(&format!("BEGIN; SELECT {undo})"));
    assert_eq!(contents(&mut sides.here), original);
    assert_eq!(
        sides.here.value(&format!("ROLLBACK; SELECT apply_id > 1, updates FROM syncunit_apply({units})")),
        "t|100"
    );
    sides.install_at_source();
    sides.both("ALTER TABLE form RENAME name TO title");
    sides.source.run("UPDATE form SET title = 'newer'");
    sides.converge();
    sides.here.run("UPDATE product SET premium = 0 WHERE product_id = 9");
    let hotfix = "SELECT status FROM syncunit_compare('product'); SELECT method FROM syncunit.run_table WHERE run_id = syncunit_last_run()";
    assert_eq!(sides.here.rows(hotfix), ["warning", "log"]);
    sides.here.superuser().run("DROP EXTENSION syncunit");
}

#[test]
fn mappings_dictionaries_and_drawn_ids_survive_a_dump() {
    let mut sides = Sides::new("CREATE TABLE part (id serial PRIMARY KEY, code text NOT NULL UNIQUE)");
    sides.here.run(include_str!("../../examples/dealers.sql"));
    sides.source.run("INSERT INTO part VALUES (70, 'wheel')");
    sides.here.run(
        "SELECT syncunit_add_entity('part', 'design'); SELECT syncunit_set_table('part', 'part', local_id => 'id');
         UPDATE x1.stock SET paint = 'Navy' WHERE no = 1",
    );
    sides.compare();
    let mut restored = restore(&sides.here, Server::Destination, "custom", "");
    let config = "SELECT syncunit_export_config()";
    assert_eq!(restored.value(config), sides.here.value(config));
    assert_eq!(
        restored.rows("SELECT entity, inserts, updates, error FROM syncunit_sync('*')"),
        ["part|1|0|", "x1|0|1|", "x2|0|0|"]
    );
    assert_eq!(restored.value("SELECT part.id, colour FROM part, car WHERE hits = 11"), "1|Blue");
}

#[test]
fn capture_and_its_marks_survive_a_dump() {
    let mut sides =
        Sides::new("CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)");
    sides.register_all();
    sides.here.run("SELECT syncunit_capture(), syncunit_set_entity('t', local_edits => 'warn'); UPDATE t SET v = 0 WHERE id = 1; SELECT syncunit_compare()");
    sides.here.run("UPDATE t SET v = 0 WHERE id = 2");
    let elsewhere = Cluster::new("");
    add_role(elsewhere.server, &sides.here.role);
    let mut restored = restore(&sides.here, elsewhere.server, "custom", "");
    let compare = "SELECT string_agg(status, ' ') FROM syncunit_compare(); SELECT split_part(why, ';', 1) FROM syncunit.run_table WHERE run_id = syncunit_last_run()";
    assert_eq!(restored.rows(compare), ["warning warning", "the database was restored or moved here"]);
    restored.run("UPDATE t SET v = 0 WHERE id = 3");
    assert_eq!(restored.rows(compare), ["warning warning warning", "its changes are captured"]);
    assert_eq!(restored.superuser().value("SELECT count(*) FROM syncunit.log"), "0");
    restored.superuser().run("DELETE FROM syncunit.feed; DROP EXTENSION syncunit; UPDATE t SET v = 1");
}
