//! Parses a CSV file as a spreadsheet saves it. The table's columns tell which line is the header, and so what the
//! delimiter is.

use csv::{Reader, ReaderBuilder, StringRecord};
use engine::error::{Error, Result};
use itertools::Itertools;

use super::node::{Content, MAX_DEPTH, Node};
use super::place::{FilePlace, quoted};
use crate::terminal;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How many lines with text may stand above the header.
const MAX_TITLE_LINES: usize = 20;
/// A last line that is added to each file. A quote that is never closed swallows it.
const END: &str = "\0";

pub struct Sheet {
    text: String,
    file: FilePlace,
    pub delimiter: u8,
    header: StringRecord,
    /// How many records with text there are up to the header and with it.
    skipped: usize,
}

fn reader(text: &str, delimiter: u8) -> Reader<&[u8]> {
    ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

fn filled(record: &StringRecord) -> usize {
    record.iter().filter(|cell| !cell.trim().is_empty()).count()
}

/// The records that have any text. The text is UTF-8 and the reader is flexible, so none can fail.
fn records(text: &str, delimiter: u8) -> impl Iterator<Item = StringRecord> {
    reader(text, delimiter).into_records().flatten().filter(|record| filled(record) > 0)
}

impl Sheet {
    /// `is_column` says whether a cell names one of the table's columns.
    pub fn open(text: &str, file: &FilePlace, is_column: impl Fn(&str) -> bool) -> Result<Self> {
        // Whatever has changed the file's line ends has changed those inside its cells too.
        let text = match text.chars().find(|letter| "\r\n".contains(*letter)) {
            Some('\r') => format!("{}\n{END}", text.replace("\r\n", "\n").replace('\r', "\n")),
            _ => format!("{text}\n{END}"),
        };
        let mut best: Option<(usize, u8, usize, StringRecord)> = None;
        for delimiter in DELIMITERS {
            for (above, record) in records(&text, delimiter).take(MAX_TITLE_LINES + 1).enumerate() {
                let known = record.iter().filter(|cell| is_column(cell)).count();
                if known > best.as_ref().map_or(0, |best| best.0) {
                    best = Some((known, delimiter, above, record));
                }
            }
        }
        let Some((_, delimiter, above, header)) = best else {
            return Err(file
                .at(1)
                .error("no line names the table's columns")
                .hint("Start the file with a header."));
        };
        let sheet = Self { file: file.clone(), delimiter, skipped: above + 1, header, text };
        for title in records(&sheet.text, delimiter).take(above) {
            // Sorting a sheet with its header puts rows above that.
            if filled(&title) > 1 && title.len() >= filled(&sheet.header) {
                let error = sheet.place(&title).error("a row seems to stand above the header");
                return Err(error.hint(format!(
                    "Move line {} to the top, or remove this one.",
                    sheet.header_place().line
                )));
            }
            terminal::notice(&Error::notice(format!(
                "{}: this is taken for a title, and not for a row",
                sheet.place(&title)
            )));
        }
        Ok(sheet)
    }

    /// The file from where the record starts.
    fn source(&self, record: &StringRecord) -> &str {
        self.text[record.position().map_or(0, |at| at.byte() as usize)..].trim_start_matches(['\r', '\n'])
    }

    /// Whether each of the record's cells stands in quotes, which the reader does not tell.
    fn have_quotes<'a>(&'a self, record: &'a StringRecord) -> impl Iterator<Item = bool> {
        let mut rest = self.source(record).as_bytes();
        record.iter().map(move |cell| {
            let has_quotes = rest.starts_with(b"\"");
            let quotes = if has_quotes { cell.matches('"').count() + 2 } else { 0 };
            rest = rest.get(cell.len() + quotes + 1..).unwrap_or_default();
            has_quotes
        })
    }

    fn place(&self, record: &StringRecord) -> FilePlace {
        // The reader's position is before the empty lines that it has skipped.
        let (line, start) = record.position().map_or((1, 0), |at| (at.line(), at.byte() as usize));
        self.file
            .at(line as u32 + self.text[start..].bytes().take_while(|&byte| byte == b'\n').count() as u32)
    }

    pub fn header_place(&self) -> FilePlace {
        self.place(&self.header)
    }

    pub fn header(&self) -> impl Iterator<Item = &str> {
        self.header.iter()
    }

    /// Calls `each` with a map for each row. `paths` has the names for each of the header's cells: none for an empty one, and
    /// several for a part of a reference's key.
    pub fn each_row(&self, paths: &[Vec<String>], mut each: impl FnMut(Node) -> Result<()>) -> Result<()> {
        let is_padded = self.header.iter().skip(1).any(|cell| cell.starts_with(' ') && cell.trim() != "");
        // COPY tells an empty text from NULL by its quotes. They tell nothing if a program quotes every cell.
        let quotes_tell = !self.have_quotes(&self.header).all(|has_quotes| has_quotes);
        let width = paths.iter().rposition(|path| !path.is_empty()).map_or(0, |last| last + 1);
        for record in records(&self.text, self.delimiter).skip(self.skipped) {
            let place = self.place(&record);
            match record.iter().next_back() {
                Some(END) => break,
                Some(last) if last.ends_with(END) => {
                    return Err(place.error("a quote is never closed").hint("The file may be cut short."));
                }
                _ if record == self.header => {
                    return Err(place.error("the header is repeated").hint("Remove that line."));
                }
                _ if record.len() < width => {
                    let message = format!("the row has {} cells, and the header has {width}", record.len());
                    return Err(place.error(message).hint("Complete the row. The file may be cut short."));
                }
                _ => {}
            }
            let mut fields = Vec::with_capacity(width);
            let paths = paths.iter().map(Vec::as_slice).pad_using(record.len(), |_| &[]);
            for ((cell, has_quotes), path) in record.iter().zip(self.have_quotes(&record)).zip(paths) {
                let cell = if is_padded { cell.trim() } else { cell };
                if path.is_empty() && !cell.trim().is_empty() {
                    let error = place.error(format!("{} stands under no header", quoted(cell)));
                    return Err(error.hint("Put quotes round a value that has the delimiter in it."));
                }
                if is_padded && cell.starts_with('"') {
                    return Err(place
                        .error("a space stands before a quote")
                        .hint("Remove the spaces after the delimiters."));
                }
                let is_empty_text = cell.is_empty() && has_quotes && quotes_tell;
                let content = if is_empty_text {
                    Content::Quoted(String::new())
                } else {
                    Content::Cell(cell.to_owned())
                };
                put(&mut fields, &path[..path.len().min(MAX_DEPTH)], Node { line: place.line, content });
            }
            each(Node { line: place.line, content: Content::Map(fields) })?;
        }
        Ok(())
    }
}

fn put(fields: &mut Vec<(String, Node)>, path: &[String], cell: Node) {
    let (Some((name, rest)), line) = (path.split_first(), cell.line) else { return };
    if rest.is_empty() {
        return fields.push((name.clone(), cell));
    }
    let known = fields.iter_mut().find_map(|field| match &mut field.1.content {
        Content::Map(inner) if field.0 == *name => Some(inner),
        _ => None,
    });
    match known {
        Some(inner) => put(inner, rest, cell),
        None => {
            let mut inner = Vec::new();
            put(&mut inner, rest, cell);
            fields.push((name.clone(), Node { line, content: Content::Map(inner) }));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rows as `line:name=value`, or the error.
    fn read(text: &str) -> String {
        let is_column = |cell: &str| ["code", "name"].contains(&cell.trim().to_lowercase().as_str());
        let rows = || {
            let sheet = Sheet::open(text, &FilePlace { file: "a.csv".into(), line: 0 }, is_column)?;
            let path = |cell: &str| Vec::from_iter(is_column(cell).then(|| cell.trim().to_lowercase()));
            let mut rows = Vec::new();
            sheet.each_row(&sheet.header().map(path).collect_vec(), |row| {
                let Content::Map(fields) = row.content else { unreachable!() };
                let fields = fields.iter().map(|(name, value)| format!("{name}={:?}", value.content));
                rows.push(format!("{}:{}", row.line, fields.sorted().join(" ")));
                Ok(())
            })?;
            Result::Ok(rows.join(", "))
        };
        rows().unwrap_or_else(|error| error.message.clone())
    }

    #[test]
    fn a_spreadsheet_s_habits_change_nothing() {
        for (text, line) in [
            ("code,name\nNO,\"a,b\nc\"", 2),
            ("Name;CODE;;\r\n\"a,b\r\nc\";NO;;\r\n;;;\r\n", 2),
            ("sep=;\nName\n\n;\ncode;name\n\n\nNO;\"a,b\nc\"\n\n", 8),
            ("\tcode\tname\r\tNO\t\"a,b\rc\"\r", 2),
        ] {
            assert_eq!(read(text), format!(r#"{line}:code=Cell("NO") name=Cell("a,b\nc")"#), "{text}");
        }
    }

    #[test]
    fn what_copy_writes_keeps_its_empty_texts_and_its_line_ends() {
        assert_eq!(read("code,name\n\"a\"\"\r\nb\",\"\"\n"), r#"2:code=Cell("a\"\r\nb") name=Quoted("")"#);
        assert_eq!(read("\"code\",\"name\"\n\"a\",\"\"\n"), r#"2:code=Cell("a") name=Cell("")"#);
    }

    #[test]
    fn a_row_is_never_lost_in_silence() {
        for (text, message) in [
            ("code,name\na,\"b\nc,d\n", "a.csv, line 2: a quote is never closed"),
            ("code,name\na,b\nc", "a.csv, line 3: the row has 1 cells, and the header has 2"),
            ("code,name\na,b,c\n", "a.csv, line 2: \"c\" stands under no header"),
            ("a,b\ncode,name\nd,e\n", "a.csv, line 1: a row seems to stand above the header"),
            ("a,b,\ncode,name,\nd,e,\n", "a.csv, line 1: a row seems to stand above the header"),
            ("code,name\na,b\ncode,name\n", "a.csv, line 3: the header is repeated"),
            ("a,b\n", "a.csv, line 1: no line names the table's columns"),
        ] {
            assert_eq!(read(text), message);
        }
    }
}
