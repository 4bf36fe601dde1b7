//! Light drift at tenfold size: the bytes on the wire, the slow link, and the other tools.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::Instant;

use syncunit_tests::{Proxy, Server};

use crate::forms::{Forms, LIGHT, TABLES};
use crate::measure::medians;

pub fn all() {
    let mut forms = Forms::new(30_000);
    forms.drift(LIGHT);
    forms.full_join();
    links(&mut forms);
    peers(&mut forms);
}

fn links(forms: &mut Forms) {
    let sizes = "SELECT sum(pg_column_size(d.*) - 24) / 1000 FROM (SELECT q.* FROM question_diff JOIN question q USING (form_id, group_id, question_id)
                 WHERE op = 'delete' UNION ALL SELECT form_id, group_id, question_id, prompt, help, required, weight, changed_at FROM question_diff WHERE op <> 'delete') d";
    let tables = "SELECT sum(pg_table_size(table_name))::int8 / 1000 FROM syncunit.entity_table";
    println!(
        "the changed rows are {} kB, the tables {} kB",
        forms.baseline.value(sizes),
        forms.baseline.value(tables)
    );
    println!("| link | source | asked | used | seconds | kB both ways |");
    let (fast, slow) = (Proxy::new(Server::Source), Proxy::slow(Server::Source));
    for source in ["plain", "extension"] {
        for (link, proxy, method) in [
            ("loopback", &fast, if source == "plain" { "checksum" } else { "auto" }),
            ("slow", &slow, "auto"),
        ] {
            forms.sides.reach_source_at(proxy.server);
            let [time, bytes] = medians(|| {
                forms.forget_runs();
                let before = proxy.bytes();
                [forms.compare(method), (proxy.bytes() - before) as f64]
            });
            println!(
                "| {link} | {source} | {method} | {} | {time:.2} | {:.0} |",
                forms.method(),
                bytes / 1000.0
            );
        }
        forms.sides.install_at_source();
    }
    forms.sides.reach_source_at(Server::Source);
}

/// Runs a tool on each table. `key_of` takes a line of its output, and the keys must be the FULL JOIN's.
fn peer(
    forms: &mut Forms,
    command: impl Fn(&str, &str, &str) -> Command,
    key_of: fn(&str, usize) -> String,
) -> f64 {
    let mut time = 0.0;
    for (table, key, values) in TABLES {
        let start = Instant::now();
        let output = command(table, key, values).output().unwrap();
        time += start.elapsed().as_secs_f64();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let found: BTreeSet<_> = String::from_utf8(output.stdout)
            .unwrap()
            .lines()
            .map(|line| key_of(line, key.split(',').count()))
            .collect();
        let expected: BTreeSet<_> =
            forms.baseline.rows(&format!("SELECT {key} FROM {table}_diff")).into_iter().collect();
        assert!(
            found == expected,
            "{table}: {:?}",
            found.symmetric_difference(&expected).take(5).collect::<Vec<_>>()
        );
    }
    time
}

fn logins(forms: &Forms) -> [String; 2] {
    [&forms.sides.source, &forms.sides.here].map(|side| {
        format!("{}:{}@127.0.0.1:{}/{}", side.role, Server::password(), side.server.port(), side.name)
    })
}

/// Both peers print the key's numbers first.
fn numbers(line: &str, count: usize) -> String {
    line.split(|c: char| !c.is_ascii_digit())
        .filter(|part| !part.is_empty())
        .take(count)
        .collect::<Vec<_>>()
        .join("|")
}

pub fn reladiff(forms: &mut Forms) -> f64 {
    let [there, here] = logins(forms);
    let start = |table: &str, key: &str, _: &str| {
        let mut command = Command::new(std::env::var("RELADIFF").unwrap());
        command.args([
            &format!("postgresql://{there}"),
            table,
            &format!("postgresql://{here}"),
            table,
            "-c",
            "%",
            "-j",
            "2",
        ]);
        // It wraps its lines otherwise.
        command.env("COLUMNS", "10000");
        command.args(key.split(", ").flat_map(|column| ["-k", column]));
        command
    };
    peer(forms, start, numbers)
}

fn peers(forms: &mut Forms) {
    forms.sides.add_extension("pgcmp");
    let [there, here] = logins(forms);
    let comparator = |table: &str, key: &str, values: &str| {
        let mut command = Command::new("pg_comparator");
        command.args([
            format!("pgsql://{there}/{table}?{key}:{values}").replace(' ', ""),
            format!("pgsql://{here}/{table}"),
        ]);
        command
    };
    let [comparator, sketch, plain] = medians(|| {
        let times = [peer(forms, comparator, numbers), forms.compare("auto")];
        forms.sides.source.superuser().run("DROP EXTENSION syncunit");
        let plain = forms.compare("auto");
        forms.sides.install_at_source();
        [times[0], times[1], plain]
    });
    println!("pg_comparator {comparator:.1} s; syncunit {sketch:.2} s, with a plain source {plain:.2} s");
    println!("reladiff, once: {:.1} s", reladiff(forms));
}
