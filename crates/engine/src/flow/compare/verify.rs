//! Says for each table whether it equals its source. Writes nothing.

use itertools::Itertools;

use super::methods::{expected_differences, require_log, require_version, sum_ahead};
use crate::compare::{Collector, Counts, LeftOut, Wish};
use crate::error::{Code, Error, Result};
use crate::flow::result::{rows_of, table_or_null};
use crate::flow::write_log::WriteLog;
use crate::flow::{as_owner, folder, hooks, open};
use crate::model::{Catalog, Changes, Origin, Selection, Table, renamed};
use crate::seam::TableOid;
use crate::session::{Snapshot, Spool};
use crate::source::{Sources, Use};
use crate::sql::Sql;
use crate::words::Method;
use crate::{catalog, compare, session};

pub struct Verify {
    pub method: Method,
    pub origin: Origin,
    pub max_keys: i32,
    /// An interval, as text.
    pub recheck: Option<String>,
}

const MAX_KEYS: i32 = 100_000;

struct Verified {
    rows: i64,
    counts: Counts,
    /// The first of the changes.
    changes: Changes,
}

const COLUMNS: &str = "text, regclass, text, int8, int8, int8, int8, jsonb, text";

pub fn verify(entity: Option<&str>, options: &Verify) -> Result<Vec<Spool>> {
    options.check()?;
    let mut rows = Vec::new();
    for (owner, names) in crate::flow::runs(folder::entities(entity, &options.origin)?)? {
        rows.extend(as_owner(owner, || {
            verify_entities(&open::to_verify(&names, &options.origin)?, &names, options)
        })?);
    }
    rows_of(COLUMNS, rows)
}

/// Verifies each table of the schemas by itself, with no set-up. A table that only the source has is an error too. With
/// `only`, the other tables are left alone.
pub fn verify_schemas(
    schemas: &[String],
    only: Option<&[TableOid]>,
    ignore: &[String],
    options: &Verify,
) -> Result<Vec<Spool>> {
    options.check()?;
    let tables = match only {
        Some(tables) => tables.to_vec(),
        None => schemas.iter().map(|schema| catalog::in_schema(schema)).flatten_ok().try_collect()?,
    };
    let relations = catalog::describe(tables)?;
    let named =
        relations.values().map(|relation| (relation.shown.clone(), relation.oid)).sorted().collect_vec();
    let names = named.iter().map(|(name, _)| name.clone()).collect_vec();
    let mut rows = match names.is_empty() {
        true => Vec::new(),
        false => verify_entities(&open::unregistered(&named, &options.origin, ignore)?, &names, options)?,
    };
    for schema in schemas.iter().filter(|_| only.is_none()) {
        let theirs = sql!(
            "SELECT relname::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
             WHERE nspname = {schema} AND relkind IN ('r', 'p') AND NOT relispartition
               AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (c.tableoid, c.oid, 'e'))
             ORDER BY 1",
            schema = Sql::text(options.origin.schema.as_ref().unwrap_or(schema))
        );
        let theirs = Sources::with_tables(&options.origin.server, &[], |source, _| source.texts(&theirs))?;
        let is_here =
            |name: &String| relations.values().any(|it| (&it.name.schema, &it.name.name) == (schema, name));
        for name in theirs.iter().filter(|name| !is_here(name)) {
            let error =
                Error::new(Code::UndefinedTable, format!("only the source has the table {schema}.{name}"));
            rows.push([vec![Sql::text(name), table_or_null(None)], failed(&error)].concat());
        }
    }
    rows_of(COLUMNS, rows)
}

impl Verify {
    fn check(&self) -> Result<()> {
        match (0..=MAX_KEYS).contains(&self.max_keys) {
            true => Ok(()),
            false => Err(Error::out_of_range("max_keys", self.max_keys, format!("Use 0 to {MAX_KEYS}."))),
        }
    }
}

fn verify_entities(catalog: &Catalog, names: &[String], options: &Verify) -> Result<Vec<Vec<Sql>>> {
    let tables: Vec<_> = catalog.tables_of(names).filter(|table| !table.config.is_unread).collect();
    if tables.is_empty() {
        return Err(catalog::main_table_dropped(&names[0]));
    }
    require_version(tables.iter().copied(), options.method)?;
    require_log(&Vec::from_iter(names.iter().filter_map(|name| catalog.entity(name))), options.method)?;
    let limit = if options.recheck.is_some() { MAX_KEYS } else { options.max_keys };
    let mut outcomes =
        pass(catalog, options, limit, tables.iter().map(|table| Ok((&***table, Selection::All))))?;
    if let Some(interval) = &options.recheck {
        recheck(catalog, options, interval, &mut outcomes)?;
    }
    tables.into_iter().zip(outcomes).map(|(table, outcome)| row(table, outcome, options.max_keys)).collect()
}

/// The columns from `status` on, for a table that could not be verified.
fn failed(error: &Error) -> Vec<Sql> {
    [vec![Sql::text("error")], vec![sql!("NULL"); 5], vec![Sql::text(&error.summary())]].concat()
}

/// Verifies the tables in one snapshot of each side. A table's error is its outcome, and does not stop the others.
fn pass<'a>(
    catalog: &Catalog,
    options: &Verify,
    limit: i32,
    tables: impl Iterator<Item = Result<(&'a Table, Selection)>>,
) -> Result<Vec<Result<Verified>>> {
    let sources = crate::flow::sources(catalog, &options.origin, Use::Look)?;
    let tables: Vec<_> = tables.collect();
    sources.expect(tables.iter().flatten().map(|(table, _)| table.entity));
    let whole = tables.iter().flatten().filter(|(_, selection)| matches!(selection, Selection::All));
    let by_log = options.method == Method::Log && options.origin.is_none();
    let whole: Vec<_> = whole.filter(|_| by_log).map(|(table, _)| catalog.entity_of(table)).collect();
    let mut log = hooks::write_logs().for_compare(catalog, &whole, options.method);
    let outcome = |log: &dyn WriteLog, wanted: Result<(&Table, Selection)>| {
        let (table, selection) = wanted?;
        let entity = catalog.entity_of(table);
        let look = || {
            if table.is_history() || table.appends() {
                return Err(Error::unsupported("it is only appended to, and never equals its source"));
            }
            let pair = sources.pair(table)?;
            let selection = if pair.source.can_select() { &selection } else { &Selection::All };
            let (attachments, renamed) =
                hooks::attachments().of_table(&sources, entity, &pair, selection, true)?;
            let pair = renamed.unwrap_or(pair);
            // The rows are collected without a limit if the count may still change. A row whose attachment differs too
            // must not count twice, and a row that is left out must not count at all.
            let is_count_final = !attachments.may_add_updates(table) && !LeftOut::is_possible(table);
            let limit = if is_count_final { limit } else { i32::MAX };
            let mut collector =
                Collector::new(&pair.treatments, 0, limit.into(), table.config.options.deletes)?;
            let of_table = log.of_table(&sources, &pair)?;
            let wish = Wish {
                method: options.method,
                exact: true,
                logged: of_table.logged(),
                log_words: hooks::write_logs().words(),
                expected: &|| expected_differences(table),
            };
            let compared = compare::compare(&pair, selection, &wish, &mut collector)?;
            if compared.method == Method::Version {
                session::warning(compare::taken_on_trust(&pair));
            }
            pair.warnings().filter(|_| matches!(selection, Selection::All)).for_each(session::warning);
            let (mut counts, changes) = (collector.counts, collector.changes()?);
            let (next_id, left_out) =
                (counts.total(), LeftOut::find(&changes, &|table| sources.pair(table))?);
            (counts.deletes, counts.spared) =
                (counts.deletes - left_out.spared, counts.spared + left_out.spared);
            (counts.inserts, counts.passed) =
                (counts.inserts - left_out.passed, counts.passed + left_out.passed);
            if counts.spared + counts.passed > 0 && matches!(selection, Selection::All) {
                let message = format!("rows of table {} that one side lacks are not counted", table.shown());
                let detail =
                    format!("{} are only here, and {} only at the source.", counts.spared, counts.passed);
                session::notice(
                    Error::warning(message)
                        .detail(detail)
                        .hint("The table, or one above it, has deletes or inserts off."),
                );
            }
            let (changes, added) = attachments.add_updates(
                &pair,
                selection,
                compare::without(&changes, &left_out.ids)?,
                next_id,
            )?;
            counts.updates += added;
            Ok(Verified { rows: compared.rows, counts, changes })
        };
        let outcome =
            session::subtransaction(|| sources.explained(entity, || sources.attempt(entity, look)?))?;
        if entity.tables.last().is_some_and(|last| last.index == table.index) {
            sources.release(entity)?;
        }
        Ok(outcome)
    };
    let outcomes = Snapshot::hold(|| {
        if by_log {
            log.open()?;
        }
        // A mapping may read the whole source to make its pair, which must not be done twice.
        let whole = tables.iter().flatten().filter(|(table, selection)| {
            session::jobs() > 1 && matches!(selection, Selection::All) && !table.is_mapped()
        });
        let pair = |(table, _): &(&Table, _)| {
            let tried = session::subtransaction(|| {
                sources.attempt(catalog.entity_of(table), || sources.pair(table))?
            });
            tried.map(Result::ok)
        };
        sum_ahead(&whole.map(pair).flatten_ok().collect::<Result<Vec<_>>>()?, options.method)?;
        tables.into_iter().map(|table| outcome(&*log, table)).collect()
    })?;
    log.report_gaps();
    sources.finish()?;
    Ok(outcomes)
}

/// Waits, and looks at the rows that differed again. Where they cannot be asked for by key, it
/// looks at their whole table.
fn recheck(
    catalog: &Catalog,
    options: &Verify,
    interval: &str,
    outcomes: &mut [Result<Verified>],
) -> Result<()> {
    let differing: Vec<_> =
        outcomes.iter_mut().filter(|outcome| outcome.as_ref().is_ok_and(|o| o.counts.total() > 0)).collect();
    if differing.is_empty() {
        return Ok(());
    }
    sql!("SELECT pg_sleep_for({interval})", interval = Sql::text(interval)).run()?;
    let selections =
        differing.iter().flat_map(|outcome| outcome.as_ref()).map(|Verified { counts, changes, .. }| {
            let table = changes.table();
            let key = renamed(changes.treatments.of_row("s", &table.key));
            let rows = sql!("SELECT {key} FROM {rows} s", key, rows = changes.rows());
            let by_key = counts.total() <= MAX_KEYS.into() && !table.key.is_empty();
            let keys = by_key
                .then(|| compare::keys_of(&rows, table.key.len(), MAX_KEYS as usize))
                .transpose()?
                .flatten();
            Ok((&**table, keys.map_or(Selection::All, Selection::Rows)))
        });
    let again = pass(catalog, options, options.max_keys, selections)?;
    for (outcome, again) in differing.into_iter().zip(again) {
        let rows = outcome.as_ref().map_or(0, |outcome| outcome.rows);
        *outcome = again.map(|again| Verified { rows, ..again });
    }
    Ok(())
}

fn row(table: &Table, outcome: Result<Verified>, max_keys: i32) -> Result<Vec<Sql>> {
    let mut row = vec![Sql::text(&table.config.entity), table_or_null(Some(table.oid()))];
    match outcome {
        Err(error) => row.extend(failed(&error)),
        Ok(Verified { rows, counts, changes }) => {
            let treatments = &changes.treatments;
            let keys = sql!(
                "SELECT coalesce(jsonb_agg({key} ORDER BY id), '[]') FROM (SELECT * FROM {rows} s ORDER BY id LIMIT {max_keys}) s",
                key = treatments.json_key_of("s"),
                rows = changes.rows(),
                max_keys
            );
            row.push(Sql::text(if counts.total() == 0 { "equal" } else { "different" }));
            row.extend([rows, counts.inserts, counts.updates, counts.deletes].map(|n| sql!("{n}", n)));
            // The keys stay in a spool and out of Rust's strings, since in SQL_ASCII they may be any bytes.
            let keys = if counts.total() == 0 {
                sql!("'[]'")
            } else {
                sql!("(TABLE {keys})", keys = keys.to_spool()?)
            };
            row.extend([keys, sql!("NULL")]);
        }
    }
    Ok(row)
}
