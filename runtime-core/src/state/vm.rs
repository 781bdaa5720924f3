//! Everything that one runtime owns, and all its threads share.

use crate::seam::{ConstructorWaits, Debugger, Embedding, Exhaustion, Helper, Hooks, Jit, Loaders, Registry};
use crate::support::Error;
use cilica_base::{Counters, Mode, Options, OutOfMemory, Permanent, Platform, Stream};
use cilica_heap::{Config, Heap};
use cilica_metadata::image::Image;
use cilica_types::{DynamicCode, Universe};
use core::fmt::{self, Write};
use core::sync::atomic::{AtomicU64, AtomicUsize};

/// The code for it is always checked, and the linker drops what this leaves unreachable.
pub(crate) const HAS_DYNAMIC_CODE: bool = cfg!(feature = "dynamic-code");
/// Likewise.
pub(crate) const HAS_DEBUGGER: bool = cfg!(feature = "debugger");

pub(crate) struct Vm {
    pub platform: &'static dyn Platform,
    pub options: Options,
    pub counters: Counters,
    pub memory: &'static Permanent,
    pub universe: &'static Universe,
    pub heap: Heap<'static>,
    /// All the collector's stops together.
    pub gc_pause_ns: AtomicU64,
    pub gc_helper: Helper,
    pub exhaustion: Exhaustion,
    pub loaders: Loaders,
    pub hooks: Hooks,
    /// Of `RuntimeType.m_handle`, once it has been found.
    pub type_handle_offset: AtomicUsize,
    pub embedding: Embedding,
    pub jit: Jit,
    /// How many types have been given an index among each thread's statics.
    pub thread_static_types: AtomicUsize,
    /// How many methods have been lowered that are not trivial, and cannot be unloaded.
    pub permanent_methods: AtomicUsize,
    pub threads: Registry,
    pub constructor_waits: ConstructorWaits,
    pub debugger: Debugger,
}

impl Vm {
    pub fn new(
        platform: &'static dyn Platform,
        memory: &'static Permanent,
        options: Options,
        image: Image<'static>,
    ) -> Result<Self, Error> {
        let jit = Jit::new(platform, memory, &image, &options)?;
        if !cfg!(feature = "interpreter") && options.mode != Mode::AotOnly {
            return Err(Error::unsupported("without the feature `interpreter`, the only mode is `aot-only`"));
        }
        if options.mode == Mode::Jit && !jit.is_available() {
            return Err(Error::unsupported("mode `jit` needs a platform with AArch64 code memory"));
        }
        let universe = Universe::new(memory, image, Jit::first_entry()).map_err(|_| OutOfMemory)?;
        let runs_alone = jit.precompiled_runs_alone();
        if runs_alone == Some(false) {
            universe.keep_dynamic_code_unfolded();
        }
        if HAS_DYNAMIC_CODE && options.jit_dynamic_code && options.mode != Mode::AotOnly && runs_alone != Some(true) {
            universe.set_dynamic_code(if jit.is_available() {
                DynamicCode::Compiled
            } else {
                DynamicCode::Interpreted
            });
            universe.ask_for_assemblies();
        }
        Ok(Self {
            platform,
            counters: Counters::default(),
            memory,
            universe,
            heap: Heap::new(platform, Config::new(platform.memory_size(), &options))?.shared_by(platform.threads()),
            gc_pause_ns: AtomicU64::new(0),
            gc_helper: Helper::default(),
            exhaustion: Exhaustion::default(),
            loaders: Loaders::default(),
            hooks: Hooks::default(),
            type_handle_offset: AtomicUsize::new(0),
            embedding: Embedding::new(platform, core::ptr::from_ref(memory) as usize),
            jit,
            thread_static_types: AtomicUsize::new(0),
            permanent_methods: AtomicUsize::new(0),
            threads: Registry::new(platform.threads()),
            constructor_waits: ConstructorWaits::default(),
            debugger: Debugger::default(),
            options,
        })
    }

    /// Standard error, for reports and dumps.
    pub fn error_stream(&self) -> impl Write + use<> {
        ErrorStream(self.platform)
    }

    pub fn report(&self, text: fmt::Arguments<'_>) {
        // Only a `Display` that fails could stop it, and a report has nowhere else to go.
        let _ = self.error_stream().write_fmt(text);
    }
}

struct ErrorStream(&'static dyn Platform);

impl Write for ErrorStream {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.write(Stream::Error, text.as_bytes());
        Ok(())
    }
}
