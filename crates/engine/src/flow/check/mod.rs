//! Lists what would stop, limit or slow a compare or an apply. Writes nothing.

mod ids;
pub mod problems;

use itertools::Itertools;
use problems::{Checker, Problems};

use crate::catalog::Depth;
use crate::error::{Error, Result};
use crate::flow::result::rows_of;
use crate::flow::set_up::upkeep::guessed_ids;
use crate::flow::{as_owner, combinations, hooks, open};
use crate::model::{Catalog, Entity, Origin, Table, TablePair, Treatment};
use crate::session::{Snapshot, Spool};
use crate::source::{Sources, Use};
use crate::sql::Sql;
use crate::{catalog, compare, session};

pub fn check(entity: Option<&str>) -> Result<Vec<Spool>> {
    let mut problems = Problems::default();
    for (owner, names) in crate::flow::runs(catalog::runnable(entity)?)? {
        as_owner(owner, || {
            if let Ok(catalog) = session::subtransaction(|| open::look(&names, Depth::Constraints))? {
                return check_all(&catalog, &names, &mut problems);
            }
            // One of the entities cannot be opened. The others are still worth checking.
            for name in names.chunks(1) {
                match session::subtransaction(|| open::look(name, Depth::Constraints))? {
                    Ok(catalog) => check_all(&catalog, name, &mut problems)?,
                    Err(error) => problems.add(&name[0], None, "error", &error),
                }
            }
            Ok(())
        })?;
    }
    for feature in hooks::features() {
        if let Some((problem, named)) = feature.check_database()?.zip(catalog::runnable(entity)?.first()) {
            problems.add(&named.entity, None, "warning", &problem);
        }
    }
    rows_of("text, regclass, text, text, text", problems.0)
}

fn check_all(catalog: &Catalog, names: &[String], problems: &mut Problems) -> Result<()> {
    let sources = crate::flow::sources(catalog, &Origin::default(), Use::Look)?;
    sources.expect(catalog.tables_of(names).map(|table| table.entity));
    Snapshot::pin(|| {
        let checkers: Vec<_> =
            hooks::features().map(|feature| feature.checker()).flatten_ok().try_collect()?;
        for name in names {
            match catalog.entity(name) {
                Some(entity) => check_entity(catalog, &sources, &checkers, entity, problems)?,
                None => problems.add(name, None, "error", &catalog::main_table_dropped(name)),
            }
        }
        checkers.iter().try_for_each(|checker| checker.at_end(names, problems))
    })?;
    sources.finish()?;
    ids::check_ids(catalog, names, problems)
}

fn check_entity(
    catalog: &Catalog,
    sources: &Sources,
    checkers: &[Box<dyn Checker>],
    entity: &Entity,
    problems: &mut Problems,
) -> Result<()> {
    let mut is_supplied = false;
    for checker in checkers {
        is_supplied |= checker.as_supplier(catalog, entity, problems)?;
    }
    if !entity.has_source() {
        if !is_supplied {
            let hint =
                "It takes releases. For more, call syncunit_route, or give it one with syncunit_set_entity.";
            problems.about(
                entity.main(),
                "warning",
                "the entity has neither a source nor a route".to_owned(),
                hint,
            );
        }
        return entity.tables.iter().try_for_each(|table| check_table(catalog, table, problems));
    }
    let source = session::subtransaction(|| sources.connect(entity))?;
    if let Err(error) = &source {
        problems.add(entity.name(), None, "error", error);
    }
    for checker in checkers.iter().filter(|_| source.is_ok()) {
        checker.at_source(sources, entity, problems)?;
    }
    for table in &entity.tables {
        if let Err(error) = combinations::condensed(table) {
            problems.add(entity.name(), Some(table.oid()), "error", &error);
        }
        if source.is_ok()
            && let Err(error) =
                session::subtransaction(|| check_source(sources, checkers, entity, table, problems))?
        {
            problems.add(entity.name(), Some(table.oid()), "error", &error);
        }
        check_table(catalog, table, problems)?;
    }
    sources.release(entity)?;
    Ok(())
}

fn check_source(
    sources: &Sources,
    checkers: &[Box<dyn Checker>],
    entity: &Entity,
    table: &Table,
    problems: &mut Problems,
) -> Result<()> {
    let mut add = |severity, all: Vec<Error>| {
        all.iter().for_each(|problem| problems.add(entity.name(), Some(table.oid()), severity, problem))
    };
    add("warning", sources.attempt(entity, || sources.column_problems(table))??);
    if table.is_mapped() && !table.is_history() {
        let found = sources.attempt(entity, || sources.monitor(table))??;
        let is_sound = found.errors.is_empty();
        add("error", found.errors);
        add("warning", found.warnings);
        if !is_sound {
            return Ok(());
        }
    }
    let pair = sources.attempt(entity, || {
        let pair = sources.pair(table)?;
        compare::try_queries(&pair).and_then(|()| compare::check_key(&pair)).map(|()| pair)
    })??;
    checkers.iter().try_for_each(|checker| checker.of_pair(sources, entity, &pair, problems))?;
    check_columns(&pair, problems);
    Ok(())
}

fn check_columns(pair: &TablePair, problems: &mut Problems) {
    let table = pair.table();
    pair.notes.iter().for_each(|note| problems.add(&table.config.entity, Some(table.oid()), "warning", note));
    for column in pair
        .treatments
        .with(&[Treatment::Untouched])
        .into_iter()
        .filter(|&it| table.fill(it).is_none())
        .map(|column| pair.treatments.column(column))
    {
        if column.not_null && !column.has_default && table.config.options.inserts {
            let problem =
                format!("column \"{}\" is NOT NULL, has no default and is not written", column.name);
            problems.about(
                table,
                "warning",
                problem,
                "Inserts will fail unless a trigger sets it. Give it a default.",
            );
        }
    }
    for reading in pair.readings.iter().filter(|reading| !table.holds_ids(reading.column)) {
        let (column, Some(from)) = (pair.treatments.column(reading.column), &reading.converted_from) else {
            continue;
        };
        let problem = format!(
            "column \"{}\" is converted from {} to {}",
            column.name,
            from.as_str(),
            column.ty.name.as_str()
        );
        problems.about(table, "info", problem, "A value that does not fit blocks its row.");
    }
}

fn check_table(catalog: &Catalog, table: &Table, problems: &mut Problems) -> Result<()> {
    let missing = sql!(
        "SELECT string_agg(p, ', ') FROM unnest(ARRAY[{insert}, 'UPDATE', {delete}]) p WHERE NOT has_table_privilege({table}::oid, p)",
        insert = table.config.options.inserts.then_some("'INSERT'"),
        delete = table.config.options.deletes.then_some("'DELETE'"),
        table = table.oid()
    );
    if let Some(missing) = missing.first_text()? {
        let hint = format!(
            "To apply changes: GRANT {missing} ON {} TO {}.",
            table.shown(),
            catalog::role_name(session::current_role())?
        );
        problems.about(table, "warning", format!("the entity's owner lacks {missing}"), hint);
    }
    if let Some(problem) = guessed_ids([table]) {
        problems.add(&table.config.entity, Some(table.oid()), "warning", &problem);
    }
    if table.key.is_empty() {
        let hint =
            "A changed row is a delete and an insert. Declare a key with syncunit_set_table if it has one.";
        problems.about(table, "info", "it has no key, so whole rows are matched".to_owned(), hint);
    } else if !table.key_enforced {
        problems.about(
            table,
            "info",
            "no unique index enforces its key".to_owned(),
            "With one, a compare would not have to look for duplicates.",
        );
    }
    for reference in catalog.references.iter().filter(|reference| {
        reference.to.root == table.oid() && !reference.indexed && reference.from.spread.is_none()
    }) {
        let from = &reference.from;
        let columns = Sql::list(from.columns.iter().map(|column| Sql::name(column)));
        let problem = format!("{} references it by {} without an index", from.shown, reference.name);
        problems.about(
            table,
            "warning",
            problem,
            format!("Deletes will scan that table: CREATE INDEX ON {} ({}).", from.shown, columns.as_str()),
        );
    }
    Ok(())
}
