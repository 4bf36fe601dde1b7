//! Who changed a value, from whether each side still has what its base says.

use crate::words::Changed;

/// Who changed something that differs between the two sides, given whether each side differs from the base. `None` if
/// neither does.
pub fn who_changed(is_changed_here: bool, is_changed_there: bool) -> Option<Changed> {
    match (is_changed_here, is_changed_there) {
        (false, false) => None,
        (false, true) => Some(Changed::There),
        (true, false) => Some(Changed::Here),
        (true, true) => Some(Changed::Both),
    }
}
