//! Sources in this database, and how little of a neighbour is read.

use syncunit_tests::Sides;

const TABLE: &str = "CREATE TABLE t (id int PRIMARY KEY, name text, price numeric(6, 2)); INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2), (10, 'c', 3); CREATE SCHEMA s;";
const ROWS: &str = "SELECT * FROM (VALUES (10, 'c', 3.5), (3, 'd', NULL), (1, 'a', 1)) v(id, name, price)";

#[track_caller]
fn check(sides: &mut Sides) {
    sides.here.run("SELECT syncunit_add_entity('t', source_schema => 's')");
    assert_eq!(
        sides.here.rows("SELECT change FROM syncunit_compare('t', keys => '[{\"id\": 3}, {\"id\": 1}]')"),
        ["insert"]
    );
    let units = sides.compare();
    assert_eq!(sides.changes(), ["t delete 2", "t insert 3", "t update 10"]);
    sides.here.run(&format!("SELECT syncunit_apply({units})"));
    assert_eq!(sides.here.rows("TABLE t ORDER BY 1"), ["1|a|1.00", "3|d|", "10|c|3.50"]);
    assert_eq!(sides.compare(), "'{}'::bigint[]");
}

#[test]
fn tables_views_and_materialized_views() {
    for kind in ["TABLE", "VIEW", "MATERIALIZED VIEW"] {
        let mut sides = Sides::new(&format!("{TABLE} CREATE {kind} s.t AS {ROWS}"));
        check(&mut sides);
    }
}

#[test]
fn a_foreign_table_of_postgres_fdw() {
    let mut sides = Sides::new(TABLE);
    sides.source.run(&format!("CREATE TABLE s.t AS {ROWS}"));
    sides.here.run("IMPORT FOREIGN SCHEMA s FROM SERVER design INTO s");
    check(&mut sides);
}

#[test]
fn a_csv_file() {
    for columns in ["id int, name text, price numeric", "id text, name text, price text"] {
        let mut sides = Sides::new(TABLE);
        let mut admin = sides.here.superuser();
        let file = format!("{}/{}.csv", admin.value("SHOW data_directory"), admin.name);
        admin.run(&format!(
            "COPY ({ROWS}) TO '{file}' (FORMAT csv, HEADER);
             CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
             CREATE FOREIGN TABLE s.t ({columns}) SERVER files OPTIONS (filename '{file}', format 'csv', header 'true');
             GRANT SELECT ON s.t TO PUBLIC"
        ));
        sides.here.fails("SELECT syncunit_add_entity('t', 'files')", "42809", "not a postgres_fdw server");
        check(&mut sides);
        admin.run(&format!("ALTER FOREIGN TABLE s.t OPTIONS (SET filename '{file}.gone')"));
        sides.refuses("58P01", "could not read table t");
    }
}

#[test]
fn a_call_may_name_another_source() {
    let mut sides = Sides::new(&format!("{TABLE} CREATE VIEW s.t AS {ROWS}"));
    sides.here.run("SELECT syncunit_add_entity('t', 'design')");
    sides.source.run("CREATE OR REPLACE VIEW s.t AS SELECT id, name, price::numeric FROM t WHERE id > 1");
    let count = |arguments| format!("SELECT count(*) FROM syncunit_compare('t'{arguments})");
    assert_eq!(sides.here.value(&count("")), "0");
    assert_eq!(sides.here.value(&count(", source_schema => 's'")), "1");
    assert_eq!(sides.here.value(&count(", source => '', source_schema => 's'")), "3");
}

#[test]
fn a_neighbour_is_read_by_key_and_only_when_needed() {
    let mut sides = Sides::forms(300);
    let read = "SELECT table_name, whole, bytes_received < 20000 FROM syncunit.run_table WHERE run_id = syncunit_last_run() ORDER BY table_id";
    sides.source.run("UPDATE product SET premium = 1; UPDATE form SET name = 'x' WHERE form_id = 7");
    sides.here.run("SELECT syncunit_compare('product')");
    assert_eq!(sides.here.rows(read), ["product|t|t"]);

    sides.both("UPDATE form SET product_id = 1 WHERE product_id = 5 AND form_id > 4");
    sides
        .source
        .run("UPDATE form SET product_id = 1 WHERE product_id = 5; DELETE FROM product WHERE product_id = 5");
    assert_eq!(
        sides.here.rows("SELECT key FROM syncunit_compare('product') WHERE entity = 'form'"),
        [r#"{"form_id": 4}"#]
    );
    assert_eq!(sides.here.rows(read), ["form|f|t", "form_group|f|t", "question|f|t", "product|t|t"]);
}
