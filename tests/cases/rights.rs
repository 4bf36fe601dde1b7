//! Who may do and see what.

use syncunit_tests::{Database, Sides};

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
    assert_eq!(sides.here.value(&reach), "4|t");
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
    sides.here.fails(compare, "42501", "permission denied for server");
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
