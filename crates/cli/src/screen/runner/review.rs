//! The page on which some units are reviewed, approved and applied. Its address names them, so it is also the link that asks
//! someone for approval.

use engine::error::Result;
use engine::flow::screen::{PickSummary, ScreenQuestion};
use engine::report::{counted, row_counts, text, unit};
use engine::sql::Sql;
use engine::words::Op;
use maud::{Markup, html};

use super::client::Client;
use super::medium::{Screen, Settling, pager};
use crate::screen::links::{self, Units};
use crate::screen::task::Answer;

struct Review<'a> {
    run: i64,
    units: &'a Units,
    pick: PickSummary,
}

pub fn page(
    client: &Client,
    run: i64,
    units: &Units,
    pages @ [page, page_along]: [u32; 2],
    origin: &str,
) -> Result<Answer> {
    let pick = client
        .ask(run, &ScreenQuestion::Pick { units: units.iter().copied().collect(), pages: Some(pages) })?;
    let (review, link) = (Review { run, units, pick }, links::review(run, units));
    let (pick, may_apply) = (&review.pick, client.may("apply")?);
    let screen = Screen {
        run,
        ticks: None,
        settling: if may_apply { Settling::OnTheUnitsPage } else { Settling::NotAllowed },
    };
    let cards = |ids: &[i64]| html! { @for id in ids { (unit(&pick.units, &pick.units.graph.units[id], &screen, true)) } };
    let paged = |page: u32, along: u32| format!("{link}?page={}&along={}", page + 1, along + 1);
    let can_go_ahead = pick.open > 0 && pick.held_back.is_empty() && pick.unknown.is_empty();
    let title = format!("Review {} of run {run}", counted(units.len() as i64, "unit"));
    let head = &pick.units.head;
    let newer = sql!(
        "SELECT max(run_id) FROM syncunit.run WHERE run_id > {run} AND entities && {entities}",
        run,
        entities = Sql::texts(&head.entities)
    );
    let newer = client.as_the_person(|| newer.first_int())?;
    let body = html! {
        main {
            p { a href=(links::run(run)) { "All units of run " (run) } }
            h1 { (title) }
            @if pick.open == 0 {
                p.notice.ready { "There is nothing to apply: these units are applied already, or were edited only here. " a href="/applies" { "The history" } " shows who has applied what." }
            } @else {
                p.about { "What an apply writes to " b { (text(&head.database)) } ", as " (text(&head.run_by)) " compared it with " b { (text(&head.sources.join(", "))) } " at " (head.started_at) "." }
                p.tally { (row_counts(pick.counts)) @if can_go_ahead { a href="#approval" { "Go to approval and apply" } } }
                @if pick.open < units.len() { p { "Left out, since nothing is to be applied there: " (counted((units.len() - pick.open) as i64, "unit")) "." } }
                @if let Some(newer) = newer { p.notice { "The source may have changed since. The latest compare is " a href=(links::run(newer)) { "run " (newer) } "." } }
                (review.obstacles())
            }
            @if pick.along > 0 {
                h2 { "Comes along: rows of " (counted(pick.along as i64, "other unit")) }
                p.notice.blocked[pick.along_counts[Op::Delete as usize] > 0] { "The ticked units cannot be applied without these: " (row_counts(pick.along_counts)) }
                div #comes-along { (cards(&pick.shown_along)) }
                (pager("units that come along", pick.along, page_along, |along| paged(page, along)))
            }
            @if pick.open > 0 {
                h2 { "Ticked: " (counted(pick.open as i64, "unit")) }
                div #picked { (cards(&pick.units.ids)) }
                (pager("ticked units", pick.open, page, |page| paged(page, page_along)))
            }
            @if can_go_ahead {
                (review.approval(&format!("{origin}{link}"), client.may("approve")?, may_apply))
                (review.apply(may_apply))
            }
        }
    };
    Ok(Answer::Page { title, body: body.0 })
}

impl Review<'_> {
    fn obstacles(&self) -> Markup {
        let Self { run, units, pick } = self;
        let rest = *units - &pick.held_back.iter().copied().collect();
        html! {
            @if !pick.unknown.is_empty() {
                p.notice.blocked {
                    "This needs " (counted(pick.unknown.len() as i64, "other unit")) " of which nobody knows who changed it. Such a unit never comes along by itself. "
                    a href=(links::review(*run, units.iter().chain(&pick.unknown))) { "Add it to this review" }
                }
            }
            @if !pick.held_back.is_empty() {
                p.notice.blocked {
                    "This cannot be applied yet. Blocked, or depending on a blocked unit: " (counted(pick.held_back.len() as i64, "unit")) ". The notes below say why. "
                    @if !rest.is_empty() { a href=(links::review(*run, &rest)) { "Review the other " (counted(rest.len() as i64, "unit")) } }
                }
            }
        }
    }

    fn form(&self, action: &str, label: &str, button: Markup) -> Markup {
        let path = format!("{}?once={}", links::pick(self.run, self.units, action), links::random_name());
        html! {
            form method="post" action=(path) {
                input type="hidden" name="version" value=(self.pick.version);
                label.field { (label) textarea name="comment" rows="2" maxlength="500" {} }
                (button)
            }
        }
    }

    fn approval(&self, link: &str, may_approve: bool, may_apply: bool) -> Markup {
        let PickSummary { approvals, approvals_needed, .. } = &self.pick;
        html! {
            section.decision #approval {
                h2 { "Approval" }
                p {
                    @if *approvals_needed == 0 { "These changes need no approval, but one that is given goes into the history." }
                    @else { "These changes need " (counted((*approvals_needed).into(), "approval")) " from someone other than the person who applies them." }
                }
                ul.entries {
                    @for given in approvals {
                        li {
                            b { (text(&given.by)) } " approved " (counted(given.holding + given.ended, "unit")) " on this page at " (given.at) "."
                            @if given.ended > 0 { " " span.op.delete { "It has ended for " (counted(given.ended, "unit")) ", where other values were chosen since." } }
                            @if let Some(comment) = &given.comment { p.comment { (text(comment)) } }
                        }
                    }
                }
                label.field { "To ask someone for approval, send them this link" input #link readonly value=(link); }
                p.scripted { button #copy-link type="button" { "Copy the link" } }
                @if may_approve { (self.form("approve", "Comment on your approval", html! { button.primary[!may_apply] { "Approve" } })) }
            }
        }
    }

    fn apply(&self, may_apply: bool) -> Markup {
        let PickSummary { unapproved, counts, units, .. } = &self.pick;
        html! {
            section.decision #apply {
                h2 { "Apply" }
                @if !may_apply { p { "Your role may not apply. Whoever has sent you the link can do that once it is approved." } }
                @else if *unapproved > 0 { p.notice { "Before you can apply this yourself, someone else must approve " (counted(*unapproved as i64, "unit")) " of it. An approval of yours counts when someone else applies." } }
                @else {
                    p { "This writes all of it to " b { (text(&units.head.database)) } ", or nothing. It can be undone from the history. " (row_counts(*counts)) }
                    (self.form("apply", "Comment for the history", html! { button.primary { "Apply" } }))
                }
            }
        }
    }
}
