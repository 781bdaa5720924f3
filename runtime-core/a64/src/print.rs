//! Prints the instructions that the encoder makes, from the templates beside it.
//!
//! A template's fields stand in braces, and a number in one is a bit position:
//! - `{30:a|b}` chooses by the bits there;
//! - `{u10:6}`, `{i10:6}` and `{x10:6}` are six bits in decimal, signed and hexadecimal;
//! - a capital is a register: `R` sized by bit 31, `S` likewise but with SP, `W`, `X`, `P` for X or SP, `N` for its
//!   bare number, `F` for floating and `V` for a vector with its lanes; `C` is a condition;
//! - a word names an operand that needs code.

use crate::Condition;
use crate::inst::{Bitmask, CLASSES, Form, offset_field};
use core::fmt::{self, Formatter, Result, Write};

/// One instruction, whose branch targets print relative to its `address`.
#[derive(Clone, Copy)]
pub struct Disassembly {
    pub word: u32,
    pub address: u64,
}

impl fmt::Display for Disassembly {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match CLASSES.iter().copied().flatten().find(|Form(mask, bits, _)| self.word & mask == *bits) {
            Some(Form(.., template)) => self.expand(template, f),
            None => write!(f, ".word {:#010x}", self.word),
        }
    }
}

const EXTENDS: &str = "{13:uxtb|uxth|uxtw|uxtx|sxtb|sxth|sxtw|sxtx}";

impl Disassembly {
    fn bits(self, at: u32, length: u32) -> u32 {
        self.word >> at & ((1 << length) - 1)
    }

    fn signed(self, at: u32, length: u32) -> i32 {
        ((self.word << (32 - at - length)) as i32) >> (32 - length)
    }

    fn is_wide(self) -> bool {
        self.bits(31, 1) == 1
    }

    fn expand(self, mut template: &str, f: &mut Formatter<'_>) -> Result {
        while let Some((text, rest)) = template.split_once('{') {
            let (field, rest) = rest.split_once('}').ok_or(fmt::Error)?;
            f.write_str(text)?;
            self.field(field, f)?;
            template = rest;
        }
        f.write_str(template)
    }

    fn field(self, field: &str, f: &mut Formatter<'_>) -> Result {
        let number = |text: &str| text.parse::<u32>().map_err(|_| fmt::Error);
        match (field.split_at(1), field.split_once(':')) {
            ((format @ ("u" | "i" | "x"), _), Some((at, length))) => {
                let (at, length) = (number(&at[1..])?, number(length)?);
                match format {
                    "u" => write!(f, "{}", self.bits(at, length)),
                    "i" => write!(f, "{}", self.signed(at, length)),
                    _ => write!(f, "#{:#x}", self.bits(at, length)),
                }
            }
            (_, Some((at, choices))) => {
                let chosen = self.bits(number(at)?, choices.split('|').count().ilog2());
                f.write_str(choices.split('|').nth(chosen as usize).ok_or(fmt::Error)?)
            }
            (("V", at), _) => {
                write!(f, "v{}.", self.bits(number(at)?, 5))?;
                self.arrangement(self.bits(22, 2), f)
            }
            (("C", at), _) => f.write_str(Condition::NAMES[self.bits(number(at)?, 4) as usize]),
            ((kind @ ("R" | "S" | "W" | "X" | "P" | "N" | "F"), at), _) => self.register(kind, number(at)?, f),
            _ => self.operand(field, f),
        }
    }

    fn register(self, kind: &str, at: u32, f: &mut Formatter<'_>) -> Result {
        let prefix = match kind {
            "F" => return write!(f, "{}{}", ["s", "d"][self.bits(22, 1) as usize], self.bits(at, 5)),
            "N" => "",
            "X" | "P" => "x",
            "R" | "S" if self.is_wide() => "x",
            _ => "w",
        };
        match (self.bits(at, 5), kind) {
            (31, "S" | "P") => f.write_str(if prefix == "x" { "sp" } else { "wsp" }),
            (31, _) => write!(f, "{prefix}zr"),
            (number, _) => write!(f, "{prefix}{number}"),
        }
    }

    fn immediate(self, value: u64, f: &mut Formatter<'_>) -> Result {
        let (bits, signed) =
            if self.is_wide() { (value, value as i64) } else { (value & 0xFFFF_FFFF, value as i32 as i64) };
        if signed.unsigned_abs() < 4096 { write!(f, "#{signed}") } else { write!(f, "#{bits:#x}") }
    }

    fn operand(self, name: &str, f: &mut Formatter<'_>) -> Result {
        match name {
            "imm12" => self.expand("#{u10:12}{22:|, lsl #12}", f),
            "shifted" if self.bits(22, 2) == 0 && self.bits(10, 6) == 0 => self.expand("{R16}", f),
            "shifted" => self.expand("{R16}, {22:lsl|lsr|asr|ror} #{u10:6}", f),
            "extended" => {
                self.expand(if self.bits(13, 2) == 3 { "{R16}, " } else { "{W16}, " }, f)?;
                self.expand(EXTENDS, f)?;
                self.expand(if self.bits(10, 3) == 0 { "" } else { " #{u10:3}" }, f)
            }
            "bitmask" => {
                write!(f, "#{:#x}", Bitmask::expand(self.bits(10, 13)) >> if self.is_wide() { 0 } else { 32 })
            }
            "wide" => {
                let value = u64::from(self.bits(5, 16)) << (16 * self.bits(21, 2));
                self.immediate(if self.bits(30, 1) == 0 { !value } else { value }, f)
            }
            "bitfield" => self.bitfield(f),
            "rotation" if self.bits(5, 5) == self.bits(16, 5) => self.expand("ror {R0}, {R5}", f),
            "rotation" => self.expand("extr {R0}, {R5}, {R16}", f),
            "inverse" => f.write_str(Condition::NAMES[self.bits(12, 4) as usize ^ 1]),
            "bit" => write!(f, "#{}", self.bits(31, 1) << 5 | self.bits(19, 5)),
            "target" => {
                let (at, length) = offset_field(self.word);
                write!(f, "{:#x}", self.address.wrapping_add_signed(i64::from(self.signed(at, length)) * 4))
            }
            "float" => {
                // Every such value is a whole number of 128ths, which spares us the code that prints floats.
                let units = (16 + self.bits(13, 4)) << (self.bits(17, 3) ^ 4);
                let (mut fraction, mut digits) = (units % 128 * 78125, 7);
                while digits > 1 && fraction % 10 == 0 {
                    (fraction, digits) = (fraction / 10, digits - 1);
                }
                self.expand("#{20:|-}", f)?;
                write!(f, "{}.{fraction:0digits$}", units / 128)
            }
            _ => self.vector_operand(name, f),
        }
    }

    fn arrangement(self, log2_bytes: u32, f: &mut Formatter<'_>) -> Result {
        write!(f, "{}{}", (8 << self.bits(30, 1)) >> log2_bytes, b"bhsd"[log2_bytes as usize & 3] as char)
    }

    fn vector_operand(self, name: &str, f: &mut Formatter<'_>) -> Result {
        // A shift gives the size of its lanes by its highest bit, and the index of a lane by its lowest.
        let (shifted, indexed) = ((self.bits(19, 4) | 1).ilog2(), (self.bits(16, 4) | 8).trailing_zeros());
        match name {
            "bytes" => self.arrangement(0, f),
            "floats" => self.arrangement(2 + self.bits(22, 1), f),
            "shifting" => self.arrangement(shifted, f),
            "doubled" => f.write_str(["8h", "4s", "2d", "?"][shifted as usize]),
            "left" => write!(f, "#{}", self.bits(16, 7).wrapping_sub(8 << shifted)),
            "right" => write!(f, "#{}", (16 << shifted) - self.bits(16, 7)),
            "filled" => self.arrangement(indexed, f),
            "size" => f.write_char(b"bhsd"[indexed as usize] as char),
            "general" => f.write_char(if indexed == 3 { 'x' } else { 'w' }),
            "lane" => write!(f, "{}[{}]", b"bhsd"[indexed as usize] as char, self.bits(16, 5) >> (indexed + 1)),
            "byte" => write!(f, "#{:#x}", self.bits(16, 3) << 5 | self.bits(5, 5)),
            "table" => write!(f, "{{v{}.16b}}", self.bits(5, 5)),
            _ => self.memory_operand(name, f),
        }
    }

    fn bitfield(self, f: &mut Formatter<'_>) -> Result {
        let (immr, imms, size) = (self.bits(16, 6), self.bits(10, 6), 32 << self.bits(31, 1));
        let (signed, zeroing) = (self.bits(29, 2) == 0, self.bits(29, 2) == 2);
        if (signed || zeroing) && imms + 1 == size {
            self.expand("{30:asr|lsr} {R0}, {R5}, #{u16:6}", f)
        } else if zeroing && imms + 1 == immr {
            self.expand("lsl {R0}, {R5}", f)?;
            write!(f, ", #{}", size - immr)
        } else if immr == 0 && matches!(imms, 7 | 15 | 31) && (signed || (zeroing && !self.is_wide())) {
            self.expand("{30:s|u}xt{13:b|h|?|w} {R0}, {W5}", f)
        } else if imms < immr {
            self.expand("{29:sbfiz|bfi|ubfiz|?} {R0}, {R5}", f)?;
            write!(f, ", #{}, #{}", size.wrapping_sub(immr), imms + 1)
        } else {
            self.expand("{29:sbfx|bfxil|ubfx|?} {R0}, {R5}", f)?;
            write!(f, ", #{immr}, #{}", imms - immr + 1)
        }
    }

    fn memory_operand(self, name: &str, f: &mut Formatter<'_>) -> Result {
        let vector = self.bits(26, 1) == 1;
        let scale = if vector && self.bits(23, 1) == 1 { 4 } else { self.bits(30, 2) };
        match name {
            "transfer" => {
                self.expand(if vector { "{22:st|ld}" } else { "{22:st|ld|ld|ld}" }, f)?;
                f.write_str(if self.word & 0x0120_0C00 == 0 { "ur" } else { "r" })?;
                match (vector, self.bits(23, 1)) {
                    (true, 1) => self.expand(" q{u0:5}", f),
                    (true, _) => self.expand(" {30:b|h|s|d}{u0:5}", f),
                    (false, 1) => self.expand("s{30:b|h|w|?} {22:x|w}{N0}", f),
                    (false, _) => self.expand("{30:b|h||} {30:w|w|w|x}{N0}", f),
                }
            }
            "offset12" if self.bits(10, 12) == 0 => Ok(()),
            "offset12" => write!(f, ", #{}", self.bits(10, 12) << scale),
            "index" if self.bits(12, 4) == 6 => self.expand("{X16}", f),
            "index" => {
                self.expand("{13:w|x}{N16}, {13:?|?|uxtw|lsl|?|?|sxtw|sxtx}", f)?;
                if self.bits(12, 1) == 1 { write!(f, " #{scale}") } else { Ok(()) }
            }
            "pair" => {
                let (registers, scale) = match vector {
                    true => ("{30:s|d|q|?}{u0:5}, {30:s|d|q|?}{u10:5}, [{P5}", 2 + self.bits(30, 2)),
                    false => ("{R0}, {R10}, [{P5}", 2 + self.bits(31, 1)),
                };
                self.expand(registers, f)?;
                match (self.bits(23, 2), self.signed(15, 7) << scale) {
                    (1, offset) => write!(f, "], #{offset}"),
                    (3, offset) => write!(f, ", #{offset}]!"),
                    (_, 0) => f.write_char(']'),
                    (_, offset) => write!(f, ", #{offset}]"),
                }
            }
            _ => Err(fmt::Error),
        }
    }
}
