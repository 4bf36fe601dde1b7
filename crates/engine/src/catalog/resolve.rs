//! Joins the configuration with the tables as they are now.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;

use super::local_ids::LocalIds;
use super::{Relations, constraints, heirs};
use crate::error::{Code, Error, Result};
use crate::model::{
    Catalog, Config, Entity, EntityConfig, ParentJoin, Relation, Table, TableConfig, sync_column,
};
use crate::session::expression::Filter;
use crate::session::subtransaction;
use crate::sql::Sql;
use crate::words::{Miss, Target};

/// How much of the catalog a call needs.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    Tables,
    Constraints,
}

/// Builds the catalog of the `wanted` entities. `follow` must have brought the configuration up to date with
/// `relations`.
pub fn resolve(
    config: &Config,
    wanted: &HashSet<String>,
    relations: &Relations,
    depth: Depth,
) -> Result<Catalog> {
    let configs: HashMap<_, _> =
        config.tables.iter().map(|table| ((&table.entity, table.table_name), table)).collect();
    let entities = || config.entities.iter().filter(|entity| wanted.contains(&entity.entity));
    let members = entities().flat_map(|entity| {
        config.family(&entity.entity, entity.main_table).into_iter().map(move |oid| (entity, oid))
    });
    let members = members.map(|(entity, oid)| (entity, configs[&(&entity.entity, oid)])).collect_vec();
    let guests = config.tables.iter().filter(|table| !table.findings.owns.is_empty());
    let guests = guests.filter_map(|table| Some((config.entity(&table.entity)?, table))).collect_vec();
    let (local_ids, all) = (LocalIds::find(config)?, config);

    let (mut entities, mut tables) = (Vec::new(), Vec::<Rc<Table>>::new());
    for family in members.chunk_by(|a, b| a.0.entity == b.0.entity) {
        let (first, entity) = (tables.len(), family[0].0);
        for (_, config) in family {
            let relation = &relations[&config.table_name];
            let parent = tables[first..].iter().find(|table| Some(table.oid()) == config.parent).cloned();
            let rivals = guests.iter().filter(|(other, theirs)| {
                theirs.table_name == relation.oid
                    && other.entity != entity.entity
                    && !other.is_apart_from(entity)
            });
            let taken = rivals.flat_map(|(other, theirs)| {
                theirs
                    .findings
                    .owns
                    .iter()
                    .filter_map(|name| Some((relation.position(name)?, other.entity.clone())))
            });
            let translated = local_ids.of((entity, config), relation, &members);
            let embedded = local_ids.embedded((entity, config), relation, &members)?;
            let id_tables =
                translated.values().copied().chain(embedded.iter().map(|it| it.id_table)).flatten();
            let name = |id_table: usize| (id_table, relations[&members[id_table].1.table_name].shown.clone());
            let mut table = Table {
                id_table_names: id_tables.chain([tables.len()]).map(name).collect(),
                embedded,
                index: tables.len(),
                entity: entities.len(),
                registered_heirs: heirs::registered(all, relation),
                id_tables: local_ids.id_tables(&translated, relation, &members),
                translated,
                taken: taken.collect(),
                ..table(entity, config, relation, parent)?
            };
            if !config.owns_rows() && config.options.local_id.is_none() {
                let id = all
                    .rivals(entity, relation.oid)
                    .find_map(|rival| relation.position(rival.options.local_id.as_ref()?));
                // Another entity's local id means nothing at this entity's source.
                match id {
                    Some(id) if table.key.contains(&id) => drop(table.translated.insert(id, None)),
                    _ => table.own_id = id.or(table.own_id),
                }
            }
            // An unread table stands for itself, so the ids in its rows, and those that lead to it, are this side's.
            let is_ours = |id_table: Option<usize>| {
                config.is_unread || id_table.is_some_and(|place| members[place].1.is_unread)
            };
            table.translated.retain(|_, id_table| !is_ours(*id_table));
            table.embedded.retain(|it| !is_ours(it.id_table));
            tables.push(Rc::new(table));
        }
        entities.push(Entity { config: entity.clone(), tables: tables[first..].to_vec() });
    }
    let mut catalog =
        Catalog { entities, tables, references: Vec::new(), uniques: Vec::new(), triggers: HashMap::new() };
    if depth == Depth::Constraints {
        let resolved = catalog.tables.iter().cloned().into_group_map_by(|table| table.oid());
        catalog.references = constraints::references(&resolved, &config.references, relations)?;
        catalog.uniques = constraints::uniques(&resolved)?;
        catalog.triggers = constraints::triggers(resolved.keys().copied())?;
    }
    Ok(catalog)
}

/// Builds a `Table` as far as its own set-up tells. What depends on other tables is left for the caller.
fn table(
    entity: &EntityConfig,
    config: &TableConfig,
    relation: &Rc<Relation>,
    parent: Option<Rc<Table>>,
) -> Result<Table> {
    let parent_join = parent.map(|parent| {
        if parent.key.is_empty() {
            let message = format!("table {} has no key, so it cannot have child tables", parent.shown());
            return Err(Error::new(Code::InvalidTableDefinition, message)
                .hint("Give it a primary key, or declare one with syncunit_set_table(key => ...)."));
        }
        if let Some(column) =
            config.parent_columns.iter().find(|column| parent.config.options.ignore.contains(column))
        {
            return Err(Error::invalid(format!(
                "column \"{column}\" of table {} cannot be ignored",
                parent.shown()
            ))
            .detail(format!("The rows of {} find their parent by it.", relation.shown))
            .hint("It must mean the same row on both sides, and so be compared."));
        }
        let hint = |error: Error| {
            error.hint(
                "It links a child table with its parent. List the children again with syncunit_set_entity.",
            )
        };
        Ok(ParentJoin {
            columns: relation.positions(&config.link).map_err(hint)?,
            parent_columns: parent.relation.positions(&config.parent_columns).map_err(hint)?,
            parent,
        })
    });
    let parent_join = parent_join.transpose()?;
    let mut scope = scope(entity, relation, parent_join.as_ref())?;
    if config.view.as_ref().is_some_and(|view| view.append) {
        // Each refresh of an appending view has rows of its own, so the time of the refresh serves as a scope.
        let now = sql!("SELECT clock_timestamp()::text").first_text()?.unwrap_or_default();
        scope.push((relation.positions(&[sync_column::REFRESHED.to_owned()])?[0], Sql::text(&now)));
    }
    let stamps = config.options.target.columns().iter().map(|(name, _)| (*name).to_owned()).collect_vec();
    relation
        .positions(&stamps)
        .map_err(|error| error.hint("Its target needs it. Pass that to syncunit_set_table again."))?;
    let local_id = relation
        .positions(config.options.local_id.as_slice())
        .map_err(|error| {
            error.hint("It is the table's local_id. Set another with syncunit_set_table, or '' for none.")
        })?
        .pop();
    let (key, natural_key) =
        keys(config, relation, &scope.iter().map(|part| part.0).collect_vec(), local_id)?;
    let covers =
        |index: &Vec<String>| index.iter().all(|name| key.iter().any(|&c| relation.columns[c].name == *name));
    let is_own_id = |&column: &usize| {
        relation.columns[column].has_default
            && !key.contains(&column)
            && local_id != Some(column)
            && !config.options.mappings.contains_key(&relation.columns[column].name)
    };
    let primary = relation.keys.first().filter(|index| index.len() == 1 && !entity.scope.is_empty());
    let settings = config.options.filter_settings.as_ref().unwrap_or(&entity.settings);
    let filter = config
        .options
        .filter
        .as_ref()
        .map(|text| subtransaction(|| Filter::new(relation.oid, text, settings)));
    Ok(Table {
        settings: entity.settings.clone(),
        prepared_filter: filter.transpose()?.and_then(Result::ok),
        index: 0,
        entity: 0,
        config: config.clone(),
        parent_join,
        relation: relation.clone(),
        // An index covers one table, and none that inherits from it.
        key_enforced: relation.keys.iter().any(covers) && !relation.counts_heirs(),
        own_id: primary.and_then(|index| relation.position(&index[0])).filter(is_own_id),
        key,
        natural_key,
        embedded: Vec::new(),
        id_table_names: BTreeMap::new(),
        registered_heirs: HashMap::new(),
        follows_scope: scope.len() < entity.scope.len(),
        scope,
        local_id,
        translated: BTreeMap::new(),
        id_tables: BTreeMap::new(),
        taken: BTreeMap::new(),
    })
}

/// The scope's columns in this table, with their values. A child has each column of its parent's scope among its join
/// columns, or else under the same name.
fn scope(
    entity: &EntityConfig,
    relation: &Relation,
    parent_join: Option<&ParentJoin>,
) -> Result<Vec<(usize, Sql)>> {
    let Some(parent_join) = parent_join else {
        let part = |(name, value): (&String, &serde_json::Value)| {
            let column = relation.position(name).ok_or_else(|| {
                relation.no_column(name, &Miss::Unknown(None)).hint(format!(
                    "It is in the scope of entity \"{}\". Remove the entity, and register it again.",
                    entity.entity
                ))
            })?;
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            Ok((column, Sql::text(&text)))
        };
        return entity.scope.iter().map(part).collect();
    };
    let parts = parent_join.parent.scope.iter().filter_map(|(column, value)| {
        let in_join = parent_join.places(&[*column]).map(|places| parent_join.columns[places[0]]);
        let column = in_join.or_else(|| relation.position(&parent_join.parent.columns()[*column].name))?;
        Some((column, value.clone()))
    });
    Ok(parts.collect())
}

/// The key to compare by, and the natural key of a table with a local id. Where it can, such a table is compared by its
/// id, so that a renamed row is an update.
fn keys(
    config: &TableConfig,
    relation: &Relation,
    scope: &[usize],
    local_id: Option<usize>,
) -> Result<(Vec<usize>, Vec<usize>)> {
    let key = key(config, relation, scope)?;
    let Some(id) = local_id else { return Ok((key, Vec::new())) };
    let column = &relation.columns[id];
    match key.is_empty() {
        true if column.ty.is_integer() && config.options.key.len() <= 1 => Ok(([scope, &[id]].concat(), key)),
        true => Err(Error::invalid(format!(
            "table {} needs a key without its local id \"{}\"",
            relation.shown, column.name
        ))
        .detail("Rows are matched by what means the same on both sides, such as a code, or else by an integer id alone.")
        .hint(format!("Set a key with syncunit_set_table('{}', ...).", config.entity))),
        false => {
            let is_by_id = column.ty.is_integer()
                && relation.keys.iter().any(|index| index[..] == [column.name.clone()])
                && scope.is_empty()
                && config.options.target == Target::Copy;
            Ok((if is_by_id { vec![id] } else { key.clone() }, key))
        }
    }
}

/// The declared key, or else the best unique index that holds the scope and not the local id. The scope's columns are
/// added to a key that lacks them.
fn key(config: &TableConfig, relation: &Relation, scope: &[usize]) -> Result<Vec<usize>> {
    let hint = format!("Set a key with syncunit_set_table('{}', ...).", config.entity);
    let is_natural =
        |names: &&Vec<String>| config.options.local_id.as_ref().is_none_or(|id| !names.contains(id));
    let indexes = || relation.keys.iter().filter(is_natural);
    let holds_scope =
        |names: &&Vec<String>| scope.iter().all(|&column| names.contains(&relation.columns[column].name));
    let declared = Some(&config.options.key).filter(|key| !key.is_empty());
    let Some(names) =
        declared.or_else(|| indexes().find(holds_scope)).or_else(|| indexes().next()).filter(is_natural)
    else {
        return Ok(Vec::new());
    };
    let key =
        relation.positions(names).map_err(|error| error.hint(format!("It is in the table's key. {hint}")))?;
    Ok(scope.iter().filter(|column| !key.contains(column)).chain(&key).copied().collect())
}
