//! The functions that every host offers: arguments in, rows out. `src/install/functions.sql` declares their arguments and
//! columns.

pub mod arguments;
mod call;
pub mod run;
pub mod set_up;
pub mod unattended;

pub use call::{Arguments, Call, Output};
