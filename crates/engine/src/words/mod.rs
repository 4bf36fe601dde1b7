//! The fixed words of the interface, and the way from a name as it was typed to the one that is meant.

mod spelling;
mod values;

pub use spelling::Miss;
pub use spelling::likeliest;
pub use spelling::listed;
pub use spelling::meant;
pub use values::*;
