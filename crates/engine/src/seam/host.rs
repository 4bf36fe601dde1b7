//! The session at the destination, as the engine needs it.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::rc::Rc;

use super::batch::{Batch, SourceRows};
use super::codec::{Codec, Converter, Field};
use super::connection::{Connection, Dialing};
use super::expression::{ExpressionKind, Filter, Formula, Input, Over};
use super::oids::{CollationOid, RoleOid, TableOid, TypeOid};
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

    /// On how many further connections to each server the tables may be summed. The answer 1 means none.
    fn jobs(&self) -> usize {
        1
    }

    /// Opens `jobs` connections to the destination that have the lasting snapshot, the current role and the current
    /// settings, and only read.
    fn workers(&self) -> Result<Vec<Box<dyn Connection>>> {
        Ok(Vec::new())
    }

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
    fn insert(&self, query: &Sql, table: TableOid) -> Result<()>;

    fn add_columns(&self, schema: &str, table: &str, columns: &[NewColumn]) -> Result<()>;

    /// Has the table dropped when syncunit is removed from the database.
    fn drop_with_extension(&self, table: TableOid);

    /// Lets later statements name a type in a schema on which their role has no USAGE.
    fn note_hidden_type(&self, ty: TypeOid);
}

pub trait Scopes {
    /// The scope ends when `work` succeeds. After an error, the rollback ends it.
    fn within(&self, scope: Scope, work: Work) -> Result<()>;

    /// The inner `Err` is a failure of `work` that has been rolled back. The outer one ends the call.
    fn savepoint(&self, work: Work) -> Result<Result<()>>;

    /// Calls `work` with each number below `count`. A host that is far from the server may interleave the calls, and
    /// switch between them at each statement.
    fn side_by_side(&self, count: usize, work: &dyn Fn(usize) -> Result<()>) -> Result<()> {
        (0..count).try_for_each(work)
    }

    fn lock(&self, tables: &[TableOid], lock: Lock) -> Result<()>;

    /// Waits for the transactions that have written the table, and holds up nobody.
    fn wait_for_writers(&self, table: TableOid) -> Result<()>;

    /// Takes a lock on each table that only syncunit's calls ask for, until the transaction ends.
    fn take_turns(&self, tables: &[TableOid]) -> Result<()>;

    /// Takes the table's turn if that needs no wait, and says whether it did.
    fn try_turn(&self, table: TableOid) -> Result<bool>;

    /// Commits what the call has done so far, if the transaction is the host's own and not its caller's.
    fn commit_so_far(&self) -> Result<()>;
}

pub trait Encodings {
    /// From UTF-8 to the database's encoding.
    fn to_server(&self, text: &str) -> Result<CString>;

    fn read_text(&self, bytes: &[u8]) -> Result<String>;

    /// From the encoding with this number to the database's. After an error, a rollback must follow.
    fn recoded(&self, text: &[u8], encoding: i64) -> Result<Vec<u8>>;

    /// Makes a codec for rows with these fields. `key` holds indexes into `fields`.
    fn codec(&self, fields: Vec<Field>, key: &[usize]) -> Result<Box<dyn Codec>>;

    fn converter(
        &self,
        from: (TypeOid, i32),
        named: &Sql,
        cast: Option<[&Sql; 2]>,
    ) -> Result<Box<dyn Converter>>;

    /// The size of a type's binary form, if it is one of the common types whose size is fixed.
    fn sent_width(&self, ty: TypeOid) -> Option<usize>;
}

pub trait Expressions {
    fn normalize(&self, over: Over, text: &str, purpose: ExpressionKind) -> Result<String>;

    fn formula(&self, columns: &[Input], text: &str, purpose: ExpressionKind) -> Result<Formula>;

    fn filter(&self, table: TableOid, text: &str, settings: &StoredSettings) -> Result<Filter>;

    fn tables_read(&self, table: TableOid, filter: &str) -> Result<BTreeSet<TableOid>>;

    /// The settings on which the value of an expression over the row `t` may depend.
    fn needs_of_label(&self, table: TableOid, label: &Sql) -> Result<Needs>;

    /// The settings on which a conversion from or to this type may depend.
    fn needs_of_type(&self, ty: TypeOid) -> Needs;

    fn follow_renames(
        &self,
        table: TableOid,
        text: &str,
        old_names: &[String],
        purpose: ExpressionKind,
    ) -> Result<String>;

    /// A column's default or generation expression, if it has one whose volatility matches `is_volatile`.
    fn column_default(&self, table: TableOid, number: i16, is_volatile: bool) -> Result<Option<Sql>>;

    fn outline(&self, query: &str) -> Result<Outline>;

    fn split_name(&self, name: &str) -> Result<Option<Vec<String>>>;
}

pub trait Facts {
    /// The destination's version, as `server_version_num` has it.
    fn version(&self) -> i32;

    /// Whether the extension runs the call. Only then can a statement use its C functions, or run as a table's owner.
    fn is_extension(&self) -> bool;

    /// The names that `dial` takes.
    fn servers(&self) -> Result<Vec<String>>;

    /// The OID of one of syncunit's own tables or sequences.
    fn own_relation(&self, name: &str) -> Result<TableOid>;

    fn current_role(&self) -> RoleOid;

    fn is_member(&self, of: RoleOid) -> bool;

    /// The value that the caller has for one of the settings that a call changes.
    fn caller_setting(&self, name: &CStr) -> Option<CString>;

    /// The value that RESET would give a setting.
    fn default_setting(&self, name: &CStr) -> CString;

    /// The directories under which linked files may lie, with commas between them.
    fn file_roots(&self) -> Result<String>;

    fn random(&self) -> Result<i64>;

    fn session_id(&self) -> String;

    fn sequence_state(&self, sequence: TableOid) -> Result<(i64, bool)>;

    fn is_this_transaction(&self, xmin: i64) -> Result<bool>;

    /// Whether triggers of the table wait for the end of the transaction. `None` if the host cannot tell, which it may
    /// only say of a transaction that holds nothing but the call.
    fn has_pending_triggers(&self, table: TableOid) -> Option<bool>;

    fn can_cast(&self, from: TypeOid, to: TypeOid) -> bool;

    fn can_assign(&self, from: TypeOid, to: TypeOid) -> bool;

    fn is_string(&self, ty: TypeOid) -> bool;

    fn has_equality(&self, ty: TypeOid) -> bool;
}

pub struct NewColumn {
    pub name: String,
    /// The column's type. It is never a domain, whose constraints would be checked against the table's rows.
    pub ty: TypeOid,
    pub typmod: i32,
    /// The column's collation, or 0 for the type's own.
    pub collation: CollationOid,
}

impl NewColumn {
    pub fn built_in(name: &str, ty: TypeOid) -> Self {
        Self { name: name.to_owned(), ty, typmod: -1, collation: CollationOid::NONE }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub pid: i32,
    pub role: RoleOid,
    /// `None` between calls, and in a parallel worker.
    pub phase: Option<Phase>,
    pub table: TableOid,
    pub done: i64,
    /// How many rows are expected. Negative if that is not known.
    pub expected: i64,
}
