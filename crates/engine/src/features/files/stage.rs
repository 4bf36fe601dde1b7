//! Fills a part for each file: from a copy that this host has, or else from the source.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use itertools::Itertools;

use super::disk::{FileStore, PartialFile};
use super::model::{AtPath, LinkedFile};
use super::{disk, records};
use crate::error::{Code, Result};
use crate::model::Source;
use crate::session::{Snapshot, progress};
use crate::source::{Local, Sources};
use crate::words::Phase;

type Stores = BTreeMap<String, Rc<FileStore>>;

fn name(file: &LinkedFile) -> String {
    FileStore::part_name(&file.place.path, &file.wanted)
}

/// Fills the files' parts, and returns the files that are whole now. If the disk is full, the parts are removed to give
/// it its room back. After any other error they stay, and the next try goes on with them.
pub fn stage<'a>(stores: &Stores, files: Vec<&'a LinkedFile>) -> Result<Vec<&'a LinkedFile>> {
    if files.is_empty() {
        return Ok(files);
    }
    progress::start(Phase::Fetch, None, Some(files.len() as i64));
    stage_all(stores, &files).inspect_err(|error| {
        let parts = files.iter().filter(|_| error.is(Code::DiskFull));
        parts.for_each(|file| drop(stores[&file.place.root].remove(&name(file))));
    })
}

fn stage_all<'a>(stores: &Stores, files: &[&'a LinkedFile]) -> Result<Vec<&'a LinkedFile>> {
    let brought = Snapshot::pin(|| records::brought_with(files.iter().map(|file| file.wanted.hash())))?;
    let mut copies: HashMap<_, _> = brought
        .values()
        .map(|file| (file.stat.hash(), (&file.place.root, file.place.path.clone())))
        .collect();
    let (mut lacking, theirs): (Vec<_>, Vec<_>) = files.iter().partition(|file| file.source.is_none());
    lacking.extend(at_each_source(theirs, unchanged)?);
    let mut whole = Vec::new();
    // Of several equal files only one is fetched. The others are copied from it in the next round.
    while !lacking.is_empty() {
        let mut remote = Vec::new();
        for file in lacking {
            let store = &stores[&file.place.root];
            let replaced = (&file.place.root, store.path(&FileStore::replaced_name(file.wanted.hash())));
            let mut is_whole = false;
            for (root, path) in copies.get(file.wanted.hash()).into_iter().chain([&replaced]) {
                let Some(from) = stores.get(*root).filter(|_| !is_whole) else { continue };
                if matches!(from.root.stat(path)?, AtPath::File(stat) if stat.size == file.wanted.size) {
                    is_whole = store.finish(store.copy(&name(file), &from.root, path)?, &file.wanted)?;
                }
            }
            if is_whole { whole.push(file) } else { remote.extend(file.source.is_some().then_some(file)) }
        }
        let mut hashes = std::collections::HashSet::new();
        let first: Vec<_>;
        (first, lacking) = remote.into_iter().partition(|file| hashes.insert(file.wanted.hash()));
        for file in at_each_source(first, |source, root, files| fetch(stores, source, root, files))? {
            copies.insert(file.wanted.hash(), (&file.place.root, stores[&file.place.root].path(&name(file))));
            whole.push(file);
        }
    }
    Ok(whole)
}

/// Calls `pick` with each source and root, and returns all that it has picked.
fn at_each_source<'a>(
    files: Vec<&'a LinkedFile>,
    pick: impl Fn(&dyn Source, &str, Vec<&'a LinkedFile>) -> Result<Vec<&'a LinkedFile>>,
) -> Result<Vec<&'a LinkedFile>> {
    let origin = |file: &&'a LinkedFile| file.source.as_ref().map(|(server, root, _)| (server, root));
    let pick = |(origin, files): (Option<(&Option<String>, &String)>, Vec<_>)| match origin
        .expect("they have a source")
    {
        (Some(server), root) => Sources::briefly(server, |source| pick(source, root, files)),
        (None, root) => Snapshot::pin(|| pick(&Local::Schema, root, files)),
    };
    files.into_iter().into_group_map_by(origin).into_iter().map(pick).flatten_ok().collect()
}

/// The files that are still at the source as the compare saw them: by size and time, or else by their hash.
fn unchanged<'a>(
    source: &dyn Source,
    root: &str,
    mut files: Vec<&'a LinkedFile>,
) -> Result<Vec<&'a LinkedFile>> {
    let mut same = Vec::new();
    for with_hashes in [false, true] {
        let paths = files.iter().map(|file| path_there(file)).collect_vec();
        let found =
            if paths.is_empty() { Vec::new() } else { disk::stats(source, root, &paths, with_hashes)? };
        for (file, found) in std::mem::take(&mut files).into_iter().zip(found) {
            match found {
                AtPath::File(now) if now.looks_like(&file.wanted) || now.hash == file.wanted.hash => {
                    same.push(file)
                }
                _ => files.push(file),
            }
        }
    }
    Ok(same)
}

fn path_there(file: &LinkedFile) -> &str {
    file.source.as_ref().map_or("", |source| &source.2)
}

/// Fetches the files from the source, and returns those that came as the compare saw them.
fn fetch<'a>(
    stores: &Stores,
    source: &dyn Source,
    root: &str,
    mut files: Vec<&'a LinkedFile>,
) -> Result<Vec<&'a LinkedFile>> {
    let mut whole = Vec::new();
    while !files.is_empty() {
        let store = |file: &LinkedFile| &stores[&file.place.root];
        let ranges =
            files.iter().map(|file| (path_there(file), store(file).part_size(&name(file)), file.wanted.size));
        let (ranges, mut done) = (ranges.collect_vec(), vec![None; files.len()]);
        let mut open: Option<(usize, PartialFile)> = None;
        let mut close = |open: Option<(usize, PartialFile)>| {
            let Some((place, part)) = open else { return Ok(()) };
            progress::advance(1);
            store(files[place])
                .finish(part, &files[place].wanted)
                .map(|is_whole| done[place] = Some(is_whole))
        };
        disk::fetch(source, root, &ranges, |place, bytes| {
            let file = files[place];
            close(open.take_if(|open| open.0 != place))?;
            let (_, part) = match &mut open {
                Some(open) => open,
                none => none.insert((place, store(file).part(&name(file))?)),
            };
            store(file).append(part, bytes)
        })?;
        close(open)?;
        let mut again = Vec::new();
        for ((file, done), (_, start, _)) in files.into_iter().zip(done).zip(ranges) {
            match done.map_or_else(|| store(file).finish(store(file).part(&name(file))?, &file.wanted), Ok)? {
                true => whole.push(file),
                // If the file went on from what an earlier try had left, that part was not sound, and the file is
                // fetched again.
                false => again.extend((start > 0).then_some(file)),
            }
        }
        files = again;
    }
    Ok(whole)
}
