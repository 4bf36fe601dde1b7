//! Changes the options of what is registered.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::mapping::{MappedPart, NewMapping};
use super::members::{listed_children, set_children};
use super::named::{no_part, one_entity};
use super::validate::{Thoroughness, validate};
use super::{ignored, mapping, sharing, targets, upkeep};
use crate::catalog;
use crate::error::{Error, Result};
use crate::flow::hooks::SetUpChange;
use crate::flow::{as_owner, hooks, open};
use crate::model::{Column, Config, Origin, Relation, TableConfig};
use crate::seam::TableOid;
use crate::session::expression::{ExpressionKind, Over, StoredSettings, normalize};
use crate::sql::Sql;
use crate::words::{LocalEdits, Miss, Target, Warnings, meant};

/// The arguments of `syncunit_set_entity`. What is `None` stays as it is.
pub struct GivenEntityOptions {
    pub origin: Origin,
    pub children: Option<Vec<TableOid>>,
    pub label: Option<String>,
    pub warnings: Option<Warnings>,
    /// `Some(None)` is the default, which follows the capture.
    pub local_edits: Option<Option<LocalEdits>>,
    pub after_apply: Option<String>,
    pub approvals: Option<i32>,
}

/// The arguments of `syncunit_set_table`. What is `None` stays as it is.
pub struct GivenTableOptions {
    pub key: Option<Vec<String>>,
    pub ignore: Option<Vec<String>>,
    pub insert_only: Option<Vec<String>>,
    pub stamps: Option<Vec<String>>,
    pub fill: Option<BTreeMap<String, String>>,
    pub filter: Option<String>,
    pub deletes: Option<bool>,
    pub sequences: Option<bool>,
    pub version_column: Option<String>,
    pub source_table: Option<String>,
    pub source_filter: Option<String>,
    pub local_id: Option<String>,
    pub inserts: Option<bool>,
    pub target: Option<Target>,
}

impl GivenTableOptions {
    fn is_empty(&self) -> bool {
        let lists = [&self.key, &self.ignore, &self.insert_only, &self.stamps];
        let texts =
            [&self.filter, &self.version_column, &self.source_table, &self.source_filter, &self.local_id];
        let flags = [self.deletes, self.sequences, self.inserts];
        lists.iter().all(|list| list.is_none())
            && texts.iter().all(|text| text.is_none())
            && flags.iter().all(Option::is_none)
            && self.target.is_none()
            && self.fill.is_none()
    }
}

fn main_table(config: &mut Config, name: &str) -> Result<TableOid> {
    config.entity_mut(name).map(|entity| entity.main_table).ok_or_else(|| catalog::main_table_dropped(name))
}

/// A column's name as it stands, or an expression.
pub fn label_expression(main: &Relation, label: Option<&str>) -> Result<Option<String>> {
    let Some(label) = label.filter(|label| !label.trim().is_empty()) else { return Ok(None) };
    let quoted = meant(label, main.names()).ok().map(Sql::name);
    normalize(Over::Table(main.oid), quoted.as_ref().map_or(label, Sql::as_str), ExpressionKind::Label)
        .map(Some)
        .map_err(|error| {
            error.during(format!("invalid label for table {}", main.shown)).or_hint(
                meant(label, main.names())
                    .err()
                    .unwrap_or(Miss::Unknown(None))
                    .hint(|| "Pass a column's name, or one expression over its columns.".to_owned()),
            )
        })
}

pub fn approval_count(given: i32) -> Result<u32> {
    const MOST: i32 = 100;
    match given {
        0..=MOST => Ok(given as u32),
        _ => Err(Error::out_of_range("approvals", given, format!("Use 0 to {MOST}."))),
    }
}

pub fn set_entity(name: &str, options: &GivenEntityOptions) -> Result<()> {
    let (name, owner) = one_entity(name)?;
    let (name, names) = (name.as_str(), [name.clone()]);
    as_owner(owner, || {
        let catalog = open::change(&names, |config| {
            let main = main_table(config, name)?;
            if let Some(listed) = &options.children {
                let children = listed_children(config, &catalog::foreign_keys(config)?, name, listed)?;
                set_children(config, name, &children);
                sharing::refuse_rivals(config, name)?;
            }
            let origin = options.origin.over(config.entity(name).expect("its main table was found"));
            config.set_origin(name, origin);
            let entity = config.entity_mut(name).expect("its main table was found");
            if options.label.is_some() {
                entity.label = label_expression(&*catalog::describe_one(main)?, options.label.as_deref())?;
                entity.label_settings = entity.label.as_ref().and(entity.settings.callers_if_other());
            }
            entity.warnings = options.warnings.unwrap_or(entity.warnings);
            entity.local_edits = options.local_edits.unwrap_or(entity.local_edits);
            entity.approvals = options.approvals.map_or(Ok(entity.approvals), approval_count)?;
            if let Some(function) = &options.after_apply {
                entity.after_apply = upkeep::function(function)?;
            }
            Ok(names.to_vec())
        })?;
        let concerns_source =
            options.origin.server.is_some() || options.origin.schema.is_some() || options.children.is_some();
        if concerns_source {
            validate(&catalog, catalog.tables_of(&names), Thoroughness::Notes)?;
        }
        match options.local_edits {
            Some(_) => hooks::after_set_up(owner, &names, SetUpChange::LocalEdits),
            None if concerns_source => hooks::after_set_up(owner, &names, SetUpChange::Other),
            None => Ok(()),
        }
    })
}

pub fn set_table(name: &str, oid: TableOid, options: &GivenTableOptions) -> Result<()> {
    let (name, owner) = one_entity(name)?;
    let (name, names) = (name.as_str(), [name.clone()]);
    as_owner(owner, || {
        options.target.map_or(Ok(()), |target| targets::reshape(oid, target))?;
        let relation = catalog::describe_one(oid)?;
        let catalog = open::change(&names, |config| {
            let main = main_table(config, name)?;
            // Giving a `source_table` adds the table as a child, since a child that has another name at the source can
            // be neither discovered nor listed.
            let is_free = config.all_of(oid).all(|table| {
                table.entity != name
                    && config.entity(&table.entity).is_some_and(|other| other.main_table == main)
            });
            if is_free && options.source_table.is_some() {
                let listed = [config.family(name, main), vec![oid]].concat();
                let children = listed_children(config, &catalog::foreign_keys(config)?, name, &listed)?;
                set_children(config, name, &children);
            }
            if options.local_id.as_deref() == Some("") {
                catalog::LocalIds::forget(config, oid)?;
            }
            let settings = config.entity(name).and_then(|entity| entity.settings.callers_if_other());
            let table = config.table_mut(name, oid).ok_or_else(|| no_part(&relation, name))?;
            options.apply(table, &relation, settings)?;
            table.with_heirs |= options.is_empty();
            sharing::refuse_rivals(config, name)?;
            Ok(names.to_vec())
        })?;
        let catalog = ignored::respell(
            catalog,
            &names,
            ignored::Among::Table(oid),
            options.ignore.as_deref().unwrap_or_default(),
        )?;
        let catalog = match &options.source_filter {
            Some(filter) => mapping::set(
                &catalog,
                &names,
                &[NewMapping { entity: name, table: oid, part: MappedPart::Filter(filter), settings: None }],
            )?,
            None => catalog,
        };
        // One table at a time, so that each of several broken ones can be mended.
        let table = catalog.tables_of(&names).filter(|table| table.oid() == oid);
        validate(
            &catalog,
            table,
            if options.key.is_some() { Thoroughness::Keys } else { Thoroughness::Notes },
        )?;
        hooks::after_set_up(owner, &names, SetUpChange::Other)
    })
}

impl GivenTableOptions {
    /// Sets all options but the `source_filter`, which can only be read against the source's columns. `settings` are
    /// the filter's own.
    pub fn apply(
        &self,
        table: &mut TableConfig,
        relation: &Relation,
        settings: Option<StoredSettings>,
    ) -> Result<()> {
        for (list, names) in [
            (&mut table.options.key, &self.key),
            (&mut table.options.insert_only, &self.insert_only),
            (&mut table.options.stamps, &self.stamps),
        ] {
            if let Some(names) = names {
                *list = relation.spelled(names)?.into_iter().unique().collect();
            }
        }
        let keys = relation.keys.iter().chain([&table.options.key, &table.link]).flatten().collect_vec();
        let is_no_stamp = |column: &&Column| {
            table.options.stamps.contains(&column.name)
                && (column.later_stamp().is_none() || keys.contains(&&column.name))
        };
        if let Some(column) = relation.columns.iter().find(is_no_stamp).filter(|_| self.stamps.is_some()) {
            return Err(Error::invalid(format!(
                "column \"{}\" of table {} cannot be a stamp",
                column.name, relation.shown
            ))
            .detail("A stamp is an integer, a numeric, a timestamp or a uuid that an update can set, and is in no key.")
            .hint("List it in ignore or insert_only instead."));
        }
        if let Some(filter) = &self.filter {
            let parsed = (!filter.trim().is_empty())
                .then(|| normalize(Over::Table(relation.oid), filter, ExpressionKind::Filter))
                .transpose();
            table.options.filter = parsed.map_err(|error| {
                error
                    .during(format!("invalid filter for table {}", relation.shown))
                    .or_hint("Pass one condition, as it would follow WHERE.")
            })?;
            table.options.filter_settings = table.options.filter.as_ref().and(settings);
        }
        table.options.ignore = self.ignore.clone().unwrap_or(table.options.ignore.clone());
        for (column, name) in [
            (&mut table.options.version_column, &self.version_column),
            (&mut table.options.local_id, &self.local_id),
        ] {
            if let Some(name) = name {
                *column =
                    relation.spelled(Some(name.clone()).filter(|name| !name.is_empty()).as_slice())?.pop();
            }
        }
        if let Some(fill) = &self.fill {
            table.options.fill = upkeep::fill(relation, fill)?;
        }
        upkeep::check_id_fill(table)?;
        table.options.target = self.target.unwrap_or(table.options.target);
        table.options.inserts = self.inserts.unwrap_or(table.options.inserts);
        table.options.deletes = self.deletes.unwrap_or(table.options.deletes);
        table.options.sequences = self.sequences.unwrap_or(table.options.sequences);
        let source_table =
            self.source_table.clone().or(table.options.source_table.clone()).filter(|name| !name.is_empty());
        if source_table != table.options.source_table {
            (table.options.source_table, table.findings.compared) = (source_table, Vec::new());
        }
        Ok(())
    }
}
