//! The audit trail: the list of applies, and one apply with its undo.

use engine::error::{Code, Error, Result};
use engine::flow::screen::{NamedUnits, ScreenQuestion};
use engine::model::{TIME_FORMAT, UnitCounts};
use engine::report::{counted, line, row_counts, text, unit_name};
use engine::session::subtransaction;
use engine::sql::Sql;
use maud::{Markup, html};
use serde::Deserialize;

use super::client::Client;
use crate::screen::links;
use crate::screen::task::Answer;

const PAGE_APPLIES: usize = 30;

#[derive(Deserialize)]
struct Apply {
    id: i64,
    run: i64,
    by: String,
    at: String,
    entities: Vec<String>,
    counts: UnitCounts,
    cascaded: i64,
    undoes: Option<i64>,
    undone_by: Option<i64>,
    can_undo: bool,
    comment: Option<String>,
    approvals: Vec<Approval>,
    side_tables: Vec<String>,
}

#[derive(Deserialize)]
struct Approval {
    units: i64,
    by: String,
    at: String,
    comment: Option<String>,
}

fn applies(client: &Client, wanted: Sql) -> Result<Vec<Apply>> {
    client.rows(&sql!(include_str!("history.sql"), TIME_FORMAT, wanted, limit = PAGE_APPLIES + 1))
}

impl Apply {
    fn name(&self) -> String {
        self.undoes.map_or_else(
            || format!("Apply {}", self.id),
            |undone| format!("Apply {}, the undo of {undone}", self.id),
        )
    }

    fn facts(&self) -> Markup {
        html! {
            @if self.counts == [0; 3] { "no row written" } @else { (row_counts(self.counts)) }
            @if self.cascaded > 0 { span.op.delete { (counted(self.cascaded, "row")) " of other tables with them" } " " }
            @if let Some(undo) = self.undone_by { a.status.kept href=(links::apply(undo)) { "undone by " (undo) } }
            div.about { (self.at) " by " (text(&self.by)) ", for " (text(&line(&self.entities.join(", "), 120))) }
            @if let Some(comment) = &self.comment { p.comment { (text(comment)) } }
            @for approval in &self.approvals {
                div { "Approved by " b { (text(&approval.by)) } " at " (approval.at) ", for " (counted(approval.units, "unit")) }
                @if let Some(comment) = &approval.comment { p.comment { (text(comment)) } }
            }
        }
    }
}

pub fn list(client: &Client, before: Option<i64>) -> Result<Answer> {
    let all = applies(client, sql!("apply_id < {before}", before = before.unwrap_or(i64::MAX)))?;
    let body = html! {
        main {
            h1 { "History" }
            @if all.is_empty() { p { "Nothing was applied that your role may see." } }
            ul.entries { @for apply in all.iter().take(PAGE_APPLIES) { li { a href=(links::apply(apply.id)) { b { (apply.name()) } } " " (apply.facts()) } } }
            @if all.len() > PAGE_APPLIES { p { a.button href={ "/applies?before=" (all[PAGE_APPLIES - 1].id) } { "Earlier" } } }
        }
    };
    Ok(Answer::Page { title: "History".to_owned(), body: body.0 })
}

pub fn page(client: &Client, id: i64) -> Result<Answer> {
    let apply = applies(client, sql!("apply_id = {id}", id))?.pop();
    let apply = apply.ok_or_else(|| {
        Error::new(Code::InvalidParameterValue, format!("there is no apply {id} that your role may see"))
    })?;
    // The audit trail outlives the run, and may be read with fewer rights.
    let named = subtransaction(|| client.ask::<NamedUnits>(apply.run, &ScreenQuestion::Applied(id)))?.ok();
    let body = html! {
        main {
            h1 { (apply.name()) }
            div #facts { (apply.facts()) }
            @if !apply.side_tables.is_empty() {
                p.notice { "The database's own triggers also wrote to " (text(&apply.side_tables.join(", "))) ". An undo does not take that back." }
            }
            @if let Some(NamedUnits { count, graph }) = named {
                h2 { (counted(count as i64, "unit")) " of " a href=(links::run(apply.run)) { "run " (apply.run) } }
                ul #written {
                    @for unit in graph.units.values() { li { (unit_name(unit, Some(links::unit(apply.run, unit.id)))) } }
                    @if count > graph.units.len() { li { (counted((count - graph.units.len()) as i64, "more unit")) } }
                }
            } @else {
                p { "Its units are no longer kept, or your role may not see them." }
            }
            @if apply.undone_by.is_none() {
                section.decision #undo {
                    h2 { "Undo" }
                    @if !apply.can_undo { p { "This cannot be undone, since it wrote no row or its rows are no longer kept." } }
                    @else if !client.may("undo")? { p { "Your role may not undo. Ask someone who may apply." } }
                    @else {
                        p { "An undo puts these rows back as they were. If someone has changed one of them since, it writes nothing." }
                        details {
                            summary { "I want to undo this" }
                            form method="post" action={ (links::apply(id)) "?once=" (links::random_name()) } { p { button.primary { "Undo apply " (id) } } }
                        }
                    }
                }
            }
        }
    };
    Ok(Answer::Page { title: apply.name(), body: body.0 })
}
