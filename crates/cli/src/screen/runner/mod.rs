//! A runner: it reads one order, does it as the person who has signed in, and writes its events.

mod actions;
mod client;
mod history;
mod home;
mod list;
mod medium;
mod progress;
mod review;

use std::io::Write;

use engine::error::{Error, Result};
use engine::flow::screen::ScreenQuestion;

use self::client::Client;
use super::problem::Problem;
use super::task::{Answer, Event, Order, Task};
use crate::options::Common;
use crate::project::Project;
use crate::terminal::{LISTENER, Listener};

/// If the server is gone, an action still goes on to its end.
fn tell(event: &Event) {
    let line = serde_json::to_string(event).expect("an event has only plain fields");
    writeln!(std::io::stdout().lock(), "{line}").ok();
}

pub fn run_task(options: Common) -> Result<()> {
    let Order { login, task } = serde_json::from_reader(std::io::stdin().lock()).map_err(|_| {
        Error::invalid("the runner's order is not understood").hint("Start syncunit serve anew.")
    })?;
    let listener = Listener {
        report: |report| tell(&Event::Note(report.clone().into())),
        progress: |progress| {
            progress::step(progress).into_iter().for_each(|step| tell(&Event::Progress(step)))
        },
    };
    LISTENER.get_or_init(|| listener);
    let project = Project::read(options).map_err(Problem::from);
    tell(&Event::End(project.and_then(|project| answer(&Project { login: Some(login), ..project }, task))));
    Ok(())
}

fn answer(project: &Project, task: Task) -> std::result::Result<Answer, Problem> {
    if let Task::SignIn = task {
        let name = || sql!("SELECT current_database()::text").first_text();
        return Ok(Answer::SignedIn { database: project.connect()?.wire.call(name)?.unwrap_or_default() });
    }
    // The first role to compare would make syncunit's tables, and could then read the source with the rights of this program.
    let client = &Client { project, destination: project.connect_to_runs()? };
    if let Task::Act(action) = task {
        progress::watch_the_extension(client, |step| tell(&Event::Progress(step)))?;
        return actions::attempt(client, action);
    }
    let answer = client.destination.transaction(|| match task {
        Task::Home => home::page(client),
        Task::List { run, filter, page, ticks } => list::page(client, run, filter, page, &ticks),
        Task::Unblocked { run, filter } => {
            client.ask(run, &ScreenQuestion::Unblocked(filter)).map(Answer::Units)
        }
        Task::Along { run, ticks } => list::along(client, run, &ticks),
        Task::Unit { run, unit, ticks } => list::unit_page(client, run, unit, &ticks),
        Task::Review { run, units, pages, origin } => review::page(client, run, &units, pages, &origin),
        Task::History { before } => history::list(client, before),
        Task::Applied(apply) => history::page(client, apply),
        Task::SignIn | Task::Act(_) => unreachable!("they are answered above"),
    });
    Ok(answer?)
}
