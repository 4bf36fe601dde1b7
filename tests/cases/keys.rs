//! Hard cases of keys.

use syncunit_tests::Sides;

/// With keys that only here, both and only the source have, a compare finds just those, also by key.
#[track_caller]
fn check(sides: &mut Sides, keys: [&str; 3]) {
    let [here, both, there] = keys.map(|keys| format!("INSERT INTO t SELECT k, 0 FROM unnest({keys}) k"));
    sides.both(&both);
    sides.here.run(&here);
    sides.source.run(&format!("{there}; UPDATE t SET v = 1 WHERE id = ({})[1]", keys[1]));
    sides.register_all();
    let sizes = [0, 2].map(|i| {
        [&mut sides.here, &mut sides.source][i / 2].value(&format!("SELECT cardinality({})", keys[i]))
    });
    let counts = |keys: &str| {
        format!("SELECT sum(deletes), sum(inserts), sum(updates) FROM syncunit_compare('t', keys => {keys})")
    };
    let expected = format!("{}|{}|1", sizes[0], sizes[1]);
    assert_eq!(sides.here.value(&counts("NULL")), expected);
    assert_eq!(sides.here.value(&counts("(SELECT jsonb_agg(key) FROM syncunit.unit)")), expected);
    sides.converge();
}

#[test]
fn collations_differ() {
    if !Sides::have_icu() {
        return;
    }
    let collations = ["\"C\"", "\"en-US-x-icu\"", "\"sv-x-icu\"", "\"C.utf8\""];
    for (i, source) in collations.iter().enumerate() {
        let mut sides = Sides::new("");
        sides.source.run(&format!("CREATE TABLE t (id text COLLATE {source} PRIMARY KEY, v int)"));
        sides
            .here
            .run(&format!("CREATE TABLE t (id text COLLATE {} PRIMARY KEY, v int)", collations[(i + 1) % 4]));
        let both = "ARRAY['a', 'B', 'b', 'Z', 'ä', 'Å', 'é', 'e', 'a b', 'ab', 'a-b', '_x', ' x', '', '10', '9'] || ARRAY(SELECT md5(n::text) FROM generate_series(1, 3000) n)";
        check(&mut sides, ["ARRAY['A', 'ö']", both, "ARRAY['z', 'É', 'a_b']"]);
    }
}

#[test]
fn encodings_differ() {
    let latin = "ENCODING 'LATIN1' LOCALE 'C'";
    for (source, here) in [(latin, ""), ("", latin), ("ENCODING 'WIN1252' LOCALE 'C'", "")] {
        let mut sides = Sides::with_options(source, here);
        sides.both("CREATE TABLE t (id text PRIMARY KEY, v int, \"größe\" text[] DEFAULT '{ß}', j jsonb DEFAULT '\"é\"')");
        check(&mut sides, ["ARRAY['ü']", "ARRAY['é', 'a', 'Ä', 'ÿ']", "ARRAY['ñ', 'z']"]);
        if here == latin {
            sides.source.run("INSERT INTO t VALUES ('€', 0)");
            sides.blocks("in column \"id\" does not fit text");
            sides.here.fails("SELECT syncunit_compare('größe')", "42704", "\"größe\" does not exist");
        }
    }
}

#[test]
fn keys_of_many_types() {
    for (ty, here, both, there) in [
        ("uuid", "md5('a')", "md5('b'), md5('c')", "md5('d')"),
        ("bytea", r"'\x00'", r"'\x', '\xff', '\x0000'", r"'\x7f'"),
        ("numeric", "-1.5", "0, 1e40, 'NaN', 12345678901234567890.10", "1.10, '-Infinity'"),
        ("float8", "0.1", "'NaN', 0.30000000000000004, 0.3", "'-Infinity'"),
        ("char(3)", "'a'", "'b ', ' b'", "'c'"),
        ("citext", "'Ann'", "'bob', 'CAT', 'dog'", "'Eve'"),
        ("date", "'0044-03-15 BC'", "'infinity', '2026-01-01'", "'-infinity'"),
        ("timestamptz", "'2026-01-01 00:00:00.000001+00'", "'2026-01-01 00:00+00'", "'2026-01-01 00:00+01'"),
        ("bigint", "-9223372036854775808", "0, -1, 4294967297", "9223372036854775807"),
        ("code", "'x'", "'y', 'Y'", "'z'"),
        ("int[]", "'{1}'", "'{1,2}', '{}'", "'{NULL}'"),
    ] {
        println!("{ty}");
        let mut sides = Sides::new("CREATE DOMAIN code AS varchar(4) NOT NULL CHECK (VALUE <> '')");
        sides.add_extension("citext");
        if ty == "int[]" {
            sides.both("CREATE DOMAIN ints AS int[]");
        }
        let ty = if ty == "int[]" { "ints" } else { ty };
        // PostgreSQL 13 has no infinite numeric.
        let there = if ty == "numeric" && sides.source.version() < 14 { "1.10" } else { there };
        sides.both(&format!("CREATE TABLE t (id {ty} PRIMARY KEY, v int)"));
        check(
            &mut sides,
            [here, both, there].map(|keys| format!("ARRAY[{keys}]::{ty}[]")).each_ref().map(String::as_str),
        );
    }
}

#[test]
fn equal_keys_in_another_form_are_an_update() {
    let mut sides = Sides::new("");
    sides.add_extension("citext");
    sides.both("CREATE TABLE n (id numeric PRIMARY KEY); CREATE TABLE c (id citext PRIMARY KEY)");
    sides.here.run("INSERT INTO n VALUES (1.0); INSERT INTO c VALUES ('ann')");
    sides.source.run("INSERT INTO n VALUES (1.00); INSERT INTO c VALUES ('Ann')");
    sides.register_all();
    assert_eq!(
        sides.here.value("SELECT change FROM syncunit_compare('c', keys => '[{\"id\": \"ANN\"}]')"),
        "update"
    );
    sides.compare();
    assert_eq!(sides.changes(), ["c update Ann", "n update 1.00"]);
    sides.converge();
}

#[test]
fn enums_in_another_order() {
    let mut sides = Sides::new("");
    sides.source.run("CREATE TYPE e AS ENUM ('a', 'b', 'c', 'd')");
    sides.here.run("CREATE TYPE e AS ENUM ('d', 'only here', 'c', 'b', 'a')");
    sides.both("CREATE TABLE t (id e PRIMARY KEY, v int)");
    check(&mut sides, ["'{only here}'::e[]", "'{a,c,d}'::e[]", "'{b}'::e[]"]);
}

#[test]
fn integers_of_two_widths() {
    for (source, here) in [("int", "bigint"), ("bigint", "int"), ("text", "int")] {
        let mut sides = Sides::new("");
        sides.source.run(&format!("CREATE TABLE t (id {source} PRIMARY KEY, v int)"));
        sides.here.run(&format!("CREATE TABLE t (id {here} PRIMARY KEY, v int)"));
        let [both, there] = ["2, 10, -7", "2147483647"].map(|keys| format!("ARRAY[{keys}]"));
        sides.both(&format!("INSERT INTO t SELECT unnest({both}), 0"));
        sides.source.run(&format!("INSERT INTO t SELECT unnest({there}), 0"));
        sides.register_all();
        sides.compare();
        assert_eq!(sides.changes(), ["t insert 2147483647"]);
        sides.converge();
        if source == "bigint" {
            sides.source.run("INSERT INTO t VALUES (2147483648, 0)");
            sides.blocks("'2147483648' in column \"id\" does not fit integer");
        }
    }
}

#[test]
fn a_table_that_is_all_key_with_sixteen_columns() {
    let columns: Vec<_> = (1..=16).map(|n| format!("k{n}")).collect();
    let mut sides = Sides::new(&format!(
        "CREATE TABLE t ({} int, PRIMARY KEY ({}))",
        columns.join(" int, "),
        columns.join(", ")
    ));
    let rows = |condition: &str| {
        format!(
            "INSERT INTO t SELECT {}n FROM generate_series(-3, 3) n WHERE {condition}",
            "n % 2, ".repeat(15)
        )
    };
    sides.here.run(&rows("n <> 0"));
    sides.source.run(&rows("n <> 1"));
    sides.register_all();
    sides.converge();
}

#[test]
fn rows_without_a_key_are_counted() {
    let mut sides = Sides::new("CREATE TABLE t (a text, j json, p point)");
    sides.here.run("INSERT INTO t VALUES ('x', '{}', NULL), ('x', '{}', NULL), ('x', '{}', NULL), ('y', NULL, '(1,2)'), (NULL, NULL, NULL)");
    sides.source.run("INSERT INTO t VALUES ('x', '{}', NULL), ('y', NULL, '(1,2)'), ('y', NULL, '(1,2)'), ('y', NULL, '(1,2)'), ('', NULL, NULL)");
    sides.register_all();
    let first = sides.compare();
    assert_eq!(
        sides.here.rows("SELECT key ->> 'a', inserts, deletes FROM syncunit.unit ORDER BY 1"),
        ["|1|0", "x|0|2", "y|2|0", "|0|1"]
    );
    sides.converge();
    assert_eq!(
        sides.here.value(&format!("SELECT DISTINCT outcome FROM syncunit_apply({first})")),
        "unchanged"
    );
    sides.assert_equal();
}

#[test]
fn a_unique_index_is_the_key_and_a_declared_one_may_hold_nulls() {
    let mut sides = Sides::new(
        "CREATE TABLE u (a int UNIQUE, b int NOT NULL UNIQUE); CREATE TABLE t (a int, b text, v int)",
    );
    assert_eq!(
        sides.here.rows("SELECT table_name, key FROM syncunit_add_schema('public', 'design')"),
        ["t|", "u|{b}"]
    );
    sides.both("INSERT INTO t VALUES (1, NULL, 0), (NULL, NULL, 0), (NULL, 'x', 0), (1, '', 0)");
    sides.here.run("SELECT syncunit_set_table('t', 't', key => '{a, b}')");
    sides.source.run("UPDATE t SET v = 1 WHERE b IS NULL; UPDATE t SET b = 'y' WHERE b = 'x'");
    assert_eq!(
        sides.here.rows("SELECT change FROM syncunit_compare('t', keys => '[{\"a\": 1, \"b\": null}]')"),
        ["update"]
    );
    sides.converge();
}

#[test]
fn a_duplicate_in_a_declared_key_is_shown() {
    let mut sides = Sides::new("CREATE TABLE t (a int, b int); INSERT INTO t VALUES (1, 1), (1, 2), (2, 3)");
    sides.register_all();
    sides.here.fails(
        "SELECT syncunit_set_table('t', 't', key => '{a}')",
        "23505",
        "Key (a)=(1) occurs more than once",
    );
    sides.here.run("SELECT syncunit_set_table('t', 't', key => '{b}')");
    sides.source.run("INSERT INTO t VALUES (9, 2)");
    sides.refuses("23505", "duplicate key at the source\nDETAIL: Key (b)=(2)");
    sides.here.run("INSERT INTO t VALUES (9, 3)");
    sides.refuses("23505", "duplicate key here\nDETAIL: Key (b)=(3)");
}

#[test]
fn empty_tables() {
    let mut sides = Sides::new("CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE u (v int)");
    sides.register_all();
    sides.assert_in_sync();
    // Each size ends exactly on a fetch, or next to one.
    for rows in [1, 49, 50, 51, 200, 3200] {
        sides.source.run(&format!("INSERT INTO t SELECT generate_series(1, {rows}); INSERT INTO u TABLE t"));
        sides.converge();
        sides.source.run("TRUNCATE t, u");
        sides.converge();
    }
}

#[test]
fn keys_that_the_source_would_match_otherwise_are_still_one_row() {
    let any_case =
        "CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false)";
    for (ty, schema) in
        [("citext", "")].into_iter().chain(Sides::have_icu().then_some(("text COLLATE any_case", any_case)))
    {
        let mut sides = Sides::new(schema);
        sides.add_extension("citext");
        sides.source.run("CREATE TABLE t (k text PRIMARY KEY); INSERT INTO t VALUES ('ABC'), ('x')");
        sides.here.run(&format!("CREATE TABLE t (k {ty} PRIMARY KEY); INSERT INTO t VALUES ('abc')"));
        sides.register_all();
        assert_eq!(
            sides.here.rows("SELECT change FROM syncunit_compare('t', keys => '[{\"k\": \"abc\"}]')"),
            ["update"]
        );
        sides.converge();
    }
}

#[test]
fn a_key_of_a_composite_type() {
    let mut sides = Sides::new(
        "CREATE TYPE xy AS (x int, y int); CREATE TABLE t (k xy PRIMARY KEY, v int); INSERT INTO t VALUES ('(1,2)'), ('(1,)')",
    );
    sides.source.run("UPDATE t SET v = 1");
    sides.register_all();
    sides.converge();
}

#[test]
fn some_of_several_equal_rows_can_be_left_out() {
    let mut sides = Sides::new("CREATE TABLE t (v int)");
    sides.source.run("INSERT INTO t VALUES (1), (1), (1)");
    sides.register_all();
    let units = sides.compare();
    sides.here.run(&format!("SELECT syncunit_apply({units}, except_changes => '{{2}}')"));
    assert_eq!(sides.here.value("SELECT count(*) FROM t"), "1");
    sides.converge();
}
