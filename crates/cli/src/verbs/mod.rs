//! What each verb does: it calls functions, prints their rows, and says how it has ended.

mod dump;
mod ending;
mod plan;
mod review;
mod set_up;
mod sync;
mod write;

use clap::CommandFactory;
pub use ending::Ending;
use engine::error::{Error, Result};

use crate::functions::Function;
use crate::options::{Common, Options, Serve, Verb};
use crate::project::Project;
use crate::set_up_file::SetUpFile;
use crate::{output, screen};

pub fn run(options: Common, verb: Verb) -> Result<Ending> {
    let project = match verb {
        Verb::Init { .. } | Verb::Completions { .. } => Project { options, file: None, login: None },
        Verb::Serve(Serve { runner: true, .. }) => return screen::run_task(options).map(|()| Ending::Done),
        _ => Project::read(options)?,
    };
    let project = &project;
    match verb {
        Verb::Init { schema, tables, folder } => set_up::init(project, &schema, tables, folder),
        Verb::Dump { folder, entity } => dump::dump(project, folder, entity),
        Verb::Check { entity } => set_up::check(project, entity),
        Verb::SetBase { entity, side } => set_up::set_base(project, &entity, &side),
        Verb::Remove { entity, .. } => set_up::remove(project, entity),
        Verb::Verify(options) => review::verify(project, options),
        Verb::Compare(options) => review::compare(project, options),
        Verb::Diff { units, pull } => review::diff(project, &units, pull),
        Verb::Plan { pick, rehearse: false, format } => plan::plan(project, &pick, format),
        Verb::Script { pick, reverse } => review::script(project, &pick, reverse),
        Verb::Report { run } => review::report(project, run),
        Verb::Settle { units, keep, columns, changes } => {
            review::settle(project, &units, &keep, columns, changes)
        }
        Verb::Approve { units, comment } => review::approve(project, &units, comment),
        Verb::Export { units, output } => review::export(project, &units, &output),
        Verb::Import { bundle } => review::import(project, &bundle),
        Verb::Plan { pick, rehearse: true, .. } => write::rehearse(project, &pick),
        Verb::Apply { plan: Some(plan), comment, .. } => write::apply_plan(project, &plan, comment),
        Verb::Apply { pick, on_stale, max_deletes, comment, .. } => {
            write::apply(project, &pick, on_stale, max_deletes, comment)
        }
        Verb::Undo(options) => write::undo(project, &options),
        Verb::Sync(options) => sync::sync(project, &options),
        Verb::Log { limit } => write::log(project, limit),
        Verb::Serve(options) => screen::serve(project, &options).map(|()| Ending::Done),
        Verb::Call { function, arguments } => call(project, &function, arguments),
        Verb::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Options::command(), "syncunit", &mut script);
            output::raw(&script).map(|()| Ending::Done)
        }
    }
}

fn call(project: &Project, function: &str, arguments: String) -> Result<Ending> {
    let arguments = if arguments == "-" {
        serde_json::from_reader(std::io::stdin())
    } else {
        serde_json::from_str(&arguments)
    };
    let arguments =
        arguments.map_err(|error| Error::invalid(format!("the arguments are no JSON: {error}")))?;
    let destination = project.connect()?;
    let rows = destination.transaction(|| {
        let rows = destination.run(function, arguments)?;
        if !destination.has_extension() && Function::find(function, [].iter())?.changes_set_up() {
            SetUpFile::note_other_set_up()?;
        }
        Ok(rows)
    })?;
    output::json(&rows).map(|()| Ending::Done)
}
