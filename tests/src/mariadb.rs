//! MariaDB on loopback.

use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use crate::{Server, as_server, eventually, free_port, scratch, succeed};

/// A server with the database `shop`, which the user `reader` may read over the network.
pub struct MariaDb {
    process: Child,
    socket: PathBuf,
    pub port: u16,
}

impl MariaDb {
    pub fn start() -> Self {
        let (data, socket, port) = (scratch("mariadb"), scratch("socket"), free_port());
        let common = [
            "--no-defaults".to_owned(),
            format!("--datadir={}", data.display()),
            "--innodb-log-file-size=4M".to_owned(),
        ];
        succeed(
            as_server("mariadb-install-db")
                .args(&common)
                .args(["--auth-root-authentication-method=normal", "--skip-test-db"]),
        );
        let process = as_server("/usr/sbin/mariadbd")
            .args(&common)
            .args([
                "--bind-address=127.0.0.1",
                &format!("--port={port}"),
                &format!("--socket={}", socket.display()),
            ])
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let server = Self { process, socket, port };
        eventually("MariaDB listens", || {
            server.socket.exists() && TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        server.run(&format!(
            "CREATE DATABASE shop CHARACTER SET utf8mb4; GRANT SELECT ON shop.* TO reader@'127.0.0.1' IDENTIFIED BY '{}'",
            Server::password()
        ));
        server
    }

    #[track_caller]
    pub fn run(&self, sql: &str) {
        let login = ["--no-defaults", "--user=root", "--default-character-set=utf8mb4"];
        succeed(as_server("mariadb").args(login).arg("--socket").arg(&self.socket).args(["--execute", sql]));
    }
}

impl Drop for MariaDb {
    fn drop(&mut self) {
        drop(self.process.kill().and_then(|()| self.process.wait()));
    }
}
