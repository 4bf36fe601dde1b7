//! `syncunit serve`: a screen in the browser, on which people review, approve and apply without SQL.
//!
//! The *server* knows who has signed in and what they have ticked, and never connects to a database. For each `Task` it starts
//! a *runner*: this same program, which connects as that person, does the task and ends. So PostgreSQL decides anew each time
//! what the person may do, and neither the memory nor the failure of one task reaches another.

mod exposure;
mod forms;
mod frame;
mod jobs;
mod links;
mod problem;
mod routes;
mod runner;
mod runners;
mod sessions;
mod task;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderName, HeaderValue};
use axum::middleware::from_fn_with_state;
use axum_server::tls_rustls::RustlsConfig;
use engine::error::{Code, Error, Result};
pub use runner::run_task;
use tower_http::csrf::CsrfLayer;
use tower_http::set_header::SetResponseHeaderLayer;

use self::exposure::Exposure;
use self::runners::Runners;
use self::sessions::Sessions;
use crate::options::Serve;
use crate::project::Project;
use crate::terminal;

const HEADERS: [(&str, &str); 4] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    // The pages hold production's values, and Back must show the ticks and statuses of now.
    ("cache-control", "no-store"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
];

fn router(exposure: Exposure) -> Result<Router> {
    let sessions = Sessions::new(&exposure);
    let router = routes::all(Arc::new(routes::Server { sessions, runners: Runners::new()? }))
        .layer(CsrfLayer::new())
        .layer(from_fn_with_state(Arc::new(exposure), exposure::admit));
    Ok(HEADERS.into_iter().fold(router, |router, (name, value)| {
        router.layer(SetResponseHeaderLayer::overriding(
            HeaderName::from_static(name),
            HeaderValue::from_static(value),
        ))
    }))
}

fn failure(what: String, cause: std::io::Error) -> Error {
    Error::new(Code::IoError, what).detail(cause.to_string())
}

/// Answers browsers until the program is stopped.
pub fn serve(project: &Project, options: &Serve) -> Result<()> {
    project.destination_address()?;
    let mut exposure = Exposure::new(options)?;
    let cannot_listen = |cause| {
        failure(format!("could not listen on {}", options.listen), cause).hint("Pass another --listen.")
    };
    let listener = TcpListener::bind(options.listen).map_err(cannot_listen)?;
    exposure.listen =
        listener.set_nonblocking(true).and_then(|()| listener.local_addr()).map_err(cannot_listen)?;
    let ready = format!(
        "The screen is at {}. Each person signs in with their own role of the destination. Ctrl-C ends it.",
        exposure.url()
    );
    let service = router(exposure)?.into_make_service_with_connect_info::<SocketAddr>();
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(cannot_listen)?;
    runtime.block_on(async {
        let Some((certificate, key)) = options.tls_cert.as_ref().zip(options.tls_key.as_ref()) else {
            terminal::tell(&ready);
            return axum_server::from_tcp(listener)
                .map_err(cannot_listen)?
                .serve(service)
                .await
                .map_err(cannot_listen);
        };
        let config = RustlsConfig::from_pem_file(certificate, key).await.map_err(|cause| {
            failure("could not read the certificate and its key".to_owned(), cause)
                .hint("Pass two PEM files, and a key without a passphrase.")
        })?;
        let mut server = axum_server::from_tcp_rustls(listener, config).map_err(cannot_listen)?;
        server.http_builder().http2().max_header_list_size(2 * links::LONGEST as u32);
        terminal::tell(&ready);
        server.serve(service).await.map_err(cannot_listen)
    })
}
