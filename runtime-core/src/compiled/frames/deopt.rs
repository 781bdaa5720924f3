//! Deoptimization: a compiled frame goes on in the interpreter.
//!
//! A frame that is not running is deoptimized lazily. Its return address moves to its original-PC slot, and an entry of
//! the shared blob takes its place. The entry says how far above x29 the slot is, so a walker gets from the entry to
//! the slot, from there to the original PC, and so to the function. A frame whose slot no entry reaches uses a stub of its
//! function's own.
//!
//! The interpreted frames are built on top of the compiled one, which stays as the memory of their homes. The context is
//! popped first, so walkers see each method once. When the outermost ends, its caller gets the result. A function that
//! took over a loop hands its outermost frame back to the interpreter that entered it instead, so an activation that
//! changes tier many times uses no more stack.

use super::context::{Context, SmallStruct, ValueRegisters};
use super::innermost::InnermostContext;
use super::unwind::end_segment;
use super::walk::{CompiledFrame, Origin};
use crate::compiled::HAS_JIT;
use crate::compiled::calls::marshal::{Next, complete, result_storage, returns_in_buffer};
use crate::compiled::calls::stubs::Ending;
use crate::compiled::code::function::Function;
use crate::compiled::tiering::policy::{is_end_of_entered_loop, note_guard_failure};
use crate::interp::{self, Safepoint};
use crate::stack::{self, Block, Frame, InnermostFrame};
use crate::state::Thread;
use crate::support::{ABORT_STATUS, Completion, FromBits, Outcome, ToBits, Unwind, copy_plain};
use crate::{exec, objects, seam, threads};
use cilica_base::Fallible;
use cilica_codegen::{Site, SiteKind, Source, State, StateEntry};
use cilica_heap::Object;
use cilica_jit::ir::{GuardKind, Reentry, Width};
use cilica_lower::{Code, Label, Op, Reg};
use cilica_types::{Class, Kind, Known, Storage};
use core::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    Guard,
    /// The patched frame's call has returned.
    Return,
    /// The second pass has reached a handler of the patched frame.
    Exception,
}

/// How an interpreted frame starts again.
enum Start {
    At(Label),
    Ended(Completion),
}

struct Rebuilder<'t> {
    thread: &'t Thread,
    frame: CompiledFrame<'t>,
    function: &'static Function,
    /// As they were at the site.
    registers: Context,
    state: State<'static>,
    cause: Cause,
    /// An `object[]` of the objects that the compiler had removed.
    objects: Option<Object>,
    /// What the frame has taken with `localloc`, which the interpreter goes on using.
    blocks: Range<usize>,
}

impl Rebuilder<'_> {
    fn value(&mut self, source: Source) -> u64 {
        use crate::objects::ObjectExt;
        match source {
            Source::Register(register) => *self.registers.word(register),
            // SAFETY: the state describes this frame.
            Source::Spill(offset) => unsafe { self.frame.base.slot(offset) }.get(),
            Source::Constant(bits) => bits,
            Source::FrameAddress(offset) => self.frame.base.address(offset) as u64,
            Source::Object(index) => self
                .objects
                .and_then(|objects| objects.reference(cilica_base::layout::ELEMENTS_OFFSET + 8 * index))
                .to_bits(),
        }
    }

    /// Allocates the removed objects, and writes what was kept in registers to them and to the homes.
    fn restore_memory(&mut self) -> Outcome<()> {
        let thread = self.thread;
        let classes =
            self.state.map_while(|entry| if let StateEntry::Object { class } = entry { Some(class) } else { None });
        if let count @ 1.. = classes.clone().count() {
            let objects = objects::new_essential(
                thread,
                thread.vm.universe.known(Known::Object)?.vector()?.class()?,
                count as u32,
            )?;
            self.objects = Some(objects);
            for (index, class) in classes.enumerate() {
                // SAFETY: the state says that this is a class.
                let class = unsafe { <&Class>::from_bits(self.value(class)) };
                objects::set_element(thread, objects, index, Some(objects::new_essential(thread, class, 0)?));
            }
        }
        for entry in self.state {
            let StateEntry::Store { base, offset, width, value } = entry else { continue };
            let (address, low) = (self.value(base) + u64::from(offset), self.value(value));
            let high = match value {
                Source::Register(register) if register.is_vector() => {
                    self.registers.v[usize::from(register.number())][1]
                }
                // SAFETY: a vector's spill has two words.
                Source::Spill(offset) if width == Width::V128 => unsafe { self.frame.base.slot(offset + 8) }.get(),
                _ => low,
            };
            // SAFETY: the state says that the place has this width. Any address has a card.
            unsafe {
                (address as *mut u8).copy_from([low, high].as_ptr().cast(), width.size() as usize);
                thread.header.cards.get().mark(address as usize);
            }
        }
        Ok(())
    }

    /// Frame `depth` of the state, counting from the innermost, and its registers.
    fn nth_frame(&self, depth: usize) -> (&'static Code, Label, Reentry, State<'static>) {
        let mut entries = self.state;
        let Some(StateEntry::Frame { scope, label, reentry }) = entries.by_ref().filter(is_frame).nth(depth) else {
            unreachable!("the state has that many frames")
        };
        (self.function.scope(scope).code, label, reentry, entries)
    }

    /// Fills frame `depth` and runs the frames inside it. Returns how it goes on.
    ///
    /// # Safety
    /// `frame` is of that frame's code, and is linked as the thread's innermost interpreted frame.
    unsafe fn start(&mut self, depth: usize, frame: &Frame) -> Start {
        let (code, label, reentry, entries) = self.nth_frame(depth);
        // SAFETY: the state lists registers of this code, and describes the call that the frame is at, if any.
        unsafe {
            frame.op.set(&code.ops[label.0 as usize]);
            seam::prepare_deoptimized(self.thread.vm, frame);
            for entry in entries.take_while(|entry| !is_frame(entry)) {
                if let StateEntry::Register { register, value } = entry
                    && usize::from(register.0) < code.registers.len()
                {
                    frame.set(register, self.value(value));
                }
            }
            if depth == 0 && self.cause == Cause::Exception {
                return Start::Ended(Completion::Unwind(Unwind::Exception));
            }
            let call = match code.ops[label.0 as usize] {
                Op::Call(call) if reentry == Reentry::After || depth > 0 => call,
                _ => return Start::At(Label(label.0 + u32::from(reentry == Reentry::After))),
            };
            let storage = result_storage(call.signature);
            let (place, register) = match storage {
                Some(Storage::Struct(_)) => (call.result.map_or(0, |register| frame.get(register)) as *mut u8, None),
                _ => (core::ptr::null_mut(), call.result),
            };
            let value = match depth.checked_sub(1).map(|inner| self.run(inner, place)) {
                None => Ok(self.registers.take_result(storage, place)),
                Some(Completion::Return(value)) => Ok(value),
                Some(Completion::Unwind(unwind)) => Err(unwind),
                Some(Completion::TailCall) => exec::call(self.thread, self.thread.tail_call.take()),
            };
            match value {
                Ok(value) => {
                    register.inspect(|&register| frame.set(register, value));
                    Start::At(Label(label.0 + 1))
                }
                Err(unwind) => Start::Ended(Completion::Unwind(unwind)),
            }
        }
    }

    /// Runs frame `depth` to its end.
    ///
    /// # Safety
    /// If its method returns a struct, `result` has room for that.
    unsafe fn run(&mut self, depth: usize, result: *mut u8) -> Completion {
        let thread = self.thread;
        let blocks = Block { addresses: core::mem::take(&mut self.blocks), earlier: core::ptr::null() };
        // SAFETY: the frame is new, and `start` fills all that is live.
        interp::with_frame(thread, self.nth_frame(depth).0, core::ptr::null(), result, Safepoint::No, |frame| unsafe {
            frame.blocks.set(&blocks);
            match self.start(depth, frame) {
                Start::At(label) => interp::run(thread, InnermostFrame::new(frame, label)),
                Start::Ended(Completion::Unwind(Unwind::Exception)) if let Some(entry) = frame.handler_entry() => {
                    interp::run(thread, InnermostFrame::new(frame, entry))
                }
                Start::Ended(completion) => completion,
            }
        })
    }

    /// Puts the outermost frame back where the function took it from. It fails only before it has done anything.
    ///
    /// # Safety
    /// `frame` is the one that the function took over.
    unsafe fn hand_back(&mut self, depth: usize, frame: &Frame) -> Fallible<Ending> {
        let (code, scratch) = (frame.code, self.thread.vm.memory.scratch());
        // SAFETY: these are the frame's registers, and a home that moved into the compiled frame is still there.
        unsafe {
            let places = scratch.slice_with(code.homes.len(), |index| frame.get(code.homes[index].register))?;
            frame.is_taken_over.set(false);
            let start = self.start(depth, frame);
            for (home, &place) in code.homes.iter().zip(&*places) {
                let moved = frame.get(home.register);
                if moved == place {
                    continue;
                }
                copy_plain(place, moved, home.size);
                for register in (0..code.registers.len()).map(|index| Reg(index as u16)) {
                    let offset = frame.get(register).wrapping_sub(moved);
                    if offset < home.size.into()
                        && matches!(code.registers[usize::from(register.0)], Kind::Ref | Kind::I64)
                    {
                        frame.set(register, place + offset);
                    }
                }
            }
            Ok(match start {
                Start::At(label) => {
                    frame.op.set(&code.ops[label.0 as usize]);
                    Ending::HandedBack
                }
                Start::Ended(Completion::Unwind(Unwind::Exception)) => Ending::HandedBackThrowing,
                Start::Ended(_) => Ending::Exit,
            })
        }
    }

    /// The x8 of a method that returns through it is the register after the last of the outermost frame.
    fn result_buffer(&mut self, depth: usize) -> *mut u8 {
        let (code, _, _, mut entries) = self.nth_frame(depth);
        let source = entries.find_map(|entry| match entry {
            StateEntry::Register { register, value } if usize::from(register.0) == code.registers.len() => Some(value),
            _ => None,
        });
        // Without one, no path from here returns.
        source.map_or(0, |source| self.value(source)) as *mut u8
    }
}

fn is_frame(entry: &StateEntry) -> bool {
    matches!(entry, StateEntry::Frame { .. })
}

/// Runs the context's innermost frame, which is patched or at a guard, to its end in the interpreter.
#[inline(never)]
pub(crate) fn deoptimize(thread: &Thread, context: InnermostContext<'_>, cause: Cause) -> Next {
    let frame = CompiledFrame::innermost(thread.vm, context.segment()).filter(|_| HAS_JIT);
    let Some(frame @ CompiledFrame { origin: Origin::Jit(function, site), .. }) = frame else {
        unreachable!("only the JIT's frames deoptimize")
    };
    let (root, is_osr, stack_bytes) = (function.code(), function.osr_entry.is_some(), function.frame.stack_bytes);
    let state = site.state(function.states).expect("a site that deoptimizes has a state");
    note_cause(thread, function, site);

    let registers = context.with(|context| *context);
    let blocks = if function.frame.has_localloc { registers.sp..frame.base.address(0) } else { 0..0 };
    let mut rebuilder = Rebuilder { thread, frame, function, registers, state, cause, objects: None, blocks };
    let exception = thread.header.exception.get();
    if rebuilder.restore_memory().is_err() {
        thread.vm.report(format_args!("Out of memory while deoptimizing {}.\n", root.method));
        return Err(threads::exit(thread, ABORT_STATUS));
    }
    thread.header.exception.set(exception);
    let depth = state.filter(is_frame).count() - 1;
    thread.vm.counters.deopt_inlined_frames.add(depth as u64);
    context.with(|context| frame.pop(context));

    // The state is read until the innermost frame has started, and after that the function may be freed.
    // SAFETY: the record that entered the function stays linked until the function has ended.
    let taken_over =
        stack::activations(thread).nth(1).filter(|_| is_osr).and_then(|it| unsafe { it.innermost_frame() });
    if let Some(interpreted) = taken_over.filter(|_| !allocates_on_stack(root))
        // SAFETY: a function that starts at a loop was entered from the frame that it took over.
        && let Ok(ending) = unsafe { rebuilder.hand_back(depth, interpreted) }
    {
        thread.vm.counters.deopt_osr_frames.increment();
        return Ok(context.with(|context| end_segment(context, ending)));
    }

    let mut small_result = SmallStruct::default();
    let result = match taken_over {
        _ if !returns_in_buffer(root.signature) => small_result.as_mut_ptr().cast(),
        Some(interpreted) => interpreted.result,
        None => rebuilder.result_buffer(depth),
    };
    // SAFETY: `result` has room for the method's result, and the popped context is that of the call to the method.
    unsafe {
        let completion = rebuilder.run(depth, result);
        complete(thread, context, root.signature, stack_bytes as usize, completion, result)
    }
}

/// Logs why a frame deoptimizes, and tells tiering of a guard that has failed.
fn note_cause(thread: &Thread, function: &'static Function, site: &Site) {
    let (root, method) = (function.code().method, function.scope(site.scope).code.method);
    match site.kind {
        SiteKind::Guard(GuardKind::BranchNotTaken) if is_end_of_entered_loop(function, site) => {
            thread.vm.counters.jit_osr_exits.increment()
        }
        SiteKind::Guard(kind) => {
            let name = format_args!("{kind:?}");
            log!(debug, "deoptimizing {} at {} {}: its {} guard failed", root, method, site.label, name);
            note_guard_failure(thread, function, site, kind);
        }
        _ => log!(debug, "deoptimizing {} at {} {}: its frame was patched", root, method, site.label),
    }
}

/// Blocks that compiled code took from the stack go with its frame, which therefore has to stay.
fn allocates_on_stack(code: &Code) -> bool {
    code.ops.iter().any(|op| matches!(op, Op::Localloc { .. }))
}
