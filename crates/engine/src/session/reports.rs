//! Talks to whoever made the call.

use super::current::host;
use crate::error::Error;

/// Ends the call if someone has cancelled it.
pub fn check_interrupts() {
    host().check_interrupts()
}

pub fn notice(report: Error) {
    host().notice(report)
}

pub fn warning(report: Error) {
    host().warning(report)
}
