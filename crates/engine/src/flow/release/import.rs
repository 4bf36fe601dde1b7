//! Compares a bundle's instances with this database's, as a run like any other.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use itertools::Itertools;

use super::set_up;
use crate::compare::Instances;
use crate::error::{Error, Result};
use crate::flow::base::Bases;
use crate::flow::compare::search::state::{Bound, Wanted};
use crate::flow::compare::{CompareJob, MAX_KEPT};
use crate::flow::{as_owner, bundles, combinations, hooks, open, sources};
use crate::model::{Bundle, Entity, FrozenEntity, Origin, Relation, RelationName, Release, Table, TakenIds};
use crate::seam::RoleOid;
use crate::session::Spool;
use crate::source::Use;
use crate::store::Reservations;
use crate::store::base::RELEASE_ORIGIN;
use crate::words::Method;
use crate::{catalog, session, source};

fn misfit(entity: &str, detail: String) -> Error {
    Error::unready(format!("the release does not fit entity \"{entity}\""))
        .detail(detail)
        .hint("Set the entity up as it is where the release was made. syncunit_export_config shows that.")
}

pub fn import_units(bundle: &[u8]) -> Result<Vec<Spool>> {
    let release = match bundles::unpack(bundle)? {
        Bundle::Release(release) => release,
        Bundle::Folder(_) => return Err(bundles::malformed("It holds a folder, and no release.")),
        Bundle::Parcel(_) => {
            return Err(
                Error::invalid("the bundle is from a node of a tree").hint("Pass it to syncunit_import.")
            );
        }
    };
    let mut chosen = Vec::new();
    for FrozenEntity { entity, .. } in release.entities.iter().filter(|frozen| frozen.chosen != "[]") {
        let named = catalog::exact_entity(entity)?
            .ok_or_else(|| misfit(entity, "It is not registered here.".to_owned()))?;
        catalog::require_member(named.owner, &format!("entity \"{entity}\""))?;
        chosen.push(named);
    }
    let (caller, mut units) = (session::current_role(), Vec::new());
    for (owner, names) in
        chosen.into_iter().map(|named| (named.owner, named.entity)).into_group_map().into_iter().sorted()
    {
        for names in open::runs(owner, &names)? {
            units.push(as_owner(owner, || run(&release, &names, caller))?);
        }
    }
    Ok(units)
}

/// Makes the run for a release. An entity of the release that was not chosen, and is not registered here, is passed
/// over: its rows count as production rows.
fn run(release: &Release, names: &[String], caller: RoleOid) -> Result<Spool> {
    let catalog = open::without_sources(names)?;
    let (mut tables, mut known, mut ids) = (HashMap::new(), BTreeMap::new(), HashMap::new());
    let origin = format!("{RELEASE_ORIGIN}{}", release.database);
    let mut wanted = Wanted { asked: Vec::new(), keys: BTreeMap::new(), bound: Bound::None };
    for frozen in &release.entities {
        let Some(entity) = catalog.entity(&frozen.entity) else { continue };
        combinations::release(entity)?;
        tables.extend(thaw(entity, frozen)?);
        for table in entity.tables.iter().filter(|table| table.is_keyed_by_id()) {
            let theirs = frozen.tables.iter().find(|it| it.table == table.relation.name);
            if let Some(theirs) = theirs.and_then(|it| it.ids.clone()) {
                super::ids::admit(table, &origin, &theirs)?;
                ids.insert(table.index, theirs);
            }
        }
        let keys = |json: &str| {
            Instances::parse(entity.main(), json).map_err(|error| misfit(entity.name(), error.summary()))
        };
        known.insert(entity.place(), keys(&frozen.instances)?);
        if names.contains(&frozen.entity) {
            wanted.asked.push(entity);
            wanted.keys.insert(entity.place(), keys(&frozen.chosen)?);
        }
    }
    if let Some(name) = names.iter().find(|name| catalog.entity(name).is_none()) {
        return Err(catalog::main_table_dropped(name));
    }
    // An id table may have no instance in the release. It then gets an empty source.
    for table in &catalog.tables {
        tables.entry(table.index).or_insert_with(|| Rc::new(Relation::empty_like(&table.relation)));
    }
    let reservations = Reservations::default();
    let new_ids = |table: &Table, keys: &Spool, taken: &TakenIds| reservations.ids(table, keys, taken);
    let name = format!("the release of run {} in database \"{}\"", release.run, release.database);
    let sources = sources(&catalog, &Origin::default(), Use::Run(&new_ids))?
        .with_frozen(name, tables)
        .remembered_as(origin, ids);
    let wanted = Wanted { bound: Bound::Instances(known), ..wanted };
    let (bases, reservations) = (Bases::of_release(), &reservations);
    let job = CompareJob {
        catalog: &catalog,
        wanted,
        method: Method::Auto,
        caller,
        reservations,
        bases,
        most_kept: MAX_KEPT,
    };
    Ok(job.run(sources, hooks::write_logs().for_compare(&catalog, &[], Method::Auto), None)?.units)
}

/// Makes an entity's frozen tables readable as sources. Fails if either side has a table or a filter that the other
/// lacks, since rows would then be lost or deleted unseen.
fn thaw(entity: &Entity, frozen: &FrozenEntity) -> Result<Vec<(usize, Rc<Relation>)>> {
    let shown = |name: &RelationName| format!("{}.{}", name.schema, name.name);
    let ours = entity.tables.iter().map(|table| &table.relation.name).sorted().collect_vec();
    let theirs = frozen.tables.iter().map(|table| &table.table).sorted().collect_vec();
    if ours != theirs {
        let [ours, theirs] = [ours, theirs].map(|names| names.into_iter().map(shown).join(", "));
        return Err(misfit(entity.name(), format!("It has the tables {theirs}, and the entity {ours}.")));
    }
    let thaw =
        |table: &Rc<Table>| {
            let frozen = frozen
                .tables
                .iter()
                .find(|frozen| frozen.table == table.relation.name)
                .expect("they have the same tables");
            if let Some((option, _)) =
                set_up(table).into_iter().find(|(option, ours)| frozen.set_up.get(option) != Some(ours))
            {
                return Err(misfit(entity.name(), format!("Table {} has another {option}.", table.shown())));
            }
            if let Some(column) = frozen.columns.iter().find(|column| {
                table.relation.position(&column.name).is_none() && !table.ignores(&column.name)
            }) {
                return Err(misfit(
                    entity.name(),
                    format!("Table {} lacks its column \"{}\".", table.shown(), column.name),
                )
                .hint("Add the column, or list it in ignore."));
            }
            let relation = source::thaw(table, frozen).map_err(|error| {
                error.during(format!("could not read table {} from the release", table.shown())).or_hint(
                    "Nothing was stored. Its types or this database's encoding may not hold the values.",
                )
            })?;
            Ok((table.index, Rc::new(relation)))
        };
    entity.tables.iter().map(thaw).collect()
}
