//! Compares one table for a run: its attachments, its logged writes and its rows.

use std::time::Instant;

use super::state::{Bound, Search};
use crate::base::Accounts;
use crate::compare::{Collector, Counts, MAX_KEYS, Wish};
use crate::error::{Error, Result};
use crate::flow::base::Seen;
use crate::flow::{hooks, sequences};
use crate::model::{Changes, Entity, Logged, Selection, TablePair};
use crate::session::Spool;
use crate::sql::Sql;
use crate::store::TableRun;
use crate::words::Method;
use crate::{compare, store};

/// What the compare of one table comes to.
pub(super) struct ComparedTable {
    pub changes: Changes,
    pub unfounded: Spool,
    pub attached: Spool,
    /// `id, at`, if the table keeps the time of each change.
    pub times: Option<Spool>,
    /// `None` for a mirror.
    pub accounts: Option<Accounts>,
    pub run: TableRun,
    pub warnings: Vec<Error>,
}

impl Search<'_> {
    pub(super) fn compare_table(
        &mut self,
        entity: &Entity,
        pair: &TablePair,
        selection: &Selection,
    ) -> Result<ComparedTable> {
        let is_release = matches!(self.bound, Bound::Instances(_));
        let whole = matches!(selection, Selection::All) && !matches!(self.bound, Bound::Rows(_));
        let (table, start) = (pair.table(), Instant::now());
        let (attachments, renamed) =
            hooks::attachments().of_table(self.sources, entity, pair, selection, false)?;
        let pair = renamed.as_ref().unwrap_or(pair);
        let log = self.log.of_table(self.sources, pair)?;
        let pair = log.own_pair().unwrap_or(pair);
        // Within some instances, what looks like a delete may be a move. A base must not take a row that stays for equal,
        // nor one that does not come for gone.
        let has_base = self.bases.has(entity);
        let with_deletes = (table.config.deletes && !table.is_history()) || !whole || has_base;
        let mut collector = Collector::new(&pair.treatments, self.next_id, i64::MAX, with_deletes)?;
        collector.with_inserts |= has_base;
        let is_first = self.method == Method::Version && self.bases.is_first(self.sources, entity, table)?;
        let wish = Wish {
            method: if is_first { Method::Auto } else { self.method },
            // Two sides that count their own versions may come to the same number with different rows.
            exact: entity.config.is_watched() || has_base,
            logged: log.logged(),
            expected: &|| store::expected_differences(table),
        };
        let rows = if let Bound::Rows(keys) = self.bound {
            Some(Selection::Rows(keys[&table.index].clone()))
        } else {
            None
        };
        let compared = compare::compare(pair, rows.as_ref().unwrap_or(selection), &wish, &mut collector)?;
        let trust = (compared.method == Method::Version).then(|| compare::taken_on_trust(pair));
        let mut warnings: Vec<_> = pair.warnings().chain(trust).collect();
        let (Counts { inserts, updates, deletes, kept, passed }, flaws) =
            (collector.counts, collector.flaws.clone());
        let (deletes, kept) =
            if whole && !table.config.deletes { (0, kept + deletes) } else { (deletes, kept) };
        self.next_id += collector.counts.total();
        let changes = collector.changes()?;
        let pairs = &self.pairs[&entity.place()];
        let mut left_out =
            compare::LeftOut::find(&changes, &|table| Ok(pairs[table.index - entity.main().index].clone()))?;
        left_out.pass_inserts(&changes, &flaws)?;
        self.left_out.append(&left_out.ids)?;
        let (inserts, passed) = (inserts - left_out.passed, passed + left_out.passed);
        let (deletes, kept) = (deletes - left_out.kept, if whole { kept + left_out.kept } else { kept });
        let times =
            table.config.target.is_stamped().then(|| compare::times(&changes, log.written())).transpose()?;
        let marks = log.note(pair, &changes, compared.method, times.as_ref())?;
        let unfounded = compare::unfounded(pair, &changes, &flaws)?;
        if is_release {
            self.unfounded.append(&compare::taken_keys(&changes)?)?;
        }
        let (mut changes, added) = attachments.add_updates(pair, selection, changes, self.next_id)?;
        let (attached, updates) = (attachments.attach(&changes, &unfounded)?, updates + added);
        self.next_id += added;
        let (mut base, mut accounts) = (None, None);
        if has_base {
            let seen = match (selection, compared.method, log.logged()) {
                (Selection::Instances(keys), ..) => Seen::Instances(keys),
                (_, Method::Version, _) => Seen::Nothing,
                (_, Method::Log, Some(Logged::Keys(keys))) => Seen::Logged(Some(keys)),
                (_, Method::Log, _) => Seen::Logged(None),
                _ => Seen::All,
            };
            let found = self.bases.judge(
                (self.catalog, self.sources),
                pair,
                seen,
                &changes,
                &unfounded,
                marks.as_ref(),
            )?;
            if let Some(refusal) = found.refusal {
                let reason = Sql::text(&format!(
                    "{}. {}",
                    refusal.message,
                    refusal.hint.as_deref().unwrap_or_default().trim_end_matches('.')
                ));
                self.unfounded.extend(&sql!(
                    "SELECT id, {reason} FROM {rows} s",
                    reason,
                    rows = changes.rows()
                ))?;
                warnings.push(refusal);
            }
            (changes, base, accounts) = (found.changes, Some(found.base), Some(found.accounts));
        }
        let key = crate::model::renamed(pair.treatments.of_row("s", &table.key));
        let rows = sql!("SELECT {key} FROM {new} s", key, new = changes.new);
        let keys = || {
            if table.key.is_empty() { Ok(None) } else { compare::keys_of(&rows, table.key.len(), MAX_KEYS) }
        };
        self.left_behind.append(&self.sources.left_behind(pair, &changes, keys)?)?;
        let earlier = self.tables.get(&table.index).map(|run| (run.bytes, run.elapsed)).unwrap_or_default();
        let notes = warnings.iter().map(|warning| warning.message.clone()).chain(pair.rows_left_out(passed));
        let by_log = (compared.method == Method::Log)
            .then(|| format!("rows of table {} with no captured write are taken to be equal", table.shown()));
        let run = TableRun {
            treatments: pair.treatments.clone(),
            pool: table.index,
            counts: (self.is_all_kept(entity) && !has_base).then_some([inserts, updates, deletes]),
            base,
            whole,
            is_converted: pair.readings.iter().any(|it| it.is_converted_here || it.has_own_settings),
            source_table: pair.source_table.clone(),
            notes: notes.chain(by_log).collect(),
            source_sequences: sequences::at_source(self.sources, &changes)?,
            method: compared.method,
            why: compared.why,
            kept,
            bytes: earlier.0 + compared.bytes,
            elapsed: earlier.1 + start.elapsed(),
        };
        Ok(ComparedTable { unfounded, attached, times, accounts, changes, run, warnings })
    }
}
