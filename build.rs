//! Compiles `build/allocation_hook.rs`.
//!
//! Stable Rust aborts when an allocation fails, which in a backend restarts the whole server. An allocator must not
//! unwind, so the only sound way round that is the standard library's hook, which is not stable yet. It is unlocked
//! for that one small file, and the compiler holds everything else to stable Rust.

use std::env::var;
use std::process::Command;

const SOURCE: &str = "build/allocation_hook.rs";

fn main() {
    let [compiler, target, folder] =
        ["RUSTC", "TARGET", "OUT_DIR"].map(|name| var(name).expect("cargo sets it"));
    let compiled = Command::new(compiler)
        .env("RUSTC_BOOTSTRAP", "allocation_hook")
        .args([SOURCE, "--crate-name=allocation_hook", "--crate-type=rlib", "--edition=2024", "-O"])
        .args(["--target", &target, "--out-dir", &folder])
        .status();
    assert!(compiled.is_ok_and(|status| status.success()), "could not compile {SOURCE}");
    println!("cargo::rustc-link-search=crate={folder}");
    println!("cargo::rerun-if-changed={SOURCE}");
}
