//! Packs the guest, and links the kernel.

use cilica_pack::{Install, Toolchain};
use std::{env, fs, path::Path};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=guest.cs\ncargo::rerun-if-changed=memory.ld");
    println!("cargo::rustc-link-arg=-T{}/memory.ld\ncargo::rustc-link-arg=-Timage.ld", env!("CARGO_MANIFEST_DIR"));
    let image = Toolchain::new(Install::Allowed).pack_library("guest.cs")?;
    fs::copy(image, Path::new(&env::var("OUT_DIR")?).join("guest.img"))?;
    Ok(())
}
