//! Parses a YAML file. Every scalar stays text, so that `NO`, `007` and `1.10` are not taken for something else.

use std::collections::HashSet;

use engine::error::{Code, Error, Result};
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Span, StrInput};

use super::node::{Content, MAX_DEPTH, Node};
use super::place::FilePlace;

/// What the first line of a dumped file has after its name.
pub const HEADING: &str = "from syncunit dump. Keep \"...\" as the last line.";

struct YamlReader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    /// The line and column of each place from which only spaces and a colon lead to a `#` that has a word right after it.
    before_hashes: HashSet<(usize, usize)>,
    file: &'a FilePlace,
}

/// Returns the file's documents, less the empty ones.
pub fn parse(text: &str, file: &FilePlace) -> Result<Vec<Node>> {
    require_its_end(text, file)?;
    let mut reader =
        YamlReader { parser: Parser::new_from_str(text), before_hashes: before_hashes(text), file };
    let mut documents = Vec::new();
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => break,
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            first => documents.extend(Some(reader.node(first, 0)?).filter(|it| it.content != Content::Null)),
        }
    }
    Ok(documents)
}

/// Most beginnings of a YAML file are valid YAML too. So a dump marks its files, and their end.
fn require_its_end(text: &str, file: &FilePlace) -> Result<()> {
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let is_dumped = lines.next().is_some_and(|first| first.starts_with('#') && first.ends_with(HEADING));
    if !is_dumped || lines.rfind(|line| !line.starts_with('#')) == Some("...") {
        return Ok(());
    }
    let error = file.at(text.lines().count() as u32).error("the file may be cut short");
    Err(error
        .detail("A dump has written it, and its last line is no longer \"...\".")
        .hint("Restore the file. If it is complete, move that line to its end."))
}

fn before_hashes(text: &str) -> HashSet<(usize, usize)> {
    let mut places = HashSet::new();
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| line.contains('#')) {
        let letters: Vec<_> = line.chars().collect();
        for hash in (1..letters.len())
            .filter(|&next| letters[next - 1] == '#' && !letters[next].is_whitespace())
            .map(|next| next - 1)
        {
            let gap = (0..hash).rev().take_while(|&column| ": \t".contains(letters[column]));
            places.extend(gap.map(|column| (number, column)));
        }
    }
    places
}

impl<'a> YamlReader<'a> {
    fn place(&self, at: Marker) -> FilePlace {
        self.file.at(at.line() as u32)
    }

    fn next(&mut self) -> Result<(Event<'a>, Span)> {
        self.parser.next().unwrap_or(Ok((Event::StreamEnd, Span::default()))).map_err(|error| {
            let message = format!("this is no valid YAML, at character {}", error.marker().col() + 1);
            let hint =
                "Indent with spaces, and put quotes round a value that has \": \" or starts with a sign.";
            self.place(*error.marker()).error(message).detail(error.info()).hint(hint)
        })
    }

    fn node(&mut self, (event, span): (Event, Span), depth: usize) -> Result<Node> {
        let place = self.place(span.start);
        if depth > MAX_DEPTH {
            let message = format!("{place}: the file nests over {MAX_DEPTH} levels deep");
            return Err(Error::new(Code::ProgramLimitExceeded, message)
                .hint("Write deep JSON as one text in quotes."));
        }
        let content = match event {
            Event::Scalar(text, _, _, Some(tag)) if tag.is_yaml_core_schema() && tag.suffix == "str" => {
                Content::Quoted(text.into_owned())
            }
            Event::Scalar(text, ScalarStyle::Plain, _, None) if is_null(&text) => Content::Null,
            Event::Scalar(text, ScalarStyle::Plain, _, None) => Content::Plain(text.into_owned()),
            Event::Scalar(text, _, _, None) => Content::Quoted(text.into_owned()),
            Event::SequenceStart(_, None) => {
                let mut items = Vec::new();
                while let Some(first) = Some(self.next()?).filter(|it| it.0 != Event::SequenceEnd) {
                    if matches!(&first.0, Event::Scalar(text, ScalarStyle::Plain, ..) if text.is_empty()) {
                        let error = self.place(first.1.start).error("an item of a list is empty");
                        return Err(
                            error.hint("Write null, or put quotes round a text that starts with # or &.")
                        );
                    }
                    self.refuse_lost_text(None, &first, span.end)?;
                    items.push(self.node(first, depth + 1)?);
                }
                Content::List(items)
            }
            Event::MappingStart(_, None) => Content::Map(self.fields(depth)?),
            _ => {
                return Err(place
                    .error("a file of rows cannot have a YAML alias or tag")
                    .hint("Write the value out, and put quotes round a text that starts with *, & or !."));
            }
        };
        Ok(Node { line: place.line, content })
    }

    fn fields(&mut self, depth: usize) -> Result<Vec<(String, Node)>> {
        let mut fields = Vec::new();
        loop {
            let (name, name_span) = match self.next()? {
                (Event::MappingEnd, _) => return Ok(fields),
                (Event::Scalar(name, ..), span) => (name.into_owned(), span),
                (_, span) => {
                    return Err(self.place(span.start).error("a name is missing").hint("Write name: value."));
                }
            };
            let first = self.next()?;
            self.refuse_lost_text(Some(&name), &first, name_span.end)?;
            let value = self.node(first, depth + 1)?;
            fields.push((name, Node { line: name_span.start.line() as u32, ..value }));
        }
    }

    /// To YAML, `color: #fff` is NULL with a comment, and `title: &more` is NULL with an anchor. People mean a text.
    ///
    /// `after_name` is where the value would start, since an empty one has no place of its own.
    fn refuse_lost_text(
        &self,
        name: Option<&str>,
        (value, span): &(Event, Span),
        after_name: Marker,
    ) -> Result<()> {
        let Event::Scalar(text, ScalarStyle::Plain, anchor, _) = value else { return Ok(()) };
        let end = if text.is_empty() { after_name } else { span.end };
        if *anchor == 0 && !self.before_hashes.contains(&(end.line(), end.col())) {
            return Ok(());
        }
        let (place, what) = (
            self.place(end),
            format!("YAML would drop the text after {}", if *anchor == 0 { '#' } else { '&' }),
        );
        let error = name.map_or_else(|| place.error(&what), |name| place.in_column(name, &what));
        Err(error.hint("Put quotes round the value. A comment needs a space after its #."))
    }
}

pub fn is_null(plain: &str) -> bool {
    ["", "~", "null", "Null", "NULL"].contains(&plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str) -> String {
        parse(text, &FilePlace { file: "a.yaml".into(), line: 0 })
            .err()
            .map(|it| it.message.clone())
            .unwrap_or_default()
    }

    #[test]
    fn what_would_be_misread_is_refused() {
        for (text, message) in [
            ("a: 1\ncolor: #fff\n", "a.yaml, line 2, column \"color\": YAML would drop the text after #"),
            ("é: Issue #5\n", "a.yaml, line 1, column \"é\": YAML would drop the text after #"),
            ("a: &more text\n", "a.yaml, line 1, column \"a\": YAML would drop the text after &"),
            ("a: &x [1]\nb: *x\n", "a.yaml, line 2: a file of rows cannot have a YAML alias or tag"),
            ("a:\n- Issue #5\n", "a.yaml, line 2: YAML would drop the text after #"),
            ("a: [x]\nb:\n- #fff\n- y", "a.yaml, line 3: an item of a list is empty"),
            ("a: !!binary AAAA\n", "a.yaml, line 1: a file of rows cannot have a YAML alias or tag"),
            ("a: 1 # one\nb: 'x #y'\nc: {d: 'e #f', g: h}\n", ""),
        ] {
            assert_eq!(refusal(text), message);
        }
        assert!(refusal(&"[".repeat(100_000)).starts_with("a.yaml, line 1: "));
        assert!(refusal(&"- ".repeat(100_000)).starts_with("a.yaml, line 1: "));
    }

    #[test]
    fn no_beginning_of_a_dumped_file_has_rows() {
        let text = format!("# a.yaml, {HEADING}\nname: Dune\nprice: 120\n...");
        let file = FilePlace::default();
        assert_eq!(parse(&text, &file).unwrap().len(), 1);
        for end in 0..text.len() {
            assert!(parse(&text[..end], &file).map_or(true, |documents| documents.is_empty()), "{end}");
        }
    }
}
