//! Starts and stops capture, and keeps its taps in step with the set-up.
//!
//! A source's part cannot roll back with ours. So it is added first and taken away last, and a call that fails takes
//! away what it added.

use itertools::Itertools;

use super::design::{Design, Occasion};
use super::model::{Feed, Watch};
use super::record;
use super::record::Plan;
use super::store::pending::Settled;
use super::store::{pending, watches};
use crate::error::{Code, Error, Result};
use crate::flow::result::rows_of;
use crate::flow::{as_owner, open};
use crate::model::Writes;
use crate::seam::RoleOid;
use crate::session::{Snapshot, Spool};
use crate::source::Sources;
use crate::sql::Sql;
use crate::words::Via;
use crate::{catalog, session};

pub fn start(entity: Option<&str>, via: Option<Via>) -> Result<()> {
    let start = |(owner, names): (RoleOid, Vec<String>)| {
        as_owner(owner, || bring_about(owner, &names, Occasion::Start(via)))
    };
    catalog::owners(catalog::with_source(entity, false)?).into_iter().try_for_each(start)
}

pub fn stop(entity: Option<&str>) -> Result<()> {
    // With the entities' tables dropped, their capture may be all that is left.
    let left = watches::capturing_owners()?
        .into_iter()
        .filter(|&owner| entity.is_none() && session::is_member(owner))
        .collect_vec();
    let mut owners = match session::subtransaction(|| catalog::by_owner(entity))? {
        Err(_) if !left.is_empty() => Default::default(),
        owners => owners?,
    };
    left.into_iter().for_each(|owner| _ = owners.entry(owner).or_default());
    owners
        .into_iter()
        .try_for_each(|(owner, names)| as_owner(owner, || bring_about(owner, &names, Occasion::Stop)))
}

/// Brings the capture up to date after a change of these entities' set-up.
pub fn follow(owner: RoleOid, names: &[String], occasion: Occasion) -> Result<()> {
    let is_watched =
        |name: &String| Ok::<_, Error>(catalog::exact_entity(name)?.is_some_and(|named| named.is_watched));
    if watches::capturing_owners()?.contains(&owner)
        || names.iter().map(is_watched).process_results(|mut all| all.contains(&true))?
    {
        bring_about(owner, names, occasion)?;
    }
    Ok(())
}

pub fn script(entity: Option<&str>, via: Option<Via>, stops: bool) -> Result<Vec<Spool>> {
    let mut lines = Vec::new();
    for (owner, names) in catalog::owners(catalog::with_source(entity, false)?) {
        as_owner(owner, || {
            let design =
                Design::new(owner, &names, if stops { Occasion::Stop } else { Occasion::Start(via) })?;
            for (feed, additions) in &design.feeds {
                let removals = removals(feed, &design.old.watches, &design.watches)?;
                let statements = additions.statements().chain(removals.statements()).collect_vec();
                lines.extend(
                    (!statements.is_empty())
                        .then(|| format!("-- In the database of server {:?}:", feed.source)),
                );
                lines.extend(statements);
            }
            Ok(())
        })?;
    }
    lines.extend(lines.is_empty().then(|| "-- There is nothing to do at the source.".to_owned()));
    rows_of("text", lines.iter().map(|line| vec![Sql::text(line)]))
}

fn bring_about(owner: RoleOid, names: &[String], occasion: Occasion) -> Result<()> {
    catalog::lock_config()?;
    let mut design = Design::new(owner, names, occasion)?;
    design.notices.drain(..).for_each(session::notice);
    let tried = [&design.old.watches[..], &design.watches].concat();
    let done = session::subtransaction(|| {
        add_at_sources(&mut design, occasion).and_then(|()| set_here(owner, &design, occasion))
    })?;
    let staying = if done.is_ok() { &design.watches } else { &design.old.watches };
    for (feed, _) in design.feeds.iter().filter(|(_, additions)| done.is_ok() || !additions.0.is_empty()) {
        let Err(error) = session::subtransaction(|| removals(feed, &tried, staying)?.run(feed))? else {
            continue;
        };
        let by_hand = record::removals(feed, None, &feed.taps(&tried), &feed.taps(staying))?;
        if !feed.taps(&tried).is_empty()
            && !by_hand.0.is_empty()
            && (done.is_ok() || !error.is_of_class(&["42"]))
        {
            let message =
                format!("source \"{}\" may still capture what this database no longer reads", feed.source);
            let hint = format!(
                "A log or slot that is left there keeps growing. Run there:\n{}",
                by_hand.statements().join("\n")
            );
            session::warning(Error::warning(message).detail(error.summary()).hint(hint));
        }
    }
    done
}

/// Plans what to remove at a feed's source. A source that cannot be asked is taken to have everything that this
/// database knows of.
fn removals(feed: &Feed, had: &[Watch], staying: &[Watch]) -> Result<Plan> {
    let (had, staying) = (feed.taps(had), feed.taps(staying));
    match session::subtransaction(|| {
        Sources::briefly(&feed.source, |source| record::removals(feed, Some(source), &had, &staying))
    })? {
        Err(_) if had.is_empty() => Ok(Plan::default()),
        Err(_) => record::removals(feed, None, &had, &staying),
        plan => plan,
    }
}

fn add_at_sources(design: &mut Design, occasion: Occasion) -> Result<()> {
    for place in 0..design.feeds.len() {
        let (feed, additions) = &design.feeds[place];
        let is_new_slot = matches!(occasion, Occasion::Start(_))
            && feed.via == Via::Wal
            && !feed.taps(&design.watches).is_empty();
        let add =
            || additions.run(feed).and_then(|()| if is_new_slot { record::try_slot(feed) } else { Ok(()) });
        let Err(error) = session::subtransaction(add)? else { continue };
        let hint = match () {
            () if error.is(Code::InsufficientPrivilege) && feed.via == Via::Wal => {
                "The role of the user mapping needs REPLICATION. It also needs to own the tables and the publication, and CREATE on the database, unless the source's DBA runs what syncunit_capture_script returns."
            }
            () if error.is(Code::InsufficientPrivilege) => {
                "The role of the user mapping needs to own the tables and what an earlier script made, and CREATE on the database, unless the source's DBA runs what syncunit_capture_script returns."
            }
            () if error.is(Code::LockNotAvailable) => {
                "It waits for the source's open transactions, this one too if that is the same server. Try again when they have ended."
            }
            () if error.is_of_class(&["53"]) => {
                "Raise max_replication_slots there, or pass via => 'trigger'."
            }
            () => "Remove the cause, and call syncunit_capture again.",
        };
        let error =
            error.during(format!("could not start capture at source \"{}\"", feed.source)).or_hint(hint);
        design.give_up(&feed.feed.clone(), error, occasion)?;
    }
    Ok(())
}

fn set_here(owner: RoleOid, design: &Design, occasion: Occasion) -> Result<()> {
    if let Occasion::Start(_) | Occasion::Stop = occasion {
        open::change(&design.captures.keys().cloned().collect_vec(), |config| {
            for entity in &mut config.entities {
                entity.capture = design.captures.get(&entity.entity).copied().unwrap_or(entity.capture);
            }
            Ok(Vec::new())
        })?;
    }
    let staying = design.watches.iter().flat_map(Watch::local_taps).map(|tap| tap.id).collect_vec();
    watches::hold_for_set_up(owner, staying.iter().copied())?;
    let dropped = design
        .old
        .watches
        .iter()
        .flat_map(Watch::local_taps)
        .map(|tap| tap.id)
        .filter(|tap| !staying.contains(tap));
    record::lock_here(design.here.iter().map(|(_, standing)| standing), dropped)?;
    design.here.iter().try_for_each(|(tap, standing)| record::set_here(tap, standing))?;
    // The watches are read again, since a run may have moved them on meanwhile.
    let (mut new, mut carried) = (design.watches.clone(), Vec::new());
    let now = Snapshot::pin(|| {
        let (now, old) = (record::local_position()?, watches::captured(owner)?.watches);
        for watch in &mut new {
            let old = old.iter().find(|old| old.is_of(&watch.entity, watch.table_id));
            watch.basis = old.and_then(|old| old.basis.clone()).filter(|_| !watch.source_taps.is_empty());
            watch.seen = old.map_or(&now, |old| &old.seen).clone();
            if let Some(old) = old.filter(|old| !old.records_as(watch)) {
                let marks = Some(record::marks(old, &old.unread(Some(&now)))?);
                let (entity, table_id, basis) = (watch.entity.clone(), watch.table_id, watch.basis.clone());
                let mut differing = Writes::new()?;
                basis.iter().for_each(|_| differing.miss("the set-up has changed"));
                carried.push(Settled { entity, table_id, basis, differing, marks, events: None });
            }
        }
        Ok(now)
    })?;
    let feeds = design.feeds.iter().map(|(feed, _)| feed.clone()).collect_vec();
    let unused = watches::save_watches(owner, &new, &feeds)?;
    carried.iter().try_for_each(|settled| pending::settle(settled, &now))?;
    unused.into_iter().try_for_each(record::remove_here)
}
