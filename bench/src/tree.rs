//! A shop and its head office: a day's changes over a modem, and a first copy over loopback.

use syncunit_tests::{Nodes, Proxy, Server};

use crate::measure::{medians, private_memory, seconds};

const SET_UP: &str = "
    CREATE TABLE product (product_id serial PRIMARY KEY, name text NOT NULL, price numeric(9, 2) NOT NULL);
    CREATE TABLE customer (customer_id serial PRIMARY KEY, name text NOT NULL, email text, points int NOT NULL DEFAULT 0);
    CREATE TABLE stock (shop text, product_id int REFERENCES product, quantity int NOT NULL, counted_on date, PRIMARY KEY (shop, product_id));
    CREATE TABLE sale (sale_id bigserial PRIMARY KEY, shop text NOT NULL, customer_id int REFERENCES customer, sold_at timestamptz NOT NULL,
                       paid_by text NOT NULL, total numeric(9, 2) NOT NULL);
    CREATE TABLE sale_line (sale_id bigint REFERENCES sale, line_no int, product_id int NOT NULL REFERENCES product, quantity int NOT NULL,
                            price numeric(9, 2) NOT NULL, PRIMARY KEY (sale_id, line_no));
    SELECT syncunit_add_schema('public');
    SELECT syncunit_route('product', 'down'), syncunit_route('customer', 'both'), syncunit_route('stock', 'both', 'shop'), syncunit_route('sale', 'up')";

const FILL: &str = "
    INSERT INTO product (name, price) SELECT 'Product ' || md5(n::text), round(random() * 90) + 0.99 FROM generate_series(1, {rows}) n;
    INSERT INTO customer (name, email) SELECT initcap(translate(left(md5('c' || n), 14), '0123456789', 'ghiklmnor ')), left(md5('e' || n), 8) || '@example.com'
    FROM generate_series(1, {rows}) n;
    INSERT INTO stock SELECT 'shop', product_id, 20 + random() * 200, '2026-01-05' FROM product";

/// 700 sales with 2,100 lines, 1,000 updates of the stock, 150 of customers, and 50 new ones. An update names only the
/// column that it changes.
const DAY: &str = "
    WITH s AS (SELECT nextval('sale_sale_id_seq') AS id, n FROM generate_series(1, 700) n),
    l AS (SELECT id, line, 1 + floor(random() * 5000)::int AS product_id, 1 + floor(random() ^ 3 * 5) AS quantity FROM s, generate_series(1, 3) line)
    SELECT format('INSERT INTO sale (sale_id, shop, customer_id, sold_at, paid_by, total) VALUES (%s, ''shop'', %s, %L, %L, %s);',
                  id, coalesce(CASE WHEN random() < 0.4 THEN 1 + floor(random() * 5000) END::text, 'NULL'),
                  current_date::timestamptz + (28800 + n * 50 + floor(random() * 50)) * interval '1 s', CASE WHEN random() < 0.7 THEN 'card' ELSE 'cash' END,
                  (SELECT sum(quantity::int * price) FROM l JOIN product USING (product_id) WHERE l.id = s.id)) FROM s
    UNION ALL
    SELECT format('INSERT INTO sale_line (sale_id, line_no, product_id, quantity, price) VALUES (%s, %s, %s, %s, %s);', id, line, product_id, quantity, price)
    FROM l JOIN product USING (product_id);
    SELECT format('UPDATE stock SET quantity = %s WHERE shop = ''shop'' AND product_id = %s;', quantity - 1, product_id) FROM stock ORDER BY random() LIMIT 1000;
    SELECT format('UPDATE customer SET points = %s WHERE customer_id = %s;', points + 1 + floor(random() * 50), customer_id) FROM customer ORDER BY random() LIMIT 150;
    SELECT format('INSERT INTO customer (customer_id, name, email, points) VALUES (%s, %L, %L, 0);', nextval('customer_customer_id_seq'),
                  initcap(translate(left(md5(random()::text), 14), '0123456789', 'ghiklmnor ')), left(md5(random()::text), 8) || '@example.com')
    FROM generate_series(1, 50)";

const EXCHANGE: &str = "CALL syncunit_exchange('hq')";

fn filled(rows: u32) -> Nodes {
    let mut nodes = Nodes::new("hq shop:hq", SET_UP);
    nodes["hq"].run(&format!("SELECT setseed(0); {}", FILL.replace("{rows}", &rows.to_string())));
    nodes
}

fn assert_equal(nodes: &mut Nodes) {
    for table in ["product", "customer", "stock", "sale", "sale_line"] {
        let digest = format!("SELECT count(*), sum(hashtext(t::text)) FROM {table} t");
        assert_eq!(nodes["hq"].value(&digest), nodes["shop"].value(&digest));
    }
}

pub fn shop() {
    let (mut nodes, modem) = (filled(5000), Proxy::modem(Server::Destination));
    nodes.settle();
    nodes.reach_parent_at("shop", modem.server);
    nodes["shop"].run("SELECT setseed(0.5)");
    let [time, bytes, sql, idle, connect] = medians(|| {
        let statements = nodes["shop"].rows(DAY);
        assert_eq!(statements.len(), 4000);
        nodes["shop"].run(&statements.concat());
        let mut on_the_wire = |work: &mut dyn FnMut(&mut Nodes) -> f64| {
            let before = modem.bytes();
            (work(&mut nodes), (modem.bytes() - before) as f64)
        };
        let (time, bytes) = on_the_wire(&mut |nodes| seconds(&mut nodes["shop"], EXCHANGE));
        let (_, idle) = on_the_wire(&mut |nodes| seconds(&mut nodes["shop"], EXCHANGE));
        let (_, connect) = on_the_wire(&mut |nodes| {
            drop(modem.server.connect(&nodes["hq"].name, &nodes["hq"].role));
            0.0
        });
        [time, bytes, statements.concat().len() as f64, idle, connect]
    });
    assert_equal(&mut nodes);
    println!(
        "4,000 changes at 56 kbit/s: {time:.1} s, {bytes} bytes in both directions, {:.3} of their {sql} as SQL",
        bytes / sql
    );
    println!("with nothing to say: {idle} bytes, of which about {connect} to connect");
}

pub fn first_copy() {
    for rows in [30_000, 300_000] {
        let mut nodes = filled(rows);
        let start = std::time::Instant::now();
        let memory = private_memory(&mut nodes["shop"], EXCHANGE);
        let (copy, idle) = (start.elapsed().as_secs_f64(), seconds(&mut nodes["shop"], EXCHANGE));
        let repair = seconds(&mut nodes["shop"], "CALL syncunit_repair('hq')");
        assert_equal(&mut nodes);
        println!(
            "{} rows: first copy {copy:.1} s and {memory:.0} MB, an idle exchange {idle:.2} s, a repair {repair:.1} s",
            3 * rows
        );
    }
}
