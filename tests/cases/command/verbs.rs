//! The verbs, their exit statuses and their output.

use std::io::Write;

use serde_json::{Value, json};
use syncunit_tests::{Cli, Ended, Proxy, Server, Sides, eventually, url};

use super::{PRODUCTS, SHOP, shop, shop_at};

const STATE: &str = "SELECT count(*) FROM pg_namespace WHERE nspname LIKE 'syncunit%'";

fn rows(ended: Ended) -> Value {
    serde_json::from_str(&ended.output).unwrap()
}

#[test]
fn a_verify_needs_no_set_up_and_no_right_to_write() {
    let (mut sides, cli) = shop_at(Server::Destination);
    sides.here.run("ALTER ROLE CURRENT_USER SET default_transaction_read_only = on");
    cli.expect(0, "verify");
    sides.source.run("UPDATE product SET price = 11 WHERE id = 1");
    let found = rows(cli.expect(1, "verify --json"));
    assert_eq!((&found[0]["updates"], &found[0]["keys"]), (&json!(1), &json!([{ "id": 1 }])));
    cli.expect(0, "verify --ignore price");
    sides.source.run("CREATE TABLE review (id int)");
    assert!(cli.expect(2, "verify").output.contains("only the source has the table public.review"));
    cli.expect(1, "verify --table product");
    sides.here.run("CREATE SCHEMA empty");
    cli.expect(2, "verify --schema empty");
    assert_eq!(sides.here.value(STATE), "0");
}

#[test]
fn keys_that_only_the_destination_can_order_are_merged() {
    let english = "LOCALE_PROVIDER icu ICU_LOCALE 'en'";
    if Server::Destination.connect("postgres", "postgres").version() < 15 || !Sides::have_icu() {
        return syncunit_tests::skip("a database with an ICU collation");
    }
    let mut sides = Sides::without_extension_as([(Server::Source, ""), (Server::Destination, english)]);
    sides.both(
        "CREATE COLLATION anycase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
         CREATE TABLE word (w text PRIMARY KEY, v int); CREATE TABLE tag (t text COLLATE anycase PRIMARY KEY); CREATE TABLE amount (n numeric PRIMARY KEY);
         INSERT INTO word SELECT unnest('{a,B,b,Z,ä,_x}'::text[]), 0",
    );
    sides.here.run("INSERT INTO word VALUES ('A', 0); INSERT INTO tag VALUES ('red'), ('Blue'); INSERT INTO amount VALUES (1.0), (10)");
    sides.source.run("UPDATE word SET v = 1 WHERE w = 'Z'; INSERT INTO tag VALUES ('RED'), ('Blue'); INSERT INTO amount VALUES (1.00), (9), (10)");
    let cli = Cli::between(&sides).with_entities(&["word", "tag", "amount"]);
    let counts = |table: &Value| ["inserts", "updates", "deletes"].map(|op| table[op].as_i64().unwrap());
    let synced = rows(cli.expect(0, "sync --json"));
    assert_eq!(
        synced.as_array().unwrap().iter().map(counts).collect::<Vec<_>>(),
        [[1, 1, 0], [0, 1, 0], [0, 1, 1]]
    );
    assert_eq!(sides.here.value("SELECT string_agg(t, ' ' ORDER BY t) FROM tag"), "Blue RED");
    cli.expect(0, "verify");
}

#[test]
fn nothing_is_written_without_a_yes() {
    let (mut sides, cli) = shop();
    let before = sides.here.value(PRODUCTS);
    sides.source.run("UPDATE product SET price = 11 WHERE id = 1");
    cli.expect(1, "compare");
    let answer = |verb: &str, answer: &str| {
        let mut command = cli.start(verb);
        command.stdin.take().unwrap().write_all(answer.as_bytes()).unwrap();
        Ended::of(command)
    };
    assert!(cli.expect(2, "apply product:1").messages.contains("Pass --yes"));
    assert_eq!(answer("apply product:1", "no\n").status, 1);
    assert!(cli.expect(0, "plan --rehearse product:1").output.contains("applied"));
    assert_eq!(sides.here.value(PRODUCTS), before);
    let applied = answer("apply product:1", "y\n");
    assert!(applied.status == 0 && applied.messages.contains("update 1"), "{applied:?}");
    assert_eq!(sides.here.value(PRODUCTS), sides.source.value(PRODUCTS));
    let id = rows(cli.expect(0, "log --json"))[0]["apply_id"].to_string();
    assert_eq!(answer(&format!("undo {id}"), "\n").status, 1);
    cli.expect(0, &format!("undo {id} --yes"));
    assert_eq!(sides.here.value(PRODUCTS), before);
}

#[test]
fn a_rehearsal_names_what_triggers_write_and_meets_deferred_ones() {
    let (mut sides, cli) = shop();
    sides.here.run(
        "CREATE TABLE audit (id int);
         CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO audit VALUES (NEW.id); RETURN NULL; END';
         CREATE TRIGGER note AFTER UPDATE ON product FOR EACH ROW EXECUTE FUNCTION note();
         CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'too dear'; END$$;
         CREATE CONSTRAINT TRIGGER refuse AFTER UPDATE ON product INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.price > 99) EXECUTE FUNCTION refuse()",
    );
    sides
        .source
        .run("UPDATE product SET price = 11 WHERE id = 1; UPDATE product SET price = 100 WHERE id = 2");
    cli.expect(1, "compare");
    assert!(cli.expect(0, "plan --rehearse product:1").messages.contains("audit"));
    assert!(cli.expect(2, "plan --rehearse product:2").messages.contains("too dear"));
    assert_eq!(
        sides.here.value("SELECT (SELECT count(*) FROM audit), (SELECT count(*) FROM syncunit.apply)"),
        "0|0"
    );
}

#[test]
fn the_set_up_follows_its_file_and_goes_when_asked() {
    let (mut sides, cli) = shop_at(Server::Destination);
    cli.expect(0, "init");
    assert_eq!(sides.here.value(STATE), "0");
    let file = cli.folder.join("syncunit.toml");
    let written = std::fs::read_to_string(&file).unwrap();
    assert!(written.contains("dbname=") && !written.contains(&Server::password()));
    cli.expect(2, "init");
    cli.expect(0, "compare");
    sides.source.run("UPDATE product SET price = 11 WHERE id = 1");
    cli.expect(1, "compare");
    assert!(cli.expect(1, "diff product:Dune").output.contains("- price: 10\n+ price: 11"));

    std::fs::write(&file, written.replace("table_name =", "ignore = ['price']\ntable_name =")).unwrap();
    cli.expect(0, "compare");
    std::fs::write(&file, written.replace("table_name =", "ignor = ['price']\ntable_name =")).unwrap();
    assert!(cli.expect(2, "compare").messages.contains("unknown field `ignor`"));
    std::fs::write(&file, written.replace("dbname=", &format!("password={} dbname=", Server::password())))
        .unwrap();
    assert!(cli.expect(2, "compare").messages.contains("holds a password"));
    std::fs::write(&file, written).unwrap();

    sides.here.run("CREATE VIEW mine AS TABLE syncunit.unit");
    assert!(cli.expect(2, "remove --all --yes").messages.contains("mine"));
    sides.here.run("DROP VIEW mine");
    cli.expect(0, "remove --all --yes");
    assert_eq!(
        (sides.here.value(STATE), sides.here.value("SELECT count(*) FROM product")),
        ("0".to_owned(), "3".to_owned())
    );
}

#[test]
fn a_sync_goes_on_until_it_is_stopped() {
    let (mut sides, cli) = shop();
    let mut command = cli.start("sync --every 50ms");
    for price in [11, 12] {
        sides.source.run(&format!("UPDATE product SET price = {price} WHERE id = 1"));
        eventually("the price arrives", || sides.here.value(PRODUCTS) == sides.source.value(PRODUCTS));
    }
    command.kill().unwrap();
    assert_eq!(Ended::of(command).status, -1);
}

#[test]
fn large_runs_go_through_temporary_tables() {
    let mut sides = Sides::without_extension(Server::Source, Server::Destination);
    sides.both("CREATE TABLE t (id int PRIMARY KEY, tags text[], note text)");
    let cli = Cli::between(&sides).with_entities(&["t"]);
    sides
        .source
        .run("INSERT INTO t SELECT n, ARRAY[n::text], repeat('x', n % 300) FROM generate_series(1, 6000) n");
    let digest = "SELECT count(*), md5(string_agg(t::text, '' ORDER BY id)) FROM t";
    cli.expect(0, "sync");
    assert_eq!(sides.here.value(digest), sides.source.value(digest));
    cli.expect(0, "undo 1 --yes");
    assert_eq!(sides.here.value(digest), "0|");
}

#[test]
fn one_value_that_does_not_fit_costs_no_statement_for_each_other() {
    let mut sides = Sides::without_extension(Server::Source, Server::Destination);
    sides.source.run("CREATE TABLE t (id int PRIMARY KEY, n bigint, m bigint[])");
    sides.here.run("CREATE TABLE t (id int PRIMARY KEY, n int, m int[])");
    let mut cli = Cli::between(&sides).with_entities(&["t"]);
    sides.source.run("INSERT INTO t SELECT n, CASE n WHEN 777 THEN 5e9 ELSE n END, ARRAY[n, -n] FROM generate_series(1, 3000) n");
    let proxy = Proxy::new(sides.here.server);
    cli.to = url(&sides.here, proxy.server);
    assert!(cli.expect(1, "verify").messages.contains("Rows affected: 1. In row (777)"));
    // A statement for each value would send several thousand bytes for each row.
    assert!(proxy.bytes() < 3000 * 2000, "{}", proxy.bytes());
    cli.expect(1, "sync");
    assert_eq!(sides.here.value("SELECT count(*) FROM t WHERE (n, m) = (id, ARRAY[id, -id])"), "2999");
}

#[test]
fn a_role_that_cannot_lock_and_one_that_triggers_could_become_are_refused() {
    let (sides, mut cli) = shop();
    let (role, mut admin) = (&sides.here.role, sides.here.superuser());
    admin.run(&format!(
        "ALTER TABLE product OWNER TO postgres; GRANT SELECT (id, name, price) ON product TO {role}"
    ));
    assert!(cli.expect(2, "verify --table product").messages.contains("GRANT SELECT ON public.product"));
    cli.to = url(&admin, admin.server);
    assert!(cli.expect(2, "sync").messages.contains("no superuser"));
}

#[test]
fn values_without_a_whole_binary_form_arrive() {
    let mut sides = Sides::without_extension(Server::Source, Server::Destination);
    sides.both(
        "CREATE TABLE t (id int PRIMARY KEY, x xml, v int2vector); INSERT INTO t VALUES (1, '<a/>', '')",
    );
    let cli = Cli::between(&sides).with_entities(&["t"]);
    sides.source.run("INSERT INTO t VALUES (2, '<?xml version=\"1.0\"?><b/>', '1 2'), (3, NULL, '')");
    cli.expect(0, "sync");
    let rows = "SELECT x::text, v FROM t ORDER BY id";
    assert_eq!(sides.here.rows(rows), sides.source.rows(rows));
}

#[test]
fn a_diff_shows_with_a_plus_only_what_is_written() {
    let (mut sides, cli) = shop();
    sides.here.run("UPDATE product SET name = 'Mine' WHERE id = 1");
    sides.source.run("UPDATE product SET price = 11 WHERE id = 1");
    cli.expect(1, "compare");
    let shown = cli.expect(1, "diff product:1").output;
    assert!(shown.contains("  name: Mine  stays; the source has Dune\n- price: 10\n+ price: 11"), "{shown}");
    cli.expect(0, r#"call set_entity {"entity":"product","local_edits":"warn"}"#);
    cli.expect(0, "call compare");
    assert!(cli.expect(1, "diff product:1").output.contains("+ name: Dune"));
}

#[test]
fn an_export_takes_applied_units_and_replaces_no_file_unasked() {
    let (mut sides, cli) = shop();
    sides.source.run("UPDATE product SET price = 11 WHERE id = 1");
    cli.expect(0, "sync");
    cli.expect(0, "export --all --output release");
    assert_ne!(cli.run("export --all --output syncunit.toml").status, 0);
    cli.expect(0, "compare");
}

#[test]
fn with_the_extension_it_shares_the_runs_of_sql() {
    if syncunit_tests::is_command() {
        return syncunit_tests::skip("the extension");
    }
    let mut sides = Sides::new(SHOP);
    sides.here.run("SELECT syncunit_add_entity('product', 'design', label => 'name')");
    sides.source.run("UPDATE product SET price = 11 WHERE id = 1; DELETE FROM product WHERE id = 3");
    let (cli, units) = (Cli::between(&sides), sides.compare());
    cli.expect(0, "apply product:Dune --yes");
    assert_eq!(
        sides.here.rows(&format!("SELECT outcome FROM syncunit_apply({units})")),
        ["unchanged", "applied"]
    );
    cli.expect(0, "compare");
}

#[test]
fn what_needs_the_extension_says_so() {
    let (_sides, cli) = shop();
    for call in ["call capture", "call route", "call link_files", "call add_view", "compare --method sketch"]
    {
        assert!(cli.expect(2, call).messages.contains("needs the extension"), "{call}");
    }
}

#[test]
fn a_script_moves_the_base() {
    let (mut sides, cli) = shop();
    sides.source.run("UPDATE product SET price = 11 WHERE id = 1");
    cli.expect(1, "compare");
    let script = cli.expect(0, "script --all").output;
    sides.here.psql(&[], &script);
    // A call that cannot get the table's turn leaves the move to the next.
    sides.here.run("ALTER ROLE CURRENT_USER SET lock_timeout = '100ms'");
    sides.here.run("BEGIN; SELECT pg_advisory_xact_lock(x'73796e63'::int, 'product'::regclass::int)");
    cli.expect(2, "compare");
    sides.here.run("COMMIT");
    // With the old base, this would be a conflict with the script's write.
    sides.source.run("UPDATE product SET price = 12 WHERE id = 1");
    cli.expect(0, "sync");
    assert_eq!(sides.here.value(PRODUCTS), "1 Dune 12, 2 Emma 20, 3 Odes 30");
}
