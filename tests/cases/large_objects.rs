//! Tests of large_objects.
