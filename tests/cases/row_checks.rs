//! A ready unit applies: the compare blocks the rows that their table would refuse.

use syncunit_tests::Sides;

/// The source's table `t` has no constraint. A plain INSERT of each row is the oracle of what is blocked.
#[track_caller]
fn blocks_what_an_insert_refuses(here: &str, columns: &str, rows: &[&str]) -> Vec<String> {
    let mut sides = Sides::new("");
    sides.here.run(here);
    sides.source.run(&format!("CREATE TABLE t (id int, {columns})"));
    let names = sides.source.value(
        "SELECT string_agg(attname, ',') FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0",
    );
    let mut expected = Vec::new();
    for (id, row) in rows.iter().enumerate() {
        let insert = format!("INSERT INTO t ({names}) VALUES ({id}, {row})");
        sides.source.run(&insert);
        let is_refused = sides.here.try_table(&format!("BEGIN; {insert}")).is_err();
        sides.here.run("ROLLBACK");
        expected.push(format!("t insert {id}{}", if is_refused { " blocked" } else { "" }));
    }
    sides
        .here
        .run("SELECT syncunit_add_entity('t', 'design'); SELECT syncunit_set_table('t', 't', key => '{id}')");
    sides.compare();
    assert_eq!(sides.changes(), expected);
    let reasons =
        sides.here.rows("SELECT reason FROM syncunit.change WHERE status = 'blocked' ORDER BY change_id");
    let synced = sides.here.value("SELECT inserts, skipped, error FROM syncunit_sync('t')");
    assert_eq!(synced, format!("{}|{}|", rows.len() - reasons.len(), reasons.len()));
    reasons
}

#[test]
fn check_constraints_and_not_null() {
    let reasons = blocks_what_an_insert_refuses(
        "CREATE TABLE t (id int PRIMARY KEY, op int NOT NULL, c1 int CHECK (10 / c1 > 1), CHECK (op < c1),
                         serial serial, token uuid NOT NULL DEFAULT gen_random_uuid(), at timestamptz NOT NULL DEFAULT now())",
        "op int, c1 int",
        &["1, 2", "NULL, 2", "-1, 0", "3, 2", "1, NULL", "1, 20"],
    );
    assert_eq!(
        reasons,
        [
            "t (1) has (op)=(null), which its NOT NULL constraint refuses",
            "t (2) has (c1)=(0), which check constraint t_c1_check refuses: division by zero",
            "t (3) has (op, c1)=(3, 2), which check constraint t_check refuses",
            "t (5) has (c1)=(20), which check constraint t_c1_check refuses"
        ]
    );
    let reasons = blocks_what_an_insert_refuses(
        "CREATE TABLE t (id int PRIMARY KEY, v int, owner text NOT NULL)",
        "v int",
        &["1"],
    );
    assert_eq!(reasons, ["t (0) has (owner)=(null), which its NOT NULL constraint refuses"]);
}

#[test]
fn domains() {
    let reasons = blocks_what_an_insert_refuses(
        "CREATE DOMAIN positive AS int CHECK (VALUE > 0); CREATE DOMAIN small AS positive NOT NULL CHECK (VALUE < 10);
         CREATE TABLE t (id int PRIMARY KEY, value small, many positive[])",
        "value int, many int[]",
        &["1, '{1,NULL}'", "0, NULL", "10, '{}'", "NULL, '{}'", "1, '{{1,2},{0,3}}'"],
    );
    assert_eq!(reasons[0], "t (1) has (value)=(0), which domain positive refuses by positive_check");
    assert_eq!(reasons.len(), 4);
}

#[test]
fn partitions() {
    let reasons = blocks_what_an_insert_refuses(
        "CREATE TABLE t (id int, region text, n int, v int) PARTITION BY LIST (region);
         CREATE TABLE north PARTITION OF t (v NOT NULL, CHECK (v < 5)) FOR VALUES IN ('north');
         CREATE TABLE south PARTITION OF t FOR VALUES IN ('south') PARTITION BY RANGE ((n % 100));
         CREATE TABLE low PARTITION OF south FOR VALUES FROM (0) TO (10)",
        "region text, n int, v int",
        &[
            "'north', 50, 1",
            "'west', 1, 1",
            "NULL, 1, 1",
            "'south', 105, 9",
            "'south', 10, 1",
            "'north', 1, 9",
            "'north', 1, NULL",
            "'south', 1, NULL",
        ],
    );
    assert_eq!(reasons[0], "t (1) has (region)=(west), which no partition takes");
    assert_eq!(reasons.len(), 5);
}

#[test]
fn match_full_and_generated_columns() {
    let reasons = blocks_what_an_insert_refuses(
        "CREATE TABLE parent (a int, b int, PRIMARY KEY (a, b)); INSERT INTO parent VALUES (1, 1);
         CREATE TABLE t (id int PRIMARY KEY, a int, b int, FOREIGN KEY (a, b) REFERENCES parent MATCH FULL,
                         word text, n int GENERATED ALWAYS AS (word::int) STORED CHECK (n > 0))",
        "a int, b int, word text",
        &["1, 1, '1'", "1, NULL, '1'", "NULL, NULL, NULL", "1, 1, 'one'", "1, 1, '0'"],
    );
    assert_eq!(
        reasons[0],
        "t (1) has (a, b)=(1, null), which foreign key t_a_b_fkey refuses under MATCH FULL"
    );
    assert!(reasons[1].contains("\"n\", which cannot be generated: invalid input syntax"), "{reasons:?}");
    assert_eq!(reasons.len(), 3);
}

#[test]
fn an_update_meets_every_check_but_only_the_domains_of_its_own_columns() {
    let mut sides = Sides::new(
        "CREATE DOMAIN amount AS int; CREATE TABLE t (id int PRIMARY KEY, a amount, b int, c int);
         INSERT INTO t VALUES (1, -1, 1, 0), (2, 1, -1, 0), (3, 1, 1, 0), (4, 1, 1, 0)",
    );
    sides.here.run(
        "ALTER DOMAIN amount ADD CHECK (VALUE > 0) NOT VALID; ALTER TABLE t ADD CHECK (b > 0) NOT VALID",
    );
    sides.source.run("UPDATE t SET c = 1, a = CASE id WHEN 3 THEN 2 WHEN 4 THEN 0 ELSE a END");
    sides.register_all();
    let units = sides.compare();
    assert_eq!(sides.changes(), ["t update 1", "t update 2 blocked", "t update 3", "t update 4 blocked"]);
    // A constraint that comes after the compare blocks too.
    sides.here.run("ALTER TABLE t ADD CONSTRAINT late CHECK (a <> 2)");
    let outcomes =
        sides.here.rows(&format!("SELECT outcome FROM syncunit_apply({units}, on_blocked => 'skip')"));
    assert_eq!(outcomes, ["applied", "skipped", "skipped", "skipped"]);
}

#[test]
fn what_a_trigger_or_an_earlier_write_may_mend_is_not_blocked() {
    let mut sides = Sides::new(
        "CREATE TABLE t (id int PRIMARY KEY, mail text, v int, tag text); CREATE TABLE tag (name text PRIMARY KEY)",
    );
    sides.here.run(
        "CREATE FUNCTION is_tag(text) RETURNS bool STABLE RETURN EXISTS (SELECT FROM tag WHERE name = $1);
         ALTER TABLE t ADD slug text NOT NULL, ADD CHECK (mail = lower(mail)), ADD CHECK (v > 0),
                       ADD CHECK (is_tag(tag)), ADD FOREIGN KEY (tag) REFERENCES tag;
         CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
             IF NEW.v = 7 THEN NULL; END IF; NEW.mail = lower(NEW.mail); SELECT 's' INTO NEW.slug; RETURN NEW; END $$;
         CREATE TRIGGER fill BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION fill(); INSERT INTO tag VALUES ('old')",
    );
    sides.source.run(
        "INSERT INTO tag VALUES ('old'), ('new');
         INSERT INTO t VALUES (1, 'a', 1, 'old'), (2, 'B', 1, 'old'), (3, 'c', 0, 'old'), (4, 'd', 1, 'new')",
    );
    sides.register_all();
    sides.compare();
    assert_eq!(
        sides.changes(),
        ["t insert 1", "t insert 2 warning", "t insert 3 blocked", "t insert 4 warning", "tag insert new"]
    );
    assert_eq!(
        sides.here.value("SELECT inserts, skipped, error FROM syncunit_sync('t') WHERE entity = 't'"),
        "3|1|"
    );
}

#[test]
fn a_tables_functions_find_their_names_as_they_do_at_a_write() {
    let mut sides = Sides::new(
        "CREATE FUNCTION helper(text) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT $1';
         CREATE FUNCTION plain(text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN lower(helper($1)); END';
         CREATE TABLE a (id int PRIMARY KEY, name text, slug text GENERATED ALWAYS AS (plain(name)) STORED);
         CREATE TABLE b (id int PRIMARY KEY, name text NOT NULL UNIQUE CHECK (plain(name) <> '')); INSERT INTO b VALUES (1, 'y'), (2, 'x')",
    );
    sides.source.run("INSERT INTO a VALUES (1, 'X'); DELETE FROM b; INSERT INTO b VALUES (1, 'x'), (2, 'y')");
    sides.register_all();
    sides.compare();
    assert_eq!(sides.changes(), ["a insert 1", "b update 1", "b update 2"]);
    sides.converge();
}

#[test]
fn a_grant_on_a_table_is_enough_for_the_indexes_of_its_partitions() {
    let mut sides = Sides::new("");
    sides.source.run("CREATE TABLE p AS VALUES (1, 'a'), (2, 'b'), (3, 'c')");
    sides.here.superuser().run(&format!(
        "CREATE TABLE p (column1 int PRIMARY KEY, column2 text) PARTITION BY RANGE (column1);
         CREATE TABLE p1 PARTITION OF p DEFAULT; CREATE UNIQUE INDEX ON p1 (column2);
         INSERT INTO p VALUES (1, 'c'); GRANT ALL ON p TO {}",
        sides.here.role
    ));
    sides.register_all();
    sides.converge();
}

#[test]
fn a_reference_is_looked_up_under_the_collation_that_its_action_uses() {
    if !Sides::have_icu() {
        return;
    }
    let mut sides =
        Sides::new("CREATE TABLE tag (name text PRIMARY KEY); INSERT INTO tag VALUES ('abc'), ('ABC')");
    // PostgreSQL 18 refuses such a foreign key.
    if sides.here.version() >= 18 {
        return syncunit_tests::skip("a foreign key between two collations, which PostgreSQL 18 refuses");
    }
    sides.here.run(
        "CREATE COLLATION ci (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
         CREATE TABLE sale (tag text COLLATE ci REFERENCES tag ON DELETE CASCADE); INSERT INTO sale VALUES ('ABC')",
    );
    sides.source.run("DELETE FROM tag WHERE name = 'abc'");
    sides.register_all();
    sides.compare();
    assert_eq!(sides.changes(), ["tag delete abc blocked"]);
}

#[test]
fn an_index_whose_expression_fails() {
    let reasons = blocks_what_an_insert_refuses(
        "CREATE TABLE t (id int PRIMARY KEY, code text); CREATE INDEX by_number ON t ((code::int)) WHERE code <> 'none'",
        "code text",
        &["'7'", "'none'", "'seven'"],
    );
    assert!(reasons[0].contains("(code)=(seven), which index by_number cannot hold"), "{reasons:?}");
}
