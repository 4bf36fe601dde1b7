//! Random writes to all base tables: each view must equal its query, and each target replay to its source.

use fastrand::Rng;
use syncunit_tests::{Database, Sides, number};

use super::{FILL, TRADE, add_view, assert_equals_query, last_method};
use crate::capture::each_way;

/// Each with its key.
const BY_PARTS: [(&str, &str); 9] = [
    ("SELECT s.id, amount, p.name AS shop, r.name FROM sale s JOIN shop p ON p.id = s.shop JOIN region r ON r.id = p.region WHERE amount > 5", "id"),
    ("select sale.*, upper(name) /* from */ from public.sale, shop -- where\n where shop.id = shop and region <> 1 order by 1", "id"),
    ("SELECT a.id, b.id AS other, a.name FROM shop a JOIN shop b USING (region) WHERE a.id < b.id", "id, other"),
    ("SELECT s.id, p.name, r.name AS region FROM sale s LEFT JOIN shop p ON p.id = s.shop AND p.name > 'shop 1' LEFT JOIN region r ON r.id = p.region", "id"),
    ("SELECT r.name, count(*), avg(amount), percentile_disc(0.5) WITHIN GROUP (ORDER BY amount), string_agg(p.name, ',' ORDER BY s.id)
      FROM sale s JOIN shop p ON p.id = s.shop JOIN region r ON r.id = p.region GROUP BY 1 HAVING sum(amount) > 50", ""),
    ("SELECT p.id, p.name, count(s.id), max(amount) FILTER (WHERE amount < 30) FROM shop p LEFT JOIN sale s ON s.shop = p.id GROUP BY p.id", "id"),
    ("SELECT floor(amount / 10) AS band, shop % 2 = 0 AS is_even, sum(amount) FROM sale GROUP BY band, 2", ""),
    ("SELECT DISTINCT name, region FROM shop", ""),
    ("SELECT s.id, r.id AS region FROM sale s JOIN region r ON s.amount BETWEEN r.id * 10 AND r.id * 10 + 12", "id, region"),
];

const IN_FULL: [(&str, &str); 4] = [
    ("SELECT id, rank() OVER (ORDER BY amount) FROM sale", "id"),
    ("SELECT p.id FROM shop p LEFT JOIN sale s ON s.shop = p.id WHERE s.id IS NULL", "id"),
    (
        "WITH sale AS (SELECT * FROM public.sale WHERE amount > 9) SELECT id FROM shop WHERE id IN (SELECT shop FROM sale)",
        "id",
    ),
    ("SELECT count(*), sum(amount) FROM sale", ""),
];

pub fn churn(side: &mut Database, random: &mut Rng) {
    for _ in 0..random.u32(1..12) {
        let [sale, shop, region, n] = [50, 12, 5, 45].map(|most| random.u32(..most));
        let statement = match random.u32(..13) {
            0 | 1 => format!("INSERT INTO sale VALUES ({sale}, {shop}, {n})"),
            2 => format!("UPDATE sale SET amount = {n}.5 WHERE id = {sale}"),
            3 => format!("UPDATE sale SET shop = {shop} WHERE id = {sale}"),
            4 => format!("UPDATE sale SET id = {n} WHERE id = {sale}"),
            5 => format!("DELETE FROM sale WHERE id = {sale}"),
            6 => format!("INSERT INTO shop VALUES ({shop}, {region}, 'shop {}')", n % 6),
            7 => format!("UPDATE shop SET region = {region}, name = 'shop {}' WHERE id = {shop}", n % 6),
            8 => format!(
                "DELETE FROM shop WHERE id = {shop}; DELETE FROM sale WHERE shop = {shop} AND id % 2 = 0"
            ),
            9 => format!("INSERT INTO region VALUES ({region}, 'region {n}')"),
            10 => format!("UPDATE region SET name = 'region {}' WHERE id = {region}", n % 4),
            11 => format!(
                "DELETE FROM region WHERE id = {region}; UPDATE shop SET region = 0 WHERE region = {region} AND id % 2 = 0"
            ),
            _ => format!("UPDATE shop SET id = {} WHERE id = {shop}; UPDATE shop SET memo = '{n}'", n % 12),
        };
        if let Err(error) = side.try_table(&statement) {
            assert_eq!(error.code().code(), "23505", "{statement}: {error}");
        }
    }
}

pub fn seeds() -> impl Iterator<Item = Rng> {
    let first = number("FIRST_SEED", 0);
    (first..first + number("CASES", 6)).inspect(|seed| println!("seed {seed}")).map(Rng::with_seed)
}

/// With no guard against deletes, since the tables are tiny.
pub fn sync(sides: &mut Sides, entity: &str) {
    let failures = format!(
        "SELECT entity, skipped, error FROM syncunit_sync('{entity}', 1000) WHERE skipped > 0 OR error IS NOT NULL"
    );
    assert_eq!(sides.here.rows(&failures), [""; 0]);
}

#[test]
fn each_kind_of_view_equals_its_query() {
    each_way("", |_, sides, via| {
        sides.source.run(&format!("{TRADE}; {FILL}"));
        let views = || BY_PARTS.iter().chain(&IN_FULL).enumerate();
        for (n, (query, key)) in views() {
            let why = add_view(sides, &format!("v{n}"), query, &format!(", 'design', '{{{key}}}'"));
            assert_eq!(why.contains("by parts"), n < BY_PARTS.len(), "{query}: {why}");
        }
        sides.here.run(&format!("SELECT syncunit_capture(via => '{via}')"));
        sync(sides, "*");
        for mut random in seeds() {
            churn(&mut sides.source, &mut random);
            sync(sides, &format!("v{}", random.usize(..BY_PARTS.len())));
            churn(&mut sides.source, &mut random);
            sides.here.run(&format!("DELETE FROM v0 WHERE id = {}", random.u32(..40)));
            sync(sides, "*");
            for (n, (query, _)) in views() {
                assert_equals_query(sides, &format!("v{n}"), query);
                let method = last_method(sides, &format!("v{n}"));
                assert_eq!(method.starts_with("log"), n < BY_PARTS.len(), "{query}: {method}");
            }
        }
    });
}

#[test]
fn copies_from_two_servers_are_joined_here_by_one_sync() {
    let mut sides = Sides::new("");
    sides.source.run(&format!("{TRADE}; {FILL}"));
    let (role, port, password) =
        (sides.here.role.clone(), sides.source.server.port(), syncunit_tests::Server::password());
    sides.here.superuser().run(&format!(
        "CREATE SERVER other FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '{port}', dbname '{role}');
         GRANT USAGE ON FOREIGN SERVER other TO {role}; CREATE USER MAPPING FOR {role} SERVER other OPTIONS (user '{role}', password '{password}')"));
    add_view(&mut sides, "sale", "SELECT * FROM sale WHERE amount > 5", ", 'design', '{id}'");
    add_view(&mut sides, "shop", "SELECT id, name FROM shop", ", 'other', '{id}'");
    add_view(
        &mut sides,
        "joined",
        "SELECT s.id, name, amount FROM sale s JOIN shop p ON p.id = s.shop",
        ", key => '{id}'",
    );
    add_view(&mut sides, "a_total", "SELECT name, sum(amount) FROM joined GROUP BY name", "");
    sides.here.run("SELECT syncunit_capture()");
    sync(&mut sides, "*");
    for mut random in seeds() {
        churn(&mut sides.source, &mut random);
        sync(&mut sides, "*");
        let total = "SELECT name, sum(amount) FROM sale s JOIN shop p ON p.id = s.shop WHERE amount > 5 GROUP BY name";
        assert_equals_query(&mut sides, "a_total", total);
        assert!(["joined", "a_total"].iter().all(|view| last_method(&mut sides, view).starts_with("log")));
    }
}
