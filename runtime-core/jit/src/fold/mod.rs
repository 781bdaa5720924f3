//! Rewrites of one instruction by what its operands are. The builder applies them as it goes, and later passes again.

mod arithmetic;
mod conditions;
mod vector;

pub(crate) use conditions::{Outcomes, Test, is_never_null};

use crate::ir::{Access, Address, Alias, Graph, Op, Type, Value, Width};
use cilica_base::Fallible;
use cilica_base::layout::LENGTH_OFFSET;
use cilica_lower::Symbol;
use cilica_types::{Known, Ty};

/// An instruction that may not have a node yet.
#[derive(Clone, Copy)]
pub(crate) struct Draft {
    pub op: Op,
    args: [Value; 4],
    len: u8,
}

impl Draft {
    #[inline]
    pub fn new(op: Op, operands: &[Value]) -> Self {
        let args = core::array::from_fn(|index| operands.get(index).copied().unwrap_or(Value::NONE));
        Self { op, args, len: operands.len() as u8 }
    }

    #[inline]
    pub fn args(&self) -> &[Value] {
        &self.args[..self.len.into()]
    }
}

pub(crate) enum Folded {
    Value(Value),
    Draft(Draft),
}

/// `None` if no rule applies.
type Step = Fallible<Option<Folded>>;

fn same_as(value: Value) -> Step {
    Ok(Some(Folded::Value(value)))
}

fn rewrite(op: Op, args: &[Value]) -> Step {
    Ok(Some(Folded::Draft(Draft::new(op, args))))
}

/// Simplifies a pure operation, a checked one, a load or a store as far as it goes.
pub(crate) fn fold(graph: &mut Graph<'_>, mut draft: Draft, ty: Type) -> Fallible<Folded> {
    loop {
        let [first, second, third, fourth] = draft.args;
        let step = match draft.op {
            Op::Binary(op) => arithmetic::binary(graph, op, ty, first, second),
            Op::Checked(op) => arithmetic::checked(graph, op, ty, first, second),
            Op::Unary(op) => arithmetic::unary(graph, op, ty, first),
            Op::Extend(scalar) => arithmetic::extend(graph, scalar, ty, first),
            Op::Truncate => arithmetic::truncate(graph, first),
            Op::Convert(conversion) => arithmetic::convert(graph, conversion, ty, first),
            Op::Compare(condition) => conditions::compare(graph, Test::new(condition, first, second)),
            Op::Select(condition) => conditions::select(graph, Test::new(condition, first, second), third, fourth),
            Op::Vector(op) => vector::fold(graph, op, ty, first, second),
            Op::Load(access) => load(graph, first, access),
            Op::Store(access) => store(graph, first, access, second, false),
            Op::StoreRef(access) => store(graph, first, access, second, true),
            _ => Ok(None),
        };
        match step? {
            Some(Folded::Draft(simpler)) => draft = simpler,
            Some(value) => return Ok(value),
            None => return Ok(Folded::Draft(draft)),
        }
    }
}

/// Folds an instruction and, unless a value comes of it, makes its node and hands that to `place`.
pub(crate) fn make(
    graph: &mut Graph<'_>,
    (op, ty, args): (Op, Type, &[Value]),
    place: impl FnOnce(&mut Graph<'_>, Value) -> Fallible<()>,
) -> Fallible<Value> {
    match fold(graph, Draft::new(op, args), ty)? {
        Folded::Value(value) => Ok(value),
        Folded::Draft(draft) => {
            let value = graph.add(draft.op, ty, draft.args())?;
            place(graph, value)?;
            Ok(value)
        }
    }
}

/// The exact type of an object that is allocated here or is a constant.
pub(crate) fn exact_type(graph: &Graph<'_>, object: Value) -> Option<Ty> {
    let known = |known| graph.scopes.rows().first()?.code.method.owner.universe.known(known).ok();
    match graph.op(object) {
        Op::Allocate { .. } | Op::AllocateArray { .. } => match graph.address(graph.arg(object, 0))? {
            Address::Symbol(Symbol::Class(ty)) => Some(ty),
            _ => None,
        },
        Op::Address(id) => match graph.addresses[id] {
            Address::Object(_, ty) => Some(ty),
            Address::Symbol(Symbol::String(_)) => known(Known::String),
            Address::Symbol(Symbol::TypeObject(_)) => known(Known::RuntimeType),
            _ => None,
        },
        _ => None,
    }
}

/// Moves a constant part of an address into the access.
fn absorb_offset(graph: &mut Graph<'_>, base: Value, access: Access) -> Fallible<Option<(Value, Access)>> {
    let (inner, offset, alias) = match graph.op(base) {
        Op::Slot(slot, offset) => {
            let start = if offset == 0 { base } else { graph.intern(Op::Slot(slot, 0), Type::I64)? };
            (start, offset.into(), Alias::Frame)
        }
        _ => {
            let (inner, offset) = graph.split_offset(base);
            (inner, offset, access.alias)
        }
    };
    let offset = i32::try_from(offset).ok().and_then(|offset| offset.checked_add(access.offset));
    Ok(offset.map(|offset| (inner, Access { offset, alias, ..access })).filter(|&moved| moved != (base, access)))
}

fn load(graph: &mut Graph<'_>, base: Value, access: Access) -> Step {
    if let Some((base, access)) = absorb_offset(graph, base, access)? {
        return rewrite(Op::Load(access), &[base]);
    }
    if (access.offset, access.width) == (0, Width::I64)
        && let Some(ty) = exact_type(graph, base)
    {
        return same_as(graph.intern_address(Address::Symbol(Symbol::Class(ty)))?);
    }
    let is_length = (access.offset, access.width) == (LENGTH_OFFSET as i32, Width::I32);
    if is_length && matches!(graph.op(base), Op::AllocateArray { .. }) {
        return rewrite(Op::Truncate, &[graph.arg(base, 1)]);
    }
    Ok(None)
}

fn store(graph: &mut Graph<'_>, base: Value, access: Access, value: Value, is_reference: bool) -> Step {
    let op = if is_reference { Op::StoreRef } else { Op::Store };
    if let Some((base, access)) = absorb_offset(graph, base, access)? {
        return rewrite(op(access), &[base, value]);
    }
    match graph.op(value) {
        _ if is_reference && access.alias == Alias::Frame => rewrite(Op::Store(access), &[base, value]),
        Op::Const(0) if is_reference => rewrite(Op::Store(access), &[base, value]),
        Op::Extend(scalar) if graph.ty(value) == Type::I32 && scalar.size() >= access.width.size() => {
            rewrite(op(access), &[base, graph.arg(value, 0)])
        }
        _ => Ok(None),
    }
}
