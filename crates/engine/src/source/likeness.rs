//! Whether two types are built alike.

use crate::model::Type;

/// Whether one cast of a text of type `from` to type `to` would match its parts by position, or cut a part unnoticed.
pub fn has_other_parts(from: &Type, to: &Type) -> bool {
    !to.parts.is_empty() && !is_alike(from, to)
}

/// Whether each text of type `from` can be read unchanged as type `to`, and then means the same.
pub fn is_alike(from: &Type, to: &Type) -> bool {
    let is_wide_enough = to.typmod < 0 || to.typmod == from.typmod;
    let parts = || from.parts.iter().zip(&*to.parts);
    match (from.portable, to.portable) {
        (true, true) => from.oid == to.oid && is_wide_enough,
        (false, false) if to.parts.is_empty() => from.short_name == to.short_name && is_wide_enough,
        (false, false) => {
            (from.category, from.parts.len()) == (to.category, to.parts.len())
                && parts().all(|(theirs, ours)| theirs.0 == ours.0 && is_alike(&theirs.1, &ours.1))
        }
        _ => false,
    }
}
