//! The destination, as the rest of the engine uses it: statements, spools, scopes and locks.
//!
//! Each function here calls the host of the current thread through `seam`.

mod codec;
mod current;
pub mod expression;
mod facts;
mod json;
mod line;
pub mod lock;
pub mod progress;
mod query;
mod reports;
mod scopes;
mod snapshot;
mod spool;
mod stored_settings;
mod text;
pub mod types;

pub use codec::{RowCodec, converter, sent_width};
pub use current::set_host;
pub use facts::{
    current_role, database_name, file_roots, has_pending_triggers, is_extension, is_member,
    is_this_transaction, own_relation, random, sequence_state, servers, session_id, table_name, version,
};
pub use json::Json;
pub use line::{Line, dial, jobs, no_such_server, workers};
pub use query::{add_columns, drop_with_extension, each_batch};
pub use reports::{check_interrupts, notice, warning};
pub use scopes::{
    BY_INDEX, CATALOG_SETTINGS, after_commit, as_delta_owner, as_foreign_key_check, as_keeper, as_role,
    commit_so_far, for_triggers, in_server_encoding, joining_spools, side_by_side, subtransaction,
    unless_raced, with_caller_settings, with_settings, with_users_functions,
};
pub use snapshot::{Earlier, Snapshot};
pub use spool::{LARGE, Spool, SpoolColumns, SpoolReader};
pub use text::{from_server, from_server_lossy, recoded, texts, to_server};

pub use self::expression::{outline, split_name};
pub use self::query::applying;
pub use crate::seam::{
    Batch, ColumnUse, Connection, Converter, Dialing, FIXED_SETTINGS, Field, Item, LargeValue, NewColumn,
    Outline, Row, Settings, SourceRow, SourceRows, TableUse, Texts, Uses, Value,
};
