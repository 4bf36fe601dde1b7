//! One table that does not fit in memory, against the same job at tenfold size.

use syncunit_tests::{Cli, Database, Sides, number};

use crate::command::timed;
use crate::forms::settle;
use crate::measure::{seconds, timed_peak};

/// Nothing that is measured here writes the source's WAL, and filling logged tables would take as long as all the rest.
const TABLE: &str = "CREATE UNLOGGED TABLE reading AS
    SELECT n AS id, (n % 1000)::int AS sensor, timestamptz '2026-01-01' + n * interval '1 s' AS at, n * 7 % 10000 AS value,
           repeat(md5(n::text), 2) AS note
    FROM (SELECT generate_series(1, {rows}::int8)) s(n)";

/// Runs `work` on both sides at once, and returns the seconds of the slower.
fn on_both(Sides { source, here }: &mut Sides, work: impl Fn(&mut Database) -> f64 + Sync) -> f64 {
    std::thread::scope(|scope| {
        let there = scope.spawn(|| work(source));
        work(here).max(there.join().unwrap())
    })
}

/// Changes one row in twenty: four in five of those are updated, and the others are deleted or new.
fn drift(sides: &mut Sides, rows: u64) {
    sides.source.run(&format!(
        "WITH gone AS (DELETE FROM reading WHERE id % 200 = 1 AND id <= {rows} RETURNING *),
              new AS (INSERT INTO reading SELECT id + {rows}, sensor, at, value, note FROM gone)
         UPDATE reading SET value = value + 1 WHERE id % 25 = 11 AND id <= {rows}"
    ));
    settle(&sides.source);
}

/// Fills both sides and registers the table. Also returns the seconds of a scan.
fn filled(rows: u64, has_index: bool) -> (Sides, f64) {
    let mut sides = Sides::new("");
    on_both(&mut sides, |side| {
        side.run(&TABLE.replace("{rows}", &rows.to_string()));
        if has_index {
            side.run("ALTER TABLE reading ADD PRIMARY KEY (id)");
        }
        settle(side);
        0.0
    });
    sides.here.run("SELECT syncunit_add_entity('reading', source => 'design')");
    if !has_index {
        sides.here.run("SELECT syncunit_set_table('reading', 'reading', key => '{id}')");
    }
    let size = sides.here.value("SELECT pg_size_pretty(pg_total_relation_size('reading'))");
    println!("| {rows} rows and {size} a side, once | seconds | | MB |");
    let scan = on_both(&mut sides, |side| seconds(side, "SELECT count(note) FROM reading"));
    println!("| scan | {scan:.1} | | |");
    let [time, memory] =
        timed_peak(&sides.here, "SELECT 1 / bool_and(status = 'equal')::int FROM syncunit_verify()");
    println!("| verify, the extension on both sides | {time:.1} | {:.1} scans | {memory:.0} |", time / scan);
    (sides, scan)
}

/// Stores the base, changes 5% of the rows, and times `call` on them.
fn time_changes(sides: &mut Sides, (rows, scan): (u64, f64), what: &str, call: &str) {
    let [time, memory] = timed_peak(&sides.here, "SELECT syncunit_compare()");
    println!(
        "| the first compare, which stores the base | {time:.1} | {:.1} scans | {memory:.0} |",
        time / scan
    );
    drift(sides, rows);
    let [time, memory] = timed_peak(&sides.here, call);
    println!("| {what} | {time:.1} | {:.0} µs a change | {memory:.0} |", time * 20e6 / rows as f64);
    let found = "SELECT inserts + updates + deletes FROM syncunit.run_table ORDER BY run_id DESC LIMIT 1";
    assert_eq!(sides.here.value(found), (rows / 20).to_string());
}

/// `HUGE_ROWS` sets another size, which must be a multiple of 200.
fn sizes() -> [u64; 2] {
    [3_330_000, number("HUGE_ROWS", 100_000_000)]
}

pub fn with_an_index() {
    for rows in sizes() {
        let (mut sides, scan) = filled(rows, true);
        for jobs in [1, 2] {
            let (time, memory) =
                timed(&Cli::between(&sides), &format!("verify --table reading --jobs {jobs}"));
            println!(
                "| verify, the command with --jobs {jobs} | {time:.1} | {:.1} scans | {memory:.0} |",
                time / scan
            );
        }
        time_changes(
            &mut sides,
            (rows, scan),
            "a bulk sync of 5%",
            "CALL syncunit_sync_job('*', bulk => true)",
        );
    }
}

pub fn without_an_index() {
    for rows in sizes() {
        let (mut sides, scan) = filled(rows, false);
        time_changes(&mut sides, (rows, scan), "a compare of 5%", "SELECT count(*) FROM syncunit_compare()");
    }
}
