//! From a number or a date as people write it to what PostgreSQL reads. What could mean two things is refused.

use std::borrow::Cow;
use std::sync::LazyLock;

use engine::model::ValueKind;
use regex_lite::Regex;
use serde::{Deserialize, Serialize};

/// The table `[files]` of the set-up file.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileSettings {
    pub dates: Option<DateOrder>,
    pub decimal: Option<DecimalMark>,
    pub time_zone: Option<String>,
    /// That of CSV files without a byte order mark.
    pub encoding: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DateOrder {
    #[serde(alias = "DMY")]
    Dmy,
    #[serde(alias = "MDY")]
    Mdy,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum DecimalMark {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

/// What is wrong with a value, and what to do about it.
pub type Doubt = (&'static str, &'static str);

const DATE_ORDER: Doubt = (
    "could have the day or the month first",
    "Write it as YYYY-MM-DD, or set dates = \"dmy\" or \"mdy\" under [files] in syncunit.toml.",
);
const NO_YEAR: Doubt = ("is no date with a year of four digits", "Write it as YYYY-MM-DD.");
const LOST_TIME: Doubt = ("has a time of day, which a date would lose", "Write it as YYYY-MM-DD.");
const LOST_ZONE: Doubt = (
    "has a time zone, which its column would ignore",
    "Write the time as it is to be stored, without a zone.",
);
const NO_ZONE: Doubt = (
    "has no time zone",
    "Add an offset such as +00, or set time_zone = \"Europe/Berlin\" or the like under [files] in syncunit.toml.",
);
const NO_ZONE_INSIDE: Doubt = ("has no time zone", "Add an offset such as +00 to each time in it.");
const MARK: Doubt = (
    "could have a decimal mark or a separator of thousands",
    "Set decimal = \".\" or \",\" under [files] in syncunit.toml.",
);
const NO_NUMBER: Doubt = (
    "is no number with this decimal mark",
    "Write it as 1234.5, or check decimal under [files] in syncunit.toml.",
);

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// How the values of one file are read.
#[derive(Clone, Copy)]
pub struct Spelling<'a> {
    pub settings: &'a FileSettings,
    /// The delimiter of a CSV file. `None` for YAML, where a point is always a decimal mark.
    pub delimiter: Option<u8>,
}

impl Spelling<'_> {
    /// `has_parts` says that the text is that of a whole array or range.
    pub fn read<'a>(&self, text: &'a str, kind: ValueKind, has_parts: bool) -> Result<Cow<'a, str>, Doubt> {
        match kind {
            ValueKind::Date | ValueKind::Timestamp | ValueKind::Instant => {
                self.date(text.trim(), kind, has_parts)
            }
            _ if has_parts => Ok(text.into()),
            ValueKind::Integer | ValueKind::Number => self.number(text.trim(), kind == ValueKind::Integer),
            ValueKind::Boolean => Ok(match text.trim().to_lowercase().as_str() {
                "t" | "true" | "y" | "yes" | "on" | "1" => "true",
                "f" | "false" | "n" | "no" | "off" | "0" => "false",
                _ => text,
            }
            .into()),
            ValueKind::Text | ValueKind::Json | ValueKind::Other => Ok(text.into()),
        }
    }

    fn number<'a>(&self, text: &'a str, is_integer: bool) -> Result<Cow<'a, str>, Doubt> {
        let digits = text.strip_prefix(['-', '+', '\u{2212}']).unwrap_or(text);
        let is_mark = |letter: char| ".,' \u{2019}\u{a0}\u{202f}".contains(letter);
        let is_plain = !digits.contains(is_mark) && !text.starts_with(['+', '\u{2212}']);
        // What has other letters, as an exponent or NaN does, is left to PostgreSQL.
        if (is_plain && !(is_integer && digits.starts_with('0')))
            || !digits.chars().all(|letter| letter.is_ascii_digit() || is_mark(letter))
            || digits.is_empty()
        {
            return Ok(text.into());
        }
        let marks: Vec<_> = digits.chars().filter(|&letter| is_mark(letter)).collect();
        let mut groups: Vec<_> = digits.split(is_mark).collect();
        let are_thousands = |groups: &[&str]| {
            (1..=3).contains(&groups[0].len())
                && !groups[0].starts_with('0')
                && groups[1..].iter().all(|it| it.len() == 3)
        };
        let chosen = self.settings.decimal.map(|mark| if mark == DecimalMark::Point { '.' } else { ',' });
        let has_fraction = match marks[..] {
            ['.'] if self.delimiter.is_none() => true,
            [mark @ ('.' | ',')] if are_thousands(&groups) => match chosen {
                Some(chosen) => mark == chosen,
                // Where a comma parts the cells, it is not the decimal mark too.
                None if mark == '.' && self.delimiter == Some(b',') && !is_integer => true,
                None => return Err(MARK),
            },
            [.., last @ ('.' | ',')] => marks.iter().filter(|&&mark| mark == last).count() == 1,
            _ => false,
        };
        let fraction = has_fraction.then(|| groups.pop()).flatten();
        let separators = &marks[..groups.len() - 1];
        let is_against_the_setting = has_fraction && marks.last() == Some(&',') && chosen == Some('.');
        if is_against_the_setting
            || separators.iter().any(|mark| *mark != separators[0])
            || !(separators.is_empty() || are_thousands(&groups))
        {
            return Err(NO_NUMBER);
        }
        let (sign, whole) = (if text.starts_with(['-', '\u{2212}']) { "-" } else { "" }, groups.concat());
        Ok(match fraction.filter(|digits| !(is_integer && digits.bytes().all(|digit| digit == b'0'))) {
            Some(fraction) => format!("{sign}{whole}.{fraction}"),
            // A key is matched by its text, so an integer has one spelling.
            None => whole
                .parse::<u64>()
                .map_or(format!("{sign}{whole}"), |n| format!("{}{n}", if n > 0 { sign } else { "" })),
        }
        .into())
    }

    fn date<'a>(&self, text: &'a str, kind: ValueKind, has_parts: bool) -> Result<Cow<'a, str>, Doubt> {
        static YEAR_LAST: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"\b(\d\d?)[-./ ] ?(\d\d?)[-./ ] ?(\d{4})"));
        // PostgreSQL would read any other form by its own order of day and month.
        static KNOWN: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"\b(\d{4,7}[-./]\d\d?[-./]\d|(19|2\d)\d{6}(\b|T))|[A-Za-z]{3}.*\b\d{4}\b|\b\d{4}\b.*[A-Za-z]{3}[-./ ]\d",
            )
        });
        static ZONE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?i):\d\d(\.\d+)?\s*([ap]m)?\s*([-+]\d|z\b)|utc|gmt|[a-z]/[a-z]"));
        static TIME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)[1-9]0?:\d|:0?[1-9]|\dpm"));
        // This is how PostgreSQL writes them, and a dump has very many.
        let is_iso = text.len() >= 10
            && text.bytes().take(4).all(|byte| byte.is_ascii_digit())
            && text.as_bytes()[4] == b'-';
        let is_whole = match kind {
            ValueKind::Instant => text.ends_with("+00") && text.len() > 19,
            _ => text.len() == 10,
        };
        if is_iso && is_whole {
            return Ok(text.into());
        }
        let words = text.to_lowercase().replace("infinity", "").replace("empty", "").replace("null", "");
        if !words.contains(char::is_alphanumeric) {
            return Ok(text.into());
        }
        let (mut read, mut done) = (String::new(), 0);
        for found in YEAR_LAST.captures_iter(text) {
            let [first, second] = [1, 2].map(|part| found[part].parse::<u8>().unwrap_or_default());
            let (month, day) = match self.settings.dates {
                Some(DateOrder::Dmy) => (second, first),
                Some(DateOrder::Mdy) => (first, second),
                None if first > 12 || second > 12 || first == second => {
                    (first.min(second), first.max(second))
                }
                None => return Err(DATE_ORDER),
            };
            let whole = found.get(0).expect("it is the match");
            read += &format!("{}{}-{month:02}-{day:02}", &text[done..whole.start()], &found[3]);
            done = whole.end();
        }
        read += &text[done..];
        match &self.settings.time_zone {
            _ if !KNOWN.is_match(&read) => Err(NO_YEAR),
            _ if kind == ValueKind::Date && TIME.is_match(&read) => Err(LOST_TIME),
            _ if kind == ValueKind::Timestamp && ZONE.is_match(&read) => Err(LOST_ZONE),
            _ if kind != ValueKind::Instant || ZONE.is_match(&read) => Ok(read.into()),
            _ if has_parts => Err(NO_ZONE_INSIDE),
            Some(zone) => Ok(format!("{read} {zone}").into()),
            None => Err(NO_ZONE),
        }
    }
}

#[cfg(test)]
mod tests {
    use engine::model::ValueKind::{Date, Instant, Integer, Number, Timestamp};

    use super::*;

    fn read(settings: &str, delimiter: Option<u8>, kind: ValueKind, text: &str) -> Result<String, Doubt> {
        let settings = toml::from_str(settings).unwrap();
        Spelling { settings: &settings, delimiter }
            .read(text, kind, text.starts_with(['{', '[']))
            .map(Cow::into_owned)
    }

    #[test]
    fn a_number_has_one_meaning_or_none() {
        let (point, comma, semicolons) = ("decimal = '.'", "decimal = ','", Some(b';'));
        for (settings, delimiter, kind, text, expected) in [
            ("", None, Number, "1.10", Ok("1.10")),
            (comma, None, Number, "1.500", Ok("1.500")),
            ("", Some(b','), Number, "1.500", Ok("1.500")),
            ("", Some(b','), Integer, "1.000", Err(MARK)),
            ("", semicolons, Number, "1.500", Err(MARK)),
            ("", None, Number, "1,500", Err(MARK)),
            ("", semicolons, Integer, "-1,500", Err(MARK)),
            (point, semicolons, Number, "1,500", Ok("1500")),
            (comma, semicolons, Number, "1,500", Ok("1.500")),
            (comma, semicolons, Number, "1.500", Ok("1500")),
            ("", semicolons, Number, "0,500", Ok("0.500")),
            ("", semicolons, Number, " 12,5 ", Ok("12.5")),
            (point, semicolons, Number, "12,5", Err(NO_NUMBER)),
            ("", semicolons, Number, "\u{2212}1.234.567,80", Ok("-1234567.80")),
            ("", semicolons, Number, "1,234.5", Ok("1234.5")),
            ("", semicolons, Number, "1\u{a0}234", Ok("1234")),
            ("", semicolons, Number, "1,23,4", Err(NO_NUMBER)),
            ("", semicolons, Integer, "12.0", Ok("12")),
            ("", None, Integer, "007", Ok("7")),
            ("", None, Number, "-1.5e-07", Ok("-1.5e-07")),
            ("", None, Number, "-0", Ok("-0")),
        ] {
            assert_eq!(
                read(settings, delimiter, kind, text),
                expected.map(str::to_owned),
                "{settings} {text}"
            );
        }
    }

    #[test]
    fn a_date_has_one_meaning_or_none() {
        for (settings, kind, text, expected) in [
            ("", Date, "03/04/2024", Err(DATE_ORDER)),
            ("", Date, "{2024-01-01,3.4.2024}", Err(DATE_ORDER)),
            ("dates = 'dmy'", Timestamp, "3. 4. 2024 10:00", Ok("2024-04-03 10:00")),
            ("", Date, "03,04,2024", Err(NO_YEAR)),
            ("", Date, "2024-04-03 00:00:00", Ok("2024-04-03 00:00:00")),
            ("", Date, "2024-04-03T22:00:00Z", Err(LOST_TIME)),
            ("", Timestamp, "2024-01-01 10:00+05", Err(LOST_ZONE)),
            ("dates = 'mdy'", Date, "03/04/2024", Ok("2024-03-04")),
            ("", Date, "13/04/2024", Ok("2024-04-13")),
            ("", Date, "3 Apr 2024", Ok("3 Apr 2024")),
            ("dates = 'dmy'", Date, "03/04/24", Err(NO_YEAR)),
            ("", Date, "45385", Err(NO_YEAR)),
            ("", Date, "today", Err(NO_YEAR)),
            ("", Instant, "-infinity", Ok("-infinity")),
            ("", Instant, "0044-03-15 00:00:00+00 BC", Ok("0044-03-15 00:00:00+00 BC")),
            ("", Instant, "294276-12-31 23:59:59+00", Ok("294276-12-31 23:59:59+00")),
            ("", Instant, "2024-04-03T10:00:00Z", Ok("2024-04-03T10:00:00Z")),
            ("", Instant, "2024-04-03 10:00", Err(NO_ZONE)),
            ("time_zone = 'Asia/Tokyo'", Instant, "2024-04-03", Ok("2024-04-03 Asia/Tokyo")),
            ("time_zone = 'Asia/Tokyo'", Instant, "[2024-04-03,)", Err(NO_ZONE_INSIDE)),
        ] {
            assert_eq!(read(settings, None, kind, text), expected.map(str::to_owned), "{settings} {text}");
        }
    }
}
