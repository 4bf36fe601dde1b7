//! The forms example with light drift, and nothing installed at the source.

use syncunit_tests::Sides;

use crate::measure::{alternate, private_memory, seconds};

const COMPARE: &str = "SELECT count(*) FROM syncunit_compare()";

const TABLES: [(&str, &str, &str); 4] = [
    ("product", "product_id", "name, premium, changed_at"),
    ("form", "form_id", "product_id, name, changed_at"),
    ("form_group", "form_id, group_id", "title, changed_at"),
    ("question", "form_id, group_id, question_id", "prompt, help, required, weight, changed_at"),
];

fn drifted(forms: u32) -> Sides {
    let sides = Sides::forms(forms);
    sides.source.psql(
        &[("inserts", 100), ("deletes", 100), ("updates", 100)],
        include_str!("../../examples/forms/drift.sql"),
    );
    sides
}

fn settle(sides: &mut Sides) {
    for side in [&sides.source, &sides.here] {
        let mut admin = side.superuser();
        admin.run("VACUUM (FREEZE, ANALYZE)");
        admin.run("CHECKPOINT");
    }
}

fn full_join() -> String {
    let statements = TABLES.map(|(table, key, values)| {
        let of = |side: &str| values.split(", ").map(|column| format!("{side}.{column}")).collect::<Vec<_>>().join(", ");
        format!(
            "CREATE TABLE {table}_diff AS
             SELECT CASE WHEN d.changed_at IS NULL THEN 'insert' WHEN s.changed_at IS NULL THEN 'delete' ELSE 'update' END AS op, {key}, {}
             FROM remote.{table} s FULL JOIN {table} d USING ({key}) WHERE ({0}) IS DISTINCT FROM ({});",
            of("s"),
            of("d")
        )
    });
    statements.concat()
}

pub fn against_full_join(forms: u32) {
    let mut sides = drifted(forms);
    settle(&mut sides);
    sides
        .here
        .superuser()
        .run("ALTER SERVER design OPTIONS (ADD fetch_size '10000', ADD use_remote_estimate 'true')");
    let mut baseline = sides.here.session_as(&sides.here.role);
    baseline.run("SET work_mem = '256MB'");
    let memory = private_memory(&mut sides.here, COMPARE);

    let [ours, theirs] = alternate(["syncunit_compare", "FULL JOIN over postgres_fdw"], |which| {
        if which == 0 {
            return seconds(&mut sides.here, COMPARE);
        }
        baseline.run("DROP TABLE IF EXISTS product_diff, form_diff, form_group_diff, question_diff");
        let time = seconds(&mut baseline, &full_join());
        for (table, key, values) in TABLES {
            let rows = |op, from| {
                format!(
                    "SELECT {op}, {key}, CASE WHEN {op} <> 'delete' THEN ROW({values}) END FROM {from} ORDER BY {key}"
                )
            };
            let found = sides
                .here
                .rows(&rows("_op", format!("syncunit_delta.{table} WHERE _run_id = syncunit_last_run()")));
            assert!(
                found == baseline.rows(&rows("op", format!("{table}_diff"))),
                "the two differ on {table}"
            );
        }
        time
    });
    let changes = sides.here.value("SELECT count(*) FROM syncunit.change WHERE run_id = syncunit_last_run()");
    println!("{} rows; both find the same {changes} changes", forms * 111 + 100);
    println!("compare is {:.1} times as fast; peak private memory {memory:.0} MB", theirs / ours);
}

/// The same rows with an id in every table, as Rails and Django make them.
pub fn surrogate_keys() {
    let mut pairs = [drifted(10_000), drifted(10_000)];
    pairs[1].here.run("SELECT syncunit_remove_entity('form'); DROP TABLE answer");
    pairs[1].both(
        "CREATE TABLE section AS SELECT form_id * 100 + group_id AS id, form_id, title, changed_at FROM form_group ORDER BY 1;
         CREATE TABLE item AS SELECT form_id * 10000 + group_id * 100 + question_id AS id, form_id * 100 + group_id AS section_id,
                                     prompt, help, required, weight, changed_at FROM question ORDER BY 1;
         DROP TABLE question, form_group;
         ALTER TABLE section ADD PRIMARY KEY (id), ADD FOREIGN KEY (form_id) REFERENCES form;
         ALTER TABLE item ADD PRIMARY KEY (id), ADD FOREIGN KEY (section_id) REFERENCES section;
         CREATE INDEX ON section (form_id);
         CREATE INDEX ON item (section_id)",
    );
    pairs[1]
        .here
        .run("SELECT syncunit_add_entity('form', 'design', children => '{section, item}', label => 'name')");
    pairs.iter_mut().for_each(settle);
    let [composite, surrogate] =
        alternate(["composite keys", "surrogate keys"], |which| seconds(&mut pairs[which].here, COMPARE));
    let units = pairs.each_mut().map(|sides| {
        sides.here.rows("SELECT key, inserts, updates, deletes FROM syncunit.unit WHERE run_id = syncunit_last_run() ORDER BY key")
    });
    assert!(units[0] == units[1], "the two find other units");
    println!("1110100 rows; both find the same {} units", units[0].len());
    println!("surrogate keys take {:.2} times as long", surrogate / composite);
}
