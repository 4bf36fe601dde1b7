//! Other shapes of the job: production references, a first load, snapshots, and ids in every table.

use syncunit_tests::{Database, Sides};

use crate::forms::{Forms, LIGHT, SOME, drift, settle};
use crate::measure::{medians, seconds, timed_peak};

const COMPARE: &str = "SELECT count(*) FROM syncunit_compare()";

/// What a million answers add to a compare with some deletes, against three ways to find the same by hand.
pub fn references() {
    let mut forms = Forms::new(10_000);
    forms.drift(SOME[1]);
    forms.full_join();
    forms.admin.run(
        "SET session_replication_role = replica;
         INSERT INTO answer SELECT row_number() OVER (), 1, form_id, group_id, question_id FROM question, generate_series(1, 10) WHERE question_id = 1",
    );
    forms.sides.install_at_source();
    settle(&forms.admin);
    let used = "EXISTS (SELECT FROM answer a WHERE (a.form_id, a.group_id, a.question_id) = (d.form_id, d.group_id, d.question_id))";
    let expected =
        forms.baseline.value(&format!("SELECT count(*) FROM question_diff d WHERE op = 'delete' AND {used}"));
    let after_the_scans = |session: &mut Database, first: &str| {
        session.run(&format!("BEGIN; {first}"));
        let time = seconds(session, COMPARE);
        let run = "WHERE run_id = (SELECT syncunit_last_run())";
        let scans: f64 = session
            .value(&format!("SELECT extract(epoch FROM sum(elapsed)) FROM syncunit.run_table {run}"))
            .parse()
            .unwrap();
        let blocked =
            session.value(&format!("SELECT count(*) FROM syncunit.change {run} AND status = 'blocked'"));
        session.run("ROLLBACK");
        (time - scans, blocked)
    };
    let [ours, join, distinct, each] = medians(|| {
        let (with, blocked) = after_the_scans(&mut forms.sides.here, "");
        let (without, _) =
            after_the_scans(&mut forms.sides.here, "ALTER TABLE answer DROP CONSTRAINT answer_question_fkey");
        assert_eq!(blocked, expected);
        let references = "SELECT DISTINCT form_id, group_id, question_id FROM answer";
        let by_hand = [
            format!(
                "SELECT count(changed_at), count(a.form_id) FROM question LEFT JOIN ({references}) a USING (form_id, group_id, question_id)"
            ),
            "SELECT count(changed_at) FROM question".to_owned(),
            format!("SELECT count(*) FROM ({references}) a"),
            format!(
                "DO $$ DECLARE d record; BEGIN FOR d IN SELECT * FROM question_diff WHERE op = 'delete' LOOP PERFORM {used}; END LOOP; END $$"
            ),
        ];
        let [join, scan, distinct, each] = by_hand.map(|sql| seconds(&mut forms.baseline, &sql));
        [with - without, join - scan, distinct, each].map(|time| time * 1000.0)
    });
    println!(
        "{} changes, {expected} blocked; ms: syncunit {ours:.0}, outer join {join:.0}, distinct references {distinct:.0}, a query for each {each:.0}",
        forms.changes()
    );
}

/// Two copies of a million questions with light drift, in one database and without an index.
pub fn snapshots() {
    let mut sides = Sides::forms(10_000);
    sides.here.run("CREATE TABLE monday AS TABLE question");
    drift(&sides.here, LIGHT);
    sides.here.run("CREATE TABLE tuesday AS TABLE question; SELECT syncunit_add_entity('monday', source_schema => 'public', source_table => 'tuesday')");
    sides.here.set_local_edits("ignore");
    settle(&sides.here);
    let except = "SELECT count(*) FROM ((TABLE monday EXCEPT ALL TABLE tuesday) UNION ALL (TABLE tuesday EXCEPT ALL TABLE monday)) d";
    let expected = sides.here.value(except);
    for key in ["{}", "{form_id, group_id, question_id}"] {
        sides.here.run(&format!("SELECT syncunit_set_table('monday', 'monday', key => '{key}')"));
        let [time, memory, by_hand] = medians(|| {
            let [time, memory] = timed_peak(&sides.here, "SELECT count(*) FROM syncunit_compare('monday')");
            assert_eq!(sides.here.value("SELECT inserts + 2 * updates + deletes FROM syncunit.run_table ORDER BY run_id DESC LIMIT 1"), expected);
            [time, memory, seconds(&mut sides.here, except)]
        });
        println!("key {key}: {time:.2} s, {memory:.0} MB; EXCEPT ALL both ways {by_hand:.2} s");
    }
}

/// The same rows with an id in every table, as Rails and Django make them.
pub fn surrogate_keys() {
    let mut pairs = [(); 2].map(|()| Sides::forms(10_000));
    pairs.iter().for_each(|sides| drift(&sides.source, LIGHT));
    give_own_ids(&mut pairs[1]);
    pairs.iter_mut().for_each(Sides::let_source_win);
    pairs.iter().flat_map(|sides| [&sides.source, &sides.here]).for_each(settle);
    let [composite, surrogate] = medians(|| pairs.each_mut().map(|sides| seconds(&mut sides.here, COMPARE)));
    let units = pairs.each_mut().map(|sides| {
        sides.here.rows("SELECT key, inserts, updates, deletes FROM syncunit.unit WHERE run_id = syncunit_last_run() ORDER BY key")
    });
    assert!(units[0] == units[1], "the two find other units");
    println!("1110100 rows; both find the same {} units", units[0].len());
    println!("composite keys {composite:.2} s, surrogate keys {surrogate:.2} s");
}

/// Turns the forms' child tables into `section` and `item`, which have ids of their own.
pub fn give_own_ids(sides: &mut Sides) {
    sides.here.run("SELECT syncunit_remove_entity('form'); DROP TABLE answer");
    sides.both(
        "CREATE TABLE section AS SELECT form_id * 100 + group_id AS id, form_id, title, changed_at FROM form_group ORDER BY 1;
         CREATE TABLE item AS SELECT form_id * 10000 + group_id * 100 + question_id AS id, form_id * 100 + group_id AS section_id,
                                     prompt, help, required, weight, changed_at FROM question ORDER BY 1;
         DROP TABLE question, form_group;
         ALTER TABLE section ADD PRIMARY KEY (id), ADD FOREIGN KEY (form_id) REFERENCES form;
         ALTER TABLE item ADD PRIMARY KEY (id), ADD FOREIGN KEY (section_id) REFERENCES section;
         CREATE INDEX ON section (form_id);
         CREATE INDEX ON item (section_id)",
    );
    sides
        .here
        .run("SELECT syncunit_add_entity('form', 'design', children => '{section, item}', label => 'name')");
}
