//! Works out which of a run's changes are still written, given the edits made here.

use std::collections::BTreeMap;

use crate::base::{Accounts, Digests, Merged};
use crate::error::Result;
use crate::model::{Catalog, Cause, ChangeSet, Changes, Outcomes, RunBase};
use crate::session::Spool;
use crate::sql::Sql;
use crate::{base, graph};

pub struct Edits {
    /// All changes, as a run stores them: an update has this side's values in the columns that stay.
    pub listed: ChangeSet,
    /// The changes that an apply writes. The graph treats the rows of all other changes as untouched.
    pub written: ChangeSet,
    pub outcomes: Outcomes,
}

impl Edits {
    /// Merges the edits made here into the changes. `found` has the source's rows unchanged. The maps are keyed by the
    /// table's index, and have no entry for a mirror.
    pub fn of(
        catalog: &Catalog,
        found: &ChangeSet,
        bases: &BTreeMap<usize, RunBase>,
        accounts: &BTreeMap<usize, Accounts>,
    ) -> Result<Self> {
        let mut edits = Self { listed: found.clone(), written: found.clone(), outcomes: Outcomes::new()? };
        for (index, accounts) in accounts.iter().filter(|(_, accounts)| !accounts.0.is_empty()) {
            let (found, RunBase { layout, local_edits, .. }) = (&found[index], &bases[index]);
            let digests = Digests::new(found.table(), layout).expect("the run fits its tables");
            let Merged { mut listed, unwritten, theirs } =
                base::merge(&digests, found, accounts, *local_edits)?;
            if !theirs.is_empty() {
                listed = graph::as_they_will_stand(listed)?;
            }
            edits.written.insert(*index, listed.without(&unwritten)?);
            edits.listed.insert(*index, listed);
            let outcomes = &edits.outcomes;
            outcomes.accounts.append(&accounts.0)?;
            outcomes.theirs.append(&theirs)?;
            outcomes.unwritten.append(&unwritten)?;
            outcomes.reasons.append(&base::reasons(catalog, &digests, found, accounts, *local_edits)?)?;
        }
        edits.outcomes.accounts = edits.outcomes.accounts.sorted()?;
        Ok(edits)
    }

    /// The `id` of the unsettled changes in which each side may have a row of its own under one key.
    pub fn contested(&self) -> Result<Spool> {
        if self.outcomes.reasons.is_empty() {
            return Spool::of_ids([]);
        }
        let is_by_id = |it: &&Changes| it.table().is_keyed_by_id() && it.table().natural_key.is_empty();
        let by_id = self
            .written
            .values()
            .filter(is_by_id)
            .map(|it| sql!("id IN (SELECT id FROM {new})", new = it.new));
        sql!(
            "SELECT id FROM {reasons} JOIN {accounts} USING (id)
             WHERE kind IS NOT NULL AND (account::json ->> 'cause' = 'inserts' OR cause = {unknown} AND {is_by_id})",
            reasons = self.outcomes.reasons,
            accounts = self.outcomes.accounts,
            unknown = Cause::Unknown.code(),
            is_by_id = Sql::any(by_id)
        )
        .join_spools()
    }
}
