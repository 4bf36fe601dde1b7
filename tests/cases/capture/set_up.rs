//! Starting and stopping, and the application's writes whatever happens meanwhile.

use syncunit_tests::{Server, Sides};

use super::{SHOP, by_log, each_way, found, logical, run_script, start, traces};

const NONE: [&str; 0] = [];
const OWN_TRACES: &str = "SELECT tgname::text FROM pg_trigger WHERE tgname LIKE 'syncunit%'
                          UNION ALL SELECT proname FROM pg_proc WHERE proname ~ '^syncunit_[0-9]'";

#[test]
fn stopping_removes_all_that_was_made() {
    each_way(&format!("{SHOP}; CREATE TABLE other (id int PRIMARY KEY)"), |_, sides, via| {
        start(sides, via);
        sides.here.run(
            "UPDATE item SET price = 0; SELECT syncunit_compare(); SELECT syncunit_stop_capture('item')",
        );
        sides.source.run("INSERT INTO other VALUES (1)");
        sides.here.run("SELECT syncunit_compare('other')");
        assert_eq!((sides.changes(), super::gaps(sides)), (vec!["other insert 1".to_owned()], vec![]));
        let tables = "SELECT prrelid::regclass FROM pg_publication_rel UNION SELECT tgrelid FROM pg_trigger WHERE tgname LIKE 'syncunit%'";
        assert_eq!(sides.source.rows(tables), ["other"]);
        sides.here.run("SELECT syncunit_remove_entity('other')");
        assert_eq!([traces(sides), sides.here.rows(OWN_TRACES)].concat(), NONE);
        assert_eq!(
            sides.here.superuser().rows(
                "TABLE syncunit.log; TABLE syncunit.pending; TABLE syncunit.watch; TABLE syncunit.feed"
            ),
            NONE
        );

        // What a rollback cannot take back, and what outlives its table.
        sides.here.run(&format!(
            "BEGIN; SELECT syncunit_capture('item', '{via}'); ROLLBACK; SELECT syncunit_stop_capture('item')"
        ));
        assert_eq!(traces(sides), NONE);
        start(sides, if via == "wal" { "trigger" } else { "wal" });
        start(sides, via);
        assert_eq!(traces(sides).contains(&"slot".to_owned()), via == "wal");
        sides.here.run("DROP TABLE part, item");
        sides.here.run("SELECT syncunit_stop_capture()");
        assert_eq!([traces(sides), sides.here.rows(OWN_TRACES)].concat(), NONE);
    });
}

#[test]
fn a_refusal_names_the_fix_and_leaves_nothing() {
    let (source, mut sides) = logical(SHOP, Server::Destination);
    let (mut admin, role) = (sides.source.superuser(), sides.source.role.clone());
    let owner = |owner: &str| format!("ALTER TABLE part OWNER TO {owner}; GRANT SELECT ON part TO {role}");
    let cases = [
        (
            "wal",
            "ALTER TABLE part REPLICA IDENTITY NOTHING".to_owned(),
            "ALTER TABLE part REPLICA IDENTITY DEFAULT".to_owned(),
            "55000",
            "ALTER TABLE public.part REPLICA IDENTITY FULL",
        ),
        (
            "wal",
            format!("ALTER ROLE {role} NOREPLICATION"),
            format!("ALTER ROLE {role} REPLICATION"),
            "42501",
            "needs REPLICATION",
        ),
        ("wal", owner("postgres"), owner(&role), "42501", "syncunit_capture_script"),
        ("trigger", owner("postgres"), owner(&role), "42501", "syncunit_capture_script"),
        (
            "trigger",
            "ALTER TABLE part SET UNLOGGED".to_owned(),
            "ALTER TABLE part SET LOGGED".to_owned(),
            "55000",
            "SET LOGGED",
        ),
        (
            "trigger",
            "ALTER TABLE part RENAME TO base; CREATE VIEW part AS TABLE base; GRANT SELECT ON part TO PUBLIC"
                .to_owned(),
            "DROP VIEW part; ALTER TABLE base RENAME TO part".to_owned(),
            "42809",
            "is a view",
        ),
    ];
    for (via, spoil, mend, state, text) in cases {
        admin.run(&spoil);
        sides.here.fails(&format!("SELECT syncunit_capture('item', '{via}')"), state, text);
        assert_eq!(traces(&sides), NONE, "{spoil}");
        admin.run(&mend);
    }
    sides.here.run("REVOKE TRIGGER ON part FROM CURRENT_USER");
    sides.here.fails("SELECT syncunit_capture()", "42501", "GRANT TRIGGER ON");
    sides.here.run("GRANT TRIGGER ON part TO CURRENT_USER");
    sides.here.fails("SELECT syncunit_capture(via => 'trigers')", "22023", "Did you mean \"trigger\"");
    source.restart_with("wal_level = replica");
    sides.here.fails("SELECT syncunit_capture(via => 'wal')", "55000", "wal_level = logical");
    assert_eq!([traces(&sides), sides.here.rows(OWN_TRACES)].concat(), NONE);
}

#[test]
fn a_dba_runs_the_script_for_a_role_that_may_only_read() {
    each_way(SHOP, |_, sides, via| {
        let (mut admin, role) = (sides.source.superuser(), sides.source.role.clone());
        admin.run(&format!("REASSIGN OWNED BY {role} TO postgres; GRANT SELECT ON item, part TO {role}"));
        run_script(sides, &format!("'item', '{via}'"));
        start(sides, via);
        assert_eq!(
            sides.here.rows("SELECT syncunit_capture_script()"),
            ["-- There is nothing to do at the source."]
        );
        admin.run("UPDATE item SET price = 0 WHERE id = 1");
        assert_eq!(by_log(sides), ["item update 1"]);

        // The tap that is there records more than is needed now.
        sides
            .here
            .run("SELECT syncunit_set_table('item', 'item', ignore => '{hits}'); SELECT syncunit_compare()");
        assert_eq!(by_log(sides), ["item update 1"]);

        sides.here.run("BEGIN; SELECT syncunit_stop_capture(); ROLLBACK");
        assert!(sides.here.heard().contains("may still capture what this database no longer reads"));
        run_script(sides, "stop => true");
        sides.here.run("SELECT syncunit_stop_capture()");
        assert_eq!((sides.here.heard(), traces(sides)), (String::new(), vec![]));
    });
}

#[test]
fn no_write_fails_whatever_becomes_of_the_table() {
    each_way("CREATE TABLE t (id int PRIMARY KEY, v int, hits int, doc json)", |_, sides, via| {
        sides.here.run("SELECT syncunit_set_table('t', 't', ignore => '{hits}', filter => '10 / v > 0')");
        run_script(sides, &format!("via => '{via}'"));
        start(sides, via);
        let mut writers = [&sides.source, &sides.here].map(|side| {
            let role = format!("{}_app", side.role);
            side.superuser().run(&format!(
                "CREATE ROLE {role} LOGIN PASSWORD '{}'; GRANT ALL ON t TO {role}",
                Server::password()
            ));
            side.session_as(&role)
        });
        let mut write = || {
            for writer in &mut writers {
                writer.run(r#"SET search_path = ''; INSERT INTO public.t VALUES ('1', '0')"#);
                let first = writer.value("SELECT attname FROM pg_attribute WHERE attrelid = 'public.t'::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum LIMIT 1");
                assert_eq!(writer.rows(&format!("UPDATE public.t SET {first} = '2' RETURNING 1; DELETE FROM public.t RETURNING 1; TRUNCATE public.t")), ["1"; 2]);
            }
        };
        write();
        sides.both(r#"INSERT INTO t VALUES (5, 1, 0, '"\u0000"'); DELETE FROM t"#);
        for change in [
            "ALTER id TYPE bigint",
            "ALTER v TYPE text",
            "DROP hits",
            "RENAME id TO no",
            "REPLICA IDENTITY NOTHING",
            "REPLICA IDENTITY DEFAULT",
            "DROP no",
        ] {
            sides.both(&format!("ALTER TABLE t {change}"));
            write();
        }
        sides.here.superuser().run("DELETE FROM syncunit.feed; DROP EXTENSION syncunit");
        write();
        assert_eq!(sides.here.rows(OWN_TRACES), NONE);
    });
}

#[test]
fn dropping_a_published_key_is_a_gap_and_not_an_outage() {
    let (_source, mut sides) = logical(SHOP, Server::Destination);
    sides.here.run("SELECT syncunit_capture(via => 'wal')");
    assert!(sides.here.heard().contains("would refuse updates and deletes"));
    run_script(&mut sides, "");
    sides.compare();
    sides
        .source
        .run("ALTER TABLE part DROP CONSTRAINT part_pkey; DELETE FROM part WHERE (item, place) = (1, 1)");
    assert_eq!(found(&mut sides), ["part delete 1,1"]);
    sides.source.run("ALTER TABLE part ADD PRIMARY KEY (item, place)");
    start(&mut sides, "wal");
    assert_eq!(by_log(&mut sides), ["part delete 1,1"]);
}

#[test]
fn a_start_that_waits_for_one_table_holds_no_other() {
    let mut sides = Sides::new(SHOP);
    sides.register_all();
    let (mut app, mut starter) = (sides.here.session(), sides.here.session());
    app.run("BEGIN; UPDATE part SET note = ''");
    std::thread::scope(|scope| {
        scope.spawn(move || starter.run("SELECT syncunit_set_entity('item', local_edits => 'warn')"));
        sides.here.superuser().wait_for("wait_event = 'PgSleep'");
        sides.here.superuser().wait_for("wait_event = 'relation'");
        app.run("LOCK item IN ROW EXCLUSIVE MODE NOWAIT; COMMIT");
    });
    assert_eq!(sides.here.rows(OWN_TRACES).len(), 6);
}

#[test]
fn generated_columns_in_a_full_replica_identity_refuse_no_update() {
    let (_source, mut sides) = logical(
        "CREATE TABLE t (id int PRIMARY KEY, v int); ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES (1, 1)",
        Server::Destination,
    );
    run_script(&mut sides, "via => 'wal'");
    start(&mut sides, "wal");
    let kinds = if sides.source.version() >= 18 { &["STORED", "VIRTUAL"][..] } else { &["STORED"] };
    for kind in kinds {
        sides.source.run(&format!(
            "ALTER TABLE t ADD \"{kind}\" int GENERATED ALWAYS AS (v * 2) {kind}; UPDATE t SET v = v + 1"
        ));
        assert_eq!(found(&mut sides), ["t update 1"]);
    }
}

#[test]
fn the_extension_stays_until_capture_is_stopped() {
    each_way(SHOP, |source, sides, via| {
        start(sides, via);
        let mut admin = sides.here.superuser();
        for drop in [
            "DROP EXTENSION syncunit",
            "DROP EXTENSION postgres_fdw CASCADE",
            "DROP SCHEMA public CASCADE",
            "SET LOCAL session_replication_role = replica; DROP EXTENSION syncunit CASCADE",
            "CREATE ROLE installer SUPERUSER; DELETE FROM pg_shdepend WHERE classid = 'pg_extension'::regclass;
             INSERT INTO pg_shdepend SELECT d.oid, e.tableoid, e.oid, 0, 'pg_authid'::regclass, 'installer'::regrole, 'o'
             FROM pg_database d, pg_extension e WHERE datname = current_database() AND extname = 'syncunit';
             DROP OWNED BY installer CASCADE",
        ] {
            let error = admin.fails(drop, "2BP01", "source \"design\"");
            assert!(error.hint().unwrap().contains("SELECT syncunit_stop_capture();"));
        }
        sides.new_role("app").run("DROP SCHEMA IF EXISTS nothing");
        admin.run("CREATE EXTENSION file_fdw; DROP EXTENSION file_fdw");

        // There is a way out when the source has gone for good, with or without its foreign server.
        source.kill();
        if via == "wal" {
            admin.run("DROP SERVER design CASCADE");
        }
        admin.run("DROP SCHEMA IF EXISTS nothing; SELECT syncunit_stop_capture(); DROP EXTENSION syncunit");
        assert!(admin.heard().contains("may still capture"));
    });
}
