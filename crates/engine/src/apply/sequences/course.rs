//! How far a sequence may be moved.
//!
//! A sequence goes from key to key for as long as they continue its numbering. A wide gap is more likely the start of
//! another side's range, or a marker such as 999999999. Staying before it costs nothing until the gap is used up, while
//! moving cannot be taken back.

use super::sequence::{Sequence, SequenceState};
use crate::model::SourceSequence;

/// A gap continues the numbering if it has at most this many values, or a tenth of those used so far.
const NEAR: i128 = 500;

/// Why a sequence stays before a key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    SourceRange,
    End,
    Gap,
}

/// Its numbers have the sign that makes the sequence count up.
#[derive(Clone)]
pub struct Headroom {
    sign: i128,
    step: i128,
    start: i128,
    end: i128,
    next: i128,
    /// The last key that was passed.
    passed: Option<i64>,
    source: Option<(i128, Option<i128>)>,
    /// No value was ever drawn, so this side hands out no ids.
    pub is_unused: bool,
}

impl Headroom {
    /// `widest` is the greatest value that the sequence's columns hold.
    pub fn new(
        sequence: &Sequence,
        state: &SequenceState,
        widest: i64,
        source: Option<&SourceSequence>,
    ) -> Self {
        let (sign, step) = (i128::from(sequence.increment.signum()), i128::from(sequence.increment).abs());
        let up = |value: i64| i128::from(value) * sign;
        let source = source.filter(|source| source.increment.signum() == sequence.increment.signum());
        Self {
            sign,
            step,
            start: up(sequence.start),
            end: up(sequence.min).max(up(sequence.max)).min(widest.into()),
            next: up(state.last_value) + step * i128::from(state.is_called),
            passed: None,
            source: source.map(|source| (up(source.start), source.last_value.map(up))),
            is_unused: !state.is_called && state.last_value == sequence.start,
        }
    }

    /// The lowest and the highest key that the sequence has yet to come to. Its very last value is left out: that is
    /// someone's marker.
    pub fn ahead(&self) -> Option<(i64, i64)> {
        let (a, b) = ((self.next * self.sign) as i64, ((self.end - 1) * self.sign) as i64);
        (self.next < self.end).then(|| (a.min(b), a.max(b)))
    }

    /// How many values the sequence hands out before it comes to the key.
    pub fn values_before(&self, key: i64) -> i128 {
        (i128::from(key) * self.sign - self.next) / self.step
    }

    pub fn passed(&self) -> Option<i64> {
        self.passed
    }

    /// Goes past the next key in the sequence's order, if it may.
    pub fn pass(&mut self, key: i64) -> Result<(), Stop> {
        let (to, at) =
            (i128::from(key) * self.sign, self.passed.map_or(self.next, |at| i128::from(at) * self.sign));
        let (gap, left, used) =
            ((to - at) / self.step, (self.end - to) / self.step, (at - self.start) / self.step);
        if let Some((start, _)) = self.source
            && (self.next + 1..=to).contains(&start)
            && (!self.is_unused || (start - self.next) / self.step > NEAR)
        {
            return Err(Stop::SourceRange);
        }
        let is_near = gap <= NEAR.max(used / 10);
        if gap > if is_near { left } else { left / 10 } {
            return Err(Stop::End);
        }
        // While the source's sequence is about where ours is, a far key was typed in and starts no range.
        let is_stray =
            self.source.and_then(|source| source.1).is_some_and(|last| (last - at) / self.step <= NEAR);
        if !(is_near || self.is_unused || is_stray) {
            return Err(Stop::Gap);
        }
        self.passed = Some(key);
        Ok(())
    }
}
