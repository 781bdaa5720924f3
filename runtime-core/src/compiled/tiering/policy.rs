//! When a method is compiled, and when a running loop moves into compiled code.

use super::compiler::compile;
use super::warm_up::{is_warming_up, note_first_call};
use crate::compiled::Jit;
use crate::compiled::calls::marshal::result_storage;
use crate::compiled::calls::stubs::{self, Ending};
use crate::compiled::code::function::{Function, Status};
use crate::compiled::code::install::CodeRegistry;
use crate::compiled::code::invalidation::sweep_code;
use crate::compiled::frames::context::{CallRegisters, RESULT_BUFFER, ValueRegisters};
use crate::exec::{self, MethodState};
use crate::stack::{InnermostFrame, Segment};
use crate::state::{Thread, Vm};
use crate::support::{Completion, Scratch, Unwind};
use crate::threads::{self, Request};
use cilica_base::{Mode, OnceRef, Options};
use cilica_codegen::Site;
use cilica_jit::ir::GuardKind;
use cilica_lower::{Code, Count, Label, Op};
use cilica_types::Method;
use core::cell::{Cell, UnsafeCell};
use core::sync::atomic::Ordering::{Acquire, Relaxed};
use core::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};

/// After this many of its guards have failed, a method is compiled without any.
const MAX_GUARD_FAILURES: u32 = 6;
/// Code that starts at a loop is slower than that of the whole method, which is compiled after this many entries at most.
const OSR_ENTRIES_BEFORE_COMPILING: u32 = 8;
const FREE_LOOP_EXITS: u32 = 8;
/// The larger a program, the more of its methods are busy only while it warms up. So until then the default thresholds
/// grow by once their size for each so many methods that it has lowered beyond those of a small one.
const METHODS_OF_A_SMALL_PROGRAM: usize = 1792;
const METHODS_FOR_A_DELAY: usize = 320;
const MOST_DELAYS: usize = 6;
/// Retired functions are freed when this many wait.
const SWEEP_BATCH: usize = 32;
/// Under `deopt.stress`, how many polls follow each compilation, and one in how many of them patches frames.
const STRESSED_POLLS: u32 = 200;
const STRESS_PERIOD: u64 = 8;

/// What tiering keeps for one method.
#[derive(Default)]
pub(crate) struct MethodTier {
    /// Its live functions. Only the holder of [`Jit::registry`] uses this.
    functions: Cell<Option<&'static Function>>,
    /// One thread at a time compiles it, and the others go on interpreting.
    pub(in crate::compiled) is_compiling: AtomicBool,
    /// The compiler has given up on it for good.
    pub(in crate::compiled) is_refused: AtomicBool,
    /// How long it has been kept waiting since it turned hot, in halves of the call threshold.
    waited: AtomicU8,
    pub(in crate::compiled) compilations: AtomicU32,
    /// The bytes of its latest function that starts at its entry.
    pub(in crate::compiled) compiled_size: AtomicU32,
    guard_failures: AtomicU32,
    /// For each operation, a bit for each kind of guard that has failed there.
    failed_guards: OnceRef<&'static [AtomicU8]>,
}

// SAFETY: the cell is guarded by the lock.
unsafe impl Sync for MethodTier {}

impl MethodTier {
    fn functions(&self, _: &CodeRegistry) -> impl Iterator<Item = &'static Function> + use<> {
        core::iter::successors(self.functions.get(), |function| function.next.get())
    }

    pub(in crate::compiled) fn add(&self, _: &CodeRegistry, function: &'static Function) {
        if function.osr_entry.is_none() {
            self.compiled_size.store(function.size as u32, Relaxed);
        }
        function.next.set(self.functions.replace(Some(function)));
    }

    /// The interpreter then runs the method for a while, so that its profile learns what went wrong.
    pub(in crate::compiled) fn remove(&self, vm: &Vm, registry: &CodeRegistry, function: &'static Function) {
        let is_it = |other: Option<&Function>| other.is_some_and(|other| core::ptr::eq(other, function));
        let link = self.functions(registry).map(|other| &other.next).find(|next| is_it(next.get()));
        link.unwrap_or(&self.functions).set(function.next.get());
        self.waited.store(0, Relaxed);
        match function.osr_entry.map(|label| function.code().ops[label.0 as usize]) {
            Some(Op::LoopHead { count }) => {
                function.code().counts[count.0 as usize].set(vm.options.jit_loop_threshold / 2)
            }
            _ => function.method_state.calls.set(vm.options.jit_call_threshold / 2),
        }
    }

    /// Whether a method that has reached a threshold must go on for `halves` more.
    fn must_wait(&self, vm: &Vm, halves: u8) -> bool {
        let waited = self.waited.load(Relaxed);
        (waited < 2 * delays(vm)).then(|| self.waited.store(waited + halves, Relaxed)).is_some()
    }

    pub(in crate::compiled) fn end_waiting(&self) {
        self.waited.store(u8::MAX, Relaxed);
    }

    pub(in crate::compiled) fn has_guard_failed_at(&self, at: Label, kind: GuardKind) -> bool {
        self.failed_guards.get().is_some_and(|sites| sites[at.0 as usize].load(Relaxed) >> kind as u8 & 1 != 0)
    }

    pub(in crate::compiled) fn has_too_many_guard_failures(&self) -> bool {
        self.guard_failures.load(Relaxed) >= MAX_GUARD_FAILURES
    }
}

/// What tiering keeps for one thread.
pub(crate) struct ThreadTier {
    /// Stack arguments on their way to compiled code.
    pub(in crate::compiled) stack_arguments: Scratch,
    /// For calls from the interpreter and the host. On the stack they would have to be cleared, and would prevent tail calls.
    pub(in crate::compiled) call_registers: UnsafeCell<CallRegisters>,
    stressed_polls: Cell<u32>,
    stress_state: Cell<u64>,
}

impl ThreadTier {
    pub fn new(vm: &Vm) -> Self {
        Self {
            stack_arguments: Scratch::new(vm.platform),
            call_registers: UnsafeCell::default(),
            stressed_polls: Cell::new(0),
            stress_state: Cell::new(vm.options.seed.into()),
        }
    }

    fn random(&self) -> u64 {
        self.stress_state.set(self.stress_state.get().wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
        self.stress_state.get() >> 32
    }
}

/// What became of an attempt at on-stack replacement.
pub(crate) enum OsrOutcome {
    /// Compiled code has run the activation to its end, handlers included.
    Finished(Completion),
    Continue(Label),
    /// The interpreter has the frame, at an operation that has thrown.
    Unwind(Unwind),
}

/// Code that starts at an outer loop has the inner one as a proper loop, which optimizes far better. So an inner loop that
/// turns hot makes the loop around it more than hot, and gives it one chance to come round.
fn wait_for_outer_loop(code: &Code, at: Label, count: &Count, threshold: u32) -> bool {
    let urgent = threshold.saturating_mul(2);
    let back_edges = code.ops[at.0 as usize..].iter().flat_map(Op::targets).filter(|&&target| target < at);
    let Some(Op::LoopHead { count: outer }) = back_edges.max().map(|head| code.ops[head.0 as usize]) else {
        return false;
    };
    let outer = &code.counts[outer.0 as usize];
    let waits = count.get() < urgent && outer.get() < urgent;
    if waits {
        outer.set(urgent);
        count.set(threshold / 2);
    }
    waits
}

#[inline(always)]
pub(crate) fn has_entry(method: Method) -> bool {
    method.entry.load(Relaxed) != Jit::first_entry()
}

/// How many calls make a method due to be compiled.
#[inline]
pub(crate) fn call_threshold(vm: &Vm) -> u32 {
    if vm.options.mode == Mode::Jit { 0 } else { vm.options.jit_call_threshold }
}

/// How many more times a method has to reach the call threshold.
pub(super) fn delays(vm: &Vm) -> u8 {
    let Options { mode, jit_call_threshold, jit_loop_threshold, .. } = vm.options;
    let is_default = mode != Mode::Jit && [jit_call_threshold, jit_loop_threshold] == Options::DEFAULT_THRESHOLDS;
    let beyond = vm.permanent_methods.load(Relaxed).saturating_sub(METHODS_OF_A_SMALL_PROGRAM);
    let delays = (beyond / METHODS_FOR_A_DELAY).min(MOST_DELAYS) as u8;
    if is_default && delays != 0 && is_warming_up(vm) { delays } else { 0 }
}

/// Whether the program is warming up, and is so large that its time is spread thinly over its methods.
pub(super) fn has_flat_profile(vm: &Vm) -> bool {
    usize::from(delays(vm)) == MOST_DELAYS
}

/// Counts a call to a method that has register code, and compiles it if that is due.
#[inline]
pub(crate) fn has_machine_code(thread: &Thread, method: Method, state: &'static MethodState) -> Result<bool, Unwind> {
    if method.entry.load(Acquire) != Jit::first_entry() {
        return Ok(true);
    }
    let calls = state.calls.bump();
    if calls == 1 && !method.loader.is_collectible() {
        note_first_call(thread.vm);
    }
    if calls < call_threshold(thread.vm) {
        return Ok(false);
    }
    if state.tier.must_wait(thread.vm, 1) {
        state.calls.set(call_threshold(thread.vm) / 2);
        return Ok(false);
    }
    compile(thread, state, None)?;
    Ok(method.entry.load(Acquire) != Jit::first_entry())
}

/// The frame is at the loop head that `count` belongs to.
#[cold]
#[inline(never)]
pub(crate) fn at_hot_loop(thread: &Thread, frame: InnermostFrame<'_>, count: &Count) -> OsrOutcome {
    let (vm, at) = (thread.vm, frame.at());
    let Ok(state) = exec::method_state(vm, frame.code.method) else { return OsrOutcome::Continue(Label(at.0 + 1)) };
    let find = || {
        state
            .tier
            .functions(&vm.jit.registry.lock())
            .find(|function| function.osr_entry == Some(at))
            .map(|function| function.start)
    };
    let find = || if vm.jit.is_available() { find() } else { None };
    if find().is_none() {
        if state.tier.must_wait(vm, 4) {
            count.set(0);
            return OsrOutcome::Continue(Label(at.0 + 1));
        }
        if wait_for_outer_loop(frame.code, at, count, vm.options.jit_loop_threshold) {
            return OsrOutcome::Continue(Label(at.0 + 1));
        }
        // A method that loops this long is worth compiling whole if it is called again.
        state.calls.set(vm.options.jit_call_threshold);
        if let Err(unwind) = compile(thread, state, Some(at)) {
            return OsrOutcome::Unwind(unwind);
        }
    }
    let Some(entry) = find() else {
        count.set(0);
        return OsrOutcome::Continue(Label(at.0 + 1));
    };

    vm.counters.jit_osr_entries.increment();
    state.calls.set(state.calls.get().saturating_add(vm.options.jit_call_threshold / OSR_ENTRIES_BEFORE_COMPILING));
    keep_stress_armed(thread);
    let mut registers = CallRegisters::default();
    (registers.x[0], registers.x[RESULT_BUFFER]) = (frame.registers() as u64, frame.result as u64);
    frame.is_taken_over.set(true);
    // SAFETY: that is what a function takes at a loop head, and nothing has polled since it was found.
    unsafe {
        match stubs::call(thread, entry, &mut registers, core::ptr::null(), 0) {
            Ending::Returned => OsrOutcome::Finished(Completion::Return(
                registers.take_result(result_storage(frame.code.signature), frame.result),
            )),
            Ending::Exception => OsrOutcome::Finished(Completion::Unwind(Unwind::Exception)),
            Ending::Exit => OsrOutcome::Finished(Completion::Unwind(Unwind::Exit)),
            Ending::HandedBack => OsrOutcome::Continue(frame.at()),
            Ending::HandedBackThrowing => OsrOutcome::Unwind(Unwind::Exception),
        }
    }
}

/// Whether the guard stands for the end of the loop at which its function was entered, which the profile could not have
/// seen. That is no misjudgement, so the function is kept for the next time, unless the loop ends often.
pub(crate) fn is_end_of_entered_loop(function: &Function, site: &Site) -> bool {
    let (code, at) = (function.code(), site.label.0 as usize);
    let Some(head) = function.osr_entry.filter(|_| site.scope.0 == 0) else { return false };
    let (Op::Branch { target, count, .. } | Op::BranchZero { target, count, .. }) = code.ops[at] else { return false };
    let Some(last) = code.ops.iter().rposition(|op| op.targets().contains(&head)) else { return false };
    let is_inside = |label: usize| (head.0 as usize..=last).contains(&label);
    let is_rare_exit =
        |side: usize, label| !is_inside(label) && code.counts[count.0 as usize + side].get() < FREE_LOOP_EXITS;
    is_inside(at) && (is_rare_exit(0, target.0 as usize) || is_rare_exit(1, at + 1))
}

/// Retires the function, and keeps the compiler from emitting the same guard again.
pub(crate) fn note_guard_failure(thread: &Thread, function: &'static Function, site: &Site, kind: GuardKind) {
    let (vm, code) = (thread.vm, function.scope(site.scope).code);
    vm.counters.deopt_guards.increment();
    if let Ok(state) = exec::method_state(vm, code.method) {
        let memory = code.method.loader.memory;
        let create = || memory.slice_with(code.ops.len(), |_| AtomicU8::new(0)).and_then(|sites| memory.alloc(&*sites));
        if let Ok(sites) = state.tier.failed_guards.get_or_try(|| create().map(|sites| &*sites)) {
            sites[site.label.0 as usize].fetch_or(1 << kind as u8, Relaxed);
        }
    }
    let mut registry = vm.jit.registry.lock();
    if function.status.get() == Status::Live {
        function.method_state.tier.guard_failures.fetch_add(1, Relaxed);
        registry.retire(vm, function, Status::Retired);
    }
    let is_sweep_due = registry.retired_count >= SWEEP_BATCH;
    drop(registry);
    if is_sweep_due {
        sweep_code(thread);
    }
}

/// `deopt.stress` makes the polls after each compilation stop, and patches frames at some of them.
pub(crate) fn start_stress(thread: &Thread) {
    if thread.vm.options.deopt_stress {
        thread.tier.stressed_polls.set(STRESSED_POLLS);
        keep_stress_armed(thread);
    }
}

#[inline]
pub(crate) fn keep_stress_armed(thread: &Thread) {
    if thread.tier.stressed_polls.get() != 0 {
        threads::request_poll(thread, Request::Stress);
    }
}

pub(crate) fn stress_frames(thread: &Thread, segment: Segment<'_>) {
    let Some(left) = thread.tier.stressed_polls.get().checked_sub(1) else { return };
    thread.tier.stressed_polls.set(left);
    keep_stress_armed(thread);
    if thread.tier.random().is_multiple_of(STRESS_PERIOD) {
        let chosen = thread.tier.random();

        let frames = crate::compiled::frames::walk::of_segment(thread.vm, segment).take(8).enumerate();
        frames.filter(|(depth, _)| chosen >> depth & 1 != 0).for_each(|(_, frame)| frame.patch(thread.vm));
    }
}
