//! Views, and the kinds of target.

mod random;
mod set_up;
mod targets;

use syncunit_tests::Sides;

const TRADE: &str = "
    CREATE TABLE region (id int PRIMARY KEY, name text NOT NULL);
    CREATE TABLE shop (id int PRIMARY KEY, region int NOT NULL, name text NOT NULL, memo text);
    CREATE TABLE sale (id int PRIMARY KEY, shop int NOT NULL, amount numeric(6, 1) NOT NULL);
    ALTER TABLE region REPLICA IDENTITY FULL; ALTER TABLE shop REPLICA IDENTITY FULL; ALTER TABLE sale REPLICA IDENTITY FULL";

const FILL: &str = "
    INSERT INTO region SELECT n, 'region ' || n FROM generate_series(0, 3) n;
    INSERT INTO shop SELECT n, n % 5, 'shop ' || n % 6 FROM generate_series(0, 9) n;
    INSERT INTO sale SELECT n, n % 12, n FROM generate_series(0, 39) n";

/// Returns why it is refreshed as it is.
#[track_caller]
fn add_view(sides: &mut Sides, name: &str, query: &str, more: &str) -> String {
    sides.here.value(&format!("SELECT why FROM syncunit_add_view('{name}', $q${query}$q${more})"))
}

/// The oracle: the source runs the query.
#[track_caller]
fn assert_equals_query(sides: &mut Sides, name: &str, query: &str) {
    let rows = |from: &str| format!("SELECT v::text COLLATE \"C\" FROM ({from}\n) v ORDER BY 1");
    assert_eq!(sides.here.rows(&rows(&format!("TABLE {name}"))), sides.source.rows(&rows(query)), "{name}");
}

fn last_method(sides: &mut Sides, entity: &str) -> String {
    sides.here.value(&format!(
        "SELECT method, why FROM syncunit.run_table WHERE entity = '{entity}' ORDER BY run_id DESC LIMIT 1"
    ))
}
