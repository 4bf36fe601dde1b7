//! The sink that counts changes and spools their rows.

use std::cmp::Ordering;

use super::merge::{ChangeSink, Rules};
use crate::error::Result;
use crate::model::{Changes, Flaw, Treatments};
use crate::session;
use crate::session::{Row, RowCodec, SourceRow, Spool, Value};
use crate::words::{Op, Word};

/// The most bytes that a row's values may have. PostgreSQL cannot hold one of a gigabyte in memory.
const MAX_ROW: usize = 1_000_000_000;

/// Of a row past `MAX_ROW`, only the values up to this size are kept, to show which row it is.
pub(super) const KEPT_OF_TOO_LARGE: usize = 64 * 1024;

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub inserts: i64,
    pub updates: i64,
    pub deletes: i64,
    /// How many rows only the destination has, and are not to be deleted.
    pub spared: i64,
    /// How many rows only the source has, and are not to be inserted.
    pub passed: i64,
}

pub struct Collector {
    treatments: Treatments,
    old: Spool,
    new: Spool,
    /// `id, flaw` of the changes whose source row could not be mapped.
    pub flaws: Spool,
    pub counts: Counts,
    first_id: i64,
    /// Changes past this many are only counted.
    limit: i64,
    with_deletes: bool,
    pub with_inserts: bool,
}

impl Counts {
    pub fn total(self) -> i64 {
        self.inserts + self.updates + self.deletes
    }
}

impl Collector {
    /// Changes are numbered from `first_id`.
    pub fn new(treatments: &Treatments, first_id: i64, limit: i64, with_deletes: bool) -> Result<Self> {
        let old = treatments.no_rows()?;
        Ok(Self {
            treatments: treatments.clone(),
            new: old.empty_copy(),
            old,
            flaws: Spool::of(columns!(id: INT8, flaw: TEXT))?,
            counts: Counts::default(),
            first_id,
            limit,
            with_deletes,
            with_inserts: treatments.table.config.options.inserts,
        })
    }

    pub fn changes(self) -> Result<Changes> {
        Changes::new(self.treatments, self.old, self.new)
    }

    /// Stores a new row. Its flaw is stored too if it is of the kind `worst`, or worse.
    fn keep(&self, head: &[Value; 2], codec: &RowCodec, source: SourceRow, worst: Flaw) -> Result<()> {
        if let Some(flaw) = too_large(&self.treatments, codec, source) {
            self.flaws.push(&[head[0], Value::Text(&flaw)])?;
            return codec.store_up_to(KEPT_OF_TOO_LARGE, &self.new, head, source);
        }
        if has_flaw(codec, source, worst) {
            self.flaws.push(&[head[0], Value::Text(&codec.flaw_text(source)?.unwrap_or_default())])?;
        }
        codec.store(&self.new, head, source)
    }

    /// Counts a change. Returns the `id` and `op` that its rows start with, or `None` if the rows are not to be stored.
    fn count(&mut self, op: Op) -> Option<[Value<'static>; 2]> {
        session::check_interrupts();
        let before = self.counts.total();
        match op {
            Op::Insert => self.counts.inserts += 1,
            Op::Update => self.counts.updates += 1,
            Op::Delete => self.counts.deletes += 1,
        }
        (before < self.limit).then(|| [Value::Int(self.first_id + before), Value::Text(op.word())])
    }
}

impl ChangeSink<RowCodec> for Collector {
    fn insert(&mut self, codec: &RowCodec, source: SourceRow) -> Result<()> {
        if !self.with_inserts && !has_flaw(codec, source, Flaw::Key) {
            self.counts.passed += 1;
            return Ok(());
        }
        self.count(Op::Insert).map_or(Ok(()), |head| self.keep(&head, codec, source, Flaw::Insert))
    }

    fn update(&mut self, codec: &RowCodec, source: SourceRow, row: &Row) -> Result<()> {
        let Some(head) = self.count(Op::Update) else { return Ok(()) };
        self.keep(&head, codec, source, Flaw::Mention)?;
        self.old.push_from(&head, row, 0)
    }

    fn delete(&mut self, row: &Row) -> Result<()> {
        self.counts.spared += i64::from(!self.with_deletes);
        let head = self.with_deletes.then(|| self.count(Op::Delete)).flatten();
        head.map_or(Ok(()), |head| self.old.push_from(&head, row, 0))
    }

    fn restart(&mut self) {
        self.old = self.old.empty_copy();
        self.new = self.new.empty_copy();
        self.flaws = self.flaws.empty_copy();
        self.counts = Counts::default();
    }
}

/// The flaw of a source row that is larger than `MAX_ROW`.
pub(super) fn too_large(treatments: &Treatments, codec: &RowCodec, source: SourceRow) -> Option<String> {
    let kind = if treatments.is_keyless() { Flaw::Key } else { Flaw::Value };
    let (size, letter) = (codec.size(source), char::from(kind as u8));
    (size > MAX_ROW).then(|| {
        format!(
            "{letter}it has {} MB, and the limit for a row is {} MB",
            size.div_ceil(1 << 20),
            MAX_ROW >> 20
        )
    })
}

/// Whether the row has a flaw of the kind `worst`, or a worse one.
#[inline]
fn has_flaw(codec: &RowCodec, source: SourceRow, worst: Flaw) -> bool {
    codec.flaw.and_then(|field| source.field(field)?.first()).is_some_and(|&letter| letter <= worst as u8)
}

/// A row with a flaw equals no other row, and a row whose key has a flaw sorts after all others.
impl Rules for RowCodec {
    type Row = Row;

    #[inline]
    fn identical(&self, source: SourceRow, row: &Row) -> bool {
        (**self).identical(source, row) && !has_flaw(self, source, Flaw::Value)
    }

    fn order(&self, source: SourceRow, row: &Row) -> Result<Ordering> {
        if has_flaw(self, source, Flaw::Key) { Ok(Ordering::Greater) } else { (**self).order(source, row) }
    }

    fn order_at_source(&self, first: SourceRow, second: SourceRow) -> Result<Ordering> {
        match [first, second].map(|row| has_flaw(self, row, Flaw::Key)) {
            [_, true] => Ok(Ordering::Less),
            [true, false] => Ok(Ordering::Greater),
            [false, false] => (**self).order_at_source(first, second),
        }
    }

    fn same(&self, source: SourceRow, row: &Row) -> Result<bool> {
        Ok(!has_flaw(self, source, Flaw::Value) && (**self).same(source, row)?)
    }
}
