//! Confirms most remembered pairs without reading their rows. Both sides sum a hash of each id and its natural key, by
//! ranges of the source's ids. Where the sums agree, matching by key would give the remembered pairs again.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::own_id;
use crate::error::Result;
use crate::model::{IdMap, Stretch, Table, Type, to_text};
use crate::session;
use crate::session::{Batch, Settings};
use crate::source::mapping::Mapped;
use crate::source::mapping::parts::MappedValue;
use crate::source::sources::Sources;
use crate::sql::Sql;

const ROWS_IN_A_RANGE: i64 = 64;
const FEWEST_RANGES: i64 = 1 << 8;
const MOST_RANGES: i64 = 1 << 16;

/// The sums must fit in memory, and sorting the table for them would cost more than all the rest.
const SETTINGS: &Settings = &[(c"work_mem", c"32MB"), (c"enable_sort", c"off")];

pub struct Confirmed {
    pub pairs: IdMap,
    /// The source's ids that are left to match.
    pub open: Vec<i64>,
}

/// One side's rows `t`, with the source's id and each value of the natural key with its type.
struct SummedRows {
    from: Sql,
    id: Sql,
    key: Vec<(Sql, Type)>,
}

impl SummedRows {
    /// A query for the sum of hashes in each range of ids. `as_numbers` says which of the key's values are integers on
    /// both sides. Equal keys that are spelled differently give different sums, which only costs time.
    fn sums(&self, as_numbers: &[bool], shift: u32, seed: i64) -> Sql {
        let start = sql!("hashint4extended(0, '{seed}'::int8 # {id})", seed, id = self.id);
        let hash = self.key.iter().zip(as_numbers).fold(start, |hash, ((value, ty), is_number)| {
            let template = match is_number {
                true => "(hashint4extended(0, {hash} # coalesce({value}, 0)) # num_nulls({value}))",
                false => {
                    "(hashtextextended(coalesce({text}, '') COLLATE \"C\", {hash}) # num_nulls({value}))"
                }
            };
            let is_text = ["text", "character varying"].contains(&ty.bare.as_str());
            sql!(template, hash, value, text = if is_text { value.clone() } else { to_text(value, ty) })
        });
        sql!(
            "SELECT string_agg(int8send(range) || int8send((sum % 9223372036854775807)::int8), '')
             FROM (SELECT ({id})::int8 >> {shift} AS range, sum({hash}) FROM {from} t GROUP BY 1) s",
            id = self.id,
            shift,
            hash,
            from = self.from
        )
    }
}

fn sums_in(reply: &Batch) -> BTreeSet<(i64, i64)> {
    let numbers = reply.only(0).unwrap_or_default().as_chunks().0.iter();
    numbers.map(|&bytes| i64::from_be_bytes(bytes)).tuples().collect()
}

impl Sources<'_> {
    /// Confirms the remembered pairs in the ranges whose sums agree. Returns `None` where all rows must be read: under
    /// a filter, which decides between rows with the same natural key, and where the source cannot work out the key.
    pub(super) fn confirm(&self, table: &Table, memory: &IdMap) -> Result<Option<Confirmed>> {
        let (empty, place) = (self.no_ids(table)?, table.local_id.expect("it has a local id"));
        let is_partial =
            table.is_filtered() || table.is_picked() || table.is_scoped() || self.frozen.is_some();
        if is_partial || empty.is_hashed || !self.reads_rows() {
            return Ok(None);
        }
        let mapping = self.with_key_ids(table, &empty)?;
        if !self.runs_there(&mapping)? {
            return Ok(None);
        }
        let Mapped { from, columns, .. } = mapping.mapped_there();
        let (id, relation) = (table.columns()[place].value(), &table.relation);
        let key = |ty: &dyn Fn(usize) -> Type| {
            table.natural_key.iter().map(|&it| (table.columns()[it].value(), ty(it))).collect_vec()
        };
        let here = SummedRows {
            from: relation.own_rows(),
            id: memory.inverse().look_up(&id),
            key: key(&|it| table.columns()[it].ty.clone()),
        };
        let there = SummedRows {
            from,
            id: own_id(table),
            key: key(&|it| columns[it].as_ref().map_or_else(Type::text, |column| column.ty.clone())),
        };
        let as_numbers = here.key.iter().zip(&there.key).map(|(a, b)| a.1.is_integer() && b.1.is_integer());
        let (as_numbers, seed) = (as_numbers.collect_vec(), session::random()?);
        let ends =
            sql!("SELECT unnest(ARRAY[min({id}), max({id})]::int8[]) FROM {from} t", id, from = here.from);
        let [low, high] = ends.column_of_ints()?[..] else { return Ok(None) };
        let wanted = (relation.size.rows / ROWS_IN_A_RANGE).clamp(FEWEST_RANGES, MOST_RANGES) as u64;
        let shift = (0..62).find(|shift| high.abs_diff(low) >> shift < wanted).unwrap_or(62);

        let (source, mut ours) = (self.reader(table)?, Ok(Batch::default()));
        let theirs = source.beside(SETTINGS, &there.sums(&as_numbers, shift, seed), &mut || {
            ours = session::with_settings(SETTINGS, || here.sums(&as_numbers, shift, seed).to_batch());
            ours.as_ref().map(drop).map_err(Clone::clone)
        });
        let failed = |error| source.failed_on(table.shown(), error);
        let (ours, theirs) = (sums_in(&ours?), sums_in(&theirs.map_err(failed)?));
        let differing = ours.symmetric_difference(&theirs).map(|sum| sum.0).dedup().collect_vec();
        if differing.len() > (ours.len() / 2).max(FEWEST_RANGES as usize) {
            return Ok(None);
        }
        let (starts, rest) =
            (differing.iter().map(|range| range << shift).collect_vec(), i64::MAX >> (63 - shift));
        let has_index = match &mapping.values[place] {
            Some(MappedValue::Id(formula, _)) if formula.is_column => {
                mapping.source.keys.iter().any(|key| key[0] == mapping.source.columns[formula.reads[0]].name)
            }
            _ => false,
        };
        let open = sql!(
            match has_index {
                true => "SELECT array_to_string(ARRAY(SELECT id FROM unnest({starts}) r(start), LATERAL (
                             SELECT {id} AS id FROM {from} t WHERE {id} BETWEEN r.start AND r.start + {rest} OFFSET 0) t), ' ')",
                false => "SELECT array_to_string(ARRAY(
                              SELECT {id} FROM {from} t WHERE ({id}::int8 & ~ {rest}::int8) IN (SELECT unnest({starts}))), ' ')",
            },
            starts = Sql::ints(starts.iter().copied()),
            id = there.id,
            from = there.from,
            rest
        );
        let open = if starts.is_empty() { Vec::new() } else { source.texts(&open).map_err(failed)? };
        let ranges = starts.iter().map(|&start| Stretch { theirs: start, last: start + rest, ours: start });
        Ok(Some(Confirmed {
            pairs: memory.without_stretches(ranges),
            open: open.concat().split(' ').filter_map(|id| id.parse().ok()).collect(),
        }))
    }
}
