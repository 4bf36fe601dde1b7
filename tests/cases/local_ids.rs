//! Tables whose rows have other ids at the source than here.

use fastrand::Rng;
use syncunit_tests::{Database, Sides, number};

const SHOP: &str = "
    CREATE TABLE category (id serial PRIMARY KEY, parent int REFERENCES category, name text NOT NULL);
    CREATE TABLE product (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, code text NOT NULL UNIQUE, price int,
                          category int REFERENCES category, successor int REFERENCES product);
    CREATE TABLE variant (product int REFERENCES product, size int, stock int, PRIMARY KEY (product, size));
    CREATE TABLE offer (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), product int NOT NULL, size int NOT NULL, day int NOT NULL,
                        UNIQUE (product, size, day), FOREIGN KEY (product, size) REFERENCES variant)";

/// All rows with no id in them, but what each id means.
const MEANING: &str = "
    WITH RECURSIVE path AS (
        SELECT id, name FROM category WHERE parent IS NULL
        UNION ALL SELECT c.id, p.name || '/' || c.name FROM category c JOIN path p ON p.id = c.parent)
    SELECT name COLLATE \"C\" FROM path
    UNION ALL SELECT concat_ws(':', code, price, (SELECT name FROM path WHERE id = p.category), (SELECT code FROM product WHERE id = p.successor)) FROM product p
    UNION ALL SELECT concat_ws(' ', code, size, stock) FROM variant JOIN product ON id = product
    UNION ALL SELECT concat_ws('@', code, size, day) FROM offer JOIN product ON product.id = product
    ORDER BY 1";

fn shop() -> Sides {
    let mut sides = Sides::new(SHOP);
    sides.register_all();
    sides.here.run(
        "SELECT syncunit_set_table('offer', 'offer', local_id => 'id');
         SELECT syncunit_set_table('category', 'category', key => '{parent, name}', local_id => 'id');
         SELECT syncunit_set_table('product', 'product', key => '{code}', local_id => 'id');
         CREATE TABLE sale (product int REFERENCES product ON DELETE CASCADE)",
    );
    sides
}

#[track_caller]
fn assert_same_meaning(sides: &mut Sides) {
    assert_eq!(sides.here.rows(MEANING), sides.source.rows(MEANING));
    assert_eq!(sides.here.rows("SELECT entity, key, reason FROM syncunit_compare()"), [""; 0]);
}

#[test]
fn references_mean_the_same_rows_as_at_the_source() {
    let mut sides = shop();
    sides.source.run(
        "INSERT INTO category (parent, name) VALUES (NULL, 'toys'), (1, 'air'), (2, 'air');
         INSERT INTO product (code, category, successor) VALUES ('kite', 2, 2), ('drone', 3, 3), ('jet', 3, 2), ('unused', NULL, NULL);
         INSERT INTO variant VALUES (1, 1), (2, 1), (2, 2); INSERT INTO offer (product, size, day) VALUES (2, 2, 5)");
    sides.here.run(
        "INSERT INTO product (code) VALUES ('old'), ('sold'), ('kite'); INSERT INTO sale VALUES (2), (3)",
    );
    let before = sides.here.rows(MEANING);
    let sequence = "SELECT last_value FROM product_id_seq";
    assert_eq!(sides.here.value("SELECT inserts, updates, deletes FROM syncunit_verify('product') WHERE table_name = 'product'::regclass"), "3|1|2");
    assert_eq!(sides.here.value(sequence), "3");

    // The offer alone brings its variant, the two products that succeed each other, and their categories.
    let offer = sides.here.value("SELECT unit_id FROM syncunit_compare('offer') WHERE entity = 'offer'");
    let later = sides.compare();
    assert_eq!(sides.here.value(sequence), "6", "each new row draws one id, however often it is compared");
    let first = sides.here.value(&format!("SELECT DISTINCT apply_id FROM syncunit_apply('{{{offer}}}')"));
    assert_eq!(
        sides.here.value("SELECT string_agg(code, ' ' ORDER BY code) FROM product"),
        "drone jet kite old sold"
    );
    sides.here.fails(&format!("SELECT syncunit_apply({later})"), "23000", "sale references product (sold)");
    let second = sides
        .here
        .value(&format!("SELECT DISTINCT apply_id FROM syncunit_apply({later}, on_blocked => 'skip')"));
    assert_eq!(
        sides.here.rows("SELECT code FROM sale JOIN product ON id = product ORDER BY id"),
        ["sold", "kite"]
    );
    sides.source.run("INSERT INTO product (code) VALUES ('sold')");
    assert_same_meaning(&mut sides);

    sides.here.run(&format!("SELECT syncunit_undo({second}); SELECT syncunit_undo({first})"));
    assert_eq!(sides.here.rows(MEANING), before);
}

#[test]
fn a_row_that_has_got_another_id_is_stale() {
    let mut sides = shop();
    sides.source.run("INSERT INTO product (code) VALUES ('kite'); INSERT INTO variant VALUES (1, 1)");
    let units = sides.compare();
    sides.here.run("INSERT INTO product (code) VALUES ('kite')");
    sides.here.fails(
        &format!("SELECT syncunit_apply({units}, on_stale => 'overwrite')"),
        "55000",
        "product (kite) has got another id",
    );
    sides.sync();
    assert_same_meaning(&mut sides);
}

#[test]
fn a_reference_that_cannot_be_translated_blocks() {
    let mut sides = shop();
    sides.source.run("INSERT INTO product (code, price) VALUES ('kite', 1), ('drone', 1), ('jet', 1); INSERT INTO variant VALUES (1, 1), (2, 1)");
    sides.sync();
    sides.source.run(
        "INSERT INTO product (code, price) VALUES ('balloon', 0);
              UPDATE product SET successor = 4 WHERE id = 1; UPDATE product SET price = 0 WHERE id = 2",
    );
    sides.here.run("SELECT syncunit_set_table('product', 'product', source_filter => 'price > 0')");
    let reason =
        sides.here.value("SELECT reason FROM syncunit_compare('product') WHERE key ->> 'code' = 'kite'");
    assert_eq!(
        reason,
        "product (kite) cannot be mapped: the source's id 4 in column \"successor\" stands for no single row of product"
    );
    assert_eq!(
        sides
            .here
            .value("SELECT count(*) FROM syncunit_check() WHERE problem ~ 'cannot be translated in 1 row'"),
        "1"
    );
    assert!(
        sides
            .changes()
            .iter()
            .any(|change| change.starts_with("variant delete") && !change.ends_with("blocked"))
    );

    // Under a filter, the row is still known by its key.
    sides.here.run(
        "SELECT syncunit_set_table('product', 'product', source_filter => '', filter => 'code <> ''drone''')",
    );
    sides.source.run("UPDATE product SET price = 1");
    sides.sync();
    assert_same_meaning(&mut sides);
}

#[test]
fn ids_are_found_without_a_sequence_or_past_one_that_is_behind() {
    for default in ["", "GENERATED BY DEFAULT AS IDENTITY"] {
        let mut sides = Sides::new("");
        sides.source.run("CREATE TABLE t (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), code int, twin uuid);
             INSERT INTO t (code) SELECT generate_series(1, 1010); UPDATE t SET twin = (SELECT id FROM t WHERE code = 1010)");
        sides.here.run(&format!(
            "CREATE TABLE t (id int {default} PRIMARY KEY, code int NOT NULL UNIQUE, twin int); INSERT INTO t SELECT n, n FROM generate_series(1, 1000) n;
             SELECT syncunit_add_entity('t', 'design'); SELECT syncunit_add_reference('t', '{{twin}}', 't');
             SELECT syncunit_set_table('t', 't', local_id => 'id')"));
        sides.sync();
        assert_eq!(sides.here.value("SELECT count(*), count(*) FILTER (WHERE t.id = t.code AND t.id <= 1000) FROM t JOIN t twin ON twin.id = t.twin AND twin.code = 1010"), "1010|1000");
        assert_eq!(sides.here.value("SELECT count(*) FROM syncunit_compare()"), "0");
        assert_eq!(sides.here.superuser().value("SELECT count(*) FROM syncunit.reserved_id"), "0");
    }
}

#[test]
fn a_set_up_that_cannot_be_translated_is_refused() {
    let mut sides = shop();
    sides.here.fails(
        "SELECT syncunit_set_table('offer', 'offer', key => '{id}')",
        "22023",
        "needs a key without its local id",
    );
    sides.here.fails(
        "SELECT syncunit_set_table('product', 'product', key => '{id, code}')",
        "22023",
        "needs a key without its local id",
    );
    sides.here.fails(
        "SELECT syncunit_set_table('product', 'product', ignore => '{id}')",
        "22023",
        "cannot be ignored",
    );
    sides.here.run("CREATE SCHEMA other; CREATE TABLE other.offer (LIKE offer); SELECT syncunit_set_entity('offer', source => '', source_schema => 'other')");
    sides.here.fails("SELECT syncunit_compare('offer')", "42704", "no entity of this source tells which row");
}

/// Rows come, go and change on one side. A statement that a constraint refuses is left out.
fn churn(side: &mut Database, random: &mut Rng) {
    for _ in 0..40 {
        let [a, b, c] = [(); 3].map(|()| random.u32(..6));
        let pick = |table: &str, n: u32| format!("(SELECT id FROM {table} ORDER BY id OFFSET {n} LIMIT 1)");
        let (product, category) = (pick("product", a), pick("category", b));
        let statement = match random.u32(..12) {
            0 | 1 => format!(
                "INSERT INTO category (parent, name) SELECT {category}, 'c{a}' EXCEPT SELECT parent, name FROM category"
            ),
            2 | 3 => format!("INSERT INTO product (code, category) VALUES ('p{a}{}', {category})", c % 2),
            4 => format!(
                "UPDATE product SET successor = {}, price = {c} WHERE id = {product}",
                pick("product", b)
            ),
            5 => format!(
                "UPDATE product SET code = 'p{b}{}', category = {category} WHERE id = {product}",
                c % 2
            ),
            6 | 7 => format!("INSERT INTO variant VALUES ({product}, {}, {c})", b % 2),
            8 => format!("INSERT INTO offer (product, size, day) VALUES ({product}, {}, {})", b % 2, c % 2),
            9 => format!(
                "DELETE FROM offer WHERE product = {product}; DELETE FROM variant WHERE product = {product}; DELETE FROM product WHERE id = {product}"
            ),
            10 => format!("UPDATE category SET name = 'n' || id WHERE id = {category}"),
            _ => format!("DELETE FROM category WHERE id = {category}"),
        };
        if let Err(error) = side.try_table(&statement) {
            assert!(error.code().code().starts_with("23"), "{statement}: {error}");
        }
    }
}

#[test]
fn random_edits_on_both_sides_converge_and_are_undone() {
    let (mut sides, first) = (shop(), number("FIRST_SEED", 0));
    for seed in first..first + number("CASES", 12) {
        println!("seed {seed}");
        let mut random = Rng::with_seed(seed);
        churn(&mut sides.source, &mut random);
        churn(&mut sides.here, &mut random);
        let (before, ids) = (sides.here.rows(MEANING), sides.here.rows("SELECT code, id FROM product"));
        let units = sides.compare();
        let apply = sides.here.rows(&format!("SELECT DISTINCT apply_id FROM syncunit_apply({units})"));
        assert_same_meaning(&mut sides);
        let kept = sides.here.rows("SELECT code, id FROM product");
        let code = |row: &String| row.split('|').next().unwrap().to_owned();
        assert!(kept.iter().all(|row| ids.contains(row) || !ids.iter().any(|old| code(old) == code(row))));
        if seed % 2 == 0 {
            apply.iter().for_each(|apply| sides.here.run(&format!("SELECT syncunit_undo({apply})")));
            assert_eq!(sides.here.rows(MEANING), before);
        }
    }
}

#[test]
fn a_translation_is_never_lost_in_silence() {
    let mut sides = Sides::new(
        "CREATE TABLE make (id serial PRIMARY KEY, code text NOT NULL UNIQUE);
         CREATE TABLE model (name text PRIMARY KEY, make int CONSTRAINT made_by REFERENCES make)",
    );
    sides.source.run("INSERT INTO make (code) VALUES ('VW'), ('Fiat'); INSERT INTO model VALUES ('Golf', 1)");
    sides.here.run("INSERT INTO make (code) VALUES ('Fiat')");
    sides.register_all();
    sides.here.run(
        "SELECT syncunit_set_table('make', 'make', key => '{code}', local_id => 'id', filter => 'id > 0')",
    );
    assert_eq!(sides.here.value("SELECT keys FROM syncunit_verify('make')"), r#"[{"code": "VW"}]"#);
    let import = "CREATE TEMP TABLE c AS SELECT syncunit_export_config('model') AS c;
                  SELECT syncunit_remove_entity('model'), syncunit_remove_entity('make'); SELECT syncunit_import_config(c) FROM c";
    for loss in ["SELECT syncunit_remove_entity('make')", "ALTER TABLE model DROP CONSTRAINT made_by", import]
    {
        sides.here.run(&format!("BEGIN; {loss}"));
        sides.here.fails("SELECT syncunit_compare('model')", "42704", "It holds a local id");
        sides.here.run("ROLLBACK");
    }
    sides.here.run("SELECT syncunit_set_table('make', 'make', key => '{}', local_id => '', filter => '')");
    sides.converge();
}

#[test]
fn who_writes_some_columns_does_not_match_by_the_local_id() {
    let mut sides = shop();
    sides.source.run(
        "INSERT INTO product (code) VALUES ('b'), ('a');
         CREATE TABLE price AS SELECT id, code, id * 10 AS price FROM product",
    );
    sides.here.run(
        "INSERT INTO product (code) VALUES ('a'), ('b');
         SELECT syncunit_set_table('product', 'product', ignore => '{price}');
         SELECT syncunit_add_entity('price', 'design', 'product', source_table => 'price')",
    );
    sides.sync();
    assert_eq!(sides.here.rows("SELECT id, code, price FROM product ORDER BY 1"), ["1|a|20", "2|b|10"]);
    sides.here.run("SELECT syncunit_set_table('price', 'product', key => '{id}', ignore => '{code}')");
    sides.here.fails("SELECT syncunit_compare('price')", "42704", "It holds a local id");
}

#[test]
fn ids_are_translated_within_one_schema_of_a_source_and_by_their_value() {
    let mut sides = Sides::new("");
    sides.here.run(
        "CREATE TABLE make (id numeric(9, 2) PRIMARY KEY, code text NOT NULL UNIQUE); CREATE TABLE car (vin text PRIMARY KEY, make int REFERENCES make);
         CREATE SCHEMA a CREATE TABLE make (LIKE public.make) CREATE TABLE car (LIKE public.car);
         CREATE SCHEMA b CREATE TABLE make (LIKE public.make) CREATE TABLE car (LIKE public.car);
         INSERT INTO a.make VALUES (10, 'VW'), (20, 'Fiat'); INSERT INTO a.car VALUES ('Panda', 20);
         INSERT INTO b.make VALUES (10, 'Fiat'), (20, 'VW'); INSERT INTO b.car VALUES ('Panda', 10);
         SELECT syncunit_add_schema('public', source_schema => 'a'); SELECT syncunit_set_table('make', 'make', local_id => 'id')",
    );
    sides.sync();
    assert_eq!(sides.here.value("SELECT vin, code FROM car JOIN make ON id = make"), "Panda|Fiat");
    sides.here.run("SELECT syncunit_set_entity('car', source_schema => 'b')");
    sides.here.fails("SELECT syncunit_compare()", "42704", "the same source and source_schema");
}
