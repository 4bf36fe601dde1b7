//! Tests of pulls.
