//! Undo with local ids and with files, and files with other set-ups.

use syncunit_tests::{Folder, Sides};

use super::{NONE, Oracle, bare, last_undo, link, sync, undo, with_roots};
use crate::undo::{apply, contents};

const MEANING: Oracle = Oracle::same("SELECT code, land, name FROM make LEFT JOIN model ON id = make");

/// In sync, with other ids on each side.
fn makes() -> Sides {
    let mut sides = bare();
    sides.both(
        "CREATE TABLE make (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, code text NOT NULL UNIQUE, land text);
         CREATE TABLE model (name text PRIMARY KEY, make int REFERENCES make)",
    );
    sides.source.run(
        "INSERT INTO make (code) VALUES ('VW'), ('Fiat'); INSERT INTO model VALUES ('Golf', 1), ('Panda', 2)",
    );
    sides.here.run(
        "INSERT INTO make (code) VALUES ('Fiat'), ('VW'); INSERT INTO model VALUES ('Golf', 2), ('Panda', 1)",
    );
    sides.register_all();
    sides.here.run(
        "SELECT syncunit_set_table('make', 'make', key => '{code}', local_id => 'id'); CREATE TABLE sale (make int REFERENCES make ON DELETE CASCADE)",
    );
    sides
}

#[test]
fn an_undo_and_its_undo_give_each_row_the_very_id_that_it_had() {
    let mut sides = makes();
    sides.here.run("INSERT INTO sale VALUES (1), (2)");
    let before = contents(&mut sides.here);
    sides
        .source
        .run("UPDATE make SET code = 'Volkswagen' WHERE id = 1; UPDATE make SET land = 'it' WHERE id = 2");
    apply(&mut sides, ", on_blocked => 'cascade'");
    MEANING.assert(&mut sides);
    let after = contents(&mut sides.here);
    for expected in [&before, &after, &before] {
        undo(&mut sides.here);
        assert_eq!(&contents(&mut sides.here), expected);
    }
    apply(&mut sides, ", on_blocked => 'cascade'");
    MEANING.assert(&mut sides);
}

#[test]
fn an_undo_points_no_reference_at_a_row_that_has_since_taken_the_id() {
    let mut sides = makes();
    sides.source.run("DELETE FROM model WHERE make = 1; DELETE FROM make WHERE id = 1");
    let undo = apply(&mut sides, "");
    for taker in ["(2, 'Kia')", "(9, 'VW')"] {
        sides.here.run(&format!(
            "DELETE FROM make WHERE id > 1; INSERT INTO make OVERRIDING SYSTEM VALUE VALUES {taker}"
        ));
        let before = contents(&mut sides.here);
        assert!(sides.here.try_table(&format!("SELECT {undo})")).is_err(), "{taker}");
        sides.here.run(&format!("SELECT {undo}, on_blocked => 'skip', on_stale => 'skip')"));
        assert_eq!(contents(&mut sides.here), before, "{taker}");
    }
}

/// Without a sequence, a new row gets the id past the highest, which a deleted row may have had.
#[test]
fn an_undo_restores_no_reference_whose_id_has_come_to_mean_another_row() {
    let mut sides = makes();
    sides.here.run("ALTER TABLE make ALTER id DROP IDENTITY");
    sides.source.run("UPDATE model SET make = 2 WHERE name = 'Golf'");
    let undo = apply(&mut sides, "");
    for write in ["DELETE FROM make WHERE code = 'VW'", "INSERT INTO make (code) VALUES ('Kia')"] {
        sides.source.run(write);
        sync(&mut sides.here);
    }
    sides.here.run(&format!("SELECT {undo}, on_blocked => 'skip', on_stale => 'skip')"));
    assert_eq!(sides.here.value("SELECT code FROM model JOIN make ON id = make WHERE name = 'Golf'"), "Fiat");
}

/// In sync, with rows 1 and 2 that share the file `a`.
fn pictures() -> (Sides, [Folder; 2]) {
    let (mut sides, roots) = with_roots();
    sides.both("CREATE TABLE product (id int PRIMARY KEY, picture text)");
    sides.register_all();
    sides.here.run(&link("product", &roots));
    roots[0].write("a", "first");
    sides.source.run("INSERT INTO product VALUES (1, 'a'), (2, 'a')");
    sync(&mut sides.here);
    (sides, roots)
}

/// `id=content` of each row's file.
fn shown(sides: &mut Sides, root: &Folder) -> Vec<String> {
    let show = |row: String| {
        let (id, path) = row.split_once('|').unwrap();
        format!("{id}={}", String::from_utf8(root.read(path).unwrap_or(b"missing".into())).unwrap())
    };
    sides.here.rows("SELECT id, picture FROM product ORDER BY 1").into_iter().map(show).collect()
}

#[test]
fn rows_that_an_undo_brings_back_have_their_files_after_a_purge() {
    let (mut sides, [there, here]) = pictures();
    // From now on only the later apply's undo needs the file.
    sides.here.run("SELECT syncunit_purge(0, '0')");
    there.write("b", "second");
    sides.source.run("DELETE FROM product WHERE id = 1; UPDATE product SET picture = 'b'");
    std::fs::remove_file(there.0.join("a")).unwrap();
    sync(&mut sides.here);
    for expected in [&["1=first", "2=first"][..], &["2=second"], &["1=first", "2=first"]] {
        sides.here.run("SELECT syncunit_purge(keep_runs => 0)");
        undo(&mut sides.here);
        assert_eq!(shown(&mut sides, &here), expected);
    }
    for change in ["set_table('product', 'product', filter => 'id > 5')", "remove_entity('product')"] {
        sides.here.run(&format!("SELECT syncunit_{change}"));
        sides.here.run("SELECT syncunit_purge(0, '0')");
        assert_eq!(here.files(), ["a=first"], "{change}");
    }
}

#[test]
fn contents_are_undone_in_order_and_never_over_an_edit() {
    let (mut sides, [there, here]) = pictures();
    let [second, third] = ["second", "third"].map(|content| {
        there.write("a", content);
        sync(&mut sides.here);
        last_undo(&mut sides.here)
    });
    sides.here.fails(&format!("{second})"), "55000", "has been written here");
    sides.here.run(&format!("BEGIN; {third}); ROLLBACK"));
    assert_eq!(here.files(), ["a=third"]);
    sides.here.run(&format!("BEGIN; {third}); {second}); COMMIT"));
    assert_eq!(here.files(), ["a=first"]);

    sync(&mut sides.here);
    here.write("a", "edited");
    let undo = last_undo(&mut sides.here);
    sides.here.fails(&format!("{undo}, on_stale => 'overwrite')"), "55000", "has been written here");
    assert_eq!(here.files(), ["a=edited"]);
}

#[test]
fn files_travel_and_are_undone_with_local_ids_in_a_partitioned_table() {
    let (mut sides, roots) = with_roots();
    sides.both(
        "CREATE TABLE product (id serial, code text NOT NULL, picture text, PRIMARY KEY (id)) PARTITION BY HASH (id);
         CREATE TABLE only_one PARTITION OF product FOR VALUES WITH (MODULUS 1, REMAINDER 0)",
    );
    sides.here.run("SELECT syncunit_add_entity('product', 'design'); SELECT syncunit_set_table('product', 'product', key => '{code}', local_id => 'id')");
    sides.here.run(&link("product", &roots));
    let [there, here] = roots;
    sides.source.run("INSERT INTO product VALUES (70, 'kite', 'a')");
    for content in ["first", "second"] {
        there.write("a", content);
        sync(&mut sides.here);
        assert_eq!(shown(&mut sides, &here), [format!("1={content}")]);
    }
    assert_eq!(sides.here.rows("SELECT key FROM syncunit_compare()"), NONE);
    undo(&mut sides.here);
    sides.here.run("SELECT syncunit_purge(0, '0')");
    assert_eq!(shown(&mut sides, &here), ["1=first"]);
}

#[test]
fn no_apply_or_undo_writes_a_reference_whose_id_another_row_has_taken() {
    let mut sides = makes();
    let swap = |from: &str, to: &str| {
        format!(
            "WITH gone AS (DELETE FROM make WHERE code = '{from}' RETURNING id)
             INSERT INTO make OVERRIDING SYSTEM VALUE SELECT id, '{to}' FROM gone"
        )
    };
    sides.source.run("UPDATE model SET make = 2 WHERE name = 'Golf'");
    let undo = apply(&mut sides, "");
    sides.here.run(&swap("VW", "Kia"));
    sides.here.run(
        "ALTER TABLE make RENAME code TO brand; SELECT syncunit_map_column('make', 'make', 'brand', 'code')",
    );
    let lost = "the row that model (Golf) references has lost its id 2 to another row of make";
    sides.here.fails(&format!("SELECT {undo}, on_stale => 'overwrite')"), "55000", lost);
    sides.here.run("ALTER TABLE make RENAME brand TO code");
    sides.here.run(&swap("Kia", "VW"));
    sides.here.run(&format!("SELECT {undo})"));
    assert_eq!(sides.here.value("SELECT make FROM model WHERE name = 'Golf'"), "2");

    // A row that the same run has inserted, too.
    sides.source.run("INSERT INTO make (code) VALUES ('Seat'); INSERT INTO model VALUES ('Ibiza', 3)");
    sides.compare();
    let unit = |key: &str| {
        format!(
            "SELECT syncunit_apply(array_agg(unit_id)) FROM syncunit.unit WHERE run_id = syncunit_last_run() AND key::text ~ '{key}'"
        )
    };
    sides.here.run(&unit("Seat"));
    sides.here.run(&swap("Seat", "Kia"));
    sides.here.fails(&unit("Ibiza"), "55000", "make (Seat) has lost its id to another row");
    sides.here.fails(
        &unit("Ibiza").replace("(unit_id)", "(unit_id), on_stale => 'overwrite'"),
        "55000",
        "has lost its id",
    );
    assert_eq!(sides.here.rows("SELECT FROM model WHERE name = 'Ibiza'"), NONE);
}
