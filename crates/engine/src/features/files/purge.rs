//! Removes the files that syncunit brought and that neither a row nor an undo needs, and clears the stores.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::iter::repeat;
use std::rc::Rc;

use itertools::Itertools;

use super::disk::FileStore;
use super::model::{Brought, paths};
use super::records;
use super::recovery::{open_store, take_turn, transaction};
use crate::catalog::Depth;
use crate::error::{Code, Error, Result};
use crate::flow::{as_owner, open};
use crate::model::{Config, EntityConfig, KnownColumn, TableConfig, output};
use crate::session;
use crate::session::Snapshot;
use crate::sql::Sql;

/// The stores, by the root as it was typed.
type PurgedStores = HashMap<String, Rc<FileStore>>;

thread_local! {
    /// The transaction of the last purge.
    static LAST_PURGE: Cell<i64> = const { Cell::new(0) };
}

/// Purges the files of the entities whose owners the caller is a member of. Every owner's rows count as references.
pub fn purge() -> Result<()> {
    let linking = records::linking_entities()?.into_iter().into_group_map();
    if !linking.keys().any(|&owner| session::is_member(owner)) {
        return Ok(());
    }
    let (mut catalogs, mut stores, mut own) = (Vec::new(), PurgedStores::new(), BTreeMap::new());
    for (owner, names) in linking {
        let catalog = as_owner(owner, || open::open(&names, Depth::Tables))?;
        for root in catalog.entities.iter().flat_map(|entity| entity.config.file_roots()) {
            match session::subtransaction(|| open_store(root))? {
                Ok(store) => {
                    own.extend(session::is_member(owner).then(|| (store.root.name.clone(), store.clone())));
                    stores.insert(root.clone(), store);
                }
                Err(error) if session::is_member(owner) => {
                    session::warning(error.during("the files below a root are not purged"))
                }
                Err(_) => {}
            }
        }
        catalogs.push((owner, catalog));
    }
    own.values().try_for_each(|store| take_turn(store, true).map(drop))?;

    let (unused, needed) = Snapshot::pin(|| {
        let tables = catalogs.iter().filter(|it| session::is_member(it.0)).flat_map(|it| &it.1.tables);
        let mut unused = records::brought_for(tables.map(|table| table.config.table_id))?;
        unused.retain(|_, file| own.contains_key(&file.place.root));
        for (_, catalog) in &catalogs {
            for (table, column) in
                catalog.tables.iter().flat_map(|table| repeat(table).zip(table.config.linked()))
            {
                strike_used(&catalog.entity_of(table).config, &table.config, column, &stores, &mut unused)?;
            }
        }
        Ok((unused, records::undoable_hashes()?.into_iter().collect::<HashSet<_>>()))
    })?;
    LAST_PURGE.set(transaction()?);
    records::forget_brought(unused.keys().cloned())?;
    let mut unused = unused.into_values().into_group_map_by(|file| file.place.root.clone());
    for (root, store) in own {
        let mut litter = store.names()?;
        // Staged files stay: a replacement that has failed so far is still to be made.
        litter.retain(|name| !FileStore::is_staged(name));
        litter.retain(|name| {
            !FileStore::is_journal(name)
                && FileStore::replaced_hash(name).is_none_or(|hash| !needed.contains(hash))
        });
        let unused = unused
            .remove(&root)
            .unwrap_or_default()
            .into_iter()
            .map(|file| Brought { replaces: None, ..file })
            .collect_vec();
        // With a journal, the files count as brought again after a crash, so the next purge finds them.
        let journal = (!unused.is_empty())
            .then(|| store.write_journal(transaction()?, session::random()?, unused))
            .transpose()?;
        session::after_commit(move || {
            // A file that cannot be removed does not stop the removal of the others.
            let unlinked = journal.iter().flat_map(|journal| &journal.files).map(|file| store.unlink(file));
            let removed = unlinked.chain(litter.iter().map(|name| store.remove(name))).collect_vec();
            removed.into_iter().collect::<Result<()>>()?;
            journal.map_or(Ok(()), |journal| store.remove(&journal.name))
        });
    }
    Ok(())
}

/// Fails if this transaction has purged. A purge removes its files at the commit, and would take files that a later
/// apply has found in place.
pub fn refuse_after_purge() -> Result<()> {
    if LAST_PURGE.get() != transaction()? {
        return Ok(());
    }
    Err(Error::new(
        Code::ActiveSqlTransaction,
        "files cannot be applied after a purge in the same transaction",
    )
    .hint("Commit first, or purge last."))
}

/// Protects the files of columns that are no longer linked. No purge will see those columns' references, so none may
/// remove their files.
pub fn spare_unlinked(before: &Config, after: &Config) -> Result<()> {
    for (table, column) in before.tables.iter().flat_map(|table| repeat(table).zip(table.linked())) {
        let now = after.tables.iter().find(|it| (&it.entity, it.table_id) == (&table.entity, table.table_id));
        let is_settled = |now: &TableConfig| {
            now.storage
                .columns
                .iter()
                .find(|it| it.id == column.id)
                .is_none_or(|it| now.options.files.contains_key(&it.name))
        };
        let Some(entity) = before.entity(&table.entity).filter(|_| !now.is_some_and(is_settled)) else {
            continue;
        };
        // The column's name is looked up, since `before` may not have followed a rename.
        let name = sql!(
            "SELECT attname::text FROM pg_attribute
             WHERE attrelid = {table}::oid AND NOT attisdropped AND coalesce(attnum = {number}, attname = {name})",
            table = table.table_name,
            number = before.numbers.get(&table.table_name).and_then(|all| all.get(&column.name)).map(|&it| i64::from(it)),
            name = Sql::text(&column.name)
        );
        if let Some(name) = name.first_text()? {
            spare(entity, table, &KnownColumn { name, ..column.clone() })?;
        }
    }
    Ok(())
}

fn spare(entity: &EntityConfig, table: &TableConfig, column: &KnownColumn) -> Result<()> {
    let mut stores = PurgedStores::new();
    for root in entity.file_roots() {
        stores.extend(session::subtransaction(|| open_store(root))?.map(|store| (root.clone(), store)));
    }
    let all = records::all_brought()?;
    let mut unused = all.clone();
    if let Err(error) = session::subtransaction(|| {
        Snapshot::pin(|| strike_used(entity, table, column, &stores, &mut unused))
    })? {
        session::warning(error.during(format!(
            "no purge will remove the files below the roots of entity \"{}\"",
            entity.entity
        )));
        unused.retain(|_, file| stores.values().all(|store| store.root.name != file.place.root));
    }
    records::spare(all.into_keys().filter(|location| !unused.contains_key(location)))
}

/// A reference counts as it was written, in every spelling that the mappings allow, and through symbolic links.
fn strike_used(
    entity: &EntityConfig,
    table: &TableConfig,
    column: &KnownColumn,
    stores: &PurgedStores,
    unused: &mut HashMap<String, Brought>,
) -> Result<()> {
    let names = unused.iter().flat_map(|(location, Brought { place, .. })| {
        let resolved = stores
            .values()
            .find(|store| store.root.name == place.root)
            .map(|store| store.root.resolved(&place.path));
        resolved.into_iter().chain([place.reference.clone()]).map(|name| (name, location.clone()))
    });
    let (by_name, mappings) = (names.into_group_map(), &entity.file_mappings);
    if by_name.is_empty() {
        return Ok(());
    }
    let references = sql!(
        "SELECT {value} FROM {rows} t UNION TABLE {undoable}",
        value = output(&sql!("t.{name}::text", name = Sql::name(&column.name))),
        rows = Sql::from_server(session::table_name(table.table_name)?),
        undoable = records::undoable_references(table, column)?
    );
    as_owner(entity.owner, || {
        references.each(|row| {
            let Some(reference) = row.text(0)? else { return Ok(()) };
            let mut names = vec![reference.clone()];
            for mapping in mappings.iter().filter(|mapping| reference.starts_with(&mapping.prefix)) {
                let Some(store) = mapping.root.as_ref().and_then(|root| stores.get(root)) else { continue };
                names.extend(
                    paths(&mapping.prefix, &reference)
                        .unwrap_or_default()
                        .iter()
                        .map(|path| store.root.resolved(path)),
                );
            }
            names
                .iter()
                .filter_map(|name| by_name.get(name))
                .flatten()
                .for_each(|location| drop(unused.remove(location)));
            Ok(())
        })
    })
}
