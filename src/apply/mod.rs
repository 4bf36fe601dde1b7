//! In: changes and their order. Out: the written rows, checked before and after, or a script.

mod current;
mod deferred;
mod locks;
mod read_back;
mod script;
mod sequences;
mod write;

pub use current::inspect;
pub use deferred::Deferred;
pub use locks::RowLocks;
pub use read_back::read_back;
pub use script::script;
pub use sequences::advance_sequences;
pub use write::write;

use crate::error::Result;
use crate::model::{Changes, Role, same_form};
use crate::sql::Sql;

/// The columns in which at least one update differs. Only they are set, so that no trigger on
/// another column fires.
fn updated_columns(changes: &Changes) -> Result<Vec<usize>> {
    let roles = &changes.roles;
    let differs = roles.with(&[Role::Synced]).into_iter().map(|column| {
        let same = same_form(roles.of_row("o", &[column]), roles.of_row("n", &[column]));
        sql!("CASE WHEN NOT {same} THEN {column} END", same, column)
    });
    let query = sql!(
        "SELECT DISTINCT unnest(differing) FROM (
             SELECT array_remove(ARRAY[{differs}]::int[], NULL) FROM {old} o JOIN {new} n USING (id) OFFSET 0) d(differing)
         ORDER BY 1",
        differs = Sql::list(differs),
        old = changes.old,
        new = changes.new
    );
    Ok(query.column_of_ints()?.into_iter().map(|column| column as usize).collect())
}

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
