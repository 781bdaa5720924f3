fn main() {
    if std::env::var_os("CARGO_FEATURE_LINK").is_some() {
        // As the kernel does.
        println!("cargo::rustc-link-arg-bins=--icf=all");
    }
    if std::env::var_os("CARGO_FEATURE_DEFMT").is_some() {
        println!("cargo::rustc-link-arg-bins=-Tdefmt.x");
    }
}
