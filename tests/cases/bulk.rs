//! A sync that commits in portions.

use syncunit_tests::{Cli, Server, Sides, is_command};

/// Runs a bulk sync of everything under the host at hand, and returns its errors.
fn bulk(sides: &mut Sides, commit_every: u32, max_deletes: Option<u32>) -> Option<String> {
    if !is_command() {
        let limit = max_deletes.map_or("NULL".to_owned(), |limit| limit.to_string());
        let called = sides
            .here
            .try_table(&format!("CALL syncunit_sync_job('*', {limit}, commit_every => {commit_every})"));
        return called
            .err()
            .map(|error| format!("{}\n{}", error.message(), error.detail().unwrap_or_default()));
    }
    let limit = max_deletes.map(|limit| format!(" --max-deletes {limit}")).unwrap_or_default();
    let ended =
        Cli::between(sides).run(&format!("sync --json --source design --commit-every {commit_every}{limit}"));
    (ended.status == 2).then(|| ended.output + &ended.messages)
}

fn empty_forms(forms: u32) -> Sides {
    let mut sides = Sides::forms(forms);
    sides.here.run("TRUNCATE product CASCADE");
    sides
}

#[test]
fn a_first_load_commits_whole_instances_after_what_they_require() {
    let mut sides = empty_forms(10);
    assert_eq!(bulk(&mut sides, 250, None), None);
    sides.assert_in_sync();
    let sizes = "SELECT count(*) > 4, max(inserts) < 500, sum(inserts), count(DISTINCT run_id), count(DISTINCT xmin::text) = count(*) FROM syncunit.apply";
    assert_eq!(sides.here.value(sizes), "t|t|1210|1|t");
    let split = "SELECT count(*) FROM (SELECT FROM question q JOIN form f USING (form_id) WHERE q.xmin::text <> f.xmin::text) s";
    assert_eq!(sides.here.value(split), "0");
    assert_eq!(
        sides.here.value("SELECT sum(units_waiting), count(last_error) FROM syncunit.entity_status"),
        "0|0"
    );

    for apply in sides.here.rows("SELECT apply_id FROM syncunit.apply ORDER BY 1 DESC") {
        sides.here.run(&format!("SELECT syncunit_undo({apply})"));
    }
    assert_eq!(sides.here.value("SELECT count(*) FROM product"), "0");
}

#[test]
fn it_goes_on_where_it_was_killed() {
    let mut sides = empty_forms(10);
    sides.here.run(
        "CREATE FUNCTION die() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); RETURN NEW; END';
         CREATE TRIGGER die BEFORE INSERT ON question FOR EACH ROW WHEN (NEW.form_id = 6) EXECUTE FUNCTION die()",
    );
    if is_command() {
        assert!(bulk(&mut sides, 222, None).is_some());
    } else {
        assert!(sides.here.session().attempt("CALL syncunit_sync_job('*', commit_every => 222)").is_err());
    }
    assert_eq!(sides.here.value("SELECT count(*) % 100, count(*) BETWEEN 100 AND 500 FROM question"), "0|t");
    sides.here.run("DROP TRIGGER die ON question");
    sides.source.run("UPDATE form SET name = 'Later' WHERE form_id IN (1, 10)");
    assert_eq!(bulk(&mut sides, 222, None), None);
    sides.assert_in_sync();
    assert_eq!(sides.here.value("SELECT sum(inserts), sum(updates) FROM syncunit.apply"), "1210|1");
}

#[test]
fn references_in_any_direction_and_a_parents_counter_hold_nothing_up() {
    let mut sides = Sides::new(
        "CREATE TABLE node (id int PRIMARY KEY, next int REFERENCES node);
         CREATE TABLE shelf (id int PRIMARY KEY, books int NOT NULL DEFAULT 0); CREATE TABLE book (id int PRIMARY KEY, shelf int REFERENCES shelf)",
    );
    sides.source.run(
        "INSERT INTO node SELECT n, CASE WHEN n < 20 THEN n + 1 WHEN n = 20 THEN 18 WHEN n < 40 THEN n - 1 WHEN n < 50 THEN n + 10 END
         FROM generate_series(1, 60) n;
         INSERT INTO shelf VALUES (1); INSERT INTO book SELECT n, 1 FROM generate_series(1, 20) n",
    );
    sides.here.run(
        "CREATE FUNCTION count_book() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE shelf SET books = books + 1; RETURN NULL; END';
         CREATE TRIGGER counts AFTER INSERT ON book FOR EACH ROW EXECUTE FUNCTION count_book();
         SELECT syncunit_add_entity(name, source => 'design') FROM unnest('{node,shelf,book}'::text[]) name;
         SELECT syncunit_set_table('shelf', 'shelf', ignore => '{books}')",
    );
    assert_eq!(bulk(&mut sides, 5, None), None);
    sides.assert_in_sync();
    assert_eq!(sides.here.value("SELECT books FROM shelf"), "20");
    assert_eq!(sides.here.value("SELECT max(inserts) FROM syncunit.apply"), "20");

    sides.source.run("DELETE FROM node; DELETE FROM book; DELETE FROM shelf");
    assert_eq!(bulk(&mut sides, 5, Some(60)), None);
    sides.assert_in_sync();
}

#[test]
fn the_guard_judges_all_portions_before_the_first_is_written() {
    let mut sides = Sides::new(
        "CREATE TABLE item (id int PRIMARY KEY, note text); INSERT INTO item SELECT n, 'x' FROM generate_series(1, 1000) n;
         CREATE TABLE remark AS SELECT n AS id, CASE WHEN n % 4 = 0 THEN 'x' END AS note FROM generate_series(1, 2000) n",
    );
    sides.here.run(
        "SELECT syncunit_add_entity(name, source => 'design') FROM unnest('{item,remark}'::text[]) name",
    );
    sides.let_source_win();
    sides.source.run("DELETE FROM item WHERE id % 5 = 0; UPDATE remark SET note = NULL WHERE id <= 800");
    let errors = bulk(&mut sides, 50, None).unwrap();
    assert!(errors.contains("would lose 200 rows") && errors.contains("would lose 200 values"), "{errors}");
    assert!(bulk(&mut sides, 50, Some(199)).unwrap().contains("more than max_deletes"));
    assert_eq!(sides.here.value("SELECT count(*) FROM syncunit.apply"), "0");
    assert_eq!(bulk(&mut sides, 50, Some(200)), None);
    sides.assert_in_sync();
}

#[test]
fn the_old_halves_of_edits_without_a_key_are_not_committed_on_the_credit_of_the_new() {
    let mut sides = Sides::new("CREATE TABLE tag AS SELECT 'a' || n AS name FROM generate_series(1, 20) n");
    sides.here.run("SELECT syncunit_add_entity('tag', source => 'design')");
    sides.let_source_win();
    sides.source.run("UPDATE tag SET name = 'b' || name");
    assert!(bulk(&mut sides, 5, Some(0)).unwrap().contains("would lose 20 rows"));
    assert_eq!(sides.here.value("SELECT count(*) FROM tag WHERE name LIKE 'a%'"), "20");
}

#[test]
fn a_chain_behind_a_refused_unit_is_passed_in_whole_portions() {
    for (next, refused) in [("nullif(n - 1, 0)", 1), ("nullif(n + 1, 61)", 60)] {
        let mut sides = Sides::new("CREATE TABLE node (id int PRIMARY KEY, next int REFERENCES node)");
        sides.source.run(&format!("INSERT INTO node SELECT n, {next} FROM generate_series(1, 60) n"));
        sides.here.run(&format!(
            "SELECT syncunit_add_entity('node', source => 'design');
             CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''refused''; END';
             CREATE TRIGGER refuse BEFORE INSERT ON node FOR EACH ROW WHEN (NEW.id = {refused}) EXECUTE FUNCTION refuse()"
        ));
        assert!(bulk(&mut sides, 10, None).unwrap().contains("refused"));
        assert_eq!(sides.here.value("SELECT count(*), sum(inserts) FROM syncunit.apply"), "6|0");
    }
}

#[test]
fn conflicts_blocks_and_refusals_cost_only_their_units() {
    let mut sides = Sides::new(
        "CREATE TABLE item (id int PRIMARY KEY, v int, parent int REFERENCES item); INSERT INTO item VALUES (1, 0), (2, 0)",
    );
    sides.here.run(
        "SELECT syncunit_add_entity('item', source => 'design'); SELECT syncunit_compare();
         UPDATE item SET v = 1 WHERE id = 1; CREATE TABLE sale (item int REFERENCES item); INSERT INTO sale VALUES (2);
         CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''not seven''; END';
         CREATE TRIGGER refuse BEFORE INSERT ON item FOR EACH ROW WHEN (NEW.id = 7) EXECUTE FUNCTION refuse()",
    );
    sides.source.run(
        "UPDATE item SET v = 2 WHERE id = 1; DELETE FROM item WHERE id = 2;
         INSERT INTO item SELECT n, 0, CASE n WHEN 19 THEN 7 END FROM generate_series(3, 20) n",
    );
    assert!(bulk(&mut sides, 4, None).unwrap().contains("not seven"));
    assert_eq!(
        sides.here.value("SELECT count(*), sum(v), count(*) FILTER (WHERE id IN (7, 19)) FROM item"),
        "18|1|0"
    );
    assert_eq!(
        sides.here.value(
            "SELECT units_waiting, units_blocked, last_error ~ 'not seven' FROM syncunit.entity_status"
        ),
        "2|2|t"
    );
}

#[test]
fn the_steps_tell_how_far_they_are_and_serve_only_the_owner() {
    let mut sides = empty_forms(2);
    let step = |state: &str| {
        format!(
            "SELECT * FROM syncunit_bulk_step('*', commit_every => 150, keep_undo => false, state => {state})"
        )
    };
    let (mut state, mut told, mut outcomes) = ("NULL".to_owned(), Vec::new(), String::new());
    while let [next, Some(progress), Some(so_far)] = &sides.here.table(&step(&state))[0][..] {
        told.push(progress.clone());
        outcomes.clone_from(so_far);
        let Some(next) = next else { break };
        state = format!("'{next}'");
        let mut other = sides.new_role(&told.len().to_string());
        sides.here.superuser().run(&format!("SELECT syncunit_grant('{}')", other.role));
        other.fails(&step(&state), "42501", "permission denied for run");
    }
    assert_eq!(told[0], "compared form, product: 322 rows differ");
    assert_eq!(told.last().unwrap(), "run 1: 322 of 322 rows are written");
    let totals = format!(
        "SELECT entity, inserts, skipped FROM jsonb_to_recordset('{outcomes}') o(entity text, inserts int, skipped int)"
    );
    assert_eq!(sides.here.rows(&totals), ["form|222|0", "product|100|0"]);
    assert_eq!(sides.here.value("SELECT bool_or(can_undo) FROM syncunit.apply"), "f");

    sides.here.fails(&step("'{}'"), "22023", "invalid state");
    sides.here.fails("CALL syncunit_sync_job('*', commit_every => 0)", "22023", "commit_every");
    for call in
        ["'*', NULL", "'*'::varchar, 5, false", "'*', bulk => true, pause => '10ms'", "'*', bulk => false"]
    {
        sides.here.run(&format!("CALL syncunit_sync_job({call})"));
    }
}

#[test]
fn a_suggested_set_up_keeps_the_ids_of_a_first_load() {
    let mut sides = Sides::without_extension(Server::Source, Server::Destination);
    sides.both("CREATE TABLE item (id serial PRIMARY KEY, name text)");
    sides.source.run("INSERT INTO item VALUES (3, 'a'), (7, 'b')");
    let cli = Cli::between(&sides);
    cli.expect(0, "init");
    cli.expect(0, "sync --bulk");
    assert_eq!(sides.here.rows("TABLE item ORDER BY id"), ["3|a", "7|b"]);
}

#[test]
fn the_command_shows_its_progress_with_and_without_the_extension() {
    const ITEM: &str = "CREATE TABLE item (id int PRIMARY KEY)";
    let mut plain = Sides::without_extension(Server::Source, Server::Destination);
    plain.both(ITEM);
    let mut with = Sides::new(ITEM);
    with.register_all();
    for (cli, mut sides) in
        [(Cli::between(&plain).with_entities(&["item"]), plain), (Cli::between(&with), with)]
    {
        sides.source.run("INSERT INTO item SELECT generate_series(1, 25)");
        let ended = cli.expect(0, "sync --commit-every 10 --pause 1ms --json");
        assert!(ended.messages.contains("20 of 25 rows are written"), "{}", ended.messages);
        let synced: serde_json::Value = serde_json::from_str(&ended.output).unwrap();
        assert_eq!((&synced[0]["inserts"], &synced[0]["skipped"]), (&25.into(), &0.into()));
        assert_eq!(sides.here.value("SELECT count(*), count(DISTINCT xmin::text) FROM item"), "25|3");
        sides.source.run("UPDATE item SET id = 0 WHERE id = 1");
        sides.here.run("CREATE TABLE sale (item int REFERENCES item); INSERT INTO sale VALUES (1)");
        assert!(
            cli.expect(1, "sync --bulk").messages.contains("1 of 2 rows are written, and 1 unit is left out")
        );
    }
}
