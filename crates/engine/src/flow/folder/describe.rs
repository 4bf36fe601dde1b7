//! `syncunit_folder_tables`: describes the tables of a set-up for the command.

use std::collections::HashMap;

use itertools::Itertools;

use crate::catalog;
use crate::error::Result;
use crate::flow::{as_owner, combinations, open};
use crate::model::{
    Catalog, Column, Config, FiledColumn, FiledParent, FiledTable, Origin, Table, Type, ValueKind, to_text,
};
use crate::sql::Sql;

/// Describes the tables of the entities that are meant, and of their neighbours.
pub fn describe(entity: Option<&str>) -> Result<Vec<FiledTable>> {
    let mut all = Vec::new();
    for (owner, names) in catalog::by_owner(entity)? {
        let first = all.len();
        as_owner(owner, || {
            let (config, catalog) = (catalog::load(owner)?, open::look_without_sources(&names)?);
            let mut defaults = constant_defaults(&catalog)?;
            for table in &catalog.tables {
                let defaults = defaults.remove(&table.index).unwrap_or_default();
                let described = describe_table((&config, &catalog), table, &defaults, first)?;
                all.push(FiledTable { is_asked: names.contains(&table.config.entity), ..described });
            }
            Ok(())
        })?;
    }
    Ok(all)
}

/// The text of a column's default and whether that is constant, by the column's place.
type Defaults = HashMap<usize, (Option<String>, bool)>;

/// `config` still has the sources that `catalog` lacks. `first` is the place that the catalog's first table will have.
fn describe_table(
    (config, catalog): (&Config, &Catalog),
    table: &Table,
    defaults: &Defaults,
    first: usize,
) -> Result<FiledTable> {
    let (entity, relation) = (catalog.entity_of(table), &table.relation);
    let stored = config.all_of(table.oid()).find(|it| it.entity == entity.name()).unwrap_or(&table.config);
    let origin = Origin::default().over(config.entity(entity.name()).unwrap_or(&entity.config));
    let is_shared = config.all_of(table.oid()).count() > 1;
    let column = |(place, column): (usize, &Column)| {
        let (default, is_stamp) = (defaults.get(&place), table.config.options.stamps.contains(&column.name));
        let is_ours = column.generated || table.ignores(&column.name);
        let mut inner = &column.ty;
        while inner.category != 'C' && !inner.parts.is_empty() {
            inner = &inner.parts[0].1;
        }
        let mentions = table.embedded.iter().filter(|it| it.column == place).filter_map(|it| it.id_table);
        FiledColumn {
            name: column.name.clone(),
            ty: column.ty.short_name.clone() + &column.ty.fields(),
            bare_type: column.ty.bare.as_str().to_owned(),
            kind: kind(inner),
            has_parts: !column.ty.parts.is_empty(),
            is_array: column.ty.category == 'A',
            not_null: column.not_null,
            holds_large_objects: column.holds_large_objects(),
            is_given: !is_ours || table.is_essential(place) || table.is_read_by_a_condition(place),
            is_stamp: is_stamp && !table.is_essential(place) && !table.is_read_by_a_condition(place),
            references: table.translated.get(&place).copied().flatten().map(|it| first + it),
            mentions: mentions.map(|it| first + it).unique().collect(),
            is_optional: default.is_some() || !(column.has_default || column.is_identity || column.not_null),
            default: default.and_then(|it| it.0.clone()),
            default_varies: default.is_some_and(|it| !it.1),
        }
    };
    Ok(FiledTable {
        entity: entity.name().to_owned(),
        is_asked: false,
        name: relation.name.clone(),
        shown: relation.shown.clone(),
        source_names: origin.names(&relation.name, stored.options.source_table.as_deref())?,
        heirs_apart: relation.heirs_apart,
        refusal: combinations::unfit_for_a_bundle(entity)
            .or(is_shared.then_some("It shares a table with another entity."))
            .map(str::to_owned),
        is_mapped: !stored.options.mappings.is_empty()
            || stored.options.source_filter.is_some()
            || stored.view.is_some(),
        // A subquery reads this database. The compare applies such a filter to the rows of the files.
        filter: table.filter().map(|it| it.as_str().to_owned()).filter(|it| !it.contains("SELECT")),
        is_filtered: table.is_filtered(),
        parent: table.parent_join.as_ref().map(|join| FiledParent {
            table: first + join.parent.index,
            columns: join.columns.clone(),
            parent_columns: join.parent_columns.clone(),
            is_link_table: table.has_link_table(),
        }),
        key: table.shown_key().to_vec(),
        local_id: table.local_id,
        columns: table.columns().iter().enumerate().map(column).collect(),
    })
}

fn kind(ty: &Type) -> ValueKind {
    match ty.bare.as_str() {
        _ if ty.is_integer() => ValueKind::Integer,
        "numeric" | "real" | "double precision" | "money" => ValueKind::Number,
        "boolean" => ValueKind::Boolean,
        "date" => ValueKind::Date,
        "timestamp without time zone" => ValueKind::Timestamp,
        "timestamp with time zone" => ValueKind::Instant,
        "json" | "jsonb" => ValueKind::Json,
        _ if ty.category == 'S' => ValueKind::Text,
        _ => ValueKind::Other,
    }
}

/// The defaults that are the same each time, by the table's index. Any other would make a row differ at every compare.
///
/// A column that is only written in an insert may also have a default such as `now()`. A stamp gets a first value even
/// without a default, since a dump leaves it out.
fn constant_defaults(catalog: &Catalog) -> Result<HashMap<usize, Defaults>> {
    let declared: Vec<(i64, i64, String, bool)> = sql!(
        "SELECT adrelid::int8, adnum::int8, pg_get_expr(adbin, adrelid), (kinds = 'i' AND adbin::text !~ 'SQLVALUEFUNCTION')::int
         FROM pg_attrdef, LATERAL (
             SELECT coalesce(max(provolatile::text), 'i') FROM regexp_matches(adbin::text, 'funcid ([0-9]+)', 'g') m
             JOIN pg_proc p ON p.oid = m[1]::oid) v(kinds)
         WHERE adrelid = ANY ({tables}::oid[]) AND kinds <> 'v'",
        tables = Sql::ints(catalog.tables.iter().map(|table| table.oid()))
    )
    .tuples()?;
    let declared: HashMap<_, _> = declared.into_iter().map(|it| ((it.0, it.1), (it.2, it.3))).collect();
    let mut values = Vec::new();
    for table in &catalog.tables {
        for (place, column) in table.columns().iter().enumerate().filter(|(_, it)| !it.generated) {
            let default = declared.get(&(table.oid().into(), column.number.into()));
            let value = match default.filter(|(_, is_constant)| *is_constant || table.is_insert_only(place)) {
                Some((expression, _)) => Some(Sql::from_server(expression.clone())),
                None if table.config.options.stamps.contains(&column.name) => {
                    column.later_stamp().map(|first| {
                        sql!(
                            "SELECT {first} FROM (SELECT NULL::{ty}) t({name})",
                            first,
                            ty = column.ty.name,
                            name = Sql::name(&column.name)
                        )
                    })
                }
                None => None,
            };
            values.extend(value.map(|value| {
                let is_constant = default.is_some_and(|it| it.1);
                sql!(
                    "({table}, {place}, {text}, {is_constant})",
                    table = table.index,
                    place,
                    is_constant,
                    text = to_text(&column.cast(&value), &column.ty)
                )
            }));
        }
    }
    let mut all = HashMap::<_, Defaults>::new();
    if !values.is_empty() {
        sql!(
            "SELECT a::int8, b::int8, c::text, d::int FROM (VALUES {values}) v(a, b, c, d)",
            values = Sql::list(values)
        )
        .each(|row| {
            let (table, place, text, is_constant) = row.read()?;
            all.entry(table).or_default().insert(place, (text, is_constant));
            Ok(())
        })?;
    }
    Ok(all)
}
