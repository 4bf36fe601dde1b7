//! Compares the files that one column points to at the source with those here: size and time first, then the hash.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use itertools::Itertools;

use super::disk::FileStore;
use super::model::{
    AtPath, Brought, FileDestination, LinkedFile, Stat, is_url, location, paths, renamed_file,
};
use super::recovery::open_store;
use super::{disk, records};
use crate::error::Result;
use crate::model::{Entity, FileMapping, Origin, Selection, Source, TablePair, file_name};
use crate::session;
use crate::session::{Spool, Value, each_batch};

const BATCH: usize = 2000;

pub(super) struct Surveyor<'a> {
    pub entity: &'a Entity,
    pub pair: &'a TablePair,
    pub source: Rc<dyn Source>,
    pub origin: Origin,
    pub column: usize,
    pub can_rename: bool,
    /// Whether files are always compared by their hash, because equal size and time are not trusted.
    pub is_exact: bool,
    pub found: Spool,
    /// The hash of what each location is to get.
    pub claimed: &'a mut HashMap<String, String>,
    /// The files that get another name, from the source's reference to ours.
    pub renames: BTreeMap<String, String>,
}

/// A file that the source has.
struct FileSighting<'a> {
    reference: &'a str,
    path: String,
    stat: Stat,
}

impl Surveyor<'_> {
    pub(super) fn run(&mut self, selection: &Selection) -> Result<()> {
        let (side, references) = (&self.pair.source, Spool::of(columns!(reference: TEXT))?);
        let query = sql!(
            "SELECT DISTINCT t.{name} FROM {from} t WHERE {inside} AND t.{name} <> '' ORDER BY 1",
            name = file_name(self.column),
            from = side.from,
            inside = side.condition(selection)
        );
        each_batch(self.pair.server.read(query)?, |batch| {
            session::texts(batch)?.iter().try_for_each(|reference| references.push(&[Value::Text(reference)]))
        })?;
        for start in (0..references.len()).step_by(BATCH) {
            let batch = references.take(BATCH.min(references.len() - start));
            let batch = sql!("TABLE {batch}", batch).column_of_texts()?;
            let mappings = &self.entity.config.file_mappings;
            for (_, group) in
                &batch.iter().chunk_by(|it| FileMapping::of(mappings, it).map(|it| &it.source_prefix))
            {
                let group = group.map(String::as_str).collect_vec();
                match FileMapping::of(mappings, group[0]) {
                    Some(mapping) => self.survey(mapping, &group)?,
                    None => group.iter().try_for_each(|it| {
                        self.block(it, it, "has no prefix that syncunit_map_files was given")
                    })?,
                }
            }
        }
        Ok(())
    }

    /// Blocks the changes with this reference. `why` follows "which" in the reason.
    fn block(&self, ours: &str, theirs: &str, why: &str) -> Result<()> {
        let block = format!(" points to \"{}\", which {why}", theirs.chars().take(200).collect::<String>());
        self.found.push(&[Value::Text(ours), Value::Int(1), Value::Text(&block), Value::Null])
    }

    /// Those of the references that have a file at the source. The others are blocked.
    fn at_source<'r>(
        &self,
        mapping: &FileMapping,
        root: &str,
        wanted: Vec<(&'r str, Vec<String>)>,
        with_hashes: bool,
    ) -> Result<Vec<FileSighting<'r>>> {
        let all = wanted.iter().flat_map(|it| &it.1).map(String::as_str).collect_vec();
        let found =
            if all.is_empty() { Vec::new() } else { disk::stats(&*self.source, root, &all, with_hashes)? };
        let (mut found, mut sightings) = (found.into_iter(), Vec::new());
        for (reference, paths) in wanted {
            let tried = paths.into_iter().zip(found.by_ref()).collect_vec();
            match tried.into_iter().find(|(_, found)| *found != AtPath::Missing) {
                Some((path, AtPath::File(stat))) => sightings.push(FileSighting { reference, path, stat }),
                Some((_, AtPath::Refused(why))) => {
                    self.block(&mapping.mapped(reference), reference, &format!("at the source {why}"))?
                }
                _ => self.block(&mapping.mapped(reference), reference, "is missing at the source")?,
            }
        }
        Ok(sightings)
    }

    fn survey(&mut self, mapping: &FileMapping, references: &[&str]) -> Result<()> {
        let (Some(source_root), Some(root)) = (&mapping.source_root, &mapping.root) else { return Ok(()) };
        let (store, mut wanted) = (open_store(root)?, Vec::new());
        for &reference in references {
            match paths(&mapping.source_prefix, reference) {
                Ok(paths) if paths.iter().any(|path| session::to_server(path).is_err()) => self.block(
                    &mapping.mapped(reference),
                    reference,
                    "names a file that this database's encoding cannot",
                )?,
                Ok(paths) => wanted.push((reference, paths)),
                Err(why) => self.block(&mapping.mapped(reference), reference, why)?,
            }
        }
        let sightings = self.at_source(mapping, source_root, wanted, false)?;
        let brought = records::brought(sightings.iter().map(|it| location(&store.root.name, &it.path)))?;
        let known = |path: &str| brought.get(&location(&store.root.name, path));
        let mut doubtful = Vec::new();
        for theirs in sightings {
            session::check_interrupts();
            let known = known(&theirs.path);
            match store.root.stat(&store.content_of(&theirs.path, known))? {
                AtPath::File(ours) if ours.looks_like(&theirs.stat) && !self.is_exact => {
                    let hash = known
                        .filter(|known| known.stat.looks_like(&ours))
                        .and_then(|known| known.stat.hash.clone());
                    let mut file = self.file(mapping, &store, theirs);
                    (file.wanted.hash, file.old) = (hash.clone(), Some(Stat { hash, ..ours }));
                    self.add(&file)?;
                }
                _ => doubtful.push((theirs.reference, vec![theirs.path])),
            }
        }
        for theirs in self.at_source(mapping, source_root, doubtful, true)? {
            let (reference, known) = (theirs.reference, known(&theirs.path));
            let file = self.file(mapping, &store, theirs);
            self.judge(mapping, &store, reference, file, known)?;
        }
        Ok(())
    }

    fn file(
        &self,
        mapping: &FileMapping,
        store: &FileStore,
        FileSighting { reference, path, stat }: FileSighting,
    ) -> LinkedFile {
        let (table, server) = (self.pair.table(), &self.origin.server);
        LinkedFile {
            source: mapping.source_root.clone().map(|root| (server.clone(), root, path.clone())),
            place: FileDestination {
                root: store.root.name.clone(),
                reference: mapping.mapped(reference),
                origin: [
                    serde_json::json!([
                        server,
                        mapping.source_root.as_ref().map(|root| location(root, &path))
                    ])
                    .to_string(),
                    serde_json::json!([self.entity.name(), mapping.source_prefix, path]).to_string(),
                ],
                table_id: table.config.table_id,
                path,
            },
            column: table.columns()[self.column].name.clone(),
            wanted: stat,
            old: None,
        }
    }

    fn add(&self, file: &LinkedFile) -> Result<()> {
        let (reference, json) = (Value::Text(&file.place.reference), serde_json::json!(file).to_string());
        self.found.push(&[
            reference,
            Value::Int((!file.is_present()).into()),
            Value::Null,
            Value::Text(&json),
        ])
    }

    /// Whether the file can have its name. It can if no other file has the name, or if syncunit brought that other file
    /// for the same reference. `Err` is the end of a sentence that says what is in the way.
    fn claim(
        &mut self,
        store: &FileStore,
        file: &mut LinkedFile,
        known: Option<&Brought>,
    ) -> Result<std::result::Result<bool, String>> {
        let (destination, trusted) = (&file.place, known.filter(|_| !self.is_exact).map(|known| &known.stat));
        file.old = match store.root.hashed(&store.content_of(&destination.path, known), trusted)? {
            AtPath::Refused(why) => return Ok(Err(format!("here {why}"))),
            AtPath::Missing => None,
            AtPath::File(ours) => Some(ours),
        };
        let is_ours = |old: &Stat| {
            known.is_some_and(|known| known.stat.hash == old.hash && known.place.has_origin_of(destination))
        };
        Ok(Ok(file.is_present()
            || (file.old.as_ref().is_none_or(is_ours)
                && *self
                    .claimed
                    .entry(store.root.resolved(&destination.path))
                    .or_insert_with(|| file.wanted.hash().to_owned())
                    == file.wanted.hash())))
    }

    fn judge(
        &mut self,
        mapping: &FileMapping,
        store: &FileStore,
        theirs: &str,
        mut file: LinkedFile,
        known: Option<&Brought>,
    ) -> Result<()> {
        let mut claim = self.claim(store, &mut file, known)?;
        if claim == Ok(false) && self.can_rename {
            let FileDestination { reference, path, .. } = &mut file.place;
            (*reference, *path) = renamed_file(reference, path, file.wanted.hash());
            self.renames.insert(theirs.to_owned(), reference.clone());
            claim = self.claim(store, &mut file, None)?;
        }
        let FileDestination { reference, path, .. } = &file.place;
        let meant = paths(&mapping.prefix, reference).unwrap_or_default();
        // A reference that only its mapping has made a URL will be read as a URL, so only the first meaning counts.
        let likely = if is_url(reference) && !is_url(theirs) { 1 } else { meant.len() };
        match claim {
            Ok(true) if !meant.iter().take(likely).any(|meant| meant == path) => {
                self.block(reference, theirs, &format!("as \"{reference}\" would mean another file"))
            }
            Ok(true) if !file.is_present() && !store.root.can_write(path) => {
                self.block(reference, theirs, "here lies in no folder that can be written")
            }
            Ok(true) => self.add(&file),
            Ok(false) => {
                let why = format!("would overwrite another file here, \"{}\"", file.place.location());
                self.block(&file.place.reference, theirs, &why)
            }
            Err(why) => self.block(&file.place.reference, theirs, &why),
        }
    }
}
