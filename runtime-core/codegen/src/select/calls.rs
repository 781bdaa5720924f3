//! Parameters, calls, returns and frame states.

use super::memory::machine_access;
use super::{Selected, Selector};
use crate::Settings;
use crate::machine::{Kind, Known, Operand, Role};
use crate::registers::{DESCRIPTOR, of_location};
use cilica_a64::Reg;
use cilica_jit::ir::{Address, CallId, Callee, Graph, Helper, Location, Op, Type, Value};
use cilica_lower::Symbol;
use cilica_types::Method;

/// The frame state that a node's site records. A frame that only an exception will leave needs none.
pub fn kept_state(graph: &Graph<'_>, node: Value, lands: bool) -> Option<Value> {
    let state = graph.state(node)?;
    let goes_on = match graph.op(node) {
        Op::Check(..) | Op::Checked(_) => lands,
        Op::Call(call) => match graph.calls[call].callee {
            Callee::Helper(Helper::Throw | Helper::Rethrow | Helper::Resume | Helper::Fail) => lands,
            Callee::Helper(helper) => !helper.is_leaf(),
            Callee::Managed => true,
        },
        Op::Guard(..) | Op::Deoptimize(_) | Op::EntryPoll | Op::Poll | Op::SlowCall(_) => true,
        Op::Allocate { .. } | Op::AllocateArray { .. } => true,
        _ => false,
    };
    goes_on.then_some(state)
}

/// The method that a managed call branches to without a descriptor in hand.
pub fn direct_callee(graph: &Graph<'_>, settings: &Settings<'_>, call: Value) -> Option<Method> {
    let Address::Symbol(Symbol::Method(method)) = graph.address(*graph.args(call).last()?)? else { return None };
    // A host function's entry needs the descriptor, so a direct branch would only lead to a veneer.
    (settings.direct_calls && !cilica_lower::is_import(method) || settings.method == Some(method)).then_some(method)
}

impl Selector<'_, '_> {
    fn hinted(&mut self, role: Role, value: Value, hint: Option<Reg>) -> Selected {
        let vreg = self.anywhere(value)?;
        Ok(self.function.operands.push(Operand::new(role, vreg).hinted(hint))?)
    }

    /// Adds the values that arrive in registers, and that something uses.
    fn arrivals(&mut self, nodes: &[Value]) -> Selected {
        for &value in nodes {
            let (Op::Param(location) | Op::Result(location)) = self.graph.op(value) else { break };
            if let (Some(_), Some(register)) = (self.requested(value), of_location(location)) {
                self.hinted(Role::AnyDef, value, Some(register))?;
            }
        }
        Ok(())
    }

    pub(super) fn parameters(&mut self) -> Selected {
        let graph = self.graph;
        self.arrivals(&graph.blocks[self.block].insts)?;
        self.finish(Kind::Parameters)
    }

    pub(super) fn stack_parameter(&mut self, value: Value, location: Location) -> Selected {
        let Location::Stack(offset) = location else { return Ok(()) };
        let (base, result) = (self.constant(Known::Incoming(offset), Type::I64, false)?, self.register(value)?);
        let kind = Kind::Transfer { load: true, access: machine_access(self.graph.ty(value).into()), offset: 0 };
        self.transfer_at(Role::Any, base, kind, Role::Def, &[result])
    }

    /// The operands are the arguments, the descriptor if one is passed, the results and the state.
    pub(super) fn call(&mut self, node: Value, call: CallId) -> Selected {
        let graph = self.graph;
        let (data, arguments) = (graph.calls[call], graph.args(node));
        for (&argument, &location) in arguments.iter().zip(data.locations) {
            self.hinted(Role::Any, argument, of_location(location))?;
        }
        if data.callee == Callee::Managed && direct_callee(graph, self.settings, node).is_none() {
            self.hinted(Role::Any, arguments[data.locations.len()], Some(DESCRIPTOR))?;
        }
        self.function.needs_frame |= data.stack_bytes > 0;
        if let Op::TailCall(_) = graph.op(node) {
            return self.finish(Kind::Node(node));
        }
        self.function.needs_frame = true;
        self.arrivals(&graph.blocks[self.block].insts[self.earlier.len() + 1..])?;
        self.state(node)?;
        self.finish(Kind::Call(node))
    }

    pub(super) fn leave(&mut self, node: Value) -> Selected {
        let graph = self.graph;
        for (&result, &location) in graph.args(node).iter().zip(graph.result_locations) {
            self.hinted(Role::Any, result, of_location(location))?;
        }
        self.finish(Kind::Node(node))
    }

    /// Adds an operand for each value of the node's state that does not float.
    pub(super) fn state(&mut self, node: Value) -> Selected {
        let graph = self.graph;
        let lands = graph.landing(self.block).is_some_and(|(thrower, _)| thrower == node);
        let Some(state) = kept_state(graph, node, lands) else { return Ok(()) };
        self.function.deoptimizes_lazily |= !matches!(graph.op(node), Op::Guard(..) | Op::Deoptimize(_));
        for value in graph.state_values(state).filter(|&value| !graph.op(value).floats()) {
            self.hinted(Role::State, value, None)?;
        }
        Ok(())
    }
}
