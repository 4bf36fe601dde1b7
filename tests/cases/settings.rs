//! Conversions, filters, mappings and views mean what they meant in the session that set them up.

use syncunit_tests::Sides;

use crate::capture::each_way;

const SET_UP: &str = "SET DateStyle = 'ISO, DMY'; SET TimeZone = 'America/Los_Angeles';
                      SET timezone_abbreviations = 'India'; SET default_text_search_config = simple";
const LATER: &str = "SET DateStyle = 'SQL, MDY'; SET TimeZone = 'Asia/Tokyo';
                     SET timezone_abbreviations = 'Default'; SET default_text_search_config = english";

/// Sets up under one session's settings, and syncs under another's. The oracle is plain SQL under the first.
#[track_caller]
fn assert_means(schema: [&str; 2], set_up: &str, oracle: &str) {
    for source in ["source => 'design'", "source_schema => 'copy'"] {
        let mut sides = Sides::new("");
        sides.source.run(schema[0]);
        sides
            .here
            .run(&format!("CREATE SCHEMA copy; SET search_path = copy; {}; RESET search_path", schema[0]));
        sides.here.run(schema[1]);
        sides.here.run(&format!("{SET_UP}; SELECT syncunit_add_entity('t', {source}); {set_up}"));
        let expected = sides.here.rows(&format!("{oracle} ORDER BY 1"));
        for is_imported in [false, true] {
            sides.here.run(&format!("{LATER}; TRUNCATE t"));
            if is_imported {
                sides.here.run(
                    "CREATE TEMP TABLE saved AS SELECT syncunit_export_config() AS config;
                     SELECT syncunit_remove_entity('t'); SELECT syncunit_import_config(config) FROM saved",
                );
            }
            sides.sync();
            sides.assert_methods_agree();
            assert_eq!(sides.here.value("SELECT status FROM syncunit_verify()"), "equal");
            assert_eq!(sides.here.rows(&format!("{SET_UP}; TABLE t ORDER BY 1")), expected, "{source}");
        }
    }
}

#[test]
fn conversions() {
    assert_means(
        [
            "CREATE TABLE t AS SELECT 1 AS id, '03/04/2024' AS due, '2020-01-01 12:00 IST' AS sent, timestamp '2026-06-01 09:00' AS paid",
            "CREATE TABLE t (id int PRIMARY KEY, due date, sent timestamptz, paid timestamptz)",
        ],
        "",
        "SELECT id, due::date, sent::timestamptz, paid::timestamptz FROM copy.t",
    );
}

#[test]
fn conversions_of_keys_and_parts() {
    assert_means(
        [
            "CREATE TABLE t AS SELECT '03/04/2024' AS day, '{05/06/2024}' AS days, '[01/02/2024,02/02/2024)' AS span,
                                      ARRAY[timestamp '2026-06-01 09:00'] AS times",
            "CREATE TABLE t (day date PRIMARY KEY, days date[], span daterange, times timestamptz[])",
        ],
        "",
        "SELECT day::date, days::date[], span::daterange, times::timestamptz[] FROM copy.t",
    );
}

#[test]
fn a_converted_key_is_found_under_capture() {
    each_way("", |_, sides, via| {
        sides.source.run(
            "CREATE TABLE t (at timestamp PRIMARY KEY, v int); INSERT INTO t VALUES ('2026-06-01 09:00', 0), ('2027-01-01', 9)",
        );
        sides.here.run(&format!(
            "{SET_UP}; CREATE TABLE t (at timestamptz PRIMARY KEY, v int);
             SELECT syncunit_add_entity('t', 'design'); SELECT syncunit_capture(via => '{via}')"
        ));
        for edit in ["", "UPDATE t SET v = 1", "UPDATE t SET at = '2026-06-02 09:00' WHERE at < '2027-01-01'"]
        {
            sides.source.run(edit);
            sides.sync();
            assert_eq!(
                sides.here.rows("SELECT at::timestamp, v FROM t ORDER BY 1"),
                sides.source.rows("TABLE t ORDER BY 1"),
                "{via}"
            );
        }
    });
}

#[test]
fn mappings() {
    assert_means(
        [
            "CREATE TABLE t AS SELECT 1 AS id, '03/04/2024' AS due, timestamptz '2026-01-01 04:00Z' AS day, 'cats' AS words",
            "CREATE TABLE t (id int PRIMARY KEY, due date, day date, words tsvector)",
        ],
        "SELECT syncunit_map_column('t', 't', 'due', 'due::date'), syncunit_map_column('t', 't', 'day', 'day::date'),
                syncunit_map_column('t', 't', 'words', 'to_tsvector(words)')",
        "SELECT id, due::date, day::date, to_tsvector(words) FROM copy.t",
    );
}

#[test]
fn filters() {
    for option in ["filter", "source_filter"] {
        assert_means(
            [
                "CREATE TABLE t AS SELECT * FROM (VALUES (1, timestamptz '2026-01-01 04:00Z'), (2, '2027-01-01 04:00Z')) v(id, at)",
                "CREATE TABLE t (id int PRIMARY KEY, at timestamptz)",
            ],
            &format!("SELECT syncunit_set_table('t', 't', {option} => 'extract(year FROM at) = 2026')"),
            "SELECT * FROM copy.t WHERE extract(year FROM at) = 2026",
        );
    }
}

#[test]
fn views_and_labels() {
    let mut sides = Sides::new("");
    sides.here.run(&format!(
        "{SET_UP}; CREATE TABLE sale AS SELECT timestamptz '2026-01-01 04:00Z' AS at;
         SELECT syncunit_add_view('daily', 'SELECT at::date AS day, max(at) AS last FROM sale GROUP BY 1');
         SELECT syncunit_set_entity('daily', label => 'last::date'); {LATER}"
    ));
    assert_eq!(
        sides.here.value("SELECT key, label FROM syncunit_compare()"),
        r#"{"day": "2025-12-31"}|2025-12-31"#
    );
}

#[test]
fn a_set_up_with_a_byte_order_mark_is_read() {
    let mut sides = Sides::new("CREATE TABLE t (id int PRIMARY KEY)");
    sides.register_all();
    let config = sides.here.value("SELECT jsonb_pretty(syncunit_export_config())").replace('\n', "\r\n");
    let import = format!("SELECT * FROM syncunit_import_config($json$\u{feff}{config}$json$)");
    assert_eq!(sides.here.value(&import), "t|replaced");
}

#[test]
fn capture_screens_writes_in_the_filter_s_time_zone() {
    let mut sides = Sides::new("CREATE TABLE t (id int PRIMARY KEY, at timestamptz)");
    sides.register_all();
    sides.here.run(
        "SET TimeZone = 'Asia/Tokyo'; SELECT syncunit_set_table('t', 't', filter => $$at::date >= '2024-01-02'$$);
         SELECT syncunit_capture(); SELECT syncunit_compare()",
    );
    sides.source.run("INSERT INTO t VALUES (1, '2024-01-02 06:00+09')");
    sides.sync();
    sides.assert_equal();
}

#[test]
fn a_conversion_under_them_has_no_reverse_script() {
    let mut sides = Sides::new("");
    sides.source.run("CREATE TABLE t (id int PRIMARY KEY, at timestamp)");
    sides.here.run(&format!(
        "{SET_UP}; CREATE TABLE t (id int PRIMARY KEY, at timestamptz); INSERT INTO t VALUES (1, now())"
    ));
    sides.register_all();
    let units = sides.compare();
    sides.here.fails(&format!("SELECT syncunit_script({units}, reverse => true)"), "0A000", "conversion");
}
