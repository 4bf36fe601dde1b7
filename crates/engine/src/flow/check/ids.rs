//! Looks for ids that would come to mean another row: those that both sides have handed out, and those that stand in a
//! column which nothing declares as a reference.

use itertools::Itertools;

use super::problems::Problems;
use crate::error::Result;
use crate::model::{Catalog, Column, Config, Entity, Origin, Reference, Table, TableConfig};
use crate::seam::TableOid;
use crate::sql::Sql;
use crate::survey::{Survey, id_of};
use crate::words::LocalEdits;
use crate::{catalog, session};

/// Checks the ids of these entities. Errors are dropped, since a source that cannot be reached has been reported
/// already.
pub fn check_ids(catalog: &Catalog, names: &[String], problems: &mut Problems) -> Result<()> {
    let config = catalog::load(session::current_role())?;
    let entities = names.iter().filter_map(|name| catalog.entity(name));
    let entities =
        entities.filter(|entity| entity.config.has_origin() && entity.main().config.view.is_none());
    let by_origin = entities
        .into_group_map_by(|entity| (entity.config.source.clone(), entity.config.source_schema.clone()));
    for ((server, schema), entities) in by_origin.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
        drop(session::subtransaction(|| {
            check_origin(catalog, &config, &Origin::new(server, schema), &entities, problems)
        })?);
    }
    Ok(())
}

fn check_origin(
    catalog: &Catalog,
    config: &Config,
    origin: &Origin,
    entities: &[&Entity],
    problems: &mut Problems,
) -> Result<()> {
    let of_origin = config
        .entities
        .iter()
        .filter(|it| (&it.source, &it.source_schema) == (&origin.server, &origin.schema));
    let names = of_origin.map(|it| &it.entity).collect_vec();
    let of_origin = || config.tables.iter().filter(|table| names.contains(&&table.entity));
    let tables = entities.iter().flat_map(|entity| &entity.tables).collect_vec();
    let has_base = |table: &Table| catalog.entity_of(table).local_edits() != LocalEdits::Ignore;
    if of_origin().all(|table| table.options.local_id.is_none())
        && !tables.iter().any(|table| has_base(table) && serial_id(table).is_some())
    {
        return Ok(());
    }
    // The rows that tell the kinds of a polymorphic reference may be in a production table.
    let kinds = catalog
        .references
        .iter()
        .filter(|it| tables.iter().any(|table| table.oid() == it.from.root))
        .map(|it| it.to.root);
    let surveyed = of_origin().map(|table| table.table_name).chain(kinds).unique().collect_vec();
    Survey::run(config, origin, &surveyed, |survey| {
        let is_id_table = |table: &&TableConfig| {
            let id = survey.tables.get(&table.table_name).and_then(|it| id_of(&it[0]));
            id.is_some_and(|id| Some(&id.name) == table.options.local_id.as_ref())
        };
        let id_tables = of_origin().filter(is_id_table).map(|table| table.table_name).unique().collect_vec();
        for table in tables.into_iter().filter(|table| survey.tables.contains_key(&table.oid())) {
            check_references(survey, config, table, &id_tables, problems)?;
            if has_base(table) {
                check_clashes(survey, catalog, table, problems)?;
                check_strangers(survey, catalog, table, problems)?;
            }
        }
        Ok(())
    })
}

fn check_references(
    survey: &Survey,
    config: &Config,
    table: &Table,
    id_tables: &[TableOid],
    problems: &mut Problems,
) -> Result<()> {
    let is_open = |Column { name, .. }: &Column| {
        let is_translated =
            table.relation.position(name).is_some_and(|place| table.translated.contains_key(&place));
        !(is_translated
            || table.ignores(name)
            || table.config.options.mappings.contains_key(name)
            || table.config.options.fill.contains_key(name))
    };
    for likely in survey.likely_references(table.oid(), id_tables, is_open)? {
        let declared = config.references.iter().filter(|it| {
            (it.from_table, it.to_table) == (likely.table, likely.target)
                && it.from_columns.contains(&likely.column)
        });
        if !survey.is_covered(&likely, &declared.collect_vec())? {
            let problem = format!(
                "column \"{}\" seems to hold ids that are not translated: {}",
                likely.column, likely.why
            );
            problems.about(table, "warning", problem, format!("If it does: {}", likely.call(survey)));
        }
    }
    Ok(())
}

/// The id by which the table is compared, if this side draws such ids too.
fn serial_id(table: &Table) -> Option<&Column> {
    let is_key =
        |id: &&Column| table.names(&table.key) == [id.name.as_str()] && (id.has_default || id.is_identity);
    id_of(&table.relation).filter(is_key).filter(|_| !table.is_mapped())
}

fn check_clashes(survey: &Survey, catalog: &Catalog, table: &Table, problems: &mut Problems) -> Result<()> {
    let Some(id) = serial_id(table) else { return Ok(()) };
    let mut keys =
        catalog.uniques.iter().filter(|it| it.plain && it.on.root == table.oid()).map(|it| &it.on.columns);
    let Some(key) = keys.find(|columns| !columns.contains(&id.name)) else { return Ok(()) };
    let clashes = survey.clashes(table.oid(), key)?.ids;
    if clashes > 0 {
        let problem = format!(
            "the source has another ({}) under {clashes} of its ids, which may each mean two things",
            key.join(", ")
        );
        let [entity, name, id] = [&table.config.entity, table.shown(), &id.name].map(Sql::text);
        let call = sql!("SELECT syncunit_set_table({entity}, {name}, local_id => {id});", entity, name, id);
        problems.about(table, "warning", problem, format!("If both sides hand out ids: {}", call.as_str()));
    }
    Ok(())
}

/// Checks the references to tables that are in no entity, such as a table of authors. Their ids are copied as they are.
fn check_strangers(survey: &Survey, catalog: &Catalog, table: &Table, problems: &mut Problems) -> Result<()> {
    let is_copied = |name: &String| !table.ignores(name) && !table.config.options.mappings.contains_key(name);
    let references =
        catalog.references.iter().filter(|it| it.from.root == table.oid() && it.to.tables.is_empty());
    for Reference { from, to, .. } in references.filter(|it| survey.tables.contains_key(&it.to.root)) {
        let other = survey.here(to.root);
        let Some(id) = id_of(other).filter(|id| to.columns == [id.name.clone()]) else { continue };
        let Some(key) = other.keys.iter().find(|key| !key.contains(&id.name)) else { continue };
        if from.columns.iter().all(is_copied) && survey.clashes(to.root, key)?.ids > 0 {
            let problem = format!(
                "({}) is copied as it is, but some ids of {} have another ({}) at the source",
                from.columns.join(", "),
                to.shown,
                key.join(", ")
            );
            let hint = format!(
                "To have it translated, make {} an entity with a local_id, and with inserts and deletes off. Otherwise map the column.",
                to.shown
            );
            problems.about(table, "warning", problem, hint);
        }
    }
    Ok(())
}
