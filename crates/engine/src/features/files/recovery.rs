//! Takes the turn at a root, and finishes what earlier transactions have left there.

use std::rc::Rc;

use itertools::Itertools;

use super::disk::{FileStore, Root};
use super::model::{AtPath, Brought};
use super::records;
use crate::error::Result;
use crate::model::{Catalog, digest};
use crate::session;

pub fn open_store(root: &str) -> Result<Rc<FileStore>> {
    let database = session::database_name()?;
    let transaction = sql!("SELECT txid_current_if_assigned()").first_int()?.unwrap_or_default();
    Ok(Rc::new(FileStore::new(Root::open(root)?, &database, transaction)))
}

pub fn transaction() -> Result<i64> {
    Ok(sql!("SELECT txid_current()").first_int()?.unwrap_or_default())
}

/// Takes the turn at a root, since only one transaction at a time writes below it. Returns whether it got the turn. If
/// so, it has also finished what earlier transactions left.
pub fn take_turn(store: &Rc<FileStore>, waits: bool) -> Result<bool> {
    let lock = if waits {
        "SELECT 1 FROM pg_advisory_xact_lock({key})"
    } else {
        "SELECT 1 WHERE pg_try_advisory_xact_lock({key})"
    };
    let is_ours = sql!(lock, key = digest(&store.root.name) as i64).first_int()?.is_some();
    if is_ours { recover(store).map(|()| true) } else { Ok(false) }
}

/// Finishes the journals of earlier transactions. What a committed transaction had yet to replace is replaced. The new
/// files of a transaction that was rolled back count as brought: the next apply finds them in place, or a purge removes
/// them.
pub fn recover(store: &Rc<FileStore>) -> Result<()> {
    for journal in store.journals(transaction()?)? {
        let known = session::Snapshot::pin(|| {
            records::brought(journal.files.iter().map(|file| file.place.location()))
        })?;
        let (mut committed, mut left) = (Vec::new(), Vec::new());
        for file in &journal.files {
            match (known.get(&file.place.location()), &file.replaces) {
                (Some(known), Some(_)) if known.replaces == file.replaces => committed.push(file),
                (_, Some((staged, _))) => store.remove(staged)?,
                (Some(known), None) if known.stat.hash == file.stat.hash => {}
                (Some(Brought { replaces: Some((staged, _)), .. }), None) if store.has(staged) => {}
                (_, None) => {
                    let found = store.root.hashed(&file.place.path, Some(&file.stat))?;
                    left.extend(
                        matches!(found, AtPath::File(now) if now.hash == file.stat.hash).then_some(file),
                    );
                }
            }
        }
        records::save_brought(left.into_iter())?;
        if let Err(error) = store.replace(&committed) {
            session::warning(error);
            continue;
        }
        let store = store.clone();
        session::after_commit(move || store.remove(&journal.name));
    }
    Ok(())
}

/// Recovers the entities' roots before a compare. It waits for nobody, and leaves a root that cannot be opened for the
/// compare to report.
pub fn catch_up(catalog: &Catalog) -> Result<()> {
    let roots = catalog.entities.iter().flat_map(|entity| entity.config.file_roots());
    for root in roots.unique() {
        if let Ok(store) = session::subtransaction(|| open_store(root))?
            && store.names()?.iter().any(|name| FileStore::is_journal(name))
        {
            take_turn(&store, false)?;
        }
    }
    Ok(())
}
