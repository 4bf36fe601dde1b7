//! What a set-up finds out by itself: `syncunit_suggest`, the tables that it leaves out, and the check.

use syncunit_tests::Sides;

use super::{NONE, compared, release};

const STORE: &str = r#"
    CREATE TABLE products (id serial PRIMARY KEY, sku text NOT NULL UNIQUE, name text, updated_at timestamptz, sales_count int);
    CREATE TABLE product_images (id serial PRIMARY KEY, product_id int NOT NULL REFERENCES products, position int NOT NULL, UNIQUE (product_id, position));
    CREATE TABLE notes (id serial PRIMARY KEY, title text, subject_type text, subject_id int, product_ids int[], data jsonb, body text, stars int);
    CREATE TABLE orders (id serial PRIMARY KEY);
    CREATE TABLE lines (product_id int REFERENCES products, order_id int REFERENCES orders, PRIMARY KEY (product_id, order_id));
    CREATE TABLE clicks (product_id int NOT NULL REFERENCES products);
    CREATE TABLE schema_migrations (version text PRIMARY KEY);
    INSERT INTO products (sku, name) VALUES ('a', 'Apple'), ('b', 'Bean');
    INSERT INTO notes VALUES (DEFAULT, 'One', 'Product', 1, '{1,2}', '{"product_id": 2, "size": 1}', 'see /products/2 on page 1', 2)"#;

fn store() -> Sides {
    let mut sides = Sides::new(STORE);
    sides.both("INSERT INTO orders DEFAULT VALUES; INSERT INTO lines VALUES (1, 1)");
    sides.here.run("INSERT INTO clicks VALUES (1)");
    sides
}

#[test]
fn the_suggestion_is_a_working_set_up_with_its_reasons() {
    let mut sides = store();
    sides.here.run("BEGIN READ ONLY");
    let suggestion = sides.here.value("SELECT syncunit_suggest('public', 'design')");
    sides.here.run("COMMIT");
    let mut found = |path: &str| {
        sides.here.rows(&format!("SELECT jsonb_path_query($j${suggestion}$j$, '{path}') #>> '{{}}'"))
    };
    assert_eq!(
        found("$.why.left_out.keyvalue().key"),
        ["public.lines", "public.clicks", "public.orders", "public.schema_migrations"]
    );
    assert_eq!(found("$.entities[*].label"), ["title", "name"]);
    assert_eq!(found("$.entities[*].tables[*].key[*]"), ["id", "sku", "id"]);
    assert_eq!(found("$.entities[*].tables[*].stamps[*]"), ["updated_at"]);
    assert_eq!(found("$.references[*].from_columns[*]"), ["subject_id", "product_ids", "data", "body"]);
    assert_eq!(found("$.entities[*].tables[*] ? (!exists(@.why.local_id))"), NONE);

    sides.here.run(&format!("SELECT syncunit_import_config($j${suggestion}$j$); SELECT syncunit_compare(); INSERT INTO products (sku) VALUES ('ours')"));
    assert_eq!(sides.here.rows("SELECT problem FROM syncunit_check() WHERE problem !~ 'index'"), NONE);
    sides.source.run(
        r#"INSERT INTO products (sku) VALUES ('c');
           INSERT INTO notes VALUES (DEFAULT, 'Two', 'Product', 3, '{3}', '{"product_id": 3, "size": 3}', '/products/3 on page 3', 3)"#,
    );
    release(&mut sides);
    assert_eq!(
        sides.here.value("SELECT * FROM notes WHERE id = 2"),
        r#"2|Two|Product|4|{4}|{"size": 3, "product_id": 4}|/products/4 on page 3|3"#
    );
}

#[test]
fn the_check_names_the_call_for_each_column_that_looks_like_a_reference() {
    let mut sides = store();
    sides.here.run("SELECT syncunit_add_schema('public', 'design')");
    sides.here.run("INSERT INTO products (sku) VALUES ('ours')");
    sides.source.run("INSERT INTO products (sku) VALUES ('theirs')");
    let calls =
        "SELECT substring(hint FROM 'SELECT .*') FROM syncunit_check() WHERE problem ~ 'ids' ORDER BY 1";
    assert_eq!(
        sides.here.rows(calls),
        ["SELECT syncunit_set_table('products', 'products', local_id => 'id');"]
    );
    for count in [1, 4, 0] {
        let found = sides.here.rows(calls);
        assert_eq!(found.len(), count, "{found:?}");
        found.iter().for_each(|call| sides.here.run(call));
    }
    assert_eq!(compared(&mut sides), ["delete warning", "insert ready"]);
}

#[test]
fn tables_that_only_production_fills_are_neither_taken_nor_offered() {
    let mut sides = store();
    sides.here.run("BEGIN");
    let left_out = "SELECT table_name FROM syncunit_add_schema('public', 'design') WHERE why ~ 'production' ORDER BY table_name::text";
    assert_eq!(sides.here.rows(left_out), ["clicks", "lines", "orders", "schema_migrations"]);
    sides.here.run("ROLLBACK");
    sides.here.heard();
    assert_eq!(
        sides.here.rows("SELECT table_name FROM syncunit_add_entity('products', 'design')"),
        ["products"]
    );
    let hint = sides.here.heard();
    assert!(hint.contains("product_images") && !hint.contains("lines") && !hint.contains("clicks"), "{hint}");
    assert_eq!(
        sides
            .here
            .value("SELECT count(entity) FROM syncunit_add_schema('public', 'design', tables => '{orders}')"),
        "1"
    );
}

#[test]
fn a_key_that_neither_side_has_is_an_error() {
    let mut sides = store();
    sides
        .here
        .run("SELECT syncunit_add_entity('products', 'design'); INSERT INTO products VALUES (7, 'ours')");
    sides.source.run("INSERT INTO products VALUES (8, 'theirs')");
    assert_eq!(
        sides.here.value(
            r#"SELECT count(*) FROM syncunit_compare('products', '[{"id": 1}, {"id": 7}, {"id": 8}]')"#
        ),
        "2"
    );
    sides.here.fails(
        r#"SELECT syncunit_compare('products', '[{"id": 1}, {"id": 9}]')"#,
        "42704",
        r#"neither side has the instance {"id": 9}"#,
    );
}

#[test]
fn a_number_that_is_only_called_an_id_is_named_and_not_translated_unasked() {
    let mut sides = Sides::new(
        r#"CREATE TABLE page (id serial PRIMARY KEY, body text); INSERT INTO page (body) VALUES (''), ('<a id="1">')"#,
    );
    let call = r#"SELECT syncunit_add_reference('page', ARRAY['body'], 'page', ARRAY['id'], pattern => E'\\mid="(\\d+)');"#;
    let suggested = "SELECT s -> 'references', s #>> '{why, doubtful_references, 0, call}' FROM syncunit_suggest('public', 'design') s";
    assert_eq!(sides.here.value(suggested), format!("[]|{call}"));
    sides.here.run("SELECT syncunit_import_config(syncunit_suggest('public', 'design'))");
    assert_eq!(sides.here.value("SELECT hint FROM syncunit_check()"), format!("If it does: {call}"));
}

#[test]
fn the_suggestion_finds_ids_under_a_nested_key_and_none_inside_a_longer_word() {
    let mut sides = Sides::new(
        r#"CREATE TABLE book (id serial PRIMARY KEY, title text, blurb text, data jsonb);
           INSERT INTO book VALUES (DEFAULT, 'Emma', '/book/1', '{"book": {"id": 1}}')"#,
    );
    sides.here.run(
        "SELECT syncunit_import_config(syncunit_suggest('public', 'design')); SELECT syncunit_compare(); INSERT INTO book DEFAULT VALUES",
    );
    sides.source.run(r#"INSERT INTO book VALUES (2, 'Odes', '/book/2 /notebook/2', '{"book": {"id": 2}}')"#);
    release(&mut sides);
    assert_eq!(
        sides.here.value("SELECT blurb, data FROM book WHERE id = 3"),
        r#"/book/3 /notebook/2|{"book": {"id": 3}}"#
    );
}

#[test]
fn the_check_names_a_kind_or_a_path_that_the_declared_references_miss() {
    let mut sides = store();
    sides.here.run("SELECT syncunit_import_config(syncunit_suggest('public', 'design'))");
    sides.source.run(r#"INSERT INTO notes (subject_type, subject_id, data) VALUES ('Shop::Product', 2, '{"main_product_id": 1}')"#);
    let calls =
        "SELECT substring(hint FROM 'SELECT .*') FROM syncunit_check() WHERE problem ~ 'ids' ORDER BY 1";
    let found = sides.here.rows(calls);
    assert!(
        found.len() == 2 && found[0].contains("main_product_id") && found[1].contains("Shop::Product"),
        "{found:?}"
    );
    found.iter().for_each(|call| sides.here.run(call));
    assert_eq!(sides.here.rows(calls), NONE);
}

#[test]
fn the_check_warns_of_an_author_who_is_someone_else_here() {
    let mut sides = Sides::new(
        "CREATE TABLE users (id serial PRIMARY KEY, login text NOT NULL UNIQUE);
         CREATE TABLE post (id serial PRIMARY KEY, slug text, author int NOT NULL REFERENCES users);
         INSERT INTO users (login) VALUES ('admin'); INSERT INTO post (author) VALUES (1)",
    );
    assert_eq!(
        sides.here.rows("SELECT entity FROM syncunit_import_config(syncunit_suggest('public', 'design'))"),
        ["post"]
    );
    let problems = "SELECT problem FROM syncunit_check() WHERE problem ~ 'ids'";
    assert_eq!(sides.here.rows(problems), NONE);
    sides.here.run("INSERT INTO users (login) VALUES ('customer')");
    sides.source.run("INSERT INTO users (login) VALUES ('editor')");
    assert!(sides.here.value(problems).contains("have another (login) at the source"));
}
