//! The command's verbs and options. Their comments are its help.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, Resettable};
use clap::{Args, Parser, Subcommand, ValueEnum};
use engine::words::{BaseSide, Method, OnBlocked, OnStale, Pull, Settlement, Word};
use serde::Serialize;

const EXAMPLES: &str = "\
Examples:
  syncunit verify --from $STAGING --to $PROD    which tables differ? Reads only.
  syncunit init --from $STAGING --to $PROD      write syncunit.toml
  syncunit compare                              list what differs, as units
  syncunit diff product:Dune                    see one unit's values
  syncunit apply product:Dune                   show the plan, ask, and apply
  syncunit undo 12                              take apply 12 back

Exit status: 0 for done or equal, 1 for differences or something left out, 2 for an error.";

/// Whether a text looks like a connection string, which no error may quote.
pub fn may_hold_a_password(text: &str) -> bool {
    text.contains("://") || text.contains("password=")
}

fn entity(text: &str) -> Result<String, &'static str> {
    if may_hold_a_password(text) { Err("pass it with --from or --to") } else { Ok(text.to_owned()) }
}

fn words<W: Word>() -> PossibleValuesParser {
    PossibleValuesParser::new(W::ALL.iter().map(|value| value.word()))
}

/// Compares two PostgreSQL databases, and applies the changes that you pick.
#[derive(Parser)]
#[command(name = "syncunit", version, after_help = EXAMPLES, arg_required_else_help = true)]
pub struct Options {
    #[command(flatten)]
    pub common: Common,
    #[command(subcommand)]
    pub verb: Verb,
}

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Common {
    /// The source, which is only read: a database as psql takes it, or a folder of files
    #[arg(long, global = true, env = "SYNCUNIT_FROM", hide_env_values = true, value_name = "URL|DIR")]
    pub from: Option<String>,
    /// The destination, as psql takes it
    #[arg(long, global = true, env = "SYNCUNIT_TO", hide_env_values = true, value_name = "URL")]
    pub to: Option<String>,
    /// The source's name in the set-up, if that has several
    #[arg(long, global = true, value_name = "NAME")]
    pub source: Option<String>,
    /// The set-up [default: syncunit.toml]
    #[arg(long, global = true, env = "SYNCUNIT_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Sum the tables on this many further connections to each server, in the same snapshot
    #[arg(long, short, global = true, default_value_t = 1, value_name = "COUNT", value_parser = clap::value_parser!(u8).range(1..=64))]
    pub jobs: u8,
    /// Print the rows as a JSON array, and each message as a line of JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Write without asking
    #[arg(long, short, global = true)]
    pub yes: bool,
}

#[derive(Subcommand)]
pub enum Verb {
    /// Say for each table whether it equals its source
    #[command(
        after_help = "Without a syncunit.toml it looks at each table of the schema, and writes nothing.\n\nExample:\n  syncunit verify --from $STAGING --to $PROD --ignore updated_at"
    )]
    Verify(Verify),
    /// Write syncunit.toml, with a set-up that is suggested by the two databases
    #[command(after_help = "Example:\n  syncunit init --from $STAGING --to $PROD")]
    Init {
        /// The schema whose tables are meant
        #[arg(long, default_value = "public")]
        schema: String,
        /// Only this table. May be given several times
        #[arg(long = "table", value_name = "TABLE")]
        tables: Option<Vec<String>>,
        /// Make this folder the source, which syncunit dump then fills from --from
        #[arg(long, value_name = "DIR")]
        folder: Option<PathBuf>,
    },
    /// Write a database's rows to a folder, as a YAML file for each instance
    #[command(after_help = "Example:\n  syncunit dump data --from $STAGING")]
    Dump {
        /// [default: the set-up's folder]
        #[arg(value_name = "DIR")]
        folder: Option<PathBuf>,
        /// A name, a list with commas or a pattern [default: all]
        #[arg(long, value_parser = entity)]
        entity: Option<String>,
    },
    /// Look for problems in the set-up
    Check {
        /// A name, a list or a pattern [default: all]
        #[arg(value_parser = entity)]
        entity: Option<String>,
    },
    /// Say who made the differences that there are now
    #[command(
        after_help = "Examples:\n  syncunit set-base '*' here     nothing was edited at the destination\n  syncunit set-base '*' clone    the source was just cloned from it"
    )]
    SetBase {
        /// A name, a list or a pattern
        #[arg(value_parser = entity)]
        entity: String,
        #[arg(value_parser = words::<BaseSide>())]
        side: String,
    },
    /// Find the differences, and store them as a run of units
    #[command(
        after_help = "Examples:\n  syncunit compare\n  syncunit compare product --keys '[{\"id\": 7}]'"
    )]
    Compare(Compare),
    /// Show the old and new values of units
    #[command(after_help = "Example:\n  syncunit diff product:Dune 14")]
    Diff {
        #[command(flatten)]
        units: UnitNames,
        /// What a unit brings along of the units that it requires
        #[arg(long, value_parser = words::<Pull>())]
        pull: Option<String>,
    },
    /// Show what an apply would write, and in which order
    #[command(
        after_help = "Without units it compares, stores nothing, and shows all that can be applied.\n\nExamples:\n  syncunit plan product:Dune\n  syncunit plan --from data --format markdown >comment.md",
        mut_arg("names", |names| names.required_unless_present(Resettable::Reset))
    )]
    Plan {
        #[command(flatten)]
        pick: Pick,
        /// Apply and roll back, to show what triggers would do
        #[arg(long)]
        rehearse: bool,
        /// Markdown is for a comment on a pull request
        #[arg(long, value_enum, conflicts_with_all = ["rehearse", "json", "on_blocked", "except_changes"])]
        format: Option<PlanFormat>,
    },
    /// Print the SQL that applies units, for someone else to run
    Script {
        #[command(flatten)]
        pick: Pick,
        /// Print the script that makes the source equal the destination
        #[arg(long)]
        reverse: bool,
    },
    /// Print a run as an HTML page
    #[command(after_help = "Example:\n  syncunit report >release.html")]
    Report {
        /// [default: the last run]
        run: Option<i64>,
    },
    /// Decide the conflicts of units
    #[command(after_help = "Example:\n  syncunit settle product:Dune --keep there --column price")]
    Settle {
        #[command(flatten)]
        units: UnitNames,
        /// Whose value stays: the destination's, the source's, or both rows if they only share an id
        #[arg(long, value_parser = words::<Settlement>())]
        keep: String,
        /// Only this column. May be given several times
        #[arg(long = "column", value_name = "COLUMN")]
        columns: Option<Vec<String>>,
        /// Only in the row of this change. May be given several times
        #[arg(long = "change", value_name = "ID", requires = "columns")]
        changes: Option<Vec<i64>>,
    },
    /// Say yes to units, for another role to apply
    #[command(after_help = "Example:\n  syncunit approve product:Dune --comment 'Prices checked'")]
    Approve {
        #[command(flatten)]
        units: UnitNames,
        #[arg(long, short = 'm', value_name = "TEXT")]
        comment: Option<String>,
    },
    /// Write units to the destination, all or nothing
    #[command(
        after_help = "Examples:\n  syncunit apply product:Dune\n  syncunit apply --all --on-blocked skip --yes\n  syncunit apply --plan $ID --yes",
        mut_arg("names", |names| names.required_unless_present("plan"))
    )]
    Apply {
        #[command(flatten)]
        pick: Pick,
        /// What to do with a unit whose rows were written since the compare
        #[arg(long, value_parser = words::<OnStale>())]
        on_stale: Option<String>,
        /// Compare, and apply all that can be, but only if that is the plan with this id
        #[arg(long, value_name = "ID", conflicts_with_all = ["names", "all", "pull", "on_blocked", "on_stale", "except_changes", "max_deletes"])]
        plan: Option<String>,
        /// The most rows that the units may delete [default with --yes, for all units of a folder: 0]
        #[arg(long, value_name = "COUNT")]
        max_deletes: Option<u64>,
        /// A note for the audit trail
        #[arg(long, short = 'm', value_name = "TEXT")]
        comment: Option<String>,
    },
    /// Take an apply back
    Undo(Undo),
    /// Compare, and apply all that is ready, without asking
    #[command(
        after_help = "Examples:\n  syncunit sync product --every 30s\n  syncunit sync --bulk --no-undo --pause 1s"
    )]
    Sync(Sync),
    /// List the applies, the newest first
    Log {
        /// How many
        #[arg(long, short = 'n', default_value_t = 20)]
        limit: u32,
    },
    /// Show a screen in the browser, on which people review, approve and apply without SQL
    #[command(
        after_help = "Examples:\n  syncunit serve\n  syncunit serve --listen 0.0.0.0:443 --url https://release.example.com --tls-cert cert.pem --tls-key key.pem"
    )]
    Serve(Serve),
    /// Write units to a bundle, which is a release that another database can import
    #[command(after_help = "Example:\n  syncunit export product:Dune --output dune.bundle")]
    Export {
        #[command(flatten)]
        units: UnitNames,
        #[arg(long, short, value_name = "FILE")]
        output: PathBuf,
    },
    /// Compare the destination with a bundle, and store that as a run
    Import { bundle: PathBuf },
    /// Remove an entity with its base and runs, or all of syncunit's tables. Your own tables stay
    Remove {
        #[arg(required_unless_present = "all", value_parser = entity)]
        entity: Option<String>,
        /// Remove all of syncunit's tables
        #[arg(long, conflicts_with = "entity")]
        all: bool,
    },
    /// Call any function of the reference, without asking, and print its rows as JSON
    #[command(after_help = "Example:\n  syncunit call pin '{\"run_id\": 4}'")]
    Call {
        function: String,
        /// A JSON object, or - to read one from standard input
        #[arg(default_value = "{}")]
        arguments: String,
    },
    /// Print the script that completes this command in a shell
    #[command(after_help = "Example:\n  source <(syncunit completions bash)")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum PlanFormat {
    Table,
    Markdown,
}

#[derive(Args)]
pub struct UnitNames {
    /// A unit's id, ENTITY:LABEL, ENTITY:KEY or 'ENTITY:*'
    #[arg(value_name = "UNIT", required_unless_present = "all")]
    pub names: Vec<String>,
    /// All units of the last run that are not kept or, except in an export, applied
    #[arg(long, conflicts_with = "names")]
    pub all: bool,
}

impl UnitNames {
    pub fn is_empty(&self) -> bool {
        self.names.is_empty() && !self.all
    }

    /// Whether any unit is meant without being named.
    pub fn has_wildcard(&self) -> bool {
        self.all || self.names.iter().any(|name| name.ends_with(":*"))
    }
}

#[derive(Args, Serialize)]
pub struct Pick {
    #[command(flatten)]
    #[serde(skip)]
    pub units: UnitNames,
    /// What a unit brings along of the units that it requires
    #[arg(long, value_parser = words::<Pull>())]
    pub pull: Option<String>,
    /// What to do with a unit that is blocked
    #[arg(long, value_parser = words::<OnBlocked>())]
    pub on_blocked: Option<String>,
    /// The ids of changes to leave out
    #[arg(long, value_delimiter = ',', value_name = "IDS")]
    pub except_changes: Option<Vec<i64>>,
}

#[derive(Args, Serialize)]
pub struct Verify {
    /// With a set-up: a name, a list or a pattern [default: all]
    #[arg(value_parser = entity)]
    pub entity: Option<String>,
    /// Look at this schema's tables and not at the set-up. May be given several times [default: public]
    #[arg(long = "schema", value_name = "SCHEMA", conflicts_with = "entity")]
    #[serde(skip)]
    pub schemas: Vec<String>,
    /// Look at this table and not at the set-up. May be given several times
    #[arg(long = "table", value_name = "TABLE", conflicts_with_all = ["entity", "schemas"])]
    #[serde(skip)]
    pub tables: Vec<String>,
    /// Without a set-up: columns that are not compared
    #[arg(long, value_delimiter = ',', value_name = "COLUMNS", conflicts_with = "entity")]
    #[serde(skip)]
    pub ignore: Vec<String>,
    /// The schema of the source's tables, if it is another
    #[arg(long, value_name = "SCHEMA")]
    pub source_schema: Option<String>,
    #[arg(long, value_parser = words::<Method>())]
    pub method: Option<String>,
    /// How many keys of differing rows to show for each table
    #[arg(long, default_value_t = 10, value_name = "COUNT")]
    pub max_keys: i32,
    /// Wait this long, and look at the differing rows again
    #[arg(long, value_name = "INTERVAL")]
    pub recheck: Option<String>,
}

#[derive(Args, Serialize)]
pub struct Compare {
    /// A name, a list or a pattern [default: all]
    #[arg(value_parser = entity)]
    pub entity: Option<String>,
    /// Only these instances, as a JSON array of keys
    #[arg(long, value_name = "JSON")]
    pub keys: Option<String>,
    #[arg(long, value_parser = words::<Method>())]
    pub method: Option<String>,
    /// The schema of the source's tables, if it is another
    #[arg(long, value_name = "SCHEMA")]
    pub source_schema: Option<String>,
}

#[derive(Args, Serialize)]
pub struct Undo {
    /// As syncunit log shows it
    #[arg(value_name = "APPLY")]
    pub apply_id: i64,
    /// What to do with a unit that is blocked
    #[arg(long, value_parser = words::<OnBlocked>())]
    pub on_blocked: Option<String>,
    /// What to do with a unit whose rows were written since the apply
    #[arg(long, value_parser = words::<OnStale>())]
    pub on_stale: Option<String>,
}

#[derive(Args)]
pub struct Sync {
    /// A name, a list or a pattern [default: all]
    #[arg(value_parser = entity)]
    pub entity: Option<String>,
    /// The most rows that an entity may lose, in place of the guard's own limits
    #[arg(long, value_name = "COUNT")]
    pub max_deletes: Option<i64>,
    /// Keep nothing for an undo
    #[arg(long)]
    pub no_undo: bool,
    /// Commit in portions of whole instances, for a first load or a migration. After a stop, run it again
    #[arg(long)]
    pub bulk: bool,
    /// How many rows a portion has; implies --bulk [default: 50000]
    #[arg(long, value_name = "ROWS", value_parser = clap::value_parser!(i64).range(1..))]
    pub commit_every: Option<i64>,
    /// Rest this long between two portions, such as 500ms; implies --bulk
    #[arg(long, value_parser = humantime::parse_duration)]
    pub pause: Option<Duration>,
    /// Go on until stopped, with this pause between two syncs, such as 30s or 5min
    #[arg(long, value_parser = humantime::parse_duration, value_name = "PAUSE")]
    pub every: Option<Duration>,
}

#[derive(Args)]
pub struct Serve {
    /// The address to listen on. Any but loopback needs --url, and TLS or --proxy
    #[arg(long, default_value = "127.0.0.1:8432", value_name = "IP:PORT")]
    pub listen: SocketAddr,
    /// The address that people type, such as https://release.example.com
    #[arg(long)]
    pub url: Option<String>,
    /// The certificate chain for TLS, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// Its private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
    /// The address of a proxy that does the TLS. Nobody else is then answered. May be given several times
    #[arg(long, value_name = "IP", requires = "url")]
    pub proxy: Vec<IpAddr>,
    /// The screen starts itself with this for each task.
    #[arg(long, hide = true)]
    pub runner: bool,
}
