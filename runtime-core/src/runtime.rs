//! The value that a host holds.

use crate::Error;
use crate::arguments::ToBits;
use crate::exceptions::Outcome;
use crate::hooks::Hook;
use crate::thread::Thread;
use crate::vm::{ABORT_STATUS, Vm};
use cilica_base::{Counters, Options, OutOfMemory, PAGE_SIZE, Permanent, Platform};
use cilica_metadata::image::Image;
use cilica_types::{Fault, Known};
use core::alloc::Layout;
use core::marker::PhantomData;
use core::ptr::NonNull;

/// One program, with its heap, its types and its code. Dropping it gives all their memory back to the platform.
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
    unsafe fn new(platform: &'static dyn Platform) -> Result<(Self, &'static Permanent), OutOfMemory> {
        const { assert!(size_of::<Permanent>() <= PAGE_SIZE) };
        let memory = platform.allocate(Self::PAGE).ok_or(OutOfMemory)?.cast::<Permanent>();
        // SAFETY: the page is fresh and large enough, and the caller vouches for the lifetimes.
        unsafe {
            memory.write(Permanent::new(platform).shared_by(platform.threads()));
            Ok((Self { platform, memory }, memory.as_ref()))
        }
    }
}

impl Drop for OwnedMemory {
    fn drop(&mut self) {
        // SAFETY: `new` took the page and filled it, and its caller has no further use for it.
        unsafe {
            self.memory.drop_in_place();
            self.platform.release(self.memory.cast(), Self::PAGE);
        }
    }
}

impl<'a> Runtime<'a> {
    /// Opens a program image, which is read in place and as it is needed. No managed code runs yet.
    pub fn new(platform: &'a dyn Platform, options: Options, image: &'a [u8]) -> Result<Self, Error> {
        // SAFETY: these references, and all that derive from the memory, stay inside the runtime, which cannot outlive `'a`.
        let (platform, image, (owned, memory)) = unsafe {
            let platform = core::mem::transmute::<&'a dyn Platform, &'static dyn Platform>(platform);
            (platform, &*core::ptr::from_ref(image), OwnedMemory::new(platform)?)
        };
        let image = Image::parse(image).map_err(Error::image)?;
        let vm = NonNull::from(memory.alloc(Vm::new(platform, memory, options, image)?)?);
        Ok(Self { vm, _memory: owned, borrows: PhantomData })
    }

    fn vm(&self) -> &'static Vm {
        // SAFETY: it lives as long as `self`, and no public method lets the reference out.
        unsafe { self.vm.as_ref() }
    }

    /// Runs the program's entry point on the calling thread, and returns its exit status.
    ///
    /// The program ends once that and its foreground threads have: its other threads are gone when this returns, and no
    /// more managed code runs in this runtime.
    ///
    /// An unhandled exception or a fatal error is reported on the error stream, and gives 134.
    pub fn run_main(&self, arguments: &[&str]) -> i32 {
        let vm = self.vm();
        let status = Thread::attach(vm, |thread| {
            run_main(thread, arguments).unwrap_or_else(|abrupt| {
                thread.report_unhandled(abrupt);
                ABORT_STATUS
            })
        });
        let status = vm.end(status.unwrap_or_else(|OutOfMemory| {
            vm.report(format_args!("Out of memory.\n"));
            ABORT_STATUS
        }));
        vm.join_all();
        crate::compiled::Jit::report_at_exit(vm);
        vm.counters.run_elapsed_ns.raise_to(vm.platform.monotonic_ns());
        status
    }

    pub fn counters(&self) -> &Counters {
        let vm = self.vm();
        vm.counters.types_bytes.raise_to(vm.memory.held_bytes() as u64);
        vm.counters.threads_cores_used.raise_to(vm.threads.cores_used().into());
        &vm.counters
    }

    /// Stops the program's threads for a moment, and writes the managed stack of each. Call it from another thread.
    ///
    /// It waits up to a second for them to stop.
    pub fn write_thread_stacks(&self, out: &mut dyn core::fmt::Write) -> core::fmt::Result {
        self.vm().write_stacks(out)
    }

    /// The method whose machine code holds this address, for a fault report.
    pub fn describe_code(&self, address: usize) -> Option<impl core::fmt::Display + '_> {
        self.vm().jit.method_at(address)
    }
}

impl Drop for Runtime<'_> {
    fn drop(&mut self) {
        self.vm().end(0);
        self.vm().join_all();
        // SAFETY: no thread is attached, as those of the host borrow the runtime and the others are gone.
        unsafe { self.vm.drop_in_place() };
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
    let shape = u64::from(!signature.parameters.is_empty()) | u64::from(signature.result.is_some()) << 1;

    let strings = thread.new_array(universe.known(Known::String)?.vector()?.class()?, arguments.len() as i64)?;
    for (index, argument) in arguments.iter().enumerate() {
        thread.set_element(strings, index, Some(thread.new_string(argument)?));
    }
    for index in (0..universe.image.assembly_count()).rev() {
        if universe.image.assembly(index).is_ok_and(|assembly| assembly.is_user()) {
            thread.initialize(universe.module(index)?.global_type()?)?;
        }
    }
    log!(debug, "running {}", main);
    Ok(thread.call_hook(Hook::RunMain, &[main.to_bits(), shape, strings.to_bits()])? as i32)
}
