//! How this server makes a source's value the destination's, starting from its text.
//!
//! The source does that itself where plain SQL can. This is for what it cannot do: matching fields by name, and
//! going on after a value that is refused.

mod converting;
mod parts;

pub use converting::Converting;

use super::Type;
use crate::session::expression::StoredSettings;
use crate::sql::Sql;

#[derive(Clone)]
pub enum Conversion {
    /// The text is the destination's already.
    Keep,
    Scalar(Box<Scalar>),
    /// Of each element of an array.
    Elements(Box<Self>),
    /// Of each bound of a range.
    Bounds(Box<Self>),
    Fields(CompositeFields),
}

#[derive(Clone)]
pub struct Scalar {
    /// The type that the text is read as, on this server.
    pub from: Type,
    pub to: Type,
    /// Over the value `t.v`. `None` if reading the text is all.
    pub cast: Option<Sql>,
    /// Whether the cast cuts or rounds `t.v`.
    pub loses: Option<Sql>,
    /// Both are worked out under these.
    pub settings: StoredSettings,
    /// The text must read back as it was, or it was cut or rounded on the way in.
    pub verbatim: bool,
}

#[derive(Clone)]
pub struct CompositeFields {
    /// The source's, in its order.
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
