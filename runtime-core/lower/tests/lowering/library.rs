//! The class library as a source of real IL.

use crate::{image_of, load, lower_checked, method_at};
use cilica_lower::{Op, is_native};
use cilica_metadata::MethodDef;
use cilica_types::{Fault, Known, Loaded, Method, Module, Ty};

/// The method, with `argument` for each generic parameter of it and of its type.
pub fn closed(module: Module, row: MethodDef, argument: Ty) -> Loaded<Method> {
    let method = method_at(module, row)?;
    let owner = match method.owner.definition() {
        Some(class) => class.instantiate(&vec![argument; method.owner.arguments().len()])?,
        None => method.owner,
    };
    owner.method(row)?.instantiate(&vec![argument; method.arity.into()])
}

fn check_one_in(stride: usize) {
    let universe = load(image_of("cases.cs"));
    let arguments = [Known::Byte, Known::String, Known::Int128, Known::Double].map(|it| universe.known(it).unwrap());
    let mut lowered = 0;
    for module in (0..universe.image.assembly_count()).map(|index| universe.module(index).unwrap()) {
        for (row, &argument) in module.assembly.ids().step_by(stride).zip(arguments.iter().cycle()) {
            // Constraints are not checked, so an argument may lack a member. That makes no IL invalid.
            let Ok(method) = closed(module, row, argument) else { continue };
            let Some(Ok(code)) = (!is_native(method)).then(|| lower_checked(method)) else { continue };
            let is_generic = method.arity > 0 || !method.owner.arguments().is_empty();
            let is_invalid = matches!(code.ops, [Op::Fail(error)] if error.fault() == Fault::InvalidProgram);
            assert!(is_generic || !is_invalid, "{code}");
            lowered += 1;
        }
    }
    assert!(lowered * stride > 35_000, "only {lowered} methods were lowered");
}

#[test]
fn a_sample_of_the_library_lowers_and_verifies() {
    check_one_in(5);
}

#[test]
#[ignore = "long"]
fn the_whole_library_lowers_and_verifies() {
    check_one_in(1);
}
