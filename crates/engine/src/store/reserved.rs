//! Draws the local ids of rows that are not here yet, and keeps them for the next compare.

use std::cell::RefCell;
use std::collections::BTreeMap;

use crate::error::{Code, Error, Result};
use crate::model::{Changes, Column, Table, TakenIds};
use crate::session;
use crate::session::expression::generator_of;
use crate::session::{Spool, as_keeper};
use crate::sql::Sql;
use crate::words::Op;

/// The most tries at drawing free ids. A sequence may be behind the table's ids, so each try that finds too few free
/// ones draws twice as many.
const MAX_TRIES: u32 = 24;

/// The `key, id` that a compare has handed out, by table and entity.
#[derive(Default)]
pub struct Reservations(RefCell<BTreeMap<(i32, String), Spool>>);

impl Reservations {
    /// Gives each of the `keys` an id, and returns `key, id`, both as text.
    pub fn ids(&self, table: &Table, keys: &Spool, also_taken: &TakenIds) -> Result<Spool> {
        let (config, id) =
            (&table.config, &table.columns()[table.local_id.expect("only local ids are drawn")]);
        let (mut all, ids) = (self.0.borrow_mut(), Spool::of(columns!(key: TEXT, id: TEXT))?);
        let given =
            all.entry((config.table_id, config.entity.clone())).or_insert_with(|| ids.empty_copy()).clone();
        if keys.is_empty() && also_taken.listed.is_empty() {
            return Ok(ids);
        }
        let (tag, stored, listed) = (tag(id), stored(table)?, Sql::ints(also_taken.listed.iter().copied()));
        // An id that is remembered for a row which is still to come stays reserved, so that `usurped` knows it.
        given.extend(&sql!(
            "SELECT key, id FROM {stored} WHERE entity = {entity} AND id IN (SELECT unnest({listed})::text)",
            stored,
            entity = Sql::text(&config.entity),
            listed
        ))?;
        let known = sql!(
            "SELECT DISTINCT ON (id) * FROM (
                 SELECT DISTINCT ON (k.key) k.key COLLATE \"default\", r.id FROM {keys} k
                 JOIN (TABLE {given} UNION ALL SELECT key, id FROM {stored} WHERE entity = {entity}) r ON r.key = {tag} || k.key
                 WHERE r.id NOT IN (SELECT unnest({listed})::text)) r",
            listed, keys, given, stored, entity = Sql::text(&config.entity), tag).join_spools()?;
        ids.append(&unused(table, id, &known)?)?;

        let new = sql!(
            "SELECT key, n FROM (SELECT key, row_number() OVER () AS n FROM {keys}) k
                        WHERE NOT EXISTS (SELECT FROM {ids} i WHERE i.key = k.key)",
            keys,
            ids
        )
        .join_spools()?;
        if !new.is_empty() {
            let taken = all.iter().filter(|(owner, _)| owner.0 == config.table_id).map(|(_, given)| given);
            let taken = Sql::join(
                " UNION ALL ",
                taken
                    .chain([&stored])
                    .map(|rows| sql!("SELECT id FROM {rows}", rows))
                    .chain([sql!("SELECT unnest({listed})::text", listed)]),
            );
            let drawn =
                draw(table, id, new.len(), (&taken.to_spool()?, also_taken.up_to)).map_err(|error| {
                    error
                        .during(format!("could not draw ids for new rows of table {}", table.shown()))
                        .or_hint(format!(
                            "The entity's owner must be able to insert rows with the default of \"{}\".",
                            id.name
                        ))
                })?;
            let paired = sql!(
                "SELECT key, id FROM (SELECT key, row_number() OVER (ORDER BY n) FROM {new}) k
                 JOIN (SELECT id, row_number() OVER () FROM {drawn}) d USING (row_number)",
                new,
                drawn
            );
            ids.append(&paired.join_spools()?)?;
        }
        given.extend(&sql!("SELECT {tag} || key, id FROM {ids}", tag, ids))?;
        Ok(ids)
    }

    /// Stores the ids that were handed out, and drops other reservations. It waits for nobody: an id that is kept too
    /// long does no harm.
    pub fn save(&self) -> Result<()> {
        for ((table, entity), given) in &*self.0.borrow() {
            let ours = sql!("(table_id, entity) = ({table}, {entity})", table, entity = Sql::text(entity));
            let add = sql!(
                "INSERT INTO syncunit.reserved_id SELECT {table}, {entity}, * FROM
                 (TABLE {given} EXCEPT SELECT key, id FROM syncunit.reserved_id WHERE {ours}) r",
                table,
                entity = Sql::text(entity),
                given,
                ours
            );
            let forget = sql!(
                "DELETE FROM syncunit.reserved_id WHERE ctid = ANY (ARRAY(
                     SELECT ctid FROM syncunit.reserved_id r
                     WHERE {ours} AND NOT EXISTS (SELECT FROM {given} g WHERE (g.key, g.id) = (r.key, r.id))
                     FOR UPDATE SKIP LOCKED))",
                ours,
                given
            );
            as_keeper(|| {
                session::unless_raced(|| session::joining_spools(|| forget.run())).and_then(|_| add.run())
            })?;
        }
        Ok(())
    }
}

/// The prefix of a stored key. It names the id's type, since an id of the column's earlier type is of no use.
fn tag(id: &Column) -> Sql {
    Sql::text(&format!("{} ", id.ty.short_name))
}

fn stored(table: &Table) -> Result<Spool> {
    let query = sql!(
        "SELECT entity, key, id FROM syncunit.reserved_id WHERE table_id = {id}",
        id = table.config.table_id
    );
    as_keeper(|| query.to_spool())
}

/// Ends the reservations of the rows that an apply inserts. Their ids are in use from now on, whatever becomes of their
/// natural keys.
pub fn end_reservations(changes: &Changes) -> Result<()> {
    let table = changes.table();
    if !(table.has_two_keys() && table.guesses_ids() && changes.count(Op::Insert) > 0) {
        return Ok(());
    }
    let id = changes.treatments.of_row("s", table.local_id.as_slice());
    let ids = sql!("SELECT {id}::text AS id FROM {new} s WHERE op = 'insert'", id = id[0], new = changes.new);
    let delete = sql!(
        "DELETE FROM syncunit.reserved_id WHERE ctid = ANY (ARRAY(
             SELECT r.ctid FROM {ids} k,
                    LATERAL (SELECT ctid FROM syncunit.reserved_id WHERE (table_id, id) = ({table}, k.id) FOR UPDATE SKIP LOCKED) r))",
        table = table.config.table_id,
        ids = ids.to_spool()?
    );
    as_keeper(|| {
        session::unless_raced(|| session::with_settings(session::BY_INDEX, || delete.run())).map(drop)
    })
}

/// The integer ids that were drawn for a natural key, and that a row with another key has now. That can only happen
/// where ids are guessed, since a sequence or a `fill` gives no id twice.
pub fn usurped_ids(table: &Table) -> Result<Vec<i64>> {
    let id = &table.columns()[table.local_id.expect("only local ids are drawn")];
    if !table.guesses_ids() {
        return Ok(Vec::new());
    }
    sql!(
        "SELECT r.id::int8 FROM (SELECT * FROM {stored} WHERE entity = {entity} AND starts_with(key, {tag}) OFFSET 0) r
         JOIN {from} t ON {id} = r.id::int8 GROUP BY 1 HAVING NOT bool_or(starts_with(r.key, {tag} || ROW({key})::text))",
        stored = stored(table)?,
        entity = Sql::text(&table.config.entity),
        tag = tag(id),
        from = table.relation.own_rows(),
        id = id.value(),
        key = Sql::list(table.natural_key.iter().map(|&column| table.columns()[column].value()))
    )
    .column_of_ints()
}

/// Those of `rows` whose `id` no row of the table has.
fn unused(table: &Table, id: &Column, rows: &Spool) -> Result<Spool> {
    sql!(
        "SELECT * FROM {rows} r WHERE NOT EXISTS (SELECT FROM {from} t WHERE {value} {equals} r.id::{ty})",
        rows,
        from = table.relation.own_rows(),
        value = id.value(),
        equals = id.ty.equals,
        ty = id.ty.bare
    )
    .to_spool()
}

/// Draws at least `count` new ids, from the column's `fill` or default. Without either, numbers go on from the highest.
/// No id is among `taken`, or as low as `up_to`.
fn draw(table: &Table, id: &Column, count: usize, (taken, up_to): (&Spool, Option<i64>)) -> Result<Spool> {
    let fill = table.config.options.fill.get(&id.name).cloned().map(Sql::from_server);
    let next = match (fill.clone().or(generator_of(table.oid(), id.number)?), id.ty.category) {
        (Some(default), _) => default,
        (None, 'N') => {
            let highest = sql!(
                "SELECT floor(greatest(0, {up_to}, (SELECT max({id})::numeric FROM {from} t),
                                       (SELECT max(id::numeric) FROM {taken} WHERE id ~ '^[0-9]+$')))::text",
                id = id.value(),
                from = table.relation.own_rows(),
                taken,
                up_to
            );
            sql!(
                "{highest} OPERATOR(pg_catalog.+) n",
                highest = Sql::from_server(highest.first_text()?.unwrap_or_default())
            )
        }
        _ if id.ty.short_name == "uuid" => sql!("pg_catalog.gen_random_uuid()"),
        _ => {
            return Err(Error::new(
                Code::InvalidTableDefinition,
                "Its local id has no default that gives a new value each time.",
            )
            .hint("Give the column such a default."));
        }
    };
    // An insert needs no right to an identity's sequence, so drawing an id for an insert needs none either.
    let identity = sql!(
        "SELECT objid::int8 FROM pg_depend
         WHERE (classid, refclassid, refobjid, refobjsubid, deptype) = ('pg_class'::regclass, 'pg_class'::regclass, {table}::oid, {column}, 'i')
           AND has_any_column_privilege({table}::oid, 'INSERT')",
        table = table.oid(),
        column = i32::from(id.number)
    );
    let lent = if id.is_identity && fill.is_none() { identity.first_int()? } else { None };
    // The keeper names the sequence by its OID, since its name could come to mean another role's sequence.
    let next = lent.map_or(next, |sequence| sql!("nextval({sequence}::oid)", sequence));
    let free = Spool::of(columns!(id: TEXT))?;
    for tries in 0..MAX_TRIES {
        let query = sql!(
            "SELECT {next} AS id FROM pg_catalog.generate_series(1, {count}) n",
            next,
            count = (count - free.len()).max(1 << tries)
        );
        let drawn = if lent.is_some() {
            as_keeper(|| query.to_spool())
        } else {
            session::with_caller_settings(|_| true, || query.to_spool())
        }?;
        let fresh = sql!(
            "SELECT id FROM (SELECT id::{ty}::text FROM {drawn}) d WHERE NOT EXISTS (SELECT FROM {taken} t WHERE t.id = d.id)
             AND {is_high} ORDER BY id::{ty}", ty = id.ty.name, drawn, taken,
            is_high = Sql::all(up_to.map(|last| sql!("id::int8 > {last}", last))));
        free.append(&unused(table, id, &fresh.join_spools()?)?)?;
        if free.len() >= count {
            return Ok(free);
        }
    }
    Err(Error::new(Code::UniqueViolation, "Its default gives only ids that are in use.")
        .hint("Move the sequence past the table's ids."))
}
