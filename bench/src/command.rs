//! The command, against the extension with a plain source, and over connections with 30 ms for a round trip.

use std::time::{Duration, Instant};

use syncunit_tests::{Cli, Database, Ended, Proxy, Server, Sides, url};

use crate::forms::{Forms, LIGHT, drift, settle};
use crate::light;
use crate::measure::{medians, seconds};

pub const SET_UP: &str = "
    [[entities]]
    entity = 'form'
    source = 'design'
    label = 'name'
    tables = [{ table_name = 'form' }, { table_name = 'form_group' }, { table_name = 'question' }]
    [[entities]]
    entity = 'product'
    source = 'design'
    label = 'name'
    tables = [{ table_name = 'product' }]";

/// Runs the command, and returns its seconds and the peak of its memory in MB.
pub fn timed(cli: &Cli, arguments: &str) -> (f64, f64) {
    let (start, command, mut peak) = (Instant::now(), cli.start(arguments), 0.0_f64);
    let status = format!("/proc/{}/status", command.id());
    std::thread::scope(|scope| {
        let ended = scope.spawn(|| (Ended::of(command), start.elapsed().as_secs_f64()));
        while !ended.is_finished() {
            let status = std::fs::read_to_string(&status).unwrap_or_default();
            let line = status.lines().find(|line| line.starts_with("VmHWM:"));
            peak = peak.max(line.map_or(0.0, |line| {
                line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
            }));
            std::thread::sleep(Duration::from_millis(20));
        }
        let (ended, time) = ended.join().unwrap();
        assert!(ended.status < 2, "{arguments}: {}", ended.messages);
        (time, peak)
    })
}

/// The longest time during `work` for which a transaction had locked rows of the questions.
fn longest_lock(mut admin: Database, work: impl FnOnce() + Send) -> f64 {
    let has_locks =
        "SELECT count(*) FROM pg_locks WHERE (relation, mode) = ('question'::regclass, 'RowShareLock')";
    std::thread::scope(|scope| {
        let (work, mut since, mut longest) = (scope.spawn(work), None, 0.0_f64);
        while !work.is_finished() {
            since = (admin.value(has_locks) != "0").then(|| since.unwrap_or_else(Instant::now));
            longest = longest.max(since.map_or(0.0, |since| since.elapsed().as_secs_f64()));
            std::thread::sleep(Duration::from_millis(10));
        }
        longest
    })
}

fn far(sides: &Sides, cli: &Cli) -> (Cli, [Proxy; 2]) {
    let proxies = [&sides.source, &sides.here].map(|side| Proxy::far(side.server));
    let [from, to] = [(&sides.source, &proxies[0]), (&sides.here, &proxies[1])]
        .map(|(side, proxy)| url(side, proxy.server));
    (Cli { folder: cli.folder.clone(), from, to }, proxies)
}

fn last_apply(sides: &mut Sides) -> String {
    sides.here.value("SELECT max(apply_id) FROM syncunit.apply")
}

pub fn verify() {
    let mut forms = Forms::new(30_000);
    forms.drift(LIGHT);
    let cli = Cli::between(&forms.sides);
    let arguments = "verify --table product --table form --table form_group --table question";
    let [full_join, time, memory] = medians(|| {
        let (time, memory) = timed(&cli, arguments);
        [forms.full_join(), time, memory]
    });
    println!(
        "| FULL JOIN | verify | times as fast | MB |\n| {full_join:.2} | {time:.2} | {:.1} | {memory:.0} |",
        full_join / time
    );
    let reladiff = light::reladiff(&mut forms);
    println!("reladiff, once: {reladiff:.1} s, which is {:.0} times as long", reladiff / time);
}

pub fn light_drift() {
    let mut with = Sides::forms(3_000);
    with.compare();
    let mut without = Sides::without_extension(Server::Source, Server::Destination).with_forms_alone(3_000);
    let cli = Cli::between(&without);
    cli.write_set_up(SET_UP);
    cli.expect(0, "compare");
    for sides in [&with, &without] {
        drift(&sides.source, LIGHT);
        [&sides.source, &sides.here].into_iter().for_each(settle);
    }
    let (distant, proxies) = far(&without, &cli);
    let size: f64 = without
        .here
        .value("SELECT sum(pg_table_size(relid)) FROM pg_stat_user_tables WHERE schemaname = 'public'")
        .parse()
        .unwrap();
    let figures = medians(|| {
        let compare = seconds(&mut with.here, "SELECT count(*) FROM syncunit_compare()");
        let units = "ARRAY(SELECT unit_id FROM syncunit.unit WHERE run_id = syncunit_last_run())";
        let apply = seconds(
            &mut with.here,
            &format!("SELECT count(*) FROM syncunit_apply({units}, on_blocked => 'skip')"),
        );
        let undo = format!("SELECT syncunit_undo({})", last_apply(&mut with));
        with.here.run(&undo);

        let near =
            ["compare", "apply --all --on-blocked skip --yes"].map(|arguments| timed(&cli, arguments).0);
        cli.run(&format!("undo {} --yes", last_apply(&mut without)));
        let before = proxies.each_ref().map(Proxy::bytes);
        let (far_compare, mut far_apply) = (timed(&distant, "compare").0, 0.0);
        let locked = longest_lock(without.here.superuser(), || {
            far_apply = timed(&distant, "apply --all --on-blocked skip --yes").0
        });
        let [source, here] = [0, 1].map(|side| (proxies[side].bytes() - before[side]) as f64 / size * 100.0);
        cli.run(&format!("undo {} --yes", last_apply(&mut without)));
        [compare, apply, near[0], near[1], far_compare, far_apply, locked, source, here]
    });
    println!(
        "| extension: compare | apply | command: compare | apply | at 30 ms: compare | apply | rows locked | % of the tables to the source | to the destination |"
    );
    println!("| {} |", figures.map(|figure| format!("{figure:.2}")).join(" | "));
}

pub fn many_tables() {
    let mut sides = Sides::without_extension(Server::Source, Server::Destination);
    let tables: Vec<_> = (0..100).map(|n| format!("t{n}")).collect();
    let for_each =
        |statement: &str| tables.iter().map(|table| statement.replace("{}", table)).collect::<String>();
    sides.both(&for_each("CREATE TABLE {} (id int PRIMARY KEY, v int); INSERT INTO {} VALUES (1, 0);"));
    let cli = Cli::between(&sides).with_entities(&tables.iter().map(String::as_str).collect::<Vec<_>>());
    sides.source.run(&for_each("UPDATE {} SET v = 1;"));
    let (distant, _proxies) = far(&sides, &cli);
    cli.expect(1, "compare");
    let (apply, mut admin) = (timed(&distant, "apply --all --yes").0, sides.here.superuser());
    let (undo, mut locks) = (cli.start(&format!("undo {} --yes", last_apply(&mut sides))), 0_u32);
    std::thread::scope(|scope| {
        let undo = scope.spawn(|| Ended::of(undo));
        while !undo.is_finished() {
            locks = locks.max(admin.value("SELECT count(*) FROM pg_locks").parse().unwrap());
        }
        assert_eq!(undo.join().unwrap().status, 0);
    });
    println!("| apply at 30 ms | locks in its undo |\n| {apply:.1} | {locks} |");
}
