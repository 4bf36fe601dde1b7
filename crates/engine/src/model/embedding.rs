//! Where the ids of a declared reference stand in a value: SQL that lists them, and SQL that replaces them.

use crate::error::{Error, Result};
use crate::sql::Sql;

/// A regular expression for an element of an array of numbers or uuids, in the array's text.
const ELEMENT: &str = "[{,](?!NULL[,}])([^,{}]+)";

/// A regular expression for a number or a string in a JSON text. The match for a key includes its colon.
const JSON_TOKEN: &str = r#""(?:[^"\\]|\\.)*"(?:\s*:)?|-?[0-9][0-9.eE+-]*"#;

/// A reference to a local id that only some rows have, or that is a part of a value.
#[derive(Clone)]
pub struct Embedded {
    pub column: usize,
    pub embedding: Embedding,
    /// The place in the catalog of the id table. `None` if that table is filled from another source.
    pub id_table: Option<usize>,
    /// The condition on the row `t` under which the row has the reference.
    pub condition: Option<String>,
    /// The columns that the condition reads.
    pub reads: Vec<usize>,
    /// The condition that a row which `t` references is not here yet. It is only set if `condition` reads the rows that
    /// `t` references.
    pub is_premature: Option<Sql>,
}

#[derive(Clone)]
pub enum Embedding {
    /// The value is the id.
    Whole,
    Array,
    /// A jsonpath.
    Path(String),
    Pattern(Pattern),
}

/// A regular expression, cut at its one group.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    /// The pattern's leading options, such as `(?i)`, which must stay in front.
    options: String,
    before: String,
    id: String,
    after: String,
}

impl Pattern {
    pub fn new(text: &str) -> Result<Self> {
        let letters = text.strip_prefix("(?").and_then(|rest| rest.split_once(')')).map(|parts| parts.0);
        let letters = letters.filter(|letters| letters.chars().all(|it| it.is_ascii_alphabetic()));
        let (options, text) = text.split_at(letters.map_or(0, |letters| letters.len() + 3));
        let (mut rest, mut depth, mut groups, mut end) =
            (text.char_indices().peekable(), 0, Vec::new(), None);
        let mut is_plain = true;
        while let Some((place, letter)) = rest.next() {
            match letter {
                '\\' => is_plain &= rest.next().is_some_and(|(_, it)| !('1'..='9').contains(&it)),
                '[' => {
                    rest.next_if(|it| it.1 == '^');
                    rest.next_if(|it| it.1 == ']');
                    let mut brackets = 1;
                    while brackets > 0 {
                        match rest.next().map_or(']', |it| it.1) {
                            '\\' => drop(rest.next()),
                            '[' if rest.peek().is_some_and(|it| ":.=".contains(it.1)) => brackets += 1,
                            ']' => brackets -= 1,
                            _ => {}
                        }
                    }
                }
                '(' => {
                    if rest.peek().is_none_or(|it| it.1 != '?') {
                        is_plain &= depth == 0;
                        groups.push(place);
                    }
                    depth += 1;
                }
                ')' => {
                    depth -= 1;
                    if depth == 0 && end.is_none() && !groups.is_empty() {
                        is_plain &= rest.peek().is_none_or(|it| !"*+?{".contains(it.1));
                        end = Some(place);
                    }
                }
                '|' => is_plain &= depth > 0,
                _ => {}
            }
        }
        match (&groups[..], end) {
            (&[start], Some(end)) if is_plain => Ok(Self {
                options: options.to_owned(),
                before: text[..start].to_owned(),
                id: text[start + 1..end].to_owned(),
                after: text[end + 1..].to_owned(),
            }),
            _ => Err(Error::invalid("the pattern needs exactly one group, which matches the id")
                .detail("That group must not be repeated, lie in another, or follow or precede a |, and nothing may refer back to it.")
                .hint("Write other groups as (?:...), as in '(?:page|doc)=(\\d+)'.")),
        }
    }

    /// The pattern as a literal with three groups: what comes before the id, the id, and what follows.
    fn sql(&self) -> Sql {
        let Self { options, before, id, after } = self;
        Sql::text(&format!("{options}({before})({id})({after})"))
    }
}

impl Embedding {
    /// A query for the text `id` of each different id in a value, given that value's text.
    pub fn ids_in(&self, text: &Sql) -> Sql {
        match self {
            Self::Whole => sql!("SELECT {text} AS id", text),
            Self::Array => sql!("SELECT DISTINCT id FROM unnest(({text})::text[]) id", text),
            Self::Path(path) => sql!(
                "SELECT DISTINCT element #>> '{}' AS id
                 FROM jsonb_path_query(({text})::jsonb, {path}, '{}', true) found, jsonb_path_query(found, '$[*]') element
                 WHERE jsonb_typeof(element) IN ('number', 'string')",
                text,
                path = Sql::text(path)
            ),
            Self::Pattern(pattern) => sql!(
                "SELECT DISTINCT parts[2] COLLATE \"default\" AS id FROM regexp_matches(({text}) COLLATE \"C\", {pattern}, 'g') parts",
                text,
                pattern = pattern.sql()
            ),
        }
    }

    /// A query for the `start`, the `size` and the `new` text of each id that changes. `start` and `size` count bytes,
    /// from 0. `replacement` gives a text for a text, or NULL to leave that id.
    pub fn spans(&self, text: &Sql, replacement: &dyn Fn(&Sql) -> Sql) -> Sql {
        match self {
            Self::Whole => sql!(
                "(SELECT 0::int8 AS start, octet_length({text}) AS size, new FROM (SELECT {new} AS new) n WHERE new <> {text})",
                new = replacement(text),
                text
            ),
            Self::Array => Self::Pattern(Pattern::new(ELEMENT).expect("it has one group")).spans(text, replacement),
            Self::Path(_) => sql!(
                include_str!("spans_in_json.sql"),
                text,
                tokens = Sql::text(JSON_TOKEN),
                ids = self.ids_in(text),
                ids_if_marked = self.ids_in(&sql!("marked")),
                new = replacement(&sql!("old"))
            ),
            Self::Pattern(pattern) => sql!(
                "(SELECT start, octet_length(old) AS size, new COLLATE \"default\" FROM (
                      SELECT sum(octet_length(gap || parts[1] || parts[2] || parts[3])) OVER (ORDER BY n)
                                 - octet_length(parts[2] || parts[3]) AS start, parts[2] AS old, {new} AS new
                      FROM ROWS FROM (regexp_split_to_table(({text}) COLLATE \"C\", {pattern}), regexp_matches(({text}) COLLATE \"C\", {pattern}, 'g'))
                           WITH ORDINALITY u(gap, parts, n)) s
                  WHERE new <> old)",
                new = replacement(&sql!("parts[2]")),
                text,
                pattern = pattern.sql()
            ),
        }
    }
}

/// The text with all `spans` replaced at once, so that an id which two references find is translated only once. It
/// works on bytes, since each cut of a text would count its characters from the start.
pub fn with_spans(text: &Sql, spans: &[Sql]) -> Sql {
    sql!(
        "(SELECT coalesce((
              SELECT convert_from(string_agg(substr(bytes, done + 1, start - done) || convert_to(new, encoding), '' ORDER BY start)
                                  || substr(bytes, max(start + size) + 1), encoding)
              FROM (SELECT start::int, size, new, lag(start + size, 1, 0::int8) OVER (ORDER BY start)::int AS done FROM (
                        SELECT *, max(start + size) OVER (ORDER BY start, size, new ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS taken
                        FROM ({spans}) a) b
                    WHERE start >= coalesce(taken, 0)) c) COLLATE \"default\", {text})
          FROM (SELECT convert_to({text}, getdatabaseencoding()) AS bytes, getdatabaseencoding() AS encoding OFFSET 0) w)",
        text,
        spans = Sql::join(" UNION ALL ", spans)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_cut_at_its_one_group() {
        let cut = |text| Pattern::new(text).ok().map(|it| [it.options, it.before, it.id, it.after].join(" "));
        assert_eq!(cut(r"\{(\d+)\}").unwrap(), r" \{ \d+ \}");
        assert_eq!(
            cut(r"(?i)(?:a|b)[(\]][[:alpha:](]=((?:\d)+)(?=x)").unwrap(),
            r"(?i) (?:a|b)[(\]][[:alpha:](]= (?:\d)+ (?=x)"
        );
        for wrong in [r"\d+", r"(a)(\d+)", r"(?:a(\d+))", r"a|(\d+)", r"(\d)+", r"(\d+)\1", r"(\d+"] {
            assert_eq!(cut(wrong), None, "{wrong}");
        }
    }
}
