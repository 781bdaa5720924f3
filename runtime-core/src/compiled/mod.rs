//! Compiled code in the running program: making it, calling it, walking and unwinding its frames, and taking it back.
//!
//! Rust enters compiled code only through [`stubs::call`], and compiled code enters Rust only through
//! [`stubs::enter_runtime`] and the stubs of `to_runtime`, leaves aside. The frames between two such points are a segment:
//! x29 chains them, and every return address in them is a site of some function, a deoptimization entry, or that of
//! `stubs::call`, which ends it.

mod calls;
mod code;
mod frames;
mod tiering;

pub(crate) use calls::from_host::try_call_in_registers;
pub(crate) use calls::from_interpreter::try_call_from_frame;
pub(crate) use calls::helpers::Return;
pub(crate) use calls::marshal::call_compiled;
pub(crate) use calls::stubs::enter_runtime;
pub(crate) use code::hierarchy::{admit_class, is_admitted};
pub(crate) use code::invalidation::{forget_unloaded, invalidate_where};
pub(crate) use frames::context::Context;
pub(crate) use frames::inspect::register_value;
pub(crate) use frames::roots::scan_segment;
pub(crate) use frames::walk::walk_segment;
pub(crate) use tiering::policy::{
    MethodTier, OsrOutcome, ThreadTier, at_hot_loop, call_threshold, has_entry, has_machine_code,
};
pub(crate) use tiering::precompiled::{code_to_profile, is_precompiled};

use crate::state::Vm;
use crate::support::Error;
use calls::stubs;
use cilica_base::{CodeMemory, MemStatTable, Mode, Options, Permanent, Platform};
use cilica_metadata::image::Image;
use cilica_types::Method;
use code::image_code::ImageCode;
use code::{blob, cache, install, precompiled};
use spin::Mutex;
use tiering::{background, buffer, warm_up};

/// All of this is always checked, and the linker drops what a missing feature leaves unreachable.
const HAS_JIT: bool = cfg!(feature = "jit");
const HAS_AOT: bool = cfg!(feature = "aot");

/// What one runtime's compiled code shares.
pub(crate) struct Jit {
    /// Absent if the runtime only interprets.
    memory: Option<&'static dyn CodeMemory>,
    image_code: Option<ImageCode>,
    chunks: cache::Chunks,
    background: background::Background,
    blob: blob::Blob,
    /// Nothing polls or blocks while it holds this.
    registry: Mutex<install::CodeRegistry>,
    statistics: Mutex<Option<&'static mut MemStatTable>>,
    buffer: buffer::Buffer,
    warm_up: warm_up::WarmUp,
}

impl Jit {
    pub fn new(
        platform: &'static dyn Platform,
        memory: &Permanent,
        image: &Image<'static>,
        options: &Options,
    ) -> Result<Self, Error> {
        let limit = options.jit_code_cache.unwrap_or((platform.memory_size() / 8).clamp(1 << 20, 96 << 20));
        Ok(Self {
            memory: platform.code_memory().filter(|_| !matches!(options.mode, Mode::Interp | Mode::AotOnly)),
            image_code: ImageCode::find(platform, memory, image, options)?,
            chunks: cache::Chunks::default(),
            background: background::Background::default(),
            blob: blob::Blob::default(),
            registry: Mutex::new(install::CodeRegistry::new(limit)),
            statistics: Mutex::new(None),
            buffer: buffer::Buffer::default(),
            warm_up: warm_up::WarmUp::default(),
        })
    }

    pub fn is_available(&self) -> bool {
        HAS_JIT && self.memory.is_some()
    }

    #[inline]
    fn image_code(&self) -> Option<&ImageCode> {
        self.image_code.as_ref().filter(|_| HAS_AOT)
    }

    #[inline]
    fn precompiled(&self) -> Option<&'static precompiled::Precompiled> {
        self.image_code()?.opened()
    }

    /// Whether the program's precompiled code, if it has any, is for `aot-only`, and so takes it that there is no dynamic code.
    pub fn precompiled_runs_alone(&self) -> Option<bool> {
        self.image_code().filter(|code| !code.is_library).map(|code| !code.section.settings.counts)
    }

    /// What precompiled code finds its addresses through.
    pub fn table_address(&self) -> usize {
        self.image_code().map_or(0, ImageCode::table_address)
    }

    /// What a method's descriptor holds while it has no machine code.
    #[inline]
    pub fn first_entry() -> usize {
        stubs::first_entry().get()
    }

    /// The method whose code holds this address.
    pub fn method_at(&self, address: usize) -> Option<Method> {
        let precompiled = || self.precompiled().and_then(|code| code.method_of(&code.function_at(address)?.0));
        self.chunks.function_at(address).map(|function| function.code().method).or_else(precompiled)
    }

    /// What `MemStat` has collected so far.
    pub fn statistics(&self) -> MemStatTable {
        self.statistics.lock().as_deref().cloned().unwrap_or_default()
    }

    pub fn set_buffer(&self, bytes: &'static mut [core::mem::MaybeUninit<u8>]) {
        self.buffer.set(bytes);
    }

    /// Prints what compile commands asked for at the program's end.
    pub fn report_at_exit(vm: &Vm) {
        let commands = &vm.options.compile_commands;
        if let Some(table) = vm.jit.statistics.lock().as_deref().filter(|_| commands.prints_table()) {
            vm.report(format_args!("{table}"));
        }
        commands.unmatched().for_each(|warning| vm.report(format_args!("{warning}\n")));
    }
}

/// What has been reserved from the platform.
pub(crate) fn code_cache_bytes(vm: &Vm) -> usize {
    vm.jit.chunks.size()
}

impl Drop for Jit {
    fn drop(&mut self) {
        if let Some(memory) = self.memory {
            // SAFETY: the runtime is being dropped, so no thread runs its code.
            unsafe { self.chunks.release(memory) };
        }
    }
}
