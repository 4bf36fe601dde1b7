//! The one way to build SQL. `sql!` takes fixed text, numbers and other `Sql`, but no `String`:
//! a name or value gets in through `Sql::name` or `Sql::text`, which quote it.

use std::any::Any;
use std::fmt::Write;
use std::rc::Rc;

#[derive(Clone, Debug, Default)]
pub struct Sql {
    text: String,
    /// The spools that the text names, kept alive for as long as it is.
    spools: Vec<Rc<dyn Any>>,
}

pub trait Fragment {
    fn add_to(&self, sql: &mut Sql);
}

/// Like `format!` with named arguments only: `sql!("TABLE {t} LIMIT {n}", t = table.name, n)`.
///
/// For a literal or an included file, a `{name}` without its argument, or an argument that is never used, does not
/// compile. Any other template is an expression that picks one, and may leave arguments unused.
#[macro_export]
macro_rules! sql {
    (@value $name:ident) => { $name };
    (@value $name:ident $value:expr) => { $value };
    (@fill $text:expr $(, $name:ident $(= $value:expr)?)*) => {
        $crate::sql::Sql::fill($text, &[$((stringify!($name), &$crate::sql!(@value $name $($value)?))),*])
    };
    (@checked $text:expr $(, $name:ident $(= $value:expr)?)*) => {
        $crate::sql!(@fill {
            const TEMPLATE: &str = $crate::template::checked($text, &[$(stringify!($name)),*]);
            TEMPLATE
        } $(, $name $(= $value)?)*)
    };
    (include_str!($file:literal) $(, $name:ident $(= $value:expr)?)* $(,)?) => {
        $crate::sql!(@checked include_str!($file) $(, $name $(= $value)?)*)
    };
    ($text:literal $(, $name:ident $(= $value:expr)?)* $(,)?) => {
        $crate::sql!(@checked $text $(, $name $(= $value)?)*)
    };
    ($text:expr $(, $name:ident $(= $value:expr)?)* $(,)?) => {
        $crate::sql!(@fill $text $(, $name $(= $value)?)*)
    };
}

/// The columns of a spool: `columns!(id: INT8, reason: TEXT)`. Each type is a constant of `seam::oids`.
#[macro_export]
macro_rules! columns {
    ($($name:ident: $ty:ident),* $(,)?) => {
        &[$((stringify!($name), $crate::seam::oids::$ty)),*]
    };
}

/// Declares a struct for a wide result, each field with the expression that fills it. `list` gives the query its SELECT
/// list and `read` takes a row of it, so that the two cannot get out of step.
macro_rules! selected {
    ($(#[$doc:meta])* struct $name:ident { $($field:ident: $ty:ty = $expression:expr,)* }) => {
        $(#[$doc])*
        struct $name { $($field: $ty),* }

        impl $name {
            fn list() -> $crate::sql::Sql {
                $crate::sql::Sql::list([
                    $(sql!("({value}){cast}", value = $expression, cast = <$ty as $crate::seam::FromField>::CAST)),*
                ])
            }

            fn read(row: &$crate::seam::Row) -> $crate::error::Result<Self> {
                let mut columns = 0..;
                Ok(Self { $($field: row.field(columns.next().unwrap_or_default())?),* })
            }
        }
    };
}

impl Sql {
    /// Replaces each `{name}` of the template. Other braces stay as they are.
    pub fn fill(template: &'static str, values: &[(&str, &dyn Fragment)]) -> Self {
        let mut sql = Self::default();
        let mut pieces = template.split('{');
        sql.text.extend(pieces.next());
        for piece in pieces {
            let filled = piece.split_once('}').and_then(|(name, rest)| {
                values.iter().find(|value| value.0 == name).map(|value| (value.1, rest))
            });
            match filled {
                Some((value, rest)) => {
                    value.add_to(&mut sql);
                    sql.text.push_str(rest);
                }
                None => sql.text.extend(["{", piece]),
            }
        }
        sql
    }

    /// A quoted identifier.
    pub fn name(name: &str) -> Self {
        Self::from_server(format!("\"{}\"", name.replace('"', "\"\"")))
    }

    pub fn qualified(schema: &str, name: &str) -> Self {
        sql!("{schema}.{name}", schema = Self::name(schema), name = Self::name(name))
    }

    /// A string literal that reads the same under any `standard_conforming_strings`.
    pub fn text(value: &str) -> Self {
        let prefix = if value.contains('\\') { "E" } else { "" };
        Self::from_server(format!("{prefix}'{}'", value.replace('\\', "\\\\").replace('\'', "''")))
    }

    /// An array, from its text.
    pub fn text_array(value: &str) -> Self {
        Self::from_server(format!("{}::text[]", Self::text(value).as_str()))
    }

    /// A function's body, in dollar quotes that it does not hold.
    pub fn body(code: &Self) -> Self {
        let tag = (0..)
            .map(|n| format!("${}$", "_".repeat(n)))
            .find(|tag| !code.text.contains(tag))
            .unwrap_or_default();
        Self::from_server(format!("{tag}\n{}\n{tag}", code.text.trim()))
    }

    pub fn json(value: &impl serde::Serialize) -> Self {
        sql!("{json}::jsonb", json = Self::text(&serde_json::json!(value).to_string()))
    }

    pub fn texts<T: AsRef<str>>(values: impl IntoIterator<Item = T>) -> Self {
        let values = Self::list(values.into_iter().map(|value| Self::text(value.as_ref())));
        sql!("ARRAY[{values}]::text[]", values)
    }

    pub fn ints<T: Into<i64>>(values: impl IntoIterator<Item = T>) -> Self {
        sql!("'{{values}}'::int8[]", values = Self::join(",", values.into_iter().map(T::into)))
    }

    /// Text that PostgreSQL itself wrote as SQL: a deparsed expression, a type or a literal.
    pub fn from_server(text: String) -> Self {
        Self { text, spools: Vec::new() }
    }

    pub fn spool(name: String, spool: Rc<dyn Any>) -> Self {
        Self { text: name, spools: vec![spool] }
    }

    pub fn join<T: Fragment>(separator: &'static str, parts: impl IntoIterator<Item = T>) -> Self {
        let mut sql = Self::default();
        for (i, part) in parts.into_iter().enumerate() {
            if i > 0 {
                sql.text.push_str(separator);
            }
            part.add_to(&mut sql);
        }
        sql
    }

    pub fn list<T: Fragment>(parts: impl IntoIterator<Item = T>) -> Self {
        Self::join(", ", parts)
    }

    /// Each part with a comma before it, to continue a list.
    pub fn more<T: Fragment>(parts: impl IntoIterator<Item = T>) -> Self {
        Self::join("", parts.into_iter().map(|part| sql!(", {part}", part)))
    }

    pub fn all<T: Fragment>(conditions: impl IntoIterator<Item = T>) -> Self {
        Self::logic(" AND ", conditions, "true")
    }

    pub fn any<T: Fragment>(conditions: impl IntoIterator<Item = T>) -> Self {
        Self::logic(" OR ", conditions, "false")
    }

    fn logic<T: Fragment>(
        word: &'static str,
        conditions: impl IntoIterator<Item = T>,
        empty: &'static str,
    ) -> Self {
        let all = Self::join(word, conditions.into_iter().map(|part| sql!("({part})", part)));
        if all.text.is_empty() { sql!(empty) } else { sql!("({all})", all) }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn spools(&self) -> &[Rc<dyn Any>] {
        &self.spools
    }
}

impl PartialEq for Sql {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

/// Catalog queries return ready fragments, which PostgreSQL has quoted.
impl<'de> serde::Deserialize<'de> for Sql {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::from_server)
    }
}

impl Fragment for Sql {
    fn add_to(&self, sql: &mut Sql) {
        sql.text.push_str(&self.text);
        sql.spools.extend(self.spools.iter().cloned());
    }
}

impl Fragment for &'static str {
    fn add_to(&self, sql: &mut Sql) {
        sql.text.push_str(self);
    }
}

impl<T: Fragment> Fragment for &T {
    fn add_to(&self, sql: &mut Sql) {
        (**self).add_to(sql);
    }
}

impl<T: Fragment> Fragment for Option<T> {
    fn add_to(&self, sql: &mut Sql) {
        match self {
            Some(value) => value.add_to(sql),
            None => sql.text.push_str("NULL"),
        }
    }
}

macro_rules! plain_fragments {
    ($($plain:ty),*) => {$(
        impl Fragment for $plain {
            fn add_to(&self, sql: &mut Sql) {
                write!(sql.text, "{self}").expect("a String takes any text");
            }
        }
    )*};
}
plain_fragments!(bool, i32, i64, u32, usize);

/// The text of an array with these elements.
pub fn array_text<'a>(elements: impl Iterator<Item = Option<&'a str>>) -> String {
    let mut text = String::from("{");
    for element in elements {
        text += if text.len() > 1 { "," } else { "" };
        match element {
            Some(element) if element.contains(['\\', '"']) => {
                text.extend(["\"", &element.replace('\\', "\\\\").replace('"', "\\\""), "\""])
            }
            Some(element) => text.extend(["\"", element, "\""]),
            None => text += "NULL",
        }
    }
    text + "}"
}

#[cfg(test)]
mod tests {
    use super::Sql;

    #[test]
    fn names_and_values_stay_text() {
        let query = sql!("SELECT {a}, {b}", a = Sql::name("x\"{b}"), b = Sql::text("it's \\"));
        assert_eq!(query.as_str(), r#"SELECT "x""{b}", E'it''s \\'"#);
    }

    #[test]
    fn other_braces_stay() {
        assert_eq!(Sql::ints([1, 2]).as_str(), "'{1,2}'::int8[]");
        assert_eq!(sql!("'{}' {n}", n = 1).as_str(), "'{}' 1");
    }
}
