//! Rows as files, against a `COPY` and against the compare of a database.

use std::process::Command;
use std::time::Instant;

use syncunit_tests::{Cli, Server, Sides};

use crate::command::timed;
use crate::forms::settle;
use crate::measure::medians;

/// Each product has nine variants.
const SHOP: &str = "
    CREATE TABLE product (id serial PRIMARY KEY, name text NOT NULL UNIQUE, price numeric(8, 2), added timestamptz, blurb text);
    CREATE TABLE variant (id serial PRIMARY KEY, product_id int NOT NULL REFERENCES product, sku text NOT NULL, weight int, UNIQUE (product_id, sku));
    INSERT INTO product SELECT n, 'Product ' || n, n % 900, timestamptz '2026-01-01' + n * interval '1 s', md5(n::text) FROM generate_series(1, {count}) n;
    INSERT INTO variant SELECT p * 9 + n, p, 'size ' || n, p % 50 FROM generate_series(1, {count}) p, generate_series(0, 8) n";
const SET_UP: &str = "
    [[entities]]
    entity = 'product'
    source = 'design'
    tables = [{ table_name = 'product', local_id = 'id', key = ['name'] }, { table_name = 'variant', local_id = 'id', key = ['product_id', 'sku'] }]";

/// The seconds of a `COPY` of both tables to a file, and of writing its bytes to as many files as there are products.
fn copy_and_write(cli: &Cli, count: usize) -> f64 {
    let (start, folder) = (Instant::now(), cli.folder.join("plain"));
    let copy =
        ["-Xq", &cli.from, "-c", "COPY product TO STDOUT", "-c", "COPY variant TO STDOUT", "-o", "copy"];
    assert!(Command::new("psql").args(copy).current_dir(&cli.folder).status().unwrap().success());
    let bytes = std::fs::read(cli.folder.join("copy")).unwrap();
    std::fs::create_dir(&folder).unwrap();
    bytes
        .chunks(bytes.len().div_ceil(count))
        .zip(0..)
        .for_each(|(part, n)| std::fs::write(folder.join(n.to_string()), part).unwrap());
    start.elapsed().as_secs_f64()
}

pub fn dump_and_plan() {
    println!(
        "| instances | COPY and files | dump | times | MB | compare of the database | plan of the folder | times | MB |"
    );
    for count in [10_000, 100_000] {
        let mut sides = Sides::without_extension(Server::Source, Server::Destination);
        sides.both(&SHOP.replace("{count}", &count.to_string()));
        [&sides.source, &sides.here].into_iter().for_each(settle);
        let cli = Cli::between(&sides);
        cli.write_set_up(SET_UP);
        for arguments in ["compare", "dump data", "compare --from data"] {
            cli.expect(0, arguments);
        }
        sides.source.run("UPDATE product SET price = price + 1 WHERE id % 1000 = 0");
        let [copy, dump, dump_memory, compare, plan, plan_memory] = medians(|| {
            ["data", "plain"]
                .into_iter()
                .for_each(|folder| drop(std::fs::remove_dir_all(cli.folder.join(folder))));
            let (copy, dump) = (copy_and_write(&cli, count), timed(&cli, "dump data"));
            let (compare, plan) = (timed(&cli, "compare"), timed(&cli, "plan --from data --format markdown"));
            [copy, dump.0, dump.1, compare.0, plan.0, plan.1]
        });
        let comment = cli.expect(0, "plan --from data --format markdown").output;
        assert!(comment.contains(&format!("0 to insert, {} to update, 0 to delete", count / 1000)));
        println!(
            "| {count} | {copy:.2} | {dump:.2} | {:.1} | {dump_memory:.0} | {compare:.2} | {plan:.2} | {:.1} | {plan_memory:.0} |",
            dump / copy,
            plan / compare
        );
    }
}
