//! Names the configurations that depend on both the target and the features.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(compiled_code)");
    let is_aarch64 = std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "aarch64");
    if is_aarch64 && cfg!(feature = "machine-code") {
        println!("cargo::rustc-cfg=compiled_code");
    }
}
