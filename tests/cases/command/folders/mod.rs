//! Rows as files: dumps, folders as sources, and plans for pull requests.

mod dumps;
mod plans;
mod reading;

use std::collections::BTreeMap;
use std::path::Path;

use syncunit_tests::{Cli, Database, Server, Sides};

/// Each table has an id that both sides hand out. A category's key references its own table, and a variant's its parent.
const SHOP: &str = "
    CREATE TABLE category (id serial PRIMARY KEY, parent_id int REFERENCES category, name text NOT NULL);
    CREATE TABLE product (id serial PRIMARY KEY, name text NOT NULL UNIQUE, category_id int REFERENCES category,
                          price numeric(8, 2), stock int NOT NULL DEFAULT 0, updated_at timestamptz NOT NULL);
    CREATE TABLE variant (id serial PRIMARY KEY, product_id int NOT NULL REFERENCES product, sku text NOT NULL, UNIQUE (product_id, sku));
    CREATE TABLE sale (product_id int REFERENCES product ON DELETE CASCADE)";
const ROWS: &str = "
    INSERT INTO category (parent_id, name) VALUES (NULL, 'Books'), (1, 'Novels'), (NULL, 'Films'), (3, 'Novels');
    INSERT INTO product (name, category_id, price, updated_at) VALUES ('dune', 2, 10, now()), ('emma', 4, 20, now()), ('odes', NULL, 30, now());
    INSERT INTO variant (product_id, sku) VALUES (1, 'paper'), (1, 'cloth'), (2, 'paper')";
const SET_UP: &str = "folder = 'data'
    [[entities]]
    entity = 'category'
    tables = [{ table_name = 'category', local_id = 'id', key = ['parent_id', 'name'] }]
    [[entities]]
    entity = 'product'
    label = 'name'
    tables = [{ table_name = 'product', local_id = 'id', key = ['name'], stamps = ['updated_at'] },
              { table_name = 'variant', local_id = 'id', key = ['product_id', 'sku'] }]";
/// The shop without its ids.
const PRODUCTS: &str = "
    SELECT concat_ws(' ', p.name, top.name, c.name, price, stock, (SELECT string_agg(sku, '+' ORDER BY sku) FROM variant WHERE product_id = p.id))
    FROM product p LEFT JOIN category c ON c.id = category_id LEFT JOIN category top ON top.id = c.parent_id ORDER BY p.name";
const FILLED: [&str; 3] =
    ["dune Books Novels 10.00 0 cloth+paper", "emma Films Novels 20.00 0 paper", "odes 30.00 0"];

/// A checkout with a set-up file and its folder `data`.
struct Checkout {
    sides: Sides,
    /// Its source is the folder.
    cli: Cli,
    staging: String,
}

impl Checkout {
    fn of(mut sides: Sides, schema: &str, set_up: &str) -> Self {
        sides.both(schema);
        let mut cli = Cli::between(&sides);
        cli.write_set_up(set_up);
        Self { staging: std::mem::replace(&mut cli.from, "data".to_owned()), sides, cli }
    }

    fn new(schema: &str, set_up: &str) -> Self {
        Self::of(Sides::without_extension(Server::Source, Server::Destination), schema, set_up)
    }

    /// The shop, dumped from staging and loaded into a destination that hands out other ids.
    fn shop_in(sides: Sides) -> Self {
        let mut this = Self::of(sides, SHOP, SET_UP);
        this.sides.source.run(ROWS);
        this.here().run(
            "SELECT setval(name || '_id_seq', 100) FROM unnest('{category,product,variant}'::text[]) name",
        );
        this.dump();
        this.cli.expect(0, "sync");
        assert_eq!(this.here().rows(PRODUCTS), FILLED);
        this
    }

    fn shop() -> Self {
        Self::shop_in(Sides::without_extension(Server::Source, Server::Destination))
    }

    fn here(&mut self) -> &mut Database {
        &mut self.sides.here
    }

    #[track_caller]
    fn dump(&self) -> String {
        self.cli.expect(0, &format!("dump data --from {}", self.staging)).messages
    }

    fn write(&self, file: &str, content: impl AsRef<[u8]>) {
        let path = self.cli.folder.join("data").join(file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.cli.folder.join("data").join(file)).unwrap()
    }

    #[track_caller]
    fn edit(&self, file: &str, old: &str, new: &str) {
        assert!(self.read(file).contains(old), "{}", self.read(file));
        self.write(file, self.read(file).replace(old, new));
    }

    fn remove(&self, file: &str) {
        let path = self.cli.folder.join("data").join(file);
        std::fs::remove_file(&path).or_else(|_| std::fs::remove_dir_all(&path)).unwrap();
    }

    /// The text of each file in a folder of the checkout, by its path there.
    fn files(&self, folder: &str) -> BTreeMap<String, String> {
        fn inside(path: &Path, name: String) -> Vec<(String, String)> {
            let Ok(entries) = std::fs::read_dir(path) else {
                return vec![(name, std::fs::read_to_string(path).unwrap())];
            };
            entries
                .flatten()
                .flat_map(|it| inside(&it.path(), format!("{name}/{}", it.file_name().display())))
                .collect()
        }
        inside(&self.cli.folder.join(folder), String::new()).into_iter().collect()
    }

    #[track_caller]
    fn refuses(&self, arguments: &str, text: &str) {
        let ended = self.cli.expect(2, arguments);
        assert!(ended.messages.contains(text) || ended.output.contains(text), "{ended:?}");
    }
}

#[test]
fn a_folder_beside_the_set_up_keeps_its_base_in_another_checkout() {
    let mut checkout = Checkout::shop();
    let root = checkout.cli.folder.clone();
    std::fs::create_dir(root.join("config")).unwrap();
    std::fs::write(
        root.join("config/syncunit.toml"),
        format!("version = 1\n{}", SET_UP.replace("'data'", "'../data'")),
    )
    .unwrap();
    checkout.cli.expect(0, "compare --config config/syncunit.toml");
    checkout.here().run("UPDATE product SET stock = 7 WHERE name = 'dune'");
    let moved = root.with_extension("moved");
    std::fs::rename(&root, &moved).unwrap();
    checkout.cli.folder = moved;
    assert!(checkout.cli.expect(0, "compare --config config/syncunit.toml").output.contains("kept"));
}
