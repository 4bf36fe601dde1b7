//! A value of another type arrives whole and with the same meaning, or its row is blocked.

use syncunit_tests::{Folder, Nodes, Sides};

/// Syncs a row for each value, and returns what then stands here, or "blocked".
#[track_caller]
fn arrive(sides: &mut Sides, [there, here]: [&str; 2], values: &[&str]) -> Vec<String> {
    sides.source.run(&format!("DROP TABLE IF EXISTS t; CREATE TABLE t (id serial PRIMARY KEY, v {there})"));
    values.iter().for_each(|value| sides.source.run(&format!("INSERT INTO t (v) VALUES ({value})")));
    sides.here.run(&format!("CREATE TABLE t (id int PRIMARY KEY, v {here})"));
    sides.register_all();
    sides.assert_methods_agree();
    assert_eq!(sides.here.value("SELECT error FROM syncunit_sync('t')"), "");
    let arrived = sides.here.rows(&format!(
        "SELECT CASE WHEN t.id IS NULL THEN 'blocked' ELSE v::text END
         FROM generate_series(1, {}) n LEFT JOIN t ON id = n ORDER BY n",
        values.len()
    ));
    // What has arrived is equal, and each other row is named with its column.
    let left = sides
        .here
        .rows("SELECT status, reason ~ ('t \\(' || (key ->> 'id') || '\\).*\"v\"') FROM syncunit_compare()");
    assert_eq!(left, vec!["blocked|t"; arrived.iter().filter(|value| *value == "blocked").count()]);
    sides.here.run("SELECT syncunit_remove_entity('t'); DROP TABLE t");
    arrived
}

#[test]
fn scalars_and_their_collections() {
    let mut sides = Sides::new("");
    for (types, values, expected) in [
        (["bigint", "int"], ["1", "5000000000"], ["1", "blocked"]),
        (["text", "bigint"], ["'12345678'", "'x'"], ["12345678", "blocked"]),
        (["numeric", "numeric(5,2)"], ["1.5", "1.234"], ["1.50", "blocked"]),
        (["real", "numeric"], ["1234567", "0.1"], ["1234567", "0.1"]),
        (["text", "varchar(3)"], ["'abc'", "'abcd'"], ["abc", "blocked"]),
        (["text", "int"], ["'12'", "'twelve'"], ["12", "blocked"]),
        (["text", "date"], ["'2020-01-01'", "'2020-01-01 10:00'"], ["2020-01-01", "blocked"]),
        (["text", "date[]"], ["'{2020-01-01}'", "'{\"2020-01-01 10:00\"}'"], ["{2020-01-01}", "blocked"]),
        (["numeric[]", "int[]"], ["'{1,NULL}'", "'{1,2.5}'"], ["{1,NULL}", "blocked"]),
        (["text", "int4range"], ["'[1,5)'", "'[1,5000000000)'"], ["[1,5)", "blocked"]),
        (["int8range", "int4range"], ["'[1,5)'", "'[1,5000000000)'"], ["[1,5)", "blocked"]),
        (["daterange", "tsrange"], ["'[2020-01-01,)'", "'empty'"], ["[\"2020-01-01 00:00:00\",)", "empty"]),
        (["polygon", "box"], ["NULL", "'((0,0),(1,3),(2,0))'"], ["", "blocked"]),
    ] {
        assert_eq!(arrive(&mut sides, types, &values), expected, "{types:?}");
    }
}

#[test]
fn fields_match_by_name() {
    let mut sides = Sides::new("");
    sides.source.run("CREATE TYPE geo AS (lon numeric, lat numeric, note text)");
    sides.here.run("CREATE TYPE geo AS (lat numeric(4,1), lon numeric)");
    let values = ["'(13,52,)'", "'(13,52.25,)'", "'(13,52,lost)'", "NULL"];
    assert_eq!(arrive(&mut sides, ["geo", "geo"], &values), ["(52.0,13)", "blocked", "blocked", ""]);
    assert_eq!(arrive(&mut sides, ["geo[]", "geo[]"], &["ARRAY['(13,52,)'::geo]"]), ["{\"(52.0,13)\"}"]);
}

/// A filter with a function of ours brings the rows here before they are converted.
#[test]
fn fields_match_by_name_in_staged_rows() {
    let mut sides = Sides::new("");
    sides.source.run(
        "CREATE TYPE geo AS (lon int, lat int); CREATE TABLE t AS SELECT 1 AS id, '(13,52)'::geo AS a, '(14,53)'::geo AS other",
    );
    sides.here.run(
        "CREATE TYPE geo AS (lat int, lon int); CREATE TABLE t (id int PRIMARY KEY, a geo, b geo);
         CREATE FUNCTION is_ours(int) RETURNS boolean STABLE RETURN true;
         SELECT syncunit_add_entity('t', 'design'); SELECT syncunit_map_column('t', 't', 'b', 'other');
         SELECT syncunit_set_table('t', 't', filter => 'is_ours(id)')",
    );
    sides.sync();
    assert_eq!(sides.here.value("SELECT (a).lat, (b).lat FROM t"), "52|53");
}

#[test]
fn a_geometry_is_taken_as_an_insert_takes_it() {
    let mut sides = Sides::new("");
    if !sides.can_add("postgis") {
        return;
    }
    sides.add_extension("postgis");
    let point = sides.here.value("SELECT 'SRID=4326;POINT(2 2)'::geometry");
    let values = ["'POINT(2 2)'", "'SRID=3857;POINT(2 2)'"];
    assert_eq!(arrive(&mut sides, ["geometry", "geometry(Point, 4326)"], &values), [&point, "blocked"]);
}

#[test]
fn a_blocked_value_leaves_the_row_here_alone() {
    let mut sides = Sides::new("");
    sides.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, v bigint); INSERT INTO t VALUES (1, 5000000000), (2, 4711)",
    );
    sides.here.run("CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, NULL), (2, 0)");
    sides.register_all();
    sides.let_source_win();
    assert_eq!(sides.here.value("SELECT updates, deletes, skipped FROM syncunit_sync('t')"), "1|0|1");
    assert_eq!(sides.here.rows("TABLE t ORDER BY id"), ["1|", "2|4711"]);
    assert_eq!(sides.here.value("SELECT status FROM syncunit_verify()"), "different");
}

#[test]
fn a_captured_key_that_does_not_fit_stops_no_other_row() {
    let mut sides = Sides::new("");
    sides.source.run("CREATE TABLE t (id text PRIMARY KEY)");
    sides.here.run("CREATE TABLE t (id int PRIMARY KEY)");
    sides.register_all();
    sides.here.run("SELECT syncunit_capture(); SELECT syncunit_compare()");
    sides.source.run("INSERT INTO t VALUES ('1'), ('two')");
    assert_eq!(sides.here.value("SELECT inserts, skipped, error FROM syncunit_sync('t')"), "1|1|");
    assert_eq!(sides.here.value("SELECT status FROM syncunit_compare()"), "blocked");
    sides.source.run("UPDATE t SET id = '2' WHERE id = 'two'");
    sides.converge();
}

#[test]
fn a_sync_names_the_faulty_line_of_a_file() {
    let mut sides = Sides::new("CREATE TABLE t (id int PRIMARY KEY, name text)");
    let folder = Folder::create();
    folder.write("t.csv", "1,Bolt\n\n");
    sides.here.superuser().run(&format!(
        "CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw; CREATE SCHEMA csv;
         CREATE FOREIGN TABLE csv.t (id text, name text) SERVER files OPTIONS (filename '{folder}/t.csv', format 'csv');
         GRANT USAGE ON SCHEMA csv TO PUBLIC; GRANT SELECT ON csv.t TO PUBLIC"
    ));
    sides.here.run("SELECT syncunit_add_entity('t', source_schema => 'csv')");
    let error = sides.here.value("SELECT error FROM syncunit_sync('t')");
    assert!(error.contains("missing data for column \"name\": COPY t, line 2"), "{error}");
}

#[test]
fn a_null_in_a_not_null_domain_hides_no_change() {
    let mut sides = Sides::new(
        "CREATE DOMAIN day AS date NOT NULL; CREATE TABLE shipped (id int, d day);
         CREATE TABLE t AS SELECT n AS id, 'same' AS name, d FROM generate_series(1, 200) n LEFT JOIN shipped ON id = n;
         ALTER TABLE t ADD PRIMARY KEY (id)",
    );
    sides.register_all();
    sides.source.run("UPDATE t SET name = 'edited' WHERE id = 2");
    assert_eq!(sides.here.value("SELECT updates FROM syncunit_verify('t', 'checksum')"), "1");
    sides.assert_methods_agree();
}

#[test]
fn a_column_that_has_gone_at_the_source_is_an_error() {
    let mut sides = Sides::new("CREATE TABLE t (id int PRIMARY KEY, price int); INSERT INTO t VALUES (1, 1)");
    sides.register_all();
    sides.source.run("ALTER TABLE t RENAME price TO net_price");
    sides.refuses("42703", "\"price\" of table t has gone at the source");
    assert_eq!(sides.here.value("SELECT status FROM syncunit_verify()"), "error");
    sides.here.run("SELECT syncunit_map_column('t', 't', 'price', 'net_price')");

    // So is one that came after the set-up.
    sides.both("ALTER TABLE t ADD note text");
    sides.sync();
    sides.source.run("ALTER TABLE t DROP note");
    sides.refuses("42703", "\"note\"");
    sides.here.run("SELECT syncunit_set_table('t', 't', ignore => '{note}')");
    assert_eq!(sides.here.value("SELECT status FROM syncunit_verify()"), "equal");
}

#[test]
fn fields_never_match_by_position_in_a_release_or_a_tree() {
    let [ours, theirs] = ["x int, y int", "y int, x int"]
        .map(|fields| format!("CREATE TYPE p AS ({fields}); CREATE TABLE t (id int PRIMARY KEY, c p);"));
    let insert = "INSERT INTO t (id, c.x, c.y) VALUES (1, 1, 2)";
    let mut sides = Sides::new("");
    sides.source.run(&format!("{theirs} {insert}"));
    sides.here.run(&format!("{ours} SELECT syncunit_add_entity('t', 'design')"));
    let bundle = sides
        .here
        .value("SELECT quote_literal(syncunit_export_units(array_agg(unit_id))) FROM syncunit_compare('t')");
    let mut live = sides.another();
    live.here.run(&format!("{theirs} SELECT syncunit_add_entity('t')"));
    live.here.fails(&format!("SELECT syncunit_import_units({bundle})"), "42804", "p(x, y)");

    let mut nodes = Nodes::new("hq shop:hq", "");
    let route = "SELECT syncunit_add_entity('t'); SELECT syncunit_route('t', 'down');";
    nodes["hq"].run(&format!("{ours} {route} {insert}"));
    nodes["shop"].run(&format!("{theirs} {route}"));
    let bundle = nodes.export("hq", "shop");
    nodes["shop"].fails(&format!("SELECT syncunit_import({bundle})"), "55000", "p(x, y) there and");
}
