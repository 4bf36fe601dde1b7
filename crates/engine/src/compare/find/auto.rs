//! Chooses a table's method from what the source has, the table's size, the connection and earlier runs.

use super::checksum;
use super::finding::Wish;
use crate::error::{Code, Error, Result};
use crate::model::{Logged, Selection, Sketching, Source, TablePair};
use crate::session;
use crate::words::Method;

/// A table this small is merged, which takes one round trip.
const SMALL_BYTES: i64 = 256 * 1024;

/// Rows this wide are stored mostly out of line, and reading only their version column skips that part.
const WIDE_BYTES: i64 = 2048;

/// The rows that a sketch has room for, unless more are expected. A sketch of this size fits the processor's cache, and
/// a larger one slows every row down.
const USUAL_ROOM: i64 = 4096;

/// When more than one row in this many differs, fetching them by key takes longer than merging all. The first number is
/// for a fast connection, and the second for a slow one. An update counts as two rows.
pub const SKETCH_PART: [i64; 2] = [20, 2];
const CHECKSUM_PART: [i64; 2] = [400, 4];

pub struct Decision {
    pub method: Method,
    pub why: String,
    /// How many differing rows a sketch should have room for.
    pub room: usize,
}

pub fn choose(pair: &TablePair, selection: &Selection, wish: &Wish) -> Result<Decision> {
    let (table, source, size) = (pair.table(), &*pair.server, pair.size());
    let same_encoding = source.has_our_encoding();
    let choice = |method, why: &str, expected: i64| {
        Ok(Decision { method, why: why.to_owned(), room: USUAL_ROOM.max(expected * 3 / 2) as usize })
    };
    if wish.method == Method::Sketch {
        require_sketches(source)?;
    }
    let can_sketch = || {
        Ok::<_, Error>(same_encoding && session::is_extension() && source.sketching()? == Sketching::Ready)
    };
    let has_version = table.config.options.version_column.is_some();
    let is_small = size.bytes < SMALL_BYTES;
    let expected = || if is_small { Ok(0) } else { (wish.expected)() };
    let mut start = String::new();
    match wish.logged.filter(|_| matches!(wish.method, Method::Auto | Method::Log)) {
        Some(Logged::Gap(why)) => start = format!("{why}; "),
        Some(_) if pair.has_large_objects() => start = format!("{}; ", wish.log_words.lacks_large_objects),
        Some(_) => return choice(Method::Log, wish.log_words.is_used, 0),
        None if wish.method == Method::Log => start = format!("{}; ", wish.log_words.is_absent),
        None => {}
    }
    match wish.method {
        Method::Merge => return choice(Method::Merge, "asked for", 0),
        _ if table.is_history() => return choice(Method::Merge, wish.log_words.is_the_source, 0),
        _ if pair.is_staged => return choice(Method::Merge, "its mapping runs here", 0),
        _ if pair.is_converted_here() => return choice(Method::Merge, "its values are converted here", 0),
        _ if !matches!(selection, Selection::All) => {
            return choice(Method::Merge, "only some rows are compared", 0);
        }
        Method::Sketch if can_sketch()? => return choice(Method::Sketch, "asked for", expected()?),
        Method::Checksum if same_encoding => return choice(Method::Checksum, "asked for", 0),
        Method::Version if has_version => return choice(Method::Version, "asked for", 0),
        Method::Sketch | Method::Checksum if !same_encoding => start += "the source has another encoding; ",
        Method::Sketch => start += "the source has another version of syncunit; ",
        Method::Version => start += "it has no version column; ",
        Method::Checksum | Method::Auto | Method::Log => {}
    }
    let choice = |method, why: &str, expected| choice(method, &format!("{start}{why}"), expected);
    if is_small {
        return choice(Method::Merge, "the table is small here", 0);
    }
    // Statistics are rough, so only a gross difference in size counts.
    let gap = pair.source_size.map_or(0, |theirs| (theirs.rows - size.rows).abs() - size.rows / 2);
    let expected = expected()?.max(if table.is_filtered() { 0 } else { gap });

    let are_few = |part| are_few(expected, part, pair);
    // The version column misses a changed formula or dictionary entry, and a write to a large object.
    let may_trust = has_version
        && !pair.has_large_objects()
        && table.config.options.mappings.is_empty()
        && !wish.exact
        && wish.method == Method::Auto
        && are_few(SKETCH_PART)?;
    if may_trust && size.bytes / size.rows.max(1) >= WIDE_BYTES {
        return choice(Method::Version, "its rows are wide", 0);
    }
    if !pair.is_sharded && can_sketch()? && are_few(SKETCH_PART)? {
        return choice(Method::Sketch, "both sides have syncunit", expected);
    }
    let can_sum = same_encoding && are_few(CHECKSUM_PART)?;
    if can_sum && (may_trust || !checksum::is_quick(pair)) && source.is_slow()? {
        return choice(Method::Checksum, "the link is slow", 0);
    }
    match () {
        () if may_trust => choice(Method::Version, "it has a version column", 0),
        () if can_sum && checksum::is_quick(pair) => {
            choice(Method::Checksum, "its rows are quicker to sum than to send", 0)
        }
        () if can_sum => choice(Method::Merge, "its rows are quicker to send than to sum", 0),
        () if same_encoding => choice(Method::Merge, "many rows are expected to differ", 0),
        () => choice(Method::Merge, "no other method is possible", 0),
    }
}

/// Whether at most one row in `fast` differs, or one in `slow` if the connection is slow. The connection is only
/// measured when the answer depends on it.
pub fn are_few(differing: i64, [fast, slow]: [i64; 2], pair: &TablePair) -> Result<bool> {
    let rows = pair.size().rows;
    Ok(differing <= rows / fast || (differing <= rows / slow && pair.server.is_slow()?))
}

fn require_sketches(source: &dyn Source) -> Result<()> {
    if !session::is_extension() {
        return Err(Error::unsupported("the method sketch needs the extension on both sides")
            .hint("Use another method."));
    }
    let (code, detail, hint) = match source.sketching()? {
        Sketching::Ready | Sketching::OtherVersion => return Ok(()),
        Sketching::Missing => (
            Code::UndefinedObject,
            "The extension is not installed in that database.",
            "Run CREATE EXTENSION syncunit CASCADE there",
        ),
        Sketching::Denied => (
            Code::InsufficientPrivilege,
            "The role that reads it has no access to syncunit.",
            "Run syncunit_grant(role, 'read') there",
        ),
    };
    Err(Error::new(code, format!("{} cannot make a sketch", source.shown()))
        .detail(detail)
        .hint(format!("{hint}, or use another method.")))
}
