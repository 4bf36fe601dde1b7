//! Turns the keys that a user or a release gives into the instances to compare.

use std::collections::BTreeMap;

use super::state::{Bound, Search};
use crate::compare::Instances;
use crate::error::{Code, Error, Result};
use crate::model::{Entity, Side, Treatments, numbered};
use crate::session::Spool;
use crate::sql::Sql;

impl Search<'_> {
    /// Both are by the entity's place.
    pub(super) fn all_instance_keys(
        &mut self,
        given: &BTreeMap<usize, Spool>,
    ) -> Result<BTreeMap<usize, Spool>> {
        given
            .iter()
            .map(|(&place, keys)| {
                Ok((place, self.instance_keys(&self.inputs.catalog.entities[place], keys)?))
            })
            .collect()
    }

    /// `given` has the main table's shown key as `u1, u2, ...`, and the result the key by which it is compared.
    fn instance_keys(&mut self, entity: &Entity, given: &Spool) -> Result<Spool> {
        let (main, sources) = (entity.main(), self.inputs.sources);
        let is_typed = matches!(self.inputs.wanted.bound, Bound::None);
        if !main.is_keyed_by_id() || (main.natural_key.is_empty() && is_typed) {
            return if is_typed { self.require_rows(entity, given) } else { Ok(()) }.map(|()| given.clone());
        }
        let ids = sources.explained(entity, || sources.ids(main))?;
        let mut ours = Vec::new();
        if main.natural_key.is_empty() {
            // A release has the ids of the database that made it.
            ours.extend(
                sql!("SELECT u1::int8 FROM {given}", given)
                    .column_of_ints()?
                    .into_iter()
                    .filter_map(|id| ids.map.get(id)),
            );
        } else {
            for (place, found) in sources.ids_with_keys(main, given)?.into_iter().enumerate() {
                if found.is_empty() && is_typed {
                    return Err(no_such_instance(
                        entity,
                        &sql!("TABLE {given} OFFSET {place}", given, place),
                    )?);
                }
                ours.extend(found);
            }
        }
        let ty = &main.columns()[main.key[0]].ty.bare;
        sql!("SELECT DISTINCT id::{ty} AS u1 FROM unnest({ids}) id", ty, ids = Sql::ints(ours)).to_spool()
    }

    /// An empty result for a mistyped key would read as "in sync".
    fn require_rows(&mut self, entity: &Entity, given: &Spool) -> Result<()> {
        let (main, sources) = (entity.main(), self.inputs.sources);
        let (here, key) = (Side::destination(main), |alias| numbered(alias, "u", main.key.len()));
        // A key with a NULL may stand for the child rows that have no parent.
        let lacking = |rows: &Sql, keys: &Spool| {
            sql!(
                "SELECT * FROM {keys} k WHERE num_nulls({key}) = 0 AND NOT EXISTS (SELECT FROM ({rows}) r WHERE {same})",
                keys,
                key = Sql::list(key("k.")),
                rows,
                same = here.equal(&main.key, key("r."), key("k."))
            )
            .to_spool()
        };
        let mut left = lacking(
            &sql!("SELECT {key} FROM {from} t", key = here.values(&main.key, "u"), from = here.from),
            given,
        )?;
        for child in entity.tables[1..]
            .iter()
            .filter_map(|table| Some((Side::destination(table), table.instance_columns()?)))
        {
            if !left.is_empty() {
                left = lacking(
                    &sql!(
                        "SELECT {key} FROM {from} t",
                        key = child.0.values(&child.1, "u"),
                        from = child.0.from
                    ),
                    &left,
                )?;
            }
        }
        if left.is_empty() {
            return Ok(());
        }
        let mut there = Instances::none(main)?;
        sources.explained(entity, || {
            self.resolve_pairs(entity)?;
            there.add_from_source(&self.pairs[&entity.place()][0], &main.key, &sql!("TABLE {left}", left))
        })?;
        match there.keys().map(|there| lacking(&sql!("TABLE {there}", there), &left)).transpose()? {
            Some(left) if !left.is_empty() => Err(no_such_instance(entity, &sql!("TABLE {left}", left))?),
            _ => Ok(()),
        }
    }
}

/// For the first of the keys that the query returns.
fn no_such_instance(entity: &Entity, keys: &Sql) -> Result<Error> {
    let treatments = Treatments::whole(entity.main());
    let key = treatments.json_key(numbered("", "u", treatments.shown().len()));
    let key = sql!("SELECT {key}::text FROM ({keys}) k LIMIT 1", key, keys).first_text()?.unwrap_or_default();
    Ok(Error::new(
        Code::UndefinedObject,
        format!("neither side has the instance {key} of entity \"{}\"", entity.name()),
    )
    .hint("Check the key, or leave it out of keys."))
}
