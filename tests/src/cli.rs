//! The command, run as a user runs it: in a folder of its own, between two databases without the extension.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use crate::{Database, Server, Sides, program, scratch};

pub struct Cli {
    pub folder: PathBuf,
    pub from: String,
    pub to: String,
}

/// How a command has ended.
#[derive(Debug)]
pub struct Ended {
    pub status: i32,
    pub output: String,
    pub messages: String,
}

/// A connection string with the password, for the database as it is reached at `server`.
pub fn url(Database { name, role, .. }: &Database, server: Server) -> String {
    format!("postgresql://{role}:{}@127.0.0.1:{}/{name}", Server::password(), server.port())
}

impl Cli {
    pub fn between(Sides { source, here }: &Sides) -> Self {
        let folder = scratch("command");
        std::fs::create_dir(&folder).unwrap();
        Self { folder, from: url(source, source.server), to: url(here, here.server) }
    }

    /// Writes a set-up in which each of the tables is an entity, and says that nothing was edited at the destination.
    pub fn with_entities(self, tables: &[&str]) -> Self {
        let entity = |name| {
            format!(
                "[[entities]]\nentity = '{name}'\nsource = 'design'\ntables = [{{ table_name = '{name}' }}]\n"
            )
        };
        self.write_set_up(&tables.iter().map(entity).collect::<String>());
        self.expect(0, "set-base * here --yes");
        self
    }

    pub fn write_set_up(&self, text: &str) {
        std::fs::write(self.folder.join("syncunit.toml"), format!("version = 1\n{text}")).unwrap();
    }

    /// `arguments` has a space between each two.
    pub fn start(&self, arguments: &str) -> Child {
        let mut command = Command::new(program());
        command.args(arguments.split(' ')).current_dir(&self.folder).env_clear();
        command.env("SYNCUNIT_FROM", &self.from).env("SYNCUNIT_TO", &self.to);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn run(&self, arguments: &str) -> Ended {
        Ended::of(self.start(arguments))
    }

    #[track_caller]
    pub fn expect(&self, status: i32, arguments: &str) -> Ended {
        let ended = self.run(arguments);
        assert_eq!(ended.status, status, "syncunit {arguments}\n{}{}", ended.output, ended.messages);
        ended
    }
}

impl Ended {
    /// A command that a signal has ended has the status -1. No command may show the password.
    pub fn of(command: Child) -> Self {
        let ended = command.wait_with_output().unwrap();
        let [output, messages] = [ended.stdout, ended.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(
            ![&output, &messages].iter().any(|text| text.contains(&Server::password())),
            "the password is shown"
        );
        Self { status: ended.status.code().unwrap_or(-1), output, messages }
    }
}
