//! The types that the parts of a tree share.

mod nodes;
mod parcel;
mod routed;

pub use nodes::*;
pub use parcel::*;
pub use routed::*;
