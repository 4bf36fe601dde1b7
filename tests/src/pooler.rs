//! PgBouncer on loopback.

use std::process::{Child, Stdio};

use crate::{Server, as_server, eventually, free_port, scratch};

/// PgBouncer in transaction mode, with one connection to the server.
pub struct Pooler {
    process: Child,
    pub server: Server,
}

impl Pooler {
    pub fn new(target: Server, role: &str) -> Self {
        Self::with(target, role, "")
    }

    /// `more` has further lines of its settings.
    pub fn with(target: Server, role: &str, more: &str) -> Self {
        let (port, settings, users) = (free_port(), scratch("pooler"), scratch("users"));
        std::fs::write(&users, format!("\"{role}\" \"{}\"\n", Server::password())).unwrap();
        let text = format!(
            "[databases]\n* = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n\
             auth_type = scram-sha-256\nauth_file = {}\npool_mode = transaction\ndefault_pool_size = 1\n{more}",
            target.port(),
            users.display()
        );
        std::fs::write(&settings, text).unwrap();
        let process = as_server("/usr/sbin/pgbouncer").arg(settings).stderr(Stdio::null()).spawn().unwrap();
        let pooler = Self { process, server: Server::At(port) };
        eventually("the pooler listens", || pooler.server.try_connect(role, role).is_ok());
        pooler
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        drop(self.process.kill().and_then(|()| self.process.wait()));
    }
}
