//! Who changed it: edits on both sides.

mod decisions;
mod features;
mod moves;
mod stamps;
mod survival;

use syncunit_tests::{Database, Sides};

const NONE: [&str; 0] = [];

const SHOP: &str = "
    CREATE TABLE product (id serial PRIMARY KEY, name text, price int, is_public bool DEFAULT true);
    CREATE TABLE variant (product int REFERENCES product ON DELETE CASCADE, size int, stock int, PRIMARY KEY (product, size));
    INSERT INTO product (name, price) SELECT 'p' || n, n FROM generate_series(1, 9) n;
    INSERT INTO variant SELECT id, 1, 0 FROM product";

/// Both sides are equal, and have been compared.
fn shop() -> Sides {
    let mut sides = Sides::new(SHOP);
    sides
        .here
        .run("SELECT syncunit_add_entity('product', 'design', label => 'name'); SELECT syncunit_compare()");
    sides
}

fn edit(sides: &mut Sides, here: &str, there: &str) {
    sides.here.run(here);
    sides.source.run(there);
}

/// The key's values, `change`, `status` and `changed` of the units that a call returns.
#[track_caller]
fn units_of(here: &mut Database, call: &str) -> Vec<String> {
    here.rows(&format!(
        "SELECT concat_ws(' ', (SELECT string_agg(value, ',') FROM jsonb_each_text(key)), change, status, changed)
         FROM syncunit_{call} ORDER BY entity, key"
    ))
}

#[track_caller]
fn compared(sides: &mut Sides) -> Vec<String> {
    units_of(&mut sides.here, "compare()")
}

/// The units of the last run whose `id` is among these, as an argument.
fn units(ids: &str) -> String {
    format!(
        "ARRAY(SELECT unit_id FROM syncunit.unit WHERE run_id = syncunit_last_run() AND (key ->> 'id')::int IN ({ids}))"
    )
}

/// Applies all that is not blocked in the last run, and returns the apply's id.
#[track_caller]
fn apply_all(here: &mut Database) -> String {
    here.value(
        "SELECT max(apply_id) FROM syncunit_apply(ARRAY(SELECT unit_id FROM syncunit.unit WHERE run_id = syncunit_last_run()), on_blocked => 'skip')",
    )
}

#[track_caller]
fn products(sides: &mut Sides, ids: &str) -> Vec<String> {
    sides.here.rows(&format!("SELECT * FROM product WHERE id IN ({ids}) ORDER BY id"))
}
