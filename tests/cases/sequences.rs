//! Tests of sequences.
