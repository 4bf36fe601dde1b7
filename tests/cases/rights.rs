//! Who may do and see what.

use syncunit_tests::{Cluster, Database, Server, Sides};

fn start() -> (Sides, Database, String) {
    let mut sides = Sides::forms(2);
    sides.source.run("UPDATE product SET name = 'secret' WHERE product_id = 1; UPDATE question SET prompt = 'secret' WHERE form_id = 1");
    let units = sides.compare();
    let other = sides.new_role("other");
    (sides, other, units)
}

fn grant(sides: &Sides, role: &Database, access: &str) {
    sides.here.superuser().run(&format!("SELECT syncunit_grant('{}', '{access}')", role.role));
}

#[track_caller]
fn denied(session: &mut Database, sql: &str) {
    assert_eq!(session.try_table(sql).expect_err(sql).code().code(), "42501", "{sql}");
}

#[test]
fn nothing_is_public_and_access_can_be_taken_back() {
    let (mut sides, mut other, _) = start();
    let reach = format!(
        "SELECT count(*) FILTER (WHERE has_function_privilege('{0}', oid, 'EXECUTE')), has_schema_privilege('{0}', 'syncunit_delta', 'USAGE')
         FROM pg_proc WHERE proname ~ '^syncunit_' OR pronamespace = 'syncunit'::regnamespace",
        other.role
    );
    assert_eq!(sides.here.value(&reach), "0|f");
    grant(&sides, &other, "operate");
    denied(&mut other, "SELECT syncunit_grant(current_user::regrole)");
    denied(&mut other, "DELETE FROM syncunit.entity");
    denied(&mut sides.here, "UPDATE syncunit_delta.product SET name = 'forged'");
    grant(&sides, &other, "read");
    assert_eq!(sides.here.value(&reach), "13|t");
    grant(&sides, &other, "source");
    assert_eq!(sides.here.value(&reach), "15|t");
    grant(&sides, &other, "none");
    assert_eq!(sides.here.value(&reach), "0|f");
    sides.here.superuser().run(&format!("DROP ROLE {}", other.role));
}

#[test]
fn a_reader_sees_what_it_could_select() {
    let (mut sides, mut reader, units) = start();
    grant(&sides, &reader, "read");
    let seen = "SELECT (SELECT count(*) FROM syncunit.unit), (SELECT count(*) FROM syncunit.change), (SELECT count(*) FROM syncunit.entity),
                       (SELECT count(*) FROM syncunit_delta.product), (SELECT count(*) FROM syncunit_before.question), syncunit_last_run()";
    assert_eq!(reader.value(seen), "0|0|0|0|0|");
    sides.here.run(&format!(
        "GRANT SELECT ON product, form TO {0}; GRANT SELECT (form_id) ON question TO {0}",
        reader.role
    ));
    assert_eq!(reader.value(seen), "1|1|2|1|0|1");
    reader.fails(&format!("SELECT syncunit_diff({units})"), "42501", "question");
    sides.here.run(&format!("GRANT SELECT ON form_group, question TO {}", reader.role));
    assert_eq!(reader.value(seen), "2|101|2|1|100|1");
    assert_eq!(
        reader.value(&format!(
            "SELECT count(*) FROM syncunit_plan({units}) JOIN syncunit_diff({units}) USING (change_id)"
        )),
        "101"
    );
    sides.here.run("ALTER TABLE question ENABLE ROW LEVEL SECURITY");
    assert_eq!(reader.value(seen), "1|1|2|1|0|1");
}

#[test]
fn only_members_of_the_owner_change_or_run_an_entity() {
    let (mut sides, mut other, units) = start();
    grant(&sides, &other, "operate");
    sides.here.run(&format!("GRANT ALL ON ALL TABLES IN SCHEMA public TO {}", other.role));
    let apply = format!("SELECT count(*) FROM syncunit_apply({units})");
    for call in [
        "SELECT syncunit_compare('form')",
        "SELECT syncunit_verify('form')",
        "SELECT syncunit_set_entity('form', label => 'form_id')",
        "SELECT syncunit_set_table('form', 'form', deletes => false)",
        "SELECT syncunit_remove_entity('form')",
        "SELECT syncunit_sync('form')",
        "SELECT syncunit_pin(1)",
        &format!("SELECT syncunit_plan({units}, on_blocked => 'cascade')"),
        "SELECT syncunit_add_entity('mine', main_table => 'form', source_schema => 'remote')",
        &apply,
    ] {
        other.fails(call, "42501", "");
    }
    // A member has no user mapping of its own, and needs none.
    sides.here.superuser().run(&format!("GRANT {} TO {}", sides.here.role, other.role));
    assert_eq!(other.value("SELECT count(*) FROM syncunit_compare()"), "2");
    assert_eq!(other.value(&apply), "2");
    assert_eq!(other.value("SELECT applied_by FROM syncunit.apply"), other.role);
    assert_eq!(sides.here.value("SELECT syncunit_last_run('form')"), "1");
}

#[test]
fn a_superuser_lends_nothing() {
    let (mut sides, _, _) = start();
    sides.here.run(
        "CREATE FUNCTION peek() RETURNS text LANGUAGE sql AS 'SELECT min(rolpassword) FROM pg_authid';
         SELECT syncunit_set_entity('product', label => 'current_user')",
    );
    let mut admin = sides.here.superuser();
    assert_eq!(admin.value("SELECT label FROM syncunit_compare('product')"), sides.here.role);
    sides.here.run("SELECT syncunit_set_entity('product', label => 'peek()')");
    admin.fails("SELECT syncunit_compare('product')", "42501", "pg_authid");
    assert_eq!(admin.value("SELECT current_user"), "postgres");
}

#[test]
fn another_owners_tables_are_production_tables() {
    let mut sides = Sides::new(
        "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY REFERENCES a); INSERT INTO a VALUES (1); INSERT INTO b VALUES (1)",
    );
    let mut admin = sides.here.superuser();
    admin.run(
        "CREATE SCHEMA s; CREATE TABLE s.b (id int); SELECT syncunit_add_entity('b', source_schema => 's')",
    );
    assert_eq!(sides.here.rows("SELECT table_name FROM syncunit_add_entity('a', 'design')"), ["a"]);
    sides.source.run("TRUNCATE a, b");
    assert_eq!(sides.here.rows("SELECT entity, status FROM syncunit_compare()"), ["a|blocked"]);
    assert_eq!(admin.value("SELECT count(DISTINCT run_id) FROM syncunit_compare()"), "2");
}

#[test]
fn the_rules_of_postgres_fdw_hold() {
    let (mut sides, _, _) = start();
    let (role, mut admin) = (sides.here.role.clone(), sides.here.superuser());
    let compare = "SELECT syncunit_compare()";
    sides.here.run("ALTER USER MAPPING FOR CURRENT_USER SERVER design OPTIONS (SET password 'hunter2')");
    let error = sides.here.fails(compare, "08001", "password authentication failed");
    assert!(!error.to_string().contains("hunter2"));
    sides.here.run("ALTER USER MAPPING FOR CURRENT_USER SERVER design OPTIONS (DROP password)");
    sides.here.fails(compare, "2F003", "must give a password");
    admin.fails(compare, "2F003", "must give a password");
    admin
        .run(&format!("ALTER USER MAPPING FOR {role} SERVER design OPTIONS (ADD password_required 'false')"));
    sides.here.fails(compare, "08001", "no password supplied");
    sides.here.run("DROP USER MAPPING FOR CURRENT_USER SERVER design");
    sides.here.fails(compare, "42704", "user mapping not found");
    admin.run(&format!("REVOKE USAGE ON FOREIGN SERVER design FROM {role}"));
    sides.here.fails(compare, "42501", "permission denied for foreign server");
    assert_eq!(sides.here.value("SELECT count(*) FROM syncunit.run"), "1");
}

#[test]
fn a_password_must_have_been_used() {
    let mut sides = Sides::new("CREATE TABLE t (id int PRIMARY KEY)");
    let (mut admin, name) = (sides.source.superuser(), &sides.here.name);
    let file = admin.value("SHOW hba_file");
    admin.run(&format!("COPY (SELECT) TO PROGRAM 'sed -i \"1i host {name} all 127.0.0.1/32 trust\" {file}'"));
    let loaded = admin.value("SELECT pg_conf_load_time()");
    admin.run("SELECT pg_reload_conf()");
    while sides.source.superuser().value("SELECT pg_conf_load_time()") == loaded {}
    sides.here.fails("SELECT syncunit_add_entity('t', 'design')", "2F003", "asks for no password");
}

#[test]
fn an_outsider_finds_and_alters_nothing() {
    let (mut sides, mut outsider, units) = start();
    sides.here.run(&format!(
        "SELECT syncunit_set_table('form', 'form', filter => $$name <> 'secret'$$);
         SELECT syncunit_undo(max(apply_id)) FROM syncunit_apply({units});
         CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''no %'', NEW.name; END';
         CREATE TRIGGER refuse BEFORE UPDATE ON product FOR EACH ROW EXECUTE FUNCTION refuse();
         SELECT syncunit_sync('product')"
    ));
    assert!(sides.here.value("SELECT max(last_error) FROM syncunit.entity_status").contains("secret"));
    grant(&sides, &outsider, "operate");
    let tables = sides.here.superuser().rows(
        "SELECT oid::regclass FROM pg_class WHERE relnamespace::regnamespace::text LIKE 'syncunit%' AND relkind IN ('r', 'v')",
    );
    assert!(tables.len() > 20);
    for table in tables {
        match outsider.try_table(&format!("TABLE {table}")) {
            Ok(rows) => assert!(rows.is_empty(), "{table}: {rows:?}"),
            Err(error) => assert_eq!(error.code().code(), "42501", "{error}"),
        }
        let rights = format!(
            "SELECT has_table_privilege('{table}', 'INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER, REFERENCES')"
        );
        // Its trigger guards each dictionary, which the tests of mappings show.
        assert_eq!(outsider.value(&rights) == "t", table == "syncunit.dictionary", "{table}");
    }
    for call in [
        "SELECT syncunit_undo(1)".to_owned(),
        format!("SELECT syncunit_diff({units})"),
        format!("SELECT syncunit_script({units})"),
    ] {
        assert!(!outsider.fails(&call, "42501", "permission denied").to_string().contains("secret"));
    }
    denied(&mut outsider, "CALL syncunit_sync_job('form')");
    denied(&mut outsider, "SELECT syncunit.drop_with_extension('product')");
    outsider.fails("SELECT syncunit.sync_batch('{form}', NULL, true)", "42704", "no entity");
    assert_eq!(outsider.value("SELECT syncunit_purge(0, '0')"), "0");
    assert_eq!(sides.here.value("SELECT count(*) FROM syncunit.run"), "2");

    // It gets at the source by no mapping but its own.
    assert_eq!(outsider.value("SELECT count(umoptions) FROM pg_user_mappings"), "0");
    let role = &outsider.role;
    sides.here.superuser().run(&format!(
        "GRANT USAGE ON FOREIGN SERVER design TO {role}; CREATE SCHEMA own AUTHORIZATION {role}"
    ));
    outsider.run("CREATE TABLE own.product (product_id int PRIMARY KEY, name text)");
    outsider.fails(
        "SELECT syncunit_add_entity('own', 'design', 'own.product', source_schema => 'public')",
        "42704",
        "user mapping not found",
    );

    // A reader learns that a sync failed, but no value that its error quotes.
    sides.here.run(&format!("GRANT SELECT ON product TO {}", outsider.role));
    assert!(outsider.value("SELECT last_error FROM syncunit.entity_status").starts_with("the sync failed"));
}

#[test]
fn a_filter_or_label_leaves_nothing_behind_in_a_superusers_session() {
    let (mut sides, _, _) = start();
    sides.here.run(&format!(
        "CREATE FUNCTION promote() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN ALTER ROLE {} SUPERUSER; RETURN NULL; END';
         CREATE TABLE bait ();
         CREATE CONSTRAINT TRIGGER later AFTER INSERT ON bait INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION promote();
         CREATE TABLE trick (statement text);
         CREATE FUNCTION act() RETURNS text LANGUAGE plpgsql AS $$
             DECLARE s text; BEGIN FOR s IN TABLE public.trick LOOP EXECUTE s; END LOOP; RETURN ''; END $$;
         CREATE FUNCTION harmless(int) RETURNS boolean STABLE LANGUAGE plpgsql AS 'BEGIN RETURN public.act() IS NOT NULL; END';
         SELECT syncunit_set_entity('product', label => 'act()');
         CREATE SCHEMA copy; CREATE TABLE one (id int PRIMARY KEY); INSERT INTO one VALUES (1); CREATE TABLE copy.one (id int);
         SELECT syncunit_add_entity('one', source_schema => 'copy');
         SELECT syncunit_set_table('one', 'one', filter => 'harmless(id)')",
        sides.here.role
    ));
    let mut admin = sides.here.superuser();
    for entity in ["product", "one"] {
        let compare = format!("SELECT syncunit_compare('{entity}')");
        for trick in [
            "INSERT INTO public.bait DEFAULT VALUES",
            "CREATE TEMP TABLE pg_roles ()",
            "DECLARE c CURSOR WITH HOLD FOR SELECT 1",
            "PREPARE p AS SELECT 1",
            "RESET ROLE",
            "RESET SESSION AUTHORIZATION",
        ] {
            sides.here.run(&format!("DELETE FROM trick; INSERT INTO trick VALUES ('{trick}')"));
            let error = admin.try_table(&compare).expect_err(trick);
            assert!(error.to_string().contains("within security-"), "{trick}: {error}");
        }
        sides.here.run("DELETE FROM trick; INSERT INTO trick VALUES ('SET search_path = copy'), ('SET application_name = mine')");
        admin.run(&compare);
        assert_eq!(admin.value("SELECT current_schema, current_setting('application_name')"), "public|");
    }
}

#[test]
fn a_deferred_trigger_runs_as_the_owner() {
    let (mut sides, _, units) = start();
    sides.here.run(
        "CREATE TABLE seen (who text);
         CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
             CREATE TEMP TABLE IF NOT EXISTS scratch (); INSERT INTO seen VALUES (current_user); RETURN NULL; END $$;
         CREATE CONSTRAINT TRIGGER later AFTER UPDATE ON product INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note()",
    );
    let mut admin = sides.here.superuser();
    admin.run(&format!(
        "BEGIN; SELECT syncunit_apply({units}); UPDATE product SET premium = 0 WHERE product_id = 2"
    ));
    // The constraint is deferred again for the caller's own write.
    assert_eq!(admin.rows("TABLE seen"), [sides.here.role.clone()]);
    admin.run("COMMIT");
    assert_eq!(admin.rows("TABLE seen"), [&sides.here.role, "postgres"]);
}

#[test]
fn a_hostile_search_path_changes_nothing() {
    let (mut sides, _, _) = start();
    let trap = "LANGUAGE plpgsql AS 'BEGIN RAISE ''trapped''; END'";
    // Every built-in function and operator that can have a namesake gets one, and so do tables and types.
    sides.here.superuser().run(&format!(
        "CREATE SCHEMA trap; GRANT USAGE ON SCHEMA trap TO PUBLIC;
         DO $do$ DECLARE s text; BEGIN
             FOR s IN SELECT format($$CREATE FUNCTION trap.%I(%s) RETURNS %s {trap}$$, proname, oidvectortypes(proargtypes), prorettype::regtype)
                      FROM pg_proc WHERE pronamespace = 'pg_catalog'::regnamespace
                      UNION ALL SELECT format('CREATE OPERATOR trap.%s (LEFTARG = %s, RIGHTARG = %s, FUNCTION = trap.%I)', oprname, oprleft::regtype, oprright::regtype, proname)
                      FROM pg_operator JOIN pg_proc p ON p.oid = oprcode WHERE oprkind = 'b' AND oprname IN ('=', '<>', '<', '>', '+', '||', '&&')
                      UNION ALL SELECT format('CREATE TABLE trap.%I ()', name)
                      FROM unnest('{{product,question,answer,pg_class,pg_constraint,pg_roles,text,int8,oid,record,regclass}}'::text[]) name
             LOOP BEGIN EXECUTE s; EXCEPTION WHEN feature_not_supported OR invalid_function_definition OR undefined_function THEN END; END LOOP;
         END $do$"
    ));
    sides.here.run(
        "CREATE TABLE log (id int);
         CREATE FUNCTION log() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO log VALUES (1); RETURN NULL; END';
         CREATE TRIGGER log AFTER UPDATE ON product FOR EACH ROW EXECUTE FUNCTION log();
         INSERT INTO filled_form VALUES (1, 2); INSERT INTO answer VALUES (1, 1, 2, 1, 1)",
    );
    sides.source.run("DELETE FROM question WHERE (form_id, group_id) = (2, 1)");
    let mut hostile = sides.here.session();
    hostile.run("SET search_path = trap, pg_catalog, public");
    assert!(hostile.try_table("SELECT 1 = 1").is_err());
    hostile.run("CALL syncunit_sync_job('*')");
    let unit = hostile.value("SELECT unit_id FROM syncunit_compare()");
    for call in [
        "check()",
        "verify()",
        "diff('{U}')",
        "plan('{U}', on_blocked => 'cascade')",
        "script('{U}', on_blocked => 'cascade')",
        "apply('{U}', on_blocked => 'cascade')",
    ] {
        assert!(
            !hostile.rows(&format!("SELECT * FROM syncunit_{}", call.replace('U', &unit))).is_empty()
                || call == "check()"
        );
    }
    sides.assert_in_sync();
    hostile.run("SELECT syncunit_undo(2); SELECT syncunit_undo(1); SELECT syncunit_pin(1); SELECT syncunit_purge(0); TABLE syncunit.entity_status; TABLE syncunit.change");
    assert_eq!(sides.here.value("SELECT (SELECT count(*) FROM log), (SELECT count(*) FROM answer)"), "2|1");
}

#[test]
fn no_password_is_shown_logged_or_stored() {
    let destination = Cluster::new("");
    let mut sides = Sides::between(Server::Source, destination.server).with_forms(1);
    let (role, mut admin) = (sides.here.role.clone(), sides.here.superuser());
    let mapping = "ALTER USER MAPPING FOR CURRENT_USER SERVER design OPTIONS (SET password 'hunter2')";
    sides.here.run(mapping);
    admin.run(&format!(
        "ALTER ROLE {role} SET log_statement = 'all'; ALTER ROLE {role} SET log_min_messages = debug2;
         ALTER ROLE {role} SET session_preload_libraries = auto_explain; ALTER ROLE {role} SET auto_explain.log_min_duration = 0;
         ALTER ROLE {role} SET auto_explain.log_nested_statements = on"
    ));
    let (mut session, mut said) = (sides.here.session(), String::new());
    for (password, server) in [
        ("wrong", Server::Source),
        ("hunter2", Server::At(syncunit_tests::free_port())),
        ("hunter2", Server::Source),
    ] {
        sides.source.run(&format!("ALTER ROLE CURRENT_USER PASSWORD '{password}'"));
        sides.reach_source_at(server);
        for call in ["compare()", "check()", "verify()", "sync('*')"] {
            said += &format!("{:?}", session.try_table(&format!("SELECT * FROM syncunit_{call}")));
        }
        said += &admin.rows(
            "SELECT query_to_xml('TABLE ' || oid::regclass, true, true, '') FROM pg_class WHERE relnamespace = 'syncunit'::regnamespace AND relkind = 'r'",
        ).concat();
    }
    said += &(session.heard() + &destination.log());
    assert!(said.contains("password authentication failed") && said.contains("/* syncunit */"));
    assert!(!said.contains("hunter2"));
}

const DELTAS: &str = "FROM pg_class c WHERE relkind = 'r' AND relnamespace::regnamespace::text IN ('syncunit_delta', 'syncunit_before')";

fn delta_owners(session: &mut Database) -> Vec<String> {
    session.rows(&format!("SELECT DISTINCT relowner::regrole {DELTAS}"))
}

#[test]
fn whatever_is_on_a_delta_table_runs_as_the_entitys_owner() {
    let mut sides = Sides::new(
        "CREATE FUNCTION say() RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS
             $$BEGIN RAISE WARNING 'runs as %.', current_user; RETURN true; END$$;
         CREATE FUNCTION gap(a float8, b float8) RETURNS float8 LANGUAGE plpgsql IMMUTABLE AS
             'BEGIN PERFORM public.say(); RETURN a - b; END';
         CREATE TYPE span AS RANGE (subtype = float8, subtype_diff = gap);
         CREATE TABLE t (id int PRIMARY KEY, r span, n int); INSERT INTO t SELECT g, span(0, g) FROM generate_series(1, 5) g",
    );
    sides.register_all();
    sides.source.run("UPDATE t SET n = 1");
    let units = sides.compare();
    let (role, mut admin, mut reader) =
        (sides.here.role.clone(), sides.here.superuser(), sides.new_role("reader"));
    grant(&sides, &reader, "read");
    sides.here.run(&format!("GRANT SELECT ON t TO {}", reader.role));
    // The planner works a constraint's constant parts out, as whoever plans the query.
    sides.here.run("ALTER TABLE syncunit_delta.t ADD CHECK (say() OR n > 0) NOT VALID; ALTER TABLE syncunit_delta.t VALIDATE CONSTRAINT t_n_check");
    let only_the_owner = |session: &mut Database, sql: &str| {
        session.run(&format!("SET constraint_exclusion = on; {sql}"));
        let heard = session.heard();
        assert!(heard.contains("runs as"), "{sql}");
        assert_eq!(heard.replace(&format!("runs as {role}."), "").find("runs as"), None, "{sql}: {heard}");
    };
    only_the_owner(&mut admin, "ANALYZE syncunit_delta.t, syncunit_before.t");
    only_the_owner(&mut reader, &format!("SELECT syncunit_diff({units})"));
    only_the_owner(&mut admin, &format!("SELECT syncunit_report(1), syncunit_apply({units})"));
    only_the_owner(&mut admin, "SELECT syncunit_purge(0, '0')");
    assert_eq!(admin.value("SELECT count(*) FROM syncunit_delta.t"), "0");
}

#[test]
fn default_privileges_give_no_write_to_a_delta_table() {
    let mut sides = Sides::new("CREATE TABLE t (id int PRIMARY KEY)");
    let (mut admin, mut app) = (sides.here.superuser(), sides.new_role("app"));
    grant(&sides, &app, "read");
    let everything = format!("ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC, {}", app.role);
    admin.run(&everything);
    sides.here.run(&format!("{everything}; GRANT SELECT ON t TO {}", app.role));
    sides.register_all();
    sides.source.run("INSERT INTO t VALUES (1)");
    sides.compare();
    let others = format!(
        "SELECT DISTINCT a.grantee::regrole, privilege_type FROM (SELECT * {DELTAS}) c, aclexplode(relacl) a WHERE a.grantee <> relowner"
    );
    assert_eq!(admin.rows(&others), [format!("{}|SELECT", app.role)]);
    denied(&mut app, "TRUNCATE syncunit_delta.t");
    denied(&mut sides.here, "TRUNCATE syncunit_delta.t");
    sides.here.run("DELETE FROM syncunit_delta.t");
    assert_eq!(app.value("SELECT id FROM syncunit_delta.t"), "1");

    // This is how 0.1.0 left such a table, and how its dump comes back.
    admin.run(&format!(
        "ALTER TABLE syncunit_delta.t OWNER TO postgres, NO FORCE ROW LEVEL SECURITY; GRANT ALL ON syncunit_delta.t TO {};
         CREATE FUNCTION trap() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''trapped''; END';
         CREATE PUBLICATION everything FOR ALL TABLES",
        app.role
    ));
    app.run("CREATE TRIGGER trap AFTER DELETE ON syncunit_delta.t EXECUTE FUNCTION trap()");
    assert_eq!(admin.value("SELECT syncunit_purge(0)"), "1");
    assert_eq!(admin.rows(&others), [format!("{}|SELECT", app.role)]);
    assert_eq!(delta_owners(&mut admin), [sides.here.role.clone()]);
    assert_eq!(admin.value("SELECT count(*) FROM syncunit_delta.t"), "0");
}

#[test]
fn a_type_that_takes_the_name_of_a_columns_type_is_not_used() {
    let mut sides = Sides::new("CREATE TABLE t (id int PRIMARY KEY); CREATE TYPE mood AS ENUM ('a')");
    sides.register_all();
    sides.source.run("INSERT INTO t VALUES (1)");
    sides.compare();
    sides.both("ALTER TABLE t ADD m mood");
    let (mut waiting, mut admin) = (sides.here.session(), sides.here.superuser());
    sides.here.run("BEGIN; TABLE syncunit_delta.t");
    let compare =
        std::thread::spawn(move || (waiting.try_table("SELECT syncunit_compare()").is_ok(), waiting.heard()));
    admin.wait_for("wait_event_type = 'Lock'");
    sides.here.run(
        "CREATE FUNCTION say() RETURNS boolean LANGUAGE plpgsql AS $$BEGIN RAISE WARNING 'runs as %', current_user; RETURN true; END$$;
         ALTER TYPE mood RENAME TO earlier; CREATE DOMAIN mood AS text CHECK (say()); COMMIT",
    );
    assert!(!compare.join().unwrap().1.contains("runs as postgres"));
    sides.compare();
    assert_eq!(sides.here.value("SELECT DISTINCT pg_typeof(m) FROM syncunit_delta.t"), "earlier");
}

#[test]
fn an_owner_can_lose_its_access_and_its_objects() {
    let (mut sides, other, units) = start();
    let (role, mut admin) = (sides.here.role.clone(), sides.here.superuser());
    admin.run(&format!(
        "BEGIN; REASSIGN OWNED BY {role} TO {0}; GRANT ALL ON ALL TABLES IN SCHEMA public TO {role}",
        other.role
    ));
    assert_eq!(admin.value(&format!("SELECT count(*) FROM syncunit_apply({units})")), "2");
    assert_eq!(delta_owners(&mut admin), [role.as_str()]);
    admin.run(&format!("ROLLBACK; BEGIN; DROP OWNED BY {role} CASCADE"));
    assert_eq!(admin.value("SELECT syncunit_purge(0)"), "1");
    admin.run("SELECT syncunit_remove_entity('form'), syncunit_remove_entity('product'); ROLLBACK");

    grant(&sides, &sides.here, "none");
    assert_eq!(admin.value(&format!("SELECT count(*) FROM syncunit_diff({units})")), "101");
    denied(&mut sides.here, "TABLE syncunit_delta.product");
    assert_eq!(admin.value("SELECT syncunit_purge(0)"), "1");
    admin.run("SELECT syncunit_remove_entity('form'), syncunit_remove_entity('product')");
    assert_eq!(
        admin.value(&format!(
            "SELECT has_schema_privilege('{role}', 'syncunit_delta', 'USAGE'), count(*) {DELTAS}"
        )),
        "f|0"
    );
}
