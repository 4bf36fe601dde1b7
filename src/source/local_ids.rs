//! Turns a source's ids into the ids that the same rows have here, or will have.

use itertools::Itertools;

use super::filter;
use super::mapping::{Mapped, Mapping, Value, flaw_name};
use super::sources::{Sources, Use};
use crate::error::{Code, Error, Result};
use crate::model::{Column, Roles, Selection, Side, Table, file_name, numbered};
use crate::pg::Spool;
use crate::sql::Sql;

/// Of a table whose key holds a reference to itself, as in `(parent_id, name)`. Each level is a pass.
const MAX_LEVELS: usize = 100;

impl Sources<'_> {
    /// The table's view here, with this database's ids.
    pub(super) fn translated(&self, mapping: &Mapping) -> Result<Mapped> {
        let Mapped { from, mut columns, mut lookups } = self.mapped_here(mapping, &Sql::default())?;
        if !mapping.has_ids() {
            return Ok(Mapped { from, columns, lookups });
        }
        let mut list = lookups.iter().map(|&column| sql!("t.{flaw}", flaw = flaw_name(column))).collect_vec();
        let (mut joins, mut picked) = (Vec::new(), Vec::new());
        for (n, (column, value)) in mapping.table.columns().iter().zip(&mapping.values).enumerate() {
            let name = Sql::name(&column.name);
            if value.is_some() && mapping.table.config.files.contains_key(&column.name) {
                list.push(sql!("t.{theirs}", theirs = file_name(n)));
            }
            let Some(Value::Id(_, target)) = value else {
                list.extend(value.as_ref().map(|_| sql!("t.{name}", name)));
                continue;
            };
            let target = &self.catalog.tables[*target];
            let is_link = mapping.table.link.as_ref().is_some_and(|link| link.columns.contains(&n));
            if let Some(id) = target.local_id.filter(|_| is_link && target.config.source_filter.is_some()) {
                // A child follows its parent out, which is no flaw.
                picked.push(sql!(
                    "EXISTS (SELECT FROM {rows} p WHERE p.{id} = t.{name})",
                    rows = self.mapped_here(&self.mapping(target)?, &Sql::default())?.from,
                    id = Sql::name(&target.columns()[id].name),
                    name
                ));
            }
            if let Some(outside) = is_link.then(|| self.ids_outside(target)).transpose()?.flatten() {
                picked.push(sql!(
                    "NOT EXISTS (SELECT FROM {outside} p WHERE p.id = t.{name})",
                    outside,
                    name
                ));
            }
            joins.push(sql!(
                " LEFT JOIN {map} m{n} ON m{n}.theirs = t.{name}",
                map = self.id_map(target)?,
                n,
                name
            ));
            list.push(sql!(
                "m{n}.ours::{ty} AS {name},
                 CASE WHEN m{n}.theirs IS NULL AND ({is_own} OR t.{name} IS NOT NULL)
                      THEN {start} || coalesce(left(t.{name}, 64), 'NULL') || {end} END COLLATE \"default\" AS {flaw}",
                n, name, ty = column.ty.bare, flaw = flaw_name(n), is_own = mapping.table.local_id == Some(n),
                start = Sql::text("the source's id "),
                end = Sql::text(&format!(" in column \"{}\" stands for no single row of {}", column.name, target.shown()))));
            let ty = column.ty.unbounded();
            columns[n] = Some(Column { generated: false, ..column.with_type(ty) });
            lookups.push(n);
        }
        let rows = sql!(
            "SELECT {list} FROM {from} t{joins} WHERE {picked}",
            picked = Sql::all(picked),
            list = Sql::list(list),
            from,
            joins = Sql::join("", joins)
        )
        .join_spools()?;
        // Nearly always there is none, and the queries are simpler for knowing it.
        let mut flawed = Vec::new();
        for column in lookups {
            let has_flaw =
                sql!("SELECT FROM {rows} WHERE {flaw} IS NOT NULL", rows, flaw = flaw_name(column))
                    .exists()?;
            flawed.extend(has_flaw.then_some(column));
        }
        Ok(Mapped { from: sql!("{rows}", rows), columns, lookups: flawed })
    }

    /// The source's `id` of each row that a filter leaves out, its own or an ancestor's. The key of such a row may be
    /// any other's, so its id here would not tell its children from those of a row inside.
    fn ids_outside(&self, table: &Table) -> Result<Option<Sql>> {
        let Some(id) = table.local_id.filter(|_| table.is_filtered()) else { return Ok(None) };
        let mapping = self.mapping(table)?;
        let view = self.mapped_here(&mapping, &Sql::default())?;
        let value = |column: usize| sql!("t.{name}", name = Sql::name(&table.columns()[column].name));
        let mut parts = Vec::new();
        // A filter that reads an id, or a value that may be missing, has its say once those are known.
        let is_ready = |column: usize| {
            !matches!(mapping.values[column], None | Some(Value::Id(..))) && !view.lookups.contains(&column)
        };
        let read = (0..table.columns().len()).filter(|&column| table.is_in_filter(column)).collect_vec();
        if let Some(filter) = table.filter().filter(|_| read.iter().all(|&column| is_ready(column))) {
            let row = filter::row(table, read.iter().map(|&column| (column, value(column))));
            parts.push(sql!("LATERAL (SELECT FROM {row} t WHERE ({filter}) IS NOT TRUE) f", row, filter));
        }
        if let Some(link) = &table.link
            && let Some(place) =
                link.places(link.parent.local_id.as_slice()).and_then(|mut places| places.pop())
            && let Some(outside) = self.ids_outside(&link.parent)?
        {
            let parent = value(link.columns[place]);
            parts.push(sql!("{outside} p WHERE p.id = {parent}::text COLLATE \"C\"", outside, parent));
        }
        let parts = parts.iter().map(|part| {
            sql!("SELECT {id} AS id FROM {from} t, {part}", id = value(id), from = view.from, part)
        });
        let parts = parts.collect_vec();
        Ok((!parts.is_empty()).then(|| sql!("({parts})", parts = Sql::join(" UNION ALL ", &parts))))
    }

    /// `theirs, ours`: each of the source's ids as text, with the id here. One that is ambiguous is left out.
    fn id_map(&self, table: &Table) -> Result<Spool> {
        let maps = &self.visit(table.entity)?.id_maps;
        let known = maps.borrow().get(&table.index).cloned();
        if let Some(known) = known {
            return known.ok_or_else(|| {
                Error::new(
                    Code::ERRCODE_INVALID_RECURSION,
                    format!("the key of table {} leads back to itself", table.shown()),
                )
                .detail("It references a local id of a table whose own key references this one.")
                .hint("Give one of the tables a key without that reference.")
            });
        }
        maps.borrow_mut().insert(table.index, None);
        let map = self.match_rows(&self.mapping(table)?);
        maps.borrow_mut().remove(&table.index);
        map.inspect(|map| drop(maps.borrow_mut().insert(table.index, Some(map.clone()))))
    }

    fn match_rows(&self, mapping: &Mapping) -> Result<Spool> {
        let table = &mapping.table;
        let id = table.local_id.expect("references are translated to a local id");
        if let Some(&column) = table.key.iter().chain([&id]).find(|&&column| mapping.values[column].is_none())
        {
            return Err(super::pair::missing(table, &mapping.source, column));
        }
        let map = sql!(
            "SELECT NULL::text COLLATE \"C\" AS theirs, NULL::{ty} AS ours LIMIT 0",
            ty = table.columns()[id].ty.bare
        )
        .to_spool()?;
        let view = self.mapped_here(mapping, &Sql::default())?;
        let name = |column: usize| Sql::name(&table.columns()[column].name);
        let (mut key, mut joins, mut is_nested) = (Vec::new(), Vec::new(), false);
        let flaws = view.lookups.iter().filter(|column| table.key.contains(column));
        let mut known = flaws.map(|&column| sql!("t.{flaw} IS NULL", flaw = flaw_name(column))).collect_vec();
        for (&n, u) in table.key.iter().zip(numbered("", "u", table.key.len())) {
            let (column, name) = (&table.columns()[n], name(n));
            let mut value = sql!("t.{name}", name);
            if let Some(Value::Id(_, target)) = mapping.values[n] {
                is_nested |= target == table.index;
                let map = if target == table.index {
                    map.clone()
                } else {
                    self.id_map(&self.catalog.tables[target])?
                };
                joins.push(sql!(" LEFT JOIN {map} m{n} ON m{n}.theirs = {value}", map, n, value));
                known.push(sql!("{value} IS NULL OR m{n}.theirs IS NOT NULL", value, n));
                value = sql!("m{n}.ours", n);
            }
            key.push(sql!(
                "{value}::{ty}{collate} AS {u}",
                value,
                ty = column.ty.bare,
                collate = column.collate,
                u
            ));
        }
        let rows = sql!(
            "SELECT {id} AS theirs, {key} FROM {from} t{joins}
             WHERE {id} IS NOT NULL AND {known} AND NOT EXISTS (SELECT FROM {map} m WHERE m.theirs = {id})",
            id = sql!("t.{id}::text COLLATE \"C\"", id = name(id)),
            key = Sql::list(key),
            from = view.from,
            joins = Sql::join("", joins),
            known = Sql::all(known),
            map
        );
        for _ in 0..=MAX_LEVELS {
            let before = map.len();
            self.add_ids(table, rows.join_spools()?, &map)?;
            if !is_nested || map.len() == before {
                return Ok(map);
            }
        }
        Err(Error::new(
            Code::ERRCODE_PROGRAM_LIMIT_EXCEEDED,
            format!("the keys of table {} are nested over {MAX_LEVELS} deep", table.shown()),
        )
        .hint("Give it a key without its reference to itself."))
    }

    /// Adds `rows`, which have `theirs` and the key as `u1, u2, ...`, to the map.
    fn add_ids(&self, table: &Table, mut rows: Spool, map: &Spool) -> Result<()> {
        let table = &self.catalog.tables[table.index];
        let (side, id) = (Side::destination(table), &table.columns()[table.local_id.unwrap_or_default()]);
        let key = |alias| numbered(alias, "u", table.key.len()).collect_vec();
        // A row outside the filter can be referenced too, but not one of another scope.
        let outside = (table.is_filtered() && !table.is_scoped()).then(|| sql!("true"));
        for inside in [side.condition(&Selection::All)].into_iter().chain(outside) {
            let matched = sql!(
                "SELECT r.*, t.ours, t.is_here, count(*) OVER (PARTITION BY r.theirs) AS copies
                 FROM {rows} r LEFT JOIN (SELECT {id} AS ours, true AS is_here, {values} FROM {from} t WHERE {inside}) t ON {same}",
                rows, id = id.value(), values = side.values(&table.key, "u"), from = side.from, inside,
                same = Roles::whole(table).equal(&table.key, &key("t."), &key("r."))).join_spools()?;
            map.extend(&sql!(
                "SELECT theirs, ours FROM {matched} WHERE copies = 1 AND ours IS NOT NULL",
                matched
            ))?;
            rows = sql!(
                "SELECT theirs, {key} FROM {matched} WHERE copies = 1 AND is_here IS NULL",
                key = Sql::list(key("")),
                matched
            )
            .to_spool()?;
        }
        let rows = sql!(
            "SELECT theirs, ROW({key})::text COLLATE \"C\" AS key FROM {rows}",
            key = Sql::list(key("")),
            rows
        )
        .to_spool()?;
        let keys =
            sql!("SELECT key FROM {rows} GROUP BY key ORDER BY min(length(theirs)), min(theirs)", rows)
                .to_spool()?;
        let ids = match self.purpose {
            Use::Run(new_ids) => new_ids(table, &keys)?,
            Use::Trial | Use::Look => stand_ins(table, id, &keys, map.len())?,
        };
        let new =
            sql!("SELECT theirs, id::{ty} FROM {rows} JOIN {ids} USING (key)", ty = id.ty.bare, rows, ids);
        map.append(&new.join_spools()?)
    }
}

/// Ids that no row has, for a look that must draw none. A filter may read them, so they are like the real ones.
/// Fewer than `given` have been made before.
fn stand_ins(table: &Table, id: &Column, keys: &Spool, given: usize) -> Result<Spool> {
    let template = match id.ty.category {
        'N' => {
            "SELECT key, ((SELECT greatest(max({id}), 0) FROM {from} t) + {given} + row_number() OVER ())::text AS id FROM {keys}"
        }
        _ => "SELECT key, gen_random_uuid()::text AS id FROM {keys}",
    };
    sql!(template, id = id.value(), from = table.relation.own_rows(), given, keys).to_spool()
}
