//! Ids that both sides hand out, with no natural key or beside one.

use fastrand::Rng;
use syncunit_tests::{Sides, number};

use super::{NONE, apply_all, compared, release, units};

const SHOP: &str = "
    CREATE TABLE product (id serial PRIMARY KEY, name text, sku text, successor int REFERENCES product);
    CREATE TABLE tag (id serial PRIMARY KEY, product int NOT NULL REFERENCES product, name text);
    INSERT INTO product (name, sku) VALUES ('Book', 'B'), ('Pen', 'P'); INSERT INTO tag (product, name) VALUES (1, 'paper')";

const TAGS: &str = "SELECT p.name, t.name FROM product p LEFT JOIN tag t ON t.product = p.id ORDER BY 1, 2";

fn register(sides: &mut Sides, key: &str) {
    sides.here.run(&format!(
        "SELECT syncunit_add_entity('product', 'design', children => '{{tag}}', label => 'name');
         SELECT syncunit_set_table('product', 'product', local_id => 'id', key => '{{{key}}}'), syncunit_set_table('product', 'tag', local_id => 'id')"
    ));
}

fn shop(key: &str) -> Sides {
    let mut sides = Sides::new(SHOP);
    register(&mut sides, key);
    assert_eq!(compared(&mut sides), NONE);
    sides
}

fn insert_on_both_sides(sides: &mut Sides) {
    sides.here.run("INSERT INTO product (name, sku) VALUES ('Gift card', 'G'); INSERT INTO tag (product, name) VALUES (1, 'sale')");
    sides.source.run(
        "INSERT INTO product (name, sku, successor) VALUES ('Dune', 'D', 4), ('Poems', 'M', 1); INSERT INTO tag (product, name) VALUES (3, 'new')",
    );
}

#[test]
fn rows_that_each_side_has_inserted_under_one_id_both_stay() {
    let mut sides = shop("");
    insert_on_both_sides(&mut sides);
    let before = sides.here.rows(TAGS);
    assert_eq!(
        compared(&mut sides),
        ["Book children kept", "Dune insert ready", "Gift card delete kept", "Poems insert ready"]
    );
    let apply = release(&mut sides);
    assert_eq!(
        sides.here.rows(TAGS),
        ["Book|paper", "Book|sale", "Dune|new", "Gift card|", "Pen|", "Poems|"]
    );
    assert_eq!(
        sides
            .here
            .value("SELECT s.name FROM product p JOIN product s ON s.id = p.successor WHERE p.name = 'Dune'"),
        "Poems"
    );

    sides.here.run(&format!("SELECT syncunit_undo({apply})"));
    assert_eq!(sides.here.rows(TAGS), before);
    release(&mut sides);
    sides.source.run("UPDATE product SET name = 'Dune II', successor = NULL WHERE id = 3; DELETE FROM product WHERE id = 4");
    assert_eq!(
        compared(&mut sides)[1..],
        ["Dune II update ready", "Gift card delete kept", "Poems delete ready"]
    );
    release(&mut sides);
    assert_eq!(sides.here.value("INSERT INTO product DEFAULT VALUES RETURNING id"), "6");
}

#[test]
fn rows_under_one_id_before_any_base_can_be_settled_as_two_things() {
    let mut sides = Sides::new(SHOP);
    insert_on_both_sides(&mut sides);
    register(&mut sides, "");
    assert_eq!(compared(&mut sides), ["Dune update warning", "Poems insert ready"]);
    let old = sides.here.value(&format!("SELECT {}", units("label = 'Dune'")));
    sides.here.fails(
        &format!("SELECT syncunit_settle({}, 'both')", units("label = 'Poems'")),
        "55000",
        "no two rows under one id",
    );
    let settled = format!(
        "SELECT concat_ws(' ', label, change, status) FROM syncunit_settle('{old}', 'both') ORDER BY 1"
    );
    assert_eq!(
        sides.here.rows(&settled),
        ["Book children kept", "Dune insert ready", "Gift card delete kept", "Poems insert ready"]
    );
    sides.here.fails(&format!("SELECT syncunit_apply('{old}')"), "23000", "settled as two things");
    release(&mut sides);
    assert_eq!(
        sides.here.rows(TAGS),
        ["Book|paper", "Book|sale", "Dune|new", "Gift card|", "Pen|", "Poems|"]
    );
}

#[test]
fn a_renamed_row_is_an_update_with_a_warning() {
    let mut sides = shop("sku");
    insert_on_both_sides(&mut sides);
    release(&mut sides);
    sides.here.run("CREATE TABLE sale AS SELECT id FROM product WHERE sku = 'D'; ALTER TABLE sale ADD FOREIGN KEY (id) REFERENCES product");
    sides.source.run("UPDATE product SET sku = 'D2' WHERE sku = 'D'");
    let unit =
        sides.here.value("SELECT key, change, status, reason FROM syncunit_compare() WHERE label = 'Dune'");
    assert!(
        unit.starts_with(r#"{"sku": "D2"}|update|warning|"#)
            && unit.contains("product (D) is renamed to (D2)"),
        "{unit}"
    );
    release(&mut sides);
    assert_eq!(sides.here.value("SELECT sku FROM sale JOIN product USING (id)"), "D2");
}

#[test]
fn a_key_that_is_null_or_repeated_blocks_its_own_unit_only() {
    let mut sides = shop("sku");
    sides.source.run(
        "INSERT INTO product (name, sku) VALUES ('Blank', NULL), ('Twin', 'T'), ('Twin', 'T'), ('Fine', 'F'), ('Second pen', 'P');
         UPDATE product SET name = 'Books', sku = NULL WHERE id = 1",
    );
    let expected = [
        "Blank insert blocked",
        "Books update warning",
        "Fine insert ready",
        "Second pen insert blocked",
        "Twin insert blocked",
        "Twin insert blocked",
    ];
    assert_eq!(compared(&mut sides), expected);
    apply_all(&mut sides.here);
    assert_eq!(sides.here.rows("SELECT name FROM product ORDER BY id"), ["Books", "Pen", "Fine"]);
}

#[test]
fn an_id_that_the_application_takes_meanwhile_is_not_overwritten() {
    for key in ["sku", ""] {
        let mut sides = shop(key);
        sides.here.run("ALTER TABLE product ALTER id DROP DEFAULT");
        sides.source.run("INSERT INTO product (name, sku) VALUES ('Dune', 'D')");
        (0..2).for_each(|_| assert_eq!(compared(&mut sides), ["Dune insert ready"]));
        sides.here.run("INSERT INTO product VALUES (3, 'Gift card', 'G')");
        sides.here.fails(
            &format!("SELECT syncunit_apply({}, on_stale => 'overwrite')", units("true")),
            "55000",
            "lost its id to another row",
        );
        if key.is_empty() {
            assert_eq!(compared(&mut sides), ["Dune update blocked"]);
            sides.here.run(&format!("SELECT syncunit_settle({}, 'both')", units("true")));
        }
        release(&mut sides);
        assert_eq!(
            sides.here.rows("SELECT id, name FROM product WHERE id > 2 ORDER BY 1"),
            ["3|Gift card", "4|Dune"]
        );
    }
}

#[test]
fn keys_and_every_method_work_on_translated_ids() {
    for (key, dune) in [("sku", r#"{"sku": "D"}"#), ("", r#"{"id": 4}"#)] {
        let mut sides = shop(key);
        sides.install_at_source();
        insert_on_both_sides(&mut sides);
        release(&mut sides);
        sides.source.run("UPDATE tag SET name = upper(name)");
        for method in ["checksum", "sketch"] {
            assert_eq!(
                sides.here.value(&format!("SELECT sum(updates) FROM syncunit_compare(method => '{method}')")),
                "2"
            );
            assert_eq!(
                sides.here.value(
                    "SELECT DISTINCT method FROM syncunit.run_table WHERE run_id = syncunit_last_run()"
                ),
                method
            );
        }
        assert_eq!(
            sides.here.rows(&format!("SELECT label, updates FROM syncunit_compare('product', '{dune}')")),
            ["Dune|1"]
        );
        assert_eq!(
            sides
                .here
                .value("SELECT bool_or(whole) FROM syncunit.run_table WHERE run_id = syncunit_last_run()"),
            "f"
        );
        let missing = dune.replace('D', "X").replace('4', "99");
        sides.here.fails(
            &format!("SELECT syncunit_compare('product', '{missing}')"),
            "42704",
            "neither side has the instance",
        );
    }
}

#[test]
fn a_capture_follows_translated_ids() {
    for key in ["sku", ""] {
        let mut sides = shop(key);
        sides.here.run("SELECT syncunit_capture(); SELECT syncunit_compare()");
        insert_on_both_sides(&mut sides);
        for edit in [
            "UPDATE product SET name = 'Dune II', successor = NULL WHERE id = 3",
            "DELETE FROM tag WHERE id = 2; DELETE FROM product WHERE id = 4",
            "SELECT",
        ] {
            sides.here.run("SELECT syncunit_compare()");
            assert_eq!(
                sides.here.rows(
                    "SELECT DISTINCT method FROM syncunit.run_table WHERE run_id = syncunit_last_run()"
                ),
                ["log"],
                "{key}: {edit}"
            );
            apply_all(&mut sides.here);
            sides.source.run(edit);
        }
        assert_eq!(sides.here.rows(TAGS), ["Book|paper", "Book|sale", "Dune II|", "Gift card|", "Pen|"]);
    }
}

#[test]
fn a_fresh_clone_has_the_ids_of_this_side() {
    let mut sides = shop("");
    insert_on_both_sides(&mut sides);
    release(&mut sides);
    sides.source.run("TRUNCATE product, tag");
    for table in ["product", "tag"] {
        let rows = sides.here.value(&format!("SELECT json_agg(t) FROM {table} t"));
        sides.source.run(&format!(
            "INSERT INTO {table} SELECT * FROM json_populate_recordset(NULL::{table}, '{rows}')"
        ));
    }
    sides.here.run("SELECT syncunit_set_base('product', 'clone')");
    assert_eq!(compared(&mut sides), NONE);
    sides.source.run("UPDATE product SET name = 'Voucher' WHERE id = 3");
    release(&mut sides);
    assert_eq!(sides.here.value("SELECT sku FROM product WHERE name = 'Voucher'"), "G");
}

#[test]
fn the_row_that_a_change_references_keeps_its_key_until_the_commit() {
    let mut sides = shop("sku");
    sides.source.run("UPDATE product SET successor = 2 WHERE id = 1");
    sides.here.run("ALTER TABLE product DROP CONSTRAINT product_successor_fkey; SELECT syncunit_add_reference('product', '{successor}', 'product', '{id}')");
    sides.here.run(&format!("SELECT syncunit_compare(); BEGIN; SELECT syncunit_apply({})", units("true")));
    let mut other = sides.here.session();
    other.run("SET lock_timeout = '50ms'");
    for write in ["UPDATE product SET sku = 'X' WHERE id = 2", "DELETE FROM product WHERE id = 2"] {
        assert_eq!(other.try_table(write).unwrap_err().code().code(), "55P03");
    }
}

/// The oracle is a mark that each row gets at its insert, and that the set-up knows nothing of.
#[test]
fn random_inserts_edits_and_deletes_never_mix_two_rows_up() {
    const MEANING: &str = "SELECT p.name, p.sku, s.name, (SELECT string_agg(name, ',' ORDER BY name) FROM tag WHERE product = p.id)
                           FROM product p LEFT JOIN product s ON s.id = p.successor WHERE p.name LIKE 'OWNER%' ORDER BY 1";
    let first = number("FIRST_SEED", 0);
    for seed in first..first + number("CASES", 4) {
        let (mut sides, mut rng) = (shop(["", "sku"][seed as usize % 2]), Rng::with_seed(seed));
        for round in 0..6 {
            for (side, owner) in [(&mut sides.here, "here"), (&mut sides.source, "there")] {
                for step in 0..rng.u32(..8) {
                    let mark = format!("'{owner} {round} {step}'");
                    let [row, other] = [(); 2].map(|()| format!("(SELECT id FROM product WHERE name LIKE '{owner}%' ORDER BY md5(name || {}) LIMIT 1)", rng.u32(..)));
                    side.run(&match rng.u32(..6) {
                        0 | 1 => format!("INSERT INTO product (name, sku, successor) VALUES ({mark}, {mark}, {other})"),
                        2 => format!("INSERT INTO tag (product, name) SELECT id, {mark} FROM product WHERE id = {row}"),
                        3 => format!("UPDATE product SET sku = {mark}, successor = {other} WHERE id = {row}"),
                        4 => format!("UPDATE tag SET product = {other} WHERE product = {row}"),
                        _ => format!("UPDATE product SET successor = NULL WHERE successor = {row}; DELETE FROM tag WHERE product = {row}; DELETE FROM product WHERE id = {row}"),
                    });
                }
            }
            let own = sides.here.rows(&MEANING.replace("OWNER", "here"));
            let apply = release(&mut sides);
            let theirs = MEANING.replace("OWNER", "there");
            assert_eq!(sides.here.rows(&theirs), sides.source.rows(&theirs), "seed {seed}");
            if !apply.is_empty() && rng.u32(..4) == 0 {
                sides.here.run(&format!("SELECT syncunit_undo({apply})"));
            }
            assert_eq!(sides.here.rows(&MEANING.replace("OWNER", "here")), own, "seed {seed}");
        }
    }
}

#[test]
fn a_natural_key_outranks_the_memory_also_when_most_pairs_are_only_confirmed() {
    let mut sides = shop("sku");
    sides.both("INSERT INTO product (name, sku) SELECT 'Thing ' || n, n FROM generate_series(3, 3000) n; DELETE FROM product WHERE id % 7 = 0");
    assert_eq!(compared(&mut sides), NONE);
    sides.here.run("INSERT INTO product (name, sku) VALUES ('Gift card', 'G'), ('Dune', 'D')");
    sides.source.run(
        "UPDATE product SET id = 5000 WHERE id = 100; UPDATE product SET id = 100 WHERE id = 2000; UPDATE product SET id = 2000 WHERE id = 5000;
         INSERT INTO product (name, sku, successor) VALUES ('Dune', 'D', NULL), ('Poems', 'M', 100), ('Twin', '50', NULL)",
    );
    for _ in 0..2 {
        assert_eq!(
            compared(&mut sides),
            ["Gift card delete kept", "Poems insert ready", "Twin insert blocked"]
        );
    }
    apply_all(&mut sides.here);
    assert_eq!(sides.here.value("SELECT successor FROM product WHERE sku = 'M'"), "2000");
}
