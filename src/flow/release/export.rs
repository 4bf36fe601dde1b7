//! Freezes instances as they stand here with their units applied.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::{admit, refusal};
use crate::catalog;
use crate::compare::{Instances, MAX_KEYS};
use crate::error::{Code, Error, Result};
use crate::flow::as_owner;
use crate::flow::review::{Opened, run_of};
use crate::graph::{self, Probe};
use crate::model::{
    Bundle, ChangeSet, Changes, Entity, FrozenColumn, FrozenEntity, FrozenTable, MAX_UNPACKED, OnBlocked,
    OnStale, Pick, Release, Roles, Selection, Side, Table, Unfit, to_text,
};
use crate::pg::Snapshot;
use crate::sql::Sql;
use crate::store::{self, Approved};
use std::rc::Rc;

/// References are followed this far. A row that is missing past that blocks its unit at the import.
const MAX_ROUNDS: usize = 32;

pub fn export_units(units: Vec<i64>) -> Result<Vec<u8>> {
    let pick = Pick::new(units, OnBlocked::Error, OnStale::Error);
    let run = run_of(&pick)?.ok_or_else(|| {
        Error::invalid("a release needs a unit").hint("Pass unit ids from syncunit_compare.")
    })?;
    catalog::require_member(run.owner, &format!("run {}", run.id))?;
    let release = as_owner(run.owner, || {
        let opened = Opened::for_writing(run, &pick, &[])?;
        Snapshot::pin(|| Freezer::new(&opened, &pick.units)?.finish())
    })?;
    Bundle::Release(release).pack().map_err(refusal)
}

struct Freezer<'a> {
    opened: &'a Opened,
    approved: Vec<Approved>,
    changes: ChangeSet,
    /// By the entity's place.
    instances: BTreeMap<usize, Instances>,
    /// Those whose instances have grown since they were frozen.
    due: BTreeSet<usize>,
}

impl<'a> Freezer<'a> {
    fn new(opened: &'a Opened, chosen: &[i64]) -> Result<Self> {
        let Opened { run, catalog, tables } = opened;
        let mut all = store::required(chosen)?;
        all.sort_unstable();
        let stored = run.graph(Some(chosen))?;
        let wanted =
            stored.graph.nodes.iter().map(|node| all.binary_search(&node.unit).is_ok()).collect_vec();
        let (changes, (instances, due)) = (run.changes(tables, &stored, &wanted)?, Default::default());
        let mut this = Self { opened, approved: Vec::new(), changes, instances, due };
        for approved in store::approved(chosen, &all)? {
            let entity = catalog
                .entity(&approved.entity)
                .ok_or_else(|| catalog::main_table_dropped(&approved.entity))?;
            admit(entity)?;
            let state = |message: String| Error::new(Code::ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, message);
            if let Some([unit, apply]) = approved.overtaken {
                return Err(state(format!("unit {unit} is no longer as it was reviewed"))
                    .detail(format!("Apply {apply} has written its instance since."))
                    .hint("Export the unit of that apply instead."));
            }
            // Rows without a key cannot tell whether their change has been made.
            for table in entity.tables.iter().filter(|table| table.key.is_empty()) {
                if this.changes.remove(&table.index).is_some() && !approved.is_applied {
                    return Err(state(format!(
                        "table {} has no key, so its changes must be applied first",
                        table.shown()
                    ))
                    .hint("Apply the units here, and export them then."));
                }
            }
            this.add(entity, &sql!("TABLE {keys}", keys = Instances::parse(entity.main(), &approved.keys)?))?;
            this.approved.push(approved);
        }
        Ok(this)
    }

    fn add(&mut self, entity: &Entity, keys: &Sql) -> Result<()> {
        let mut instances =
            self.instances.remove(&entity.place()).map_or_else(|| Instances::none(entity.main()), Ok)?;
        self.due.extend(instances.add(keys)?.then_some(entity.place()));
        if instances.is_all() {
            return Err(Error::new(
                Code::ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                format!("cannot freeze the instances of entity \"{}\"", entity.name()),
            )
            .detail(format!("They are over {MAX_KEYS}, or the key of one holds a NULL."))
            .hint("Export fewer units at a time."));
        }
        self.instances.insert(entity.place(), instances);
        Ok(())
    }

    /// Adds the instances that these changes bear on. The importer may lack what this database had already.
    fn follow(&mut self, changes: &ChangeSet) -> Result<()> {
        let catalog = &self.opened.catalog;
        for probe in graph::probes(catalog, changes, |table| admit(catalog.entity_of(table)).is_ok())? {
            if let Probe::Destination { table, instances } = probe {
                self.add(catalog.entity_of(&table), &instances)?;
            }
        }
        Ok(())
    }

    /// Its rows in the instances, as inserts.
    fn freeze(&self, table: &Rc<Table>, selection: &Selection) -> Result<Changes> {
        let (roles, side) = (Roles::whole(table), Side::destination(table));
        let mut rows = sql!(
            "SELECT NULL{row} FROM {from} t WHERE {inside}",
            row = roles.table_row(),
            from = side.from,
            inside = side.condition(selection)
        );
        if let Some(changes) = self.changes.get(&table.index) {
            rows = sql!(
                "SELECT * FROM {rows} t WHERE NOT EXISTS (SELECT FROM {changed} s WHERE {same_key}) UNION ALL SELECT NULL{row} FROM {new} s",
                rows = rows.to_spool()?,
                changed = changes.rows(),
                same_key =
                    roles.equal(&table.key, &roles.of_row("t", &table.key), &roles.of_row("s", &table.key)),
                row = roles.whole_row("s"),
                new = changes.new
            );
            rows = sql!("TABLE {rows}", rows = rows.join_spools()?);
        }
        let rows = sql!(
            "SELECT row_number() OVER () AS id, 'insert' AS op, NULL::int8 AS nth{row} FROM ({rows}) s",
            row = roles.whole_row("s"),
            rows
        );
        Changes::new(roles.clone(), roles.no_rows().to_spool()?, rows.to_spool()?)
    }

    fn finish(mut self) -> Result<Release> {
        let (Opened { run, catalog, .. }, mut frozen) = (self.opened, ChangeSet::new());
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
            let approved = self.approved.iter().find(|approved| approved.entity == entity.name());
            let Some(tables) =
                entity.tables.iter().map(|table| frozen.get(&table.index)).collect::<Option<Vec<_>>>()
            else {
                continue;
            };
            entities.push(FrozenEntity {
                entity: entity.name().to_owned(),
                chosen: approved.map_or("[]", |approved| &approved.chosen).to_owned(),
                instances: instances.to_json()?.unwrap_or_default(),
                tables: tables.into_iter().map(|rows| columns(run.id, rows, &mut room)).try_collect()?,
            });
        }
        let database = sql!("SELECT current_database()::text").first_text()?.unwrap_or_default();
        Ok(Release { database, run: run.id, entities })
    }
}

/// Those that a source gives: what is this database's own stays here.
fn columns(run: i64, rows: &Changes, room: &mut i64) -> Result<FrozenTable> {
    let (table, kept) = (rows.table(), store::kept_columns(run, rows.table())?);
    let mut columns = Vec::new();
    for (place, column) in table.columns().iter().enumerate() {
        let is_ours = column.generated || kept.contains(&place) || table.ignores(&column.name);
        if is_ours && !table.is_essential(place) && !table.is_in_filter(place) {
            continue;
        }
        let text = to_text(&rows.roles.of_row("s", &[place])[0], &column.ty);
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
            ty: column.ty.short_name.clone(),
            values: values.unwrap_or_default(),
        });
    }
    Ok(FrozenTable { table: table.relation.name.clone(), filter: table.config.filter.clone(), columns })
}
