//! A schema of 50 tables against one of 500, each table with two foreign keys and one change.

use syncunit_tests::Sides;

use crate::measure::{medians, seconds};

const SIZES: [usize; 2] = [50, 500];
const REGISTER: &str = "SELECT count(*) FROM syncunit_add_schema('public', source => 'design')";

fn schema(tables: usize) -> Sides {
    let mut sides = Sides::new("");
    for t in 0..tables {
        let (a, b) = (t / 2, t.saturating_sub(1));
        sides.both(&format!(
            "CREATE TABLE t{t} (id int PRIMARY KEY, name text NOT NULL UNIQUE, a int REFERENCES t{a}, b int REFERENCES t{b});
             INSERT INTO t{t} SELECT n, n, n, n FROM generate_series(1, 100) n"
        ));
        sides.source.run(&format!("INSERT INTO t{t} VALUES (101, 'new', 101, 1)"));
    }
    sides.both("ANALYZE");
    sides
}

fn sessions(sides: &mut Sides) -> u64 {
    // A session is counted when it ends, at the latest.
    std::thread::sleep(std::time::Duration::from_secs(1));
    sides
        .source
        .value("SELECT sessions FROM pg_stat_database WHERE datname = current_database()")
        .parse()
        .unwrap()
}

pub fn growth() {
    let mut all = SIZES.map(schema);
    let register = medians(|| {
        [0, 1].map(|which| {
            let here = &mut all[which].here;
            here.run("BEGIN");
            let time = seconds(here, REGISTER);
            here.run("ROLLBACK");
            time
        })
    });
    all.iter_mut().for_each(|sides| sides.here.run(REGISTER));
    all.iter_mut().for_each(Sides::let_source_win);
    let compare = medians(|| {
        [0, 1].map(|which| {
        let here = &mut all[which].here;
        let time = seconds(here, "SELECT count(*) FROM syncunit_compare()");
        let found = here.value("SELECT count(*), sum(cardinality(requires)) FROM syncunit.unit WHERE run_id = syncunit_last_run()");
        assert_eq!(found, format!("{}|{}", SIZES[which], SIZES[which] - 1));
        time
    })
    });
    let before = sessions(&mut all[1]);
    all[1].compare();
    println!("connections for a compare of 500 tables: {}", sessions(&mut all[1]) - before);
    println!("50 and 500 tables, seconds: register {register:.2?}, compare {compare:.2?}");
}
