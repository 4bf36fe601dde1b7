//! How a verb has ended, which is the exit status.

use crate::records::Record;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    /// It is done, or all is equal.
    Done = 0,
    /// There are differences, or something was left out.
    Open = 1,
    Failed = 2,
}

impl Ending {
    pub fn open_if(is_open: bool) -> Self {
        if is_open { Self::Open } else { Self::Done }
    }

    /// The worst of the rows' endings.
    pub fn of(records: &[Record], ending: impl Fn(&Record) -> Self) -> Self {
        records.iter().map(ending).max().unwrap_or(Self::Done)
    }
}
