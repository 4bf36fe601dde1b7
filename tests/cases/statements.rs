//! How many statements a call takes. Each would be a round trip for a host outside the server.

use syncunit_tests::Sides;

const COMPARE: &str = "SELECT array_agg(unit_id) FROM syncunit_compare('*') WHERE status = 'ready'";

/// Those of a compare, of the apply of its units, and of the undo.
fn counts(sides: &mut Sides) -> [usize; 3] {
    let (units, compare) = sides.here.count_statements(COMPARE);
    let (id, apply) =
        sides.here.count_statements(&format!("SELECT min(apply_id) FROM syncunit_apply('{units}')"));
    sides.assert_equal();
    [compare, apply, sides.here.count_statements(&format!("SELECT count(*) FROM syncunit_undo({id})")).1]
}

#[test]
fn a_light_drift_of_the_forms_takes_at_most_70() {
    let mut sides = Sides::forms(300);
    sides.here.run("TRUNCATE answer");
    sides.compare();
    let drift = [("inserts", 1000), ("deletes", 1000), ("updates", 1000)];
    sides.source.psql(&drift, include_str!("../../examples/forms/drift.sql"));
    let [compare, apply, _] = counts(&mut sides);
    assert!([compare, apply].iter().all(|count| (20..=70).contains(count)), "{compare} and {apply}");
}

#[test]
fn a_table_without_changes_costs_an_apply_and_an_undo_none() {
    let [few, many] = [2, 12].map(|children| {
        let child = |n| {
            format!("CREATE TABLE c{n} (id int PRIMARY KEY, t int NOT NULL REFERENCES t, v int UNIQUE CHECK (v > 0)); INSERT INTO c{n} VALUES (1, 1, 1);")
        };
        let children: String = (0..children).map(child).collect();
        let mut sides = Sides::new(&format!("CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1); {children}"));
        sides.register_all();
        sides.compare();
        sides.source.run("UPDATE t SET v = 2");
        counts(&mut sides)
    });
    assert_eq!(few[1..], many[1..]);
}
