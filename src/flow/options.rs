//! Changes the options of what is registered.

use itertools::Itertools;

use super::register::{listed_children, set_children, validate};
use super::{as_owner, open};
use crate::catalog;
use crate::error::{Code, Error, Result};
use crate::model::{Config, ReferenceConfig, Relation, TablePair, Warnings};
use crate::pg;
use crate::pg::expression::{Purpose, can_cast, normalize};
use crate::source::Origin;
use crate::sql::Sql;

/// What is `None` stays as it is.
pub struct EntityOptions {
    pub origin: Origin,
    pub children: Option<Vec<u32>>,
    pub label: Option<String>,
    pub warnings: Option<Warnings>,
}

pub struct TableOptions {
    pub key: Option<Vec<String>>,
    pub ignore: Option<Vec<String>>,
    pub insert_only: Option<Vec<String>>,
    pub filter: Option<String>,
    pub deletes: Option<bool>,
    pub sequences: Option<bool>,
    pub source_table: Option<String>,
}

/// The owner of the one entity of this name, if the caller may change it.
pub(super) fn owner_of(name: &str) -> Result<u32> {
    let found = catalog::matching(Some(name), |_| true)?.into_iter().find(|found| found.entity == name);
    let found = found.ok_or_else(|| {
        Error::invalid(format!("\"{name}\" is not the name of one entity"))
            .hint("Call this once for each entity.")
    })?;
    catalog::require_member(found.owner, &format!("entity \"{name}\""))?;
    Ok(found.owner)
}

fn describe(table: u32) -> Result<std::rc::Rc<Relation>> {
    catalog::describe([table])?.remove(&table).ok_or_else(|| {
        Error::new(Code::ERRCODE_UNDEFINED_TABLE, format!("table with OID {table} does not exist"))
            .hint("Pass the table by name.")
    })
}

fn main_table(config: &mut Config, name: &str) -> Result<u32> {
    config.entity_mut(name).map(|entity| entity.main_table).ok_or_else(|| catalog::main_table_dropped(name))
}

/// A column's name as it stands, or an expression.
pub(super) fn label_expression(main: &Relation, label: Option<&str>) -> Result<Option<String>> {
    let Some(label) = label.filter(|label| !label.trim().is_empty()) else { return Ok(None) };
    let quoted = main.position(label).map(|_| Sql::name(label));
    normalize(main.oid, quoted.as_ref().map_or(label, Sql::as_str), Purpose::Label).map(Some).map_err(
        |error| {
            error
                .during(format!("invalid label for table {}", main.shown))
                .or_hint("Pass a column's name, or one expression over its columns.")
        },
    )
}

/// A name in `ignore` that no table has on either side is a slip of the pen.
pub(super) fn require_columns(pairs: &[TablePair], names: &[String]) -> Result<()> {
    let has = |pair: &TablePair, name: &String| {
        pair.table().relation.position(name).is_some() || pair.source_columns.contains(name)
    };
    match names.iter().find(|name| !pairs.is_empty() && !pairs.iter().any(|pair| has(pair, name))) {
        None => Ok(()),
        Some(name) => {
            let table = pairs[0].table().shown();
            let place = if pairs.len() == 1 {
                format!("table {table}")
            } else {
                format!("table {table} or the other tables")
            };
            Err(Error::new(
                Code::ERRCODE_UNDEFINED_COLUMN,
                format!("column \"{name}\" does not exist in {place}"),
            )
            .hint("Spell the names in ignore as the table has them, without quotes."))
        }
    }
}

pub fn set_entity(name: &str, options: &EntityOptions) -> Result<()> {
    let names = [name.to_owned()];
    as_owner(owner_of(name)?, || {
        let catalog = open::change(&names, |config| {
            let main = main_table(config, name)?;
            if let Some(listed) = &options.children {
                let children = listed_children(config, &catalog::foreign_keys(config)?, main, listed)?;
                set_children(config, name, &children);
            }
            let entity = config.entity_mut(name).expect("its main table was found");
            Origin { server: entity.source, schema: entity.source_schema } = options.origin.over(entity);
            if options.label.is_some() {
                entity.label = label_expression(&*describe(main)?, options.label.as_deref())?;
            }
            entity.warnings = options.warnings.unwrap_or(entity.warnings);
            Ok(names.to_vec())
        })?;
        let concerns_source =
            options.origin.server.is_some() || options.origin.schema.is_some() || options.children.is_some();
        if concerns_source { validate(&catalog, catalog.tables_of(&names), &[], false) } else { Ok(()) }
    })
}

pub fn set_table(name: &str, oid: u32, options: &TableOptions) -> Result<()> {
    let names = [name.to_owned()];
    as_owner(owner_of(name)?, || {
        let relation = describe(oid)?;
        let catalog = open::change(&names, |config| {
            let main = main_table(config, name)?;
            // A child that has another name at the source can be neither discovered nor listed.
            if config.table(oid).is_none() && options.source_table.is_some() {
                let listed = [config.family(main), vec![oid]].concat();
                let children = listed_children(config, &catalog::foreign_keys(config)?, main, &listed)?;
                set_children(config, name, &children);
            }
            let table = config.table_mut(oid).filter(|table| table.entity == name).ok_or_else(|| {
                Error::new(
                    Code::ERRCODE_UNDEFINED_TABLE,
                    format!("table {} is no part of entity \"{name}\"", relation.shown),
                )
                .hint("See syncunit.entity_table, or list it in syncunit_set_entity(children => ...).")
            })?;
            for (list, names) in
                [(&mut table.key, &options.key), (&mut table.insert_only, &options.insert_only)]
            {
                if let Some(names) = names {
                    relation.positions(names)?;
                    *list = names.iter().cloned().unique().collect();
                }
            }
            if let Some(filter) = &options.filter {
                let parsed =
                    (!filter.trim().is_empty()).then(|| normalize(oid, filter, Purpose::Filter)).transpose();
                table.filter = parsed.map_err(|error| {
                    error
                        .during(format!("invalid filter for table {}", relation.shown))
                        .or_hint("Pass one condition, as it would follow WHERE.")
                })?;
            }
            table.ignore = options.ignore.clone().unwrap_or(table.ignore.clone());
            table.deletes = options.deletes.unwrap_or(table.deletes);
            table.sequences = options.sequences.unwrap_or(table.sequences);
            table.source_table =
                options.source_table.clone().or(table.source_table.take()).filter(|name| !name.is_empty());
            Ok(names.to_vec())
        })?;
        // One table at a time, so that each of several broken ones can be mended.
        let table = catalog.tables.iter().filter(|table| table.oid() == oid);
        validate(&catalog, table, options.ignore.as_deref().unwrap_or_default(), options.key.is_some())
    })
}

/// `to_columns` defaults to the table's key.
pub fn add_reference(mut reference: ReferenceConfig) -> Result<()> {
    let (from, to) = (describe(reference.from_table)?, describe(reference.to_table)?);
    edit_references(&reference.clone(), |config| {
        let declared = config.table(to.oid).map(|table| &table.key).filter(|key| !key.is_empty());
        let keys: Vec<_> = declared.into_iter().chain(&to.keys).collect();
        if reference.to_columns.is_empty() {
            reference.to_columns = keys.first().map(|key| (*key).clone()).unwrap_or_default();
        }
        check_reference(&reference, &from, &to, &keys)?;
        config.references.retain(|other| !same_start(other, &reference));
        config.references.push(reference);
        Ok(())
    })
}

fn check_reference(
    reference: &ReferenceConfig,
    from: &Relation,
    to: &Relation,
    keys: &[&Vec<String>],
) -> Result<()> {
    let invalid = |detail: String, hint: &str| {
        let message = format!("invalid reference from {} to {}", from.shown, to.shown);
        Err(Error::new(Code::ERRCODE_INVALID_FOREIGN_KEY, message).detail(detail).hint(hint))
    };
    if let Some(odd) = [from, to]
        .into_iter()
        .find(|end| !matches!(end.kind, 'r' | 'p') || end.is_partition || end.is_temporary || !end.readable)
    {
        return invalid(
            format!("{} is not a permanent, whole table that you can read.", odd.shown),
            "Pass such tables.",
        );
    }
    let (users, targets) = (from.positions(&reference.from_columns)?, to.positions(&reference.to_columns)?);
    if users.is_empty() || users.len() != targets.len() {
        return invalid(
            format!("It has {} columns at one end and {} at the other.", users.len(), targets.len()),
            "Pass as many from_columns as to_columns.",
        );
    }
    let is_unique = sql!(
        "SELECT FROM pg_index WHERE indrelid = {table}::oid AND indisunique AND indpred IS NULL AND (indkey::int2[])[0:indnkeyatts - 1]::int8[] <@ {numbers}",
        table = to.oid,
        numbers = Sql::ints(targets.iter().map(|&column| to.columns[column].number))
    );
    if !keys.iter().any(|key| key.iter().all(|column| reference.to_columns.contains(column)))
        && !is_unique.exists()?
    {
        return invalid(
            format!("({}) is not unique.", reference.to_columns.join(", ")),
            "Reference the table's key, or columns with a unique index.",
        );
    }
    for (user, target) in
        users.into_iter().map(|i| &from.columns[i]).zip(targets.into_iter().map(|i| &to.columns[i]))
    {
        if !can_cast(user.ty.oid, target.ty.oid) {
            let (a, b) = (user.ty.name.as_str(), target.ty.name.as_str());
            return invalid(
                format!("Column \"{}\" is {a}, and \"{}\" is {b}.", user.name, target.name),
                "Pair columns of like types.",
            );
        }
    }
    Ok(())
}

pub fn remove_reference(reference: &ReferenceConfig) -> Result<()> {
    edit_references(reference, |config| {
        let is_meant = |other: &mut ReferenceConfig| {
            same_start(other, reference)
                && (reference.to_columns.is_empty() || other.to_columns == reference.to_columns)
        };
        match config.references.extract_if(.., is_meant).count() {
            0 => Err(Error::new(Code::ERRCODE_UNDEFINED_OBJECT, "no such reference is declared")
                .hint("See syncunit.reference.")),
            _ => Ok(()),
        }
    })
}

fn same_start(a: &ReferenceConfig, b: &ReferenceConfig) -> bool {
    (a.from_table, &a.from_columns, a.to_table) == (b.from_table, &b.from_columns, b.to_table)
}

/// A reference belongs to the owner of the entity that it protects, or else to whoever declares it.
pub fn reference_owner(from_table: u32, to_table: u32) -> Result<u32> {
    let owners = catalog::owner_of_table(&[from_table, to_table])?;
    let mut owners = [to_table, from_table].into_iter().filter_map(|table| owners.get(&table).copied());
    Ok(owners.find(|&owner| pg::is_member(owner)).unwrap_or_else(pg::current_role))
}

fn edit_references(reference: &ReferenceConfig, edit: impl FnOnce(&mut Config) -> Result<()>) -> Result<()> {
    as_owner(reference.owner, || {
        let ends = [reference.from_table, reference.to_table];
        let entities = |config: &Config| {
            ends.iter().filter_map(|&end| Some(config.table(end)?.entity.clone())).collect::<Vec<_>>()
        };
        let before = entities(&catalog::load(reference.owner)?);
        open::change(&before, |config| edit(config).map(|()| entities(config))).map(drop)
    })
}
