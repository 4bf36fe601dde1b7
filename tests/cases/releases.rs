//! What was approved in one destination goes to another, with no source.

use syncunit_tests::{Server, Sides};

/// As a literal. `units` is a condition on those of the last run.
fn export(test: &mut Sides, units: &str) -> String {
    test.here.value(&format!(
        "SELECT quote_literal(syncunit_export_units(array_agg(unit_id))) || '::bytea' FROM syncunit.unit WHERE run_id = syncunit_last_run() AND {units}"
    ))
}

fn import(live: &mut Sides, bundle: &str) -> Vec<String> {
    live.here.rows(&format!("SELECT entity, label, change, status FROM syncunit_import_units({bundle})"))
}

fn apply_last(sides: &mut Sides, units: &str) {
    sides.here.run(&format!("SELECT syncunit_apply(array_agg(unit_id)) FROM syncunit.unit WHERE run_id = syncunit_last_run() AND {units}"));
}

fn form(sides: &mut Sides, id: u32) -> Vec<String> {
    sides.here.rows(&format!(
        "SELECT f, p.name FROM form f JOIN product p USING (product_id) WHERE form_id = {id};
         SELECT g FROM form_group g WHERE form_id = {id} ORDER BY 1; SELECT q FROM question q WHERE form_id = {id} ORDER BY 1"
    ))
}

#[test]
fn exactly_what_was_approved_goes_to_production() {
    for is_applied_first in [true, false] {
        let (mut test, mut live) = (Sides::forms(5), Sides::forms(5));
        // The test database has had this product for long, and production never got it.
        test.both("INSERT INTO product VALUES (200, 'Old', 1, now()); UPDATE product SET premium = 0 WHERE product_id = 2");
        test.source.run(
            "INSERT INTO product VALUES (201, 'New', 1, now());
             UPDATE form SET product_id = 199 + form_id, name = 'approved' WHERE form_id <= 2; UPDATE form SET name = 'draft' WHERE form_id = 4;
             DELETE FROM question WHERE form_id = 3 OR (form_id, group_id) = (1, 1); DELETE FROM form_group WHERE form_id = 3; DELETE FROM form WHERE form_id = 3",
        );
        live.here.run("UPDATE question SET prompt = 'drifted' WHERE form_id IN (1, 5) AND group_id = 2; UPDATE form SET name = 'gone' WHERE form_id = 3");
        live.here.set_local_edits("ignore");
        let untouched = [form(&mut live, 4), form(&mut live, 5)];
        test.compare();
        let chosen = "entity = 'form' AND label <> 'draft'";
        if is_applied_first {
            apply_last(&mut test, chosen);
        }
        test.source.run("UPDATE form SET name = 'moved on'");
        [&test, &live]
            .into_iter()
            .for_each(|sides| sides.reach_source_at(Server::At(syncunit_tests::free_port())));
        let bundle = export(&mut test, chosen);
        apply_last(&mut test, chosen);

        assert_eq!(
            import(&mut live, &bundle),
            [
                "form|approved|update|ready",
                "form|approved|update|ready",
                "form|gone|delete|ready",
                "product|Old|insert|ready",
                "product|New|insert|ready"
            ]
        );
        assert!(
            live.here
                .value("SELECT sources[1] FROM syncunit.run")
                .starts_with("the release of run 1 in database")
        );
        apply_last(&mut live, "entity = 'form'");
        assert!((1..=3).all(|id| form(&mut live, id) == form(&mut test, id)));
        assert_eq!([form(&mut live, 4), form(&mut live, 5)], untouched);
        assert_eq!(live.here.value("SELECT count(*) FROM product WHERE premium = 0"), "0");
        assert_eq!(import(&mut live, &bundle), [""; 0]);
        live.here.run("SELECT syncunit_undo(1)");
        assert_eq!(import(&mut live, &bundle).len(), 5);
    }
}

#[test]
fn ids_mappings_odd_values_and_rows_that_move() {
    let schema = "CREATE TABLE make (id serial PRIMARY KEY, code text NOT NULL UNIQUE);
                  CREATE TABLE model (name text PRIMARY KEY, make int REFERENCES make, power numeric, doc json, tags text[]);
                  CREATE TABLE trim (id int PRIMARY KEY, model text REFERENCES model)";
    let mut both = [(); 2].map(|()| {
        let mut sides = Sides::new(schema);
        sides.both("INSERT INTO model (name) VALUES ('other'); INSERT INTO trim VALUES (1, 'other'), (2, 'other')");
        sides.here.run(
            "ALTER TABLE model ADD hits int DEFAULT 0; SELECT syncunit_add_entity('make', 'design');
             SELECT syncunit_add_entity('model', 'design', children => '{trim}'); SELECT syncunit_set_table('make', 'make', local_id => 'id');
             SELECT syncunit_map_column('model', 'model', 'power', 'power * 2')",
        );
        sides
    });
    let [test, live] = &mut both;
    live.here.run("INSERT INTO make (code) VALUES ('Fiat'), ('VW'); INSERT INTO model (name, hits) VALUES ('it''s \"{x}\" \\', 500)");

    test.source.run(
        r#"INSERT INTO make (code) VALUES ('VW'); INSERT INTO model VALUES ('it''s "{x}" \', 1, 1.50, '{"a":  1}', '{NULL,"NULL",""}');
           UPDATE trim SET model = 'it''s "{x}" \' WHERE id = 1"#,
    );
    test.compare();
    let bundle = export(test, "entity = 'model'");
    assert_eq!(import(live, &bundle), ["model||update|warning"]);
    apply_last(live, "true");
    assert_eq!(
        live.here.value("SELECT * FROM model WHERE name <> 'other'"),
        r#"it's "{x}" \|2|3.00|{"a":  1}|{NULL,"NULL",""}|500"#
    );
    assert_eq!(live.here.rows("SELECT id, model = 'other' FROM trim ORDER BY 1"), ["1|f", "2|t"]);
}

#[test]
fn what_cannot_be_released_or_read_is_refused() {
    let (mut test, mut live) = (Sides::forms(2), Sides::forms(2));
    test.source.run("UPDATE question SET weight = 1.25 WHERE form_id = 1");
    let first = test.compare();
    let bundle = export(&mut test, "true");
    for (bytes, state, text) in [
        (format!("substr({bundle}, 1, 100)"), "22P03", "cut short"),
        (format!("set_byte({bundle}, 40, get_byte({bundle}, 40) # 1)"), "22P03", "was altered"),
        (format!("{bundle} || '\\x0a'"), "22P03", "was altered"),
        (format!("set_byte({bundle}, 9, 2)"), "0A000", "newer syncunit"),
        ("NULL".to_owned(), "22004", "must not be NULL"),
    ] {
        live.here.fails(&format!("SELECT syncunit_import_units({bytes})"), state, text);
    }
    for (change, state, text) in [
        ("SELECT syncunit_remove_entity('form')", "55000", "not registered here"),
        ("SELECT syncunit_set_entity('form', children => '{form_group}')", "55000", "It has the tables"),
        ("SELECT syncunit_set_table('form', 'question', filter => 'required')", "55000", "another filter"),
        ("SELECT syncunit_set_table('form', 'form', key => '{name}')", "55000", "another key"),
        ("ALTER TABLE question DROP help", "55000", "lacks its column \"help\""),
    ] {
        live.here.run(&format!("BEGIN; {change}"));
        live.here.fails(&format!("SELECT syncunit_import_units({bundle})"), state, text);
        live.here.run("ROLLBACK");
    }
    live.here.run("BEGIN; ALTER TABLE question ALTER weight TYPE numeric(6, 1)");
    let as_text = format!("encode({bundle}, 'base64')::bytea");
    let reason = live
        .here
        .value(&format!("SELECT reason FROM syncunit_import_units({as_text}) WHERE status = 'blocked'"));
    assert!(reason.contains("in column \"weight\" would be cut or rounded"), "{reason}");
    live.here.run("ROLLBACK");
    let mut stranger = live.new_role("stranger");
    live.here.superuser().run(&format!("SELECT syncunit_grant('{}')", stranger.role));
    stranger.fails(
        &format!("SELECT syncunit_import_units({bundle})"),
        "42501",
        "permission denied for entity",
    );

    test.here.fails("SELECT syncunit_export_units('{}')", "22023", "needs a unit");
    test.source.run("UPDATE form SET name = 'later' WHERE form_id = 1");
    test.sync();
    test.here.fails(
        &format!("SELECT syncunit_export_units({first})"),
        "55000",
        "Apply 1 has written its instance",
    );
    test.here.run("SELECT syncunit_pin(1); SELECT syncunit_purge(0, '0')");
    test.here.fails(&format!("SELECT syncunit_export_units({first})"), "55000", "its run is purged");
}

fn invoices() -> Sides {
    let mut sides = Sides::new(
        "CREATE TABLE inv (id int PRIMARY KEY, name text); CREATE TABLE line (id int PRIMARY KEY, inv int REFERENCES inv, v text);
         INSERT INTO inv VALUES (1, 'a'), (2, 'b'), (3, 'c'); INSERT INTO line VALUES (10, 1, 'x'), (20, 2, 'y'), (30, 3, 'z')",
    );
    sides.here.run("SELECT syncunit_add_entity('inv', 'design', children => '{line}', label => 'name')");
    sides.here.set_local_edits("ignore");
    sides
}

#[test]
fn a_row_that_moves_is_neither_lost_nor_taken_from_another_instance() {
    let (mut test, mut live) = (invoices(), invoices());
    test.source.run("UPDATE line SET inv = 2 WHERE id = 10; UPDATE inv SET name = 'A' WHERE id = 1; INSERT INTO line VALUES (40, 2, 'new')");
    test.compare();
    apply_last(&mut test, "true");
    test.here.fails("SELECT syncunit_export_units('{1}')", "55000", "unit 2 has moved a row of table line");
    let bundle = export(&mut test, "unit_id = 2");
    live.here.run("BEGIN; INSERT INTO line VALUES (40, 3, 'ours')");
    assert_eq!(import(&mut live, &bundle), ["inv|b|children|blocked"]);
    live.here.run("ROLLBACK");
    assert_eq!(import(&mut live, &bundle), ["inv|b|children|ready"]);
    apply_last(&mut live, "true");
    assert_eq!(
        live.here.rows("SELECT id, inv FROM line ORDER BY 1; SELECT name FROM inv WHERE id = 1"),
        ["10|2", "20|2", "30|3", "40|2", "a"]
    );
}

#[test]
fn nothing_that_was_not_approved_travels() {
    let (mut test, mut live) = (invoices(), invoices());
    test.here.run("CREATE TABLE paid (line int REFERENCES line); INSERT INTO paid VALUES (30)");
    test.source.run("UPDATE line SET v = 'rejected' WHERE id = 10; UPDATE inv SET name = 'ok' WHERE id <= 2; DELETE FROM line WHERE id = 30");
    test.compare();
    test.here.run("SELECT syncunit_apply('{1}', except_changes => ARRAY(SELECT change_id FROM syncunit_diff('{1}') WHERE new_value = 'rejected'))");
    test.here.fails("SELECT syncunit_export_units('{3}')", "23000", "unit 3 is blocked");
    test.here.run("ALTER TABLE inv ADD note text DEFAULT 'test'");
    live.here.run("ALTER TABLE inv ADD note text DEFAULT 'live'");
    import(&mut live, &export(&mut test, "unit_id <= 2"));
    apply_last(&mut live, "true");
    assert_eq!(
        live.here.rows("SELECT name, note, v FROM inv JOIN line ON inv = inv.id ORDER BY inv"),
        ["ok|live|x", "ok|live|y", "c|live|z"]
    );
}
