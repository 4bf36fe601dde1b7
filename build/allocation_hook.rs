//! The one function that syncunit needs beyond stable Rust. `build.rs` compiles it.
#![feature(alloc_error_hook)]

/// `hook` is called in place of the abort after a failed allocation, and may unwind.
pub fn set(hook: fn(std::alloc::Layout)) {
    std::alloc::set_alloc_error_hook(hook);
}
