//! Runs the tests that were written for the extension against the command, with their SQL as it is.
//!
//! Under `HOST=command` a destination gets no extension. It gets a function of the same name and arguments for each of the
//! extension's, which starts the command and returns its rows, messages and errors. The command has a session of its own, so
//! a test that counts on a call being part of its own transaction cannot run this way.

use std::path::PathBuf;

use regex_lite::{Captures, Regex};

use crate::Server;
use crate::cluster::work;

pub fn is_command() -> bool {
    std::env::var("HOST").is_ok_and(|host| host == "command")
}

/// The command, where the servers' user can run it.
pub fn program() -> PathBuf {
    work().join("syncunit")
}

pub fn script() -> String {
    let bridge = include_str!("bridge.sql")
        .replace("{folder}", work().to_str().unwrap())
        .replace("{program}", program().to_str().unwrap())
        .replace("{password}", &Server::password());
    let pattern = r"CREATE FUNCTION syncunit_(\w+)\(([^()]*)\)\s+RETURNS (TABLE \(([^()]*)\)|(?:SETOF )?(\w+))\s+AS 'MODULE";
    let declared = include_str!("../../src/install/functions.sql");
    let stand_ins: String =
        Regex::new(pattern).unwrap().captures_iter(declared).map(|found| stand_in(&found)).collect();
    format!("CREATE EXTENSION postgres_fdw; {bridge} {stand_ins}")
}

fn stand_in(found: &Captures) -> String {
    let (name, arguments, result) = (&found[1], &found[2], &found[3]);
    let pairs = arguments.split(',').zip(1..).map(|(argument, number)| {
        let words: Vec<_> = argument.split_whitespace().collect();
        format!("'{}', ${number}{}", words[0], if words[1] == "jsonb" { "::text" } else { "" })
    });
    let columns = match (found.get(4), found.get(5)) {
        (Some(columns), _) => columns.as_str().to_owned(),
        (_, ty) => format!("{name} {}", ty.unwrap().as_str().replace("void", "text")),
    };
    format!(
        "CREATE FUNCTION syncunit_{name}({arguments}) RETURNS {result} LANGUAGE sql {} AS $$
             SELECT * FROM jsonb_to_recordset(bridge.call('{name}', jsonb_build_object({}), current_user)) r({columns}) $$;",
        if name == "last_run" { "STABLE" } else { "" },
        pairs.collect::<Vec<_>>().join(", ")
    )
}

/// The statements of a script. Sent together they would be one transaction, whose writes the command could not see.
pub(crate) fn statements(script: &str) -> Vec<&str> {
    let (mut statements, mut start, mut at, mut depth) = (Vec::new(), 0, 0, 0);
    while let Some(letter) = script[at..].chars().next() {
        let rest = &script[at..];
        let past = |end: &str, from: usize| {
            rest[from..].find(end).map_or(rest.len(), |found| from + found + end.len())
        };
        let tag = rest
            .strip_prefix('$')
            .and_then(|tail| tail.find(|it: char| !it.is_ascii_alphabetic() && it != '_'));
        at += match letter {
            '\'' if script[..at].ends_with('E') => escaped_length(rest),
            '\'' | '"' => past(&rest[..1], 1),
            '$' if tag.is_some_and(|length| rest[length + 1..].starts_with('$')) => {
                past(&rest[..tag.unwrap() + 2], tag.unwrap() + 2)
            }
            '-' if rest.starts_with("--") => past("\n", 2),
            'A' if rest.starts_with("ATOMIC") => past("END", 1),
            _ => letter.len_utf8(),
        };
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        if letter == ';' && depth == 0 {
            statements.push(&script[std::mem::replace(&mut start, at)..at]);
        }
    }
    statements.push(&script[start..]);
    statements
}

/// The length of the literal that the text starts with, in which a backslash escapes.
fn escaped_length(text: &str) -> usize {
    let mut at = 1;
    while text.as_bytes()[at] != b'\'' || text[at..].starts_with("''") {
        at += if b"\\'".contains(&text.as_bytes()[at]) { 2 } else { 1 };
    }
    at + 1
}
