//! Narrows a repair down to the rows worth asking about. It knows nothing of PostgreSQL.

use xxhash_rust::xxh3::xxh3_64_with_seed;

const ROWS_IN_ONE: usize = 32;
const MOST: usize = 1 << 16;

/// How a repair divides rows into buckets. Each repair divides them differently, so that two differences cannot cancel
/// out twice.
#[derive(Clone, Copy)]
pub struct Buckets {
    pub epoch: i64,
    pub count: usize,
}

impl Buckets {
    pub fn for_rows(epoch: i64, rows: usize) -> Self {
        Self { epoch, count: (rows / ROWS_IN_ONE).clamp(1, MOST) }
    }

    pub fn is_sound(self) -> bool {
        (1..=MOST).contains(&self.count)
    }

    pub fn of(self, key: &str) -> usize {
        (xxh3_64_with_seed(key.as_bytes(), self.epoch as u64) % self.count as u64) as usize
    }

    pub fn add(self, sums: &mut [u32], key: &str, digest: i64) {
        sums[self.of(key)] ^= xxh3_64_with_seed(key.as_bytes(), (self.epoch ^ digest) as u64) as u32;
    }
}
