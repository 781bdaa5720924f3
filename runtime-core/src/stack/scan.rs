//! The references on a stopped thread's stack.
//!
//! Rust frames and compiled frames are scanned word by word. The interpreter's own machine frames are passed over: it
//! keeps every reference in a register or a home, and what an earlier call left in those frames would retain garbage.
//! A function that starts a scanned run is never inlined, so that its callers' locals all lie above its record.

use super::Activation;
use crate::thread::Thread;
use cilica_heap::Roots;

impl Thread {
    pub(crate) fn scan_stack(&self, roots: &mut Roots<'_, '_>) {
        // Where the run of frames that is scanned word by word began, if the walk is inside one.
        let mut run = None;
        let end_run = |run: &mut Option<usize>, end: usize, roots: &mut Roots<'_, '_>| {
            if let Some(start) = run.take().filter(|&start| start < end) {
                // SAFETY: both ends are records on this thread's stack.
                unsafe { roots.range(start..end) };
            }
        };
        for link in self.links() {
            let address = core::ptr::from_ref(link) as usize;
            match link.activation {
                Activation::Boundary(registers) | Activation::Stopped(registers) => {
                    // SAFETY: the registers outlive their record.
                    unsafe { &*registers }.0.iter().for_each(|&word| roots.word(word));
                    run = run.or(Some(address));
                }
                Activation::Compiled(_) => run = run.or(Some(address)),
                Activation::Native => end_run(&mut run, address, roots),
                Activation::Interpreted(frame) => {
                    end_run(&mut run, address, roots);
                    // SAFETY: the frame outlives its record.
                    unsafe { &*frame }.scan(self.vm, roots);
                }
            }
        }
        end_run(&mut run, self.stack.end, roots);
    }
}
