//! Rows that travel as one value. It knows nothing of PostgreSQL.
//!
//! A bundle is `SYNCUNIT`, the format in two bytes, the packed and the unpacked size in four each, a zstd frame of
//! JSON, and the XXH3-128 of all before it. Numbers have their high byte first.
//!
//! If it has large values, a frame for each *piece* of them follows the JSON's. They count in the packed size, and the
//! format says that they are there.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;
use zstd::zstd_safe;
use zstd::zstd_safe::{CCtx, DCtx};

use super::RelationName;

const MAGIC: &[u8] = b"SYNCUNIT";
const FORMAT: u16 = 1;
const FORMAT_WITH_PIECES: u16 = 0x100 | FORMAT;
pub const PIECE_BYTES: usize = 1 << 20;
const HEAD: usize = MAGIC.len() + 2 + 4 + 4;
const CHECKSUM: usize = 16;
pub const MAX_UNPACKED: usize = 256 << 20;
/// The zstd level. Above this level, zstd takes seconds for each 10 MB, and cannot be cancelled meanwhile.
const LEVEL: i32 = 6;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Bundle<Parcel = Unread> {
    Release(Release),
    Folder(Folder),
    /// What one node of a tree sends another.
    Parcel(Parcel),
}

/// Stands in for a parcel's content where the reader only wants a release.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Unread {}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    pub database: String,
    pub run: i64,
    pub entities: Vec<FrozenEntity>,
}

/// The rows of a folder. Unlike a release, it has all rows of each of its tables.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Folder {
    /// Its path from the set-up file, under which its base and its ids are remembered.
    pub name: String,
    /// The tables that have a file. No other is compared.
    pub tables: Vec<FrozenTable>,
}

impl Folder {
    /// How the name of every folder starts in messages, among a run's sources, and as the origin of a base.
    pub const PREFIX: &str = "folder ";

    pub fn shown(&self) -> String {
        format!("{}\"{}\"", Self::PREFIX, self.name)
    }

    pub fn table(&self, name: &RelationName) -> Option<&FrozenTable> {
        self.tables.iter().find(|table| table.table == *name)
    }
}

/// One entity of a release. Its keys are as `syncunit_compare` takes them. An instance without rows is to be deleted.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FrozenEntity {
    pub entity: String,
    pub chosen: String,
    /// The keys of the chosen instances, and of the instances that they require or reference.
    pub instances: String,
    pub tables: Vec<FrozenTable>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FrozenTable {
    pub table: RelationName,
    /// The exporter's options, which the importer's must equal. They are only ever compared.
    pub set_up: BTreeMap<String, Vec<String>>,
    pub columns: Vec<FrozenColumn>,
    /// Set for a table that is compared by its local id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ids: Option<FrozenIds>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FrozenIds {
    /// Identifies the exporter, to tell it from a clone that has replaced it.
    pub issuer: String,
    /// The exporter has handed out the ids above this one for its own source's rows.
    pub shared_up_to: Option<i64>,
}

/// One column's values. A bundle stores columns because similar values that lie together pack better than rows.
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
    /// The bundle has the wrong size: how many bytes it has, and how many it should have.
    Size(usize, usize),
    Altered,
    TooLarge,
    OutOfMemory,
    Malformed(String),
}

fn seal(packed: &[u8], unpacked: usize, pieces: &[u8]) -> Vec<u8> {
    let format = if pieces.is_empty() { FORMAT } else { FORMAT_WITH_PIECES };
    let sizes = [packed.len() + pieces.len(), unpacked].map(|size| (size as u32).to_be_bytes());
    let mut bytes =
        [MAGIC, &format.to_be_bytes(), &sizes[0], &sizes[1], packed, pieces, &[0; CHECKSUM]].concat();
    let (sealed, checksum) = bytes.split_last_chunk_mut().expect("it has room for one");
    *checksum = xxh3_128(sealed).to_be_bytes();
    bytes
}

fn zstd_error(code: usize) -> Unfit {
    match zstd_safe::get_error_name(code) {
        name if name.starts_with("Allocation error") => Unfit::OutOfMemory,
        name => Unfit::Malformed(name.to_owned()),
    }
}

/// Compresses the bytes into one zstd frame.
pub fn compress(bytes: &[u8]) -> Result<Vec<u8>, Unfit> {
    let mut frame = Vec::with_capacity(zstd_safe::compress_bound(bytes.len()));
    CCtx::try_create().ok_or(Unfit::OutOfMemory)?.compress(&mut frame, bytes, LEVEL).map_err(zstd_error)?;
    Ok(frame)
}

pub fn decompress(frame: &[u8], most_bytes: usize) -> Result<Vec<u8>, Unfit> {
    let mut bytes = Vec::with_capacity(most_bytes);
    DCtx::try_create().ok_or(Unfit::OutOfMemory)?.decompress(&mut bytes, frame).map_err(zstd_error)?;
    Ok(bytes)
}

/// The frames of a bundle, read where they lie. Each call takes the next.
#[derive(Clone, Copy)]
pub struct Frames<'a>(&'a [u8]);

impl<'a> Frames<'a> {
    pub fn take(&mut self) -> Result<&'a [u8], Unfit> {
        let size = zstd_safe::find_frame_compressed_size(self.0).map_err(zstd_error)?;
        Ok(self.0.split_off(..size).expect("zstd has found it whole"))
    }
}

impl<Parcel: Serialize + DeserializeOwned> Bundle<Parcel> {
    /// Packs the bundle into bytes. `pieces` has the frames of its large values.
    pub fn pack(&self, pieces: &[u8]) -> Result<Vec<u8>, Unfit> {
        let json = serde_json::to_vec(self).map_err(|error| Unfit::Malformed(error.to_string()))?;
        if json.len() > MAX_UNPACKED {
            return Err(Unfit::TooLarge);
        }
        Ok(seal(&compress(&json)?, json.len(), pieces))
    }

    /// Reads a bundle, and returns it with the frames of its pieces. The cheap checks come first, and no more is
    /// unpacked than the head has declared.
    pub fn unpack(bytes: &[u8]) -> Result<(Self, Frames<'_>), Unfit> {
        if !bytes.starts_with(&MAGIC[..MAGIC.len().min(bytes.len())]) {
            return Err(Unfit::NoBundle);
        }
        let head = bytes.get(..HEAD).ok_or(Unfit::Size(bytes.len(), HEAD + CHECKSUM))?;
        let number = |at: usize, size: usize| {
            head[MAGIC.len() + at..][..size].iter().fold(0, |all, &byte| all << 8 | usize::from(byte))
        };
        let (format, end, unpacked) = (number(0, 2) as u16, HEAD + number(2, 4), number(6, 4));
        match () {
            () if ![FORMAT, FORMAT_WITH_PIECES].contains(&format) => return Err(Unfit::Format(format)),
            () if bytes.len() != end + CHECKSUM => return Err(Unfit::Size(bytes.len(), end + CHECKSUM)),
            () if bytes[end..] != xxh3_128(&bytes[..end]).to_be_bytes() => return Err(Unfit::Altered),
            () if unpacked > MAX_UNPACKED => return Err(Unfit::TooLarge),
            () => {}
        }
        let mut frames = Frames(&bytes[HEAD..end]);
        let json = decompress(frames.take()?, unpacked)?;
        Ok((serde_json::from_slice(&json).map_err(|error| Unfit::Malformed(error.to_string()))?, frames))
    }
}

#[cfg(test)]
#[path = "bundle_tests.rs"]
mod tests;
