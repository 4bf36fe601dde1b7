//! Compares the instances that were asked for, and then those that their changes may depend on, until none
//! is new.

mod keys;
pub mod state;
mod table;

use std::collections::{BTreeMap, BTreeSet};

use state::{Bound, Differences, Inputs, Search};
use table::ComparedTable;

use crate::base::Accounts;
use crate::compare::{Instances, MAX_KEYS};
use crate::error::{Error, Result};
use crate::graph::Inquiry;
use crate::model::{ChangeSet, Entity, Selection, TablePair};
use crate::session::Spool;
use crate::store::TableRun;
use crate::words::{Method, Op};
use crate::{base, compare, graph, session};

pub type Failures = BTreeMap<String, Error>;

/// It runs in a pinned snapshot. With `failures`, an entity with a scope that cannot be read is noted there, and the others go on.
pub fn search<'a>(inputs: Inputs<'a>, failures: Option<&mut Failures>) -> Result<Differences<'a>> {
    let mut search = Search::new(inputs)?;
    search.run(failures)?;
    search.finish()
}

impl<'a> Search<'a> {
    fn new(inputs @ Inputs { catalog, wanted, .. }: Inputs<'a>) -> Result<Self> {
        let instances: BTreeMap<_, _> =
            wanted.asked.iter().map(|entity| (entity.place(), Instances::all(entity.main()))).collect();
        let asked: BTreeSet<_> = instances.keys().copied().collect();
        let mut search = Self {
            inputs,
            due: asked.clone(),
            asked,
            instances,
            pairs: BTreeMap::new(),
            left_out: Spool::of_ids([])?,
            times: Spool::of(columns!(id: INT8, at: INT8))?,
            found: Differences::none()?,
        };
        search.found.keys = search.all_instance_keys(&wanted.keys)?;
        let known = match &wanted.bound {
            Bound::Instances(known) => search.all_instance_keys(known)?,
            _ => search.found.keys.clone(),
        };
        for (entity, keys) in known {
            let mut some = Instances::none(catalog.entities[entity].main())?;
            some.add(&sql!("TABLE {keys}", keys))?;
            search.instances.insert(entity, some);
            search.due.insert(entity);
        }
        Ok(search)
    }

    fn run(&mut self, mut failures: Option<&mut Failures>) -> Result<()> {
        let (catalog, sources) = (self.inputs.catalog, self.inputs.sources);
        sources.expect(self.due.iter().copied());
        self.sum_ahead()?;
        while !self.due.is_empty() {
            let mut fresh = ChangeSet::new();
            let due = std::mem::take(&mut self.due);

            for entity in due.into_iter().map(|entity| &catalog.entities[entity]) {
                let (first_id, can_fail) =
                    (self.found.next_id, self.asked.contains(&entity.place()) && entity.main().is_scoped());
                let mut compare = || sources.explained(entity, || self.compare(entity));
                match failures.as_mut().filter(|_| can_fail) {
                    Some(failures) => match session::subtransaction(compare)? {
                        Ok(outcomes) => self.keep(entity, first_id, outcomes, &mut fresh)?,
                        Err(error) => drop(failures.insert(entity.name().to_owned(), error)),
                    },
                    None => {
                        compare().and_then(|outcomes| self.keep(entity, first_id, outcomes, &mut fresh))?
                    }
                }
                if self.is_whole(entity.place()) {
                    self.pairs.remove(&entity.place());
                    sources.release(entity)?;
                }
            }
            for changes in fresh.values_mut() {
                *changes = graph::as_they_will_stand(changes.clone())?;
            }
            for inquiry in graph::inquiries(catalog, &fresh, |table| {
                matches!(self.inputs.wanted.bound, Bound::None) && !self.is_whole(table.entity)
            })? {
                self.follow(inquiry)?;
            }
            self.found.changes.extend(fresh);
        }
        Ok(())
    }

    /// Entities with a scope are left to their turn, since there may be hundreds, each with a server of its own.
    fn sum_ahead(&mut self) -> Result<()> {
        let Inputs { catalog, sources, method, .. } = self.inputs;
        let mut pairs = Vec::new();
        for entity in self.due.clone().into_iter().map(|entity| &catalog.entities[entity]) {
            if session::jobs() > 1 && self.is_whole(entity.place()) && !entity.main().is_scoped() {
                sources.explained(entity, || self.resolve_pairs(entity))?;
                // A table that may be taken on trust by its version column is not summed at all.
                let is_exact = method != Method::Auto || self.distrusts_versions(entity);
                let is_summed =
                    |pair: &&TablePair| is_exact || pair.table().config.options.version_column.is_none();
                pairs.extend(self.pairs[&entity.place()].iter().filter(is_summed).cloned());
            }
        }
        super::methods::sum_ahead(&pairs, method)
    }

    fn finish(mut self) -> Result<Differences<'a>> {
        self.pairs.clear();
        // The changes that are left out have stayed until now, since an inquiry may find that such a row has moved, and
        // the log must keep their keys.
        for changes in self.found.changes.values_mut() {
            *changes = compare::without(changes, &self.left_out)?;
        }
        for changes in
            self.found.changes.values_mut().filter(|changes| !changes.table().config.options.deletes)
        {
            changes.old = sql!("SELECT * FROM {old} WHERE op <> 'delete'", old = changes.old).to_spool()?;
        }
        self.complete_accounts()?;
        for (index, changes) in self
            .found
            .changes
            .iter_mut()
            .filter(|(_, changes)| changes.table().config.options.target.keeps_change_times())
        {
            *changes = compare::with_sync_columns(changes, &self.times)?;
            self.found
                .tables
                .entry(*index)
                .and_modify(|run| (run.treatments, run.counts) = (changes.treatments.clone(), None));
        }
        Ok(self.found)
    }

    /// Drops the accounts of the changes that were left out, and joins the conflicts of each instance.
    fn complete_accounts(&mut self) -> Result<()> {
        for (index, Accounts(rows)) in &mut self.found.accounts {
            let changes = &self.found.changes[index];
            if rows.len() > changes.new.len() + changes.count(Op::Delete) {
                let left = sql!(
                    "SELECT a.* FROM {all} a JOIN {changes} s USING (id)",
                    all = *rows,
                    changes = changes.rows()
                );
                *rows = left.join_spools()?.sorted()?;
            }
        }
        let bases = self.found.run_bases();
        let mut entities =
            self.inputs.catalog.entities.iter().filter(|entity| bases.contains_key(&entity.main().index));
        entities.try_for_each(|entity| {
            base::spread_conflicts(entity, &self.found.changes, &bases, &mut self.found.accounts)
        })
    }

    fn is_whole(&self, entity: usize) -> bool {
        self.instances.get(&entity).is_some_and(Instances::is_all)
    }

    /// Whether it is compared once, and every change is part of the run.
    fn is_all_stored(&self, entity: &Entity) -> bool {
        self.asked.contains(&entity.place()) && self.found.keys.is_empty()
    }

    fn resolve_pairs(&mut self, entity: &Entity) -> Result<()> {
        if !self.pairs.contains_key(&entity.place()) {
            self.pairs.insert(entity.place(), self.inputs.sources.pairs(entity)?);
        }
        Ok(())
    }

    /// Compares all of the entity's instances so far anew, so that a row that moved between two
    /// of them is one update.
    fn compare(&mut self, entity: &Entity) -> Result<Vec<ComparedTable>> {
        self.resolve_pairs(entity)?;
        let pairs = &self.pairs[&entity.place()];
        let instances = self.instances.get_mut(&entity.place()).expect("what is due has instances");
        instances.start_round(pairs);
        let selection = instances.selection()?;
        if matches!((&selection, &self.inputs.wanted.bound), (Selection::All, Bound::Instances(_))) {
            return Err(Error::unsupported(format!("the instances of entity \"{}\" cannot be picked by their keys", entity.name()),
            )
            .detail(format!(
                "They are over {MAX_KEYS}, one holds a NULL, or its keys have another type or a nondeterministic collation."
            ))
            .hint("Compare it with its source instead."));
        }
        pairs.clone().iter().map(|pair| self.compare_table(entity, pair, &selection)).collect()
    }

    fn keep(
        &mut self,
        entity: &'a Entity,
        first_id: i64,
        outcomes: Vec<ComparedTable>,
        fresh: &mut ChangeSet,
    ) -> Result<()> {
        let mut first = entity;
        if self.is_all_stored(entity) && entity.is_like(entity) {
            let has_its_treatments = |other: &&Entity| {
                other.tables.iter().zip(&outcomes).all(|(table, ours)| {
                    self.found.tables[&table.index].treatments.of == ours.run.treatments.of
                })
            };
            let mut firsts = self.found.pools.keys().map(|&other| &self.inputs.catalog.entities[other]);
            first = firsts.find(|other| other.is_like(entity) && has_its_treatments(other)).unwrap_or(entity);
            let others = self.found.pools.entry(first.place()).or_default();
            others.extend((first.place() != entity.place()).then_some((first_id, entity.name())));
        }
        for (ComparedTable { changes, unfounded, attached, times, accounts, run, warnings }, pool) in
            outcomes.into_iter().zip(&first.tables)
        {
            let index = changes.table().index;
            match fresh.get_mut(&pool.index) {
                Some(pool) => pool.append(&changes)?,
                None => drop(fresh.insert(index, changes)),
            }
            self.found.unfounded.append(&unfounded)?;
            self.found.attached.append(&attached)?;
            self.found.accounts.extend(accounts.map(|accounts| (index, accounts)));
            times.map_or(Ok(()), |times| self.times.append(&times))?;
            self.found.tables.insert(index, TableRun { pool: pool.index, ..run });
            self.found.warnings.insert(index, warnings);
        }
        Ok(())
    }

    fn follow(&mut self, inquiry: Inquiry) -> Result<()> {
        let (Inquiry::Destination { table, .. } | Inquiry::Source { table, .. }) = &inquiry;
        let (entity, sources) = (self.inputs.catalog.entity_of(table), self.inputs.sources);
        let mut instances =
            self.instances.remove(&entity.place()).map_or_else(|| Instances::none(entity.main()), Ok)?;
        let grew = match &inquiry {
            Inquiry::Destination { instances: query, .. } => instances.add(query)?,
            Inquiry::Source { columns, values, .. } => {
                values.exists()?
                    && !instances.is_all()
                    && sources.explained(entity, || {
                        self.resolve_pairs(entity)?;
                        instances.add_from_source(
                            &self.pairs[&entity.place()][table.index - entity.main().index],
                            columns,
                            values,
                        )
                    })?
            }
        };
        self.instances.insert(entity.place(), instances);
        self.due.extend(grew.then_some(entity.place()));
        Ok(())
    }
}
