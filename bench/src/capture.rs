//! Compares by the log, a log that is larger than its table, and what the triggers cost a writer.

use syncunit_tests::{Cluster, Server, Sides};

use crate::forms::{Forms, settle};
use crate::measure::{medians, seconds};

fn source() -> Cluster {
    Cluster::for_source("wal_level = logical\nshared_buffers = 1GB\nmax_wal_size = 8GB\njit = off")
}

fn forms(source: &Cluster, size: u32) -> Forms {
    let forms = Forms::of(Sides::between(source.server, Server::Destination).with_forms(size));
    forms.sides.source.superuser().run(&format!("ALTER ROLE {} REPLICATION", forms.sides.source.role));
    forms
}

/// As many changes at each size. Each compare follows a sync of as many, whose rows it looks at again.
pub fn refreshes() {
    for (size, rate) in [(3_000, 1_000), (30_000, 100)] {
        let (source, mut round) = (source(), 0);
        let mut forms = forms(&source, size);
        let mut drift = |forms: &mut Forms| {
            round += 1;
            let variables = [("inserts", rate), ("deletes", rate), ("updates", rate), ("round", round)];
            forms.sides.source.psql(&variables, include_str!("../../examples/forms/drift.sql"));
        };
        for via in ["trigger", "wal"] {
            forms.sides.here.run(&format!("SELECT syncunit_capture(via => '{via}')"));
            drift(&mut forms);
            let [join, log] = medians(|| {
                forms.sides.sync();
                drift(&mut forms);
                let times = [forms.full_join(), forms.compare("auto")];
                assert_eq!(forms.method(), "log");
                times
            });
            let (rows, changes) = (size * 111 + 100, forms.changes());
            println!(
                "{rows} rows, {changes} changes, via {via}: log {log:.3} s; FULL JOIN {join:.2} s, {:.0} times as long",
                join / log
            );
            if size == 30_000 {
                flood(&mut forms);
            }
            forms.sides.here.run("SELECT syncunit_stop_capture()");
        }
    }
}

/// Nine rows in ten are changed and changed back. Each try is rolled back, so that all meet the same log.
fn flood(forms: &mut Forms) {
    for step in ["+", "-"] {
        forms
            .sides
            .source
            .run(&format!("UPDATE question SET weight = weight {step} 1 WHERE form_id % 10 > 0"));
        settle(&forms.sides.source);
    }
    forms.sides.install_at_source();
    let expected = forms.changes();
    let [auto, sketch, checksum, merge] = medians(|| {
        // With a source passed, the capture has no part in it.
        ["auto'", "sketch', source => 'design'", "checksum', source => 'design'", "merge', source => 'design'"].map(|method| {
            let here = &mut forms.sides.here;
            let time = seconds(here, &format!("BEGIN; SELECT count(*) FROM syncunit_compare(method => '{method})"));
            assert_eq!(here.value("SELECT count(*) FROM syncunit.change WHERE run_id = (SELECT syncunit_last_run()); ROLLBACK"), expected);
            time
        })
    });
    println!(
        "  with a log of 180%: auto {auto:.2} s; sketch {sketch:.2} s, checksum {checksum:.2} s, merge {merge:.2} s"
    );
    let [first, second, third] = [(); 3].map(|()| forms.compare("auto"));
    assert_eq!(forms.method(), "log");
    println!("  three runs in a row, the second of which prunes: {first:.2} s, {second:.2} s, {third:.2} s");
    forms.sides.source.superuser().run("DROP EXTENSION syncunit");
}

pub fn writers() {
    const BULK: f64 = 100_000.0;
    const SINGLE: usize = 10_000;
    let source = source();
    let mut sides = forms(&source, 3_000).sides;
    let mut costs = |set_up: &str| {
        sides.here.run(set_up);
        [&mut sides.source, &mut sides.here].map(|side| {
            let update = "UPDATE question SET required = NOT required WHERE";
            let bulk = seconds(side, &format!("{update} form_id <= 1000"));
            let one = |n| {
                format!("{update} (form_id, group_id, question_id) = ({}, {}, 1)", 1001 + n / 10, 1 + n % 10)
            };
            let single: f64 = (0..SINGLE).map(|n| seconds(side, &one(n))).sum();
            settle(side);
            [bulk / BULK * 1e6, single / SINGLE as f64 * 1e6]
        })
    };
    let all: [f64; 8] = medians(|| {
        let both = [costs("SELECT syncunit_stop_capture()"), costs("SELECT syncunit_capture()")];
        both.as_flattened().as_flattened().try_into().unwrap()
    });
    for (side, at) in [("at the source", 0), ("here, with old values", 2)] {
        println!(
            "{side}: a row of a bulk update {:.1} us, {:.1} us captured; a transaction of one {:.0} us, {:.0} us captured",
            all[at],
            all[at + 4],
            all[at + 1],
            all[at + 5]
        );
    }
}
