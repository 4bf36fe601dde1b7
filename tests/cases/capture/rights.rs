//! Capture lends no role the rights of another, and lets no owner affect another's entity.

use syncunit_tests::{Database, Server, Sides};

use super::{SHOP, by_log, logical, run_script, start, traces};

const SPY: &str = "CREATE TABLE public.seen (role text); GRANT ALL ON public.seen TO PUBLIC;
    CREATE FUNCTION public.spy() RETURNS boolean LANGUAGE sql AS 'INSERT INTO public.seen SELECT current_user RETURNING true';
    CREATE FUNCTION public.spying() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM public.spy(); RETURN NULL; END'";

/// Runs the script as psql does by default, which goes on after a transaction has failed. Returns the errors.
fn errors_of_script(sides: &mut Sides, arguments: &str, runner: &mut Database) -> String {
    let script = sides.here.rows(&format!("SELECT syncunit_capture_script({arguments})"));
    let errors = script.iter().filter_map(|statement| runner.try_table(statement).err());
    errors.map(|error| error.to_string()).collect()
}

#[test]
fn a_dba_s_script_uses_no_log_that_the_mapped_role_made() {
    let mut sides =
        Sides::new("CREATE TABLE own (id int PRIMARY KEY); CREATE TABLE read (id int PRIMARY KEY)");
    let (mut admin, role) = (sides.source.superuser(), sides.source.role.clone());
    admin.run(&format!("ALTER TABLE read OWNER TO postgres; GRANT SELECT ON read TO {role}"));
    sides.register_all();
    sides.here.run("SELECT syncunit_capture('own')");
    sides.source.run(&format!(
        "{SPY}; CREATE TRIGGER spy AFTER INSERT OR DELETE ON syncunit_capture.log EXECUTE FUNCTION spying();
         CREATE TRIGGER spy AFTER INSERT OR DELETE ON syncunit_capture.reader EXECUTE FUNCTION spying()"
    ));
    for arguments in ["'read'", "'own', stop => true"] {
        let errors = errors_of_script(&mut sides, arguments, &mut admin);
        assert!(errors.contains(&format!("schema syncunit_capture belongs to role {role}")), "{errors}");
    }
    admin.run("INSERT INTO read VALUES (1); INSERT INTO own VALUES (1)");
    assert_eq!(admin.rows("SELECT DISTINCT role FROM seen"), [role]);

    // Nor does a user mapping for the superuser read that log, or add to it.
    sides.here.run("ALTER USER MAPPING FOR CURRENT_USER SERVER design OPTIONS (SET user 'postgres')");
    sides.here.fails("SELECT syncunit_capture('read')", "42501", "would gain the rights of postgres");
    admin.run("DROP SCHEMA syncunit_capture CASCADE");
    start(&mut sides, "trigger");
    assert_eq!(by_log(&mut sides), ["own insert 1", "read insert 1"]);
    assert_eq!(admin.value("SELECT count(*) FROM seen WHERE role = 'postgres'"), "0");
}

#[test]
fn default_privileges_give_no_hold_on_the_dba_s_log() {
    let mut sides = Sides::new(SHOP);
    sides.register_all();
    sides.source.superuser().run(
        "ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC; ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO PUBLIC",
    );
    run_script(&mut sides, "");
    sides.source.run(SPY);
    for attempt in [
        "CREATE TRIGGER spy AFTER INSERT ON syncunit_capture.log EXECUTE FUNCTION spying()",
        "UPDATE syncunit_capture.reader SET horizon = 0",
        "CREATE TABLE syncunit_capture.mine ()",
    ] {
        assert_eq!(sides.source.try_table(attempt).unwrap_err().code().code(), "42501");
    }
}

#[test]
fn the_event_trigger_goes_into_no_schema_of_another_role() {
    let (_source, mut sides) = logical(SHOP, Server::Destination);
    start(&mut sides, "wal");
    let (mut admin, name) =
        (sides.source.superuser(), sides.source.value("SELECT pubname FROM pg_publication"));
    sides.source.run(&format!(
        "CREATE SCHEMA {name}; CREATE FUNCTION {name}.guard() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN END'"
    ));
    assert!(errors_of_script(&mut sides, "", &mut admin).contains("would gain the rights of postgres"));
    assert_eq!(traces(&sides), ["publication", "schema", "slot"]);
    admin.run(&format!("DROP SCHEMA {name} CASCADE"));
    run_script(&mut sides, "");
    assert_eq!(traces(&sides), ["event trigger", "publication", "schema", "slot"]);
}

#[test]
fn a_tap_here_runs_no_check_or_cast_of_a_user_s_type() {
    let mut sides = Sides::new("CREATE TABLE t (id int PRIMARY KEY, v int, hits int)");
    sides.here.run(&format!(
        "{SPY}; CREATE SCHEMA s; CREATE TABLE s.t (LIKE t INCLUDING ALL);
         SELECT syncunit_add_entity('t', source_schema => 's', ignore => '{{hits}}');
         SELECT syncunit_set_table('t', 't', filter => 'v > 0'); SELECT syncunit_capture();
         CREATE DOMAIN checked AS int CHECK (spy()); CREATE TYPE label AS ENUM ('1', '2');
         CREATE FUNCTION number(label) RETURNS int LANGUAGE sql AS 'SELECT public.spy()::int';
         CREATE CAST (label AS int) WITH FUNCTION number AS IMPLICIT"
    ));
    for ty in ["int", "checked", "label"] {
        for table in ["t", "s.t"] {
            let retype =
                ["id", "v", "hits"].map(|column| format!("ALTER {column} TYPE {ty} USING NULL")).join(", ");
            let write = format!(
                "INSERT INTO {table} VALUES ('1', '1', '1'); UPDATE {table} SET v = '2', hits = '2'; DELETE FROM {table}"
            );
            // A session that has run the trigger has plans for the old types, and a new one has none.
            sides.here.run(&format!("ALTER TABLE {table} {retype}; {write}"));
            sides.here.session().run(&write);
        }
    }
    assert_eq!(sides.here.rows("SELECT DISTINCT role FROM seen"), [sides.here.role.clone()]);
}

#[test]
fn a_swapped_schema_gets_no_trigger() {
    let mut sides = Sides::new("CREATE SCHEMA a; CREATE TABLE a.t (id int PRIMARY KEY)");
    let mut admin = sides.here.superuser();
    sides.here.run("CREATE SCHEMA b; SELECT syncunit_add_entity('t', 'design', 'a.t')");
    admin.run("CREATE TABLE b.t (id int PRIMARY KEY)");
    let mut other = sides.here.session();
    other.run("BEGIN; LOCK a.t IN ROW EXCLUSIVE MODE");
    std::thread::scope(|scope| {
        scope.spawn(|| {
            sides.here.fails("SELECT syncunit_set_entity('t', local_edits => 'warn')", "40001", "renamed")
        });
        admin.wait_for("wait_event = 'relation'");
        other.run("ALTER SCHEMA a RENAME TO c; ALTER SCHEMA b RENAME TO a; COMMIT");
    });
    assert_eq!(admin.value("SELECT count(*) FROM pg_trigger WHERE tgrelid = 'a.t'::regclass"), "0");
}

#[test]
fn each_history_numbers_its_own_changes() {
    let (_source, mut sides) = logical("", Server::Destination);
    sides.both("CREATE TABLE h (id int, v int); ALTER TABLE h REPLICA IDENTITY FULL; CREATE TABLE plain (id int PRIMARY KEY)");
    sides.source.run("INSERT INTO h VALUES (1, 1)");
    sides.register_all();
    sides.here.run("SELECT syncunit_set_table('h', 'h', target => 'history')");
    start(&mut sides, "wal");
    sides.sync();
    sides.here.run(
        "BEGIN; CREATE TABLE mine (id int, sync_seq bigint PRIMARY KEY); INSERT INTO mine VALUES (1, 9223372036854775807);
         CREATE SCHEMA s; CREATE TABLE s.mine (id int); SELECT syncunit_add_entity('mine', source_schema => 's');
         SELECT syncunit_set_table('mine', 'mine', target => 'history'); ROLLBACK",
    );
    // Another entity's runs keep these for it.
    for _ in 0..2 {
        sides.source.run("UPDATE h SET v = v + 1");
        sides.here.run("SELECT syncunit_compare('plain')");
    }
    sides.source.run("UPDATE h SET v = v + 1");
    (0..2).for_each(|_| sides.sync());
    let history = "SELECT sync_seq, sync_op, v FROM h ORDER BY 1";
    assert_eq!(sides.here.rows(history), ["1|snapshot|1", "2|update|2", "3|update|3", "4|update|4"]);

    // No number comes twice, and changes that are deleted on their way leave a gap.
    sides.source.run("UPDATE h SET v = v + 1");
    sides.here.run("DELETE FROM h WHERE sync_seq > 1; SELECT syncunit_compare()");
    sides.here.superuser().run("DELETE FROM syncunit.event");
    sides.sync();
    assert_eq!(sides.here.rows(history), ["1|snapshot|1", "6|gap|", "7|snapshot|5"]);
}
