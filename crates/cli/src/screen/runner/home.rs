//! The first page: a button that compares, and the latest runs.

use engine::error::Result;
use engine::model::{TIME_FORMAT, UnitCounts};
use engine::report::{line, row_counts, text};
use itertools::Itertools;
use maud::html;
use serde::Deserialize;

use super::client::Client;
use crate::screen::links;
use crate::screen::task::Answer;
use crate::units::is_ours;

#[derive(Deserialize)]
struct Run {
    id: i64,
    by: String,
    at: String,
    entities: Vec<String>,
    counts: UnitCounts,
}

#[derive(Deserialize)]
struct Named {
    entity: String,
}

pub fn page(client: &Client) -> Result<Answer> {
    let is_ours = is_ours(client.project);
    let runs: Vec<Run> = client.rows(&sql!(
        "SELECT run_id AS id, run_by AS by, to_char(started_at, {TIME_FORMAT}) AS at, entities,
                (SELECT ARRAY[coalesce(sum(inserts), 0), coalesce(sum(updates), 0), coalesce(sum(deletes), 0)]
                 FROM syncunit.run_table t WHERE t.run_id = r.run_id) AS counts
         FROM syncunit.run r WHERE EXISTS (SELECT FROM unnest(entities) entity WHERE {is_ours}) ORDER BY run_id DESC LIMIT 20",
        TIME_FORMAT,
        is_ours
    ))?;
    let stored: Vec<Named> =
        client.rows(&sql!("SELECT entity FROM syncunit.entity WHERE {is_ours}", is_ours))?;
    let entities = stored.into_iter().map(|it| it.entity).chain(client.project.entities()).sorted().dedup();
    let body = html! {
        main {
            h1 { "Compare" }
            p { "A compare finds what differs between the source and this database, and changes none of your data. Its result is a run, from which you pick what to apply." }
            @if client.may("compare")? {
                form.buttons method="post" action={ "/compare?once=" (links::random_name()) } {
                    select name="entity" aria-label="What to compare" {
                        option value="" { "Everything" }
                        @for entity in entities { option value=(entity) { (line(&entity, 60)) } }
                    }
                    button.primary { "Compare now" }
                }
            } @else {
                p { "Your role may review runs, but not start one." }
            }
            h2 { "Latest runs" }
            @if runs.is_empty() { p { "There is none that your role may see." } }
            ul.entries {
                @for run in runs {
                    li {
                        a href=(links::run(run.id)) { b { "Run " (run.id) } } " "
                        @if run.counts == [0; 3] { "nothing to write" } @else { (row_counts(run.counts)) }
                        div.about { (run.at) " by " (text(&run.by)) ", for " (text(&line(&run.entities.join(", "), 120))) }
                    }
                }
            }
        }
    };
    Ok(Answer::Page { title: "Compare".to_owned(), body: body.0 })
}
