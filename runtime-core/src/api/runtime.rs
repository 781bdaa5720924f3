//! The value that a host holds.

use super::host_functions::{binder_for, define_library};
use super::{Binder, CompileStatistics, Context, Counters, HostFunction, Options};
use crate::compiled::Jit;
use crate::debug::{self, DebugLink};
use crate::exec;
use crate::gc;
use crate::objects;
use crate::state::{HAS_DEBUGGER, Thread, Vm};
use crate::support::{ABORT_STATUS, Error, Outcome, without_unwinding};
use crate::threads::{self, Verdict};
use cilica_base::{OutOfMemory, PAGE_SIZE, Permanent, Platform};
use cilica_interface::{EntryShape, hooks};
use cilica_metadata::image::Image;
use cilica_types::{Fault, Known};
use core::alloc::Layout;
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ptr::NonNull;

/// One program, with its heap, its types and its code. Runtimes share nothing but what their hosts give them.
///
/// Dropping it ends its threads, waits for them, and gives every page back to the platform.
pub struct Runtime<'a> {
    vm: NonNull<Vm>,
    /// It holds the `Vm`, and so is dropped after it.
    _memory: OwnedMemory,
    borrows: PhantomData<&'a dyn Platform>,
}

// SAFETY: the `Vm` is `Sync` and owned.
unsafe impl Send for Runtime<'_> {}
// SAFETY: as above.
unsafe impl Sync for Runtime<'_> {}

/// A [`Permanent`] at a fixed address.
struct OwnedMemory {
    platform: &'static dyn Platform,
    memory: NonNull<Permanent>,
}

impl OwnedMemory {
    const PAGE: Layout = match Layout::from_size_align(PAGE_SIZE, PAGE_SIZE) {
        Ok(layout) => layout,
        Err(_) => unreachable!(),
    };

    /// # Safety
    /// No reference to the memory, or from it, is used after the result is dropped.
    unsafe fn new(
        platform: &'static dyn Platform,
        limit: Option<usize>,
    ) -> Result<(Self, &'static Permanent), OutOfMemory> {
        const { assert!(size_of::<Permanent>() <= PAGE_SIZE) };
        let memory = platform.allocate(Self::PAGE).ok_or(OutOfMemory)?.cast::<Permanent>();
        // SAFETY: the page is fresh and large enough, and it stays until the result is dropped.
        unsafe {
            memory.write(Permanent::new(platform).shared_by(platform.threads()).limited_to(limit));
            Ok((Self { platform, memory }, memory.as_ref()))
        }
    }
}

impl Drop for OwnedMemory {
    fn drop(&mut self) {
        // SAFETY: `new` took the page and filled it, and no reference to it is used from now on.
        unsafe {
            self.memory.drop_in_place();
            self.platform.release(self.memory.cast(), Self::PAGE);
        }
    }
}

/// The runtime of a [`Runtime::scope`], which is dropped with this however the scope ends.
struct Scoped<'a> {
    runtime: Runtime<'a>,
    original: NonNull<Vm>,
}

impl Drop for Scoped<'_> {
    fn drop(&mut self) {
        // One that was swapped out may have been leaked, so what it borrows must never end.
        without_unwinding(|| assert!(self.runtime.vm == self.original, "the runtime was moved out of its scope"));
    }
}

impl<'a> Runtime<'a> {
    /// Opens a program image, lends the runtime to `work`, and drops it. So its threads have ended when this returns or
    /// unwinds, and the platform, the image and the host functions may all borrow from the caller.
    ///
    /// The image is read in place and as it is needed. No managed code runs until `work` calls some.
    ///
    /// ```no_run
    /// # use runtime_core::{Error, Options, Platform, Runtime};
    /// fn run(platform: &dyn Platform, image: &[u8]) -> Result<i32, Error> {
    ///     let limit = 3;
    ///     Runtime::scope(platform, Options::default(), image, |runtime| {
    ///         runtime.define("board", "limit", || limit)?;
    ///         Ok(runtime.run_main(&[]))
    ///     })
    /// }
    /// ```
    ///
    /// The runtime cannot be leaked:
    ///
    /// ```compile_fail,E0507
    /// # use runtime_core::{Error, Options, Platform, Runtime};
    /// fn run(platform: &dyn Platform, image: &[u8]) -> Result<(), Error> {
    ///     Runtime::scope(platform, Options::default(), image, |runtime| Ok(core::mem::forget(*runtime)))
    /// }
    /// ```
    ///
    /// Nor can a host function borrow what ends before it:
    ///
    /// ```compile_fail,E0373
    /// # use runtime_core::{Error, Options, Platform, Runtime};
    /// fn run(platform: &dyn Platform, image: &[u8]) -> Result<i32, Error> {
    ///     Runtime::scope(platform, Options::default(), image, |runtime| {
    ///         let limit = 3;
    ///         runtime.define("board", "limit", || limit)?;
    ///         Ok(runtime.run_main(&[]))
    ///     })
    /// }
    /// ```
    ///
    /// # Aborts
    /// If `work` has put another runtime in this one's place, as with [`core::mem::swap`].
    pub fn scope<T>(
        platform: &'a dyn Platform,
        options: Options,
        image: &'a [u8],
        work: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let runtime = Self::new(platform, options, image)?;
        work(&mut Scoped { original: runtime.vm, runtime }.runtime)
    }

    /// As [`Runtime::scope`], but the caller owns the runtime, and can keep it in a `static` or a struct.
    ///
    /// # The runtime must not be leaked
    /// Only dropping it ends its threads. After [`core::mem::forget`], `ManuallyDrop`, `Box::leak` or a cycle of `Rc`s they
    /// go on using the platform, the image, the compile buffer and all that the host's closures borrow, and if one of
    /// those then ends, the behaviour is undefined. The compiler does not check this. Leaking is harmless if all of
    /// them are `'static`.
    pub fn new(platform: &'a dyn Platform, options: Options, image: &'a [u8]) -> Result<Self, Error> {
        // SAFETY: these references, and all that derive from the memory, stay inside the runtime, which cannot outlive `'a`.
        let (platform, image, (owned, memory)) = unsafe {
            let platform = core::mem::transmute::<&'a dyn Platform, &'static dyn Platform>(platform);
            (platform, &*core::ptr::from_ref(image), OwnedMemory::new(platform, options.0.types_limit)?)
        };
        let image = Image::parse(image).map_err(Error::image)?;
        let vm = NonNull::from(memory.alloc(Vm::new(platform, memory, options.0, image)?)?);
        Ok(Self { vm, _memory: owned, borrows: PhantomData })
    }

    fn vm(&self) -> &'static Vm {
        // SAFETY: it lives as long as `self`, and no public method lets the reference out.
        unsafe { self.vm.as_ref() }
    }

    /// Supplies the function that `[DllImport(library, EntryPoint = name)]` and `[LibraryImport]` call.
    ///
    /// It runs on the guest's thread and stack, and may block without holding up the others. A declaration that does not
    /// fit it throws `MarshalDirectiveException`. A panic in it aborts.
    pub fn define<M>(&mut self, library: &str, name: &str, function: impl HostFunction<M> + 'a) -> Result<(), Error> {
        // SAFETY: the runtime cannot outlive `'a`.
        let binder: Binder<'_, 'a> = unsafe { binder_for(self.vm(), library, name) }?;
        binder.bind(function)
    }

    /// Supplies a whole library's functions, each when it is first called. Those that are never called cost nothing.
    ///
    /// `supply` gets the function's name. If it binds nothing, the import throws `EntryPointNotFoundException`.
    ///
    /// ```no_run
    /// # fn add(runtime: &mut runtime_core::Runtime) -> Result<(), runtime_core::Error> {
    /// runtime.define_library("board", |name, binder| match name {
    ///     "read" => binder.bind(|channel: i32| 4 * channel),
    ///     "reset" => binder.bind(|| ()),
    ///     _ => Ok(()),
    /// })
    /// # }
    /// ```
    pub fn define_library(
        &mut self,
        library: &str,
        supply: impl Fn(&str, Binder<'_, 'a>) -> Result<(), Error> + Send + Sync + 'a,
    ) -> Result<(), Error> {
        // SAFETY: the runtime cannot outlive `'a`, and is borrowed uniquely.
        unsafe { define_library(self.vm(), library, supply) }
    }

    /// Lets the calling thread call into the program. The first call runs the program's module initializers.
    pub fn attach(&self) -> Result<Context<'_>, Error> {
        // SAFETY: the context borrows the runtime.
        unsafe { Context::attach(self.vm()) }
    }

    /// Makes each of the program's threads stop at its next poll: the entry of a method, or the back edge of a loop.
    /// They stay there until [`Runtime::resume`], [`Runtime::terminate`] or the verdict of [`Runtime::on_interrupt`], and
    /// so does any call that starts meanwhile.
    ///
    /// It returns at once, takes no lock and uses nothing of the platform, so an interrupt handler may call it.
    pub fn interrupt(&self) {
        threads::interrupt(self.vm());
    }

    /// Whether an interruption has taken effect: each thread is at a poll, in a wait or in the host.
    pub fn is_paused(&self) -> bool {
        threads::is_interrupted(self.vm()) && threads::are_all_blocked(self.vm())
    }

    /// Ends an interruption. Like [`Runtime::terminate`], it uses only [`Threads::unpark`](crate::Threads::unpark).
    pub fn resume(&self) {
        threads::resume(self.vm());
    }

    /// Ends the program for good, with status 137, whether or not it is interrupted.
    ///
    /// Each thread unwinds from its next poll or its wait, and no `catch`, filter or `finally` runs. A thread in a host
    /// function does so when that returns. It takes no lock, and does not wait.
    pub fn terminate(&self) {
        threads::terminate(self.vm());
    }

    /// Has the first thread that an interruption stops run `handler`, and obey its verdict. So one thread and a timer are
    /// enough to watch a guest, or to share a core with it. The handler must not call into this runtime.
    ///
    /// A runtime has one handler for good, so a second is an error.
    pub fn on_interrupt(&mut self, handler: impl Fn() -> Verdict + Send + Sync + 'a) -> Result<(), Error> {
        // SAFETY: the runtime cannot outlive `'a`, and is borrowed uniquely.
        unsafe { threads::set_interrupt_handler(self.vm(), handler) }
    }

    /// Gives the compiler all its working memory, so that it takes from the platform only what outlives a compilation:
    /// loaded types, lowered methods and code. Compilations then take turns, and the buffer's size is a limit on each,
    /// beside any `MemLimit`.
    pub fn set_compile_buffer(&mut self, buffer: &'a mut [MaybeUninit<u8>]) {
        // SAFETY: the runtime cannot outlive `'a`.
        self.vm().jit.set_buffer(unsafe { &mut *core::ptr::from_mut(buffer) });
    }

    /// What the compile command `MemStat` has collected so far. The copy takes about 23 KiB.
    pub fn compile_statistics(&self) -> CompileStatistics {
        CompileStatistics(self.vm().jit.statistics())
    }

    /// Runs the program's entry point on the calling thread, and returns its exit status.
    ///
    /// The program ends once that and its foreground threads have: its other threads are gone when this returns, and no
    /// more managed code runs in this runtime.
    ///
    /// An unhandled exception or a fatal error is reported on the error stream, and gives 134.
    pub fn run_main(&self, arguments: &[&str]) -> i32 {
        let vm = self.vm();
        let status = threads::attach(vm, |thread| {
            run_main(thread, arguments).unwrap_or_else(|abrupt| {
                exec::report_unhandled(thread, abrupt);
                ABORT_STATUS
            })
        });
        let status = threads::end_program(
            vm,
            status.unwrap_or_else(|OutOfMemory| {
                vm.report(format_args!("Out of memory.\n"));
                ABORT_STATUS
            }),
        );
        threads::join_all(vm);
        Jit::report_at_exit(vm);
        vm.counters.run_elapsed_ns.raise_to(vm.platform.monotonic_ns());
        status
    }

    /// What the runtime has done so far. It takes no lock, so it works even if the host has frozen the runtime's threads.
    pub fn counters(&self) -> &Counters {
        let vm = self.vm();
        vm.counters.types_bytes.set(vm.memory.held_bytes() as u64);
        vm.counters.threads_cores_used.raise_to(vm.threads.cores_used().into());
        Counters::of(&vm.counters)
    }

    /// Stops the program's threads for a moment, and writes the managed stack of each. Call it from another thread.
    ///
    /// It waits up to a second for them to stop.
    pub fn write_thread_stacks(&self, out: &mut dyn core::fmt::Write) -> core::fmt::Result {
        self.write_dump(out, false).map(drop)
    }

    /// As [`Runtime::write_thread_stacks`], with the runtime's own threads and frames if they are asked for. Tells whether
    /// every thread stopped in time to be shown.
    ///
    /// Both also name the holder of each lock that a thread waits for, any deadlock, and the suspended async methods.
    pub fn write_dump(&self, out: &mut dyn core::fmt::Write, has_all_frames: bool) -> Result<bool, core::fmt::Error> {
        debug::write_dump(self.vm(), out, has_all_frames)
    }

    /// Answers the requests of `cilica debug` until the program ends. Call it from a thread of its own, before the
    /// program starts or at any time after. It needs the feature `debugger`, and the platform's threads.
    pub fn serve_debugger(&self, link: &dyn DebugLink) -> Result<(), Error> {
        if !HAS_DEBUGGER || self.vm().threads.host().is_none() {
            return Err(Error::unsupported("a debugger needs the feature `debugger`, and a platform with threads"));
        }
        Ok(threads::attach(self.vm(), |thread| debug::serve(thread, link))??)
    }

    /// Writes the methods that the program has used so far, with their profiles, for the option `aot.record` of `pack`.
    ///
    /// Methods that ran as precompiled code are left out. Other threads load no method until it returns.
    pub fn write_record(&self, out: &mut dyn core::fmt::Write) -> core::fmt::Result {
        exec::write_record(self.vm(), out)
    }

    /// The method whose machine code holds this address, for a fault report. It takes no lock.
    pub fn describe_code(&self, address: usize) -> Option<impl core::fmt::Display + '_> {
        // It is looked up again when it is printed, since the method may have been unloaded by then.
        let find = move || self.vm().jit.method_at(address);
        find().map(|_| core::fmt::from_fn(move |f| find().map_or(Ok(()), |method| write!(f, "{method}"))))
    }
}

impl Drop for Runtime<'_> {
    fn drop(&mut self) {
        threads::end_program(self.vm(), 0);
        threads::join_all(self.vm());
        // SAFETY: no thread is attached, as those of the host borrow the runtime and the others are gone.
        unsafe {
            self.vm().embedding.functions.drop_closures();
            threads::drop_interrupt_handler(self.vm());
            gc::release_loaders(self.vm());
            self.vm.drop_in_place();
        }
    }
}

fn run_main(thread: &Thread, arguments: &[&str]) -> Outcome<i32> {
    let universe = thread.vm.universe;
    let module = universe.module(universe.image.main())?;
    let no_entry =
        || universe.error(Fault::MissingMethod, format_args!("Entry point not found in assembly '{module}'."));
    let main = module
        .resolve_method(module.assembly.entry_point().ok_or_else(no_entry)?.into(), cilica_types::Context::EMPTY)?;
    let signature = main.signature()?;
    let shape = u32::from(!signature.parameters.is_empty()) << EntryShape::TakesArguments as u32
        | u32::from(signature.result.is_some()) << EntryShape::ReturnsStatus as u32;

    let strings =
        objects::new_array(thread, universe.known(Known::String)?.vector()?.class()?, arguments.len() as i64)?;
    for (index, argument) in arguments.iter().enumerate() {
        objects::set_element(thread, strings, index, Some(objects::new_string(thread, argument)?));
    }
    exec::initialize_user_modules(thread)?;
    log!(debug, "running {}", main);
    Ok(exec::enter_hook(thread, hooks::RunMain, (main, shape, strings))? as i32)
}
