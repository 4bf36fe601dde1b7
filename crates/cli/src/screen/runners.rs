//! Starts a runner for a task, and reads what it tells.

use std::path::PathBuf;
use std::process::Stdio;

use engine::error::{Error, Result};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;
use tokio::sync::Semaphore;

use super::problem::Problem;
use super::task::{Answer, Event, Order, Task};
use crate::libpq::Credentials;

/// Each runner takes a connection from production, so further tasks wait their turn. With a count for each kind, neither long
/// compares nor guessed passwords hold up the pages.
pub struct Runners {
    program: PathBuf,
    sign_ins: Semaphore,
    actions: Semaphore,
    others: Semaphore,
}

impl Runners {
    pub fn new() -> Result<Self> {
        let program = std::env::current_exe()
            .map_err(|error| Error::internal(format!("could not find this program: {error}")))?;
        Ok(Self {
            program,
            sign_ins: Semaphore::new(2),
            actions: Semaphore::new(4),
            others: Semaphore::new(6),
        })
    }

    /// `listen` gets the progress and the notes. If the future is dropped, the runner is ended.
    pub async fn run(
        &self,
        login: &Credentials,
        task: Task,
        listen: impl FnMut(Event),
    ) -> std::result::Result<Answer, Problem> {
        let turns = match task {
            Task::SignIn => &self.sign_ins,
            Task::Act(_) => &self.actions,
            _ => &self.others,
        };
        let _turn = turns.acquire().await;
        let end = self.talk(&Order { login: login.clone(), task }, listen).await;
        end.unwrap_or_else(|cause| {
            Err(Error::internal("the work has ended without an answer").detail(cause.to_string()).into())
        })
    }

    async fn talk(
        &self,
        order: &Order,
        mut listen: impl FnMut(Event),
    ) -> std::io::Result<std::result::Result<Answer, Problem>> {
        let mut runner = Command::new(&self.program)
            .args(std::env::args_os().skip(1))
            .arg("--runner")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        // The password goes through a pipe, where no other user of this machine can see it.
        runner.stdin.take().expect("it is piped").write_all(&serde_json::to_vec(order)?).await?;
        let mut lines = BufReader::new(runner.stdout.take().expect("it is piped")).lines();
        while let Some(line) = lines.next_line().await? {
            match serde_json::from_str(&line)? {
                Event::End(end) => return Ok(end),
                event => listen(event),
            }
        }
        Err(std::io::Error::other(format!("The runner has ended with {}.", runner.wait().await?)))
    }
}
