//! `syncunit_set_base`: says who is behind the differences that there are now.

use std::rc::Rc;

use itertools::Itertools;

use super::Bases;
use super::moves::save;
use super::opened::OpenBase;
use crate::base::{Digests, Judge};
use crate::error::{Error, Result};
use crate::flow::compare::search::search;
use crate::flow::compare::search::state::{Bound, Inputs, Wanted};
use crate::flow::folder_source::has_other_ids;
use crate::flow::{as_owner, hooks, open};
use crate::model::{Catalog, Entity, Folder, Layout, Missing, Origin, Side, Table, TakenIds};
use crate::session::{Snapshot, Spool};
use crate::source::Use;
use crate::store::Reservations;
use crate::store::base::{
    Amendment, {self as stored},
};
use crate::words::{BaseSide, LocalEdits, Method, Target};
use crate::{catalog, store};

/// `origin` may have a folder, whose base is then meant.
pub fn set_base(entity: &str, side: BaseSide, origin: &Origin) -> Result<()> {
    let (mut has_any, folder) = (false, origin.folder.as_deref());
    let origin_name = |entity: &Entity| folder.map_or_else(|| entity.origin_name(), Folder::shown);
    for (owner, names) in crate::flow::runs(catalog::matching(Some(entity), |_| true)?)? {
        catalog::require_member(owner, &format!("entity \"{}\"", names[0]))?;
        as_owner(owner, || {
            open::take_turn(&names)?;
            let catalog = open::to_compare(&names, origin)?;
            // A call that fails after it has forgotten the old base must leave that base in place.
            Snapshot::undivided(|| {
                open::take_turn(&names)?;
                let all = names.iter().filter_map(|name| catalog.entity(name)).collect_vec();
                if matches!(side, BaseSide::There | BaseSide::Unknown | BaseSide::Clone) {
                    let is_clone = side == BaseSide::Clone;
                    has_any |= match folder {
                        Some(folder) => forget_ids_of_dumps(folder, &all, is_clone)?,
                        None => forget_ids_of_clones(&catalog, &all, is_clone)?,
                    };
                }
                for table in all.iter().flat_map(|entity| &entity.tables) {
                    has_any |= table.is_keyed_by_id() && matches!(side, BaseSide::Clone | BaseSide::Same);
                    match side {
                        BaseSide::Clone if folder.is_none() => forget_releases(table)?,
                        BaseSide::Same => store::ids::trust_issuers(table)?,
                        _ => {}
                    }
                }
                let mut entities =
                    all.into_iter().filter(|entity| entity.local_edits() != LocalEdits::Ignore).collect_vec();
                has_any |= !entities.is_empty();
                entities.retain(|entity| side != BaseSide::Clone || entity.has_source() || folder.is_some());
                match side {
                    BaseSide::Here => entities.into_iter().try_for_each(|it| set_here(it, origin_name(it))),
                    BaseSide::There | BaseSide::Clone => {
                        compare_anew(&catalog, origin, entities, Missing::AsThere)
                    }
                    BaseSide::Unknown => compare_anew(&catalog, origin, entities, Missing::Unknown),
                    BaseSide::Same => entities.into_iter().try_for_each(trust_source),
                }
            })
        })?;
    }
    if has_any {
        return Ok(());
    }
    Err(Error::unready(format!("\"{entity}\" names only mirrors, which have no base"))
        .hint("Pass local_edits => 'keep' to syncunit_set_entity first."))
}

/// Forgets the remembered ids of the tables whose source is a clone, and says whether there were any.
///
/// In a clone each row has the id that it has here, whatever the source before it had. The base goes too, since it
/// tells which ids both sides had.
fn forget_ids_of_clones(catalog: &Catalog, entities: &[&Entity], is_clone: bool) -> Result<bool> {
    let (sources, bases) = (crate::flow::sources(catalog, &Origin::default(), Use::Trial)?, Bases::default());
    let mut cloned = Vec::new();
    for table in entities.iter().flat_map(|entity| &entity.tables).filter(|table| table.is_keyed_by_id()) {
        if is_clone || Snapshot::pin(|| bases.is_clone(&sources, catalog.entity_of(table), table))? {
            cloned.push((table, catalog.entity_of(table).origin_name()));
        }
    }
    sources.finish()?;
    for (table, origin) in &cloned {
        stored::forget(table, origin).and_then(|()| store::ids::forget(table, origin))?;
    }
    Ok(!cloned.is_empty())
}

/// Like `forget_ids_of_clones`, for a folder that was dumped from a clone.
fn forget_ids_of_dumps(folder: &Folder, entities: &[&Entity], is_clone: bool) -> Result<bool> {
    let mut has_any = false;
    for table in entities.iter().flat_map(|entity| &entity.tables) {
        if table.is_keyed_by_id() && !table.config.is_unread && (is_clone || has_other_ids(folder, table)?) {
            stored::forget(table, &folder.shown())
                .and_then(|()| store::ids::forget(table, &folder.shown()))?;
            has_any = true;
        }
    }
    Ok(has_any)
}

/// Forgets the bases and ids of a table's releases. A database that was cloned from this one has none of the ids and
/// values that its earlier releases had.
fn forget_releases(table: &Table) -> Result<()> {
    let bases = stored::of_table(table)?.into_iter().map(|base| base.origin);
    let origins =
        bases.chain(store::ids::origins(table)?).filter(|it| it.starts_with(stored::RELEASE_ORIGIN));
    origins
        .unique()
        .try_for_each(|it| stored::forget(table, &it).and_then(|()| store::ids::forget(table, &it)))
}

/// The columns that the last compare has compared, or else all that a compare could.
fn compared(table: &Table) -> Vec<usize> {
    let config = &table.config;
    let is_compared = |&place: &usize| {
        let column = &table.columns()[place];
        !(column.generated || table.ignores(&column.name) || table.is_insert_only(place))
            && (config.findings.compared.is_empty() || config.findings.compared.contains(&column.name))
    };
    (0..table.columns().len()).filter(is_compared).collect()
}

/// A base in which all rows here are unedited. Making it needs no source.
pub(super) fn as_here(table: &Rc<Table>, origin: String) -> Result<Amendment> {
    let layout = Layout::of(table, &compared(table));
    let digests = Digests::new(table, &layout).expect("it is the table's own layout");
    let only = (table.config.options.target == Target::Condensed).then(Target::is_live);
    let judge = Judge {
        digests: &digests,
        side: &Side { only, ..(*Side::destination(table)).clone() },
        sightings: &Spool::of(columns!(id: INT8, key: BYTEA))?,
        missing: Missing::Absent,
        above: None,
        is_partial: false,
        accounts_for_all: false,
    };
    let mut opened = OpenBase::new(&digests, Some(&origin), false, Some(Missing::Absent))?;
    let rewritten = opened.judge_all(&judge)?.rewritten;
    Ok(opened.amendment(table, origin, rewritten)?.expect("all of its pages are new"))
}

/// Sets the entity's bases to the rows here. It does so for `origin` and every other that has a base, since the call is about this
/// side's rows.
fn set_here(entity: &Entity, origin: String) -> Result<()> {
    let of_table = |table: &Rc<Table>| -> Result<Vec<_>> {
        let known = stored::of_table(table)?;
        let origins = known.iter().map(|base| base.origin.clone()).chain([origin.clone()]).unique();
        let mut all: Vec<_> = origins.map(|origin| as_here(table, origin)).try_collect()?;
        // The stored identity stays. Remembered ids still belong to the source that they were paired with, so a clone
        // must still be noticed.
        for it in all.iter_mut().filter(|_| table.is_keyed_by_id()) {
            it.head.identity = it.stored.as_ref().and_then(|stored| stored.head.identity.clone());
        }
        Ok(all)
    };
    let all: Vec<_> = Snapshot::pin(|| entity.tables.iter().map(of_table).flatten_ok().collect())?;
    all.iter().try_for_each(save)
}

/// Replaces the bases with what a new compare finds. `missing` says what it means that a row differs.
fn compare_anew(catalog: &Catalog, origin: &Origin, entities: Vec<&Entity>, missing: Missing) -> Result<()> {
    if let Some(entity) = entities.iter().find(|entity| !entity.has_source() && origin.is_none()) {
        return Err(Error::unready(format!(
            "entity \"{}\" has no source to take the base from",
            entity.name()
        ))
        .hint("Pass 'here' if nothing was edited here. Otherwise import a release, and settle its units."));
    }
    if entities.is_empty() {
        return Ok(());
    }
    let reservations = Reservations::default();
    let new_ids = |table: &Table, keys: &Spool, taken: &TakenIds| reservations.ids(table, keys, taken);
    let sources = crate::flow::sources(catalog, origin, Use::Run(&new_ids))?;
    let (bases, log) =
        (Bases::replacing(missing), hooks::write_logs().for_compare(catalog, &[], Method::Auto));
    let wanted = Wanted { asked: entities, keys: Default::default(), bound: Bound::Asked };
    let inputs = Inputs {
        catalog,
        sources: &sources,
        log: &*log,
        bases: &bases,
        wanted: &wanted,
        method: Method::Auto,
    };
    Snapshot::hold(|| search(inputs, None).map(drop))?;
    crate::flow::ids::save(catalog, &sources, &reservations)?;
    sources.finish()?;
    bases.amendments().iter().try_for_each(save)
}

/// Has the next compare accept the source as the one that the base was made with.
fn trust_source(entity: &Entity) -> Result<()> {
    for table in &entity.tables {
        let Some(base) = Snapshot::pin(|| stored::find(table, &entity.origin_name()))? else { continue };
        save(&Amendment {
            entity: table.config.entity.clone(),
            table_id: table.config.table_id,
            origin: base.origin.clone(),
            head: crate::model::BaseHead { identity: None, ..base.head.clone() },
            stored: Some(base),
            gone: Some(Spool::of(columns!(last: BYTEA))?),
            pages: stored::no_pages()?,
            patches: stored::no_pages()?,
        })?;
    }
    Ok(())
}
