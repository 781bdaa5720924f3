//! The references in an interpreted frame.

use crate::exec;
use crate::gc::Callee;
use crate::stack::Frame;
use crate::state::{Thread, Vm};
use cilica_base::{Fallible, OutOfMemory};
use cilica_heap::Roots;
use cilica_lower::{Code, Home, Liveness, Op, Reg, Registers};
use cilica_types::Kind;

/// What the collector works out about a method, when it first finds it interpreted.
pub(crate) struct FrameMap {
    liveness: Liveness<'static>,
    /// A home among these may be read through a pointer, and so is live throughout.
    escaping: Registers<'static>,
}

impl FrameMap {
    fn of(vm: &Vm, code: &'static Code) -> Fallible<&'static Self> {
        let state = exec::method_state(vm, code.method).map_err(|_| OutOfMemory)?;
        state.frame_map.get_or_try(|| -> Fallible<_> {
            let (memory, scratch) = (code.method.loader.memory, vm.memory.scratch());
            let Liveness { block_starts, sets } = Liveness::compute(code, &scratch)?;
            let liveness = Liveness { block_starts: memory.copy(block_starts)?, sets: memory.copy(sets)? };
            let escaping = memory.slice_with(Registers::words(code), |_| 0)?;
            if !code.homes.is_empty() {
                code.for_each_escaping_register(&mut |register| Registers::insert(escaping, register));
            }
            Ok(&*memory.alloc(Self { liveness, escaping: Registers(escaping) })?)
        })
    }
}

/// Gives the blocks, and the live registers and homes. Without the memory to tell which those are, it gives all.
pub(crate) fn scan_frame(frame: &Frame, thread: &Thread, callee: Callee, roots: &mut Roots<'_, '_>) {
    if frame.code.method.loader.is_collectible() {
        roots.word(core::ptr::from_ref(frame.code) as usize);
    }
    let mut next = frame.blocks.get();
    // SAFETY: a block and its record are in the list only while they exist.
    while let Some(block) = unsafe { next.as_ref() } {
        // SAFETY: as above.
        unsafe { roots.range(block.addresses.clone()) };
        next = block.earlier;
    }
    if scan_live(frame, thread, callee, roots).is_err() {
        let start = frame.registers() as usize;
        // SAFETY: the registers outlive the frame.
        unsafe { roots.range(start..start + 8 * frame.code.registers.len()) };
        scan_homes(frame, thread, roots, |_| true);
    }
}

fn scan_live(frame: &Frame, thread: &Thread, callee: Callee, roots: &mut Roots<'_, '_>) -> Fallible<()> {
    let (code, scratch) = (frame.code, thread.vm.memory.scratch());
    let FrameMap { liveness, escaping } = FrameMap::of(thread.vm, code)?;
    if frame.is_taken_over.get() {
        scan_homes(frame, thread, roots, |home| escaping.contains(home.register) || home.size > Home::LARGEST_MOVED);
        return Ok(());
    }
    let mut inline = [0; 4];
    let buffer = match inline.get_mut(..Registers::words(code)) {
        Some(buffer) => buffer,
        None => scratch.filled(Registers::words(code), 0)?,
    };
    let mut scan_register = |register: Reg| {
        if matches!(code.registers[usize::from(register.0)], Kind::Ref | Kind::I64) {
            // SAFETY: a live register has been assigned.
            roots.word(unsafe { frame.get(register) } as usize);
        }
    };
    let live = match code.ops[frame.at().0 as usize] {
        op @ Op::Call(_) if callee == Callee::HoldsItsArguments => {
            // The place of a struct result may be inside an object.
            op.written_bytes().inspect(|&(place, _)| scan_register(place));
            liveness.during(code, frame.at(), buffer)
        }
        _ => liveness.before(code, frame.at(), buffer),
    };
    let kept = || code.kept_variables().map(|variable| variable.register);
    live.iter().chain(kept()).for_each(scan_register);
    let is_live = |register| escaping.contains(register) || live.contains(register) || kept().any(|it| it == register);
    scan_homes(frame, thread, roots, |home| is_live(home.register));
    Ok(())
}

/// After deoptimization a home may lie in the compiled frame, so each is found through its register.
fn scan_homes(frame: &Frame, thread: &Thread, roots: &mut Roots<'_, '_>, is_live: impl Fn(&Home) -> bool) {
    for home in frame.code.homes.iter().filter(|home| home.holds_references && is_live(home)) {
        // SAFETY: a home's register is set on entry.
        let (start, size) = (unsafe { frame.get(home.register) } as usize, home.size as usize);
        if thread.stack.holds(start, size) {
            // SAFETY: the bytes are in the thread's stack.
            unsafe { roots.range(start..start + size) };
        } else {
            roots.word(start);
        }
    }
}
