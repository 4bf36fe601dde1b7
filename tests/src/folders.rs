//! Folders that the servers can read and write.

use std::os::unix::fs::{MetadataExt, chown};
use std::path::{Path, PathBuf};

use crate::{Sides, scratch};

pub struct Folder(pub PathBuf);

impl Folder {
    pub fn create() -> Self {
        let folder = Self(scratch("files"));
        folder.make(&folder.0);
        folder
    }

    /// A root on each side, which that side's database may use.
    pub fn pair(sides: &mut Sides) -> [Self; 2] {
        sides
            .source
            .superuser()
            .run(&format!("SELECT tools.syncunit_grant('{}', 'source')", sides.source.role));
        [&mut sides.source, &mut sides.here].map(|side| {
            let folder = Self::create();
            let setting = format!(
                "LOAD 'syncunit'; ALTER DATABASE {} SET syncunit.file_roots = '/nowhere, {folder}'",
                side.name
            );
            side.superuser().run(&setting);
            *side = side.session();
            folder
        })
    }

    fn make(&self, folder: &Path) {
        if !folder.exists() {
            self.make(folder.parent().unwrap());
            std::fs::create_dir(folder).unwrap();
            self.hand_over(folder);
        }
    }

    fn hand_over(&self, path: &Path) {
        let owner = self.0.parent().unwrap().metadata().unwrap();
        chown(path, Some(owner.uid()), Some(owner.gid())).unwrap();
    }

    /// As a new file, with a time of its own.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.0.join(path);
        self.make(path.parent().unwrap());
        drop(std::fs::remove_file(&path));
        std::fs::write(&path, content).unwrap();
        std::fs::File::open(&path).unwrap().set_modified(std::time::SystemTime::now()).unwrap();
        self.hand_over(&path);
    }

    pub fn read(&self, path: &str) -> Option<Vec<u8>> {
        std::fs::read(self.0.join(path)).ok()
    }

    fn paths(&self) -> Vec<String> {
        let (mut folders, mut paths) = (vec![self.0.clone()], Vec::new());
        while let Some(folder) = folders.pop() {
            for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
                match entry.file_type().unwrap().is_dir() {
                    true => folders.push(entry.path()),
                    false => {
                        paths.push(entry.path().strip_prefix(&self.0).unwrap().to_str().unwrap().to_owned())
                    }
                }
            }
        }
        paths.sort();
        paths
    }

    /// `path=content` of each file outside syncunit's store.
    pub fn files(&self) -> Vec<String> {
        let show = |path: &String| {
            format!("{path}={}", String::from_utf8_lossy(&self.read(path).unwrap_or_default()))
        };
        self.paths().iter().filter(|path| !path.starts_with(".syncunit/")).map(show).collect()
    }

    /// The paths of those in it.
    pub fn stored(&self) -> Vec<String> {
        self.paths().into_iter().filter(|path| path.starts_with(".syncunit/")).collect()
    }
}

impl std::fmt::Display for Folder {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.display().fmt(out)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        drop(std::fs::remove_dir_all(&self.0));
    }
}
