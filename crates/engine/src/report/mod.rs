//! In: what a run holds. Out: an HTML page, or a graph for another program to draw.

mod along;
mod content;
mod drawing;
mod export;
mod marks;
mod page;
mod rows;
mod summary;
mod text;
mod unit;

pub use content::Page;
pub use drawing::{DRAWN_DEPTH, DRAWN_UNITS};
pub use export::{dot, mermaid};
pub use page::page;
pub use rows::ShownRows;
