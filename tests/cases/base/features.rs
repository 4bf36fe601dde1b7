//! The base with the other features.

use syncunit_tests::Sides;

use super::{NONE, SHOP, apply_all, compared, edit, products, shop, units, units_of};

const VERDICTS: [&str; 3] = ["1 update ready both", "2 update kept here", "3 update blocked both"];

fn edit_both(sides: &mut Sides) {
    edit(
        sides,
        "UPDATE product SET name = 'ours' WHERE id < 3; UPDATE product SET price = 10 WHERE id = 3",
        "UPDATE product SET price = 20 WHERE id IN (1, 3)",
    );
}

#[test]
fn capture_keeps_edits_too_and_says_who_made_them() {
    crate::capture::each_way(SHOP, |_, sides, via| {
        sides.here.run(&format!("SELECT syncunit_capture(via => '{via}')"));
        assert_eq!(compared(sides), NONE);
        edit_both(sides);
        sides.both("UPDATE product SET price = 0 WHERE id = 4");
        assert_eq!(units_of(&mut sides.here, "compare(method => 'log')"), VERDICTS);
        let reason = sides.here.value("SELECT reason FROM syncunit_compare() WHERE status = 'kept'");
        assert!(reason.contains(&format!("was changed here by {} at ", sides.here.role)), "{reason}");
        sides.here.run("SELECT syncunit_sync('*')");
        sides.source.run("UPDATE product SET price = 5 WHERE id = 4");
        assert_eq!(compared(sides), ["1 update kept here", VERDICTS[1], VERDICTS[2], "4 update ready there"]);
        assert_eq!(crate::capture::gaps(sides), NONE);
    });
}

#[test]
fn the_version_method() {
    let mut sides = shop();
    sides.both("ALTER TABLE product ADD edition int DEFAULT 0");
    sides.here.run("SELECT syncunit_set_table('product', 'product', version_column => 'edition'); SELECT syncunit_compare(method => 'version')");
    edit_both(&mut sides);
    edit(
        &mut sides,
        "UPDATE product SET edition = 1 WHERE id = 2",
        "UPDATE product SET edition = 1 WHERE id IN (1, 3)",
    );
    assert_eq!(units_of(&mut sides.here, "compare(method => 'version')"), VERDICTS);
    // The two sides come to the same version.
    sides.source.run("UPDATE product SET edition = 1 WHERE id = 2");
    assert_eq!(compared(&mut sides), VERDICTS);
}

#[test]
fn a_scope_and_a_view_are_mirrors_unless_told_otherwise() {
    let mut sides = Sides::new("");
    sides.source.run("CREATE TABLE stock (no text PRIMARY KEY, paint text, km int); INSERT INTO stock VALUES ('S-1', 'navy', 0)");
    sides.here.run(
        "CREATE TABLE car (dealer int, no int, colour text, km int, PRIMARY KEY (dealer, no));
         SELECT syncunit_add_entity('d', 'design', 'car', source_table => 'stock', scope => '{\"dealer\": 7}'), syncunit_map_value('colours', 'navy', 'blue');
         SELECT syncunit_map_column('d', 'car', 'no', 'substr(no, 3)::int'), syncunit_map_column('d', 'car', 'colour', 'paint', 'colours');
         SELECT syncunit_add_view('total', 'SELECT no, km FROM stock', 'design', key => '{no}')",
    );
    let (sync, rows) = ("SELECT syncunit_sync('*')", "SELECT colour, km FROM car; SELECT km FROM total");
    for (local_edits, km, expected) in [("", 1, ["blue|1", "1"]), ("keep", 2, ["pink|2", "9"])] {
        sides.here.set_local_edits(local_edits);
        sides.here.run(sync);
        edit(
            &mut sides,
            "UPDATE car SET colour = 'pink'; UPDATE total SET km = 9",
            &format!("UPDATE stock SET km = {km}"),
        );
        sides.here.run(sync);
        assert_eq!(sides.here.rows(rows), expected);
    }
}

#[test]
fn local_ids() {
    let mut sides = Sides::new(
        "CREATE TABLE make (id serial PRIMARY KEY, code text NOT NULL UNIQUE, land text);
         CREATE TABLE model (name text PRIMARY KEY, make int REFERENCES make, hp int)",
    );
    sides.here.run("SELECT setval('make_id_seq', 50)");
    sides.both(
        "INSERT INTO make (code) VALUES ('VW'), ('Fiat'); INSERT INTO model SELECT code, id, 1 FROM make",
    );
    sides.register_all();
    sides.here.run("SELECT syncunit_set_table('make', 'make', key => '{code}', local_id => 'id'); SELECT syncunit_compare()");
    edit(
        &mut sides,
        "UPDATE model SET hp = 2 WHERE name = 'VW'; UPDATE model SET make = 51 WHERE name = 'Fiat'; INSERT INTO make (code) VALUES ('Kia')",
        "INSERT INTO make (code) VALUES ('Seat'); UPDATE model SET make = 3 WHERE name = 'VW'",
    );
    assert_eq!(
        compared(&mut sides),
        ["Kia delete kept here", "Seat insert ready there", "Fiat update kept here", "VW update ready both"]
    );
    apply_all(&mut sides.here);
    assert_eq!(
        sides.here.rows("SELECT name, code, hp FROM model JOIN make ON make = id ORDER BY 1"),
        ["Fiat|VW|1", "VW|Seat|2"]
    );
    assert!(compared(&mut sides).iter().all(|unit| unit.ends_with("kept here")));
}

#[test]
fn a_row_that_was_taken_out_of_the_filter_here_stays_out() {
    let mut sides = shop();
    sides.here.run(
        "SELECT syncunit_set_table('product', 'product', filter => 'is_public'); SELECT syncunit_compare()",
    );
    edit(
        &mut sides,
        "UPDATE product SET is_public = false WHERE id = 1; UPDATE product SET name = 'ours' WHERE id = 2",
        "UPDATE product SET is_public = false WHERE id IN (2, 3)",
    );
    assert_eq!(compared(&mut sides), ["1 insert kept here", "2 delete blocked both", "3 delete ready there"]);
}

#[test]
fn a_table_without_a_key() {
    let mut sides =
        Sides::new("CREATE TABLE tag (word text); INSERT INTO tag VALUES ('a'), ('a'), ('b'), ('c')");
    sides.register_all();
    compared(&mut sides);
    edit(
        &mut sides,
        "INSERT INTO tag VALUES ('a'), ('ours'); DELETE FROM tag WHERE word = 'b'",
        "INSERT INTO tag VALUES ('theirs'); DELETE FROM tag WHERE word = 'c'",
    );
    sides.here.run("SELECT syncunit_sync('*')");
    assert_eq!(sides.here.rows("TABLE tag ORDER BY 1"), ["a", "a", "a", "ours", "theirs"]);
}

#[test]
fn each_origin_has_a_base_of_its_own() {
    let (mut test, mut live) = (shop(), shop());
    let mut release = |live: &mut Sides, edit: &str| {
        test.source.run(edit);
        let bundle = test
            .here
            .value("SELECT quote_literal(syncunit_export_units(array_agg(unit_id))) FROM syncunit_compare()");
        apply_all(&mut test.here);
        units_of(&mut live.here, &format!("import_units({bundle})"))
    };
    assert_eq!(
        release(&mut live, "UPDATE product SET price = 10 WHERE id = 1"),
        ["1 update warning unknown"]
    );
    apply_all(&mut live.here);
    live.here.run("UPDATE product SET name = 'hotfix' WHERE id = 1; INSERT INTO variant VALUES (1, 2, 0)");
    assert_eq!(release(&mut live, "UPDATE product SET price = 20 WHERE id = 1"), ["1 update ready both"]);
    apply_all(&mut live.here);
    assert_eq!(
        live.here.rows("SELECT name, price FROM product JOIN variant ON product = id WHERE id = 1"),
        ["hotfix|20"; 2]
    );

    // To its own source, what the releases brought is an edit here. A source that the call names has no base.
    assert_eq!(compared(&mut live), ["1 update kept here"]);
    live.source.run("CREATE SCHEMA other; CREATE TABLE other.product AS TABLE product; CREATE TABLE other.variant AS TABLE variant");
    assert_eq!(units_of(&mut live.here, "compare(source_schema => 'other')"), ["1 update warning unknown"]);
    assert_eq!(compared(&mut live), ["1 update kept here"]);

    live.here.run("SELECT syncunit_set_base('product', 'here')");
    assert_eq!(release(&mut live, "UPDATE product SET price = 30 WHERE id = 2"), ["2 update ready there"]);
}

#[test]
fn the_page_says_who_changed_what_and_how_to_settle_it() {
    let mut sides = shop();
    edit_both(&mut sides);
    compared(&mut sides);
    let page = sides.here.value("SELECT syncunit_report(syncunit_last_run())");
    let conflict = sides.here.value(&format!("SELECT ({})[1]", units("3")));
    let call = page.replace("&#39;", "'").replace("&quot;", "\"");
    assert!(call.contains(&format!("syncunit_settle('{{{conflict}}}', 'there'")), "{page}");
    assert!(page.contains("id=\"kept\""));
    assert_eq!(products(&mut sides, "3"), ["3|p3|10|t"]);
}

#[test]
fn a_release_does_not_delete_a_row_that_was_moved_into_its_instance_here() {
    let [mut test, mut live] = [(); 2].map(|()| {
        Sides::new(
            "CREATE TABLE album (id int PRIMARY KEY, title text); CREATE TABLE track (id int PRIMARY KEY, album int REFERENCES album);
             INSERT INTO album VALUES (1), (2); INSERT INTO track VALUES (1, 1), (2, 2)",
        )
    });
    test.here.run("SELECT syncunit_add_entity('album', 'design', children => '{track}')");
    live.here.run(
        "SELECT syncunit_add_entity('album', children => '{track}'); SELECT syncunit_set_base('album', 'here'); UPDATE track SET album = 2",
    );
    test.source.run("UPDATE album SET title = 'new' WHERE id = 2");
    let bundle = test
        .here
        .value("SELECT quote_literal(syncunit_export_units(array_agg(unit_id))) FROM syncunit_compare()");
    assert_eq!(units_of(&mut live.here, &format!("import_units({bundle})")), ["2 update ready there"]);
}
