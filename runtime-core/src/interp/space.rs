//! Memory of a size known only at run time, on the machine stack.

use crate::exec;
use crate::stack::{self, stack_pointer};
use crate::state::Thread;
use crate::support::Completion;
use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::Relaxed;

#[repr(align(16))]
struct Aligned<const SIZE: usize>([u8; SIZE]);

type Work<'a> = &'a mut dyn FnMut(*mut u8) -> Completion;

#[inline(never)]
fn with_bytes<const SIZE: usize>(work: Work<'_>) -> Completion {
    work(MaybeUninit::<Aligned<SIZE>>::uninit().as_mut_ptr().cast())
}

/// Whether the collector would find every reference here, and so may run to make room for the stack.
#[derive(Clone, Copy)]
pub(crate) enum Safepoint {
    Yes,
    #[cfg_attr(not(compiled_code), expect(dead_code, reason = "only deoptimization builds frames elsewhere"))]
    No,
}

const SMALLEST_SHIFT: u32 = 6;

struct Size {
    bytes: usize,
    lend: fn(Work<'_>) -> Completion,
}

const fn size<const BYTES: usize>() -> Size {
    Size { bytes: BYTES, lend: with_bytes::<BYTES> }
}

macro_rules! sizes {
    ($($shift:literal)*) => { &[$(size::<{ 2 << $shift }>(), size::<{ 3 << $shift }>()),*] };
}

/// Stable Rust has no frames of variable size, so there is one function for each size: 64, 96, 128, 192 and so on.
static SIZES: &[Size] = sizes!(5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25);

#[inline]
fn smallest_for(bytes: usize) -> Option<&'static Size> {
    let below = bytes.max(1 << SMALLEST_SHIFT) - 1;
    let shift = below.ilog2();
    SIZES.get(2 * (shift + 1 - SMALLEST_SHIFT) as usize + (below >> (shift - 1) & 1) - 1)
}

/// A call that finds its chunk full takes the slow way, so this is the size of a few dozen frames.
const CHUNK: usize = 8 << 10;
/// A call through a function pointer may bring a few more arguments than its callee has registers.
const CHUNK_SLACK: usize = 128;

/// Lends `work` `size` bytes, a multiple of 16, from the thread's present chunk or a new one, unless the stack overflows.
///
/// A request to poll waits for the first operation, when the frame exists and holds its arguments.
#[inline(always)]
pub(crate) fn with_space(
    thread: &Thread,
    size: usize,
    safepoint: Safepoint,
    mut work: impl FnMut(*mut u8) -> Completion,
) -> Completion {
    let (space, start) = (&thread.frame_space, thread.frame_space.free.get());
    if start + size > space.end.get() || stack_pointer() <= thread.stack.limit() {
        return with_new_chunk(thread, size, safepoint, &mut work);
    }
    space.free.set(start + size);
    let completion = work(start as *mut u8);
    space.free.set(start);
    completion
}

#[inline(never)]
fn with_new_chunk(thread: &Thread, size: usize, safepoint: Safepoint, work: Work<'_>) -> Completion {
    let (space, chunk) = (&thread.frame_space, CHUNK.max(size + CHUNK / 2));
    with_stack_space(thread, chunk, safepoint, &mut |start| {
        let outer =
            (space.free.replace(start as usize + size), space.end.replace(start as usize + chunk - CHUNK_SLACK));
        let completion = work(start);
        space.free.set(outer.0);
        space.end.set(outer.1);
        completion
    })
}

/// Lends `work` at least `size` bytes, 16-aligned, in a machine frame of their own, unless the stack overflows.
#[inline]
pub(super) fn with_stack_space(thread: &Thread, size: usize, safepoint: Safepoint, work: Work<'_>) -> Completion {
    match smallest_for(size) {
        Some(size) if stack_pointer() > thread.stack.limit() + size.bytes => (size.lend)(work),
        size => with_more_stack(thread, size, safepoint, work),
    }
}

#[cold]
#[inline(never)]
fn with_more_stack(thread: &Thread, size: Option<&Size>, safepoint: Safepoint, work: Work<'_>) -> Completion {
    let Some(size) = size else { return Completion::Unwind(exec::stack_overflow(thread)) };
    let lowest = stack_pointer().saturating_sub(size.bytes);
    let room = match safepoint {
        Safepoint::Yes => exec::require_stack_down_to(thread, lowest),
        Safepoint::No if stack::has_stack_down_to(thread, lowest) => Ok(()),
        Safepoint::No => Err(exec::stack_overflow(thread)),
    };
    room.map_or_else(Completion::Unwind, |()| (size.lend)(work))
}

#[inline(always)]
pub(super) fn is_asked_to_poll(thread: &Thread) -> bool {
    thread.header.poll.load(Relaxed) != 0
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_size_gets_the_smallest_space_that_fits() {
        let space = |size| super::smallest_for(size).map(|size| size.bytes);
        for (size, expected) in [(0, 64), (64, 64), (65, 96), (96, 96), (97, 128), (129, 192), (3 << 25, 3 << 25)] {
            assert_eq!(space(size), Some(expected), "{size}");
        }
        assert_eq!(space((3 << 25) + 1), None);
        assert_eq!(space(usize::MAX), None);
    }
}
