//! Seeded edits on every node, over links that break and with bundles that are lost, repeated and reordered.
//!
//! The oracle reads the users' tables. Each write has a stamp of its own, and none may vanish: it stands at the root,
//! a later write replaced it, or a conflict has it.

use std::collections::HashSet;

use fastrand::Rng;
use syncunit_tests::{Nodes, Proxy, Server, number};

use super::NONE;

const SET_UP: &str = "
    CREATE TABLE product (id serial PRIMARY KEY, stamp uuid);
    CREATE TABLE customer (id serial PRIMARY KEY, stamp uuid);
    CREATE TABLE sale (id bigserial PRIMARY KEY, stamp uuid, product int NOT NULL REFERENCES product, origin text);
    CREATE TABLE transfer (id serial PRIMARY KEY, stamp uuid, shop text, keeper text);
    CREATE TABLE line (transfer int REFERENCES transfer ON DELETE CASCADE, id serial, stamp uuid, PRIMARY KEY (transfer, id));
    SELECT syncunit_add_schema('public');
    SELECT syncunit_route('product', 'down'), syncunit_route('sale', 'up'),
           syncunit_route('customer', 'both', on_conflict => '{customer}'), syncunit_route('transfer', 'both', 'shop', '{transfer}');
    -- A refused delete of a sale would go back one level only.
    SELECT syncunit_route('sale', 'up', max_deletes => 1000000);

    CREATE TABLE journal (old uuid, new uuid);
    CREATE FUNCTION journal() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        IF TG_OP <> 'DELETE' THEN NEW.stamp := md5(random()::text); END IF;
        INSERT INTO journal VALUES (OLD.stamp, NEW.stamp);
        RETURN coalesce(NEW, OLD);
    END $$;
    DO $$ DECLARE t text; BEGIN FOREACH t IN ARRAY '{product,customer,sale,transfer,line}'::text[] LOOP
        EXECUTE format('CREATE TRIGGER journal BEFORE INSERT OR UPDATE OR DELETE ON %s FOR EACH ROW
                        WHEN (current_setting(''test.editing'', true) = ''on'') EXECUTE FUNCTION journal()', t);
    END LOOP; END $$";

const TABLES: [&str; 5] = ["product", "customer", "sale", "transfer", "line"];

struct Simulation {
    nodes: Nodes,
    names: Vec<String>,
    rng: Rng,
    proxy: Proxy,
    /// Each with the node that it is for.
    in_the_post: Vec<(String, String)>,
    /// About how many rows an edit writes.
    burst: u64,
}

impl Simulation {
    /// `levels` has the number of nodes on each level below the root.
    fn new(seed: u64, levels: &[usize], burst: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (mut tree, mut above) = ("n0".to_owned(), 0..1);
        for &count in levels {
            let level = above.end..above.end + count;
            tree.extend(level.clone().map(|node| format!(" n{node}:n{}", above.start + node % above.len())));
            above = level;
        }
        let [customer, transfer] = if seed.is_multiple_of(2) { ["root", "hold"] } else { ["hold", "root"] };
        let mut nodes =
            Nodes::new(&tree, &SET_UP.replace("{customer}", customer).replace("{transfer}", transfer));
        let (names, proxy) = (nodes.names(), Proxy::new(Server::Destination));
        for node in &names {
            nodes.reach_parent_at(node, proxy.server);
            nodes[node].run(&format!("SELECT setseed({})", rng.f64()));
        }
        Self { nodes, names, rng, proxy, in_the_post: Vec::new(), burst }
    }

    fn any_node(&mut self, from: usize) -> String {
        self.names[self.rng.usize(from..self.names.len())].clone()
    }

    /// The node and all below it, as an array.
    fn branch(&self, node: &str) -> String {
        let mut branch = vec![node];
        for (child, parent) in &self.nodes.tree {
            branch.extend(
                parent.as_deref().is_some_and(|parent| branch.contains(&parent)).then_some(child.as_str()),
            );
        }
        format!("'{{{}}}'::text[]", branch.join(","))
    }

    /// Returns how many rows it wrote.
    fn edit(&mut self) -> u64 {
        let node = if self.rng.u8(..8) == 0 { "n0".to_owned() } else { self.any_node(0) };
        let (is_root, address, rows) = (node == "n0", self.any_node(0), self.rng.u64(1..=2 * self.burst));
        let few = rows.div_ceil(8);
        // Among the oldest, so that nodes pick the same ones.
        let some = |table: &str, count: u64| {
            format!(
                "(SELECT id FROM (SELECT id FROM {table} ORDER BY id LIMIT {}) t ORDER BY random() LIMIT {count})",
                4 * self.burst
            )
        };
        let own = format!("(SELECT * FROM sale WHERE origin = '{node}') s");
        let sql = match self.rng.u8(..14) {
            0..=2 if is_root => format!("INSERT INTO product SELECT FROM generate_series(1, {few})"),
            3 if is_root => format!("UPDATE product SET id = id WHERE id IN {}", some("product", few)),
            4..=5 if is_root => format!("UPDATE transfer SET shop = '{address}' WHERE id IN {}", some("transfer", few)),
            0..=3 => format!("INSERT INTO sale (product, origin) SELECT id, '{node}' FROM (SELECT max(id) AS id FROM product) p, generate_series(1, 2 * {rows}) WHERE id > 0"),
            4 => format!("UPDATE sale SET id = id WHERE id IN {}", some(&own, rows)),
            5 => format!("DELETE FROM sale WHERE id IN {}", some(&own, few)),
            6 => format!("INSERT INTO customer SELECT FROM generate_series(1, {few})"),
            7 => format!("UPDATE customer SET id = id WHERE id IN {}", some("customer", few)),
            8 => format!("DELETE FROM customer WHERE id IN {}; DELETE FROM transfer WHERE id IN {}", some("customer", few / 4 + 1), some("transfer", few / 4 + 1)),
            9..=10 => format!(
                "WITH t AS (INSERT INTO transfer (shop, keeper) SELECT shop, CASE WHEN shop <> ALL ({branch}) THEN '{node}' END
                            FROM generate_series(1, {few}) n, LATERAL (SELECT (ARRAY['{node}', '{address}'])[1 + (n + {rows}) % 2] AS shop) s RETURNING id)
                 INSERT INTO line SELECT id FROM t, generate_series(1, 3)",
                branch = self.branch(&node)
            ),
            11 => format!("UPDATE transfer SET id = id WHERE id IN {}", some("transfer", few)),
            12 => format!("INSERT INTO line {}", some("transfer", few)),
            _ => format!("UPDATE line SET id = id WHERE id IN {}; DELETE FROM line WHERE id IN {}", some("line", few), some("line", few / 4 + 1)),
        };
        let written = "SELECT pg_stat_get_xact_tuples_inserted('journal'::regclass)";
        let counts = self.nodes[&node]
            .rows(&format!("BEGIN; SET LOCAL test.editing = on; {written}; {sql}; {written}; COMMIT"));
        counts[1].parse::<u64>().unwrap() - counts[0].parse::<u64>().unwrap()
    }

    fn traffic(&mut self) {
        let child = self.any_node(1);
        let parent = self.nodes.parent(&child);
        match self.rng.u8(..10) {
            0..=1 => {
                let way = ["both", "both", "pull", "push"][self.rng.usize(..4)];
                self.proxy.cut_after(if self.rng.bool() { self.rng.i64(500..2500) } else { i64::MAX });
                if let Err(error) =
                    self.nodes[&child].try_table(&format!("CALL syncunit_exchange('{parent}', '{way}')"))
                {
                    assert!(error.code().code().starts_with("08"), "{error}");
                }
                // The other end may still be at work.
                self.nodes[&parent].superuser().run("BEGIN; LOCK syncunit.tree; COMMIT");
            }
            2..=5 => {
                let (from, to) = if self.rng.bool() { (child, parent) } else { (parent, child) };
                let max_bytes =
                    if self.rng.u8(..3) == 0 { self.rng.u64(1..400 * self.burst) } else { 1 << 24 };
                let bundle = self.nodes[&from]
                    .value(&format!("SELECT quote_literal(syncunit_export('{to}', {max_bytes}))"));
                let copies = [0, 1, 1, 1, 2][self.rng.usize(..5)];
                self.in_the_post.extend(std::iter::repeat_n((to, bundle), copies));
            }
            _ if self.in_the_post.is_empty() => {}
            _ => {
                let (to, bundle) = self.in_the_post.swap_remove(self.rng.usize(..self.in_the_post.len()));
                self.nodes.import(&to, &bundle);
                self.resolve(&to, 0.3);
            }
        }
    }

    /// Returns how many.
    fn resolve(&mut self, node: &str, part: f64) -> usize {
        let held = self.nodes[node]
            .rows("SELECT conflict_id FROM syncunit.conflict WHERE outcome = 'held' ORDER BY 1");
        for id in &held {
            let keep = if self.rng.bool() { "here" } else { "there" };
            if self.rng.f64() < part {
                self.nodes[node].run(&format!("SELECT syncunit_resolve({id}, '{keep}') FROM syncunit.conflict WHERE conflict_id = {id} AND outcome = 'held'"));
            }
        }
        held.len()
    }

    fn settle(&mut self) {
        self.proxy.cut_after(i64::MAX);
        for _ in 0..20 {
            self.nodes.settle();
            if self.names.clone().iter().map(|node| self.resolve(node, 1.0)).sum::<usize>() == 0 {
                // What is still in the post is outdated by now.
                for (to, bundle) in std::mem::take(&mut self.in_the_post) {
                    assert!(self.nodes.import(&to, &bundle).starts_with("outdated"));
                }
                return;
            }
        }
        panic!("the conflicts do not end");
    }

    fn check(&mut self) -> usize {
        assert_eq!(self.nodes.all("SELECT table_name, key, reason FROM syncunit.waiting_here"), NONE);
        for node in self.names.clone() {
            let branch = self.branch(&node);
            let transfers = format!("SELECT id FROM transfer WHERE ARRAY[shop, keeper] && {branch}");
            let shares = [
                "true".to_owned(),
                "true".to_owned(),
                format!("origin = ANY ({branch})"),
                format!("id IN ({transfers})"),
                format!("transfer IN ({transfers})"),
            ];
            for (table, share) in TABLES.into_iter().zip(shares) {
                let wanted = HashSet::<_>::from_iter(
                    self.nodes["n0"].rows(&format!("SELECT * FROM {table} WHERE {share}")),
                );
                let has = HashSet::from_iter(self.nodes[&node].rows(&format!("TABLE {table}")));
                assert!(
                    has == wanted,
                    "{table} at {node} lacks {:?}, and has {:?}",
                    &wanted - &has,
                    &has - &wanted
                );
            }
        }
        let mut stamps = |query: &str| {
            HashSet::<_>::from_iter(self.names.iter().flat_map(|node| self.nodes[node].rows(query)))
        };
        let (written, replaced) =
            (stamps("SELECT new FROM journal WHERE new IS NOT NULL"), stamps("SELECT old FROM journal"));
        let in_conflicts = stamps("SELECT unnest(ARRAY[here, there]) ->> 'stamp' FROM syncunit.conflict");
        let standing = HashSet::from_iter(
            TABLES.iter().flat_map(|table| self.nodes["n0"].rows(&format!("SELECT stamp FROM {table}"))),
        );
        assert_eq!(
            &(&(&written - &replaced) - &in_conflicts) - &standing,
            HashSet::new(),
            "writes have vanished"
        );
        // An ordinary role cannot turn a foreign key off, and so it is enough that none was dropped.
        assert_eq!(
            self.nodes.all(
                "SELECT count(*) FROM pg_constraint WHERE contype = 'f' AND convalidated HAVING count(*) <> 2"
            ),
            NONE
        );
        self.names.iter().map(|node| self.nodes[node].rows("SELECT FROM syncunit.conflict").len()).sum()
    }
}

/// Over 20,000 changes it has 51 nodes.
#[test]
#[ignore = "make soak runs it"]
fn every_node_ends_with_exactly_its_share() {
    let (changes, first) = (number("CHANGES", 400), number("FIRST_SEED", 0));
    let (levels, burst): (&[_], _) = if changes > 20_000 { (&[3, 9, 38], 120) } else { (&[2, 2, 2], 3) };
    for seed in first..first + number("TREES", 1) {
        println!("seed {seed}");
        let (mut simulation, mut written) = (Simulation::new(seed, levels, burst), 0);
        simulation.nodes["n0"].run("INSERT INTO product DEFAULT VALUES");
        simulation.nodes.settle();
        while written < changes {
            written += simulation.edit();
            (0..2).for_each(|_| simulation.traffic());
        }
        simulation.settle();
        let conflicts = simulation.check();
        println!("{} nodes, {written} changes, {conflicts} conflicts", simulation.names.len());
        assert!(conflicts > 0);
    }
}
