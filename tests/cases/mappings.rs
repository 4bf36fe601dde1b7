//! Columns that come from formulas and dictionaries, and rows that a source filter picks.

use syncunit_tests::Sides;

const METHODS: [&str; 3] = ["merge", "checksum", "sketch"];

/// A dealer's `stock` and our `car`, with `rows` cars at the source.
fn cars(rows: u32) -> Sides {
    let mut sides = Sides::new("");
    sides.source.run(&format!(
        "CREATE TYPE tone AS ENUM ('Light red', 'Navy', 'Mint');
         CREATE TABLE stock (\"No\" int PRIMARY KEY, model text, power_hp int, paint tone, built text, sold bool DEFAULT false);
         INSERT INTO stock SELECT n, 'm' || n, 100 + n % 7, (enum_range(NULL::tone))[1 + n % 2], '2020' FROM generate_series(1, {rows}) n"));
    sides.here.run(
        "CREATE TYPE colour AS ENUM ('Red', 'Blue', 'Green');
         CREATE TABLE car (id int PRIMARY KEY, model varchar(8), power_kw numeric(4, 1), colour colour, year smallint, hits int DEFAULT 5);
         SELECT syncunit_add_entity('car', 'design', source_table => 'stock', ignore => '{hits}');
         SELECT syncunit_map_column('car', 'car', 'id', 'no');
         SELECT syncunit_map_column('car', 'car', 'power_kw', '0.736 * power_hp');
         SELECT syncunit_map_column('car', 'car', 'year', 'built');
         SELECT syncunit_map_column('car', 'car', 'colour', 'paint', 'colours');
         SELECT syncunit_set_table('car', 'car', source_filter => 'NOT sold');
         SELECT syncunit_map_value('colours', 'Light red', 'Red'), syncunit_map_value('Colours', 'Navy', 'Blue')");
    sides
}

/// The same mapping, written by hand.
#[track_caller]
fn assert_follows(sides: &mut Sides) {
    let expected = sides.source.rows(
        "SELECT \"No\", model, round(0.736 * power_hp, 1), CASE paint WHEN 'Light red' THEN 'Red' WHEN 'Navy' THEN 'Blue' END, built
         FROM stock WHERE NOT sold ORDER BY 1");
    assert_eq!(sides.here.rows("SELECT id, model, power_kw, colour, year FROM car ORDER BY 1"), expected);
    assert_eq!(sides.here.rows("SELECT key FROM syncunit_compare()"), [""; 0]);
}

fn changes_by(sides: &mut Sides, method: &str) -> Vec<String> {
    let method = if method == "sketch" && sides.source.version() < 14 { "merge" } else { method };
    sides.here.run(&format!("SELECT syncunit_compare(method => '{method}')"));
    sides.changes()
}

fn method_used(sides: &mut Sides) -> String {
    sides.here.value("SELECT method, why FROM syncunit.run_table WHERE run_id = syncunit_last_run()")
}

#[test]
fn mapped_columns_converge_and_keep_the_fast_methods() {
    let mut sides = cars(3000);
    sides.sync();
    assert_follows(&mut sides);
    sides.here.run("UPDATE car SET hits = 9 WHERE id = 2; ANALYZE");
    sides.source.run(
        "UPDATE stock SET power_hp = 200 WHERE \"No\" = 2; UPDATE stock SET sold = true WHERE \"No\" = 3;
         UPDATE stock SET paint = NULL WHERE \"No\" = 4; INSERT INTO stock VALUES (9000, 'new', 1, 'Navy', NULL); ANALYZE");
    for method in METHODS {
        assert_eq!(
            changes_by(&mut sides, method),
            ["car update 2", "car delete 3", "car update 4", "car insert 9000"]
        );
        assert!(sides.source.version() < 14 || method_used(&mut sides) == format!("{method}|asked for"));
    }
    let before = sides.here.rows("TABLE car ORDER BY 1");
    let apply = sides.here.value("SELECT apply_id FROM syncunit_sync('car')");
    assert_follows(&mut sides);
    assert_eq!(sides.here.rows("SELECT hits FROM car WHERE id IN (2, 9000) ORDER BY id"), ["9", "5"]);
    sides.here.run(&format!("SELECT syncunit_undo({apply})"));
    assert_eq!(sides.here.rows("TABLE car ORDER BY 1"), before);
    let units = sides.compare();
    sides.here.fails(&format!("SELECT syncunit_script({units}, reverse => true)"), "0A000", "no inverse");
}

#[test]
fn a_value_without_an_entry_blocks_its_row_alone() {
    let mut sides = cars(200);
    sides.sync();
    // Row 2 has just what a failed look-up gives.
    sides.here.run("UPDATE car SET colour = NULL WHERE id = 2");
    sides.source.run(
        "UPDATE stock SET paint = 'Mint' WHERE \"No\" IN (1, 2); UPDATE stock SET model = 'x' WHERE \"No\" = 3;
         INSERT INTO stock VALUES (900, 'new', 1, 'Mint', NULL)");
    for filter in ["", "colour IS NULL OR colour <> ''Green''", "colour <> ''Green''"] {
        sides.here.run(&format!("SELECT syncunit_set_table('car', 'car', filter => '{filter}')"));
        for method in METHODS {
            let second =
                if filter.starts_with("colour <>") { "car insert 2 blocked" } else { "car update 2 blocked" };
            sides.let_source_win();
            assert_eq!(
                changes_by(&mut sides, method),
                ["car update 1 blocked", second, "car update 3", "car insert 900 blocked"]
            );
        }
    }
    assert_eq!(
        sides.here.value("SELECT reason FROM syncunit_compare('car', '{\"id\": 1}')"),
        "car (1) cannot be mapped: dictionary \"colours\" has no entry for 'Mint' in column \"colour\""
    );
    sides.here.run("SELECT syncunit_set_table('car', 'car', filter => '')");
    let units = sides.compare();
    sides.here.fails(
        &format!("SELECT syncunit_apply({units}, on_blocked => 'cascade', on_stale => 'overwrite')"),
        "23000",
        "no entry for 'Mint'",
    );
    assert_eq!(sides.here.value("SELECT updates, skipped, error FROM syncunit_sync('car')"), "1|3|");
    assert_eq!(sides.here.value("SELECT status FROM syncunit_verify()"), "different");

    // An entry may say NULL, and may come by COPY.
    sides.here.psql(&[], "COPY syncunit.dictionary FROM STDIN (FORMAT csv);\ncolours,Mint,\n\\.\n");
    sides.sync();
    assert_follows(&mut sides);
}

#[test]
fn a_key_without_an_entry_is_not_taken_for_a_delete() {
    // Under the second collation the source's order is of no use, and without a key there is none.
    for (key, collate) in [
        (", PRIMARY KEY (shelf, kind)", ""),
        (", PRIMARY KEY (shelf, kind)", "COLLATE \"en-x-icu\""),
        ("", ""),
    ] {
        if !collate.is_empty() && !Sides::have_icu() {
            continue;
        }
        let mut sides = Sides::new("");
        sides.source.run(
            "CREATE TABLE t (shelf text, kind text, n int);
             INSERT INTO t VALUES ('a', 'x', 1), ('a', 'y', 2), ('a', 'z', 3), ('B', 'x', 4), ('c', 'x', 5)",
        );
        sides.here.run(&format!(
            "CREATE TABLE t (shelf text {collate}, kind text, n int{key});
             SELECT syncunit_add_entity('t', 'design'); SELECT syncunit_map_column('t', 't', 'kind', dictionary => 'kinds');
             INSERT INTO syncunit.dictionary VALUES ('kinds', 'x', 'X'), ('kinds', 'y', 'Y'), ('kinds', 'z', 'Z')"));
        sides.sync();
        sides.here.run("DELETE FROM syncunit.dictionary WHERE source_value <> 'x'");
        sides.source.run("DELETE FROM t WHERE shelf = 'c'");
        for method in METHODS {
            let changes = changes_by(&mut sides, method);
            let ready: Vec<_> = changes.iter().filter(|change| !change.ends_with("blocked")).collect();
            assert_eq!((changes.len(), ready.len()), (5, usize::from(!key.is_empty())), "{changes:?}");
        }
        if !key.is_empty() {
            let asked = sides.here.value(
                "SELECT change, reason FROM syncunit_compare('t', '{\"shelf\": \"a\", \"kind\": \"Y\"}')",
            );
            assert!(
                asked.starts_with("delete|t (a, Y) may be a source row that cannot be mapped: dictionary"),
                "{asked}"
            );
        }
        sides.here.run("SELECT syncunit_sync('t')");
        assert_eq!(
            sides.here.value("SELECT string_agg(kind, '' ORDER BY n) FROM t WHERE shelf = 'a'"),
            "XYZ"
        );
    }
}

#[test]
fn a_function_of_this_database_brings_the_rows_here() {
    let mut sides = cars(500);
    sides.here.run(
        "CREATE FUNCTION kw(hp int) RETURNS numeric IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN hp * 0.736; END';
         SELECT syncunit_map_column('car', 'car', 'power_kw', 'kw(power_hp)')");
    sides.source.run("UPDATE stock SET sold = true WHERE \"No\" = 3");
    sides.sync();
    assert_follows(&mut sides);
    assert_eq!(method_used(&mut sides), "merge|its mapping runs here");
}

#[test]
fn a_dictionary_may_hold_what_the_source_cannot_spell() {
    let mut sides = Sides::with_options("ENCODING 'LATIN1' LOCALE 'C'", "");
    sides.both("CREATE TABLE t (id int PRIMARY KEY, v text)");
    sides.source.run("INSERT INTO t VALUES (1, 'grün'), (2, $$it's \\ \"{x}\"$$)");
    sides.here.run(
        "SELECT syncunit_add_entity('t', 'design'); SELECT syncunit_map_column('t', 't', 'v', dictionary => $$o'clock$$);
         SELECT syncunit_map_value($$o'clock$$, 'grün', '緑'), syncunit_map_value($$o'clock$$, $$it's \\ \"{x}\"$$, $$'); --$$)");
    sides.sync();
    assert_eq!(sides.here.rows("SELECT v FROM t ORDER BY id"), ["緑", "'); --"]);
}

#[test]
fn a_formula_that_fails_is_named_with_its_row() {
    let mut sides = cars(300);
    sides.here.run("SELECT syncunit_map_column('car', 'car', 'power_kw', '1000 / power_hp')");
    sides.source.run("UPDATE stock SET power_hp = 0 WHERE \"No\" = 250");
    sides.refuses("22012", "the mapping of column \"power_kw\" of table car in entity \"car\" failed");
    sides.refuses("22012", "(No, power_hp)=(250, 0)");
    // A row that the source filter leaves out is never computed, whatever else looks at the column.
    sides.source.run("UPDATE stock SET sold = true WHERE \"No\" = 250");
    sides.here.run("SELECT syncunit_set_table('car', 'car', source_filter => 'md5(md5(sold::text)) = md5(md5(''false''))', filter => 'power_kw > 0')");
    sides.sync();

    sides.source.run("UPDATE stock SET model = 'much too long' WHERE \"No\" = 7");
    sides.here.run("SELECT syncunit_map_column('car', 'car', 'model', 'upper(model)')");
    sides.blocks("in column \"model\" would be cut or rounded");
}

#[test]
fn a_mapping_follows_a_rename_here_and_can_be_removed() {
    let mut sides = cars(5);
    sides.here.run("SELECT syncunit_map_column('car', 'car', 'model', dictionary => 'models'); ALTER TABLE car RENAME model TO name");
    assert_eq!(
        sides.here.value(
            "SELECT count(*) FROM syncunit_compare() WHERE reason ~ 'no entry for ''m.'' in column \"name\"'"
        ),
        "5"
    );
    sides.here.run("ALTER TABLE car DROP name");
    sides.here.fails("SELECT syncunit_compare()", "42703", "was dropped");
    sides.here.run("SELECT syncunit_map_column('car', 'car', 'name', '')");
    sides.sync();
}

#[test]
fn the_monitor_finds_what_would_go_wrong() {
    let mut sides = cars(20);
    let problems = |sides: &mut Sides| {
        sides.here.rows("SELECT severity || ': ' || problem FROM syncunit_check() WHERE severity <> 'info'")
    };
    assert_eq!(problems(&mut sides), [""; 0]);
    sides.source.run(
        "UPDATE stock SET built = '70000' WHERE \"No\" IN (1, 2); UPDATE stock SET built = 'old' WHERE \"No\" = 3;
         UPDATE stock SET model = 'much too long' WHERE \"No\" = 4; UPDATE stock SET paint = 'Mint' WHERE \"No\" > 17");
    sides.here.run("SELECT syncunit_map_value('colours', 'Navy', 'Bleu')");
    let found = problems(&mut sides);
    let expected = [
        "cut or rounded to character varying(8)",
        "enum public.colour: \"Bleu\"",
        "\"70000\" is out of range",
        "smallint: \"old\"",
        "no entry for 'Mint' in column \"colour\", which blocks 3 rows",
    ];
    assert!(
        found.len() == 5 && found.iter().zip(expected).all(|(found, expected)| found.contains(expected)),
        "{found:#?}"
    );

    sides.source.run("UPDATE stock SET built = '2020', model = nullif(\"No\", 5), paint = 'Light red'");
    sides.here.run(
        "ALTER TABLE car ADD CONSTRAINT strong CHECK (power_kw > 74), ALTER model SET NOT NULL;
         SELECT syncunit_map_column('car', 'car', 'id', 'least(\"No\", 19)')",
    );
    assert_eq!(
        problems(&mut sides),
        [
            "error: the mapping sends several source keys to one, for 1 row here: (No)=(19) and (No)=(20) both become (19)",
            "error: 2 rows would break CHECK constraint \"strong\": one is (14)",
            "error: 1 row would break the NOT NULL of column \"model\": one is (5)",
        ]
    );
    sides.refuses("23505", "(19)");
}

#[test]
fn the_monitor_notices_new_columns_and_its_hints_can_be_run() {
    let mut sides = cars(4);
    sides.sync();
    sides.here.run("ALTER TABLE car ADD mileage_km int; DELETE FROM syncunit.dictionary WHERE value = 'Red'; SELECT syncunit_map_value('colours', 'light-red', 'Red')");
    sides
        .source
        .run("ALTER TABLE stock ADD mileage int DEFAULT 7, ADD \"Owner's\" text, ALTER power_hp TYPE bigint");
    let found = sides.here.rows("SELECT problem FROM syncunit_check() WHERE problem ~ 'have changed'");
    assert_eq!(
        found,
        [
            "the columns here have changed since the mapping was set: \"mileage_km\" is new",
            "the columns at the source have changed since the mapping was set: \"Owner's\" is new, \"mileage\" is new, \"power_hp\" was integer and is bigint",
        ]
    );
    let hints = sides.here.rows("SELECT hint FROM syncunit_check() WHERE hint ~ '^SELECT'");
    assert_eq!(hints.len(), 3);
    hints.iter().for_each(|hint| sides.here.run(hint));
    assert_eq!(sides.here.rows("SELECT problem FROM syncunit_check() WHERE severity <> 'info'"), [""; 0]);
    sides.sync();
    assert_follows(&mut sides);
    assert_eq!(sides.here.value("SELECT DISTINCT mileage_km FROM car"), "7");

    // Each of two broken mappings can be mended while the other is broken.
    sides.source.run("ALTER TABLE stock RENAME power_hp TO power_ps; ALTER TABLE stock RENAME built TO made");
    sides.here.fails(
        "SELECT syncunit_compare()",
        "42703",
        "the mapping of column \"power_kw\" of table car in entity \"car\" is invalid",
    );
    assert_eq!(
        sides.here.value("SELECT hint FROM syncunit_check() WHERE severity = 'error'"),
        "Did you mean \"power_ps\"?"
    );
    sides.here.run("SELECT syncunit_map_column('car', 'car', 'year', 'made'); SELECT syncunit_map_column('car', 'car', 'power_kw', '0.736 * power_ps')");
    assert_eq!(sides.compare(), "'{}'::bigint[]");
}

#[test]
fn a_dictionary_in_use_is_its_entitys_owners() {
    let mut sides = cars(2);
    let mut other = sides.new_role("other");
    sides.here.superuser().run(&format!("SELECT syncunit_grant('{}')", other.role));
    other.run("SELECT syncunit_map_value('theirs', 'a', 'b')");
    for statement in [
        "SELECT syncunit_map_value('colours', 'Navy', 'Red')",
        "INSERT INTO syncunit.dictionary VALUES ('colours', 'Mint', 'Red')",
        "UPDATE syncunit.dictionary SET dictionary = 'colours' WHERE dictionary = 'theirs'",
        "UPDATE syncunit.dictionary SET dictionary = 'theirs'",
        "DELETE FROM syncunit.dictionary",
    ] {
        other.fails(statement, "42501", "dictionary \"colours\"");
    }
    sides.here.superuser().run(&format!("SELECT syncunit_grant('{}', 'read')", other.role));
    assert!(other.try_table("TABLE syncunit.dictionary").is_err());
    sides.sync();
}

#[test]
fn a_set_up_travels_as_json() {
    let mut sides = cars(10);
    sides.here.run(
        "CREATE TABLE note (car int, text text); SELECT syncunit_add_reference('note', '{car}', 'car');
         SELECT syncunit_set_entity('car', label => 'model', warnings => 'enforce');
         SELECT syncunit_set_table('car', 'car', filter => 'id > 0', insert_only => '{year}', sequences => false)");
    let config = sides.here.value("SELECT syncunit_export_config('car')");
    assert!(!config.contains(&syncunit_tests::Server::password()));
    let import = |config: &str| format!("SELECT * FROM syncunit_import_config($json${config}$json$)");

    sides.here.run("SELECT syncunit_remove_reference('note', '{car}', 'car'); SELECT syncunit_remove_entity('car'); DELETE FROM syncunit.dictionary");
    for (from, to, state, text) in [
        ("\"version\": 1", "\"version\": 2", "0A000", "version 2"),
        ("\"sequences\"", "\"sequence\"", "22023", "entities[0].tables[0].sequence: unknown field"),
        ("0.736 *", "random() *", "42P17", "volatile"),
        ("0.736 *", "1); DROP TABLE note; SELECT (1 *", "42601", "power_kw"),
        ("public.car", "public.cars", "42P01", "cars"),
    ] {
        assert!(config.contains(from), "{config}");
        sides.here.fails(&import(&config.replace(from, to)), state, text);
    }
    assert_eq!(
        sides.here.value("SELECT (SELECT count(*) FROM syncunit.entity), count(*) FROM syncunit.dictionary"),
        "0|0"
    );
    assert_eq!(sides.here.value(&import(&config)), "car|added");
    assert_eq!(sides.here.value("SELECT syncunit_export_config()"), config);
    let apply = sides.here.value("SELECT apply_id FROM syncunit_sync('car')");
    assert_follows(&mut sides);

    // Importing again takes back what was changed since, and keeps the runs.
    sides.here.run("SELECT syncunit_map_column('car', 'car', 'model', 'upper(model)'); SELECT syncunit_set_table('car', 'car', deletes => false)");
    assert_eq!(sides.here.value(&import(&config)), "car|replaced");
    assert_eq!(sides.here.value("SELECT syncunit_export_config()"), config);
    assert_eq!(sides.here.value(&format!("SELECT sum(deletes) FROM syncunit_undo({apply})")), "10");
}

#[test]
fn children_follow_a_source_filter() {
    let mut sides = Sides::new(
        "CREATE TABLE o (no int PRIMARY KEY, sold boolean); CREATE TABLE line (no int REFERENCES o, n int, PRIMARY KEY (no, n))",
    );
    sides
        .source
        .run("INSERT INTO o VALUES (1, false), (2, false), (3, true); INSERT INTO line SELECT no, 1 FROM o");
    sides.register_all();
    sides.here.run("SELECT syncunit_set_table('o', 'o', source_filter => 'NOT sold')");
    sides.sync();
    sides.source.run("UPDATE o SET sold = true WHERE no = 2");
    sides.assert_methods_agree();
    sides.sync();
    assert_eq!(sides.here.rows("TABLE line"), ["1|1"]);
}

#[test]
fn a_changed_dictionary_reaches_rows_whose_version_stands_still() {
    let mut sides = Sides::new(
        "CREATE TABLE t (id int PRIMARY KEY, c text, v int, pad text);
         INSERT INTO t SELECT n, 'a', 1, repeat('x', 600) FROM generate_series(1, 2000) n; ANALYZE t",
    );
    sides.source.superuser().run("DROP EXTENSION IF EXISTS syncunit");
    sides.register_all();
    sides.here.run(
        "SELECT syncunit_set_table('t', 't', version_column => 'v'), syncunit_map_value('d', 'a', 'b');
         SELECT syncunit_map_column('t', 't', 'c', dictionary => 'd')",
    );
    sides.let_source_win();
    assert_eq!(sides.here.value("SELECT updates FROM syncunit_sync('t')"), "2000");
}

#[test]
fn files_as_people_write_them_are_read_right_or_refused() {
    let mut sides = Sides::new("CREATE TABLE t (id int PRIMARY KEY, hits int); INSERT INTO t VALUES (1, 0)");
    sides.here.run("UPDATE t SET hits = 500");
    let import = |entity: &str| {
        format!(
            r#"SELECT syncunit_import_config('{{"version": 1, "entities": [{{"entity": "t", "source": "design", {entity}}}]}}')"#
        )
    };
    sides.here.run(&import(r#""ignore": [" HITS "], "tables": [{"table_name": "t"}]"#));
    sides.assert_in_sync();
    for (entity, state, text) in [
        (r#""ignore": ["hats"], "tables": [{"table_name": "t"}]"#, "42703", "Did you mean \"hits\""),
        (
            r#""tables": [{"table_name": "t", "deletes": false}, {"table_name": "public.t"}]"#,
            "22023",
            "a table twice",
        ),
        (r#""tables": [{"table_name": "t", "mappings": {"hits": {}}}]"#, "22023", "has neither"),
        (r#""tables": [{"table_name": "t", "mappings": {"hits": "id"}}]"#, "22023", "expected an object"),
    ] {
        sides.here.fails(&import(entity), state, text);
    }
    for name in ["\u{feff}colours", "colours ", "dictionary"] {
        sides.here.fails(
            &format!("INSERT INTO syncunit.dictionary VALUES ('{name}', 'a', 'b')"),
            "22023",
            "invalid name",
        );
    }
}

#[test]
fn a_formula_never_matches_a_composite_s_fields_by_position() {
    let mut sides = Sides::new("");
    sides.source.run("CREATE TYPE p AS (y int, x int); CREATE TABLE t (id int PRIMARY KEY, c p, old p)");
    sides.here.run("CREATE TYPE p AS (x int, y int); CREATE TABLE t (id int PRIMARY KEY, c p)");
    sides.register_all();
    sides.here.fails("SELECT syncunit_map_column('t', 't', 'c', 'coalesce(c, old)')", "42804", "by position");
}
