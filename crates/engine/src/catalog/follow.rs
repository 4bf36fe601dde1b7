//! Brings the configuration up to date with tables that were altered or dropped since the last call.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Relations;
use crate::error::{Code, Error, Result};
use crate::model::{Config, KnownColumn, Relation, TableConfig};
use crate::seam::TableOid;
use crate::session::expression::{ExpressionKind, follow_renames};
use crate::session::subtransaction;
use crate::sql::Sql;

/// Detaches the set-up of tables that were dropped before a dump. Such a table is restored as its bare OID, which may
/// be another table's by now, so it gets an OID that no table has.
pub fn disown_strangers(config: &mut Config) -> Result<()> {
    let restored = config
        .tables
        .iter()
        .filter(|t| t.storage.known_oid == t.table_name.0 && !config.numbers.contains_key(&t.table_name));
    let restored: Vec<_> = restored.collect();
    if restored.is_empty() {
        return Ok(());
    }
    let strangers = sql!(
        "SELECT t.id FROM unnest({ids}, {oids}, {names}) t(id, oid, name) JOIN pg_class c ON c.oid = t.oid::oid
         WHERE parse_ident(c.relnamespace::regnamespace::text) || c.relname::text <> parse_ident(t.name)",
        ids = Sql::ints(restored.iter().map(|table| table.table_id)),
        oids = Sql::ints(restored.iter().map(|table| table.table_name)),
        names = Sql::texts(restored.iter().map(|table| &table.storage.known_as))
    ).column_of_ints()?;
    for table in config
        .tables
        .iter()
        .filter(|table| strangers.contains(&table.table_id.into()))
        .cloned()
        .collect::<Vec<_>>()
    {
        let (stranger, none) = (table.table_name, TableOid(u32::MAX - table.table_id as u32));
        let own = config.tables.iter_mut().filter(|other| other.entity == table.entity);
        let own = own.flat_map(|table| table.parent.iter_mut().chain([&mut table.table_name]));
        let main = config
            .entities
            .iter_mut()
            .filter(|other| other.entity == table.entity)
            .map(|entity| &mut entity.main_table);
        own.chain(main).filter(|oid| **oid == stranger).for_each(|oid| *oid = none);
    }
    Ok(())
}

/// Moves the set-up of a dropped table to a new table of the same name. A migration often drops a table and creates it
/// again.
pub fn adopt_recreated(config: &mut Config) -> Result<()> {
    let registered: HashSet<_> = config.tables.iter().map(|table| table.table_name).collect();
    let mut successors: HashMap<TableOid, TableOid> = sql!( "SELECT t.oid, c.oid::int8
         FROM unnest({oids}, {names}) t(oid, name)
         JOIN pg_namespace n ON n.nspname = (parse_ident(t.name))[1]
         JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = (parse_ident(t.name))[2] AND c.relkind IN ('r', 'p')
         WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = t.oid::oid)",
        oids = Sql::ints(config.tables.iter().map(|table| table.table_name)),
        names = Sql::texts(config.tables.iter().map(|table| &table.storage.known_as))
    )
    .tuples()?;
    successors.retain(|_, new| !registered.contains(new));
    let replace = |oid: &mut TableOid| *oid = successors.get(oid).copied().unwrap_or(*oid);
    config.entities.iter_mut().for_each(|entity| replace(&mut entity.main_table));
    for table in &mut config.tables {
        replace(&mut table.table_name);
        table.parent.iter_mut().for_each(replace);
    }
    for reference in &mut config.references {
        replace(&mut reference.from_table);
        replace(&mut reference.to_table);
    }
    Ok(())
}

/// Follows the tables in `watched`, of which `relations` has those that still exist. Returns what
/// the user should hear of.
pub fn follow(config: &mut Config, watched: &[TableOid], relations: &Relations) -> Result<Vec<Error>> {
    let mut warnings = Vec::new();
    for oid in watched {
        match relations.get(oid) {
            Some(relation) => {
                warnings.extend(left_behind(config, relation)?);
                follow_columns(config, relation)?
            }
            None => warnings.extend(std::iter::from_fn(|| forget(config, *oid))),
        }
    }
    let tables = config.tables.iter().map(|table| table.table_name);
    let used: HashSet<_> =
        tables.chain(config.references.iter().flat_map(|r| [r.from_table, r.to_table])).collect();
    config.numbers.retain(|table, _| used.contains(table));
    Ok(warnings)
}

/// The error for a call that is left with nothing to work on. An empty result would read as "in sync".
pub fn main_table_dropped(entity: &str) -> Error {
    Error::new(Code::UndefinedTable, format!("the main table of entity \"{entity}\" was dropped"))
        .hint("Remove the entity with syncunit_remove_entity.")
}

/// A warning if a registered table was renamed, and a table that is in no entity now has its old name. A migration may
/// do that, and nothing says which of the two is meant.
fn left_behind(config: &Config, relation: &Relation) -> Result<Option<Error>> {
    let is_renamed =
        |table: &&TableConfig| !["", relation.name.sql().as_str()].contains(&table.storage.known_as.as_str());
    let Some(table) = config.table(relation.oid).filter(is_renamed) else { return Ok(None) };
    let successor = sql!(
        "SELECT c.oid::int8 FROM parse_ident({name}) name
         JOIN pg_namespace n ON n.nspname = name[1]
         JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = name[2] AND c.relkind IN ('r', 'p')",
        name = Sql::text(&table.storage.known_as)
    );
    Ok(successor.first()?.filter(|&oid| config.table(oid).is_none()).map(|_| {
        Error::warning(format!(
            "entity \"{}\" follows its table to the name {}",
            table.entity, relation.shown
        ))
        .detail(format!("The table that is now called {} is in no entity.", table.storage.known_as))
        .hint("If that one is meant, remove the entity and register it again.")
    }))
}

fn forget(config: &mut Config, dropped: TableOid) -> Option<Error> {
    config.references.retain(|reference| reference.from_table != dropped && reference.to_table != dropped);
    let table = config.table(dropped)?.clone();
    let lost: Vec<_> = config
        .remove_family(&table.entity, dropped)
        .into_iter()
        .map(|table| table.storage.known_as)
        .collect();
    let message = match table.parent {
        None => format!("entity \"{}\" is removed, since its main table was dropped", table.entity),
        Some(_) => {
            format!("entity \"{}\" lost table {}, which was dropped", table.entity, table.storage.known_as)
        }
    };
    Some(Error::warning(message).detail(format!("No longer compared: {}.", lost.join(", "))))
}

fn follow_columns(config: &mut Config, relation: &Relation) -> Result<()> {
    let now: BTreeMap<_, _> =
        relation.columns.iter().map(|column| (column.name.clone(), column.number)).collect();
    let before = config.numbers.insert(relation.oid, now).unwrap_or_default();
    let new_names: HashMap<_, _> =
        relation.columns.iter().map(|column| (column.number, &column.name)).collect();
    let renamed: HashMap<String, String> = before
        .iter()
        .filter_map(|(old, number)| Some((old.clone(), (*new_names.get(number)?).clone())))
        .filter(|(old, new)| old != new)
        .collect();
    if !renamed.is_empty() {
        rename(config, relation, &renamed)?;
    }
    for table in config.tables.iter_mut().filter(|table| table.table_name == relation.oid) {
        // A column that was dropped and added again holds other values.
        let was_dropped =
            |name: &String| before.get(name).is_some_and(|number| !new_names.contains_key(number));
        table.storage.columns.retain(|known| !was_dropped(&known.name));
        table.findings.compared.retain(|name| !was_dropped(name) || renamed.values().any(|new| new == name));
        for known in &mut table.storage.columns {
            known.name = renamed.get(&known.name).unwrap_or(&known.name).clone();
        }
        line_up(table, relation);
    }
    Ok(())
}

fn rename(config: &mut Config, relation: &Relation, renamed: &HashMap<String, String>) -> Result<()> {
    let oid = relation.oid;
    let new_name = |name: &String| renamed.get(name).unwrap_or(name).clone();
    let in_list = |names: &mut Vec<String>| names.iter_mut().for_each(|name| *name = new_name(name));
    // A column that has taken over the old name of a renamed column gets a stand-in name, so that old expressions do
    // not mistake it for the renamed one.
    let old_name = |name: &String| match renamed.iter().find(|(_, new)| *new == name) {
        Some((old, _)) => old.clone(),
        None if renamed.contains_key(name) => format!("new {name}"),
        None => name.clone(),
    };
    let old_names: Vec<_> = relation.columns.iter().map(|column| old_name(&column.name)).collect();
    // An expression that has lost a column stays as it is, and fails by name where it is used.
    let in_expression = |old: &mut String, purpose| -> Result<()> {
        if !old.is_empty()
            && let Ok(new) = subtransaction(|| follow_renames(oid, old, &old_names, purpose))?
        {
            *old = new;
        }
        Ok(())
    };
    for table in &mut config.tables {
        if table.table_name == oid {
            [
                &mut table.link,
                &mut table.options.key,
                &mut table.options.ignore,
                &mut table.options.insert_only,
                &mut table.options.stamps,
                &mut table.findings.owns,
                &mut table.findings.translated,
                &mut table.findings.compared,
            ]
            .into_iter()
            .for_each(in_list);
            [&mut table.options.version_column, &mut table.options.local_id]
                .into_iter()
                .flatten()
                .for_each(|name| *name = new_name(name));
            let mappings =
                std::mem::take(&mut table.options.mappings).into_iter().map(|(name, mut mapping)| {
                    // The source's column keeps its name.
                    if renamed.contains_key(&name) {
                        mapping.expression.get_or_insert_with(|| Sql::name(&name).as_str().to_owned());
                    }
                    (new_name(&name), mapping)
                });
            table.options.mappings = mappings.collect();
            table.options.files =
                table.options.files.iter().map(|(name, option)| (new_name(name), *option)).collect();
            table.options.fill =
                table.options.fill.iter().map(|(name, text)| (new_name(name), text.clone())).collect();
            table.options.fill.values_mut().try_for_each(|text| in_expression(text, ExpressionKind::Fill))?;
            table
                .options
                .filter
                .iter_mut()
                .try_for_each(|text| in_expression(text, ExpressionKind::Filter))?;
        } else if table.parent == Some(oid) {
            in_list(&mut table.parent_columns);
        }
    }
    for entity in config.entities.iter_mut().filter(|entity| entity.main_table == oid) {
        entity.label.iter_mut().try_for_each(|text| in_expression(text, ExpressionKind::Label))?;
        entity.scope = entity.scope.iter().map(|(name, value)| (new_name(name), value.clone())).collect();
    }
    for reference in &mut config.references {
        if reference.from_table == oid {
            in_list(&mut reference.from_columns);
            in_expression(&mut reference.condition, ExpressionKind::Filter)?;
        }
        if reference.to_table == oid {
            in_list(&mut reference.to_columns);
        }
    }
    Ok(())
}

/// Puts the known columns in the table's order, and gives new ones an id.
fn line_up(table: &mut TableConfig, relation: &Relation) {
    let mut known: HashMap<_, _> =
        table.storage.columns.drain(..).map(|known| (known.name.clone(), known)).collect();
    for column in &relation.columns {
        table.storage.columns.push(known.remove(&column.name).unwrap_or_else(|| {
            table.storage.last_column_id += 1;
            KnownColumn {
                id: table.storage.last_column_id,
                name: column.name.clone(),
                delta_name: String::new(),
            }
        }));
    }
    table.options.version_column.take_if(|name| relation.position(name).is_none());
    table.options.insert_only.retain(|name| relation.position(name).is_some());
    table.options.stamps.retain(|name| relation.position(name).is_some());
    table.findings.compared.retain(|name| relation.position(name).is_some());
    table.options.fill.retain(|name, _| relation.position(name).is_some());
    table.options.files.retain(|name, _| relation.position(name).is_some());
    (table.storage.known_as, table.storage.known_oid) =
        (relation.name.sql().as_str().to_owned(), relation.oid.0);
}
