//! The guard against mass losses: what it stops, and the ordinary edits that it lets pass.

use syncunit_tests::Sides;

/// The start of the error of a sync after this edit at the source, which is then let through with the `max_deletes`
/// that the error names. Empty if the sync needed none.
#[track_caller]
fn refusal(sides: &mut Sides, entity: &str, edit: &str) -> String {
    let contents = format!("SELECT md5(string_agg(t::text, '' ORDER BY t::text)) FROM {entity} t");
    let before = sides.here.value(&contents);
    sides.source.run(edit);
    let error = sides.here.value(&format!("SELECT error FROM syncunit_sync('{entity}')"));
    if let Some((_, limit)) = error.split_once("max_deletes => ") {
        assert_eq!(sides.here.value(&contents), before);
        let limit = limit.trim_end_matches(|letter: char| !letter.is_ascii_digit());
        assert_eq!(sides.here.value(&format!("SELECT error FROM syncunit_sync('{entity}', {limit})")), "");
    }
    assert_eq!(sides.here.rows(&format!("SELECT key FROM syncunit_compare('{entity}')")), [""; 0]);
    let error = error.split_once("would lose ").map_or(error.as_str(), |(_, rest)| rest);
    error.split("Review run").next().unwrap().trim_end_matches([' ', '.', '(']).to_owned()
}

#[test]
fn most_of_a_small_table_is_too_much() {
    let mut sides = Sides::new(
        "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 200);
         CREATE TABLE bill (id int PRIMARY KEY); CREATE TABLE line (bill int REFERENCES bill, no int, PRIMARY KEY (bill, no));
         INSERT INTO bill VALUES (1), (2), (3); INSERT INTO line SELECT id, generate_series(1, 50 / id / id) FROM bill",
    );
    sides.register_all();
    sides.let_source_win();
    for (entity, edit, expected) in [
        ("t", "DELETE FROM t WHERE id > 100", ""),
        ("t", "DELETE FROM t WHERE id > 12", "88 rows: that is most of table t"),
        ("t", "DELETE FROM t WHERE id > 5", "7 rows: that is most of table t"),
        ("t", "DELETE FROM t WHERE id > 1", ""),
        ("bill", "DELETE FROM line WHERE bill = 1; DELETE FROM bill WHERE id = 1", ""),
        ("bill", "TRUNCATE line", "17 rows: that is most of table line"),
    ] {
        assert_eq!(refusal(&mut sides, entity, edit), expected, "{edit}");
    }
}

#[test]
fn a_mass_overwrite_with_null_is_too_much() {
    let mut sides = Sides::new(
        "CREATE TABLE t (id int PRIMARY KEY, amount int, rare text, part text);
         INSERT INTO t SELECT g, g, CASE WHEN g <= 20 THEN 'r' END, CASE WHEN g <= 120 THEN 's' END FROM generate_series(1, 1500) g;
         CREATE TABLE small AS SELECT id, amount FROM t WHERE id <= 10; ALTER TABLE small ADD PRIMARY KEY (id);
         CREATE TABLE keyless AS TABLE small",
    );
    sides.register_all();
    sides.let_source_win();
    let lost = |count: u32, column: &str, table: &str| {
        format!("{count} values: column \"{column}\" of table {table} would be overwritten with NULL")
    };
    for (entity, edit, expected) in [
        ("t", "UPDATE t SET amount = 0", String::new()),
        ("t", "UPDATE t SET rare = NULL", String::new()),
        ("t", "UPDATE t SET amount = NULL WHERE id <= 150", String::new()),
        ("t", "UPDATE t SET part = NULL", lost(120, "part", "t")),
        ("t", "UPDATE t SET amount = NULL", lost(1350, "amount", "t")),
        ("small", "UPDATE small SET amount = NULL WHERE id <= 2", String::new()),
        ("small", "UPDATE small SET amount = NULL", lost(8, "amount", "small")),
        (
            "keyless",
            "UPDATE keyless SET amount = -amount; INSERT INTO keyless SELECT generate_series(11, 16)",
            String::new(),
        ),
        ("keyless", "UPDATE keyless SET amount = NULL", lost(10, "amount", "keyless")),
    ] {
        assert_eq!(refusal(&mut sides, entity, edit), expected, "{edit}");
    }

    // A limit on deletes neither stops a few NULLs nor lets more than that many pass.
    sides.source.run("UPDATE t SET amount = 1");
    sides.sync();
    sides.source.run("UPDATE t SET amount = NULL WHERE id < 50");
    assert_eq!(sides.here.value("SELECT updates, error FROM syncunit_sync('t', 0)"), "49|");
    sides.source.run("UPDATE t SET amount = NULL");
    assert_eq!(sides.here.value("SELECT updates, error IS NULL FROM syncunit_sync('t', 1000)"), "0|f");
}

#[test]
fn the_marks_of_a_condensed_table_are_losses() {
    let mut sides =
        Sides::new("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 40)");
    sides.register_all();
    sides.here.run("SELECT syncunit_set_table('t', 't', target => 'condensed')");
    for (edit, expected) in [
        ("DELETE FROM t WHERE id > 20", ""),
        ("DELETE FROM t WHERE id > 2", "18 rows: that is most of table t"),
        ("TRUNCATE t", "2 rows: the source has none of the rows of table t"),
    ] {
        assert_eq!(refusal(&mut sides, "t", edit), expected, "{edit}");
    }
}

#[test]
fn each_scope_of_a_shared_table_is_judged_alone() {
    let mut sides = Sides::new("");
    sides.here.run("CREATE TABLE t (shop int, id int, v int, PRIMARY KEY (shop, id))");
    for shop in [1, 2] {
        sides.here.run(&format!(
            "CREATE SCHEMA s{shop}; CREATE TABLE s{shop}.t AS SELECT g AS id, g AS v FROM generate_series(1, 10) g;
             SELECT syncunit_add_entity('t{shop}', main_table => 't', source_schema => 's{shop}', scope => '{{\"shop\": {shop}}}')"
        ));
    }
    sides.sync();
    sides.here.run("UPDATE s1.t SET v = NULL WHERE id < 3; UPDATE s2.t SET v = NULL");
    assert_eq!(
        sides.here.rows("SELECT entity, updates, error IS NULL FROM syncunit_sync('*')"),
        ["t1|2|t", "t2|0|f"]
    );
}
