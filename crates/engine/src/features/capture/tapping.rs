//! Says which of a source's writes can change a table's mapped rows, and which rows those are.

use std::collections::BTreeSet;
use std::rc::Rc;

use itertools::Itertools;

use super::model::{Tap, Tapping};
use crate::error::Result;
use crate::model::{Column, Relation, Table, TablePair, Treatment, output, renamed, sync_column};
use crate::session::expression::{ExpressionKind, Formula, formula};
use crate::session::{Spool, subtransaction};
use crate::source::convert::Given;
use crate::source::mapping::parts::{MappedValue, Mapping};
use crate::source::mapping::same_name;
use crate::source::sources::Sources;
use crate::source::{convert, history};
use crate::sql::Sql;

const AT: &str = "\"syncunit at\"";

impl Sources<'_> {
    /// The taps that the table needs at its source. The inner `Err` says why no record of writes can tell which of the
    /// table's rows differ.
    pub fn tappings(&self, pair: &TablePair) -> Result<std::result::Result<Vec<Tapping>, &'static str>> {
        let table = pair.table();
        if table.is_history() {
            let source = self.relation(table)?;
            return Ok(Ok(vec![tapping(&source, history::recorded(table, &source), |_| true, true)]));
        }
        if pair.is_staged {
            let has_condition = table.embedded.iter().any(|it| it.condition.is_some());
            return Ok(Err(match has_condition && table.config.options.mappings.is_empty() {
                true => "the condition of one of its references runs here",
                false => "its mapping runs here",
            }));
        }
        if !pair.source.can_select() {
            return Ok(Err("the source would match its keys otherwise"));
        }
        for table in table.lineage() {
            if table.has_link_table() && (table.is_filtered() || table.is_picked()) {
                return Ok(Err("its rows enter and leave the filter by a link table"));
            }
            let is_steady = table.config.options.filter.is_none()
                || filter(table, table.columns())?.is_some_and(|filter| filter.is_steady);
            if !is_steady || !self.mapping(table)?.formulas().all(|formula| formula.is_steady) {
                return Ok(Err(
                    "a filter or mapping reads the time or another table, or calls a function of yours",
                ));
            }
        }
        if let Some(parts) = self.parts(table)? {
            let key = table.names(&table.key);
            let why = parts
                .obstacle(&key)
                .or((!table.config.options.mappings.is_empty()).then_some("it is a view with a mapping"));
            let tapping = |(place, source): (usize, &Rc<Relation>)| {
                let read = parts.read(place);
                tapping(source, parts.recorded(place, &key), |name| read.contains(name), true)
            };
            return Ok(why.map_or_else(|| Ok(parts.tables.iter().enumerate().map(tapping).collect()), Err));
        }
        let mapping = self.mapping(table)?;
        let source = &mapping.source;
        let mut formulas = table.key.iter().filter_map(|&column| mapping.values[column].as_ref()?.formula());
        if formulas.any(|it| {
            !it.is_column && it.reads.iter().any(|&place| source.columns[place].has_own_collation())
        }) {
            return Ok(Err("its key is worked out from a column with a collation of its own"));
        }
        let is_read = |&(column, _): &(usize, &Option<MappedValue>)| {
            pair.treatments.of[column] != Treatment::Untouched || table.is_read_by_a_condition(column)
        };
        let read = mapping.values.iter().enumerate().filter(is_read).flat_map(|(_, value)| value);
        let read: BTreeSet<_> = read
            .flat_map(MappedValue::reads)
            .chain(mapping.filter.iter().flat_map(|filter| &filter.reads))
            .collect();
        let is_read = |name: &str| {
            name == sync_column::OP || source.position(name).is_some_and(|place| read.contains(&place))
        };
        let key = key_inputs(&mapping).into_iter().map(|place| source.columns[place].name.clone()).collect();
        let with_heirs = !table.relation.heirs_apart;
        let mut tapping = tapping(source, key, is_read, with_heirs);
        if can_screen(source) && pair.server.has_our_encoding() {
            let tap = Tap { condition: condition(&mapping)?, ..tapping.tap };
            tapping = with_types(tap, source, with_heirs);
        }
        Ok(Ok(vec![tapping]))
    }

    /// Whether a feed can read the source's tables themselves, with no log.
    pub fn is_condensed(&self, table: &Table) -> Result<bool> {
        let mapping = self.mapping(table)?;
        let key =
            key_inputs(&mapping).into_iter().map(|place| &mapping.source.columns[place].name).collect_vec();
        // The key must come from the source's own key. Any other column may have had another value, which the table no
        // longer tells.
        let is_own_key = mapping
            .source
            .keys
            .first()
            .is_some_and(|own| !key.is_empty() && key.iter().all(|name| own.contains(name)));
        Ok(mapping.source.is_condensed() && is_own_key && self.server(table.entity).is_some())
    }

    /// Has the source run `keys_of` over the keys of a view's rows that these writes to its tables can have touched.
    pub fn keys_of_view(
        &self,
        pair: &TablePair,
        written: &[Spool],
        keys_of: impl Fn(&Sql) -> Sql,
    ) -> Result<Vec<String>> {
        let (table, parts) = (pair.table(), self.parts(pair.table())?.expect("it is a view"));
        let texts = |keys: &Spool| {
            let all =
                sql!("SELECT array_agg(DISTINCT key COLLATE \"C\")::text FROM {keys}", keys).first_text()?;
            Ok(all.map(|all| Sql::text_array(&all)))
        };
        let written: Vec<_> = written.iter().map(texts).collect::<Result<_>>()?;
        let key = table.names(&table.key);
        let rows = sql!(
            "SELECT {key} FROM ({touched}) v",
            key = renamed(key.iter().map(|name| Sql::name(name))),
            touched = parts.touched(&key, &written)
        );
        pair.server.texts(&keys_of(&rows))
    }

    /// Turns the `key` of what the source's tap recorded into the destination's, as the texts `u1, u2, ...`,
    /// and then its `at`.
    pub fn keys_here(&self, table: &Table, written: &Spool) -> Result<Sql> {
        let mut mapping = self.mapping(table)?;
        mapping.filter = None;
        for column in (0..table.columns().len()).filter(|column| !table.key.contains(column)) {
            mapping.values[column] = None;
        }
        let mapping = self.with_ids(mapping)?;
        let inputs = key_inputs(&mapping).into_iter().zip(1_usize..).map(|(place, n)| {
            let Column { name, ty, .. } = &mapping.inputs[place];
            sql!(
                "key[{n}]::{ty} AS {name}, key[{n}]::{ty} AS {same}",
                n,
                ty = ty.name,
                name = Sql::name(name),
                same = same_name(place)
            )
        });
        let inputs = sql!(
            "(SELECT {inputs}, at AS {at} FROM (SELECT key::text[], at FROM {written}) w)",
            at = AT,
            inputs = Sql::list(inputs),
            written
        );
        let mapped = mapping.mapped(&inputs, true, &[(sql!(AT), sql!(AT))]);
        let key = table.key.iter().filter_map(|&place| {
            let (column, theirs) = (&table.columns()[place], mapped.columns[place].as_ref()?);
            let (reading, _) = convert::reading(place, column, Given::of(&mapping, place, theirs, true))?;
            Some(output(&sql!("({value})::{ty}", value = reading.order, ty = column.ty.bare)))
        });
        Ok(sql!("SELECT {key}, {at} AS at FROM {from} t", key = renamed(key), at = AT, from = mapped.from))
    }
}

/// Whether a trigger can tell which updates to leave out. It cannot if the table has generated columns, since it does
/// not see a virtual column.
fn can_screen(source: &Relation) -> bool {
    !source.columns.iter().any(|column| column.generated)
}

fn tapping(source: &Relation, key: Vec<String>, is_read: impl Fn(&str) -> bool, with_heirs: bool) -> Tapping {
    let unread =
        source.names().filter(|name| can_screen(source) && !is_read(name)).map(str::to_owned).collect();
    with_types(Tap { key, unread, ..Tap::default() }, source, with_heirs)
}

fn with_types(tap: Tap, source: &Relation, with_heirs: bool) -> Tapping {
    let types = source
        .columns
        .iter()
        .filter(|column| tap.key.contains(&column.name))
        .map(|column| column.ty.oid)
        .collect_vec();
    Tapping::new(tap, source, with_heirs, &types)
}

/// The places of the source's columns that the key is made of.
fn key_inputs(mapping: &Mapping) -> Vec<usize> {
    let values = mapping.table.key.iter().flat_map(|&column| &mapping.values[column]);
    values.flat_map(MappedValue::reads).copied().sorted().dedup().collect()
}

/// The table's filter as a formula over these columns. `None` if the table has no filter, or the filter reads other
/// columns.
fn filter(table: &Table, columns: &[Column]) -> Result<Option<Formula>> {
    let Some(text) = &table.config.options.filter else { return Ok(None) };
    let settings = table.config.options.filter_settings.as_ref().unwrap_or(&table.settings);
    let filter = subtransaction(|| formula(&Column::inputs(columns), text, ExpressionKind::SourceFilter))?;
    Ok(filter.ok().map(|filter| filter.under(settings)))
}

/// The condition under which the source's tap records a write. The values pass through their text, so that whatever
/// type a column gets later, no user's code runs with the trigger's rights.
fn condition(mapping: &Mapping) -> Result<Option<String>> {
    let own = if mapping.table.is_mapped() { None } else { filter(&mapping.table, &mapping.inputs)? };
    let columns = &mapping.source.columns;
    let can_run = |filter: &&Formula| {
        filter.is_built_in && filter.reads.iter().all(|&place| columns[place].ty.portable)
    };
    let Some(filter) = own.iter().chain(&mapping.filter).find(can_run) else { return Ok(None) };
    let holds = |row: &'static str| {
        let values = filter.reads.iter().map(|&place| {
            let name = Sql::name(&columns[place].name);
            sql!(
                "{value} AS {name}",
                value = columns[place].cast(&output(&sql!("{row}.{name}", row, name))),
                name
            )
        });
        sql!(
            "EXISTS (SELECT FROM (SELECT {values}) t WHERE {holds})",
            values = Sql::list(values),
            holds = filter.sql
        )
    };
    Ok(Some(Sql::any(["OLD", "NEW"].map(holds)).as_str().to_owned()))
}
