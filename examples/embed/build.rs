//! Packs the guest, with the .NET SDK.

use cilica_pack::{Install, Toolchain};
use std::{env, fs, path::Path};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=guest.cs");
    let image = Toolchain::new(Install::Allowed).pack_library("guest.cs")?;
    fs::copy(image, Path::new(&env::var("OUT_DIR")?).join("guest.img"))?;
    Ok(())
}
