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

pub use batch::Batch;
pub use batch::SourceRow;
pub use batch::SourceRows;
pub use codec::Codec;
pub use codec::Converted;
pub use codec::Converter;
pub use codec::Field;
pub use connection::Connection;
pub use connection::Dialing;
pub use expression::Filter;
pub use expression::Formula;
pub use expression::Input;
pub use expression::OF_SETTINGS;
pub use expression::Over;
pub use expression::Portable;
pub use expression::Purpose;
pub use host::Encodings;
pub use host::Expressions;
pub use host::Facts;
pub use host::NewColumn;
pub use host::Progress;
pub use host::Scopes;
pub use host::Session;
pub use host::Statements;
pub use outline::ColumnUse;
pub use outline::Item;
pub use outline::Outline;
pub use outline::TableUse;
pub use outline::Uses;
pub use row::Fields;
pub use row::Row;
pub use row::Value;
pub use scope::FIXED_SETTINGS;
pub use scope::Lock;
pub use scope::Scope;
pub use scope::Settings;
pub use scope::Work;
pub use store::LargeValue;
pub use store::Store;
pub use store::StoreReader;
pub use stored_settings::Needs;
pub(crate) use stored_settings::STORED;
pub use stored_settings::StoredSettings;
pub(crate) use stored_settings::fixed_value;
pub(crate) use stored_settings::setting_name;
pub(crate) use stored_settings::under;
