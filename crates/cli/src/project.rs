//! What a verb works on: the options and the set-up file, and the connections that they give.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use engine::error::{Error, Result};
use engine::model::FiledTable;
use itertools::Itertools;
use serde_json::Value;

use crate::destination::Destination;
use crate::folder::{FolderSource, LoadedFolder};
use crate::libpq::{Address, Credentials};
use crate::options::Common;
use crate::records::Record;
use crate::set_up_file::{SetUpFile, file_error};
use crate::{folder, terminal};

/// The name of a source that nobody has named.
const SOURCE: &str = "source";

pub struct Project {
    pub options: Common,
    pub file: Option<SetUpFile>,
    /// Who has signed in at the screen. It replaces the destination's own user and password.
    pub login: Option<Credentials>,
}

impl Project {
    pub fn path_in(options: &Common) -> PathBuf {
        options.config.clone().unwrap_or_else(|| Path::new("syncunit.toml").to_owned())
    }

    /// A file that was not named may be missing.
    pub fn read(options: Common) -> Result<Self> {
        let path = Self::path_in(&options);
        let file = (options.config.is_some() || path.exists()).then(|| SetUpFile::read(&path)).transpose()?;
        Ok(Self { options, file, login: None })
    }

    /// The name of the source that `--from` stands for.
    pub fn source_name(&self) -> Result<String> {
        let in_file = self.file.as_ref().map(SetUpFile::sources).unwrap_or_default();
        let hint = || format!("Pass --source with one of: {}.", in_file.join(", "));
        match (&self.options.source, &in_file[..]) {
            (Some(name), [_, ..]) if !in_file.contains(name) => {
                Err(Error::invalid("--source names no source of the set-up").hint(hint()))
            }
            (Some(name), _) | (None, [name]) => Ok(name.clone()),
            (None, []) => Ok(SOURCE.to_owned()),
            _ => Err(Error::invalid("the set-up has several sources").hint(hint())),
        }
    }

    pub fn destination_address(&self) -> Result<Address> {
        let stored = self.file.as_ref().and_then(|file| file.to.as_ref());
        let stored = stored.map(|it| stored_address(it, "the set-up's \"to\"")).transpose()?;
        let given = self.options.to.as_ref().map(|it| Address::parse(it, "--to")).transpose()?;
        if let (Some(given), Some(file)) = (&given, &self.file)
            && file.from.values().any(|it| {
                Address::parse(it, "").is_ok_and(|it| it.without_password() == given.without_password())
            })
        {
            return Err(Error::invalid("--to names the set-up's source")
                .hint("Swap --from and --to, or pass another file with --config."));
        }
        let address = given.or(stored).ok_or_else(|| {
            Error::invalid("no destination is given")
                .hint("Pass --to URL, or run this where syncunit.toml is.")
        })?;
        Ok(address.signed_in_as(self.login.clone()))
    }

    pub fn source_addresses(&self) -> Result<BTreeMap<String, Address>> {
        let stored = self.file.iter().flat_map(|file| &file.from);
        let stored = stored.map(|(name, it)| {
            Ok((name.clone(), stored_address(it, &format!("the set-up's source \"{name}\""))?))
        });
        let given = self.given_database().map(|it| Ok((self.source_name()?, Address::parse(it, "--from")?)));
        stored.chain(given).collect()
    }

    /// `--from`, unless it names a folder. A path that leads nowhere is taken for a folder too, and not for a database's name.
    pub fn given_database(&self) -> Option<&str> {
        let is_a_path = |text: &str| {
            Path::new(text).exists() || (text.contains(['/', '\\']) && !text.contains(['=', ':']))
        };
        self.options.from.as_deref().filter(|text| !is_a_path(text))
    }

    /// The folder that `--from` names, or else the set-up's.
    pub fn folder_path(&self) -> Option<PathBuf> {
        let given = self.options.from.as_ref().filter(|_| self.given_database().is_none()).map(PathBuf::from);
        given.or_else(|| {
            Some(Self::path_in(&self.options).with_file_name(self.file.as_ref()?.folder.as_ref()?))
        })
    }

    /// How the set-up file would name a folder. That is the same in every checkout.
    pub fn name_of_folder(&self, folder: &Path) -> Result<String> {
        let whole = |path: &Path| {
            path.canonicalize()
                .or_else(|_| std::path::absolute(path))
                .map_err(|error| file_error("find", path, &error))
        };
        let beside = Self::path_in(&self.options).with_file_name("");
        let is_relative = folder.is_relative() || (beside.is_absolute() && folder.starts_with(&beside));
        let (folder, home) = (whole(folder)?, whole(&beside.join("."))?);
        Ok(match pathdiff::diff_paths(&folder, &home).filter(|_| is_relative || folder.starts_with(&home)) {
            Some(way) if way.as_os_str().is_empty() => ".".to_owned(),
            Some(way) => way.iter().map(|part| part.to_string_lossy()).join("/"),
            None => folder.display().to_string(),
        })
    }

    /// The folder that is the source, if one is.
    pub fn folder(&self) -> Result<Option<FolderSource>> {
        let Some(path) = self.folder_path() else { return Ok(None) };
        if self.given_database().is_some() {
            let has_sources = self.file.iter().any(|file| !file.sources().is_empty());
            let error = Error::invalid(
                "the set-up's source is a folder, and --from or SYNCUNIT_FROM names a database",
            );
            return if has_sources {
                Ok(None)
            } else {
                Err(error.hint("Leave it out. Only syncunit dump reads that database."))
            };
        }
        self.folder_at(path).map(Some)
    }

    pub fn folder_at(&self, path: PathBuf) -> Result<FolderSource> {
        let settings = self.file.as_ref().map(|file| file.files.clone()).unwrap_or_default();
        Ok(FolderSource { name: self.name_of_folder(&path)?, path, settings })
    }

    /// Describes all tables of the set-up, in the transaction that is open.
    pub fn describe_tables(&self, destination: &Destination) -> Result<Vec<FiledTable>> {
        folder::describe(destination, self.file.as_ref().map(|file| file.entities().join(",")).as_deref())
    }

    /// Reads the folder that is the source, in the transaction that is open.
    pub fn load_folder(&self, destination: &Destination) -> Result<Option<LoadedFolder>> {
        self.folder()?.map(|folder| folder.load(self.describe_tables(destination)?)).transpose()
    }

    /// Calls a function that reads the source, which may be a folder.
    pub fn call_with_source(
        &self,
        destination: &Destination,
        function: &str,
        arguments: Value,
    ) -> Result<Vec<Record>> {
        let Some(folder) = self.folder()? else { return destination.call(function, arguments) };
        let folder = destination.transaction(|| folder.load(self.describe_tables(destination)?))?;
        let rows = destination.transaction(|| folder.run(destination, function, arguments));
        let rows = rows.map_err(|error| folder.explain(destination, &error.message).unwrap_or(error))?;
        // A sync has its errors in its rows.
        let failed = rows.iter().filter(|_| function == "sync").find_map(|row| row.cell("error"));
        failed.and_then(|message| folder.explain(destination, message)).iter().for_each(terminal::error);
        Ok(rows)
    }

    pub fn connect(&self) -> Result<Destination> {
        let destination = Destination::open(&self.destination_address()?, self.source_addresses()?)?;
        destination.wire.jobs.set(self.options.jobs.into());
        Ok(destination)
    }

    /// Connects to a destination that has syncunit's tables already.
    pub fn connect_to_runs(&self) -> Result<Destination> {
        let destination = self.connect()?;
        if destination.has_extension() || destination.wire.keeper.get().is_some() {
            return Ok(destination);
        }
        Err(Error::unready("syncunit has stored nothing at this destination")
            .hint("Run syncunit compare first, or check --to."))
    }

    /// Connects, and imports the set-up file. Also returns what a call is to be given for the `named` entities, which are only
    /// those of the file.
    pub fn connect_with_set_up(&self, named: Option<String>) -> Result<(Destination, Option<String>)> {
        let destination = self.connect_to_a_set_up()?;
        if destination.has_extension() && self.given_database().is_some() {
            terminal::warning(&Error::warning(
                "the extension reads each source through its foreign server, and not through --from",
            ));
        }
        let entities = match self.file {
            Some(_) => destination.transaction(|| self.import_set_up(&destination, named))?,
            None => named,
        };
        Ok((destination, entities))
    }

    /// Connects, and fails unless there is a set-up in a file or at the destination.
    pub fn connect_to_a_set_up(&self) -> Result<Destination> {
        let destination = self.connect()?;
        if self.file.is_some() || destination.has_extension() || destination.wire.login.has_state {
            return Ok(destination);
        }
        Err(Error::unready("there is no set-up")
            .hint("Run syncunit init --from URL --to URL, which writes syncunit.toml."))
    }

    /// The second half of `connect_with_set_up`, in the transaction that is open.
    pub fn import_set_up(&self, destination: &Destination, named: Option<String>) -> Result<Option<String>> {
        let Some(file) = &self.file else { return Ok(named) };
        match (file.import(destination)?, named.filter(|it| it != "*")) {
            (Some(_), Some(named)) if !destination.has_extension() => file.matching(&named).map(Some),
            (all, named) => Ok(named.or(all)),
        }
    }

    /// The entities of the file, if there is one.
    pub fn entities(&self) -> Vec<String> {
        self.file.as_ref().map(SetUpFile::entities).unwrap_or_default()
    }

    /// Says whether to go on.
    pub fn confirm(&self, question: &str) -> Result<bool> {
        let goes_on = self.options.yes || terminal::confirm(question)?;
        if !goes_on {
            terminal::tell("Nothing was written.");
        }
        Ok(goes_on)
    }
}

fn stored_address(stored: &str, what: &str) -> Result<Address> {
    let address = Address::parse(stored, what)?;
    if address.has_password() {
        return Err(Error::invalid(format!("{what} holds a password"))
            .hint("Move it to PGPASSWORD or ~/.pgpass, since the file belongs in git."));
    }
    Ok(address)
}
