//! A script checks, when it runs, what an apply checks.

use syncunit_tests::Sides;

const ROWS: &str = "SELECT to_json(p) FROM product p ORDER BY id";

/// The script updates product 1, deletes 2 and inserts 3.
fn start() -> (Sides, String) {
    let mut sides = Sides::new(
        "CREATE TABLE product (id int PRIMARY KEY, name text); INSERT INTO product VALUES (1, 'Car'), (2, 'Boat')",
    );
    sides.register_all();
    sides.here.run(
        "CREATE TABLE sale (product_id int REFERENCES product ON DELETE CASCADE);
         CREATE TABLE wish (product_id int REFERENCES product ON DELETE SET NULL);
         CREATE TABLE note (product_id int); SELECT syncunit_add_reference('note', '{product_id}', 'product')",
    );
    sides.source.run(
        r"UPDATE product SET name = E'Zoë\nsecond\tline\r' WHERE id = 1; DELETE FROM product WHERE id = 2;
          INSERT INTO product VALUES (3, E'$$ \\ '' :x')",
    );
    let units = sides.compare();
    let script = sides.here.rows(&format!("SELECT syncunit_script({units})")).join("\n");
    (sides, script)
}

#[test]
fn what_has_happened_since_stops_it() {
    for (since, state, named) in [
        ("INSERT INTO sale VALUES (2)", "23000", "sale"),
        ("INSERT INTO wish VALUES (2)", "23000", "wish"),
        ("INSERT INTO note VALUES (2)", "23000", "note"),
        (
            "CREATE TABLE late (id int REFERENCES product ON DELETE CASCADE); INSERT INTO late VALUES (2)",
            "23000",
            "late",
        ),
        ("UPDATE product SET name = 'hotfix' WHERE id = 1", "55000", "product (1)"),
        ("UPDATE product SET name = 'hotfix' WHERE id = 2", "55000", "product (2)"),
        ("DELETE FROM product WHERE id = 1", "55000", "product (1)"),
        ("INSERT INTO product VALUES (3, 'ours')", "55000", "product (3)"),
    ] {
        let (mut sides, script) = start();
        sides.here.run(since);
        let before = sides.here.rows(ROWS);
        sides.here.fails(&script, state, named);
        sides.here.run("ROLLBACK");
        assert_eq!(sides.here.rows(ROWS), before, "{since}");
    }
}

#[test]
fn it_is_harmless_to_repeat() {
    let (mut sides, script) = start();
    sides.here.psql(&[], &format!("{script}\n{script}"));
    sides.assert_in_sync();
}

#[test]
fn it_survives_windows() {
    for start_of_file in ["", "\u{feff}", "\\encoding WIN1252\n"] {
        let (mut sides, script) = start();
        sides.here.psql(&[], &format!("{start_of_file}{}", script.replace('\n', "\r\n")));
        sides.assert_in_sync();
    }
}

#[test]
fn a_local_id_elsewhere_in_the_run_does_not_forbid_the_reverse() {
    let mut sides = Sides::new(
        "CREATE TABLE setting (name text PRIMARY KEY, value int); INSERT INTO setting VALUES ('vat', 19);
         CREATE TABLE tag (id serial PRIMARY KEY, name text UNIQUE)",
    );
    sides.register_all();
    sides.source.run("INSERT INTO tag VALUES (1, 'new')");
    sides.here.run(
        "UPDATE setting SET value = 21; SELECT syncunit_set_table('tag', 'tag', key => '{name}', local_id => 'id')",
    );
    sides.compare();
    let reverse = |entity| {
        format!(
            "SELECT syncunit_script(ARRAY(SELECT unit_id FROM syncunit.unit WHERE entity = '{entity}'), reverse => true)"
        )
    };
    sides.source.run(&sides.here.rows(&reverse("setting")).concat());
    assert_eq!(sides.source.value("TABLE setting"), "vat|21");
    sides.here.fails(&reverse("tag"), "0A000", "tag");
}
