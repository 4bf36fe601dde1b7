//! Writers on both sides against runs and applies. Whenever they rest, the log must find what a merge finds.

use std::sync::atomic::{AtomicBool, Ordering};

use fastrand::Rng;
use syncunit_tests::{Database, Sides, number};

use super::{SHOP, by_log, each_way, start};

/// Transactions of a few writes, some slow and some rolled back.
fn write(mut side: Database, mut random: Rng, done: &AtomicBool) {
    while !done.load(Ordering::Relaxed) {
        let mut statements = vec![format!("BEGIN; SET LOCAL synchronous_commit = {}", random.bool())];
        for _ in 0..random.u32(1..4) {
            let [a, b, n] = [random.u32(..300), random.u32(..300), random.u32(..3)];
            statements.push(match random.u32(..10) {
                0 | 1 => format!("INSERT INTO item VALUES ({a}, '', {b}) ON CONFLICT DO NOTHING"),
                2 => format!("UPDATE item SET price = {b} WHERE id = {a}"),
                3 => format!("UPDATE item SET hits = {b} WHERE id = {a}"),
                4 => format!("UPDATE item SET id = {b} WHERE id = {a}"),
                5 => format!("DELETE FROM part WHERE item = {a}; DELETE FROM item WHERE id = {a}"),
                6 => {
                    format!("INSERT INTO part SELECT id, {n} FROM item WHERE id = {a} ON CONFLICT DO NOTHING")
                }
                7 => format!("UPDATE part SET note = '{b}' WHERE item = {a}"),
                8 => format!("INSERT INTO other VALUES ({a}, {b}) ON CONFLICT (id) DO UPDATE SET v = {b}"),
                _ => format!(
                    "SAVEPOINT s; DELETE FROM other WHERE id = {a}; {}",
                    ["ROLLBACK TO s", "RELEASE s"][b as usize % 2]
                ),
            });
        }
        statements.push(format!("SELECT pg_sleep({})", [0.002, 0.01, 0.02, 0.3][random.usize(..7) / 2]));
        statements.push(if random.u32(..8) == 0 { "ROLLBACK" } else { "COMMIT" }.to_owned());
        if let Err(error) = side.try_table(&statements.join("; ")) {
            assert!(["23", "40"].contains(&&error.code().code()[..2]), "{error}");
            side.run("ROLLBACK");
        }
    }
}

fn operate(mut here: Database, mut random: Rng) {
    for _ in 0..4 {
        let entity = ["item", "other", "*"][random.usize(..3)];
        let call = ["compare", "sync"][random.usize(..2)];
        let end = if random.u32(..4) == 0 { "ROLLBACK" } else { "COMMIT" };
        here.run(&format!("BEGIN; SELECT syncunit_{call}('{entity}'); {end}"));
    }
}

fn keys(sides: &mut Sides, method: &str) -> Vec<String> {
    sides.here.rows(&format!("SELECT table_name, inserts, updates, deletes, keys FROM syncunit_verify(method => '{method}', max_keys => 1000)"))
}

#[test]
fn the_log_finds_what_a_merge_finds() {
    each_way(&format!("{SHOP}; CREATE TABLE other (id int PRIMARY KEY, v int)"), |_, sides, via| {
        sides
            .here
            .run("SELECT syncunit_set_table('item', 'item', filter => 'price < 250', ignore => '{hits}')");
        start(sides, via);
        let first = number("FIRST_SEED", 0);
        for seed in first..first + number("CASES", 2) {
            println!("seed {seed}");
            let (mut random, done) = (Rng::with_seed(seed), &AtomicBool::new(false));
            std::thread::scope(|scope| {
                for side in [&sides.source, &sides.source, &sides.source, &sides.here, &sides.here] {
                    let (side, random) = (side.session(), random.fork());
                    scope.spawn(move || write(side, random, done));
                }
                let operators = [(); 2].map(|()| {
                    let (here, random) = (sides.here.session(), random.fork());
                    scope.spawn(move || operate(here, random))
                });
                let ended = operators.map(|operator| operator.join().is_ok());
                done.store(true, Ordering::Relaxed);
                assert_eq!(ended, [true; 2]);
            });
            assert_eq!(keys(sides, "log"), keys(sides, "merge"));
            by_log(sides);
        }
    });
}
