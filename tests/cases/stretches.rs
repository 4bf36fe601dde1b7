//! A run stores like changes together, and still shows and applies them one by one.

use syncunit_tests::Sides;

/// Two orders, of which the first has more lines than a stretch holds.
fn orders() -> Sides {
    let mut sides = Sides::new(
        r#"CREATE TABLE sale (id int PRIMARY KEY);
           CREATE TABLE line (sale_id int REFERENCES sale, "the ""code""" text, amount int, PRIMARY KEY (sale_id, "the ""code"""))"#,
    );
    sides.source.run(
        r#"INSERT INTO sale VALUES (1), (2);
           INSERT INTO line SELECT 1 + n / 300, lpad(n::text, 3, '0') || ' "é\{,}', n FROM generate_series(0, 309) n"#,
    );
    sides.here.run("SELECT syncunit_add_entity('sale', source => 'design'); SELECT syncunit_compare()");
    sides
}

const STATUSES: &str = "SELECT status, count(*) FROM syncunit.change GROUP BY 1 ORDER BY 1";

#[test]
fn each_change_has_its_key_and_its_dependency() {
    let mut sides = orders();
    let keys = "SELECT count(*) FROM syncunit.change c JOIN syncunit_delta.line d ON _change_id = change_id AND _unit_id = unit_id
                WHERE key = to_jsonb(d.*) - '{_run_id,_unit_id,_change_id,_op,amount}'::text[] AND op = 'insert' AND changed = 'unknown'";
    assert_eq!(sides.here.value(keys), "310");
    assert_eq!(sides.here.rows(STATUSES), ["ready|312"]);
    let dependencies = r#"
        SELECT count(*), count(DISTINCT d.change_id) FILTER (WHERE kind = 'requires' AND s.id = l.sale_id AND d.unit_id = l._unit_id
                   AND reason = format('line (%s, %s) references sale (%1$s) by line_sale_id_fkey', l.sale_id, l."the ""code"""))
        FROM syncunit.dependency d LEFT JOIN syncunit_delta.line l ON l._change_id = d.change_id
        LEFT JOIN syncunit_delta.sale s ON s._change_id = d.needs_change_id"#;
    assert_eq!(sides.here.value(dependencies), "310|310");
    assert_eq!(sides.here.value("SELECT count(DISTINCT key) FROM syncunit_plan('{1,2}')"), "312");
    assert_eq!(sides.here.value("SELECT count(*) FROM syncunit_diff('{1,2}')"), "932");

    sides.here.run("SELECT syncunit_apply('{1,2}')");
    let stored = "SELECT (SELECT count(*) FROM syncunit.stored_change), (SELECT count(*) FROM syncunit.stored_dependency),
                         (SELECT count(*) FROM syncunit.applied_change)";
    assert_eq!(sides.here.superuser().value(stored), "6|4|6");
    sides.assert_in_sync();
}

#[test]
fn a_change_in_the_middle_of_a_stretch_is_left_out_applied_and_undone_alone() {
    let mut sides = orders();
    let change = sides.here.value("SELECT _change_id FROM syncunit_delta.line WHERE amount = 200");
    let apply = |more: &str| format!("SELECT apply_id, outcome, inserts FROM syncunit_apply('{{1}}'{more})");
    assert_eq!(sides.here.value(&apply(&format!(", except_changes => '{{{change}}}'"))), "1|partial|300");
    assert_eq!(sides.here.rows(STATUSES), ["applied|300", "ready|12"]);
    assert_eq!(
        sides.here.value("SELECT change_id FROM syncunit.change WHERE unit_id = 1 AND status = 'ready'"),
        change
    );
    sides.here.fails(&apply(", except_changes => '{313}'"), "42704", "has no change 313");

    assert_eq!(sides.here.value(&apply("")), "2|applied|1");
    assert_eq!(sides.here.rows("SELECT status FROM syncunit.unit ORDER BY unit_id"), ["applied", "ready"]);
    sides.here.run("SELECT syncunit_undo(2)");
    assert_eq!(sides.here.value("SELECT count(*), count(*) FILTER (WHERE amount = 200) FROM line"), "299|0");
    assert_eq!(sides.here.value("SELECT deletes FROM syncunit_undo(1)"), "300");
    assert_eq!(sides.here.rows(STATUSES), ["ready|312"]);
}
