//! What differs between the mailed page, which can only show calls, and the screen, which has buttons.

use maud::Markup;

use super::values::ValueNote;
use crate::model::{ChangeHead, UnitHead};
use crate::words::Keep;

pub trait Medium {
    /// Where a unit can be seen, if anywhere.
    fn link(&self, unit: i64) -> Option<String>;

    /// Whether the unit is ticked. `None` if it has no box to tick.
    fn is_ticked(&self, unit: i64) -> Option<bool>;

    /// How to settle all of a unit.
    fn settle_unit(&self, unit: &UnitHead) -> Markup;

    /// How to let one side's value stand in one column of one row.
    fn settle_value(&self, change: &ChangeHead, value: &ValueNote, side: Keep) -> Markup;
}
