//! The query by which a mapping reads the source's rows as the table's.

use itertools::Itertools;

use super::names::{Mapped, flaw_name, id_text, same_name};
use super::parts::{Dictionary, MappedValue, Mapping};
use crate::model::{Column, FileMapping, Type, file_name, to_text};
use crate::session::expression::Formula;
use crate::source::likeness::has_other_parts;
use crate::sql::Sql;
use crate::words::Target;

impl Mapping {
    /// The source's rows, as an item for FROM. The rows of its heirs are left out only if the destination's table also
    /// keeps its heirs apart.
    pub fn own_rows(&self) -> Sql {
        let only = if self.table.relation.heirs_apart { "ONLY " } else { "" };
        let rows = sql!("{only}{name}", only, name = self.source.name.sql());
        // A wrapper hands conditions and orders to its engine, for which 'a' may equal 'A ' and 1 / 2 be 0.5. The OFFSET
        // keeps them here.
        let rows = if self.source.reads_another_engine {
            sql!("(SELECT * FROM {rows} OFFSET 0)", rows)
        } else {
            rows
        };
        match &self.source.query {
            Some(query) => query.clone(),
            None if self.hides_marks() => {
                sql!("(SELECT * FROM {rows} t WHERE {is_live})", rows, is_live = Target::is_live())
            }
            None => rows,
        }
    }

    /// Whether the column at this place is ignored, and nothing needs the source's column of the same name. That column
    /// is not read, since the source may not allow it.
    fn is_passed_over(&self, place: usize) -> bool {
        matches!(self.values[place], Some(MappedValue::Same(_)))
            && self.table.ignores(&self.table.columns()[place].name)
            && !self.table.is_read_by_a_condition(place)
    }

    /// Whether the large objects of the table's column at this place must come along with staged rows.
    fn brings_content(&self, place: usize) -> bool {
        matches!(self.values[place], Some(MappedValue::Same(theirs)) if self.source.columns[theirs].ty.is_oid())
            && self.table.columns()[place].holds_large_objects()
            && self.source.kind != 'f'
            && !self.is_passed_over(place)
    }

    /// What the mapping reads of the source's row: its value there, and its name and type afterwards. A value
    /// that `travels` has a type that every server knows.
    pub fn fields(&self, travels: bool) -> Vec<(Sql, Sql, &Type)> {
        let field = |place: usize, name: Sql, as_input: bool| {
            let (column, input) = (&self.source.columns[place], &self.inputs[place].ty);
            match as_input && input.oid != column.ty.oid {
                // The query of a view runs under the entity's settings, which must not show in a value's text.
                true if matches!(self.source.kind, 'v' | 'f') => {
                    (self.table.settings.lifted_around(&to_text(&column.value(), &column.ty)), name, input)
                }
                true => (to_text(&column.value(), &column.ty), name, input),
                false => (column.value(), name, &column.ty),
            }
        };
        let read = self.formulas().flat_map(|formula| &formula.reads).sorted().dedup();
        let read = read.map(|&place| field(place, Sql::name(&self.inputs[place].name), true));
        let same = self.values.iter().enumerate().filter_map(|(column, value)| match value {
            Some(MappedValue::Same(place)) if travels && self.brings_content(column) => Some((
                Column::content_of(&self.source.columns[*place].value()),
                same_name(*place),
                &self.table.columns()[column].ty,
            )),
            Some(MappedValue::Same(place)) if !self.is_passed_over(column) => {
                Some(field(*place, same_name(*place), travels))
            }
            _ => None,
        });
        read.chain(same).collect()
    }

    /// The source's input column at this place, in the rows that `input_rows` returns.
    pub fn input(value: &MappedValue, column: &Column, place: usize) -> Sql {
        sql!(
            "t.{name}",
            name = if matches!(value, MappedValue::Same(_)) {
                same_name(place)
            } else {
                Sql::name(&column.name)
            }
        )
    }

    /// The `fields` of the source's rows, in parentheses.
    pub fn input_rows(&self, travels: bool) -> Sql {
        let fields =
            self.fields(travels).into_iter().map(|(value, name, _)| sql!("{value} AS {name}", value, name));
        sql!("(SELECT {fields} FROM {from} t)", fields = Sql::list(fields), from = self.own_rows())
    }

    pub fn condition(&self) -> Sql {
        Sql::all(self.filter.iter().filter(|_| !self.is_picked.get()).map(|filter| &filter.sql))
    }

    /// The formula, guarded so that it only runs on rows that pass the source filter. Otherwise the planner might
    /// evaluate it before the filter, on a row where it fails.
    fn guarded(&self, formula: &Formula) -> Sql {
        match &self.filter {
            Some(filter) if !formula.is_column && !self.is_picked.get() => {
                sql!("CASE WHEN {picks} THEN {value} END", picks = filter.sql, value = formula.sql)
            }
            _ => formula.sql.clone(),
        }
    }

    /// What a column's formula or dictionary gives, in the column's type.
    fn result(&self, place: usize, value: &Sql, is_here: bool) -> (Sql, Column) {
        let column = &self.table.columns()[place];
        let (converted, described) = converted(value, column, is_here);
        match is_here || column.ty.portable {
            true => (
                self.table.mapping_settings(place).around(&converted, self.conversion_needs(place)),
                described,
            ),
            false => (converted, described),
        }
    }

    /// Whether the formula merely copies a column whose type has other parts than ours. The mapping leaves that value
    /// as it is, for the merge to take apart.
    fn copies_other_parts(&self, formula: &Formula, column: &Column) -> bool {
        let theirs = || &self.source.columns[formula.reads[0]].ty;
        formula.is_column && !theirs().portable && has_other_parts(theirs(), &column.ty)
    }

    /// A reference to a file, as this database has it.
    fn reference(&self, column: usize, theirs: &Sql) -> Sql {
        let renamed = self
            .file_renames
            .get(&column)
            .map(|names| sql!("{names} ->> {theirs}", names = Sql::json(names), theirs));
        sql!(
            "coalesce({renamed}, {mapped}) COLLATE \"default\"",
            renamed,
            mapped = FileMapping::sql(&self.file_mappings, theirs)
        )
    }

    /// The mapped rows, as a query for the source's own server.
    pub fn mapped_there(&self) -> Mapped {
        if self.table.is_mapped() {
            return self.mapped(&self.input_rows(false), false, &[]);
        }
        let column = |value: &Option<MappedValue>| {
            Some(self.source.columns[*value.as_ref()?.reads().first()?].clone())
        };
        Mapped {
            from: self.own_rows(),
            columns: self.values.iter().map(column).collect(),
            lookups: Vec::new(),
        }
    }

    /// The mapping's query over `inputs`. `more` are further columns, each a value and its name.
    pub fn mapped(&self, inputs: &Sql, is_here: bool, more: &[(Sql, Sql)]) -> Mapped {
        let (mut list, mut columns, mut lookups) = (Vec::new(), Vec::new(), Vec::new());
        for (place, (column, value)) in self.table.columns().iter().zip(&self.values).enumerate() {
            let Some(value) = value.as_ref().filter(|_| !self.is_passed_over(place)) else {
                columns.push(None);
                continue;
            };
            let (sql, described) = match value {
                MappedValue::Scope(literal) => converted(literal, column, is_here),
                MappedValue::Same(theirs) => {
                    let (value, seen) =
                        (sql!("t.{name}", name = same_name(*theirs)), &self.source.columns[*theirs]);
                    // Rows are matched by their key and their join columns before the merge converts anything.
                    let is_matched = self.table.is_essential(place) && column.ty.category != 'E';
                    match is_here && !seen.ty.portable {
                        _ if is_here && self.brings_content(place) => {
                            (value, column.with_type(column.ty.clone()))
                        }
                        true if is_matched
                            && !column.ty.portable
                            && !has_other_parts(&seen.ty, &column.ty) =>
                        {
                            converted(&sql!("{value}::text", value), column, true)
                        }
                        true => (value, self.inputs[*theirs].clone()),
                        false => (value, seen.with_type(seen.ty.clone())),
                    }
                }
                MappedValue::Formula(formula, None)
                    if is_here && self.copies_other_parts(formula, column) =>
                {
                    (formula.sql.clone(), self.inputs[formula.reads[0]].clone())
                }
                MappedValue::Formula(formula, None) => self.result(place, &self.guarded(formula), is_here),
                MappedValue::Formula(formula, Some(dictionary)) => {
                    let Dictionary { name, json, .. } = &**dictionary;
                    let key = sql!("({value})::text", value = self.guarded(formula));
                    lookups.push(place);
                    let flaw = sql!(
                        "CASE WHEN NOT {json} ? {key} THEN {start} || quote_literal(left({key}, 64)) || {end} END",
                        json,
                        key,
                        start = Sql::text(&format!("dictionary \"{name}\" has no entry for ")),
                        end = Sql::text(&format!(" in column \"{}\"", column.name))
                    );
                    list.push((flaw, flaw_name(place)));
                    self.result(place, &sql!("{json} ->> {key}", json, key), is_here)
                }
                MappedValue::Id(formula, id_table) if let Some(map) = self.id_maps.get(id_table) => {
                    let (ours, beside) = self.translated(place, formula, *id_table, map);
                    lookups.push(place);
                    list.extend(beside);
                    converted(&ours, column, is_here)
                }
                MappedValue::Id(formula, _) => (id_text(formula), column.with_type(Type::text())),
            };
            let (sql, described) = match self.table.config.options.files.contains_key(&column.name) {
                true => {
                    let theirs = sql!("(({sql})::text COLLATE \"C\")", sql);
                    list.push((theirs.clone(), file_name(place)));
                    converted(&self.reference(place, &theirs), column, is_here)
                }
                false => (sql, described),
            };
            list.push((sql, Sql::name(&column.name)));
            columns.push(Some(Column { name: column.name.clone(), ..described }));
        }
        list.extend_from_slice(more);
        let from = sql!(
            "(SELECT {list} FROM {inputs} t WHERE {condition})",
            list = Sql::list(list.iter().map(|(value, name)| sql!("{value} AS {name}", value, name))),
            inputs,
            condition = self.condition()
        );
        self.with_embedded(Mapped { from, columns, lookups }, list.into_iter().map(|it| it.1).collect())
    }
}

/// Casts a value to the column's type. It rounds as the column would, but leaves a value that is too long for the merge
/// to refuse. Another server sends text for a type that it may not have.
fn converted(value: &Sql, column: &Column, is_here: bool) -> (Sql, Column) {
    let ty = match &column.ty {
        ty if !ty.portable && !is_here => Type::text(),
        ty if !ty.portable || ty.cuts() => ty.unbounded(),
        ty => ty.clone(),
    };
    let collate = if is_here { column.collate.clone() } else { Sql::default() };
    (
        sql!("({value})::{ty}{collate}", value, ty = ty.name, collate),
        Column { generated: false, ..column.with_type(ty) },
    )
}
