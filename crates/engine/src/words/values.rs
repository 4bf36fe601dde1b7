//! Option values, operations and phases.

use itertools::Itertools;

use super::meant;
use crate::error::{Error, Result};
use crate::sql::{Fragment, Sql};

pub trait Word: Copy + 'static {
    const ARGUMENT: &'static str;
    /// The default comes first.
    const ALL: &'static [Self];

    fn word(self) -> &'static str;

    fn parse(text: Option<&str>) -> Result<Self> {
        let Some(text) = text else { return Ok(Self::ALL[0]) };
        let words = || Self::ALL.iter().map(|value| value.word());
        let word = meant(text, words()).map_err(|miss| {
            let hint = format!("{} Use one of: {}.", miss.hint(String::new), words().join(", "));
            Error::invalid(format!("invalid value for {}: \"{text}\"", Self::ARGUMENT))
                .hint(hint.trim_start())
        })?;
        Ok(*Self::ALL.iter().find(|value| value.word() == word).expect("it is one of them"))
    }
}

macro_rules! words {
    ($($name:ident($argument:literal) { $($value:ident = $word:literal),* })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
        pub enum $name { $(#[serde(rename = $word)] $value),* }

        impl Word for $name {
            const ARGUMENT: &'static str = $argument;
            const ALL: &'static [Self] = &[$(Self::$value),*];

            fn word(self) -> &'static str {
                match self { $(Self::$value => $word),* }
            }
        }

        /// A file that someone has typed may spell it as freely as an argument may.
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                Self::parse(Some(&String::deserialize(deserializer)?)).map_err(|error| {
                    serde::de::Error::custom(format!("{}. {}", error.message, error.hint.as_deref().unwrap_or_default()))
                })
            }
        }

        impl Fragment for $name {
            fn add_to(&self, sql: &mut Sql) {
                sql!("'{word}'::pg_catalog.text", word = self.word()).add_to(sql);
            }
        }
    )*};
}

words! {
    Method("method") { Auto = "auto", Merge = "merge", Checksum = "checksum", Sketch = "sketch", Version = "version", Log = "log" }
    Via("via") { Trigger = "trigger", Wal = "wal", Condensed = "condensed" }
    Target("target") { Copy = "copy", PointInTime = "point_in_time", History = "history", Condensed = "condensed" }
    LocalEdits("local_edits") { Keep = "keep", Warn = "warn", Block = "block", Ignore = "ignore" }
    Phase("phase") {
        Wait = "wait", Connect = "connect", Stage = "stage", Find = "find", Merge = "merge", Base = "base", Graph = "graph", Store = "store",
        Load = "load", Fetch = "fetch", Lock = "lock", Check = "check", Write = "write", ReadBack = "read_back", Record = "record"
    }
    Pull("pull") { Rows = "rows", Entities = "entities" }
    OnBlocked("on_blocked") { Error = "error", Skip = "skip", Partial = "partial", Cascade = "cascade" }
    OnStale("on_stale") { Error = "error", Skip = "skip", Overwrite = "overwrite" }
    Warnings("warnings") { Report = "report", Enforce = "enforce", Ignore = "ignore" }
    Access("access") { Operate = "operate", Read = "read", Approve = "approve", Source = "source", None = "none" }
    Format("format") { Dot = "dot", Mermaid = "mermaid" }
    Status("status") { Ready = "ready", Warning = "warning", Blocked = "blocked", Kept = "kept", Partial = "partial", Applied = "applied" }
    Op("op") { Insert = "insert", Update = "update", Delete = "delete" }
    OnCollision("on_collision") { Block = "block", Rename = "rename" }
    Direction("direction") { Both = "both", Up = "up", Down = "down" }
    Way("direction") { Both = "both", Pull = "pull", Push = "push" }
    OnConflict("on_conflict") { Root = "root", Hold = "hold" }
    Keep("keep") { Here = "here", There = "there" }
    Settlement("keep") { Here = "here", There = "there", Both = "both" }
    Changed("changed") { There = "there", Here = "here", Both = "both", Unknown = "unknown" }
    BaseSide("side") { Here = "here", There = "there", Unknown = "unknown", Same = "same", Clone = "clone" }
    // Why a row goes to a neighbour, the weakest first. docs/architecture.md has what each means.
    Intent("intent") {
        Mute = "mute", Probe = "probe", Doubt = "doubt", Change = "change", Mend = "mend", Correction = "correction",
        Crossed = "crossed", Implied = "implied", Resolved = "resolved", Overruled = "overruled"
    }
    // What a remark on a unit comes to, for a page to put into plain words. Runs store these words.
    Gist("gist") {
        Other = "other", InUse = "in use", NoTarget = "no target", Taken = "taken", Edited = "edited", Unknown = "unknown",
        Unfounded = "unfounded", LeftBehind = "left behind", Seen = "seen", MayBeAnother = "may be another",
        TargetUpdated = "target updated", NeedsBlocked = "needs blocked", DependsOnBlocked = "depends on blocked",
        NeedsUnknown = "needs unknown", PullsDelete = "pulls delete"
    }
    Kind("kind") { Requires = "requires", Warns = "warns", Blocks = "blocks", Orders = "orders" }
}

impl Op {
    pub fn inverse(self) -> Self {
        match self {
            Self::Insert => Self::Delete,
            Self::Update => Self::Update,
            Self::Delete => Self::Insert,
        }
    }
}

impl Default for Target {
    fn default() -> Self {
        Self::ALL[0]
    }
}
