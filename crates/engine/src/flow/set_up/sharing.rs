//! Lets several entities have one table: each its own rows, or each its own columns.

use itertools::Itertools;
use serde::Deserialize;

use crate::error::{Code, Error, Result};
use crate::model::{Config, EntityScope, Relation, to_text};
use crate::sql::Sql;

/// Reads the argument `scope`.
pub fn scope(config: &Config, main: &Relation, json: &str) -> Result<EntityScope> {
    #[derive(Deserialize)]
    struct ScopePart {
        name: String,
        value: Option<String>,
    }
    let invalid = |error: Error| {
        error
            .during(format!("invalid scope for table {}", main.shown))
            .or_hint("Pass an object with one value for each of some columns, such as {\"dealer_id\": 17}.")
    };
    let parts = sql!(
        "SELECT key AS name, CASE WHEN jsonb_typeof(value) NOT IN ('array', 'object') THEN value #>> '{}' END AS value
         FROM jsonb_each({json})", json = Sql::text(json));
    let mut scope = EntityScope::new();
    for ScopePart { name, value } in parts
        .rows()
        .map_err(|error| invalid(Error::invalid("It is not an object.").detail(&error.message)))?
    {
        let name = main.spelled(&[name])?.remove(0);
        let column = &main.columns[main.positions(std::slice::from_ref(&name))?[0]];
        let value =
            value.ok_or_else(|| invalid(Error::invalid(format!("\"{name}\" has no single value."))))?;
        if column.generated || scope.contains_key(&name) {
            return Err(invalid(Error::invalid(format!("\"{name}\" is generated, or given twice."))));
        }
        // If another entity's scope has an equal value, its spelling is used, so that scopes can be compared as text.
        let others = config.entities.iter().filter(|other| other.main_table == main.oid);
        let others = others.filter_map(|other| other.scope.get(&name)?.as_str()).unique();
        let spelled = sql!(
            "SELECT coalesce((SELECT min(other) FROM unnest({others}) other WHERE other::{bare} {equals} v{collate}), {text})
             FROM (SELECT {value}::{declared}::{ty}) v(v) WHERE v {equals} {value}::{bare}",
            others = Sql::texts(others), bare = column.ty.bare, equals = column.ty.equals, collate = column.collate,
            text = to_text(&sql!("v"), &column.ty), value = Sql::text(&value), declared = column.declared_type, ty = column.ty.name);
        let spelled = spelled.first_text().map_err(invalid)?.ok_or_else(|| {
            invalid(Error::invalid(format!(
                "\"{name}\" would be cut or rounded to {}.",
                column.ty.name.as_str()
            )))
        })?;
        let number = spelled.parse::<i64>().ok().filter(|_| column.ty.is_integer());
        scope.insert(name, number.map_or(spelled.into(), Into::into));
    }
    Ok(scope)
}

/// The columns of a unique index that holds the scope's columns, and that is only kept from being the key by allowing
/// NULL. Empty if there is none, or the table has a proper key with the scope.
pub fn nullable_key(main: &Relation, scope: &EntityScope) -> Result<Vec<String>> {
    if scope.is_empty() || main.keys.iter().any(|key| scope.keys().all(|name| key.contains(name))) {
        return Ok(Vec::new());
    }
    sql!(
        "SELECT unnest(names) FROM (
             SELECT array_agg(attname::text ORDER BY n) AS names
             FROM pg_index, unnest(indkey) WITH ORDINALITY u(number, n), pg_attribute
             WHERE indrelid = {table}::oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
               AND (attrelid, attnum) = (indrelid, number) AND n <= indnkeyatts
             GROUP BY indexrelid HAVING array_agg(attname::text) @> {scope} ORDER BY count(*), 1 LIMIT 1) i",
        table = main.oid, scope = Sql::texts(scope.keys())).column_of_texts()
}

/// Fails if two entities that may have the same rows both insert and delete them.
pub fn refuse_rivals(config: &Config, name: &str) -> Result<()> {
    let Some(entity) = config.entity(name) else { return Ok(()) };
    for table in config.tables.iter().filter(|table| table.entity == name && table.owns_rows()) {
        if let Some(rival) = config.rivals(entity, table.table_name).find(|rival| rival.owns_rows()) {
            let shown = &crate::catalog::describe_one(table.table_name)?.shown;
            let message = format!("table {shown} already belongs to entity \"{}\"", rival.entity);
            return Err(Error::new(Code::DuplicateObject, message)
                .detail(format!("Entity \"{name}\" would insert or delete the same rows."))
                .hint("Take it out of that entity first, give each its own rows with scope, or let one write only some columns with owns_rows => false."));
        }
    }
    Ok(())
}
