//! A SELECT as the parser sees it, before any name is looked up.

use std::ops::Range;

/// The outline of a SELECT. Its ranges are places in `tokens`.
#[derive(Default)]
pub struct Outline {
    /// The query's tokens, each with the blanks and comments that follow it.
    pub tokens: Vec<String>,
    pub tables: Vec<TableUse>,
    pub items: Vec<Item>,
    /// All that the query names, anywhere.
    pub whole: Uses,
    /// What its WHERE and its inner joins name.
    pub restricting: Uses,
    /// What its outer joins name.
    pub extending: Uses,
    pub from: Range<usize>,
    pub condition: Option<Range<usize>>,
    /// Whether the query groups its rows, by GROUP BY or DISTINCT.
    pub is_grouped: bool,
    /// Set if one row of the query's tables can bear on any row of its result. It says why.
    pub obstacle: Option<&'static str>,
}

pub struct TableUse {
    pub schema: Option<String>,
    pub name: String,
    pub alias: Option<String>,
    pub tokens: Range<usize>,
    /// Whether the table is on the right of a LEFT JOIN.
    pub is_optional: bool,
}

/// One item of the select list.
pub struct Item {
    pub name: Option<String>,
    pub tokens: Range<usize>,
    pub is_column: bool,
    pub uses: Uses,
}

#[derive(Default)]
pub struct Uses {
    pub columns: Vec<ColumnUse>,
    pub functions: Vec<String>,
    pub operators: Vec<String>,
}

#[derive(Clone)]
pub struct ColumnUse {
    pub table: Option<String>,
    /// The column's name, or `None` for `*`.
    pub name: Option<String>,
}

impl TableUse {
    pub fn known_as(&self) -> &str {
        self.alias.as_ref().unwrap_or(&self.name)
    }
}

impl Item {
    pub fn is_star(&self) -> bool {
        self.is_column && self.uses.columns[0].name.is_none()
    }
}

impl Outline {
    /// The text of a range of tokens, in which `table` may replace the name of each table. The text does not end in a
    /// comment.
    pub fn text(&self, part: Range<usize>, mut table: impl FnMut(usize) -> Option<String>) -> String {
        let (mut text, mut next) = (String::new(), part.start);
        while next < part.end {
            let place = self.tables.iter().position(|table| table.tokens.start == next);
            let (words, end) =
                match place.and_then(|place| Some((table(place)?, self.tables[place].tokens.end))) {
                    Some((words, end)) => (words + " ", end),
                    None => (self.tokens[next].clone(), next + 1),
                };
            text += &words;
            next = end;
        }
        text + "\n"
    }
}
