//! The types that the steps share. They build SQL, and read no table.

mod batch;
mod bundle;
mod capture;
mod changes;
mod choice;
mod config;
mod constraint;
mod description;
mod files;
mod graph;
mod outline;
mod overview;
mod pair;
mod parcel;
mod relation;
mod roles;
mod routed;
mod schedule;
mod side;
mod sketch;
mod source;
mod spelling;
mod table;
mod target;
mod tree;
mod values;
mod words;

use std::ffi::CStr;

pub use batch::{Batch, SourceRow};
pub use bundle::{Bundle, FrozenColumn, FrozenEntity, FrozenTable, MAX_UNPACKED, Release, Unfit};
pub use capture::{
    Basis, Events, Feed, Footing, Logged, Position, Seen, Tap, Tapping, Watch, Witness, Writes, digest,
    micros_of, time_of,
};
pub use changes::{ChangeSet, Changes, Pending};
pub use choice::{Choice, Pick};
pub use config::{
    ColumnMapping, Config, EntityConfig, Entries, KnownColumn, ReferenceConfig, Scope, TableConfig,
    ViewColumn, ViewConfig,
};
pub use constraint::{Projection, Reference, Unique};
pub use description::Description;
pub use files::{
    Brought, FileMapping, Found, LinkedFile, Place, STORE, Stat, file_name, is_url, location, paths,
    renamed_file,
};
pub use graph::{Cause, Graph, Node, Timing};
pub use outline::{ColumnUse, Item, Outline, TableUse, Uses};
pub use overview::{ChangeHead, Counts, Need, RunHead, TableHead, Total, UnitGraph, UnitHead};
pub use pair::{Flaw, Reading, TablePair, one_sided};
pub use parcel::{
    LinkState, Load, MAX_PARCEL_ROWS, Marks, Neighbour, Parcel, ParcelTable, Reception, Repair,
};
pub use relation::{Column, Relation, RelationName, Size, Type};
pub use roles::{Role, Roles};
pub use routed::{Agreed, Due, Routed};
pub use schedule::{Park, Schedule, Write};
pub use side::{Keys, Selection, Side, SideColumn};
pub use sketch::{Element, Shape, Sketch};
pub use source::{Attempt, Json, Sketching, Source, SourceRows, each_batch};
pub use spelling::{Miss, likeliest, listed, meant};
pub use table::{Catalog, Entity, Link, Table};
pub use target::stamp;
pub use tree::{MAX_NODE_NUMBER, Route, Tree, TreeNode};
pub use values::{key_text, numbered, output, renamed, same_form, shown, to_text};
pub use words::{
    Access, Direction, Format, Intent, Keep, Kind, LocalEdits, Method, OnBlocked, OnCollision, OnConflict,
    OnStale, Op, Phase, Pull, Status, Target, Via, Warnings, Way, Word,
};

pub type Settings<'a> = [(&'a CStr, &'a CStr)];

/// Set on both sides, so that a value has one text form and no query waits for a compiler.
pub const FIXED_SETTINGS: [(&CStr, &CStr); 10] = [
    (c"TimeZone", c"UTC"),
    (c"DateStyle", c"ISO, MDY"),
    (c"IntervalStyle", c"postgres"),
    (c"extra_float_digits", c"3"),
    (c"bytea_output", c"hex"),
    (c"lc_monetary", c"C"),
    (c"standard_conforming_strings", c"on"),
    (c"array_nulls", c"on"),
    (c"quote_all_identifiers", c"off"),
    (c"jit", c"off"),
];

/// For the catalog queries, which are written in a good join order. By index they take time in
/// proportion to the tables asked for, whatever the catalogs' statistics say.
pub const CATALOG_SETTINGS: [(&CStr, &CStr); 5] = [
    (c"enable_seqscan", c"off"),
    (c"enable_hashjoin", c"off"),
    (c"enable_mergejoin", c"off"),
    (c"join_collapse_limit", c"1"),
    (c"from_collapse_limit", c"1"),
];
