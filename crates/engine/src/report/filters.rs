//! The lists by which units are filtered.

use maud::{Markup, html};

use super::text::{line, row_noun, who};
use crate::model::UnitFilter;
use crate::words::{Changed, Op, Status, Word};

/// Each list has the name of its field of `UnitFilter`, and an empty value for no condition.
pub fn filter_lists<'a>(entities: impl Iterator<Item = &'a str>, filter: &UnitFilter) -> Markup {
    html! {
        select #entity name="entity" aria-label="Entity" {
            option value="" { "Any entity" }
            @for entity in entities { option value=(entity) selected[filter.entity.as_deref() == Some(entity)] { (line(entity, 40)) } }
        }
        select #status name="status" aria-label="Status" {
            option value="" { "Any status" }
            @for &status in Status::ALL { option selected[filter.status == Some(status)] { (status.word()) } }
        }
        select #op name="op" aria-label="Kind of change" {
            option value="" { "Any change" }
            @for &op in Op::ALL { option value=(op.word()) selected[filter.op == Some(op)] { "with " (row_noun(op)) "s" } }
        }
        select #changed name="changed" aria-label="Who changed it" {
            option value="" { "Changed anywhere" }
            @for &side in Changed::ALL { option value=(side.word()) selected[filter.changed == Some(side)] { (who(side)) } }
        }
    }
}
