//! How long the screen takes to answer for a run of 100,000 units, under both hosts.

use syncunit_tests::{Cli, Screen, Server, Sides};

use crate::measure::medians;

const SCHEMA: &str = "CREATE TABLE product (id int PRIMARY KEY, name text, price int);
                      INSERT INTO product SELECT n, 'Product ' || n, n % 900 FROM generate_series(1, 100000) n";
const SET_UP: &str = "[[entities]]\nentity = 'product'\nsource = 'design'\nlabel = 'name'\ntables = [{ table_name = 'product' }]";

/// Each with its address, and a text that its answer must have.
const PAGES: [(&str, &str, &str); 7] = [
    ("the list", "/runs/1", "100,000 units."),
    ("its last page", "/runs/1?page=2000", "Product 100000<"),
    ("a filter", "/runs/1?op=update&changed=there&entity=product", "100,000 units."),
    ("a search that finds a few", "/runs/1?search=product+4567", "20 units of"),
    ("a search that finds all", "/runs/1?search=product", "100,000 units."),
    ("one unit", "/runs/1/units/4567", "Product 4567<"),
    ("the review of all", "/runs/1/picks/1-100000/review", "100,000 units"),
];

/// The seconds for each page: right after the compare, and once all is applied.
fn measure(mut sides: Sides) -> [[f64; PAGES.len()]; 2] {
    sides.both(SCHEMA);
    let cli = Cli::between(&sides);
    cli.write_set_up(SET_UP);
    cli.expect(0, "set-base * here --yes");
    sides.source.run("UPDATE product SET price = price + 1");
    let screen = Screen::start(&cli, "");
    screen.post("/sign-in", &Screen::login(&sides.here.role));
    screen.post("/compare", "entity=").assert(200, "100,000 changes");
    let times = || medians(|| PAGES.map(|(_, path, text)| screen.get(path).assert(200, text).seconds));
    let (fresh, (apply, fields)) = (times(), screen.get(PAGES[6].1).form("apply"));
    screen.post(&apply, &fields).assert(200, "100,000 changed rows");
    [fresh, times()]
}

pub fn lists() {
    let columns =
        [measure(Sides::new("")), measure(Sides::without_extension(Server::Source, Server::Destination))]
            .concat();
    println!("| milliseconds | with the extension | all applied | without it | all applied |");
    for (place, (name, ..)) in PAGES.iter().enumerate() {
        println!(
            "| {name} |{}",
            columns.iter().map(|times| format!(" {:.0} |", 1000.0 * times[place])).collect::<String>()
        );
    }
}
