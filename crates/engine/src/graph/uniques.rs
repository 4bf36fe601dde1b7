//! The edges that a unique index or an exclusion constraint gives.

use super::builder::{Builder, Checks, Rule};
use super::moves::{Move, some};
use crate::error::Result;
use crate::model::{Cause, Projection, Timing, Unique, numbered, shown};
use crate::session;
use crate::session::Spool;
use crate::sql::Sql;
use crate::words::{Gist, Kind};

pub fn add(edges: &Builder, place: usize) -> Result<()> {
    let unique = &edges.catalog.uniques[place];
    if unique.follows_from_key(edges.catalog) {
        return Ok(());
    }
    match unique.plain {
        true => add_edges(edges, unique, place),
        false => session::with_users_functions(|| add_edges(edges, unique, place))?,
    }
}

fn add_edges(edges: &Builder, unique: &Unique, place: usize) -> Result<()> {
    let Some(brought) = edges.moves.of(Move::Brings, &unique.on)? else { return Ok(()) };
    let rule = |kind, more: &str| {
        let reason = sql!(
            "{table} || {key} || {columns} || {values} || {rest}",
            key = edges.moves.shown_key(&unique.on),
            table = Sql::text(&format!("{} ", unique.on.shown)),
            columns = Sql::text(&format!(" takes ({})=", unique.shown_values)),
            values = shown(numbered("p.", "v", unique.on.values.len())),
            rest = Sql::text(&format!(" under {}{more}", unique.name))
        );
        Rule::new(kind, &unique.name, reason)
    };
    let (brought, given_up) = islands(unique, brought, edges.moves.of(Move::GivesUp, &unique.on)?)?;
    let conflict = Sql::all(
        [unique.conflict("p", "q")].into_iter().chain(unique.range.map(|_| sql!("p.island = q.island"))),
    );

    let mut leaving = None;
    if let Some(given_up) = given_up {
        let pairs = sql!(
            "SELECT p.*, q.id AS needs FROM {brought} p JOIN {given_up} q ON {conflict}",
            brought,
            given_up,
            conflict
        )
        .join_spools()?;
        let timing = if unique.deferrable { Timing::With } else { Timing::Before };
        let rule =
            Rule { timing, cause: Cause::Unique(place as u32), ..rule(Kind::Requires, " from another row") };
        edges.add_between(
            rule,
            &sql!("{pairs} p, LATERAL (SELECT p.needs AS id) q WHERE p.id <> q.id", pairs),
        )?;
        leaving = some(pairs);
    }
    if edges.checks == Checks::None {
        return Ok(());
    }
    for (values, unique) in by_nulls(unique, &brought)? {
        if let Some(held) =
            edges.still_met(&values, &unique.on, &unique.conflict("p", "r"), leaving.as_ref())?
        {
            edges.mark(
                rule(Kind::Blocks, ", but another row keeps it").shown_as(Gist::Taken),
                &sql!("{held} p", held),
            )?;
        }
    }
    let twins = sql!(
        "{brought} p WHERE EXISTS (SELECT FROM {brought} q WHERE {conflict} AND p.id <> q.id)",
        brought,
        conflict
    );
    edges.mark(rule(Kind::Blocks, ", but so does another change").shown_as(Gist::Taken), &twins)
}

/// Splits the values into those with a NULL and those without, for a constraint under which NULLs are equal. No index
/// serves that kind of equality, so the values without a NULL are looked up by plain equality.
fn by_nulls(unique: &Unique, values: &Spool) -> Result<Vec<(Spool, Unique)>> {
    if !unique.on.nulls_count {
        return Ok(vec![(values.clone(), unique.clone())]);
    }
    let (names, mut parts) = (Sql::list(numbered("", "v", unique.on.values.len())), Vec::new());
    for nulls_count in [false, true] {
        let part = sql!(
            "SELECT * FROM {values} WHERE (num_nulls({names}) > 0) = {nulls_count}",
            values,
            names,
            nulls_count
        );
        let on = Projection { nulls_count, ..unique.on.clone() };
        parts.extend(some(part.to_spool()?).map(|part| (part, Unique { on, ..unique.clone() })));
    }
    Ok(parts)
}

/// Gives each range the number of its island, which is a stretch of ranges without a gap. Spools have no index to find
/// overlaps with, and a hash join on the island's number avoids trying every pair.
fn islands(unique: &Unique, brought: Spool, given_up: Option<Spool>) -> Result<(Spool, Option<Spool>)> {
    let Some(n) = unique.range else { return Ok((brought, given_up)) };
    let given_up = given_up.unwrap_or_else(|| brought.empty_copy());
    let all = sql!(
        "SELECT *, count(*) FILTER (WHERE starts) OVER (ORDER BY v{n}) AS island FROM (
             SELECT *, NOT bool_or(upper_inf(v{n})) OVER earlier AND CASE WHEN bool_or(upper_inc(v{n})) OVER earlier
                           THEN lower(v{n}) > max(upper(v{n})) OVER earlier
                           ELSE lower(v{n}) >= max(upper(v{n})) OVER earlier END AS starts
             FROM (SELECT *, true AS is_brought FROM {brought} UNION ALL SELECT *, false FROM {given_up}) r
             WINDOW earlier AS (ORDER BY v{n} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)) r",
        n,
        brought,
        given_up
    )
    .to_spool()?;
    let part =
        |brought: bool| sql!("SELECT * FROM {all} WHERE is_brought = {brought}", all, brought).to_spool();
    Ok((part(true)?, some(part(false)?)))
}
