//! Declares references that have no constraint.

use crate::error::{Code, Error, Result};
use crate::flow::{as_owner, open};
use crate::model::{Config, ReferenceConfig, Relation};
use crate::pg::types::can_cast;
use crate::sql::Sql;
use crate::{catalog, pg};

/// A reference as its user spells it.
pub struct Typed {
    pub from_table: u32,
    pub from_columns: Vec<String>,
    pub to_table: u32,
    pub to_columns: Vec<String>,
}

impl Typed {
    fn spelled(self, must_exist: bool) -> Result<ReferenceConfig> {
        let Self { from_table, from_columns, to_table, to_columns } = self;
        let columns = |table: u32, typed: Vec<String>| match catalog::describe_one(table)?.spelled(&typed) {
            // A reference outlives its dropped column.
            Err(_) if !must_exist => Ok(typed),
            spelled => spelled,
        };
        Ok(ReferenceConfig {
            owner: reference_owner(from_table, to_table)?,
            from_table,
            from_columns: columns(from_table, from_columns)?,
            to_table,
            to_columns: columns(to_table, to_columns)?,
        })
    }
}

pub fn add_reference(typed: Typed) -> Result<()> {
    add(typed.spelled(true)?)
}

/// `to_columns` defaults to the table's key.
pub fn add(mut reference: ReferenceConfig) -> Result<()> {
    let (from, to) =
        (catalog::describe_one(reference.from_table)?, catalog::describe_one(reference.to_table)?);
    edit_references(&reference.clone(), |config| {
        let declared = config.all_of(to.oid).map(|table| &table.key).filter(|key| !key.is_empty());
        let keys: Vec<_> = declared.chain(&to.keys).collect();
        if reference.to_columns.is_empty() {
            reference.to_columns = keys.first().map(|key| (*key).clone()).unwrap_or_default();
        }
        check_reference(&reference, &from, &to, &keys)?;
        put(config, reference);
        Ok(())
    })
}

pub fn put(config: &mut Config, reference: ReferenceConfig) {
    config.references.retain(|other| !same_start(other, &reference));
    config.references.push(reference);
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
        if user.ty.category != target.ty.category || !can_cast(user.ty.oid, target.ty.oid) {
            let (a, b) = (user.ty.name.as_str(), target.ty.name.as_str());
            return invalid(
                format!("Column \"{}\" is {a}, and \"{}\" is {b}.", user.name, target.name),
                "Pair columns of like types.",
            );
        }
    }
    Ok(())
}

pub fn remove_reference(typed: Typed) -> Result<()> {
    let reference = &typed.spelled(false)?;
    edit_references(reference, |config| {
        let is_meant = |other: &mut ReferenceConfig| {
            same_start(other, reference)
                && (reference.to_columns.is_empty() || other.to_columns == reference.to_columns)
        };
        match config.references.extract_if(.., is_meant).count() {
            0 => Err(Error::new(
                Code::ERRCODE_UNDEFINED_OBJECT,
                format!(
                    "no such reference from {} to {} is declared",
                    catalog::describe_one(reference.from_table)?.shown,
                    catalog::describe_one(reference.to_table)?.shown
                ),
            )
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
