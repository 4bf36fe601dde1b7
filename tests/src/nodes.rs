//! A tree of fresh databases on the destination's server, owned by one ordinary role.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use crate::{Database, Server, Sides};

/// A child reaches its parent by the foreign server `up`.
pub struct Nodes {
    /// Each with its parent, which comes before it.
    pub tree: Vec<(String, Option<String>)>,
    databases: BTreeMap<String, Database>,
    /// Its destination is what each node starts as.
    template: Sides,
}

impl Nodes {
    /// `tree` is like `"hq north:hq shop:north"`. `set_up` runs on each node, after the nodes are listed.
    pub fn new(tree: &str, set_up: &str) -> Self {
        let mut template = Sides::between(Server::Source, Server::Destination);
        let node = |node: &str| match node.split_once(':') {
            Some((node, parent)) => (node.to_owned(), Some(parent.to_owned())),
            None => (node.to_owned(), None),
        };
        let tree: Vec<_> = tree.split_whitespace().map(node).collect();
        for (node, parent) in &tree {
            let parent = parent.as_deref().unwrap_or_default();
            template.here.run(&format!("SELECT syncunit_add_node('{node}', nullif('{parent}', ''))"));
        }
        template.here.superuser().run("ALTER SERVER design RENAME TO up");
        template.here = template.here.server.connect("postgres", &template.here.role);
        template.here.name = template.here.role.clone();
        let mut nodes = Self { tree: Vec::new(), databases: BTreeMap::new(), template };
        for (node, parent) in tree {
            nodes.add(&node, parent.as_deref()).run(&format!("SELECT syncunit_set_node('{node}'); {set_up}"));
            nodes[&node].heard();
        }
        nodes
    }

    fn admin(&self) -> Database {
        Server::Destination.connect("postgres", "postgres")
    }

    fn database(&self, node: &str) -> String {
        format!("{}_{node}", self.template.here.role)
    }

    fn copy(&mut self, from: &str, node: &str) {
        let (name, role) = (self.database(node), &self.template.here.role);
        self.admin().run(&format!("CREATE DATABASE {name} TEMPLATE {from} OWNER {role}"));
        self.databases.insert(node.to_owned(), Server::Destination.connect(&name, role));
    }

    /// A database that knows the first nodes, and not yet which it is.
    pub fn add(&mut self, node: &str, parent: Option<&str>) -> &mut Database {
        self.copy(&self.template.here.role.clone(), node);
        self.tree.push((node.to_owned(), parent.map(str::to_owned)));
        if let Some(parent) = parent {
            let (database, port) = (self.database(parent), Server::Destination.port());
            self[node]
                .superuser()
                .run(&format!("ALTER SERVER up OPTIONS (SET dbname '{database}', SET port '{port}')"));
            self[node].run(&format!("SELECT syncunit_add_node('{parent}', server => 'up')"));
        }
        &mut self[node]
    }

    /// Lets the parent reach the child too, by a foreign server of the child's name.
    pub fn reach_down(&mut self, child: &str) {
        let (parent, role) = (self.parent(child), self.template.here.role.clone());
        let (database, port, password) =
            (self.database(child), Server::Destination.port(), Server::password());
        self[&parent].superuser().run(&format!(
            "CREATE SERVER {child} FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '{port}', dbname '{database}');
             GRANT USAGE ON FOREIGN SERVER {child} TO {role};
             CREATE USER MAPPING FOR {role} SERVER {child} OPTIONS (user '{role}', password '{password}')"
        ));
        self[&parent].run(&format!("SELECT syncunit_add_node('{child}', server => '{child}')"));
    }

    /// Points the node's foreign server at a proxy.
    pub fn reach_parent_at(&self, node: &str, server: Server) {
        self[node].superuser().run(&format!("ALTER SERVER up OPTIONS (SET port '{}')", server.port()));
    }

    pub fn parent(&self, node: &str) -> String {
        self.tree.iter().find(|known| known.0 == node).unwrap().1.clone().unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        self.tree.iter().map(|(node, _)| node.clone()).collect()
    }

    #[track_caller]
    pub fn everywhere(&mut self, sql: &str) {
        self.databases.values_mut().for_each(|database| database.run(sql));
    }

    /// Copies the node's database as it is, for `restore`.
    pub fn back_up(&mut self, node: &str) {
        self.databases.remove(node);
        let (name, role) = (self.database(node), &self.template.here.role);
        self.admin().run(&format!("CREATE DATABASE {name}_backup TEMPLATE {name} OWNER {role}"));
        self.databases.insert(node.to_owned(), Server::Destination.connect(&name, role));
    }

    /// Puts the backup in the node's place, and says so.
    pub fn restore(&mut self, node: &str) {
        self.restore_unsaid(node);
        self[node].run(&format!("SELECT syncunit_set_node('{node}')"));
    }

    /// A session in the copy that `back_up` has made.
    pub fn backup_of(&self, node: &str) -> Database {
        Server::Destination.connect(&format!("{}_backup", self.database(node)), &self.template.here.role)
    }

    pub fn restore_unsaid(&mut self, node: &str) {
        let name = self.database(node);
        self.databases.remove(node);
        self.admin().run(&format!("DROP DATABASE {name} WITH (FORCE)"));
        self.copy(&format!("{name}_backup"), node);
        self.admin().run(&format!("DROP DATABASE {name}_backup WITH (FORCE)"));
    }

    /// As a literal.
    #[track_caller]
    pub fn export(&mut self, from: &str, to: &str) -> String {
        self[from].value(&format!("SELECT quote_literal(syncunit_export('{to}')) || '::bytea'"))
    }

    /// `outcome|inserts|updates|deletes|conflicts|waiting`.
    #[track_caller]
    pub fn import(&mut self, to: &str, bundle: &str) -> String {
        self[to].value(&format!(
            "SELECT outcome, inserts, updates, deletes, conflicts, waiting_here FROM syncunit_import({bundle})"
        ))
    }

    #[track_caller]
    pub fn carry(&mut self, from: &str, to: &str) -> String {
        let bundle = self.export(from, to);
        self.import(to, &bundle)
    }

    /// With its parent.
    #[track_caller]
    pub fn exchange(&mut self, node: &str) {
        let parent = self.parent(node);
        self[node].run(&format!("CALL syncunit_exchange('{parent}')"));
    }

    /// Exchanges up the tree and down again, until nothing is left that can be sent.
    #[track_caller]
    pub fn settle(&mut self) {
        let children = self.names().split_off(1);
        for _ in 0..10 {
            children.iter().rev().chain(&children).for_each(|node| self.exchange(node));
            let is_done = |node: &mut Database| {
                node.rows("SELECT FROM syncunit.neighbour WHERE waiting > held + waiting_here").is_empty()
            };
            if self.databases.values_mut().all(is_done) {
                return;
            }
        }
        panic!("the tree does not settle");
    }

    /// The nodes on which the rest of a FROM clause has rows, as a superuser sees them.
    #[track_caller]
    pub fn having(&self, rows: &str) -> Vec<String> {
        let has = |node: &String| !self[node].superuser().rows(&format!("SELECT FROM {rows}")).is_empty();
        self.names().into_iter().filter(has).collect()
    }

    /// `node: rows` for each node on which the query returns any.
    #[track_caller]
    pub fn all(&mut self, query: &str) -> Vec<String> {
        let rows = self.names().into_iter().map(|node| (self[&node].rows(query).join(" "), node));
        rows.filter(|(rows, _)| !rows.is_empty()).map(|(rows, node)| format!("{node}: {rows}")).collect()
    }
}

impl Index<&str> for Nodes {
    type Output = Database;

    fn index(&self, node: &str) -> &Database {
        &self.databases[node]
    }
}

impl IndexMut<&str> for Nodes {
    fn index_mut(&mut self, node: &str) -> &mut Database {
        self.databases.get_mut(node).unwrap()
    }
}

impl Drop for Nodes {
    fn drop(&mut self) {
        let mut admin = self.admin();
        for database in self.databases.values().filter(|_| !std::thread::panicking()) {
            admin.run(&format!("DROP DATABASE {} WITH (FORCE)", database.name));
        }
    }
}
