//! Walks pages of a base in the order of their keys, and rewrites or patches those in which an entry changes.

use std::iter::Peekable;
use std::vec::IntoIter;

use crate::error::Result;
use crate::model::{
    Census, Entry, Layout, PageWriter, Pages, Patch, decode_patched_page, key_bytes, key_order,
};
use crate::session::{Spool, SpoolReader, Value};

/// Past this many changes to a page, they are not even collected for a patch.
const MOST_IN_A_PATCH: usize = 32;

/// What an `Editor` has made of the pages.
pub struct Rewritten {
    /// The `last` key of each page that is replaced or patched.
    pub gone: Spool,
    pub pages: Pages,
    /// The new patch of each page that is patched. It replaces that page's earlier patch.
    pub patches: Pages,
    /// How the numbers of entries have changed.
    pub growth: Census,
}

impl Rewritten {
    fn add_page(&self, (last, entries): (Vec<u8>, Vec<u8>)) -> Result<()> {
        self.pages.push(&[Value::Bytes(&last), Value::Bytes(&entries)])
    }

    /// Returns all pages after the edit, in no order. `before` must be all pages from before the edit.
    pub fn over(&self, before: &Pages) -> Result<Pages> {
        let query = sql!(
            "SELECT * FROM {before} p WHERE NOT EXISTS (SELECT FROM {gone} g WHERE g.last = p.last) UNION ALL TABLE {new}
             UNION ALL SELECT last, p.entries || q.entries FROM {before} p JOIN {patches} q USING (last)",
            patches = self.patches,
            before,
            gone = self.gone,
            new = self.pages
        );
        if before.is_empty() { Ok(self.pages.clone()) } else { query.join_spools() }
    }
}

/// Tells, for an entry that the caller has not updated, whether its row is gone from both sides.
type IsGone<'a> = Option<&'a dyn Fn(&[i64]) -> bool>;

pub struct Editor<'a> {
    layout: &'a Layout,
    pages: SpoolReader,
    is_gone: IsGone<'a>,
    /// The `last` key of the open page. It is empty until the first page is opened.
    last: Vec<u8>,
    entries: Peekable<IntoIter<Entry>>,
    is_changed: bool,
    /// All changes to the open page since it was written, and its size. `None` once they are too many for a patch.
    patch: Option<(Patch, usize)>,
    /// The open page's entries so far. They are packed only once it is clear that the page is written anew, which few are.
    kept: Vec<Entry>,
    writer: PageWriter,
    /// The `last` of the page that takes all keys above the others.
    end: Vec<u8>,
    done: Rewritten,
}

impl<'a> Editor<'a> {
    /// `pages` must include the page of each key that will be passed to `update`.
    pub fn new(layout: &'a Layout, pages: &Pages, is_gone: IsGone<'a>) -> Result<Self> {
        Ok(Self {
            layout,
            pages: pages.reader(),
            is_gone,
            last: Vec::new(),
            entries: Vec::new().into_iter().peekable(),
            is_changed: false,
            patch: None,
            kept: Vec::new(),
            writer: PageWriter::new(layout),
            end: vec![u8::MAX; 8 * layout.key_width() + 1],
            done: Rewritten {
                gone: Spool::of(columns!(last: BYTEA))?,
                pages: pages.empty_copy(),
                patches: pages.empty_copy(),
                growth: Census::default(),
            },
        })
    }

    /// Closes the page at hand, and opens the next one that matters on the way to this key.
    fn turn_page(&mut self, key: &[u8]) -> Result<()> {
        self.close_page()?;
        while self.is_gone.is_none() && self.pages.row().is_some_and(|page| page.bytes(0) < Some(key)) {
            self.pages.advance();
        }
        let (last, bytes): (&[u8], &[u8]) =
            self.pages.row().map_or(Ok((&self.end[..], &[][..])), |page| page.read())?;
        let (entries, patch) = decode_patched_page(self.layout, bytes)?;
        self.patch = Some((patch, bytes.len()));
        (self.last, self.entries, self.is_changed) = (last.to_vec(), entries.into_iter().peekable(), false);
        if self.pages.row().is_some() {
            self.pages.advance();
        }
        Ok(())
    }

    fn close_page(&mut self) -> Result<()> {
        self.pass(None)?;
        if !self.is_changed {
            self.kept.clear();
            return Ok(());
        }
        self.done.gone.push(&[Value::Bytes(&self.last)])?;
        let patch = self.patch.take().filter(|_| !self.kept.is_empty());
        match patch.and_then(|(patch, page_bytes)| PageWriter::patch(self.layout, &patch, page_bytes)) {
            Some(patch) => {
                self.kept.clear();
                self.done.patches.push(&[Value::Bytes(&self.last), Value::Bytes(&patch)])
            }
            None => {
                self.pack_kept()?;
                self.writer.finish(&self.last).into_iter().try_for_each(|page| self.done.add_page(page))
            }
        }
    }

    fn note(&mut self, key: &[i64], old: Option<&Entry>, new: Option<&Entry>) {
        old.inspect(|old| self.done.growth.add(old, -1));
        new.inspect(|new| self.done.growth.add(new, 1));
        self.is_changed = true;
        self.patch.take_if(|(patch, _)| patch.len() >= MOST_IN_A_PATCH);
        self.patch.iter_mut().for_each(|(patch, _)| drop(patch.insert(key.to_vec(), new.cloned())));
    }

    fn keep(&mut self, entry: Entry) -> Result<()> {
        self.kept.push(entry);
        if self.patch.is_none() { self.pack_kept() } else { Ok(()) }
    }

    fn pack_kept(&mut self) -> Result<()> {
        let mut full_pages = self.kept.drain(..).filter_map(|entry| self.writer.add(&entry));
        full_pages.try_for_each(|page| self.done.add_page(page))
    }

    /// Passes the open page's entries below `key`, or all of them for `None`. Entries whose row is gone are dropped,
    /// and the others are kept.
    fn pass(&mut self, key: Option<&[i64]>) -> Result<()> {
        while let Some(entry) = self.entries.next_if(|entry| key.is_none_or(|key| *entry.key < *key)) {
            if self.is_gone.is_some_and(|is_gone| is_gone(&entry.key)) {
                self.note(&entry.key, Some(&entry), None);
            } else {
                self.keep(entry)?;
            }
        }
        Ok(())
    }

    /// Replaces the key's entry with what `change` makes of it. Each key must be above the one before.
    pub fn update(
        &mut self,
        key: &[i64],
        change: impl FnOnce(Option<&Entry>) -> Result<Option<Entry>>,
    ) -> Result<()> {
        while self.last != self.end && key_order(key, &self.last).is_gt() {
            self.turn_page(&key_bytes(key))?;
        }
        self.pass(Some(key))?;
        let old = self.entries.next_if(|entry| entry.key == key);
        let new = change(old.as_ref())?;
        if old != new {
            self.note(key, old.as_ref(), new.as_ref());
        }
        new.map_or(Ok(()), |new| self.keep(new))
    }

    pub fn finish(mut self) -> Result<Rewritten> {
        while self.is_gone.is_some() && self.pages.row().is_some() {
            self.turn_page(&[])?;
        }
        self.close_page().map(|()| self.done)
    }
}
