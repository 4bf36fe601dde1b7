//! `syncunit dump`: reads a database's rows, arranges them by instance, and writes a YAML file for each.

mod arrange;
mod disk;
mod render;

use std::collections::BTreeMap;
use std::path::Path;

use arrange::Arrangement;
pub use disk::Dumped;
use engine::error::{Code, Error, Result};
use engine::model::FiledTable;
use itertools::Itertools;

use super::keys::RowNames;
use super::names::{table_label, table_stem};
use super::rows::{MAX_ROWS, Rows, id_and_key, of_a_database, with_those_in_keys};
use super::{issuers, listing};

/// Dumps the tables that were asked for. `source` names the database to read, and `None` is the destination.
pub fn dump(tables: &[FiledTable], source: Option<&str>, folder: &Path) -> Result<Dumped> {
    let asked = tables.iter().positions(|table| table.is_asked).collect_vec();
    asked.iter().try_for_each(|&table| admit(&tables[table], source.is_some()))?;
    let referenced = asked
        .iter()
        .flat_map(|&table| &tables[table].columns)
        .filter(|it| it.is_given)
        .filter_map(|it| it.references);
    let needed = with_those_in_keys(tables, referenced.chain(asked.iter().copied()).collect());
    let columns = |table: &FiledTable| match table.is_asked {
        true => table
            .columns
            .iter()
            .positions(|column| column.is_given && !(column.is_stamp && column.is_optional))
            .collect(),
        false => id_and_key(table),
    };
    let wanted = needed.iter().map(|&table| (&tables[table], columns(&tables[table]))).collect_vec();
    let (read, issuer) = engine::flow::folder::read(source, &wanted, MAX_ROWS)?;

    let (mut rows, mut is_inside): (Rows, Vec<_>) = tables.iter().map(|_| (None, Vec::new())).unzip();
    for (&place, read) in needed.iter().zip(read) {
        let table = &tables[place];
        let links =
            table.parent.iter().filter(|_| table.is_asked).flat_map(|join| join.columns.iter().copied());
        if let Some(column) = id_and_key(table).into_iter().chain(links).find(|it| !read.columns.contains(it))
        {
            let message = format!(
                "column \"{}\" of table {} is missing at the source",
                table.columns[column].name, table.shown
            );
            return Err(Error::new(Code::UndefinedColumn, message).hint("Check --from."));
        }
        is_inside[place] = read.rows.iter().map(|row| row.1).collect();
        rows[place] = Some(of_a_database(table, read));
    }
    let names = RowNames::new(tables, &rows);
    let arrangement = Arrangement::new(tables, &rows, &names, &is_inside)?;
    let mut files = BTreeMap::new();
    asked.iter().try_for_each(|&table| render::files_of(&arrangement, table).map(|new| files.extend(new)))?;
    if files.values().map(|text| text.len() as u64).sum::<u64>() > listing::MAX_BYTES
        || arrangement.count() > MAX_ROWS
    {
        return Err(listing::too_large(folder)
            .detail(format!("Or they have over {MAX_ROWS} rows. Nothing was written.")));
    }

    let mut issuers = issuers::read(folder)?;
    let had_any = !issuers.is_empty();
    for &table in &asked {
        match arrangement.writes_ids[table] {
            true => issuers.insert(table_label(&tables[table].name), issuer.clone()),
            false => issuers.remove(&table_label(&tables[table].name)),
        };
    }
    files.extend(
        (had_any || !issuers.is_empty()).then(|| (issuers::FILE.to_owned(), issuers::text(&issuers))),
    );
    disk::write(folder, &asked.iter().map(|&table| table_stem(&tables[table], tables)).collect_vec(), &files)
}

fn admit(table: &FiledTable, is_from_a_source: bool) -> Result<()> {
    let error = Error::unsupported(format!("entity \"{}\" cannot be dumped", table.entity));
    match &table.refusal {
        Some(why) => Err(error.detail(why).hint("Name the other entities with --entity.")),
        None if table.is_mapped && is_from_a_source => Err(error
            .detail("Its source's rows are mapped, and files have them as the destination does.")
            .hint("Pass the destination as --from, or name the other entities with --entity.")),
        None => Ok(()),
    }
}
