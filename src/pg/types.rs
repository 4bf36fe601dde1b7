//! What PostgreSQL can do with a type.

use engine::seam::TypeOid;
use pgrx::pg_sys;
use pgrx::pg_sys::Oid;

/// Whether PostgreSQL has an explicit cast from one type to the other.
pub fn can_cast(from: TypeOid, to: TypeOid) -> bool {
    can_coerce(from, to, pg_sys::CoercionContext::COERCION_EXPLICIT)
}

/// Whether an INSERT would take the one type for the other.
pub fn can_assign(from: TypeOid, to: TypeOid) -> bool {
    can_coerce(from, to, pg_sys::CoercionContext::COERCION_ASSIGNMENT)
}

fn can_coerce(from: TypeOid, to: TypeOid, context: pg_sys::CoercionContext::Type) -> bool {
    let (from, to) = (Oid::from(from.0), Oid::from(to.0));
    // SAFETY: each array has the one element.
    unsafe { pg_sys::can_coerce_type(1, &raw const from, &raw const to, context) }
}

pub fn is_string(ty: TypeOid) -> bool {
    // SAFETY: raises an error for a missing type.
    unsafe { pg_sys::TypeCategory(ty.0.into()) as u8 == b'S' }
}

pub fn has_equality(ty: TypeOid) -> bool {
    // SAFETY: the type cache returns an entry or raises an error.
    unsafe {
        (*pg_sys::lookup_type_cache(ty.0.into(), pg_sys::TYPECACHE_EQ_OPR as i32)).eq_opr
            != pg_sys::InvalidOid
    }
}
