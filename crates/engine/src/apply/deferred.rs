//! Lets deferred triggers have their say at the end of an apply. At the commit they would run as the
//! caller, and one that fails would take the whole transaction with it.

use serde::Deserialize;

use crate::error::Result;
use crate::seam::TableOid;
use crate::session;
use crate::sql::Sql;

#[derive(Deserialize)]
struct Constraint {
    name: Sql,
    tables: Vec<TableOid>,
}

/// The deferred constraints that the caller's own writes are not waiting for.
pub struct Deferred(Vec<Constraint>);

impl Constraint {
    /// `None` if the host cannot tell.
    fn is_pending(&self) -> Option<bool> {
        self.tables.iter().try_fold(false, |any, &table| Some(any || session::has_pending_triggers(table)?))
    }
}

impl Deferred {
    pub fn before_writing() -> Result<Self> {
        // SET CONSTRAINTS goes by name, so all of one name must be deferred for it to be put back.
        let mut all: Vec<Constraint> = sql!(
            "SELECT format('%s.%I', c.connamespace::regnamespace, c.conname) AS name, array_agg(t.tgrelid::int8) AS tables
             FROM pg_constraint c JOIN pg_trigger t ON t.tgconstraint = c.oid
             WHERE c.condeferred AND has_schema_privilege(c.connamespace, 'USAGE') AND NOT EXISTS (
                 SELECT FROM pg_constraint o WHERE (o.conname, o.connamespace) = (c.conname, c.connamespace) AND NOT o.condeferred)
             GROUP BY 1"
        )
        .rows()?;
        all.retain(|constraint| constraint.is_pending() != Some(true));
        Ok(Self(all))
    }

    pub fn fire(&self) -> Result<()> {
        let (mut waiting, mut fired) = (Vec::from_iter(&self.0), Vec::new());
        let set = |names: &[Sql], mode: &'static str| {
            session::for_triggers(|| {
                sql!("SET CONSTRAINTS {names} {mode}", names = Sql::list(names), mode).run()
            })
        };
        // One trigger's writes may queue another's.
        loop {
            let names: Vec<_> = waiting
                .extract_if(.., |constraint| constraint.is_pending() != Some(false))
                .map(|due| due.name.clone())
                .collect();
            if names.is_empty() {
                return if fired.is_empty() { Ok(()) } else { set(&fired, "DEFERRED") };
            }
            set(&names, "IMMEDIATE").map_err(|error| {
                error.during("a deferred constraint refused the changes").or_hint("Nothing was applied.")
            })?;
            fired.extend(names);
        }
    }
}
