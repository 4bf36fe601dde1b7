//! A join and an aggregate under capture, against materialized views over `postgres_fdw`.

use crate::forms::{Forms, settle};
use crate::measure::{medians, seconds};

const FROM: &str = "FROM {s}question q JOIN {s}form f USING (form_id) JOIN {s}product p USING (product_id)";

/// Each with its key.
const VIEWS: [(&str, &str, &str, &str); 2] = [
    (
        "joined",
        "form_id, group_id, question_id, prompt, weight, f.name AS form, p.name AS product",
        "",
        "form_id, group_id, question_id",
    ),
    ("totals", "form_id, p.name, count(*), sum(weight), max(prompt)", "GROUP BY form_id, p.name", "form_id"),
];

pub fn refreshes() {
    let (mut forms, mut round) = (Forms::new(30_000), 0);
    for (name, columns, groups, key) in VIEWS {
        let query = |schema: &str| format!("SELECT {columns} {} {groups}", FROM.replace("{s}", schema));
        forms.baseline.run(&format!("CREATE MATERIALIZED VIEW {name}_whole AS {}", query("remote.")));
        forms.sides.here.run(&format!(
            "SELECT syncunit_add_view('{name}', '{}', 'design', '{{{key}}}'); INSERT INTO {name} TABLE {name}_whole;
             SELECT syncunit_capture('{name}')",
            query("")
        ));
        settle(&forms.sides.here);
        let sync = format!("SELECT syncunit_sync('{name}')");
        forms.sides.here.run(&sync);
        for (what, moved_forms) in [("light drift", 0), ("with ten forms moved to another product too", 10)] {
            let [ours, theirs] = medians(|| {
                round += 1;
                let variables = [("inserts", 100), ("deletes", 100), ("updates", 100), ("round", round)];
                forms.sides.source.psql(&variables, include_str!("../../examples/forms/drift.sql"));
                forms.sides.source.run(&format!(
                    "UPDATE form SET product_id = product_id % 100 + 1 WHERE form_id IN (SELECT n * 2000 + {round} FROM generate_series(1, {moved_forms}) n)"
                ));
                let times = [
                    seconds(&mut forms.sides.here, &sync),
                    seconds(&mut forms.baseline, &format!("REFRESH MATERIALIZED VIEW {name}_whole")),
                ];
                let [ours, theirs] = [name.to_owned(), format!("{name}_whole")].map(|table| {
                    forms
                        .baseline
                        .value(&format!("SELECT count(*), sum(hashtextextended(t::text, 0)) FROM {table} t"))
                });
                assert_eq!(ours, theirs);
                assert_eq!(
                    forms
                        .sides
                        .here
                        .value("SELECT method FROM syncunit.run_table WHERE run_id = syncunit_last_run()"),
                    "log"
                );
                times
            });
            println!(
                "{name}, {what}: sync {ours:.3} s; REFRESH {theirs:.2} s, {:.0} times as long",
                theirs / ours
            );
        }
        forms.sides.here.run(&format!(
            "SELECT syncunit_remove_entity('{name}'); DROP TABLE {name}; DROP MATERIALIZED VIEW {name}_whole"
        ));
    }
}
