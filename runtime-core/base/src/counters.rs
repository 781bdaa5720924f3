//! The runtime's counters, each declared once.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Relaxed);
    }

    pub fn increment(&self) {
        self.add(1);
    }

    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    /// Keeps the largest value seen.
    pub fn raise_to(&self, value: u64) {
        self.0.fetch_max(value, Relaxed);
    }
}

macro_rules! counters {
    ($($field:ident $name:literal $meaning:literal;)*) => {
        #[derive(Default)]
        pub struct Counters {
            $(#[doc = $meaning] pub $field: Counter,)*
        }

        impl Counters {
            /// Each counter's name and meaning.
            pub const DESCRIPTIONS: &[(&str, &str)] = &[$(($name, $meaning)),*];

            pub fn iter(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
                [$(($name, self.$field.get())),*].into_iter()
            }
        }
    };
}

counters! {
    run_elapsed_ns "run.elapsed_ns" "Nanoseconds from reset to the end of the program";
    types_bytes "types.bytes" "Memory held by loaded types and lowered methods";
    lower_methods "lower.methods" "Methods lowered from CIL";
    interp_methods "interp.methods" "Methods entered in the interpreter";

    emit_methods "emit.methods" "Dynamic methods that the program made";
    emit_types "emit.types" "Types that the program made with a `TypeBuilder`";
    unload_loaders "unload.loaders" "Dynamic methods, collectible assemblies and collectible contexts unloaded";
    unload_bytes "unload.bytes" "Memory of types and lowered methods that unloading gave back";
    unload_invalidations "unload.invalidations" "Compiled functions invalidated because what they had inlined was unloaded";

    jit_methods "jit.methods" "Compilations that produced code";
    jit_background_methods "jit.background_methods" "Compilations that the background thread took on";
    jit_osr_entries "jit.osr_entries" "Times that a running loop entered compiled code";
    jit_osr_exits "jit.osr_exits" "Times that such a loop ended, and left what follows it to the interpreter";
    jit_il_bytes "jit.il_bytes" "Bytes of CIL in the methods compiled, without those inlined into them";
    jit_code_bytes "jit.code_bytes" "Bytes of machine code produced";
    jit_arena_peak_bytes "jit.arena_peak_bytes" "The most working memory that one compilation held";
    jit_budget_stops "jit.budget_stops" "Compilations abandoned at their memory limit";
    jit_bailouts_memory "jit.bailouts.memory" "Compilations abandoned because the platform had no memory";
    jit_bailouts_code_cache "jit.bailouts.code_cache" "Compilations abandoned because the code cache was full";
    jit_bailouts_stale "jit.bailouts.stale" "Compilations repeated because a new class upset an assumption meanwhile";
    jit_bailouts_unsupported "jit.bailouts.unsupported" "Compilations abandoned at a limit of the compiler";
    jit_bailouts_invalid "jit.bailouts.invalid" "Compilations that failed the compiler's own checks";
    jit_injected_failures "jit.injected_failures" "Compilations abandoned at the bidding of `jit.fail_each_allocation`";
    jit_leaked_bytes "jit.leaked_bytes" "Working memory that compilations did not give back";
    jit_refused_methods "jit.refused_methods" "Methods that stay interpreted after those bail-outs";
    jit_compile_ns "jit.compile_ns" "Time spent compiling, with the lowering of inlined methods";
    jit_retired "jit.retired" "Compiled functions taken out of use";
    jit_freed_bytes "jit.freed_bytes" "Bytes of machine code freed";
    jit_code_cache_bytes "jit.code_cache_bytes" "Code memory reserved from the platform";

    aot_methods "aot.methods" "Methods run from precompiled code";
    aot_library_methods "aot.library_methods" "Methods run from the precompiled library, in mode `tiered`";

    deopt_frames_shared "deopt.frames_shared" "Frames whose return address was patched to the shared blob";
    deopt_frames_own_stub "deopt.frames_own_stub" "Frames whose return address was patched to their method's stub";
    deopt_guards "deopt.guards" "Frames that deoptimized because a guard failed";
    deopt_inlined_frames "deopt.inlined_frames" "Inlined calls that deoptimization gave frames of their own";
    deopt_osr_frames "deopt.osr_frames" "Frames that a compiled loop handed back to the interpreter";
    deopt_entries_used "deopt.entries_used" "Different entries of the shared blob that frames were patched to";
    deopt_methods_with_stub "deopt.methods_with_stub" "Compiled methods that carry a deoptimization stub";

    supers_cache_writes "supers.cache_writes" "Stores to the line of a secondary-super cache, its counter included";

    gc_collections "gc.collections" "Garbage collections";
    gc_full_collections "gc.full_collections" "Collections of the old objects too";
    gc_stops "gc.stops" "Times that the collector stopped the threads";
    gc_max_pause_ns "gc.max_pause_ns" "The longest of those stops";
    gc_long_stops "gc.long_stops" "Stops that were not held to the usual budget";
    gc_background_steps "gc.background_steps" "Steps of collections that the background thread tried";
    gc_throttles "gc.throttles" "Times that allocation was slowed because the program outran marking";
    gc_stalls "gc.stalls" "Allocations that found no room, and waited for a collection";
    gc_evacuations "gc.evacuations" "Evacuations of sparse blocks, each within one stop";
    gc_evacuated_bytes "gc.evacuated_bytes" "Bytes of the objects that those moved";
    gc_peak_bytes "gc.peak_bytes" "The most that the heap held when a collection's marking ended";

    threads_cores_used "threads.cores_used" "Cores that ran managed code";
}
