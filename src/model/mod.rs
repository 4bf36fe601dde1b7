//! The types that the steps share. They build SQL, and read neither a user's table nor one of syncunit's.

mod bundle;
mod capture;
mod changes;
mod choice;
mod config;
mod constraint;
mod description;
mod files;
mod graph;
mod origin;
mod overview;
mod pair;
mod parcel;
mod position;
mod relation;
mod roles;
mod routed;
mod schedule;
mod side;
mod source;
mod table;
mod target;
mod tree;
mod values;
mod writes;

pub use bundle::{Bundle, FrozenColumn, FrozenEntity, FrozenTable, MAX_UNPACKED, Release, Unfit};
pub use capture::{Feed, Tap, Tapping, Watch, digest};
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
pub use graph::{Cause, Graph, Node, Timing, breadth_first};
pub use origin::Origin;
pub use overview::{ChangeHead, Counts, Need, RunHead, TableHead, Total, UnitGraph, UnitHead};
pub use pair::{Flaw, Reading, TablePair, one_sided};
pub use parcel::{
    LinkState, Load, MAX_PARCEL_ROWS, Marks, Neighbour, Parcel, ParcelTable, Reception, Repair,
};
pub use position::{Basis, Footing, Position, Seen, Witness};
pub use relation::{Column, Relation, RelationName, Size, Type};
pub use roles::{Role, Roles};
pub use routed::{Agreed, Due, Routed};
pub use schedule::{Park, Schedule, Write};
pub use side::{Keys, Selection, Side, SideColumn};
pub use source::{Attempt, Sketching, Source};
pub use table::{Catalog, Entity, Link, Table};
pub use target::stamp;
pub use tree::{MAX_NODE_NUMBER, Route, Tree, TreeNode};
pub use values::{key_text, micros_of, numbered, output, renamed, same_form, shown, time_of, to_text};
pub use writes::{Events, Logged, Writes};
