//! Capture with mappings, filters and local ids.

use super::Write::{Here, There};
use super::{Oracle, bare, capture, each_way, sync};
use crate::capture::gaps;

#[test]
fn every_column_that_a_mapping_reads_is_captured() {
    each_way(|sides, via| {
        sides.source.run(
            "CREATE TABLE stock (lot int, no int, hp int, factor numeric, paint text, sold bool, memo text, PRIMARY KEY (lot, no));
             CREATE TABLE extra (lot int, no int, what text, cents int, PRIMARY KEY (lot, no, what));
             INSERT INTO stock SELECT 1, n, 100, 0.7, 'navy', n = 4 FROM generate_series(1, 4) n;
             INSERT INTO extra SELECT lot, no, 'roof', 150 FROM stock",
        );
        sides.here.run(
            "CREATE TABLE car (id int PRIMARY KEY, kw int, colour text, memo text);
             CREATE TABLE fitting (id int REFERENCES car, name text, price numeric(6, 2), PRIMARY KEY (id, name));
             SELECT syncunit_add_entity('car', 'design', source_table => 'stock');
             SELECT syncunit_map_value('colours', 'navy', 'blue'), syncunit_map_value('colours', 'rose', 'red');
             SELECT syncunit_map_column('car', 'car', 'id', 'lot * 100 + no'), syncunit_map_column('car', 'car', 'kw', 'hp * factor'),
                    syncunit_map_column('car', 'car', 'colour', 'paint', 'colours'), syncunit_set_table('car', 'car', source_filter => 'NOT sold');
             SELECT syncunit_set_table('car', 'fitting', source_table => 'extra');
             SELECT syncunit_map_column('car', 'fitting', 'id', 'lot * 100 + no'), syncunit_map_column('car', 'fitting', 'name', 'upper(what)'),
                    syncunit_map_column('car', 'fitting', 'price', 'cents / 100.0');
             SELECT syncunit_set_table('car', 'car', filter => 'kw < 500')",
        );
        capture(sides, via);
        let oracle = Oracle(
            "SELECT lot * 100 + no, (hp * factor)::int, CASE paint WHEN 'navy' THEN 'blue' WHEN 'rose' THEN 'red' END, memo,
                    upper(what), round(cents / 100.0, 2)
             FROM stock LEFT JOIN extra USING (lot, no) WHERE NOT sold AND hp * factor < 500",
            "SELECT id, kw, colour, memo, name, price FROM car LEFT JOIN fitting USING (id)",
        );
        oracle.assert_by_log(
            sides,
            &[
                There("UPDATE stock SET factor = 2 WHERE no = 1; UPDATE stock SET paint = 'rose' WHERE no = 2; UPDATE extra SET cents = 5 WHERE no = 3"),
                There("UPDATE stock SET hp = 900 WHERE no = 1; UPDATE stock SET sold = NULL WHERE no = 2; UPDATE stock SET sold = false WHERE no = 4"),
                There("UPDATE stock SET hp = 10, sold = false"),
                // The first gets another key there, and keeps its key here.
                There("UPDATE stock SET lot = 0, no = 101, memo = 'moved' WHERE no = 1; UPDATE extra SET lot = 0, no = 101, what = 'Roof' WHERE no = 1;
                       UPDATE stock SET lot = 2 WHERE no = 2; UPDATE extra SET lot = 2 WHERE no = 2"),
                Here("DELETE FROM fitting WHERE id = 103; UPDATE car SET colour = 'pink' WHERE id = 104; INSERT INTO car VALUES (7, 7)"),
            ],
        );

        // The twin of a row that was not written.
        sides.source.run("INSERT INTO stock VALUES (0, 103, 1, 1, 'navy', false)");
        for _ in 0..2 {
            assert!(sides.here.value("SELECT error FROM syncunit_sync('car')").contains("103"));
        }
    });
}

#[test]
fn a_key_without_an_entry_stays_blocked_under_capture() {
    let mut sides = bare();
    sides.both("CREATE TABLE land (code text PRIMARY KEY, people int)");
    sides.source.run("INSERT INTO land VALUES ('N', 5), ('S', 10)");
    sides.register_all();
    sides.here.run(
        "INSERT INTO syncunit.dictionary VALUES ('iso', 'N', 'no'), ('iso', 'S', 'se');
         SELECT syncunit_map_column('land', 'land', 'code', dictionary => 'iso')",
    );
    capture(&mut sides, "trigger");
    let statuses = "SELECT change, status FROM syncunit_compare() ORDER BY 1";
    sides.source.run("INSERT INTO land VALUES ('Norge', 6)");
    for _ in 0..2 {
        assert_eq!(sides.here.rows(statuses), ["insert|blocked"]);
    }
    sides.source.run("DELETE FROM land WHERE code = 'N'");
    for _ in 0..2 {
        assert_eq!(sides.here.rows(statuses), ["delete|blocked", "insert|blocked"]);
    }
    sides.here.run("SELECT syncunit_map_value('iso', 'Norge', 'no')");
    sync(&mut sides.here);
    assert_eq!(sides.here.rows("TABLE land ORDER BY 1"), ["no|6", "se|10"]);
}

#[test]
fn a_mapping_that_is_set_under_capture_reads_columns_that_were_screened_out() {
    let mut sides = bare();
    sides.both("CREATE TABLE t (id int PRIMARY KEY, v int)");
    sides.source.run(
        "ALTER TABLE t ADD w int, ADD hidden bool; INSERT INTO t VALUES (1, 1, 10, false), (2, 2, 20, false)",
    );
    sides.register_all();
    capture(&mut sides, "trigger");
    sides.source.run("UPDATE t SET w = w + 1");
    sides.here.run("SELECT syncunit_map_column('t', 't', 'v', 'v + w'), syncunit_set_table('t', 't', source_filter => 'NOT hidden')");
    sync(&mut sides.here);
    let oracle = Oracle("SELECT id, v + w FROM t WHERE NOT hidden", "TABLE t");
    oracle.assert(&mut sides);
    oracle.assert_by_log(
        &mut sides,
        &[There("UPDATE t SET w = 0 WHERE id = 1; UPDATE t SET hidden = true WHERE id = 2")],
    );

    // A function of this database takes the mapping off the source, and the log with it.
    sides.here.run(
        "CREATE FUNCTION twice(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 2 * $1';
         SELECT syncunit_map_column('t', 't', 'v', 'twice(w)'), syncunit_set_table('t', 't', source_filter => '')",
    );
    sync(&mut sides.here);
    sides.source.run("UPDATE t SET w = w + 1");
    sync(&mut sides.here);
    Oracle("SELECT id, 2 * w FROM t", "TABLE t").assert(&mut sides);
    assert_eq!(gaps(&mut sides), ["its mapping runs here"]);
}

#[test]
fn grandchildren_follow_a_filter_by_a_link_that_is_not_their_parents_key() {
    let mut sides = bare();
    sides.both(
        "CREATE TABLE a (id int PRIMARY KEY, code text UNIQUE, live bool);
         CREATE TABLE b (id int PRIMARY KEY, code text REFERENCES a (code) DEFERRABLE INITIALLY DEFERRED);
         CREATE TABLE c (id int PRIMARY KEY, b int REFERENCES b, v int)",
    );
    sides.source.run(
        "INSERT INTO a VALUES (1, 'x', true), (2, 'y', false); INSERT INTO b VALUES (1, 'x'), (2, 'y'), (3, 'y');
         INSERT INTO c SELECT id, id, id FROM b",
    );
    sides.here.run("SELECT syncunit_add_entity('a', 'design', children => '{b, c}'); SELECT syncunit_set_table('a', 'a', filter => 'live')");
    capture(&mut sides, "trigger");
    let all = "SELECT a.id, code, b.id, c.id, v FROM a LEFT JOIN b USING (code) LEFT JOIN c ON c.b = b.id";
    Oracle(&format!("{all} WHERE live"), all).assert_by_log(
        &mut sides,
        &[
            There("UPDATE b SET code = 'x' WHERE id = 3"),
            There("UPDATE a SET live = NOT live"),
            // The parents trade their children, none of which is written.
            There("UPDATE a SET code = 'z' WHERE id = 1; UPDATE a SET code = 'x' WHERE id = 2; UPDATE a SET code = 'y' WHERE id = 1"),
            There("UPDATE c SET b = 2 WHERE id = 1"),
        ],
    );
}

#[test]
fn references_follow_a_local_id_that_changes_under_capture() {
    let mut sides = bare();
    sides.both(
        "CREATE TABLE make (id serial PRIMARY KEY, code text NOT NULL UNIQUE);
         CREATE TABLE model (name text PRIMARY KEY, make int REFERENCES make, seats int)",
    );
    sides.source.run("INSERT INTO make VALUES (7, 'VW'), (8, 'Fiat'); INSERT INTO model VALUES ('Golf', 7, 5), ('Panda', 8, 4)");
    sides.register_all();
    sides.here.run("SELECT syncunit_set_table('make', 'make', key => '{code}', local_id => 'id')");
    capture(&mut sides, "trigger");
    // No row of `model` is written, and each means another make.
    sides.source.run(
        "UPDATE make SET code = code || '?'; UPDATE make SET code = CASE id WHEN 7 THEN 'Fiat' ELSE 'VW' END",
    );
    sync(&mut sides.here);
    Oracle::same("SELECT name, code, seats FROM model JOIN make ON id = make").assert(&mut sides);

    sides.here.run("SELECT syncunit_set_entity('model', local_edits => 'block'); UPDATE model SET seats = 9 WHERE name = 'Golf'");
    assert_eq!(sides.here.rows("SELECT key ->> 'name', status FROM syncunit_compare()"), ["Golf|blocked"]);
}

#[test]
fn a_rename_inside_a_type_is_a_change_of_its_values() {
    let mut sides = bare();
    sides.source.run(
        "CREATE TYPE size AS ENUM ('s', 'm'); CREATE TYPE sizes AS RANGE (subtype = size);
         CREATE TABLE t (id int PRIMARY KEY, r sizes); INSERT INTO t VALUES (1, '[s,m]')",
    );
    sides.here.run(
        "CREATE TABLE t (id int PRIMARY KEY, r text); SELECT syncunit_add_entity('t', 'design');
         CREATE SCHEMA s; CREATE TYPE pair AS (a int, b int); CREATE TABLE s.u (id int PRIMARY KEY, p pair); INSERT INTO s.u VALUES (1, (1, 2));
         CREATE TABLE u (id int PRIMARY KEY, p jsonb); SELECT syncunit_add_entity('u', source_schema => 's');
         SELECT syncunit_map_column('u', 'u', 'p', 'to_jsonb(p)')",
    );
    capture(&mut sides, "trigger");
    sync(&mut sides.here);
    assert!(gaps(&mut sides).is_empty());
    sides.source.run("ALTER TYPE size RENAME VALUE 's' TO 'xs'");
    sides.here.run("ALTER TYPE pair RENAME ATTRIBUTE a TO c");
    sync(&mut sides.here);
    assert_eq!(sides.here.value("SELECT r, p ->> 'c' FROM t, u"), "[xs,m]|1");
}

#[test]
fn captured_scopes_of_one_table_each_keep_their_old_rows() {
    let mut sides = bare();
    sides.here.run("CREATE TABLE t (site int, id int, v int, PRIMARY KEY (site, id))");
    for site in [1, 2] {
        sides.source.run(&format!(
            "CREATE TABLE t{site} (id int PRIMARY KEY, v int); INSERT INTO t{site} VALUES (1, 1)"
        ));
        sides.here.run(&format!(
            "SELECT syncunit_add_entity('site{site}', 'design', 't', scope => '{{\"site\": {site}}}', source_table => 't{site}')"
        ));
    }
    capture(&mut sides, "trigger");
    Oracle("SELECT 1, * FROM t1 UNION ALL SELECT 2, * FROM t2", "TABLE t").assert_by_log(
        &mut sides,
        &[
            There("INSERT INTO t1 VALUES (2, 2); UPDATE t2 SET v = 5"),
            There("UPDATE t1 SET v = 3; DELETE FROM t2"),
        ],
    );
}
