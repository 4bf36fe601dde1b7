//! In: changes and their order. Out: the written rows, checked before and after, or a script.

mod current;
mod deferred;
mod locks;
mod lots;
mod overtaken;
mod read_back;
mod refusals;
mod script;
mod sequences;
mod side_writes;
mod upkeep;
mod write;

pub use current::after_equal_rows;
pub use current::inspect;
pub use deferred::Deferred;
pub use locks::RowLocks;
pub use read_back::Surprises;
pub use read_back::read_back;
pub use script::Direction;
pub use script::ReferenceMoves;
pub use script::Script;
pub use sequences::advance_sequences;
pub use sequences::columns_with_holes;
pub use sequences::sequence::Sequence;
pub use sequences::sequence::State;
pub use sequences::sequence::sequences_of;
pub use sequences::sequence_moves;
pub use sequences::sequences_at;
pub use upkeep::call_after_apply;
pub use upkeep::refuse_in_script;
pub use write::Job;
pub use write::write;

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
