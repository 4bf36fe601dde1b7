//! Runs a `Conversion` on a value's text.

use super::parts;
use super::parts::TextPart;
use crate::error::{Code, Error, Result};
use crate::model::{Conversion, Scalar, Type};
use crate::session;
use crate::session::{Converter, Texts};

/// A `Conversion` that is ready to run.
pub enum Converting<'a> {
    Keep,
    Scalar(Box<dyn Converter>, &'a Scalar),
    /// Converts each element of an array. The `Converter` first spells the array as PostgreSQL prints it.
    Elements(Box<dyn Converter>, Box<Self>),
    Bounds(Box<Self>),
    Fields(&'a [String], Vec<Option<(usize, Self)>>),
}

/// The first thing that a conversion has dropped, worded as the end of a sentence.
pub type LostValue = Option<String>;

impl<'a> Converting<'a> {
    pub fn new(conversion: &'a Conversion) -> Result<Self> {
        Ok(match conversion {
            Conversion::Keep => Self::Keep,
            Conversion::Scalar(scalar) => Self::scalar(scalar)?,
            Conversion::Elements(element) => {
                let texts = session::converter((Type::TEXT_ARRAY, -1), &sql!("text[]"), None)?;
                Self::Elements(texts, Box::new(Self::new(element)?))
            }
            Conversion::Bounds(bound) => Self::Bounds(Box::new(Self::new(bound)?)),
            Conversion::Fields(fields) => {
                let fill = |field: &'a Option<(usize, Conversion)>| {
                    field.as_ref().map(|(position, field)| Ok((*position, Self::new(field)?))).transpose()
                };
                Self::Fields(&fields.names, fields.filled.iter().map(fill).collect::<Result<_>>()?)
            }
        })
    }

    pub fn scalar(scalar: &'a Scalar) -> Result<Self> {
        let (Scalar { from, cast, loses, .. }, never) = (scalar, sql!("false"));
        let cast = cast.as_ref().map(|cast| [cast, loses.as_ref().unwrap_or(&never)]);
        Ok(Self::Scalar(session::converter((from.oid, from.typmod), &from.bare, cast)?, scalar))
    }

    /// Names the texts that `first` is about to run on. This conversion then runs on its results.
    pub fn foresee_after(&self, first: &Self, texts: Texts) -> Result<()> {
        self.foresee(&|| {
            first.foresee(texts)?;
            let convert = |text: &Vec<u8>| session::subtransaction(|| first.run(text, &mut None));
            texts()?.iter().filter_map(|text| convert(text).map(Result::ok).transpose()).collect()
        })
    }

    /// Names the texts that `run` is about to get.
    fn foresee(&self, texts: Texts) -> Result<()> {
        let parts = |count| {
            Result::<_>::Ok(Vec::from_iter(
                texts()?.iter().filter_map(|text| Some(split(text, count).ok()?.1)),
            ))
        };
        match self {
            Self::Keep => Ok(()),
            Self::Scalar(converter, scalar) => converter.foresee(texts, &|cast| scalar.settings.during(cast)),
            Self::Elements(arrays, element) => {
                arrays.foresee(texts, &|cast| cast())?;
                element.foresee(&|| {
                    let mut elements = Vec::new();
                    for text in texts()? {
                        let Ok(array) = session::subtransaction(|| arrays.convert(&text, &|cast| cast()))?
                        else {
                            continue;
                        };
                        parts::map_elements(&array.text, |text| {
                            elements.push(text.to_vec());
                            Ok(Vec::new())
                        })?;
                    }
                    Ok(elements)
                })
            }
            Self::Bounds(bound) => bound.foresee(&|| Ok(parts(2)?.into_iter().flatten().flatten().collect())),
            Self::Fields(names, filled) => filled.iter().flatten().try_for_each(|(position, field)| {
                field.foresee(&|| {
                    Ok(parts(names.len())?.into_iter().filter_map(|mut row| row[*position].take()).collect())
                })
            }),
        }
    }

    /// Converts a text. A value that is refused is an `Err`, which a rollback must follow.
    pub fn run(&self, text: &[u8], loss: &mut LostValue) -> Result<Vec<u8>> {
        session::check_interrupts();
        match self {
            Self::Keep => Ok(text.to_vec()),
            Self::Scalar(converter, scalar) => {
                let converted = converter.convert(text, &|cast| scalar.settings.during(cast))?;
                if converted.has_lost || (scalar.verbatim && converted.text != text) {
                    loss.get_or_insert_with(|| {
                        format!("would be cut or rounded to {}", scalar.to.name.as_str())
                    });
                }
                Ok(converted.text)
            }
            Self::Elements(texts, element) => {
                parts::map_elements(&texts.convert(text, &|cast| cast())?.text, |text| {
                    element.run(text, loss)
                })
            }
            Self::Bounds(_) if text.trim_ascii().eq_ignore_ascii_case(b"empty") => Ok(text.to_vec()),
            Self::Bounds(bound) => {
                let (brackets, bounds) = split(text, 2)?;
                let convert = |part: &TextPart| part.as_ref().map(|text| bound.run(text, loss)).transpose();
                Ok(parts::join(brackets, &bounds.iter().map(convert).collect::<Result<Vec<_>>>()?))
            }
            Self::Fields(names, filled) => {
                let (brackets, mut theirs) = split(text, names.len())?;
                let fill = |field: &Option<(usize, Self)>| {
                    let Some((position, field)) = field else { return Ok(None) };
                    theirs[*position].take().map(|text| field.run(&text, loss)).transpose()
                };
                let ours = filled.iter().map(fill).collect::<Result<Vec<_>>>()?;
                if let Some(left) = theirs.iter().position(Option::is_some) {
                    loss.get_or_insert_with(|| {
                        format!("would lose its field \"{}\", which the type here lacks", names[left])
                    });
                }
                Ok(parts::join(brackets, &ours))
            }
        }
    }
}

/// Splits a text into its brackets and the `count` parts between them. The type's own input function checks the
/// brackets afterwards.
fn split(text: &[u8], count: usize) -> Result<([u8; 2], Vec<TextPart>)> {
    let text = text.trim_ascii();
    match (text, parts::split(text)) {
        (&[open, .., close], Some(parts)) if parts.len() == count => Ok(([open, close], parts)),
        _ => Err(Error::new(
            Code::InvalidTextRepresentation,
            format!("expected {count} values between brackets"),
        )),
    }
}
