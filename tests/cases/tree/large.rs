//! Large values.

use syncunit_tests::{Database, Nodes};

use super::{NONE, PAIR, PROBLEMS};

const SUMS: &str = "SELECT id, md5(body), md5(note) FROM doc ORDER BY 1";

fn docs() -> Nodes {
    Nodes::new(
        PAIR,
        "CREATE TABLE doc (id int PRIMARY KEY, body bytea, note varchar);
         SELECT syncunit_add_entity('doc'); SELECT syncunit_route('doc', 'both')",
    )
}

#[test]
fn large_values_arrive_whole_also_after_they_have_waited() {
    let mut nodes = docs();
    nodes["hq"].run("INSERT INTO doc VALUES (2, 'mine')");
    nodes["shop"].run(
        "INSERT INTO doc SELECT n, convert_to(repeat('x' || n, 600000), 'UTF8'), repeat('日本' || n, 200000) FROM generate_series(1, 2) n;
         INSERT INTO doc SELECT 3, '', 'syncunit large value ' || encode(sha256(body), 'hex') FROM doc WHERE id = 1",
    );
    let sums = nodes["shop"].rows(SUMS);
    nodes.carry("shop", "hq");
    nodes.settle();
    nodes["hq"].run("SELECT syncunit_resolve(1, 'there')");
    nodes.settle();
    nodes["shop"].run("CALL syncunit_repair('hq')");
    assert_eq!([nodes["hq"].rows(SUMS), nodes["shop"].rows(SUMS)], [sums.clone(), sums]);
    assert_eq!(nodes.all("SELECT conflict_id FROM syncunit.conflict"), ["hq: 1"]);
    assert_eq!(nodes.having("syncunit.piece"), NONE);
}

/// In MB: by how much the call raises the peak of a new backend's memory.
fn growth(database: &Database, call: &str) -> (f64, String) {
    let mut session = database.session();
    let status = format!(
        "/proc/{}/status",
        session.value("SELECT pg_backend_pid() FROM syncunit_check() UNION SELECT pg_backend_pid()")
    );
    let peak = || {
        let status = std::fs::read_to_string(&status).unwrap();
        let line = status.lines().find(|line| line.starts_with("VmHWM:")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
    };
    let (before, result) = (peak(), session.value(call));
    (peak() - before, result)
}

#[test]
fn a_value_takes_at_most_four_times_its_size() {
    for (column, value) in
        [("body", "convert_to(repeat('abcdefgh', 5 << 20), 'UTF8')"), ("note", "repeat('abcdefgh', 5 << 20)")]
    {
        let mut nodes = docs();
        nodes["shop"].run(&format!("INSERT INTO doc (id, {column}) VALUES (1, {value})"));
        let (export, bundle) = growth(&nodes["shop"], "SELECT quote_literal(syncunit_export('hq'))");
        let (import, inserts) =
            growth(&nodes["hq"], &format!("SELECT inserts FROM syncunit_import({bundle})"));
        assert_eq!((inserts, nodes["hq"].rows(SUMS)), ("1".to_owned(), nodes["shop"].rows(SUMS)));
        // The call itself takes about 20 MB.
        assert!(export.max(import) < 4.0 * 40.0 + 20.0, "{column}: {export} and {import} MB");
    }
}

#[test]
fn a_row_past_the_limit_is_named_and_holds_up_no_other() {
    let mut nodes = docs();
    nodes["shop"].run(
        "INSERT INTO doc VALUES (1, convert_to(repeat(repeat('x', 1 << 20), 257), 'UTF8')), (2, 'small')",
    );
    nodes.exchange("shop");
    let problem = "row (1) of table doc is too large to send";
    assert!(nodes["shop"].heard().contains(problem) && nodes["shop"].value(PROBLEMS).contains(problem));
    assert_eq!(nodes["hq"].rows("SELECT id FROM doc"), ["2"]);
    nodes["shop"].run("UPDATE doc SET body = 'smaller' WHERE id = 1");
    nodes.exchange("shop");
    assert_eq!(nodes["hq"].rows(SUMS), nodes["shop"].rows(SUMS));
}
