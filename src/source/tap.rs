//! Says which of a source's writes can change a table's mapped rows, and which rows those are.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::mapping::{Mapping, Value, same_name};
use super::sources::Sources;
use crate::error::Result;
use crate::model::{Column, Role, Table, TablePair, Tap, Tapping, output};
use crate::pg::expression::{Formula, Purpose, formula};
use crate::pg::{Spool, subtransaction};
use crate::sql::Sql;

impl Sources<'_> {
    /// The inner `Err` says why no record of writes can tell which of the table's rows differ.
    pub fn tapping(&self, pair: &TablePair) -> Result<std::result::Result<Tapping, &'static str>> {
        let table = pair.table();
        if pair.is_staged {
            return Ok(Err("its mapping runs here"));
        }
        if !pair.source.can_select() {
            return Ok(Err("the source would match its keys otherwise"));
        }
        for table in table.lineage() {
            let is_steady = table.config.filter.is_none()
                || filter(table, table.columns())?.is_some_and(|filter| filter.is_steady);
            if !is_steady || !self.mapping(table)?.formulas().all(|formula| formula.is_steady) {
                return Ok(Err(
                    "a filter or mapping reads the time or another table, or calls a function of yours",
                ));
            }
        }
        let mapping = self.mapping(table)?;
        let source = &mapping.source;
        let is_read = |&(column, _): &(usize, &Option<Value>)| {
            pair.roles.of[column] != Role::Kept || table.is_in_filter(column)
        };
        let read = mapping.values.iter().enumerate().filter(is_read).flat_map(|(_, value)| value);
        let read: BTreeSet<_> = read
            .flat_map(Value::reads)
            .chain(mapping.filter.iter().flat_map(|filter| &filter.reads))
            .collect();
        // A trigger does not see a virtual column.
        let can_screen = !source.columns.iter().any(|column| column.generated);
        let unread = (0..source.columns.len()).filter(|place| can_screen && !read.contains(place));
        let (key, name) = (key_inputs(&mapping), |place: usize| source.columns[place].name.clone());
        let tap = Tap {
            table: pair.source_table.clone(),
            key: key.iter().copied().map(name).collect(),
            unread: unread.map(name).collect(),
            condition: condition(&mapping)?.filter(|_| can_screen && pair.server.has_our_encoding()),
            ..Tap::default()
        };
        let types = key.iter().map(|&place| source.columns[place].ty.oid).collect_vec();
        let with_heirs = source.kind == 'p' || table.relation.heirs.is_empty();
        Ok(Ok(Tapping::new(tap, source.oid, with_heirs, source.names().map(str::to_owned).collect(), &types)))
    }

    /// Turns the `key` of what the source's tap recorded into the destination's, as the texts `u1, u2, ...`.
    pub fn keys_here(&self, table: &Table, written: &Spool) -> Result<Sql> {
        let mut mapping = self.mapping(table)?;
        mapping.filter = None;
        for column in (0..table.columns().len()).filter(|column| !table.key.contains(column)) {
            mapping.values[column] = None;
        }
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
            "(SELECT {inputs} FROM (SELECT key::text[] FROM {written}) w)",
            inputs = Sql::list(inputs),
            written
        );
        let key = table.key.iter().map(|&column| &table.columns()[column]).map(|column| {
            output(&sql!("t.{name}::{ty}", name = Sql::name(&column.name), ty = column.ty.bare))
        });
        let from = mapping.view(&inputs, true, &Sql::default()).from;
        Ok(sql!("SELECT {key} FROM {from} t", key = crate::model::renamed(key), from))
    }
}

/// The places of the source's columns that the key is made of.
fn key_inputs(mapping: &Mapping) -> Vec<usize> {
    let values = mapping.table.key.iter().flat_map(|&column| &mapping.values[column]);
    values.flat_map(Value::reads).copied().sorted().dedup().collect()
}

/// `None` if there is none, or it reads more than these columns.
fn filter(table: &Table, columns: &[Column]) -> Result<Option<Formula>> {
    let Some(text) = &table.config.filter else { return Ok(None) };
    Ok(subtransaction(|| formula(columns, text, Purpose::SourceFilter))?.ok())
}

/// The values pass through their text, so that whatever type a column gets later, no user's code runs with the
/// trigger's rights.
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
