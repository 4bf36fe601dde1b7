//! From a catalog's rows to `Relation`s. One light query is enough for a plain table of built-in types.

use std::cell::RefCell;
use std::collections::HashMap;

use itertools::Itertools;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::shards::Shards;
use super::{Column, Heir, Relation, RelationName, Size, Source, Type};
use crate::error::{Error, Result};
use crate::seam::{CollationOid, TableOid, TypeOid, oids};
use crate::session::CATALOG_SETTINGS;
use crate::session::types::note_hidden_type;
use crate::sql::Sql;

/// Below this, an OID means the same on every server that has it.
const FIRST_UNSTABLE_OID: i64 = 10_000;

/// SQL that estimates the number of rows in the table `c`.
const ROWS: &str = "pg_relation_size(c.oid) * CASE WHEN c.reltuples > 0 AND c.relpages > 0
    THEN c.reltuples / c.relpages / current_setting('block_size')::int ELSE 0.0125 END";

/// A type, its modifier and a collation.
type ColumnKind = [i64; 3];

#[derive(Deserialize)]
pub struct Description {
    oid: TableOid,
    #[serde(flatten)]
    name: RelationName,
    shown: String,
    kind: char,
    is_partition: bool,
    is_temporary: bool,
    has_rules: bool,
    has_family: bool,
    has_citus: bool,
    /// The columns whose NOT NULL is NOT VALID, which leaves the old NULLs in place.
    unproven: Vec<i16>,
    readable: bool,
    size: Option<Size>,
    attributes: Vec<Attribute>,
    indexes: Vec<Index>,
}

#[derive(Deserialize)]
struct Attribute {
    number: i16,
    name: String,
    kind: ColumnKind,
    not_null: bool,
    has_default: bool,
    generated: String,
    identity: String,
}

#[derive(Deserialize)]
struct Index {
    oid: TableOid,
    is_primary: bool,
    numbers: Vec<i16>,
    /// How many columns the index has, without the INCLUDE columns.
    width: usize,
    collations: Vec<i64>,
    classes: Vec<u32>,
}

#[derive(Deserialize)]
struct FoundOid {
    oid: TableOid,
}

/// A field, element or bound of the kind `whole`.
#[derive(Deserialize)]
struct TypePart {
    whole: ColumnKind,
    name: String,
    kind: ColumnKind,
}

#[derive(Deserialize)]
struct TableFamily {
    oid: TableOid,
    heirs: Vec<Heir>,
    size: Option<Size>,
}

#[derive(Clone, Deserialize)]
struct KindOfColumn {
    kind: ColumnKind,
    ty: Type,
    declared_type: Sql,
    collate: Sql,
    deterministic: bool,
    not_null: bool,
    has_default: bool,
    is_standard: bool,
    /// The OIDs of the column's type and domain, as far as they lie in a schema that the role may not use.
    hidden_types: Vec<TypeOid>,
}

thread_local! {
    /// This server's descriptions of built-in column kinds. An entry is `None` if the kind may differ between servers,
    /// so that each must be asked.
    static BUILT_IN: RefCell<HashMap<ColumnKind, Option<KindOfColumn>>> = RefCell::default();
}

impl Description {
    /// The query whose rows describe the relations `c`, in schemas `n`, that meet the condition.
    pub fn query(wanted: &Sql, server_version: i32) -> Sql {
        let unproven = match server_version {
            ..180_000 => "'{}'::int2[]",
            _ => {
                "ARRAY(SELECT conkey[1] FROM pg_constraint WHERE conrelid = c.oid AND contype = 'n' AND NOT convalidated)"
            }
        };
        sql!(include_str!("relations.sql"), wanted, unproven, rows = ROWS)
    }

    /// Turns outlines into `Relation`s, asking `source` for what they lack. `None` means this database.
    pub fn complete(mut all: Vec<Self>, source: Option<&dyn Source>) -> Result<Vec<Relation>> {
        let kinds = all.iter().flat_map(|one| &one.attributes).map(|attribute| attribute.kind).unique();
        let known = known_kinds(source, kinds.collect())?;
        Self::drop_lax_indexes(&mut all, &known, source)?;
        let parents = all.iter().filter(|one| one.has_family).map(|one| one.oid).collect_vec();
        let query = sql!(include_str!("families.sql"), relations = Sql::ints(parents.clone()), rows = ROWS);
        let families: Vec<TableFamily> = if parents.is_empty() { Vec::new() } else { ask(source, &query)? };
        let mut families: HashMap<_, _> = families.into_iter().map(|family| (family.oid, family)).collect();
        let managed = all.iter().filter(|one| one.has_citus).map(|one| one.oid).collect_vec();
        let query = sql!(include_str!("shards.sql"), relations = Sql::ints(managed.clone()));
        let shards: Vec<Shards> = if managed.is_empty() { Vec::new() } else { ask(source, &query)? };
        let shards: HashMap<_, _> = shards.iter().map(|shards| (shards.oid, shards)).collect();
        let indirect = all
            .iter()
            .filter(|one| one.has_family || "vf".contains(one.kind))
            .map(|one| one.oid)
            .collect_vec();
        let query = sql!(include_str!("other_engines.sql"), relations = Sql::ints(indirect.clone()));
        let others: Vec<FoundOid> = if indirect.is_empty() { Vec::new() } else { ask(source, &query)? };
        let relation = |one: Self| {
            let reads_another_engine = others.iter().any(|it| it.oid == one.oid);
            let (shards, relation) = (shards.get(&one.oid), one.relation(&known, &mut families)?);
            // Citus has no estimate of the rows, so they are taken to have a usual width.
            let size = shards.map_or(relation.size, |it| Size { rows: it.bytes / 128, bytes: it.bytes });
            Ok(Relation {
                size,
                sharding: shards.map(|shards| shards.kind),
                reads_another_engine,
                ..relation
            })
        };
        all.into_iter().map(relation).collect()
    }

    /// Drops the indexes that cannot serve as a key. Rows are matched by the equality of their columns, and an index
    /// with another operator class or collation may let in two rows that this equality takes for one.
    fn drop_lax_indexes(
        all: &mut [Self],
        kinds: &HashMap<ColumnKind, KindOfColumn>,
        source: Option<&dyn Source>,
    ) -> Result<()> {
        let mut doubtful = Vec::new();
        for Self { attributes, indexes, .. } in &mut *all {
            let kind = |number: &i16| kinds.get(&attributes.iter().find(|it| it.number == *number)?.kind);
            indexes.retain(|index| {
                let mut columns = index.numbers.iter().filter_map(kind).zip(&index.collations);
                columns.all(|(column, &collation)| column.deterministic || column.kind[2] == collation)
            });
            let is_doubtful = |index: &&Index| {
                let mut columns = index.numbers.iter().filter_map(kind).zip(&index.classes);
                !index.is_primary
                    && columns.any(|(column, &class)| !column.ty.portable || class >= oids::FIRST_OF_USERS)
            };
            doubtful.extend(indexes.iter().filter(is_doubtful).map(|index| index.oid));
        }
        if !doubtful.is_empty() {
            let lax: Vec<FoundOid> =
                ask(source, &sql!(include_str!("indexes.sql"), indexes = Sql::ints(doubtful)))?;
            all.iter_mut()
                .for_each(|one| one.indexes.retain(|index| lax.iter().all(|it| it.oid != index.oid)));
        }
        Ok(())
    }

    fn relation(
        mut self,
        kinds: &HashMap<ColumnKind, KindOfColumn>,
        families: &mut HashMap<TableOid, TableFamily>,
    ) -> Result<Relation> {
        self.attributes.sort_by_key(|attribute| attribute.number);
        self.attributes.iter_mut().for_each(|it| it.not_null &= !self.unproven.contains(&it.number));
        let column = |attribute: &Attribute| {
            let kind = kinds.get(&attribute.kind).ok_or_else(|| Error::internal("a type has gone"))?;
            Ok(Column {
                number: attribute.number,
                name: attribute.name.clone(),
                ty: kind.ty.clone(),
                declared_type: kind.declared_type.clone(),
                collation: CollationOid(attribute.kind[2] as u32),
                collate: kind.collate.clone(),
                deterministic: kind.deterministic,
                not_null: attribute.not_null || kind.not_null,
                is_never_null: attribute.not_null && self.kind != 'f',
                large_objects: None,
                has_default: attribute.has_default || !attribute.identity.is_empty() || kind.has_default,
                generated: !attribute.generated.is_empty(),
                is_identity: !attribute.identity.is_empty(),
                identity_always: attribute.identity == "a",
            })
        };
        let key = |index: &Index| {
            let name = |&number: &i16| {
                self.attributes.iter().find(|it| it.number == number && it.not_null).map(|it| it.name.clone())
            };
            let names = index.numbers.iter().take(index.width).map(name).collect::<Option<Vec<_>>>()?;
            Some((!index.is_primary, index.width, names))
        };
        let (heirs, size) = families.remove(&self.oid).map(|it| (it.heirs, it.size)).unwrap_or_default();
        Ok(Relation {
            columns: self.attributes.iter().map(column).collect::<Result<_>>()?,
            keys: self.indexes.iter().filter_map(key).sorted().map(|key| key.2).collect(),
            oid: self.oid,
            name: self.name,
            shown: self.shown,
            kind: self.kind,
            is_partition: self.is_partition,
            is_temporary: self.is_temporary,
            has_rules: self.has_rules,
            heirs,
            heirs_apart: false,
            readable: self.readable,
            size: size.or(self.size).unwrap_or_default(),
            sharding: None,
            reads_another_engine: false,
            query: None,
        })
    }
}

fn known_kinds(
    source: Option<&dyn Source>,
    kinds: Vec<ColumnKind>,
) -> Result<HashMap<ColumnKind, KindOfColumn>> {
    let (mut known, rest) = built_in(kinds)?;
    known.extend(describe_kinds(source, &rest)?);
    Ok(known)
}

/// Splits the kinds into those that are the same on every server, with their descriptions, and the others.
fn built_in(kinds: Vec<ColumnKind>) -> Result<(HashMap<ColumnKind, KindOfColumn>, Vec<ColumnKind>)> {
    let is_new = |kind: &&ColumnKind| {
        kind[0].max(kind[2]) < FIRST_UNSTABLE_OID && BUILT_IN.with_borrow(|known| !known.contains_key(*kind))
    };
    let new = kinds.iter().filter(is_new).copied().collect_vec();
    let mut found = describe_kinds(None, &new)?;
    // A newer source may have a collation that this server lacks.
    found.retain(|kind, it| it.is_standard && (kind[2] == 0) == it.collate.as_str().is_empty());
    BUILT_IN.with_borrow_mut(|known| {
        known.extend(new.iter().map(|kind| (*kind, found.remove(kind))));
        Ok(kinds.into_iter().partition_map(|kind| match known.get(&kind).cloned().flatten() {
            Some(described) => itertools::Either::Left((kind, described)),
            None => itertools::Either::Right(kind),
        }))
    })
}

fn describe_kinds(
    source: Option<&dyn Source>,
    kinds: &[ColumnKind],
) -> Result<HashMap<ColumnKind, KindOfColumn>> {
    if kinds.is_empty() {
        return Ok(HashMap::new());
    }
    let [types, typmods, collations] = [0, 1, 2].map(|part| Sql::ints(kinds.iter().map(|kind| kind[part])));
    let mut described: Vec<KindOfColumn> =
        ask(source, &sql!(include_str!("kinds.sql"), types, typmods, collations))?;
    described
        .iter()
        .filter(|_| source.is_none())
        .flat_map(|it| &it.hidden_types)
        .for_each(|&ty| note_hidden_type(ty));
    add_parts(source, &mut described)?;
    Ok(described.into_iter().map(|described| (described.kind, described)).collect())
}

/// Describes what the arrays, composites and ranges are made of, one level of nesting at a time.
fn add_parts(source: Option<&dyn Source>, described: &mut [KindOfColumn]) -> Result<()> {
    let whole = |ty: &Type| [ty.oid.into(), ty.typmod.into(), 0];
    let wholes = described.iter().filter(|it| matches!(it.ty.category, 'A' | 'C' | 'R'));
    let wholes: Vec<ColumnKind> = wholes.map(|it| whole(&it.ty)).unique().collect();
    if wholes.is_empty() {
        return Ok(());
    }
    let [types, typmods] = [0, 1].map(|part| Sql::ints(wholes.iter().map(|kind| kind[part])));
    let parts: Vec<TypePart> = ask(source, &sql!(include_str!("parts.sql"), types, typmods))?;
    let known = known_kinds(source, parts.iter().map(|part| part.kind).unique().collect())?;
    for KindOfColumn { ty, .. } in described {
        let describe = |part: &TypePart| {
            let kind = known.get(&part.kind).ok_or_else(|| Error::internal("a type has gone"))?;
            Ok((part.name.clone(), kind.ty.clone()))
        };
        ty.parts =
            parts.iter().filter(|part| part.whole == whole(ty)).map(describe).collect::<Result<_>>()?;
    }
    Ok(())
}

fn ask<T: DeserializeOwned>(source: Option<&dyn Source>, query: &Sql) -> Result<Vec<T>> {
    let Some(source) = source else { return query.catalog_rows() };
    let rows = sql!("SELECT to_json(ARRAY(SELECT r FROM ({query}) r))::text", query);
    source.json_under(&CATALOG_SETTINGS, &rows)?.parse()
}
