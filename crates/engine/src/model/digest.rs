//! A short form of a value, to tell later whether it has changed.

use serde::Serialize;

pub fn digest(value: &impl Serialize) -> u64 {
    xxhash_rust::xxh3::xxh3_64(serde_json::json!(value).to_string().as_bytes())
}
