//! The functions and libraries that the host has defined.

use super::declared::Parameters;
use super::parameters::{Call, Fitting};
use super::{HostFunction, entry};
use crate::state::Vm;
use crate::support::{Error, ErrorKind, Outcome};
use cilica_base::{Fallible, OnceRef};
use cilica_types::Ty;
use core::alloc::Layout;
use core::marker::PhantomData;

/// A closure, without its type.
pub(super) struct Definition {
    library: &'static str,
    name: &'static str,
    pub closure: *mut (),
    drop: unsafe fn(*mut ()),
    /// Its Rust signature, for an error.
    pub types: &'static str,
    pub fits: fn(Parameters, Option<Ty>) -> bool,
    pub call: for<'c> unsafe fn(*mut (), &'c Call<'c>) -> Outcome<u64>,
    /// Where compiled code may call it directly.
    pub entry: Option<usize>,
    next: OnceRef<Definition>,
}

// SAFETY: a host function is `Send` and `Sync`.
unsafe impl Sync for Definition {}

/// A library whose functions the host supplies as they are first called.
struct Library {
    name: &'static str,
    supply: *mut Supply,
    next: OnceRef<Library>,
}

type Supply = dyn Fn(&str, Binder<'_, 'static>) -> Result<(), Error> + Send + Sync;

// SAFETY: the closure is `Send` and `Sync`.
unsafe impl Sync for Library {}

#[derive(Default)]
pub(crate) struct Definitions {
    functions: OnceRef<Definition>,
    libraries: OnceRef<Library>,
}

impl Definitions {
    fn iter(&self) -> impl Iterator<Item = &'static Definition> + use<> {
        core::iter::successors(self.functions.get(), |definition| definition.next.get())
    }

    fn find(&self, library: &str, name: &str) -> Option<&'static Definition> {
        self.iter().find(|definition| (definition.name, definition.library) == (name, library))
    }

    fn libraries(&self) -> impl Iterator<Item = &'static Library> + use<> {
        core::iter::successors(self.libraries.get(), |library| library.next.get())
    }

    pub fn has_library(&self, name: &str) -> bool {
        self.libraries().any(|library| library.name == name) || self.iter().any(|function| function.library == name)
    }

    /// Threads that bind one import at once may each add it. All then find the first.
    fn append(&self, definition: &'static Definition) {
        let mut last = self.functions.set(definition);
        while !core::ptr::eq(last, definition) {
            last = last.next.set(definition);
        }
    }

    /// The function of this name, which its library is asked for if it has not been supplied yet.
    pub(super) fn obtain(
        &self,
        vm: &Vm,
        library: &str,
        name: &'static str,
    ) -> Result<Option<&'static Definition>, Error> {
        if self.find(library, name).is_none()
            && let Some(found) = self.libraries().find(|other| other.name == library)
        {
            // SAFETY: the closure lives until the runtime is dropped.
            let supply = unsafe { &*found.supply };
            supply(name, Binder { vm, library: found.name, name, borrows: PhantomData })?;
        }
        Ok(self.find(library, name))
    }

    /// # Safety
    /// No thread is attached, or ever will be.
    pub unsafe fn drop_closures(&self) {
        // SAFETY: each `drop` is for its closure's type, and no thread is left to call the closure.
        self.iter().for_each(|definition| unsafe { (definition.drop)(definition.closure) });
        // SAFETY: likewise.
        self.libraries().for_each(|library| unsafe { library.supply.drop_in_place() });
    }
}

/// Takes the function that a library of [`Runtime::define_library`](crate::Runtime::define_library) was asked for.
pub struct Binder<'b, 'a> {
    vm: &'b Vm,
    library: &'static str,
    name: &'static str,
    /// Invariant, so that the function lives as long as the runtime.
    borrows: PhantomData<fn(&'a ()) -> &'a ()>,
}

impl<'a> Binder<'_, 'a> {
    /// As [`Runtime::define`](crate::Runtime::define), under the name that was asked for.
    pub fn bind<F: HostFunction<M> + 'a, M>(self, function: F) -> Result<(), Error> {
        let place = self.vm.memory.allocate(Layout::new::<F>())?.cast::<F>();
        let definition = self.vm.memory.alloc(Definition {
            library: self.library,
            name: self.name,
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
        unsafe { place.write(function) };
        self.vm.embedding.functions.append(definition);
        Ok(())
    }
}

fn copy_text(vm: &Vm, text: &str) -> Fallible<&'static str> {
    vm.memory.format(format_args!("{text}"))
}

/// # Safety
/// The runtime does not outlive `'a`.
pub(crate) unsafe fn binder_for<'b, 'a>(vm: &'b Vm, library: &str, name: &str) -> Result<Binder<'b, 'a>, Error> {
    if vm.embedding.functions.find(library, name).is_some() {
        return Err(Error::of(ErrorKind::Misuse, format_args!("`{name}` is already defined in `{library}`")));
    }
    Ok(Binder { vm, library: copy_text(vm, library)?, name: copy_text(vm, name)?, borrows: PhantomData })
}

/// # Safety
/// The runtime does not outlive `'a`, and no other thread is defining a library.
pub(crate) unsafe fn define_library<'a, F>(vm: &Vm, name: &str, supply: F) -> Result<(), Error>
where
    F: Fn(&str, Binder<'_, 'a>) -> Result<(), Error> + Send + Sync + 'a,
{
    type Borrowing<'a> = dyn Fn(&str, Binder<'_, 'a>) -> Result<(), Error> + Send + Sync + 'a;
    let definitions = &vm.embedding.functions;
    if definitions.libraries().any(|other| other.name == name) {
        return Err(Error::of(ErrorKind::Misuse, format_args!("the library `{name}` is already defined")));
    }
    let place = vm.memory.allocate(Layout::new::<F>())?.cast::<F>();
    // SAFETY: only lifetimes change, and all that is bound is dropped with the runtime.
    let erased = unsafe { core::mem::transmute::<*mut Borrowing<'a>, *mut Supply>(place.as_ptr()) };
    let library = vm.memory.alloc(Library { name: copy_text(vm, name)?, supply: erased, next: OnceRef::new() })?;
    // SAFETY: the place is fresh.
    unsafe { place.write(supply) };
    definitions.libraries().last().map_or(&definitions.libraries, |last| &last.next).set(library);
    Ok(())
}
