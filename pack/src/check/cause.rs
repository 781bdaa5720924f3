//! The methods that cannot run on Cilica.

use std::fmt;

use cilica_metadata::cil::Opcode;
use cilica_metadata::flags::method_impl;
use cilica_metadata::image::Image;

use super::flow::LiveCode;
use super::world::{In, Method, World};
use crate::devices::DEVICES;

pub enum Cause {
    NativeLibrary(String),
    HostFunction(String),
    CoreClr,
    Refusal,
    Varargs,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NativeLibrary(name) => write!(f, "needs the native library {name}"),
            Self::HostFunction(name) => write!(f, "needs a host that supplies the function {name}"),
            Self::CoreClr => f.write_str("needs CoreCLR"),
            Self::Refusal => f.write_str("throws PlatformNotSupportedException"),
            Self::Varargs => f.write_str("takes variable arguments"),
        }
    }
}

/// `live` is the method's code, if it has any.
pub fn cause_of(world: &World<'_>, method: Method, live: Option<&LiveCode>) -> Option<Cause> {
    let (assembly, row) = (world.assembly(method.0), world.row(method)?);
    let is_user = world.is_user(method.0);
    if row.signature().ok()?.method_header().ok()?.is_vararg() {
        return Some(Cause::Varargs);
    }
    if let Some(live) = live {
        // Without an override or a switch, a library method that refuses does so on stock .NET as well.
        let is_ours = live.assembly == Image::OVERLAY || !is_user && live.folded_a_branch;
        return (is_ours && always_refuses(world, live, 1)).then_some(Cause::Refusal);
    }
    // The kernel supplies what the devices library imports.
    if world.implementation(method).0 == Image::OVERLAY || assembly.name() == Ok(DEVICES) {
        return None;
    }
    if let Some(import) = assembly.import_of(method.1) {
        return Some(match assembly.row(import.scope()).ok()?.name().ok()? {
            _ if is_user => Cause::HostFunction(import.name().ok()?.to_owned()),
            "QCall" => Cause::CoreClr,
            library => Cause::NativeLibrary(library.to_owned()),
        });
    }
    // Lowering redirects these to their managed twins.
    let is_string_constructor = world.name(method) == "System.String..ctor";
    let is_native = row.impl_flags() & method_impl::INTERNAL_CALL != 0;
    (is_native && !world.is_intrinsic(method) && !is_string_constructor).then_some(Cause::CoreClr)
}

/// Whether the one path through the code makes the exception, itself or through `depth` throw helpers.
fn always_refuses(world: &World<'_>, live: &LiveCode, depth: u32) -> bool {
    let calls = live.instructions.values().filter(|it| matches!(it.opcode, Opcode::Call | Opcode::Newobj));
    let mut callees = calls.filter_map(|call| world.resolve_method(In(live.assembly, call.token())));
    !live.has_open_branch
        && callees.any(|callee| {
            world.name(callee) == "System.PlatformNotSupportedException..ctor"
                || depth > 0 && LiveCode::of(world, callee).is_some_and(|live| always_refuses(world, &live, depth - 1))
        })
}
