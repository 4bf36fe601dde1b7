//! Where something stands in a folder, for an error.

use std::rc::Rc;

use engine::error::Error;
use engine::words::shortened;

#[derive(Clone, Default)]
pub struct FilePlace {
    pub file: Rc<str>,
    pub line: u32,
}

impl FilePlace {
    pub fn at(&self, line: u32) -> Self {
        Self { line, ..self.clone() }
    }

    pub fn error(&self, what: impl std::fmt::Display) -> Error {
        Error::invalid(format!("{self}: {what}"))
    }

    pub fn in_column(&self, column: &str, what: impl std::fmt::Display) -> Error {
        Error::invalid(format!("{self}, column \"{column}\": {what}"))
    }
}

impl std::fmt::Display for FilePlace {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}, line {}", self.file, self.line)
    }
}

/// A value for a message.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", shortened(text, 60))
}
