//! The `syncunit` command: the engine's second host, for a destination that allows no extension.
//! `docs/architecture.md` is the map.

#[macro_use]
extern crate engine;

mod arguments;
mod comments;
mod destination;
mod folder;
mod functions;
mod keeping;
mod libpq;
mod markdown;
mod options;
mod output;
mod plan_id;
mod project;
mod proposal;
mod records;
mod screen;
mod set_up_file;
mod state;
mod terminal;
mod toml_path;
mod units;
mod verbs;
mod wire;

use std::process::ExitCode;
use std::sync::atomic::Ordering;

use clap::Parser;
use clap::error::{ContextKind, ContextValue};
use options::{Options, Serve, Verb};
use verbs::Ending;

/// A connection string in the wrong place would be quoted in the error, with its password.
fn exit_with(mut error: clap::Error) -> ! {
    for kind in [ContextKind::InvalidArg, ContextKind::InvalidValue, ContextKind::InvalidSubcommand] {
        if matches!(error.get(kind), Some(ContextValue::String(text)) if options::may_hold_a_password(text)) {
            error.insert(kind, ContextValue::String("(a connection string)".to_owned()));
            error.remove(ContextKind::Suggested);
        }
    }
    error.exit()
}

fn main() -> ExitCode {
    let Options { common, verb } = Options::try_parse().unwrap_or_else(|error| exit_with(error));
    terminal::AS_JSON.store(common.json, Ordering::Relaxed);
    // The screen's own process has no connection to cancel.
    if !matches!(verb, Verb::Serve(Serve { runner: false, .. })) {
        terminal::handle_interrupts();
    }
    // After a panic the connections are closed, and so the destination rolls back.
    let ending = std::panic::catch_unwind(|| verbs::run(common, verb).inspect_err(terminal::error));
    terminal::end_progress();
    ExitCode::from(ending.ok().and_then(Result::ok).unwrap_or(Ending::Failed) as u8)
}
