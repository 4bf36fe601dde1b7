//! A compare's dealings with the bases: it judges the rows that differ, and moves the base of those that do not.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;

use super::identity::Identity;
use super::opened::OpenBase;
use crate::base::{Accounts, Coverage, Digests, Judge, Judged, Parents};
use crate::error::{Error, Result};
use crate::model::{
    Catalog, Changes, Entity, Keys, Layout, Missing, RunBase, Selection, Table, TablePair, Treatment,
};
use crate::session;
use crate::session::{Spool, lock, progress};
use crate::source::Sources;
use crate::sql::Sql;
use crate::store::base::{
    Amendment, {self as stored},
};
use crate::words::{Changed, LocalEdits, Phase};

/// The rows that a compare has found equal, unless they are among its changes.
#[derive(Clone, Copy)]
pub enum Seen<'a> {
    All,
    /// All rows, according to a log which says that only the rows with these keys may have changed.
    Logged(Option<&'a Keys>),
    Instances(&'a Keys),
    /// No row for sure, since the compare has taken versions on trust, or a folder has no file for the table.
    Nothing,
}

pub struct Judgement {
    pub base: RunBase,
    pub accounts: Accounts,
    /// The table's changes, less those whose rows are as the last apply left them.
    pub changes: Changes,
    /// Why none of the changes may be applied.
    pub refusal: Option<Error>,
}

/// The bases of one run. Tables are known by their index.
#[derive(Default)]
pub struct Bases {
    is_release: bool,
    /// The rows come from a neighbour in a tree, which has judged them already.
    is_off: bool,
    /// Whether nobody attends the run. A source that was cloned anew is then an error, since nobody would read a
    /// warning.
    is_unattended: bool,
    /// The stored bases are to be replaced, with this meaning for the rows that differ.
    reset: Option<Missing>,
    identities: RefCell<HashMap<String, Option<Rc<Identity>>>>,
    /// The known parent rows, by the index of the child table.
    parents: RefCell<HashMap<usize, Parents>>,
    amendments: RefCell<BTreeMap<usize, Amendment>>,
}

impl Bases {
    pub fn new(is_unattended: bool) -> Self {
        Self { is_unattended, ..Self::default() }
    }

    pub fn of_release() -> Self {
        Self { is_release: true, ..Self::default() }
    }

    pub fn none() -> Self {
        Self { is_off: true, ..Self::default() }
    }

    pub fn replacing(missing: Missing) -> Self {
        Self { reset: Some(missing), ..Self::default() }
    }

    /// Whether the run is made without bases, as if every entity were a mirror.
    pub fn is_off(&self) -> bool {
        self.is_off
    }

    pub fn has(&self, entity: &Entity) -> bool {
        !self.is_off && entity.local_edits() != LocalEdits::Ignore
    }

    /// Whether this is the first compare that the table's base sees. It must then look at every value.
    pub fn is_first(&self, sources: &Sources, entity: &Entity, table: &Table) -> Result<bool> {
        let Some(origin) = sources.origin_name(entity).filter(|_| self.has(entity)) else {
            return Ok(false);
        };
        Ok(self.reset.is_some()
            || stored::find(table, &origin)?.is_none_or(|it| it.head.missing != Missing::Absent))
    }

    /// The identity of the table's source. `None` for a source in this database, and for one that does not tell.
    fn identity(
        &self,
        sources: &Sources,
        entity: &Entity,
        table: &Table,
        token: Option<i64>,
    ) -> Result<Option<String>> {
        let Some(server) = entity.config.source.as_ref().filter(|_| sources.is_own(entity)) else {
            return Ok(None);
        };
        if !self.identities.borrow().contains_key(server) && !sources.is_this_database(entity)? {
            let source = sources.source(table)?;
            let found = sources.attempt(entity, || Identity::of(&*source));
            let found = found.map_err(|error| source.failed_on(table.shown(), error))?;
            self.identities.borrow_mut().insert(server.clone(), found.ok().map(Rc::new));
        }
        Ok(self.identities.borrow().get(server).and_then(|it| Some(it.as_ref()?.for_table(table, token))))
    }

    /// Whether the table's source is another database than its base was made with.
    pub fn is_clone(&self, sources: &Sources, entity: &Entity, table: &Table) -> Result<bool> {
        let Some(base) = stored::find(table, &entity.origin_name())? else { return Ok(false) };
        let now = self.identity(sources, entity, table, Some(base.token))?;
        Ok(base.head.identity.zip(now).is_some_and(|(then, now)| then != now))
    }

    /// Judges a table's changes against its base. It must be called for the table's parent first. `unfounded` has the
    /// `id` of the changes that rest on a value which could not be mapped, and `marks` is from `TableLog::note`.
    pub fn judge(
        &self,
        (catalog, sources): (&Catalog, &Sources),
        pair: &TablePair,
        seen: Seen,
        changes: &Changes,
        unfounded: &Spool,
        marks: Option<&Spool>,
    ) -> Result<Judgement> {
        let (table, entity) = (&**pair.table(), catalog.entity_of(pair.table()));
        let (layout, origin) =
            (Layout::of(table, &pair.treatments.with(&[Treatment::Synced])), sources.origin_name(entity));
        let digests = Digests::new(table, &layout).expect("it is the table's own layout");
        let base =
            RunBase { origin: origin.clone(), layout: layout.clone(), local_edits: entity.local_edits() };
        let mut opened = OpenBase::new(&digests, origin.as_deref(), self.is_release, self.reset)?;

        let identity = self.identity(sources, entity, table, opened.token())?;
        let is_clone =
            opened.head.identity.as_ref().zip(identity.as_ref()).is_some_and(|(then, now)| then != now);
        if is_clone && !changes.is_empty() && self.is_unattended {
            return Err(cloned(entity, Error::unready));
        }
        if is_clone && !changes.is_empty() {
            let all = sql!(
                "SELECT id, {unknown}, NULL::text FROM {rows} s",
                unknown = Changed::Unknown,
                rows = changes.rows()
            );
            let accounts = Accounts::new()?;
            accounts.0.extend(&all)?;
            return Ok(Judgement {
                base,
                accounts: accounts.sorted()?,
                changes: changes.clone(),
                refusal: Some(cloned(entity, Error::warning)),
            });
        }
        // A clone's identity is accepted if a whole compare finds no change, since nothing is then left of the base
        // that was made with the earlier source.
        if !is_clone || matches!(seen, Seen::All | Seen::Logged(_)) {
            opened.head.identity = identity.or(opened.head.identity.take());
        }

        let sightings = digests.sightings(changes, unfounded)?;
        let above = self.parents.borrow_mut().remove(&table.index).and_then(|parents| {
            Some(Parents { columns: digests.in_layout(&table.parent_join.as_ref()?.columns)?, ..parents })
        });
        let judge = Judge {
            digests: &digests,
            side: &pair.destination,
            sightings: &sightings,
            missing: opened.head.missing,
            above: above.as_ref(),
            is_partial: self.is_release,
            accounts_for_all: table.config.options.target.keeps_change_times()
                || marks.is_some_and(|it| !it.is_empty()),
        };
        progress::start(Phase::Base, Some(table.oid()), None);
        let judged = match seen {
            _ if origin.is_none() => judge.run(&stored::no_pages()?, None, &Coverage::Nothing, &mut [])?,
            Seen::Nothing => opened.judge_some(&judge, None, &[], &mut [])?,
            Seen::Instances(keys) => self.judge_instances(entity, &opened, &judge, keys)?,
            Seen::Logged(keys) if opened.is_whole() && (keys.is_none() || !layout.key.is_empty()) => {
                let rows = keys.map(|keys| pair.destination.condition(&Selection::Rows(keys.clone())));
                let starts = keys.map_or(Ok(Vec::new()), |keys| digests.of_keys(&table.key, keys))?;
                opened.judge_some(&judge, rows.as_ref(), &starts, &mut [])?
            }
            Seen::All | Seen::Logged(_) => opened.judge_all(&judge)?,
        };
        let Judged { accounts, idle, rewritten, .. } = judged;
        self.amendments.borrow_mut().remove(&table.index);
        if let Some(amendment) =
            origin.map(|origin| opened.amendment(table, origin, rewritten)).transpose()?.flatten()
        {
            self.amendments.borrow_mut().insert(table.index, amendment);
        }
        let accounts = match marks {
            Some(marks) => with_editors(&accounts, marks, entity.local_edits())?,
            None => accounts,
        };
        Ok(Judgement { base, accounts, changes: changes.without(&idle)?, refusal: None })
    }

    fn judge_instances(
        &self,
        entity: &Entity,
        opened: &OpenBase,
        judge: &Judge,
        keys: &Keys,
    ) -> Result<Judged> {
        let table = judge.digests.table;
        let (mut children, mut below) = (Vec::new(), Vec::new());
        for child in entity.tables.iter().filter(|_| opened.head.missing == Missing::Unknown) {
            let join = child.parent_join.as_ref().filter(|join| join.parent.index == table.index);
            if let Some(columns) = join.and_then(|join| judge.digests.in_layout(&join.parent_columns)) {
                children.push(child.index);
                below.push(Parents { columns, known: HashSet::new() });
            }
        }
        // Rows that both sides have deleted are found where the instance is the start of their key.
        let columns =
            table.instance_columns().filter(|columns| table.key.starts_with(columns) && !columns.is_empty());
        let starts = columns.map_or(Ok(Vec::new()), |columns| judge.digests.of_keys(&columns, keys))?;
        let rows = judge.side.condition(&Selection::Instances(keys.clone()));
        let judged = opened.judge_some(judge, Some(&rows), &starts, &mut below)?;
        self.parents.borrow_mut().extend(children.into_iter().zip(below));
        Ok(judged)
    }

    pub fn amendments(&self) -> Vec<Amendment> {
        self.amendments.take().into_values().collect()
    }

    /// Stores the bases after the run's snapshot has ended, and says whether all were stored.
    ///
    /// A base that an apply is at work on, or has moved since, stays as it is. A compare waits for nobody, and the next
    /// compare will find the same.
    pub fn save(&self, catalog: &Catalog, read: impl Iterator<Item = usize>) -> Result<bool> {
        let amendments = self.amendments();
        // The turns of all tables are taken in the order that an apply uses, so that an apply later in this transaction
        // cannot deadlock.
        let mut tables = read.map(|index| catalog.tables[index].oid()).sorted().dedup();
        if amendments.is_empty()
            || !tables.try_fold(true, |has_all, table| Ok::<_, Error>(has_all && lock::try_turn(table)?))?
        {
            return Ok(amendments.is_empty());
        }
        let save = || amendments.iter().try_fold(true, |is_stored, it| Ok(it.save()? && is_stored));
        Ok(session::unless_raced(save)? == Some(true))
    }
}

/// Adds to the accounts who edited each row here. Under `warn` and `block`, a row that was edited before any base
/// counts as a revert too, whatever the source has done to it.
fn with_editors(accounts: &Accounts, marks: &Spool, local_edits: LocalEdits) -> Result<Accounts> {
    let editors: HashMap<i64, String> =
        sql!("SELECT id, ' by ' || by || ' at ' || date_trunc('second', at) FROM {marks}", marks).tuples()?;
    accounts.edited(|id, account| {
        account.editor = editors.get(&id).cloned();
        if account.editor.is_some() && local_edits != LocalEdits::Keep {
            let unknown = account.parts.iter_mut().filter(|part| part.changed == Changed::Unknown);
            unknown.for_each(|part| part.changed = Changed::Here);
        }
    })
}

fn cloned(entity: &Entity, report: fn(String) -> Error) -> Error {
    let name = Sql::text(entity.name());
    let name = name.as_str();
    report(format!("the source of entity \"{}\" is another database than at the last compare", entity.name()))
        .detail("It was cloned anew, restored or moved, so nothing is applied until you say which.")
        .hint(format!(
            "For a fresh clone that nobody has edited yet call syncunit_set_base({name}, 'clone'), for one that has edits 'unknown', and for the same data in a new place 'same'."
        ))
}
