//! Compares one table for a run: its files, its captured writes and its rows.

use std::time::Instant;

use super::{Bound, Search};
use crate::compare::{self, Collector, Counts, Wish};
use crate::error::{Error, Result};
use crate::flow::files::Survey;
use crate::flow::refresh::Verdict;
use crate::flow::sequences;
use crate::model::{Changes, Entity, Selection, TablePair};
use crate::pg::Spool;
use crate::store::{self, TableRun};
use crate::words::Method;

/// What the compare of one table comes to.
pub(super) struct Outcome {
    pub changes: Changes,
    pub unfounded: Spool,
    pub files: Spool,
    pub verdict: Verdict,
    pub run: TableRun,
    pub warnings: Vec<Error>,
}

impl Search<'_> {
    pub(super) fn compare_table(
        &mut self,
        entity: &Entity,
        pair: &TablePair,
        selection: &Selection,
    ) -> Result<Outcome> {
        let is_release = matches!(self.bound, Bound::Instances(_));
        let whole = matches!(selection, Selection::All) && !matches!(self.bound, Bound::Rows(_));
        let (table, start) = (pair.table(), Instant::now());
        let (survey, renamed) = Survey::new(self.sources, entity, pair, selection, false)?;
        let pair = renamed.as_ref().unwrap_or(pair);
        let look = self.refresh.look(self.sources, pair)?;
        let pair = look.history.as_ref().map_or(pair, |history| &history.0);
        // Within some instances, what looks like a delete may be a move. A row that stays keeps its mark.
        let with_deletes = (table.config.deletes && !table.is_history()) || !whole || look.marks.is_some();
        let mut collector = Collector::new(&pair.roles, self.next_id, i64::MAX, with_deletes)?;
        let wish = Wish {
            method: self.method,
            exact: entity.config.is_watched(),
            logged: look.logged.as_ref(),
            expected: &|| store::expected_differences(table),
        };
        let rows = if let Bound::Rows(keys) = self.bound {
            Some(Selection::Rows(keys[&table.index].clone()))
        } else {
            None
        };
        let compared = compare::compare(pair, rows.as_ref().unwrap_or(selection), &wish, &mut collector)?;
        let trust = (compared.method == Method::Version).then(|| compare::taken_on_trust(pair));
        let warnings: Vec<_> = pair.warnings().chain(trust).collect();
        let (Counts { inserts, updates, deletes, kept, passed }, flaws) =
            (collector.counts, collector.flaws.clone());
        let (deletes, kept) =
            if whole && !table.config.deletes { (0, kept + deletes) } else { (deletes, kept) };
        self.next_id += collector.counts.total();
        let changes = collector.changes()?;
        let pairs = &self.pairs[&entity.place()];
        let left_out =
            compare::LeftOut::find(&changes, &|table| Ok(pairs[table.index - entity.main().index].clone()))?;
        self.left_out.append(&left_out.ids)?;
        let (inserts, passed) = (inserts - left_out.passed, passed + left_out.passed);
        let (deletes, kept) = (deletes - left_out.kept, if whole { kept + left_out.kept } else { kept });
        if is_release {
            self.unfounded.append(&compare::taken_keys(&changes)?)?;
        }
        let verdict = self.refresh.judge(&look, pair, &changes, compared.method)?;
        let unfounded = compare::unfounded(pair, &changes, &flaws)?;
        let (changes, for_files) = survey.add_updates(pair, selection, changes, self.next_id)?;
        let (files, updates) = (survey.attach(&changes, &unfounded)?, updates + for_files);
        self.next_id += for_files;
        let earlier = self.tables.get(&table.index).map(|run| (run.bytes, run.elapsed)).unwrap_or_default();
        let notes = warnings.iter().map(|warning| warning.message.clone()).chain(pair.rows_left_out(passed));
        let by_log = (compared.method == Method::Log)
            .then(|| format!("rows of table {} with no captured write are taken to be equal", table.shown()));
        let run = TableRun {
            roles: pair.roles.clone(),
            pool: table.index,
            counts: self.is_all_kept(entity).then_some([inserts, updates, deletes]),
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
        Ok(Outcome { unfounded, files, verdict, changes, run, warnings })
    }
}
