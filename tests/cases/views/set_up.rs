//! Adding a view, what is refused, and what becomes of one whose tables change.

use syncunit_tests::Sides;

use super::random::sync;
use super::{FILL, TRADE, add_view, assert_equals_query, last_method};

fn trade() -> Sides {
    let mut sides = Sides::new("");
    sides.source.run(&format!("{TRADE}; {FILL}"));
    sides
}

#[test]
fn what_is_no_view_is_refused_and_leaves_nothing() {
    let mut sides = trade();
    for (query, key, state, text) in [
        ("SELECT 1 AS a; SELECT 2", "a", "0A000", "not one statement"),
        ("", "a", "0A000", "not one statement"),
        ("DELETE FROM sale RETURNING id", "id", "0A000", "not a SELECT"),
        ("WITH d AS (DELETE FROM sale RETURNING id) TABLE d", "id", "0A000", "It writes"),
        ("SELECT id INTO t FROM sale", "id", "0A000", "It writes"),
        ("SELECT id FROM sale FOR UPDATE", "id", "0A000", "It locks"),
        ("SELECT id FROM sale) v; --", "id", "42601", "syntax error"),
        ("SELECT id FROM sale WHERE random() < 0.5", "id", "42P17", "volatile function random"),
        ("SELECT id FROM sail", "id", "42P01", "\"sail\" does not exist"),
        ("SELECT nope FROM sale", "nope", "42703", "\"nope\" does not exist"),
        ("SELECT * FROM sale, shop", "id", "42P17", "two columns called \"id\""),
        ("SELECT amount FROM sale", "amuont", "42703", "Did you mean \"amount\""),
        ("SELECT shop, amount FROM sale", "shop", "23505", "the key of view \"v\" is not unique"),
    ] {
        sides.here.fails(
            &format!("SELECT syncunit_add_view('v', $q${query}$q$, 'design', '{{{key}}}')"),
            state,
            text,
        );
    }
    let deep = format!("SELECT {}1{} AS a", "1 + (".repeat(200_000), ")".repeat(200_000));
    assert!(sides.here.try_table(&format!("SELECT syncunit_add_view('v', '{deep}', 'design')")).is_err());
    assert_eq!(sides.here.value("SELECT to_regclass('v')"), "");
    sides.here.fails(
        "CREATE TABLE v (); SELECT syncunit_add_view('v', 'TABLE sale', 'design')",
        "42P07",
        "must be free",
    );
}

#[test]
fn a_view_whose_table_changed_names_it() {
    let mut sides = trade();
    let query = "SELECT s.id, amount, name FROM sale s JOIN shop p ON p.id = s.shop";
    add_view(&mut sides, "v", &format!("{query}; -- the end"), ", 'design', '{id}'");
    sides.here.run("SELECT syncunit_capture()");
    sides.source.run("ALTER TABLE shop DROP memo, ADD phone text");
    sync(&mut sides, "v");
    assert_equals_query(&mut sides, "v", query);
    sides.assert_methods_agree();
    assert_eq!(sides.here.rows("SELECT problem FROM syncunit_check() WHERE severity <> 'info'"), [""; 0]);
    for (change, state, text) in [
        (
            "ALTER TABLE sale ALTER amount TYPE int",
            "55000",
            "table \"public.sale\" of view \"v\" was altered",
        ),
        (
            "ALTER TABLE sale ALTER amount TYPE numeric(6, 1); ALTER TABLE shop RENAME name TO title",
            "55000",
            "Column \"name\" has gone",
        ),
        ("DROP TABLE shop", "42P01", "table \"public.shop\" of view \"v\" does not exist"),
    ] {
        sides.source.run(change);
        sides.here.fails("SELECT syncunit_compare()", state, text);
    }
    sides.here.run("SELECT syncunit_remove_entity('v')");
    assert_eq!(
        sides.source.value("SELECT count(*) FROM pg_namespace WHERE nspname = 'syncunit_capture'"),
        "0"
    );
}

#[test]
fn names_and_types_mean_what_they_do_at_the_source() {
    let mut sides = Sides::new("");
    sides.source.superuser().run("CREATE EXTENSION citext");
    sides.source.run(
        r#"CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE DOMAIN code AS int;
           CREATE TABLE "Pe""ople" ("From" code PRIMARY KEY, mail citext, mood mood); CREATE TABLE list (mail citext, "group" text);
           INSERT INTO "Pe""ople" VALUES (1, 'Ä@b', 'glad'), (2, 'c@d', 'sad'); INSERT INTO list VALUES ('ä@B', 'x')"#,
    );
    let query = r#"SELECT p."From", l.group, mood, '{é}' AS "o'dd" FROM "Pe""ople" p JOIN list l ON l.mail = p.mail WHERE mood > 'sad'"#;
    add_view(&mut sides, "A View", query, ", 'design', '{from}'");
    sides.here.run("SELECT syncunit_capture()");
    sync(&mut sides, "*");
    sides.source.run(r#"INSERT INTO list VALUES ('C@D', 'y'); UPDATE "Pe""ople" SET mood = 'glad'"#);
    sync(&mut sides, "*");
    assert_eq!(sides.here.rows(r#"TABLE "A View" ORDER BY 1"#), ["1|x|glad|{é}", "2|y|glad|{é}"]);
    assert!(last_method(&mut sides, "A View").starts_with("log"));

    let config = sides.here.value("SELECT syncunit_export_config()");
    sides.here.run(&format!(r#"SELECT syncunit_remove_entity('A View'); DROP TABLE "A View"; SELECT syncunit_import_config($c${config}$c$)"#));
    assert_eq!(
        sides.here.value(&format!("SELECT outcome FROM syncunit_import_config($c${config}$c$)")),
        "replaced"
    );
    sync(&mut sides, "*");
    assert_equals_query(&mut sides, r#""A View""#, query);
}

#[test]
fn a_view_that_appends_keeps_each_result_with_its_time() {
    let mut sides = trade();
    add_view(
        &mut sides,
        "v",
        "SELECT shop, count(*) FROM sale WHERE shop < 2 GROUP BY shop",
        ", 'design', append => true",
    );
    add_view(&mut sides, "total", "SELECT count(*) FROM sale", ", 'design', append => true");
    sides.here.run("SELECT syncunit_capture()");
    sync(&mut sides, "*");
    sides.source.run("DELETE FROM sale WHERE shop = 0");
    sides.here.run("BEGIN; SELECT syncunit_sync('*'); SELECT syncunit_sync('v'); COMMIT");
    assert_eq!(
        sides
            .here
            .rows("SELECT dense_rank() OVER (ORDER BY sync_refreshed_at), shop, count FROM v ORDER BY 1, 2"),
        ["1|0|4", "1|1|4", "2|1|4", "3|1|4"]
    );
    assert_eq!(sides.here.rows("SELECT count FROM total ORDER BY sync_refreshed_at"), ["40", "36"]);
}

#[test]
fn what_depends_on_more_than_the_rows_is_not_refreshed_by_parts() {
    let mut sides = trade();
    sides.source.run(
        "CREATE FUNCTION f(int, int) RETURNS int STABLE LANGUAGE sql AS 'SELECT count(*)::int FROM public.shop';
         CREATE OPERATOR <#> (leftarg = int, rightarg = int, function = f)",
    );
    for (n, more) in ["id <#> 1", "f(id, 1)", "date 'Today'", "'now'::timestamptz", "current_date", "now()"]
        .iter()
        .enumerate()
    {
        let why = add_view(
            &mut sides,
            &format!("v{n}"),
            &format!("SELECT id, {more} AS x FROM sale"),
            ", 'design', '{id}'",
        );
        assert!(why.contains("by a full compare"), "{more}: {why}");
    }
    sides.source.run("ALTER FUNCTION f VOLATILE");
    sides.here.fails(
        "SELECT syncunit_add_view('v', 'SELECT id <#> 1 AS x FROM sale', 'design')",
        "42P17",
        "volatile",
    );
}

#[test]
fn an_import_keeps_the_meaning_of_a_query_and_adopts_only_a_table_that_fits() {
    let mut sides = Sides::new("");
    sides.here.run("CREATE SCHEMA ext");
    sides.here.superuser().run("CREATE EXTENSION citext SCHEMA ext");
    sides.here.run(
        "CREATE TABLE job (id int PRIMARY KEY, state ext.citext); INSERT INTO job VALUES (1, 'open'), (2, 'OPEN'), (3, 'done');
         SET search_path = public, ext; SELECT syncunit_add_view('open', $$SELECT id FROM job WHERE state = 'open'$$, key => '{id}');
         RESET search_path; CREATE TEMP TABLE saved AS SELECT syncunit_export_config() AS config;
         SELECT syncunit_remove_entity('open'); SELECT syncunit_import_config(config) FROM saved",
    );
    sides.sync();
    assert_eq!(sides.here.rows("TABLE open ORDER BY 1"), ["1", "2"]);

    sides.here.run("CREATE TABLE daily (id int, sync_refreshed_at date); CREATE TABLE once (id int PRIMARY KEY, sync_refreshed_at timestamptz)");
    for (table, append) in [("job", false), ("daily", true), ("once", true)] {
        let import = format!(
            r#"SELECT syncunit_import_config('{{"version": 1, "entities": [{{"entity": "v", "tables": [
                   {{"table_name": "{table}", "query": "SELECT id FROM job WHERE id < 3", "key": ["id"], "append": {append}}}]}}]}}')"#
        );
        sides.here.fails(&import, "42P07", "could not create the table");
    }
}

#[test]
fn groups_that_ignore_case_and_any_spelling_of_now_are_compared_in_full() {
    let mut sides = Sides::new("");
    sides.source.superuser().run("CREATE EXTENSION citext");
    sides.source.run("CREATE TABLE gift (id int PRIMARY KEY, mail citext NOT NULL, n int, due date); INSERT INTO gift VALUES (1, 'Ann', 10)");
    let why = add_view(&mut sides, "due", "SELECT id FROM gift WHERE due > 'now()'", ", 'design', '{id}'");
    assert!(why.contains("may read the time"), "{why}");
    let why =
        add_view(&mut sides, "paid", "SELECT id FROM gift WHERE mail = 'pay_now'", ", 'design', '{id}'");
    assert!(!why.contains("time"), "{why}");
    add_view(&mut sides, "total", "SELECT mail, sum(n) FROM gift GROUP BY 1", ", 'design'");
    sides.here.run("SELECT syncunit_capture()");
    (0..2).for_each(|_| sync(&mut sides, "*"));
    sides.source.run("INSERT INTO gift VALUES (2, 'ann', 100)");
    sync(&mut sides, "*");
    assert_eq!(sides.here.value("SELECT lower(mail), sum FROM total"), "ann|110");
}
