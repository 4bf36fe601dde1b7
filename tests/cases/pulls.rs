//! What a unit pulls, what is left out with it, and what its status and reason say of that.

mod kept;
mod reasons;

use syncunit_tests::Sides;

/// An alarm watches templates, and production pages somebody for an alarm or for one of its actions.
const ALARMS: &str = "
    CREATE TABLE template (id int PRIMARY KEY, name text);
    CREATE TABLE item (template int REFERENCES template, id int, PRIMARY KEY (template, id));
    CREATE TABLE alarm (id int PRIMARY KEY, name text);
    CREATE TABLE input (alarm int REFERENCES alarm, template int REFERENCES template, PRIMARY KEY (alarm, template));
    CREATE TABLE action (alarm int REFERENCES alarm, id int, PRIMARY KEY (alarm, id));
    INSERT INTO template VALUES (1, 'Apache'), (2, 'Nginx');
    INSERT INTO alarm VALUES (1, 'Down');
    INSERT INTO input VALUES (1, 1), (1, 2);
    INSERT INTO action VALUES (1, 1), (1, 2)";
const ALL_ROWS: &str = "
    SELECT 'template ' || t::text FROM template t UNION ALL SELECT 'item ' || t::text FROM item t
    UNION ALL SELECT 'alarm ' || t::text FROM alarm t UNION ALL SELECT 'input ' || t::text FROM input t
    UNION ALL SELECT 'action ' || t::text FROM action t ORDER BY 1";
const REMOVE_APACHE_AND_ALARM: &str =
    "DELETE FROM input; DELETE FROM action; DELETE FROM alarm; DELETE FROM template WHERE id = 1";
const REMOVE_APACHE_AND_ACTION: &str = "DELETE FROM input WHERE template = 1; DELETE FROM action WHERE id = 2; DELETE FROM template WHERE id = 1";

fn alarms(edit_at_source: &str) -> Sides {
    let mut sides = Sides::new(ALARMS);
    sides.register_all();
    sides.here.run(
        "SELECT syncunit_set_entity(entity, label => 'name') FROM syncunit.entity;
         CREATE TABLE page (alarm int, action int, FOREIGN KEY (alarm, action) REFERENCES action)",
    );
    sides.let_source_win();
    sides.source.run(edit_at_source);
    sides
}

/// The units of the last run with these labels, as an argument.
fn units(labels: &str) -> String {
    format!(
        "ARRAY(SELECT unit_id FROM syncunit.unit WHERE run_id = syncunit_last_run() AND label ~ '^({labels})$')"
    )
}

fn statuses(sides: &mut Sides) -> Vec<String> {
    sides.here.rows("SELECT label, status FROM syncunit_compare() ORDER BY 1")
}

fn outcomes(sides: &mut Sides, call: &str) -> Vec<String> {
    sides.here.rows(&format!(
        "SELECT label, outcome, a.inserts + a.updates + a.deletes FROM {call} a JOIN syncunit.unit USING (unit_id) ORDER BY 1"
    ))
}

fn apply(sides: &mut Sides, labels: &str, options: &str) -> Vec<String> {
    outcomes(sides, &format!("syncunit_apply({}{options})", units(labels)))
}

#[test]
fn a_pull_deletes_an_instance_whole() {
    let mut sides = alarms(REMOVE_APACHE_AND_ALARM);
    assert_eq!(statuses(&mut sides), ["Apache|warning", "Down|ready"]);
    let diff = format!("SELECT count(DISTINCT change_id) FROM syncunit_diff({})", units("Apache"));
    assert_eq!(sides.here.value(&diff), "6");
    assert_eq!(apply(&mut sides, "Apache", ""), ["Apache|applied|1", "Down|applied|5"]);
    sides.assert_in_sync();
}

#[test]
fn a_pull_inserts_an_instance_whole_with_all_that_it_requires() {
    let mut sides = alarms(
        "INSERT INTO template VALUES (3, 'Redis'), (4, 'Other'); INSERT INTO item VALUES (3, 1), (3, 2); INSERT INTO input VALUES (1, 3)",
    );
    sides.both("ALTER TABLE item ADD base int REFERENCES template");
    sides.source.run("UPDATE item SET base = 4 WHERE id = 2");
    assert_eq!(statuses(&mut sides), ["Down|ready", "Other|ready", "Redis|ready"]);
    assert_eq!(apply(&mut sides, "Down", ""), ["Down|applied|1", "Other|applied|1", "Redis|applied|3"]);
    sides.assert_in_sync();
}

#[test]
fn of_an_instance_that_stays_only_the_required_rows_are_pulled() {
    let mut sides = alarms(REMOVE_APACHE_AND_ACTION);
    sides.compare();
    assert_eq!(apply(&mut sides, "Apache", ""), ["Apache|applied|1", "Down|partial|1"]);
    assert_eq!(apply(&mut sides, "Apache", ", pull => 'entities'"), ["Apache|unchanged|0", "Down|applied|1"]);
}

#[test]
fn a_unit_that_takes_a_blocked_one_whole_is_blocked() {
    let mut sides = alarms(REMOVE_APACHE_AND_ALARM);
    sides.here.run("INSERT INTO page VALUES (1, 2)");
    let before = sides.here.rows(ALL_ROWS);
    assert_eq!(statuses(&mut sides), ["Apache|blocked", "Down|blocked"]);
    let call = format!("SELECT syncunit_apply({})", units("Apache"));
    sides.here.fails(&call, "23000", "page references action (1, 2)");
    assert_eq!(apply(&mut sides, "Apache", ", on_blocked => 'skip'"), ["Apache|skipped|0"]);
    assert_eq!(sides.here.rows("SELECT deletes, skipped FROM syncunit_sync('*')"), ["0|1", "0|1"]);
    assert_eq!(sides.here.rows(ALL_ROWS), before);

    // A split that is asked for takes no more rows than it must.
    let main_row = "ARRAY(SELECT change_id FROM syncunit.change WHERE run_id = syncunit_last_run() AND table_name = 'alarm'::regclass)";
    for split in [", on_blocked => 'partial'".to_owned(), format!(", except_changes => {main_row}")] {
        sides.here.run("BEGIN");
        assert_eq!(apply(&mut sides, "Apache", &split), ["Apache|applied|1", "Down|partial|1"]);
        sides.here.run("ROLLBACK");
    }
    assert_eq!(
        apply(&mut sides, "Apache", ", on_blocked => 'cascade'"),
        ["Apache|applied|1", "Down|applied|5"]
    );
}

#[test]
fn skip_and_a_sync_pull_no_row_of_a_blocked_unit() {
    let mut sides = alarms(REMOVE_APACHE_AND_ACTION);
    sides.here.run("INSERT INTO page VALUES (1, 2)");
    let before = sides.here.rows(ALL_ROWS);
    assert_eq!(sides.here.rows("SELECT deletes, skipped FROM syncunit_sync('*')"), ["0|1", "0|1"]);
    assert_eq!(statuses(&mut sides), ["Apache|warning", "Down|blocked"]);
    assert_eq!(
        apply(&mut sides, "Apache|Down", ", on_blocked => 'skip'"),
        ["Apache|skipped|0", "Down|skipped|0"]
    );
    let skip = format!("({}, on_blocked => 'skip')", units("Apache"));
    assert_eq!(
        sides.here.rows(&format!("SELECT step, table_name, status FROM syncunit_plan{skip}")),
        ["|action|blocked"]
    );
    assert!(
        sides.here.value(&format!("SELECT reason FROM syncunit_apply{skip}")).ends_with(", which is blocked")
    );
    assert_eq!(sides.here.rows(ALL_ROWS), before);
    assert_eq!(apply(&mut sides, "Apache", ""), ["Apache|applied|1", "Down|partial|1"]);
}

#[test]
fn a_unit_that_is_left_out_for_another_is_left_out_whole_too() {
    // Nginx needs a row of the alarm, and another row of the alarm needs Redis.
    let edit = "DELETE FROM input WHERE template = 2; DELETE FROM template WHERE id = 2;
                INSERT INTO template VALUES (3, 'Redis'); INSERT INTO input VALUES (1, 3)";
    for (setback, option) in [
        ("INSERT INTO template VALUES (3, 'Memcached')", ", on_stale => 'skip'"),
        (
            "CREATE UNIQUE INDEX ON template (name); UPDATE template SET name = 'Redis' WHERE id = 1",
            ", on_blocked => 'skip'",
        ),
    ] {
        let mut sides = alarms(edit);
        sides.compare();
        sides.here.run(setback);
        let before = sides.here.rows(ALL_ROWS);
        assert_eq!(apply(&mut sides, ".*", option), ["Down|skipped|0", "Nginx|skipped|0", "Redis|skipped|0"]);
        assert_eq!(sides.here.rows(ALL_ROWS), before);
    }
}

#[test]
fn an_undo_leaves_a_blocked_or_stale_unit_out_whole() {
    let mut sides = alarms(
        "INSERT INTO template VALUES (3, 'Redis'); INSERT INTO alarm VALUES (2, 'Slow');
         INSERT INTO input VALUES (2, 3); INSERT INTO action VALUES (2, 1)",
    );
    let apply = sides.here.value("SELECT max(apply_id) FROM syncunit_sync('*')");
    for (setback, option) in [
        ("INSERT INTO page VALUES (2, 1)", "on_blocked => 'skip'"),
        ("UPDATE alarm SET name = 'Sluggish' WHERE id = 2", "on_stale => 'skip'"),
    ] {
        sides.here.run(&format!("BEGIN; {setback}"));
        let before = sides.here.rows(ALL_ROWS);
        assert_eq!(
            outcomes(&mut sides, &format!("syncunit_undo({apply}, {option})")),
            ["Redis|skipped|0", "Slow|skipped|0"]
        );
        assert_eq!(sides.here.rows(ALL_ROWS), before);
        sides.here.run("ROLLBACK");
    }
}
