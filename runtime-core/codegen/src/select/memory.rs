//! Loads and stores: addressing modes, pairs, and the ordered forms.

use super::{Plan, Selected, Selector, V, X, known, width_of};
use crate::Error;
use crate::machine::{Kind, Known, Role, VReg};
use cilica_a64::Width;
use cilica_a64::inst::{self, AddSub, Address, Convert, Extend, Imm12, Shift, Surround};
use cilica_base::Entity;
use cilica_jit::ir::{self, Access, Op, Type, Value};
use cilica_lower::BinaryOp;

/// How many instructions apart the halves of a pair may be.
const PAIRING_WINDOW: usize = 12;

pub(super) fn machine_access(width: ir::Width) -> inst::Access {
    match width {
        ir::Width::I8 => inst::Access::S8,
        ir::Width::U8 => inst::Access::U8,
        ir::Width::I16 => inst::Access::S16,
        ir::Width::U16 => inst::Access::U16,
        ir::Width::I32 | ir::Width::F32 => inst::Access::U32,
        ir::Width::I64 | ir::Width::F64 => inst::Access::U64,
        ir::Width::V128 => inst::Access::U128,
    }
}

impl Selector<'_, '_> {
    pub(super) fn load(&mut self, value: Value, access: Access) -> Selected {
        let base = self.graph.arg(value, 0);
        if access.ordered {
            return self.load_acquire(value, access);
        }
        let result = self.register(value)?;
        if self.facts[value.index()].plan == Plan::Extending {
            return self.transfer_as(inst::Access::S32To64, Role::Def, base, access.offset, &[result]);
        }
        let Plan::Paired(distance) = self.facts[value.index()].plan else {
            let Some(earlier) = self.find_partner(value, access) else {
                return self.transfer(Role::Def, base, access, &[result]);
            };
            self.register(earlier)?;
            return Ok(());
        };
        let later = self.graph.blocks[self.block].insts[self.earlier.len() + usize::from(distance)];
        let other = self.register(later)?;
        self.transfer_pair(Role::Def, base, (access, result), (later, other))
    }

    pub(super) fn store(&mut self, node: Value, access: Access) -> Selected {
        let (base, value) = (self.graph.arg(node, 0), self.graph.arg(node, 1));
        if access.ordered {
            return self.store_release(base, value, access);
        } else if self.facts[node.index()].plan != Plan::Alone {
            return Ok(());
        }
        let Some(earlier) = self.find_partner(node, access) else {
            let stored = self.stored(value)?;
            return self.transfer(Role::Use, base, access, &[stored]);
        };
        let (stored, other) = (self.stored(value)?, self.stored(self.graph.arg(earlier, 1))?);
        self.transfer_pair(Role::Use, base, (access, stored), (earlier, other))
    }

    /// Whether the value is stored from a general register. So is a float's zero.
    fn stores_as_integer(&self, value: Value) -> bool {
        let ty = self.graph.ty(value);
        ty.is_integer() || (ty.is_float() && self.graph.constant(value) == Some(0))
    }

    fn stored(&mut self, value: Value) -> Selected<VReg> {
        let zero = self.graph.constant(value) == Some(0) && self.stores_as_integer(value);
        if zero { Ok(VReg::ZERO) } else { self.register(value) }
    }

    /// Finds and marks an earlier access like this one, next to it in memory, such that nothing between them could tell
    /// if they happened together.
    fn find_partner(&mut self, node: Value, access: Access) -> Option<Value> {
        let (graph, size) = (self.graph, i64::from(access.width.size()));
        let is_load = matches!(graph.op(node), Op::Load(_));
        let is_integer =
            |node| if is_load { graph.ty(node).is_integer() } else { self.stores_as_integer(graph.arg(node, 1)) };
        if size < 4 {
            return None;
        }
        for (&earlier, distance) in self.earlier.iter().rev().take(PAIRING_WINDOW).zip(1..) {
            let (other, also_load) = match graph.op(earlier) {
                Op::Load(other) if !other.ordered => (other, true),
                Op::Store(other) if !other.ordered => (other, false),
                op if op.is_pure() => continue,
                _ => return None,
            };
            let apart = i64::from(other.offset) - i64::from(access.offset);
            let same_base = graph.arg(earlier, 0) == graph.arg(node, 0);
            let facts = self.facts[earlier.index()];
            let is_free = facts.plan == Plan::Alone;
            if same_base
                && also_load == is_load
                && is_free
                && apart.abs() == size
                && other.width.size() == access.width.size()
            {
                let reaches = machine_access(access.width).pair_reaches(access.offset.min(other.offset).into());
                // A store moves down past what was scanned, so that must be clear of the earlier one.
                let between = &self.earlier[self.earlier.len() + 1 - usize::from(distance)..];
                let can_move = if is_load {
                    facts.uses > 0
                } else {
                    between.iter().all(|&it| self.is_clear_of(it, earlier, other))
                };
                if reaches && can_move && is_integer(earlier) == is_integer(node) {
                    self.facts[earlier.index()].plan = Plan::Paired(distance);
                    return Some(earlier);
                }
            }
            if is_load && !also_load && !self.is_clear_of(earlier, node, access) {
                return None;
            }
        }
        None
    }

    /// Whether `node` surely touches none of the memory that `access` of `other` does.
    fn is_clear_of(&self, node: Value, other: Value, access: Access) -> bool {
        let (Op::Load(own) | Op::Store(own)) = self.graph.op(node) else { return true };
        let end = |access: Access| i64::from(access.offset) + i64::from(access.width.size());
        let disjoint = end(own) <= access.offset.into() || end(access) <= own.offset.into();
        // A half of another pair moves too, so it is not known to stay on its side.
        let stays = self.facts[node.index()].plan == Plan::Alone;
        disjoint && stays && self.graph.arg(node, 0) == self.graph.arg(other, 0)
    }

    fn transfer_pair(
        &mut self,
        role: Role,
        base: Value,
        (access, own): (Access, VReg),
        (partner, other): (Value, VReg),
    ) -> Selected {
        match self.graph.op(partner) {
            Op::Load(lower) | Op::Store(lower) if lower.offset < access.offset => {
                self.transfer(role, base, lower, &[other, own])
            }
            _ => self.transfer(role, base, access, &[own, other]),
        }
    }

    /// `role` is that of the values: `Def` to load them, or `Use` to store them.
    pub(super) fn transfer(&mut self, role: Role, base: Value, access: Access, values: &[VReg]) -> Selected {
        self.transfer_as(machine_access(access.width), role, base, access.offset, values)
    }

    fn transfer_as(&mut self, access: inst::Access, role: Role, base: Value, offset: i32, values: &[VReg]) -> Selected {
        let load = role == Role::Def;
        if let (&[value], 0) = (values, offset)
            && let Some((base, index, extend, scaled)) = self.indexed(base, access)
        {
            let t = if self.function.vregs[value].ty.is_integer() { X } else { V };
            let address = Address::Indexed { base: X, index: X, extend, scaled };
            let (base, index) = (self.register(base)?, self.register(index)?);
            return match load {
                true => self.word(inst::load(access, t, address), value, &[base, index]),
                false => self.effect(inst::store(access, t, address), &[(base, 5), (index, 16), (value, 0)]),
            };
        }
        let reaches = |offset| if values.len() == 2 { access.pair_reaches(offset) } else { access.reaches(offset) };
        let (role_of_base, base, offset) = match self.graph.op(base) {
            Op::Slot(..) | Op::Incoming(_) => (Role::Any, self.anywhere(base)?, offset),
            _ => match self.absolute(base, offset)? {
                // The rounder the base, the fewer instructions make it, and the more accesses share it.
                Some(address) => {
                    let mut offsets = [0xFFFF, 0xFFF, 0xFF].into_iter().map(|mask| (address & mask) as i64);
                    let offset = offsets.find(|&offset| reaches(offset)).unwrap_or(0);
                    (Role::Use, self.number(address - offset as u64)?, offset as i32)
                }
                None => (Role::Use, self.register(base)?, offset),
            },
        };
        self.transfer_at(role_of_base, base, Kind::Transfer { load, access, offset }, role, values)
    }

    pub(super) fn transfer_at(
        &mut self,
        role_of_base: Role,
        base: VReg,
        kind: Kind,
        role: Role,
        values: &[VReg],
    ) -> Selected {
        self.operand(role_of_base, base)?;
        values.iter().try_for_each(|&value| self.operand(role, value))?;
        self.finish(kind)
    }

    fn absolute(&self, base: Value, offset: i32) -> Selected<Option<u64>> {
        if !matches!(self.graph.op(base), Op::Const(_) | Op::Address(_)) {
            return Ok(None);
        }
        let Known::Bits(bits) = known(self.graph, self.settings, base)? else { return Ok(None) };
        Ok(Some(bits.wrapping_add_signed(offset.into())))
    }

    /// A sum that an addressing mode can do: its base, its index, how that is extended and whether it is scaled.
    fn indexed(&self, address: Value, access: inst::Access) -> Option<(Value, Value, Extend, bool)> {
        let (left, right) = self.operands_of(address, BinaryOp::Add).filter(|_| self.is_local(address))?;
        let (base, index) = if self.folds_better(left, right) { (right, left) } else { (left, right) };
        let (index, scaled) = match self.shifted(index) {
            Some((inner, Shift::Lsl, amount)) if u32::from(amount) == access.log2_bytes() => (inner, true),
            // The addition does this shift or multiplication for nothing.
            Some(_) => return None,
            None if self.integer(index).is_some() || self.folded(index, BinaryOp::Multiply).is_some() => return None,
            None => (index, false),
        };
        Some(match self.extended(index) {
            Some((inner, extend @ (Extend::Uxtw | Extend::Sxtw))) => (base, inner, extend, scaled),
            _ => (base, index, Extend::Uxtx, scaled),
        })
    }

    /// The whole address in one register, for the instructions that take no offset.
    fn address(&mut self, base: Value, offset: i32) -> Selected<VReg> {
        if let Some(address) = self.absolute(base, offset)? {
            return self.number(address);
        }
        let base = self.register(base)?;
        match Imm12::new(offset as u64) {
            Some(Imm12::ZERO) => Ok(base),
            Some(immediate) => {
                self.step(inst::add_sub_immediate(AddSub::Add, Width::W64, X, X, immediate), Type::I64, &[base])
            }
            None => {
                let offset = self.number(offset as u64)?;
                self.step(inst::add_sub(AddSub::Add, Width::W64, X, X, X), Type::I64, &[base, offset])
            }
        }
    }

    fn load_acquire(&mut self, value: Value, access: Access) -> Selected {
        let address = self.address(self.graph.arg(value, 0), access.offset)?;
        let (word, result) = (inst::ldar(ordered_access(access)?, X, X), self.register(value)?);
        let width = width_of(access.width.ty());
        let adjust = match access.width {
            ir::Width::I8 | ir::Width::I16 => {
                inst::extract_field(Surround::Sign, width, X, X, 0, access.width.size() as u8 * 8)
            }
            ir::Width::F32 | ir::Width::F64 => inst::convert(Convert::MoveFromInteger, width, width, V, X),
            _ => return self.word(word, result, &[address]),
        };
        let bits = self.step(word, Type::I64, &[address])?;
        self.word(adjust, result, &[bits])
    }

    fn store_release(&mut self, base: Value, value: Value, access: Access) -> Selected {
        let (mut bits, width) = (self.stored(value)?, width_of(self.graph.ty(value)));
        if !self.stores_as_integer(value) {
            bits = self.step(inst::convert(Convert::MoveToInteger, width, width, X, V), Type::I64, &[bits])?;
        }
        let address = self.address(base, access.offset)?;
        self.effect(inst::stlr(ordered_access(access)?, X, X), &[(address, 5), (bits, 0)])
    }

    /// Null publishes nothing and needs no barrier. Any other reference goes to the emitter's one place for them.
    pub(super) fn store_reference(&mut self, node: Value, access: Access) -> Selected {
        let (base, value) = (self.graph.arg(node, 0), self.graph.arg(node, 1));
        match self.integer(value) {
            Some(0) if access.ordered => self.store_release(base, value, access),
            Some(0) => self.transfer(Role::Use, base, access, &[VReg::ZERO]),
            _ => {
                let (address, value) = (self.address(base, access.offset)?, self.register(value)?);
                self.transfer_at(Role::Use, address, Kind::Node(node), Role::Use, &[value])
            }
        }
    }
}

fn ordered_access(access: Access) -> Result<inst::Access, Error> {
    match access.width {
        ir::Width::V128 => Err(Error::Unsupported("a volatile access to a vector")),
        width => Ok(machine_access(width)),
    }
}
