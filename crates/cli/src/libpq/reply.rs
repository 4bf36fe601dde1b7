//! One result from the server: rows, or an error.

use std::ffi::c_int;

use engine::error::{Error, pack_state};
use engine::seam::TypeOid;
use pq_sys::ExecStatusType;

use super::text;

pub struct Reply(*mut pq_sys::PGresult);

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    /// One row of a statement, and more may follow.
    Row,
    /// The statement has ended. The reply may have rows too.
    Done,
    Sync,
    Failed,
}

impl Reply {
    /// # Safety
    /// The result is null, or one that nobody else frees.
    pub(super) unsafe fn new(result: *mut pq_sys::PGresult) -> Option<Self> {
        (!result.is_null()).then(|| Self(result))
    }

    pub fn status(&self) -> Status {
        // SAFETY: the result is alive.
        match unsafe { pq_sys::PQresultStatus(self.0) } {
            ExecStatusType::PGRES_SINGLE_TUPLE => Status::Row,
            ExecStatusType::PGRES_TUPLES_OK
            | ExecStatusType::PGRES_COMMAND_OK
            | ExecStatusType::PGRES_EMPTY_QUERY => Status::Done,
            ExecStatusType::PGRES_PIPELINE_SYNC => Status::Sync,
            _ => Status::Failed,
        }
    }

    /// The server's report of an error. libpq's own errors have none.
    pub fn report(&self) -> Option<Error> {
        // SAFETY: the result is alive.
        unsafe { report(self.0) }
    }

    /// Whether the error was raised by a function's RAISE, and not by PostgreSQL.
    pub fn is_raised(&self) -> bool {
        // SAFETY: the result is alive, and a field is a C string or null.
        unsafe { text(pq_sys::PQresultErrorField(self.0, b'R'.into())) }
            .is_some_and(|it| it == "exec_stmt_raise")
    }

    /// The tag of the command that the server has carried out, such as `ROLLBACK`.
    pub fn tag(&self) -> String {
        // SAFETY: the result is alive.
        unsafe { text(pq_sys::PQcmdStatus(self.0)) }.unwrap_or_default()
    }

    pub fn rows(&self) -> usize {
        // SAFETY: the result is alive.
        unsafe { pq_sys::PQntuples(self.0) as usize }
    }

    pub fn width(&self) -> usize {
        // SAFETY: the result is alive.
        unsafe { pq_sys::PQnfields(self.0) as usize }
    }

    /// The name and the type of each column.
    pub fn columns(&self) -> impl Iterator<Item = (String, TypeOid)> {
        // SAFETY: the result is alive, and has these columns.
        (0..self.width() as c_int).map(|column| unsafe {
            (
                text(pq_sys::PQfname(self.0, column)).unwrap_or_default(),
                TypeOid(pq_sys::PQftype(self.0, column)),
            )
        })
    }

    pub fn values(&self, row: usize) -> impl Iterator<Item = Option<&[u8]>> {
        assert!(row < self.rows());
        let row = row as c_int;
        // SAFETY: the result has the row and the columns, and a value lives as long as the result.
        (0..self.width() as c_int).map(move |column| unsafe {
            let length = pq_sys::PQgetlength(self.0, row, column) as usize;
            (length > 0 || pq_sys::PQgetisnull(self.0, row, column) == 0)
                .then(|| std::slice::from_raw_parts(pq_sys::PQgetvalue(self.0, row, column).cast(), length))
        })
    }
}

/// # Safety
/// The result is alive.
pub(super) unsafe fn report(result: *const pq_sys::PGresult) -> Option<Error> {
    // SAFETY: guaranteed by the caller, and a field is a C string or null.
    let field = |code: u8| unsafe { text(pq_sys::PQresultErrorField(result, code.into())) };
    let mut error = Error::with_state(pack_state(&field(b'C')?), field(b'M')?);
    let report = &mut error.0;
    [report.detail, report.hint, report.context] = [b'D', b'H', b'W'].map(field);
    [report.schema, report.table, report.column, report.constraint] = [b's', b't', b'c', b'n'].map(field);
    Some(error)
}

impl Drop for Reply {
    fn drop(&mut self) {
        // SAFETY: the result is ours.
        unsafe { pq_sys::PQclear(self.0) }
    }
}
