//! PgBouncer on loopback.

use std::process::{Child, Stdio};

use crate::{Database, Server, as_server, eventually, free_port, scratch, url};

/// PgBouncer in transaction mode, with one connection to the server.
pub struct Pooler {
    process: Child,
    pub server: Server,
}

impl Pooler {
    pub fn new(target: Server, role: &str) -> Self {
        Self::with(target, role, "")
    }

    /// Lets the database be reached as a managed service's customer would, with TLS and a statement timeout. Also returns
    /// the connection string.
    pub fn as_a_service(database: &Database) -> (Self, String) {
        let [certificate, key] = crate::certificate();
        let (key, certificate, role) = (key.display(), certificate.display(), &database.role);
        database.superuser().run(&format!("ALTER ROLE {role} SET statement_timeout = '2min'"));
        let tls = format!(
            "client_tls_sslmode = allow\nclient_tls_key_file = {key}\nclient_tls_cert_file = {certificate}\n"
        );
        let pooler = Self::with(database.server, role, &tls);
        let url = format!("{}?sslmode=verify-full&sslrootcert={certificate}", url(database, pooler.server));
        (pooler, url)
    }

    /// `more` has further lines of its settings.
    fn with(target: Server, role: &str, more: &str) -> Self {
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
