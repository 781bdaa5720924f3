//! The compiler's only memory is its budget's.

use crate::SAMPLES;
use crate::host::{Host, request, sample};
use cilica_base::{ArenaKind, Budget, CountingAllocator};
use cilica_codegen::Settings;
use std::mem::MaybeUninit;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

#[test]
fn a_compilation_takes_no_memory_but_its_buffer() {
    let mut buffer = vec![MaybeUninit::uninit(); 1 << 20];
    for name in SAMPLES {
        let (request, host) = (request(sample(name)), Host { warm: true });
        let mut compile = || {
            let before = ALLOCATOR.allocations();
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
            ALLOCATOR.allocations() - before
        };
        // The first one loads types and lowers callees, which outlive it.
        compile();
        assert_eq!(compile(), 0, "{name}");
    }
}
