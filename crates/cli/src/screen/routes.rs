//! What the server does for each address. No GET writes a user's table or records a decision.

use std::sync::Arc;

use axum::extract::{FromRequestParts, Path, Query, State};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Extension, Form, Router};
use axum_extra::extract::CookieJar;
use engine::error::{Code, Error};
use maud::{PreEscaped, html};

use super::exposure::Origin;
use super::forms::{Fields, Parameters, SignIn, given};
use super::frame::{self, frame};
use super::jobs::Stage;
use super::links;
use super::problem::{Doing, Problem};
use super::runners::Runners;
use super::sessions::{Session, Sessions};
use super::task::{Action, Answer, Event, Task};
use crate::libpq::Credentials;
use crate::terminal;

pub struct Server {
    pub sessions: Sessions,
    pub runners: Runners,
}

pub fn all(server: Arc<Server>) -> Router {
    let style = [engine::report::STYLE, include_str!("screen.css")].concat();
    Router::new()
        .route("/screen.css", get(([(header::CONTENT_TYPE, "text/css")], style)))
        .route("/screen.js", get(([(header::CONTENT_TYPE, "text/javascript")], include_str!("screen.js"))))
        .route("/sign-in", get(Redirect::to("/")).post(sign_in))
        .route("/sign-out", post(sign_out))
        .route("/", get(async |visit: Visit| visit.show(Ok(Task::Home)).await))
        .route("/compare", post(compare))
        .route("/runs/{run}", get(list))
        .route("/runs/{run}/ticks", get(along).post(tick))
        .route("/runs/{run}/units/{unit}", get(unit).post(settle))
        .route("/runs/{run}/picks/{units}/review", get(review))
        .route("/runs/{run}/picks/{units}/approve", post(approve))
        .route("/runs/{run}/picks/{units}/apply", post(apply))
        .route("/applies", get(history))
        .route(
            "/applies/{apply}",
            get(async |visit: Visit, Path(apply)| visit.show(Ok(Task::Applied(apply))).await).post(undo),
        )
        .route("/jobs/{name}", get(job))
        .fallback(async |visit: Visit| {
            visit.show(Err(Error::invalid("there is no page at this address"))).await
        })
        .with_state(server)
}

/// A request of someone who has signed in.
struct Visit {
    server: Arc<Server>,
    session: Arc<Session>,
    query: Parameters,
}

impl FromRequestParts<Arc<Server>> for Visit {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Response> {
        let Some(session) = server.sessions.find(&CookieJar::from_headers(&parts.headers)) else {
            let asked = parts.uri.path_and_query().filter(|_| parts.method == Method::GET);
            return Err((StatusCode::FORBIDDEN, frame::sign_in(asked.map_or("/", |it| it.as_str()), false))
                .into_response());
        };
        let Query(query) = Query::try_from_uri(&parts.uri).map_err(IntoResponse::into_response)?;
        Ok(Self { server: server.clone(), session, query })
    }
}

impl Visit {
    fn refuse(&self, problem: &Problem, doing: Doing, back: &str) -> Response {
        (problem.status(), frame(Some(&self.session), &problem.title(), problem.page(doing, back)))
            .into_response()
    }

    async fn ask(&self, task: Result<Task, Error>) -> Result<Answer, Problem> {
        self.server.runners.run(&self.session.login, task?, drop).await
    }

    async fn show(&self, task: Result<Task, Error>) -> Response {
        match self.ask(task).await {
            Ok(Answer::Page { title, body }) => {
                frame(Some(&self.session), &title, PreEscaped(body)).into_response()
            }
            Ok(Answer::Fragment(markup)) => Html(markup).into_response(),
            Ok(_) => unreachable!("the task shows something"),
            Err(problem) => self.refuse(&problem, Doing::Looking, "/"),
        }
    }

    /// Starts the action unless its form was sent before, and leads to its job. `back` is the page that has the form.
    fn start(self, doing: Doing, action: Result<Action, Error>, back: String) -> Response {
        let action = match action {
            Ok(action) => action,
            Err(error) => return self.refuse(&error.into(), doing, &back),
        };
        let Self { server, session, query } = self;
        let name = query
            .once
            .filter(|name| name.len() == 64 && hex::decode(name).is_ok())
            .unwrap_or_else(links::random_name);
        if let Some(stage) = session.jobs.start(&name, doing, back) {
            tokio::spawn(async move {
                let applied =
                    if let Action::Apply(it) = &action { Some((it.run, it.units.clone())) } else { None };
                let mut notes = Vec::new();
                let listen = |event| match event {
                    Event::Progress(step) => drop(stage.send_replace(Stage::Running(step))),
                    Event::Note(note) => notes.push(note.note()),
                    Event::End(_) => {}
                };
                let end = server.runners.run(&session.login, Task::Act(action), listen).await;
                stage.send_replace(match end {
                    Ok(Answer::Done { path, said }) => {
                        let mut memory = session.memory();
                        applied.inspect(|(run, units)| {
                            memory.ticks.entry(*run).or_default().retain(|unit| !units.contains(unit))
                        });
                        memory.news.extend(
                            [html! { p.notice.ready role="status" { (said) } }].into_iter().chain(notes),
                        );
                        Stage::Done(path)
                    }
                    Ok(_) => unreachable!("an action is done or fails"),
                    Err(problem) => Stage::Failed(problem),
                });
            });
        }
        Redirect::to(&format!("/jobs/{name}")).into_response()
    }
}

async fn job(visit: Visit, Path(name): Path<String>) -> Response {
    let Some(mut job) = visit.session.jobs.find(&name) else {
        let gone = Error::new(Code::InternalError, "you have signed in anew since this work was started");
        return visit.refuse(&gone.into(), Doing::Applying, "/");
    };
    match job.soon().await {
        Stage::Running(step) => {
            (StatusCode::ACCEPTED, frame(Some(&visit.session), job.title(), job.page(&step))).into_response()
        }
        // The script follows a job in the background. If it were led on too, it would use up the news.
        Stage::Done(_) if visit.query.in_background => StatusCode::NO_CONTENT.into_response(),
        Stage::Done(path) => Redirect::to(&path).into_response(),
        Stage::Failed(problem) => visit.refuse(&problem, job.doing, &job.back),
    }
}

async fn sign_in(
    State(server): State<Arc<Server>>,
    cookies: CookieJar,
    Form(form): Form<SignIn>,
) -> Response {
    let (login, next) = (Credentials { user: form.user, password: form.password }, links::local(&form.next));
    match server.runners.run(&login, Task::SignIn, drop).await {
        Ok(Answer::SignedIn { database }) => {
            (server.sessions.start(cookies, login, database), Redirect::to(next)).into_response()
        }
        Ok(_) => unreachable!("a sign-in succeeds or fails"),
        Err(problem) => {
            // People type their password into the field for the name, of which PostgreSQL quotes 63 bytes.
            let name = login.user[..login.user.floor_char_boundary(63)].trim();
            let cause = if name.is_empty() {
                problem.in_full()
            } else {
                problem.in_full().replace(name, "(not shown)")
            };
            terminal::warning(&Error::warning("a sign-in has failed").detail(cause));
            (StatusCode::FORBIDDEN, frame::sign_in(next, true)).into_response()
        }
    }
}

async fn sign_out(State(server): State<Arc<Server>>, cookies: CookieJar) -> impl IntoResponse {
    (server.sessions.end(cookies), Redirect::to("/"))
}

async fn list(visit: Visit, Path(run): Path<i64>) -> Response {
    let (page, ticks) = (visit.query.pages()[0], visit.session.ticks(run));
    visit.show(visit.query.filter().map(|filter| Task::List { run, filter, page, ticks })).await
}

async fn along(visit: Visit, Path(run): Path<i64>) -> Response {
    visit.show(Ok(Task::Along { run, ticks: visit.session.ticks(run) })).await
}

async fn unit(visit: Visit, Path((run, unit)): Path<(i64, i64)>) -> Response {
    visit.show(Ok(Task::Unit { run, unit, ticks: visit.session.ticks(run) })).await
}

async fn review(
    visit: Visit,
    Path((run, units)): Path<(i64, String)>,
    Extension(Origin(origin)): Extension<Origin>,
) -> Response {
    visit
        .show(links::units(&units).map(|units| Task::Review {
            run,
            units,
            pages: visit.query.pages(),
            origin,
        }))
        .await
}

async fn history(visit: Visit) -> Response {
    visit.show(Ok(Task::History { before: visit.query.before })).await
}

/// Of the `listed` units, those that the form has as a `unit` are ticked and the others are not. Then it does what the button says.
async fn tick(visit: Visit, Path(run): Path<i64>, Form(form): Form<Fields>) -> Response {
    let back = links::local(form.one("back"));
    let change = async {
        let (listed, mut ticked) = (
            links::units(form.one("listed"))?,
            links::Units::from_iter(form.all("unit").flat_map(str::parse)),
        );
        if form.one("then") == "all" {
            let Answer::Units(all) =
                visit.ask(visit.query.filter().map(|filter| Task::Unblocked { run, filter })).await?
            else {
                unreachable!("the task finds units")
            };
            ticked.extend(all);
        }
        let mut memory = visit.session.memory();
        let ticks = memory.ticks.entry(run).or_default();
        ticks.retain(|unit| !listed.contains(unit));
        ticks.extend(ticked);
        match form.one("then") {
            "stay" => return Ok(StatusCode::NO_CONTENT.into_response()),
            "none" => ticks.clear(),
            "review" if ticks.is_empty() => memory
                .news
                .push(html! { p.notice role="status" { "Tick the units that you want to review first." } }),
            "review" => {
                let link = Some(links::review(run, &*ticks))
                    .filter(|link| link.len() <= links::LONGEST)
                    .ok_or_else(links::too_many)?;
                return Ok(Redirect::to(&link).into_response());
            }
            _ => {}
        }
        Ok::<_, Problem>(Redirect::to(back).into_response())
    };
    change.await.unwrap_or_else(|problem| visit.refuse(&problem, Doing::Looking, back))
}

async fn compare(visit: Visit, Form(form): Form<Fields>) -> Response {
    visit.start(Doing::Comparing, Ok(Action::Compare { entity: given(form.one("entity")) }), "/".to_owned())
}

async fn settle(visit: Visit, Path((run, unit)): Path<(i64, i64)>, Form(form): Form<Fields>) -> Response {
    visit.start(Doing::Settling, form.settlement(run, unit), links::unit(run, unit))
}

fn review_of(run: i64, units: &str) -> String {
    links::units(units).map_or_else(|_| links::run(run), |units| links::review(run, &units))
}

async fn approve(
    visit: Visit,
    Path((run, units)): Path<(i64, String)>,
    Form(form): Form<Fields>,
) -> Response {
    visit.start(Doing::Approving, form.decision(run, &units).map(Action::Approve), review_of(run, &units))
}

async fn apply(visit: Visit, Path((run, units)): Path<(i64, String)>, Form(form): Form<Fields>) -> Response {
    visit.start(Doing::Applying, form.decision(run, &units).map(Action::Apply), review_of(run, &units))
}

async fn undo(visit: Visit, Path(apply): Path<i64>) -> Response {
    visit.start(Doing::Undoing, Ok(Action::Undo(apply)), links::apply(apply))
}
