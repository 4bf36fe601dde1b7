//! What an application does by itself around its own writes, and an apply has to do in its place: `fill` and
//! `after_apply`.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::error::{Error, Result};
use crate::model::{Catalog, Entity, Pending};
use crate::session;
use crate::sql::Sql;
use crate::words::Op;

/// The entities that are written, each with its `after_apply`.
fn functions<'a>(
    catalog: &'a Catalog,
    all: &'a BTreeMap<usize, Pending>,
) -> impl Iterator<Item = (&'a Entity, &'a String)> {
    let written =
        all.values().filter(|it| !it.changes.is_empty()).map(|it| catalog.entity_of(it.changes.table()));
    written.filter_map(|entity| Some((entity, entity.config.after_apply.as_ref()?)))
}

/// Calls each function once, with the rights and settings that a trigger would have.
pub fn call_after_apply(catalog: &Catalog, all: &BTreeMap<usize, Pending>, apply: i64) -> Result<()> {
    functions(catalog, all).unique_by(|it| it.1).try_for_each(|(entity, function)| {
        let call = sql!(
            "SELECT {function}({apply}::pg_catalog.int8)",
            function = Sql::from_server(function.clone()),
            apply
        );
        session::applying(|| session::for_triggers(|| call.run())).map_err(|error| {
            error.during(format!("the after_apply of entity \"{}\" failed", entity.name())).or_hint(format!(
                "Nothing was applied. Mend {function}, or set another with syncunit_set_entity."
            ))
        })
    })
}

/// A script may run where neither can, and has no apply whose id it could pass.
pub fn refuse_in_script(catalog: &Catalog, all: &BTreeMap<usize, Pending>) -> Result<()> {
    let is_filled =
        |it: &&Pending| it.changes.count(Op::Insert) > 0 && !it.changes.table().fills().is_empty();
    let filled =
        all.values().find(is_filled).map(|it| format!("Table {} has a fill.", it.changes.table().shown()));
    let called =
        || functions(catalog, all).next().map(|it| format!("Entity \"{}\" has an after_apply.", it.0.name()));
    filled.or_else(called).map_or(Ok(()), |why| {
        Err(Error::unsupported("these units cannot be written by a script")
            .detail(why)
            .hint("Use syncunit_apply."))
    })
}
