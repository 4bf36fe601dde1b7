//! What the destination's catalog says of its types, asked once for each.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use engine::error::{Error, Result};
use engine::seam::{Needs, TypeOid, oids};
use engine::session;
use engine::sql::Sql;
use itertools::Itertools;
use serde::Deserialize;

use super::Wire;

/// The types that a value of the type `t` is made of.
const PARTS: &str = "CASE
    WHEN t.typtype = 'd' THEN ARRAY[t.typbasetype]
    WHEN t.typlen = -1 AND t.typelem <> 0 THEN ARRAY[t.typelem]
    WHEN t.typtype IN ('r', 'm') THEN ARRAY(SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid))
    WHEN t.typtype = 'c' THEN ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped)
    ELSE '{}' END";

#[derive(Clone, Deserialize)]
pub struct TypeFacts {
    pub oid: TypeOid,
    pub name: String,
    /// `pg_type.typtype`.
    pub kind: char,
    pub category: char,
    array: TypeOid,
    pub is_array: bool,
    pub is_collatable: bool,
    /// Whether it and all its parts have a binary form that keeps all of a value, which those of `xml` and the vectors do not. The values
    /// of other types travel as text.
    pub is_binary: bool,
    /// A domain's base, an array's element, a range's bound, or a composite's fields.
    parts: Vec<TypeOid>,
}

#[derive(Default)]
pub struct Types {
    facts: RefCell<HashMap<TypeOid, Rc<TypeFacts>>>,
    /// For each cast in `pg_cast`, whether an assignment may use it.
    casts: OnceCell<HashMap<(TypeOid, TypeOid), bool>>,
    has_equality: RefCell<HashMap<TypeOid, bool>>,
}

/// The text of a value, or NULL.
pub fn printed(value: &str) -> String {
    format!("CASE pg_catalog.num_nulls({value}) WHEN 0 THEN pg_catalog.format('%s', {value}) END")
}

impl TypeFacts {
    /// The text in which a value travels, if it has no binary form.
    pub fn printed(&self, value: &str) -> String {
        // The output function of `xml` would rewrite its declaration.
        if self.oid == oids::XML { format!("{value}::pg_catalog.text") } else { printed(value) }
    }

    /// The value that such a text stands for.
    pub fn parsed(&self, text: &str) -> String {
        if self.oid == oids::XML {
            format!("xmlparse(CONTENT {text})")
        } else {
            format!("{text}::{}", self.name)
        }
    }

    /// The type of a parameter that holds one value.
    pub fn sent_as(&self) -> TypeOid {
        if self.is_binary { self.oid } else { oids::TEXT }
    }

    /// The type of a parameter that holds many values, if there is one.
    pub fn sent_in(&self) -> TypeOid {
        if self.is_binary { self.array } else { oids::TEXT_ARRAY }
    }
}

impl Wire {
    pub fn types(&self, wanted: impl Iterator<Item = TypeOid> + Clone) -> Result<Vec<Rc<TypeFacts>>> {
        let missing = wanted.clone().filter(|ty| !self.types.facts.borrow().contains_key(ty)).collect_vec();
        if !missing.is_empty() {
            // The first time, the built-in scalar types and their arrays come along, and nearly always no more are needed.
            let is_first = self.types.facts.borrow().is_empty();
            let wanted = sql!(
                "oid = ANY ({missing}::oid[]) OR ({is_first} AND oid < 10000 AND typtype = 'b')",
                missing = Sql::ints(missing),
                is_first
            );
            let found: Vec<TypeFacts> =
                self.as_fixed(|| sql!(include_str!("types.sql"), wanted, parts = PARTS).catalog_rows())?;
            let found: HashMap<_, _> = found.into_iter().map(|ty| (ty.oid, ty)).collect();
            let whole = found
                .values()
                .map(|ty| (ty.oid, Rc::new(TypeFacts { is_binary: is_binary(ty, &found), ..ty.clone() })));
            self.types.facts.borrow_mut().extend(whole);
        }
        let facts = self.types.facts.borrow();
        wanted
            .map(|ty| {
                facts.get(&ty).cloned().ok_or_else(|| Error::internal(format!("type {ty} does not exist")))
            })
            .collect()
    }

    pub fn type_facts(&self, ty: TypeOid) -> Result<Rc<TypeFacts>> {
        Ok(self.types([ty].into_iter())?.remove(0))
    }

    /// False also for an array whose type no statement has needed yet.
    pub fn is_known_array(&self, ty: TypeOid) -> bool {
        self.types.facts.borrow().get(&ty).is_some_and(|ty| ty.is_array && ty.is_binary)
    }

    fn base_type(&self, ty: TypeOid) -> Result<Rc<TypeFacts>> {
        let facts = self.type_facts(ty)?;
        if facts.kind == 'd' { self.base_type(facts.parts[0]) } else { Ok(facts) }
    }

    /// Whether PostgreSQL turns one type into the other: in an assignment, or else only when told to.
    pub fn has_cast(&self, from: TypeOid, to: TypeOid, is_assignment: bool) -> Result<bool> {
        if from == to || from == oids::UNKNOWN {
            return Ok(true);
        }
        if self.types.casts.get().is_none() {
            let query =
                sql!("SELECT castsource::int8, casttarget::int8, (castcontext <> 'e')::int FROM pg_cast");
            let casts: Vec<(_, _, _)> = self.as_fixed(|| query.tuples())?;
            self.types
                .casts
                .get_or_init(|| casts.into_iter().map(|(from, to, assigns)| ((from, to), assigns)).collect());
        }
        let (from, to) = (self.base_type(from)?, self.base_type(to)?);
        Ok(match self.types.casts.get().and_then(|casts| casts.get(&(from.oid, to.oid))) {
            _ if from.oid == to.oid => true,
            Some(&assigns) => assigns || !is_assignment,
            None if from.is_array && to.is_array => {
                self.has_cast(from.parts[0], to.parts[0], is_assignment)?
            }
            // Any type can go through its text.
            None => to.category == 'S' || (from.category == 'S' && !is_assignment),
        })
    }

    pub fn can_be_equal(&self, ty: TypeOid) -> Result<bool> {
        if let Some(&known) = self.types.has_equality.borrow().get(&ty) {
            return Ok(known);
        }
        let query = sql!(
            "SELECT DISTINCT NULL::{ty} LIMIT 0",
            ty = Sql::from_server(self.type_facts(ty)?.name.clone())
        );
        let has_equality = session::subtransaction(|| query.run())?.is_ok();
        self.types.has_equality.borrow_mut().insert(ty, has_equality);
        Ok(has_equality)
    }

    pub fn settings_of_type(&self, ty: TypeOid) -> Result<Needs> {
        if ty == TypeOid::NONE {
            return Ok(Needs::NONE);
        }
        let ty = self.base_type(ty)?;
        match Needs::of_scalar(ty.oid) {
            Some(needs) => Ok(needs),
            None if ty.kind == 'c' || ty.oid == oids::RECORD => Ok(Needs::OF_A_ROW),
            None => {
                ty.parts.iter().try_fold(Needs::NONE, |all, &part| Ok(all | self.settings_of_type(part)?))
            }
        }
    }

    /// The value of this type and modifier that a text stands for, as the type's input function reads it.
    pub fn read_as(&self, text: &Sql, ty: TypeOid, typmod: i32) -> Result<Sql> {
        if typmod < 0 {
            return Ok(sql!(
                "({text})::{ty}",
                text,
                ty = Sql::from_server(self.type_facts(ty)?.name.clone())
            ));
        }
        let name = self.type_names([(ty, typmod)])?.remove(0);
        // A cast would cut a text that is too long, where the input function refuses it.
        Ok(sql!(
            "(SELECT v FROM pg_catalog.json_to_record(pg_catalog.json_build_object('v', {text})) r(v {name}))",
            text,
            name
        ))
    }

    pub fn type_names(&self, types: impl IntoIterator<Item = (TypeOid, i32)>) -> Result<Vec<Sql>> {
        let types = types.into_iter().collect_vec();
        let missing = types.iter().filter(|ty| !self.type_names.borrow().contains_key(ty)).collect_vec();
        if !missing.is_empty() {
            let query = sql!(
                "SELECT oid, typmod, format_type(oid::oid, typmod::int) FROM unnest({oids}, {typmods}) t(oid, typmod)",
                oids = Sql::ints(missing.iter().map(|ty| ty.0)),
                typmods = Sql::ints(missing.iter().map(|ty| ty.1))
            );
            let found: Vec<(_, _, _)> = self.as_fixed(|| query.tuples())?;
            self.type_names
                .borrow_mut()
                .extend(found.into_iter().map(|(ty, typmod, name)| ((ty, typmod), Sql::from_server(name))));
        }
        Ok(types.iter().map(|ty| self.type_names.borrow()[ty].clone()).collect())
    }
}

fn is_binary(ty: &TypeFacts, all: &HashMap<TypeOid, TypeFacts>) -> bool {
    ty.is_binary && ty.parts.iter().all(|part| is_binary(&all[part], all))
}
