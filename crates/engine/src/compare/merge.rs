//! The ordered merge: one pass over both sides, advancing the one with the smaller key.
//!
//! The destination pushes its rows, and the merge pulls the source's. It knows nothing of
//! PostgreSQL, and trusts only the destination's order.

use std::cmp::Ordering;

use crate::error::Result;
use crate::session::{Batch, SourceRow, SourceRows};

pub trait Rules {
    type Row: ?Sized;

    /// A quick test, which may miss rows that `order` and `same` find equal.
    fn identical(&self, source: SourceRow, row: &Self::Row) -> bool;
    fn order(&self, source: SourceRow, row: &Self::Row) -> Result<Ordering>;
    fn order_at_source(&self, first: SourceRow, second: SourceRow) -> Result<Ordering>;
    fn same(&self, source: SourceRow, row: &Self::Row) -> Result<bool>;
}

/// Takes what the merge finds.
pub trait ChangeSink<R: Rules> {
    fn insert(&mut self, rules: &R, source: SourceRow) -> Result<()>;
    fn update(&mut self, rules: &R, source: SourceRow, row: &R::Row) -> Result<()>;
    fn delete(&mut self, row: &R::Row) -> Result<()>;
    /// Forgets every change that the sink has taken, for another try.
    fn restart(&mut self);
}

/// Why the merge stopped at `Merge::current`. What it found until then is worthless.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    OutOfOrder,
    DuplicateKey,
}

pub struct Merge<'a, R: Rules> {
    rules: &'a R,
    source: &'a mut dyn SourceRows,
    sink: &'a mut dyn ChangeSink<R>,
    batch: Batch,
    /// The previous batch. It is kept for its last row, which the next source row must follow in key order.
    earlier: Batch,
    next: usize,
    ended: bool,
    pub fault: Option<Fault>,
}

impl<'a, R: Rules> Merge<'a, R> {
    pub fn new(rules: &'a R, source: &'a mut dyn SourceRows, sink: &'a mut dyn ChangeSink<R>) -> Self {
        let (batch, earlier) = Default::default();
        Self { rules, source, sink, batch, earlier, next: 0, ended: false, fault: None }
    }

    pub fn current(&self) -> SourceRow<'_> {
        self.batch.row(self.next)
    }

    #[inline]
    fn has_row(&mut self) -> Result<bool> {
        if self.next == self.batch.len() && !self.ended {
            std::mem::swap(&mut self.batch, &mut self.earlier);
            self.source.next(&mut self.batch)?;
            (self.next, self.ended) = (0, self.batch.is_empty());
        }
        Ok(!self.ended && self.fault.is_none())
    }

    /// Takes the destination's next row, whose key must be above all earlier ones. Returns false after a fault.
    #[inline]
    pub fn push(&mut self, row: &R::Row) -> Result<bool> {
        while self.has_row()? {
            let source = self.batch.row(self.next);
            if !self.rules.identical(source, row) {
                match self.rules.order(source, row)? {
                    Ordering::Less => {
                        self.insert()?;
                        continue;
                    }
                    Ordering::Greater => break,
                    Ordering::Equal if self.rules.same(source, row)? => {}
                    Ordering::Equal => self.sink.update(self.rules, source, row)?,
                }
            }
            self.next += 1;
            return Ok(true);
        }
        if self.fault.is_none() {
            self.sink.delete(row)?;
        }
        Ok(self.fault.is_none())
    }

    /// Call after the destination's last row.
    pub fn finish(&mut self) -> Result<()> {
        while self.has_row()? {
            self.insert()?;
        }
        Ok(())
    }

    /// Reports the current source row as an insert, after checking its order. Only inserts need that check: a source
    /// row that matches a destination row is in order because the destination is.
    fn insert(&mut self) -> Result<()> {
        let source = self.batch.row(self.next);
        let previous = match self.next.checked_sub(1) {
            Some(row) => Some(self.batch.row(row)),
            None => self.earlier.len().checked_sub(1).map(|row| self.earlier.row(row)),
        };
        match previous.map_or(Ok(Ordering::Less), |previous| self.rules.order_at_source(previous, source))? {
            Ordering::Less => {
                self.sink.insert(self.rules, source)?;
                self.next += 1;
            }
            Ordering::Equal => self.fault = Some(Fault::DuplicateKey),
            Ordering::Greater => self.fault = Some(Fault::OutOfOrder),
        }
        Ok(())
    }
}

#[cfg(test)]
#[path = "merge_tests.rs"]
mod tests;
