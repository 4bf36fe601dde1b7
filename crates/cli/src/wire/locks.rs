//! Locks on tables, and the turns of syncunit's calls.

use engine::error::{Code, Error, Result};
use engine::seam::{Lock, TableOid};
use engine::sql::Sql;
use itertools::Itertools;

use super::Wire;
use super::exchange::Statement;
use super::transaction::Held;

/// The first half of the key of each advisory lock that is a table's turn. It spells "sync".
const TURNS: i32 = 0x7379_6e63;

/// How long the command may be silent while it has locks that could hold up a writer. A laptop may have gone to sleep.
const IDLE_WITH_WRITE_LOCKS: &str = "SET LOCAL idle_in_transaction_session_timeout = '1min'";

/// The tables that a call has locked for reading, as they were then.
#[derive(Default)]
pub struct LockedTables {
    oids: Vec<TableOid>,
    names: String,
    shape: String,
}

/// The rights on a table, any of which allows this lock, and those on a column that need it.
fn rights(lock: Lock) -> (&'static str, &'static str) {
    match lock {
        Lock::AccessShare => ("SELECT", "SELECT"),
        Lock::RowExclusive => ("INSERT, UPDATE, DELETE, TRUNCATE", "INSERT, UPDATE"),
        Lock::ShareRowExclusive | Lock::AccessExclusive => ("UPDATE, DELETE, TRUNCATE", "UPDATE"),
    }
}

/// Those of the tables, as `c`, that the current role can use in a way that needs this lock.
fn lockable(tables: &[TableOid], lock: Lock) -> Sql {
    let (rights, on_columns) = rights(lock);
    sql!(
        "unnest({tables}::oid[]) WITH ORDINALITY w(oid, turn) JOIN pg_class c USING (oid)
         WHERE c.relkind IN ('r', 'p') AND has_schema_privilege(c.relnamespace, 'USAGE')
           AND (has_table_privilege(c.oid, '{rights}') OR has_any_column_privilege(c.oid, '{on_columns}'))",
        tables = Sql::ints(tables.iter().copied()),
        rights,
        on_columns
    )
}

/// A digest of the tables' names and columns.
fn shape(tables: &[TableOid]) -> Sql {
    sql!(
        "SELECT encode(sha256(convert_to(string_agg(concat_ws(' ', attrelid::regclass, attnum, attname, atttypid, atttypmod, attcollation), ','
                                                    ORDER BY attrelid, attnum), 'UTF8')), 'hex')
         FROM pg_attribute WHERE attrelid = ANY ({tables}::oid[]) AND attnum > 0",
        tables = Sql::ints(tables.iter().copied())
    )
}

impl Wire {
    fn not_held(&self, tables: &[TableOid], held: impl Fn(TableOid) -> Held) -> Vec<TableOid> {
        tables
            .iter()
            .copied()
            .filter(|&table| !self.transaction.borrow().held.contains(&held(table)))
            .collect()
    }

    fn note_held(&self, tables: &[TableOid], held: impl Fn(TableOid) -> Held) {
        self.transaction.borrow_mut().held.extend(tables.iter().copied().map(held));
    }

    pub fn lock_tables(&self, tables: &[TableOid], lock: Lock) -> Result<()> {
        let tables = self.not_held(tables, |table| Held::Table(table, lock));
        if tables.is_empty() {
            return Ok(());
        }
        let mode = match lock {
            Lock::AccessShare => "ACCESS SHARE",
            Lock::RowExclusive => "ROW EXCLUSIVE",
            Lock::ShareRowExclusive => "SHARE ROW EXCLUSIVE",
            Lock::AccessExclusive => "ACCESS EXCLUSIVE",
        };
        let body = sql!(
            "DECLARE name text; BEGIN
                 FOR name IN SELECT c.oid::regclass::text FROM {lockable} ORDER BY turn LOOP
                     IF NOT has_table_privilege(name, '{rights}') THEN
                         RAISE insufficient_privilege USING MESSAGE = format('permission denied to lock table %s', name),
                             HINT = format('Rights on columns allow no lock. GRANT {on_columns} ON %s TO %I.', name, current_user);
                     END IF;
                     EXECUTE 'LOCK ' || name || ' IN {mode} MODE';
                 END LOOP;
             EXCEPTION WHEN lock_not_available THEN
                 RAISE lock_not_available USING MESSAGE = SQLERRM, HINT = 'Try again when it has ended, or raise lock_timeout.',
                     DETAIL = format('Another transaction has locked table %s at the destination.', name);
             END",
            lockable = lockable(&tables, lock),
            rights = rights(lock).0, on_columns = rights(lock).1,
            mode
        );
        if lock != Lock::AccessShare && !self.login.has_idle_timeout {
            self.run_after(IDLE_WITH_WRITE_LOCKS, &sql!("DO {body}", body = Sql::body(&body)))?;
        } else {
            sql!("DO {body}", body = Sql::body(&body)).run()?;
        }
        self.note_held(&tables, |table| Held::Table(table, lock));
        Ok(())
    }

    fn run_after(&self, first: &str, statement: &Sql) -> Result<()> {
        let statements = [statement.as_str(), first]
            .map(|text| Statement { text: text.to_owned(), parameters: Vec::new() });
        self.run_all(&[], &statements).map(drop)
    }

    pub fn locked_tables(&self) -> Result<LockedTables> {
        let oids = Vec::from_iter(self.transaction.borrow().held.iter().filter_map(|held| match held {
            Held::Table(table, Lock::AccessShare) => Some(*table),
            _ => None,
        }));
        if oids.is_empty() {
            return Ok(LockedTables::default());
        }
        let query = sql!(
            "SELECT (SELECT string_agg(c.oid::regclass::text, ', ' ORDER BY turn) FROM {lockable}), ({shape})",
            lockable = lockable(&oids, Lock::AccessShare),
            shape = shape(&oids)
        );
        let (names, shape) = query.tuples::<_, Vec<_>>()?.remove(0);
        Ok(LockedTables { oids, names, shape })
    }

    /// Takes the locks again in a new transaction, before anything takes a snapshot. A table that is truncated and reloaded
    /// in between would otherwise read as empty. Fails if a table was altered while it was not locked.
    pub fn lock_again(&self, LockedTables { oids, names, shape: before }: &LockedTables) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let role = self.transaction.borrow().wanted.iter().rfind(|it| it.0 == "role").map(|it| it.1.clone());
        let first = [
            role.map(|role| format!("SET LOCAL ROLE {}", Sql::name(&role).as_str())),
            Some(format!("SET LOCAL lock_timeout = {}", Sql::text(&self.login.lock_timeout).as_str())),
            Some(format!("LOCK {names} IN ACCESS SHARE MODE")),
        ];
        let ask = Statement { text: shape(oids).as_str().to_owned(), parameters: Vec::new() };
        let now = self.run_all(&first.into_iter().flatten().collect_vec(), &[ask]);
        match now.map(|reply| reply.is_some_and(|reply| reply.values(0).eq([Some(before.as_bytes())]))) {
            Err(error) if !error.is(Code::UndefinedTable) => Err(error),
            Ok(true) => {
                self.note_held(oids, |table| Held::Table(table, Lock::AccessShare));
                Ok(())
            }
            _ => {
                Err(Error::new(Code::SerializationFailure, "a table was altered just now").hint("Try again."))
            }
        }
    }

    pub fn wait_for_turns(&self, tables: &[TableOid]) -> Result<()> {
        let tables = self.not_held(tables, Held::Turn);
        if !tables.is_empty() {
            sql!(
                "SELECT pg_advisory_xact_lock({TURNS}, t::oid::int) FROM unnest({tables}) t",
                TURNS,
                tables = Sql::ints(tables.iter().copied())
            )
            .run()?;
        }
        self.note_held(&tables, Held::Turn);
        Ok(())
    }

    pub fn take_turn_if_free(&self, table: TableOid) -> Result<bool> {
        sql!("SELECT WHERE pg_try_advisory_xact_lock({TURNS}, {table}::int8::oid::int)", TURNS, table)
            .exists()
    }
}
