//! Hard cases of values.

use syncunit_tests::Sides;

pub const TYPES: &str =
    "CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TYPE pair AS (n numeric, m mood, at timestamptz);
                     CREATE DOMAIN positive AS int CHECK (VALUE > 0)";

/// For each type, values of which no two have the same stored form.
pub const VALUES: [(&str, &[&str]); 31] = [
    ("text", &["", "NULL", " ", "a", "a ", "é", "it's \"q\" \\ \n\t\r :x $$ -- ;", "\\."]),
    ("float8", &["0", "-0", "NaN", "Infinity", "-Infinity", "0.3", "0.30000000000000004", "5e-324"]),
    ("float4", &["0", "-0", "1.0000001", "1"]),
    (
        "numeric",
        &[
            "0",
            "0.0",
            "1.0",
            "1.00",
            "-1.0",
            "NaN",
            "Infinity",
            "1e-70",
            "1e300",
            "-0.0001",
            "123456789.123456789",
        ],
    ),
    ("bigint", &["0", "4294967297", "-1"]),
    ("smallint", &["0", "-1", "255"]),
    ("bool", &["true", "false"]),
    (
        "timestamptz",
        &["2026-03-04 05:06:07.000001+00", "2026-03-04 05:06:07+00", "infinity", "0044-03-15 12:00+00 BC"],
    ),
    ("timestamp", &["2026-03-04 05:06:07.000001", "-infinity"]),
    ("date", &["2026-03-04", "2026-04-03", "0044-03-15 BC", "0044-03-15"]),
    ("interval", &["1 day", "24 hours", "1 mon", "30 days", "-1 days +02:00", "-1 days -02:00"]),
    ("timetz", &["12:00+01", "11:00+00"]),
    ("money", &["1.00", "-1234.56"]),
    ("bytea", &["", "\\x00", "\\x5c"]),
    ("json", &["null", "{}", "{ }", "{\"a\":1,\"a\":2}"]),
    ("jsonb", &["null", "1.0", "1.00", "{\"a\": 12345678901234567890.10}"]),
    ("xml", &["<a/>", "<a></a>", "<?xml version=\"1.0\"?><a/>", "text"]),
    ("point", &["(0,0)", "(0,1e-300)"]),
    ("tsvector", &["a:1", "a:1A", ""]),
    ("numrange", &["[1,2)", "[1.0,2)", "empty", "(,)"]),
    ("varbit", &["", "0", "00", "1"]),
    ("inet", &["10.0.0.1", "10.0.0.1/8", "::1"]),
    ("int[]", &["{}", "{NULL}", "{1,2}", "{{1},{2}}", "[0:1]={1,2}"]),
    ("mood", &["sad", "glad"]),
    ("mood[]", &["{sad}", "{sad,NULL}", "{{sad},{glad}}"]),
    ("pair", &["(,,)", "(1.0,sad,)", "(1.00,sad,)", "(,,\"2026-03-04 05:06+00\")"]),
    ("pair[]", &["{\"(1,glad,)\"}", "{NULL}", "{\"(,,)\"}"]),
    ("positive[]", &["{1}", "[0:0]={1}"]),
    ("positive", &["1", "2"]),
    ("regclass", &["pg_class", "t"]),
    ("geometry", &["POINT(1 2)", "SRID=4326;POINT(1 2)", "LINESTRING(0 0, 1 1)", "LINESTRING(1 1, 0 0)"]),
];

/// Each pair of values, NULL among them, stands in one row: one here and the other at the source.
fn all_pairs(sides: &mut Sides, ty: &str, values: &[&str]) {
    let list: Vec<_> = values
        .iter()
        .map(|value| format!("'{}'", value.replace('\'', "''")))
        .chain(["NULL".to_owned()])
        .collect();
    let size = list.len();
    let rows = |pick: fn(usize, usize) -> usize| {
        let rows: Vec<_> = (0..size * size).map(|id| format!("({id}, {})", list[pick(id, size)])).collect();
        format!("INSERT INTO t VALUES {}", rows.join(", "))
    };
    sides.both(&format!("CREATE TABLE t (id int PRIMARY KEY, v {ty})"));
    sides.here.run(&rows(|id, size| id / size));
    sides.source.run(&rows(|id, size| id % size));
    sides.here.run("SELECT syncunit_add_entity('t', 'design')");
    let different: Vec<_> =
        (0..size * size).filter(|id| id / size != id % size).map(|id| format!("t update {id}")).collect();
    sides.compare();
    assert_eq!(sides.changes(), different, "{ty}");
    sides.converge();
    sides.here.run("TRUNCATE t");
    sides.converge();
    sides.here.run("SELECT syncunit_remove_entity('t')");
    sides.both("DROP TABLE t");
}

#[test]
fn every_difference_is_found_and_copied_whatever_the_settings() {
    let mut sides = Sides::new("");
    // The two sides' types get different OIDs.
    sides.source.run("CREATE TYPE filler AS ENUM ('x')");
    sides.both(TYPES);
    let has_postgis = sides.can_add("postgis");
    if has_postgis {
        sides.add_extension("postgis");
    }
    sides.source.run(
        "ALTER ROLE CURRENT_USER SET TimeZone = 'Asia/Kathmandu'; ALTER ROLE CURRENT_USER SET DateStyle = 'SQL, DMY';
         ALTER ROLE CURRENT_USER SET IntervalStyle = 'sql_standard'; ALTER ROLE CURRENT_USER SET extra_float_digits = -3;
         ALTER ROLE CURRENT_USER SET bytea_output = 'escape'",
    );
    sides.here.run("SET TimeZone = 'America/St_Johns'; SET DateStyle = 'German'; SET IntervalStyle = 'iso_8601'; SET extra_float_digits = 0");
    for (ty, values) in VALUES.iter().filter(|(ty, _)| has_postgis || *ty != "geometry") {
        // PostgreSQL 13 has no infinite numeric.
        let is_finite = *ty == "numeric" && sides.source.version() < 14;
        let values: Vec<_> =
            values.iter().copied().filter(|value| !(is_finite && *value == "Infinity")).collect();
        all_pairs(&mut sides, ty, &values);
    }
}

#[test]
fn values_do_not_run_together_and_rows_that_trade_values_differ() {
    let mut sides = Sides::new("CREATE TABLE t (id int PRIMARY KEY, a text, b text)");
    sides.here.run("INSERT INTO t VALUES (1, 'ab', 'c'), (2, 'x', 'y'), (3, 'y', 'x')");
    sides.source.run("INSERT INTO t VALUES (1, 'a', 'bc'), (2, 'y', 'x'), (3, 'x', 'y')");
    sides.register_all();
    sides.compare();
    assert_eq!(sides.changes(), ["t update 1", "t update 2", "t update 3"]);
}

#[test]
fn a_key_is_the_same_in_every_session() {
    let mut sides = Sides::new("CREATE TABLE t (at timestamptz, n numeric, PRIMARY KEY (at, n))");
    sides.source.run("INSERT INTO t VALUES ('2026-03-04 05:06+00', 12345678901234567890.10)");
    sides.register_all();
    sides.here.run("SET TimeZone = 'Asia/Tokyo'; SET DateStyle = 'German'");
    let key = r#"{"n": 12345678901234567890.10, "at": "2026-03-04T05:06:00+00:00"}"#;
    assert_eq!(sides.here.value(&format!("SELECT key FROM syncunit_compare('t', keys => '[{key}]')")), key);
    assert_eq!(sides.here.value("SHOW TimeZone"), "Asia/Tokyo");
}

#[test]
fn an_array_that_once_held_a_null_equals_one_that_did_not() {
    let mut sides = Sides::new(
        "CREATE TABLE t (id int PRIMARY KEY, a int[], v int); INSERT INTO t VALUES (1, '{1,2}', 0), (2, '{1,2}', 0)",
    );
    let churn =
        |id| format!("UPDATE t SET a[1] = NULL WHERE id = {id}; UPDATE t SET a[1] = 1 WHERE id = {id}");
    sides.here.run(&churn(1));
    sides.source.run(&churn(2));
    sides.register_all();
    sides.assert_in_sync();
    sides.source.run("UPDATE t SET v = 1");
    sides.converge();
}

#[test]
fn large_values_are_equal_however_they_are_stored() {
    let mut sides = Sides::new("CREATE TABLE t (id int PRIMARY KEY, v text)");
    let lz4 = "pg_settings WHERE name = 'default_toast_compression' AND 'lz4' = ANY (enumvals)";
    let [ours, theirs] = [&mut sides.here, &mut sides.source].map(|side| match side.has("lz4", lz4) {
        true => ["COMPRESSION pglz", "COMPRESSION lz4", "STORAGE external"],
        false => ["STORAGE main", "STORAGE extended", "STORAGE external"],
    });
    let store = |(id, storage)| {
        format!(
            "ALTER TABLE t ALTER v SET {storage}; INSERT INTO t VALUES ({id}, repeat(md5('{id}'), {}));",
            if id == 1 { 1_600_000 } else { 500 }
        )
    };
    sides.here.run(&[1, 2, 3].into_iter().zip(ours).map(store).collect::<String>());
    sides.source.run(&[3, 1, 2].into_iter().zip(theirs).map(store).collect::<String>());
    sides.register_all();
    assert_eq!(sides.compare(), "'{}'::bigint[]");
    sides.source.run("UPDATE t SET v = v || '!' WHERE id = 1");
    let units = sides.compare();
    sides.here.run(&format!("SELECT syncunit_apply({units})"));
    assert_eq!(sides.here.value("SELECT length(v), right(v, 1) FROM t WHERE id = 1"), "51200001|!");
    assert_eq!(sides.compare(), "'{}'::bigint[]");
}

#[test]
fn no_value_is_cut_or_rounded_silently() {
    for (source, here, fits, too_much) in [
        ("text", "varchar(3)", "abc", "abcd"),
        ("varchar(9)", "varchar(3)", "abc", "abc  "),
        ("numeric", "numeric(5,2)", "1.5", "1.234"),
        ("numeric", "int", "2.0", "2.5"),
        ("float8", "float4", "0.1", "0.123456789012"),
        ("numeric", "float8", "0.1", "0.12345678901234567890123"),
        ("bigint", "float8", "5", "9007199254740993"),
        ("timestamp", "timestamp(0)", "2026-01-01 10:00", "2026-01-01 10:00:00.5"),
        ("timestamp", "date", "2026-01-01", "2026-01-01 10:00"),
        ("text", "numeric(5,2)", "1.5", "1.234"),
        ("text", "date", "2026-01-01", "2026-01-01 10:00"),
        ("numeric[]", "numeric(5,2)[]", "{1.5}", "{1.234}"),
        ("varbit", "varbit(2)", "10", "101"),
        ("text", "short", "ab", "abc"),
        ("text", "name", "ab", &"a".repeat(70)),
        ("text", "\"char\"", "h", "hello"),
        ("text", "money", "-$1,000.20", "1.239"),
        ("text", "timestamp", "2020-01-01 10:00", "2020-01-01 10:00+05"),
        ("text", "time", "10:00", "2020-01-01 10:00"),
    ] {
        println!("{source} to {here}");
        let mut sides = Sides::new("CREATE DOMAIN short AS varchar(2)");
        sides.source.run(&format!(
            "CREATE TABLE t (id int PRIMARY KEY, v {source}); INSERT INTO t VALUES (1, '{fits}'), (2, NULL)"
        ));
        sides.here.run(&format!("CREATE TABLE t (id int PRIMARY KEY, v {here})"));
        sides.register_all();
        let units = sides.compare();
        sides.here.run(&format!("SELECT syncunit_apply({units})"));
        assert_eq!(
            sides.here.value(&format!("SELECT v = '{fits}'::{source}::{here} FROM t WHERE id = 1")),
            "t"
        );
        assert_eq!(sides.compare(), "'{}'::bigint[]");
        sides.source.run(&format!("UPDATE t SET v = '{too_much}' WHERE id = 1"));
        sides.blocks("in column \"v\" would be cut or rounded");
    }
}

#[test]
fn users_types_that_differ_block_too() {
    let mut sides = Sides::new("");
    sides.source.run("CREATE TYPE e AS ENUM ('a', 'b'); CREATE TYPE c AS (n numeric)");
    sides.here.run("CREATE TYPE e AS ENUM ('a'); CREATE TYPE c AS (n numeric(3, 1))");
    sides.both("CREATE TABLE t (id int PRIMARY KEY, e e, c c)");
    sides.register_all();
    sides.source.run("INSERT INTO t VALUES (1, 'b', NULL)");
    sides.blocks("'b' in column \"e\" does not fit");
    sides.source.run("UPDATE t SET e = 'a', c = ROW(1.25)");
    sides.blocks("in column \"c\" would be cut or rounded");
}

#[test]
fn types_that_cannot_be_converted_must_be_mapped_or_ignored() {
    let mut sides = Sides::new("");
    sides.source.run("CREATE TABLE t (id int PRIMARY KEY, v point)");
    sides.here.run("CREATE TABLE t (id int PRIMARY KEY, v date)");
    sides.here.run("SELECT syncunit_add_entity('t', 'design')");
    assert!(sides.here.heard().contains("column \"v\" of table t cannot be converted"));
    sides.refuses("42804", "column \"v\" of table t cannot be converted");
    sides.here.run("SELECT syncunit_set_table('t', 't', ignore => '{v}')");
    sides.assert_in_sync();
}

#[test]
fn a_verify_lists_keys_that_are_no_utf8() {
    const ANY_BYTES: &str = "ENCODING SQL_ASCII LOCALE 'C'";
    let mut sides = Sides::with_options(ANY_BYTES, ANY_BYTES);
    sides.both("CREATE TABLE t (id text PRIMARY KEY)");
    sides.source.run(r"INSERT INTO t VALUES (E'caf\351')");
    sides.register_all();
    assert_eq!(
        sides.here.value(r"SELECT status, keys -> 0 ->> 'id' = E'caf\351' FROM syncunit_verify()"),
        "different|t"
    );
}
