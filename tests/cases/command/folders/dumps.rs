//! What a dump writes, and that it reads back.

use super::{Checkout, FILLED, PRODUCTS};
use crate::values::{TYPES, VALUES};

#[test]
fn every_hard_value_reads_back_under_any_settings() {
    let mut checkout = Checkout::new(TYPES, "");
    let sides = &mut checkout.sides;
    let has_postgis = sides.can_add("postgis");
    if has_postgis {
        sides.add_extension("postgis");
    }
    let more: [(&str, &[&str]); 3] = [
        (
            "text",
            &[
                "NO",
                "007",
                "1.10",
                "null",
                "~",
                "a: b",
                "a #b",
                "one\ntwo\n",
                "a\n...\nb",
                " x\ny",
                "a\r\nb",
                "\u{feff}\u{1}\u{85}😀",
            ],
        ),
        ("tstzrange", &["[2026-03-04 05:06+00,infinity)", "empty"]),
        ("char(3)[]", &["{a,\"b,\"}"]),
    ];
    let types: Vec<_> =
        VALUES.iter().chain(&more).filter(|(ty, _)| has_postgis || *ty != "geometry").collect();
    let columns: String = types.iter().enumerate().map(|(n, (ty, _))| format!(", c{n} {ty}")).collect();
    sides.both(&format!("CREATE TABLE t (id int PRIMARY KEY{columns})"));
    let is_old = sides.source.version() < 14;
    for id in 0..=types.iter().map(|(_, values)| values.len()).max().unwrap() {
        let value = |(ty, values): &&(&str, &[&str])| {
            let value = values.get(id).filter(|value| !(is_old && *ty == "numeric" && **value == "Infinity"));
            value.map_or(", NULL".to_owned(), |value| format!(", '{}'", value.replace('\'', "''")))
        };
        sides
            .source
            .run(&format!("INSERT INTO t VALUES ({id}{})", types.iter().map(value).collect::<String>()));
    }
    sides.source.run(
        "ALTER ROLE CURRENT_USER SET TimeZone = 'Asia/Kathmandu'; ALTER ROLE CURRENT_USER SET DateStyle = 'SQL, DMY';
         ALTER ROLE CURRENT_USER SET IntervalStyle = 'sql_standard'; ALTER ROLE CURRENT_USER SET extra_float_digits = -3",
    );
    sides.here.run("ALTER ROLE CURRENT_USER SET TimeZone = 'America/St_Johns'; ALTER ROLE CURRENT_USER SET DateStyle = 'German'");
    checkout.cli.write_set_up(
        "[files]\ndecimal = ','\ndates = 'dmy'\n[[entities]]\nentity = 't'\ntables = [{ table_name = 't' }]",
    );
    checkout.dump();
    checkout.cli.expect(0, "sync");
    let all = "SELECT t::text FROM t ORDER BY id";
    assert_eq!(checkout.sides.here.rows(all), checkout.sides.source.rows(all));
    checkout.cli.expect(0, "verify");

    // Git may check the files out with other line ends.
    checkout
        .files("data")
        .iter()
        .for_each(|(file, text)| checkout.write(&file[1..], text.replace('\n', "\r\n")));
    checkout.cli.expect(0, "verify");
}

#[test]
fn the_bytes_depend_on_the_rows_alone_and_one_value_is_one_line() {
    let mut checkout = Checkout::shop();
    let dumped = checkout.files("data");
    assert_eq!(
        dumped["/product/dune.yaml"],
        "# product/dune.yaml, from syncunit dump. Keep \"...\" as the last line.
name: dune
category_id: {parent_id: {parent_id: null, name: Books}, name: Novels}
price: 10.00
stock: 0
variant:
  - sku: cloth
  - sku: paper
...
"
    );
    checkout.cli.expect(0, &format!("dump here --from {}", checkout.cli.to));
    assert_eq!(checkout.files("here"), dumped);

    checkout.sides.source.run("UPDATE variant SET sku = sku WHERE id = 1; UPDATE product SET price = 11, updated_at = now() WHERE id = 1");
    assert!(checkout.dump().contains("1 written, 6 unchanged, 0 removed"));
    assert_eq!(checkout.read("product/dune.yaml"), dumped["/product/dune.yaml"].replace("10.00", "11.00"));
}

#[test]
fn a_dump_removes_and_replaces_only_its_own_files() {
    let mut checkout = Checkout::shop();
    checkout.write("README.md", "mine");
    checkout.write("product/notes.txt", "mine");
    checkout
        .write("product/copy.yaml", checkout.read("product/odes.yaml").replace("name: odes", "name: ion"));
    checkout.sides.source.run("DELETE FROM product WHERE name = 'odes'");
    let told = checkout.dump();
    assert!(told.contains("no dump has written 2 of the files") && told.contains("1 removed"), "{told}");
    let files = checkout.files("data");
    let kept = [
        "/README.md",
        "/product/copy.yaml",
        "/product/dune.yaml",
        "/product/emma.yaml",
        "/product/notes.txt",
    ];
    assert_eq!(files.keys().filter(|name| !name.starts_with("/category")).collect::<Vec<_>>(), kept);

    checkout.edit("product/copy.yaml", "name: ion", "name: dune");
    checkout.refuses(&format!("dump --from {}", checkout.staging), "They are: data/product/copy.yaml.");
    checkout.write("product/emma.yaml", "name: mine");
    checkout.sides.source.run("UPDATE product SET price = 1");
    checkout.refuses(&format!("dump --from {}", checkout.staging), "emma.yaml is in the way");
    assert_eq!(checkout.read("product/dune.yaml"), files["/product/dune.yaml"]);
}

#[test]
fn the_last_row_s_delete_is_in_the_files_too() {
    let mut checkout = Checkout::shop();
    checkout.sides.source.run("TRUNCATE product CASCADE");
    checkout.dump();
    checkout.refuses("sync", "--max-deletes 6");
    assert_eq!(checkout.here().rows(PRODUCTS), FILLED);
    checkout.cli.expect(0, "sync --max-deletes 6");
    assert_eq!(checkout.here().value("SELECT count(*) FROM product"), "0");
}

#[test]
fn odd_keys_and_names_and_rows_outside_any_instance_are_dumped() {
    let mut checkout = Checkout::new(
        r#"CREATE SCHEMA "a b"; CREATE TABLE "a b"."No/de" (k text PRIMARY KEY, "x: #y" int, con int);
           CREATE TABLE con (k text REFERENCES "a b"."No/de", v int); CREATE TABLE bag (v text)"#,
        r#"[[entities]]
           entity = 'node'
           tables = [{ table_name = '"a b"."No/de"' }, { table_name = 'con' }]
           [[entities]]
           entity = 'bag'
           tables = [{ table_name = 'bag' }]"#,
    );
    checkout.sides.source.run(
        r#"INSERT INTO "a b"."No/de" SELECT unnest(ARRAY['a', 'A', '../x', '', 'nul', '书', repeat('x', 999), E'a\nb']), 1;
           INSERT INTO con VALUES ('a', 1), ('a', 1), ('A', NULL), (NULL, 3); INSERT INTO bag VALUES ('x'), ('x'), (NULL)"#,
    );
    checkout.dump();
    let names: std::collections::HashSet<_> =
        checkout.files("data").keys().map(|name| name.to_lowercase()).collect();
    assert_eq!(names.len(), 10, "{names:?}");
    checkout.cli.expect(0, "sync");
    for table in [r#""a b"."No/de""#, "con", "bag"] {
        let all = format!("SELECT t::text FROM {table} t ORDER BY 1");
        assert_eq!(checkout.sides.here.rows(&all), checkout.sides.source.rows(&all));
    }
}

#[test]
fn ids_stay_in_the_files_where_nothing_else_names_a_row() {
    let mut checkout = Checkout::new(
        "CREATE TABLE page (id serial PRIMARY KEY, body text, is_draft bool, after int REFERENCES page);
         CREATE TABLE tag (id serial PRIMARY KEY, name text UNIQUE NOT NULL)",
        r"[[entities]]
          entity = 'page'
          tables = [{ table_name = 'page', local_id = 'id', key = ['id'], filter = 'NOT is_draft' }]
          [[entities]]
          entity = 'tag'
          tables = [{ table_name = 'tag', local_id = 'id', key = ['name'] }]
          [[references]]
          from_table = 'page'
          from_columns = ['body']
          to_table = 'tag'
          to_columns = ['id']
          pattern = '/tag/(\d+)'",
    );
    checkout.sides.source.run(
        "INSERT INTO tag (name) VALUES ('red'), ('blue');
         INSERT INTO page VALUES (1, 'see /tag/2', false, NULL), (2, 'next', false, 1), (3, 'secret', true, NULL)",
    );
    checkout.here().run("SELECT setval('page_id_seq', 50), setval('tag_id_seq', 70)");
    checkout.dump();
    assert!(!checkout.files("data").values().any(|text| text.contains("secret")));
    checkout.cli.expect(0, "sync");
    let pages = "SELECT id, body, after FROM page ORDER BY 1";
    assert_eq!(checkout.here().rows(pages), ["51|see /tag/72|", "52|next|51"]);
    assert_eq!(checkout.here().value("SELECT id FROM tag WHERE name = 'blue'"), "72");

    checkout.write("page/new.yaml", "body: third\nis_draft: no\nafter: 2");
    checkout.refuses("compare", "an id that no row has ever had, such as 1");
    checkout.remove("page/new.yaml");

    for entity in ["page", "tag"] {
        checkout.refuses(
            &format!("dump data --entity {entity} --from {}", checkout.cli.to),
            "must be dumped from one database",
        );
    }

    // A dump of the destination has its ids, which the remembered pairs would take for new rows.
    checkout.cli.expect(0, &format!("dump data --from {}", checkout.cli.to));
    checkout.refuses("sync --max-deletes 9", "was dumped from another database");
    checkout.cli.expect(0, "set-base * clone --yes");
    checkout.edit("page/52.yaml", "next", "last");
    checkout.cli.expect(0, "sync");
    assert_eq!(checkout.here().rows(pages), ["51|see /tag/72|", "52|last|51"]);
}
