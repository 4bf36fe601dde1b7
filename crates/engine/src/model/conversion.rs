//! How this server makes a source's value the destination's, starting from its text.
//!
//! The source converts values itself where plain SQL can. This module is for what plain SQL cannot do: matching fields
//! by name, and going on after a value that is refused.

mod converting;
mod parts;

pub use converting::Converting;

use super::Type;
use crate::session::expression::StoredSettings;
use crate::sql::Sql;

#[derive(Clone)]
pub enum Conversion {
    /// The text needs no conversion.
    Keep,
    Scalar(Box<Scalar>),
    /// Converts each element of an array.
    Elements(Box<Self>),
    /// Converts each bound of a range.
    Bounds(Box<Self>),
    Fields(CompositeFields),
}

#[derive(Clone)]
pub struct Scalar {
    /// The type that the text is read as, on this server.
    pub from: Type,
    pub to: Type,
    /// The cast, as an expression over the value `t.v`. `None` if reading the text is enough.
    pub cast: Option<Sql>,
    /// Whether the cast cuts or rounds `t.v`.
    pub loses: Option<Sql>,
    /// The settings under which `cast` and `loses` are evaluated.
    pub settings: StoredSettings,
    /// Whether the text must read back as it was. If it does not, it was cut or rounded on the way in.
    pub verbatim: bool,
}

#[derive(Clone)]
pub struct CompositeFields {
    /// The names of the source's fields, in the source's order.
    pub names: Vec<String>,
    /// For each field here: the position of the source's field that fills it, if it has one.
    pub filled: Vec<Option<(usize, Conversion)>>,
}

impl Scalar {
    /// Reads a text as this type.
    pub fn input(ty: &Type, verbatim: bool) -> Self {
        Self {
            from: ty.clone(),
            to: ty.clone(),
            cast: None,
            loses: None,
            settings: StoredSettings::default(),
            verbatim,
        }
    }
}
