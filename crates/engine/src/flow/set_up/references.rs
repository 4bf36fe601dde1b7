//! Declares references that have no constraint.

use crate::error::{Code, Error, Result};
use crate::flow::{as_owner, open};
use crate::model::{Config, Embedding, ReferenceConfig, Relation, Type};
use crate::seam::{RoleOid, TableOid};
use crate::session::expression::{ExpressionKind, Over, normalize};
use crate::session::types::can_cast;
use crate::sql::Sql;
use crate::{catalog, session};

/// A reference as its user spells it. What is not set is empty.
#[derive(Default)]
pub struct Typed {
    pub from_table: TableOid,
    pub from_columns: Vec<String>,
    pub to_table: TableOid,
    pub to_columns: Vec<String>,
    pub condition: String,
    pub path: String,
    pub pattern: String,
}

impl Typed {
    pub fn spelled(self, must_exist: bool) -> Result<ReferenceConfig> {
        let Self { from_table, from_columns, to_table, to_columns, condition, path, pattern } = self;
        let (from, to) = (catalog::describe_one(from_table)?, catalog::describe_one(to_table)?);
        let columns = |table: &Relation, typed: Vec<String>| match table.spelled(&typed) {
            // A reference outlives its dropped column.
            Err(_) if !must_exist => Ok(typed),
            spelled => spelled,
        };
        let (from_columns, to_columns) = (columns(&from, from_columns)?, columns(&to, to_columns)?);
        let is_array = |table: &Relation, names: &[String]| {
            names
                .first()
                .and_then(|name| table.position(name))
                .is_some_and(|it| table.columns[it].ty.category == 'A')
        };
        let read = |text: &str| {
            normalize(Over::Table(from_table), text, ExpressionKind::Filter).map_err(|error| {
                error
                    .during(format!("invalid condition for a reference from {}", from.shown))
                    .or_hint("Pass one condition over its columns, as it would follow WHERE.")
            })
        };
        Ok(ReferenceConfig {
            owner: reference_owner(from_table, to_table)?,
            in_array: is_array(&from, &from_columns)
                && !is_array(&to, &to_columns)
                && path.is_empty()
                && pattern.is_empty(),
            condition: if condition.trim().is_empty() { String::new() } else { read(&condition)? },
            is_translated: false,
            from_table,
            from_columns,
            to_table,
            to_columns,
            path,
            pattern,
        })
    }
}

pub fn add_reference(typed: Typed) -> Result<()> {
    add(typed.spelled(true)?)
}

/// Declares a reference. `to_columns` defaults to the referenced table's key.
pub fn add(mut reference: ReferenceConfig) -> Result<()> {
    let (from, to) =
        (catalog::describe_one(reference.from_table)?, catalog::describe_one(reference.to_table)?);
    edit_references(&reference.clone(), |config| {
        let declared = config.all_of(to.oid).map(|table| &table.options.key).filter(|key| !key.is_empty());
        let keys: Vec<_> = declared.chain(&to.keys).collect();
        let local_id = config
            .all_of(to.oid)
            .find_map(|table| table.options.local_id.clone())
            .filter(|_| reference.from_columns.len() == 1);
        let holds_numbers =
            |name: &String| from.position(name).is_some_and(|it| from.columns[it].ty.category == 'N');
        if let Some(id) = local_id.filter(|_| {
            reference.to_columns.is_empty()
                && (!reference.is_plain() || holds_numbers(&reference.from_columns[0]))
        }) {
            reference.to_columns = vec![id];
        }
        if reference.to_columns.is_empty() {
            reference.to_columns = keys.first().map(|key| (*key).clone()).unwrap_or_default();
        }
        check_reference(&reference, &from, &to, &keys)?;
        put(config, reference);
        Ok(())
    })
}

/// Adds a reference to the configuration. It replaces a reference from the same columns that has the same condition,
/// path and pattern, or that has none of them.
pub fn put(config: &mut Config, reference: ReferenceConfig) {
    let is_replaced = |other: &ReferenceConfig| [reference.details(), [""; 3]].contains(&other.details());
    config.references.retain(|other| !(same_start(other, &reference) && is_replaced(other)));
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
        Err(Error::new(Code::InvalidForeignKey, message).detail(detail).hint(hint))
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
    let embedding = reference.embedding()?;
    let is_spread = !matches!(embedding, Embedding::Whole);
    if is_spread && (users.len() > 1 || !(reference.path.is_empty() || reference.pattern.is_empty())) {
        return invalid(
            "Ids in an array, in JSON or in text take one column, and a path or a pattern.".to_owned(),
            "Declare each by itself.",
        );
    }
    for (user, target) in
        users.into_iter().map(|i| &from.columns[i]).zip(targets.into_iter().map(|i| &to.columns[i]))
    {
        let (is_text, is_json) = (user.ty.category == 'S', user.ty.short_name.starts_with("json"));
        let is_like = |ty: &Type| ty.category == target.ty.category && can_cast(ty.oid, target.ty.oid);
        let is_id = target.ty.is_integer() || target.ty.category == 'S' || target.ty.short_name == "uuid";
        let (fits, hint) = match embedding {
            Embedding::Whole => (
                is_like(&user.ty) || (is_text && is_id),
                "Pair columns of like types. For ids in JSON pass a path.",
            ),
            Embedding::Array => (
                is_id && user.ty.parts.iter().all(|(_, ty)| is_like(ty) || ty.category == 'S'),
                "Pair an array with a column of its elements' type.",
            ),
            Embedding::Path(_) => (
                is_id && (is_json || is_text),
                "A path finds integers, uuids or texts in json, jsonb or text.",
            ),
            Embedding::Pattern(_) => (
                is_id && (is_json || is_text),
                "A pattern finds integers, uuids or texts in text, json or jsonb.",
            ),
        };
        if !fits {
            let (a, b) = (user.ty.name.as_str(), target.ty.name.as_str());
            return invalid(
                format!("Column \"{}\" is {a}, and \"{}\" is {b}.", user.name, target.name),
                hint,
            );
        }
    }
    // PostgreSQL reads the path or the pattern.
    embedding.ids_in(&sql!("'{}'::text")).run().map_err(|error| {
        error
            .during(format!("invalid path or pattern for a reference from {}", from.shown))
            .or_hint("Pass a jsonpath such as '$.items[*].id', or a regular expression such as 'id=(\\d+)'.")
    })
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
                Code::UndefinedObject,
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
fn reference_owner(from_table: TableOid, to_table: TableOid) -> Result<RoleOid> {
    let owners = catalog::owner_of_table(&[from_table, to_table])?;
    let mut owners = [to_table, from_table].into_iter().filter_map(|table| owners.get(&table).copied());
    Ok(owners.find(|&owner| session::is_member(owner)).unwrap_or_else(session::current_role))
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
