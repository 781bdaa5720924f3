//! Division. By a constant it is a multiplication by the scaled reciprocal, after Granlund and Montgomery.

use super::{Selected, Selector, X};
use crate::machine::VReg;
use cilica_a64::Width::{self, W32, W64};
use cilica_a64::inst::{self, AddSub, Binary, Multiply, Shift, Surround};
use cilica_jit::ir::{Type, Value};
use cilica_lower::BinaryOp;

/// The least `shift` from `least` on, and its multiplier, for which `n * multiplier >> shift` is `n / divisor` for every
/// `n` below 2^`bits`. The divisor is below 2^63 and not a power of two.
fn reciprocal(divisor: u64, bits: u32, least: u32) -> (u128, u32) {
    let divisor = u128::from(divisor);
    let (mut shift, mut quotient, mut remainder) = (least, (1 << least) / divisor, (1 << least) % divisor);
    while divisor - remainder > 1 << (shift - bits) {
        let carry = u128::from(remainder * 2 >= divisor);
        (shift, quotient, remainder) = (shift + 1, quotient * 2 + carry, remainder * 2 - carry * divisor);
    }
    (quotient + 1, shift)
}

fn multiply(op: Multiply) -> u32 {
    inst::multiply(op, W64, X, X, X, X)
}

fn shift(shift: Shift, width: Width, amount: u32) -> u32 {
    inst::shift_immediate(shift, width, X, X, amount as u8)
}

fn combine(op: AddSub, width: Width, shift: Shift, amount: u32) -> u32 {
    inst::add_sub_shifted(op, width, X, X, X, shift, amount as u8)
}

impl Selector<'_, '_> {
    pub(super) fn divide(&mut self, op: BinaryOp, width: Width, result: VReg, left: Value, right: Value) -> Selected {
        let signed = matches!(op, BinaryOp::Divide | BinaryOp::Remainder);
        let wants_remainder = matches!(op, BinaryOp::Remainder | BinaryOp::RemainderUnsigned);
        let quotient = if wants_remainder { self.temporary(Type::I64)? } else { result };
        let dividend = self.register(left)?;

        // Cold code is better short than fast.
        let constant = self.integer(right).filter(|&divisor| divisor > 1 && !self.graph.blocks[self.block].cold);
        match constant.map(|divisor| divisor as u64) {
            Some(divisor) if divisor.is_power_of_two() => {
                self.divide_by_power(signed, width, quotient, dividend, divisor.ilog2())?
            }
            Some(divisor) if signed => self.divide_signed(width, quotient, dividend, divisor)?,
            Some(divisor) => self.divide_unsigned(width, quotient, dividend, divisor)?,
            None => {
                let (op, divisor) = (if signed { Binary::Sdiv } else { Binary::Udiv }, self.register(right)?);
                self.word(inst::binary(op, width, X, X, X), quotient, &[dividend, divisor])?;
            }
        }
        match constant.filter(|divisor| divisor.count_ones() == 1) {
            _ if !wants_remainder => Ok(()),
            Some(power) => {
                self.word(combine(AddSub::Sub, width, Shift::Lsl, power.ilog2()), result, &[dividend, quotient])
            }
            None => {
                let divisor = self.register(right)?;
                self.word(inst::multiply(Multiply::Msub, width, X, X, X, X), result, &[quotient, divisor, dividend])
            }
        }
    }

    fn integer_step(&mut self, word: u32, sources: &[VReg]) -> Selected<VReg> {
        self.step(word, Type::I64, sources)
    }

    fn divide_by_power(&mut self, signed: bool, width: Width, quotient: VReg, n: VReg, exponent: u32) -> Selected {
        if !signed {
            return self.word(shift(Shift::Lsr, width, exponent), quotient, &[n]);
        }
        let sign = if exponent == 1 { n } else { self.integer_step(shift(Shift::Asr, width, width.bits() - 1), &[n])? };
        let rounded =
            self.integer_step(combine(AddSub::Add, width, Shift::Lsr, width.bits() - exponent), &[n, sign])?;
        self.word(shift(Shift::Asr, width, exponent), quotient, &[rounded])
    }

    /// The product rounds down, so a negative dividend's needs one added.
    fn divide_signed(&mut self, width: Width, quotient: VReg, n: VReg, divisor: u64) -> Selected {
        let (multiplier, amount) = reciprocal(divisor, width.bits() - 1, width.bits());
        let (factor, overflows) = (self.number(multiplier as u64)?, multiplier >> (width.bits() - 1) != 0);
        let (product, amount) = match width {
            W32 if overflows => {
                let wide = self.integer_step(inst::extract_field(Surround::Sign, W64, X, X, 0, 32), &[n])?;
                (self.integer_step(multiply(Multiply::Madd), &[wide, factor, VReg::ZERO])?, amount)
            }
            W32 => (self.integer_step(multiply(Multiply::Smaddl), &[n, factor, VReg::ZERO])?, amount),
            W64 => {
                let high = self.integer_step(multiply(Multiply::Smulh), &[n, factor, VReg::ZERO])?;
                let add = inst::add_sub(AddSub::Add, W64, X, X, X);
                (if overflows { self.integer_step(add, &[high, n])? } else { high }, amount - 64)
            }
        };
        let floor = if amount == 0 { product } else { self.integer_step(shift(Shift::Asr, W64, amount), &[product])? };
        self.word(combine(AddSub::Add, width, Shift::Lsr, width.bits() - 1), quotient, &[floor, n])
    }

    fn divide_unsigned(&mut self, width: Width, quotient: VReg, n: VReg, divisor: u64) -> Selected {
        let (multiplier, amount) = reciprocal(divisor, width.bits(), width.bits());
        let overflows = multiplier >> width.bits() != 0;
        if width == W32 && overflows {
            let (wide, factor) =
                (self.integer_step(inst::mov(W32, X, X), &[VReg::ZERO, n])?, self.number(u64::MAX / divisor + 1)?);
            return self.word(multiply(Multiply::Umulh), quotient, &[wide, factor, VReg::ZERO]);
        }
        let factors = [n, self.number(multiplier as u64)?, VReg::ZERO];
        let (product, amount) = match width {
            W32 => (self.integer_step(multiply(Multiply::Umaddl), &factors)?, amount),
            W64 if overflows => {
                // Adds the multiplier's 65th bit, halving first so as not to overflow.
                let high = self.integer_step(multiply(Multiply::Umulh), &factors)?;
                let difference = self.integer_step(inst::add_sub(AddSub::Sub, W64, X, X, X), &[n, high])?;
                (self.integer_step(combine(AddSub::Add, W64, Shift::Lsr, 1), &[high, difference])?, amount - 65)
            }
            W64 => (self.integer_step(multiply(Multiply::Umulh), &factors)?, amount - 64),
        };
        self.word(shift(Shift::Lsr, W64, amount), quotient, &[product])
    }
}
