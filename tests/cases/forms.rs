//! Random edits of the forms example, against a FULL JOIN over postgres_fdw.

use fastrand::Rng;
use syncunit_tests::Sides;

use crate::random::seeds;

const TABLES: [(&str, &str); 4] = [
    ("product", "product_id"),
    ("form", "form_id"),
    ("form_group", "form_id, group_id"),
    ("question", "form_id, group_id, question_id"),
];

/// `table|op|key` of what turns the tables of schema `old` into those of `new`.
fn full_join(old: &str, new: &str) -> String {
    let parts = TABLES.map(|(table, key)| {
        format!(
            "SELECT '{table}', CASE WHEN o IS NULL THEN 'insert' WHEN n IS NULL THEN 'delete' ELSE 'update' END,
                    (SELECT to_jsonb(k) FROM (SELECT {key}) k)
             FROM {old}.{table} o FULL JOIN {new}.{table} n USING ({key}) WHERE o::text IS DISTINCT FROM n::text"
        )
    });
    format!("{} ORDER BY 1, 3", parts.join(" UNION ALL "))
}

/// One that a constraint refuses is simply not made.
fn edit(rng: &mut Rng) -> String {
    let (p, f, g, q, n) = (rng.u32(1..9), rng.u32(1..9), rng.u32(1..4), rng.u32(1..4), rng.u32(..));
    let question = format!("(form_id, group_id, question_id) = ({f}, {g}, {q})");
    match rng.u32(0..12) {
        0 => format!("INSERT INTO product VALUES ({p}, 'Product {n}', 1, now())"),
        1 => format!("UPDATE product SET premium = premium + 1 WHERE product_id = {p}"),
        2 => format!("UPDATE product SET name = 'Product {f}' WHERE product_id = {p}"),
        3 => format!(
            "UPDATE form SET product_id = {f} WHERE product_id = {p}; DELETE FROM product WHERE product_id = {p}"
        ),
        4 => format!(
            "INSERT INTO form VALUES ({f}, {p}, 'Form {n}', now()); INSERT INTO form_group VALUES ({f}, 1, '', now())"
        ),
        5 => format!("UPDATE form SET product_id = {p} WHERE form_id = {f}"),
        6 => ["question", "form_group", "form"]
            .map(|table| format!("DELETE FROM {table} WHERE form_id = {f};"))
            .concat(),
        7 => format!("INSERT INTO form_group VALUES ({f}, {g}, 'Group {n}', now())"),
        8 => format!("INSERT INTO question VALUES ({f}, {g}, {q}, 'Why {n}?', NULL, true, 1, now())"),
        9 => format!("UPDATE question SET help = CASE WHEN help IS NULL THEN '' END WHERE {question}"),
        10 => format!("DELETE FROM question WHERE {question}"),
        _ => format!("UPDATE product SET name = 'Product {n}' WHERE product_id = {p}"),
    }
}

#[test]
fn random_edits_converge_but_for_what_is_blocked() {
    let mut sides = Sides::forms(6);
    sides.both("DELETE FROM question WHERE group_id > 2 OR question_id > 2; DELETE FROM form_group WHERE group_id > 2");
    sides.both("DELETE FROM product WHERE product_id > 7");
    let (mut applied, mut blocked) = (0, 0);
    for seed in seeds(20) {
        let rng = &mut Rng::with_seed(seed);
        println!("seed {seed}");
        sides.here.run("TRUNCATE answer, filled_form");
        for _ in 0..rng.u32(5..30) {
            let side = if rng.u32(0..4) == 0 { &mut sides.here } else { &mut sides.source };
            drop(side.try_table(&edit(rng)));
        }
        sides.here.run(&format!(
            "INSERT INTO filled_form SELECT form_id, form_id FROM form WHERE hashint4(form_id + {seed}) % 3 = 0;
             INSERT INTO answer SELECT row_number() OVER (), filled_id, form_id, group_id, question_id
             FROM filled_form JOIN question USING (form_id) WHERE hashint4(group_id * 7 + question_id + {seed}) % 2 = 0"
        ));

        let all = sides.compare();
        let changes = "SELECT table_name::text, op, key FROM syncunit.change WHERE run_id = syncunit_last_run() ORDER BY 1, 3";
        assert_eq!(sides.here.rows(changes), sides.here.rows(&full_join("public", "remote")));

        let free = sides.here.rows(&format!(
            "SELECT unit_id FROM syncunit.unit WHERE unit_id = ANY ({all}) AND status <> 'blocked'"
        ));
        let were_blocked = sides.here.rows(&format!(
            "SELECT entity, key FROM syncunit.unit WHERE unit_id = ANY ({all}) AND status = 'blocked'"
        ));
        let some = free.iter().filter(|_| rng.bool()).cloned().collect::<Vec<_>>().join(",");
        let copies =
            TABLES.map(|(table, _)| format!("CREATE TABLE earlier.{table} AS TABLE {table};")).concat();
        sides.here.run(&format!("DROP SCHEMA IF EXISTS earlier CASCADE; CREATE SCHEMA earlier; {copies}"));
        let plan = sides.here.rows(&format!(
            "SELECT table_name::text, op, key FROM syncunit_plan('{{{some}}}') ORDER BY 1, 3"
        ));
        sides.here.run(&format!("SELECT syncunit_apply('{{{some}}}')"));
        assert_eq!(sides.here.rows(&full_join("earlier", "public")), plan);

        sides.here.run(&format!("SELECT syncunit_apply({all}, on_blocked => 'skip')"));
        let left = sides.here.rows("SELECT entity, key FROM syncunit_compare() WHERE status = 'blocked'");
        assert_eq!(left, were_blocked);
        assert_eq!(
            sides.here.value("SELECT count(*) FROM syncunit.unit WHERE run_id = syncunit_last_run()"),
            left.len().to_string()
        );
        (applied, blocked) = (applied + plan.len(), blocked + left.len());
    }
    assert!(applied > 0 && blocked > 0, "the edits are too tame: {applied} applied, {blocked} blocked");
}
