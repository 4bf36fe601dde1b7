//! The command, in what the extension does not have. `make test HOST=command` runs the other tests against it.

mod approval;
mod concurrency;
mod faults;
mod folders;
mod jobs;
mod managed;
mod pushes;
mod screen;
mod set_up_file;
mod verbs;

use syncunit_tests::{Cli, Server, Sides};

const SHOP: &str = "CREATE TABLE product (id serial PRIMARY KEY, name text NOT NULL, price int);
                    INSERT INTO product (name, price) VALUES ('Dune', 10), ('Emma', 20), ('Odes', 30)";
const PRODUCTS: &str = "SELECT string_agg(concat_ws(' ', id, name, price), ', ' ORDER BY id) FROM product";

fn shop_at(destination: Server) -> (Sides, Cli) {
    let mut sides = Sides::without_extension(Server::Source, destination);
    sides.both(SHOP);
    let cli = Cli::between(&sides);
    (sides, cli)
}

/// With a set-up and a base.
fn shop() -> (Sides, Cli) {
    let (sides, cli) = shop_at(Server::Destination);
    (sides, cli.with_entities(&["product"]))
}
