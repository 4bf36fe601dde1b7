//! What local ids cost: the same compare without them, with remembered ones, and with natural keys.

use syncunit_tests::Sides;

use crate::forms::{LIGHT, drift, settle};
use crate::measure::{medians, private_memory, seconds};
use crate::shapes::give_own_ids;

const COMPARE: &str = "SELECT count(*) FROM syncunit_compare()";

pub fn against_none() {
    let mut sides = Sides::forms(30_000);
    drift(&sides.source, LIGHT);
    give_own_ids(&mut sides);
    sides.source.run(
        "INSERT INTO item SELECT (SELECT max(id) FROM item) + n, (SELECT min(id) FROM section), 'new ' || n, NULL, true, 1, now()
         FROM generate_series(1, 300) n",
    );
    sides.here.set_local_edits("ignore");
    sides.install_at_source();
    [&sides.source, &sides.here].into_iter().for_each(settle);
    println!("| local ids | seconds | ratio | MB | changes |");
    let mut first = None;
    for (name, tables) in [
        ("none", &[][..]),
        (
            "remembered, in all three tables",
            &[("form", "form_id", "form_id"), ("section", "id", "id"), ("item", "id", "id")],
        ),
        ("and a natural key for the 30,000 forms", &[("form", "form_id", "name")]),
        ("and for the 300,000 sections", &[("section", "id", "form_id, title")]),
        ("and for the 3,000,000 items", &[("item", "id", "section_id, prompt")]),
    ] {
        for (table, id, key) in tables {
            sides.here.run(&format!(
                "SELECT syncunit_set_table('form', '{table}', local_id => '{id}', key => '{{{key}}}')"
            ));
        }
        sides.here.run(COMPARE);
        let [time] = medians(|| [seconds(&mut sides.here, COMPARE)]);
        let changes = sides
            .here
            .value("SELECT count(*) FROM syncunit.change WHERE run_id = (SELECT syncunit_last_run())");
        let (plain, expected) = first.get_or_insert((time, changes.clone()));
        assert_eq!(&changes, expected, "{name}");
        let memory = private_memory(&mut sides.here.session(), COMPARE);
        println!("| {name} | {time:.2} | {:.2} | {memory:.0} | {changes} |", time / *plain);
    }
}
