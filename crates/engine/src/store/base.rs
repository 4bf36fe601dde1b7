//! Keeps the bases: a head for each table and origin, and its pages.

use std::collections::HashSet;

use itertools::Itertools;
use serde::Deserialize;

use crate::error::Result;
use crate::model::{
    BaseHead, Config, EntityConfig, Layout, Missing, Pages, Table, TableConfig, Was, decode_page,
};
use crate::session;
use crate::session::{Spool, as_keeper, own_relation};
use crate::sql::Sql;
use crate::words::LocalEdits;

/// The origin of the base that is set for an entity without a source. The first release to come takes it over.
pub const NO_ORIGIN: &str = "";

/// How the origin of a release starts. The name of its database follows.
pub const RELEASE_ORIGIN: &str = "release of ";

/// A page has about this many entries.
const PAGE_ENTRIES: i64 = 64;

/// For more keys than this, it pays to find out whether they lie close together.
const MANY_KEYS: i64 = 2000;

#[derive(Clone, Deserialize)]
pub struct StoredBase {
    id: i64,
    /// Counts the writes of the base.
    version: i64,
    /// A random number, which only a clone of this database has too.
    pub token: i64,
    pub origin: String,
    pub head: BaseHead,
}

/// What is to be written of one base.
pub struct Amendment {
    pub entity: String,
    pub table_id: i32,
    pub origin: String,
    /// The stored base as it was read.
    pub stored: Option<StoredBase>,
    pub head: BaseHead,
    /// The `last` key of each page that is replaced or patched. `None` means that all pages are replaced.
    pub gone: Option<Spool>,
    pub pages: Pages,
    pub patches: Pages,
}

/// The table's bases, for all origins.
pub fn of_table(table: &Table) -> Result<Vec<StoredBase>> {
    let query = sql!(
        "SELECT base_id AS id, version, token, origin, head FROM syncunit.base WHERE (table_id, entity) = ({id}, {entity})",
        id = table.config.table_id,
        entity = Sql::text(&table.config.entity)
    );
    as_keeper(|| query.rows())
}

pub fn find(table: &Table, origin: &str) -> Result<Option<StoredBase>> {
    Ok(of_table(table)?.into_iter().find(|base| base.origin == origin))
}

/// The highest key that the source is known to have had. It works for a table that is keyed by an integer, since an
/// integer is its own digest. The outer `None` means that there is no whole base of that kind. `with_unknown` also
/// counts the rows that the source may have had.
pub fn highest_key(table: &Table, origin: &str, with_unknown: bool) -> Result<Option<Option<i64>>> {
    let is_by_key = |layout: &Layout| {
        layout
            .key
            .iter()
            .map(|&it| layout.columns[it].id)
            .eq(table.key.iter().map(|&it| table.config.storage.columns[it].id))
    };
    let Some(base) =
        find(table, origin)?.filter(|it| it.head.missing == Missing::Absent && is_by_key(&it.head.layout))
    else {
        return Ok(None);
    };
    let mut highest = None;
    base.pages(None)?.each(|page| {
        let entries = decode_page(&base.head.layout, page.bytes(1).unwrap_or_default())?;
        let counts = |was: &Was| matches!(was, Was::Row(_)) || (with_unknown && *was == Was::Unknown);
        highest = highest.max(entries.iter().filter(|it| counts(&it.was)).map(|it| it.key[0]).max());
        Ok(())
    })?;
    Ok(Some(highest))
}

pub fn no_pages() -> Result<Pages> {
    Spool::of(columns!(last: BYTEA, entries: BYTEA))
}

fn all_keys(keys: &[&Spool]) -> Sql {
    Sql::join(" UNION ALL ", keys.iter().map(|keys| sql!("SELECT key FROM {keys}", keys)))
}

impl StoredBase {
    /// Loads at least the pages of the keys that start with a `key` of one of these spools. With `None`, loads all
    /// pages.
    pub fn pages(&self, keys: Option<&[&Spool]>) -> Result<Pages> {
        let count = |keys: &[&Spool]| keys.iter().map(|keys| keys.len() as i64).sum::<i64>();
        let is_few = |keys: &[&Spool]| count(keys) * PAGE_ENTRIES * 2 <= self.head.census.entries;
        let rest = sql!("decode(repeat('ff', {bytes}), 'hex')", bytes = 8 * self.head.layout.key_width() + 1);
        let all_where =
            |condition| sql!("SELECT last, entries FROM syncunit.base_page WHERE {condition}", condition);
        let pages = match keys {
            Some(keys) if count(keys) == 0 => return no_pages(),
            Some(keys)
                if (MANY_KEYS..self.head.census.entries / 2).contains(&count(keys))
                    && let Some(range) = self.range_of(keys, &rest)? =>
            {
                all_where(range)
            }
            // Each page is looked up by itself. For a base that is newer than the statistics, the planner would hold every page
            // against a list of them.
            Some(keys) if is_few(keys) => sql!(
                "SELECT w.last, p.entries FROM (
                     SELECT DISTINCT p.last FROM ({keys}) k, LATERAL (
                         SELECT last FROM syncunit.base_page
                         WHERE base_id = {id} AND last >= k.key AND last <= coalesce((
                             SELECT last FROM syncunit.base_page WHERE base_id = {id} AND last >= k.key || {rest}
                             ORDER BY last LIMIT 1), {rest})
                         OFFSET 0) p
                     ORDER BY 1) w,
                 LATERAL (SELECT entries FROM syncunit.base_page WHERE (base_id, last) = ({id}, w.last) OFFSET 0) p",
                keys = all_keys(keys),
                id = self.id,
                rest
            ),
            _ => all_where(sql!("base_id = {id}", id = self.id)),
        };
        let query = sql!(
            "SELECT last, entries || coalesce((
                        SELECT q.entries FROM syncunit.base_patch q WHERE (q.base_id, q.last) = ({id}, p.last)), '') AS entries
             FROM ({pages}) p ORDER BY last",
            id = self.id,
            pages
        );
        as_keeper(|| session::with_settings(session::BY_INDEX, || query.to_spool()))
    }

    /// The condition for all pages from the lowest of the keys to the highest, unless those pages outnumber the keys.
    /// `rest` is above the end of every key.
    fn range_of(&self, keys: &[&Spool], rest: &Sql) -> Result<Option<Sql>> {
        let ends = sql!(
            "SELECT (SELECT key FROM ({keys}) k ORDER BY key LIMIT 1) AS low, (SELECT key || {rest} FROM ({keys}) k ORDER BY k.key || {rest} DESC LIMIT 1) AS high",
            keys = all_keys(keys),
            rest
        )
        .to_spool()?;
        let range = sql!(
            "base_id = {id} AND last >= (SELECT low FROM {ends}) AND last <= coalesce((
                 SELECT last FROM syncunit.base_page WHERE base_id = {id} AND last >= (SELECT high FROM {ends}) ORDER BY last LIMIT 1), {rest})",
            id = self.id,
            ends,
            rest
        );
        let is_wide = sql!(
            "SELECT FROM syncunit.base_page WHERE {range} OFFSET {count}",
            range,
            count = keys.iter().map(|keys| keys.len()).sum::<usize>()
        );
        Ok((!as_keeper(|| session::with_settings(session::BY_INDEX, || is_wide.exists()))?).then_some(range))
    }
}

impl Amendment {
    /// Stores the amendment if the base is still as it was read, and says whether it was. The caller must have the
    /// table's turn.
    pub fn save(&self) -> Result<bool> {
        let (head, origin) = (Sql::json(&self.head), Sql::text(&self.origin));
        let claim = match &self.stored {
            Some(StoredBase { id, version, .. }) => sql!(
                "UPDATE syncunit.base SET (origin, head, version) = ({origin}, {head}, version + 1)
                 WHERE (base_id, version) = ({id}, {version}) RETURNING base_id",
                origin,
                head,
                id,
                version
            ),
            None => sql!(
                "INSERT INTO syncunit.base VALUES (nextval('syncunit.base_id'), {table}, {entity}, {origin}, {token}, 1, {head})
                 ON CONFLICT DO NOTHING RETURNING base_id",
                table = self.table_id,
                entity = Sql::text(&self.entity),
                origin,
                token = session::random()?,
                head
            ),
        };
        as_keeper(|| {
            let Some(id) = claim.first_int()? else { return Ok(false) };
            // Without statistics, the planner would hold every page against a list of keys.
            let those = |table: &'static str, keys: Sql| {
                sql!(
                    "ctid = ANY (ARRAY(SELECT p.ctid FROM ({keys}) g, LATERAL (
                         SELECT ctid FROM syncunit.{table} WHERE (base_id, last) = ({id}, g.last) OFFSET 0) p))",
                    keys,
                    table,
                    id
                )
            };
            let [pages, patches] = match &self.gone {
                Some(gone) => [
                    those(
                        "base_page",
                        sql!("TABLE {gone} EXCEPT SELECT last FROM {patches}", gone, patches = self.patches),
                    ),
                    those("base_patch", sql!("TABLE {gone}", gone)),
                ],
                None => [(); 2].map(|()| sql!("base_id = {id}", id)),
            };
            if self.stored.is_some() && self.gone.as_ref().is_none_or(|gone| !gone.is_empty()) {
                session::with_settings(session::BY_INDEX, || delete_pages(&pages, &patches))?;
            }
            for (table, rows) in [("base_page", &self.pages), ("base_patch", &self.patches)] {
                if !rows.is_empty() {
                    sql!("SELECT {id}::int8 AS base_id, * FROM {rows}", id, rows)
                        .insert_into(own_relation(table)?)?;
                }
            }
            Ok(true)
        })
    }
}

/// What tells each base of this database from those of any other.
pub fn tokens() -> Result<Vec<i64>> {
    as_keeper(|| sql!("SELECT token FROM syncunit.base").column_of_ints())
}

fn remove_where(condition: &Sql) -> Result<()> {
    let ids =
        sql!("DELETE FROM syncunit.base WHERE {condition} RETURNING base_id", condition).column_of_ints()?;
    let theirs = sql!("base_id = ANY ({ids})", ids = Sql::ints(ids.iter().copied()));
    if ids.is_empty() { Ok(()) } else { delete_pages(&theirs, &theirs) }
}

/// Deletes the pages and the patches that meet these conditions.
fn delete_pages(pages: &Sql, patches: &Sql) -> Result<()> {
    sql!(
        "WITH patches AS (DELETE FROM syncunit.base_patch WHERE {patches}) DELETE FROM syncunit.base_page WHERE {pages}",
        pages,
        patches
    )
    .run()
}

pub fn forget(table: &Table, origin: &str) -> Result<()> {
    let ours = sql!(
        "(table_id, entity, origin) = ({id}, {entity}, {origin})",
        id = table.config.table_id,
        entity = Sql::text(&table.config.entity),
        origin = Sql::text(origin)
    );
    as_keeper(|| remove_where(&ours))
}

/// Whether a column's ids were translated, and are now copied as they are.
fn has_lost_ids(old: &TableConfig, new: &TableConfig) -> bool {
    let is_translated = |table: &TableConfig, name: &String| {
        table.options.local_id.as_ref() == Some(name) || table.findings.translated.contains(name)
    };
    let mut were = old.storage.columns.iter().filter(|column| is_translated(old, &column.name));
    were.any(|was| new.storage.columns.iter().any(|it| it.id == was.id && !is_translated(new, &it.name)))
}

/// Keeps the bases in step with a change of the set-up. The current role must be the keeper.
///
/// A table that moves to another entity takes its bases along. A base is deleted if its table has gone or become a
/// mirror, or if it has translated ids where the source's own ids are compared now.
pub(super) fn follow(old: &Config, new: &Config) -> Result<()> {
    let has_table = |config: &Config, id: i32, entity: &str| {
        config.tables.iter().any(|table| table.table_id == id && table.entity == entity)
    };
    let mirrors = |config: &Config| -> HashSet<_> {
        let tables = config.tables.iter().into_group_map_by(|table| &table.entity);
        let is_mirror = |entity: &&EntityConfig| {
            tables
                .get(&entity.entity)
                .is_none_or(|tables| entity.effective_local_edits(tables) == LocalEdits::Ignore)
        };
        config.entities.iter().filter(is_mirror).map(|entity| entity.entity.clone()).collect()
    };
    let (were_mirrors, mirrors) = (mirrors(old), mirrors(new));
    let is_untranslated = |table: &TableConfig| {
        new.tables
            .iter()
            .any(|it| (it.table_id, &it.entity) == (table.table_id, &table.entity) && has_lost_ids(table, it))
    };
    let changed = old.tables.iter().filter(|table| {
        !has_table(new, table.table_id, &table.entity)
            || is_untranslated(table)
            || mirrors.contains(&table.entity) != were_mirrors.contains(&table.entity)
    });
    for table in changed {
        let (id, entity) = (table.table_id, Sql::text(&table.entity));
        let ours = sql!("(table_id, entity) = ({id}, {entity})", id, entity);
        let heir = new.tables.iter().find(|it| it.table_id == id && !has_table(old, id, &it.entity));
        match heir.filter(|heir| !mirrors.contains(&heir.entity)) {
            Some(heir) => sql!(
                "UPDATE syncunit.base SET entity = {heir} WHERE {ours}",
                heir = Sql::text(&heir.entity),
                ours
            )
            .run()?,
            None => remove_where(&ours)?,
        }
    }
    Ok(())
}

/// Whether version 0.1.0 has been keeping the table in sync: something was applied to its entity, or the last run that
/// read it found no change. A tree's imports do not count.
pub fn was_synced(table: &Table) -> Result<bool> {
    let query = sql!(
        "SELECT WHERE NOT EXISTS (SELECT FROM syncunit.route WHERE entity = {entity}) AND (
             EXISTS (SELECT FROM syncunit.apply WHERE {entity} = ANY (entities)) OR (
                 SELECT inserts + updates + deletes = 0 FROM syncunit.run_table
                 WHERE (table_id, entity) = ({id}, {entity}) AND whole ORDER BY run_id DESC LIMIT 1))",
        entity = Sql::text(&table.config.entity),
        id = table.config.table_id
    );
    as_keeper(|| query.exists())
}
