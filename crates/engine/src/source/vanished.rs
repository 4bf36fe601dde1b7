//! Tells a column that has gone at the source from one that was only ever here.

use super::mapping::parts::Mapping;
use super::sources::Sources;
use crate::error::{Code, Error, Result};
use crate::sql::Sql;
use crate::words::likeliest;

impl Sources<'_> {
    /// Fails if the source has lost a column that was compared. Otherwise the table would be called equal although that
    /// column is no longer looked at.
    pub(super) fn refuse_vanished(&self, mapping: &Mapping) -> Result<()> {
        let Mapping { table, source, values, .. } = mapping;
        let has_gone = |&(place, name): &(usize, &str)| {
            values[place].is_none()
                && source.position(name).is_none()
                && table.config.findings.compared.iter().chain(&table.config.findings.owns).any(|known| known == name)
                && !(table.ignores(name) || table.columns()[place].generated || table.taken.contains_key(&place))
                // The loss of an essential column has an error of its own.
                && !table.is_essential(place)
        };
        let gone = table.relation.names().enumerate().find(has_gone);
        let Some((_, name)) = gone.filter(|_| self.is_own(self.catalog.entity_of(table))) else {
            return Ok(());
        };
        let unmapped = mapping.unmapped();
        let successor = likeliest(name, unmapped.iter().map(String::as_str));
        let successor = successor.or(unmapped.first().filter(|_| unmapped.len() == 1).map(String::as_str));
        let call = sql!(
            "SELECT syncunit_map_column({entity}, {table}, {name}, {successor});",
            entity = Sql::text(&table.config.entity),
            table = Sql::text(table.shown()),
            name = Sql::text(name),
            successor = Sql::text(successor.unwrap_or("..."))
        );
        let message = format!("column \"{name}\" of table {} has gone at the source", table.shown());
        Err(Error::new(Code::UndefinedColumn, message)
            .detail(format!("It was compared until now, and {} has no column of that name.", source.shown))
            .hint(format!(
                "To keep it only here, list it in syncunit_set_table(ignore => ...). If it has another name there: {}",
                call.as_str()
            ))
            .awaiting_mapping())
    }
}
