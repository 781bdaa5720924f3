//! A host's thread, as a managed one.

use super::exceptions::{error_for, exception_behind};
use super::{Arguments, Function, Kept, Object, PlugIn, Returned, Text, lookup};
use crate::objects::{self, ObjectExt};
use crate::stack::{self, Activation, out_of_line};
use crate::state::{Thread, Vm};
use crate::support::{Abrupt, Error, ErrorKind, Outcome};
use crate::{exec, threads};
use cilica_base::{OutOfMemory, PAGE_SIZE};
use cilica_types::Module;
use core::alloc::Layout;
use core::fmt::Display;
use core::marker::PhantomData;
use core::mem::ManuallyDrop;
use core::ptr::NonNull;

const RECORD: Layout = match Layout::from_size_align(size_of::<Thread>().next_multiple_of(PAGE_SIZE), PAGE_SIZE) {
    Ok(layout) => layout,
    Err(_) => unreachable!(),
};

/// One thread's way into a runtime: from [`Runtime::attach`](crate::Runtime::attach), or lent to a host function.
///
/// To the guest it is one thread, with its own thread statics. Keep it for as long as there are calls to make: between
/// them it holds up no other thread.
pub struct Context<'r> {
    thread: NonNull<Thread>,
    runtime: PhantomData<&'r Vm>,
}

impl<'r> Context<'r> {
    /// # Safety
    /// The runtime outlives `'r`.
    pub(super) unsafe fn attach(vm: &'static Vm) -> Result<Self, Error> {
        let record = vm.platform.allocate(RECORD).ok_or(OutOfMemory)?;
        // SAFETY: the block is fresh and fits a thread, which stays there until the context is dropped.
        unsafe {
            let slot = threads::take_slot(vm).inspect_err(|_| vm.platform.release(record, RECORD))?;
            let context = Self { thread: record.cast(), runtime: PhantomData };
            context.thread.write(Thread::new(vm, slot, None));
            threads::register(context.thread());
            threads::transition_to_blocked(context.thread());
            context.enter(exec::initialize_user_modules)?;
            Ok(context)
        }
    }

    /// The context of a host function that the thread is calling.
    #[inline]
    pub(crate) fn lent(thread: &'r Thread) -> ManuallyDrop<Self> {
        ManuallyDrop::new(Self { thread: thread.into(), runtime: PhantomData })
    }

    #[inline]
    pub(super) fn thread(&self) -> &Thread {
        // SAFETY: the record outlives the context.
        unsafe { self.thread.as_ref() }
    }

    /// Lets the thread run for as long as `work` does. The collector scans the frames below this one, and none above.
    #[inline(always)]
    pub(super) fn enter<T>(&self, work: impl FnOnce(&Thread) -> Outcome<T>) -> Result<T, Error> {
        let thread = self.thread();
        let is_asked = !threads::try_transition_to_running(thread, thread.slot);
        if is_asked {
            threads::finish_transition_to_running(thread);
        }
        let work =
            |thread: &Thread| if is_asked && threads::poll(thread).is_err() { Err(Abrupt::Exit) } else { work(thread) };
        match stack::with_activation(thread, Activation::Native, || out_of_line(thread, work)) {
            Ok(value) => {
                threads::transition_to_blocked(thread);
                Ok(value)
            }
            Err(abrupt) => Err(self.leave_with(abrupt)),
        }
    }

    #[cold]
    #[inline(never)]
    fn leave_with(&self, abrupt: Abrupt) -> Error {
        let thread = self.thread();
        let error = stack::with_activation(thread, Activation::Native, || error_for(thread, abrupt));
        threads::transition_to_blocked(thread);
        error
    }

    /// Finds a method by its name, `Name.Space.Type::Method`, and by its types.
    ///
    /// - The type is written as reflection writes it, `Outer+Inner` and ``List`1[System.Int32]`` too. It is looked for in
    ///   the program's own assemblies and then in the core library, unless `, Assembly` follows it.
    /// - An instance method takes its object first, and a virtual one calls that object's override.
    /// - `Type::.ctor` makes an object, and returns it.
    /// - Of several overloads that fit, it is the one declared first. If none does, the error lists them.
    pub fn function<P: Arguments, R: Returned>(&self, name: &str) -> Result<Function<P, R>, Error> {
        let vm = self.thread().vm;
        let (class, method) = lookup::split(name)?;
        let ty = lookup::find_type(vm.universe, class).map_err(|error| Error::loading_type(class, error))?;
        Function::find(vm, ty, method)
    }

    /// Finds a method of the object's class, such as a delegate's `Invoke`. It takes the object first.
    pub fn method<P: Arguments, R: Returned>(&self, object: &Object<'_>, name: &str) -> Result<Function<P, R>, Error> {
        Function::find(self.thread().vm, self.enter(|thread| Ok(object.target_for(thread)?.class().ty))?, name)
    }

    /// Makes a managed string.
    pub fn text(&self, text: impl Display) -> Result<Text<'r>, Error> {
        let scratch = self.thread().vm.memory.scratch();
        let text = scratch.format(format_args!("{text}"))?;
        self.enter(|thread| Ok(Text::new(Object::new(thread.vm, objects::new_string(thread, text)?)?)))
    }

    /// The exception itself, if the error is the latest that a call on this context returned.
    pub fn exception(&self, error: &Error) -> Option<Object<'r>> {
        Object::new(self.thread().vm, exception_behind(self.thread(), error)?).ok()
    }

    /// An ordinary handle to the same object.
    pub fn restore(&self, kept: &Kept) -> Result<Object<'r>, Error> {
        self.enter(|thread| Ok(Object::new(thread.vm, kept.target_for(thread)?)?))
    }

    /// Lets the object be collected.
    pub fn release(&self, mut kept: Kept) -> Result<(), Error> {
        self.enter(|thread| kept.take(thread).map(drop))
    }

    /// Adds a plug-in to the running program, as `Assembly.Load(byte[])` does, and runs its module initializer.
    ///
    /// `bytes` are a `.dll`, or a program image, which also brings each assembly that the plug-in needs and the program
    /// lacks. They are copied, and stay loaded as long as the runtime.
    pub fn load(&self, bytes: &[u8]) -> Result<Assembly<'r>, Error> {
        let vm = self.thread().vm;
        let module = vm.universe.load_plug_in(bytes, None).map_err(Error::loading)?;
        self.enter(|thread| exec::initialize(thread, module.global_type()?))?;
        Ok(Assembly { vm, module })
    }

    /// As [`Context::load`], for a plug-in that can be [unloaded](PlugIn::unload). No look-up by name finds it.
    ///
    /// # Errors
    /// Also fails without the feature `dynamic-code`, and in mode `aot-only`.
    pub fn load_collectible(&self, bytes: &[u8]) -> Result<PlugIn<'r>, Error> {
        PlugIn::load(self, bytes)
    }

    #[inline]
    pub(super) fn require_stamp(&self, stamp: u64) -> Result<(), Error> {
        #[cold]
        fn foreign() -> Error {
            Error::of(ErrorKind::Misuse, format_args!("the function belongs to another runtime"))
        }
        if stamp == self.thread().vm.embedding.stamp { Ok(()) } else { Err(foreign()) }
    }
}

impl Drop for Context<'_> {
    fn drop(&mut self) {
        let (thread, platform) = (self.thread(), self.thread().vm.platform);
        threads::finish_transition_to_running(thread);
        threads::detach(thread);
        // SAFETY: only `attach` makes a context that is dropped, and nothing refers to a thread that has left.
        unsafe {
            self.thread.drop_in_place();
            platform.release(self.thread.cast(), RECORD);
        }
    }
}

/// A plug-in that [`Context::load`] has added.
#[derive(Clone, Copy)]
pub struct Assembly<'r> {
    pub(super) vm: &'r Vm,
    pub(super) module: Module,
}

impl<'r> Assembly<'r> {
    /// Its simple name.
    pub fn name(&self) -> &'r str {
        self.module.packed.name()
    }

    /// As [`Context::function`], but looking in this assembly first.
    pub fn function<P: Arguments, R: Returned>(&self, name: &str) -> Result<Function<P, R>, Error> {
        let (class, method) = lookup::split(name)?;
        let ty = self
            .module
            .type_named(class, cilica_types::Context::EMPTY)
            .map_err(|error| Error::loading_type(class, error))?;
        Function::find(self.vm, ty, method)
    }
}

impl core::fmt::Debug for Assembly<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "Assembly({})", self.name())
    }
}
