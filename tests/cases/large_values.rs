//! Tests of large_values.
