//! Walking and unwinding the frames of a segment.

use super::context::{Context, FP, LR};
use super::deopt::{Cause, deoptimize};
use crate::compiled::calls::marshal::Next;
use crate::compiled::calls::stubs::{self, Ending};
use crate::compiled::code::function::Function;
use crate::compiled::code::precompiled::Return;
use crate::stack::{self, Activation, ManagedFrame, Segment};
use crate::state::{Thread, Vm};
use crate::support::Unwind;
use cilica_codegen::{Frame, Site, SiteKind};
use core::marker::PhantomData;
use core::ops::ControlFlow;

/// A frame that is waiting for a call to return. It is found only through a [`Segment`].
#[derive(Clone, Copy)]
pub(crate) struct CompiledFrame<'s> {
    pub origin: Origin,
    /// Its x29.
    pub base: usize,
    /// Where its callee keeps the address to return to.
    return_address: *mut usize,
    /// That address leads to deoptimization.
    pub is_patched: bool,
    segment: PhantomData<Segment<'s>>,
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
    fn landing(&self) -> Option<usize> {
        match self.origin {
            Origin::Jit(function, site) => Some(function.start + site.landing()? as usize),
            Origin::Precompiled(Return { site, start, .. }) => Some(start + site.landing? as usize),
        }
    }

    fn environment(&self) -> usize {
        let is_complete = match self.origin {
            Origin::Jit(_, site) => site.kind != SiteKind::Prologue,
            Origin::Precompiled(Return { site, .. }) => !site.is_prologue,
        };
        // SAFETY: a complete frame has its slots.
        self.layout().environment.filter(|_| is_complete).map_or(0, |slot| unsafe { self.read(slot) } as usize)
    }

    /// From the return address to the function, by way of the original-PC slot if the address was patched. `None` at
    /// the end of the segment.
    ///
    /// # Safety
    /// The two belong to one frame of a segment.
    #[inline]
    unsafe fn at(vm: &Vm, base: usize, return_address: *mut usize) -> Option<Self> {
        // SAFETY: the return address is a frame's, and a patched frame has its original PC in the slot.
        unsafe {
            let address = return_address.read();
            if stubs::is_in_call(address) {
                return None;
            }
            if let Some(found) = vm.jit.precompiled().and_then(|code| code.returning_to(vm, address)) {
                return Some(Self {
                    origin: Origin::Precompiled(found),
                    base,
                    return_address,
                    is_patched: false,
                    segment: PhantomData,
                });
            }
            let original = |slot: usize| ((base + slot) as *const usize).read();
            let returning_to = |pc: usize| Some((pc, vm.jit.chunks.function_at(pc - 4)?));
            let (mut pc, function) = returning_to(address)
                .or_else(|| returning_to(original(vm.jit.blob.slot_of(address)?)))
                .expect("a segment holds only compiled frames");
            if function.deopt_stub.is_some_and(|stub| pc == function.start + stub as usize) {
                pc = original(function.frame.original_pc.expect("a function with a stub has a slot") as usize);
            }
            let site = Site::find(function.sites, (pc - function.start) as u32).expect("every call is a site");
            Some(Self {
                origin: Origin::Jit(function, site),
                base,
                return_address,
                is_patched: pc != address,
                segment: PhantomData,
            })
        }
    }

    #[inline]
    pub fn innermost(vm: &Vm, segment: Segment<'s>) -> Option<Self> {
        let context = segment.context();
        // SAFETY: the context's x29 and x30 are the base and the return address of the segment's first frame.
        unsafe { Self::at(vm, (*context).x[FP] as usize, (&raw mut (*context).x[LR]).cast()) }
    }

    #[inline]
    fn caller(&self, vm: &Vm) -> Option<Self> {
        let record = self.base as *mut usize;
        // SAFETY: a frame starts with its caller's x29 and its own return address.
        unsafe { Self::at(vm, record.read(), record.add(1)) }
    }

    /// The word at an offset from x29.
    ///
    /// # Safety
    /// The frame has a word there.
    pub unsafe fn read(&self, offset: u32) -> u64 {
        // SAFETY: the frame is on the stack, and has a word at that offset.
        unsafe { ((self.base + offset as usize) as *const u64).read() }
    }

    /// Makes the frame deoptimize when control comes back to it. A site without a state has no way back.
    pub fn patch(&self, vm: &Vm) {
        let Origin::Jit(function, site) = self.origin else { return };
        let has_state = !matches!(site.kind, SiteKind::Guard(_)) && site.state(function.states).is_some();
        let Some(slot) = function.frame.original_pc.filter(|_| has_state && !self.is_patched) else { return };
        let (entry, counter) = match function.deopt_stub {
            Some(stub) => (function.start + stub as usize, &vm.counters.deopt_frames_own_stub),
            None => (vm.jit.blob.entry_for(slot, vm), &vm.counters.deopt_frames_shared),
        };
        // SAFETY: the slot is the frame's own, and no frame of a segment returns while that is held.
        unsafe { ((self.base + slot as usize) as *mut usize).write(self.return_address.replace(entry)) };
        counter.increment();
    }

    /// Turns the context, whose innermost frame this is, into that of the call to it.
    pub fn pop(&self, context: &mut Context) {
        let layout = self.layout();
        // SAFETY: the frame is complete, and so has its record and its saved registers.
        unsafe {
            layout.saved_registers().for_each(|(register, offset)| *context.word(register) = self.read(offset));
            (context.x[FP], context.x[LR]) = (self.read(0), self.read(8));
        }
        context.sp = self.base + layout.size as usize;
    }
}

/// From the innermost out. Each frame is found only when it is asked for, so it may be patched until then.
pub(crate) fn of_segment<'s>(vm: &Vm, segment: Segment<'s>) -> impl Iterator<Item = CompiledFrame<'s>> {
    let mut last: Option<CompiledFrame<'s>> = None;
    core::iter::from_fn(move || {
        last = Some(last.map_or_else(|| CompiledFrame::innermost(vm, segment), |frame| frame.caller(vm))?);
        last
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

/// Makes the context end its segment's [`stubs::call`], to which it has been unwound.
pub(crate) fn end_segment(context: &mut Context, ending: Ending) -> usize {
    context.x[0] = ending as u64;
    stubs::end_call as *const () as usize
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

/// The second pass, up to the next handler or the end of the segment.
///
/// # Safety
/// The context is the thread's innermost.
#[inline(never)]
pub(crate) unsafe fn unwind_segment(thread: &Thread, context: *mut Context, unwind: Unwind) -> Next {
    // SAFETY: the innermost context is complete, and each frame is done with before it is popped.
    unsafe {
        while let Some(frame) = CompiledFrame::innermost(thread.vm, Segment::new(context)) {
            match (unwind, frame.landing()) {
                (Unwind::Exception, Some(_)) if frame.is_patched => {
                    return deoptimize(thread, context, Cause::Exception);
                }
                (Unwind::Exception, Some(landing)) => return Ok(landing),
                (Unwind::Exception, None) => frame.pop(&mut *context),
                // The frame may be incomplete, and no register matters any more.
                (Unwind::Exit, _) => ((*context).x[FP], (*context).x[LR]) = (frame.read(0), frame.read(8)),
            }
        }
        Ok(end_segment(&mut *context, if unwind == Unwind::Exit { Ending::Exit } else { Ending::Exception }))
    }
}
