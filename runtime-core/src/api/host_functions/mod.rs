//! The host's closures, and how a `[DllImport]` finds one.
//!
//! An import is bound when it is first called, and looks again each time until then.

mod borrows;
mod closures;
mod declared;
#[cfg_attr(not(compiled_code), path = "no_entry.rs")]
mod entry;
mod parameters;

pub use closures::{HostFunction, HostResult};
pub use parameters::HostParameter;

use super::lookup::Declared;
use crate::exec;
use crate::stack::{self, Activation, out_of_line};
use crate::state::{Thread, Vm};
use crate::support::{Error, ErrorKind, Invocation, Outcome, Unwind};
use cilica_base::{Fallible, OnceRef};
use cilica_types::{Fault, Form, Method, Ty, TypeState};
use core::alloc::Layout;
use core::sync::atomic::Ordering::{Acquire, Release};
use declared::Parameters;
use parameters::{Call, Fitting};

/// A closure, without its type.
struct Definition {
    library: &'static str,
    name: &'static str,
    closure: *mut (),
    drop: unsafe fn(*mut ()),
    /// Its Rust signature, for an error.
    types: &'static str,
    fits: fn(Parameters, Option<Ty>) -> bool,
    call: for<'c> unsafe fn(*mut (), &'c Call<'c>) -> Outcome<u64>,
    /// Where compiled code may call it directly.
    entry: Option<usize>,
    next: OnceRef<Definition>,
}

// SAFETY: a host function is `Send` and `Sync`.
unsafe impl Sync for Definition {}

#[derive(Default)]
pub(super) struct Definitions(OnceRef<Definition>);

impl Definitions {
    fn iter(&self) -> impl Iterator<Item = &'static Definition> + use<> {
        core::iter::successors(self.0.get(), |definition| definition.next.get())
    }

    /// # Safety
    /// No thread is attached, or ever will be.
    pub unsafe fn drop_closures(&self) {
        // SAFETY: each `drop` is for its closure's type, and no thread is left to call the closure.
        self.iter().for_each(|definition| unsafe { (definition.drop)(definition.closure) });
    }
}

/// # Safety
/// The closure may be used until the runtime is dropped, and no other thread is defining one.
pub(super) unsafe fn define<F: HostFunction<M>, M>(
    vm: &Vm,
    library: &str,
    name: &str,
    closure: F,
) -> Result<(), Error> {
    let definitions = &vm.embedding.functions;
    if definitions.iter().any(|other| (other.library, other.name) == (library, name)) {
        return Err(Error::of(ErrorKind::Misuse, format_args!("`{name}` is already defined in `{library}`")));
    }
    let copy = |text: &str| -> Fallible<_> { vm.memory.format(format_args!("{text}")) };
    let place = vm.memory.allocate(Layout::new::<F>())?.cast::<F>();
    let definition = vm.memory.alloc(Definition {
        library: copy(library)?,
        name: copy(name)?,
        closure: place.as_ptr().cast(),
        // SAFETY: it is given that closure.
        drop: |closure| unsafe { closure.cast::<F>().drop_in_place() },
        types: F::types(),
        fits: F::fits,
        // SAFETY: it is given that closure, and a call whose signature fits.
        call: |closure, call| unsafe { (*closure.cast::<F>()).call(Fitting::new(call)) },
        entry: entry::host_entry::<F, M>(),
        next: OnceRef::new(),
    })?;
    // SAFETY: the place is fresh.
    unsafe { place.write(closure) };
    definitions.iter().last().map_or(&definitions.0, |last| &last.next).set(definition);
    Ok(())
}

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
        let call = Call::new(thread, invocation)?;
        let definition = bind_import(thread, invocation.method(), import)?;
        // SAFETY: binding has compared the signature.
        let outcome = unsafe { (definition.call)(definition.closure, &call) };
        // The call holds the arguments, and so keeps alive what the closure borrowed.
        core::hint::black_box(&call);
        outcome
    };
    stack::with_activation(thread, Activation::Native, || out_of_line(thread, work))
        .map_err(|abrupt| exec::raise(thread, abrupt))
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
    let mut candidates = definitions.iter().filter(|definition| definition.library == library).peekable();
    if candidates.peek().is_none() {
        let message = format_args!("Unable to load shared library '{library}': the host defines no function in it.");
        return Err(exec::fault_with(thread, Fault::DllNotFound, message));
    }
    let Some(definition) = candidates.find(|definition| definition.name == name) else {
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
