//! Times and memory.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use syncunit_tests::Database;

pub const ROUNDS: usize = 5;

pub fn seconds(session: &mut Database, sql: &str) -> f64 {
    let start = Instant::now();
    session.run(sql);
    start.elapsed().as_secs_f64()
}

/// Runs two measurements in turn, and prints and returns their medians.
pub fn alternate(names: [&str; 2], mut measure: impl FnMut(usize) -> f64) -> [f64; 2] {
    let rounds: Vec<_> = (0..ROUNDS).map(|_| [measure(0), measure(1)]).collect();
    [0, 1].map(|which| {
        let mut times: Vec<_> = rounds.iter().map(|round| round[which]).collect();
        times.sort_by(f64::total_cmp);
        let median = times[ROUNDS / 2];
        println!("{:<34} {median:7.2} s  ({:.2} to {:.2})", names[which], times[0], times[ROUNDS - 1]);
        median
    })
}

/// The peak of the backend's private memory in MB during the statement, sampled every 5 ms.
pub fn private_memory(session: &mut Database, sql: &str) -> f64 {
    let sample = session.memory_gauge();
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let peak = scope.spawn(|| {
            let mut peak = sample();
            while !done.load(Ordering::Relaxed) {
                std::thread::sleep(Duration::from_millis(5));
                peak = peak.max(sample());
            }
            peak
        });
        let result = session.try_table(sql);
        done.store(true, Ordering::Relaxed);
        result.unwrap();
        peak.join().unwrap()
    })
}
