//! A call's arguments, as a JSON object has them.

use engine::api::Arguments;
use engine::catalog::find_table;
use engine::error::{Error, Result};
use engine::seam::{RoleOid, TableOid};
use engine::sql::Sql;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::functions::Function;

pub struct JsonArguments {
    pub values: Map<String, Value>,
    /// The one argument of type `bytea`, which JSON has as hexadecimal text.
    bytes: Option<Vec<u8>>,
}

impl JsonArguments {
    pub fn new(values: Value) -> Result<Self> {
        let Value::Object(mut values) = values else {
            return Err(Error::invalid("the arguments are no JSON object")
                .hint(r#"Write them as {"name": "value"}."#));
        };
        values.retain(|_, value| !value.is_null());
        let bytes = values
            .get("bundle")
            .and_then(Value::as_str)
            .map(|text| hex::decode(text.trim_start_matches("\\x")));
        let bytes = bytes.transpose().map_err(|_| Error::invalid("the bundle is not hexadecimal"))?;
        Ok(Self { values, bytes })
    }

    fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let read = |value| {
            T::deserialize(value)
                .map_err(|error| Error::invalid(format!("invalid value for {name}: {error}")))
        };
        self.values.get(name).map(read).transpose()
    }

    /// The arguments as SQL passes them to the extension's function.
    pub fn in_sql(&self, function: &Function) -> Sql {
        let text = |value: &Value| value.as_str().map_or_else(|| Sql::text(&value.to_string()), Sql::text);
        let given =
            function.arguments.iter().filter_map(|&(name, ty)| Some((name, ty, self.values.get(name)?)));
        Sql::list(given.map(|(name, ty, value)| {
            let value = match value {
                Value::Array(all) if ty.ends_with("[]") => {
                    sql!("ARRAY[{all}]", all = Sql::list(all.iter().map(text)))
                }
                _ => text(value),
            };
            sql!("{name} => {value}::{ty}", name = Sql::name(name), value, ty)
        }))
    }
}

impl Arguments for JsonArguments {
    fn text(&self, name: &str) -> Result<Option<String>> {
        match self.values.get(name) {
            Some(Value::Object(_)) => self.literal(name),
            _ => self.get(name),
        }
    }

    fn literal(&self, name: &str) -> Result<Option<String>> {
        Ok(self.values.get(name).map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
    }

    fn bytes(&self, _name: &str) -> Result<Option<&[u8]>> {
        Ok(self.bytes.as_deref())
    }

    fn boolean(&self, name: &str) -> Result<Option<bool>> {
        self.get(name)
    }

    fn int(&self, name: &str) -> Result<Option<i32>> {
        self.get(name)
    }

    fn bigint(&self, name: &str) -> Result<Option<i64>> {
        self.get(name)
    }

    fn table(&self, name: &str) -> Result<Option<TableOid>> {
        self.text(name)?.as_deref().map(find_table).transpose()
    }

    /// Only a tree's functions take a role.
    fn role(&self, _name: &str) -> Result<Option<RoleOid>> {
        Ok(None)
    }

    fn tables(&self, name: &str) -> Result<Option<Vec<TableOid>>> {
        self.texts(name)?.map(|names| names.iter().map(|name| find_table(name)).collect()).transpose()
    }

    fn ids(&self, name: &str) -> Result<Option<Vec<i64>>> {
        self.get(name)
    }

    fn texts(&self, name: &str) -> Result<Option<Vec<String>>> {
        self.get(name)
    }
}
