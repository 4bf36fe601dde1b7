//! Names as people type them, and the comments that psql shows.

use syncunit_tests::{Database, Sides};

#[track_caller]
fn hint(session: &mut Database, call: &str) -> String {
    session.try_table(&format!("SELECT {call}")).unwrap_err().hint().unwrap().to_owned()
}

const FORM: &str = r#"CREATE TABLE form ("Id" int PRIMARY KEY, "Größe" text, note text, version int); CREATE TABLE live (form_id int)"#;

#[test]
fn a_name_is_found_however_it_is_spelled() {
    let mut sides = Sides::new(FORM);
    sides.source.run("INSERT INTO form VALUES (1, 'big'), (2, 'small')");
    sides.here.run(
        "SELECT syncunit_add_schema('Public', ' Design', tables => '{form}', ignore => '{NOTE}');
         SELECT syncunit_set_entity('Form', label => 'gro\u{308}ße', warnings => 'Enforce ');
         SELECT syncunit_set_table('\"form\"', 'form', key => '{id}', insert_only => '{GRÖßE}', version_column => ' Version');
         SELECT syncunit_add_reference('live', '{Form_ID}', 'form', '{ID}')",
    );
    assert_eq!(
        sides.here.value("SELECT source, label, warnings, ignore FROM syncunit.entity"),
        r#"design|"Größe"|enforce|{note}"#
    );
    assert_eq!(
        sides.here.value("SELECT key, ignore, insert_only, version_column FROM syncunit.entity_table"),
        "{Id}|{note}|{Größe}|version"
    );
    assert_eq!(sides.here.value("SELECT from_columns, to_columns FROM syncunit.reference"), "{form_id}|{Id}");
    for entity in ["FORM", "form\u{a0}", "F*", "Form, form"] {
        let compare = format!(
            r#"SELECT label FROM syncunit_compare('{entity}', keys => '[{{"id": 2}}]', method => 'Merge')"#
        );
        assert_eq!(sides.here.value(&compare), "small");
    }
    sides.here.fails(
        r#"SELECT syncunit_compare('form', keys => '[{"id": 1, "ID": 2}]')"#,
        "22023",
        "is not a key",
    );
    sides.here.superuser().run(&format!("SELECT syncunit_grant('{}', 'Operate')", sides.here.role));
    sides.here.run("SELECT syncunit_remove_reference('live', '{FORM_ID}', 'form'); SELECT syncunit_remove_entity('Form')");
    assert_eq!(sides.here.rows("TABLE syncunit.entity; TABLE syncunit.reference"), [""; 0]);
}

#[test]
fn a_slip_gets_the_nearest_name() {
    let mut sides = Sides::new(FORM);
    sides.here.run("SELECT syncunit_add_entity('form', 'design')");
    for (call, nearest) in [
        ("syncunit_compare('from')", "form"),
        ("syncunit_remove_entity('Forms')", "form"),
        ("syncunit_compare('form', source => 'desing')", "design"),
        ("syncunit_compare(method => 'chekcsum')", "checksum"),
        (r#"syncunit_compare('form', '{"ids": 1}')"#, "Id"),
        ("syncunit_apply('{}', on_blocked => 'skipp')", "skip"),
        ("syncunit_graph('{}', 'mermid')", "mermaid"),
        ("syncunit_add_entity('lives', 'design')", "live"),
        ("syncunit_add_entity('live', 'design', ignore => '{formid}')", "form_id"),
        ("syncunit_add_schema('pubilc', 'design')", "public"),
        ("syncunit_set_table('form', 'form', key => '{verison}')", "version"),
        ("syncunit_set_table('form', 'form', ignore => '{grösse}')", "Größe"),
        ("syncunit_add_reference('live', '{form-id}', 'form')", "form_id"),
    ] {
        let hint = hint(&mut sides.here, call);
        assert!(hint.starts_with(&format!("Did you mean \"{nearest}\"?")), "{call}: {hint}");
    }
    assert!(
        hint(&mut sides.here.superuser(), "syncunit_grant('postgres', 'raed')")
            .starts_with("Did you mean \"read\"?")
    );
    assert!(hint(&mut sides.here, "syncunit_set_entity('form', label => 'notes')").contains("\"form.note\""));
    assert_eq!(hint(&mut sides.here, "syncunit_compare(repeat('x', 1000000))"), "The entities are: form.");
}

#[test]
fn nothing_is_guessed_between_look_alikes() {
    let mut sides = Sides::new(
        r#"CREATE TABLE form (id int PRIMARY KEY, ab int, "AB" int, note text); CREATE TABLE "Form" (id int)"#,
    );
    sides.source.run(r#"ALTER TABLE form ADD "Note" text; INSERT INTO form (id, note) VALUES (1, 'new')"#);
    sides.here.run("INSERT INTO form VALUES (1)");
    sides.register_all();
    assert_eq!(
        hint(&mut sides.here, "syncunit_remove_entity('FORM')"),
        r#"It could be "Form" or "form". Spell it exactly."#
    );
    assert_eq!(
        hint(&mut sides.here, "syncunit_set_table('form', 'form', ignore => '{Ab}')"),
        r#"It could be "ab" or "AB". Spell it exactly."#
    );
    // That is the source's own column, and the shared one is still compared.
    sides.here.run("SELECT syncunit_set_table('form', 'form', ignore => '{Note}')");
    assert_eq!(sides.here.value("SELECT entity, updates FROM syncunit_compare('form')"), "form|1");
    assert_eq!(sides.here.rows("SELECT FROM syncunit_compare('Form')"), [""; 0]);
}

#[test]
fn everything_has_a_comment_that_fits_a_terminal() {
    let mut sides = Sides::forms(1);
    sides.both("ALTER TABLE form ADD late int");
    sides.compare();
    let comments = "
        WITH relation AS (SELECT * FROM pg_class WHERE relnamespace::regnamespace::text LIKE 'syncunit%' AND relkind <> 'i')
        SELECT oid::regclass::text AS name, obj_description(oid, 'pg_class') AS comment FROM relation
        UNION ALL SELECT relname || '.' || attname, col_description(attrelid, attnum)
                  FROM relation r JOIN pg_attribute ON attrelid = r.oid AND attnum > 0 AND relkind <> 'S'
        UNION ALL SELECT oid::regproc::text, obj_description(oid, 'pg_proc') FROM pg_proc
                  WHERE proname LIKE 'syncunit%' OR pronamespace = 'syncunit'::regnamespace";
    assert!(sides.here.rows(comments).len() > 300);
    assert_eq!(
        sides
            .here
            .rows(&format!("SELECT name FROM ({comments}) c WHERE (length(comment) <= 60) IS NOT TRUE")),
        [""; 0]
    );
}
