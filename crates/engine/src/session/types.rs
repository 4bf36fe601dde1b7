//! What PostgreSQL can do with a type.

use super::current::host;
use crate::seam::TypeOid;

/// Whether PostgreSQL has an explicit cast from one type to the other.
pub fn can_cast(from: TypeOid, to: TypeOid) -> bool {
    host().can_cast(from, to)
}

/// Whether an INSERT would take the one type for the other.
pub fn can_assign(from: TypeOid, to: TypeOid) -> bool {
    host().can_assign(from, to)
}

pub fn is_string(ty: TypeOid) -> bool {
    host().is_string(ty)
}

pub fn has_equality(ty: TypeOid) -> bool {
    host().has_equality(ty)
}

/// Lets later statements name a type in a schema on which their role has no USAGE.
pub fn note_hidden_type(ty: TypeOid) {
    host().note_hidden_type(ty)
}
