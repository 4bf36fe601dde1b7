//! Parses a YAML file. Every scalar stays text, so that `NO`, `007` and `1.10` are not taken for something else.

use engine::error::{Code, Error, Result};
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Span, StrInput};

use super::node::{Content, MAX_DEPTH, Node};
use super::place::FilePlace;

/// What the first line of a dumped file has after its name.
pub const HEADING: &str = "from syncunit dump. Keep \"...\" as the last line.";

struct YamlReader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    lines: Vec<&'a str>,
    file: &'a FilePlace,
}

/// Returns the file's documents, less the empty ones.
pub fn parse(text: &str, file: &FilePlace) -> Result<Vec<Node>> {
    let mut reader = YamlReader { parser: Parser::new_from_str(text), lines: text.lines().collect(), file };
    reader.require_its_end()?;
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

impl<'a> YamlReader<'a> {
    fn place(&self, at: Marker) -> FilePlace {
        self.file.at(at.line() as u32)
    }

    /// Most beginnings of a YAML file are valid YAML too. So a dump marks its files, and their end.
    fn require_its_end(&self) -> Result<()> {
        let mut lines = self.lines.iter().map(|line| line.trim()).filter(|line| !line.is_empty());
        let is_dumped = lines.next().is_some_and(|first| first.starts_with('#') && first.ends_with(HEADING));
        if !is_dumped || lines.rfind(|line| !line.starts_with('#')) == Some("...") {
            return Ok(());
        }
        let error = self.file.at(self.lines.len() as u32).error("the file may be cut short");
        Err(error
            .detail("A dump has written it, and its last line is no longer \"...\".")
            .hint("Restore the file. If it is complete, end it with that line."))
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
            if let (Event::Scalar(text, ScalarStyle::Plain, anchor, _), span) = &first {
                self.refuse_lost_text(
                    &name,
                    if text.is_empty() { name_span.end } else { span.end },
                    *anchor != 0,
                )?;
            }
            let value = self.node(first, depth + 1)?;
            fields.push((name, Node { line: name_span.start.line() as u32, ..value }));
        }
    }

    /// To YAML, `color: #fff` is NULL with a comment, and `title: &more` is NULL with an anchor. People mean a text.
    fn refuse_lost_text(&self, name: &str, end: Marker, has_anchor: bool) -> Result<()> {
        let line =
            self.lines.get(end.line() - 1).copied().filter(|line| line.contains('#')).unwrap_or_default();
        let rest = line.char_indices().nth(end.col()).map_or("", |(start, _)| &line[start..]);
        let comment = rest.trim_start_matches([':', ' ', '\t']).strip_prefix('#');
        if !has_anchor && comment.is_none_or(|comment| comment.is_empty() || comment.starts_with([' ', '\t']))
        {
            return Ok(());
        }
        let sign = if has_anchor { '&' } else { '#' };
        let error = self.place(end).in_column(name, format!("YAML would drop the text after {sign}"));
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
