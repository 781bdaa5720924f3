//! Chooses the instruction for each operation.

use super::control::{self, Bound, Edge};
use super::cursor::Instruction;
use super::memory::{self, Care, Element};
use super::{arithmetic, calls, objects};
use crate::objects::known_address;
use crate::seam;
use crate::stack::Frame;
use crate::state::{HAS_DEBUGGER, Vm};
use crate::threads::Stopped;
use cilica_base::{Arena, Fallible};
use cilica_lower::{BinaryOp, Code, Condition, Count, Label, Op, Reg, Symbol};
use cilica_types::Kind;

/// A method's threaded code, with all that a call needs to start a frame for it.
pub(crate) struct Threaded {
    pub(super) code: &'static Code,
    pub(in crate::interp) instructions: *const Instruction,
    /// The instructions that set up the homes stand just before the first operation's.
    pub(super) entry: *const Instruction,
    pub(super) counts: *const Count,
    pub(super) frame_size: u32,
    /// The count of calls at which tiering takes an interest.
    pub(super) call_threshold: u32,
}

// SAFETY: its pointers stand for shared references to its method's memory.
unsafe impl Sync for Threaded {}

pub(in crate::interp) fn translate(vm: &Vm, code: &'static Code) -> Fallible<&'static Threaded> {
    let (memory, scratch) = (code.method.loader.memory, vm.memory.scratch());
    let translator = Translator::new(vm, code, &scratch)?;
    let mut has_entry = true;
    let all = memory.slice_with(code.homes.len() + code.ops.len(), |index| {
        let instruction = match code.homes.get(index) {
            Some(home) => calls::home(code, home, Frame::homes_offset(code) as u32 + home.offset),
            None => translator.instruction(index - code.homes.len()),
        };
        has_entry &= instruction.is_some() || index >= code.homes.len();
        instruction.unwrap_or(Instruction::DECLINE)
    })?;
    let entry = all.as_mut_ptr().cast_const();
    Ok(memory.alloc(Threaded {
        code,
        instructions: entry.wrapping_add(code.homes.len()),
        entry,
        counts: code.counts.as_ptr(),
        frame_size: Frame::size(code) as u32,
        // Zero sends every call through `run.rs`.
        call_threshold: if has_entry { seam::call_threshold(vm) } else { 0 },
    })?)
}

/// Chooses the instructions again, in place, because a debugger has started or ceased to watch the method.
pub(crate) fn retranslate(vm: &Vm, threaded: &Threaded, _: &Stopped) {
    let scratch = vm.memory.scratch();
    let translator = Translator::new(vm, threaded.code, &scratch).ok();
    for (index, op) in threaded.code.ops.iter().enumerate() {
        // A trap needs no memory, and is right for any method.
        let instruction = translator.as_ref().map_or(Some(control::trap(op)), |it| it.instruction(index));
        // SAFETY: each operation has an instruction, and a stopped thread reads its next one only when it goes on.
        unsafe { threaded.instructions.cast_mut().add(index).write(instruction.unwrap_or(Instruction::DECLINE)) };
    }
}

struct Translator<'t> {
    code: &'static Code,
    is_watched: bool,
    loop_threshold: u32,
    /// For each operation, the registers whose values at its end may be read later in its block.
    read_later: &'t [u64],
    /// The registers that some block reads before it assigns them.
    cross_blocks: u64,
    homes: u64,
}

/// The sets hold the first 64 registers, and nothing is assumed of the others.
fn bit(register: Reg) -> u64 {
    1_u64.checked_shl(register.0.into()).unwrap_or(0)
}

impl<'t> Translator<'t> {
    fn new(vm: &Vm, code: &'static Code, scratch: &'t Arena<'t>) -> Fallible<Self> {
        // Until the second pass reaches it, an operation's word says whether a block starts there.
        let read_later = scratch.filled(code.ops.len(), 0)?;
        let entries = code.handlers.iter().map(|handler| &handler.entry);
        code.ops.iter().flat_map(Op::targets).chain(entries).for_each(|start| read_later[start.0 as usize] = 1);
        let (mut live, mut cross_blocks) = (0, 0);
        for (op, word) in code.ops.iter().zip(read_later.iter_mut()).rev() {
            let is_start = core::mem::replace(word, live) != 0;
            op.for_each_def(|register| live &= !bit(register));
            op.for_each_use(|register| live |= bit(register));
            if is_start {
                cross_blocks |= core::mem::take(&mut live);
            }
        }
        let homes = code.homes.iter().fold(0, |homes, home| homes | bit(home.register));
        code.kept_variables().for_each(|variable| cross_blocks |= bit(variable.register));
        let is_watched = seam::is_watched(vm, code.method);
        Ok(Self { code, is_watched, loop_threshold: vm.options.jit_loop_threshold, read_later, cross_blocks, homes })
    }

    fn is_home(&self, register: Reg) -> bool {
        self.homes & bit(register) != 0
    }

    /// Whether nothing after the operation at `index` reads the value that the register had before it.
    fn ends_at(&self, register: Reg, index: usize) -> bool {
        bit(register) & !(self.cross_blocks | self.read_later[index]) != 0
            || self.code.ops[index].def() == Some(register)
    }

    fn instruction(&self, index: usize) -> Option<Instruction> {
        if HAS_DEBUGGER && self.is_watched {
            return Some(control::trap(&self.code.ops[index]));
        } else if !cfg!(sibling_calls) {
            return None;
        }
        self.loop_end(index)
            .or_else(|| self.static_load(index))
            .or_else(|| self.fused(index))
            .or_else(|| self.single(index))
    }

    /// One instruction for the usual end of a loop: `counter += 1`, and the branch back while that is below a bound.
    fn loop_end(&self, index: usize) -> Option<Instruction> {
        let [Op::Const { to: one, bits: 1 }, step, ref rest @ ..] = self.code.ops[index..] else { return None };
        let Op::Binary { op: BinaryOp::Add, kind: Kind::I32, to: counter, left, right } = step else { return None };
        let (bound, link, branch) = match *rest {
            [Op::Length { to, object }, branch, ..] => (Bound::Length(object), Some(to), branch),
            [Op::Const { to, bits }, branch, ..] => (Bound::Constant((bits as i32).try_into().ok()?), Some(to), branch),
            [branch @ Op::Branch { right, .. }, ..] if right != one => (Bound::Register(right), None, branch),
            _ => return None,
        };
        let Op::Branch { condition: Condition::Less, kind: Kind::I32, left: tested, right: limit, target, count } =
            branch
        else {
            return None;
        };
        let is_linked = link.is_none_or(|link| link == limit && link != counter && self.ends_at(link, index + 3));
        let steps = (left, right, tested) == (counter, one, counter) && one != counter && self.ends_at(one, index + 1);
        (steps && is_linked)
            .then(|| Edge::new(self.code, Label(index as u32), target, count)?.counting(counter, bound))?
    }

    /// One instruction for the load of a static field, which at this time may have no address, and for its type's check.
    fn static_load(&self, index: usize) -> Option<Instruction> {
        let checked = if let Op::InitClass { ty } = self.code.ops[index] { Some(ty) } else { None };
        let first = index + usize::from(checked.is_some());
        let [
            Op::Symbol { to: link, symbol: &symbol @ Symbol::Statics(ty) },
            Op::Load { address, offset, access, .. },
            ..,
        ] = self.code.ops[first..]
        else {
            return None;
        };
        let gains = checked.map_or(known_address(symbol).is_none(), |checked| checked == ty);
        let fits = address == link && self.ends_at(link, first + 1) && self.single(first + 1).is_some();
        (gains && fits).then(|| memory::load_static(ty, checked.is_some(), offset, access))?
    }

    /// One instruction for this operation and the next, which is the last to read its result.
    fn fused(&self, index: usize) -> Option<Instruction> {
        let first = &self.code.ops[index];
        let (Op::Const { to: link, .. }
        | Op::Symbol { to: link, .. }
        | Op::Length { to: link, .. }
        | Op::ElementAddress { to: link, .. }) = *first
        else {
            return None;
        };
        if !self.ends_at(link, index + 1) {
            return None;
        }
        let edge = |target, count| Edge::new(self.code, Label(index as u32), target, count);
        let is_right = |left: Reg, right: Reg| right == link && left != link;
        match (*first, self.code.ops[index + 1]) {
            (Op::Const { bits, .. }, Op::Binary { op, kind, to, left, right }) if is_right(left, right) => {
                arithmetic::binary_with(op, kind, to, left, bits)
            }
            (Op::Const { bits, .. }, Op::Compare { condition, kind, to, left, right }) if is_right(left, right) => {
                arithmetic::compare_with(condition, kind, to, left, bits)
            }
            (Op::Const { bits, .. }, Op::Branch { condition, kind, left, right, target, count })
                if is_right(left, right) =>
            {
                control::branch_with(condition, kind, left, bits, edge(target, count)?)
            }
            (Op::Length { object, .. }, Op::Branch { condition, kind: Kind::I32, left, right, target, count })
                if is_right(left, right) =>
            {
                control::branch_on_length(condition, left, object, edge(target, count)?)
            }
            (Op::Symbol { symbol: &symbol, .. }, Op::Load { to, address, offset, access }) if address == link => {
                memory::load_from(to, known_address(symbol)? as u64 + u64::from(offset), access)
            }
            (_, Op::Load { to, address, offset: 0, access }) if address == link => Element::of(first)?.load(to, access),
            (_, Op::Store { address, offset: 0, value, access }) if is_right(value, address) => {
                Element::of(first)?.store(value, access)
            }
            _ => None,
        }
    }

    fn single(&self, index: usize) -> Option<Instruction> {
        let (op, at) = (&self.code.ops[index], Label(index as u32));
        match *op {
            Op::Const { to, bits } => arithmetic::constant(to, bits).or_else(|| Some(arithmetic::wide_constant(op))),
            Op::Symbol { to, symbol: &symbol } => objects::symbol(op, to, symbol),
            Op::Move { to, from } => Some(arithmetic::copy(to, from)),
            Op::Unary { op, kind, to, value } => arithmetic::unary(op, kind, to, value),
            Op::Binary { op, kind, to, left, right } => arithmetic::binary(op, kind, to, left, right),
            Op::Compare { condition, kind, to, left, right } => arithmetic::compare(condition, kind, to, left, right),
            Op::Convert { conversion, to, value } => arithmetic::convert(conversion, to, value),
            Op::AddOffset { to, base, offset } => arithmetic::add_offset(to, base, offset),
            Op::AddScaled { to, base, index, index_type, scale } => {
                arithmetic::add_scaled(to, base, index, index_type, scale)
            }

            Op::Load { to, address, offset, access } => {
                memory::load(to, address, offset, access.scalar, Care::of(access, offset, self.is_home(address)))
            }
            Op::Store { address, offset, value, access } => {
                memory::store(address, offset, value, access.scalar, Care::of(access, offset, self.is_home(address)))
            }
            Op::Copy { destination, source, layout } => {
                memory::copy(destination, source, layout, self.is_home(destination))
            }
            Op::Zero { destination, size } => memory::zero(destination, size),
            Op::Length { to, object } => Some(memory::length(to, object)),
            Op::ElementAddress { to, .. } => Element::of(op)?.address(to),

            Op::Statement | Op::KeepAlive { .. } => Some(control::nothing()),
            Op::NullCheck { value } => Some(control::null_check(value)),
            Op::Check { condition, kind, left, right, .. } => control::check(condition, kind, left, right),
            Op::LoopHead { count } => control::loop_head(count, self.loop_threshold),
            Op::Jump { target } => Some(control::jump(at, target)),
            Op::Branch { condition, kind, left, right, target, count } => {
                control::branch(condition, kind, left, right, Edge::new(self.code, at, target, count)?)
            }
            Op::BranchZero { when_zero, kind, value, target, count } => {
                control::branch_zero(when_zero, kind, value, Edge::new(self.code, at, target, count)?)
            }
            Op::Switch { .. } => Some(control::switch(op)),

            Op::InitClass { ty } => objects::init_class(ty),
            Op::Call(call) => calls::call(op, call),
            Op::Return { value } => Some(calls::ret(self.code, value)),
            _ => objects::in_place(op),
        }
    }
}
