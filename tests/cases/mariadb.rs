//! A real MariaDB as the source, through `mysql_fdw`. Its collations ignore case and trailing spaces, and the wrapper would
//! let it sort, filter, join and divide in PostgreSQL's place.

use std::process::Command;

use syncunit_tests::{MariaDb, Server, Sides, is_command, succeed};

const TABLES: &str = "USE shop;
    CREATE TABLE stock (no varchar(9) PRIMARY KEY, model text, power_hp int, paint enum('Light red', 'Navy', 'Teal'), sold bool);
    INSERT INTO stock VALUES ('a1', 'Ka 😀', 100, 'Light red', 0), ('B2', 'ka', 150, 'Navy', 0), ('_3', 'KA ', 75, 'Navy', 1), ('é4', 'Ka', 91, 'Navy', 0);
    CREATE TABLE maker (code varchar(9) PRIMARY KEY, founded date, seen datetime(6), share decimal(20, 10), logo mediumblob, staff int unsigned, ratio double);
    INSERT INTO maker VALUES ('b', '1903-06-16', '2026-03-04 05:06:07.000001', 1234567890.0123456789, 0x00ff5c, 4294967295, 0.30000000000000004),
                             ('A', NULL, NULL, NULL, '', 0, NULL), ('C', NULL, NULL, 1, NULL, 7, 0);
    CREATE TABLE plant (code varchar(9), n int, town mediumtext, PRIMARY KEY (code, n));
    INSERT INTO plant VALUES ('b', 1, 'x'), ('A', 1, 'y'), ('C', 2, '')";
const CARS: &str = "SELECT stock_no, model, power_kw, colour, hits FROM car ORDER BY stock_no COLLATE \"C\"";

#[test]
fn mariadb_is_a_source_under_postgresql_s_rules() {
    let mut sides = Sides::new("");
    if !sides.can_add("mysql_fdw") {
        return;
    }
    if is_command() {
        return syncunit_tests::skip("the extension");
    }
    let mariadb = MariaDb::start();
    mariadb.run(TABLES);
    let variables = [
        ("host", "127.0.0.1"),
        ("port", &mariadb.port.to_string()),
        ("password", &Server::password()),
        ("owner", &sides.here.role),
    ];
    succeed(
        Command::new("psql")
            .args(["-Xq", "-o/dev/null", "-vON_ERROR_STOP=1", "-f../examples/mariadb.sql", &sides.here.name])
            .args(variables.map(|(name, value)| format!("-v{name}={value}"))),
    );
    dealers_mappings(&mut sides, &mariadb);
    plain_tables(&mut sides, &mariadb);

    let before = sides.here.rows(CARS);
    drop(mariadb);
    assert_eq!(sides.here.value("SELECT count(error), sum(deletes) FROM syncunit_sync('*')"), "2|0");
    assert_eq!(sides.here.rows(CARS), before);
}

#[track_caller]
fn sync(sides: &mut Sides, entity: &str) -> String {
    sides.assert_methods_agree();
    sides
        .here
        .value(&format!("SELECT inserts, updates, deletes, skipped, error FROM syncunit_sync('{entity}')"))
}

fn dealers_mappings(sides: &mut Sides, mariadb: &MariaDb) {
    assert_eq!(sync(sides, "x3"), "4|0|0|0|");
    assert_eq!(sync(sides, "x3"), "0|0|0|0|");
    sides.here.run("UPDATE car SET hits = 5");
    mariadb.run(
        "USE shop; UPDATE stock SET model = 'KA' WHERE no = 'B2'; UPDATE stock SET no = 'A1' WHERE no = 'a1';
         INSERT INTO stock VALUES ('c5', 'ka', 1, 'Teal', 0)",
    );
    assert_eq!(sync(sides, "x3"), "1|1|1|1|");
    assert_eq!(
        sides.here.rows(CARS),
        ["A1|Ka 😀|74|Red|0", "B2|KA|110|Blue|5", "_3|KA |55|Blue|5", "é4|Ka|67|Blue|5"]
    );

    sides.here.run("CREATE VIEW dealer.on_offer AS TABLE dealer.stock");
    for table in ["on_offer", "stock"] {
        for (filter, rows) in [("model = 'KA'", 1), ("power_hp / 2 = 45", 1), ("model < 'a' AND sold = 0", 3)]
        {
            sides.here.run(&format!("SELECT syncunit_set_table('x3', 'car', source_table => '{table}', source_filter => $${filter}$$)"));
            assert_eq!(
                sides.here.value("SELECT rows, error FROM syncunit_verify('x3')"),
                format!("{rows}|"),
                "{filter}"
            );
        }
    }
}

fn plain_tables(sides: &mut Sides, mariadb: &MariaDb) {
    sides.here.run(
        "CREATE TABLE maker (code varchar(9) PRIMARY KEY, founded date, seen timestamp, share numeric(20, 10), logo bytea, staff bigint, ratio float8);
         CREATE TABLE plant (code varchar(9) REFERENCES maker, n int, town text, PRIMARY KEY (code, n));
         SELECT syncunit_add_entity('maker', source_schema => 'dealer')",
    );
    assert!(sync(sides, "maker").contains("out of range for type integer"));
    sides.here.run("ALTER FOREIGN TABLE dealer.maker ALTER staff TYPE bigint");
    assert_eq!(sync(sides, "maker"), "6|0|0|0|");
    assert_eq!(sync(sides, "maker"), "0|0|0|0|");
    assert_eq!(
        sides.here.rows("TABLE maker ORDER BY code COLLATE \"C\""),
        [
            "A||||\\x|0|",
            "C|||1.0000000000||7|0",
            "b|1903-06-16|2026-03-04 05:06:07.000001|1234567890.0123456789|\\x00ff5c|4294967295|0.30000000000000004"
        ]
    );
    sides.here.run("SELECT syncunit_set_table('maker', 'plant', filter => $$town <> 'X'$$)");
    assert_eq!(sync(sides, "maker"), "0|0|0|0|");
    mariadb.run("USE shop; UPDATE maker SET staff = 1; INSERT INTO maker (code) VALUES ('d')");
    assert_eq!(
        sides.here.rows(r#"SELECT key FROM syncunit_compare('maker', keys => '[{"code": "b"}]')"#),
        [r#"{"code": "b"}"#]
    );
    sides.here.fails(
        r#"SELECT syncunit_compare('maker', keys => '[{"code": "D"}]')"#,
        "42704",
        "neither side has",
    );
    assert_eq!(sync(sides, "maker"), "1|3|0|0|");

    mariadb.run("USE shop; UPDATE plant SET town = repeat('é', 100000) WHERE code = 'b'");
    assert_eq!(sync(sides, "maker"), "0|1|0|0|");
    assert_eq!(sides.here.value("SELECT town = repeat('é', 100000) FROM plant WHERE code = 'b'"), "t");

    // The wrapper ends its scan at this row, without an error.
    mariadb.run("USE shop; UPDATE maker SET logo = repeat('x', 9000) WHERE code = 'b'");
    assert!(sync(sides, "maker").contains("has delivered only 1 of 4 rows"));
    assert_eq!(sides.here.value("SELECT count(*) FROM maker"), "4");
    sides.here.run("SELECT syncunit_set_table('maker', 'maker', ignore => '{logo}')");
    assert_eq!(sync(sides, "maker"), "0|0|0|0|");
}
