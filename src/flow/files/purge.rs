//! Removes the files that syncunit brought and that neither a row nor an undo needs, and clears the stores.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;

use super::{open_store, take_turn, transaction};
use crate::catalog::Depth;
use crate::error::Result;
use crate::files::Store;
use crate::flow::{as_owner, open};
use crate::model::{Brought, Catalog, location, output, paths};
use crate::pg::{self, Snapshot};
use crate::store::files;

/// By the root as it was typed.
type Stores = HashMap<String, Rc<Store>>;

/// For the entities of the owners that the caller is a member of. Every owner's rows count as references.
pub fn purge() -> Result<()> {
    let linking = files::linking_entities()?.into_iter().into_group_map();
    if !linking.keys().any(|&owner| pg::is_member(owner)) {
        return Ok(());
    }
    let (mut catalogs, mut stores, mut own) = (Vec::new(), Stores::new(), BTreeMap::new());
    for (owner, names) in linking {
        let catalog = as_owner(owner, || open::open(&names, Depth::Tables))?;
        for root in
            catalog.entities.iter().flat_map(|it| &it.config.file_mappings).filter_map(|it| it.root.as_ref())
        {
            match pg::subtransaction(|| open_store(root))? {
                Ok(store) => {
                    own.extend(pg::is_member(owner).then(|| (store.root.name.clone(), store.clone())));
                    stores.insert(root.clone(), store);
                }
                Err(error) if pg::is_member(owner) => {
                    pg::warning(error.during("the files below a root are not purged"))
                }
                Err(_) => {}
            }
        }
        catalogs.push((owner, catalog));
    }
    own.values().try_for_each(|store| take_turn(store, true).map(drop))?;

    let (unused, kept) = Snapshot::pin(|| {
        let mut unused = HashMap::new();
        for table in catalogs.iter().filter(|it| pg::is_member(it.0)).flat_map(|it| &it.1.tables) {
            for (column, _) in table.linked_columns() {
                unused.extend(files::brought_for(table.config.table_id, table.config.columns[column].id)?);
            }
        }
        unused.retain(|_, file| own.contains_key(&file.place.root));
        catalogs.iter().try_for_each(|(owner, catalog)| {
            as_owner(*owner, || strike_used(catalog, &stores, &mut unused))
        })?;
        Ok((unused, files::undoable_hashes()?.into_iter().collect::<HashSet<_>>()))
    })?;
    files::forget_brought(unused.keys().cloned())?;
    let mut unused = unused.into_values().into_group_map_by(|file| file.place.root.clone());
    for (root, store) in own {
        let mut litter = store.names()?;
        litter.retain(|name| {
            !Store::is_journal(name) && Store::kept_hash(name).is_none_or(|hash| !kept.contains(hash))
        });
        let unused = unused
            .remove(&root)
            .unwrap_or_default()
            .into_iter()
            .map(|file| Brought { replaces: None, ..file })
            .collect_vec();
        // After a crash they count as brought again, for the next purge.
        let journal = (!unused.is_empty())
            .then(|| store.write_journal(transaction()?, pg::random()?, unused))
            .transpose()?;
        pg::after_commit(move || {
            journal.iter().flat_map(|journal| &journal.files).try_for_each(|file| store.unlink(file))?;
            litter
                .iter()
                .chain(journal.iter().map(|journal| &journal.name))
                .try_for_each(|name| store.remove(name))
        });
    }
    Ok(())
}

/// A reference counts as it was written, and in every spelling that the mappings allow.
fn strike_used(catalog: &Catalog, stores: &Stores, unused: &mut HashMap<String, Brought>) -> Result<()> {
    let by_reference = unused
        .iter()
        .map(|(location, file)| (file.place.reference.clone(), location.clone()))
        .into_group_map();
    for table in catalog.tables.iter().filter(|_| !by_reference.is_empty()) {
        let mappings = &catalog.entity_of(table).config.file_mappings;
        for (column, _) in table.linked_columns() {
            let references = sql!(
                "SELECT {value} FROM {rows} t UNION ALL TABLE {undoable}",
                value = output(&sql!("{value}::text", value = table.columns()[column].value())),
                rows = table.relation.name.sql(),
                undoable = files::undoable_references(table, column)?
            );
            references.each(|row| {
                let Some(reference) = row.text(0)? else { return Ok(()) };
                by_reference
                    .get(&reference)
                    .into_iter()
                    .flatten()
                    .for_each(|location| drop(unused.remove(location)));
                for mapping in mappings.iter().filter(|mapping| reference.starts_with(&mapping.prefix)) {
                    let Some(store) = mapping.root.as_ref().and_then(|root| stores.get(root)) else {
                        continue;
                    };
                    for path in paths(&mapping.prefix, &reference).unwrap_or_default() {
                        unused.remove(&location(&store.root.name, &path));
                    }
                }
                Ok(())
            })?;
        }
    }
    Ok(())
}
