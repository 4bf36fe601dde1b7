//! Says which columns point to files, and where those lie.

use std::collections::BTreeMap;

use super::disk;
use super::disk::Root;
use crate::catalog;
use crate::catalog::Depth;
use crate::error::{Code, Error, Result};
use crate::flow::hooks::SetUpChange;
use crate::flow::set_up::named::{no_part, one_entity};
use crate::flow::{as_owner, hooks, open, sources};
use crate::model::{Config, Entity, FileMapping, Origin, Relation};
use crate::seam::TableOid;
use crate::session::Snapshot;
use crate::source::{Sources, Use};
use crate::words::{OnCollision, meant};

fn change(entity: &str, edit: impl FnOnce(&mut Config, &str) -> Result<()>) -> Result<()> {
    let (name, owner) = one_entity(entity)?;
    let names = [name];
    as_owner(owner, || {
        open::change(&names, |config| edit(config, &names[0]).map(|()| names.to_vec()))?;
        hooks::after_set_up(owner, &names, SetUpChange::Other)
    })
}

/// The column's real name, and the linked columns of its table.
fn linked_columns<'a>(
    config: &'a mut Config,
    entity: &str,
    table: &Relation,
    typed: &str,
) -> Result<(String, &'a mut BTreeMap<String, OnCollision>)> {
    let files = &mut config.table_mut(entity, table.oid).ok_or_else(|| no_part(table, entity))?.options.files;
    Ok((meant(typed, table.names()).map_err(|miss| table.no_column(typed, &miss))?.to_owned(), files))
}

pub fn link_files(
    entity: &str,
    table: TableOid,
    typed: &str,
    on_collision: Option<OnCollision>,
) -> Result<()> {
    change(entity, |config, name| {
        let (column, files) = linked_columns(config, name, &*catalog::describe_one(table)?, typed)?;
        let known = files.entry(column).or_insert(OnCollision::Block);
        *known = on_collision.unwrap_or(*known);
        Ok(())
    })
}

pub fn unlink_files(entity: &str, table: TableOid, typed: &str) -> Result<()> {
    change(entity, |config, name| {
        let relation = catalog::describe_one(table)?;
        let (column, files) = linked_columns(config, name, &relation, typed)?;
        if files.remove(&column).is_none() {
            let message = format!("column \"{column}\" of table {} is not linked to files", relation.shown);
            return Err(
                Error::new(Code::UndefinedObject, message).hint("See files in syncunit.entity_table.")
            );
        }
        Ok(())
    })
}

pub fn map(entity: &str, mapping: FileMapping) -> Result<()> {
    let (source_prefix, (name, owner)) = (mapping.source_prefix.clone(), one_entity(entity)?);
    change(entity, |config, name| {
        mapping.set_among(
            &mut config.entity_mut(name).ok_or_else(|| catalog::main_table_dropped(name))?.file_mappings,
        )
    })?;
    as_owner(owner, || {
        let catalog = open::look(std::slice::from_ref(&name), Depth::Tables)?;
        let entity = catalog.entity(&name).ok_or_else(|| catalog::main_table_dropped(&name))?;
        let sources = sources(&catalog, &Origin::default(), Use::Trial)?;
        let mappings = entity.config.file_mappings.iter().filter(|it| it.source_prefix == source_prefix);
        Snapshot::pin(|| try_roots(&sources, entity, mappings))?;
        sources.finish()?;
        Ok(())
    })
}

pub fn unmap(entity: &str, source_prefix: &str) -> Result<()> {
    change(entity, |config, name| {
        let mappings =
            &mut config.entity_mut(name).ok_or_else(|| catalog::main_table_dropped(name))?.file_mappings;
        match mappings.extract_if(.., |mapping| mapping.source_prefix == source_prefix).count() {
            0 => Err(Error::new(
                Code::UndefinedObject,
                format!("entity \"{name}\" does not map the prefix \"{source_prefix}\""),
            )
            .hint("See file_mappings in syncunit.entity.")),
            _ => Ok(()),
        }
    })
}

/// Raises the errors that a compare would raise if there were a file below each root.
pub fn try_roots<'a>(
    sources: &Sources,
    entity: &Entity,
    mappings: impl Iterator<Item = &'a FileMapping>,
) -> Result<()> {
    for (source_root, root) in mappings.filter_map(|it| it.source_root.as_ref().zip(it.root.as_ref())) {
        Root::open(root)?;
        disk::stats(&*sources.source(entity.main())?, source_root, &[], false)?;
    }
    Ok(())
}
