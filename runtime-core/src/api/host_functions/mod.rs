//! The host's closures, and how a `[DllImport]` finds one.
//!
//! An import is bound when it is first called, and looks again each time until then.

mod borrows;
mod closures;
mod declared;
mod definitions;
#[cfg_attr(not(compiled_code), path = "no_entry.rs")]
mod entry;
mod parameters;

pub use closures::{HostFunction, HostResult};
pub use definitions::Binder;
pub(super) use definitions::{Definitions, binder_for, define_library};
pub use parameters::HostParameter;

use super::exceptions::abrupt_for;
use super::lookup::Declared;
use crate::exec;
use crate::stack::{self, Activation, out_of_line};
use crate::state::{Thread, Vm};
use crate::support::{Invocation, Outcome, Unwind, without_unwinding};
use cilica_base::OnceRef;
use cilica_types::{Fault, Form, Method, TypeState};
use core::sync::atomic::Ordering::{Acquire, Release};
use declared::Parameters;
use definitions::Definition;
use parameters::Call;

/// What a `[DllImport]` method is bound to.
#[derive(Default)]
pub(crate) struct Import {
    definition: OnceRef<Definition>,
    /// A copy of the definition's, a load nearer to compiled code.
    pub closure: core::sync::atomic::AtomicPtr<()>,
}

/// # Safety
/// The import is that of the invocation's method.
#[inline(never)]
pub(crate) unsafe fn call_host(thread: &Thread, import: &Import, invocation: &Invocation<'_>) -> Result<u64, Unwind> {
    let work = |_: &Thread| {
        Call::with(thread, invocation, |call| {
            let definition = bind_import(thread, invocation.method(), import)?;
            // SAFETY: binding has compared the signature.
            unsafe { (definition.call)(definition.closure, call) }
        })
    };
    stack::with_activation(thread, Activation::Native, || out_of_line(thread, work))
        .map_err(|abrupt| exec::raise(thread, abrupt))
}

pub(crate) fn has_host_library(vm: &Vm, name: &str) -> bool {
    vm.embedding.functions.has_library(name)
}

fn bind_import(thread: &Thread, method: Method, import: &Import) -> Outcome<&'static Definition> {
    exec::initialize(thread, method.owner)?;
    let definition = import.definition.get_or_try(|| find_definition(thread, method))?;
    // Compiled code goes the long way until no static constructor has to be waited for.
    if let Some(entry) = definition.entry
        && method.owner.state.initialization.load(Acquire) == TypeState::INITIALIZED
        && method.entry.load(Acquire) != entry
        // That entry takes each register for a value, and so cannot copy from an `in` parameter.
        && !method.signature()?.parameters.iter().any(|parameter| matches!(parameter.ty.form, Form::ByRef(_)))
    {
        import.closure.store(definition.closure, Release);
        // It reads the method's state with no barrier.
        #[cfg(compiled_code)]
        crate::threads::synchronize_cores(thread);
        method.entry.store(entry, Release);
    }
    Ok(definition)
}

#[cold]
fn find_definition(thread: &Thread, method: Method) -> Outcome<&'static Definition> {
    let (assembly, definitions) = (&method.module.assembly, &thread.vm.embedding.functions);
    let row = assembly.import_of(method.row).ok_or(Fault::BadImageFormat)?;
    let library = assembly.row(row.scope())?.name()?;
    let name = Some(row.name()?).filter(|name| !name.is_empty()).unwrap_or(method.name);
    if !definitions.has_library(library) {
        if method.module.is_overlay() {
            let message = format_args!("It needs the service '{library}', which this host does not supply.");
            return Err(exec::fault_with(thread, Fault::PlatformNotSupported, message));
        }
        let message = format_args!("Unable to load shared library '{library}': the host defines no function in it.");
        return Err(exec::fault_with(thread, Fault::DllNotFound, message));
    }
    let obtained =
        crate::threads::blocked(thread, || without_unwinding(|| definitions.obtain(thread.vm, library, name)));
    let Some(definition) = obtained.map_err(|error| abrupt_for(thread, &error))? else {
        let message = format_args!("Unable to find an entry point named '{name}' in shared library '{library}'.");
        return Err(exec::fault_with(thread, Fault::EntryPointNotFound, message));
    };
    let parameters = Parameters::of(method)?;
    if !(definition.fits)(parameters, method.signature()?.result.map(|result| result.ty)) {
        let (declared, types) = (Declared(method), definition.types);
        let note = if parameters.has_read_only() { " An `in` parameter fits no `&Cell` and no `&mut`." } else { "" };
        let message = format_args!("'{declared}' does not fit the host's function '{name}', which is `{types}`.{note}");
        return Err(exec::fault_with(thread, Fault::MarshalDirective, message));
    }
    Ok(definition)
}
