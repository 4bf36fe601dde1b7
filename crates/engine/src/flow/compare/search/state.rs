//! What a run is asked for, and what it has found so far.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::Accounts;
use crate::compare::Instances;
use crate::error::Error;
use crate::flow::base::Bases;
use crate::flow::write_log::WriteLog;
use crate::model::{Catalog, ChangeSet, Entity, Keys, TablePair};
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

/// Entities are known by their place in the catalog, and tables by their index.
pub struct Search<'a> {
    pub catalog: &'a Catalog,
    pub sources: &'a Sources<'a>,
    pub log: &'a dyn WriteLog,
    pub bases: &'a Bases,
    pub method: Method,
    pub asked: BTreeSet<usize>,
    /// Those that were asked for, as they are compared.
    pub keys: BTreeMap<usize, Spool>,
    pub bound: &'a Bound,
    /// What has been or is about to be compared of each entity. One that is missing: nothing.
    pub instances: BTreeMap<usize, Instances>,
    /// The entities whose instances have grown since they were compared.
    pub due: BTreeSet<usize>,
    /// Of the entities that may be read again.
    pub pairs: BTreeMap<usize, Vec<TablePair>>,
    /// Hundreds of sources may fill one table. The changes of those that are alike go with the first one's, so
    /// that all that follows is done once. This has the others, each with its first id.
    pub pools: BTreeMap<usize, Vec<(i64, &'a str)>>,
    pub changes: ChangeSet,
    /// `id, reason` of the changes that rest on a value which could not be looked up.
    pub unfounded: Spool,
    /// `id, reason` of the changes that have more at the source than this side has room for.
    pub left_behind: Spool,
    /// Of the tables that are no mirrors.
    pub accounts: BTreeMap<usize, Accounts>,
    /// The `id` of the changes of child rows that are left out with their parent.
    pub left_out: Spool,
    /// `id, at` of the changes whose target keeps their time.
    pub times: Spool,
    /// The changes' attachments.
    pub attached: Spool,
    pub tables: BTreeMap<usize, TableRun>,
    pub warnings: BTreeMap<usize, Vec<Error>>,
    pub next_id: i64,
}
