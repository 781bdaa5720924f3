//! Each way of depending upward, in a crate of three modules.

use super::{Layering, Source, documented_order};
use std::path::Path;

const LAYERING: Layering =
    Layering { folder: "src", order: &["state", "gc", "jit"], seam: Some("seam"), root_files: &["lib.rs"] };

const CLEAN: &[(&str, &str)] = &[
    ("lib.rs", "pub use crate::jit::Cache;"),
    ("state/mod.rs", "use crate::seam::Cache; pub struct Vm { pub size: usize, pub cache: Option<Cache> } impl Vm {}"),
    ("seam/mod.rs", "//! Docs.\npub(crate) use crate::jit::{Cache, scan};"),
    ("jit/mod.rs", "use crate::{gc, state::Vm}; pub struct Cache; fn scan(vm: &Vm) { vm.cache.flush() }"),
];

fn faults_with(path: &str, text: &str) -> Vec<String> {
    let parse = |&(path, text): &(&str, &str)| Source::parse(Path::new(path), text).unwrap();
    LAYERING.faults(&CLEAN.iter().chain(&[(path, text)]).map(parse).collect::<Vec<_>>())
}

#[test]
fn what_keeps_the_order_passes() {
    for text in [
        "use crate::{seam, state::Vm}; fn f(vm: &Vm) -> usize { seam::scan(vm); vm.cache(); vm.size }",
        "// crate::jit\nconst TEXT: &str = \"crate::jit\";",
        "use super::jit; mod tests { use super::super::jit; }",
        "impl Drop for Vm {} struct Own<T>(T); impl<T: Fn() -> u8> Own<T> {} fn f() -> impl Sized {}",
    ] {
        assert_eq!(faults_with("gc/roots.rs", text), [""; 0], "{text}");
    }
}

#[test]
fn each_upward_dependency_is_found() {
    for (path, text, cause) in [
        ("gc/roots.rs", "use crate::jit::Cache;", "uses `crate::jit::Cache`"),
        ("gc/roots.rs", "use crate::{state::Vm, jit::{self}};", "uses `crate::jit::self`"),
        ("gc/roots.rs", "fn f() { assert!(crate::jit::is_on()) }", "uses `crate::jit::is_on`"),
        ("gc/roots.rs", "macro_rules! m { () => { $crate::jit::scan() } }", "uses `crate::jit::scan`"),
        ("gc/roots.rs", "use super::super::jit;", "uses `crate::jit`"),
        ("gc/mod.rs", "use super::jit;", "uses `crate::jit`"),
        ("gc/roots.rs", "use crate::Cache;", "uses `crate::Cache`"),
        ("gc/roots.rs", "use crate::*;", "uses `crate::*`"),
        ("gc/roots.rs", "fn f(vm: &Vm) { vm.cache.flush() }", "the field `cache`, which belongs to `jit`"),
        ("jit/hidden.rs", "/// Docs.\nimpl crate::state::Vm { fn compile(&self) {} }", "adds methods to `Vm`"),
        ("jit/hidden.rs", "use crate::state::Vm; impl<'a> Vm<'a> {}", "adds methods to `Vm`"),
        ("seam/more.rs", "pub fn logic() {}", "may only re-export"),
        ("seam/more.rs", "pub use crate::jit::*;", "may only re-export"),
        ("gc.rs", "", "in no module's folder"),
        ("other/mod.rs", "", "no place in the order"),
    ] {
        let faults = faults_with(path, text);
        assert!(matches!(&faults[..], [fault] if fault.contains(path) && fault.contains(cause)), "{text}: {faults:?}");
    }
}

#[test]
fn the_order_is_read_from_the_folders_own_table() {
    let page = "## `a/src`\n| Module |\n| `one` | `x` |\n| `two` | |\n## `b/src`\n| `three` | |\n";
    assert_eq!(documented_order(page, "a/src"), ["one", "two"]);
}
