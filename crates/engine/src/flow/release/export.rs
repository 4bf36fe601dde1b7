//! Freezes instances as they stand here with their units applied.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use itertools::Itertools;

use super::set_up;
use crate::compare::{Instances, MAX_KEYS};
use crate::error::{Code, Error, Result};
use crate::flow::apply::opened::{OpenRun, run_of};
use crate::flow::bundles::refusal;
use crate::flow::{as_owner, combinations};
use crate::graph::Inquiry;
use crate::model::{
    Bundle, ChangeSet, Changes, Entity, FrozenColumn, FrozenEntity, FrozenTable, MAX_UNPACKED, Pick, Release,
    Selection, Side, Table, Treatments, Unfit, numbered, renamed, to_text,
};
use crate::session::{Snapshot, Spool};
use crate::sql::Sql;
use crate::store::meanings::Moment;
use crate::store::{Released, meanings};
use crate::words::{OnBlocked, OnStale};
use crate::{catalog, graph, session, store};

/// How many rounds of references are followed. A row that is still missing after that blocks its unit at the import.
const MAX_ROUNDS: usize = 32;

pub fn export_units(units: Vec<i64>) -> Result<Vec<u8>> {
    let pick = Pick::new(units, OnBlocked::Error, OnStale::Error);
    let run = run_of(&pick)?.ok_or_else(|| {
        Error::invalid("a release needs a unit").hint("Pass unit ids from syncunit_compare.")
    })?;
    catalog::require_member(run.owner, &format!("run {}", run.id))?;
    store::mark_shown(run.id)?;
    let release = as_owner(run.owner, || {
        let opened = OpenRun::for_writing(run, &pick, &[])?;
        Snapshot::pin(|| Freezer::new(&opened, &pick.units)?.finish())
    })?;
    <Bundle>::Release(release).pack(&[]).map_err(refusal)
}

struct Freezer<'a> {
    opened: &'a OpenRun,
    released: Vec<Released>,
    changes: ChangeSet,
    /// The instances to export, by the entity's place.
    instances: BTreeMap<usize, Instances>,
    /// The entities whose instances have grown since they were frozen.
    due: BTreeSet<usize>,
}

impl<'a> Freezer<'a> {
    fn new(opened: &'a OpenRun, chosen: &[i64]) -> Result<Self> {
        let OpenRun { run, catalog, tables } = opened;
        let mut all = store::required(chosen)?;
        all.sort_unstable();
        let (stored, released) = (run.graph(Some(chosen))?, store::released(chosen, &all)?);
        // What was left out of an apply has not been tried, so the changes of partly applied units are not laid over
        // the rows.
        let partial: BTreeSet<_> = released.iter().flat_map(|released| &released.partial).collect();
        let wanted = stored
            .graph
            .nodes
            .iter()
            .map(|node| all.binary_search(&node.unit).is_ok() && !partial.contains(&node.unit))
            .collect_vec();
        let (changes, (instances, due)) = (run.changes(tables, &stored, &wanted)?, Default::default());
        let is_applied =
            |table: &Table| released.iter().any(|it| it.entity == table.config.entity && it.is_applied);
        for changes in changes.values().filter(|changes| !is_applied(changes.table())) {
            let lost = meanings::lost(Moment { run: run.id, apply: None }, catalog, changes)?;
            if let Some(reason) = sql!("SELECT min(reason) FROM {lost}", lost).first_text()? {
                return Err(Error::unready(format!("run {} is no longer as it was reviewed", run.id))
                    .detail(format!("Since the compare, {reason}."))
                    .hint("Compare again, and export the new units."));
            }
        }
        let mut this = Self { opened, released: Vec::new(), changes, instances, due };
        for released in released {
            let entity = catalog
                .entity(&released.entity)
                .ok_or_else(|| catalog::main_table_dropped(&released.entity))?;
            combinations::release(entity)?;
            if let Some(unit) = released.blocked {
                return Err(Error::new(
                    Code::IntegrityConstraintViolation,
                    format!("unit {unit} is blocked"),
                )
                .detail("Its reason is in syncunit.unit.")
                .hint("Leave it out, or apply what is to go of it and export it then."));
            }
            if let Some(apply) = released.purged {
                return Err(Error::unready(format!("run {} may no longer be as it was reviewed", run.id))
                    .detail(format!(
                        "Apply {apply} has written entity \"{}\" since, and its run is purged.",
                        entity.name()
                    ))
                    .hint("Export units soon after their review."));
            }
            if let Some([unit, apply]) = released.overtaken {
                return Err(Error::unready(format!("unit {unit} is no longer as it was reviewed"))
                    .detail(format!("Apply {apply} has written its instance since."))
                    .hint("Export the unit of that apply instead."));
            }
            // Rows without a key cannot tell whether their change has been made.
            for table in entity.tables.iter().filter(|table| table.key.is_empty()) {
                if this.changes.remove(&table.index).is_some() && !released.is_applied {
                    return Err(Error::unready(format!(
                        "table {} has no key, so its changes must be applied first",
                        table.shown()
                    ))
                    .hint("Apply the units here, and export them then."));
                }
            }
            let main = entity.main();
            let keys =
                this.rekeyed(main, &Instances::parse(main, &released.keys)?, [main.shown_key(), &main.key])?;
            this.add(entity, &sql!("TABLE {keys}", keys))?;
            this.bind_moves(entity, &all, &keys)?;
            this.released.push(released);
        }
        Ok(this)
    }

    /// Translates `keys` of the main table from the columns `from` to the columns `to`, by its rows before and after
    /// the changes. A key that no row has gives NULLs.
    fn rekeyed(&self, main: &Rc<Table>, keys: &Spool, [from, to]: [&[usize]; 2]) -> Result<Spool> {
        if from == to {
            return Ok(keys.clone());
        }
        let (treatments, side) = (Treatments::whole(main), Side::destination(main));
        let here = sql!("(SELECT NULL{row} FROM {from} t)", row = treatments.table_row(), from = side.from);
        let changed = self.changes.get(&main.index).into_iter().flat_map(|it| [&it.old, &it.new]);
        let parts = changed.map(|rows| sql!("{rows}", rows)).chain([here]).map(|rows| {
            sql!(
                "SELECT {both} FROM {rows} s",
                both = Sql::list(treatments.of_row("s", &[from, to].concat())),
                rows
            )
        });
        sql!(
            "SELECT DISTINCT {to} FROM {keys} k LEFT JOIN ({rows}) r({old}, {new}) ON {same}",
            to = renamed(numbered("r.", "w", to.len())),
            keys,
            rows = Sql::join(" UNION ALL ", parts),
            old = Sql::list(numbered("", "v", from.len())),
            new = Sql::list(numbered("", "w", to.len())),
            same = side.equal(from, numbered("r.", "v", from.len()), numbered("k.", "u", from.len()))
        )
        .to_spool()
    }

    /// The instances' shown keys, as the JSON that `Instances::parse` reads.
    fn shown_keys(&self, main: &Rc<Table>, instances: &Instances) -> Result<String> {
        let keys =
            self.rekeyed(main, instances.keys().expect("`add` refuses all"), [&main.key, main.shown_key()])?;
        let key = Treatments::whole(main).json_key(numbered("", "u", main.shown_key().len()));
        let all = sql!("SELECT coalesce(jsonb_agg({key}), '[]')::text FROM {keys}", key, keys);
        all.first_text().map(Option::unwrap_or_default)
    }

    /// Keeps both instances of a moved row in the release, and fails if it cannot. To the instance that it left, the
    /// move alone would be a delete, and to the other an insert.
    fn bind_moves(&mut self, entity: &Entity, units: &[i64], keys: &Spool) -> Result<()> {
        let (main, key) =
            (Side::destination(entity.main()), |alias| numbered(alias, "u", entity.main().key.len()));
        for table in entity.tables[1..]
            .iter()
            .filter(|table| !table.upward().iter().all(|column| table.key.contains(column)))
        {
            let parents = store::earlier_parents(self.opened.run.id, units, table)?;
            let left = Side::destination(table).to_instances(sql!("TABLE {parents}", parents)).to_spool()?;
            let is_exported = sql!("id = ANY ({units})", units = Sql::ints(units.iter().copied()));
            let stranger = sql!(
                "SELECT min(id) FROM {left} l JOIN {keys} k ON {same} WHERE NOT {is_exported}",
                left,
                keys,
                same = main.equal(&entity.main().key, key("l."), key("k.")),
                is_exported
            );
            if let Some(unit) = session::joining_spools(|| stranger.first_int())? {
                return Err(Error::unready(format!(
                    "unit {unit} has moved a row of table {} out of an instance of the release",
                    table.shown()
                ))
                .detail("Without it, the row would be deleted.")
                .hint("Export both together, from one run."));
            }
            self.add(
                entity,
                &sql!(
                    "SELECT {key} FROM {left} WHERE {is_exported} AND num_nulls({key}) = 0",
                    key = Sql::list(key("")),
                    left,
                    is_exported
                ),
            )?;
        }
        Ok(())
    }

    fn add(&mut self, entity: &Entity, keys: &Sql) -> Result<()> {
        let mut instances =
            self.instances.remove(&entity.place()).map_or_else(|| Instances::none(entity.main()), Ok)?;
        self.due.extend(instances.add(keys)?.then_some(entity.place()));
        if instances.is_all() {
            return Err(Error::new(
                Code::ProgramLimitExceeded,
                format!("cannot freeze the instances of entity \"{}\"", entity.name()),
            )
            .detail(format!("They are over {MAX_KEYS}, or the key of one holds a NULL."))
            .hint("Export fewer units at a time, and none with such a key."));
        }
        self.instances.insert(entity.place(), instances);
        Ok(())
    }

    /// Adds the instances that these changes bear on. The importer may lack what this database had already.
    fn follow(&mut self, changes: &ChangeSet) -> Result<()> {
        let catalog = &self.opened.catalog;
        for inquiry in graph::inquiries(catalog, changes, |table| {
            combinations::release(catalog.entity_of(table)).is_ok()
        })? {
            if let Inquiry::Destination { table, instances } = inquiry {
                self.add(catalog.entity_of(&table), &instances)?;
            }
        }
        Ok(())
    }

    /// The table's rows in the selected instances, as inserts.
    fn freeze(&self, table: &Rc<Table>, selection: &Selection) -> Result<Changes> {
        let (treatments, side) = (Treatments::whole(table), Side::destination(table));
        let mut rows = sql!(
            "SELECT NULL{row} FROM {from} t WHERE {inside}",
            row = treatments.table_row(),
            from = side.from,
            inside = side.condition(selection)
        );
        if let Some(changes) = self.changes.get(&table.index) {
            rows = sql!(
                "SELECT * FROM {rows} t WHERE NOT EXISTS (SELECT FROM {changed} s WHERE {same_key}) UNION ALL SELECT NULL{row} FROM {new} s",
                rows = rows.to_spool()?,
                changed = changes.rows(),
                same_key = treatments.equal(
                    &table.key,
                    &treatments.of_row("t", &table.key),
                    &treatments.of_row("s", &table.key)
                ),
                row = treatments.whole_row("s"),
                new = changes.new
            );
            rows = sql!("TABLE {rows}", rows = rows.join_spools()?);
        }
        let rows = sql!(
            "SELECT row_number() OVER () AS id, 'insert' AS op, NULL::int8 AS nth{row} FROM ({rows}) s",
            row = treatments.whole_row("s"),
            rows
        );
        Changes::new(treatments.clone(), treatments.no_rows()?, rows.to_spool()?)
    }

    fn finish(mut self) -> Result<Release> {
        let (OpenRun { run, catalog, .. }, mut frozen) = (self.opened, ChangeSet::new());
        self.follow(&self.changes.clone())?;
        for round in 0..=MAX_ROUNDS {
            let mut fresh = ChangeSet::new();
            for entity in std::mem::take(&mut self.due) {
                let selection = self.instances[&entity].selection()?;
                for table in &catalog.entities[entity].tables {
                    fresh.insert(table.index, self.freeze(table, &selection)?);
                }
            }
            if round < MAX_ROUNDS {
                self.follow(&fresh)?;
            }
            frozen.extend(fresh);
        }
        let (mut entities, mut room) = (Vec::new(), MAX_UNPACKED as i64);
        for (&place, instances) in &self.instances {
            let entity = &catalog.entities[place];
            let released = self.released.iter().find(|released| released.entity == entity.name());
            let Some(tables) =
                entity.tables.iter().map(|table| frozen.get(&table.index)).collect::<Option<Vec<_>>>()
            else {
                continue;
            };
            let tables: Vec<_> =
                tables.into_iter().map(|rows| columns(run.id, entity, rows, &mut room)).try_collect()?;
            // The entity is left out if no run tells which of its columns come from the source.
            let Some(tables) = tables.into_iter().collect() else { continue };
            entities.push(FrozenEntity {
                entity: entity.name().to_owned(),
                chosen: released.map_or("[]", |released| &released.chosen).to_owned(),
                instances: self.shown_keys(entity.main(), instances)?,
                tables,
            });
        }
        let database = session::database_name()?;
        Ok(Release { database, run: run.id, entities })
    }
}

/// Freezes the columns that a source gives. Columns that are this database's own stay out of the release.
fn columns(run: i64, entity: &Entity, rows: &Changes, room: &mut i64) -> Result<Option<FrozenTable>> {
    let table = rows.table();
    let Some(given) = store::given_columns(run, table)? else { return Ok(None) };
    let mut columns = Vec::new();
    for (place, column) in table.columns().iter().enumerate() {
        let is_ours = !given.contains(&place) || table.ignores(&column.name);
        if is_ours && !table.is_essential(place) && !table.is_read_by_a_condition(place) {
            continue;
        }
        let text = to_text(&rows.treatments.of_row("s", &[place])[0], &column.ty);
        *room -= sql!("SELECT sum(octet_length({text}))::int8 FROM {rows} s", text, rows = rows.new)
            .first_int()?
            .unwrap_or(0);
        if *room < 0 {
            return Err(refusal(Unfit::TooLarge));
        }
        let values =
            sql!("SELECT ARRAY(SELECT {text} FROM {rows} s)::text", text, rows = rows.new).first_text()?;
        columns.push(FrozenColumn {
            name: column.name.clone(),
            ty: column.ty.short_name.clone() + &column.ty.fields(),
            values: values.unwrap_or_default(),
        });
    }
    let ids = super::ids::describe(entity, table)?;
    Ok(Some(FrozenTable { table: table.relation.name.clone(), set_up: set_up(table), columns, ids }))
}
