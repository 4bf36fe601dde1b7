//! An error as the screen shows it: what has happened, and what to do next.

use axum::http::StatusCode;
use engine::error::{Error, unpack_state};
use engine::report::text;
use maud::{Markup, PreEscaped, html};
use serde::{Deserialize, Serialize};

use crate::terminal::for_the_command;

#[derive(Clone, Serialize, Deserialize)]
pub struct Problem {
    /// The SQLSTATE.
    state: String,
    message: String,
    detail: Option<String>,
    /// It is worded for an administrator. It is boxed to keep a `Problem` small enough to return as an error.
    hint: Option<Box<str>>,
    /// PostgreSQL has refused a row, in words that name a constraint.
    is_of_a_constraint: bool,
    /// The HTML that names each unit which it mentions.
    pub units: Vec<String>,
}

/// What the person was doing.
#[derive(Clone, Copy, PartialEq)]
pub enum Doing {
    Looking,
    Comparing,
    Settling,
    Approving,
    Applying,
    Undoing,
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let (state, hint) =
            (unpack_state(error.state), error.hint.as_deref().map(|hint| for_the_command(hint).into()));
        let (message, detail, is_of_a_constraint) =
            (error.message.clone(), error.detail.clone(), error.constraint.is_some());
        Self { state, message, detail, hint, is_of_a_constraint, units: Vec::new() }
    }
}

impl Problem {
    pub fn in_full(&self) -> String {
        format!("{}: {}", self.message, self.detail.as_deref().unwrap_or_default())
    }

    /// The ids of the units that its text may be about.
    pub fn mentioned_units(&self) -> Vec<i64> {
        let text = self.in_full();
        text.split("unit ")
            .skip(1)
            .filter_map(|rest| rest.split([' ', ',', '.', ':']).next()?.parse().ok())
            .collect()
    }

    pub fn status(&self) -> StatusCode {
        match self.state.as_str() {
            "42501" => StatusCode::FORBIDDEN,
            "42704" => StatusCode::NOT_FOUND,
            "22023" | "54000" => StatusCode::BAD_REQUEST,
            _ if self.is_of_the_connection() => StatusCode::BAD_GATEWAY,
            _ => StatusCode::CONFLICT,
        }
    }

    fn is_of_the_connection(&self) -> bool {
        ["08", "28", "57P"].iter().any(|class| self.state.starts_with(class))
    }

    /// The next step, and the page at which it is taken if that is not the one before.
    fn advice(&self, doing: Doing) -> (&'static str, Option<(&'static str, &'static str)>) {
        let (compare, history) = (Some(("/", "Compare again")), Some(("/applies", "Open the history")));
        let is_writing = matches!(doing, Doing::Applying | Doing::Undoing);
        match (&self.state[..2], self.state.as_str(), doing) {
            (_, state, _) if is_writing && (self.is_of_the_connection() || state == "XX000") => (
                "Either all was written, or nothing. The history shows which, so look there before you try again.",
                history,
            ),
            _ if self.is_of_the_connection() => (
                "A database could not be reached. Try again in a moment. If your password has changed, sign out and in again.",
                None,
            ),
            (_, "42501", Doing::Applying) => (
                "Nothing was written. Ask for any approval that is missing, or ask your administrator for the right to apply.",
                None,
            ),
            (_, "42501", _) => (
                "Your role may not do this. Ask your administrator for the right, or ask someone who has it.",
                None,
            ),
            ("40", ..) | (_, "55P03", _) => (
                "Nothing was written, since someone else was at work on the same data. Go back, look at it again, and then try once more.",
                None,
            ),
            ("23", _, Doing::Undoing) => (
                "Nothing was written. Other rows have come to depend on what this apply wrote, and an undo would break them. If a later apply made those, undo that first. Otherwise correct the data at the source, and apply that.",
                history,
            ),
            ("55", _, Doing::Undoing) => (
                "Nothing was written. These rows were changed since the apply, and an undo would lose that. If a later apply changed them, undo that first. Otherwise correct the data at the source, and apply that.",
                history,
            ),
            ("23" | "55", _, Doing::Applying) => (
                "Nothing was written. The data has changed since the compare, or does not allow this change. Compare again, and review the new units.",
                compare,
            ),
            ("P0" | "22", _, Doing::Applying) => (
                "Nothing was written, since the database has refused this change. Apply the others without it, or correct it at the source and compare again.",
                compare,
            ),
            (_, "55000", Doing::Looking | Doing::Approving)
            | (_, "42704", Doing::Looking | Doing::Settling | Doing::Approving | Doing::Applying) => (
                "What you asked for is gone or out of date. Compare again, and review the new units.",
                compare,
            ),
            (_, "54000", Doing::Looking | Doing::Approving | Doing::Applying) => {
                ("Go back, and do it with fewer units or less text.", None)
            }
            (_, "22023", Doing::Looking) => {
                ("Check the address, or ask whoever has sent it for a new link.", None)
            }
            _ => (
                "Nothing was written. Go back and try again. If it fails again, pass this page on to your administrator.",
                None,
            ),
        }
    }

    /// Whether the message and its detail only help an administrator.
    fn is_technical(&self) -> bool {
        self.is_of_the_connection()
            || self.is_of_a_constraint
            || (self.state == "42501" && self.units.is_empty())
    }

    pub fn title(&self) -> String {
        let message = match self.is_technical() {
            true if self.is_of_the_connection() => "the connection to a database has failed",
            true if self.is_of_a_constraint => "a rule of the database does not allow this change",
            true => "this is not allowed",
            false => &self.message,
        };
        let mut letters = message.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
    }

    fn details(&self) -> Markup {
        let folded = [Some(&*self.message), self.detail.as_deref()]
            .into_iter()
            .flatten()
            .filter(|_| self.is_technical());
        let folded: Vec<_> = folded.chain(self.hint.as_deref()).collect();
        html! {
            @if let Some(detail) = self.detail.as_ref().filter(|_| !self.is_technical()) { p { (text(detail)) } }
            @if !self.units.is_empty() { ul { @for unit in &self.units { li { (PreEscaped(unit)) } } } }
            @if !folded.is_empty() { details.technical { summary { "Details for the administrator" } @for part in folded { p { (text(part)) } } } }
        }
    }

    /// `back` is the page from which the person has come.
    pub fn page(&self, doing: Doing, back: &str) -> Markup {
        let (advice, next) = self.advice(doing);
        html! {
            main {
                h1 { (text(&self.title())) }
                (self.details())
                p.notice #advice { (advice) }
                p.buttons {
                    @if let Some((path, name)) = next { a.button href=(path) { (name) } }
                    @if next.is_none() || back != "/" { a.button href=(back) { @if back == "/" { "Go to the start" } @else { "Go back" } } }
                }
            }
        }
    }

    pub fn note(&self) -> Markup {
        html! { div.notice { (text(&self.title())) "." (self.details()) } }
    }
}

#[cfg(test)]
mod tests {
    use engine::error::Code;

    use super::*;

    #[test]
    fn only_the_administrator_is_told_a_constraints_name() {
        let mut error = Error::new(Code::UniqueViolation, "a value violates \"product_sku_key\"");
        error.0.constraint = Some("product_sku_key".to_owned());
        let page = Problem::from(error).page(Doing::Applying, "/").into_string();
        let (plain, folded) = page.split_once("<details").unwrap();
        assert!(plain.contains("A rule of the database") && !plain.contains("product_sku_key"));
        assert!(folded.contains("product_sku_key"));
    }
}
