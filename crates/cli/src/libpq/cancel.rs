//! Cancels what the command's connections are running, from another thread.

use std::sync::{Arc, Mutex, Weak};

struct Key(*mut pq_sys::PGcancel);

// SAFETY: libpq made the key for use from any thread, and only reads it.
unsafe impl Send for Key {}
// SAFETY: `PQcancel` only reads the key.
unsafe impl Sync for Key {}

static KEYS: Mutex<Vec<Weak<Key>>> = Mutex::new(Vec::new());

/// Keeps a connection among those that `cancel_all` reaches.
pub struct Registration {
    _key: Arc<Key>,
}

impl Registration {
    /// # Safety
    /// The connection is alive, or null.
    pub unsafe fn of(connection: *mut pq_sys::PGconn) -> Self {
        // SAFETY: guaranteed by the caller.
        let key = Arc::new(Key(unsafe { pq_sys::PQgetCancel(connection) }));
        let mut keys = KEYS.lock().expect("no thread panics with the keys");
        keys.retain(|key| key.strong_count() > 0);
        keys.push(Arc::downgrade(&key));
        Self { _key: key }
    }
}

pub fn cancel_all() {
    let keys =
        Vec::from_iter(KEYS.lock().expect("no thread panics with the keys").iter().filter_map(Weak::upgrade));
    for key in keys {
        let mut message = [0; 256];
        // SAFETY: the key is alive or null, and the buffer has that length.
        unsafe { pq_sys::PQcancel(key.0, message.as_mut_ptr(), message.len() as i32) };
    }
}

impl Drop for Key {
    fn drop(&mut self) {
        // SAFETY: the key is ours, or null.
        unsafe { pq_sys::PQfreeCancel(self.0) }
    }
}
