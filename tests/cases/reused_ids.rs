//! A local id goes to another row between a compare or an apply, and the write that rests on it.

use syncunit_tests::Sides;

const SEEN: &str = "SELECT code, name, price FROM trim JOIN make ON id = make
                    UNION ALL SELECT code, vin, NULL FROM car JOIN make ON id = make ORDER BY 1, 2";
const LOST: &str = "has lost its id 2 to another row of make";

/// Makes A and B, whose ids here are 1 and 2. With no sequence, a new one gets the id past the highest.
fn makes() -> Sides {
    let mut sides = Sides::new(
        "CREATE TABLE make (id int PRIMARY KEY, code text NOT NULL UNIQUE);
         CREATE TABLE trim (make int REFERENCES make, name text, price int, PRIMARY KEY (make, name));
         CREATE TABLE car (vin text PRIMARY KEY, make int REFERENCES make)",
    );
    sides.source.run("INSERT INTO make VALUES (10, 'A'), (20, 'B')");
    sides.register_all();
    sides.here.run("SELECT syncunit_set_table('make', 'make', key => '{code}', local_id => 'id')");
    sides.sync();
    sides
}

/// Syncs give B's id to C, which comes with the `rows` at the source.
fn replace_b(sides: &mut Sides, rows: &str) {
    sides.source.run("DELETE FROM trim; DELETE FROM car WHERE make = 20; DELETE FROM make WHERE id = 20");
    sides.sync();
    sides.source.run(&format!("INSERT INTO make VALUES (30, 'C'); {rows}"));
    sides.sync();
    assert_eq!(sides.here.value("SELECT id FROM make WHERE code = 'C'"), "2");
}

/// The start of the call that undoes the last apply.
fn undo_call(sides: &mut Sides) -> String {
    format!("SELECT syncunit_undo({}", sides.here.value("SELECT max(apply_id) FROM syncunit.apply"))
}

#[track_caller]
fn assert_firmly_stale(sides: &mut Sides, call: &str) {
    let before = sides.here.rows(SEEN);
    for on_stale in ["error", "overwrite"] {
        sides.here.fails(&format!("{call}, on_stale => '{on_stale}')"), "55000", LOST);
    }
    sides.here.run(&format!("{call}, on_stale => 'skip')"));
    assert_eq!(sides.here.rows(SEEN), before);
}

#[test]
fn the_child_rows_of_the_new_holder_are_not_taken_for_those_of_the_old() {
    for change in ["UPDATE trim SET price = 2", "DELETE FROM trim"] {
        let mut sides = makes();
        sides.source.run("INSERT INTO trim VALUES (20, 'Base', 1)");
        sides.sync();
        let undo = undo_call(&mut sides);
        sides.source.run(change);
        let apply = format!("SELECT syncunit_apply({}", sides.compare());
        replace_b(&mut sides, "INSERT INTO trim VALUES (30, 'Base', 1)");
        assert_firmly_stale(&mut sides, &apply);
        assert_firmly_stale(&mut sides, &undo);
    }
}

#[test]
fn an_undo_checks_the_references_that_no_compare_saw() {
    // Those of a row that was edited here and overwritten, and of a production row that a cascade took.
    for (here, there, option) in [
        ("UPDATE car SET make = 2", "UPDATE car SET make = NULL", "on_stale => 'overwrite'"),
        ("INSERT INTO sale VALUES ('v', 2)", "DELETE FROM car", "on_blocked => 'cascade'"),
    ] {
        let mut sides = makes();
        sides.here.run("CREATE TABLE sale (vin text REFERENCES car, make int REFERENCES make)");
        sides.source.run("INSERT INTO car VALUES ('v', 10)");
        sides.sync();
        sides.source.run(there);
        let units = sides.compare();
        sides.here.run(&format!("{here}; SELECT syncunit_apply({units}, {option})"));
        let undo = undo_call(&mut sides);
        sides.here.run(&format!("BEGIN; {undo}); ROLLBACK"));
        replace_b(&mut sides, "");
        assert_firmly_stale(&mut sides, &undo);
    }
}

/// A van references a model, whose key holds the id of its make.
fn vans() -> Sides {
    let mut sides = makes();
    sides.both(
        "CREATE TABLE model (id int PRIMARY KEY, make int NOT NULL REFERENCES make, name text NOT NULL, UNIQUE (make, name));
         CREATE TABLE van (vin text PRIMARY KEY, model int REFERENCES model)",
    );
    sides.here.run(
        "SELECT syncunit_add_entity('van', 'design'); SELECT syncunit_add_entity('model', 'design', children => '{}');
         SELECT syncunit_set_table('model', 'model', key => '{make, name}', local_id => 'id')",
    );
    sides
}

#[test]
fn an_id_is_followed_through_the_keys_that_hold_it() {
    let mut sides = vans();
    sides
        .source
        .run("INSERT INTO model VALUES (6, 10, 'Base'), (7, 20, 'Base'); INSERT INTO van VALUES ('v', 7), ('w', NULL)");
    sides.sync();
    sides.source.run("DELETE FROM van WHERE model = 7");
    sides.sync();
    let undo = undo_call(&mut sides);
    sides.source.run("DELETE FROM model WHERE id = 7");
    replace_b(&mut sides, "INSERT INTO model VALUES (8, 30, 'Base')");
    assert_eq!(sides.here.rows("TABLE model ORDER BY 1"), ["1|1|Base", "2|2|Base"]);
    assert_firmly_stale(&mut sides, &undo);
    sides.here.run("ALTER TABLE model DROP CONSTRAINT model_make_fkey");
    sides.here.fails(&format!("{undo})"), "55000", "may be another");
}

#[test]
fn a_row_that_the_run_renames_keeps_its_id_in_the_keys_that_hold_it() {
    let seen = "SELECT vin, name, code FROM van JOIN model ON model.id = model JOIN make ON make.id = make";
    let mut sides = vans();
    sides
        .source
        .run("INSERT INTO model VALUES (7, 20, 'Base'); INSERT INTO van VALUES ('u', NULL), ('v', 7)");
    sides.sync();

    // The undo brings back a van whose make has its new name.
    sides.source.run("UPDATE make SET code = 'D' WHERE id = 20; DELETE FROM van WHERE model = 7");
    sides.sync();
    let undo = undo_call(&mut sides);
    sides.here.run(&format!("BEGIN; {undo})"));
    assert_eq!(sides.here.rows(seen), ["v|Base|B"]);
    sides.here.run("ROLLBACK");

    // The rename is applied before the van of the same run.
    sides.source.run("UPDATE make SET code = 'E' WHERE id = 20; INSERT INTO van VALUES ('w', 7)");
    for unit in sides.here.rows("SELECT unit_id FROM syncunit_compare() ORDER BY entity") {
        sides.here.run(&format!("SELECT syncunit_apply('{{{unit}}}')"));
    }
    assert_eq!(sides.here.rows(seen), ["w|Base|E"]);
}

#[test]
fn a_cascaded_row_is_checked_against_a_table_with_a_scope() {
    let mut sides = Sides::new("CREATE TABLE job (id int PRIMARY KEY)");
    sides.source.run("CREATE TABLE car (id int PRIMARY KEY, no int)");
    sides.here.run(
        r#"CREATE TABLE car (id int PRIMARY KEY, dealer int NOT NULL, no int NOT NULL, UNIQUE (dealer, no));
           CREATE TABLE sale (job int REFERENCES job, car int REFERENCES car);
           SELECT syncunit_add_entity('job', 'design'); SELECT syncunit_add_entity('car', 'design', scope => '{"dealer": 1}');
           SELECT syncunit_set_table('car', 'car', local_id => 'id');
           INSERT INTO job VALUES (1); INSERT INTO car VALUES (1, 1, 100); INSERT INTO sale VALUES (1, 1);
           SELECT syncunit_apply(ARRAY(SELECT unit_id FROM syncunit_compare('job')), on_blocked => 'cascade')"#,
    );
    let undo = undo_call(&mut sides);
    sides.here.run(&format!("BEGIN; {undo}); ROLLBACK"));
    sides.here.run("UPDATE car SET no = 200");
    sides.here.fails(&format!("{undo})"), "55000", "has lost its id 1");
}

#[test]
fn where_nobody_can_tell_any_more_only_an_overwrite_writes() {
    let mut sides = makes();
    sides.source.run("INSERT INTO car VALUES ('v', 20)");
    let units = sides.compare();
    for change in [
        "ALTER TABLE make ALTER code TYPE varchar(50)",
        "ALTER TABLE make ADD land int NOT NULL DEFAULT 0; SELECT syncunit_set_table('make', 'make', key => '{code, land}')",
        "ALTER TABLE car DROP CONSTRAINT car_make_fkey",
        "SELECT syncunit_set_table('make', 'make', local_id => '')",
    ] {
        sides.here.run(&format!("BEGIN; {change}; SAVEPOINT changed"));
        sides.here.fails(
            &format!("SELECT syncunit_apply({units})"),
            "55000",
            if change.contains("local_id") {
                "has lost its local_id"
            } else {
                "car (v) references may be another"
            },
        );
        sides
            .here
            .run(&format!("ROLLBACK TO changed; SELECT syncunit_apply({units}, on_stale => 'overwrite')"));
        assert_eq!(sides.here.rows(SEEN), ["B|v|"]);
        sides.here.run("ROLLBACK");
    }
}

#[test]
fn a_release_is_not_made_of_such_a_reference() {
    let mut sides = makes();
    sides.source.run("INSERT INTO car VALUES ('v', 20)");
    let export = format!("SELECT syncunit_export_units({})", sides.compare());
    sides.here.run(&export);
    // What is applied is taken as it stands.
    let apply = export.replace("export_units", "apply");
    sides
        .here
        .run(&format!("BEGIN; {apply}; ALTER TABLE make ALTER code TYPE varchar(50); {export}; ROLLBACK"));
    replace_b(&mut sides, "");
    sides.here.fails(&export, "55000", LOST);
}

#[test]
fn a_scope_is_checked_beside_one_that_copies_its_ids() {
    let mut sides = Sides::new("");
    sides.here.run(
        "CREATE TABLE make (dealer int, id int PRIMARY KEY, code text NOT NULL, UNIQUE (dealer, code));
         CREATE TABLE car (dealer int, vin text, make int REFERENCES make, PRIMARY KEY (dealer, vin))",
    );
    for (dealer, id) in [(1, 1), (2, 20)] {
        sides.here.run(&format!(
            r#"CREATE SCHEMA d{dealer}; CREATE TABLE d{dealer}.make AS SELECT {id} AS id, 'B' AS code;
               CREATE TABLE d{dealer}.car AS SELECT 'v' AS vin, {id} AS make;
               SELECT syncunit_add_entity(name || {dealer}, main_table => name::regclass, scope => '{{"dealer": {dealer}}}', source_schema => 'd{dealer}')
               FROM unnest('{{make, car}}'::text[]) name"#
        ));
    }
    sides.here.run(
        "SELECT syncunit_set_table('make2', 'make', local_id => 'id'); SELECT syncunit_sync('make1'); SELECT syncunit_sync('make2')",
    );
    let unit = sides.here.value("SELECT unit_id FROM syncunit_compare('car*') WHERE entity = 'car2'");
    sides.here.run("UPDATE make SET code = 'C' WHERE dealer = 2");
    sides.here.fails(&format!("SELECT syncunit_apply('{{{unit}}}')"), "55000", LOST);
}
