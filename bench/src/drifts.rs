//! Every method and the FULL JOIN on each drift, and the apply of the large ones.

use crate::forms::{Drift, Forms, MANY, TABLES};
use crate::measure::{medians, private_memory};

const COMPARE: &str = "SELECT count(*) FROM syncunit_compare()";
const APPLY: &str = "SELECT count(*) FROM syncunit_apply(ARRAY(SELECT unit_id FROM syncunit.unit WHERE run_id = (SELECT syncunit_last_run())))";

pub fn measure(size: u32, drifts: &[Drift]) {
    let mut forms = Forms::new(size);
    println!("{} rows; seconds", size * 111 + 100);
    println!(
        "| drift | changes | scan | FULL JOIN | merge | checksum | sketch | auto, first | auto, again | auto, plain source | MB |"
    );
    for &drift in drifts {
        forms.drift(drift);
        compare(&mut forms, drift);
        if MANY.contains(&drift) {
            apply(&mut forms);
        }
    }
}

fn compare(forms: &mut Forms, drift: Drift) {
    let mut chosen = [String::new(), String::new()];
    let [scan, join, plain, first, again, sketch, checksum, merge] = medians(|| {
        let join = forms.full_join();
        forms.forget_runs();
        let (scan, plain) = (forms.scan(), forms.compare("auto"));
        chosen[1] = forms.method();
        forms.forget_runs();
        forms.sides.install_at_source();
        let [first, again] = ["auto"; 2].map(|method| forms.compare(method));
        chosen[0] = forms.method();
        let [sketch, checksum, merge] = ["sketch", "checksum", "merge"].map(|method| forms.compare(method));
        forms.sides.source.superuser().run("DROP EXTENSION syncunit");
        [scan, join, plain, first, again, sketch, checksum, merge]
    });
    forms.sides.install_at_source();
    let memory = private_memory(&mut forms.sides.here.session(), COMPARE);
    println!(
        "| {} | {} | {scan:.2} | {join:.2} | {merge:.2} | {checksum:.2} | {sketch:.2} | {first:.2} | {again:.2} ({}) | {plain:.2} ({}) | {memory:.0} |",
        drift.0,
        forms.changes(),
        chosen[0],
        chosen[1]
    );
}

/// Against set-based SQL that makes the same writes with no checks and no undo.
fn apply(forms: &mut Forms) {
    let (table, key, values) = TABLES[3];
    let of = |alias: &str, columns: &str| {
        columns.split(", ").map(|column| format!("{alias}.{column}")).collect::<Vec<_>>().join(", ")
    };
    let same_key = format!("({}) = ({})", of("t", key), of("d", key));
    let by_hand = format!(
        "DELETE FROM {table} t USING {table}_diff d WHERE op = 'delete' AND {same_key};
         UPDATE {table} t SET ({values}) = ({}) FROM {table}_diff d WHERE op = 'update' AND {same_key};
         INSERT INTO {table} SELECT {key}, {values} FROM {table}_diff WHERE op = 'insert'",
        of("d", values)
    );
    forms.baseline.run("ANALYZE question_diff");
    let mut memory = 0.0_f64;
    let [theirs, ours] = medians(|| {
        [by_hand.as_str(), APPLY].map(|sql| {
            let mut session = forms.sides.here.session();
            session.run(if sql == APPLY { "BEGIN" } else { "SET work_mem = '256MB'; BEGIN" });
            let start = std::time::Instant::now();
            let peak = private_memory(&mut session, sql);
            let time = start.elapsed().as_secs_f64();
            memory = if sql == APPLY { peak } else { memory };
            assert_eq!(session.value("SELECT DISTINCT status FROM syncunit_verify()"), "equal");
            session.run("ROLLBACK");
            forms.admin.run("VACUUM (FREEZE) question, syncunit.applied_change");
            time
        })
    });
    println!(
        "|   apply: {ours:.2} s, by hand {theirs:.2} s, {:.1} times as long; {memory:.0} MB",
        ours / theirs
    );
}
