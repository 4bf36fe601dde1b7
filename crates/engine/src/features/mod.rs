//! The optional features, which a host may leave out. Each folder holds all of one feature: its flow, its types and its
//! stored tables.
//!
//! A feature uses the core freely. The core knows it only through `flow::hooks`.

pub mod capture;
pub mod files;
pub mod tree;
pub mod views;

use crate::flow::hooks::Feature;

pub const ALL: &[&dyn Feature] =
    &[&capture::Capture, &views::Views, &files::LinkedFiles, &tree::TreeOfServers];
