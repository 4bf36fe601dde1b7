//! `make bench`. Each figure is a median of alternating rounds, and each result is checked.

mod drifts;
mod forms;
mod interrupts;
mod light;
mod measure;
mod shapes;
mod tables;

fn main() {
    let only: Vec<_> = std::env::args().skip(1).collect();
    let benchmarks: [(&str, fn()); 9] = [
        ("normal", || drifts::all(3_000)),
        ("tenfold", || drifts::all(30_000)),
        ("peers", light::all),
        ("references", shapes::references),
        ("load", shapes::first_load),
        ("snapshots", shapes::snapshots),
        ("surrogate", shapes::surrogate_keys),
        ("tables", tables::growth),
        ("interrupts", interrupts::latency),
    ];
    let names = benchmarks.map(|(name, _)| name);
    assert!(only.iter().all(|name| names.contains(&name.as_str())), "ONLY takes some of {names:?}");
    for (name, benchmark) in
        benchmarks.into_iter().filter(|(name, _)| only.is_empty() || only.iter().any(|wanted| wanted == name))
    {
        println!("\n== {name}");
        benchmark();
    }
}
