//! The machine code of small graphs. `INSTA_UPDATE=always` refreshes the snapshots.

mod arithmetic;
mod control;
mod frames;
mod memory;

use cilica_base::{Arena, HostPages};
use cilica_codegen::{Settings, compile};
use cilica_jit::ir::*;

/// Builds a function block by block, in the order of the code.
struct Builder<'a> {
    graph: Graph<'a>,
    block: Block,
}

impl Builder<'_> {
    fn op(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.graph.append(self.block, op, ty, args).unwrap()
    }

    fn effect(&mut self, op: Op, args: &[Value]) -> Value {
        self.op(op, Type::Void, args)
    }

    fn binary(&mut self, op: cilica_lower::BinaryOp, left: Value, right: Value) -> Value {
        self.op(Op::Binary(op), self.graph.ty(left), &[left, right])
    }

    fn int(&mut self, value: i64) -> Value {
        self.graph.number(Type::I32, value).unwrap()
    }

    fn long(&mut self, value: i64) -> Value {
        self.graph.number(Type::I64, value).unwrap()
    }

    fn parameters<const N: usize>(&mut self, types: [Type; N]) -> [Value; N] {
        std::array::from_fn(|index| self.op(Op::Param(Location::General(index as u8)), types[index], &[]))
    }

    fn add_block(&mut self, frequency: f32) -> Block {
        let block = self.graph.add_block(frequency).unwrap();
        self.graph.blocks[block].cold = frequency == 0.0;
        self.graph.order.push(block).unwrap();
        block
    }

    /// Ends the block, and goes on in the next.
    fn end(&mut self, op: Op, args: &[Value], succs: &[Block]) {
        self.graph.terminate(self.block, op, args, succs).unwrap();
        self.block.0 += 1;
    }

    fn leave(&mut self, results: &[Value]) {
        self.graph.result_locations = &[Location::General(0), Location::General(1)][..results.len()];
        self.end(Op::Return, results, &[]);
    }

    fn managed(&mut self, locations: &'static [Location], stack_bytes: u32) -> CallId {
        self.graph.calls.push(CallData { callee: Callee::Managed, locations, stack_bytes }).unwrap()
    }
}

fn code(build: impl FnOnce(&mut Builder<'_>)) -> String {
    let pages = HostPages::new();
    let arena = Arena::new(&pages);
    let mut builder = Builder { graph: Graph::new(&arena), block: Block::ENTRY };
    builder.add_block(1.0);
    build(&mut builder);
    let settings = Settings { resolve: None, method: None, direct_calls: false, shared_deopt_entries: 0, verify: true };
    compile(&builder.graph, &arena, &settings).unwrap().to_string()
}
