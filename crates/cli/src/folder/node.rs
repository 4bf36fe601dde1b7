//! The content of a file, whatever its format.

/// How deep a file may nest. A key that references its own table nests once for each level of that tree.
pub const MAX_DEPTH: usize = 128;

#[derive(Debug, PartialEq)]
pub struct Node {
    pub line: u32,
    pub content: Content,
}

#[derive(Debug, PartialEq)]
pub enum Content {
    Null,
    /// A text that YAML has without quotes.
    Plain(String),
    Quoted(String),
    /// A cell of a CSV file. If it is empty, it may be NULL.
    Cell(String),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}
