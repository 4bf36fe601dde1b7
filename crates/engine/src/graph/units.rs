//! Rolls changes up to their instances.

use std::collections::BTreeMap;

use crate::error::{Error, Result};
use crate::model::{Catalog, ChangeSet, Changes, Entity, Selection, Side, Treatments, numbered, renamed};
use crate::session;
use crate::session::{Spool, Value};
use crate::sql::Sql;
use crate::words::Op;

pub struct Units {
    /// `id, unit, table_index, op` of each change. Units are numbered from 0.
    pub members: Spool,
    /// A spool of `unit, entity, key, label, change, inserts, updates, deletes`, with a row for each unit.
    pub heads: Spool,
    /// For each unit: true if the caller asked for it, and false if only the graph brought it in.
    pub asked: Vec<bool>,
}

impl Units {
    pub fn new() -> Result<Self> {
        let heads = Spool::of(columns!(
            unit: INT8, entity: TEXT, key: JSONB, label: TEXT, change: TEXT,
            inserts: INT8, updates: INT8, deletes: INT8
        ))?;
        Ok(Self {
            members: Spool::of(columns!(id: INT8, unit: INT8, table_index: INT8, op: TEXT))?,
            heads,
            asked: Vec::new(),
        })
    }

    /// Adds an entity's units, in key order.
    ///
    /// If the entity was `asked` for, `keys` narrows that to some instances. `pooled` has the entities whose changes
    /// are in this entity's pool, each with its first id. `unwritten` has the `id` of the changes that leave their row
    /// as it is, so that the row keeps the label that it has here.
    pub fn add(
        &mut self,
        entity: &Entity,
        pooled: &[(i64, &str)],
        (all, unwritten): (&ChangeSet, &Spool),
        asked: bool,
        keys: Option<&Spool>,
    ) -> Result<()> {
        let changed: Vec<_> = entity
            .tables
            .iter()
            .filter_map(|table| all.get(&table.index))
            .filter(|c| !c.is_empty())
            .collect();
        if changed.is_empty() {
            return Ok(());
        }
        let main = &all[&entity.main().index];
        let key = || numbered("", "u", main.treatments.table.key.len().max(1));
        let mut parts = Vec::new();
        for changes in &changed {
            if !changes.new.is_empty() {
                parts.push(instances(
                    all,
                    &main.treatments,
                    changes,
                    &sql!("{new}", new = changes.new),
                    true,
                )?);
            }
            if changes.count(Op::Delete) > 0 {
                parts.push(instances(all, &main.treatments, changes, &only(&changes.old, "delete"), false)?);
            }
        }
        // The main table has the lowest index, so its row is the first of its unit.
        let members = sql!(
            "SELECT {first} + dense_rank() OVER (ORDER BY {key}) - 1 AS unit, id, table_index, op, {key}
             FROM (SELECT * FROM ({parts}) m ORDER BY {key}, table_index, id) m",
            first = self.asked.len(),
            key = Sql::list(key()),
            parts = Sql::join(" UNION ALL ", parts)
        );
        let (heads, counts) = (
            sql!("{members} LIMIT 0", members).to_spool()?,
            Spool::of(columns!(unit: INT8, inserts: INT8, updates: INT8, deletes: INT8))?,
        );
        let mut open: Option<[i64; 4]> = None;
        let close = |counted: Option<[i64; 4]>| {
            counted.map_or(Ok(()), |counted| counts.push(&counted.map(Value::Int)))
        };
        members.each(|row| {
            let (unit, id, (), op): (i64, i64, (), Op) = row.read()?;
            if open.is_none_or(|open| open[0] != unit) {
                close(open.replace([unit, 0, 0, 0]))?;
                heads.push_from(&[], row, 0)?;
            }
            open.iter_mut().for_each(|open| open[1 + op as usize] += 1);
            self.members.push_from(&[Value::Int(id), Value::Int(unit)], row, 2)
        })?;
        close(open)?;
        self.asked.resize(self.asked.len() + heads.len(), asked && keys.is_none());
        if let Some(keys) = keys {
            self.mark_asked(all, &changed, main, &heads, keys)?;
        }
        let name = sql!(
            "({names})[width_bucket(h.id, {starts}) + 1]",
            names = Sql::texts([entity.name()].into_iter().chain(pooled.iter().map(|other| other.1))),
            starts = Sql::ints(pooled.iter().map(|other| other.0))
        );
        self.add_heads(entity, &name, (main, unwritten), &heads, &counts)
    }

    /// Recounts each unit's changes without those in `unwritten`, a spool of `id`. A unit that has no written change
    /// keeps the operation that would revert its edit.
    pub fn recount(&mut self, catalog: &Catalog, unwritten: &Spool) -> Result<()> {
        let mains =
            catalog.tables.iter().filter(|table| table.parent_join.is_none()).map(|table| table.index as i64);
        let heads = sql!(
            "SELECT unit, entity, key, label, change, inserts, updates, deletes
             FROM (SELECT unit, entity, key, label FROM {heads}) h JOIN (
                 SELECT unit, count(*) FILTER (WHERE is_written AND op = 'insert') AS inserts,
                        count(*) FILTER (WHERE is_written AND op = 'update') AS updates,
                        count(*) FILTER (WHERE is_written AND op = 'delete') AS deletes,
                        coalesce(CASE WHEN bool_or(is_written) THEN min(op) FILTER (WHERE is_main AND is_written)
                                      ELSE min(op) FILTER (WHERE is_main) END, 'children') AS change
                 FROM (SELECT unit, op, u.id IS NULL AS is_written, table_index = ANY ({mains}) AS is_main
                       FROM {members} m LEFT JOIN {unwritten} u USING (id)) m
                 GROUP BY unit) c USING (unit)
             ORDER BY unit",
            heads = self.heads,
            mains = Sql::ints(mains),
            members = self.members,
            unwritten
        );
        heads.join_spools().map(|heads| self.heads = heads)
    }

    /// A copy of the units, less the changes with these `id`s.
    pub fn without(&self, ids: &Spool) -> Result<Self> {
        let others = sql!(
            "SELECT * FROM {members} m WHERE NOT EXISTS (SELECT FROM {ids} i WHERE i.id = m.id)",
            members = self.members,
            ids
        );
        let members = if ids.is_empty() { self.members.clone() } else { others.join_spools()?.sorted()? };
        Ok(Self { members, heads: self.heads.clone(), asked: Vec::new() })
    }

    /// Limits the units that were asked for and write nothing to the first `most` of each entity. The rest no longer
    /// count as asked for. Returns how many each entity had before.
    pub fn limit_kept(&mut self, most: usize) -> Result<BTreeMap<String, usize>> {
        let mut counts = BTreeMap::new();
        sql!("SELECT unit, entity FROM {heads} WHERE inserts + updates + deletes = 0", heads = self.heads)
            .each(|row| {
                let (unit, entity): (usize, String) = row.read()?;
                let is_asked = &mut self.asked[unit];
                if *is_asked {
                    let count = counts.entry(entity).or_insert(0);
                    (*is_asked, *count) = (*count < most, *count + 1);
                }
                Ok(())
            })?;
        Ok(counts)
    }

    /// Marks the units that `keys` asks for. A row that moves between instances is asked for by the key of either.
    fn mark_asked(
        &mut self,
        all: &ChangeSet,
        changed: &[&Changes],
        main: &Changes,
        heads: &Spool,
        keys: &Spool,
    ) -> Result<()> {
        // Rows of no instance have a key of NULLs, which can be asked for like any other.
        let same = |n: usize| sql!("ARRAY[i.u{n}] = ARRAY[k.u{n}]", n);
        let same = Sql::all((1..=main.table().key.len()).map(same));
        let is_asked = sql!("EXISTS (SELECT FROM {keys} k WHERE {same})", keys, same);
        let mut units = sql!("SELECT unit FROM {heads} i WHERE {is_asked}", heads, is_asked).join_spools()?;
        for changes in changed {
            let before = instances(all, &main.treatments, changes, &only(&changes.old, "update"), false)?;
            let left =
                sql!("SELECT id FROM ({before}) i WHERE {is_asked}", before, is_asked).join_spools()?;
            units = sql!(
                "TABLE {units} UNION SELECT unit FROM {members} JOIN {left} USING (id)",
                units,
                members = self.members,
                left
            )
            .join_spools()?;
        }
        sql!("SELECT unit FROM {units}", units)
            .column_of_ints()?
            .into_iter()
            .for_each(|unit| self.asked[unit as usize] = true);
        Ok(())
    }

    fn add_heads(
        &self,
        entity: &Entity,
        name: &Sql,
        (main, unwritten): (&Changes, &Spool),
        heads: &Spool,
        counts: &Spool,
    ) -> Result<()> {
        let treatments = &main.treatments;
        let table = &treatments.table;
        let values: Vec<_> = numbered("h.", "u", table.key.len()).collect();
        let mut labels = Spool::of(columns!(unit: INT8, label: TEXT))?;
        let failed = |error: Error| {
            error
                .during(format!("the label of entity \"{}\" failed", entity.name()))
                .or_hint("Change it with syncunit_set_entity.")
        };
        if let Some(label) = entity.label().map_err(failed)? {
            // A label is only for people to read, and a long one would push every other column off the screen.
            let label = sql!("left({label}, 100)", label);
            let mut rows = main.rows();
            if !unwritten.is_empty() {
                rows = sql!(
                    "(SELECT DISTINCT ON (id) * FROM (SELECT 1 AS rank, * FROM {old} WHERE id IN (SELECT id FROM {unwritten})
                                                      UNION ALL SELECT 2, * FROM {rows} s) s ORDER BY id, rank)",
                    old = main.old,
                    unwritten,
                    rows
                );
            }
            let changed = sql!(
                "SELECT h.unit, (SELECT {label} FROM {named} t) FROM {heads} h JOIN {rows} s USING (id)",
                label,
                named = treatments.as_table("s"),
                heads,
                rows
            );
            let side = Side::destination(table);
            let unchanged = sql!(
                "SELECT h.unit, t.label FROM {heads} h JOIN (SELECT {label} AS label, {key} FROM {from} t WHERE {inside}) t ON {equal}",
                heads = heads.only_rows(|row| row.int(2) != Some(table.index as i64))?,
                label,
                key = side.values(&table.key, "u"),
                from = side.from,
                inside = if table.is_filtered() { side.condition(&Selection::All) } else { sql!("true") },
                equal = side.equal(&table.key, numbered("t.", "u", values.len()), values.iter().cloned())
            );
            let find = || {
                if !main.is_empty() {
                    labels.append(&changed.join_spools()?)?;
                }
                if entity.tables.len() > 1 { labels.extend(&unchanged) } else { Ok(()) }
            };
            // A value that makes the label fail must not stop the compare. The units then go without labels.
            match session::subtransaction(find)? {
                Err(error) if error.is_of_class(&["22"]) => {
                    labels = labels.empty_copy();
                    session::warning(failed(error));
                }
                found => found.map_err(failed)?,
            }
        }
        let heads = &if table.has_two_keys() { with_shown_keys(main, heads)? } else { heads.clone() };
        let values = numbered("h.", "u", table.shown_key().len());
        let heads = sql!(
            "SELECT unit, {name} AS entity, {key} AS key, l.label, CASE table_index WHEN {main} THEN h.op ELSE 'children' END,
                    inserts, updates, deletes
             FROM {heads} h JOIN {counts} USING (unit) LEFT JOIN {labels} l USING (unit)", main = table.index, counts,
            name,
            key = if treatments.is_keyless() { sql!("h.u1::jsonb") } else { treatments.json_key(values) },
            heads,
            labels
        );
        self.heads.append(&heads.join_spools()?)
    }
}

/// The heads with the natural key as `u1, u2, ...`, in place of the id.
fn with_shown_keys(main: &Changes, heads: &Spool) -> Result<Spool> {
    let (treatments, table, side) = (&main.treatments, main.table(), Side::destination(main.table()));
    let changed = sql!(
        "SELECT h.unit, h.id, h.table_index, h.op, {key} FROM {heads} h JOIN {rows} s USING (id)",
        key = renamed(treatments.of_row("s", &table.natural_key)),
        heads,
        rows = main.rows()
    )
    .join_spools()?;
    changed.extend(&sql!(
        "SELECT h.unit, h.id, h.table_index, h.op, {key} FROM {heads} h LEFT JOIN {from} t ON {id} = h.u1 WHERE h.table_index <> {main}",
        key = Sql::list(table.natural_key.iter().map(|&column| treatments.column(column).cast(side.value(column)))),
        heads,
        from = side.from,
        id = side.value(table.key[0]),
        main = table.index
    ))?;
    Ok(changed)
}

fn only(rows: &Spool, op: &'static str) -> Sql {
    sql!("(SELECT * FROM {rows} WHERE op = '{op}')", rows, op)
}

/// `id, table_index, op` and the instance's key `u1, u2, ...` for each of `rows`. A `new` row's
/// ancestors count as they will stand.
fn instances(all: &ChangeSet, main: &Treatments, changes: &Changes, rows: &Sql, new: bool) -> Result<Sql> {
    let (treatments, table) = (&changes.treatments, changes.table());
    let named = |values: Vec<Sql>| Sql::more((!values.is_empty()).then(|| renamed(values)));
    let typed = |values: Vec<Sql>| {
        named(
            main.table
                .key
                .iter()
                .zip(values)
                .map(|(&column, value)| main.column(column).cast(&value))
                .collect(),
        )
    };
    let select = |key: Sql, from: Sql| {
        sql!(
            "SELECT s.id, {index}::int8 AS table_index, s.op{key} FROM {from}",
            index = table.index,
            key,
            from
        )
    };
    if main.is_keyless() {
        let key = sql!("{key}::text COLLATE \"C\"", key = treatments.json_key_of("s"));
        return Ok(select(named(vec![key]), sql!("{rows} s", rows)));
    }
    if let Some(columns) = table.instance_columns() {
        let mut key = treatments.of_row("s", &columns);
        if let Some(join) = &table.parent_join {
            // A row with a NULL in a join column belongs to no instance.
            let join_columns = Sql::list(treatments.of_row("s", &join.columns));
            key = key
                .into_iter()
                .map(|value| {
                    sql!("CASE num_nulls({join_columns}) WHEN 0 THEN {value} END", join_columns, value)
                })
                .collect();
        }
        return Ok(select(typed(key), sql!("{rows} s", rows)));
    }
    let start = Side::destination(table);
    let mut side = &*start;
    let mut found = sql!(
        "SELECT s.id{upward} FROM {rows} s",
        upward = named(treatments.of_row("s", table.upward())),
        rows
    )
    .to_spool()?;
    while let (Some((parent, climb)), Some(join)) =
        (side.to_parent(&sql!("TABLE {found}", found)), &side.table.parent_join)
    {
        let standing = &all[&parent.table.index];
        let mut next = climb.to_spool()?;
        if new && !standing.new.is_empty() && join.places(parent.table.upward()).is_none() {
            let linked = standing.treatments.of_row("p", &join.parent_columns);
            let moved = sql!(
                "SELECT DISTINCT ON (r.id) r.id{upward} FROM {found} r JOIN {parents} p ON {equal}",
                upward = named(standing.treatments.of_row("p", parent.table.upward())),
                found,
                parents = standing.new,
                equal = parent.equal(
                    &join.parent_columns,
                    linked.into_iter(),
                    numbered("r.", "u", join.columns.len())
                )
            )
            .join_spools()?;
            next = sql!("TABLE {moved} UNION ALL SELECT * FROM {next} r WHERE NOT EXISTS (SELECT FROM {moved} m WHERE m.id = r.id)", moved, next)
                .join_spools()?;
        }
        (side, found) = (parent, next);
    }
    let key = typed(numbered("r.", "u", main.table.key.len()).collect());
    // A declared key may repeat outside the filter, and a link table may lead to several instances.
    let found = sql!(
        "SELECT DISTINCT ON (id) * FROM {found} ORDER BY id, {key}",
        found,
        key = Sql::list(numbered("", "u", main.table.key.len()))
    )
    .to_spool()?;
    let members = select(key, sql!("{rows} s JOIN {found} r USING (id)", rows, found)).join_spools()?;
    Ok(sql!("SELECT * FROM {members}", members))
}
