//! Does each thing that the page tables must stop. None of this is sound, and none of it gets past one instruction.

use crate::memory::{RETURN, call};
use cilica_kernel::{Inspector, Kernel};
use core::fmt::{self, Write};
use core::hint::black_box;
use runtime_core::{CodeMemory, PAGE_SIZE};

const LOAD_THROUGH_X0: u32 = 0xF940_0000;
static CONSTANT: u32 = RETURN;

struct OneMethod {
    code: usize,
    /// As if a stopped thread held a lock that a later counter needs.
    is_stuck: bool,
}

impl Inspector for OneMethod {
    fn describe_code(&self, pc: usize, out: &mut dyn Write) -> Option<fmt::Result> {
        (pc == self.code).then(|| out.write_str("Generated.Method"))
    }

    fn write_stacks(&self, out: &mut dyn Write) -> fmt::Result {
        out.write_str("the check did not fault\n")
    }

    fn counters(&self, each: &mut dyn FnMut(&str, u64)) {
        each("jit.methods", 1);
        while black_box(self.is_stuck) {}
    }
}

pub fn cause(kernel: &Kernel, name: &str) {
    let code = kernel.reserve(PAGE_SIZE).unwrap();
    // SAFETY: the words lie in the reservation.
    unsafe { kernel.publish(code, &[LOAD_THROUGH_X0, RETURN]) };
    // SAFETY: the write faults before it happens.
    let overwrite = |address: usize| unsafe { (address as *mut u32).write_volatile(0) };
    cilica_kernel::run_inspected(&OneMethod { code, is_stuck: name == "stuck-counters" }, || {
        match name {
            "write-kernel-code" => overwrite(recurse as *const () as usize),
            "write-generated-code" => overwrite(code),
            "write-constant" => overwrite(&raw const CONSTANT as usize),
            "execute-constant" => _ = call(&raw const CONSTANT as usize),
            "execute-stack" => _ = call(black_box(&mut [RETURN]).as_ptr() as usize),
            "execute-heap" => _ = call(black_box(alloc::vec![RETURN]).as_ptr() as usize),
            "execute-released-code" => {
                // SAFETY: the reservation is whole.
                unsafe { kernel.release(code, PAGE_SIZE) };
                call(code + 4);
            }
            "read-null" => _ = call(code),
            "overflow-stack" => _ = recurse(0),
            _ => panic!("no check is named {name}"),
        }
        0
    })
}

#[inline(never)]
fn recurse(depth: usize) -> usize {
    if black_box(true) { black_box(recurse(depth + 1)) + 1 } else { depth }
}
