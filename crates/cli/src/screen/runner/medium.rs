//! The screen's links, boxes and buttons in a unit, and the links between the pages of a list.

use engine::flow::screen::PAGE_UNITS;
use engine::model::{ChangeHead, UnitHead};
use engine::report::{Medium, ValueNote, number};
use engine::words::{Keep, Status};
use maud::{Markup, html};
use serde_json::json;

use crate::screen::links::{self, Units};

pub struct Screen<'a> {
    pub run: i64,
    /// `None` on a page without boxes.
    pub ticks: Option<&'a Units>,
    pub settling: Settling,
}

#[derive(PartialEq)]
pub enum Settling {
    /// The page has a form with the id `settle`.
    Here,
    OnTheUnitsPage,
    NotAllowed,
}

impl Medium for Screen<'_> {
    fn link(&self, unit: i64) -> Option<String> {
        Some(links::unit(self.run, unit))
    }

    fn is_ticked(&self, unit: i64) -> Option<bool> {
        self.ticks.map(|ticks| ticks.contains(&unit))
    }

    fn settle_unit(&self, unit: &UnitHead) -> Markup {
        let button = |keep: Keep, name: &str| html! { button form="settle" name="choice" value=(json!([keep, null])) { (name) } };
        html! {
            @match self.settling {
                Settling::Here => p.buttons {
                    @if unit.status != Status::Kept { "For all that is in dispute:" (button(Keep::Here, "Keep what is here")) }
                    (button(Keep::There, if unit.status == Status::Kept { "Take back the edit made here" } else { "Take what the source has" }))
                },
                Settling::OnTheUnitsPage => p { a href=(links::unit(self.run, unit.id)) { "Choose whose values stand" } },
                Settling::NotAllowed => p { "Someone who may apply can choose whose values stand." },
            }
        }
    }

    fn settle_value(&self, change: &ChangeHead, value: &ValueNote, side: Keep) -> Markup {
        let is_chosen = value.choice.or(value.stays.then_some(Keep::Here)) == Some(side);
        let name = if side == Keep::Here { "Keep this" } else { "Take this" };
        html! {
            @if self.settling == Settling::Here {
                button form="settle" name="choice" value=(json!([side, [change.id, value.column]])) aria-pressed=(is_chosen)
                    aria-label={ (name) " for " (value.column) " of " (change.key) } { (name) }
            }
        }
    }
}

/// `link` gives the address of a page, which is counted from 0.
pub fn pager(name: &str, units: usize, page: u32, link: impl Fn(u32) -> String) -> Markup {
    let pages = units.div_ceil(PAGE_UNITS) as u32;
    html! {
        @if pages > 1 || page > 0 {
            nav.buttons aria-label={ "Pages of " (name) } {
                @if page > 0 { a.button href=(link((page - 1).min(pages.saturating_sub(1)))) { "Previous" } }
                span { "Page " (number(i64::from(page) + 1)) " of " (number(pages.into())) }
                @if page + 1 < pages { a.button href=(link(page + 1)) { "Next" } }
            }
        }
    }
}
