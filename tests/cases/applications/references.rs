//! References with a condition, in arrays, in JSON and in text.

use syncunit_tests::Sides;

use super::{NONE, compared, release, units};

/// The source's posts 2 and 3 become 3 and 4 here, and its clip 1 becomes 2.
fn blog(column: &str, references: &[&str]) -> Sides {
    let mut sides = Sides::new(&format!(
        "CREATE TABLE post (id serial PRIMARY KEY, name text); CREATE TABLE clip (id serial PRIMARY KEY, name text);
         CREATE TABLE remark (name text PRIMARY KEY, kind text, target {column}); INSERT INTO post (name) VALUES ('first')"
    ));
    sides.here.run(
        "SELECT syncunit_add_entity(name, 'design', label => 'name') FROM unnest('{post, clip, remark}'::text[]) name;
         SELECT syncunit_set_table(name, name::regclass, local_id => 'id') FROM unnest('{post, clip}'::text[]) name",
    );
    references.iter().for_each(|rest| {
        sides.here.run(&format!("SELECT syncunit_add_reference('remark', '{{target}}', {rest})"))
    });
    sides.here.run("SELECT syncunit_compare(); INSERT INTO post (name) VALUES ('ours'); INSERT INTO clip (name) VALUES ('ours')");
    sides
        .source
        .run("INSERT INTO post (name) VALUES ('second'), ('third'); INSERT INTO clip (name) VALUES ('film')");
    sides
}

/// Each value at the source, with what it must become here.
#[track_caller]
fn assert_translated(sides: &mut Sides, rows: &[(&str, &str, &str)]) {
    for (n, (kind, theirs, _)) in rows.iter().enumerate() {
        sides.source.run(&format!("INSERT INTO remark VALUES ('{n}', '{kind}', $${theirs}$$)"));
    }
    release(sides);
    assert_eq!(
        sides.here.rows("SELECT target FROM remark ORDER BY name"),
        rows.iter().map(|row| row.2).collect::<Vec<_>>()
    );
}

const BY_KIND: [&str; 2] =
    ["'post', condition => $$kind = 'post'$$", "'clip', condition => $$kind = 'clip'$$"];

#[test]
fn a_polymorphic_reference_is_translated_by_its_kind() {
    assert_translated(
        &mut blog("int", &BY_KIND),
        &[("post", "1", "1"), ("post", "2", "3"), ("clip", "1", "2"), ("other", "2", "2")],
    );
    assert_translated(
        &mut blog("varchar(40)", &BY_KIND),
        &[("post", "3", "4"), ("other", "a-b", "a-b"), ("post", "", "")],
    );
    let by_lookup = ["'post', condition => $$kind IN (SELECT name FROM post WHERE id = 1)$$"];
    assert_translated(&mut blog("text", &by_lookup), &[("first", "2", "3"), ("second", "2", "2")]);
}

#[test]
fn ids_in_arrays_json_and_text_are_translated() {
    assert_translated(
        &mut blog("bigint[]", &["'post'"]),
        &[("", "{3,2,NULL,1,2}", "{4,3,NULL,1,3}"), ("", "{}", "{}"), ("", "{{2},{3}}", "{{3},{4}}")],
    );
    let paths = [r#"'post', path => '$.blocks[*] ? (@.type == "post").value'"#, "'clip', path => '$.clip'"];
    assert_translated(
        &mut blog("jsonb", &paths),
        &[(
            "",
            r#"{"n": 2, "clip": "1", "blocks": [{"type": "post", "value": [2, 3]}, {"type": "size", "value": 2}]}"#,
            r#"{"n": 2, "clip": "2", "blocks": [{"type": "post", "value": [3, 4]}, {"type": "size", "value": 2}]}"#,
        )],
    );
    let patterns = [r#"'post', pattern => '<a id="(\d+)"'"#, r"'clip', pattern => '\{(\d+)\}'"];
    assert_translated(
        &mut blog("text", &patterns),
        &[
            ("", r#"<a id="2">2</a> {1}{1} é <a id="3">"#, r#"<a id="3">2</a> {2}{2} é <a id="4">"#),
            ("", "none", "none"),
        ],
    );
}

#[test]
fn every_kind_gives_edges_and_blocks() {
    for (column, reference, value) in [
        ("text", BY_KIND[0], "ID"),
        ("int[]", "'post'", "{1,ID}"),
        ("json", "'post', path => '$.id'", r#"{"id": ID}"#),
        ("text", r"'post', pattern => '#(\d+)'", "see #ID"),
    ] {
        let mut sides = blog(column, &[reference]);
        let [second, gone, ours] = ["2", "77", "3"].map(|id| value.replace("ID", id));
        sides.source.run(&format!(
            "INSERT INTO remark VALUES ('fine', 'post', '{second}'), ('lost', 'post', '{gone}')"
        ));
        let listed = sides.here.rows("SELECT label, status FROM syncunit_compare('remark') ORDER BY 1");
        assert_eq!(listed, ["fine|ready", "lost|blocked", "second|ready"], "{reference}");
        sides.here.run(&format!("SELECT syncunit_apply({})", units("label = 'fine'")));
        assert_eq!(sides.here.rows("SELECT name FROM post ORDER BY id"), ["first", "ours", "second"]);

        sides.here.run(&format!("INSERT INTO remark VALUES ('ours', 'post', '{ours}')"));
        sides.source.run("DELETE FROM remark; DELETE FROM post WHERE id = 2");
        assert!(compared(&mut sides).contains(&"second delete blocked".to_owned()), "{reference}");
    }
}

#[test]
fn a_cascade_spares_a_row_that_only_mentions_an_id() {
    let mut sides = blog("text", &[]);
    sides.here.run("CREATE TABLE letter AS SELECT 'see #1' AS body; SELECT syncunit_add_reference('letter', '{body}', 'post', pattern => '#(\\d+)')");
    sides.source.run("DELETE FROM post WHERE id = 1");
    compared(&mut sides);
    sides.here.fails(
        &format!("SELECT syncunit_apply({}, on_blocked => 'cascade')", units("label = 'first'")),
        "23000",
        "letter references post",
    );
}

#[test]
fn a_translation_outlives_renames_and_a_transfer_and_is_never_lost_in_silence() {
    let mut sides = blog("text", &[BY_KIND[0], r"'clip', pattern => '#(\d+)'"]);
    sides.both("ALTER TABLE remark RENAME kind TO sort");
    let config = sides.here.value("SELECT syncunit_export_config('*')");
    sides.here.run(&format!("SELECT syncunit_import_config($j${config}$j$)"));
    assert_eq!(sides.here.value("SELECT syncunit_export_config('*')"), config);
    assert_translated(&mut sides, &[("post", "2", "3"), ("", "#1", "#2")]);
    sides.here.run("SELECT syncunit_remove_entity('clip')");
    sides.here.fails("SELECT syncunit_compare('remark')", "42704", "It holds a local id");
}

#[test]
fn what_cannot_be_a_reference_is_refused() {
    let mut sides = blog("text", &[]);
    for (rest, state, text) in [
        (r"pattern => '\d+'", "22023", "exactly one group"),
        (r"pattern => '(\d+)\q'", "2201B", "invalid path or pattern"),
        ("path => '$.['", "42601", "invalid path or pattern"),
        (r"path => '$', pattern => '(\d+)'", "42830", "a path or a pattern"),
        ("condition => 'nothing = 1'", "42703", "invalid condition"),
        ("condition => 'true; DROP TABLE post'", "42601", "invalid condition"),
    ] {
        sides.here.fails(
            &format!("SELECT syncunit_add_reference('remark', '{{target}}', 'post', {rest})"),
            state,
            text,
        );
    }
    assert_eq!(sides.here.rows("TABLE syncunit.reference"), NONE);
}

#[test]
fn a_text_that_mentions_a_row_which_both_sides_have_deleted_stays_equal() {
    for key in ["name", "id"] {
        let mut sides = Sides::new(
            "CREATE TABLE post (id serial PRIMARY KEY, name text, body text);
             INSERT INTO post VALUES (1, 'a', 'see #2'), (3, 'c', '')",
        );
        sides.here.run(&format!(
            r"SELECT syncunit_add_entity('post', 'design'); SELECT syncunit_set_table('post', 'post', key => '{{{key}}}', local_id => 'id');
              SELECT syncunit_add_reference('post', '{{body}}', 'post', pattern => '#(\d+)')"
        ));
        assert_eq!(compared(&mut sides), NONE);
    }
}

#[test]
fn an_id_that_two_references_find_is_translated_once() {
    let patterns = [r"'post', pattern => 'post=(\d+)'", r"'post', pattern => 'next_post=(\d+)'"];
    assert_translated(
        &mut blog("text", &patterns),
        &[("", "é next_post=2 é post=3", "é next_post=3 é post=4")],
    );
    let mixed =
        ["'post', path => '$.id'", "'post', path => '$.**.id'", r#"'post', pattern => '"id": ?"?(\d+)'"#];
    assert_translated(
        &mut blog("json", &mixed),
        &[("", r#"{"id":2,  "a\"": {"id": "2", "t": "2:"}}"#, r#"{"id":3,  "a\"": {"id": "3", "t": "2:"}}"#)],
    );
    let mut sides = blog("text", &[r"'post', pattern => '#(\d+)'", r"'clip', pattern => '#(\d+)'"]);
    sides.source.run("INSERT INTO remark VALUES ('either', '', '#1')");
    assert!(compared(&mut sides).contains(&"either insert blocked".to_owned()));
}

#[test]
fn a_path_may_filter_by_the_same_number_that_it_translates() {
    assert_translated(
        &mut blog("json", &["'post', path => '$[*] ? (@.type == 2).id'"]),
        &[(
            "",
            r#"[{"type": 2, "id": 2}, {"type": 3, "id": 2}]"#,
            r#"[{"type": 2, "id": 3}, {"type": 3, "id": 2}]"#,
        )],
    );
}

#[test]
fn a_dead_link_blocks_only_where_it_would_be_written() {
    let mut sides = blog("text", &[r"'post', pattern => '#(\d+)'"]);
    sides.both("INSERT INTO remark VALUES ('old', '', 'see #999')");
    sides.assert_methods_agree();
    assert_eq!(sides.here.rows("SELECT label FROM syncunit_compare('remark')"), NONE);
    let statuses = "SELECT status FROM syncunit_compare('remark') WHERE entity = 'remark'";
    sides.source.run("UPDATE remark SET kind = 'edited'");
    assert_eq!(sides.here.rows(statuses), ["ready"]);
    sides.source.run("UPDATE remark SET target = 'see #998'");
    assert_eq!(sides.here.rows(statuses), ["blocked"]);
}

#[test]
fn a_condition_waits_for_the_row_that_it_reads() {
    let mut sides = blog("int", &[]);
    sides.both("CREATE TABLE menu (name text PRIMARY KEY, of_posts bool); ALTER TABLE remark ADD FOREIGN KEY (kind) REFERENCES menu");
    sides.here.run(
        "SELECT syncunit_add_entity('menu', 'design', label => 'name', children => '{}');
         SELECT syncunit_add_reference('remark', '{target}', 'post', condition => 'kind IN (SELECT name FROM menu WHERE of_posts)')",
    );
    sides.source.run(
        "INSERT INTO menu VALUES ('top', true); INSERT INTO remark VALUES ('a', 'top', 1), ('b', 'top', 2)",
    );
    for expected in [&["first"][..], &["first", "second"]] {
        sides.here.run("SELECT syncunit_sync('*')");
        assert_eq!(
            sides.here.rows("SELECT p.name FROM remark JOIN post p ON p.id = target ORDER BY 1"),
            expected
        );
    }
}
