//! The compiler's only memory is its budget's.

use crate::SAMPLES;
use crate::host::{Host, request, sample};
use cilica_base::{ArenaKind, Budget};
use cilica_codegen::Settings;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::mem::MaybeUninit;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

/// The process's allocator, which is also where permanent memory comes from.
struct Counting;

// SAFETY: it passes every request on.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_compilation_takes_no_memory_but_its_buffer() {
    let mut buffer = vec![MaybeUninit::uninit(); 1 << 20];
    for name in SAMPLES {
        let (request, host) = (request(sample(name)), Host { warm: true });
        let mut compile = || {
            let before = ALLOCATIONS.get();
            let budget = Budget::in_buffer(&mut buffer, None);
            let (graph_arena, code_arena) = (budget.arena(ArenaKind::Ir), budget.arena(ArenaKind::Code));
            let graph = cilica_jit::optimize(&request, &host, &graph_arena).unwrap();
            let settings = Settings {
                resolve: Some(&|_| Ok(0x1000)),
                method: None,
                direct_calls: true,
                shared_deopt_entries: 256,
                verify: true,
            };
            assert!(!cilica_codegen::compile(&graph, &code_arena, &settings).unwrap().words.is_empty());
            ALLOCATIONS.get() - before
        };
        // The first one loads types and lowers callees, which outlive it.
        compile();
        assert_eq!(compile(), 0, "{name}");
    }
}
