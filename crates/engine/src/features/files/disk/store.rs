//! This database's folder within a root. It holds the files on their way, the versions that were replaced, and the
//! journals of the transactions that put files in place.
//!
//! A new file gets its name before the commit, whole and on disk, and never over another file. A file that replaces
//! another gets its name just after the commit, since a rollback could not bring the old one back. The journal is on
//! disk before either, and is removed once its transaction has committed and done all.

use std::collections::BTreeSet;
use std::fs::{File, Permissions};
use std::io;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, SystemTime};

use cap_std::fs::OpenOptions;
use rustix::fs::{Advice, fadvise};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::root::{Root, each_block, hash_of, hex};
use crate::error::Result;
use crate::features::files::model::{AtPath, Brought, STORE, Stat};

const FLUSH_BYTES: i64 = 8 << 20;
const JOURNAL: &str = "journal.";
const STAGED: &str = "next.";
const REPLACED: &str = "kept.";

pub struct FileStore {
    pub root: Root,
    folder: String,
    /// The current transaction's id, or 0 if it has written nothing yet.
    transaction: i64,
}

/// A file that is being written.
pub struct PartialFile {
    name: String,
    file: File,
    hasher: Xxh3,
    pub size: i64,
}

pub struct Journal {
    pub name: String,
    pub files: Vec<Brought>,
}

fn unless_missing<T: Default>(result: io::Result<T>) -> io::Result<T> {
    result.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(T::default()) } else { Err(error) })
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or(".", |(folder, _)| folder)
}

impl FileStore {
    /// The store within a root. Its folder is only made when something is first written.
    pub fn new(root: Root, database: &str, transaction: i64) -> Self {
        Self { root, transaction, folder: format!("{STORE}/{:016x}", xxh3_64(database.as_bytes())) }
    }

    /// The path below the root of a file in the store.
    pub fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.folder)
    }

    pub fn replaced_name(hash: &str) -> String {
        format!("{REPLACED}{hash}")
    }

    /// The name of a file's unfinished copy. It is the same each time, so that the next try goes on with it.
    pub fn part_name(path: &str, stat: &Stat) -> String {
        format!("part.{:016x}.{}", xxh3_64(path.as_bytes()), stat.hash())
    }

    /// The name that the `n`th file of a journal has in the store until the commit.
    pub fn staged_name(transaction: i64, token: i64, n: usize) -> String {
        format!("{STAGED}{transaction}.{token:x}.{n}")
    }

    /// Where the content of a file is, as this transaction has it.
    pub fn content_of(&self, path: &str, known: Option<&Brought>) -> String {
        let staged = known.and_then(|known| known.replaces.as_ref()).map(|(name, _)| name);
        let own = staged.filter(|name| name.starts_with(&format!("{STAGED}{}.", self.transaction)));
        own.filter(|name| self.has(name)).map_or_else(|| path.to_owned(), |name| self.path(name))
    }

    fn io<T>(&self, doing: &str, path: &str, work: impl FnOnce() -> io::Result<T>) -> Result<T> {
        work().map_err(|error| self.root.failed(doing, path, &error))
    }

    /// Each new folder gets the permissions of the one above it, and the store only its owner's. Returns the folders
    /// that have a new entry.
    fn make_folders(&self, folder: &str) -> io::Result<Vec<String>> {
        let dir = &self.root.dir;
        if dir.is_dir(folder) {
            return Ok(Vec::new());
        }
        let above = folder_of(folder);
        let mut changed = self.make_folders(above)?;
        let mode =
            if folder == STORE { 0o700 } else { dir.open(above)?.into_std().metadata()?.mode() & 0o2777 };
        dir.create_dir(folder)?;
        dir.open(folder)?.into_std().set_permissions(Permissions::from_mode(mode))?;
        changed.push(above.to_owned());
        Ok(changed)
    }

    fn sync(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> io::Result<()> {
        paths.into_iter().try_for_each(|path| self.root.dir.open(path)?.sync_all())
    }

    /// Opens an unfinished copy, with what an earlier try has left of it. A copy with a second hard link may be a file
    /// in use, so it is started afresh.
    pub fn part(&self, name: &str) -> Result<PartialFile> {
        let (path, dir) = (self.path(name), &self.root.dir);
        self.io("write", &path, || {
            self.sync(self.make_folders(&self.folder)?)?;
            let open = || dir.open_with(&path, OpenOptions::new().read(true).append(true).create(true));
            let mut file = open().map(cap_std::fs::File::into_std);
            if file.as_ref().map_or(true, |file| file.metadata().is_ok_and(|data| data.nlink() > 1)) {
                unless_missing(dir.remove_file(&path))?;
                file = open().map(cap_std::fs::File::into_std);
            }
            let file = file?;
            let size = file.metadata()?.len() as i64;
            Ok(PartialFile {
                name: name.to_owned(),
                size,
                hasher: if size > 0 { hash_of(&file)? } else { Xxh3::new() },
                file,
            })
        })
    }

    /// How much of a part there is to go on from.
    pub fn part_size(&self, name: &str) -> i64 {
        let data = self.root.dir.metadata(self.path(name)).ok();
        data.filter(|data| cap_std::fs::MetadataExt::nlink(data) == 1).map_or(0, |data| data.len() as i64)
    }

    pub fn append(&self, part: &mut PartialFile, bytes: &[u8]) -> Result<()> {
        self.io("write", &self.path(&part.name), || part.append(bytes))
    }

    /// Fills a part from a file of this host, if that can be read.
    pub fn copy(&self, name: &str, from: &Root, path: &str) -> Result<PartialFile> {
        self.remove(name)?;
        let mut part = self.part(name)?;
        if let Ok((file, _)) = from.file(path)? {
            self.io("write", &self.path(name), || each_block(file, |block| part.append(block)))?;
        }
        Ok(part)
    }

    /// Says whether the part has become the wanted file. If not, it is removed.
    pub fn finish(&self, part: PartialFile, wanted: &Stat) -> Result<bool> {
        if hex(&part.hasher) != wanted.hash() {
            return self.remove(&part.name).map(|()| false);
        }
        let (since, epoch) = (Duration::from_micros(wanted.modified.unsigned_abs()), SystemTime::UNIX_EPOCH);
        self.io("write", &self.path(&part.name), || {
            part.file.set_modified(if wanted.modified < 0 { epoch - since } else { epoch + since })?;
            // Our user becomes the file's owner, and must be able to read it.
            part.file.set_permissions(Permissions::from_mode(wanted.mode & 0o777 | 0o400))?;
            Ok(true)
        })
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        let path = self.path(name);
        self.io("remove", &path, || unless_missing(self.root.dir.remove_file(&path)))
    }

    pub fn has(&self, name: &str) -> bool {
        self.root.dir.exists(self.path(name))
    }

    pub fn names(&self) -> Result<Vec<String>> {
        let list = || {
            self.root
                .dir
                .read_dir(&self.folder)?
                .map(|it| Ok(it?.file_name().to_string_lossy().into()))
                .collect()
        };
        self.io("list", &self.folder, || unless_missing(list()))
    }

    /// The hash in the name of a replaced version that is kept. `None` for any other name.
    pub fn replaced_hash(name: &str) -> Option<&str> {
        name.strip_prefix(REPLACED)
    }

    pub fn is_staged(name: &str) -> bool {
        name.starts_with(STAGED)
    }

    pub fn is_journal(name: &str) -> bool {
        name.starts_with(JOURNAL)
    }

    /// The journals of other transactions. A journal that was cut short by a crash has done nothing yet.
    pub fn journals(&self, transaction: i64) -> Result<Vec<Journal>> {
        let own = format!("{JOURNAL}{transaction}.");
        let names =
            self.names()?.into_iter().filter(|name| Self::is_journal(name) && !name.starts_with(&own));
        let read = |name: String| {
            let bytes = self.io("read", &name, || unless_missing(self.root.dir.read(self.path(&name))))?;
            Ok(Journal { name, files: serde_json::from_slice(&bytes).unwrap_or_default() })
        };
        names.map(read).collect()
    }

    pub fn write_journal(&self, transaction: i64, token: i64, files: Vec<Brought>) -> Result<Journal> {
        let name = format!("{JOURNAL}{transaction}.{token:x}");
        let path = self.path(&name);
        self.io("write", &path, || {
            self.sync(self.make_folders(&self.folder)?)?;
            self.root.dir.write(&path, serde_json::to_vec(&files)?)?;
            self.sync([&path, &self.folder])
        })?;
        Ok(Journal { name, files })
    }

    /// Gives the new files their names, and gets the replacing files ready to take theirs. `contents` has the path of
    /// what each of those replaces. After an error, no file has its name.
    pub fn install(&self, journal: &Journal, contents: &[String]) -> Result<()> {
        let (dir, mut changed, mut installed) =
            (&self.root.dir, BTreeSet::from([self.folder.clone()]), Vec::new());
        let mut resolved = BTreeSet::new();
        let part = |file: &Brought| self.path(&Self::part_name(&file.place.path, &file.stat));
        let mut install_all = || {
            // All files are synced first, so that one flush of the disk serves many.
            for file in &journal.files {
                crate::session::check_interrupts();
                self.io("write", &file.place.path, || self.sync([part(file)]))?;
            }
            for (file, content) in journal.files.iter().zip(contents) {
                let path = file.place.path.as_str();
                self.io("create", path, || {
                    let Some((staged, old)) = &file.replaces else {
                        changed.extend(
                            self.make_folders(folder_of(path))?
                                .into_iter()
                                .chain([folder_of(path).to_owned()]),
                        );
                        // Through a symbolic link, two names may be one file.
                        if resolved.insert((self.root.resolved(path), file.stat.hash())) {
                            dir.hard_link(part(file), dir, path)?;
                            installed.push(path);
                        }
                        return dir.remove_file(part(file));
                    };
                    let replaced = self.path(&Self::replaced_name(old.hash()));
                    unless_missing(dir.remove_file(&replaced))?;
                    // Linux allows no hard link to a file that was given to another user, so the fallback is a copy.
                    dir.hard_link(content, dir, &replaced).or_else(|_| {
                        dir.copy(content, dir, &replaced).and_then(|_| self.sync([&replaced]))
                    })?;
                    dir.rename(part(file), dir, self.path(staged))
                })?;
            }
            self.io("write", ".", || self.sync(&changed))
        };
        install_all().inspect_err(|_| installed.iter().for_each(|path| drop(dir.remove_file(path))))
    }

    /// Moves the staged files over those that they replace, after the commit. A file that someone has changed meanwhile
    /// stays.
    pub fn replace(&self, files: &[&Brought]) -> Result<()> {
        let (dir, mut changed) = (&self.root.dir, BTreeSet::new());
        for file in files {
            let (Some((staged, old)), path) = (&file.replaces, &file.place.path) else { continue };
            let is_as_it_was = match self.root.stat(path)? {
                AtPath::File(now) => file.earlier.iter().chain([old]).any(|old| now.looks_like(old)),
                found => found == AtPath::Missing,
            };
            if is_as_it_was && self.has(staged) {
                self.io("replace", path, || dir.rename(self.path(staged), dir, path))?;
                changed.insert(folder_of(path));
            }
            self.remove(staged)?;
        }
        self.io("write", ".", || self.sync(changed))
    }

    /// Removes a file that syncunit brought, after the commit. A file that someone has changed meanwhile stays.
    pub fn unlink(&self, file: &Brought) -> Result<()> {
        let path = &file.place.path;
        match self.root.stat(path)? {
            AtPath::File(now) if now.looks_like(&file.stat) => {
                self.io("remove", path, || self.root.dir.remove_file(path))
            }
            _ => Ok(()),
        }
    }
}

impl PartialFile {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.hasher.update(bytes);
        self.size += bytes.len() as i64;
        self.file.write_all(bytes)?;
        if self.size / FLUSH_BYTES > (self.size - bytes.len() as i64) / FLUSH_BYTES {
            // Starts the write to disk while more arrives, and leaves the cache to the database.
            fadvise(&self.file, 0, None, Advice::DontNeed)?;
        }
        Ok(())
    }
}
