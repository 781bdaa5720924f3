//! Names the configurations that depend on the target, the features and the profile.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(compiled_code)");
    // Threaded code needs the optimizer to turn its handlers' last calls into jumps.
    println!("cargo::rustc-check-cfg=cfg(sibling_calls)");
    if std::env::var("OPT_LEVEL").is_ok_and(|level| level == "2" || level == "3") {
        println!("cargo::rustc-cfg=sibling_calls");
    }
    let is_aarch64 = std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "aarch64");
    if is_aarch64 && cfg!(feature = "machine-code") {
        println!("cargo::rustc-cfg=compiled_code");
    }
}
