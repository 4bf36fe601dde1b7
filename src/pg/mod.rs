//! All `unsafe` code: PostgreSQL's C interface and libpq, behind the engine's seam. `backend.rs` is the way in.
#![allow(unsafe_code)]

mod allocator;
mod backend;
mod bulk;
mod call;
mod codec;
mod columns;
mod commit;
mod cursor;
mod encoder;
mod expression;
mod extension;
mod facts;
mod guard;
mod large;
mod libpq;
mod list;
mod lock;
mod memo;
mod memory;
mod numeric;
mod planner;
mod progress;
mod query;
mod reader;
mod row;
mod row_hash;
mod scopes;
mod select;
mod server;
mod settings;
mod sketching;
mod snapshot;
mod spool;
mod text;
mod types;
mod versions;

pub use call::{Frame, entry};
pub use extension::outside_extension;

#[pgrx::pg_guard]
pub extern "C-unwind" fn _PG_init() {
    engine::session::set_host(&backend::Backend);
    engine::flow::hooks::set_features(engine::features::ALL);
    allocator::install();
    settings::declare();
    planner::install();
    commit::install();
}
