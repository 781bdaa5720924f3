//! What release 0.1 offered and stored, all of which must keep working. Add to these files, and change nothing in them.

mod devices;
mod images;
mod rust_api;

fn file(name: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/pack/released").join(name)
}
