//! Writers on both sides against repeated syncs, with faults at random moments.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use fastrand::Rng;
use syncunit_tests::{Cli, Cluster, Database, Ended, Proxy, Sides, is_command, number, url};

use crate::undo::contents;

/// Lost production rows; forms that hold a part of a source's transaction; rows that no recorded apply
/// accounts for.
const DAMAGE: &str = "
    SELECT (SELECT count(*) FROM ledger WHERE answer_id NOT IN (SELECT answer_id FROM answer)),
           (SELECT count(*) FROM (SELECT FROM question GROUP BY form_id HAVING sum(weight) <> 0) f),
           (SELECT count(*) FROM product) + (SELECT count(*) FROM form) + (SELECT count(*) FROM form_group) + (SELECT count(*) FROM question)
               - (SELECT coalesce(sum(inserts - deletes), 0) FROM syncunit.apply) - 4540";

struct Soak {
    /// The source and the destination.
    clusters: [Cluster; 2],
    proxy: Proxy,
    name: String,
    /// What syncs under `HOST=command`, and whether one that is running is to be killed.
    cli: Cli,
    kills: AtomicBool,
    done: AtomicBool,
    tally: Mutex<BTreeMap<String, u64>>,
}

/// Stops the other threads, also when an assertion fails.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
#[ignore = "make soak runs it"]
fn syncs_under_writers_and_faults() {
    let clusters = [(); 2].map(|()| Cluster::new("deadlock_timeout = 100ms"));
    let mut sides = Sides::between(clusters[0].server, clusters[1].server).with_forms(40);
    sides.both("UPDATE question SET weight = 0");
    sides.here.run(include_str!("production.sql"));
    sides.let_source_win();
    let proxy = Proxy::new(clusters[0].server);
    sides.reach_source_at(proxy.server);
    let cli = Cli { from: url(&sides.source, proxy.server), ..Cli::between(&sides) };
    let soak = Soak {
        clusters,
        proxy,
        name: sides.here.name.clone(),
        cli,
        kills: false.into(),
        done: false.into(),
        tally: Mutex::default(),
    };

    let (seed, start) = (number("FIRST_SEED", 0), Instant::now());
    std::thread::scope(|scope| {
        let (soak, _stop) = (&soak, Stop(&soak.done));
        scope.spawn(move || soak.write(0, "design", seed));
        scope.spawn(move || soak.write(1, "production", seed));
        scope.spawn(|| soak.sync("read committed"));
        scope.spawn(|| soak.sync("repeatable read"));
        let rng = &mut Rng::with_seed(seed);
        for fault in 0..number("FAULTS", 12) {
            std::thread::sleep(Duration::from_millis(rng.u64(100..1500)));
            soak.strike(if fault < 6 { fault as u32 } else { rng.u32(..6) });
            assert_eq!(soak.session(1, "postgres").value(DAMAGE), "0|0|0", "after fault {fault}");
        }
    });

    (sides.source, sides.here) = (sides.source.session(), sides.here.session());
    // The hotfixes have been kept so far.
    sides.let_source_win();
    sides.here.run("SELECT syncunit_sync('*', max_deletes => 10000)");
    assert_eq!(sides.here.value(DAMAGE), "0|0|0");
    // Validating a copy of each foreign key looks at every row.
    let keys = sides.here.rows("SELECT format('ALTER TABLE %s ADD %s;', conrelid::regclass, pg_get_constraintdef(oid)) FROM pg_constraint WHERE contype = 'f'");
    sides.here.run(&format!("BEGIN; {} ROLLBACK", keys.concat()));
    let figures = sides.here.value(
        "SELECT format('%s applies wrote %s rows; %s answers were given', count(*), sum(inserts + updates + deletes), (SELECT max(answer_id) FROM ledger))
         FROM syncunit.apply HAVING sum(deletes) > 0 AND EXISTS (TABLE ledger)",
    );

    // All that still differs is held by answers. Without them the sides are equal, and an undo brings them back.
    let before = contents(&mut sides.here);
    let units = sides.compare();
    assert_eq!(
        sides.here.rows(&format!(
            "SELECT reason FROM syncunit.unit WHERE unit_id = ANY ({units}) AND status <> 'blocked' AND (reason ~ 'depends on blocked unit') IS NOT TRUE"
        )),
        [""; 0]
    );
    let cascade = sides
        .here
        .rows(&format!("SELECT DISTINCT apply_id FROM syncunit_apply({units}, on_blocked => 'cascade')"));
    sides.assert_in_sync();
    cascade.iter().for_each(|apply| sides.here.run(&format!("SELECT syncunit_undo({apply})")));
    assert!(contents(&mut sides.here) == before);
    println!(
        "seed {seed}, {:.0} s: {figures}\n{:#?}",
        start.elapsed().as_secs_f64(),
        soak.tally.lock().unwrap()
    );
}

impl Soak {
    fn count(&self, what: impl Into<String>) {
        *self.tally.lock().unwrap().entry(what.into()).or_default() += 1;
    }

    fn session(&self, side: usize, role: &str) -> Database {
        self.clusters[side].server.connect(&self.name, role)
    }

    /// pgbench ends when its server dies, so it runs for a second at a time.
    fn write(&self, side: usize, script: &str, seed: u64) {
        let script = format!("{}/cases/soak/{script}.pgbench", env!("CARGO_MANIFEST_DIR"));
        let port = self.clusters[side].server.port().to_string();
        for seed in (seed << 20..).take_while(|_| !self.done.load(Relaxed)) {
            let mut pgbench = Command::new("pgbench");
            pgbench.args([
                "-n",
                "-c2",
                "-T1",
                "-R100",
                "-f",
                &script,
                "-p",
                &port,
                &format!("--random-seed={seed}"),
                &self.name,
            ]);
            if !pgbench.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success() {
                std::thread::sleep(Duration::from_millis(100));
            }
        }
    }

    fn sync_by_command(&self) {
        while !self.done.load(Relaxed) {
            let mut command = self.cli.start("sync --source design --max-deletes 10000");
            while command.try_wait().unwrap().is_none() {
                if self.kills.swap(false, Relaxed) {
                    command.kill().unwrap();
                }
                std::thread::sleep(Duration::from_millis(20));
            }
            let kind = match Ended::of(command) {
                Ended { status: -1, .. } => "killed",
                Ended { status: 0 | 1, .. } => "done",
                Ended { output, messages, .. } => kind_of_report(&(output + &messages)),
            };
            self.count(format!("sync: {kind}"));
        }
    }

    fn sync(&self, level: &str) {
        if is_command() {
            return self.sync_by_command();
        }
        let server = self.clusters[1].server;
        while !self.done.load(Relaxed) {
            let Ok(mut session) = server.try_connect(&self.name, &self.name) else {
                std::thread::sleep(Duration::from_millis(50));
                continue;
            };
            let mut outcome = session.attempt(&format!("SET default_transaction_isolation = '{level}'"));
            while !self.done.load(Relaxed)
                && outcome
                    .as_ref()
                    .err()
                    .is_none_or(|error| error.code().is_some_and(|code| !code.code().starts_with("57P")))
            {
                outcome = session.attempt("CALL syncunit_sync_job('*', max_deletes => 10000)");
                let kind = outcome.as_ref().map_or_else(kind_of, |_| "done");
                self.count(format!("sync: {kind}"));
            }
        }
    }

    fn strike(&self, kind: u32) {
        let signal = |function: &str| {
            self.session(1, "postgres")
                .run(&format!("SELECT {function}(pid) FROM pg_stat_activity WHERE query LIKE 'CALL%' OR query LIKE '/* syncunit */%'"));
        };
        self.count(format!(
            "fault: {}",
            ["cancel", "terminate", "cut link", "silent link", "kill source", "kill destination"]
                [kind as usize]
        ));
        match kind {
            0 => signal("pg_cancel_backend"),
            1 if is_command() && self.proxy.bytes().is_multiple_of(2) => self.kills.store(true, Relaxed),
            1 => signal("pg_terminate_backend"),
            2 => self.proxy.cut_after(100_000),
            3 => {
                self.proxy.silence(true);
                std::thread::sleep(Duration::from_millis(300));
                self.proxy.cut();
                self.proxy.silence(false);
            }
            _ => {
                let cluster = &self.clusters[kind as usize - 4];
                cluster.kill();
                cluster.start();
            }
        }
    }
}

/// A sync may fail for a fault, or for a conflict with a writer, and for nothing else.
fn kind_of(error: &postgres::Error) -> &'static str {
    error.as_db_error().map_or("lost its server", |report| kind_of_report(&report.to_string()))
}

fn kind_of_report(report: &str) -> &'static str {
    // A turn is a lock on an object of pg_class. Only syncs take turns, so a writer has no part in such a deadlock.
    assert!(!(report.contains("deadlock detected") && report.contains("of class 1259")), "{report}");
    let kinds = [
        ("canceling statement", "cancelled"),
        ("terminating connection", "terminated"),
        ("source \"design\"", "lost its source"),
        ("connection to the destination", "lost its server"),
        ("connect to the destination", "lost its server"),
        ("deadlock detected", "deadlock with a writer"),
        ("could not serialize", "serialization failure"),
        ("could not lock rows that other", "serialization failure"),
    ];
    kinds.iter().find(|kind| report.contains(kind.0)).unwrap_or_else(|| panic!("{report}")).1
}
