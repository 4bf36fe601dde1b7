//! What a table's ledger rests on, and what becomes of the ledger when the table is altered.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::collect::Extra;
use super::model::{Route, Routed};
use super::route;
use super::station::{Scan, Station};
use super::store::routes::{Digested, LedgerBasis, RoutedTable};
use super::store::{incoming, ledger, links, routes};
use crate::error::{Error, Result};
use crate::features::capture::model::Footing;
use crate::features::capture::record::Standing;
use crate::features::capture::watching::HERE;
use crate::model::{Column, Fit, KnownColumn, digest};
use crate::session;
use crate::session::Spool;

impl Station {
    pub(super) fn basis(&self, routed: &Routed, standing: Standing) -> LedgerBasis {
        let known = |places: &[usize]| {
            places.iter().map(|&place| routed.table().config.storage.columns[place].clone()).collect()
        };
        let Route { direction, node_column, .. } = &routed.route;
        let branches =
            node_column.as_ref().map(|_| self.tree.branches().into_iter().collect::<BTreeMap<_, _>>());
        let is_in_tree = self.tree.this().is_some();
        let links = self.neighbours.iter().map(|neighbour| neighbour.link_id).collect_vec();
        let keys = (self.tree.key_share(), routed.table().config.options.sequences);
        LedgerBasis {
            key: known(&routed.table().key),
            columns: known(&routed.sent),
            shape: routed.compared().map(|column| digested(routed, column)).collect(),
            shares: digest(&(direction, node_column, is_in_tree, links, branches, keys, routed.parent_id())),
            footing: standing.fault(HERE).is_none().then_some(standing.footing),
            labels: standing.labels,
            has_stand_ins: true,
        }
    }
}

fn digested(routed: &Routed, column: &Column) -> Digested {
    let known = routed.table().config.storage.columns.iter().find(|known| known.name == column.name);
    let id = known.expect("each column is known").id;
    let ty = if column.holds_large_objects() { "oid" } else { column.ty.name.as_str() };
    let spelling = match column.ty.short_name.as_str() {
        _ if column.ty.is_integer() => "integer",
        "text" | "varchar" if !column.holds_large_objects() => "text",
        _ => ty,
    };
    Digested {
        id,
        number: column.number,
        name: column.name.clone(),
        ty: ty.to_owned(),
        spelling: spelling.to_owned(),
    }
}

/// Carries what is stored of a table's rows over to its new basis, and adds to `extra` what to look at for that.
pub fn follow(
    routed: &Routed,
    old: Option<&RoutedTable>,
    new: &RoutedTable,
    extra: &mut Extra,
) -> Result<()> {
    let is_same = |a: &KnownColumn, b: &&KnownColumn| a.id == b.id || a.name == b.name;
    let scan = match old.map(|old| &old.basis) {
        None => Scan::Doubt,
        Some(old)
            if !Fit::new(&old.key, &new.basis.key, is_same).is_exact()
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
            match follow_shape(routed, old, new, extra)? {
                Scan::Doubt if !old.has_stand_ins => Scan::LargeReshaped,
                scan => scan,
            }
        }
    };
    extra.scans.insert(new.table_id, scan);
    routes::save_table(new)
}

/// An `ALTER` that changes every digest is no edit of every row: that would overrule the neighbours' real ones.
fn follow_shape(routed: &Routed, old: &LedgerBasis, table: &RoutedTable, extra: &mut Extra) -> Result<Scan> {
    let (new, shown) = (&table.basis, routed.table().shown());
    let has_labels = old.labels.is_subset(&new.labels);
    let is_retyped =
        Fit::new(&old.shape, &new.shape, |a, b| a.is(b) && a.ty != b.ty).pairs().next().is_some();
    let is_alike = has_labels && Fit::new(&old.shape, &new.shape, |a, b| a.reads_as(b)).is_exact();
    if is_alike && !is_retyped {
        return Ok(Scan::Doubt);
    }
    let differs = |part: fn(&Footing) -> &String| {
        old.footing.as_ref().zip(new.footing.as_ref()).is_none_or(|(old, new)| part(old) != part(new))
    };
    let unexplained = if has_labels { unexplained(routed, old, table.tap)? } else { None };
    // In a rewritten table they may be the work of a USING, which each node does for itself.
    let are_edits = !differs(|it| &it.storage) || (differs(|it| &it.recorder) && !is_retyped);
    let unexplained = unexplained.filter(|keys| are_edits || keys.is_empty());
    if is_alike && unexplained.is_some() {
        return Ok(Scan::Doubt);
    }
    extra.keys.extend(unexplained.map(|keys| (routed.id(), keys)));
    links::cast_doubt(&format!("the columns of table {shown} were altered"))?;
    if (is_retyped || !has_labels) && incoming::counts_of_table(routed.id())? != [0, 0] {
        let message =
            format!("the rows that wait for table {shown} have their values from before it was altered");
        session::warning(Error::warning(message).hint(
            "See syncunit.waiting_here and syncunit.conflict. Their writer can update them to send them anew.",
        ));
    }
    Ok(Scan::Reshaped)
}

/// The `key` of the rows whose old columns have changed with no entry in the log. `None` if those are gone or read otherwise.
fn unexplained(routed: &Routed, old: &LedgerBasis, tap: i64) -> Result<Option<Spool>> {
    let now = |old| routed.table().columns().iter().find(|it| digested(routed, it).reads_as(old));
    let Some(columns) = old.shape.iter().map(now).collect() else { return Ok(None) };
    let differing = ledger::differing(routed.id(), &route::rows::digests(routed, columns)?)?;
    sql!("TABLE {differing} EXCEPT SELECT key FROM {logged}", differing, logged = routes::logged(tap)?)
        .to_spool()
        .map(Some)
}

/// After a new type or a renamed label, a row's old key would be taken for a deleted one's, and hit it at the neighbour.
fn is_respelled(routed: &Routed, old: &LedgerBasis, new: &LedgerBasis) -> Result<bool> {
    let columns = |basis: &LedgerBasis| basis.footing.as_ref().map(|footing| footing.columns.clone());
    if columns(old).is_some() && columns(old) == columns(new) {
        return Ok(false);
    }
    let (keys, now) = (routes::known_keys(routed.id())?, routed.treatments.respelled("key"));
    let differs = sql!("SELECT FROM {keys} WHERE key <> {now} COLLATE \"C\"", keys, now);
    match session::subtransaction(|| differs.exists())? {
        Err(error) if error.is_of_class(&["22"]) => Ok(true),
        differs => differs,
    }
}

/// The rows that wait get a new column's value as it is here.
fn follow_columns(routed: &Routed, old: &[KnownColumn], new: &[KnownColumn]) -> Result<()> {
    let waiting = incoming::load(routed.id(), incoming::IncomingPart::All)?;
    if waiting.is_empty() {
        return Ok(());
    }
    let fit = Fit::new(old, new, |a, b| a.id == b.id);
    let renamed =
        fit.pairs().map(|(then, now)| (&old[then], &new[now])).filter(|(old, new)| old.name != new.name);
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
