//! `syncunit dump`: reads a database's rows, arranges them by instance, and writes a YAML file for each.

mod arrange;
mod disk;
mod render;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use arrange::Arrangement;
pub use disk::Dumped;
use engine::error::{Code, Error, Result};
use engine::model::FiledTable;
use engine::words::listed;
use itertools::Itertools;

use super::issuers::Issuers;
use super::keys::RowNames;
use super::names::{table_label, table_stem};
use super::rows::{MAX_ROWS, Rows, id_and_key, of_a_database, with_those_in_keys};
use super::{FolderSource, gather, issuers, listing};

/// Dumps the tables that were asked for. `source` names the database to read, and `None` is the destination.
pub fn dump(tables: &[FiledTable], source: Option<&str>, target: &FolderSource) -> Result<Dumped> {
    let folder = &target.path;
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
    require_one_issuer(&arrangement, &issuers, &issuer)?;
    for &table in &asked {
        match arrangement.writes_ids[table] {
            true => issuers.insert(table_label(&tables[table].name), issuer.clone()),
            false => issuers.remove(&table_label(&tables[table].name)),
        };
    }
    files.extend(
        (had_any || !issuers.is_empty()).then(|| (issuers::FILE.to_owned(), issuers::text(&issuers))),
    );
    let stems = asked.iter().map(|&table| table_stem(&tables[table], tables)).collect_vec();
    disk::write(folder, &stems, &files, |others| require_no_twins(&arrangement, target, others))
}

/// Fails if files that this dump writes and files that it leaves would refer to each other by the ids of two databases.
fn require_one_issuer(all: &Arrangement, issuers: &Issuers, issuer: &str) -> Result<()> {
    for (table, column) in
        all.tables.iter().flat_map(|table| table.columns.iter().map(move |column| (table, column)))
    {
        for &place in column.references.iter().chain(&column.mentions).filter(|_| column.is_given) {
            let (target, earlier) = (&all.tables[place], issuers.get(&table_label(&all.tables[place].name)));
            let clashes = match (table.is_asked, target.is_asked) {
                (true, false) => all.writes_ids[place] && earlier.is_none_or(|earlier| earlier != issuer),
                (false, true) => earlier.is_some_and(|earlier| earlier != issuer),
                _ => false,
            };
            if clashes {
                let message = format!(
                    "entities \"{}\" and \"{}\" must be dumped from one database",
                    table.entity, target.entity
                );
                let detail =
                    format!("Table {} may refer to rows of {} by their ids.", table.shown, target.shown);
                return Err(Error::invalid(message)
                    .detail(detail)
                    .hint("Name both with --entity, or leave that out."));
            }
        }
    }
    Ok(())
}

/// Fails if a file that no dump has written has a row that this dump has too, since the folder could then not be read.
fn require_no_twins(all: &Arrangement, folder: &FolderSource, others: &[PathBuf]) -> Result<()> {
    let others: HashSet<_> = others.iter().map(PathBuf::as_path).collect();
    let (rows, mut twins) =
        (gather::read(folder, all.tables, |path| others.contains(path))?, BTreeSet::new());
    let names = RowNames::new(all.tables, &rows);
    for (table, rows) in rows.iter().enumerate().filter_map(|(table, rows)| Some((table, rows.as_ref()?))) {
        let dumped: HashSet<_> =
            all.nested[table].values().flatten().map(|&row| all.names.key((table, row))).try_collect()?;
        for (place, row) in rows.iter().enumerate() {
            twins.extend(dumped.contains(&names.key((table, place))?).then_some(&*row.place.file));
        }
    }
    if twins.is_empty() {
        return Ok(());
    }
    Err(Error::new(Code::DuplicateObject, "files that no dump has written have rows that this dump has too")
        .detail(format!("They are: {}.", listed(twins)))
        .hint("Nothing was written. Remove them, or leave their entities out with --entity."))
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
