//! A first load and a sync of many updates, against the tools that only copy.

use std::process::{Command, Stdio};
use std::time::Instant;

use syncunit_tests::{Cli, Database, Server, Sides, scratch, url};

use crate::command::{SET_UP, timed};
use crate::forms::{drift, settle};
use crate::measure::{medians, private_memory};

const SCHEMA: &str = include_str!("../../examples/forms/schema.sql");
const REGISTER: &str = "SELECT syncunit_add_entity(name, source => 'design', label => 'name') FROM unnest('{form,product}'::text[]) name";

/// A way to fill a destination. It returns the peak of its memory in MB.
type Load<'a> = &'a dyn Fn(&mut Sides) -> f64;

fn run(program: &str, arguments: &[&str]) {
    let ended = Command::new(program).args(arguments).stdout(Stdio::null()).output().unwrap();
    assert!(ended.status.success(), "{program}: {}", String::from_utf8_lossy(&ended.stderr));
}

/// The seconds that `work` takes, the MB of WAL that it writes, and its result.
fn cost(here: &Database, work: impl FnOnce() -> f64) -> [f64; 3] {
    let mut admin = here.superuser();
    let (before, start) = (admin.value("SELECT pg_current_wal_insert_lsn()"), Instant::now());
    let result = work();
    let time = start.elapsed().as_secs_f64();
    [
        time,
        admin.value(&format!("SELECT (pg_current_wal_insert_lsn() - '{before}') / 2^20")).parse().unwrap(),
        result,
    ]
}

fn megabytes(here: &Database, schemas: &str) -> f64 {
    let size = format!(
        "SELECT coalesce(sum(pg_total_relation_size(relid)), 0) / 2^20 FROM pg_stat_user_tables WHERE schemaname LIKE '{schemas}'"
    );
    here.superuser().value(&size).parse().unwrap()
}

fn digest(side: &mut Database) -> String {
    side.value("SELECT count(*), sum(hashtext(q::text)) FROM question q")
}

/// Seconds, MB of WAL, MB of memory, and syncunit's tables as a multiple of the user's.
fn measure(forms: &mut Sides, has_extension: bool, schema: &str, load: Load) -> [f64; 4] {
    let mut sides = if has_extension {
        forms.another()
    } else {
        Sides::without_extension(Server::Source, Server::Destination)
    };
    sides.source = forms.source.session();
    sides.here.run(schema);
    sides.here.superuser().run("CHECKPOINT");
    let [time, wal, memory] = cost(&sides.here.session(), || load(&mut sides));
    assert_eq!(digest(&mut sides.here), digest(&mut forms.source));
    let left = megabytes(&sides.here, "syncunit%") / megabytes(&sides.here, "public");
    [time, wal, memory, left]
}

pub fn first_load() {
    let urls = |sides: &Sides| [&sides.source, &sides.here].map(|side| url(side, side.server));
    let dump = |sides: &mut Sides| {
        let [from, to] = urls(sides);
        run("sh", &["-c", "pg_dump --data-only \"$0\" | psql -Xq -1 \"$1\"", &from, &to]);
        f64::NAN
    };
    let pgcopydb = |sides: &mut Sides| {
        let ([from, to], folder) = (urls(sides), scratch("pgcopydb"));
        run(
            "pgcopydb",
            &[
                "clone",
                "--source",
                &from,
                "--target",
                &to,
                "--no-owner",
                "--no-acl",
                "--no-comments",
                "--skip-extensions",
                "--dir",
                folder.to_str().unwrap(),
            ],
        );
        f64::NAN
    };
    let call = |statement: &'static str| move |sides: &mut Sides| private_memory(&mut sides.here, statement);
    let command = |arguments: &'static str| {
        move |sides: &mut Sides| {
            let cli = Cli::between(sides);
            cli.write_set_up(SET_UP);
            timed(&cli, arguments).1
        }
    };
    let registered = format!("{SCHEMA};{REGISTER}");
    let ways: [(&str, bool, &str, Load); 6] = [
        ("pg_dump and psql", false, SCHEMA, &dump),
        ("pgcopydb clone", false, "", &pgcopydb),
        ("syncunit_sync", true, &registered, &call("SELECT syncunit_sync('*')")),
        (
            "the same in bulk, without undo",
            true,
            &registered,
            &call("CALL syncunit_sync_job('*', bulk => true, keep_undo => false)"),
        ),
        ("syncunit sync", false, SCHEMA, &command("sync")),
        ("the same in bulk, without undo", false, SCHEMA, &command("sync --bulk --no-undo")),
    ];
    for size in [1_000, 10_000] {
        let mut forms = Sides::forms(size);
        settle(&forms.source);
        let figures: [f64; 24] = medians(|| {
            let all =
                ways.map(|(_, has_extension, schema, load)| measure(&mut forms, has_extension, schema, load));
            all.as_flattened().try_into().unwrap()
        });
        println!(
            "| {} rows | seconds | times the dump | MB of WAL | times the dump | MB of memory | stored, times the tables |",
            size * 111 + 100
        );
        for ((name, ..), [time, wal, memory, left]) in ways.iter().zip(figures.as_chunks().0) {
            println!(
                "| {name} | {time:.1} | {:.1} | {wal:.0} | {:.1} | {memory:.0} | {left:.2} |",
                time / figures[0],
                wal / figures[1]
            );
        }
    }
}

/// The WAL of a sync in which 5% of the questions are updated, against that of the UPDATE at the source.
pub fn updates() {
    let mut sides = Sides::forms(10_000);
    sides.here.run("SELECT syncunit_compare()");
    let set_images = |sides: &Sides, how: &str| {
        for side in [&sides.source, &sides.here] {
            settle(side);
            [&format!("ALTER SYSTEM {how}"), "SELECT pg_reload_conf()", "CHECKPOINT"]
                .into_iter()
                .for_each(|sql| side.superuser().run(sql));
        }
    };
    set_images(&sides, "SET full_page_writes = off");
    let [_, plain, _] = cost(&sides.source, || {
        drift(&sides.source, ("", [0, 0, 50_000]));
        0.0
    });
    let [time, ours, rows] = cost(&sides.here.session(), || {
        sides.here.value("SELECT sum(updates) FROM syncunit_sync('*')").parse().unwrap()
    });
    assert_eq!(digest(&mut sides.here), digest(&mut sides.source));
    set_images(&sides, "RESET full_page_writes");
    println!(
        "{rows} updates, once: {time:.1} s and {ours:.1} MB of WAL, which is {:.1} times the {plain:.1} MB of the UPDATE",
        ours / plain
    );
}
