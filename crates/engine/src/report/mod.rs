//! In: what a run holds. Out: an HTML page, or a graph for another program to draw.
//!
//! The command's screen is made of the same parts as the page. A `Medium` supplies what differs between the two.

mod along;
mod content;
mod drawing;
mod export;
mod filters;
mod marks;
mod medium;
mod page;
mod reasons;
mod rows;
mod summary;
mod text;
mod unit;
mod values;

pub use content::{Page, ShownUnits};
pub use drawing::{DRAWN_DEPTH, DRAWN_UNITS};
pub use export::{dot, mermaid};
pub use filters::filter_lists;
pub use medium::Medium;
pub use page::{STYLE, page};
pub use rows::ShownRows;
pub use summary::summary;
pub use text::{counted, line, number, row_counts, text};
pub use unit::{listed_unit, unit, unit_name};
pub use values::ValueNote;
