//! One session, with results as text.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use postgres::error::DbError;
use postgres::{Client, Config, NoTls, SimpleQueryMessage};

#[derive(Clone, Copy)]
pub enum Server {
    Source,
    Destination,
    /// Another port on loopback.
    At(u16),
}

type Table = Vec<Vec<Option<String>>>;

pub struct Database {
    client: Client,
    notices: Arc<Mutex<Vec<String>>>,
    pub server: Server,
    pub name: String,
    pub role: String,
}

pub(crate) fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run this through make"))
}

impl Server {
    pub fn port(self) -> u16 {
        match self {
            Self::Source => variable("SOURCE_PORT").parse().unwrap(),
            Self::Destination => variable("PGPORT").parse().unwrap(),
            Self::At(port) => port,
        }
    }

    /// Every role has it.
    pub fn password() -> String {
        variable("PGPASSWORD")
    }

    pub fn connect(self, name: &str, role: &str) -> Database {
        self.try_connect(name, role).unwrap()
    }

    pub fn try_connect(self, name: &str, role: &str) -> Result<Database, postgres::Error> {
        let notices = Arc::<Mutex<Vec<String>>>::default();
        let heard = notices.clone();
        let client = Config::new()
            .host("127.0.0.1")
            .port(self.port())
            .dbname(name)
            .user(role)
            .password(Self::password())
            .notice_callback(move |notice| heard.lock().unwrap().push(notice.to_string()))
            .connect(NoTls)?;
        Ok(Database { client, notices, server: self, name: name.to_owned(), role: role.to_owned() })
    }
}

impl Database {
    pub fn session_as(&self, role: &str) -> Self {
        self.server.connect(&self.name, role)
    }

    pub fn superuser(&self) -> Self {
        self.session_as("postgres")
    }

    /// Another session of the same role.
    pub fn session(&self) -> Self {
        self.session_as(&self.role)
    }

    /// Says that nothing was edited here, for a test that is not about who made a difference. An entity with a
    /// `local_edits` of its own is left alone, and so is one that cannot be opened: the test's next call is to say why.
    #[track_caller]
    pub fn let_source_win(&mut self) {
        self.run(
            "DO $$ DECLARE name text; BEGIN
                 FOR name IN SELECT entity FROM syncunit.entity WHERE local_edits IS NULL AND syncunit.is_member(owner) LOOP
                     BEGIN PERFORM syncunit_set_base(name, 'here');
                     EXCEPTION WHEN OTHERS THEN IF SQLERRM !~ 'only mirrors' THEN RAISE NOTICE 'no base: %', SQLERRM; END IF; END;
                 END LOOP; END $$",
        );
    }

    /// Gives all entities this `local_edits`.
    #[track_caller]
    pub fn set_local_edits(&mut self, word: &str) {
        self.run(&format!(
            "SELECT syncunit_set_entity(entity, local_edits => '{word}') FROM syncunit.entity"
        ));
    }

    /// The server's major version.
    pub fn version(&mut self) -> u32 {
        self.value("SHOW server_version_num").parse::<u32>().unwrap() / 10_000
    }

    pub fn can_add(&mut self, extension: &str) -> bool {
        self.has(extension, &format!("pg_available_extensions WHERE name = '{extension}'"))
    }

    /// Whether the server's build has something, which `rows` show. They are what follows FROM.
    pub fn has(&mut self, what: &str, rows: &str) -> bool {
        let is_there = !self.rows(&format!("SELECT FROM {rows} LIMIT 1")).is_empty();
        if !is_there {
            crate::skip(&format!("{what}, which this PostgreSQL {} lacks", self.version()));
        }
        is_there
    }

    /// Until another session of the database meets the condition. It takes a superuser to see them all.
    #[track_caller]
    pub fn wait_for(&mut self, condition: &str) {
        crate::eventually(condition, || self.others(condition) > 0);
    }

    pub fn others(&mut self, condition: &str) -> usize {
        let others =
            "datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'";
        self.table(&format!("SELECT FROM pg_stat_activity WHERE {others} AND {condition}")).len()
    }

    /// The backend's anonymous pages in MB, read when the result is called.
    pub fn memory_gauge(&mut self) -> impl Fn() -> f64 + use<> {
        let status = format!("/proc/{}/status", self.value("SELECT pg_backend_pid()"));
        move || {
            let status = std::fs::read_to_string(&status).unwrap();
            let line = status.lines().find(|line| line.starts_with("RssAnon:")).unwrap();
            line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
        }
    }

    pub fn try_table(&mut self, sql: &str) -> Result<Table, Box<DbError>> {
        self.attempt(sql).map_err(|error| match error.as_db_error() {
            Some(error) => Box::new(error.clone()),
            None => panic!("{sql}\nlost the connection: {error}"),
        })
    }

    /// For where the connection may be lost.
    pub fn attempt(&mut self, sql: &str) -> Result<Table, postgres::Error> {
        let mut messages = Vec::new();
        for statement in if crate::is_command() && sql.contains("SELECT") && sql.contains(" syncunit_") {
            crate::bridge::statements(sql)
        } else {
            vec![sql]
        } {
            messages.extend(self.client.simple_query(statement)?);
        }
        let rows = messages.into_iter().filter_map(|message| match message {
            SimpleQueryMessage::Row(row) => {
                Some((0..row.len()).map(|i| row.get(i).map(str::to_owned)).collect())
            }
            _ => None,
        });
        Ok(rows.collect())
    }

    #[track_caller]
    pub fn table(&mut self, sql: &str) -> Table {
        match self.try_table(sql) {
            Ok(rows) => rows,
            Err(error) => panic!("{sql:.2000}\n{error}\n{:.2000}", error.where_().unwrap_or_default()),
        }
    }

    #[track_caller]
    pub fn run(&mut self, sql: &str) {
        self.table(sql);
    }

    /// As `psql -At` prints them.
    #[track_caller]
    pub fn rows(&mut self, sql: &str) -> Vec<String> {
        let line = |row: Vec<Option<String>>| {
            row.into_iter().map(Option::unwrap_or_default).collect::<Vec<_>>().join("|")
        };
        self.table(sql).into_iter().map(line).collect()
    }

    #[track_caller]
    pub fn value(&mut self, sql: &str) -> String {
        let mut rows = self.rows(sql);
        assert_eq!(rows.len(), 1, "{sql}");
        rows.remove(0)
    }

    /// Asserts that the statement fails with this SQLSTATE and a hint, and that its report holds `text`.
    #[track_caller]
    pub fn fails(&mut self, sql: &str, state: &str, text: &str) -> DbError {
        let Err(error) = self.try_table(sql) else { panic!("{sql}\nsucceeded") };
        assert_eq!(error.code().code(), state, "{error}");
        assert!(error.to_string().contains(text), "no {text:?} in {error}");
        assert!(error.hint().is_some(), "no hint in {error}");
        *error
    }

    /// The notices and warnings since the last call.
    pub fn heard(&mut self) -> String {
        std::mem::take(&mut *self.notices.lock().unwrap()).join("\n")
    }

    /// Runs a query for one value in a new session of this role. It also returns how many statements syncunit has had
    /// this server's executor run for it, as `auto_explain` reports them.
    pub fn count_statements(&self, sql: &str) -> (String, usize) {
        let mut session = self.superuser();
        session.run(&format!(
            "LOAD 'auto_explain'; SET auto_explain.log_min_duration = 0; SET auto_explain.log_nested_statements = on;
             SET auto_explain.log_level = notice; SET ROLE {}",
            self.name
        ));
        (session.value(sql), session.heard().matches("Query Text: /* syncunit */").count())
    }

    #[track_caller]
    pub fn psql(&self, variables: &[(&str, u32)], script: &str) {
        let mut psql = Command::new("psql")
            .args(["-X", "-q", "-v", "ON_ERROR_STOP=1", "-d", &self.name, "-U", &self.role])
            .args(["-p", &self.server.port().to_string()])
            .args(variables.iter().map(|(name, value)| format!("--set={name}={value}")))
            .env("PGCLIENTENCODING", "UTF8")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        // If psql stops early, its status tells.
        drop(psql.stdin.take().unwrap().write_all(script.as_bytes()));
        assert!(psql.wait().unwrap().success(), "psql failed on\n{script:.4000}");
    }
}
