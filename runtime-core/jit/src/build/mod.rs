//! Builds SSA from register code in one walk, in reverse postorder, folding and inlining as it goes.
//!
//! Each register holds a value while a block is walked. An edge carries the values that are live at its target, and the
//! target makes phis where they differ. Inlining recurses, but only to a fixed depth.

mod abi;
mod arithmetic;
mod branches;
mod callees;
mod calls;
mod casts;
mod control;
mod dispatch;
mod early_return;
mod emit;
mod entry;
mod flow;
mod heat;
mod inline;
mod liveness;
mod memory;
mod objects;
mod operations;
mod paths;
mod pointer_facts;
mod states;
mod vector;

use crate::analysis::Available;
use crate::ir::{Block, Graph, Scope, Value};
use crate::{Request, Runtime, Speculation};
use cilica_base::{Arena, Fallible, Map, Vec};
use cilica_lower::{Code, Label, Reg};
use flow::Flow;
use paths::{Join, Path};
use pointer_facts::{PathFacts, PointerFacts};
use states::LiveCursor;

/// The compiled method or an inlined callee, while its code is walked.
struct Activation<'s> {
    code: &'static Code,
    flow: &'s Flow<'s>,
    scope: Scope,
    registers: &'s mut [Value],
    /// By block of the register code.
    targets: &'s mut [Target],
    block: u32,
    at: Label,
    live: LiveCursor<'s>,
    /// The latest state for the start of an operation.
    state_at: Option<(Label, Value)>,
    /// The state of the callers, once a frame state has needed it.
    callers_state: Option<Value>,
    entry_frequency: f32,
    entry_facts: PathFacts,
    /// Where the result of a method that returns a struct goes, if not in registers.
    result_address: Option<Value>,
    returns: Join,
    /// Whether its tail calls can release the machine's frame.
    is_tail: bool,
}

#[derive(Clone, Copy)]
struct Target {
    arrivals: Join,
    /// Set once a loop's header has been built. The arrivals are then its back edges.
    header: Option<Block>,
    /// How often that loop is expected to go round.
    trips: f32,
}

struct Builder<'a, 's> {
    graph: Graph<'a>,
    scratch: &'s Arena<'s>,
    runtime: &'s dyn Runtime,
    request: &'s Request,
    speculates: bool,

    current: Activation<'s>,
    callers: Vec<'s, Activation<'s>>,
    flows: Map<'s, usize, &'s Flow<'s>>,
    /// The address that the compiled function got in x8.
    result_buffer: Option<Value>,
    /// Inlining stops when the graph has this many nodes.
    node_allowance: usize,

    block: Block,
    /// While it is false, instructions go to a block that nothing reaches.
    reachable: bool,
    paths: Vec<'s, Path<'s>>,
    pointer_facts: PointerFacts<'s>,
    path_facts: PathFacts,
    /// It describes the end of `block`.
    available: Available,
    /// Operands being gathered. Whoever pushes some takes them off again.
    operands: Vec<'s, Value>,
}

pub(crate) fn build<'a, 's>(
    request: &'s Request,
    runtime: &'s dyn Runtime,
    arena: &'a Arena<'a>,
    scratch: &'s Arena<'s>,
) -> Fallible<Graph<'a>> {
    let mut graph = Graph::new(arena);
    let block = graph.add_block(1.0)?;
    let start = request.osr_entry.unwrap_or(Label(0));
    let flow = scratch.alloc(Flow::new(request.code, start, scratch)?)?;
    let scope = graph.scopes.push(crate::ir::ScopeData { code: request.code, caller: None })?;
    let mut builder = Builder {
        graph,
        scratch,
        runtime,
        request,
        speculates: request.speculation != Speculation::Off && request.effort == crate::Effort::Full,
        current: Activation::new(request.code, flow, scope, scratch)?,
        callers: Vec::new(scratch),
        flows: Map::new(scratch),
        result_buffer: None,
        node_allowance: inline::node_allowance(request, runtime, arena),
        block,
        reachable: true,
        paths: Vec::new(scratch),
        pointer_facts: PointerFacts::new(scratch),
        path_facts: PathFacts::NONE,
        available: Available::NOTHING,
        operands: Vec::new(scratch),
    };
    builder.enter(start)?;
    builder.walk()?;
    Ok(builder.graph)
}

impl<'s> Activation<'s> {
    fn new(code: &'static Code, flow: &'s Flow<'s>, scope: Scope, scratch: &'s Arena<'s>) -> Fallible<Self> {
        Ok(Self {
            code,
            flow,
            scope,
            registers: scratch.filled(code.registers.len(), Value::NONE)?,
            targets: scratch.filled(flow.len(), Target { arrivals: Join::EMPTY, header: None, trips: 1.0 })?,
            block: flow.order[0],
            at: flow.start(flow.order[0]),
            live: LiveCursor::new(scratch),
            state_at: None,
            callers_state: None,
            entry_frequency: 1.0,
            entry_facts: PathFacts::NONE,
            result_address: None,
            returns: Join::EMPTY,
            is_tail: false,
        })
    }
}

impl<'s> Builder<'_, 's> {
    /// The compiled method is at depth 0.
    fn activation(&mut self, depth: usize) -> &mut Activation<'s> {
        self.callers.get_mut(depth).unwrap_or(&mut self.current)
    }

    #[inline]
    fn get(&mut self, register: Reg) -> Fallible<Value> {
        match self.current.registers[usize::from(register.0)] {
            Value::NONE => self.get_at(self.callers.len(), register),
            value => Ok(value),
        }
    }

    /// A register that has no value is live only along a path that cannot be taken, as through a finally block.
    #[inline]
    fn get_at(&mut self, depth: usize, register: Reg) -> Fallible<Value> {
        let activation = self.activation(depth);
        let code = activation.code;
        match activation.registers[usize::from(register.0)] {
            Value::NONE => self.graph.number(code.registers[usize::from(register.0)].into(), 0),
            value => Ok(value),
        }
    }

    #[inline]
    fn set(&mut self, register: Reg, value: Value) {
        self.current.registers[usize::from(register.0)] = value;
    }
}
