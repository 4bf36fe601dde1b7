//! The list of what ticked units bring along. The script shows the items that the ticks reach, and counts their rows.

use itertools::Itertools;
use maud::{Markup, html};
use serde_json::json;

use super::Page;
use super::unit::unit_name;
use crate::model::Along;
use crate::words::Word;

pub fn along(page: &Page) -> Markup {
    let pulled = page.along.iter().flat_map(|(_, along)| &along.pulled).flatten();
    let units = pulled.filter_map(|pulled| page.units.graph.units.get(&pulled.unit?));
    let units = units.unique_by(|unit| unit.id).sorted_by_key(|unit| unit.id);
    let cases: serde_json::Map<_, _> =
        page.along.iter().map(|(on_blocked, along)| (on_blocked.word().to_owned(), data(along))).collect();
    html! {
        ul #along tabindex="0" aria-label="What the ticked units bring along" data-units=(page.units.ids.iter().join(" ")) data-cases=(json!(cases)) {
            @for unit in units {
                li data-unit=(unit.id) data-unknown[unit.is_unknown] hidden {
                    span.ops {} " "
                    (unit_name(unit, page.units.ids.contains(&unit.id).then(|| format!("#unit-{}", unit.id))))
                }
            }
            li data-unit="" hidden { span.ops {} " in further units, which the plan names" }
        }
    }
}

/// The script's type `Along`. Ids are strings, since they may not fit its numbers.
fn data(along: &Along) -> serde_json::Value {
    let pulled = along.pulled.as_ref().map(|pulled| {
        let unit = |unit: Option<i64>| unit.map(|id| id.to_string()).unwrap_or_default();
        pulled.iter().map(|pulled| json!([unit(pulled.unit), bits(&pulled.by), pulled.counts])).collect_vec()
    });
    json!({ "leftOut": along.left_out.iter().map(i64::to_string).collect_vec(), "pulled": pulled })
}

/// The hexadecimal number that has these bits set.
fn bits(places: &[usize]) -> String {
    let mut digits = vec![0_u8; places.iter().max().map_or(1, |last| last / 4 + 1)];
    places.iter().for_each(|place| digits[place / 4] |= 1 << (place % 4));
    format!("0x{:x}", digits.iter().rev().format(""))
}
