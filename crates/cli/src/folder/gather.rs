//! Makes the content of files into the rows of tables: it matches names with columns, and reads each value.

use std::path::Path;

use engine::error::{Code, Error, Result};
use engine::model::{FiledColumn, FiledTable, ValueKind};
use engine::sql::array_text;
use engine::words::listed;
use itertools::Itertools;

use super::csv::Sheet;
use super::listing::{FileFormat, RowFile};
use super::names::{child_label, find_name};
use super::node::{Content, Node};
use super::place::{FilePlace, quoted};
use super::rows::{Datum, FiledRow, MAX_ROWS, Rows};
use super::spelling::Spelling;
use super::{FolderSource, listing, yaml};

struct Gatherer<'a> {
    tables: &'a [FiledTable],
    /// For each table, the names that its rows may have: its columns, and then its child tables.
    names: Vec<Vec<&'a str>>,
    children: Vec<Vec<usize>>,
    rows: Rows,
    count: usize,
    file: FilePlace,
    spelling: Spelling<'a>,
}

/// Reads those of the folder's files that are `wanted`.
pub fn read(folder: &FolderSource, tables: &[FiledTable], wanted: impl Fn(&Path) -> bool) -> Result<Rows> {
    let children = (0..tables.len())
        .map(|table| tables.iter().positions(|it| it.is_child_of(table)).collect_vec())
        .collect_vec();
    let labels = tables.iter().zip(&children).map(|(table, children)| {
        let columns = table.columns.iter().map(|column| column.name.clone());
        columns.chain(children.iter().map(|&child| child_label(table, &tables[child]))).collect_vec()
    });
    let labels = labels.collect_vec();
    let mut gatherer = Gatherer {
        tables,
        names: labels.iter().map(|names| names.iter().map(String::as_str).collect()).collect(),
        children,
        rows: tables.iter().map(|_| None).collect(),
        count: 0,
        file: FilePlace::default(),
        spelling: Spelling { settings: &folder.settings, delimiter: None },
    };
    for file in listing::list(&folder.path, &tables.iter().map(|table| &table.name).collect_vec())? {
        if wanted(&file.path) {
            gatherer.file(&file)?;
        }
    }
    Ok(gatherer.rows)
}

impl Gatherer<'_> {
    fn file(&mut self, file: &RowFile) -> Result<()> {
        let (table, text) = (file.table, file.text(self.spelling.settings.encoding.as_deref())?);
        (self.file, self.spelling.delimiter) = (file.place(), None);
        if let Some(why) = &self.tables[table].refusal {
            let error =
                self.file.error(format!("entity \"{}\" cannot be kept as files", self.tables[table].entity));
            return Err(error.detail(why).hint("Remove the file, and compare that entity with a database."));
        }
        let first = self.rows[table].get_or_insert_default().len();
        let empty = || {
            Error::invalid(format!("{} is empty", file.path.display()))
                .hint("Restore the file or remove it. A table without rows is written as [] in YAML.")
        };
        match file.format {
            _ if text.trim().is_empty() => return Err(empty()),
            FileFormat::Csv => self.sheet(table, &text)?,
            FileFormat::Yaml => {
                let documents = yaml::parse(&text, &self.file)?;
                if documents.is_empty() {
                    return Err(empty());
                }
                documents.into_iter().try_for_each(|document| self.rows_in(table, document, None))?;
            }
        }
        if let (Some([only]), true) =
            (self.rows[table].as_mut().map(|rows| &mut rows[first..]), file.is_of_an_instance)
        {
            only.own_file = file.path.file_stem().map(|stem| stem.to_string_lossy().into_owned());
        }
        Ok(())
    }

    fn sheet(&mut self, table: usize, text: &str) -> Result<()> {
        let sheet = Sheet::open(text, &self.file, |cell| {
            self.path(table, cell, &self.file).is_ok_and(|it| !it.is_empty())
        })?;
        let paths: Vec<_> =
            sheet.header().map(|cell| self.path(table, cell, &sheet.header_place())).try_collect()?;
        self.spelling.delimiter = Some(sheet.delimiter);
        sheet.each_row(&paths, |row| self.row(table, row, None))
    }

    /// The names in a header's cell. `category_id.name` is a part of the key by which `category_id` references a row.
    fn path(&self, table: usize, cell: &str, place: &FilePlace) -> Result<Vec<String>> {
        if cell.trim().is_empty() {
            return Ok(Vec::new());
        }
        let columns = &self.tables[table].columns;
        let column =
            |name| self.find(table, name, &self.names[table][..columns.len()], place).map(|it| &columns[it]);
        let reference = cell.split_once('.').and_then(|(first, rest)| Some((column(first).ok()?, rest)));
        match (column(cell), reference) {
            (Err(_), Some((FiledColumn { name, references: Some(target), .. }, rest))) => {
                Ok([vec![name.clone()], self.path(*target, rest, place)?].concat())
            }
            (whole, _) => Ok(vec![whole?.name.clone()]),
        }
    }

    fn find(&self, table: usize, typed: &str, known: &[&str], place: &FilePlace) -> Result<usize> {
        find_name(typed, known).map_err(|miss| {
            let error = place.error(format!(
                "table {} has no column {} here",
                self.tables[table].shown,
                quoted(typed)
            ));
            error.hint(miss.hint(|| format!("Use one of: {}.", listed(known.iter().copied()))))
        })
    }

    fn rows_in(&mut self, table: usize, node: Node, parent: Option<usize>) -> Result<()> {
        self.rows[table].get_or_insert_default();
        match node.content {
            Content::Null => Ok(()),
            Content::List(rows) => rows.into_iter().try_for_each(|row| self.row(table, row, parent)),
            _ => self.row(table, node, parent),
        }
    }

    fn row(&mut self, table: usize, node: Node, parent: Option<usize>) -> Result<()> {
        let (place, columns) = (self.file.at(node.line), &self.tables[table].columns);
        let Content::Map(fields) = node.content else {
            let error = place.error(format!("this is no row of table {}", self.tables[table].shown));
            return Err(error.hint("Write a row as lines of column: value, with a space after the colon."));
        };
        self.count += 1;
        if self.count > MAX_ROWS {
            return Err(Error::new(
                Code::ProgramLimitExceeded,
                format!("{place}: the folder has over {MAX_ROWS} rows"),
            )
            .hint("Keep large tables in a database, and not in files."));
        }
        let (mut cells, mut nested) = (vec![None; columns.len()], Vec::new());
        for (name, value) in fields {
            let place = self.file.at(value.line);
            let field = self.find(table, &name, &self.names[table], &place)?;
            if cells
                .get(field)
                .map_or_else(|| nested.iter().any(|it: &(usize, _)| it.0 == field), Option::is_some)
            {
                return Err(place
                    .in_column(&name, "the row has it twice")
                    .hint("Remove one. In a list, each row starts with a dash."));
            }
            match columns.get(field) {
                Some(column) => cells[field] = Some((self.datum(column, value)?, place.line)),
                None => nested.push((field, value)),
            }
        }
        let rows = self.rows[table].get_or_insert_default();
        rows.push(FiledRow { cells, place, parent, own_file: None });
        let row = rows.len() - 1;
        nested.into_iter().try_for_each(|(field, rows)| {
            self.rows_in(self.children[table][field - columns.len()], rows, Some(row))
        })
    }

    fn datum(&self, column: &FiledColumn, node: Node) -> Result<Datum> {
        let place = self.file.at(node.line);
        let is_text = column.kind == ValueKind::Text && !column.has_parts;
        let target = column.references.filter(|&target| self.tables[target].has_natural_key());
        match (node.content, target) {
            (Content::Null, _) => Ok(Datum::Null),
            (Content::Quoted(text), _) if text.is_empty() && !is_text && column.kind != ValueKind::Other => {
                Ok(Datum::Null)
            }
            (Content::Cell(text), _) if text.is_empty() && !(is_text && column.not_null) => Ok(Datum::Null),
            (Content::Cell(text), _)
                if !is_text
                    && ["", "NULL", "\\N"].contains(&text.trim())
                    && column.kind != ValueKind::Other =>
            {
                Ok(Datum::Null)
            }
            (Content::Map(fields), Some(target)) => self.key(target, fields, &place),
            // What cannot be an id is the whole of a key of one column.
            (content @ (Content::Plain(_) | Content::Quoted(_) | Content::Cell(_)), Some(target))
                if let [only] = self.tables[target].key[..]
                    && column.kind == ValueKind::Integer
                    && !is_integer(&content)
                    && self.tables[target].columns[only].references.is_none() =>
            {
                Ok(Datum::Key(
                    [self.datum(&self.tables[target].columns[only], Node { content, ..node })?].into(),
                ))
            }
            (Content::Plain(text) | Content::Quoted(text) | Content::Cell(text), _) => {
                self.text(column, &text, column.has_parts, &place).map(|it| Datum::Text(it.into()))
            }
            (Content::List(items), _) if column.is_array => {
                self.array(column, items).map(|it| Datum::Text(it.into()))
            }
            (content, _) if column.kind == ValueKind::Json => Ok(Datum::Text(json(&content).into())),
            _ => Err(place.in_column(&column.name, "a list or a map stands where a value should").hint(
                match column.references {
                    Some(_) => "Its table has no natural key in the set-up, so write the row's id.",
                    None => "Put quotes round a text that starts with [, { or -.",
                },
            )),
        }
    }

    fn text(&self, column: &FiledColumn, text: &str, has_parts: bool, place: &FilePlace) -> Result<String> {
        let no_zero = ("has a zero character", "PostgreSQL cannot store that. Remove it.");
        let read =
            if text.contains('\0') { Err(no_zero) } else { self.spelling.read(text, column.kind, has_parts) };
        read.map(Into::into).map_err(|(what, hint)| {
            place.in_column(&column.name, format!("{} {what}", quoted(text))).hint(hint)
        })
    }

    fn array(&self, column: &FiledColumn, items: Vec<Node>) -> Result<String> {
        let is_nested =
            column.kind != ValueKind::Json && items.iter().any(|it| matches!(it.content, Content::List(_)));
        let element = |Node { line, content }| match content {
            Content::List(inner) if is_nested => self.array(column, inner).map(Some),
            Content::Null if !is_nested => Ok(None),
            Content::Plain(text) | Content::Quoted(text) if !is_nested => {
                self.text(column, &text, false, &self.file.at(line)).map(Some)
            }
            content if column.kind == ValueKind::Json => Ok(Some(json(&content))),
            _ => Err(self
                .file
                .at(line)
                .in_column(&column.name, "this is no element of an array")
                .hint("Put quotes round it.")),
        };
        let elements: Vec<_> = items.into_iter().map(element).try_collect()?;
        Ok(match is_nested {
            true => format!("{{{}}}", elements.into_iter().flatten().join(",")),
            false => array_text(elements.iter().map(Option::as_deref)),
        })
    }

    fn key(&self, target: usize, fields: Vec<(String, Node)>, place: &FilePlace) -> Result<Datum> {
        if fields.iter().all(|field| is_empty_cell(&field.1)) && !fields.is_empty() {
            return Ok(Datum::Null);
        }
        let table = &self.tables[target];
        let names = table.key.iter().map(|&column| table.columns[column].name.as_str()).collect_vec();
        let mut parts = vec![None; names.len()];
        for (name, value) in fields {
            let part = self.find(target, &name, &names, place)?;
            if parts[part].replace(self.datum(&table.columns[table.key[part]], value)?).is_some() {
                return Err(place.in_column(&name, "the reference has it twice").hint("Remove one."));
            }
        }
        parts.into_iter().collect::<Option<_>>().map(Datum::Key).ok_or_else(|| {
            let error = place.error(format!("a reference to table {} lacks a part of its key", table.shown));
            error.hint(format!("Give all of: {}.", names.join(", ")))
        })
    }
}

fn is_integer(content: &Content) -> bool {
    matches!(content, Content::Plain(text) | Content::Quoted(text) | Content::Cell(text) if text.trim().parse::<i64>().is_ok())
}

fn is_empty_cell(node: &Node) -> bool {
    match &node.content {
        Content::Cell(text) => text.trim().is_empty(),
        Content::Map(fields) => fields.iter().all(|field| is_empty_cell(&field.1)),
        _ => false,
    }
}

/// YAML as JSON. A plain text is a number only if JSON spells it so, and then keeps its digits.
fn json(content: &Content) -> String {
    let string = |text: &str| serde_json::json!(text).to_string();
    match content {
        Content::Null => "null".to_owned(),
        Content::Plain(text) if ["True", "TRUE", "False", "FALSE"].contains(&text.as_str()) => {
            text.to_lowercase()
        }
        Content::Plain(text) if serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() => text.clone(),
        Content::Plain(text) | Content::Quoted(text) | Content::Cell(text) => string(text),
        Content::List(items) => format!("[{}]", items.iter().map(|item| json(&item.content)).format(", ")),
        Content::Map(fields) => {
            let fields =
                fields.iter().map(|(name, value)| format!("{}: {}", string(name), json(&value.content)));
            format!("{{{}}}", fields.format(", "))
        }
    }
}
