//! Tables that keep times, a history, or marks of deletes.

use syncunit_tests::{Server, Sides};

use super::random::{churn, seeds, sync};
use super::{FILL, TRADE, add_view, last_method};
use crate::capture::{each_way, logical};

const SALE: &str = "CREATE TABLE sale (id int PRIMARY KEY, shop int NOT NULL, amount numeric(6, 1) NOT NULL); SELECT syncunit_add_entity('sale', 'design')";

fn target(sides: &mut Sides, target: &str) {
    sides.here.run(&format!("{SALE}; SELECT syncunit_set_table('sale', 'sale', target => '{target}')"));
}

/// Goes through the history as a reader would, and checks each row's values before against those so far.
fn replayed(sides: &mut Sides) -> Vec<String> {
    let mut rows = std::collections::BTreeMap::<u32, String>::new();
    let history = "SELECT sync_op, id, concat_ws('|', id, shop, amount), b ->> 'id', concat_ws('|', b ->> 'id', b ->> 'shop', b ->> 'amount')
                   FROM sale, LATERAL (SELECT sync_before) s(b) ORDER BY sync_seq";
    for row in sides.here.table(history) {
        let [op, id, after, old_id, before] = <[_; 5]>::try_from(row).unwrap().map(Option::unwrap_or_default);
        if op == "gap" {
            rows.clear();
        }
        if op == "update" || op == "delete" {
            assert_eq!(rows.remove(&old_id.parse::<u32>().unwrap()), Some(before));
        }
        if op != "gap" && op != "delete" {
            assert_eq!(rows.insert(id.parse().unwrap(), after), None);
        }
    }
    rows.into_values().collect()
}

#[test]
fn replaying_a_history_gives_the_source_table() {
    let (_source, mut sides) = logical("", Server::Destination);
    sides.source.run(&format!("{TRADE}; {FILL}"));
    target(&mut sides, "history");
    sides.here.fails("SELECT syncunit_compare()", "55000", "via => 'wal'");
    sides.here.fails("SELECT syncunit_capture('sale', 'trigger')", "0A000", "via => 'wal'");
    sides.here.fails(
        "SELECT syncunit_set_table('sale', 'sale', filter => 'id > 0')",
        "55000",
        "A history takes no",
    );
    add_view(&mut sides, "shops", "SELECT id FROM shop", ", 'design', '{id}'");
    add_view(&mut sides, "ops", "SELECT sync_op, count(*), sum(amount) FROM sale GROUP BY sync_op", "");
    sides.here.run("SELECT syncunit_capture('sale, ops'); SELECT syncunit_capture('shops', 'wal')");
    let mut late = sides.source.session();
    for mut random in seeds() {
        late.run("BEGIN; INSERT INTO sale VALUES (100, 1, 1); UPDATE sale SET amount = 2 WHERE id = 100; DELETE FROM sale WHERE id = 100");
        for call in [
            "SELECT syncunit_sync('shops', 100)",
            "SELECT syncunit_compare('sale')",
            "BEGIN; SELECT syncunit_sync('sale'); ROLLBACK",
        ] {
            churn(&mut sides.source, &mut random);
            sides.here.run(call);
        }
        late.run("COMMIT");
        sync(&mut sides, "*");
        assert_eq!(replayed(&mut sides), sides.source.rows("TABLE sale ORDER BY id"));
    }
    assert_eq!(
        sides.here.value("SELECT count(*) FROM sale WHERE id = 100"),
        (3 * seeds().count()).to_string()
    );
    let in_order = "SELECT bool_and(is_later) FROM (SELECT (sync_lsn, sync_time) >= (lag(sync_lsn) OVER w, lag(sync_time) OVER w) FROM sale
                    WHERE sync_lsn IS NOT NULL WINDOW w AS (ORDER BY sync_seq)) s(is_later)";
    assert_eq!(sides.here.value(in_order), "t");

    sides
        .source
        .run("DELETE FROM sale WHERE id < 20; TRUNCATE sale; INSERT INTO sale VALUES (1, 1, 1), (2, 2, 2)");
    sync(&mut sides, "*");
    sides.source.run("UPDATE sale SET amount = 0");
    sides.source.run("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots");
    sync(&mut sides, "shops");
    sync(&mut sides, "*");
    assert_eq!(replayed(&mut sides), ["1|1|0.0", "2|2|0.0"]);
    assert_eq!(
        sides.here.rows("SELECT sync_note FROM sale WHERE sync_op = 'gap' ORDER BY sync_seq"),
        [
            "it was truncated, rewritten or repartitioned at the source",
            "its slot at the source was dropped, or moved by another reader"
        ]
    );
    assert_eq!(
        sides.here.rows("TABLE ops ORDER BY 1"),
        sides.here.rows("SELECT sync_op, count(*), sum(amount) FROM sale GROUP BY 1 ORDER BY 1")
    );
    assert!(last_method(&mut sides, "ops").starts_with("log"));
    assert_eq!(sides.here.value("SELECT count(*) FROM syncunit_compare('sale')"), "0");
    assert_eq!(sides.here.superuser().value("SELECT count(*) FROM syncunit.event"), "0");
    assert_eq!(sides.here.rows("SELECT problem FROM syncunit_check() WHERE severity <> 'info'"), [""; 0]);
}

#[test]
fn a_point_in_time_copy_has_the_time_of_each_rows_last_change() {
    each_way("", |_, sides, via| {
        sides.source.run(&format!("{TRADE}; {FILL}"));
        target(sides, "point_in_time");
        sides.here.run(&format!("SELECT syncunit_capture(via => '{via}')"));
        sync(sides, "*");
        let first = sides.here.value("SELECT DISTINCT sync_time FROM sale");
        let mut times = Vec::new();
        for write in [
            "UPDATE sale SET amount = 0 WHERE id IN (1, 2)",
            "UPDATE sale SET amount = 9 WHERE id = 2; INSERT INTO sale VALUES (99, 1, 1)",
        ] {
            times.push(sides.source.value("SELECT clock_timestamp()"));
            sides.source.run(write);
            times.push(sides.source.value("SELECT clock_timestamp()"));
            sides.compare();
        }
        sides.here.run("UPDATE sale SET amount = 0 WHERE id = 3");
        sync(sides, "*");
        let times = format!(
            "SELECT id, width_bucket(sync_time, '{{{}}}'::timestamptz[]) FROM sale WHERE sync_time <> '{first}' ORDER BY 1",
            times.join(",")
        );
        assert_eq!(sides.here.rows(&times), ["1|1", "2|3", "99|3"]);
        assert_eq!(
            sides.here.rows("SELECT id, shop, amount FROM sale ORDER BY 1"),
            sides.source.rows("TABLE sale ORDER BY 1")
        );
    });
}

#[test]
fn a_condensed_table_feeds_further_tiers() {
    let mut middle = Sides::new("");
    middle.source.run(&format!("{TRADE}; {FILL}"));
    target(&mut middle, "condensed");
    let mut tiers = ["condensed", "copy"].map(|kind| {
        let mut tier = middle.below();
        target(&mut tier, kind);
        tier.here.run("SELECT syncunit_capture()");
        tier
    });
    middle.here.run("SELECT syncunit_capture()");
    let live = "SELECT id, shop, amount FROM sale WHERE sync_op <> 'delete' ORDER BY 1";
    for (round, mut random) in seeds().enumerate() {
        churn(&mut middle.source, &mut random);
        middle.source.run(
            ["DELETE FROM sale WHERE id = 7", "INSERT INTO sale VALUES (7, 7, 7) ON CONFLICT DO NOTHING"]
                [round % 2],
        );
        middle.here.run("BEGIN");
        sync(&mut middle, "*");
        tiers.iter_mut().for_each(|tier| sync(tier, "*"));
        middle.here.run("COMMIT");
        tiers.iter_mut().for_each(|tier| sync(tier, "*"));
        let source = middle.source.rows("TABLE sale ORDER BY 1");
        assert_eq!(
            [middle.here.rows(live), tiers[0].here.rows(live), tiers[1].here.rows("TABLE sale ORDER BY 1")],
            [(); 3].map(|()| source.clone())
        );
        let stamps = "SELECT id, sync_time FROM sale WHERE sync_op <> 'delete' ORDER BY 1";
        assert_eq!(tiers[0].here.rows(stamps), middle.here.rows(stamps));
        assert!(tiers.iter_mut().all(|tier| last_method(tier, "sale").starts_with("log")));
    }
    assert_eq!(tiers[1].here.value("SELECT capture FROM syncunit.entity"), "condensed");
    assert_eq!(
        middle.here.value("SELECT count(*) FROM pg_namespace WHERE nspname = 'syncunit_capture'"),
        "0"
    );
    assert_eq!(middle.here.value("SELECT status FROM syncunit_verify()"), "equal");

    middle.source.run("DELETE FROM sale WHERE id = (SELECT max(id) FROM sale)");
    let apply =
        middle.here.value("SELECT apply_id FROM syncunit_sync('sale') WHERE (updates, deletes) = (1, 0)");
    middle.compare();
    middle.here.run(&format!("SELECT syncunit_undo({apply})"));
    assert_eq!(middle.here.value("SELECT updates FROM syncunit_sync('sale')"), "1");
    middle.here.fails("DELETE FROM sale WHERE sync_op = 'delete'", "23001", "never deleted");
    middle.here.fails("UPDATE sale SET id = id + 1000", "23001", "another key");
    middle.here.run("UPDATE sale SET id = id");
    middle.here.fails(
        "SELECT syncunit_set_table('sale', 'sale', target => 'copy')",
        "55000",
        "It holds marks",
    );
    middle.here.run("ALTER TABLE sale DISABLE TRIGGER syncunit_stamp; DELETE FROM sale WHERE sync_op = 'delete'; ALTER TABLE sale ENABLE ALWAYS TRIGGER syncunit_stamp");
    sync(&mut tiers[1], "*");
    assert_eq!(tiers[1].here.rows("TABLE sale ORDER BY 1"), middle.source.rows("TABLE sale ORDER BY 1"));
    middle.here.run("SELECT syncunit_stop_capture()");
    middle.here.superuser().run("DROP EXTENSION syncunit; DELETE FROM sale");
}

#[test]
fn a_history_is_only_ever_appended_to() {
    let table =
        "CREATE TABLE t (id int PRIMARY KEY, v text, n int, g int GENERATED ALWAYS AS (id * 2) STORED);
                 CREATE UNIQUE INDEX ON t (v); ALTER TABLE t REPLICA IDENTITY FULL";
    let (_source, mut sides) = logical(table, Server::Destination);
    sides.source.run("INSERT INTO t VALUES (1, 'a', 1)");
    sides.here.run("SELECT syncunit_set_table('t', 't', target => 'history'); SELECT syncunit_capture()");
    sync(&mut sides, "t");
    sides.source.run("UPDATE t SET n = 2");
    let apply = sides.here.value("SELECT apply_id FROM syncunit_sync('t')");
    sides.here.fails(&format!("SELECT syncunit_undo({apply})"), "0A000", "cannot be taken back");
    sides.source.run("UPDATE t SET n = 7");
    sides.compare();
    sides.both("ALTER TABLE t RENAME v TO w; ALTER TABLE t ALTER n TYPE bool USING n > 1");
    sides.here.run("SELECT syncunit_capture()");
    sync(&mut sides, "t");
    assert_eq!(
        sides.here.rows("SELECT sync_op, w, n, g, sync_note FROM t ORDER BY sync_seq"),
        [
            "snapshot|a|f|2|",
            "update|a|t|2|",
            r#"update||||as it was captured: {"id":"1","n":"7","v":"a"}"#,
            "gap||||its columns or rights have changed at the source",
            "snapshot|a|t|2|"
        ]
    );
}

#[test]
fn no_update_can_change_a_condensed_tables_primary_key() {
    let mut sides = Sides::new("CREATE TABLE p (id int PRIMARY KEY, code text NOT NULL UNIQUE)");
    sides.register_all();
    let set_up = "SELECT syncunit_set_table('p', 'p', key => '{code}', target => 'condensed'";
    sides.here.fails(&format!("{set_up})"), "55000", "could change \"id\"");
    sides.here.run(&format!("{set_up}, insert_only => '{{id}}')"));
    sides.both("ALTER TABLE p DROP CONSTRAINT p_pkey, ADD n int PRIMARY KEY");
    sides.here.fails("SELECT syncunit_compare('p')", "55000", "could change \"n\"");
    assert_eq!(sides.here.value("SELECT count(*) FROM syncunit_check() WHERE problem ~ 'could change'"), "1");
}

#[test]
fn two_histories_of_a_table_with_a_new_partition_record_a_change_once() {
    let (_source, mut sides) = logical("", Server::Destination);
    let partition = |n: u32| {
        format!(
            "CREATE TABLE p{n} PARTITION OF p FOR VALUES IN ({n}); ALTER TABLE p{n} REPLICA IDENTITY FULL"
        )
    };
    sides
        .source
        .run(&format!("CREATE TABLE p (id int PRIMARY KEY) PARTITION BY LIST (id); {}", partition(1)));
    for name in ["a", "b"] {
        sides.here.run(&format!(
            "CREATE TABLE {name} (id int); SELECT syncunit_add_entity('{name}', 'design', source_table => 'p');
             SELECT syncunit_set_table('{name}', '{name}', target => 'history')"
        ));
    }
    sides.here.run("SELECT syncunit_capture('*', 'wal')");
    sync(&mut sides, "*");
    for write in [&partition(2), "INSERT INTO p VALUES (1)"] {
        sides.source.run(write);
        sync(&mut sides, "a");
    }
    assert_eq!(sides.here.rows("SELECT sync_op FROM a WHERE id = 1"), ["insert"]);
}
