//! Links the kernel at the address where its board loads it.

use std::env;

fn main() {
    let ram = if env::var_os("CARGO_FEATURE_PI4").is_some() { 0 } else { 0x4000_0000 };
    let folder = env::var("CARGO_MANIFEST_DIR").expect("Cargo sets this");
    println!("cargo::rerun-if-changed=kernel.ld");
    println!("cargo::rustc-link-arg-bins=--defsym=RAM_START={ram}");
    println!("cargo::rustc-link-arg-bins=-T{folder}/kernel.ld");
    println!("cargo::rustc-link-arg-bins=-Tdefmt.x");
    // Generic code is compiled once for each crate and unit that uses it.
    println!("cargo::rustc-link-arg-bins=--icf=all");
}
