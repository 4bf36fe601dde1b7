//! What a unit's reason says, and to whom.

use syncunit_tests::Sides;

use super::{REMOVE_APACHE_AND_ALARM, alarms, units};

#[test]
fn a_pulled_delete_is_named_also_through_other_units() {
    let mut sides = Sides::new(
        "CREATE TABLE page (id int PRIMARY KEY, path text UNIQUE, up int REFERENCES page, title text)",
    );
    sides.here.run("SELECT syncunit_add_entity('page', 'design', label => 'title'); INSERT INTO page VALUES (1, 'a', NULL, 'Outage')");
    sides
        .source
        .run("INSERT INTO page VALUES (2, 'a', NULL, 'Team'), (3, 'b', 2, 'Ann'), (4, 'c', NULL, 'Jobs')");
    sides.let_source_win();
    let warning = r#"warning|it also deletes 1 row of page, in unit 1 ("Outage", {"id": 1})"#;
    assert_eq!(
        sides.here.rows("SELECT status, reason FROM syncunit_compare()"),
        ["ready|", warning, warning, "ready|"]
    );
}

#[test]
fn units_that_require_each_other_name_only_the_deletes_of_the_other() {
    let mut sides = Sides::new("CREATE TABLE t (id int PRIMARY KEY, other int REFERENCES t)");
    sides.register_all();
    sides.here.run("INSERT INTO t VALUES (1, 2), (2, 1)");
    sides.let_source_win();
    assert_eq!(
        sides.here.rows("SELECT reason FROM syncunit_compare()"),
        [2, 1].map(|n| format!(r#"it also deletes 1 row of t, in unit {n} ({{"id": {n}}})"#))
    );
}

#[test]
fn a_reason_has_the_worst_first_and_every_table_with_its_count() {
    let mut sides = alarms(REMOVE_APACHE_AND_ALARM);
    sides.here.run(
        "CREATE TABLE host (template int CONSTRAINT fk REFERENCES template); INSERT INTO host VALUES (1), (1), (1), (2);
         CREATE TABLE tag (template int CONSTRAINT fk REFERENCES template); INSERT INTO tag VALUES (1);
         INSERT INTO page VALUES (1, 1), (1, 2), (1, 2)",
    );
    assert_eq!(
        sides.here.rows("SELECT unnest(string_to_array(reason, '; ')) FROM syncunit_compare()"),
        [
            "page references action (1, 1) by page_alarm_action_fkey (2 changes, 3 rows of page)",
            "host references template \"Apache\" (1) by fk (3 rows of host)",
            "tag references template \"Apache\" (1) by fk (1 row of tag)",
            "it can only be applied together with blocked unit 1",
            r#"it also deletes 1 row of alarm and 2 rows of action and 2 rows of input, in unit 1 ("Down", {"id": 1})"#,
        ]
    );
}

#[test]
fn a_reason_is_bounded() {
    let mut sides =
        Sides::new("CREATE TABLE t (id int PRIMARY KEY, up int REFERENCES t); CREATE INDEX ON t (up)");
    sides.register_all();
    sides.here.run("INSERT INTO t SELECT n, nullif(n - 1, 0) FROM generate_series(1, 1500) n");
    sides.let_source_win();
    let reasons = sides.here.rows("SELECT reason FROM syncunit_compare()");
    assert!(reasons[0].starts_with("it also deletes at least "), "{}", reasons[0]);
    assert!(
        reasons[1489].starts_with("it also deletes 10 rows of t, in 10 units such as unit 1491"),
        "{}",
        reasons[1489]
    );
    assert!(reasons[..1499].iter().all(|reason| (30..200).contains(&reason.len())));

    sides.here.run("DELETE FROM t WHERE id > 1");
    (0..53).for_each(|n| {
        sides.here.run(&format!("CREATE TABLE u{n} (t int REFERENCES t); INSERT INTO u{n} VALUES (1)"))
    });
    let reason = sides.here.value("SELECT reason FROM syncunit_compare()");
    assert!(
        reason.ends_with("; and 3 more in syncunit.dependency") && reason.split("; ").count() == 51,
        "{reason}"
    );
}

#[test]
fn a_reader_learns_no_label_or_count_of_a_table_that_is_hidden_from_it() {
    let mut sides = alarms(REMOVE_APACHE_AND_ALARM);
    sides
        .here
        .run("CREATE TABLE host (template int REFERENCES template); INSERT INTO host VALUES (1), (1), (1)");
    sides.compare();
    let mut reader = sides.new_role("reader");
    sides.here.superuser().run(&format!("SELECT syncunit_grant('{}', 'read')", reader.role));
    let reason = format!("SELECT reason FROM syncunit.unit WHERE unit_id = ANY ({})", units("Apache"));
    let whole = sides.here.value(&reason);
    assert!(whole.contains("3 rows of host") && whole.contains("Down"), "{whole}");

    sides.here.run(&format!("GRANT SELECT ON template, item TO {}", reader.role));
    let all = reader.rows(
        "SELECT reason FROM syncunit.unit UNION ALL SELECT reason FROM syncunit.change UNION ALL SELECT reason FROM syncunit.dependency",
    );
    assert!(all[0].contains("host references") && all[0].contains("it also deletes"), "{all:?}");
    assert!(all.iter().all(|reason| !reason.contains("3 rows") && !reason.contains("Down")), "{all:?}");
    sides.here.run(&format!("GRANT SELECT ON alarm, input, action TO {}", reader.role));
    let page = reader.value("SELECT syncunit_report(syncunit_last_run())");
    assert!(page.contains("host references") && !page.contains("3 rows"));
    assert!(page.contains("Cannot be deleted: rows in host still use this template."), "{page}");
    sides.here.run(&format!("GRANT SELECT ON host TO {}", reader.role));
    assert_eq!(reader.value(&reason), whole);
    assert!(
        reader
            .value("SELECT syncunit_report(syncunit_last_run())")
            .contains("3 rows in host still use this template.")
    );

    // The entity's owner cannot count the rows of this table either.
    sides.here.superuser().run(&format!("ALTER TABLE host OWNER TO {}", reader.role));
    assert!(
        !sides
            .here
            .value("SELECT reason FROM syncunit_compare('template') WHERE label = 'Apache'")
            .contains("3 rows")
    );
}
