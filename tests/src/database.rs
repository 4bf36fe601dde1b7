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
}

pub struct Database {
    client: Client,
    notices: Arc<Mutex<Vec<String>>>,
    pub server: Server,
    pub name: String,
    pub role: String,
}

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run this through make"))
}

impl Server {
    pub fn port(self) -> u16 {
        variable(match self {
            Self::Source => "SOURCE_PORT",
            Self::Destination => "PGPORT",
        })
        .parse()
        .unwrap()
    }

    /// Every role has it.
    pub fn password() -> String {
        variable("PGPASSWORD")
    }

    pub fn connect(self, name: &str, role: &str) -> Database {
        let notices = Arc::<Mutex<Vec<String>>>::default();
        let heard = notices.clone();
        let client = Config::new()
            .host("127.0.0.1")
            .port(self.port())
            .dbname(name)
            .user(role)
            .password(Self::password())
            .notice_callback(move |notice| heard.lock().unwrap().push(notice.to_string()))
            .connect(NoTls)
            .unwrap();
        Database { client, notices, server: self, name: name.to_owned(), role: role.to_owned() }
    }
}

impl Database {
    pub fn session_as(&self, role: &str) -> Self {
        self.server.connect(&self.name, role)
    }

    pub fn superuser(&self) -> Self {
        self.session_as("postgres")
    }

    pub fn try_table(&mut self, sql: &str) -> Result<Vec<Vec<Option<String>>>, Box<DbError>> {
        let messages = self.client.simple_query(sql).map_err(|error| match error.as_db_error() {
            Some(error) => Box::new(error.clone()),
            None => panic!("{sql}\nlost the connection: {error}"),
        })?;
        let rows = messages.into_iter().filter_map(|message| match message {
            SimpleQueryMessage::Row(row) => {
                Some((0..row.len()).map(|i| row.get(i).map(str::to_owned)).collect())
            }
            _ => None,
        });
        Ok(rows.collect())
    }

    #[track_caller]
    pub fn table(&mut self, sql: &str) -> Vec<Vec<Option<String>>> {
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
