//! Finds the changes whose rows have more data at the source than this side has room for, as before a migration: a
//! further column, or rows in a further child table.

use itertools::Itertools;
use serde::Deserialize;

use super::sources::Sources;
use crate::error::Result;
use crate::model::{Changes, Keys, RelationName, TablePair, key_text, numbered, output};
use crate::session::Spool;
use crate::sql::Sql;
use crate::words::{Warnings, listed};

/// A foreign key at the source.
#[derive(Deserialize)]
struct SourceChild {
    name: RelationName,
    is_readable: bool,
    columns: Vec<String>,
    parent_columns: Vec<String>,
}

impl Sources<'_> {
    /// Returns `id, reason` of the inserts and updates that leave data behind at the source. `keys` gives the changes'
    /// keys, unless they are too many. A source with another schema altogether is expected to have more, and is not
    /// checked.
    pub fn left_behind(
        &self,
        pair: &TablePair,
        changes: &Changes,
        keys: impl Fn() -> Result<Option<Keys>>,
    ) -> Result<Spool> {
        let (table, found) = (pair.table(), Spool::of(columns!(id: INT8, reason: TEXT))?);
        let is_alike = table.config.options.mappings.is_empty()
            && !table.is_scoped()
            && table.config.view.is_none()
            && !table.is_history();
        if changes.new.is_empty()
            || !is_alike
            || self.catalog.entity_of(table).config.warnings == Warnings::Ignore
        {
            return Ok(found);
        }
        let add = |what: String, among: Sql| {
            found.extend(&sql!(
                "SELECT id, {table} || {key} || {what} FROM {new} s WHERE {among}",
                table = Sql::text(&format!("{} ", table.shown())),
                key = changes.treatments.shown_key("s"),
                what = Sql::text(&what),
                new = changes.new,
                among
            ))
        };
        let source = self.relation(table)?;
        // A generated column holds nothing that the others do not.
        let columns = source
            .columns
            .iter()
            .filter(|it| !it.generated && pair.unmapped.contains(&it.name))
            .collect_vec();
        if !columns.is_empty() {
            let names = listed(columns.iter().map(|it| it.name.as_str()));
            add(format!(" leaves behind what only the source has a column for: {names}"), sql!("true"))?;
        }
        for child in self.children_only_there(pair)? {
            let among = match self.parents_of(pair, &child, keys()?)? {
                Some(keys) => sql!(
                    "{key} IN (SELECT unnest({keys}))",
                    key = key_text(changes.treatments.of_row("s", &table.key)),
                    keys = Sql::texts(keys)
                ),
                None => sql!("op = 'insert'"),
            };
            add(
                format!(" leaves behind its rows in table {}, which only the source has", child.name.name),
                among,
            )?;
        }
        Ok(found)
    }

    fn children_only_there(&self, pair: &TablePair) -> Result<Vec<SourceChild>> {
        let (table, relation) = (pair.table(), self.relation(pair.table())?);
        if relation.query.is_some() || !matches!(relation.kind, 'r' | 'p') {
            return Ok(Vec::new());
        }
        let mut all: Vec<SourceChild> =
            self.source(table)?.json(&sql!(include_str!("children.sql"), table = relation.oid))?.parse()?;
        let renamed =
            self.catalog.tables.iter().filter_map(|it| it.config.options.source_table.as_ref()).collect_vec();
        all.retain(|child| !renamed.iter().any(|name| name.ends_with(&child.name.name)));
        let here = sql!(
            "SELECT relname::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
             WHERE relname = ANY ({names}) AND relkind IN ('r', 'p') AND nspname <> ALL ({sources})",
            names = Sql::texts(all.iter().map(|child| &child.name.name)),
            sources = Sql::texts(
                ["syncunit_delta", "syncunit_before"]
                    .into_iter()
                    .chain(self.server(table.entity).is_none().then_some(&*relation.name.schema))
            )
        );
        let here = if all.is_empty() { Vec::new() } else { here.column_of_texts()? };
        all.retain(|child| !here.contains(&child.name.name));
        Ok(all)
    }

    /// Returns, as text, those of the keys whose row has rows in the source's child table. `None` if the source cannot
    /// be asked.
    fn parents_of(
        &self,
        pair: &TablePair,
        child: &SourceChild,
        keys: Option<Keys>,
    ) -> Result<Option<Vec<String>>> {
        let (table, side) = (pair.table(), &pair.source);
        let places = table.relation.positions(&child.parent_columns).ok().filter(|places| side.has(places));
        let (Some(keys), Some(places), true) =
            (keys, places, child.is_readable && !pair.is_staged && side.can_select())
        else {
            return Ok(None);
        };
        let same = child.columns.iter().zip(numbered("p.", "v", places.len())).map(|(name, value)| {
            sql!(
                "{ours} = {theirs}",
                ours = output(&sql!("c.{name}", name = Sql::name(name))),
                theirs = output(&value)
            )
        });
        let values = places
            .iter()
            .zip(1_usize..)
            .map(|(&place, n)| sql!("{value} AS v{n}", value = side.own_value(place), n));
        let query = sql!(
            "SELECT p.key FROM (SELECT {key} AS key, {values} FROM {from} t WHERE {is_changed}) p WHERE EXISTS (SELECT FROM {child} c WHERE {same})",
            key = key_text(table.key.iter().map(|&column| side.value(column).clone())),
            values = Sql::list(values),
            from = side.from,
            is_changed = side.has_any(&table.key, &keys),
            child = child.name.sql(),
            same = Sql::all(same)
        );
        Ok(self.attempt(self.catalog.entity_of(table), || pair.server.texts(&query))?.ok())
    }
}
