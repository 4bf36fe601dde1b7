//! Both ends of the two calls by which a destination reads a source's files.
//!
//! Paths are percent-encoded, since a database's encoding may lack their letters. A chunk has `BUFFER` bytes of a file,
//! after one that says whether they are packed. The two ends may be of different
//! versions, so another size or form takes new functions.

use std::borrow::Cow;
use std::cell::RefCell;
use std::io::{Read, Seek, SeekFrom};

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use zstd::bulk::Compressor;

use super::root::{BUFFER, Root};
use crate::error::{Code, Error, Result};
use crate::features::files::model::AtPath;
use crate::model::Source;
use crate::session::each_batch;
use crate::sql::Sql;

const RAW: u8 = 0;
const PACKED: u8 = 1;
/// A chunk is packed if a sample of this many bytes from its middle shrinks by a tenth.
const SAMPLE: usize = 4096;

thread_local! {
    static PACKER: RefCell<Compressor<'static>> = RefCell::new(Compressor::new(1).expect("that level exists"));
}

fn pack(bytes: &[u8]) -> std::io::Result<Vec<u8>> {
    PACKER.with_borrow_mut(|packer| packer.compress(bytes))
}

fn encoded<'a>(paths: impl Iterator<Item = &'a str>) -> Sql {
    const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');
    Sql::texts(paths.map(|path| utf8_percent_encode(path, ESCAPED).to_string()))
}

fn decoded(path: &str) -> Cow<'_, str> {
    percent_decode_str(path).decode_utf8_lossy()
}

pub fn stats_here(root: &str, paths: &[String], with_hashes: bool) -> Result<Vec<AtPath>> {
    let root = Root::open(root)?;
    let stat = |path: &String| {
        crate::session::check_interrupts();
        if with_hashes { root.hashed(&decoded(path), None) } else { root.stat(&decoded(path)) }
    };
    paths.iter().map(stat).collect()
}

/// The chunk of a file that begins at `start`, or `None` if there is no such file.
pub fn chunk(root: &str, path: &str, start: u64) -> Result<Option<Vec<u8>>> {
    let root = Root::open(root)?;
    let Ok((mut file, _)) = root.file(&decoded(path))? else { return Ok(None) };
    let mut read = || {
        // Most of this room is never touched. Once malloc has seen so large a block, it keeps its heap between two
        // chunks, and does not give it back each time.
        let mut chunk = Vec::with_capacity(32 * BUFFER);
        chunk.push(RAW);
        file.seek(SeekFrom::Start(start))?;
        file.by_ref().take(BUFFER as u64).read_to_end(&mut chunk)?;
        let (bytes, size) = (&chunk[1..], SAMPLE.min(chunk.len() - 1));
        let sample = &bytes[(bytes.len() - size) / 2..][..size];
        if pack(sample)?.len() * 10 > size * 9 {
            return Ok(chunk);
        }
        Ok([&[PACKED][..], &pack(bytes)?].concat())
    };
    read().map(Some).map_err(|error| root.failed("read", path, &error))
}

fn unreadable(source: &dyn Source, error: Error) -> Error {
    let hint = match error.is_of_class(&["3F", "42", "58"]) {
        true => {
            "It needs the extension, syncunit_grant(role, 'source') for the role that reads it, and the root within syncunit.file_roots."
        }
        false => "Nothing was changed. Try again when the cause has gone.",
    };
    error.during(format!("could not read the files of {}", source.shown())).or_hint(hint)
}

pub fn stats(source: &dyn Source, root: &str, paths: &[&str], with_hashes: bool) -> Result<Vec<AtPath>> {
    let (root, list) = (Sql::text(root), encoded(paths.iter().copied()));
    let query =
        sql!("SELECT syncunit.file_stats({root}, {list}, {with_hashes})::text", root, list, with_hashes);
    let found: Vec<_> = source.json(&query).map_err(|error| unreadable(source, error))?.parse()?;
    if found.len() == paths.len() { Ok(found) } else { Err(Error::internal("the source has left files out")) }
}

/// Reads the bytes `start..end` of each path, and calls `each` with the path's place in the list. A file that has gone
/// just brings fewer bytes.
pub fn fetch(
    source: &dyn Source,
    root: &str,
    files: &[(&str, i64, i64)],
    mut each: impl FnMut(usize, &[u8]) -> Result<()>,
) -> Result<()> {
    let query = sql!(
        "SELECT n - 1, syncunit.file_chunk({root}, path, generate_series(start, stop - 1, {step}))
         FROM unnest({paths}, {starts}, {ends}) WITH ORDINALITY f(path, start, stop, n)",
        root = Sql::text(root),
        paths = encoded(files.iter().map(|file| file.0)),
        starts = Sql::ints(files.iter().map(|file| file.1)),
        ends = Sql::ints(files.iter().map(|file| file.2)),
        step = BUFFER
    );
    let damaged = || Error::new(Code::ProtocolViolation, "A chunk is damaged.");
    let mut failure = None;
    // A fetch is lost whole when the connection breaks, so a connection that breaks often needs small fetches to get
    // on.
    const FIRST_CHUNKS: usize = 8;
    let read = source.read_on(None, FIRST_CHUNKS, query).and_then(|rows| {
        each_batch(rows, |batch| {
            for row in (0..batch.len()).map(|row| batch.row(row)) {
                let place = row.field(0).and_then(|bytes| bytes.try_into().ok()).map(u64::from_be_bytes);
                let place = place
                    .map(|place| place as usize)
                    .filter(|&place| place < files.len())
                    .ok_or_else(damaged)?;
                let taken = match row.field(1).and_then(<[u8]>::split_first) {
                    None => Ok(()),
                    Some((&RAW, bytes)) => each(place, bytes),
                    Some((_, packed)) => {
                        each(place, &zstd::bulk::decompress(packed, BUFFER).map_err(|_| damaged())?)
                    }
                };
                taken.inspect_err(|error| failure = Some(error.clone()))?;
            }
            Ok(())
        })
    });
    read.map_err(|error| failure.unwrap_or_else(|| unreadable(source, error)))
}
