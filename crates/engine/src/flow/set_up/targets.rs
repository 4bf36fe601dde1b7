//! Gives a table the columns and the constraints that its kind of target needs.

use crate::error::{Error, Result};
use crate::flow::combinations::no_target;
use crate::model::sync_column;
use crate::seam::TableOid;
use crate::sql::Sql;
use crate::words::{Target, Word};
use crate::{catalog, session};

/// Alters the table for its target. The columns of an earlier target stay.
pub fn reshape(oid: TableOid, target: Target) -> Result<()> {
    let table = catalog::describe_one(oid)?;
    let (name, types) = (table.name.sql(), table.types());
    let (mut changes, mut statements) = (Vec::new(), Vec::new());
    for &(column, ty) in target.columns() {
        match types.get(column) {
            None => changes.push(sql!("ADD {column} {ty}", column, ty)),
            Some(found) if found == ty => {}
            Some(found) => {
                return Err(no_target(
                    &table,
                    target,
                    &format!("Its column \"{column}\" is {found}, and must be {ty}."),
                )
                .hint("Rename that column."));
            }
        }
    }
    let is_keyed = table.keys.iter().any(|key| *key == [sync_column::SEQ]);
    if target == Target::History && !is_keyed {
        if sql!("TABLE {name}", name).exists()? {
            return Err(no_target(&table, target, "It has rows.")
                .hint("Start with an empty table. The first run appends the source's rows."));
        }
        // A history can have none of these constraints: a key comes again with each change, and the row for a gap has
        // no values.
        let constraints = sql!(
            "SELECT conname::text FROM pg_constraint WHERE conrelid = {oid}::oid AND contype IN ('p', 'u', 'x', 'f', 'c')",
            oid
        );
        changes.extend(
            constraints
                .column_of_texts()?
                .iter()
                .map(|name| sql!("DROP CONSTRAINT {name}", name = Sql::name(name))),
        );
        let indexes = sql!(
            "SELECT indexrelid::regclass::text FROM pg_index WHERE indrelid = {oid}::oid AND indisunique
             AND NOT EXISTS (SELECT FROM pg_constraint WHERE (conrelid, conindid) = (indrelid, indexrelid))",
            oid
        );
        statements.extend(
            indexes
                .column_of_texts()?
                .into_iter()
                .map(|index| sql!("DROP INDEX {index}", index = Sql::from_server(index))),
        );
        for column in table.columns.iter().filter(|column| column.not_null) {
            let column = Sql::name(&column.name);
            changes.extend(
                ["IDENTITY IF EXISTS", "NOT NULL"]
                    .map(|what| sql!("ALTER {column} DROP {what}", column, what)),
            );
        }
        changes.push(sql!("ADD PRIMARY KEY ({seq})", seq = sync_column::SEQ));
        let message =
            format!("table {} has lost its constraints, and has the key {}", table.shown, sync_column::SEQ);
        session::notice(Error::notice(message));
    }
    statements.extend(changes.iter().map(|change| sql!("ALTER TABLE {name} {change}", name, change)));
    let keeps_change_times = sql!(
        "SELECT FROM pg_trigger WHERE tgrelid = {oid}::oid AND tgname = '{trigger}'",
        oid,
        trigger = sync_column::TRIGGER
    )
    .exists()?;
    let stamping: &[_] = match (target == Target::Condensed, keeps_change_times) {
        (true, false) => {
            allow_stamping()?;
            statements.push(sql!("CREATE INDEX ON {name} ({txid})", name, txid = sync_column::TXID));
            let all = &[
                "CREATE TRIGGER {trigger} BEFORE INSERT OR UPDATE OR DELETE ON {name} FOR EACH ROW EXECUTE FUNCTION syncunit.stamp()",
                "ALTER TABLE {name} ENABLE ALWAYS TRIGGER {trigger}",
                "ALTER TRIGGER {trigger} ON {name} DEPENDS ON EXTENSION syncunit",
            ];
            if session::is_extension() { all } else { &all[..2] }
        }
        (false, true)
            if sql!("SELECT FROM {name} t WHERE NOT {is_live}", name, is_live = Target::is_live())
                .exists()? =>
        {
            return Err(no_target(&table, target, "It holds marks of deletes.")
                .hint("Disable its trigger syncunit_stamp, and delete the rows whose sync_op is 'delete'."));
        }
        (false, true) => {
            // The column must go, since readers know a condensed table by its columns.
            statements.push(sql!("ALTER TABLE {name} DROP IF EXISTS {txid}", name, txid = sync_column::TXID));
            &["DROP TRIGGER {trigger} ON {name}"]
        }
        _ => &[],
    };
    statements.extend(stamping.iter().map(|statement| sql!(statement, name, trigger = sync_column::TRIGGER)));
    session::with_settings(&[(c"client_min_messages", c"warning")], || {
        statements.iter().try_for_each(Sql::run)
    })
    .map_err(|error| {
        error
            .during(format!("could not make table {} a {} target", table.shown, target.word()))
            .or_hint("The entity's owner must own the table.")
    })
}

/// Lets the owner execute the stamping function, since the owner sets the trigger itself. A dump of version 0.1.0
/// restores grants that lack that right.
fn allow_stamping() -> Result<()> {
    if sql!("SELECT WHERE has_function_privilege('syncunit.stamp()', 'EXECUTE')").exists()? {
        return Ok(());
    }
    let owner = Sql::from_server(sql!("SELECT quote_ident(current_user)").first_text()?.unwrap_or_default());
    session::as_keeper(|| sql!("GRANT EXECUTE ON FUNCTION syncunit.stamp() TO {owner}", owner).run())
}
