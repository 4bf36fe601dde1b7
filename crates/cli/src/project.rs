//! What a verb works on: the options and the set-up file, and the connections that they give.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use engine::error::{Error, Result};

use crate::destination::Destination;
use crate::libpq::Address;
use crate::options::Common;
use crate::set_up_file::SetUpFile;
use crate::terminal;

/// The name of a source that nobody has named.
const SOURCE: &str = "source";

pub struct Project {
    pub options: Common,
    pub file: Option<SetUpFile>,
}

impl Project {
    pub fn path_in(options: &Common) -> PathBuf {
        options.config.clone().unwrap_or_else(|| Path::new("syncunit.toml").to_owned())
    }

    /// A file that was not named may be missing.
    pub fn read(options: Common) -> Result<Self> {
        let path = Self::path_in(&options);
        let file = (options.config.is_some() || path.exists()).then(|| SetUpFile::read(&path)).transpose()?;
        Ok(Self { options, file })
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
        given.or(stored).ok_or_else(|| {
            Error::invalid("no destination is given")
                .hint("Pass --to URL, or run this where syncunit.toml is.")
        })
    }

    pub fn source_addresses(&self) -> Result<BTreeMap<String, Address>> {
        let stored = self.file.iter().flat_map(|file| &file.from);
        let stored = stored.map(|(name, it)| {
            Ok((name.clone(), stored_address(it, &format!("the set-up's source \"{name}\""))?))
        });
        let given =
            self.options.from.iter().map(|it| Ok((self.source_name()?, Address::parse(it, "--from")?)));
        stored.chain(given).collect()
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
        let destination = self.connect()?;
        if destination.has_extension() && self.options.from.is_some() {
            terminal::warning(&Error::warning(
                "the extension reads each source through its foreign server, and not through --from",
            ));
        }
        match &self.file {
            Some(file) => {
                let entities = match (file.import(&destination)?, named.filter(|it| it != "*")) {
                    (Some(_), Some(named)) if !destination.has_extension() => {
                        Some(destination.transaction(|| file.matching(&named))?)
                    }
                    (all, named) => named.or(all),
                };
                Ok((destination, entities))
            }
            None if destination.has_extension() || destination.wire.login.has_state => {
                Ok((destination, named))
            }
            None => Err(Error::unready("there is no set-up")
                .hint("Run syncunit init --from URL --to URL, which writes syncunit.toml.")),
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
