//! All that goes to standard error: messages, progress and questions.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use engine::error::{Code, Error, Result, unpack_state};
use engine::seam::Progress;
use engine::words::Word;
use indicatif::{ProgressBar, ProgressStyle};
use regex_lite::{Captures, Regex};

/// Whether messages are lines of JSON.
pub static AS_JSON: AtomicBool = AtomicBool::new(false);
static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
static IS_COMMITTING: AtomicBool = AtomicBool::new(false);

/// Takes the messages and the progress in place of standard error.
pub struct Listener {
    pub report: fn(&Error),
    pub progress: fn(Progress),
}

pub static LISTENER: OnceLock<Listener> = OnceLock::new();

/// It draws only on a terminal.
static SPINNER: LazyLock<ProgressBar> = LazyLock::new(|| {
    let spinner = ProgressBar::new_spinner()
        .with_style(ProgressStyle::with_template("{msg}").expect("the template is valid"));
    spinner.enable_steady_tick(Duration::from_millis(200));
    spinner
});

/// A user's text, with the characters that would steer a terminal spelled out.
pub fn harmless(text: &str) -> String {
    let steers = |letter: char| {
        (letter.is_control() && letter != '\n')
            || ('\u{202a}'..='\u{202e}').contains(&letter)
            || ('\u{2066}'..='\u{2069}').contains(&letter)
    };
    text.chars()
        .map(|letter| if steers(letter) { letter.escape_default().to_string() } else { letter.to_string() })
        .collect()
}

/// The engine words its hints for someone who types SQL. This gives the same advice as it is typed here.
pub fn for_the_command(hint: &str) -> String {
    static RULES: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
        let rules = [
            (r"syncunit_set_base\('([\w.]+)', '(\w+)'\)", "syncunit set-base $1 $2"),
            (r"syncunit_set_base\(('.+?'), '(\w+)'\)", "syncunit set-base $1 $2"),
            (r"syncunit_settle\('\{(\d+)\}', '(\w+)'\)", "syncunit settle $1 --keep $2"),
            (r"syncunit_(plan|diff|apply|approve)\('\{(\d+)\}'\)", "syncunit $1 $2"),
            (r"except_changes => '\{([\d,]+)\}'", "--except-changes $1"),
            (r"(on_blocked|on_stale|pull|method|max_deletes) => '?(\w+)'?", "--$1 $2"),
            (r"\b(except_changes|max_deletes)\b([^ =]| [^=0-9]|$)", "--$1$2"),
            (r"syncunit_set_(?:table|entity)\((\w+) => \.\.\.\)", "$1 in syncunit.toml"),
            (r"syncunit_set_table\(\.\.\., (\w+) => ('.*')\)", "$1 = $2 in syncunit.toml"),
            (r"with syncunit_(?:set_table|map_column)\(.*\)", "in syncunit.toml"),
            (
                r"syncunit_(?:set_table|set_entity|map_column|map_value|add_reference|add_entity)\b([^(]|$)",
                "syncunit.toml$1",
            ),
            (
                r"(?s)(syncunit_(?:set|add|map)_(?:table|entity|reference|column|value)\(.*)",
                "$1 In syncunit.toml, the arguments of that call are fields.",
            ),
            (r"Name the entity after a table .* main_table\.", "Check its table_name."),
            (r"Pass a foreign server .*", "Check --from, and the entity's source."),
            (
                r"Take it out of that entity first,",
                "Take it out of that entity or run syncunit remove for that first,",
            ),
            (r"syncunit_export_config", "docs/command.md"),
            (r"syncunit_remove_entity", "syncunit remove"),
            (r"syncunit\.apply\b", "syncunit log"),
            (
                r"syncunit_(apply|check|compare|diff|plan|report|script|set_base|settle|sync|undo|verify)\b([^(]|$)",
                "syncunit $1$2",
            ),
            (r"\b([Cc])all syncunit ", "run syncunit "),
            (r"^run ", "Run "),
        ];
        rules
            .into_iter()
            .map(|(pattern, new)| (Regex::new(pattern).expect("the pattern is valid"), new))
            .collect()
    });
    static SPELLED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"--+\w+|syncunit set_base").expect("the pattern is valid"));
    let hint = RULES
        .iter()
        .fold(hint.to_owned(), |hint, (pattern, new)| pattern.replace_all(&hint, *new).into_owned());
    SPELLED
        .replace_all(&hint, |found: &Captures| found[0].replace("----", "--").replace('_', "-"))
        .into_owned()
}

fn say(level: &str, color: AnsiColor, report: &Error) {
    if let Some(listener) = LISTENER.get() {
        return (listener.report)(report);
    }
    if AS_JSON.load(Ordering::Relaxed) {
        let line = serde_json::json!({
            "level": level, "sqlstate": unpack_state(report.state), "message": report.message, "detail": report.detail,
            "hint": report.hint, "schema": report.schema, "table": report.table, "column": report.column, "constraint": report.constraint,
        });
        return anstream::eprintln!("{line}");
    }
    let style = Style::new().bold().fg_color(Some(color.into()));
    SPINNER.suspend(|| {
        anstream::eprintln!("{style}{level}:{style:#} {}", harmless(&report.message));
        report
            .detail
            .iter()
            .flat_map(|it| it.lines())
            .for_each(|line| anstream::eprintln!("  {}", harmless(line.trim_start())));
        report
            .hint
            .iter()
            .for_each(|hint| anstream::eprintln!("  hint: {}", harmless(&for_the_command(hint))));
    });
}

pub fn error(report: &Error) {
    // The error is then the server's answer to the cancel. The handler tells of that, and ends the program.
    while IS_INTERRUPTED.load(Ordering::SeqCst) {
        std::thread::park();
    }
    say("error", AnsiColor::Red, report);
}

pub fn warning(report: &Error) {
    say("warning", AnsiColor::Yellow, report);
}

pub fn notice(report: &Error) {
    say("note", AnsiColor::Cyan, report);
}

/// A notice or a warning that the destination has sent.
pub fn report(report: Error) {
    if report.is_notice() { notice(&report) } else { warning(&report) }
}

/// A line for a person, which a program that reads JSON does not need.
pub fn tell(line: &str) {
    if !AS_JSON.load(Ordering::Relaxed) {
        SPINNER.suspend(|| anstream::eprintln!("{}", harmless(line)));
    }
}

pub fn show_progress(progress @ Progress { phase, done, expected, .. }: Progress) {
    // It is called for each row of some steps.
    if done % 1024 != 0 {
        return;
    }
    if let Some(listener) = LISTENER.get() {
        return (listener.progress)(progress);
    }
    if SPINNER.is_hidden() {
        return;
    }
    let step = phase.map(|phase| phase.word().replace('_', " "));
    SPINNER.set_message(match (step, done, expected) {
        (None, ..) => String::new(),
        (Some(step), 0, _) => format!("{step} ..."),
        (Some(step), _, ..=0) => format!("{step}: {done} rows"),
        (Some(step), ..) => format!("{step}: {done} of about {expected} rows"),
    });
}

/// Keeps the progress out of the way of what `print` writes.
pub fn printing<T>(print: impl FnOnce() -> T) -> T {
    SPINNER.suspend(print)
}

pub fn end_progress() {
    SPINNER.finish_and_clear();
}

/// Asks a question, and says whether the answer is yes.
pub fn confirm(question: &str) -> Result<bool> {
    let mut answer = String::new();
    let read = printing(|| {
        anstream::eprint!("{} [y/N] ", harmless(question));
        std::io::stdin().read_line(&mut answer)
    });
    match read {
        Ok(1..) => Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str())),
        _ => {
            anstream::eprintln!();
            Err(Error::new(Code::QueryCanceled, "nobody has answered, so nothing was written")
                .hint("Pass --yes."))
        }
    }
}

pub fn committing<T>(commit: impl FnOnce() -> T) -> T {
    IS_COMMITTING.store(true, Ordering::SeqCst);
    let result = commit();
    IS_COMMITTING.store(false, Ordering::SeqCst);
    result
}

/// Has Ctrl-C cancel what both servers are running, and end the program. The destination then rolls back.
pub fn handle_interrupts() {
    let handler = || {
        IS_INTERRUPTED.store(true, Ordering::SeqCst);
        let error = Error::new(Code::QueryCanceled, "cancelled");
        let error = match IS_COMMITTING.load(Ordering::SeqCst) {
            true => error.detail("A commit was under way.").hint("Run syncunit log to see what was applied."),
            false => error.detail("What was not committed is rolled back."),
        };
        // A server that does not answer the cancel must not keep the program alive.
        let (done, wait) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            crate::libpq::cancel_all();
            done.send(())
        });
        wait.recv_timeout(Duration::from_secs(3)).ok();
        // The progress bar may be held by a question that waits for its answer.
        anstream::eprintln!("\rerror: {}", error.in_full());
        std::process::exit(2);
    };
    ctrlc::set_handler(handler).expect("no other handler is set");
}

#[cfg(test)]
mod tests {
    use super::{for_the_command, harmless};

    #[test]
    fn a_hint_says_what_to_type() {
        for (hint, typed) in [
            (
                "Leave it out with on_blocked => 'skip', or see syncunit_plan('{13}').",
                "Leave it out with --on-blocked skip, or see syncunit plan 13.",
            ),
            ("Leave it out with except_changes => '{112}'.", "Leave it out with --except-changes 112."),
            ("Call syncunit_set_base('a b', 'here').", "Run syncunit set-base 'a b' here."),
            ("Set a key with syncunit_set_table('form', ...).", "Set a key in syncunit.toml."),
            (
                "Have it translated: syncunit_set_table(..., local_id => 'id').",
                "Have it translated: local_id = 'id' in syncunit.toml.",
            ),
            ("Call syncunit_set_base('form', 'here').", "Run syncunit set-base form here."),
            (
                "Pass max_deletes => 7, or use except_changes.",
                "Pass --max-deletes 7, or use --except-changes.",
            ),
            (
                "Choose other columns with syncunit_set_table(key => ...).",
                "Choose other columns with key in syncunit.toml.",
            ),
        ] {
            assert_eq!(for_the_command(hint), typed);
        }
    }

    #[test]
    fn a_value_cannot_steer_the_terminal() {
        assert_eq!(harmless("a\u{1b}[2J\r\u{202e}é\n"), "a\\u{1b}[2J\\r\\u{202e}é\n");
    }
}
