//! Reads the constraints that concern the entities' tables.

use std::collections::HashMap;
use std::rc::Rc;

use super::Relations;
use crate::error::Result;
use crate::model::{Column, Projection, Reference, ReferenceConfig, Relation, Table, Unique};
use crate::sql::Sql;

type Tables = HashMap<u32, Vec<Rc<Table>>>;

fn locate(projection: &mut Projection, tables: &Tables) {
    projection.tables = tables.get(&projection.root).into_iter().flatten().map(|table| table.index).collect();
}

pub fn references(
    tables: &Tables,
    declared: &[ReferenceConfig],
    relations: &Relations,
) -> Result<Vec<Reference>> {
    let query = sql!(include_str!("references.sql"), tables = Sql::ints(tables.keys().copied()));
    let mut references: Vec<Reference> = query.catalog_rows()?;
    for config in
        declared.iter().filter(|r| tables.contains_key(&r.from_table) || tables.contains_key(&r.to_table))
    {
        let reference = declare(config, &relations[&config.from_table], &relations[&config.to_table]);
        references.push(reference.map_err(|error| {
            error.hint("A declared reference uses it. See syncunit.reference and syncunit_remove_reference.")
        })?);
    }
    for reference in &mut references {
        locate(&mut reference.from, tables);
        locate(&mut reference.to, tables);
    }
    Ok(references)
}

/// It is looked up with the entity owner's own rights: anyone can declare one on any table.
fn declare(config: &ReferenceConfig, from: &Relation, to: &Relation) -> Result<Reference> {
    let targets: Vec<_> = to.positions(&config.to_columns)?.into_iter().map(|i| &to.columns[i]).collect();
    let users: Vec<_> = from.positions(&config.from_columns)?.into_iter().map(|i| &from.columns[i]).collect();
    let value = |(column, target): (&&Column, &&Column)| {
        let ty = if column.ty.is_integer() && target.ty.is_integer() { &column.ty } else { &target.ty };
        sql!("{name}::{ty}", name = Sql::name(&column.name), ty = ty.bare)
    };
    let projection = |relation: &Relation, columns: &[&Column]| Projection {
        root: relation.oid,
        tables: Vec::new(),
        from: relation.own_rows(),
        shown: relation.shown.clone(),
        reader: None,
        columns: columns.iter().map(|column| column.name.clone()).collect(),
        values: columns.iter().zip(&targets).map(value).collect(),
        collations: targets.iter().map(|target| target.collate.clone()).collect(),
        condition: None,
        nulls_count: false,
    };
    let indexed = sql!(
        "SELECT FROM pg_index WHERE indrelid = {table}::oid AND indisvalid AND indkey[0] = ANY ({numbers})",
        table = from.oid,
        numbers = Sql::ints(users.iter().map(|column| column.number))
    );
    Ok(Reference {
        name: format!("{}({})", from.name.name, config.from_columns.join(", ")),
        from: projection(from, &users),
        to: projection(to, &targets),
        operators: targets.iter().map(|target| target.ty.equals.clone()).collect(),
        on_delete: 'a',
        on_update: 'a',
        indexed: indexed.exists()?,
        declared: true,
    })
}

pub fn uniques(tables: &Tables) -> Result<Vec<Unique>> {
    let query = sql!(include_str!("uniques.sql"), tables = Sql::ints(tables.keys().copied()));
    let mut uniques: Vec<Unique> = query.catalog_rows()?;
    uniques.iter_mut().for_each(|unique| locate(&mut unique.on, tables));
    // A key is unique by declaration. Without this, a row outside the filter could get a twin.
    let mut declared: Vec<_> = tables
        .values()
        .flatten()
        .filter(|t| !t.key.is_empty() && !t.key_enforced && t.is_filtered())
        .collect();
    declared.sort_by_key(|table| table.index);
    uniques.extend(declared.into_iter().map(|table| declared_key(table)));
    Ok(uniques)
}

fn declared_key(table: &Table) -> Unique {
    let columns: Vec<_> = table.key.iter().map(|&column| &table.columns()[column]).collect();
    let on = Projection {
        root: table.oid(),
        tables: vec![table.index],
        from: table.relation.own_rows(),
        shown: table.shown().to_owned(),
        reader: None,
        columns: table.config.key.clone(),
        values: columns.iter().map(|column| column.value()).collect(),
        collations: columns.iter().map(|column| column.collate.clone()).collect(),
        condition: None,
        nulls_count: columns.iter().any(|column| !column.not_null),
    };
    Unique {
        name: "the declared key".to_owned(),
        on,
        operators: columns.iter().map(|column| column.ty.equals.clone()).collect(),
        shown_values: table.config.key.join(", "),
        range: None,
        deferrable: true,
        plain: true,
    }
}
