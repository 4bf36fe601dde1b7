//! `make bench`. Each figure is a median of alternating rounds, and each result is checked.

mod forms;
mod interrupts;
mod measure;
mod tables;

fn main() {
    let only = std::env::args().nth(1).unwrap_or_default();
    let benchmarks: [(&str, fn()); 5] = [
        ("normal", || forms::against_full_join(3_000)),
        ("tenfold", || forms::against_full_join(30_000)),
        ("surrogate", forms::surrogate_keys),
        ("tables", tables::growth),
        ("interrupts", interrupts::latency),
    ];
    for (name, benchmark) in benchmarks.into_iter().filter(|(name, _)| name.contains(&only)) {
        println!("\n== {name}");
        benchmark();
    }
}
