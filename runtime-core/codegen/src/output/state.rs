//! Frame states as bytes: a register of the interpreter that lives in a machine register usually takes two.
//!
//! Everything is LEB128. An entry starts with a number whose low two bits give its kind; a zero ends the state. A
//! source is one number: below 64 a register, and otherwise a kind in the low two bits with its payload above.

use cilica_a64::Reg;
use cilica_base::{Arena, Fallible, Vec};
use cilica_jit::ir::{Reentry, Scope, Width};
use cilica_lower::Label;
use core::fmt;

/// Where a value is. The bits above its type's are unspecified.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// As it is when the call returns.
    Register(Reg),
    /// In memory at this offset from x29.
    Spill(u32),
    /// For a vector, both halves.
    Constant(u64),
    /// The value is x29 plus this.
    FrameAddress(u32),
    /// The address that this [`StateEntry::Object`] of the state gave, counting from 0.
    Object(u32),
}

/// Objects come first, then stores, then frames from the innermost outwards, each followed by its registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StateEntry {
    /// Allocate a zeroed object that the compiler had removed.
    Object {
        class: Source,
    },
    /// Write `value` at `base + offset`.
    Store {
        base: Source,
        offset: u32,
        width: Width,
        value: Source,
    },
    Frame {
        scope: Scope,
        label: Label,
        reentry: Reentry,
    },
    /// One that is not listed is dead.
    Register {
        register: cilica_lower::Reg,
        value: Source,
    },
}

const WIDTHS: [Width; 9] =
    [Width::I8, Width::U8, Width::I16, Width::U16, Width::I32, Width::I64, Width::F32, Width::F64, Width::V128];

/// The entries of one state.
#[derive(Clone, Copy)]
pub struct State<'s> {
    bytes: &'s [u8],
}

impl<'s> State<'s> {
    pub(crate) fn new(bytes: &'s [u8]) -> Self {
        Self { bytes }
    }

    fn number(&mut self) -> u64 {
        let length = self.bytes.iter().take_while(|&&byte| byte >= 0x80).count() + 1;
        let digits;
        (digits, self.bytes) = self.bytes.split_at(length);
        digits.iter().rfold(0, |number, &byte| number << 7 | u64::from(byte & 0x7F))
    }

    fn source(&mut self) -> Source {
        let number = self.number();
        let Some(tagged) = number.checked_sub(64) else { return Source::Register(Reg::from_index(number as u8)) };
        match (tagged & 3, (tagged >> 2) as u32) {
            (0, words) => Source::Spill(words * 8),
            (1, offset) => Source::FrameAddress(offset),
            (2, index) => Source::Object(index),
            (_, 0) => Source::Constant(self.number()),
            (_, 1) => Source::Constant(!self.number()),
            (_, small) => Source::Constant(u64::from(small - 2)),
        }
    }
}

impl Iterator for State<'_> {
    type Item = StateEntry;

    fn next(&mut self) -> Option<StateEntry> {
        if self.bytes[0] == 0 {
            return None;
        }
        let head = self.number();
        let payload = (head >> 2) as u32;
        Some(match head & 3 {
            0 => StateEntry::Object { class: self.source() },
            1 => {
                let (offset, width) = (self.number() as u32, WIDTHS[payload as usize]);
                StateEntry::Store { base: self.source(), offset, width, value: self.source() }
            }
            2 => {
                let reentry = if payload & 1 == 0 { Reentry::At } else { Reentry::After };
                StateEntry::Frame { scope: Scope(payload >> 1), label: Label(self.number() as u32), reentry }
            }
            _ => StateEntry::Register { register: cilica_lower::Reg(payload as u16), value: self.source() },
        })
    }
}

pub(crate) struct StateWriter<'a> {
    pub bytes: Vec<'a, u8>,
}

impl<'a> StateWriter<'a> {
    pub fn new(arena: &'a Arena<'a>) -> Self {
        Self { bytes: Vec::new(arena) }
    }

    fn number(&mut self, mut number: u64) -> Fallible<()> {
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80)?;
            number >>= 7;
        }
        self.bytes.push(number as u8)
    }

    fn tagged(&mut self, floor: u64, kind: u64, payload: u32) -> Fallible<()> {
        self.number(floor + (u64::from(payload) << 2 | kind))
    }

    fn source(&mut self, source: Source) -> Fallible<()> {
        match source {
            Source::Register(register) => self.number(register.index().into()),
            Source::Spill(offset) => self.tagged(64, 0, offset / 8),
            Source::FrameAddress(offset) => self.tagged(64, 1, offset),
            Source::Object(index) => self.tagged(64, 2, index),
            Source::Constant(bits @ ..1024) => self.tagged(64, 3, bits as u32 + 2),
            Source::Constant(bits) => {
                self.tagged(64, 3, (bits >> 63) as u32)?;
                self.number(bits.min(!bits))
            }
        }
    }

    pub fn push(&mut self, entry: StateEntry) -> Fallible<()> {
        match entry {
            StateEntry::Object { class } => {
                self.tagged(0, 0, 1)?;
                self.source(class)
            }
            StateEntry::Store { base, offset, width, value } => {
                self.tagged(0, 1, width as u32)?;
                self.number(offset.into())?;
                self.source(base)?;
                self.source(value)
            }
            StateEntry::Frame { scope, label, reentry } => {
                self.tagged(0, 2, scope.0 << 1 | u32::from(reentry == Reentry::After))?;
                self.number(label.0.into())
            }
            StateEntry::Register { register, value } => {
                self.tagged(0, 3, register.0.into())?;
                self.source(value)
            }
        }
    }

    pub fn end(&mut self) -> Fallible<()> {
        self.bytes.push(0)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Register(register) => write!(f, "{register:?}"),
            Self::Spill(offset) => write!(f, "[x29+{offset}]"),
            Self::Constant(bits) => write!(f, "{bits:#x}"),
            Self::FrameAddress(offset) => write!(f, "x29+{offset}"),
            Self::Object(index) => write!(f, "object{index}"),
        }
    }
}

impl fmt::Display for State<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.enumerate().try_for_each(|(index, entry)| {
            f.write_str(if index == 0 { "" } else { " " })?;
            match entry {
                StateEntry::Object { class } => write!(f, "new({class})"),
                StateEntry::Store { base, offset, width, value } => write!(f, "{width:?}[{base}+{offset}]={value}"),
                StateEntry::Frame { scope, label, reentry } => write!(f, "{reentry:?}({scope}{label})"),
                StateEntry::Register { register, value } => write!(f, "{register:?}={value}"),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use cilica_base::HostPages;
    use proptest::prelude::*;

    fn source() -> impl Strategy<Value = Source> {
        prop_oneof![
            (0..64u8).prop_map(|index| Source::Register(Reg::from_index(index))),
            (0..1u32 << 27).prop_map(|words| Source::Spill(words * 8)),
            (any::<i64>(), 0..64).prop_map(|(bits, shift)| Source::Constant((bits >> shift) as u64)),
            any::<u32>().prop_map(Source::FrameAddress),
            (0..100u32).prop_map(Source::Object),
        ]
    }

    fn entry() -> impl Strategy<Value = StateEntry> {
        (0..5, source(), source(), any::<u16>(), any::<u32>()).prop_map(|(kind, base, value, small, large)| {
            let frame = |reentry| StateEntry::Frame { scope: Scope(small.into()), label: Label(large), reentry };
            match kind {
                0 => StateEntry::Object { class: value },
                1 => StateEntry::Store { base, offset: large, width: WIDTHS[small as usize % 9], value },
                2 => frame(Reentry::At),
                3 => frame(Reentry::After),
                _ => StateEntry::Register { register: cilica_lower::Reg(small), value },
            }
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn states_read_back_as_written(entries in prop::collection::vec(entry(), 0..20)) {
            let pages = HostPages::new();
            let arena = Arena::new(&pages);
            let mut writer = StateWriter::new(&arena);
            entries.iter().try_for_each(|&entry| writer.push(entry)).unwrap();
            writer.end().unwrap();
            prop_assert!(State::new(&writer.bytes).eq(entries));
        }
    }
}
