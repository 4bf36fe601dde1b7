//! Checks generated columns that reference a local id. Their value is computed here from other columns, and an id that
//! lies inside one of those, for example in JSON, is not translated on its way.

use crate::error::{Error, Result};
use crate::model::{Column, Treatment, Treatments};
use crate::session::expression::{ExpressionKind, default_of, formula};
use crate::source::mapping::parts::{MappedValue, Mapping};
use crate::source::mapping::{Mapped, flaw_name};
use crate::sql::Sql;

/// For each generated column that references a local id: the flaw that says that the source's row `t` would point to
/// another row here.
pub fn misdirected(mapping: &Mapping, view: &Mapped, treatments: &Treatments) -> Result<Vec<(usize, Sql)>> {
    let (table, mut flaws) = (&mapping.table, Vec::new());
    for &place in table.translated.keys().filter(|&&place| treatments.of[place] == Treatment::Generated) {
        let column = treatments.column(place);
        let Some(computed) = default_of(table.oid(), column.number)? else { continue };
        let inputs = Column::inputs(table.columns());
        let reads = formula(&inputs, computed.as_str(), ExpressionKind::Mapping(column.ty.oid))?.reads;
        let is_written =
            |read: &usize| matches!(treatments.of[*read], Treatment::Synced | Treatment::InsertOnly);
        let is_copied =
            |read: &&usize| is_written(read) && matches!(mapping.values[**read], Some(MappedValue::Same(_)));
        if matches!(mapping.values[place], Some(MappedValue::Id(..))) && reads.iter().all(is_written) {
            let typed = reads.iter().filter_map(|&read| {
                let (ours, theirs) = (treatments.column(read), view.columns[read].as_ref()?);
                Some(sql!(
                    "{value} AS {name}",
                    value = ours.cast(&theirs.value()),
                    name = Sql::name(&ours.name)
                ))
            });
            let why = format!(
                "column \"{}\" is generated from a value that holds an id of the source, and would reference another row",
                column.name
            );
            let flaw = sql!(
                "CASE WHEN (SELECT {computed} FROM (SELECT {typed}) t) IS DISTINCT FROM t.{name} THEN {why} END",
                computed = column.cast(&computed),
                typed = Sql::list(typed),
                name = Sql::name(&column.name),
                why = Sql::text(&why)
            );
            // An id that stands for no row is NULL, and has a reason of its own.
            let unknown = view.lookups.contains(&place).then(|| flaw_name(place));
            flaws.push((
                place,
                unknown.map_or(flaw.clone(), |name| sql!("coalesce(t.{name}, {flaw})", name, flaw)),
            ));
        } else if let Some(&copied) = reads.iter().find(is_copied) {
            let (name, copied) = (&column.name, &treatments.column(copied).name);
            return Err(Error::unsupported(format!(
                "generated column \"{name}\" of table {} references a local id that cannot be translated",
                table.shown()
            ))
            .detail(format!("It is computed from \"{copied}\", which is copied with the source's ids in it."))
            .hint(format!(
                "Map or ignore \"{copied}\", or give the source a column \"{name}\" to check each row by."
            ))
            .awaiting_mapping());
        }
    }
    Ok(flaws)
}
