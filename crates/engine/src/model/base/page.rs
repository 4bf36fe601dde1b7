//! The stored form of a base: pages of entries in the order of their keys. It knows nothing of PostgreSQL.
//!
//! An entry is a byte of flags, the digests of its key, and those of its cells. Each digest is stored as its difference
//! from the one in the entry before, in as few bytes as that needs. So serial keys and repeated values take one byte.
//!
//! A few changes to a page are stored as a *patch*, which is read as if it followed the page's bytes. Scattered updates
//! touch nearly every page, and would otherwise write the whole base anew.

use std::collections::BTreeMap;

use itertools::{EitherOrBoth, Itertools};

use super::{Cell, Entry, Layout, Was};
use crate::error::{Code, Error, Result};
use crate::session::Spool;

/// Three pages of this size fill a block of the table.
const PAGE_BYTES: usize = 2600;

/// The flags of an entry. With neither `IS_UNKNOWN` nor `IS_ROW`, the row was absent.
const IS_UNKNOWN: u8 = 1;
const IS_ROW: u8 = 2;
const IS_HERE: u8 = 4;
const IS_OPEN: u8 = 8;
/// With this flag, a byte before each cell says how many digests it has: none, one for both sides, or one for each.
const HAS_ODD_CELLS: u8 = 16;
/// With this flag, the differences start from zero again, so that two pages can be joined as they are.
const STARTS_ANEW: u8 = 32;
/// The entry belongs to a patch, and replaces an earlier one with its key.
const IS_PATCH: u8 = 64;
/// The patch takes the earlier entry away.
const IS_GONE: u8 = 128;

/// The entries that a patch has, by their keys. `None` takes an entry away.
pub type Patch = BTreeMap<Vec<i64>, Option<Entry>>;

/// A spool of `last, entries`, both `bytea`, in order. A page has the keys above those of the page before it, up to its
/// `last`.
pub type Pages = Spool;

/// A key as bytes that sort as its digests do.
pub fn key_bytes(key: &[i64]) -> Vec<u8> {
    key.iter().map(sorting_bytes).collect::<Vec<_>>().into_flattened()
}

/// How a key sorts against the `key_bytes` of another. It allocates nothing, since it is asked for each row.
pub fn key_order(key: &[i64], other: &[u8]) -> std::cmp::Ordering {
    key.iter().flat_map(sorting_bytes).cmp(other.iter().copied())
}

fn sorting_bytes(digest: &i64) -> [u8; 8] {
    (digest ^ i64::MIN).to_be_bytes()
}

/// Packs entries, and cuts them into pages.
pub struct PageWriter {
    /// The digests of the entry before: those of the key, and then those of the cells.
    earlier: Vec<i64>,
    key_width: usize,
    open: Vec<u8>,
    /// A full page, with its last key. It is held back in case the remaining entries are too few for a page of their
    /// own.
    full: Option<(Vec<u8>, Vec<u8>)>,
}

fn put(bytes: &mut Vec<u8>, earlier: &mut i64, digest: i64) {
    let difference = digest.wrapping_sub(std::mem::replace(earlier, digest));
    let mut rest = ((difference << 1) ^ (difference >> 63)) as u64;
    while rest >= 128 {
        bytes.push(rest as u8 | 128);
        rest >>= 7;
    }
    bytes.push(rest as u8);
}

fn take(bytes: &mut &[u8], earlier: &mut i64) -> Option<i64> {
    let mut folded = 0_u64;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first()?;
        folded |= u64::from(byte & 127) << shift;
        if byte < 128 {
            *earlier = earlier.wrapping_add((folded >> 1) as i64 ^ -((folded & 1) as i64));
            return Some(*earlier);
        }
    }
    None
}

impl PageWriter {
    pub fn new(layout: &Layout) -> Self {
        let key_width = layout.key_width();
        Self { earlier: vec![0; key_width + layout.columns.len()], key_width, open: Vec::new(), full: None }
    }

    /// Adds an entry. If that finishes a page, returns the page's `last` and its entries.
    pub fn add(&mut self, entry: &Entry) -> Option<(Vec<u8>, Vec<u8>)> {
        self.pack(entry, 0);
        if self.open.len() < PAGE_BYTES {
            return None;
        }
        let page = std::mem::replace(&mut self.open, Vec::with_capacity(2 * PAGE_BYTES));
        self.full.replace((key_bytes(&entry.key), page))
    }

    /// The pages that are left, of which the last one reaches up to `last`.
    pub fn finish(&mut self, last: &[u8]) -> Vec<(Vec<u8>, Vec<u8>)> {
        let mut pages = Vec::from_iter(self.full.take());
        let rest = std::mem::take(&mut self.open);
        match pages.last_mut() {
            Some(full) if rest.len() < PAGE_BYTES / 2 => {
                *full = (last.to_vec(), [&full.1[..], &rest].concat())
            }
            _ if rest.is_empty() => {}
            _ => pages.push((last.to_vec(), rest)),
        }
        pages
    }

    /// Packs the entries into one run of bytes, without cutting it into pages.
    pub fn packed<'a>(layout: &Layout, entries: impl IntoIterator<Item = &'a Entry>) -> Vec<u8> {
        let mut writer = Self::new(layout);
        writer.open.reserve(10 * writer.earlier.len());
        entries.into_iter().for_each(|entry| writer.pack(entry, 0));
        writer.open
    }

    /// The bytes of a patch for a page of this size. `None` if it is better to write the page anew.
    pub fn patch(layout: &Layout, patch: &Patch, page_bytes: usize) -> Option<Vec<u8>> {
        let mut writer = Self::new(layout);
        for (key, entry) in patch {
            match entry {
                Some(entry) => writer.pack(entry, IS_PATCH),
                None => {
                    let gone = Entry { key: key.clone(), was: Was::Absent, is_here: false, is_open: false };
                    writer.pack(&gone, IS_PATCH | IS_GONE);
                }
            }
        }
        (writer.open.len() * 4 <= page_bytes.min(PAGE_BYTES)).then_some(writer.open)
    }

    fn pack(&mut self, Entry { key, was, is_here, is_open }: &Entry, more_flags: u8) {
        let is_odd = was.cells().iter().any(|cell| cell.is_none_or(|cell| cell.here != cell.there));
        let flags = [
            (*was == Was::Unknown, IS_UNKNOWN),
            (matches!(was, Was::Row(_)), IS_ROW),
            (*is_here, IS_HERE),
            (*is_open, IS_OPEN),
            (is_odd, HAS_ODD_CELLS),
            (self.open.is_empty(), STARTS_ANEW),
        ];
        if self.open.is_empty() {
            self.earlier.fill(0);
        }
        let (bytes, (earlier_key, earlier_cells)) =
            (&mut self.open, self.earlier.split_at_mut(self.key_width));
        bytes.push(flags.iter().filter(|flag| flag.0).map(|flag| flag.1).sum::<u8>() | more_flags);
        earlier_key.iter_mut().zip(key).for_each(|(earlier, &digest)| put(bytes, earlier, digest));
        for (earlier, cell) in earlier_cells.iter_mut().zip(was.cells()) {
            let count = cell.map_or(0, |cell| 1 + usize::from(cell.here != cell.there));
            bytes.extend(is_odd.then_some(count as u8));
            for digest in cell.iter().flat_map(|cell| [cell.there, cell.here]).take(count) {
                put(bytes, earlier, digest);
            }
        }
    }
}

/// The entries of a page, with its patch applied.
pub fn decode_page(layout: &Layout, bytes: &[u8]) -> Result<Vec<Entry>> {
    decode_patched_page(layout, bytes).map(|(entries, _)| entries)
}

/// Like `decode_page`, and returns the patch too.
pub fn decode_patched_page(layout: &Layout, mut bytes: &[u8]) -> Result<(Vec<Entry>, Patch)> {
    let (mut earlier, mut entries) = (vec![0; layout.key_width() + layout.columns.len()], Vec::new());
    let mut entry = |bytes: &mut &[u8]| {
        let flags = *bytes.split_off_first()?;
        let has = |flag: u8| flags & flag != 0;
        if has(STARTS_ANEW) {
            earlier.fill(0);
        }
        let (earlier_key, earlier_cells) = earlier.split_at_mut(layout.key_width());
        earlier_key.iter_mut().try_for_each(|earlier| take(bytes, earlier).map(drop))?;
        let key = earlier_key.to_vec();
        let mut cell =
            |earlier: &mut i64| match if has(HAS_ODD_CELLS) { *bytes.split_off_first()? } else { 1 } {
                0 => Some(None),
                1 => take(bytes, earlier).map(Cell::of),
                _ => Some(Some(Cell { there: take(bytes, earlier)?, here: take(bytes, earlier)? })),
            };
        let was = match () {
            () if has(IS_ROW) => {
                let mut cells = Vec::with_capacity(earlier_cells.len());
                earlier_cells.iter_mut().try_for_each(|earlier| cell(earlier).map(|it| cells.push(it)))?;
                Was::Row(cells)
            }
            () if has(IS_UNKNOWN) => Was::Unknown,
            () => Was::Absent,
        };
        Some(Entry { key, was, is_here: has(IS_HERE), is_open: has(IS_OPEN) })
    };
    let mut patch = Patch::new();
    while let Some(&flags) = bytes.first() {
        let entry = entry(&mut bytes).ok_or_else(damaged)?;
        match flags & IS_PATCH {
            0 => entries.push(entry),
            _ => drop(patch.insert(entry.key.clone(), (flags & IS_GONE == 0).then_some(entry))),
        }
    }
    if !patch.is_empty() {
        let both = entries.into_iter().merge_join_by(&patch, |entry, (key, _)| entry.key.cmp(key));
        let latest = both.filter_map(|both| match both {
            EitherOrBoth::Left(entry) => Some(entry),
            EitherOrBoth::Both(_, (_, entry)) | EitherOrBoth::Right((_, entry)) => entry.clone(),
        });
        entries = latest.collect();
    }
    Ok((entries, patch))
}

fn damaged() -> Error {
    Error::new(Code::DataCorrupted, "a stored base is damaged").hint("Set it anew with syncunit_set_base.")
}

/// What applying a change does to its row's base.
pub struct BaseMove {
    pub key: Vec<i64>,
    pub from: Was,
    pub to: Was,
    /// Whether this side's row matches `to` once the change is applied. If not, the next compare has to look at the
    /// row.
    pub is_plain: bool,
}

impl BaseMove {
    /// Encodes the move as two entries in a page's format: `from`, and then `to`.
    pub fn into_bytes(self, layout: &Layout) -> Vec<u8> {
        let entry = |key, was| Entry { key, was, is_here: true, is_open: !self.is_plain };
        PageWriter::packed(layout, &[entry(self.key.clone(), self.from), entry(self.key, self.to)])
    }

    pub fn from_bytes(layout: &Layout, bytes: &[u8]) -> Result<Self> {
        let [from, to]: [Entry; 2] = decode_page(layout, bytes)?.try_into().map_err(|_| damaged())?;
        Ok(Self { key: to.key, from: from.was, to: to.was, is_plain: !to.is_open })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::base::layout::LayoutColumn;

    fn layout() -> Layout {
        let column = |id| LayoutColumn { id, name: String::new(), ty: String::new(), family: String::new() };
        Layout { columns: (0..2).map(column).collect(), key: vec![0], last_id: 1, awaited: Vec::new() }
    }

    fn entry() -> impl Strategy<Value = Entry> {
        let digest = || prop_oneof![-2..3_i64, any::<i64>(), Just(i64::MIN), Just(i64::MAX)];
        let cell = proptest::option::of((digest(), digest()).prop_map(|(there, here)| Cell { there, here }));
        let was = prop_oneof![
            Just(Was::Absent),
            Just(Was::Unknown),
            [cell.clone(), cell].prop_map(|it| Was::Row(it.into()))
        ];
        (digest(), was, any::<[bool; 2]>()).prop_map(|(key, was, [is_here, is_open])| Entry {
            key: vec![key],
            was,
            is_here,
            is_open,
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..ProptestConfig::default() })]

        #[test]
        fn pages_give_their_entries_back_and_none_is_tiny(entries in proptest::collection::vec(entry(), 0..600)) {
            let layout = layout();
            let mut writer = PageWriter::new(&layout);
            let mut pages: Vec<_> = entries.iter().filter_map(|entry| writer.add(entry)).collect();
            pages.extend(writer.finish(&[255]));
            prop_assert!(pages.len() < 2 || pages.iter().all(|page| page.1.len() >= PAGE_BYTES / 2));
            let read: Vec<_> = pages.iter().flat_map(|page| decode_page(&layout, &page.1).ok().unwrap()).collect();
            prop_assert_eq!(read, entries);
        }

        #[test]
        fn a_patch_replaces_adds_and_takes_away(
            entries in proptest::collection::vec(entry(), 0..30),
            changes in proptest::collection::vec((entry(), any::<bool>()), 0..8),
        ) {
            let mut expected: BTreeMap<_, _> = entries.into_iter().map(|entry| (entry.key.clone(), entry)).collect();
            let mut bytes = PageWriter::packed(&layout(), expected.values());
            let patch: Patch = changes.into_iter().map(|(entry, stays)| (entry.key.clone(), stays.then_some(entry))).collect();
            bytes.extend(PageWriter::patch(&layout(), &patch, PAGE_BYTES).unwrap());
            expected.retain(|key, _| !patch.contains_key(key));
            expected.extend(patch.values().flatten().map(|entry| (entry.key.clone(), entry.clone())));
            prop_assert_eq!(decode_patched_page(&layout(), &bytes).ok(), Some((expected.into_values().collect(), patch)));
        }

        #[test]
        fn keys_sort_as_their_bytes(a in any::<[i64; 2]>(), b in any::<[i64; 2]>()) {
            prop_assert_eq!(a.cmp(&b), key_bytes(&a).cmp(&key_bytes(&b)));
        }
    }
}
