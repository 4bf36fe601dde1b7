//! Finds spare values for rows that must make way before they can take their own new value.

use std::collections::HashSet;

use itertools::Itertools;

use super::order::Parked;
use crate::error::Result;
use crate::model::{
    Catalog, ChangeSet, Changes, Column, Graph, Park, Projection, Reference, Treatment, Unique, same_form,
};
use crate::session::{Spool, as_foreign_key_check, with_users_functions};
use crate::sql::Sql;

#[derive(serde::Deserialize)]
struct Limits {
    checks: Vec<Sql>,
    /// The columns in which a spare value would have consequences that we cannot check.
    fixed: Vec<String>,
}

/// Looks for spare values to park rows at. `wanted` is a sorted list of pairs of a unique constraint and a change. Some
/// may get no value.
pub fn find(
    catalog: &Catalog,
    all: &ChangeSet,
    graph: &Graph,
    wanted: &[(u32, u32)],
) -> Result<(Vec<Park>, Vec<Parked>)> {
    let (mut parks, mut parked) = (Vec::<Park>::new(), Vec::new());
    let lot = |&(unique, node): &(u32, u32)| (unique, graph.node(node).table);
    for wanted in wanted.iter().copied().sorted_by_key(lot).collect_vec().chunk_by(|a, b| lot(a) == lot(b)) {
        let unique = wanted[0].0;
        let changes = &all[&(graph.node(wanted[0].1).table as usize)];
        let (treatments, table) = (&changes.treatments, changes.table());
        let limits: Limits = sql!(include_str!("limits.sql"), table = table.oid()).rows()?.remove(0);
        let mut waiting: HashSet<_> = wanted.iter().map(|wanted| wanted.1).collect();
        for column in table.relation.positions(&catalog.uniques[unique as usize].on.columns)? {
            let described = treatments.column(column);
            let is_free = treatments.of[column] == Treatment::Synced
                && !described.identity_always
                && !treatments.key().contains(&column);
            if !is_free || limits.fixed.contains(&described.name) {
                continue;
            }
            let uses = |end: &Projection| end.root == table.oid() && end.columns.contains(&described.name);
            let pointing: Vec<_> =
                catalog.references.iter().filter(|reference| uses(&reference.to)).collect();
            let free = unreferenced(
                changes,
                column,
                &pointing,
                Spool::of_ids(waiting.iter().map(|&node| graph.node(node).id))?,
            )?;
            let can_move = |node: &&u32| free.contains(&graph.node(**node).id);
            let only_null = catalog.references.iter().any(|reference| uses(&reference.from));
            let uniques: Vec<_> = catalog.uniques.iter().filter(|unique| uses(&unique.on)).collect();
            for value in spare_values(described, only_null) {
                let ids = Spool::of_ids(waiting.iter().filter(can_move).map(|&node| graph.node(node).id))?;
                if ids.is_empty() {
                    break;
                }
                let is_here = |other: usize| catalog.tables[other].oid() == table.oid();
                let earlier = parks.iter().filter(|park| is_here(park.table)).map(|park| &park.rows);
                let coming = all.iter().filter(|other| is_here(*other.0)).map(|other| &other.1.new);
                let taken: Vec<_> = earlier.chain(coming).collect();
                // If the column's type or domain refuses this spare value, the next one is tried.
                let Ok(rows) = with_users_functions(|| {
                    unused(changes, candidates(changes, column, value, &ids, &limits)?, &uniques, &taken)
                })?
                else {
                    continue;
                };
                for node in sql!("SELECT id FROM {rows}", rows)
                    .column_of_ints()?
                    .into_iter()
                    .filter_map(|id| graph.place(id))
                {
                    waiting.remove(&node);
                    parked.push(Parked { node, unique, park: parks.len() as u32 });
                }
                parks.extend((!rows.is_empty()).then_some(Park { table: table.index, column, rows }));
            }
        }
    }
    Ok((parks, parked))
}

/// Returns those of the changes `ids` whose row can be parked in `column` without disturbing a reference.
///
/// No row may point to the old value, since that row would follow the spare value or be cut loose. If the column can be
/// referenced at all, the update must also give the value up anyway. Otherwise a row could come to point to it at any
/// step of the apply.
fn unreferenced(
    changes: &Changes,
    column: usize,
    pointing: &[&Reference],
    mut ids: Spool,
) -> Result<HashSet<i64>> {
    let treatments = &changes.treatments;
    if !pointing.is_empty() {
        let same = same_form(treatments.of_row("o", &[column]), treatments.of_row("n", &[column]));
        let (old, new) = (&changes.old, &changes.new);
        ids = sql!(
            "SELECT id FROM {old} o JOIN {new} n USING (id) WHERE NOT {same} INTERSECT TABLE {ids}",
            old,
            new,
            same,
            ids
        )
        .join_spools()?;
    }
    for reference in pointing {
        let values = reference.to.select(&Sql::default(), &treatments.as_table("s"));
        let values = sql!(
            "SELECT id, x.* FROM {ids} JOIN {old} s USING (id), LATERAL ({values}) x",
            ids,
            old = changes.old,
            values
        );
        if reference.from.missing_right.is_some() {
            return Ok(Default::default());
        }
        let unused = sql!(
            "TABLE {ids} EXCEPT SELECT id FROM {values} p WHERE EXISTS (SELECT FROM ({rows}) r WHERE {finds})",
            ids,
            values = values.join_spools()?,
            rows = reference.from.rows(),
            finds = reference.finds_user("r", "p")
        );
        ids = as_foreign_key_check(reference.from.reader, || unused.to_spool())?;
    }
    Ok(sql!("TABLE {ids}", ids).column_of_ints()?.into_iter().collect())
}

/// Values to try, as templates: `{v}` is the old value, `{max}` and `{min}` are the column's
/// extremes, and `s.k` numbers the rows.
fn spare_values(column: &Column, only_null: bool) -> Vec<&'static str> {
    let by_type: &[_] = match (column.ty.category, column.ty.bare.as_str()) {
        _ if only_null => &[],
        ('N', _) => &["{max} + s.k", "{min} - s.k", "{max} + 1", "{min} - 1", "{v} + 1", "{v} - 1"],
        ('S', _) => &["{random}", "{letters}", "lower({letters})", "'x' || s.k || {v}", "{v} || s.k"],
        ('D', _) => &["{max} + s.k * interval '1 day'", "{max} + s.k * interval '1 second'"],
        ('T', _) => &["{max} + s.k * interval '1 day'"],
        ('B', _) => &["NOT {v}"],
        ('E', _) => &["{unused_label}"],
        ('R', _) => &["'empty'"],
        ('I', _) => &["{max} + s.k"],
        (_, "uuid") => &["{random}"],
        (_, "bytea") => &["decode({random}, 'hex')"],
        _ => &[],
    };
    (!column.not_null).then_some("NULL").into_iter().chain(by_type.iter().copied()).collect()
}

/// The old rows with the spare value in their column, if the table's CHECK constraints allow it.
fn candidates(
    changes: &Changes,
    column: usize,
    template: &'static str,
    ids: &Spool,
    limits: &Limits,
) -> Result<Spool> {
    let treatments = &changes.treatments;
    let (described, n) = (treatments.column(column), column + 1);
    let used = sql!(
        "(SELECT {value} FROM {from} t UNION ALL SELECT c{n} FROM {new}) u(v)",
        value = described.value(),
        from = treatments.table.relation.own_rows(),
        n,
        new = changes.new
    );
    // The value only looks random. It must be repeatable, so that the apply finds what the compare found.
    let random = sql!("md5('syncunit' || s.c{n}::text || s.k)", n);
    let value = sql!(
        template,
        v = sql!("s.c{n}", n),
        max = sql!("(SELECT max(v) FROM {used})", used),
        min = sql!("(SELECT min(v) FROM {used})", used),
        letters = sql!("translate({random}, '0123456789abcdef', 'ABCDEFGHIJKLMNOP')", random),
        random,
        unused_label = sql!(
            "(SELECT unnest(enum_range(NULL::{ty})) EXCEPT SELECT v FROM {used} ORDER BY 1 LIMIT 1)",
            ty = described.ty.bare,
            used
        )
    );
    let value = described.cast(&sql!("({value})::{declared}", value, declared = described.declared_type));
    let row = treatments
        .row_of(|other| if other == column { value.clone() } else { sql!("s.c{n}", n = other + 1) });
    let rows = sql!(
        "SELECT s.id, s.op, s.nth{row} FROM (SELECT *, row_number() OVER (ORDER BY id) AS k FROM {old} JOIN {ids} USING (id)) s",
        row,
        old = changes.old,
        ids
    )
    .join_spools()?;
    sql!(
        "SELECT * FROM {rows} s WHERE (s.c{n} IS DISTINCT FROM NULL OR NOT {not_null}) AND (SELECT {allowed} FROM {named} t)",
        rows,
        n,
        not_null = described.not_null,
        allowed = Sql::all(limits.checks.iter().map(|check| sql!("({check}) IS NOT FALSE", check))),
        named = treatments.as_table("s")
    )
    .to_spool()
}

/// The candidates that collide with no row that is or will be there, nor with each other.
fn unused(changes: &Changes, mut rows: Spool, uniques: &[&Unique], taken: &[&Spool]) -> Result<Spool> {
    for unique in uniques {
        let values = |rows: &Spool| {
            let values = unique.on.select(&Sql::default(), &changes.treatments.as_table("s"));
            sql!("SELECT s.id, x.* FROM {rows} s, LATERAL ({values}) x", rows, values).to_spool()
        };
        let (ours, conflict) = (values(&rows)?, unique.conflict("p", "q"));
        let hits = |others: Sql, more: &'static str| {
            sql!(
                "SELECT id FROM {ours} p WHERE EXISTS (SELECT FROM ({others}) q WHERE {conflict}{more})",
                ours,
                others,
                conflict,
                more
            )
        };
        let colliding = hits(unique.on.rows(), "").to_spool()?;
        colliding.extend(&hits(sql!("TABLE {ours}", ours), " AND q.id < p.id"))?;
        for others in taken {
            colliding.extend(&hits(sql!("TABLE {others}", others = values(others)?), ""))?;
        }
        rows = sql!(
            "SELECT * FROM {rows} s WHERE NOT EXISTS (SELECT FROM {colliding} c WHERE c.id = s.id)",
            rows,
            colliding
        )
        .join_spools()?;
    }
    Ok(rows)
}
