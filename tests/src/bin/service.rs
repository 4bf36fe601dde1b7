//! Puts a database of the destination behind the stand-in for a managed service, for the tests that are not written in Rust.
//!
//! It takes the name of the database and its owner, prints the connection string, and runs until its input ends.

use syncunit_tests::{Pooler, Server};

fn main() {
    let name = std::env::args().nth(1).expect("a database is named");
    let (_pooler, url) = Pooler::as_a_service(&Server::Destination.connect(&name, &name));
    println!("{url}");
    std::io::copy(&mut std::io::stdin(), &mut std::io::sink()).unwrap();
}
