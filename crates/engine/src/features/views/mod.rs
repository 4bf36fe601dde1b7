//! A view is an entity whose source is a query over a server's tables, and whose table syncunit creates.

mod hooks;
pub(crate) mod query;
pub mod set_up;

pub use hooks::Views;
