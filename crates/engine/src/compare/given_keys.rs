//! Reads the `keys` that a user gives.

use super::instances::Instances;
use crate::error::{Error, Result};
use crate::model::{Table, numbered};
use crate::session::Spool;
use crate::sql::Sql;
use crate::words::meant;

impl Instances {
    /// Parses the JSON argument `keys` into a spool of `u1, u2, ...`, which are the columns of the main table's shown
    /// key.
    pub fn parse(main: &Table, json: &str) -> Result<Spool> {
        let names = main.names(main.shown_key());
        if names.is_empty() {
            return Err(Error::invalid(format!("table {} has no key to pick instances by", main.shown()))
                .hint("Leave out keys, or declare a key with syncunit_set_table."));
        }
        let example =
            names.iter().map(|name| format!("{}: ...", serde_json::Value::from(*name))).collect::<Vec<_>>();
        let hint = format!("Pass an array of objects such as [{{{}}}].", example.join(", "));
        let message = format!("invalid keys for entity \"{}\"", main.config.entity);
        // One object stands for an array of one.
        let array = sql!("jsonb_path_query_array({json}::jsonb, '$[*]')", json = Sql::text(json));
        let typed = sql!(
            "SELECT DISTINCT jsonb_object_keys(k) FROM jsonb_array_elements({array}) k WHERE jsonb_typeof(k) = 'object'",
            array
        );
        let mut spellings = serde_json::Map::new();
        for typed in typed.column_of_texts()? {
            let name = meant(&typed, names.iter().copied()).map_err(|miss| {
                Error::invalid(&message)
                    .detail(format!("\"{typed}\" is not a column of the key of table {}.", main.shown()))
                    .hint(miss.hint(|| hint.clone()))
            })?;
            spellings.insert(typed, name.into());
        }
        // An object that has a column in two spellings stays as it is, and is refused below.
        let array = sql!(
            "(SELECT jsonb_agg(coalesce(CASE jsonb_typeof(k) WHEN 'object' THEN (
                  SELECT jsonb_object_agg(name, value) FROM (SELECT {spellings}::jsonb ->> key AS name, value FROM jsonb_each(k)) e
                  HAVING count(*) = count(DISTINCT name)) END, k))
              FROM jsonb_array_elements({array}) k)",
            spellings = Sql::text(&serde_json::Value::from(spellings).to_string()), array);
        // The caller need not give the scope's columns. They are added to each key.
        let scope = main.scope.iter().map(|(column, value)| {
            sql!("{name}, {value}", name = Sql::text(&main.columns()[*column].name), value)
        });
        let array = sql!(
            "(SELECT jsonb_agg(CASE jsonb_typeof(k) WHEN 'object' THEN {scope} || k ELSE k END) FROM jsonb_array_elements({array}) k)",
            scope = sql!("jsonb_object(ARRAY[{scope}]::text[])", scope = Sql::list(scope)),
            array
        );
        let misfit = sql!(
            "SELECT left(k::text, 200) FROM jsonb_array_elements({array}) k
             WHERE CASE jsonb_typeof(k) WHEN 'object' THEN NOT k ?& {names} OR k - {names} <> '{}' ELSE true END LIMIT 1",
            array,
            names = Sql::texts(&names)
        );
        if let Some(misfit) = misfit.first_text()? {
            return Err(Error::invalid(message)
                .detail(format!("{misfit} is not a key of table {}.", main.shown()))
                .hint(hint));
        }
        let columns = main.shown_key().iter().map(|&column| &main.columns()[column]);
        let typed = columns.map(|c| {
            sql!("{name} {ty}{collate}", name = Sql::name(&c.name), ty = c.ty.bare, collate = c.collate)
        });
        sql!(
            "SELECT * FROM (SELECT * FROM jsonb_to_recordset({array}) k({typed})) k({names})",
            array,
            typed = Sql::list(typed),
            names = Sql::list(numbered("", "u", names.len()))
        )
        .to_spool()
        .map_err(|error| error.during(message).or_hint(hint))
    }
}
