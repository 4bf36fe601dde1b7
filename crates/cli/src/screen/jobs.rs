//! An action that is under way or has ended. It goes on if the browser leaves.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Mutex;
use std::time::Duration;

use engine::report::number;
use maud::{Markup, html};
use tokio::sync::watch;

use super::problem::{Doing, Problem};
use super::task::Step;

/// How long a request waits for the end, before it shows the progress instead.
const PATIENCE: Duration = Duration::from_millis(700);

#[derive(Clone)]
pub enum Stage {
    Running(Step),
    /// It has the page that shows the result.
    Done(String),
    Failed(Problem),
}

#[derive(Clone)]
pub struct Job {
    pub doing: Doing,
    /// The page on which it was started.
    pub back: String,
    stage: watch::Receiver<Stage>,
}

/// The jobs of one session, by the random name that the form of each had.
#[derive(Default)]
pub struct Jobs(Mutex<HashMap<String, Job>>);

impl Jobs {
    /// Returns the way to tell of the new job's stages. `None` if this form was sent before, so that its action runs only once.
    pub fn start(&self, name: &str, doing: Doing, back: String) -> Option<watch::Sender<Stage>> {
        let mut all = self.0.lock().expect("nothing panics under the lock");
        let Entry::Vacant(place) = all.entry(name.to_owned()) else { return None };
        let (sender, stage) =
            watch::channel(Stage::Running(Step { name: "Starting".to_owned(), ..Step::default() }));
        place.insert(Job { doing, back, stage });
        Some(sender)
    }

    pub fn find(&self, name: &str) -> Option<Job> {
        self.0.lock().expect("nothing panics under the lock").get(name).cloned()
    }
}

impl Job {
    /// The stage at the job's end, or after a short wait.
    pub async fn soon(&mut self) -> Stage {
        let end = self.stage.wait_for(|stage| !matches!(stage, Stage::Running(_)));
        drop(tokio::time::timeout(PATIENCE, end).await);
        self.stage.borrow().clone()
    }

    pub fn title(&self) -> &'static str {
        match self.doing {
            Doing::Comparing => "Comparing",
            Doing::Applying => "Applying",
            Doing::Undoing => "Undoing",
            Doing::Looking | Doing::Settling | Doing::Approving => "Saving",
        }
    }

    pub fn page(&self, Step { name, done, expected }: &Step) -> Markup {
        html! {
            main {
                h1 { (self.title()) }
                div #progress role="status" {
                    p {
                        (name)
                        @if *done > 0 { ": " (number(*done)) @if let Some(expected) = expected { " of about " (number(*expected)) } " rows" }
                    }
                    progress aria-label=(name) max=[expected] value=[expected.map(|_| done)] {}
                }
                p { "This goes on if you close the page. " a href="" { "Look again" } }
            }
        }
    }
}
