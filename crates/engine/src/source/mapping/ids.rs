//! The part of a mapping's query that turns the source's ids into those that the same rows have here.

use itertools::Itertools;

use super::names::{id_name, id_text};
use super::parts::{MappedValue, Mapping};
use super::{Mapped, flaw_name};
use crate::error::{Code, Error, Result};
use crate::model::{Column, Embedded, IdMap, Type, Untranslated, with_spans};
use crate::session::expression::{ExpressionKind, Formula, formula};
use crate::session::subtransaction;
use crate::source::filter_row::row;
use crate::sql::Sql;

impl Mapping {
    /// The declared references whose ids stand in a part of a value that is read, or only in some rows.
    fn embedded(&self) -> impl Iterator<Item = &Embedded> {
        self.table.embedded.iter().filter(|it| {
            matches!(self.values[it.column], Some(MappedValue::Same(_) | MappedValue::Formula(_, None)))
                && !self.table.ignores(&self.table.columns()[it.column].name)
        })
    }

    /// The places in the catalog of the tables whose ids the mapping reads.
    pub fn id_tables(&self) -> impl Iterator<Item = usize> + use<> {
        let own = self.table.local_id.filter(|&id| self.values[id].is_some()).map(|_| self.table.index);
        self.other_id_tables().into_iter().chain(own).sorted().dedup()
    }

    /// The places in the catalog of the tables whose ids the mapping reads, apart from the rows' own ids.
    pub fn other_id_tables(&self) -> Vec<usize> {
        let plain = self.values.iter().enumerate().filter_map(|(column, value)| match value {
            Some(MappedValue::Id(_, id_table)) if self.table.local_id != Some(column) => Some(*id_table),
            _ => None,
        });
        plain.chain(self.embedded().filter_map(|it| it.id_table)).collect()
    }

    /// Fails if a column would be copied as it is although it holds embedded ids that no table can translate.
    pub(super) fn refuse_untranslated(&self) -> Result<()> {
        let is_copied = |it: &&Embedded| {
            it.id_table.is_none() && matches!(self.values[it.column], Some(MappedValue::Same(_)))
        };
        self.embedded()
            .find(is_copied)
            .map_or(Ok(()), |it| Err(self.invalid(&self.table.columns()[it.column].name, untranslated())))
    }

    /// Whether another server can evaluate the conditions that say which rows have embedded ids.
    pub(super) fn has_portable_conditions(&self) -> bool {
        let is_portable = |condition: &String| {
            let read = subtransaction(|| {
                formula(&Column::inputs(self.table.columns()), condition, ExpressionKind::SourceFilter)
            });
            read.ok().and_then(Result::ok).is_some_and(|it| it.is_built_in && it.is_steady)
        };
        self.embedded().all(|it| it.condition.iter().all(is_portable))
    }

    /// The id here for the source's id in a column, and the further columns that go with it.
    pub(super) fn translated(
        &self,
        place: usize,
        formula: &Formula,
        id_table: usize,
        map: &IdMap,
    ) -> (Sql, [(Sql, Sql); 2]) {
        let is_number = Type::is_integer_oid(formula.ty) && !map.is_hashed;
        let theirs =
            if is_number { sql!("({value})", value = formula.sql) } else { map.number_of(&id_text(formula)) };
        let mut ours = map.look_up(&theirs);
        if map.texts.is_some() && self.table.columns()[place].ty.category == 'N' {
            ours = sql!("{ours}::numeric", ours);
        }
        let flaw = sql!(
            "CASE WHEN {ours} IS NULL AND ({is_own} OR ({value}) IS NOT NULL)
                  THEN 'the source''s id ' || coalesce(left({text}, 64), 'NULL') || {end} END COLLATE \"default\"",
            ours,
            is_own = self.table.local_id == Some(place),
            value = formula.sql,
            text = id_text(formula),
            end = self.no_single_row(place, id_table)
        );
        (ours, [(flaw, flaw_name(place)), (theirs, id_name(place))])
    }

    /// Describes the source's own value of a translated column. `None` unless that value is an integer, which the
    /// source can look up by its index.
    pub fn untranslated(&self, place: usize) -> Option<Untranslated> {
        let Some(MappedValue::Id(formula, id_table)) = &self.values[place] else { return None };
        let map = self.id_maps.get(id_table).filter(|map| !map.is_hashed && map.texts.is_none())?;
        (Type::is_integer_oid(formula.ty) && self.table.columns()[place].ty.is_integer())
            .then(|| Untranslated { value: sql!("t.{id}", id = id_name(place)), map: map.clone() })
    }

    fn no_single_row(&self, place: usize, id_table: usize) -> Sql {
        let (column, id_table) = (&self.table.columns()[place].name, &self.table.id_table_names[&id_table]);
        Sql::text(&format!(" in column \"{column}\" stands for no single row of {id_table}"))
    }

    /// Translates the embedded ids in `mapped`. Its other values must be translated already, since a reference's
    /// condition reads them. `names` are the names of its columns.
    pub(super) fn with_embedded(&self, mut mapped: Mapped, names: Vec<Sql>) -> Mapped {
        let mut list = names.into_iter().map(|name| (sql!("t.{name}", name), name)).collect_vec();
        let mut steps = Vec::new();
        let by_column = self
            .embedded()
            .filter_map(|it| Some((it.column, (it, self.id_maps.get(&it.id_table?)?))))
            .into_group_map();
        for (place, all) in by_column.into_iter().sorted_by_key(|it| it.0) {
            let (name, mut flaws) = (Sql::name(&self.table.columns()[place].name), Vec::new());
            let Some(column) = &mapped.columns[place] else { continue };
            let (whole, text, mut spans) =
                (sql!("t.{name}::text", name), sql!("c{place}.new", place), Vec::new());
            for (embedded @ Embedded { embedding, id_table, .. }, map) in all {
                let (old, holds) = (sql!("e{n}.old", n = steps.len()), self.verdict(embedded, &mapped));
                let ours = |id: &Sql| sql!("({ours})::text", ours = map.look_up(&map.number_of(id)));
                steps.push(sql!(
                    ", LATERAL (SELECT CASE WHEN {holds} THEN {whole} END AS old OFFSET 0) e{n}",
                    holds = holds(embedded.condition.clone().map(Sql::from_server)),
                    whole,
                    n = steps.len()
                ));
                spans.push(embedding.spans(&old, &ours));
                // The row gets a flaw if an old id has no translation in the new value. That also catches an id that a
                // path's own filter has hidden, or that another reference has claimed.
                flaws.push(sql!(
                    "(SELECT 'the source''s id ' || left(min(id), 64) || {end} FROM ({ids}) i
                      WHERE {number} IS NOT NULL AND ({ours} IN ({new})) IS NOT TRUE)",
                    end = self.no_single_row(place, id_table.expect("it has a map")),
                    ids = embedding.ids_in(&old),
                    number = map.number_of(&sql!("i.id")),
                    ours = ours(&sql!("i.id")),
                    new = embedding.ids_in(&sql!("CASE WHEN {old} IS NOT NULL THEN {text} END", old, text))
                ));
                flaws.extend(embedded.is_premature.clone().map(|is_premature| {
                    let why = format!(
                        "what column \"{}\" references depends on a row that is not here yet; apply that row first, as with on_blocked => 'skip', and compare again",
                        self.table.columns()[place].name
                    );
                    sql!(
                        "CASE WHEN {is_premature} THEN (SELECT {why} FROM ({ids}) i WHERE {ours} <> i.id LIMIT 1) END",
                        is_premature = holds(Some(is_premature)),
                        why = Sql::text(&why),
                        ids = embedding.ids_in(&whole),
                        ours = ours(&sql!("i.id"))
                    )
                }));
            }
            steps.push(sql!(
                ", LATERAL (SELECT {new} AS new OFFSET 0) c{place}",
                new = with_spans(&whole, &spans),
                place
            ));
            let ty = if column.ty.cuts() { column.ty.unbounded() } else { column.ty.clone() };
            list.retain(|it| it.1 != name);
            list.push((sql!("({text})::{ty}", text, ty = ty.name), name));
            list.push((
                sql!("coalesce({flaws}) COLLATE \"default\"", flaws = Sql::list(flaws)),
                flaw_name(place),
            ));
            mapped.columns[place] = Some(column.with_type(ty));
            mapped.lookups.push(place);
        }
        if !steps.is_empty() {
            let list = list.iter().map(|(value, name)| sql!("{value} AS {name}", value, name));
            mapped.from = sql!(
                "(SELECT {list} FROM {from} t{steps})",
                list = Sql::list(list),
                from = mapped.from,
                steps = Sql::join("", steps)
            );
        }
        mapped
    }

    /// Returns a function that evaluates a condition on the mapped row `t`, and gives true for `None`. The condition
    /// may read only the columns in `embedded.reads`.
    fn verdict(&self, embedded: &Embedded, mapped: &Mapped) -> impl Fn(Option<Sql>) -> Sql + use<> {
        let value = |&place: &usize| {
            let name = mapped.columns[place].as_ref().map(|it| sql!("t.{name}", name = Sql::name(&it.name)));
            (place, sql!("{name}", name))
        };
        let row = row(&self.table, embedded.reads.iter().map(value));
        move |condition| {
            condition
                .map_or(sql!("true"), |condition| sql!("(SELECT {condition} FROM {row} t)", condition, row))
        }
    }
}

pub(super) fn untranslated() -> Error {
    Error::new(Code::UndefinedObject, "It holds a local id, and no entity of this source tells which row that is.")
        .hint("It needs a reference to a table that is registered with the same source and source_schema. Otherwise match by another key, ignore the column, or map it to copy it as it is.")
}
