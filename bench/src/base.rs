//! What the base costs: each call against the same call of a mirror, on the same tables.

use crate::forms::{Forms, LIGHT};
use crate::measure::{medians, private_memory, seconds};

const COMPARE: &str = "SELECT count(*) FROM syncunit_compare()";
const VERIFY: &str = "SELECT count(*) FROM syncunit_verify()";
const SYNC: &str = "SELECT count(*) FROM syncunit_sync('*')";

pub fn against_a_mirror() {
    for size in [3_000, 30_000] {
        let mut forms = Forms::new(size);
        println!("{} rows\n| | mirror | with a base | ratio |", size * 111 + 100);
        forms.drift(LIGHT);
        forms.full_join();
        compares(&mut forms, "plain source");
        forms.sides.install_at_source();
        compares(&mut forms, "extension at the source");
        memory_and_size(&mut forms);
        idle_syncs(&mut forms);
    }
}

fn show(what: &str, mirror: f64, with_base: f64) {
    println!("| {what} | {mirror:.2} | {with_base:.2} | {:.2} |", with_base / mirror);
}

/// A mirror has no base, so the next compare is a first one.
fn make_mirror(forms: &mut Forms) {
    forms.sides.here.set_local_edits("ignore");
    forms.admin.run("VACUUM syncunit.base_page");
}

fn compares(forms: &mut Forms, source: &str) {
    let [mirror, mirror_verify, first, later, verify] = medians(|| {
        make_mirror(forms);
        let (mirror, mirror_verify) = (forms.compare("auto"), seconds(&mut forms.sides.here, VERIFY));
        forms.sides.here.set_local_edits("");
        let first = forms.compare("auto");
        forms.sides.let_source_win();
        [mirror, mirror_verify, first, forms.compare("auto"), seconds(&mut forms.sides.here, VERIFY)]
    });
    show(&format!("{source}: light drift, seconds"), mirror, later);
    show(&format!("{source}: the first compare"), mirror, first);
    show(&format!("{source}: verify"), mirror_verify, verify);
}

fn memory_and_size(forms: &mut Forms) {
    let peak = |forms: &Forms| private_memory(&mut forms.sides.here.session(), COMPARE);
    make_mirror(forms);
    forms.admin.run("VACUUM FULL syncunit.base_page");
    let mirror = peak(forms);
    forms.sides.here.set_local_edits("");
    show("MB of memory, the first compare", mirror, peak(forms));
    let mut megabytes = |size: &str| forms.admin.value(&format!("SELECT {size} / 1e6")).parse().unwrap();
    let tables = megabytes("(SELECT sum(pg_table_size(table_name)) FROM syncunit.entity_table)");
    show(
        "MB of the tables without indexes, and of the base",
        tables,
        megabytes("pg_total_relation_size('syncunit.base_page')"),
    );
    forms.sides.let_source_win();
    show("MB of memory, light drift", mirror, peak(forms));
}

/// They come after a sync of the drift, whose rows a base has to look at again.
fn idle_syncs(forms: &mut Forms) {
    let versions = "SELECT sum(version) FROM syncunit.base";
    let idle = |forms: &mut Forms| {
        (0..2).for_each(|_| forms.sides.here.run(SYNC));
        let before = forms.admin.value(versions);
        let figures = medians(|| {
            let start = forms.admin.value("SELECT pg_current_wal_insert_lsn()");
            let time = seconds(&mut forms.sides.here, SYNC);
            [
                time,
                forms
                    .admin
                    .value(&format!("SELECT (pg_current_wal_insert_lsn() - '{start}') / 1e3"))
                    .parse()
                    .unwrap(),
            ]
        });
        assert_eq!(forms.admin.value(versions), before, "an idle sync has written a base");
        figures
    };
    let with_base = idle(forms);
    assert_eq!(forms.sides.here.value("SELECT DISTINCT status FROM syncunit_verify()"), "equal");
    make_mirror(forms);
    let mirror = idle(forms);
    show("an idle sync, seconds", mirror[0], with_base[0]);
    show("its kB of WAL", mirror[1], with_base[1]);
}
