//! In: changes and their order. Out: the written rows, checked before and after, or a script.

mod current;
mod deferred;
mod dml;
mod locks;
mod lots;
mod overtaken;
mod read_back;
mod refusals;
mod script;
mod sequences;
mod side_writes;
mod stale;
mod upkeep;
mod write;

pub use current::{after_equal_rows, inspect};
pub use deferred::Deferred;
pub use locks::RowLocks;
pub use read_back::{Surprises, read_back};
pub use script::{Direction, ReferenceMoves, Script};
pub use sequences::sequence::{Sequence, SequenceState, sequences_of};
pub use sequences::{advance_sequences, columns_with_holes, sequence_moves, sequences_at};
pub use upkeep::{call_after_apply, refuse_in_script};
pub use write::{WriteJob, write};

use crate::sql::Sql;

/// One statement that runs these in order. Foreign keys are checked only at its end.
fn one_statement(clauses: &[Sql]) -> Sql {
    if let [only] = clauses {
        return only.clone();
    }
    // A clause runs when its result is first read, and an array's elements are read in order.
    let with =
        clauses.iter().zip(1_usize..).map(|(clause, n)| sql!("w{n} AS ({clause} RETURNING 1)", n, clause));
    let read = (1..=clauses.len()).map(|n| sql!("(SELECT pg_catalog.count(*) FROM w{n})", n));
    sql!(
        "WITH {with}\nSELECT ARRAY[{read}] AS written",
        with = Sql::join(",\n     ", with),
        read = Sql::list(read)
    )
}
