//! `cargo xtask qemu` as a user meets it.

use super::runner::Test;

pub fn tests() -> Vec<Test> {
    Vec::new()
}
