//! Views and kinds of target with mappings, filters, children, local ids, files and exported set-ups.

use super::Write::{Here, There};
use super::{Oracle, bare, capture, sync, undo};

#[test]
fn a_condensed_table_marks_what_leaves_a_filter_and_revives_what_returns() {
    let mut sides = bare();
    sides.both("CREATE TABLE t (id int PRIMARY KEY, v int, live bool)");
    sides.source.run("INSERT INTO t SELECT n, n, true FROM generate_series(1, 4) n");
    sides.register_all();
    sides.here.run(
        "SELECT syncunit_map_column('t', 't', 'v', 'v * 10');
         SELECT syncunit_set_table('t', 't', target => 'condensed', filter => 'v < 100', source_filter => 'live')",
    );
    capture(&mut sides, "trigger");
    Oracle("SELECT id, v * 10 FROM t WHERE live AND v < 10", "SELECT id, v FROM t WHERE sync_op <> 'delete'").assert_by_log(
        &mut sides,
        &[
            There("UPDATE t SET live = false WHERE id = 1; UPDATE t SET v = 50 WHERE id = 2; DELETE FROM t WHERE id = 3"),
            There("UPDATE t SET live = true, v = id; INSERT INTO t VALUES (3, 3, true)"),
            Here("UPDATE t SET sync_op = 'delete' WHERE id = 4"),
        ],
    );
}

#[test]
fn condensed_parents_and_children_with_local_ids_are_marked_and_revived() {
    let mut sides = bare();
    sides.both(
        "CREATE TABLE make (id serial PRIMARY KEY, code text NOT NULL UNIQUE);
         CREATE TABLE model (make int REFERENCES make ON DELETE CASCADE, name text, PRIMARY KEY (make, name))",
    );
    sides.register_all();
    sides.here.run(
        "SELECT syncunit_set_table('make', 'make', key => '{code}', local_id => 'id', target => 'condensed');
         SELECT syncunit_set_table('make', 'model', target => 'condensed')",
    );
    let oracle = Oracle(
        "SELECT code FROM make; SELECT code, name FROM make JOIN model ON id = make",
        "SELECT code FROM make WHERE sync_op <> 'delete'; SELECT code, name FROM make JOIN model ON id = make WHERE model.sync_op <> 'delete'",
    );
    for write in [
        "INSERT INTO make VALUES (7, 'VW'), (8, 'Fiat'); INSERT INTO model VALUES (7, 'Golf'), (8, 'Panda')",
        "DELETE FROM make WHERE id = 7",
        "INSERT INTO make VALUES (9, 'VW'); INSERT INTO model VALUES (9, 'Golf'), (9, 'Polo')",
    ] {
        There(write).run(&mut sides);
        sync(&mut sides.here);
        oracle.assert(&mut sides);
    }
    assert_eq!(sides.here.value("SELECT count(*) FROM make"), "2");
}

#[test]
fn a_view_takes_a_filter_a_declared_reference_and_an_undo() {
    let mut sides = bare();
    sides.source.run("CREATE TABLE sale (id int PRIMARY KEY, shop int NOT NULL, amount int); INSERT INTO sale VALUES (1, 1, 5), (2, 2, 5), (3, 3, 50)");
    let sums = "SELECT shop, sum(amount) AS total FROM sale GROUP BY shop";
    sides.here.run(&format!(
        "SELECT syncunit_add_view('sums', '{sums}', 'design'); SELECT syncunit_set_table('sums', 'sums', filter => 'total < 20');
         CREATE TABLE bonus (shop int); SELECT syncunit_add_reference('bonus', '{{shop}}', 'sums')"
    ));
    capture(&mut sides, "trigger");
    let small = format!("{sums} HAVING sum(amount) < 20");
    let oracle = Oracle(&small, "TABLE sums");
    oracle.assert_by_log(&mut sides, &[There("UPDATE sale SET amount = 55 - amount WHERE id > 1")]);
    undo(&mut sides.here);
    assert_eq!(sides.here.rows("TABLE sums ORDER BY 1"), ["1|5", "2|5"]);
    oracle.assert_by_log(&mut sides, &[Here("INSERT INTO bonus VALUES (1)")]);
    sides.source.run("DELETE FROM sale WHERE id = 1");
    assert_eq!(sides.here.rows("SELECT change, status FROM syncunit_compare()"), ["delete|blocked"]);
}

#[test]
fn files_and_other_targets_are_refused_in_either_order() {
    let mut sides = bare();
    sides.both("CREATE TABLE t (id int PRIMARY KEY, picture text)");
    sides.register_all();
    let files = "SELECT syncunit_link_files('t', 't', 'picture')";
    for kind in ["point_in_time", "condensed", "history"] {
        let target = format!("SELECT syncunit_set_table('t', 't', target => '{kind}')");
        for [first, second] in [[files, &target], [&target, files]] {
            sides.here.run(&format!("BEGIN; {first}"));
            sides.here.fails(second, "0A000", "not a plain copy");
            sides.here.run("ROLLBACK");
        }
    }
}

#[test]
fn an_exported_view_may_read_the_columns_of_a_target() {
    let mut sides = bare();
    sides.both("CREATE TABLE t (id int PRIMARY KEY)");
    sides.source.run("INSERT INTO t VALUES (1)");
    sides.register_all();
    sides.here.run(
        "SELECT syncunit_set_table('t', 't', target => 'condensed');
         SELECT syncunit_add_view('v', $$SELECT id FROM t WHERE sync_op <> 'delete'$$)",
    );
    let config = sides.here.value("SELECT quote_literal(syncunit_export_config())");
    sides.here.run("SELECT syncunit_remove_entity('v'), syncunit_remove_entity('t'); DROP TABLE t, v; CREATE TABLE t (id int PRIMARY KEY)");
    sides.here.run(&format!("SELECT syncunit_import_config({config})"));
    sync(&mut sides.here);
    assert_eq!(sides.here.rows("TABLE v"), ["1"]);
}

#[test]
fn an_exported_view_may_read_one_whose_name_comes_later() {
    let mut sides = bare();
    sides.source.run("CREATE TABLE t AS SELECT generate_series(1, 2) AS id");
    sides.here.run(
        "SELECT syncunit_add_view('sales', 'SELECT id FROM t', 'design', '{id}');
         SELECT syncunit_add_view('counts', 'SELECT count(*) FROM sales', append => true);
         CREATE TABLE bonus (sale int); SELECT syncunit_add_reference('bonus', '{sale}', 'sales')",
    );
    let config = sides.here.value("SELECT quote_literal(syncunit_export_config())");
    sides.here.run(
        "SELECT syncunit_remove_entity('counts'), syncunit_remove_entity('sales'); DROP TABLE counts, sales",
    );
    sides.here.run(&format!("SELECT syncunit_import_config({config})"));
    sync(&mut sides.here);
    assert_eq!(sides.here.rows("SELECT count FROM counts"), ["2"]);
}

#[test]
fn an_import_takes_a_views_table_that_exists_with_its_columns() {
    let mut sides = bare();
    sides.source.run("CREATE TABLE t AS SELECT 1 AS id, 2 AS n");
    sides.here.run("SELECT syncunit_add_view('v', 'TABLE t', 'design', '{id}')");
    let import =
        sides.here.value("SELECT format('SELECT syncunit_import_config(%L)', syncunit_export_config())");
    sides.here.run("SELECT syncunit_remove_entity('v'); ALTER TABLE v RENAME n TO m");
    sides.here.fails(&import, "42P07", "all of the query's columns");
    sides.here.run(&format!("ALTER TABLE v RENAME m TO n; {import}"));
    sync(&mut sides.here);
    assert_eq!(sides.here.rows("TABLE v"), ["1|2"]);
    for call in ["SELECT syncunit_sync(NULL)", "CALL syncunit_sync_job(NULL)"] {
        sides.here.fails(call, "22004", "entity must not be NULL");
    }
}
