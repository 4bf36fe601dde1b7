//! A row that one node refuses costs its unit alone.

use syncunit_tests::Nodes;

use super::{NONE, PAIR, PROBLEMS, pair};

#[test]
fn a_refused_row_waits_with_its_instance_is_reported_at_both_ends_and_is_stored_once() {
    for (refusal, cure, why) in [
        ("ALTER TABLE line ADD CONSTRAINT good CHECK (note <> 'bad')", "ALTER TABLE line DROP CONSTRAINT good", "good"),
        ("ALTER TABLE line ALTER note TYPE varchar(2)", "ALTER TABLE line ALTER note TYPE text", "would be cut"),
        (
            "CREATE FUNCTION no() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'not today'; END$$;
             CREATE TRIGGER no BEFORE INSERT ON line FOR EACH ROW WHEN (NEW.note = 'bad') EXECUTE FUNCTION no()",
            "DROP TRIGGER no ON line",
            "not today",
        ),
    ] {
        let mut nodes = pair();
        nodes["hq"].run(&format!("{refusal}; INSERT INTO product (name) VALUES ('tea')"));
        nodes["shop"].run("INSERT INTO transfer VALUES (1, 'shop'), (2, 'shop'); INSERT INTO line VALUES (1, 1, 'bad'), (2, 1, 'ok')");
        for n in 3..6 {
            nodes["shop"].run(&format!("INSERT INTO transfer VALUES ({n}, 'shop')"));
            nodes.exchange("shop");
        }
        assert_eq!(nodes["shop"].value("SELECT name FROM product"), "tea");
        assert_eq!(nodes["hq"].rows("SELECT id FROM transfer ORDER BY 1; SELECT note FROM line"), ["2", "3", "4", "5", "ok"]);
        let reason = nodes["hq"].value("SELECT reason FROM syncunit.waiting_here WHERE table_name = 'line'::regclass");
        assert!(reason.contains(why), "{reason}");
        assert!(nodes["hq"].rows(PROBLEMS).contains(&"rows wait for others: 1".to_owned()));
        assert!(nodes["shop"].rows(PROBLEMS).contains(&"rows sent to node \"hq\" wait for others: 2".to_owned()));
        assert_eq!(nodes["hq"].value("SELECT count(*) <= 1 FROM syncunit_delta.line WHERE note = 'bad'"), "t");
        nodes["hq"].run(cure);
        nodes.exchange("shop");
        assert_eq!(nodes["hq"].rows("SELECT note FROM line ORDER BY 1"), ["bad", "ok"]);
        assert_eq!(nodes.all(PROBLEMS), NONE);
    }
}

#[test]
fn a_value_that_a_type_here_cannot_hold_stops_no_other_row() {
    let mut nodes = Nodes::new(
        PAIR,
        "CREATE TYPE mood AS ENUM ('calm'); CREATE TABLE t (id int PRIMARY KEY, mood mood);
         SELECT syncunit_add_entity('t'); SELECT syncunit_route('t', 'up')",
    );
    let label = "ALTER TYPE mood ADD VALUE 'wild'";
    nodes["shop"].run(label);
    nodes["shop"].run("INSERT INTO t SELECT n, CASE WHEN n % 5 = 0 THEN 'wild'::mood ELSE 'calm' END FROM generate_series(1, 10) n");
    assert_eq!(nodes.carry("shop", "hq"), "imported|8|0|0|0|2");
    assert!(nodes["hq"].value("SELECT DISTINCT reason FROM syncunit.waiting_here").contains("\"wild\""));
    nodes["hq"].run(label);
    assert_eq!(nodes.carry("shop", "hq"), "imported|2|0|0|0|0");
}
