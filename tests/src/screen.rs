//! `syncunit serve` on a free port of loopback, and curl as its browser.

use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Child, ChildStderr, Command};

use crate::{Cli, Server, scratch};

pub struct Screen {
    process: Child,
    messages: BufReader<ChildStderr>,
    /// Such as `http://127.0.0.1:8432`.
    pub origin: String,
    cookies: PathBuf,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    /// Where the redirects have led.
    pub url: String,
    pub seconds: f64,
    /// The headers of all replies, and the last one's body.
    pub text: String,
}

impl Screen {
    /// `options` has a space before each.
    pub fn start(cli: &Cli, options: &str) -> Self {
        let (port, scheme) = (crate::free_port(), if options.contains("--tls") { "https" } else { "http" });
        let mut process = cli.start(&format!("serve --listen 127.0.0.1:{port}{options}"));
        let (mut messages, mut line) = (BufReader::new(process.stderr.take().unwrap()), String::new());
        messages.read_line(&mut line).unwrap();
        assert!(line.starts_with("The screen is at"), "{line}");
        Self {
            process,
            messages,
            origin: format!("{scheme}://127.0.0.1:{port}"),
            cookies: scratch("cookies"),
        }
    }

    /// Sends a request with these options of curl, and follows its redirects.
    pub fn curl(&self, path: &str, options: &[&str]) -> Reply {
        let mut curl = Command::new("curl");
        curl.args(["-q", "-sSiL", "--noproxy", "*", "-w", "\n%{http_code} %{time_total} %{url_effective}"]);
        let output = curl
            .arg("-b")
            .arg(&self.cookies)
            .arg("-c")
            .arg(&self.cookies)
            .args(options)
            .arg(format!("{}{path}", self.origin))
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let output = String::from_utf8(output.stdout).unwrap();
        let (text, last) = output.rsplit_once('\n').unwrap();
        let [status, seconds, url] = last.split(' ').collect::<Vec<_>>()[..] else { panic!("{last}") };
        Reply {
            status: status.parse().unwrap(),
            url: url.to_owned(),
            seconds: seconds.parse().unwrap(),
            text: text.to_owned(),
        }
    }

    pub fn get(&self, path: &str) -> Reply {
        self.curl(path, &[])
    }

    /// Sends a form, and waits for the end of the job that it starts.
    pub fn post(&self, path: &str, fields: &str) -> Reply {
        let mut reply = self.curl(path, &["-d", fields]);
        while reply.status == 202 {
            reply = self.get(reply.url.strip_prefix(&self.origin).unwrap());
        }
        reply
    }

    /// The form that signs in as a role of the tests.
    pub fn login(role: &str) -> String {
        format!("user={role}&password={}&next=/", Server::password())
    }

    /// Ends the server, and returns what it has said since its start.
    pub fn stop(mut self) -> String {
        let mut messages = String::new();
        self.process.kill().and_then(|()| self.messages.read_to_string(&mut messages)).unwrap();
        messages
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

impl Reply {
    /// The address and the hidden field of the review's form for this action.
    #[track_caller]
    pub fn form(&self, action: &str) -> (String, String) {
        let quoted = || self.text.split('"');
        let path = quoted()
            .find(|part| part.contains(&format!("/{action}?once=")))
            .unwrap_or_else(|| panic!("no {action} in {}", self.text));
        (
            path.to_owned(),
            format!("version={}", quoted().skip_while(|part| *part != "version").nth(2).unwrap()),
        )
    }

    #[track_caller]
    pub fn assert(&self, status: u16, text: &str) -> &Self {
        assert!(self.status == status && self.text.contains(text), "no {status} with {text:?}: {self:#?}");
        self
    }
}
