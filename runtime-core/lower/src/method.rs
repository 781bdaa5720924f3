//! Where a method's code comes from: an intrinsic, a stub that lowering writes itself, or its IL.

use crate::import::{Flow, Importer, Value, import};
use crate::stop::{Lowered, Stop};
use crate::{Code, Frame, Op, intrinsics};
use cilica_base::Arena;
use cilica_base::layout::FIELDS_OFFSET;
use cilica_interface::hooks::LoweredHook;
use cilica_metadata::flags::method_impl;
use cilica_types::{Fault, LoadError, Loaded, Method, Role};

/// The register code of a method that is not [native](is_native).
///
/// A method that cannot be lowered gets code that throws the reason. So this fails only with a
/// [transient](LoadError::is_transient) error, or if the signature does not load.
pub fn lower(method: Method) -> Loaded<&'static Code> {
    let scratch = method.owner.universe.memory.scratch();
    let invalid = |reason: core::fmt::Arguments<'_>| {
        let message = format_args!("Common Language Runtime detected an invalid program. In '{method}'{reason}.");
        method.loader.error(Fault::InvalidProgram, message)
    };
    let error = match translate(&scratch, method) {
        Ok(code) => return Ok(code),
        Err(Stop::Load(LoadError::Damaged(damage))) if method.dynamic().is_some() => {
            invalid(format_args!(": {damage}"))
        }
        Err(Stop::Load(error)) => error,
        Err(Stop::Invalid(reason, offset)) => invalid(format_args!(" at IL_{offset:04x}: {reason}")),
    };
    if error.is_transient() {
        return Err(error);
    }
    let failing = Importer::without_body(&scratch, method).and_then(|mut importer| {
        importer.emit(Op::Fail(method.loader.memory.alloc(error)?))?;
        importer.finish()
    });
    failing.map_err(|stop| if let Stop::Load(error) = stop { error } else { error })
}

/// Whether the method is one that the runtime implements in Rust.
pub fn is_native(method: Method) -> bool {
    method.impl_flags & method_impl::INTERNAL_CALL != 0
        && method.role == Role::Declared
        && method.module.is_overlay()
        && method.owner.definition().is_some_and(|class| class.name == "Native")
}

/// Whether the method is a user's `[DllImport]`. The class library's imports are its ways to an operating system.
pub fn is_import(method: Method) -> bool {
    method.flags & cilica_metadata::flags::method::PINVOKE != 0
        && method.role == Role::Declared
        && (method.module.packed.is_user()
            || method.module.is_overlay()
            || method.module.packed.name() == "Cilica.Devices")
}

fn translate<'a>(arena: &'a Arena<'a>, method: Method) -> Lowered<&'static Code> {
    if has_stub(method) {
        let mut importer = Importer::without_body(arena, method)?;
        if let Some(flow) = write_stub(&mut importer, method)? {
            if flow == Flow::Continues {
                importer.return_from_method()?;
            }
            return importer.finish();
        }
    }
    match method.body()? {
        Some((scope, body)) => import(arena, method, scope, &body),
        None => {
            let member = method.accessed()?.ok_or_else(|| missing_body(method))?;
            let mut importer = Importer::without_body(arena, method)?;
            if importer.access_member(method, member)? == Flow::Continues {
                importer.return_from_method()?;
            }
            importer.finish()
        }
    }
}

fn has_stub(method: Method) -> bool {
    match method.role {
        Role::Declared => method.owner.is_delegate() || intrinsics::may_expand(method),
        Role::Filter(_) => false,
        _ => true,
    }
}

/// Leaves the result on the stack, unless a tail call has returned it. Gives `None` if the method needs its IL after all.
fn write_stub(importer: &mut Importer<'_>, method: Method) -> Lowered<Option<Flow>> {
    match method.role {
        Role::Unbox => {
            importer.load_variable(0)?;
            let boxed = importer.pop_location()?;
            importer.push(Value::address(boxed.base, FIELDS_OFFSET, boxed.place))?;
            importer.load_parameters(1)?;
            importer.invoke(method.in_role(Role::Declared)?, false, Frame::Tail).map(Some)
        }
        Role::DropTarget => {
            importer.load_parameters(1)?;
            importer
                .invoke(method.in_role(Role::Declared)?, method.is_virtual() && !method.is_static(), Frame::Tail)
                .map(Some)
        }
        Role::Boxing => importer.invoke_with_boxed_arguments().map(|()| Some(Flow::Continues)),
        Role::Unmanaged => importer.invoke_function_pointer().map(|()| Some(Flow::Continues)),
        Role::Multicast => importer.invoke_each_delegate().map(|()| Some(Flow::Continues)),
        _ => {
            importer.load_parameters(0)?;
            Ok(match method.name {
                "Invoke" if method.owner.is_delegate() => Some(importer.invoke(method, false, Frame::Tail)?),
                ".ctor" if method.owner.is_delegate() => {
                    importer.call_hook(LoweredHook::BindDelegate, &[], &[]).map(|()| Some(Flow::Continues))?
                }
                _ => intrinsics::expand(importer, method)?.then_some(Flow::Continues),
            })
        }
    }
}

/// The overlay puts the name of the API that the program called before these reasons.
fn missing_body(method: Method) -> LoadError {
    let (universe, assembly) = (method.owner.universe, &method.module.assembly);
    if method.is_abstract() {
        let message = format_args!("The abstract method '{method}' has no code to call.");
        return universe.error(Fault::BadImageFormat, message);
    }
    let refusal = |reason: core::fmt::Arguments<'_>| universe.error(Fault::PlatformNotSupported, reason);
    match assembly.import_of(method.row).and_then(|import| assembly.row(import.scope()).ok()?.name().ok()) {
        Some("QCall") => refusal(format_args!("It needs a part of CoreCLR that is not implemented by this runtime.")),
        Some(library) => refusal(format_args!("It needs the native library {library}.")),
        None => refusal(format_args!("'{method}' is not implemented by this runtime.")),
    }
}
