//! Moving values between registers, spill slots and constants, and reaching memory at any offset.

use super::{Emitted, Emitter, thread_field};
use crate::machine::{Known, Moment, Move, Operand, Place};
use crate::parallel_move::sequence;
use crate::registers::{IP0, IP1, VECTOR_RELOADS};
use crate::{Error, Relocation, Target};
use cilica_a64::inst::{self, Access, AddSub, Address, Convert, Extend, FloatUnary, Imm12, Lanes};
use cilica_a64::{Reg, Width};
use cilica_base::Vec;
use cilica_base::layout::ThreadHeader;
use cilica_jit::ir::Type;
use core::mem::offset_of;

/// A register, which may be SP, and an offset from it.
pub(super) type Base = (Reg, i64);

/// Integers move and spill whole, since selection may rely on the zeros above an `I32`.
pub(super) fn spill_access(ty: Type) -> Access {
    if ty == Type::V128 { Access::U128 } else { Access::U64 }
}

impl Emitter<'_, '_> {
    pub(super) fn moves_at(&mut self, moment: Moment) -> Emitted {
        let moves = self.function.moves_at(moment);
        if moves.is_empty() { Ok(()) } else { self.parallel(moves.iter().map(|&(_, step)| step)) }
    }

    pub(super) fn parallel(&mut self, moves: impl Iterator<Item = Move>) -> Emitted {
        self.moves.clear();
        self.moves.extend(moves.filter(|step| step.from != step.to))?;
        self.perform_all()
    }

    fn perform_all(&mut self) -> Emitted {
        let empty = Vec::new(self.moves.arena());
        let mut moves = core::mem::replace(&mut self.moves, empty);
        sequence(&mut moves, |step| self.perform(step))?;
        self.moves = moves;
        Ok(())
    }

    pub(super) fn perform(&mut self, Move { from, to, ty }: Move) -> Emitted {
        match (from, to) {
            _ if from == to => Ok(()),
            (Place::Register(from), Place::Register(to)) => self.put(match ty {
                Type::V128 => inst::vector_mov(to, from),
                _ if to.is_vector() => inst::float_unary(FloatUnary::Mov, Width::W64, to, from),
                _ => inst::mov(Width::W64, to, from),
            }),
            (Place::Spill(word), Place::Register(to)) => {
                self.transfer(true, spill_access(ty), &[to], self.layout.spill(word))
            }
            (Place::Constant(id), Place::Register(to)) => self.materialize(to, self.function.constants[id].value, ty),
            (_, Place::Spill(word)) => self.store(from, ty, self.layout.spill(word)),
            (_, Place::Constant(_)) => unreachable!("nothing moves to a constant"),
        }
    }

    /// Writes a word, or a vector, from any place.
    pub(super) fn store(&mut self, from: Place, ty: Type, to: Base) -> Emitted {
        let register = match from {
            Place::Register(register) => register,
            Place::Constant(id) if ty != Type::V128 && self.function.constants[id].value == Known::Bits(0) => Reg::ZERO,
            _ => {
                let register = if ty == Type::V128 { VECTOR_RELOADS[2] } else { IP1 };
                self.perform(Move { from, to: Place::Register(register), ty })?;
                register
            }
        };
        self.transfer(false, spill_access(ty), &[register], to)
    }

    pub(super) fn fetch(&mut self, to: Reg, operand: Operand) -> Emitted {
        let ty = self.function.vregs[operand.vreg].ty;
        self.perform(Move { from: self.function.place(operand), to: Place::Register(to), ty })
    }

    pub(super) fn deliver(&mut self, from: Reg, operand: Operand) -> Emitted {
        let ty = self.function.vregs[operand.vreg].ty;
        self.perform(Move { from: Place::Register(from), to: self.function.place(operand), ty })
    }

    pub(super) fn number(&mut self, to: Reg, bits: u64) -> Emitted {
        inst::constant(to, bits).try_for_each(|word| self.put(word))
    }

    pub(super) fn materialize(&mut self, to: Reg, value: Known, ty: Type) -> Emitted {
        let width = if ty == Type::F32 { Width::W32 } else { Width::W64 };
        let has_pool = self.code.reaches_literals();
        match value {
            // The Cortex-A72 fuses a pair of moves, so two are as quick as a load.
            Known::Bits(bits) if has_pool && !to.is_vector() && inst::constant(to, bits).len() > 2 => {
                self.literal(to, bits, ty)
            }
            Known::Bits(bits) if !to.is_vector() => self.number(to, bits),
            Known::Bits(0) => self.put(inst::vector_zero(to)),
            Known::Bits(bits) if bits.rotate_left(8) == bits => self.put(inst::vector_of_byte(to, bits as u8)),
            Known::Bits(bits) => match inst::fmov_immediate(width, to, bits).filter(|_| ty != Type::V128) {
                Some(word) => self.put(word),
                None if has_pool => self.literal(to, bits, ty),
                None => {
                    self.number(IP1, bits)?;
                    let scalar = inst::convert(Convert::MoveFromInteger, width, width, to, IP1);
                    self.put(if ty == Type::V128 { inst::duplicate(Lanes::whole(8), to, IP1) } else { scalar })
                }
            },
            Known::Slot(..) | Known::Incoming(_) => {
                let offset = self.layout.offset_of(value).expect("the value is in the frame");
                self.add(to, (Reg::FP, offset.into()))
            }
            Known::JumpTable(table) if has_pool => Ok(self.code.branch(inst::adr(to), self.label_of_table(table))?),
            Known::JumpTable(_) => Err(Error::Unsupported("a jump table that is out of reach")),
            Known::Table(id) => {
                self.put(inst::load(Access::U64, to, thread_field(offset_of!(ThreadHeader, addresses))))?;
                self.relocations
                    .push(Relocation { offset: self.code.offset(), target: Target::Table(self.graph.addresses[id]) })?;
                self.put(inst::add_sub_immediate(AddSub::Add, Width::W64, to, to, Imm12::SHIFTED_ZERO))?;
                self.put(inst::load(Access::U64, to, Address::Offset(to, 0)))
            }
        }
    }

    fn literal(&mut self, to: Reg, bits: u64, ty: Type) -> Emitted {
        const RECENT: usize = 16;
        let access = spill_access(ty);
        let label =
            match self.literals.iter().rev().take(RECENT).find(|&&(_, other, size)| (other, size) == (bits, access)) {
                Some(&(label, ..)) => label,
                None => {
                    let label = self.code.label()?;
                    self.literals.push((label, bits, access))?;
                    label
                }
            };
        Ok(self.code.branch(inst::load_literal(access, to), label)?)
    }

    pub(super) fn literal_pool(&mut self) -> Emitted {
        if !self.literals.is_empty() && !self.code.offset().is_multiple_of(8) {
            self.put(inst::brk(0))?;
        }
        while let Some((label, bits, access)) = self.literals.pop() {
            self.code.bind(label);
            (0..access.bytes() / 8).try_for_each(|_| self.put_all(&[bits as u32, (bits >> 32) as u32]))?;
        }
        Ok(())
    }

    /// An operand that is an address, as something to address memory by. Those in the frame need no register.
    pub(super) fn base(&mut self, operand: Operand, spare: Reg) -> Emitted<Base> {
        let in_frame = self.function.constant(operand.vreg).and_then(|it| self.layout.offset_of(it.value));
        Ok(match (operand.register(), in_frame) {
            (Some(register), _) => (register, 0),
            (None, Some(offset)) => (Reg::FP, offset.into()),
            (None, None) => {
                self.fetch(spare, operand)?;
                (spare, 0)
            }
        })
    }

    /// Sets `to`, which may be SP, and keeps the flags. A huge offset passes through [`IP0`].
    pub(super) fn add(&mut self, to: Reg, (base, offset): Base) -> Emitted {
        let (op, size) = (if offset < 0 { AddSub::Sub } else { AddSub::Add }, offset.unsigned_abs());
        let immediate = |from, part| inst::add_sub_immediate(op, Width::W64, to, from, part);
        match (Imm12::new(size), Imm12::new(size & !0xFFF).zip(Imm12::new(size & 0xFFF))) {
            (Some(Imm12::ZERO), _) if to == base => Ok(()),
            (Some(whole), _) => self.put(immediate(base, whole)),
            (None, Some((high, low))) => self.put_all(&[immediate(base, high), immediate(to, low)]),
            (None, None) => {
                self.number(IP0, size)?;
                self.put(inst::add_sub_extended(op, Width::W64, to, base, IP0, Extend::Uxtx, 0))
            }
        }
    }

    /// Loads or stores one register, or two that are adjacent in memory.
    pub(super) fn transfer(
        &mut self,
        load: bool,
        access: Access,
        registers: &[Reg],
        (mut base, mut offset): Base,
    ) -> Emitted {
        let reaches = |offset| if registers.len() == 2 { access.pair_reaches(offset) } else { access.reaches(offset) };
        if !reaches(offset) {
            let low = Some(offset & 0xFFF).filter(|&low| reaches(low)).unwrap_or(0);
            self.add(IP0, (base, offset - low))?;
            (base, offset) = (IP0, low);
        }
        let address = Address::Offset(base, offset as i32);
        self.put(match (load, registers) {
            (true, &[first, second]) => inst::load_pair(access, first, second, address),
            (false, &[first, second]) => inst::store_pair(access, first, second, address),
            (true, _) => inst::load(access, registers[0], address),
            (false, _) => inst::store(access, registers[0], address),
        })
    }
}
