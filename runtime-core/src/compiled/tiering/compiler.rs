//! Running the compiler on one method, inside its memory budget.

use super::buffer::take_compile_buffer;
use super::policy::{has_flat_profile, start_stress};
use crate::compiled::code::hierarchy::{self, admit_class};
use crate::compiled::code::install::{Candidate, install};
use crate::compiled::code::invalidation::sweep_code;
use crate::exec::{self, Body, MethodState};
use crate::objects::{self, ObjectExt};
use crate::state::{HAS_DEBUGGER, Thread, Vm};
use crate::support::{ABORT_STATUS, Unwind};
use crate::{seam, threads};
use cilica_base::{
    ArenaKind, AtLimit, Budget, Cause, Compilation, Counter, Counters, CrashReport, Directive, MemStat, MemStatRow,
    MemStatTable, MethodFilter, OutOfMemory, Outcome, Text,
};
use cilica_heap::Object;
use cilica_jit::ir::{Address, Graph, GuardKind};
use cilica_jit::{Effort, Request, Speculation};
use cilica_lower::{Code, Label, Symbol, evaluate};
use cilica_types::{Dispatch, Known, Method, Scalar, Ty, TypeState};
use core::fmt;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Why a compilation gave no code.
#[derive(Clone, Copy)]
pub(crate) enum Bailout {
    /// Its budget stopped it.
    Budget,
    /// `jit.fail_each_allocation` stopped it.
    Injected,
    /// The platform has no memory left.
    OutOfMemory,
    CodeCacheFull,
    /// A class that arrived meanwhile has broken an assumption.
    StaleAssumption,
    Unsupported(&'static str),
    /// The verifier or the allocator's checker found a fault in the compiler.
    Invalid,
}

impl Bailout {
    fn counter(self, counters: &Counters) -> &Counter {
        match self {
            Self::Budget => &counters.jit_budget_stops,
            Self::Injected => &counters.jit_injected_failures,
            Self::OutOfMemory => &counters.jit_bailouts_memory,
            Self::CodeCacheFull => &counters.jit_bailouts_code_cache,
            Self::StaleAssumption => &counters.jit_bailouts_stale,
            Self::Unsupported(_) => &counters.jit_bailouts_unsupported,
            Self::Invalid => &counters.jit_bailouts_invalid,
        }
    }
}

impl fmt::Display for Bailout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Budget => f.write_str("it reached its memory limit"),
            Self::Injected => f.write_str("a test refused one of its allocations"),
            Self::OutOfMemory => OutOfMemory.fmt(f),
            Self::CodeCacheFull => f.write_str("the code cache is full"),
            Self::StaleAssumption => f.write_str("an assumption no longer holds"),
            Self::Unsupported(what) => write!(f, "the compiler does not support {what}"),
            Self::Invalid => f.write_str("the compiler's checks failed"),
        }
    }
}

impl From<OutOfMemory> for Bailout {
    fn from(_: OutOfMemory) -> Self {
        Self::OutOfMemory
    }
}

/// One method's compilation, over however many attempts.
struct Job<'j> {
    thread: &'j Thread,
    state: &'static MethodState,
    code: &'static Code,
    osr_entry: Option<Label>,
    options: MethodOptions,
}

/// What the options ask of one method's compilation.
struct MethodOptions {
    /// The name of the method's class, for reports. It is empty if no option needs it.
    class: Text,
    directive: Directive,
    dumps: bool,
    fails_each_allocation: bool,
}

/// Compiles the method, or one of its loops, unless that is under way or has been given up.
#[inline(never)]
pub(crate) fn compile(thread: &Thread, state: &'static MethodState, osr_entry: Option<Label>) -> Result<(), Unwind> {
    let (vm, tier) = (thread.vm, &state.tier);
    let is_watched = matches!(state.body, Body::Code(code) if seam::is_watched(vm, code.method));
    if !vm.jit.is_available() || tier.is_refused.load(Relaxed) || is_watched {
        state.calls.set(0);
        return Ok(());
    }
    let claim = || {
        vm.loaders.begin_compilation() && {
            let is_taken = tier.is_compiling.swap(true, Acquire);
            is_taken.then(|| vm.loaders.end_compilation());
            !is_taken
        }
    };
    while !claim() {
        if vm.options.mode != cilica_base::Mode::Jit {
            return Ok(());
        }
        threads::yield_to_others(thread)?;
    }
    if vm.jit.background.offer(thread, (state, osr_entry)) { Ok(()) } else { compile_claimed(thread, state, osr_entry) }
}

/// The caller has set [`crate::compiled::MethodTier::is_compiling`] and told the loaders, and this undoes both.
pub(crate) fn compile_claimed(
    thread: &Thread,
    state: &'static MethodState,
    osr_entry: Option<Label>,
) -> Result<(), Unwind> {
    let tier = &state.tier;
    let Body::Code(code) = state.body else { unreachable!("only register code is compiled") };
    let is_done = osr_entry.is_none() && code.method.entry.load(Acquire) != crate::compiled::Jit::first_entry();
    let outcome =
        if is_done || tier.is_refused.load(Relaxed) { Ok(()) } else { compile_now(thread, state, code, osr_entry) };
    tier.is_compiling.store(false, Release);
    thread.vm.loaders.end_compilation();
    outcome
}

/// A name has any length, so it too is written in the compiler's memory.
fn options_for(thread: &Thread, method: Method) -> Result<MethodOptions, Unwind> {
    let (vm, options) = (thread.vm, &thread.vm.options);
    let read = |class: &str| {
        let selects = |filter: &Option<MethodFilter>| filter.as_ref().is_some_and(|it| it.matches(class, method.name));
        let default_limit = options.default_compile_limit(vm.platform.memory_size());
        MethodOptions {
            class: Text::cut_to_fit(class),
            directive: options.compile_commands.directive(class, method.name, default_limit),
            dumps: selects(&options.jit_dump),
            fails_each_allocation: selects(&options.jit_fail_each_allocation),
        }
    };
    if options.compile_commands.is_empty() && options.jit_dump.is_none() && options.jit_fail_each_allocation.is_none() {
        return Ok(read(""));
    }
    let mut buffer = take_compile_buffer(thread)?;
    let budget = buffer.budget(vm.platform, None);
    let arena = budget.arena(ArenaKind::Scratch);
    Ok(read(arena.format(format_args!("{}", method.owner)).unwrap_or_default()))
}

fn compile_now(
    thread: &Thread,
    state: &'static MethodState,
    code: &'static Code,
    osr_entry: Option<Label>,
) -> Result<(), Unwind> {
    let (vm, method) = (thread.vm, code.method);
    let job = Job { thread, state, code, osr_entry, options: options_for(thread, method)? };

    if job.options.fails_each_allocation {
        for allocation in 0.. {
            match job.attempt(Effort::Full, Some(allocation))? {
                Ok(()) => return Ok(()),
                Err(Bailout::Injected) => vm.counters.jit_injected_failures.increment(),
                Err(_) => break,
            }
        }
    }
    let (mut effort, mut has_swept) = (Effort::Full, false);
    loop {
        let Err(bailout) = job.attempt(effort, None)? else {
            start_stress(thread);
            return Ok(());
        };
        bailout.counter(&vm.counters).increment();
        log!(info, "not compiling {}: {}", method, bailout);
        match bailout {
            Bailout::StaleAssumption if seam::is_watched(vm, method) => return Ok(()),
            // Each time, one more method has a second target, so this ends.
            Bailout::StaleAssumption => {}
            Bailout::Budget if effort == Effort::Full => effort = Effort::Cheap,
            Bailout::CodeCacheFull if !has_swept && vm.jit.registry.lock().retired.is_some() => {
                sweep_code(thread);
                has_swept = true;
            }
            _ => {
                state.tier.is_refused.store(true, Relaxed);
                vm.counters.jit_refused_methods.increment();
                return Ok(());
            }
        }
    }
}

impl Job<'_> {
    fn attempt(&self, effort: Effort, failing_at: Option<usize>) -> Result<Result<(), Bailout>, Unwind> {
        let (vm, mut buffer) = (self.thread.vm, take_compile_buffer(self.thread)?);
        let started = vm.platform.monotonic_ns();
        let (class, directive) = (self.options.class.as_str(), &self.options.directive);
        let mut budget = buffer.budget(vm.platform, directive.limit);
        if let Some(allocation) = failing_at {
            budget = budget.failing_at(allocation);
        }
        let stack_start = vm.platform.stack_bounds().start;
        // SAFETY: the platform vouches for the stack, and no scratch arena outlives the function that makes it.
        let mut outcome =
            unsafe { vm.memory.with_scratch_in(&budget, stack_start, || self.compile_within(&budget, effort)) };
        vm.counters.jit_arena_peak_bytes.raise_to(budget.peak().total() as u64);
        let refusal = budget.refusal().filter(|refusal| refusal.cause != Cause::Host);
        vm.counters.jit_leaked_bytes.add(budget.held_bytes() as u64);
        if let Some(refusal) = &refusal {
            outcome =
                outcome.or(Err(if refusal.cause == Cause::Injected { Bailout::Injected } else { Bailout::Budget }));
        }
        let recompilations = self.state.tier.compilations.fetch_add(1, Relaxed);
        if let Some(statistics) = directive.statistics {
            let compilation = Compilation {
                class,
                method: self.code.method.name,
                outcome: match outcome {
                    Ok(()) => Outcome::Ok,
                    Err(Bailout::Budget | Bailout::OutOfMemory) => Outcome::OutOfMemory,
                    Err(_) => Outcome::Error,
                },
                duration_ns: vm.platform.monotonic_ns() - started,
                recompilations,
                thread: threads::thread_id(self.thread),
            };
            record(vm, MemStatRow::new(&budget, compilation), statistics);
        }
        self.count_work(vm.platform.monotonic_ns() - started, outcome.is_ok());
        match refusal {
            Some(refusal) if directive.at_limit == AtLimit::Crash => {
                vm.report(format_args!("{}", CrashReport { class, method: self.code.method.name, refusal: &refusal }));
                Err(threads::exit(self.thread, ABORT_STATUS))
            }
            _ => Ok(outcome),
        }
    }

    fn count_work(&self, nanoseconds: u64, has_compiled: bool) {
        let (counters, own) = (&self.thread.vm.counters, &self.thread.jit_work);
        counters.jit_compile_ns.add(nanoseconds);
        own.nanoseconds.update(|total| total + nanoseconds);
        if has_compiled {
            let il_bytes = self.code.method.body().ok().flatten().map_or(0, |(_, body)| body.code.len() as u64);
            counters.jit_il_bytes.add(il_bytes);
            own.il_bytes.update(|total| total + il_bytes);
            own.methods.update(|total| total + 1);
        }
    }

    fn compile_within(&self, budget: &Budget<'_>, effort: Effort) -> Result<(), Bailout> {
        let (thread, vm, method) = (self.thread, self.thread.vm, self.code.method);
        let speculation = match (vm.options.deopt_stress, vm.options.jit_speculate) {
            (true, _) => Speculation::Stress,
            (_, true) => Speculation::On,
            (_, false) => Speculation::Off,
        };
        let verify = vm.options.jit_verify;
        let request = Request { code: self.code, osr_entry: self.osr_entry, effort, speculation };
        let (graph_arena, code_arena) = (budget.arena(ArenaKind::Ir), budget.arena(ArenaKind::Code));
        // No object that the compiler touches can die or move meanwhile, so a collection need not wait for it.
        let (graph, mut compiled) = threads::blocked(thread, || -> Result<_, Bailout> {
            let graph = cilica_jit::optimize(&request, &RuntimeQueries { job: self }, &graph_arena).map_err(
                |error| match error {
                    cilica_jit::Error::OutOfMemory => Bailout::OutOfMemory,
                    error => self.report_invalid(format_args!("{error:?}")),
                },
            )?;
            budget.set_nodes(graph.value_count());

            let resolve = |address| match address {
                Address::Symbol(symbol) => {
                    objects::address_of(vm, symbol).map(|address| address as u64).map_err(|_| OutOfMemory)
                }
                Address::Object(object, _) => Ok(object as u64),
                Address::Error(failure) => Ok(core::ptr::from_ref(failure.0) as u64),
            };
            let settings = cilica_codegen::Settings {
                resolve: Some(&resolve),
                method: self.osr_entry.is_none().then_some(method),
                direct_calls: true,
                shared_deopt_entries: vm.options.deopt_shared_entries,
                verify,
            };
            let compiled = cilica_codegen::compile(&graph, &code_arena, &settings).map_err(|error| match error {
                cilica_codegen::Error::OutOfMemory => Bailout::OutOfMemory,
                cilica_codegen::Error::Unsupported(what) => Bailout::Unsupported(what),
                error => self.report_invalid(format_args!("{error}")),
            })?;
            Ok((graph, compiled))
        })?;
        if self.options.dumps {
            let entry = self.osr_entry.unwrap_or(Label(0));
            vm.report(format_args!("{method} from {entry}:\n{graph}\n{compiled}\n"));
        }

        for address in graph.addresses.rows() {
            if let Address::Symbol(Symbol::Class(ty)) = *address
                && !ty.is_abstract()
            {
                ty.class().ok().and_then(|class| admit_class(thread, class).ok()).ok_or(OutOfMemory)?;
            }
        }
        install(
            thread,
            Candidate { graph: &graph, compiled: &mut compiled, method_state: self.state, osr_entry: self.osr_entry },
        )?;
        log!(debug, "compiled {}, {} bytes", method, size_of_val(compiled.words));
        Ok(())
    }

    fn report_invalid(&self, fault: fmt::Arguments<'_>) -> Bailout {
        self.thread.vm.report(format_args!("The compiler failed its own checks on {}: {fault}\n", self.code.method));
        Bailout::Invalid
    }
}

fn record(vm: &Vm, row: MemStatRow, statistics: MemStat) {
    if statistics == MemStat::Print {
        vm.report(format_args!("{row}\n"));
    }
    let mut table = vm.jit.statistics.lock();
    if table.is_none() {
        *table = vm.memory.alloc(MemStatTable::default()).ok();
    }
    table.iter_mut().for_each(|table| table.record(row));
}

/// The running program, as the optimizer sees it.
struct RuntimeQueries<'a> {
    job: &'a Job<'a>,
}

impl RuntimeQueries<'_> {
    fn vm(&self) -> &'static Vm {
        self.job.thread.vm
    }
}

impl cilica_jit::Runtime for RuntimeQueries<'_> {
    fn code(&self, method: Method) -> Option<&'static Code> {
        match exec::method_state(self.vm(), method).ok()?.body {
            Body::Code(code) => Some(code).filter(|_| !seam::is_watched(self.vm(), method)),
            Body::Native(_) | Body::Host(_) => None,
        }
    }

    fn interpreted_code(&self, method: Method) -> Option<&'static Code> {
        match MethodState::of(method)? {
            &MethodState { body: Body::Code(code), ref entries, .. } if entries.get() != 0 => {
                Some(code).filter(|_| !seam::is_watched(self.vm(), method))
            }
            _ => None,
        }
    }

    fn is_initialized(&self, ty: Ty) -> bool {
        ty.state.initialization.load(Acquire) == TypeState::INITIALIZED
    }

    fn read_static(&self, ty: Ty, offset: u32, scalar: Scalar) -> Option<u64> {
        let (statics, mut bits) = (objects::statics_of(self.vm(), ty).ok()?, 0_u64);
        if scalar == Scalar::Object {
            // SAFETY: statics are pinned, and the field is a reference. The code will hold its object's address.
            let object = unsafe { self.vm().heap.pin_referent(AtomicUsize::from_ptr(statics.field(offset as usize))) };
            return Some(Object::address_or_null(object) as u64);
        }
        // SAFETY: the optimizer asks for a field that the code reads, and that no longer changes.
        unsafe { (&raw mut bits).cast::<u8>().copy_from(statics.field(offset as usize), scalar.size() as usize) };
        Some(evaluate::normalize(scalar, bits))
    }

    fn describe_object(&self, object: usize) -> (Ty, Option<u32>) {
        // SAFETY: a static field that no longer changes holds it.
        let object = unsafe { Object::from_address(object) }.expect("the optimizer folds null by itself");
        let ty = object.class().ty;
        (ty, (ty.is_array() || ty.is(Known::String)).then(|| object.length()))
    }

    fn sole_target(&self, dispatch: Dispatch) -> Option<Method> {
        hierarchy::sole_target(self.vm(), dispatch).ok()?
    }

    fn has_guard_failed(&self, code: &'static Code, at: Label, kind: GuardKind) -> bool {
        self.job.state.tier.has_too_many_guard_failures()
            || exec::method_state(self.vm(), code.method).is_ok_and(|state| state.tier.has_guard_failed_at(at, kind))
    }

    fn may_be_debugged(&self, code: &'static Code) -> bool {
        HAS_DEBUGGER && code.debug.is_some_and(|debug| debug.witness.is_some() || seam::is_debugger_attached(self.vm()))
    }

    fn has_flat_profile(&self) -> bool {
        has_flat_profile(self.vm())
    }

    fn compiled_size(&self, method: Method) -> usize {
        MethodState::of(method).map_or(0, |state| state.tier.compiled_size.load(Relaxed) as usize)
    }

    fn verifies(&self) -> bool {
        self.vm().options.jit_verify
    }

    fn leave_phase(&self, name: &'static str, graph: &Graph<'_>) {
        if self.job.options.dumps && self.vm().options.jit_dump_passes {
            self.vm().report(format_args!("{} after {name}:\n{graph}\n", self.job.code.method));
        }
    }
}
