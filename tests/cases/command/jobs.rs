//! `--jobs`: sums on several connections to each server.

use serde_json::Value;
use syncunit_tests::{Cli, Ended, Server, Sides};

const TABLES: [&str; 3] = ["number", "word", "remark"];

fn tables() -> (Sides, Cli) {
    let mut sides = Sides::without_extension(Server::Source, Server::Destination);
    sides.both(
        "CREATE TABLE number (id int PRIMARY KEY, v int); INSERT INTO number SELECT n, 0 FROM generate_series(-20000, 20000) n;
         CREATE TABLE word (w text PRIMARY KEY, v int); INSERT INTO word SELECT md5(n::text), n FROM generate_series(1, 25000) n;
         CREATE TABLE remark AS TABLE word; ANALYZE",
    );
    let cli = Cli::between(&sides);
    (sides, cli)
}

fn counts(ended: &Ended) -> Vec<[i64; 3]> {
    let rows: Vec<Value> = serde_json::from_str(&ended.output).unwrap();
    rows.iter().map(|row| ["inserts", "updates", "deletes"].map(|op| row[op].as_i64().unwrap())).collect()
}

#[test]
fn they_find_what_one_connection_finds() {
    let (mut sides, cli) = tables();
    let cli = cli.with_entities(&TABLES);
    assert_eq!(cli.expect(0, "verify --jobs 3").messages, "");
    sides.source.run(
        "INSERT INTO number VALUES (-2000000000, 0), (2000000000, 0); UPDATE number SET v = 1 WHERE id % 5000 = 0 AND abs(id) <= 20000;
         DELETE FROM number WHERE id = 19999; UPDATE word SET v = 0 WHERE v % 5000 = 0; DELETE FROM remark WHERE v % 10000 = 0",
    );
    let expected = [[2, 9, 1], [0, 0, 2], [0, 5, 0]];
    for jobs in [1, 2, 7] {
        let found = cli.expect(1, &format!("verify --json --jobs {jobs}"));
        assert_eq!((counts(&found), &*found.messages), (expected.to_vec(), ""));
    }
    let synced = cli.expect(0, "sync --json --jobs 3");
    assert_eq!((counts(&synced), &*synced.messages), (expected.to_vec(), ""));
    assert_eq!(
        sides.here.rows("SELECT DISTINCT method FROM syncunit.run_table WHERE deletes + updates > 0"),
        ["checksum"]
    );
    cli.expect(0, "verify --method merge");
}

#[test]
fn they_read_the_snapshot_that_the_call_began_with() {
    let (mut sides, mut cli) = tables();
    sides.source.run("UPDATE number SET v = 1 WHERE id = -15000");
    sides.here.run("UPDATE number SET v = 1 WHERE id = 15000");
    // Each connection takes a second to make, which leaves time to write between the snapshots and the workers' start.
    [&mut cli.from, &mut cli.to].into_iter().for_each(|url| url.push_str("?options=-W%201"));
    let verify = cli.start("verify --json --jobs 2 --table number");
    sides.here.superuser().wait_for("query = '/* syncunit */ SELECT' AND state = 'idle in transaction'");
    sides.both("UPDATE number SET v = 0 WHERE v = 1");
    let found = Ended::of(verify);
    assert_eq!((counts(&found), &*found.messages), (vec![[0, 2, 0]], ""));
}

#[test]
fn a_server_without_room_for_them_costs_only_time() {
    let (mut sides, cli) = tables();
    sides.source.run("UPDATE number SET v = 1 WHERE id = 5");
    sides.source.superuser().run(&format!("ALTER ROLE {} CONNECTION LIMIT 4", sides.source.role));
    let found = cli.expect(1, "verify --json --jobs 8 --table number");
    assert!(found.messages.contains("too many connections"), "{}", found.messages);
    assert_eq!(counts(&found), [[0, 1, 0]]);
}
