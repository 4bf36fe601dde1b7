//! 748 mapped sources that fill one table, against one source with as many rows.

use syncunit_tests::{Server, Sides, number};

use crate::forms::settle;
use crate::measure::{medians, seconds};

const ROWS: u64 = 790_000;

struct Dealers {
    sides: Sides,
    count: u64,
    round: u64,
}

impl Dealers {
    /// Each has a foreign server and a schema of its own, with a renamed key, a formula and a dictionary.
    fn new(count: u64) -> Self {
        let mut sides = Sides::between(Server::Source, Server::Destination);
        sides.here.run(
            "CREATE TABLE car (id serial PRIMARY KEY, dealer int NOT NULL, stock_no int NOT NULL, model text, power_kw numeric(5, 1),
                               colour text, price numeric(9, 2), hits int NOT NULL DEFAULT 0, UNIQUE (dealer, stock_no))");
        let (mut admin, mut entities) = (sides.here.superuser(), Vec::new());
        let (name, port, password) =
            (sides.here.role.clone(), sides.source.server.port(), Server::password());
        for n in 1..=count {
            let rows = ROWS * n / count - ROWS * (n - 1) / count;
            sides.source.run(&format!(
                "CREATE SCHEMA d{n};
                 CREATE TABLE d{n}.stock (no int PRIMARY KEY, model text, power_hp int, paint text, price numeric(9, 2));
                 INSERT INTO d{n}.stock SELECT n, 'Model ' || n % 400, 60 + n % 200, 'paint ' || n % 40, 9000 + n % 30000
                 FROM generate_series(1, {rows}) n"));
            sides.here.run(&format!(
                "INSERT INTO car (dealer, stock_no, model, power_kw, colour, price)
                 SELECT {n}, n, 'Model ' || n % 400, 0.736 * (60 + n % 200), 'colour ' || n % 40 / 4, 9000 + n % 30000
                 FROM generate_series(1, {rows}) n"));
            admin.run(&format!(
                "CREATE SERVER d{n} FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '{port}', dbname '{name}');
                 GRANT USAGE ON FOREIGN SERVER d{n} TO {name};
                 CREATE USER MAPPING FOR {name} SERVER d{n} OPTIONS (user '{name}', password '{password}')"));
            entities.push(format!(
                r#"{{"entity": "d{n}", "source": "d{n}", "source_schema": "d{n}", "scope": {{"dealer": {n}}}, "tables": [{{
                    "table_name": "car", "source_table": "stock", "ignore": ["hits"], "mappings": {{
                        "stock_no": {{"expression": "no"}}, "power_kw": {{"expression": "0.736 * power_hp"}},
                        "colour": {{"expression": "paint", "dictionary": "colours"}}}}}}]}}"#));
        }
        admin.run("CREATE EXTENSION dblink");
        sides.here.run("INSERT INTO syncunit.dictionary SELECT 'colours', 'paint ' || n, 'colour ' || n / 4 FROM generate_series(0, 39) n");
        let import = format!(
            r#"SELECT syncunit_import_config('{{"version": 1, "entities": [{}]}}')"#,
            entities.join(",")
        );
        println!("importing the set-up of {count}: {:.1} s", seconds(&mut sides.here, &import));
        [&sides.source, &sides.here].into_iter().for_each(settle);
        Self { sides, count, round: 0 }
    }

    /// Of each dealer's rows, 0.6% are updated and 0.2% are replaced by others. Returns the changes.
    fn drift(&mut self, dealers: u64) -> u64 {
        self.round += 1;
        let first = self.round * 4;
        let of_dealer = |n| {
            format!(
            "WITH u AS (UPDATE d{n}.stock SET price = price - 100 WHERE no BETWEEN 1 AND {ROWS} AND (no + {n}) % 500 BETWEEN {first} AND {first} + 2 RETURNING 1),
                  d AS (DELETE FROM d{n}.stock WHERE no BETWEEN 1 AND {ROWS} AND (no + {n}) % 500 = {first} + 3 RETURNING *),
                  i AS (INSERT INTO d{n}.stock SELECT no + {ROWS}, model, power_hp, paint, price FROM d)
             SELECT (SELECT count(*) FROM u) + 2 * (SELECT count(*) FROM d)")
        };
        (1..=dealers).map(|n| self.sides.source.value(&of_dealer(n)).parse::<u64>().unwrap()).sum()
    }

    /// Of the first `dealers`, after a drift.
    fn sync(&mut self, dealers: u64) -> f64 {
        let (changes, entity) = (self.drift(dealers), if dealers == 1 { "d1" } else { "*" });
        let sync = format!("CREATE TEMP TABLE outcome AS SELECT * FROM syncunit_sync('{entity}')");
        let time = seconds(&mut self.sides.here, &sync);
        let outcome = self.sides.here.value(
            "SELECT count(*), sum(inserts + updates + deletes), min(error) FROM outcome; DROP TABLE outcome",
        );
        assert_eq!(outcome, format!("{dealers}|{changes}|"));
        time
    }

    fn connect(&mut self) -> f64 {
        let count = self.count;
        seconds(
            &mut self.sides.here,
            &format!(
                "SELECT count(*) FROM generate_series(1, {count}) n, dblink('d' || n, 'SELECT 1') t(one int)"
            ),
        )
    }

    fn check(&mut self) {
        for n in [1, self.count] {
            let theirs = self.sides.source.value(&format!(
                "SELECT count(*), sum(no), sum(price), sum(round(0.736 * power_hp, 1)) FROM d{n}.stock"
            ));
            let ours = format!(
                "SELECT count(*), sum(stock_no), sum(price), sum(power_kw) FROM car WHERE dealer = {n}"
            );
            assert_eq!(self.sides.here.value(&ours), theirs);
        }
    }
}

pub fn many_sources() {
    let count = number("DEALERS", 748);
    let (mut many, mut one) = (Dealers::new(count), Dealers::new(1));
    let [all, single, connect, among] =
        medians(|| [many.sync(count), one.sync(1), many.connect(), many.sync(1)]);
    many.check();
    one.check();
    println!(
        "{count} sources {all:.2} s; one of that size {single:.2} s; connecting to each {connect:.2} s; {:.2} of 3 times the one plus that",
        all / (3.0 * single + connect)
    );
    println!(
        "the one source was read by {}",
        one.sides.here.value("SELECT method FROM syncunit.run_table WHERE run_id = syncunit_last_run()")
    );

    many.sides.here.run("DELETE FROM car WHERE dealer > 1");
    settle(&many.sides.here);
    let [alone] = medians(|| [many.sync(1)]);
    println!(
        "one of the {count}: {:.0} ms among the others' rows, {:.0} ms without them",
        among * 1e3,
        alone * 1e3
    );
}
