//! What the server and a runner tell each other, as JSON over the runner's standard input and output.

use engine::model::UnitFilter;
use engine::words::Keep;
use serde::{Deserialize, Serialize};

use super::links::Units;
use super::problem::Problem;
use crate::libpq::Credentials;

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub login: Credentials,
    pub task: Task,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    SignIn,
    Home,
    List {
        run: i64,
        filter: UnitFilter,
        page: u32,
        ticks: Units,
    },
    Unblocked {
        run: i64,
        filter: UnitFilter,
    },
    /// The part of a list's footer that says what the ticks bring along.
    Along {
        run: i64,
        ticks: Units,
    },
    Unit {
        run: i64,
        unit: i64,
        ticks: Units,
    },
    Review {
        run: i64,
        units: Units,
        pages: [u32; 2],
        origin: String,
    },
    History {
        before: Option<i64>,
    },
    Applied(i64),
    Act(Action),
}

/// A task that writes.
#[derive(Serialize, Deserialize)]
pub enum Action {
    Compare {
        entity: Option<String>,
    },
    /// `value` is a change and one of its columns. Without it, the choice is for the whole unit.
    Settle {
        run: i64,
        unit: i64,
        keep: Keep,
        value: Option<(i64, String)>,
    },
    Approve(Decision),
    Apply(Decision),
    Undo(i64),
}

/// What someone has reviewed, and their comment.
#[derive(Serialize, Deserialize)]
pub struct Decision {
    pub run: i64,
    pub units: Units,
    /// The run's `version`, as the review page had it.
    pub version: String,
    pub comment: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Answer {
    SignedIn {
        database: String,
    },
    /// `body` is HTML.
    Page {
        title: String,
        body: String,
    },
    Fragment(String),
    Units(Units),
    /// The action is committed. `said` tells so on the page at `path`.
    Done {
        path: String,
        said: String,
    },
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Step {
    pub name: String,
    pub done: i64,
    pub expected: Option<i64>,
}

/// One line of a runner's output.
#[derive(Serialize, Deserialize)]
pub enum Event {
    Progress(Step),
    /// A notice or a warning.
    Note(Problem),
    End(Result<Answer, Problem>),
}
