//! Who has signed in. It is only held in memory, and a cookie has a random name for it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum_extra::extract::CookieJar;
use axum_extra::extract::cookie::{Cookie, SameSite};
use maud::Markup;
use moka::sync::Cache;

use super::exposure::Exposure;
use super::links::{Units, random_name};
use crate::libpq::Credentials;

const LONGEST_IDLE: Duration = Duration::from_secs(60 * 60);
const LONGEST: Duration = Duration::from_secs(12 * 60 * 60);
const MOST: u64 = 10_000;

pub struct Session {
    pub login: Credentials,
    pub database: String,
    pub jobs: super::jobs::Jobs,
    memory: Mutex<Memory>,
}

#[derive(Default)]
pub struct Memory {
    /// The ticked units of each run.
    pub ticks: HashMap<i64, Units>,
    /// What the next page is to say first.
    pub news: Vec<Markup>,
}

impl Session {
    pub fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().expect("nothing panics under the lock")
    }

    pub fn ticks(&self, run: i64) -> Units {
        self.memory().ticks.get(&run).cloned().unwrap_or_default()
    }
}

pub struct Sessions {
    all: Cache<String, Arc<Session>>,
    /// A browser shares its cookies among the ports of a host, so each port has a name of its own.
    cookie_name: String,
    is_secure: bool,
}

impl Sessions {
    pub fn new(exposure: &Exposure) -> Self {
        // With this prefix, a browser lets no other host of the domain set the cookie.
        let prefix = if exposure.is_secure { "__Host-" } else { "" };
        Self {
            all: Cache::builder().time_to_idle(LONGEST_IDLE).time_to_live(LONGEST).max_capacity(MOST).build(),
            cookie_name: format!("{prefix}syncunit-{}", exposure.listen.port()),
            is_secure: exposure.is_secure,
        }
    }

    /// `Lax` lets a link in a mail lead to its page.
    fn cookie(&self, value: String) -> Cookie<'static> {
        Cookie::build((self.cookie_name.clone(), value))
            .path("/")
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(self.is_secure)
            .build()
    }

    pub fn find(&self, cookies: &CookieJar) -> Option<Arc<Session>> {
        self.all.get(cookies.get(&self.cookie_name)?.value())
    }

    pub fn start(&self, cookies: CookieJar, login: Credentials, database: String) -> CookieJar {
        let name = random_name();
        self.all.insert(
            name.clone(),
            Arc::new(Session { login, database, jobs: Default::default(), memory: Mutex::default() }),
        );
        self.end(cookies).add(self.cookie(name))
    }

    pub fn end(&self, cookies: CookieJar) -> CookieJar {
        cookies.get(&self.cookie_name).inspect(|cookie| self.all.invalidate(cookie.value()));
        // The cache would keep the passwords of ended sessions until it is next busy.
        self.all.run_pending_tasks();
        cookies.remove(self.cookie(String::new()))
    }
}
