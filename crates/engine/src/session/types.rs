//! What PostgreSQL can do with a type.

use super::current::host;

/// Whether PostgreSQL has an explicit cast from one type to the other.
pub fn can_cast(from: u32, to: u32) -> bool {
    host().can_cast(from, to)
}

/// Whether an INSERT would take the one type for the other.
pub fn can_assign(from: u32, to: u32) -> bool {
    host().can_assign(from, to)
}

pub fn is_string(ty: u32) -> bool {
    host().is_string(ty)
}

pub fn has_equality(ty: u32) -> bool {
    host().has_equality(ty)
}

/// Lets later statements name a type in a schema on which their role has no USAGE.
pub fn note_hidden_type(ty: u32) {
    host().note_hidden_type(ty)
}
