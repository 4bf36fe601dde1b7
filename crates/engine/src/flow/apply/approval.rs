//! A second pair of eyes: `syncunit_approve`, and the check that every apply and script makes.
//!
//! An approval is of stored changes, which are never edited. The stale check ties those to the rows as they are. So it is enough
//! to notice a new choice, and to refuse the options that write something else than the stored changes.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::opened::{OpenRun, run_of};
use super::prepare::Prepared;
use crate::error::{Code, Error, Result};
use crate::flow::as_owner;
use crate::model::{Catalog, EntityConfig, Node, Pick};
use crate::seam::RoleOid;
use crate::words::{OnBlocked, OnStale};
use crate::{plan, store};

/// Approves the units, and what they pull of other units. That is what `syncunit_diff` shows for them.
pub fn approve(units: Vec<i64>, comment: Option<&str>) -> Result<()> {
    let pick = Pick::new(units, OnBlocked::Error, OnStale::Error);
    let run = run_of(&pick)?.ok_or_else(|| {
        Error::invalid("an approval needs a unit").hint("Pass unit ids from syncunit.unit.")
    })?;
    store::mark_shown(run.id)?;
    let OpenRun { run, .. } = as_owner(run.owner, || OpenRun::new(run))?;
    let graph = run.graph(Some(&pick.units))?.graph;
    let mut covered: BTreeMap<_, _> = pick.units.iter().map(|&unit| (unit, None)).collect();
    for node in graph.picked(&plan::with_pulled(&graph, &pick)) {
        covered
            .entry(node.unit)
            .or_insert(Some(Vec::new()))
            .iter_mut()
            .for_each(|changes| changes.push(node.id));
    }
    store::add_approval(run.id, &covered, comment)
}

fn entity_of<'a>(catalog: &'a Catalog, node: &Node) -> &'a EntityConfig {
    &catalog.entity_of(&catalog.tables[node.table as usize]).config
}

/// The most approvals that any of these changes needs.
pub fn needed<'a>(catalog: &Catalog, changes: impl Iterator<Item = &'a Node>) -> u32 {
    changes.map(|node| entity_of(catalog, node).approvals).max().unwrap_or(0)
}

/// For each unit that `caller` may not apply yet: one of its `changes` that lacks approvals, and how many that has.
pub fn lacking<'a>(
    OpenRun { run, catalog, .. }: &OpenRun,
    changes: impl Iterator<Item = &'a Node>,
    caller: RoleOid,
) -> Result<Vec<(&'a Node, usize)>> {
    let mut changes = changes.filter(|node| entity_of(catalog, node).approvals > 0).peekable();
    let approvers = changes.peek().map(|_| store::approvers(run.id, caller)).transpose()?.unwrap_or_default();
    let count = |node: &Node| {
        let roles =
            [None, Some(node.id)].into_iter().filter_map(|change| approvers.get(&(node.unit, change)));
        roles.flatten().unique().count()
    };
    let short = changes
        .map(|node| (node, count(node)))
        .filter(|&(node, count)| count < entity_of(catalog, node).approvals as usize);
    Ok(short.unique_by(|(node, _)| node.unit).collect())
}

/// The changes that are written, and the choices that are recorded without a write.
fn decided(prepared: &Prepared) -> impl Iterator<Item = &Node> {
    prepared
        .graph
        .nodes
        .iter()
        .chain(prepared.base.choices.iter().filter(|choice| choice.1).map(|choice| &choice.0))
}

/// Fails if an option could make a call write something else than was stored, in an entity that needs approvals. Says whether the
/// call concerns such an entity.
pub fn refuse_options(OpenRun { catalog, .. }: &OpenRun, prepared: &Prepared, pick: &Pick) -> Result<bool> {
    let mut guarded = decided(prepared)
        .map(|node| entity_of(catalog, node))
        .find(|it| it.approvals > 0)
        .map(|it| it.entity.clone());
    // To a cascade, the tables of another owner's entities are production tables.
    let cascaded = prepared.graph.nodes.iter().filter(|node| node.is_cascaded());
    let tables = cascaded.map(|node| catalog.tables[node.table as usize].oid()).unique().collect_vec();
    if guarded.is_none() && !tables.is_empty() && pick.on_blocked == OnBlocked::Cascade {
        guarded = store::guarding_entity(tables.into_iter())?;
    }
    let Some((entity, option)) = guarded.as_ref().zip(unapprovable(pick)) else {
        return Ok(guarded.is_some());
    };
    Err(Error::new(
        Code::InsufficientPrivilege,
        format!("entity \"{entity}\" needs approvals, so its rows cannot be written with {option}"),
    )
    .detail("That could write something else than was approved.")
    .hint("Remove the cause, compare again, and have the new units approved."))
}

/// Fails unless each change and choice has the approvals that its entity needs, from others than `caller`.
pub fn require(opened: &OpenRun, prepared: &Prepared, pick: &Pick, caller: RoleOid) -> Result<()> {
    if !refuse_options(opened, prepared, pick)? {
        return Ok(());
    }
    let lacking = lacking(opened, decided(prepared), caller)?;
    let Some(&(first, count)) = lacking.first() else { return Ok(()) };
    let (entity, more) = (entity_of(&opened.catalog, first), lacking.len() - 1);
    let others = if more > 0 {
        format!(" Approvals are missing for {more} more of the units.")
    } else {
        String::new()
    };
    Err(Error::new(Code::InsufficientPrivilege, format!("unit {} is not approved", first.unit))
        .detail(format!(
            "It has {} of the {} approvals that entity \"{}\" needs.{others} Your own do not count, nor those from before a choice was settled.",
            count,
            entity.approvals,
            entity.entity
        ))
        .hint(format!("Have another role call syncunit_approve('{{{}}}').", first.unit)))
}

fn unapprovable(pick: &Pick) -> Option<&'static str> {
    match (pick.on_blocked, pick.on_stale) {
        (OnBlocked::Cascade, _) => Some("a cascade"),
        (OnBlocked::Partial, _) => Some("parts of units"),
        (_, OnStale::Overwrite) => Some("an overwrite"),
        _ => (!pick.except_changes.is_empty()).then_some("some left out"),
    }
}
