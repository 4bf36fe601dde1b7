//! What a run is asked for, and what it has found so far.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::Accounts;
use crate::compare::Instances;
use crate::error::{Error, Result};
use crate::flow::attachments::ATTACHED;
use crate::flow::base::Bases;
use crate::flow::write_log::WriteLog;
use crate::model::{Catalog, ChangeSet, Entity, Keys, RunBase, TablePair};
use crate::session::Spool;
use crate::source::Sources;
use crate::store::TableRun;
use crate::words::Method;

/// The instances that a run is for.
pub struct Wanted<'a> {
    pub asked: Vec<&'a Entity>,
    /// By the entity's place. One that is missing is asked for whole.
    pub keys: BTreeMap<usize, Spool>,
    pub bound: Bound,
}

/// What a bundle has. It says nothing of any other row.
pub enum Bound {
    None,
    /// No bundle: the entities that are asked for are compared, and no others.
    Asked,
    /// By the entity's place.
    Instances(BTreeMap<usize, Spool>),
    /// For each table of the entities that are asked for, by its index.
    Rows(BTreeMap<usize, Keys>),
}

/// What a run reads, and how.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub catalog: &'a Catalog,
    pub sources: &'a Sources<'a>,
    pub log: &'a dyn WriteLog,
    pub bases: &'a Bases,
    pub wanted: &'a Wanted<'a>,
    pub method: Method,
}

/// What a search finds. Entities are known by their place in the catalog, and tables by their index.
pub struct Differences<'a> {
    /// The `Wanted::keys`, turned into the keys by which the main tables are compared.
    pub keys: BTreeMap<usize, Spool>,
    /// Hundreds of sources may fill one table. The changes of those that are alike go with the first one's, so
    /// that all that follows is done once. This has the others, each with its first id.
    pub pools: BTreeMap<usize, Vec<(i64, &'a str)>>,
    pub changes: ChangeSet,
    /// `id, reason` of the changes that rest on a value which could not be looked up.
    pub unfounded: Spool,
    /// `id, reason` of the changes that have more at the source than this side has room for.
    pub left_behind: Spool,
    /// Who changed what, for the tables that have a base.
    pub accounts: BTreeMap<usize, Accounts>,
    /// The changes' attachments.
    pub attached: Spool,
    pub tables: BTreeMap<usize, TableRun>,
    pub warnings: BTreeMap<usize, Vec<Error>>,
    /// The id after that of the last change.
    pub next_id: i64,
}

/// A search that is under way. Entities are known by their place in the catalog.
pub(super) struct Search<'a> {
    pub inputs: Inputs<'a>,
    pub asked: BTreeSet<usize>,
    /// What has been or is about to be compared of each entity. Nothing has of an entity that is missing.
    pub instances: BTreeMap<usize, Instances>,
    /// The entities whose instances have grown since they were compared.
    pub due: BTreeSet<usize>,
    /// The tables of the entities that may be read again, with their sources.
    pub pairs: BTreeMap<usize, Vec<TablePair>>,
    /// The `id` of the changes of child rows that are left out with their parent.
    pub left_out: Spool,
    /// `id, at` of the changes whose target keeps their time.
    pub times: Spool,
    pub found: Differences<'a>,
}

impl Differences<'_> {
    pub(super) fn none() -> Result<Self> {
        let unfounded = Spool::of(columns!(id: INT8, reason: TEXT))?;
        Ok(Self {
            keys: BTreeMap::new(),
            pools: BTreeMap::new(),
            changes: ChangeSet::new(),
            left_behind: unfounded.empty_copy(),
            unfounded,
            accounts: BTreeMap::new(),
            attached: Spool::of(ATTACHED)?,
            tables: BTreeMap::new(),
            warnings: BTreeMap::new(),
            next_id: 0,
        })
    }

    pub fn run_bases(&self) -> BTreeMap<usize, RunBase> {
        self.tables.iter().filter_map(|(&index, run)| Some((index, run.base.clone()?))).collect()
    }
}
