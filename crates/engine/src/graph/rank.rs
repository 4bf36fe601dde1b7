//! The order of remarks, and which of them count as one.

use crate::sql::{Fragment, Sql};

/// The kinds of remark, the worst first.
#[derive(Clone, Copy)]
pub enum Rank {
    Blocks,
    RequiresBlockedChange,
    TakesBlockedUnit,
    /// A change requires a blocked one of its own unit, which tells nothing new about the unit.
    FollowsOwnUnit,
    PullsDelete,
    RevertsEdit,
    RequiresUnknown,
    RequiresBlockedUnit,
    Warns,
}

impl Fragment for Rank {
    fn add_to(&self, sql: &mut Sql) {
        sql!("{rank}::int8", rank = *self as i64).add_to(sql);
    }
}

/// The topic of a remark, by which a unit's reason counts remarks together. Constraints of two tables may have the same
/// name, so the topic also includes the tables that the reason starts with.
pub fn topic(constraint: &Sql, reason: &Sql) -> Sql {
    sql!(
        "(concat({constraint}, ' ', substring({reason} FROM ' leaves behind .*'), split_part({reason}, ' (', 1)) COLLATE \"C\")",
        constraint,
        reason
    )
}
