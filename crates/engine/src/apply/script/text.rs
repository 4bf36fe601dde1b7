//! The script as a file, which must mean the same after other line ends or under another client encoding.

use std::fmt::Write;

use crate::error::Result;
use crate::session::{Spool, Value};
use crate::sql::Sql;

/// The statements so far.
pub struct ScriptText {
    statements: Spool,
    /// Goes before the next statement. A comment that no statement follows is dropped.
    comment: &'static str,
    /// The first character that is not ASCII.
    foreign: Option<char>,
}

impl ScriptText {
    pub fn new() -> Result<Self> {
        Ok(Self { statements: Spool::of(columns!(statement: TEXT))?, comment: "", foreign: None })
    }

    pub fn comment(&mut self, comment: &'static str) {
        self.comment = comment;
    }

    /// The statement must be `escaped`.
    pub fn add(&mut self, statement: &Sql) -> Result<()> {
        let statement = statement.as_str();
        self.foreign = self.foreign.or_else(|| statement.chars().find(|letter| !letter.is_ascii()));
        // A comment that ends with its line would swallow a statement where the rows are joined without line breaks.
        let text = match std::mem::take(&mut self.comment) {
            "" => format!("{statement};"),
            comment => format!("\n/* {comment} */\n{statement};"),
        };
        self.statements.push(&[Value::Text(&text)])
    }

    pub fn in_transaction(self) -> Result<Spool> {
        let mut script = Self::new()?;
        // psql takes a byte order mark for a part of the first statement unless its encoding is UTF8. Without a second
        // BEGIN, each write would then be committed by itself, whatever the checks say.
        script.add(&sql!("BEGIN"))?;
        script.add(&sql!(
            "SET LOCAL client_min_messages = error /* A byte order mark can cost the first BEGIN. */"
        ))?;
        script.add(&sql!("BEGIN"))?;
        // Each check must see what was committed while the script waited for a lock.
        script.add(&sql!("SET TRANSACTION ISOLATION LEVEL READ COMMITTED"))?;
        script.add(&sql!("SET LOCAL client_encoding = {encoding}", encoding = file_encoding()?))?;
        // The literals read the same under every other setting.
        for setting in [
            "client_min_messages = warning",
            "standard_conforming_strings = on",
            "extra_float_digits = 3",
            "lc_monetary = 'C'",
            "xmloption = content",
            "array_nulls = on",
        ] {
            script.add(&sql!("SET LOCAL {setting}", setting))?;
        }
        if let Some(letter) = self.foreign {
            let hex: String = letter.to_string().bytes().map(|byte| format!("{byte:02x}")).collect();
            script.add(&do_block(&sql!(
                include_str!("check_encoding.sql"),
                letter = Sql::text(&letter.to_string()),
                hex = Sql::text(&hex)
            )))?;
        }
        script.statements.append(&self.statements)?;
        script.add(&sql!("COMMIT"))?;
        Ok(script.statements)
    }
}

/// The encoding in which this session's client gets the script. `SQL_ASCII` means that nothing is converted.
fn file_encoding() -> Result<Sql> {
    let name =
        sql!("SELECT coalesce(nullif(pg_client_encoding(), 'SQL_ASCII'), getdatabaseencoding())::text");
    Ok(Sql::text(&name.first_text()?.unwrap_or_default()))
}

/// Writes the control characters in literals and quoted names as escapes, so that no line break or tab that an editor
/// may change is data. The SQL must have no comment and no dollar quotes.
pub fn escaped(sql: &Sql) -> Sql {
    let (mut rest, mut text) = (sql.as_str(), String::new());
    while let Some(start) = rest.find(['\'', '"']) {
        let (before, quoted) = rest.split_at(start);
        let (quoted, after) = quoted.split_at(quoted_length(quoted));
        rest = after;
        text.push_str(before);
        if !quoted.bytes().any(|byte| byte.is_ascii_control()) {
            text.push_str(quoted);
            continue;
        }
        let is_name = quoted.starts_with('"');
        let has_escapes = !is_name && before.ends_with('E');
        text.push_str(match (is_name, has_escapes) {
            (true, _) => "U&",
            (_, true) => "",
            _ => "E",
        });
        for letter in quoted.chars() {
            match letter {
                '\\' if !has_escapes => text.write_str("\\\\"),
                _ if !letter.is_ascii_control() => text.write_char(letter),
                _ if is_name => write!(text, "\\{:04X}", u32::from(letter)),
                '\n' | '\r' | '\t' => write!(text, "{}", letter.escape_default()),
                _ => write!(text, "\\x{:02X}", u32::from(letter)),
            }
            .expect("a String takes any text");
        }
    }
    Sql::from_server(text + rest)
}

/// Of the literal or name at the start of `text`, in which a quote of its own kind is doubled.
fn quoted_length(text: &str) -> usize {
    let (quote, mut length) = (char::from(text.as_bytes()[0]), 0);
    while text[length..].starts_with(quote) {
        length = text[length + 1..].find(quote).map_or(text.len(), |end| length + end + 2);
    }
    length
}

/// A statement that runs PL/pgSQL code.
pub fn do_block(code: &Sql) -> Sql {
    sql!("DO {code}", code = Sql::body(&escaped(code)))
}

#[cfg(test)]
mod tests {
    use super::escaped;
    use crate::sql::Sql;

    #[test]
    fn only_quoted_control_characters_are_escaped() {
        let sql = sql!(
            "SELECT {a},\n{b}, {c}, '', 'x\\\ty'",
            a = Sql::name("a\"\\\n'"),
            b = Sql::text("it's\r\n\\"),
            c = Sql::text("\"\u{1a}ë")
        );
        let expected = [r#"SELECT U&"a""\\\000A'","#, r#"E'it''s\r\n\\', E'"\x1Aë', '', E'x\\\ty'"#];
        assert_eq!(escaped(&sql).as_str(), expected.join("\n"));
    }
}
