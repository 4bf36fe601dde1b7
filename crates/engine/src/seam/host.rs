//! The session at the destination, as the engine needs it.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::rc::Rc;

use super::batch::{Batch, SourceRows};
use super::codec::{Codec, Converter, Field};
use super::connection::Dialing;
use super::expression::{ExpressionKind, Filter, Formula, Input, Over};
use super::outline::Outline;
use super::row::Row;
use super::scope::{Lock, Scope, Work};
use super::store::Store;
use super::stored_settings::{Needs, StoredSettings};
use crate::error::{Error, Result};
use crate::sql::Sql;
use crate::words::Phase;

/// A call runs in one transaction of this session. The functions of `session` document most methods further.
pub trait Session: Statements + Scopes + Encodings + Expressions + Facts {
    /// Starts to connect to a foreign server, as the current role.
    fn dial(&self, server: &str) -> Result<Box<dyn Dialing>>;

    /// Ends the call if someone has cancelled it. It is called for each row, and must cost next to nothing.
    fn check_interrupts(&self);

    fn notice(&self, report: Error);

    fn warning(&self, report: Error);

    /// The progress that this call has last published.
    fn progress(&self) -> Progress;

    fn publish(&self, progress: Progress);

    /// The calls that are under way in this database.
    fn calls(&self) -> Vec<Progress>;

    fn after_commit(&self, work: Box<dyn FnOnce() -> Result<()>>);
}

pub trait Statements {
    /// Calls `each` for every row until it returns false. This is the quick way, for a callback that only passes the
    /// row on to a `Codec` or a `Store`.
    fn scan(&self, statement: &Sql, each: &mut dyn FnMut(&Row) -> Result<bool>) -> Result<()>;

    /// Calls `each` for every row, and then frees what reading the row took.
    fn each(&self, statement: &Sql, each: &mut dyn FnMut(&Row) -> Result<()>) -> Result<()>;

    /// All rows in binary form, as a source would send them.
    fn batch(&self, query: &Sql) -> Result<Batch>;

    /// The rows of one SELECT in binary form. The first batch has `first` rows.
    fn cursor(&self, query: Sql, first: usize) -> Result<Box<dyn SourceRows>>;

    fn store(&self, statement: &Sql) -> Result<Rc<dyn Store>>;

    /// Makes a store without rows, and runs no statement to do so.
    fn empty_store(&self, columns: &[NewColumn]) -> Result<Rc<dyn Store>>;

    /// Writes a query's rows to one of syncunit's own tables, by the names of their columns.
    fn insert(&self, query: &Sql, table: u32) -> Result<()>;

    fn add_columns(&self, schema: &str, table: &str, columns: &[NewColumn]) -> Result<()>;

    /// Has the table dropped when syncunit is removed from the database.
    fn drop_with_extension(&self, table: u32);

    /// Lets later statements name a type in a schema on which their role has no USAGE.
    fn note_hidden_type(&self, ty: u32);
}

pub trait Scopes {
    /// The scope ends when `work` succeeds. After an error, the rollback ends it.
    fn within(&self, scope: Scope, work: Work) -> Result<()>;

    /// The inner `Err` is a failure of `work` that has been rolled back. The outer one ends the call.
    fn savepoint(&self, work: Work) -> Result<Result<()>>;

    fn lock(&self, table: u32, lock: Lock) -> Result<()>;

    /// Waits for the transactions that have written the table, and holds up nobody.
    fn wait_for_writers(&self, table: u32);

    /// Takes a lock on the table that only syncunit's calls ask for, until the transaction ends.
    fn take_turn(&self, table: u32) -> Result<()>;

    /// Takes the table's turn if that needs no wait, and says whether it did.
    fn try_turn(&self, table: u32) -> bool;
}

pub trait Encodings {
    /// From UTF-8 to the database's encoding.
    fn to_server(&self, text: &str) -> Result<CString>;

    fn read_text(&self, bytes: &[u8]) -> Result<String>;

    /// From the encoding with this number to the database's. After an error, a rollback must follow.
    fn recoded(&self, text: &[u8], encoding: i64) -> Result<Vec<u8>>;

    /// Makes a codec for rows with these fields. `key` holds indexes into `fields`.
    fn codec(&self, fields: Vec<Field>, key: &[usize]) -> Result<Box<dyn Codec>>;

    fn converter(&self, from: (u32, i32), named: &Sql, cast: Option<[&Sql; 2]>)
    -> Result<Box<dyn Converter>>;

    /// The size of a type's binary form, if it is one of the common types whose size is fixed.
    fn sent_width(&self, ty: u32) -> Option<usize>;
}

pub trait Expressions {
    fn normalize(&self, over: Over, text: &str, purpose: ExpressionKind) -> Result<String>;

    fn formula(&self, columns: &[Input], text: &str, purpose: ExpressionKind) -> Result<Formula>;

    fn filter(&self, table: u32, text: &str, settings: &StoredSettings) -> Result<Filter>;

    fn tables_read(&self, table: u32, filter: &str) -> Result<BTreeSet<u32>>;

    /// The settings on which the value of an expression over the row `t` may depend.
    fn needs_of_label(&self, table: u32, label: &Sql) -> Result<Needs>;

    /// The settings on which a conversion from or to this type may depend.
    fn needs_of_type(&self, ty: u32) -> Needs;

    fn follow_renames(
        &self,
        table: u32,
        text: &str,
        old_names: &[String],
        purpose: ExpressionKind,
    ) -> Result<String>;

    /// A column's default or generation expression, if it has one whose volatility matches `is_volatile`.
    fn column_default(&self, table: u32, number: i16, is_volatile: bool) -> Result<Option<Sql>>;

    fn outline(&self, query: &str) -> Result<Outline>;

    fn split_name(&self, name: &str) -> Result<Option<Vec<String>>>;
}

pub trait Facts {
    /// The destination's version, as `server_version_num` has it.
    fn version(&self) -> i32;

    /// The OID of one of syncunit's own tables or sequences.
    fn own_relation(&self, name: &str) -> Result<u32>;

    fn current_role(&self) -> u32;

    fn is_member(&self, of: u32) -> bool;

    /// The value that the caller has for one of the settings that a call changes.
    fn caller_setting(&self, name: &CStr) -> Option<CString>;

    /// The value that RESET would give a setting.
    fn default_setting(&self, name: &CStr) -> CString;

    /// The directories under which linked files may lie, with commas between them.
    fn file_roots(&self) -> Result<String>;

    fn random(&self) -> Result<i64>;

    fn session_id(&self) -> String;

    fn sequence_state(&self, sequence: u32) -> Result<(i64, bool)>;

    fn is_this_transaction(&self, xmin: i64) -> bool;

    fn has_pending_triggers(&self, table: u32) -> bool;

    fn can_cast(&self, from: u32, to: u32) -> bool;

    fn can_assign(&self, from: u32, to: u32) -> bool;

    fn is_string(&self, ty: u32) -> bool;

    fn has_equality(&self, ty: u32) -> bool;
}

pub struct NewColumn {
    pub name: String,
    /// The column's type. It is never a domain, whose constraints would be checked against the table's rows.
    pub ty: u32,
    pub typmod: i32,
    /// The column's collation, or 0 for the type's own.
    pub collation: u32,
}

impl NewColumn {
    pub fn built_in(name: &str, ty: u32) -> Self {
        Self { name: name.to_owned(), ty, typmod: -1, collation: 0 }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub pid: i32,
    pub role: u32,
    /// `None` between calls, and in a parallel worker.
    pub phase: Option<Phase>,
    pub table: u32,
    pub done: i64,
    /// How many rows are expected. Negative if that is not known.
    pub expected: i64,
}
