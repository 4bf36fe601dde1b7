//! One table's base during a compare: which of its rows and pages to look at, and what is to be written of it.

use itertools::Itertools;

use crate::base;
use crate::base::{Coverage, Digests, Judge, Judged, Parents, Written};
use crate::error::Result;
use crate::model::{BaseHead, Layout, Missing, Pages, Selection, Table, digest};
use crate::session::Spool;
use crate::sql::Sql;
use crate::store::base::{
    Amendment, NO_ORIGIN, StoredBase, {self as stored},
};

/// Up to this many written rows are cheaper to look at again than to store a new horizon that spares the next compare
/// them.
const FEW_ROWS: i64 = 1000;
/// In a table with more rows than this, the scan that finds the written rows again costs more than storing a new
/// horizon.
const SMALL_TABLE: i64 = 50_000;

/// A base, brought to the table's columns and filters.
pub struct OpenBase {
    stored: Option<StoredBase>,
    pub head: BaseHead,
    /// All of the base's pages, if the stored ones are not to be used.
    pages: Option<Pages>,
    /// Set once the table is known not to have been rewritten since the base was stored.
    has_same_files: bool,
}

pub fn new_head(table: &Table, layout: &Layout, missing: Missing) -> BaseHead {
    let filters =
        digest(&table.lineage().filter_map(|table| table.config.options.filter.as_ref()).collect_vec());
    BaseHead {
        layout: layout.clone(),
        missing,
        filters,
        identity: None,
        files: None,
        horizon: None,
        census: Default::default(),
    }
}

impl OpenBase {
    /// Opens a table's base. With `reset` the base starts empty, and `reset` says what that means for a row that
    /// differs.
    pub fn new(
        digests: &Digests,
        origin: Option<&str>,
        is_release: bool,
        reset: Option<Missing>,
    ) -> Result<Self> {
        let (table, layout) = (digests.table, digests.layout);
        let all = origin.map_or(Ok(Vec::new()), |_| stored::of_table(table))?;
        let by_origin = |origin: Option<&str>| all.iter().find(|base| Some(&*base.origin) == origin).cloned();
        let stored = by_origin(origin).or_else(|| by_origin(is_release.then_some(NO_ORIGIN)));
        let Some(base) = stored.clone().filter(|_| reset.is_none()) else {
            let missing = reset.unwrap_or(Missing::Unknown);
            return Ok(Self {
                has_same_files: false,
                stored,
                head: new_head(table, layout, missing),
                pages: Some(stored::no_pages()?),
            });
        };
        let (mut head, mut pages) = (base.head.clone(), None);
        if head.layout != *layout {
            let (rewritten, missing) = base::relayout(&head, &base.pages(None)?, digests)?;
            head =
                BaseHead { layout: layout.clone(), missing, horizon: None, census: rewritten.growth, ..head };
            pages = Some(rewritten.pages);
        }
        let filters = new_head(table, layout, Missing::Unknown).filters;
        if head.filters != filters {
            head = BaseHead { filters, missing: Missing::Unknown, ..head };
        }
        Ok(Self { stored, head, pages, has_same_files: false })
    }

    /// The stored base's token.
    pub fn token(&self) -> Option<i64> {
        self.stored.as_ref().map(|stored| stored.token)
    }

    /// Whether the base has an entry for every row that was here at the last compare.
    pub fn is_whole(&self) -> bool {
        self.pages.is_none() && self.head.missing == Missing::Absent
    }

    fn pages(&self, keys: Option<&[&Spool]>) -> Result<Pages> {
        match (&self.pages, &self.stored) {
            (None, Some(stored)) => stored.pages(keys),
            (pages, _) => pages.clone().map_or_else(stored::no_pages, Ok),
        }
    }

    /// Judges a part of the table: the changes, the rows `t` that meet the condition `rows`, and the entries whose key
    /// begins with one of the `starts`.
    pub fn judge_some(
        &self,
        judge: &Judge,
        rows: Option<&Sql>,
        starts: &[Vec<i64>],
        below: &mut [Parents],
    ) -> Result<Judged> {
        let keys = Spool::of(columns!(key: BYTEA))?;
        starts.iter().try_for_each(|start| Digests::push_key(&keys, start))?;
        if let Some(rows) = rows.filter(|_| self.pages.is_none()) {
            judge.digests.each_here(judge.side, rows, |key, _| Digests::push_key(&keys, &key))?;
        }
        let coverage = if starts.is_empty() {
            Coverage::Nothing
        } else {
            Coverage::Starts(starts.iter().cloned().collect())
        };
        judge.run(&self.pages(Some(&[&keys, judge.sightings]))?, rows, &coverage, below)
    }

    /// Judges the whole table, by first looking only at the rows that were written since the horizon. The counts then
    /// show whether any other entry is due: one whose row both sides have deleted, or whose edit the source has taken
    /// over.
    pub fn judge_all(&mut self, judge: &Judge) -> Result<Judged> {
        let (now, census) = (base::horizon(judge.digests.table)?, self.head.census);
        self.has_same_files = self
            .head
            .horizon
            .as_ref()
            .zip(now.as_ref())
            .is_some_and(|(earlier, now)| earlier.footing == now.footing);
        let horizons = self.head.horizon.as_ref().zip(now.as_ref()).filter(|_| self.is_whole());
        let written =
            horizons.map(|(earlier, now)| Written::since(judge.side, earlier, now)).transpose()?.flatten();
        let is_few = |written: &Written| {
            written.count == 0
                || (!self.head.layout.key.is_empty() && written.count <= FEW_ROWS.max(written.rows / 4))
        };
        if let Some(Written { condition, count, rows, is_old }) = written.filter(is_few) {
            let judged = self.judge_some(judge, (count > 0).then_some(&condition), &[], &mut [])?;
            if judged.open_seen == census.open && census.here + judged.rewritten.growth.here == rows {
                let is_worth_it = count > FEW_ROWS || (count > 0 && rows > SMALL_TABLE);
                if is_worth_it || is_old || !judged.rewritten.gone.is_empty() {
                    self.head.horizon = now;
                }
                return Ok(judged);
            }
        }
        let all = judge.side.condition(&Selection::All);
        let judged = judge.run(&self.pages(None)?, Some(&all), &Coverage::All, &mut [])?;
        // A filter that reads the time gives the table another footing at each run. That alone is no reason to store a
        // new horizon.
        let has_news =
            !judged.rewritten.gone.is_empty() || !self.is_whole() || !judge.digests.table.is_filtered();
        (self.head.missing, self.head.horizon) =
            (Missing::Absent, if has_news { now } else { self.head.horizon.take() });
        Ok(judged)
    }

    /// What is to be stored of the base. `None` if the stored base is right as it is.
    pub fn amendment(
        self,
        table: &Table,
        origin: String,
        rewritten: base::Rewritten,
    ) -> Result<Option<Amendment>> {
        let Self { stored, mut head, pages, has_same_files } = self;
        head.census = head.census.plus(rewritten.growth);
        if !has_same_files || head.files.is_none() {
            head.files = base::files(table)?;
        }
        let is_same = |stored: &StoredBase| stored.head == head && stored.origin == origin;
        if pages.is_none() && rewritten.gone.is_empty() && stored.as_ref().is_some_and(is_same) {
            return Ok(None);
        }
        let (gone, pages, patches) = match pages {
            None => (Some(rewritten.gone), rewritten.pages, rewritten.patches),
            Some(all) => (None, rewritten.over(&all)?, stored::no_pages()?),
        };
        let (entity, table_id) = (table.config.entity.clone(), table.config.table_id);
        Ok(Some(Amendment { entity, table_id, origin, stored, head, gone, pages, patches }))
    }
}
