//! Packs and unpacks bundles, and says why one is refused.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::error::{Code, Error, Result};
use crate::model::{Bundle, MAX_UNPACKED, Unfit};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// How every bundle starts in base64.
const START_AS_TEXT: &[u8] = b"U1lOQ1VOSV";

pub fn unpack(bytes: &[u8]) -> Result<Bundle> {
    Bundle::unpack(&decoded(bytes)?).map(|(bundle, _)| bundle).map_err(refusal)
}

/// A bundle's own bytes, decoded if it is given in base64. That is done here because PostgreSQL's `decode` refuses the
/// byte order mark that Windows puts before a text.
pub fn decoded(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    let text = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes).trim_ascii_start();
    if !text.starts_with(START_AS_TEXT) {
        return Ok(Cow::Borrowed(bytes));
    }
    let digits: Vec<_> = text.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
    BASE64_STANDARD
        .decode(digits)
        .map(Cow::Owned)
        .map_err(|_| malformed("Its base64 is cut short or damaged."))
}

pub fn malformed(why: &str) -> Error {
    refusal(Unfit::Malformed(why.to_owned()))
}

pub fn refusal(unfit: Unfit) -> Error {
    let again = "Nothing of it was used. Copy or export it again.";
    let damaged = |message: &str| Error::new(Code::InvalidBinaryRepresentation, message).hint(again);
    match unfit {
        Unfit::NoBundle => Error::invalid("this is not a bundle of syncunit")
            .hint("Pass the bytes themselves, or their base64 in ASCII or UTF-8."),
        Unfit::Format(format) => Error::unsupported(format!("the bundle has the unknown format {format}"))
            .hint("It may be from a newer syncunit. Upgrade this one."),
        Unfit::Size(has, should) if has < should => damaged("the bundle is cut short")
            .detail(format!("It has {has} bytes, and needs at least {should}.")),
        Unfit::Size(has, should) => {
            damaged("the bundle was altered").detail(format!("It has {has} bytes, and should have {should}."))
        }
        Unfit::Altered => damaged("the bundle was altered").detail("Its checksum does not match."),
        Unfit::Malformed(why) => damaged("the bundle is malformed").detail(why),
        Unfit::OutOfMemory => Error::new(Code::OutOfMemory, "out of memory")
            .detail("A bundle could not be packed or unpacked.")
            .hint("Export less at a time, or give the server more memory."),
        Unfit::TooLarge => {
            Error::new(Code::ProgramLimitExceeded, format!("the bundle holds over {} MB", MAX_UNPACKED >> 20))
                .hint("Export less at a time.")
        }
    }
}
