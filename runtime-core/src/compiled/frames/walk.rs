//! Walking and patching the frames of a segment.

use super::context::{Context, FP, LR};
use super::pointer::{FramePointer, StackSlot};
use crate::compiled::calls::stubs;
use crate::compiled::code::address::CodeAddress;
use crate::compiled::code::function::Function;
use crate::compiled::code::precompiled::Return;
use crate::stack::{self, Activation, ManagedFrame, Segment};
use crate::state::{Thread, Vm};
use cilica_codegen::{Frame, Site, SiteKind};
use core::ops::ControlFlow;

/// A frame that is waiting for a call to return. It is found only through a [`Segment`].
#[derive(Clone, Copy)]
pub(crate) struct CompiledFrame<'s> {
    pub origin: Origin,
    pub base: FramePointer<'s>,
    /// Where its callee keeps the address to return to.
    return_address: StackSlot<'s>,
    /// That address leads to deoptimization.
    pub is_patched: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Origin {
    Jit(&'static Function, &'static Site),
    Precompiled(Return),
}

impl<'s> CompiledFrame<'s> {
    pub fn layout(&self) -> &Frame {
        match &self.origin {
            Origin::Jit(function, _) => &function.frame,
            Origin::Precompiled(Return { function, .. }) => &function.frame,
        }
    }

    /// Where an exception goes on in the function.
    pub fn landing(&self) -> Option<CodeAddress> {
        match self.origin {
            Origin::Jit(function, site) => Some(function.start.offset(site.landing()?)),
            Origin::Precompiled(Return { site, start, .. }) => Some(start.offset(site.landing?)),
        }
    }

    fn environment(&self) -> usize {
        let is_complete = match self.origin {
            Origin::Jit(_, site) => site.kind != SiteKind::Prologue,
            Origin::Precompiled(Return { site, .. }) => !site.is_prologue,
        };
        // SAFETY: a complete frame has its slots.
        self.layout()
            .environment
            .filter(|_| is_complete)
            .map_or(0, |slot| unsafe { self.base.slot(slot) }.get() as usize)
    }

    /// From the return address to the function, by way of the original-PC slot if the address was patched. `None` at
    /// the end of the segment.
    #[inline]
    fn at(vm: &Vm, (base, return_address): (FramePointer<'s>, StackSlot<'s>)) -> Option<Self> {
        let address = return_address.get() as usize;
        if stubs::is_in_call(address) {
            return None;
        }
        if let Some(found) = vm.jit.precompiled().and_then(|code| code.returning_to(vm, address)) {
            return Some(Self { origin: Origin::Precompiled(found), base, return_address, is_patched: false });
        }
        // SAFETY: a patched frame has the original-PC slot that its entry or its function names.
        let original = |slot: u32| unsafe { base.slot(slot) }.get() as usize;
        let returning_to = |pc: usize| Some((pc, vm.jit.chunks.function_at(pc - 4)?));
        let (mut pc, function) = returning_to(address)
            .or_else(|| returning_to(original(vm.jit.blob.slot_of(address)?)))
            .expect("a segment holds only compiled frames");
        if function.deopt_stub.is_some_and(|stub| pc == function.start.offset(stub).get()) {
            pc = original(function.frame.original_pc.expect("a function with a stub has a slot"));
        }
        let site = Site::find(function.sites, (pc - function.start.get()) as u32).expect("every call is a site");
        Some(Self { origin: Origin::Jit(function, site), base, return_address, is_patched: pc != address })
    }

    #[inline]
    pub fn innermost(vm: &Vm, segment: Segment<'s>) -> Option<Self> {
        Self::at(vm, FramePointer::innermost(segment))
    }

    /// Makes the frame deoptimize when control comes back to it. A site without a state has no way back.
    pub fn patch(&self, vm: &Vm) {
        let Origin::Jit(function, site) = self.origin else { return };
        let has_state = !matches!(site.kind, SiteKind::Guard(_)) && site.state(function.states).is_some();
        let Some(slot) = function.frame.original_pc.filter(|_| has_state && !self.is_patched) else { return };
        let (entry, counter) = match function.deopt_stub {
            Some(stub) => (function.start.offset(stub), &vm.counters.deopt_frames_own_stub),
            None => (vm.jit.blob.entry_for(slot, vm), &vm.counters.deopt_frames_shared),
        };
        let original = self.return_address.replace(entry.get() as u64);
        // SAFETY: the function's layout has this slot.
        unsafe { self.base.slot(slot) }.replace(original);
        counter.increment();
    }

    /// Turns the context, whose innermost frame this is, into that of the call to it.
    pub fn pop(&self, context: &mut Context) {
        let layout = self.layout();
        for (register, offset) in layout.saved_registers() {
            // SAFETY: the frame is complete, and so has its saved registers.
            *context.word(register) = unsafe { self.base.slot(offset) }.get();
        }
        self.pop_record(context);
        context.sp = self.base.address(layout.size);
    }

    /// The same for x29 and x30 alone.
    pub fn pop_record(&self, context: &mut Context) {
        let (base, return_address) = self.base.caller();
        (context.x[FP], context.x[LR]) = (base.address(0) as u64, return_address.get());
    }
}

/// From the innermost out. Each frame is found only when it is asked for, so it may be patched until then.
pub(crate) fn of_segment<'s>(vm: &Vm, segment: Segment<'s>) -> impl Iterator<Item = CompiledFrame<'s>> {
    let mut last: Option<FramePointer<'s>> = None;
    core::iter::from_fn(move || {
        let place = last.map_or_else(|| FramePointer::innermost(segment), FramePointer::caller);
        CompiledFrame::at(vm, place).inspect(|frame| last = Some(frame.base))
    })
}

pub(crate) fn of_thread(thread: &Thread) -> impl Iterator<Item = CompiledFrame<'_>> {
    let contexts = stack::activations(thread).filter_map(|activation| match activation {
        Activation::Compiled(context) => Some(context),
        _ => None,
    });
    // SAFETY: a `Thread` is not `Sync`, so this one is the caller or is stopped, and its records stay linked.
    contexts.flat_map(|context| of_segment(thread.vm, unsafe { Segment::new(context) }))
}

pub(crate) fn walk_segment<B>(
    thread: &Thread,
    segment: Segment<'_>,
    mut visit: impl FnMut(ManagedFrame) -> ControlFlow<B>,
) -> ControlFlow<B> {
    for frame in of_segment(thread.vm, segment) {
        let environment = frame.environment();
        match (frame.origin, thread.vm.jit.precompiled()) {
            (Origin::Jit(function, site), _) => {
                function.inline_chain(site).try_for_each(|(code, at)| visit(ManagedFrame { code, at, environment }))?;
            }
            (Origin::Precompiled(Return { function, site, .. }), Some(code)) => {
                match code.walk(thread.vm, &function, site, environment, &mut visit) {
                    Ok(flow) => flow?,
                    Err(error) => thread.walk_failure.set(Some(error)),
                }
            }
            (Origin::Precompiled(..), None) => unreachable!("the frame came from the image"),
        }
    }
    ControlFlow::Continue(())
}
