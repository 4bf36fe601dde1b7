//! A memory context with a Rust owner.

use pgrx::pg_sys;

/// A memory context that lives until it is dropped, also past the rollback of a subtransaction.
pub(super) struct Memory(pg_sys::MemoryContext);

impl Memory {
    pub fn new() -> Self {
        // SAFETY: our functions run inside a transaction.
        Self(unsafe {
            pg_sys::AllocSetContextCreateInternal(
                pg_sys::TopTransactionContext,
                c"syncunit".as_ptr(),
                0,
                1024,
                pg_sys::ALLOCSET_DEFAULT_MAXSIZE as usize,
            )
        })
    }

    /// Runs `work` with its allocations made here.
    pub fn within<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Restore(pg_sys::MemoryContext);
        impl Drop for Restore {
            fn drop(&mut self) {
                // SAFETY: the earlier context outlives this scope.
                unsafe { pg_sys::CurrentMemoryContext = self.0 }
            }
        }
        // SAFETY: the context is alive, and the earlier one is restored on every path.
        let _restore = Restore(unsafe { pg_sys::MemoryContextSwitchTo(self.0) });
        work()
    }

    /// Allocates `bytes` in the context that was last made within this one, and frees them.
    pub fn free_a_block_below(&self, bytes: usize) {
        // SAFETY: a child lives no longer than this context, and nothing else sees the allocation.
        unsafe {
            let child = (*self.0).firstchild;
            if !child.is_null() {
                pg_sys::pfree(pg_sys::MemoryContextAlloc(child, bytes));
            }
        }
    }

    /// Like `within`, and frees everything afterwards.
    #[inline]
    pub fn briefly<T>(&self, work: impl FnOnce() -> T) -> T {
        let result = self.within(work);
        // SAFETY: callers let no pointer into the context leave `work`.
        unsafe {
            if !(*self.0).isReset {
                pg_sys::MemoryContextReset(self.0);
            }
        }
        result
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: the context is ours and not current; deleting it cannot fail.
        unsafe { pg_sys::MemoryContextDelete(self.0) }
    }
}
