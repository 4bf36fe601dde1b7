//! Which features go together. A combination that does not is refused, with the reason, when either feature is set up.

use crate::catalog;
use crate::error::{Code, Error, Result};
use crate::flow::hooks;
use crate::model::{Catalog, Config, Entity, EntityConfig, Relation, Table, TableOptions};
use crate::words::{Target, Word};

/// Refuses the changed set-up of these entities if its parts do not go together.
pub fn admit(catalog: &Catalog, names: &[String]) -> Result<()> {
    let entities: Vec<_> = names.iter().filter_map(|name| catalog.entity(name)).collect();
    for table in entities.iter().flat_map(|entity| &entity.tables) {
        fills(table)?;
        condensed(table)?;
    }
    hooks::features().try_for_each(|feature| feature.admit(&entities))
}

/// Refuses a condensed table in which an update could change the primary key. The next tier would not notice a row that
/// gets another key.
pub fn condensed(table: &Table) -> Result<()> {
    let is_updated = |name: &&String| {
        table
            .relation
            .position(name)
            .is_some_and(|place| !table.key.contains(&place) && table.local_id != Some(place))
            && !table.ignores(name)
            && !table.config.options.insert_only.contains(name)
    };
    match table
        .relation
        .keys
        .iter()
        .take(1)
        .flatten()
        .find(is_updated)
        .filter(|_| table.config.options.target == Target::Condensed)
    {
        None => Ok(()),
        Some(name) => Err(no_target(
            &table.relation,
            Target::Condensed,
            &format!("An update could change \"{name}\", which is in its primary key."),
        )
        .hint("List that in key, insert_only or ignore, or make it the local_id.")),
    }
}

/// Refuses a `fill` for a column that is generated, or by which rows are matched. A compare must know the values by
/// which it matches rows.
fn fills(table: &Table) -> Result<()> {
    let is_unfit = |&column: &usize| table.is_essential(column) || table.columns()[column].generated;
    let Some(column) = table.fills().into_iter().find(is_unfit) else { return Ok(()) };
    let name = &table.columns()[column].name;
    Err(Error::invalid(format!("column \"{name}\" of table {} cannot be filled", table.shown()))
        .detail("It is generated, or rows are matched by it.")
        .hint("If it is an id that this side hands out, pass it as local_id too. Otherwise set another key."))
}

pub fn no_target(table: &Relation, target: Target, why: &str) -> Error {
    Error::unready(format!("table {} cannot be a {} target", table.shown, target.word())).detail(why)
}

/// Refuses targets that do not go with the entity. It must run before the tables are resolved, since resolving needs
/// their keys.
pub fn targets(config: &Config, entity: &str) -> Result<()> {
    let tables: Vec<_> = config.tables.iter().filter(|table| table.entity == entity).collect();
    let is_scoped = config.entity(entity).is_some_and(|entity| !entity.scope.is_empty());
    for table in tables.iter().filter(|table| table.options.target != Target::Copy) {
        let relation = catalog::describe_one(table.table_name)?;
        let TableOptions { mappings, filter, source_filter, local_id, key, .. } = &table.options;
        let is_plain = mappings.is_empty()
            && [filter, source_filter, local_id].iter().all(|part| part.is_none())
            && table.view.is_none()
            && key.is_empty();
        let (why, hint) = match table.options.target {
            Target::History if tables.len() > 1 => (
                "Its entity has other tables.",
                "Register each as an entity of its own, with children => '{}'.",
            ),
            Target::History if !is_plain || is_scoped || !table.options.inserts => (
                "A history takes no key, filter, mapping, scope, local id or view, and must insert.",
                "Keep a plain history, and add a view over that.",
            ),
            Target::Condensed if key.is_empty() && relation.keys.is_empty() => {
                ("It has no key.", "Give it one.")
            }
            _ => continue,
        };
        return Err(no_target(&relation, table.options.target, why).hint(hint));
    }
    Ok(())
}

/// Refuses an entity that cannot go into a release. An instance must be known by a key that means the same in both
/// databases, and consist of nothing but its rows.
pub fn release(entity: &Entity) -> Result<()> {
    let main = entity.main();
    let why = match () {
        () if main.key.is_empty() => "Its main table has no key.",
        () if main.shown_key().iter().any(|column| main.translated.contains_key(column)) => {
            "Its key references a local id."
        }
        () if let Some(why) = unfit_for_a_bundle(entity) => why,
        () => return Ok(()),
    };
    Err(Error::unsupported(format!("entity \"{}\" cannot be part of a release", entity.name()))
        .detail(why)
        .hint("Compare it with its source instead."))
}

/// Fails if a table would need fewer approvals than it does, unless the owner of syncunit's tables asks for that. Otherwise
/// whoever applies could turn them off, or register the table anew without them.
pub fn keep_approvals(old: &Config, new: &Config) -> Result<()> {
    let needed = |config: &Config, table| {
        let entities = config.all_of(table).filter_map(|table| config.entity(&table.entity));
        entities.map(|entity| entity.approvals).min().unwrap_or(0)
    };
    let mut guarded = old.entities.iter().filter(|entity| entity.approvals > 0);
    let is_lowered = |entity: &&EntityConfig| {
        let mut tables = old.tables.iter().filter(|table| table.entity == entity.entity);
        new.entity(&entity.entity).is_none_or(|now| now.approvals < entity.approvals)
            || tables.any(|table| needed(new, table.table_name) < needed(old, table.table_name))
    };
    let Some(entity) = guarded.find(is_lowered) else { return Ok(()) };
    let keeper = sql!(
        "SELECT nspowner::regrole::text FROM pg_namespace WHERE nspname = 'syncunit' AND NOT pg_has_role(session_user, nspowner, 'MEMBER')"
    );
    keeper.first_text()?.map_or(Ok(()), |keeper| {
        let message = format!(
            "permission denied to lower the approvals for the tables of entity \"{}\"",
            entity.entity
        );
        Err(Error::new(Code::InsufficientPrivilege, message)
            .hint(format!("Keep its approvals and its tables, or ask {keeper}, who owns the extension.")))
    })
}

pub fn folder(entity: &Entity) -> Result<()> {
    unfit_for_a_bundle(entity).map_or(Ok(()), |why| {
        Err(Error::unsupported(format!("entity \"{}\" cannot be kept as files", entity.name()))
            .detail(why)
            .hint("Compare it with a database instead."))
    })
}

/// Why the entity's rows alone, as a release or a folder has them, would not do as its source.
pub fn unfit_for_a_bundle(entity: &Entity) -> Option<&'static str> {
    let any = |is_so: fn(&Table) -> bool| entity.tables.iter().any(|table| is_so(table));
    match () {
        () if !entity.config.scope.is_empty() => Some("It has a scope."),
        () if any(|it| it.config.options.target != Target::Copy || it.appends()) => {
            Some("It is not a plain copy.")
        }
        () if any(|it| !it.config.options.files.is_empty()) => {
            Some("It points to files, which bundles do not carry.")
        }
        () => None,
    }
}
