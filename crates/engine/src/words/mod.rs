//! The fixed words of the interface, and the way from a name as it was typed to the one that is meant.

mod spelling;
mod values;

pub use spelling::{Miss, likeliest, listed, meant, shortened};
pub use values::*;
