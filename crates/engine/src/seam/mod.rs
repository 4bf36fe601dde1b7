//! What a host implements for the engine, and the plain data that passes between them.
//!
//! The seam is low on purpose. A host runs statements, holds rows, and opens scopes; it knows nothing of compares
//! or applies. The engine does not call these traits itself, but the functions of `session`, which wrap them.

mod batch;
mod codec;
mod connection;
mod expression;
mod host;
pub mod oids;
mod outline;
mod row;
mod scope;
mod store;
mod stored_settings;

pub use batch::{Batch, SourceRow, SourceRows};
pub use codec::{Codec, Converted, Converter, Field, Texts};
pub use connection::{Connection, Dialing};
pub use expression::{ExpressionKind, Filter, Formula, Input, OF_SETTINGS, Over, Portable};
pub use host::{Encodings, Expressions, Facts, NewColumn, Progress, Scopes, Session, Statements};
pub use oids::{CollationOid, RoleOid, TableOid, TypeOid};
pub use outline::{ColumnUse, Item, Outline, TableUse, Uses};
pub use row::{Fields, FromField, FromRow, Row, Value};
pub use scope::{DEFAULT_SETTINGS, FIXED_SETTINGS, LOCAL_SETTINGS, Lock, SEARCH_PATH, Scope, Settings, Work};
pub use store::{LargeValue, Store, StoreReader};
pub use stored_settings::{Needs, StoredSettings};
pub(crate) use stored_settings::{STORED, fixed_value, setting_name, under};
