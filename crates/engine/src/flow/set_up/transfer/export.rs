//! Writes a set-up as JSON.

use std::collections::HashSet;

use serde_json::Value;

use super::{EntityFile, File, ReferenceFile, TableFile, VERSION, tables_in};
use crate::catalog;
use crate::error::Result;
use crate::flow::{as_owner, open};
use crate::model::{Config, EntityConfig, ReferenceConfig, TableConfig};
use crate::session::table_name;
use crate::words::{Warnings, Word};

pub fn export(entity: Option<&str>) -> Result<Value> {
    let mut file = File { version: VERSION, ..File::default() };
    for (owner, names) in catalog::by_owner(entity)? {
        as_owner(owner, || file.add(&open::config(&names)?, &names))?;
    }
    file.references.sort();
    file.references.dedup();
    let (mut json, defaults) = (serde_json::json!(file), serde_json::json!(TableFile::default()));
    tables_in(&mut json).for_each(|(_, table)| table.retain(|field, value| defaults[field] != *value));
    tidy(&mut json["entities"]);
    Ok(json)
}

/// Leaves out what is not set.
fn tidy(json: &mut Value) {
    match json {
        Value::Array(all) => all.iter_mut().for_each(tidy),
        Value::Object(fields) => {
            fields.retain(|_, value| {
                !(value.is_null() || *value == serde_json::json!([]) || *value == serde_json::json!({}))
            });
            fields.values_mut().for_each(tidy);
        }
        _ => {}
    }
}

impl File {
    fn add(&mut self, config: &Config, names: &[String]) -> Result<()> {
        let mut oids = HashSet::new();
        for name in names {
            let entity = config.entity(name).ok_or_else(|| catalog::main_table_dropped(name))?;
            let mut tables = Vec::new();
            for table in config.tables.iter().filter(|table| table.entity == *name) {
                oids.insert(table.table_name);
                for name in table.options.mappings.values().filter_map(|mapping| mapping.dictionary.as_ref())
                {
                    if !self.dictionaries.contains_key(name) {
                        self.dictionaries.insert(name.clone(), catalog::entries(name)?);
                    }
                }
                tables.push((table.parent.is_some(), TableFile::of(table)?));
            }
            tables.sort_by(|a, b| (a.0, &a.1.table_name).cmp(&(b.0, &b.1.table_name)));
            let EntityConfig {
                entity,
                source,
                source_schema,
                settings,
                label,
                label_settings,
                warnings,
                local_edits,
                mut ignore,
                scope,
                file_mappings,
                after_apply,
                approvals,
                ..
            } = entity.clone();
            ignore.retain(|name| tables.iter().all(|table| table.1.options.ignore.contains(name)));
            tables.iter_mut().for_each(|table| table.1.options.ignore.retain(|name| !ignore.contains(name)));
            let warnings = (warnings != Warnings::Report).then(|| warnings.word().to_owned());
            let tables = tables.into_iter().map(|table| table.1).collect();
            self.entities.push(EntityFile {
                entity,
                source,
                source_schema,
                settings,
                label,
                label_settings,
                warnings,
                local_edits: local_edits.map(|word| word.word().to_owned()),
                after_apply,
                approvals: (approvals > 0).then_some(approvals as i32),
                ignore,
                scope,
                file_mappings,
                tables,
            });
        }
        for reference in
            config.references.iter().filter(|r| oids.contains(&r.from_table) || oids.contains(&r.to_table))
        {
            let ReferenceConfig {
                from_table,
                from_columns,
                to_table,
                to_columns,
                condition,
                path,
                pattern,
                ..
            } = reference.clone();
            self.references.push(ReferenceFile {
                from_table: table_name(from_table)?,
                from_columns,
                to_table: table_name(to_table)?,
                to_columns,
                condition,
                path,
                pattern,
            });
        }
        Ok(())
    }
}

impl TableFile {
    fn of(table: &TableConfig) -> Result<Self> {
        let view = table.view.as_ref();
        Ok(Self {
            table_name: table_name(table.table_name)?,
            options: table.options.clone(),
            translated: table.findings.translated.clone(),
            query: view.map(|view| view.query.trim_end().to_owned()),
            search_path: view.map(|view| view.path.clone()).unwrap_or_default(),
            append: view.is_some_and(|view| view.append),
        })
    }
}
