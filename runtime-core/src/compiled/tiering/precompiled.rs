//! When a method starts in precompiled code, when it is profiled, and when it leaves that code for the JIT's.

use super::policy::delays;
use super::warm_up::{is_starting, note_first_call};
use crate::compiled::Jit;
use crate::compiled::calls::stubs;
use crate::compiled::code::image_code::ImageCode;
use crate::compiled::code::precompiled::Precompiled;
use crate::exec::{self, Body, MethodState};
use crate::state::{Thread, Vm};
use crate::support::{Outcome, Unwind};
use cilica_base::Mode;
use cilica_lower::Code;
use cilica_types::{Method, Role};
use core::sync::atomic::Ordering::{Acquire, Relaxed};

/// [`cilica_types::MethodData::heat`] of a method that will never ask to be compiled again.
const COLD: i32 = i32::MAX;
/// Opening the library's code costs as much as lowering a hundred methods, so a small program goes without.
const METHODS_BEFORE_OPENING: u64 = 300;
/// How many times over a method of the library must turn hot while the program is starting.
const ROUNDS_WHILE_STARTING: u8 = 16;
/// The interpreter makes this many calls of a method before it takes its caller to be bound for the JIT, and then
/// interprets this many for the profile with which it may be inlined there.
const CALLS_BEFORE_PROFILE: u8 = 32;
const PROFILED_CALLS: u8 = 64;
/// A method with more bytes of CIL is seldom inlined.
const LARGEST_PROFILED: usize = 256;

/// Whether the method's entry leads to machine code, in a runtime that has precompiled code. It lowers nothing.
#[inline]
pub(crate) fn is_precompiled(thread: &Thread, method: Method) -> Result<bool, Unwind> {
    let Some(code) = thread.vm.jit.image_code() else { return Ok(false) };
    if method.entry.load(Acquire) != Jit::first_entry() {
        return Ok(true);
    }
    if method.heat.load(Relaxed) != 0 && thread.vm.options.mode != Mode::AotOnly {
        return Ok(false);
    }
    bind(thread, code, method).map_err(|abrupt| exec::raise(thread, abrupt))
}

fn is_small(method: Method) -> bool {
    method.role != Role::Declared
        || method.body().ok().flatten().is_none_or(|(_, it)| it.code.len() <= LARGEST_PROFILED)
}

/// Opens the library's code for a program that has grown, or for a large method that would otherwise be compiled now.
fn open_if_due(vm: &Vm, code: &ImageCode, method: Method) -> Option<&'static Precompiled> {
    let is_hot = MethodState::of(method).is_some_and(|state| state.calls.get() + 1 >= vm.options.jit_call_threshold);
    let is_due = vm.counters.lower_methods.get() >= METHODS_BEFORE_OPENING
        || is_hot && !is_small(method) && code.section.functions_with_hash(method.hash).next().is_some();
    is_due.then(|| code.open(vm.memory).inspect_err(|_| log!(warn, "no memory for the precompiled library")).ok()?)?
}

#[inline(never)]
fn bind(thread: &Thread, code: &ImageCode, method: Method) -> Outcome<bool> {
    let vm = thread.vm;
    // A native has no function, and in `aot-only` comes here at every call.
    if MethodState::of(method).is_some_and(|state| !matches!(state.body, Body::Code(_))) {
        method.heat.store(COLD, Relaxed);
        return Ok(false);
    }
    let Some(precompiled) = code.opened().or_else(|| open_if_due(vm, code, method)) else { return Ok(false) };
    let found = match precompiled.prepare(thread, method) {
        // The interpreter asks for what is missing only if it gets there, and can make room first.
        Err(_) if code.is_library => None,
        found => found?,
    };
    let Some((start, end)) = found else {
        // Another thread may have bound it meanwhile, and then the count is its.
        _ = method.heat.compare_exchange(0, COLD, Relaxed, Relaxed);
        return Ok(false);
    };
    let registry = vm.jit.registry.lock();
    if method.entry.load(Relaxed) == Jit::first_entry() {
        vm.platform.name_code(start.get()..end, method);
        method.heat.store(if vm.jit.is_available() { first_heat(vm) } else { COLD }, Relaxed);
        if vm.jit.is_available() {
            method.calls_until_profiled.store(CALLS_BEFORE_PROFILE + PROFILED_CALLS, Relaxed);
        }
        registry.set_entry(vm, method, start);
        if code.is_library {
            note_first_call(vm);
            vm.counters.aot_library_methods.increment();
        } else {
            vm.counters.aot_methods.increment();
        }
    }
    Ok(true)
}

fn first_heat(vm: &Vm) -> i32 {
    vm.options.jit_loop_threshold.clamp(1, COLD as u32) as i32
}

/// Counts a call from the interpreter, and gives the method's register code if the call is to be interpreted although
/// the method is precompiled.
#[inline]
pub(crate) fn code_to_profile(
    vm: &Vm,
    caller: Method,
    method: Method,
) -> Option<(&'static MethodState, &'static Code)> {
    let mut left = method.calls_until_profiled.load(Relaxed).checked_sub(1)?;
    // A caller that has an entry is being profiled itself.
    if left >= PROFILED_CALLS && caller.entry.load(Relaxed) != Jit::first_entry() {
        left = PROFILED_CALLS - 1;
    }
    let is_too_large = left == PROFILED_CALLS - 1 && !is_small(method);
    method.calls_until_profiled.store(if is_too_large { 0 } else { left }, Relaxed);
    let state = (left < PROFILED_CALLS && !is_too_large).then(|| exec::method_state(vm, method).ok())??;
    let Body::Code(code) = state.body else { return None };
    state.calls.bump();
    Some((state, code))
}

/// Sends later calls of a hot method to the JIT, by way of the interpreter unless that has its profile already.
pub(crate) fn leave_precompiled(thread: &Thread, method: Method) {
    let (vm, rounds) = (thread.vm, method.hot_rounds.load(Relaxed).saturating_add(1));
    let is_library = vm.jit.image_code().is_some_and(|code| code.is_library);
    let least = if is_library && is_starting(vm) { ROUNDS_WHILE_STARTING } else { 1 };
    if rounds < least * (1 + delays(vm) / 2) {
        method.hot_rounds.store(rounds, Relaxed);
        return method.heat.store(first_heat(vm), Relaxed);
    }
    method.heat.store(COLD, Relaxed);
    let Some(state) = vm.jit.is_available().then(|| exec::method_state(vm, method).ok()).flatten() else { return };
    let registry = vm.jit.registry.lock();
    if vm.jit.precompiled().and_then(|precompiled| precompiled.function_at(method.entry.load(Relaxed))).is_some() {
        log!(debug, "{} is hot, and leaves its precompiled code", method);
        let (threshold, has_profile) = (vm.options.jit_call_threshold, state.calls.get() >= PROFILED_CALLS.into());
        state.calls.set(if has_profile { threshold } else { threshold / 2 });
        state.tier.end_waiting();
        method.calls_until_profiled.store(0, Relaxed);
        registry.set_entry(vm, method, stubs::first_entry());
    }
}
