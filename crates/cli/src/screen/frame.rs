//! What surrounds every page, and the page on which people sign in.

use axum::response::Html;
use engine::report::text;
use maud::{DOCTYPE, Markup, html};

use super::sessions::Session;

pub fn frame(session: Option<&Session>, title: &str, body: Markup) -> Html<String> {
    let news = session.map(|session| std::mem::take(&mut session.memory().news)).unwrap_or_default();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " - syncunit" }
                link rel="icon" href="data:,";
                link rel="stylesheet" href="/screen.css";
                script type="module" src="/screen.js" {}
            }
            body {
                @if let Some(session) = session {
                    nav #top aria-label="Main" {
                        b { (text(&session.database)) }
                        a href="/" { "Compare" }
                        a href="/applies" { "History" }
                        form method="post" action="/sign-out" { (text(&session.login.user)) " " button { "Sign out" } }
                    }
                }
                @if !news.is_empty() { section #news aria-label="Result" { @for item in news { (item) } } }
                (body)
            }
        }
    };
    Html(page.0)
}

/// `next` is the page that was asked for.
pub fn sign_in(next: &str, has_failed: bool) -> Html<String> {
    let body = html! {
        main.narrow {
            h1 { "Sign in to syncunit" }
            p { "Use your own name and password for the database that is to be changed." }
            @if has_failed {
                p.notice role="alert" {
                    "The database has not let you in. Check the name and the password. If they are right, ask your administrator, who finds the cause in the output of syncunit serve."
                }
            }
            form method="post" action="/sign-in" {
                input type="hidden" name="next" value=(next);
                label.field { "Name" input name="user" autocomplete="username" autocapitalize="off" required autofocus; }
                label.field { "Password" input name="password" type="password" autocomplete="current-password" required; }
                button.primary { "Sign in" }
            }
        }
    };
    frame(None, "Sign in", body)
}
