//! The files of one apply: stages those of the chosen changes, and puts them in place.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;

use super::disk::FileStore;
use super::model::{AtPath, Brought, LinkedFile, Stat};
use super::records::Files;
use super::recovery::{open_store, take_turn, transaction};
use super::survey::FileSurvey;
use super::{purge, records, stage};
use crate::error::{Error, Result};
use crate::flow::attachments::Shipment;
use crate::flow::premise::{Inspection, KeepForUndo, Premise};
use crate::model::{Catalog, ChangeSet, Graph, Pending, Treatment};
use crate::session;
use crate::session::{Snapshot, Spool, Value};

#[derive(Default)]
pub struct FileShipment {
    files: Files,
    /// The stores, by their root.
    stores: BTreeMap<String, Rc<FileStore>>,
    /// The locations and hashes whose parts are whole.
    staged: HashSet<(String, String)>,
    /// The files of the last choice that are not in place yet, each with the content that it replaces.
    due: Vec<DueFile>,
}

struct DueFile {
    change: i64,
    file: LinkedFile,
    content: String,
    /// The value for `Brought::earlier`.
    earlier: Vec<Stat>,
}

impl FileShipment {
    pub fn of(files: Files) -> Self {
        Self { files, ..Self::default() }
    }

    fn chosen(&self, graph: &Graph, chosen: &[bool]) -> Files {
        let is_chosen = |change: i64| graph.place(change).is_some_and(|place| chosen[place as usize]);
        self.files.iter().filter(|(change, _)| is_chosen(*change)).cloned().collect()
    }

    /// Puts the due files in place, and returns those that replace another file.
    fn install_files(&self) -> Result<Files> {
        for (root, due) in self
            .due
            .iter()
            .unique_by(|due| due.file.place.location())
            .into_group_map_by(|due| &due.file.place.root)
        {
            let (store, transaction, token) = (self.stores[root].clone(), transaction()?, session::random()?);
            let brought = due.iter().enumerate().map(|(n, DueFile { file, earlier, .. })| Brought {
                earlier: earlier.clone(),
                place: file.place.clone(),
                stat: file.wanted.clone(),
                replaces: file.old.clone().map(|old| (FileStore::staged_name(transaction, token, n), old)),
            });
            let journal = store.write_journal(transaction, token, brought.collect())?;
            store.install(&journal, &due.iter().map(|due| due.content.clone()).collect_vec())?;
            records::save_brought(journal.files.iter())?;
            session::after_commit(move || {
                let replaced = store
                    .replace(&journal.files.iter().collect_vec())
                    .and_then(|()| store.remove(&journal.name));
                replaced.map_err(|error| {
                    error.hint("The apply has committed. The next compare puts its files in place.")
                })
            });
        }
        Ok(self
            .due
            .iter()
            .filter(|due| due.file.old.is_some())
            .map(|due| (due.change, due.file.clone()))
            .collect())
    }
}

impl Shipment for FileShipment {
    fn refuse_in_script(&self, graph: &Graph, chosen: &[bool]) -> Result<()> {
        self.chosen(graph, chosen).iter().find(|(_, file)| !file.is_present()).map_or(
            Ok(()),
            |(change, file)| {
                Err(Error::unsupported("a script cannot bring files")
                    .detail(format!("Change {change} needs \"{}\".", file.place.reference))
                    .hint("Use syncunit_apply, or leave that change out with except_changes."))
            },
        )
    }

    fn stage(&mut self, graph: &Graph, chosen: &[bool]) -> Result<Spool> {
        let (chosen, stale) = (self.chosen(graph, chosen), Spool::of(columns!(id: INT8, reason: TEXT))?);
        self.due.clear();
        if chosen.is_empty() {
            return Ok(stale);
        }
        purge::refuse_after_purge()?;
        for root in chosen.iter().map(|(_, file)| &file.place.root).sorted().dedup() {
            if !self.stores.contains_key(root) {
                let store = self.stores.entry(root.clone()).or_insert(open_store(root)?);
                take_turn(store, true)?;
            }
        }
        let brought =
            Snapshot::pin(|| records::brought(chosen.iter().map(|(_, file)| file.place.location())))?;
        let set_back = |change: i64, file: &LinkedFile, how: &str| {
            stale.push(&[
                Value::Int(change),
                Value::Text(&format!("the file \"{}\" {how}", file.place.reference)),
            ])
        };
        let (mut seen, mut claimed) = (HashMap::new(), HashMap::new());
        for (change, mut file) in chosen {
            let (store, location) = (&self.stores[&file.place.root], file.place.location());
            let known = brought.get(&location);
            let content = store.content_of(&file.place.path, known);
            if !seen.contains_key(&location) {
                let trusted = known.map(|known| &known.stat).or(file.old.as_ref());
                seen.insert(location.clone(), store.root.hashed(&content, trusted)?);
            }
            let is_ours = |now: &Stat| known.is_some_and(|known| known.stat.hash == now.hash);
            file.old = match &seen[&location] {
                AtPath::File(now) if now.hash == file.wanted.hash => Some(now.clone()),
                AtPath::File(now)
                    if is_ours(now) && file.old.as_ref().is_some_and(|old| old.hash == now.hash) =>
                {
                    Some(now.clone())
                }
                AtPath::Missing => None,
                _ => {
                    set_back(change, &file, "has been written here")?;
                    continue;
                }
            };
            if *claimed.entry(location).or_insert_with(|| file.wanted.hash.clone()) != file.wanted.hash {
                set_back(change, &file, "has got two contents in this run")?;
            } else if !file.is_present() {
                let staged = known.filter(|_| content != file.place.path).into_iter();
                let earlier =
                    staged.flat_map(|it| it.earlier.iter().chain(it.replaces.iter().map(|it| &it.1)));
                self.due.push(DueFile { change, earlier: earlier.cloned().collect(), file, content });
            }
        }
        let id = |file: &LinkedFile| (file.place.location(), file.wanted.hash().to_owned());
        let wanted = self.due.iter().map(|due| &due.file).filter(|file| !self.staged.contains(&id(file)));
        self.staged.extend(
            stage::stage(&self.stores, wanted.unique_by(|file| id(file)).collect())?.into_iter().map(id),
        );
        for DueFile { change, file, .. } in
            self.due.iter().filter(|due| !self.staged.contains(&id(&due.file)))
        {
            set_back(
                *change,
                file,
                if file.source.is_some() {
                    "has changed at the source"
                } else {
                    "has lost its earlier version"
                },
            )?;
        }
        Ok(stale)
    }

    fn changes(&self) -> Result<Spool> {
        Spool::of_ids(self.due.iter().map(|due| due.change).sorted_unstable().dedup())
    }
}

impl Premise for FileShipment {
    fn add_stale(&self, found: &Inspection, stale: &Spool) -> Result<()> {
        // An undo needs no such check, since no purge takes a file that an undo may need.
        let mut overwritten = found.pending.values().filter(|_| found.overwrites && !found.is_undo);
        overwritten.try_for_each(|table| self.check_overwrites(found.catalog, table, stale))
    }

    fn before_writing(&self, _: &Catalog, _: &ChangeSet, _: bool) -> Result<KeepForUndo> {
        let replaced = self.install_files()?;
        Ok(Box::new(move |run, apply| records::save_apply(run, apply, &replaced)))
    }
}

impl FileShipment {
    /// Adds to `stale` the `id, reason, is_firm` of the overwrites that bring an old reference back. The run has no
    /// file for that reference, and a purge may have removed the file.
    fn check_overwrites(
        &self,
        catalog: &Catalog,
        Pending { changes, unforeseen, .. }: &Pending,
        stale: &Spool,
    ) -> Result<()> {
        let (treatments, mappings) =
            (&changes.treatments, &catalog.entity_of(changes.table()).config.file_mappings);
        let known: HashSet<_> =
            self.files.iter().map(|(change, file)| (*change, &file.place.reference)).collect();
        for (column, _) in treatments
            .table
            .linked_columns()
            .filter(|(column, _)| treatments.of[*column] != Treatment::Untouched)
        {
            let [old, new] =
                ["o", "n"].map(|row| FileSurvey::reference(&treatments.of_row(row, &[column])[0]));
            let written = sql!(
                "SELECT id, {new} FROM {new_rows} n JOIN {unforeseen} USING (id) LEFT JOIN {old_rows} o USING (id)
                 WHERE {new} <> '' AND {new} IS DISTINCT FROM {old}",
                new_rows = changes.new, old_rows = changes.old, unforeseen, old, new
            );
            written.join_spools()?.each(|row| {
                let (change, reference): (i64, String) = row.read()?;
                let travels =
                    mappings.iter().any(|it| it.root.is_some() && reference.starts_with(&it.prefix));
                if !travels || known.contains(&(change, &reference)) {
                    return Ok(());
                }
                let reason = format!("the file \"{reference}\" has lost its row here, and may have gone too");
                stale.push(&[Value::Int(change), Value::Text(&reason), Value::Int(1)])
            })?;
        }
        Ok(())
    }
}
