//! Reads back what a compare has learnt of the source's sequences.

use serde::Deserialize;

use crate::error::Result;
use crate::model::SourceSequences;
use crate::session::as_keeper;

pub fn source_sequences(run: i64) -> Result<SourceSequences> {
    #[derive(Deserialize)]
    struct StoredSequence {
        tables: SourceSequences,
    }
    let query = sql!(
        "SELECT json_object_agg(table_id, columns -> 'sequences') AS tables FROM syncunit.run_table
         WHERE run_id = {run} AND columns -> 'sequences' <> '{}' HAVING count(*) > 0",
        run
    );
    Ok(as_keeper(|| query.rows::<StoredSequence>())?.pop().map(|found| found.tables).unwrap_or_default())
}
