//! Where the ids of a declared reference stand in a value: SQL that lists them, and SQL that replaces them.

use crate::error::{Error, Result};
use crate::sql::Sql;

/// An element of an array of numbers or uuids, in the array's text.
const ELEMENT: &str = "[{,](?!NULL[,}])([^,{}]+)";

/// A reference to a local id that only some rows have, or that is a part of a value.
#[derive(Clone)]
pub struct Embedded {
    pub column: usize,
    pub embedding: Embedding,
    /// The place in the catalog of the table that has the id. `None` if that is filled from another source.
    pub holder: Option<usize>,
    /// Over the row `t`.
    pub condition: Option<String>,
    /// The columns that the condition reads.
    pub reads: Vec<usize>,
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
    /// Such as `(?i)`, which must stay in front.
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

    /// Its three groups are what comes before the id, the id, and what follows.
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

    /// The text with each id replaced. `replacement` gives a text for a text, or NULL to leave that id.
    pub fn replaced(&self, text: &Sql, replacement: &dyn Fn(&Sql) -> Sql) -> Sql {
        match self {
            Self::Whole => sql!("coalesce({new}, {text})", new = replacement(text), text),
            Self::Array => Self::Pattern(Pattern::new(ELEMENT).expect("it has one group")).replaced(text, replacement),
            Self::Path(_) => sql!(
                include_str!("replace_in_json.sql"),
                text,
                ids = self.ids_in(text),
                ids_if_marked = self.ids_in(&sql!("marked")),
                new = replacement(&sql!("old"))
            ),
            Self::Pattern(pattern) => sql!(
                "(SELECT string_agg(gap || coalesce(parts[1] || coalesce({new}, parts[2]) || parts[3], ''), '' ORDER BY n)
                  FROM ROWS FROM (regexp_split_to_table(({text}) COLLATE \"C\", {pattern}), regexp_matches(({text}) COLLATE \"C\", {pattern}, 'g'))
                       WITH ORDINALITY u(gap, parts, n))",
                new = replacement(&sql!("parts[2]")),
                text,
                pattern = pattern.sql()
            ),
        }
    }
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
