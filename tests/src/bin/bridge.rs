//! Prints the SQL that stands in for the extension under `HOST=command`, for the tests that are not written in Rust.

fn main() {
    println!("{}", syncunit_tests::bridge_script());
}
