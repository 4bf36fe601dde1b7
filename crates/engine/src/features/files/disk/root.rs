//! A directory that no path can leave, not even by a symbolic link.

use std::fs::File;
use std::io;
use std::io::{ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::{Access, AtFlags, accessat};
use xxhash_rust::xxh3::Xxh3;

use super::failed;
use crate::error::{Code, Error, Result};
use crate::features::files::model::{AtPath, STORE, Stat, location};
use crate::session;

pub(super) const BUFFER: usize = 256 << 10;

pub struct Root {
    /// The directory's path, with its symbolic links resolved.
    pub name: String,
    pub(super) dir: Dir,
}

impl Root {
    pub fn open(typed: &str) -> Result<Self> {
        let denied = || {
            Error::new(
                Code::InsufficientPrivilege,
                format!("directory \"{typed}\" is not within syncunit.file_roots"),
            )
            .hint("A superuser can list it there, or a directory above it, with commas between them.")
        };
        let setting = session::file_roots()?;
        let allowed = || {
            setting
                .split(',')
                .map(|root| Path::new(root.trim().trim_matches('"')))
                .filter(|root| root.is_absolute())
        };
        let failure = |error| failed(format!("open directory \"{typed}\""), &error);
        if !Path::new(typed).is_absolute() {
            return Err(Error::invalid(format!("root \"{typed}\" is not an absolute path"))
                .hint("Start it with a slash."));
        }
        // Outside the allowed roots every error is a refusal, so that the caller cannot learn which paths exist there.
        let name = std::fs::canonicalize(typed).map_err(|error| {
            let is_within = allowed().any(|root| Path::new(typed).starts_with(root)) && !typed.contains("..");
            if is_within { failure(error) } else { denied() }
        })?;
        let above = allowed().filter_map(|root| root.canonicalize().ok()).find(|root| name.starts_with(root));
        let above = above.filter(|_| name.iter().all(|part| part != STORE)).ok_or_else(denied)?;
        let below = Path::new(".").join(name.strip_prefix(&above).expect("it is above"));
        let dir =
            Dir::open_ambient_dir(&above, cap_std::ambient_authority()).and_then(|dir| dir.open_dir(below));
        Ok(Self { name: name.to_string_lossy().into_owned(), dir: dir.map_err(failure)? })
    }

    /// Opens a file. The inner `Err` is what lies at the path instead of a file.
    pub(super) fn file(&self, path: &str) -> Result<std::result::Result<(File, Stat), AtPath>> {
        let refused = |why: &str| Ok(Err(AtPath::Refused(why.to_owned())));
        // With `O_NONBLOCK`, a named pipe cannot make the open wait.
        let file =
            match self.dir.open_with(path, OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK)) {
                Ok(file) => file.into_std(),
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    let is_symlink = self.dir.symlink_metadata(path).is_ok();
                    return if is_symlink {
                        refused("is a symbolic link to nothing")
                    } else {
                        Ok(Err(AtPath::Missing))
                    };
                }
                Err(error) => {
                    return match error.raw_os_error() {
                        None => refused("leaves its root by a symbolic link"),
                        Some(
                            libc::EACCES | libc::ENOTDIR | libc::ELOOP | libc::ENAMETOOLONG | libc::ENXIO,
                        ) => refused(&format!("cannot be opened: {error}")),
                        Some(_) => Err(self.failed("open", path, &error)),
                    };
                }
            };
        let data = file.metadata().map_err(|error| self.failed("open", path, &error))?;
        let modified = data.mtime().saturating_mul(1_000_000).saturating_add(data.mtime_nsec() / 1000);
        let stat = Stat { size: data.len() as i64, modified, mode: data.mode() & 0o777, hash: None };
        if data.is_file() { Ok(Ok((file, stat))) } else { refused("is not a regular file") }
    }

    pub fn stat(&self, path: &str) -> Result<AtPath> {
        Ok(self.file(path)?.map_or_else(|found| found, |(_, stat)| AtPath::File(stat)))
    }

    /// What lies at the path, with its hash. If the file looks unchanged from `known`, the known hash is used.
    pub fn hashed(&self, path: &str, known: Option<&Stat>) -> Result<AtPath> {
        let (file, stat) = match self.file(path)? {
            Ok(file) => file,
            Err(found) => return Ok(found),
        };
        let known = known.filter(|known| known.looks_like(&stat)).and_then(|known| known.hash.clone());
        let hash = known.map_or_else(|| hash_of(file).map(|hasher| hex(&hasher)), Ok);
        let hash = hash.map_err(|error| self.failed("read", path, &error))?;
        Ok(AtPath::File(Stat { hash: Some(hash), ..stat }))
    }

    /// Whether the nearest existing folder on the way to the path can be written.
    pub fn can_write(&self, path: &str) -> bool {
        let mut folders = Path::new(path).ancestors().skip(1).map(|folder| Path::new(".").join(folder));
        let nearest = folders.find(|folder| self.dir.symlink_metadata(folder).is_ok());
        let nearest = nearest.and_then(|folder| self.dir.open_dir(folder).ok());
        nearest.is_some_and(|folder| {
            accessat(folder, ".", Access::WRITE_OK | Access::EXEC_OK, AtFlags::empty()).is_ok()
        })
    }

    /// The location of a path, with the symbolic links resolved as far as it exists.
    pub fn resolved(&self, path: &str) -> String {
        match (self.dir.canonicalize(path), path.rsplit_once('/')) {
            (Ok(real), _) if real == Path::new(".") => self.name.clone(),
            (Ok(real), _) => location(&self.name, &real.to_string_lossy()),
            (Err(_), Some((folder, name))) if path.len() < libc::PATH_MAX as usize => {
                location(&self.resolved(folder), name)
            }
            (Err(_), _) => location(&self.name, path),
        }
    }

    pub(super) fn failed(&self, doing: &str, path: &str, error: &io::Error) -> Error {
        failed(format!("{doing} file \"{}/{path}\"", self.name), error)
    }
}

/// Reads a file block by block, and checks for a cancel between two blocks.
pub(super) fn each_block(
    mut file: impl Read,
    mut each: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut buffer = vec![0; BUFFER];
    loop {
        session::check_interrupts();
        match file.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(size) => each(&buffer[..size])?,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

pub(super) fn hash_of(file: impl Read) -> io::Result<Xxh3> {
    let mut hasher = Xxh3::new();
    each_block(file, |block| {
        hasher.update(block);
        Ok(())
    })?;
    Ok(hasher)
}

pub(super) fn hex(hasher: &Xxh3) -> String {
    format!("{:032x}", hasher.digest128())
}
