//! What the command needs for a folder of files: a description of the tables, and their rows as text.

mod describe;
mod read;

use std::rc::Rc;

pub use describe::describe;
pub use read::{ReadTable, read};

use crate::catalog::Named;
use crate::error::{Error, Result};
use crate::flow::{as_owner, bundles, open};
use crate::model::{Bundle, Folder, Missing, Origin, Table};
use crate::session::Snapshot;
use crate::{catalog, session, store};

pub fn pack(folder: Folder) -> Result<Vec<u8>> {
    <Bundle>::Folder(folder).pack(&[]).map_err(|unfit| {
        let error = bundles::refusal(unfit).during("could not pack the folder");
        error.hint("Keep large tables in a database.")
    })
}

pub fn unpack(bundle: &[u8]) -> Result<Rc<Folder>> {
    match bundles::unpack(bundle)? {
        Bundle::Folder(folder) => Ok(Rc::new(folder)),
        _ => Err(bundles::malformed("It holds no folder.")),
    }
}

/// The runnable entities that a call means and can read from `origin`. Those without any file in a folder are passed over.
pub fn entities(wanted: Option<&str>, origin: &Origin) -> Result<Vec<Named>> {
    let mut found = catalog::with_source(wanted, !origin.is_none())?;
    let Some(folder) = &origin.folder else { return Ok(found) };
    let mut filed = Vec::new();
    for (owner, names) in catalog::owners(found.clone()) {
        let catalog = as_owner(owner, || open::to_verify(&names, origin))?;
        for table in catalog.tables_of(&names) {
            match table.config.is_unread {
                true => warn_if_it_had_files(folder, table)?,
                false => filed.push(table.config.entity.clone()),
            }
        }
    }
    found.retain(|named| filed.contains(&named.entity));
    // An empty result would read as "equal".
    if found.is_empty() {
        return Err(Error::unready(format!(
            "{} has no file for any table that is to be compared",
            folder.shown()
        ))
        .hint("Name each file after its table, or run syncunit dump."));
    }
    Ok(found)
}

/// Whoever removes a table's last file may mean to delete its last row, and must not take the silence for "equal".
fn warn_if_it_had_files(folder: &Folder, table: &Table) -> Result<()> {
    let base = Snapshot::pin(|| store::base::find(table, &folder.shown()))?;
    if base.is_some_and(|base| base.head.missing == Missing::Absent) {
        let warning =
            Error::warning(format!("table {} has no file any more, and is not compared", table.shown()));
        session::warning(warning.hint("To delete all of its rows, give it a YAML file that holds []. To be rid of this warning, remove it from the set-up."));
    }
    Ok(())
}
