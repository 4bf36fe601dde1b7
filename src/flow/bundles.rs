//! Packs and unpacks bundles, and says why one is refused.

use crate::error::{Code, Error, Result};
use crate::model::{Bundle, MAX_UNPACKED, Unfit};

pub fn pack(bundle: &Bundle) -> Result<Vec<u8>> {
    bundle.pack().map_err(refusal)
}

pub fn unpack(bytes: &[u8]) -> Result<Bundle> {
    Bundle::unpack(bytes).map_err(refusal)
}

pub fn malformed(why: &str) -> Error {
    refusal(Unfit::Malformed(why.to_owned()))
}

pub fn refusal(unfit: Unfit) -> Error {
    let again = "Nothing of it was used. Copy or export it again.";
    let damaged =
        |message: &str| Error::new(Code::ERRCODE_INVALID_BINARY_REPRESENTATION, message).hint(again);
    match unfit {
        Unfit::NoBundle => Error::invalid("this is not a bundle of syncunit")
            .hint("Pass the bytes themselves. If it travelled as text, decode that first."),
        Unfit::Format(format) => Error::unsupported(format!("the bundle has the unknown format {format}"))
            .hint("It may be from a newer syncunit. Upgrade this one."),
        Unfit::Size(has, should) if has < should => damaged("the bundle is cut short")
            .detail(format!("It has {has} bytes, and needs at least {should}.")),
        Unfit::Size(has, should) => {
            damaged("the bundle was altered").detail(format!("It has {has} bytes, and should have {should}."))
        }
        Unfit::Altered => damaged("the bundle was altered").detail("Its checksum does not match."),
        Unfit::Malformed(why) => damaged("the bundle is malformed").detail(why),
        Unfit::TooLarge => Error::new(
            Code::ERRCODE_PROGRAM_LIMIT_EXCEEDED,
            format!("the bundle holds over {} MB", MAX_UNPACKED >> 20),
        )
        .hint("Export less at a time."),
    }
}
