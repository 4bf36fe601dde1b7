//! A tree of servers.

mod altered;
mod conflicts;
mod copies;
mod fuzz;
mod inserts;
mod large;
mod links;
mod losses;
mod refusals;
mod refused_rows;
mod repair;
mod routing;
mod set_up;
mod simulation;

use syncunit_tests::Nodes;

const COMPANY: &str = "hq north:hq south:hq oslo:north bergen:north rome:south";
const PAIR: &str = "hq shop:hq";

const SET_UP: &str = "
    CREATE TABLE product (id serial PRIMARY KEY, name text NOT NULL UNIQUE, price numeric(9, 2));
    CREATE TABLE customer (id serial PRIMARY KEY, name text);
    CREATE TABLE sale (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, product int REFERENCES product, note text);
    CREATE TABLE transfer (id serial PRIMARY KEY, shop text, note text);
    CREATE TABLE line (transfer int REFERENCES transfer, n int, note text, PRIMARY KEY (transfer, n));
    SELECT syncunit_add_schema('public');
    SELECT syncunit_route('product', 'down'), syncunit_route('customer', 'both'), syncunit_route('sale', 'up'),
           syncunit_route('transfer', 'both', 'shop')";

const NONE: [&str; 0] = [];

const PROBLEMS: &str =
    "SELECT problem FROM syncunit_check() WHERE severity <> 'info' AND problem NOT LIKE '%without an index'";

fn company() -> Nodes {
    Nodes::new(COMPANY, SET_UP)
}

pub fn pair() -> Nodes {
    Nodes::new(PAIR, SET_UP)
}

/// The query has these rows on every node.
#[track_caller]
fn assert_everywhere(nodes: &mut Nodes, query: &str, rows: &str) {
    let wanted: Vec<_> = nodes.names().iter().map(|node| format!("{node}: {rows}")).collect();
    assert_eq!(nodes.all(query), wanted);
}
