//! The destination's own triggers and rules: what they make, count, refuse and write elsewhere.

use syncunit_tests::Sides;

fn trigger(name: &str, when: &str, body: &str) -> String {
    format!(
        "CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body}; RETURN coalesce(NEW, OLD); END $$;
         CREATE TRIGGER {name} {when} EXECUTE FUNCTION {name}();"
    )
}

/// Applies all, undoes that, and undoes the undo. `tables` is a query for the rows that the undo must bring back.
#[track_caller]
fn there_and_back(sides: &mut Sides, tables: &str) {
    let before = sides.here.rows(tables);
    let units = sides.compare();
    let apply = sides.here.value(&format!("SELECT DISTINCT apply_id FROM syncunit_apply({units})"));
    sides.assert_in_sync();
    let undo = sides.here.value(&format!("SELECT DISTINCT apply_id FROM syncunit_undo({apply})"));
    assert_eq!(sides.here.rows(tables), before);
    sides.here.run(&format!("SELECT syncunit_undo({undo})"));
    sides.assert_in_sync();
    assert!(!sides.here.heard().contains("came out different"));
}

#[test]
fn an_update_names_only_the_columns_that_change_in_its_row() {
    // With six columns there are more sets of them than get a clause each.
    for (columns, key) in [(2, "PRIMARY KEY"), (6, "PRIMARY KEY"), (2, "NOT NULL")] {
        let names = (0..columns).map(|n| format!("c{n} int DEFAULT 0")).collect::<Vec<_>>().join(", ");
        let mut sides = Sides::new(&format!(
            "CREATE TABLE t (id int {key}, {names}); INSERT INTO t SELECT generate_series(1, 63)"
        ));
        sides.here.run("CREATE TABLE fired (id int)");
        sides.here.run(&trigger(
            "note",
            "AFTER UPDATE OF c1 ON t FOR EACH ROW",
            "INSERT INTO fired VALUES (NEW.id)",
        ));
        let set = (0..columns).map(|n| format!("c{n} = id >> {n} & 1")).collect::<Vec<_>>().join(", ");
        sides.source.run(&format!("UPDATE t SET {set}"));
        sides.here.run(
            "SELECT syncunit_add_entity('t', 'design'); SELECT syncunit_set_table('t', 't', key => '{id}')",
        );
        sides.sync();
        sides.assert_in_sync();
        assert_eq!(
            sides.here.rows("TABLE fired ORDER BY 1"),
            sides.source.rows("SELECT id FROM t WHERE c1 = 1 ORDER BY 1")
        );
    }
}

#[test]
fn a_row_that_a_trigger_has_just_made_gets_the_reviewed_values() {
    let mut sides = Sides::new(&format!(
        "CREATE TABLE account (id int PRIMARY KEY);
         CREATE TABLE profile (id int PRIMARY KEY REFERENCES account ON DELETE CASCADE, nick text);
         CREATE TABLE setting (id serial PRIMARY KEY, profile int UNIQUE REFERENCES profile ON DELETE CASCADE, theme text);
         CREATE TABLE badge (account int REFERENCES account ON DELETE CASCADE, name text);
         {}{}
         INSERT INTO account VALUES (1); UPDATE profile SET nick = 'ann'; UPDATE setting SET theme = 'dark'",
        trigger("welcome", "AFTER INSERT ON account FOR EACH ROW", "INSERT INTO profile VALUES (NEW.id); INSERT INTO badge VALUES (NEW.id, 'new')"),
        trigger("defaults", "AFTER INSERT ON profile FOR EACH ROW", "INSERT INTO setting (profile) VALUES (NEW.id)")
    ));
    // The source's settings get other ids than the trigger here will give them.
    sides.source.run(
        "DELETE FROM account; INSERT INTO account VALUES (4), (3), (2);
         UPDATE profile SET nick = 'n' || id WHERE id > 2; UPDATE setting SET theme = 't' || id",
    );
    sides.register_all();
    there_and_back(
        &mut sides,
        "SELECT p::text FROM profile p UNION ALL SELECT s::text FROM setting s UNION ALL SELECT b::text FROM badge b ORDER BY 1",
    );
}

#[test]
fn an_older_row_is_not_deleted_to_make_way_for_a_reviewed_one() {
    let mut sides = Sides::new(
        "CREATE TABLE account (id int PRIMARY KEY); CREATE TABLE seat (id int PRIMARY KEY, account int UNIQUE REFERENCES account);
         INSERT INTO seat VALUES (1, NULL)",
    );
    sides.here.run(&trigger(
        "assign",
        "AFTER INSERT ON account FOR EACH ROW",
        "UPDATE seat SET account = NEW.id WHERE id = 1",
    ));
    sides.source.run("INSERT INTO account VALUES (1); INSERT INTO seat VALUES (2, 1)");
    sides.register_all();
    let units = sides.compare();
    sides.here.fails(&format!("SELECT syncunit_apply({units})"), "23505", "could not insert seat (2)");
}

#[test]
fn a_count_that_a_trigger_keeps_ends_as_reviewed() {
    let mut sides = Sides::new(&format!(
        "CREATE TABLE topic (id int PRIMARY KEY, replies int NOT NULL DEFAULT 0 CHECK (replies >= 0));
         CREATE TABLE reply (topic_id int REFERENCES topic, no int, PRIMARY KEY (topic_id, no)); {}
         INSERT INTO topic VALUES (1), (2); INSERT INTO reply VALUES (1, 1), (1, 2), (2, 1)",
        trigger(
            "tally",
            "AFTER INSERT OR DELETE ON reply FOR EACH ROW",
            "UPDATE topic SET replies = replies + CASE TG_OP WHEN 'INSERT' THEN 1 ELSE -1 END WHERE id = coalesce(NEW.topic_id, OLD.topic_id)"
        )
    ));
    sides.source.run("DELETE FROM reply WHERE topic_id = 1; INSERT INTO topic VALUES (3); INSERT INTO reply VALUES (2, 2), (3, 1), (3, 2)");
    sides.register_all();
    there_and_back(&mut sides, "TABLE topic ORDER BY 1");
}

#[test]
fn a_parent_is_updated_before_or_after_its_children_as_a_trigger_demands() {
    let mut sides = Sides::new(
        "CREATE TABLE form (id int PRIMARY KEY, is_open bool); INSERT INTO form VALUES (1, true), (2, false);
         CREATE TABLE field (form_id int REFERENCES form, no int, PRIMARY KEY (form_id, no))",
    );
    sides.here.run(&trigger(
        "guard",
        "BEFORE INSERT ON field FOR EACH ROW",
        "ASSERT (SELECT is_open FROM form WHERE id = NEW.form_id)",
    ));
    sides.source.run("UPDATE form SET is_open = NOT is_open; INSERT INTO field VALUES (1, 1), (2, 1)");
    sides.register_all();
    sides.sync();
    sides.assert_in_sync();
}

#[test]
fn what_only_a_trigger_refuses_costs_a_sync_that_unit_alone() {
    let mut sides = Sides::new(
        "CREATE TABLE box (id int PRIMARY KEY, inside int REFERENCES box);
         CREATE TABLE item (box_id int REFERENCES box, no int, PRIMARY KEY (box_id, no))",
    );
    sides.here.run(&format!(
        "{}{}
         CREATE FUNCTION late() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ASSERT NEW.id <> 70, 'too late'; RETURN NULL; END $$;
         CREATE CONSTRAINT TRIGGER late AFTER INSERT ON box INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION late()",
        trigger("picky", "BEFORE INSERT ON item FOR EACH ROW", "IF NEW.box_id % 100 = 13 AND NEW.no = 2 THEN RAISE insufficient_privilege USING MESSAGE = 'unlucky'; END IF"),
        trigger("swallow", "BEFORE INSERT ON box FOR EACH ROW", "IF NEW.id = 200 THEN RETURN NULL; END IF")
    ));
    sides.source.run(
        "INSERT INTO box SELECT n, CASE n WHEN 5 THEN 113 WHEN 6 THEN 7 END FROM generate_series(1, 200) n;
         INSERT INTO item SELECT id, no FROM box, generate_series(1, 2) no WHERE id < 200",
    );
    sides.register_all();
    let synced = sides.here.value("SELECT inserts, skipped, error FROM syncunit_sync('box')");
    assert!(
        synced.starts_with(
            "585|5|unit 13 could not insert item (13, 2): unlucky. It was left out, as were 3 more"
        ),
        "{synced}"
    );
    assert_eq!(
        sides.here.rows("SELECT generate_series(1, 200) EXCEPT SELECT id FROM box ORDER BY 1"),
        ["5", "13", "70", "113", "200"]
    );
    assert!(sides.here.value("SELECT last_error FROM syncunit.entity_status").contains("unlucky"));
    assert_eq!(sides.here.value("SELECT inserts, skipped FROM syncunit_sync('box')"), "0|5");
    assert_eq!(
        sides.here.value("SELECT count(*) FROM syncunit.change WHERE run_id = syncunit_last_run()"),
        "13"
    );

    sides.here.run("DROP FUNCTION picky, swallow, late CASCADE");
    sides.sync();
    sides.assert_in_sync();
    assert_eq!(sides.here.value("SELECT last_error FROM syncunit.entity_status"), "");
}

#[test]
fn a_trigger_that_refuses_every_statement_fails_the_entity() {
    let mut sides = Sides::new("CREATE TABLE t (id int PRIMARY KEY)");
    sides.here.run(&trigger("frozen", "BEFORE INSERT ON t FOR EACH STATEMENT", "RAISE 'year-end freeze'"));
    sides.source.run("INSERT INTO t VALUES (1), (2)");
    sides.register_all();
    let error = sides.here.value("SELECT error FROM syncunit_sync('t')");
    assert!(error.starts_with("could not write table t: year-end freeze"), "{error}");
}

#[test]
fn an_undo_says_what_triggers_wrote_elsewhere() {
    let mut sides =
        Sides::new("CREATE TABLE product (id int PRIMARY KEY); INSERT INTO product VALUES (1), (2)");
    sides.here.run(
        "CREATE TABLE note (product_id int) PARTITION BY LIST (product_id); CREATE TABLE notes PARTITION OF note DEFAULT;
         INSERT INTO note VALUES (1), (2), (2)",
    );
    sides.here.run(&trigger(
        "tidy",
        "AFTER DELETE ON product FOR EACH ROW",
        "DELETE FROM note WHERE product_id = OLD.id",
    ));
    sides.source.run("DELETE FROM product WHERE id = 2");
    sides.register_all();
    let units = sides.compare();
    sides.here.run(&format!("BEGIN; INSERT INTO note VALUES (1); SELECT syncunit_apply({units}); COMMIT"));
    assert_eq!(
        sides.here.value("SELECT side_writes FROM syncunit.apply"),
        r#"[{"deletes": 2, "inserts": 0, "updates": 0, "table_name": "public.note"}]"#
    );
    let left = "the undo does not take back the rows that triggers wrote in public.note (2 deleted)";
    assert_eq!(sides.here.value("SELECT outcome, reason FROM syncunit_undo(1)"), format!("applied|{left}"));
    assert!(sides.here.heard().contains(left));
}

#[test]
fn a_delete_that_becomes_a_mark_is_done_once_its_row_has_left_the_filter() {
    let mark = "UPDATE item SET deleted_at = now() WHERE id = OLD.id";
    let by_trigger = trigger("soft", "BEFORE DELETE ON item FOR EACH ROW", &format!("{mark}; RETURN NULL"));
    for soft in [format!("CREATE RULE soft AS ON DELETE TO item DO INSTEAD {mark}"), by_trigger] {
        let mut sides = Sides::new(
            "CREATE TABLE item (id int PRIMARY KEY, deleted_at timestamptz); INSERT INTO item VALUES (1), (2)",
        );
        sides.here.run(&soft);
        sides.source.run("UPDATE item SET deleted_at = now() WHERE id = 1; INSERT INTO item VALUES (3)");
        sides.register_all();
        sides.here.run("SELECT syncunit_set_table('item', 'item', filter => 'deleted_at IS NULL')");
        let (units, live) =
            (sides.compare(), "SELECT array_agg(id ORDER BY id) FROM item WHERE deleted_at IS NULL");
        for outcome in ["applied", "unchanged"] {
            assert_eq!(
                sides.here.value(&format!("SELECT DISTINCT outcome FROM syncunit_apply({units})")),
                outcome
            );
            assert_eq!(sides.here.value(live), "{2,3}");
        }
        assert_eq!(sides.here.rows("SELECT outcome FROM syncunit_undo(1)"), ["applied", "applied"]);
        assert_eq!(sides.here.value(live), "{1,2}");
    }
}

#[test]
fn rows_that_were_marked_as_deleted_may_share_a_key_with_a_live_one() {
    let mut sides = Sides::new(
        "CREATE TABLE item (code text NOT NULL, v int, deleted_at date); CREATE UNIQUE INDEX ON item (code) WHERE deleted_at IS NULL",
    );
    sides.here.run("INSERT INTO item SELECT unnest('{a,a,b,c}'::text[]), 0, '2020-01-01'; INSERT INTO item VALUES ('a', 1), ('c', 1), ('d', 1)");
    sides.source.run("INSERT INTO item VALUES ('a', 2), ('b', 5), ('d', 1)");
    sides.register_all();
    sides
        .here
        .run("SELECT syncunit_set_table('item', 'item', key => '{code}', filter => 'deleted_at IS NULL')");
    let all = "SELECT string_agg(code || v, ' ' ORDER BY code, v) FROM item";
    let units = sides.compare();
    assert_eq!(sides.changes(), ["item update a", "item insert b", "item delete c"]);
    for outcome in ["applied", "unchanged"] {
        assert_eq!(
            sides.here.value(&format!("SELECT DISTINCT outcome FROM syncunit_apply({units})")),
            outcome
        );
        assert_eq!(sides.here.value(all), "a0 a0 a2 b0 b5 c0 d1");
    }
    sides.here.run("SELECT syncunit_undo(1)");
    assert_eq!(sides.here.value(all), "a0 a0 a1 b0 c0 c1 d1");
}

#[test]
fn an_undo_restores_an_ignored_counter_as_it_was() {
    let mut sides = Sides::new(
        "CREATE TABLE a (id int PRIMARY KEY, n int DEFAULT 0); CREATE TABLE c (id int REFERENCES a, k int, PRIMARY KEY (id, k))",
    );
    sides.here.run(
        "CREATE FUNCTION tally() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE a SET n = n + 1 WHERE id = NEW.id; RETURN NULL; END';
         CREATE TRIGGER tally AFTER INSERT ON c FOR EACH ROW EXECUTE FUNCTION tally();
         INSERT INTO a VALUES (1); INSERT INTO c VALUES (1, 1), (1, 2); SELECT syncunit_add_entity('a', 'design', ignore => '{n}')",
    );
    let units = sides.compare();
    sides.here.run(&format!("SELECT syncunit_apply({units}); SELECT syncunit_undo(1)"));
    assert_eq!(sides.here.value("TABLE a"), "1|2");
}

#[test]
fn further_rows_in_a_written_table_are_recorded_and_a_script_sets_insert_only_columns() {
    let mut sides = Sides::new(
        "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE p (id int PRIMARY KEY, a int REFERENCES a, made text)",
    );
    sides.source.run("INSERT INTO a VALUES (1); INSERT INTO p VALUES (1, 1, '2020')");
    sides.here.run(
        "CREATE FUNCTION make() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO p VALUES (1, 1), (99, 1); RETURN NULL; END';
         CREATE TRIGGER make AFTER INSERT ON a FOR EACH ROW EXECUTE FUNCTION make();
         SELECT syncunit_add_entity('a', 'design', children => '{p}'); SELECT syncunit_set_table('a', 'p', insert_only => '{made}')",
    );
    let units = sides.compare();
    let script = sides.here.rows(&format!("SELECT syncunit_script({units})")).concat();
    sides.here.run(&script);
    assert_eq!(sides.here.value("SELECT made FROM p WHERE id = 1"), "2020");
    sides.here.run(&format!(
        "TRUNCATE a, p; SELECT syncunit_set_base('a', 'here'); SELECT syncunit_apply({units})"
    ));
    let recorded =
        "SELECT side_writes -> 0 ->> 'table_name', side_writes -> 0 -> 'inserts' FROM syncunit.apply";
    assert_eq!(sides.here.value(recorded), "public.p|1");
}

#[test]
fn a_count_ends_as_reviewed_when_its_rows_are_applied_one_by_one() {
    let mut sides = Sides::new(&format!(
        "CREATE TABLE shelf (id int PRIMARY KEY, books int NOT NULL DEFAULT 0);
         CREATE TABLE book (id int PRIMARY KEY, shelf_id int REFERENCES shelf); {}",
        trigger(
            "tally",
            "AFTER INSERT ON book FOR EACH ROW",
            "UPDATE shelf SET books = books + 1 WHERE id = NEW.shelf_id"
        )
    ));
    sides.source.run("INSERT INTO shelf VALUES (1); INSERT INTO book VALUES (1, 1), (2, 1), (3, 1)");
    sides.register_all();
    sides.compare();
    for unit in sides.here.rows("SELECT unit_id FROM syncunit.unit WHERE entity = 'book'") {
        sides.here.run(&format!("SELECT syncunit_apply('{{{unit}}}')"));
    }
    sides.assert_in_sync();
}

#[test]
fn a_row_that_a_trigger_makes_under_another_serial_id_is_not_doubled() {
    let mut sides = Sides::new(&format!(
        "CREATE TABLE account (id serial PRIMARY KEY);
         CREATE TABLE folder (id serial PRIMARY KEY, account_id int NOT NULL REFERENCES account, name text); {}
         INSERT INTO account DEFAULT VALUES",
        trigger("inbox", "AFTER INSERT ON account FOR EACH ROW", "INSERT INTO folder (account_id, name) VALUES (NEW.id, 'Inbox')")
    ));
    sides.source.run(
        "SELECT setval('folder_id_seq', 10); DELETE FROM folder; DELETE FROM account;
         INSERT INTO account VALUES (2), (3); UPDATE folder SET name = 'Mail' WHERE account_id = 3",
    );
    sides.here.run("SELECT syncunit_add_entity('account', 'design', children => '{folder}')");
    there_and_back(&mut sides, "TABLE folder ORDER BY 1");
    assert_eq!(sides.here.rows("SELECT DISTINCT side_writes FROM syncunit.apply"), ["[]"]);
}
