//! The one rule for "was it edited here?". It knows nothing of PostgreSQL.
//!
//! It holds three versions of a value or a row against each other. Those who ask differ only in what the versions are:
//!
//! | who asks | here | there | the base |
//! | --- | --- | --- | --- |
//! | a compare, in `decide.rs` | the destination's | the source's | the stored base |
//! | the stale check, in `apply/stale.rs` | the row as it is now | the row that was reviewed | the row that the compare saw |
//! | a tree, in `route/screen.rs` for a row and `route/merge.rs` for a value | this node's | the neighbour's | what both last had |

use crate::words::Changed;

/// Which of the three versions differ. A row that is absent differs from every row that is present.
#[derive(Clone, Copy)]
pub struct ThreeWay {
    pub sides_differ: bool,
    pub is_changed_here: bool,
    pub is_changed_there: bool,
}

impl ThreeWay {
    /// For something that is known to differ between the two sides.
    pub fn differing(is_changed_here: bool, is_changed_there: bool) -> Self {
        Self { sides_differ: true, is_changed_here, is_changed_there }
    }

    /// `None` if there is nothing to carry over: the sides agree, or each has what the base says of it. The second can
    /// be so where a trigger has rewritten a value, since the base then holds both.
    pub fn who_changed(self) -> Option<Changed> {
        match (self.sides_differ, self.is_changed_here, self.is_changed_there) {
            (false, _, _) | (true, false, false) => None,
            (true, false, true) => Some(Changed::There),
            (true, true, false) => Some(Changed::Here),
            (true, true, true) => Some(Changed::Both),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::words::Changed::{Both, Here, There};

    #[test]
    fn only_a_side_that_left_the_base_has_changed_it_and_none_if_they_agree() {
        for (base, here, there, expected) in [
            (Some(1), Some(1), Some(1), None),
            (Some(1), Some(2), Some(2), None),
            (Some(1), None, None, None),
            (Some(1), Some(1), Some(2), Some(There)),
            (Some(1), Some(1), None, Some(There)),
            (None, None, Some(1), Some(There)),
            (Some(1), Some(2), Some(1), Some(Here)),
            (Some(1), None, Some(1), Some(Here)),
            (Some(1), Some(2), Some(3), Some(Both)),
            (Some(1), None, Some(2), Some(Both)),
            (None, Some(1), Some(2), Some(Both)),
        ] {
            let versions = ThreeWay {
                sides_differ: here != there,
                is_changed_here: here != base,
                is_changed_there: there != base,
            };
            assert_eq!(versions.who_changed(), expected, "{base:?} {here:?} {there:?}");
        }
    }
}
