//! Who can reach the screen, and under which names.
//!
//! People type their passwords into it, so beyond this machine it needs TLS. And it answers only to its own name: a foreign site
//! could point a name of its own at this address, and the browser would then let that site read the pages.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::extract::{ConnectInfo, Request, State};
use axum::http::uri::Authority;
use axum::http::{StatusCode, Uri, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use engine::error::{Error, Result};

use crate::options::Serve;

pub struct Exposure {
    pub listen: SocketAddr,
    /// The host of `--url`.
    name: Option<Authority>,
    proxies: Vec<IpAddr>,
    /// Whether browsers come by HTTPS.
    pub is_secure: bool,
}

/// The start of the URL by which a request has come, such as `https://release.example.com`.
#[derive(Clone)]
pub struct Origin(pub String);

fn host_of(url: &str) -> Result<Authority> {
    let is_plain =
        |url: &Uri| url.scheme_str() == Some("https") && url.path_and_query().is_none_or(|rest| rest == "/");
    let host = url.parse().ok().filter(is_plain).and_then(|url| url.authority().cloned());
    host.filter(|host| !host.as_str().contains('@')).ok_or_else(|| {
        Error::invalid("--url is no https address without a path")
            .hint("Write it as https://release.example.com, with a port if it has one.")
    })
}

impl Exposure {
    pub fn new(options: &Serve) -> Result<Self> {
        let name = options.url.as_deref().map(host_of).transpose()?;
        let is_secure = options.tls_cert.is_some() || !options.proxy.is_empty();
        let is_local = options.listen.ip().is_loopback();
        if !is_secure && (!is_local || name.is_some()) {
            return Err(Error::invalid(
                "beyond this machine the screen needs TLS, since people type their passwords into it",
            )
            .hint(
                "Pass --tls-cert and --tls-key, or --proxy with the address of a proxy that does the TLS.",
            ));
        }
        if !is_local && name.is_none() {
            return Err(Error::invalid("beyond this machine the screen must know its name")
                .hint("Pass --url with the address that people type."));
        }
        Ok(Self {
            listen: options.listen,
            name,
            proxies: options.proxy.iter().map(IpAddr::to_canonical).collect(),
            is_secure,
        })
    }

    fn origin(&self, host: impl std::fmt::Display) -> String {
        format!("{}://{host}", if self.is_secure { "https" } else { "http" })
    }

    pub fn url(&self) -> String {
        self.name.as_ref().map_or_else(|| self.origin(self.listen), |name| self.origin(name))
    }

    /// The origin for a request with this host, if the host is ours. The port may be any, since a tunnel changes it.
    fn origin_for(&self, host: &Authority) -> Option<String> {
        let is_loopback = |name: &str| {
            name.eq_ignore_ascii_case("localhost")
                || name.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        };
        match &self.name {
            Some(name) => name.host().eq_ignore_ascii_case(host.host()).then(|| self.origin(name)),
            None => is_loopback(host.host()).then(|| self.origin(host)),
        }
    }
}

/// Refuses a request that has not come through the proxy, or is for another host.
pub async fn admit(
    State(exposure): State<Arc<Exposure>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    mut request: Request,
    next: Next,
) -> Response {
    if !exposure.proxies.is_empty() && !exposure.proxies.contains(&peer.ip().to_canonical()) {
        return (StatusCode::FORBIDDEN, "This screen only answers its proxy.").into_response();
    }
    let in_header = || request.headers().get(header::HOST)?.as_bytes().try_into().ok();
    let Some(origin) =
        request.uri().authority().cloned().or_else(in_header).and_then(|host| exposure.origin_for(&host))
    else {
        let advice = "This screen does not answer to that name. Use the address that syncunit serve has printed. A proxy must pass the Host header on.";
        return (StatusCode::MISDIRECTED_REQUEST, advice).into_response();
    };
    request.extensions_mut().insert(Origin(origin));
    next.run(request).await
}
