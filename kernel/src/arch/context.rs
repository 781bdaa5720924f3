//! A thread's registers while it is not running.

/// EL1 on SP_EL0, with interrupts and system errors unmasked.
const THREAD_STATUS: usize = 0b0100;
const INTERRUPTS_MASKED: usize = 1 << 7;

/// The order of the fields is known to `vectors.s`.
#[repr(C)]
#[derive(Clone)]
pub struct Context {
    pub general: [usize; 31],
    pub sp: usize,
    pub pc: usize,
    status: usize,
    pub local: usize,
    float_status: usize,
    pub vectors: [u128; 32],
}

impl Context {
    pub const fn new(pc: usize, sp: usize) -> Self {
        Self { general: [0; 31], sp, pc, status: THREAD_STATUS, local: 0, float_status: 0, vectors: [0; 32] }
    }

    pub fn frame_pointer(&self) -> usize {
        self.general[29]
    }

    pub fn link(&self) -> usize {
        self.general[30]
    }

    /// Tells whether the thread may have been holding one of the kernel's locks.
    pub fn had_interrupts_masked(&self) -> bool {
        self.status & INTERRUPTS_MASKED != 0
    }
}

/// The return addresses along a chain of frame pointers, for as long as it climbs within `stack`.
///
/// # Safety
/// `stack` is readable while the iterator lives.
pub unsafe fn callers(mut frame: usize, mut stack: core::ops::Range<usize>) -> impl Iterator<Item = usize> {
    core::iter::from_fn(move || {
        (frame.is_multiple_of(8) && frame >= stack.start && frame <= stack.end - 16).then_some(())?;
        // SAFETY: both words lie within the stack.
        let [caller, return_address] = unsafe { (frame as *const [usize; 2]).read_volatile() };
        (stack.start, frame) = (frame + 16, caller);
        (return_address != 0).then_some(return_address)
    })
}
