//! Reads the constraints that concern the entities' tables.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::Relations;
use crate::error::Result;
use crate::model::{
    Column, Embedding, Projection, Reference, ReferenceConfig, Relation, Table, Triggers, Unique, integer_in,
};
use crate::seam::TableOid;
use crate::sql::Sql;

type Tables = HashMap<TableOid, Vec<Rc<Table>>>;

fn locate(projection: &mut Projection, tables: &Tables) {
    projection.tables = tables.get(&projection.root).into_iter().flatten().map(|table| table.index).collect();
}

pub fn references(
    tables: &Tables,
    declared: &[ReferenceConfig],
    relations: &Relations,
) -> Result<Vec<Reference>> {
    let counted = tables.values().map(|all| &all[0].relation).filter(|relation| relation.counts_heirs());
    let roots: HashMap<_, _> = counted
        .flat_map(|root| root.heirs.iter().map(|heir| heir.oid).chain([root.oid]).map(move |oid| (oid, root)))
        .collect();
    let query = sql!(
        include_str!("references.sql"),
        tables = Sql::ints(tables.keys().chain(roots.keys()).copied()),
        is_extension = crate::session::is_extension()
    );
    let mut references: Vec<Reference> = query.catalog_rows()?;
    if !roots.is_empty() {
        references = through_parents(references, &roots);
    }
    for config in
        declared.iter().filter(|r| tables.contains_key(&r.from_table) || tables.contains_key(&r.to_table))
    {
        let mut reference = declare(config, &relations[&config.from_table], &relations[&config.to_table]);
        if let Ok(Reference { from, .. }) = &mut reference
            && tables.get(&from.root).is_some_and(|all| all[0].config.is_production)
        {
            // A cascade leaves the rows of inheriting tables alone, so it reads only the table's own rows, and the
            // others go on blocking.
            from.from = relations[&from.root].name.sql();
        }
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

/// Counts a foreign key of an inheriting table as a key of the table whose rows it holds. `roots` has that table for
/// each heir. The heirs of one table tend to have the same foreign key, and one copy of it is enough.
fn through_parents(
    mut references: Vec<Reference>,
    roots: &HashMap<TableOid, &Rc<Relation>>,
) -> Vec<Reference> {
    let is_heir = |end: &Projection| roots.get(&end.root).is_some_and(|root| root.oid != end.root);
    references.sort_by_key(|reference| is_heir(&reference.from) || is_heir(&reference.to));
    let mut seen = HashSet::new();
    references.retain_mut(|reference| {
        let was_of_heir = is_heir(&reference.from) || is_heir(&reference.to);
        let ends = [&mut reference.from, &mut reference.to].map(|end| {
            if let Some(root) = roots.get(&end.root) {
                (end.root, end.from, end.shown) = (root.oid, root.own_rows(), root.shown.clone());
            }
            end.rows().as_str().to_owned()
        });
        seen.insert((ends, reference.on_delete, reference.on_update)) || !was_of_heir
    });
    references
}

/// Makes the `Reference` for a declared reference. Its rows are looked up with the entity owner's own rights, since
/// anyone can declare a reference on any table.
fn declare(config: &ReferenceConfig, from: &Relation, to: &Relation) -> Result<Reference> {
    let targets: Vec<_> = to.positions(&config.to_columns)?.into_iter().map(|i| &to.columns[i]).collect();
    let users: Vec<_> = from.positions(&config.from_columns)?.into_iter().map(|i| &from.columns[i]).collect();
    let embedding = config.embedding()?;
    let spread = (!matches!(embedding, Embedding::Whole))
        .then(|| embedding.ids_in(&sql!("t.{name}::text", name = Sql::name(&users[0].name))));
    let value = |(column, target): (&&Column, &&Column)| {
        let ty = if column.ty.is_integer() && target.ty.is_integer() { &column.ty } else { &target.ty };
        sql!("{name}::{ty}", name = Sql::name(&column.name), ty = ty.bare)
    };
    let user = |(column, target): (&&Column, &&Column)| match column.ty.category {
        _ if spread.is_some() => id_in(&sql!(Projection::SPREAD), target),
        'S' => id_in(&sql!("{name}::text", name = Sql::name(&column.name)), target),
        _ => value((column, target)),
    };
    let projection = |relation: &Relation, columns: &[&Column], values: Vec<Sql>| Projection {
        root: relation.oid,
        tables: Vec::new(),
        from: relation.own_rows(),
        shown: relation.shown.clone(),
        reader: None,
        missing_right: None,
        columns: columns.iter().map(|column| column.name.clone()).collect(),
        values,
        collations: targets.iter().map(|target| target.collate.clone()).collect(),
        condition: None,
        spread: None,
        nulls_count: false,
    };
    let condition = (!config.condition.is_empty()).then(|| Sql::from_server(config.condition.clone()));
    let values = users.iter().zip(&targets).map(user).collect();
    let indexed = sql!(
        "SELECT FROM pg_index WHERE indrelid = {table}::oid AND indisvalid AND indkey[0] = ANY ({numbers})",
        table = from.oid,
        numbers = Sql::ints(users.iter().map(|column| column.number))
    );
    Ok(Reference {
        name: format!("{}({})", from.name.name, config.from_columns.join(", ")),
        indexed: spread.is_none() && indexed.exists()?,
        from: Projection { condition, spread, ..projection(from, &users, values) },
        to: projection(to, &targets, targets.iter().zip(&targets).map(value).collect()),
        operators: targets.iter().map(|target| target.ty.equals.clone()).collect(),
        on_delete: 'a',
        on_update: 'a',
        declared: true,
    })
}

/// The value of the column `target` that a text names. It is NULL for a text that cannot be a value of that type, as in
/// a row of another kind.
fn id_in(text: &Sql, target: &Column) -> Sql {
    match target.ty.short_name.as_str() {
        _ if target.ty.is_integer() => integer_in(text),
        "uuid" => sql!(
            "CASE WHEN {text} COLLATE \"C\" ~* '^[0-9a-f]{4}(-?[0-9a-f]{4}){7}$' THEN {text}::uuid END",
            text
        ),
        _ => sql!("{text}::{ty}", text, ty = target.ty.bare),
    }
}

pub fn uniques(tables: &Tables) -> Result<Vec<Unique>> {
    let query = sql!(include_str!("uniques.sql"), tables = Sql::ints(tables.keys().copied()));
    let mut uniques: Vec<Unique> = query.catalog_rows()?;
    for unique in &mut uniques {
        locate(&mut unique.on, tables);
        // A grant on a table says nothing of its partitions, so those are read through it.
        unique.on.from = tables[&unique.on.root][0].relation.own_rows();
    }
    // A declared key is checked like a unique constraint, even without an index. Otherwise a row outside the filter
    // could get a duplicate. A partial index on the key says that duplicates are allowed, as they are among rows that
    // were marked as deleted.
    let allows_twins = |table: &Table| {
        let mut partial = uniques.iter().filter(|it| it.on.root == table.oid() && it.on.condition.is_some());
        partial.any(|it| {
            table.names(table.shown_key()).iter().all(|&name| it.on.columns.iter().any(|it| it == name))
        })
    };
    // The merge notices duplicates only in the key that it compares by.
    let needs_check = |table: &Table| match table.has_two_keys() {
        true => {
            let key = table.names(&table.natural_key);
            !table.relation.keys.iter().any(|index| index.iter().all(|name| key.contains(&name.as_str())))
        }
        false => !table.key.is_empty() && !table.key_enforced && table.is_filtered(),
    };
    let mut declared: Vec<_> =
        tables.values().flatten().filter(|it| needs_check(it) && !allows_twins(it)).collect();
    declared.sort_by_key(|table| table.index);
    uniques.extend(declared.into_iter().map(|table| declared_key(table)));
    Ok(uniques)
}

pub fn triggers(tables: impl Iterator<Item = TableOid>) -> Result<HashMap<TableOid, Triggers>> {
    let all: Vec<Triggers> = sql!(include_str!("triggers.sql"), tables = Sql::ints(tables)).catalog_rows()?;
    Ok(all.into_iter().map(|triggers| (triggers.table, triggers)).collect())
}

fn declared_key(table: &Table) -> Unique {
    let columns: Vec<_> = table.shown_key().iter().map(|&column| &table.columns()[column]).collect();
    let on = Projection {
        root: table.oid(),
        tables: vec![table.index],
        from: table.relation.own_rows(),
        shown: table.shown().to_owned(),
        reader: None,
        missing_right: None,
        columns: columns.iter().map(|column| column.name.clone()).collect(),
        values: columns.iter().map(|column| column.value()).collect(),
        collations: columns.iter().map(|column| column.collate.clone()).collect(),
        // A natural key that is all NULL says nothing, and so duplicates no other.
        condition: table
            .has_two_keys()
            .then(|| sql!("num_nonnulls({key}) > 0", key = Sql::list(columns.iter().map(|it| it.value())))),
        spread: None,
        nulls_count: columns.iter().any(|column| !column.is_never_null),
    };
    Unique {
        name: "the declared key".to_owned(),
        on,
        operators: columns.iter().map(|column| column.ty.equals.clone()).collect(),
        shown_values: table.names(table.shown_key()).join(", "),
        range: None,
        deferrable: true,
        plain: true,
    }
}
