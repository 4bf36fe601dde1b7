//! Rows that travel as one value. It knows nothing of PostgreSQL.
//!
//! A bundle is `SYNCUNIT`, the format in two bytes, the packed and the unpacked size in four each, a zstd frame of
//! JSON, and the XXH3-128 of all before it. Numbers have their high byte first.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::{Parcel, RelationName};

const MAGIC: &[u8] = b"SYNCUNIT";
const FORMAT: u16 = 1;
const HEAD: usize = MAGIC.len() + 2 + 4 + 4;
const CHECKSUM: usize = 16;
pub const MAX_UNPACKED: usize = 256 << 20;
/// Above it, zstd takes seconds for each 10 MB, in which no cancel is heard.
const LEVEL: i32 = 6;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Bundle {
    Release(Release),
    Parcel(Parcel),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    pub database: String,
    pub run: i64,
    pub entities: Vec<FrozenEntity>,
}

/// Keys are as `syncunit_compare` takes them. An instance without rows is one to delete.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FrozenEntity {
    pub entity: String,
    pub chosen: String,
    /// Those, and the ones that they require or reference.
    pub instances: String,
    pub tables: Vec<FrozenTable>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FrozenTable {
    pub table: RelationName,
    /// The options that the importer's must equal. They are only ever compared.
    pub set_up: BTreeMap<String, Vec<String>>,
    pub columns: Vec<FrozenColumn>,
}

/// Like values that lie together pack better than rows.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FrozenColumn {
    pub name: String,
    pub ty: String,
    /// The text of an array of texts.
    pub values: String,
}

#[derive(Debug, PartialEq)]
pub enum Unfit {
    NoBundle,
    Format(u16),
    /// With how many bytes it has, and should have.
    Size(usize, usize),
    Altered,
    TooLarge,
    Malformed(String),
}

fn seal(packed: &[u8], unpacked: usize) -> Vec<u8> {
    let sizes = [packed.len(), unpacked].map(|size| (size as u32).to_be_bytes());
    let mut bytes = [MAGIC, &FORMAT.to_be_bytes(), &sizes[0], &sizes[1], packed].concat();
    bytes.extend(xxh3_128(&bytes).to_be_bytes());
    bytes
}

impl Bundle {
    pub fn pack(&self) -> Result<Vec<u8>, Unfit> {
        let json = serde_json::to_vec(self).map_err(|error| Unfit::Malformed(error.to_string()))?;
        if json.len() > MAX_UNPACKED {
            return Err(Unfit::TooLarge);
        }
        let packed =
            zstd::bulk::compress(&json, LEVEL).map_err(|error| Unfit::Malformed(error.to_string()))?;
        Ok(seal(&packed, json.len()))
    }

    /// The cheap checks come first, and it never unpacks more than the head has declared.
    pub fn unpack(bytes: &[u8]) -> Result<Self, Unfit> {
        if !bytes.starts_with(&MAGIC[..MAGIC.len().min(bytes.len())]) {
            return Err(Unfit::NoBundle);
        }
        let head = bytes.get(..HEAD).ok_or(Unfit::Size(bytes.len(), HEAD + CHECKSUM))?;
        let number = |at: usize, size: usize| {
            head[MAGIC.len() + at..][..size].iter().fold(0, |all, &byte| all << 8 | usize::from(byte))
        };
        let (format, end, unpacked) = (number(0, 2) as u16, HEAD + number(2, 4), number(6, 4));
        match () {
            () if format != FORMAT => return Err(Unfit::Format(format)),
            () if bytes.len() != end + CHECKSUM => return Err(Unfit::Size(bytes.len(), end + CHECKSUM)),
            () if bytes[end..] != xxh3_128(&bytes[..end]).to_be_bytes() => return Err(Unfit::Altered),
            () if unpacked > MAX_UNPACKED => return Err(Unfit::TooLarge),
            () => {}
        }
        let json = zstd::bulk::decompress(&bytes[HEAD..end], unpacked)
            .map_err(|error| Unfit::Malformed(error.to_string()))?;
        serde_json::from_slice(&json).map_err(|error| Unfit::Malformed(error.to_string()))
    }
}

#[cfg(test)]
#[path = "bundle_tests.rs"]
mod tests;
