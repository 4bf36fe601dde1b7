//! A server of one test's own, which it may configure, crash and copy.

use std::fs::OpenOptions;
use std::io::Write;
use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use crate::database::variable;
use crate::{Server, eventually};

pub struct Cluster {
    /// Empty for the programs on the PATH.
    bin: PathBuf,
    data: PathBuf,
    pub server: Server,
}

/// A new name in the folder that `scripts/with-servers` clears away, logs checked.
pub fn scratch(kind: &str) -> PathBuf {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    work().join(format!("{kind}_{}_{}", std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed)))
}

pub(crate) fn work() -> PathBuf {
    Path::new(&variable("SYNCUNIT_TREE")).parent().unwrap().to_owned()
}

/// Below the range that the kernel hands out, so that it stays free while its server is down.
pub fn free_port() -> u16 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let next = || (10_000 + (std::process::id() * 97 + NEXT.fetch_add(1, Ordering::Relaxed)) % 10_000) as u16;
    std::iter::repeat_with(next).find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap()
}

/// A command that runs as the servers' user, since they refuse to run as root.
pub fn as_server(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let (mut command, owner) = (Command::new(program), work().metadata().unwrap());
    command.uid(owner.uid()).gid(owner.gid()).current_dir(work()).stdout(Stdio::null());
    command
}

#[track_caller]
pub fn succeed(command: &mut Command) {
    assert!(command.status().unwrap().success(), "{command:?}");
}

fn initdb(bin: &Path, more: &[&str]) -> PathBuf {
    let data = scratch("cluster");
    let options = [
        "-U",
        "postgres",
        "-A",
        "scram-sha-256",
        "--pwfile=password",
        "-E",
        "UTF8",
        "--locale=C.UTF-8",
        "-N",
    ];
    succeed(as_server(bin.join("initdb")).args(options).args(more).arg(&data));
    data
}

impl Cluster {
    pub fn new(settings: &str) -> Self {
        Self::set_up(PathBuf::new(), initdb(Path::new(""), &[]), settings)
    }

    /// Of the source server's version.
    pub fn for_source(settings: &str) -> Self {
        let bin = PathBuf::from(variable("SOURCE_BIN"));
        Self::set_up(bin.clone(), initdb(&bin, &[]), settings)
    }

    /// Copies its files while it is stopped, and returns what puts them back.
    pub fn backup(&self) -> impl Fn() {
        let copy = scratch("backup");
        self.control(&["stop"]);
        succeed(as_server("cp").arg("-a").args([&self.data, &copy]));
        self.start();
        move || {
            self.control(&["stop"]);
            std::fs::remove_dir_all(&self.data).unwrap();
            std::fs::rename(&copy, &self.data).unwrap();
            self.start();
        }
    }

    /// Stops it, and has `pg_upgrade` take it to the version of the source server.
    pub fn upgraded(self) -> Self {
        let bin = PathBuf::from(variable("SOURCE_BIN"));
        // The two must agree, and the default changed in PostgreSQL 18.
        let has_checksums = self.server.connect("postgres", "postgres").value("SHOW data_checksums") == "on";
        let turns_off = !has_checksums && Server::Source.connect("postgres", "postgres").version() >= 18;
        let data = initdb(&bin, if turns_off { &["--no-data-checksums"] } else { &[] });
        let old_bin =
            std::env::split_paths(&variable("PATH")).find(|folder| folder.join("postgres").exists()).unwrap();
        self.control(&["stop"]);
        let mut upgrade = as_server(bin.join("pg_upgrade"));
        upgrade
            .arg("-b")
            .arg(old_bin)
            .arg("-d")
            .arg(&self.data)
            .arg("-D")
            .arg(&data)
            .env_remove("PGHOST")
            .env_remove("PGPORT");
        succeed(upgrade.stdout(Stdio::inherit()));
        Self::set_up(bin, data, "")
    }

    pub fn standby(&self) -> Self {
        let (data, port) = (scratch("standby"), self.server.port().to_string());
        succeed(as_server("pg_basebackup").args(["-p", &port, "-R", "-N", "-c", "fast", "-D"]).arg(&data));
        Self::set_up(self.bin.clone(), data, "")
    }

    fn set_up(bin: PathBuf, data: PathBuf, settings: &str) -> Self {
        let port = free_port();

        let common =
            "listen_addresses = '127.0.0.1'\nunix_socket_directories = ''\nfsync = off\ntimezone = 'UTC'";

        let cluster = Self { bin, data, server: Server::At(port) };
        cluster.restart_with(&format!("port = {port}\n{common}\n{settings}"));
        cluster
    }

    /// `settings` are lines of `postgresql.conf`.
    pub fn restart_with(&self, settings: &str) {
        let mut file = OpenOptions::new().append(true).open(self.data.join("postgresql.conf")).unwrap();
        writeln!(file, "{settings}").unwrap();
        self.control(&["stop"]);
        self.start();
    }

    fn control(&self, arguments: &[&str]) -> bool {
        let mut command = as_server(self.bin.join("pg_ctl"));
        // A foreign server without a port then means this one, as it does on the default port.
        command.env("PGPORT", self.server.port().to_string());
        command.args(arguments).arg("-D").arg(&self.data).arg("-l").arg(self.data.with_extension("log"));
        command.stderr(Stdio::null()).status().unwrap().success()
    }

    /// After a kill, the old processes may need a moment to be gone.
    pub fn start(&self) {
        eventually("the server starts", || self.control(&["start"]));
    }

    /// `kill -9` of the postmaster and all of its children at once.
    pub fn kill(&self) {
        let file = self.data.join("postmaster.pid");
        let postmaster = std::fs::read_to_string(&file).unwrap().lines().next().unwrap().to_owned();
        signal("STOP", &[&postmaster]);
        let children =
            std::fs::read_to_string(format!("/proc/{postmaster}/task/{postmaster}/children")).unwrap();
        signal("KILL", &children.split_whitespace().chain([postmaster.as_str()]).collect::<Vec<_>>());
        // In a container nobody may reap the postmaster, and its zombie would count as running.
        std::fs::remove_file(file).unwrap();
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.data.with_extension("log")).unwrap()).into_owned()
    }
}

/// A child that has just ended by itself is no failure.
fn signal(name: &str, pids: &[&str]) {
    Command::new("sh").args(["-c", "kill \"$@\" 2>/dev/null", "sh", "-s", name]).args(pids).status().unwrap();
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.control(&["stop", "-m", "immediate"]);
        drop(std::fs::remove_dir_all(&self.data));
    }
}

/// Makes a certificate for 127.0.0.1, and returns its file and that of its key.
pub fn certificate() -> [PathBuf; 2] {
    let [certificate, key] = [scratch("certificate"), scratch("key")];
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=127.0.0.1";
    let mut openssl = as_server("openssl");
    succeed(
        openssl
            .args(request.split(' '))
            .arg("-keyout")
            .arg(&key)
            .arg("-out")
            .arg(&certificate)
            .stderr(std::process::Stdio::null()),
    );
    [certificate, key]
}
