//! Times and memory.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use syncunit_tests::Database;

pub fn seconds(session: &mut Database, sql: &str) -> f64 {
    let start = Instant::now();
    session.run(sql);
    start.elapsed().as_secs_f64()
}

/// Each round takes all the measurements in turn, so that a slow spell of the machine hits them alike.
pub fn medians<const N: usize>(mut round: impl FnMut() -> [f64; N]) -> [f64; N] {
    let rounds: Vec<_> = (0..syncunit_tests::number("ROUNDS", 3)).map(|_| round()).collect();
    std::array::from_fn(|which| {
        let mut values: Vec<_> = rounds.iter().map(|round| round[which]).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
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

/// The seconds of a statement in a new session, and `private_memory`.
pub fn timed_peak(session: &Database, sql: &str) -> [f64; 2] {
    let (mut session, start) = (session.session(), Instant::now());
    let memory = private_memory(&mut session, sql);
    [start.elapsed().as_secs_f64(), memory]
}
