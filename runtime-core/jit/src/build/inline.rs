//! Which callees to inline, and walking their code in place of the call.

use super::callees::cil_of;
use super::flow::Flow;
use super::paths::Join;
use super::{Activation, Builder};
use crate::ir::{ScopeData, Type};
use crate::{Effort, Request, Runtime};
use cilica_base::{Arena, Fallible};
use cilica_lower::{Call, Code, Op as Operation, Reg};
use cilica_metadata::flags::method_impl::{AGGRESSIVE_INLINING, NO_INLINING};
use cilica_types::{Method, Signature, Storage};

const MAX_DEPTH: usize = 12;
/// How often a method may be inlined into itself.
const MAX_RECURSION: usize = 2;

/// Sizes of callees, in operations: no larger than the call, and then the most for a site that is warm, that runs on
/// each entry of a hot method, and that is in a loop.
const TRIVIAL: usize = 8;
const SMALL: usize = 24;
const MEDIUM: usize = 64;
const LARGE: usize = 160;
/// A callee's CIL may be this many times longer, in bytes, before it is not worth lowering to find out.
const BYTES_PER_OPERATION: usize = 4;

/// A callee with more bytes of machine code than this has done its own inlining, and to repeat that gains little.
const LARGEST_COMPILED: usize = 2500;

const MAX_NODES: usize = 1200;
const MAX_NODES_WITH_A_FLAT_PROFILE: usize = 400;
/// What a node costs by the end of the back end, with its share of blocks, frame states and side tables.
const BYTES_PER_NODE: usize = 400;

pub(super) fn node_allowance(request: &Request, runtime: &dyn Runtime, arena: &Arena<'_>) -> usize {
    let affordable = (arena.remaining() / BYTES_PER_NODE).saturating_sub(2 * request.code.ops.len());
    let is_flat = runtime.has_flat_profile() && request.osr_entry.is_none();
    let most = if is_flat { MAX_NODES_WITH_A_FLAT_PROFILE } else { MAX_NODES };
    if request.effort == Effort::Cheap { 0 } else { affordable.min(most + request.code.ops.len()) }
}

/// A function pointer may be called with a signature that only resembles its own.
fn passes_alike(one: &Signature, other: &Signature) -> bool {
    let alike = |one, other| match (one, other) {
        (Storage::Scalar(one), Storage::Scalar(other)) => Type::from(one.kind()) == Type::from(other.kind()),
        (Storage::Struct(one), Storage::Struct(other)) => core::ptr::eq(one, other),
        _ => false,
    };
    let storages = |signature: &'static [_], result| {
        signature.iter().copied().chain(result).map(|typed: cilica_types::Typed| typed.storage)
    };
    one.parameters.len() == other.parameters.len()
        && one.result.is_some() == other.result.is_some()
        && storages(one.parameters, one.result)
            .zip(storages(other.parameters, other.result))
            .all(|(one, other)| alike(one, other))
}

impl<'s> Builder<'_, 's> {
    /// The largest callee that is worth inlining here.
    fn size_limit(&self, method: Method, has_run: bool) -> usize {
        let (frequency, spent) = (self.frequency(), self.graph.value_count());
        let recursion = self.callers.iter().chain([&self.current]).filter(|it| it.code.method == method).count();
        let is_urged = method.impl_flags & AGGRESSIVE_INLINING != 0;
        let limit = match () {
            () if spent >= 2 * self.node_allowance || self.callers.len() >= MAX_DEPTH || recursion > MAX_RECURSION => {
                return 0;
            }
            () if frequency < 0.001 => return if has_run { TRIVIAL } else { 0 },
            () if spent >= self.node_allowance || frequency < 0.02 => return TRIVIAL,
            () if recursion > 0 => return if has_run || !self.speculates { SMALL } else { 0 },
            // Ahead of time nothing has run. Otherwise what has not may never do so.
            () if !has_run && self.speculates && frequency < 3.0 => {
                if is_urged {
                    MEDIUM
                } else {
                    2 * TRIVIAL
                }
            }
            () if is_urged => LARGE,
            () if frequency < 0.2 => SMALL,
            () if frequency < 3.0 => {
                if has_run {
                    MEDIUM
                } else {
                    SMALL
                }
            }
            () => {
                if has_run {
                    LARGE
                } else {
                    MEDIUM
                }
            }
        };
        limit.min((self.node_allowance - spent).max(TRIVIAL))
    }

    pub(super) fn code_to_inline(&mut self, call: &Call, method: Method) -> Fallible<Option<&'static Code>> {
        let is_urged = method.impl_flags & AGGRESSIVE_INLINING != 0;
        if method.impl_flags & NO_INLINING != 0 || !is_urged && self.runtime.compiled_size(method) > LARGEST_COMPILED {
            return Ok(None);
        }
        let interpreted = self.runtime.interpreted_code(method);
        let limit = self.size_limit(method, interpreted.is_some());
        let code = interpreted.or_else(|| {
            (limit > 0 && cil_of(method).len() <= limit * BYTES_PER_OPERATION).then(|| self.runtime.code(method))?
        });
        let Some(code) = code.filter(|code| code.size() <= limit && code.environment.is_none()) else {
            return Ok(None);
        };
        let obstructs = |op: &Operation| matches!(op, Operation::Localloc { .. } | Operation::Fail(_));
        let homes_are_small = code.homes_size as usize <= 16 * LARGE.min(limit.max(SMALL));
        if code.ops.iter().any(obstructs) || !homes_are_small || !passes_alike(call.signature, code.signature) {
            return Ok(None);
        }
        // The call's cost is small beside a loop's, and a large loop allocates registers better alone.
        let is_worth_it = code.size() <= MEDIUM || is_urged || self.frequency() >= 3.0;
        Ok(Some(code).filter(|_| is_worth_it))
    }

    /// Whether a few operations from the start of a callee may be inlined, though the whole is not.
    pub(super) fn may_inline_part(&self, call: &Call, code: &Code) -> bool {
        code.method.impl_flags & NO_INLINING == 0
            && code.size() <= LARGE
            && self.frequency() >= 0.02
            && self.graph.value_count() < 2 * self.node_allowance
            && passes_alike(call.signature, code.signature)
            && !self.is_tail_call(call)
    }

    fn flow_of(&mut self, code: &'static Code) -> Fallible<&'s Flow<'s>> {
        let key = core::ptr::from_ref(code).addr();
        if let Some(&flow) = self.flows.get(&key) {
            return Ok(flow);
        }
        let flow = &*self.scratch.alloc(Flow::new(code, cilica_lower::Label(0), self.scratch)?)?;
        self.flows.insert(key, flow).map(|_| flow)
    }

    pub(super) fn inline(&mut self, call: &'static Call, code: &'static Code, done: &mut Join) -> Fallible<()> {
        self.within_callee(call, code, done, Self::walk)
    }

    /// Runs `build` in a new activation, which has the call's arguments.
    pub(super) fn within_callee(
        &mut self,
        call: &'static Call,
        code: &'static Code,
        done: &mut Join,
        build: impl FnOnce(&mut Self) -> Fallible<()>,
    ) -> Fallible<()> {
        let scope = self.graph.scopes.push(ScopeData { code, caller: Some((self.current.scope, self.current.at)) })?;
        let mut callee = Activation::new(code, self.flow_of(code)?, scope, self.scratch)?;
        (callee.returns, callee.is_tail) = (*done, self.is_tail_call(call));
        if code.signature.result.is_some_and(|result| matches!(result.storage, Storage::Struct(_))) {
            callee.result_address = call.result.map(|register| self.get(register)).transpose()?;
        }
        let caller = core::mem::replace(&mut self.current, callee);
        self.callers.push(caller)?;

        self.make_homes()?;
        for ((&argument, typed), index) in call.arguments.iter().zip(code.signature.parameters).zip(0..) {
            let value = self.get_at(self.callers.len() - 1, argument)?;
            match typed.storage {
                Storage::Scalar(_) => self.set(Reg(index), value),
                Storage::Struct(layout) => {
                    let home = self.get(Reg(index))?;
                    self.copy_struct(home, value, layout)?;
                }
            }
        }
        build(self)?;

        *done = self.current.returns;
        self.current = self.callers.pop().expect("the caller was pushed above");
        Ok(())
    }
}
