//! What a table's ledger rests on, and what becomes of the ledger when the table is altered.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::capture::Standing;
use crate::error::{Error, Result};
use crate::flow::capture::watching::HERE;
use crate::flow::tree::collect::Extra;
use crate::flow::tree::station::{Scan, Station};
use crate::model::{Column, KnownColumn, Route, Routed, digest};
use crate::store::tree::routes::{self, Digested, LedgerBasis, RoutedTable};
use crate::store::tree::{incoming, ledger, links};
use crate::{pg, route};

impl Station {
    pub(super) fn basis(&self, routed: &Routed, standing: Standing) -> LedgerBasis {
        let known = |places: &[usize]| {
            places.iter().map(|&place| routed.table().config.columns[place].clone()).collect()
        };
        let Route { direction, node_column, .. } = &routed.route;
        let branches =
            node_column.as_ref().map(|_| self.tree.branches().into_iter().collect::<BTreeMap<_, _>>());
        let links = self.neighbours.iter().map(|neighbour| neighbour.link_id).collect_vec();
        let number = self.tree.this().map(|this| this.number);
        LedgerBasis {
            key: known(&routed.table().key),
            columns: known(&routed.sent),
            shape: routed.compared().map(|column| digested(routed, column)).collect(),
            shares: digest(&(direction, node_column, links, branches, number, routed.parent_id())),
            footing: standing.fault(HERE).is_none().then_some(standing.footing),
            labels: standing.labels,
        }
    }
}

fn digested(routed: &Routed, column: &Column) -> Digested {
    let known = routed.table().config.columns.iter().find(|known| known.name == column.name);
    let spelling = match column.ty.short_name.as_str() {
        _ if column.ty.is_integer() => "integer",
        "text" | "varchar" => "text",
        _ => column.ty.name.as_str(),
    };
    let id = known.expect("each column is known").id;
    Digested { id, number: column.number, name: column.name.clone(), spelling: spelling.to_owned() }
}

/// Carries what is stored of a table's rows over to its new basis, and adds to `extra` what to look at for that.
pub fn follow(
    routed: &Routed,
    old: Option<&RoutedTable>,
    new: &RoutedTable,
    extra: &mut Extra,
) -> Result<()> {
    let is_same = |(a, b): (&KnownColumn, &KnownColumn)| a.id == b.id || a.name == b.name;
    let scan = match old.map(|old| &old.basis) {
        None => Scan::Doubt,
        Some(old)
            if old.key.len() != new.basis.key.len()
                || !old.key.iter().zip(&new.basis.key).all(is_same)
                || is_respelled(routed, old, &new.basis)? =>
        {
            links::cast_doubt(&format!("table {} has got another key", routed.table().shown()))?;
            routes::forget_table(new.table_id)?;
            Scan::Doubt
        }
        Some(old) => {
            if old.columns != new.basis.columns {
                follow_columns(routed, &old.columns, &new.basis.columns)?;
            }
            follow_shape(routed, old, &new.basis, extra)?
        }
    };
    extra.scans.insert(new.table_id, scan);
    routes::save_table(new)
}

/// An `ALTER` that changes every digest is no edit of every row: that would overrule the neighbours' real ones.
fn follow_shape(routed: &Routed, old: &LedgerBasis, new: &LedgerBasis, extra: &mut Extra) -> Result<Scan> {
    let (has_labels, shown) = (old.labels.is_subset(&new.labels), routed.table().shown());
    let is_alike =
        old.shape.len() == new.shape.len() && old.shape.iter().zip(&new.shape).all(|(a, b)| a.reads_as(b));
    if has_labels && is_alike {
        return Ok(Scan::Doubt);
    }
    links::cast_doubt(&format!("the columns of table {shown} were altered"))?;
    let now = |old| routed.table().columns().iter().find(|it| digested(routed, it).reads_as(old));
    let columns: Option<Vec<_>> = old.shape.iter().map(now).collect();
    // Where the old digests can still be made, they show what was written past the trigger.
    if let Some(columns) = columns.filter(|_| has_labels) {
        let digests = route::rows::digests(routed, columns)?;
        extra.keys.insert(routed.id(), ledger::differing(routed.id(), &digests)?);
    }
    let is_retyped = old.shape.iter().cartesian_product(&new.shape).any(|(a, b)| a.is(b) && !a.reads_as(b));
    if (is_retyped || !has_labels) && incoming::counts_of_table(routed.id())? != [0, 0] {
        pg::warning(
            Error::warning(format!("the rows that wait for table {shown} have their values from before it was altered"))
                .hint("See syncunit.waiting_here and syncunit.conflict. Their writer can update them to send them anew."),
        );
    }
    Ok(Scan::Reshaped)
}

/// After a new type or a renamed label, a row's old key would be taken for a deleted one's, and hit it at the neighbour.
fn is_respelled(routed: &Routed, old: &LedgerBasis, new: &LedgerBasis) -> Result<bool> {
    let columns = |basis: &LedgerBasis| basis.footing.as_ref().map(|footing| footing.columns.clone());
    if columns(old).is_some() && columns(old) == columns(new) {
        return Ok(false);
    }
    let (keys, now) = (routes::known_keys(routed.id())?, routed.roles.respelled("key"));
    let differs = sql!("SELECT FROM {keys} WHERE key <> {now} COLLATE \"C\"", keys, now);
    match pg::subtransaction(|| differs.exists())? {
        Err(error) if error.is_of_class(&["22"]) => Ok(true),
        differs => differs,
    }
}

/// The rows that wait get a new column's value as it is here.
fn follow_columns(routed: &Routed, old: &[KnownColumn], new: &[KnownColumn]) -> Result<()> {
    let waiting = incoming::load(routed.id())?;
    if waiting.is_empty() {
        return Ok(());
    }
    let renamed =
        old.iter().cartesian_product(new).filter(|(old, new)| old.id == new.id && old.name != new.name);
    incoming::rename(
        routed.id(),
        &renamed.map(|(old, new)| (old.name.clone(), new.name.clone().into())).collect(),
    )?;
    incoming::complete(
        routed.id(),
        &route::rows::versions(routed, &waiting)?,
        &route::rows::defaults(routed)?,
    )
}
