//! All `unsafe` code: PostgreSQL's C interface and libpq, behind safe types.
#![allow(unsafe_code)]

mod allocator;
mod batch;
mod bulk;
mod call;
mod codec;
mod columns;
mod commit;
mod cursor;
mod encoder;
pub mod expression;
mod extension;
mod facts;
mod guard;
mod json;
mod large;
mod libpq;
mod line;
pub mod lock;
mod memo;
mod memory;
mod numeric;
mod outline;
mod planner;
pub mod progress;
mod query;
mod reader;
mod row;
mod row_hash;
mod select;
mod server;
mod session;
mod settings;
mod sketching;
mod snapshot;
mod spool;
mod text;
pub mod types;
mod versions;

pub use batch::{Batch, SourceRow, SourceRows, each_batch};
pub use call::{Call, Frame, Output, entry};
pub use codec::*;
pub use columns::{NewColumn, add_columns};
pub use commit::after_commit;
pub use cursor::Cursor;
pub use encoder::{in_server_encoding, sent_width};
pub use extension::{LIBRARY_VERSION, drop_with_extension, outside_extension};
pub use facts::{database_name, is_this_transaction, random, sequence_state, session_id, table_name};
pub use guard::{check_interrupts, notice, subtransaction, unless_raced, warning};
pub use json::Json;
pub use large::{LARGE, LargeValue};
pub use libpq::Connection;
pub use line::Line;
pub use outline::{ColumnUse, Item, Outline, TableUse, Uses};
pub use query::joining_spools;
pub use reader::Reader;
pub use row::Row;
pub use select::outline;
pub use server::{Dialing, dial, no_such_server};
pub use session::{
    BY_INDEX, CATALOG_SETTINGS, FIXED_SETTINGS, Settings, as_delta_owner, as_foreign_key_check, as_keeper,
    as_role, current_role, for_triggers, has_pending_triggers, with_caller_settings, with_settings,
    with_users_functions,
};
pub use settings::{applying, file_roots};
pub use snapshot::{Earlier, Snapshot};
pub use spool::{Spool, Value};
pub use text::{from_server, split_name, texts, to_server};
pub use versions::{VERSION, is_member};

#[pgrx::pg_guard]
pub extern "C-unwind" fn _PG_init() {
    allocator::install();
    settings::declare();
    planner::install();
    commit::install();
}
