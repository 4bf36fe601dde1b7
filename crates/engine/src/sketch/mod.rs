//! An invertible Bloom lookup table of rows. It knows nothing of PostgreSQL.
//!
//! A row is added to one cell in each of three parts. Equal rows cancel when two sketches are
//! subtracted, and what is left is peeled off, a cell that holds a single row at a time. A cell is the
//! sum of its rows' words: two of hash, some of key, and one of check bits and count. Sums, unlike
//! exclusive or, do not lose a row that comes twice.

const PARTS: usize = 3;

/// Starts a sketch's bytes, in the server's own byte order. It changes with anything that two servers
/// must do alike, the hashing of rows included.
const FORMAT: u64 = 0x7379_6e63_0001_0000 + usize::BITS as u64;
const HEADER: usize = 4;

/// A sketch larger than this is taken not to fit the cache.
const CACHED_WORDS: usize = 64 * 1024;

const HAS_KEY: u64 = 1 << 32;

const ODD: [u64; PARTS] = [0x9e37_79b9_7f4a_7c15, 0xc2b2_ae3d_27d4_eb4f, 0xd6e8_feb8_6659_fd93];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    /// The cells in each part.
    pub size: usize,
    /// With none, rows are known by their hash alone, and may come in any number of copies.
    pub key_words: usize,
}

#[derive(Clone)]
pub struct Sketch {
    shape: Shape,
    /// The cells in each part now, which is fewer once it is folded.
    size: usize,
    words: Vec<u64>,
}

/// A row that one side has more often than the other.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SketchEntry<'a> {
    pub hash: u64,
    /// Whether it was added more often than taken away.
    pub is_surplus: bool,
    /// Padded with zeros. `None` if it had no room.
    pub key: Option<&'a [u8]>,
}

/// A row on its way into a sketch.
#[derive(Clone, Copy, Default)]
pub struct Element {
    pub hash: u128,
    /// Padded with zeros.
    pub key: [u64; Shape::MAX_KEY_WORDS],
    pub has_key: bool,
}

impl Shape {
    pub const MAX_KEY_WORDS: usize = 10;
    const MAX_BYTES: usize = 24 << 20;

    fn width(self) -> usize {
        self.key_words.max(1) + 3
    }

    /// The size that decodes this many rows nearly always. A small sketch needs more slack.
    pub fn size_for(rows: usize) -> usize {
        rows * 45 / 100 + 24
    }

    /// The most rows that may still decode.
    pub fn capacity(self) -> usize {
        self.size * 245 / 100
    }

    /// For up to this many rows, as far as the memory for a sketch allows.
    pub fn new(rows: usize, key_words: usize) -> Self {
        let most = Self::MAX_BYTES / (8 * PARTS * Self { size: 0, key_words }.width());
        Self { size: Self::size_for(rows).min(most), key_words }
    }

    pub fn is_valid(self) -> bool {
        self.key_words <= Self::MAX_KEY_WORDS
            && (1..=Self::new(usize::MAX >> 8, self.key_words).size).contains(&self.size)
    }
}

/// Ties the key to the hash, so that a sum of several rows does not pass for one.
#[inline]
fn check(hash: u64, key: &[u64]) -> u64 {
    let mix = |state: u64, word: &u64| {
        let product = u128::from(state ^ word) * u128::from(ODD[0]);
        product as u64 ^ (product >> 64) as u64
    };
    key.iter().fold(hash, mix) << 33
}

impl Sketch {
    pub fn new(shape: Shape) -> Self {
        Self { shape, size: shape.size, words: vec![0; PARTS * shape.size * shape.width()] }
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    #[inline]
    fn starts(&self, hash: u64) -> [usize; PARTS] {
        std::array::from_fn(|part| {
            let cell = (((hash.wrapping_mul(ODD[part]) >> 32) * self.shape.size as u64) >> 32) as usize;
            (part * self.size + if cell < self.size { cell } else { cell % self.size }) * self.shape.width()
        })
    }

    /// Takes many rows at a time, so that their cells come from memory side by side.
    pub fn add(&mut self, rows: &[Element]) {
        if self.words.len() > CACHED_WORDS {
            let cells = rows.iter().flat_map(|row| self.starts(row.hash as u64));
            std::hint::black_box(
                cells.fold(0, |all, start| {
                    all ^ self.words[start] ^ self.words[start + self.shape.width() - 1]
                }),
            );
        }
        // With the width known, a cell is a few vector instructions.
        match self.shape.width() {
            4 => self.add_words::<4>(rows, 4),
            5 => self.add_words::<5>(rows, 5),
            width => self.add_words::<{ Shape::MAX_KEY_WORDS + 3 }>(rows, width),
        }
    }

    #[inline(always)]
    fn add_words<const ROOM: usize>(&mut self, rows: &[Element], width: usize) {
        for row in rows {
            let (mut words, first, last) = ([0; ROOM], row.hash as u64, width - 1);
            (words[0], words[1]) = (first, (row.hash >> 64) as u64);
            let has_key = row.has_key && self.shape.key_words > 0;
            match has_key {
                true => words[2..last].copy_from_slice(&row.key[..last - 2]),
                // Half of the hash, which a count of copies cannot overflow.
                false => words[2] = first >> 32,
            }
            words[last] = check(first, &words[2..last]) | if has_key { HAS_KEY } else { 0 } | 1;
            for start in self.starts(first) {
                add(&mut self.words[start..][..width], &words[..width], 1);
            }
        }
    }

    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// Adds the other's rows, or with a `sign` of -1 takes them away. False if it has another shape.
    #[must_use]
    pub fn combine(&mut self, other: &Self, sign: i64) -> bool {
        let fits = (self.shape, self.size) == (other.shape, other.size);
        if fits {
            add(&mut self.words, &other.words, sign);
        }
        fits
    }

    /// A sketch of the same rows in fewer cells, so that only as much travels as the difference needs.
    pub fn fold(&self, size: usize) -> Self {
        let (size, width) = (size.clamp(1, self.size), self.shape.width());
        let mut words = vec![0; PARTS * size * width];
        for (folded, part) in words.chunks_mut(size * width).zip(self.words.chunks(self.size * width)) {
            part.chunks(size * width).for_each(|cells| add(folded, cells, 1));
        }
        Self { shape: self.shape, size, words }
    }

    fn counts(&self) -> impl Iterator<Item = i64> {
        self.words.chunks(self.shape.width()).map(|cell| i64::from(cell[cell.len() - 1] as i32))
    }

    /// How many rows it holds. Of a difference: how many more the one side has.
    pub fn rows(&self) -> i64 {
        self.counts().take(self.size).sum()
    }

    /// About how many rows a difference holds, however overfull it is: the counts vary by that much.
    pub fn estimate(&self) -> usize {
        let mean = self.rows() as f64 / self.size as f64;
        let squares: f64 = self.counts().map(|count| (count as f64 - mean).powi(2)).sum();
        (squares / PARTS as f64 * self.size as f64 / (self.size as f64 - 1.0)) as usize
    }

    /// The hash of the row that a cell holds alone, in however many copies.
    fn single(&self, start: usize, row: &mut [u64]) -> Option<u64> {
        let (cell, last) = (&self.words[start..][..row.len()], row.len() - 1);
        let copies = i64::from(cell[last] as i32);
        row.fill(0);
        add(row, cell, copies.signum());
        match copies.unsigned_abs() {
            1 => {}
            copies @ 2.. if self.shape.key_words == 0 => {
                let high = row[2] / copies;
                (row[0], row[2]) = ((high << 32) | (row[0].wrapping_sub(row[2] << 32) / copies), high);
                let is_sum = (check(row[0], &row[2..last]) | 1).wrapping_mul(copies) == row[last];
                return (is_sum && self.starts(row[0]).contains(&start)).then_some(row[0]);
            }
            _ => return None,
        }
        (row[last] & !HAS_KEY == check(row[0], &row[2..last]) | 1 && self.starts(row[0]).contains(&start))
            .then_some(row[0])
    }

    /// Hands over each row of a difference. Only if nothing at all is left does it return true; otherwise
    /// what it handed over is worthless.
    pub fn decode<E>(mut self, mut found: impl FnMut(SketchEntry) -> Result<(), E>) -> Result<bool, E> {
        let width = self.shape.width();
        let (mut row, mut cell, mut due) = (vec![0; width], vec![0; width], Vec::new());
        // Each row empties a cell for good, so more rows than cells can only be a forgery.
        let mut allowance = PARTS * self.size;
        for first in (0..self.words.len()).step_by(width) {
            due.push(first);
            while let Some(start) = due.pop() {
                let Some(hash) = self.single(start, &mut row).filter(|_| allowance > 0) else { continue };
                allowance -= 1;
                let has_key = self.shape.key_words > 0 && row[width - 1] & HAS_KEY != 0;
                found(SketchEntry {
                    hash,
                    is_surplus: self.words[start + width - 1] as i32 > 0,
                    key: has_key.then(|| bytemuck::cast_slice(&row[2..width - 1])),
                })?;
                cell.copy_from_slice(&self.words[start..][..width]);
                for other in self.starts(hash) {
                    add(&mut self.words[other..][..width], &cell, -1);
                    due.extend((other < first).then_some(other));
                }
            }
        }
        Ok(self.words.iter().all(|&word| word == 0))
    }

    pub fn header(&self) -> [u64; HEADER] {
        [FORMAT, self.shape.size as u64, self.shape.key_words as u64, self.size as u64]
    }

    /// Reads the header and the words. `None` for anything that this build did not write.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (header, cells) = bytes.split_at_checked(8 * HEADER)?;
        let [format, size, key_words, folded]: [u64; HEADER] = bytemuck::pod_read_unaligned(header);
        let (shape, size) = (Shape { size: size as usize, key_words: key_words as usize }, folded as usize);
        let is_valid = format == FORMAT
            && shape.is_valid()
            && (1..=shape.size).contains(&size)
            && cells.len() == 8 * PARTS * size * shape.width();
        is_valid.then(|| Self { shape, size, words: bytemuck::pod_collect_to_vec(cells) })
    }
}

#[inline]
fn add(sums: &mut [u64], words: &[u64], times: i64) {
    sums.iter_mut()
        .zip(words)
        .for_each(|(sum, word)| *sum = sum.wrapping_add(word.wrapping_mul(times as u64)));
}

#[cfg(test)]
mod tests;
