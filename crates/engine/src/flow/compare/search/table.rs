//! Compares one table for a run: its attachments, its logged writes and its rows.

use std::time::Instant;

use super::state::{Bound, Inputs, Search};
use crate::base::Accounts;
use crate::compare::{Collector, Compared, Counts, MAX_KEYS, Wish};
use crate::error::{Error, Result};
use crate::flow::base::Seen;
use crate::flow::{hooks, sequences};
use crate::model::{Changes, Entity, Keys, Logged, Selection, Table, TablePair, renamed};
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

/// The rows in which a table differs, before its attachments and its base have had their say.
struct DifferingRows {
    changes: Changes,
    counts: Counts,
    /// `id, flaw` of the changes whose source row could not be mapped.
    flaws: Spool,
    compared: Compared,
}

impl Search<'_> {
    pub(super) fn compare_table(
        &mut self,
        entity: &Entity,
        pair: &TablePair,
        selection: &Selection,
    ) -> Result<ComparedTable> {
        let Inputs { catalog, sources, log, bases, wanted, .. } = self.inputs;
        let (table, start, has_base) = (pair.table(), Instant::now(), bases.has(entity));
        let (attachments, renamed) =
            hooks::attachments().of_table(sources, entity, pair, selection, false)?;
        let pair = renamed.as_ref().unwrap_or(pair);
        let log = log.of_table(sources, pair)?;
        let pair = log.own_pair().unwrap_or(pair);
        let DifferingRows { changes, counts, flaws, compared } =
            self.differing_rows(entity, pair, selection, log.logged())?;
        let trust = (compared.method == Method::Version).then(|| compare::taken_on_trust(pair));
        let mut warnings: Vec<_> = pair.warnings().chain(trust).collect();

        let times = table
            .config
            .options
            .target
            .keeps_change_times()
            .then(|| compare::times(&changes, log.written()))
            .transpose()?;
        let marks = log.note(pair, &changes, compared.method, times.as_ref())?;
        let unfounded = compare::unfounded(pair, &changes, &flaws)?;
        if matches!(wanted.bound, Bound::Instances(_)) {
            self.found.unfounded.append(&compare::taken_keys(&changes)?)?;
        }
        let (mut changes, added) = attachments.add_updates(pair, selection, changes, self.found.next_id)?;
        let attached = attachments.attach(&changes, &unfounded)?;
        self.found.next_id += added;

        let (mut base, mut accounts) = (None, None);
        if has_base {
            let seen = seen(table, selection, compared.method, log.logged());
            let judged = bases.judge((catalog, sources), pair, seen, &changes, &unfounded, marks.as_ref())?;
            if let Some(refusal) = judged.refusal {
                self.block_all(&changes, &refusal)?;
                warnings.push(refusal);
            }
            (changes, base, accounts) = (judged.changes, Some(judged.base), Some(judged.accounts));
        }
        self.found
            .left_behind
            .append(&sources.left_behind(pair, &changes, || written_keys(pair, &changes))?)?;

        let (earlier_bytes, earlier_time) =
            self.found.tables.get(&table.index).map(|run| (run.bytes, run.elapsed)).unwrap_or_default();
        let notes =
            warnings.iter().map(|warning| warning.message.clone()).chain(pair.rows_left_out(counts.passed));
        let by_log = (compared.method == Method::Log).then(|| {
            format!(
                "rows of table {} with no {} are taken to be equal",
                table.shown(),
                hooks::write_logs().words().entry
            )
        });
        let run = TableRun {
            treatments: pair.treatments.clone(),
            pool: table.index,
            counts: (self.is_all_stored(entity) && !has_base).then_some([
                counts.inserts,
                counts.updates + added,
                counts.deletes,
            ]),
            base,
            whole: self.reads_all_rows(selection) && !table.config.is_unread,
            is_converted: pair.readings.iter().any(|it| it.is_converted_here || it.has_own_settings),
            source_table: pair.source_table.clone(),
            notes: notes.chain(by_log).collect(),
            source_sequences: sequences::at_source(sources, &changes)?,
            method: compared.method,
            why: compared.why,
            spared: counts.spared,
            bytes: earlier_bytes + compared.bytes,
            elapsed: earlier_time + start.elapsed(),
        };
        Ok(ComparedTable { unfounded, attached, times, accounts, changes, run, warnings })
    }

    /// Whether rows are edited here too. Two sides that count their own versions may come to the same number with
    /// different rows.
    pub(super) fn distrusts_versions(&self, entity: &Entity) -> bool {
        entity.config.is_watched() || self.inputs.bases.has(entity)
    }

    fn reads_all_rows(&self, selection: &Selection) -> bool {
        matches!(selection, Selection::All) && !matches!(self.inputs.wanted.bound, Bound::Rows(_))
    }

    fn differing_rows(
        &mut self,
        entity: &Entity,
        pair: &TablePair,
        selection: &Selection,
        logged: Option<&Logged>,
    ) -> Result<DifferingRows> {
        let Inputs { sources, bases, wanted, method, .. } = self.inputs;
        let (table, is_whole, has_base) = (pair.table(), self.reads_all_rows(selection), bases.has(entity));
        // Deletes are collected in two cases where the table takes none. Among only some instances, what looks like a delete
        // may be a row that has moved. And a base must hear of each row that only one side has, or it would take it for equal.
        let with_deletes = (table.config.options.deletes && !table.is_history()) || !is_whole || has_base;
        let mut collector = Collector::new(&pair.treatments, self.found.next_id, i64::MAX, with_deletes)?;
        collector.with_inserts |= has_base;
        let is_first = method == Method::Version && bases.is_first(sources, entity, table)?;
        let wish = Wish {
            method: if is_first { Method::Auto } else { method },
            exact: self.distrusts_versions(entity),
            logged,
            log_words: hooks::write_logs().words(),
            expected: &|| store::expected_differences(table),
        };
        let rows = match &wanted.bound {
            Bound::Rows(keys) => Some(Selection::Rows(keys[&table.index].clone())),
            _ => None,
        };
        let compared = match table.config.is_unread {
            true => Compared { method: Method::Merge, why: "it has no file".to_owned(), rows: 0, bytes: 0 },
            false => compare::compare(pair, rows.as_ref().unwrap_or(selection), &wish, &mut collector)?,
        };
        let (mut counts, flaws) = (collector.counts, collector.flaws.clone());
        self.found.next_id += counts.total();
        if is_whole && !table.config.options.deletes {
            counts.spared += std::mem::take(&mut counts.deletes);
        }
        let (changes, pairs) = (collector.changes()?, &self.pairs[&entity.place()]);
        let mut left_out =
            compare::LeftOut::find(&changes, &|table| Ok(pairs[table.index - entity.main().index].clone()))?;
        left_out.pass_inserts(&changes, &flaws)?;
        self.left_out.append(&left_out.ids)?;
        counts.inserts -= left_out.passed;
        counts.passed += left_out.passed;
        counts.deletes -= left_out.spared;
        counts.spared += if is_whole { left_out.spared } else { 0 };
        Ok(DifferingRows { changes, counts, flaws, compared })
    }

    fn block_all(&self, changes: &Changes, refusal: &Error) -> Result<()> {
        let hint = refusal.hint.as_deref().unwrap_or_default().trim_end_matches('.');
        let reason = Sql::text(&format!("{}. {hint}", refusal.message));
        self.found.unfounded.extend(&sql!("SELECT id, {reason} FROM {rows} s", reason, rows = changes.rows()))
    }
}

/// The rows that the compare has looked at. A base may take only those for equal.
fn seen<'a>(table: &Table, selection: &'a Selection, method: Method, logged: Option<&'a Logged>) -> Seen<'a> {
    match (selection, method, logged) {
        _ if table.config.is_unread => Seen::Nothing,
        (Selection::Instances(keys), ..) => Seen::Instances(keys),
        (_, Method::Version, _) => Seen::Nothing,
        (_, Method::Log, Some(Logged::Keys(keys))) => Seen::Logged(Some(keys)),
        (_, Method::Log, _) => Seen::Logged(None),
        _ => Seen::All,
    }
}

/// The keys of the inserts and updates, or `None` if the table has no key or they are too many to send.
fn written_keys(pair: &TablePair, changes: &Changes) -> Result<Option<Keys>> {
    let key = &pair.table().key;
    let rows =
        sql!("SELECT {key} FROM {new} s", key = renamed(pair.treatments.of_row("s", key)), new = changes.new);
    if key.is_empty() { Ok(None) } else { compare::keys_of(&rows, key.len(), MAX_KEYS) }
}
