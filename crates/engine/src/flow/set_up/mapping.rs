//! Sets how a table's rows and columns come from its source's.

use super::named::{no_part, one_entity};
use super::validate::{Thoroughness, validate};
use crate::catalog::Depth;
use crate::error::{Error, Result};
use crate::flow::hooks::SetUpChange;
use crate::flow::{as_owner, hooks, open};
use crate::model::{Catalog, ColumnMapping, Entries, Origin, Table, TableConfig};
use crate::seam::TableOid;
use crate::session::Snapshot;
use crate::session::expression::StoredSettings;
use crate::source::{Sources, Use};
use crate::words::meant;
use crate::{catalog, session};

pub struct NewMapping<'a> {
    pub entity: &'a str,
    pub table: TableOid,
    pub part: MappedPart<'a>,
    /// The settings that an imported file gives the mapping. `None` means the caller's.
    pub settings: Option<&'a StoredSettings>,
}

/// A part of a mapping, as the user typed it. An empty text resets that part.
pub enum MappedPart<'a> {
    Filter(&'a str),
    Column(&'a str, &'a ColumnMapping),
}

type Edit = Box<dyn FnOnce(&mut TableConfig)>;

pub fn map_column(entity: &str, table: TableOid, column: &str, mapping: &ColumnMapping) -> Result<()> {
    if *mapping == ColumnMapping::default() {
        return Err(Error::invalid("a mapping needs an expression or a dictionary")
            .hint("Pass either or both. To remove a mapping, pass expression => ''."));
    }
    let (name, owner) = one_entity(entity)?;
    let names = [name];
    as_owner(owner, || {
        let wanted = NewMapping {
            entity: &names[0],
            table,
            part: MappedPart::Column(column, mapping),
            settings: None,
        };
        let catalog = set(&open::look(&names, Depth::Tables)?, &names, &[wanted])?;
        validate(
            &catalog,
            catalog.tables_of(&names).filter(|mapped| mapped.oid() == table),
            Thoroughness::Quiet,
        )?;
        hooks::after_set_up(owner, &names, SetUpChange::Other)
    })
}

pub fn map_value(dictionary: &str, source_value: String, value: Option<String>) -> Result<()> {
    catalog::set_entries(&catalog::dictionary_name(dictionary)?, &Entries::from([(source_value, value)]))
}

/// Reads each part against its source's columns, and stores it. The parts of one entity must be next to each other in
/// `all`.
pub fn set(catalog: &Catalog, entities: &[String], all: &[NewMapping]) -> Result<Catalog> {
    let sources = crate::flow::sources(catalog, &Origin::default(), Use::Trial)?;
    sources.expect(all.iter().filter_map(|wanted| Some(catalog.entity(wanted.entity)?.place())));
    let mut edits = Vec::new();
    for all in all.chunk_by(|a, b| a.entity == b.entity) {
        let entity =
            catalog.entity(all[0].entity).ok_or_else(|| catalog::main_table_dropped(all[0].entity))?;
        for wanted in all {
            let Some(table) = entity.tables.iter().find(|table| table.oid() == wanted.table) else {
                return Err(no_part(&*catalog::describe_one(wanted.table)?, wanted.entity));
            };
            let settings = wanted.settings.cloned().unwrap_or_else(StoredSettings::of_caller);
            let own = Some(settings).filter(|settings| *settings != table.settings);
            let read = || Snapshot::pin(|| edit(&sources, table, &wanted.part, own));
            edits.push((wanted, wanted.settings.unwrap_or(&StoredSettings::default()).as_callers(read)?));
        }
        sources.release(entity)?;
    }
    sources.finish()?;
    open::change(entities, |config| {
        for (wanted, edit) in edits {
            edit(
                config
                    .table_mut(wanted.entity, wanted.table)
                    .ok_or_else(|| catalog::main_table_dropped(wanted.entity))?,
            );
        }
        Ok(entities.to_vec())
    })
}

fn given(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.trim().is_empty())
}

/// `settings` are the part's own, if they are not the entity's.
fn edit(
    sources: &Sources,
    table: &Table,
    part: &MappedPart,
    settings: Option<StoredSettings>,
) -> Result<Edit> {
    let (typed, mapping) = match *part {
        MappedPart::Filter(typed) => {
            let filter = given(typed).map(|typed| sources.read_filter(table, typed)).transpose()?;
            let settings = filter.as_ref().and(settings);
            return Ok(Box::new(|table| {
                (table.options.source_filter, table.options.source_filter_settings) = (filter, settings)
            }));
        }
        MappedPart::Column(typed, mapping) => (typed, mapping),
    };
    let mapping = ColumnMapping {
        expression: mapping.expression.as_deref().and_then(given).map(str::to_owned),
        dictionary: mapping.dictionary.as_deref().and_then(given).map(dictionary).transpose()?,
        settings: None,
    };
    if mapping == ColumnMapping::default() {
        // A mapping outlives its dropped column.
        let known = table.relation.names().chain(table.config.options.mappings.keys().map(String::as_str));
        let name = meant(typed, known).map_err(|miss| table.relation.no_column(typed, &miss))?.to_owned();
        return Ok(Box::new(move |table| {
            if table.options.mappings.remove(&name).is_some() {
                table.findings.compared.retain(|other| *other != name);
            }
        }));
    }
    let name = table.relation.spelled(&[typed.to_owned()])?.remove(0);
    let place = table.relation.positions(std::slice::from_ref(&name))?[0];
    let refusal = match () {
        () if table.columns()[place].generated => {
            Some(("is generated", "Map the columns that it is made of."))
        }
        () if table.scope_value(place).is_some() => Some(("is in the scope", "It gets the scope's value.")),
        () if table.config.options.ignore.contains(&name) => {
            Some(("is ignored", "Take it out of ignore with syncunit_set_table."))
        }
        () => None,
    };
    if let Some((state, hint)) = refusal {
        return Err(Error::invalid(format!(
            "column \"{name}\" of table {} {state}, so it cannot be mapped",
            table.shown()
        ))
        .hint(hint));
    }
    let mapping = sources.read_mapping(table, place, &ColumnMapping { settings, ..mapping })?;
    Ok(Box::new(|table| drop(table.options.mappings.insert(name, mapping))))
}

/// The name of the dictionary that a mapping means. A dictionary without entries gets a notice: it may be filled later,
/// but the name may also be a typing error.
fn dictionary(typed: &str) -> Result<String> {
    let (name, known) = (catalog::dictionary_name(typed)?, catalog::dictionaries()?);
    catalog::require_dictionaries(std::slice::from_ref(&name))?;
    if let Err(miss) = meant(&name, known.iter().map(String::as_str)) {
        let notice = Error::notice(format!("dictionary \"{name}\" has no entries yet"));
        session::notice(notice.hint(
            miss.hint(|| "Add them with syncunit_map_value, or by COPY into syncunit.dictionary.".to_owned()),
        ));
    }
    Ok(name)
}
