//! Lowering, tested on compiled programs and on the class library itself.

mod damage;
mod invalid;
mod library;
mod snapshots;

use cilica_base::Permanent;
use cilica_lower::{Code, lower, verify};
use cilica_metadata::image::Image;
use cilica_metadata::{MethodDef, RowId};
use cilica_pack::{Install, Toolchain};
use cilica_types::{Context, Loaded, Method, Module, Universe};
use std::path::Path;

/// The image of a library whose source lies beside these tests.
fn image_of(source: &str) -> Vec<u8> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/lowering").join(source);
    let image = Toolchain::new(Install::Allowed).pack_library(source).unwrap_or_else(|error| panic!("{error}"));
    std::fs::read(image).unwrap()
}

fn load(image: Vec<u8>) -> &'static Universe {
    Universe::new(Permanent::leaked(), Image::parse(image.leak()).unwrap(), 0).unwrap()
}

fn main_module(universe: &'static Universe) -> Module {
    universe.module(universe.image.main()).unwrap()
}

fn method_at(module: Module, row: MethodDef) -> Loaded<Method> {
    module.resolve_method(row.token(), Context::EMPTY)
}

/// Lowers a method, and requires that it and its filters pass the verifier.
fn lower_checked(method: Method) -> Loaded<&'static Code> {
    let code = lower(method)?;
    let violation = verify(code, &method.owner.universe.memory.scratch())?;
    assert_eq!(violation, None, "in {code}");
    for handler in code.handlers {
        if let cilica_lower::Clause::Filter(filter) = handler.clause {
            lower_checked(filter)?;
        }
    }
    Ok(code)
}
