//! Tells the tables that only production fills.

use std::collections::BTreeMap;

use super::{Survey, words};
use crate::error::Result;
use crate::seam::TableOid;

/// What an application records as it runs, and what it keeps about itself.
const LIVE_WORDS: &str = "alert analytic audit auditlog basket cache cart changelog checkout comment counter customer event history invoice job \
    lock log migration notification order password payment problem queue rating refund review sequence shipment task transaction trend user \
    visit vote wishlist";
/// Words that mark a table as filled by the running application, also at the end of a name in which words are run
/// together.
const LIVE_ENDINGS: [&str; 6] = ["logentry", "history", "session", "submission", "subscription", "token"];

fn live_word(table: &str) -> Option<String> {
    let is_live = |word: &String| {
        LIVE_WORDS.split(' ').any(|it| it == word) || LIVE_ENDINGS.iter().any(|end| word.ends_with(end))
    };
    words(table).into_iter().find(is_live).or_else(|| (table == "ids").then(|| table.to_owned()))
}

impl Survey<'_> {
    /// The tables that seem to be filled only by production, each with the reason.
    ///
    /// A destination without any rows is a copy that is still to be filled, so it has none. A source without any rows
    /// is still to be written, so an empty table there says nothing.
    pub fn production_tables(
        &self,
        is_exempt: impl Fn(TableOid) -> bool,
    ) -> Result<BTreeMap<TableOid, String>> {
        let rows: BTreeMap<_, _> =
            self.tables.keys().map(|&table| Ok((table, self.has_rows(table)?))).collect::<Result<_>>()?;
        let [is_live, is_written] = [0, 1].map(|side| rows.values().any(|rows| rows[side] != Some(false)));
        let mut found = BTreeMap::new();
        for (&table, rows) in rows.iter().filter(|(table, _)| is_live && !is_exempt(**table)) {
            let why = match live_word(&self.here(table).name.name) {
                _ if is_written && *rows == [Some(true), Some(false)] => {
                    "it has rows here, and none at the source".to_owned()
                }
                Some(word) => format!("\"{word}\" in its name says that the application fills it as it runs"),
                None => continue,
            };
            found.insert(table, why);
        }
        loop {
            let is_open = |table: TableOid| {
                // A post has an author among the users, but its slug says that it is content.
                self.tables.get(&table).is_some_and(|sides| sides[0].position("slug").is_none())
                    && !is_exempt(table)
                    && !found.contains_key(&table)
            };
            let mut keys = self.keys.iter().filter(|key| key.not_null && is_open(key.table));
            let Some(key) = keys.find(|key| found.contains_key(&key.parent)) else { return Ok(found) };
            found.insert(
                key.table,
                format!(
                    "each of its rows references one of {}, which production fills",
                    self.here(key.parent).shown
                ),
            );
        }
    }
}
