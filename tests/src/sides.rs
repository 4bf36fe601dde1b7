//! A fresh database on each server, owned by an ordinary role, with the foreign server `design`.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::{Database, Server, bridge, is_command};

const HERE: &str = "CREATE EXTENSION IF NOT EXISTS syncunit CASCADE";
const AT_SOURCE: &str =
    "CREATE SCHEMA IF NOT EXISTS tools; CREATE EXTENSION IF NOT EXISTS syncunit SCHEMA tools CASCADE";

/// Installing the extension takes longer than many a test. Each shared server has one template that holds it.
fn template(admin: &mut Database, options: &str, installs: &str) -> String {
    static MADE: [OnceLock<String>; 2] = [const { OnceLock::new() }; 2];
    let place = match (admin.server, options, installs) {
        _ if is_command() => return "template0".to_owned(),
        (Server::Source, "", AT_SOURCE) if admin.version() >= 14 => 0,
        (Server::Destination, "", HERE) => 1,
        _ => return "template0".to_owned(),
    };
    let make = || {
        let name = format!("template_{}", std::process::id());
        admin.run(&format!("CREATE DATABASE {name} TEMPLATE template0"));
        admin.server.connect(&name, "postgres").run(installs);
        name
    };
    MADE[place].get_or_init(make).clone()
}

pub struct Sides {
    pub source: Database,
    pub here: Database,
}

impl Sides {
    pub fn new(schema: &str) -> Self {
        let mut sides = Self::with_options("", "");
        sides.both(schema);
        sides
    }

    /// Takes options of `CREATE DATABASE`. Both sides get the extension, so that every method can be tried.
    pub fn with_options(source: &str, destination: &str) -> Self {
        let sides =
            Self::create([(Server::Source, source, AT_SOURCE), (Server::Destination, destination, HERE)]);
        sides.install_at_source();
        sides
    }

    /// Unless it is a PostgreSQL 13.
    pub fn install_at_source(&self) {
        let mut source = self.source.superuser();
        if is_command() {
            source.run("CREATE SCHEMA IF NOT EXISTS tools");
        } else if source.version() >= 14 {
            source.run(&format!("{AT_SOURCE}; SELECT tools.syncunit_grant('{}', 'read')", self.source.role));
        }
    }

    /// Empty databases on any two servers, with nothing installed at the source.
    pub fn between(source: Server, destination: Server) -> Self {
        Self::create([(source, "", ""), (destination, "", HERE)])
    }

    /// Empty databases with nothing installed in either.
    pub fn without_extension(source: Server, destination: Server) -> Self {
        Self::without_extension_as([(source, ""), (destination, "")])
    }

    /// Each server comes with options of `CREATE DATABASE`.
    pub fn without_extension_as(servers: [(Server, &str); 2]) -> Self {
        Self::databases(servers.map(|(server, options)| (server, options, "")))
    }

    /// One more empty destination for the same source.
    pub fn another(&self) -> Self {
        self.reading(&self.source)
    }

    /// An empty destination whose source is this one's destination.
    pub fn below(&self) -> Self {
        self.reading(&self.here)
    }

    fn reading(&self, source: &Database) -> Self {
        let mut other = Self::between(self.source.server, self.here.server);
        let name = &source.name;
        other.reach_source_at(source.server);
        other.here.superuser().run(&format!("ALTER SERVER design OPTIONS (SET dbname '{name}')"));
        other
            .here
            .run(&format!("ALTER USER MAPPING FOR CURRENT_USER SERVER design OPTIONS (SET user '{name}')"));
        other
    }

    /// Each server comes with the options of its database, and what that may have installed already.
    fn databases(servers: [(Server, &str, &'static str); 2]) -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let name = format!("test_{}_{}", std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed));
        let password = Server::password();
        let [source, here] = servers.map(|(server, options, installs)| {
            let mut admin = server.connect("postgres", "postgres");
            let stored = std::env::var("QUICK_PASSWORD").unwrap_or(password.clone());
            admin.run(&format!("CREATE ROLE {name} LOGIN PASSWORD '{stored}'"));
            let template = template(&mut admin, options, installs);
            admin.run(&format!("CREATE DATABASE {name} OWNER {name} TEMPLATE {template} {options}"));
            server.connect(&name, &name)
        });
        Self { source, here }
    }

    /// `databases`, with the destination's functions and its foreign server.
    fn create(servers: [(Server, &str, &'static str); 2]) -> Self {
        let mut sides = Self::databases(servers);
        let (name, password) = (sides.here.name.clone(), Server::password());
        let installs = if is_command() { bridge::script() } else { HERE.to_owned() };
        sides.here.superuser().run(&format!(
            "{installs};
             CREATE SERVER design FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '{}', dbname '{name}');
             GRANT USAGE ON FOREIGN SERVER design TO {name};
             SELECT syncunit_grant('{name}')",
            sides.source.server.port()
        ));
        sides.here.run(&format!("CREATE USER MAPPING FOR CURRENT_USER SERVER design OPTIONS (user '{name}', password '{password}')"));
        if is_command() {
            // Its first call makes its tables.
            sides.here.run("SELECT syncunit_purge()");
        }
        sides
    }

    /// The forms example, registered, with production tables and the source's tables in schema `remote`.
    pub fn forms(forms: u32) -> Self {
        Self::between(Server::Source, Server::Destination).with_forms(forms)
    }

    /// The forms example with its production tables, and no set-up.
    pub fn with_forms_alone(self, forms: u32) -> Self {
        let mut sides = self;
        sides.both(include_str!("../../examples/forms/schema.sql"));
        // Checking its foreign keys would take most of the benchmark's time.
        let fill =
            concat!("SET session_replication_role = replica;", include_str!("../../examples/forms/fill.sql"));
        std::thread::scope(|scope| {
            for side in [&mut sides.source, &mut sides.here] {
                scope.spawn(move || side.superuser().psql(&[("forms", forms)], fill));
            }
        });
        sides.here.run(include_str!("../../examples/forms/production.sql"));
        sides
    }

    pub fn with_forms(self, forms: u32) -> Self {
        let mut sides = self.with_forms_alone(forms);
        sides.here.run(
            "SELECT syncunit_add_entity('form', source => 'design', label => 'name');
             SELECT syncunit_add_entity('product', source => 'design', label => 'name');
             CREATE SCHEMA remote;
             IMPORT FOREIGN SCHEMA public FROM SERVER design INTO remote",
        );
        sides
    }

    #[track_caller]
    pub fn both(&mut self, sql: &str) {
        self.source.run(sql);
        self.here.run(sql);
    }

    /// Points the foreign server at a proxy, a pooler or a standby.
    pub fn reach_source_at(&self, server: Server) {
        self.here.superuser().run(&format!("ALTER SERVER design OPTIONS (SET port '{}')", server.port()));
    }

    /// Whether both servers have it. Those of Debian are given all that the tests use.
    pub fn can_add(&mut self, extension: &str) -> bool {
        [&mut self.source, &mut self.here].into_iter().all(|side| side.can_add(extension))
    }

    pub fn have_icu() -> bool {
        [Server::Source, Server::Destination].into_iter().all(|server| {
            server.connect("postgres", "postgres").has("ICU", "pg_collation WHERE collname = 'und-x-icu'")
        })
    }

    pub fn add_extension(&self, name: &str) {
        for side in [&self.source, &self.here] {
            side.superuser().run(&format!("CREATE EXTENSION {name}"));
        }
    }

    /// Another ordinary role at the destination.
    pub fn new_role(&self, suffix: &str) -> Database {
        let role = format!("{}_{suffix}", self.here.role);
        self.here.superuser().run(&format!("CREATE ROLE {role} LOGIN PASSWORD '{}'", Server::password()));
        self.here.session_as(&role)
    }

    #[track_caller]
    pub fn register_all(&mut self) {
        self.here.run("SELECT syncunit_add_schema('public', source => 'design')");
    }

    #[track_caller]
    pub fn let_source_win(&mut self) {
        self.here.let_source_win();
    }

    /// Compares everything so that the source wins, and returns the units as an argument.
    #[track_caller]
    pub fn compare(&mut self) -> String {
        self.let_source_win();
        format!(
            "'{}'::bigint[]",
            self.here.value("SELECT coalesce(array_agg(unit_id), '{}') FROM syncunit_compare()")
        )
    }

    /// Syncs everything so that the source wins, which must leave nothing out.
    #[track_caller]
    pub fn sync(&mut self) {
        self.let_source_win();
        assert_eq!(
            self.here.rows(
                "SELECT entity, skipped, error FROM syncunit_sync('*') WHERE skipped > 0 OR error IS NOT NULL"
            ),
            [""; 0]
        );
    }

    /// `table op key status` of each change of the last run, with the key's values alone.
    pub fn changes(&mut self) -> Vec<String> {
        self.here.rows(
            "SELECT concat_ws(' ', table_name, op, (SELECT string_agg(value, ',') FROM jsonb_each_text(key)), nullif(status, 'ready'))
             FROM syncunit.change WHERE run_id = (SELECT syncunit_last_run()) ORDER BY table_name::text, change_id",
        )
    }

    /// Compares, and applies all of it. The next compare must be empty, and the oracle must agree.
    /// First the same is asked of the script, and rolled back.
    #[track_caller]
    pub fn converge(&mut self) {
        self.assert_methods_agree();
        let units = self.compare();
        let script = self.here.rows(&format!("SELECT * FROM syncunit_script({units})"));
        if let Some((_commit, statements)) = script.split_last() {
            // Sequences do not roll back, and it is the apply that must move them.
            let statements =
                statements.iter().filter(|statement| !statement.starts_with("SELECT pg_catalog.setval"));
            self.here.run(&statements.map(String::as_str).collect::<String>());
            self.assert_equal();
            self.here.run("ROLLBACK");
        }
        self.here.run(&format!("SELECT syncunit_apply({units})"));
        self.assert_in_sync();
        self.assert_methods_agree();
    }

    /// The methods that the source allows find the same rows. A verify uses up no ids.
    #[track_caller]
    pub fn assert_methods_agree(&mut self) {
        let mut found = |method: &str| {
            self.here.rows(&format!(
        "SELECT table_name, status, rows, inserts, updates, deletes, md5(keys::text), error FROM syncunit_verify(method => '{method}', max_keys => 1000)"))
        };
        let merged = found("merge");
        assert_eq!(found("checksum"), merged);
        let sketched = found("sketch");
        assert!(
            sketched == merged || sketched.iter().all(|table| table.contains("is not installed")),
            "{sketched:?}\n{merged:?}"
        );
    }

    /// A compare of everything fails in this way, by every method.
    #[track_caller]
    pub fn refuses(&mut self, state: &str, text: &str) {
        let can_sketch = self.source.version() >= 14;
        for method in ["merge", "checksum"].into_iter().chain(can_sketch.then_some("sketch")) {
            self.here.fails(&format!("SELECT syncunit_compare(method => '{method}')"), state, text);
        }
    }

    /// By every method, a compare of everything blocks a unit with this in its reason.
    #[track_caller]
    pub fn blocks(&mut self, text: &str) {
        let can_sketch = self.source.version() >= 14;
        for method in ["merge", "checksum"].into_iter().chain(can_sketch.then_some("sketch")) {
            let reasons = self.here.rows(&format!(
                "SELECT reason FROM syncunit_compare(method => '{method}') WHERE status = 'blocked'"
            ));
            assert!(
                reasons.iter().any(|reason| reason.contains(text)),
                "no {text:?} in {reasons:?} by {method}"
            );
        }
    }

    #[track_caller]
    pub fn assert_in_sync(&mut self) {
        assert_eq!(self.here.rows("SELECT entity, key, change, reason FROM syncunit_compare()"), [""; 0]);
        self.assert_equal();
    }

    /// The oracle: each registered table has the same bag of rows on both sides, as text, in the
    /// columns that both have and that are not ignored. It takes nothing but names from syncunit.
    #[track_caller]
    pub fn assert_equal(&mut self) {
        let queries = self.here.rows(
            "SELECT format('SELECT md5(convert_to(ROW(%s)::text, ''UTF8'')), left(ROW(%1$s)::text, 200) FROM %s ORDER BY 1',
                           string_agg(quote_ident(attname) || CASE atttypid WHEN 'xml'::regtype THEN '::text' ELSE '' END, ', '), table_name)
             FROM syncunit.entity_table JOIN pg_attribute ON attrelid = table_name
             WHERE attnum > 0 AND NOT attisdropped AND attname <> ALL (ignore) GROUP BY table_name",
        );
        let settings =
            "SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'postgres';
                        SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex';";
        for query in queries {
            let [theirs, ours] =
                [&mut self.source, &mut self.here].map(|side| side.rows(&format!("{settings} {query}")));
            let first = theirs.iter().zip(&ours).find(|(a, b)| a != b);
            assert!(
                theirs == ours,
                "{query}\n{} rows there, {} here; first difference: {first:?}",
                theirs.len(),
                ours.len()
            );
        }
    }
}

impl Drop for Sides {
    fn drop(&mut self) {
        // A test's own server goes as a whole.
        let shared = [self.source.server, self.here.server]
            .into_iter()
            .filter(|server| !matches!(server, Server::At(_)));
        for server in shared.filter(|_| !std::thread::panicking()) {
            server
                .connect("postgres", "postgres")
                .run(&format!("DROP DATABASE {} WITH (FORCE)", self.here.name));
        }
    }
}
