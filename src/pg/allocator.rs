//! Makes a failed allocation an ERROR. Left alone, Rust aborts, and the postmaster then ends every session.
//!
//! Reporting an error takes memory too, both Rust's and PostgreSQL's, and a second failure on the way would be
//! fatal after all. So a backend holds a few blocks in reserve, and gives them back one by one as it needs room. They
//! are never written, and so take address space but no RAM.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use engine::error::{Code, Error, Result};

extern crate allocation_hook;

/// The size of a block in the reserve. A memory context that is short of memory still asks for blocks of up to 1 MB,
/// and so does `malloc`.
const BLOCK: usize = 5 << 18;

static RESERVE: [AtomicPtr<c_void>; 3] = [const { AtomicPtr::new(null_mut()) }; 3];

/// The panic payload of a failed allocation, with the number of bytes that were asked for.
pub(super) struct Refused(pub usize);

pub(super) fn install() {
    // If the reserve cannot be filled now, each call tries again.
    drop(refill());
    allocation_hook::set(|layout| {
        release();
        std::panic::resume_unwind(Box::new(Refused(layout.size())))
    });
}

pub(super) fn out_of_memory(bytes: usize) -> Error {
    Error::new(Code::OutOfMemory, "out of memory")
        .detail(format!("Failed on request of size {bytes} in syncunit."))
        .hint("Work on fewer entities or units at a time, or give the server more memory.")
}

/// Releases a block of the reserve if the error is a lack of memory. Catching an error copies it into the very context
/// that has just failed to grow.
///
/// # Safety
///
/// An error or another report is under way.
pub(super) unsafe fn make_room_for_error() {
    unsafe extern "C-unwind" {
        fn geterrcode() -> i32;
    }
    // SAFETY: guaranteed by the caller.
    if unsafe { geterrcode() } == Code::OutOfMemory as i32 {
        release();
    }
}

pub(super) fn refill() -> Result<()> {
    for block in RESERVE.iter().rev().filter(|block| block.load(Relaxed).is_null()) {
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: asks for new pages, wherever they fit.
        match unsafe { libc::mmap(null_mut(), BLOCK, access, kind, -1, 0) } {
            libc::MAP_FAILED => return Err(out_of_memory(BLOCK)),
            pages => block.store(pages, Relaxed),
        }
    }
    Ok(())
}

/// Gives one block back, and says whether there was one.
fn release() -> bool {
    let block = RESERVE.iter().map(|block| block.swap(null_mut(), Relaxed)).find(|pages| !pages.is_null());
    // SAFETY: the pages are a block's, and nothing points into them.
    block.is_some_and(|pages| unsafe { libc::munmap(pages, BLOCK) } == 0)
}

/// The system's allocator, which draws on the reserve while an error is on its way.
struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

#[inline(always)]
fn insist(allocate: impl Fn() -> *mut u8) -> *mut u8 {
    let is_failing = || RESERVE[0].load(Relaxed).is_null() || std::thread::panicking();
    loop {
        let memory = allocate();
        if !memory.is_null() || !is_failing() || !release() {
            return memory;
        }
    }
}

// SAFETY: each call is the system allocator's, repeated after a failure, which leaves everything as it was.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: guaranteed by the caller.
        insist(|| unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: guaranteed by the caller.
        insist(|| unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: guaranteed by the caller.
        insist(|| unsafe { System.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: guaranteed by the caller.
        unsafe { System.dealloc(memory, layout) }
    }
}
