//! The types that the parts of capture share.

mod position;
mod taps;

pub use position::*;
pub use taps::*;
