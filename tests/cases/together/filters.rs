//! Filters with sketches.

use syncunit_tests::Sides;

use super::{NONE, Oracle, sorted};

const ORDERS: &str = "
    CREATE TABLE head (id int PRIMARY KEY, state text, due timestamptz, hits int);
    CREATE TABLE line (id int REFERENCES head, n int, amount int, PRIMARY KEY (id, n));
    CREATE TABLE tag (id int REFERENCES head, word text);
    INSERT INTO head SELECT n, (ARRAY['open', 'done', NULL])[1 + n % 3], '2026-01-01 00:00Z'::timestamptz + n * interval '1 hour', 0 FROM generate_series(1, 300) n;
    INSERT INTO line SELECT id, n, n FROM head, generate_series(1, 2) n;
    INSERT INTO tag SELECT id, 'same' FROM line";

fn orders() -> Option<Sides> {
    let mut sides = Sides::new(ORDERS);
    sides.here.run("SELECT syncunit_add_entity('head', 'design', children => '{line, tag}')");
    sides.source.has("sketches", "pg_extension WHERE extname = 'syncunit'").then_some(sides)
}

/// Compares by sketches alone, and applies all of it.
#[track_caller]
fn sketch(sides: &mut Sides) {
    sides.here.run("SELECT syncunit_apply(array_agg(unit_id)) FROM syncunit_compare(method => 'sketch')");
    let others = "SELECT table_name, why FROM syncunit.run_table WHERE run_id = syncunit_last_run() AND method <> 'sketch'";
    assert_eq!(sides.here.rows(others), NONE);
}

fn rows_where(head: &str, line: &str) -> String {
    format!(
        "SELECT id, state, extract(epoch FROM due)::int8 FROM head WHERE {head};
         SELECT line.* FROM line JOIN head USING (id) WHERE {line}; SELECT tag.* FROM tag JOIN head USING (id) WHERE {head}"
    )
}

#[test]
fn a_sketch_sees_rows_enter_and_leave_a_filter_and_none_outside_it() {
    let Some(mut sides) = orders() else { return };
    sides.here.run(
        "SELECT syncunit_set_table('head', 'head', filter => $$state = 'open'$$), syncunit_set_table('head', 'line', filter => 'amount < 100');
         DELETE FROM tag WHERE id IN (1, 2); DELETE FROM line WHERE id IN (1, 2); DELETE FROM head WHERE id IN (1, 2);
         UPDATE line SET amount = 7 WHERE id IN (4, 5, 12); INSERT INTO line VALUES (15, 3, 500)",
    );
    sides.source.run(
        "UPDATE head SET state = 'open' WHERE id IN (1, 2); UPDATE head SET state = 'done' WHERE id = 3; UPDATE head SET state = NULL WHERE id = 6;
         UPDATE line SET amount = 100 WHERE (id, n) = (9, 1); INSERT INTO tag VALUES (9, 'same'), (7, 'outside'); UPDATE head SET due = NULL WHERE id IN (8, 18)",
    );
    let outside =
        rows_where("state IS DISTINCT FROM 'open'", "(state = 'open' AND amount < 100) IS NOT TRUE");
    let before = sorted(&mut sides.here, &outside);
    sketch(&mut sides);
    Oracle::same(&rows_where("state = 'open'", "state = 'open' AND amount < 100")).assert(&mut sides);
    assert_eq!(sorted(&mut sides.here, &outside), before);

    // Its key is taken here by a row outside the filter.
    sides.source.run("UPDATE head SET state = 'open' WHERE id = 10");
    let units = "SELECT key ->> 'id', change, status FROM syncunit_compare(method => 'sketch')";
    assert_eq!(sides.here.rows(units), ["10|insert|blocked"]);
}

#[test]
fn a_sketch_takes_a_filter_on_a_time_or_an_ignored_column_as_the_merge_does() {
    let Some(mut sides) = orders() else { return };
    let name = sides.source.name.clone();
    sides
        .source
        .run(&format!("ALTER DATABASE {name} SET TimeZone = 'Pacific/Auckland'; UPDATE line SET amount = 0"));
    sides.here.run(
        "SET TimeZone = 'America/Lima'; SELECT syncunit_set_table('head', 'head', filter => $$due::date = '2026-01-02' AND hits = 0$$, ignore => '{hits}')",
    );
    sides.source.run("UPDATE head SET hits = 1 WHERE id = 30");
    sketch(&mut sides);
    assert_eq!(sides.here.value("SELECT min(id), max(id), count(*) FROM line WHERE amount = 0"), "29|52|46");
    assert_eq!(sides.here.value("SELECT count(*) FROM head"), "299");
}

#[test]
fn a_subquery_reads_this_database_also_under_a_mapping_or_a_local_id() {
    for filter in [
        "n IN (SELECT id FROM ok)",
        "EXISTS (WITH o AS (TABLE ok) SELECT FROM o WHERE o.id = t.n)",
        "is_ok(n)",
    ] {
        let mut sides = super::bare();
        sides.both(
            "CREATE TABLE t (id int PRIMARY KEY, code text NOT NULL UNIQUE, n int); CREATE TABLE ok (id int)",
        );
        sides.source.run("INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2); INSERT INTO ok VALUES (2)");
        sides.here.run(
            "INSERT INTO ok VALUES (1);
             CREATE FUNCTION is_ok(int) RETURNS bool STABLE LANGUAGE sql AS 'SELECT $1 IN (TABLE public.ok)'",
        );
        sides.here.run(&format!(
            "CREATE FUNCTION up(text) RETURNS text IMMUTABLE RETURN upper($1);
             SELECT syncunit_add_entity('t', 'design'); SELECT syncunit_set_table('t', 't', filter => '{filter}')"
        ));
        for call in [
            "map_column('t', 't', 'code', 'up(code)')",
            "set_table('t', 't', key => '{code}', local_id => 'id')",
        ] {
            sides.here.run(&format!("TRUNCATE t; SELECT syncunit_{call}"));
            sides.sync();
            assert_eq!(sides.here.value("SELECT code FROM t"), "A", "{filter}");
        }
    }
}
