//! The instructions of a method that can run, once feature switches are folded as the runtime folds them.

use std::collections::{BTreeMap, HashSet};

use cilica_metadata::cil::{Instruction, Opcode};
use cilica_metadata::image::Image;
use cilica_metadata::{Body, ClauseKind, flags, simd};

use super::world::{In, Method, Type, World};

/// How many getters may stand between a test and its constant.
const MAX_GETTER_DEPTH: u32 = 4;
/// A longer body is no constant getter, and is not worth decoding to find that out.
const MAX_GETTER_SIZE: usize = 64;
/// Classes that nest more deeply are damaged.
const MAX_NESTING: usize = 64;

#[derive(Default)]
pub struct LiveCode {
    /// The assembly whose tokens the instructions hold.
    pub assembly: u32,
    sees_acceleration: bool,
    /// By offset.
    pub instructions: BTreeMap<u32, Instruction>,
    pub folded_a_branch: bool,
    pub has_open_branch: bool,
    /// What each `ret` returns, if that is a constant.
    results: Vec<Option<i64>>,
    relied_on_constants: HashSet<u32>,
}

fn body_of<'a>(world: &World<'a>, method: Method) -> Option<(u32, Body<'a>)> {
    let In(assembly, implementation) = world.implementation(method);
    let body = world.assembly(assembly).body(implementation).ok()??;
    (!is_expanded(world, method)).then_some((assembly, body))
}

/// Whether lowering puts instructions in place of a body that would only throw or call CoreCLR.
fn is_expanded(world: &World<'_>, method: Method) -> bool {
    const CLASSES: [(&str, &str); 2] =
        [("System.Runtime.CompilerServices", "Unsafe"), ("System.Threading", "Interlocked")];
    let is_in = |In(home, ty): Type| CLASSES.iter().any(|it| world.assembly(home).type_is(ty.into(), it.0, it.1));
    method.0 == Image::CORE_LIBRARY && world.owner(method).is_some_and(is_in) && world.is_intrinsic(method)
}

impl LiveCode {
    pub fn of(world: &World<'_>, method: Method) -> Option<Self> {
        body_of(world, method).map(|(assembly, body)| Self::explore(world, method, assembly, body, MAX_GETTER_DEPTH))
    }

    fn explore(world: &World<'_>, method: Method, assembly: u32, body: Body<'_>, depth: u32) -> Self {
        let mut live = Self { assembly, sees_acceleration: sees_acceleration(world, method), ..Self::default() };
        let mut pending = vec![0];
        let mut handlers: Vec<_> = body.clauses().flatten().collect();
        while !pending.is_empty() {
            while let Some(start) = pending.pop() {
                live.run_from(world, body.code, start, depth, &mut pending);
            }
            for clause in
                handlers.extract_if(.., |clause| live.instructions.range(clause.protected.clone()).next().is_some())
            {
                pending.push(clause.handler.start);
                pending.extend(if let ClauseKind::Filter(start) = clause.kind { Some(start) } else { None });
            }
        }
        live
    }

    /// Follows one path, and keeps track of the constants that are on top of the stack.
    fn run_from(&mut self, world: &World<'_>, code: &[u8], mut offset: u32, depth: u32, pending: &mut Vec<u32>) {
        let mut constants = Vec::new();
        while let Ok(instruction) = Instruction::decode(code, offset) {
            if self.instructions.insert(offset, instruction).is_none() {
                self.relied_on_constants.extend((!constants.is_empty()).then_some(offset));
            } else if self.relied_on_constants.remove(&offset) {
                // A second path may bring other values, so the code is followed again without the constants.
                constants.clear();
            } else {
                return;
            }
            let target = instruction.operand as u32;
            offset = instruction.next;
            let top = constants.pop();
            match (instruction.opcode, top) {
                (Opcode::LdcI4, _) => {
                    constants.extend(top.into_iter().chain([instruction.operand]));
                    continue;
                }
                (Opcode::Ceq, Some(right)) if let Some(left) = constants.last_mut() => {
                    *left = i64::from(*left == right);
                    continue;
                }
                (Opcode::Call | Opcode::Callvirt, _) => {
                    let callee = world.resolve_method(In(self.assembly, instruction.token()));
                    let result = |callee| match simd_test(world, callee) {
                        Some(is_accelerated) => Some(i64::from(is_accelerated && self.sees_acceleration)),
                        None => world.constants.get((callee, depth), || constant_of(world, callee, depth)),
                    };
                    constants = callee.and_then(result).into_iter().collect();
                    continue;
                }
                (Opcode::Brtrue | Opcode::Brfalse, Some(value)) => {
                    self.folded_a_branch = true;
                    if (value != 0) == (instruction.opcode == Opcode::Brtrue) {
                        offset = target;
                    }
                }
                (Opcode::Br | Opcode::Leave, _) => offset = target,
                (Opcode::Ret, _) => return self.results.push(top),
                (Opcode::Throw | Opcode::Rethrow | Opcode::Jmp | Opcode::Endfinally | Opcode::Endfilter, _) => return,
                (Opcode::Switch, _) => {
                    self.has_open_branch = true;
                    pending.extend(instruction.switch_targets(code).map(|target| target as u32));
                }
                _ if instruction.is_jump => {
                    self.has_open_branch = true;
                    pending.push(target);
                }
                _ => {}
            }
            constants.clear();
        }
    }
}

/// The number that a method always returns.
fn constant_of(world: &World<'_>, method: Method, depth: u32) -> Option<i64> {
    let row = world.row(method)?;
    if row.flags() & flags::method::VIRTUAL != 0 {
        return None;
    }
    let (assembly, body) = body_of(world, method).filter(|(_, body)| body.code.len() <= MAX_GETTER_SIZE)?;
    let results = LiveCode::explore(world, method, assembly, body, depth.checked_sub(1)?).results;
    let first = (*results.first()?)?;
    results.iter().all(|&result| result == Some(first)).then_some(first)
}

/// If the method asks about vector hardware, its answer to a caller that sees acceleration.
fn simd_test(world: &World<'_>, method: Method) -> Option<bool> {
    let question = world.row(method).filter(|_| method.0 == Image::CORE_LIBRARY)?.name().ok()?;
    let class = || outermost_class(world, method);
    match question {
        "get_IsHardwareAccelerated" => class().map(|(namespace, name)| simd::is_vector_class(namespace, name)),
        // The vector types' own `IsSupported` asks about an element type, and is not one of these.
        "get_IsSupported" => class()?.0.starts_with("System.Runtime.Intrinsics.").then_some(false),
        _ => None,
    }
}

fn sees_acceleration(world: &World<'_>, method: Method) -> bool {
    world.is_user(method.0)
        || method.0 == Image::OVERLAY
        || outermost_class(world, method).is_some_and(|(namespace, name)| simd::sees_acceleration(namespace, name))
}

/// The namespace and name of the top-level class around a method of the library.
fn outermost_class<'a>(world: &World<'a>, method: Method) -> Option<(&'a str, &'a str)> {
    let In(home, owner) = world.owner(method)?;
    let assembly = world.assembly(home);
    let outermost = std::iter::successors(Some(owner), |&ty| assembly.enclosing_type(ty)).take(MAX_NESTING).last()?;
    let row = assembly.row(outermost).ok()?;
    Some((row.namespace().ok()?, row.name().ok()?))
}
