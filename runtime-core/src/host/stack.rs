//! Where the stack of one of the operating system's threads lies.

use crate::stack::stack_pointer;
use core::cell::Cell;
use core::ops::Range;

/// What a thread is taken to have left where it first enters the runtime, on a system that does not tell.
const ASSUMED_SIZE: usize = 512 << 10;
/// Some systems count their guard pages as part of a stack.
const GUARD: usize = 64 << 10;

std::thread_local! {
    static BOUNDS: Cell<Option<(usize, usize)>> = const { Cell::new(None) };
}

/// Says that the calling thread has this much stack left.
pub fn assume(size: usize) {
    BOUNDS.set(Some((stack_pointer() - size, stack_pointer())));
}

pub fn bounds() -> Range<usize> {
    let here = stack_pointer();
    let (start, end) = BOUNDS.get().unwrap_or_else(|| {
        // A coroutine runs on a stack of its own, which the system does not know.
        let known = ask_the_system().filter(|stack| stack.contains(&here));
        known.map_or((here - ASSUMED_SIZE, here), |stack| (stack.start + GUARD.min((here - stack.start) / 2), here))
    });
    BOUNDS.set(Some((start, end)));
    start..end.max(here)
}

#[cfg(target_os = "linux")]
fn ask_the_system() -> Option<Range<usize>> {
    let (mut attributes, mut start, mut size) = (core::mem::MaybeUninit::uninit(), core::ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once the first call has filled them.
    let status = unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return None;
        }
        let status = libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        status
    };
    (status == 0).then(|| start as usize..start as usize + size)
}

#[cfg(target_os = "macos")]
fn ask_the_system() -> Option<Range<usize>> {
    // SAFETY: both only read the calling thread's record.
    let (end, size) = unsafe {
        (
            libc::pthread_get_stackaddr_np(libc::pthread_self()) as usize,
            libc::pthread_get_stacksize_np(libc::pthread_self()),
        )
    };
    Some(end - size..end)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn ask_the_system() -> Option<Range<usize>> {
    None
}
