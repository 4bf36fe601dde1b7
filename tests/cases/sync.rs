//! Unattended runs.

use syncunit_tests::{Cluster, Server, Sides, eventually, free_port};

const SYNC: &str = "SELECT entity, inserts, updates, deletes, skipped, left(error, 60) FROM syncunit_sync";
const STATUS: &str = "SELECT entity, last_compare_at IS NOT NULL, last_apply_at IS NOT NULL, left(last_error, 17), units_waiting, units_blocked FROM syncunit.entity_status ORDER BY 1";

/// `a` and `b` from one source, and `down` from one that was there when it was registered.
fn two_sources(sides: &mut Sides) {
    sides.both("CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY); CREATE TABLE down (id int PRIMARY KEY)");
    let (role, mut admin) = (sides.here.role.clone(), sides.here.superuser());
    admin.run(&format!(
        "CREATE SERVER branch FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '{}', dbname '{role}');
         GRANT USAGE ON FOREIGN SERVER branch TO {role};
         CREATE USER MAPPING FOR {role} SERVER branch OPTIONS (user '{role}', password '{}')",
        Server::Source.port(),
        Server::password()
    ));
    sides.here.run("SELECT syncunit_add_entity('down', 'branch')");
    sides.register_all();
    admin.run(&format!("ALTER SERVER branch OPTIONS (SET port '{}')", free_port()));
    sides.source.run("INSERT INTO a VALUES (1); INSERT INTO b VALUES (1); INSERT INTO down VALUES (1)");
}

#[test]
fn blocked_units_are_skipped_and_pulled_rows_are_counted() {
    let mut sides = Sides::forms(20);
    sides.let_source_win();
    sides.here.run("INSERT INTO filled_form VALUES (1, 1); INSERT INTO answer VALUES (1, 1, 1, 1, 1)");
    sides.source.run(
        "DELETE FROM question WHERE form_id < 3 AND group_id = 1; UPDATE product SET premium = 0 WHERE product_id = 50;
         INSERT INTO product VALUES (101, 'new', 1, now()); UPDATE form SET product_id = 101 WHERE form_id = 5",
    );
    assert_eq!(sides.here.rows(STATUS), ["form|f|f|||", "product|f|f|||"]);
    assert_eq!(sides.here.rows(&format!("{SYNC}('form')")), ["form|0|1|10|1|", "product|1|0|0|0|"]);
    sides.here.run("SELECT syncunit_compare('product'); SELECT syncunit_compare('form', '{\"form_id\": 3}')");
    assert_eq!(sides.here.rows(STATUS), ["form|t|t||0|1", "product|t|t||1|0"]);
    assert_eq!(
        sides.here.rows(&format!("{SYNC}('*', keep_undo => false)")),
        ["form|0|0|0|1|", "product|0|1|0|0|"]
    );
    sides.here.fails("SELECT syncunit_undo(2)", "55000", "keep_undo");
    assert_eq!(sides.here.rows("SELECT DISTINCT run_id, apply_id FROM syncunit_sync('*')"), ["5|"]);
    assert_eq!(sides.here.value("SELECT sum(inserts) FROM syncunit_undo(1)"), "10");
    sides.here.fails("SELECT syncunit_sync('form', -1)", "22023", "max_deletes");
    sides.here.fails("SELECT syncunit_sync('forms')", "42704", "does not exist");
}

#[test]
fn mass_deletes_are_refused() {
    let mut sides = Sides::new(
        "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 2000);
         CREATE TABLE few (id int PRIMARY KEY); INSERT INTO few SELECT generate_series(1, 103)",
    );
    sides.register_all();
    sides.let_source_win();
    sides.here.run("CREATE TABLE live (few int REFERENCES few); INSERT INTO live VALUES (103)");
    for (edit, arguments, expected) in [
        (
            "t WHERE id <= 201",
            "'t'",
            "t|0|0|0|201|entity \"t\" would lose 201 rows: that is over a tenth of tabl",
        ),
        (
            "t WHERE false",
            "'t', 200",
            "t|0|0|0|201|entity \"t\" would lose 201 rows: that is more than max_delete",
        ),
        ("t WHERE false", "'t', 201", "t|0|0|201|0|"),
        ("t WHERE id <= 380", "'t'", "t|0|0|179|0|"),
        ("few WHERE id <= 100", "'few', 100", "few|0|0|100|0|"),
        ("few", "'few'", "few|0|0|0|3|entity \"few\" would lose 2 rows: the source has none of the r"),
        ("few", "'few', 2", "few|0|0|2|1|"),
        ("few", "'few', 0", "few|0|0|0|1|"),
    ] {
        sides.source.run(&format!("DELETE FROM {edit}"));
        assert_eq!(sides.here.value(&format!("{SYNC}({arguments})")), expected);
    }
}

#[test]
fn an_entity_that_fails_holds_back_only_what_needs_it() {
    let mut sides = Sides::new(
        "CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE f (id int PRIMARY KEY, p int REFERENCES p);
         CREATE TABLE refused (id int PRIMARY KEY); CREATE TABLE deferred (id int PRIMARY KEY); CREATE TABLE gone (id int PRIMARY KEY);
         INSERT INTO p VALUES (1), (2), (3); INSERT INTO f VALUES (1, 1)",
    );
    sides.register_all();
    sides.let_source_win();
    sides.here.run(
        "CREATE FUNCTION no() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''no''; END';
         CREATE TRIGGER no BEFORE INSERT ON refused FOR EACH ROW EXECUTE FUNCTION no();
         CREATE CONSTRAINT TRIGGER no AFTER INSERT ON deferred INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION no()",
    );
    sides.source.run("DELETE FROM f; DELETE FROM p WHERE id < 3; INSERT INTO refused VALUES (1); INSERT INTO deferred VALUES (1); DROP TABLE gone");
    assert_eq!(
        sides.here.rows(
            "SELECT entity, deletes, skipped, run_id IS NOT NULL, left(error, 21) FROM syncunit_sync('*')"
        ),
        [
            "deferred|0|1|t|unit 1 was refused: a",
            "f|0|1|t|entity \"f\" would lose",
            "gone|0|0|f|table \"public.gone\" d",
            "p|1|1|t|",
            "refused|0|1|t|unit 5 could not inse"
        ]
    );
    assert_eq!(sides.here.rows("SELECT * FROM p ORDER BY 1; TABLE f"), ["1", "3", "1|1"]);
}

#[test]
fn the_job_commits_what_it_can_and_records_the_rest() {
    let mut sides = Sides::new("");
    two_sources(&mut sides);
    sides.here.fails("CALL syncunit_sync_job('*')", "P0001", "down: could not connect to source \"branch\"");
    assert_eq!(sides.here.rows(STATUS), ["a|t|t||0|0", "b|t|t||0|0", "down|f|f|could not connect||"]);
    sides
        .here
        .superuser()
        .run(&format!("ALTER SERVER branch OPTIONS (SET port '{}')", Server::Source.port()));

    // One source is committed while the next is still at work, and a cancel is not taken for a failure.
    sides.source.run("BEGIN; LOCK a");
    let (mut watcher, mut admin) = (sides.source.superuser(), sides.here.superuser());
    std::thread::scope(|scope| {
        scope.spawn(|| {
            assert_eq!(
                sides.here.try_table("CALL syncunit_sync_job('*')").unwrap_err().code().code(),
                "57014"
            )
        });
        watcher.wait_for("wait_event_type = 'Lock'");
        assert_eq!(admin.rows(STATUS)[2], "down|t|t||0|0");
        admin.run("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE query LIKE 'CALL%' AND datname = current_database()");
    });
    sides.source.run("ROLLBACK");
    sides.assert_in_sync();
}

#[test]
fn under_pg_cron() {
    if !Server::Destination.connect("postgres", "postgres").can_add("pg_cron") {
        return;
    }
    let destination = Cluster::new("");
    let mut sides = Sides::between(Server::Source, destination.server);
    two_sources(&mut sides);
    let name = sides.here.name.clone();
    // pg_cron logs in like a client, here with the password in the server's environment.
    destination.restart_with(&format!(
        "shared_preload_libraries = pg_cron\ncron.database_name = {name}\ncron.host = '127.0.0.1'"
    ));
    sides.here = sides.here.session();
    sides.here.superuser().run(&format!("CREATE EXTENSION pg_cron; GRANT USAGE ON SCHEMA cron TO {name}"));
    sides.here.run("SELECT cron.schedule('@reboot', $$CALL syncunit_sync_job('*')$$)");
    let ended = "SELECT status, left(return_message, 27) FROM cron.job_run_details WHERE status IN ('failed', 'succeeded')";
    // Every other schedule takes up to a minute.
    destination.restart_with("");
    sides.here = sides.here.session();
    eventually("the job ends", || !sides.here.rows(ended).is_empty());
    assert_eq!(sides.here.rows(ended)[0], "failed|ERROR:  could not sync down");
    assert_eq!(sides.here.rows(STATUS), ["a|t|t||0|0", "b|t|t||0|0", "down|f|f|could not connect||"]);
}

#[test]
fn no_rows_are_pulled_from_an_entity_that_fails_the_guard() {
    let mut sides = Sides::new(
        "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE aa (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY, a int REFERENCES a);
         CREATE TABLE keyless (v text); INSERT INTO keyless VALUES ('a'); INSERT INTO a VALUES (1), (2); INSERT INTO b VALUES (1, 1), (2, 2)",
    );
    sides.register_all();
    sides.let_source_win();
    sides.source.run("DELETE FROM b; DELETE FROM a WHERE id = 1; DROP TABLE aa; UPDATE keyless SET v = 'b'");
    assert_eq!(
        sides.here.rows("SELECT entity, deletes, skipped, error IS NULL FROM syncunit_sync('*')"),
        ["a|0|1|t", "aa|0|0|f", "b|0|2|f", "keyless|1|0|t"]
    );
}

#[test]
fn a_blocked_row_or_a_busy_table_holds_back_its_own_entity() {
    let mut sides = Sides::new(
        "CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE f (id int PRIMARY KEY, p int REFERENCES p); CREATE TABLE busy (id int PRIMARY KEY)",
    );
    sides.register_all();
    sides.source.run("INSERT INTO p VALUES (-1); INSERT INTO f VALUES (1, NULL), (2, -1)");
    let mut other = sides.here.session();
    other.run("ALTER TABLE p ADD CHECK (id > 0); COMMIT; BEGIN; SELECT syncunit_sync('busy')");
    assert_eq!(
        sides.here.rows("SET lock_timeout = '100ms'; SELECT entity, inserts, skipped, left(error, 21) FROM syncunit_sync('*')"),
        ["busy|0|0|another apply or sync", "f|1|1|", "p|0|1|"]
    );
}

#[test]
fn an_edit_without_a_key_is_a_loss_if_its_insert_is_left_out() {
    let mut sides = Sides::new(
        "CREATE TABLE product (id int PRIMARY KEY); INSERT INTO product SELECT generate_series(1, 500);
         CREATE TABLE price (product int, amount int); INSERT INTO price SELECT id, id FROM product",
    );
    sides.here.run(
        "ALTER TABLE price ADD FOREIGN KEY (product) REFERENCES product;
         SELECT syncunit_add_entity('price', 'design'); SELECT syncunit_add_entity('product', 'design', children => '{}')",
    );
    sides.let_source_win();
    // First it is blocked, and then it requires an entity that fails.
    for edit in ["UPDATE price SET product = -product", "UPDATE product SET id = -id"] {
        sides.source.run(edit);
        for guard in ["NULL", "0"] {
            let error = sides
                .here
                .value(&format!("SELECT error FROM syncunit_sync('*', {guard}) WHERE entity = 'price'"));
            assert!(error.contains("would lose 500 rows"), "{edit}: {error}");
            assert_eq!(sides.here.value("SELECT count(*) FROM price"), "500");
        }
    }
}

#[test]
fn max_deletes_holds_for_the_whole_call_and_a_listed_entity_is_never_passed_over() {
    let mut sides = Sides::new("CREATE TABLE b (id int PRIMARY KEY, a int)");
    sides.here.run(
        "CREATE TABLE a AS SELECT generate_series(1, 2) AS id; ALTER TABLE a ADD PRIMARY KEY (id); ALTER TABLE b ADD FOREIGN KEY (a) REFERENCES a;
         INSERT INTO b VALUES (1, 1), (2, 2); CREATE SCHEMA s; CREATE TABLE s.a AS SELECT 2 AS id; CREATE TABLE c (id int);
         SELECT syncunit_add_entity('b', 'design'); SELECT syncunit_add_entity('a', source_schema => 's', children => '{}');
         SELECT syncunit_add_entity('c')",
    );
    sides.let_source_win();
    let outcomes =
        sides.here.rows("SELECT entity, deletes, error IS NULL FROM syncunit_sync('c, *', max_deletes => 1)");
    assert_eq!(outcomes, ["a|1|t", "b|1|f", "c|0|f"]);
}
