//! The CIL instruction set (ECMA-335 III), declared once, and its decoder.
//!
//! The encodings of one operation share an [`Opcode`], and what an encoding implies becomes its operand: `ldarg.2`
//! decodes as `Ldarg` with 2, and `conv.u1` as `Conv` with [`Primitive::U8`].

use crate::{Error, Part, Primitive, Reader, Result, Token};

const TWO_BYTE_ESCAPE: u8 = 0xFE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Format {
    Bare,
    Implied(i8),
    Of(Primitive),
    Byte,
    SignedByte,
    Half,
    /// Also tokens, and the bits of a `float32`.
    Word,
    Long,
    ShortJump,
    Jump,
    JumpTable,
}

#[derive(Clone, Copy)]
struct Encoding {
    opcode: Opcode,
    format: Format,
}

/// Two-byte codes follow the one-byte ones.
#[inline(always)]
const fn position(code: u16) -> usize {
    if code > 0xFF { 0x100 + (code & 0xFF) as usize } else { code as usize }
}

macro_rules! opcodes {
    ($($opcode:ident { $($code:literal $mnemonic:literal $format:expr),* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Opcode {
            $($opcode,)*
        }

        static ENCODINGS: [Option<Encoding>; 0x120] = {
            use {Format::*, Primitive::*};
            let mut table = [None; 0x120];
            $($(table[position($code)] = Some(Encoding { opcode: Opcode::$opcode, format: $format });)*)*
            table
        };

        /// Every encoding's code and assembler name.
        pub static MNEMONICS: &[(u16, &str)] = &[$($(($code, $mnemonic),)*)*];
    };
}

opcodes! {
    Nop { 0x00 "nop" Bare, 0x01 "break" Bare }
    Ldarg {
        0x02 "ldarg.0" Implied(0), 0x03 "ldarg.1" Implied(1), 0x04 "ldarg.2" Implied(2), 0x05 "ldarg.3" Implied(3),
        0x0E "ldarg.s" Byte, 0xFE09 "ldarg" Half
    }
    Ldarga { 0x0F "ldarga.s" Byte, 0xFE0A "ldarga" Half }
    Starg { 0x10 "starg.s" Byte, 0xFE0B "starg" Half }
    Ldloc {
        0x06 "ldloc.0" Implied(0), 0x07 "ldloc.1" Implied(1), 0x08 "ldloc.2" Implied(2), 0x09 "ldloc.3" Implied(3),
        0x11 "ldloc.s" Byte, 0xFE0C "ldloc" Half
    }
    Ldloca { 0x12 "ldloca.s" Byte, 0xFE0D "ldloca" Half }
    Stloc {
        0x0A "stloc.0" Implied(0), 0x0B "stloc.1" Implied(1), 0x0C "stloc.2" Implied(2), 0x0D "stloc.3" Implied(3),
        0x13 "stloc.s" Byte, 0xFE0E "stloc" Half
    }
    Ldnull { 0x14 "ldnull" Bare }
    LdcI4 {
        0x15 "ldc.i4.m1" Implied(-1), 0x16 "ldc.i4.0" Implied(0), 0x17 "ldc.i4.1" Implied(1),
        0x18 "ldc.i4.2" Implied(2), 0x19 "ldc.i4.3" Implied(3), 0x1A "ldc.i4.4" Implied(4), 0x1B "ldc.i4.5" Implied(5),
        0x1C "ldc.i4.6" Implied(6), 0x1D "ldc.i4.7" Implied(7), 0x1E "ldc.i4.8" Implied(8),
        0x1F "ldc.i4.s" SignedByte, 0x20 "ldc.i4" Word
    }
    LdcI8 { 0x21 "ldc.i8" Long } LdcR4 { 0x22 "ldc.r4" Word } LdcR8 { 0x23 "ldc.r8" Long }
    Ldstr { 0x72 "ldstr" Word } Ldtoken { 0xD0 "ldtoken" Word } Sizeof { 0xFE1C "sizeof" Word }
    Dup { 0x25 "dup" Bare } Pop { 0x26 "pop" Bare }

    Jmp { 0x27 "jmp" Word } Call { 0x28 "call" Word } Calli { 0x29 "calli" Word } Callvirt { 0x6F "callvirt" Word }
    Newobj { 0x73 "newobj" Word } Ret { 0x2A "ret" Bare }
    Ldftn { 0xFE06 "ldftn" Word } Ldvirtftn { 0xFE07 "ldvirtftn" Word }

    Br { 0x2B "br.s" ShortJump, 0x38 "br" Jump }
    Brfalse { 0x2C "brfalse.s" ShortJump, 0x39 "brfalse" Jump }
    Brtrue { 0x2D "brtrue.s" ShortJump, 0x3A "brtrue" Jump }
    Beq { 0x2E "beq.s" ShortJump, 0x3B "beq" Jump }
    Bge { 0x2F "bge.s" ShortJump, 0x3C "bge" Jump }
    Bgt { 0x30 "bgt.s" ShortJump, 0x3D "bgt" Jump }
    Ble { 0x31 "ble.s" ShortJump, 0x3E "ble" Jump }
    Blt { 0x32 "blt.s" ShortJump, 0x3F "blt" Jump }
    BneUn { 0x33 "bne.un.s" ShortJump, 0x40 "bne.un" Jump }
    BgeUn { 0x34 "bge.un.s" ShortJump, 0x41 "bge.un" Jump }
    BgtUn { 0x35 "bgt.un.s" ShortJump, 0x42 "bgt.un" Jump }
    BleUn { 0x36 "ble.un.s" ShortJump, 0x43 "ble.un" Jump }
    BltUn { 0x37 "blt.un.s" ShortJump, 0x44 "blt.un" Jump }
    Switch { 0x45 "switch" JumpTable }
    Ceq { 0xFE01 "ceq" Bare } Cgt { 0xFE02 "cgt" Bare } CgtUn { 0xFE03 "cgt.un" Bare }
    Clt { 0xFE04 "clt" Bare } CltUn { 0xFE05 "clt.un" Bare }

    Throw { 0x7A "throw" Bare } Rethrow { 0xFE1A "rethrow" Bare } Leave { 0xDD "leave" Jump, 0xDE "leave.s" ShortJump }
    Endfinally { 0xDC "endfinally" Bare } Endfilter { 0xFE11 "endfilter" Bare }

    Add { 0x58 "add" Bare } Sub { 0x59 "sub" Bare } Mul { 0x5A "mul" Bare }
    Div { 0x5B "div" Bare } DivUn { 0x5C "div.un" Bare } Rem { 0x5D "rem" Bare } RemUn { 0x5E "rem.un" Bare }
    And { 0x5F "and" Bare } Or { 0x60 "or" Bare } Xor { 0x61 "xor" Bare }
    Shl { 0x62 "shl" Bare } Shr { 0x63 "shr" Bare } ShrUn { 0x64 "shr.un" Bare }
    Neg { 0x65 "neg" Bare } Not { 0x66 "not" Bare } Ckfinite { 0xC3 "ckfinite" Bare }
    AddOvf { 0xD6 "add.ovf" Bare } AddOvfUn { 0xD7 "add.ovf.un" Bare }
    MulOvf { 0xD8 "mul.ovf" Bare } MulOvfUn { 0xD9 "mul.ovf.un" Bare }
    SubOvf { 0xDA "sub.ovf" Bare } SubOvfUn { 0xDB "sub.ovf.un" Bare }
    Conv {
        0x67 "conv.i1" Of(I8), 0x68 "conv.i2" Of(I16), 0x69 "conv.i4" Of(I32), 0x6A "conv.i8" Of(I64),
        0xD2 "conv.u1" Of(U8), 0xD1 "conv.u2" Of(U16), 0x6D "conv.u4" Of(U32), 0x6E "conv.u8" Of(U64),
        0xD3 "conv.i" Of(ISize), 0xE0 "conv.u" Of(USize), 0x6B "conv.r4" Of(F32), 0x6C "conv.r8" Of(F64)
    }
    ConvRUn { 0x76 "conv.r.un" Bare }
    ConvOvf {
        0xB3 "conv.ovf.i1" Of(I8), 0xB5 "conv.ovf.i2" Of(I16), 0xB7 "conv.ovf.i4" Of(I32), 0xB9 "conv.ovf.i8" Of(I64),
        0xB4 "conv.ovf.u1" Of(U8), 0xB6 "conv.ovf.u2" Of(U16), 0xB8 "conv.ovf.u4" Of(U32), 0xBA "conv.ovf.u8" Of(U64),
        0xD4 "conv.ovf.i" Of(ISize), 0xD5 "conv.ovf.u" Of(USize)
    }
    ConvOvfUn {
        0x82 "conv.ovf.i1.un" Of(I8), 0x83 "conv.ovf.i2.un" Of(I16), 0x84 "conv.ovf.i4.un" Of(I32),
        0x85 "conv.ovf.i8.un" Of(I64), 0x86 "conv.ovf.u1.un" Of(U8), 0x87 "conv.ovf.u2.un" Of(U16),
        0x88 "conv.ovf.u4.un" Of(U32), 0x89 "conv.ovf.u8.un" Of(U64), 0x8A "conv.ovf.i.un" Of(ISize),
        0x8B "conv.ovf.u.un" Of(USize)
    }

    Ldind {
        0x46 "ldind.i1" Of(I8), 0x47 "ldind.u1" Of(U8), 0x48 "ldind.i2" Of(I16), 0x49 "ldind.u2" Of(U16),
        0x4A "ldind.i4" Of(I32), 0x4B "ldind.u4" Of(U32), 0x4C "ldind.i8" Of(I64), 0x4D "ldind.i" Of(ISize),
        0x4E "ldind.r4" Of(F32), 0x4F "ldind.r8" Of(F64), 0x50 "ldind.ref" Of(Object)
    }
    Stind {
        0x51 "stind.ref" Of(Object), 0x52 "stind.i1" Of(I8), 0x53 "stind.i2" Of(I16), 0x54 "stind.i4" Of(I32),
        0x55 "stind.i8" Of(I64), 0x56 "stind.r4" Of(F32), 0x57 "stind.r8" Of(F64), 0xDF "stind.i" Of(ISize)
    }
    Ldobj { 0x71 "ldobj" Word } Stobj { 0x81 "stobj" Word } Cpobj { 0x70 "cpobj" Word } Initobj { 0xFE15 "initobj" Word }
    Cpblk { 0xFE17 "cpblk" Bare } Initblk { 0xFE18 "initblk" Bare } Localloc { 0xFE0F "localloc" Bare }
    Ldfld { 0x7B "ldfld" Word } Ldflda { 0x7C "ldflda" Word } Stfld { 0x7D "stfld" Word }
    Ldsfld { 0x7E "ldsfld" Word } Ldsflda { 0x7F "ldsflda" Word } Stsfld { 0x80 "stsfld" Word }

    Castclass { 0x74 "castclass" Word } Isinst { 0x75 "isinst" Word }
    Box { 0x8C "box" Word } Unbox { 0x79 "unbox" Word } UnboxAny { 0xA5 "unbox.any" Word }

    Newarr { 0x8D "newarr" Word } Ldlen { 0x8E "ldlen" Bare } Ldelema { 0x8F "ldelema" Word }
    LdelemAny { 0xA3 "ldelem" Word } StelemAny { 0xA4 "stelem" Word }
    Ldelem {
        0x90 "ldelem.i1" Of(I8), 0x91 "ldelem.u1" Of(U8), 0x92 "ldelem.i2" Of(I16), 0x93 "ldelem.u2" Of(U16),
        0x94 "ldelem.i4" Of(I32), 0x95 "ldelem.u4" Of(U32), 0x96 "ldelem.i8" Of(I64), 0x97 "ldelem.i" Of(ISize),
        0x98 "ldelem.r4" Of(F32), 0x99 "ldelem.r8" Of(F64), 0x9A "ldelem.ref" Of(Object)
    }
    Stelem {
        0x9B "stelem.i" Of(ISize), 0x9C "stelem.i1" Of(I8), 0x9D "stelem.i2" Of(I16), 0x9E "stelem.i4" Of(I32),
        0x9F "stelem.i8" Of(I64), 0xA0 "stelem.r4" Of(F32), 0xA1 "stelem.r8" Of(F64), 0xA2 "stelem.ref" Of(Object)
    }

    Mkrefany { 0xC6 "mkrefany" Word } Refanyval { 0xC2 "refanyval" Word } Refanytype { 0xFE1D "refanytype" Bare }
    Arglist { 0xFE00 "arglist" Bare }

    Constrained { 0xFE16 "constrained." Word } No { 0xFE19 "no." Byte } Readonly { 0xFE1E "readonly." Bare }
    Tail { 0xFE14 "tail." Bare } Unaligned { 0xFE12 "unaligned." Byte } Volatile { 0xFE13 "volatile." Bare }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub opcode: Opcode,
    /// Whether the operand is a jump's target.
    pub is_jump: bool,
    /// The offset of the next instruction.
    pub next: u32,
    /// A number, a float's bits, a token, a [`Primitive`], a jump's absolute target or the length of a switch.
    pub operand: i64,
}

/// For each first byte, the length of an instruction that is no jump and has none of `opcodes`, and otherwise 0.
/// With it a scan steps over what it need not decode.
pub const fn lengths_except(opcodes: &[Opcode]) -> [u8; 256] {
    let (mut lengths, mut byte) = ([0; 256], 0);
    while byte < lengths.len() {
        if let Some(Encoding { opcode, format }) = ENCODINGS[byte] {
            lengths[byte] = match format {
                Format::Bare | Format::Implied(_) | Format::Of(_) => 1,
                Format::Byte | Format::SignedByte => 2,
                Format::Half => 3,
                Format::Word => 5,
                Format::Long => 9,
                Format::ShortJump | Format::Jump | Format::JumpTable => 0,
            };
            let mut rest = opcodes;
            while let [first, others @ ..] = rest {
                lengths[byte] *= (*first as u8 != opcode as u8) as u8;
                rest = others;
            }
        }
        byte += 1;
    }
    lengths
}

impl Instruction {
    #[inline(always)]
    pub fn decode(code: &[u8], offset: u32) -> Result<Self> {
        let mut reader = Reader::at(code, offset as usize, Part::Instruction)?;
        let number = match reader.u8()? {
            TWO_BYTE_ESCAPE => u16::from_be_bytes([TWO_BYTE_ESCAPE, reader.u8()?]),
            byte => byte.into(),
        };
        let Some(&Some(Encoding { opcode, format })) = ENCODINGS.get(position(number)) else {
            return Err(Error::UnknownOpcode(number));
        };
        let operand = match format {
            Format::Bare => 0,
            Format::Implied(value) => value.into(),
            Format::Of(primitive) => primitive as i64,
            Format::Byte => reader.u8()?.into(),
            Format::SignedByte | Format::ShortJump => (reader.u8()? as i8).into(),
            Format::Half => reader.u16()?.into(),
            Format::Word | Format::Jump => (reader.u32()? as i32).into(),
            Format::Long => reader.u64()? as i64,
            Format::JumpTable => {
                let count = reader.u32()?;
                reader.skip(count as usize * 4)?;
                count.into()
            }
        };
        let next = (code.len() - reader.rest().len()) as u32;
        let is_jump = matches!(format, Format::ShortJump | Format::Jump);
        Ok(Self { opcode, is_jump, next, operand: if is_jump { operand + i64::from(next) } else { operand } })
    }

    #[inline]
    pub fn token(&self) -> Token {
        Token(self.operand as u32)
    }

    /// The type in the name of an instruction such as `ldind.i4`.
    #[inline]
    pub fn primitive(&self) -> Primitive {
        Primitive::from_code(self.operand as u8).unwrap_or(Primitive::Void)
    }

    /// The absolute targets of a `switch` that was decoded from `code`. They may lie outside it.
    pub fn switch_targets<'a>(&self, code: &'a [u8]) -> impl ExactSizeIterator<Item = i64> + Clone + use<'a> {
        let next = self.next as usize;
        let table = code.get(next.wrapping_sub((self.operand as usize).wrapping_mul(4))..next).unwrap_or_default();
        table.as_chunks().0.iter().map(move |&entry| next as i64 + i64::from(i32::from_le_bytes(entry)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_the_standard_s_opcodes_decode() {
        let is_listed = |code: u16| MNEMONICS.iter().any(|&(listed, _)| listed == code);
        assert_eq!(MNEMONICS.len(), 219);
        for code in (0..0xFE).chain(0xFE00..=0xFEFF_u16) {
            let bytes = (u128::from(code) << if code > 0xFF { 112 } else { 120 }).to_be_bytes();
            assert_eq!(Instruction::decode(&bytes, 0).is_ok(), is_listed(code), "{code:#x}");
        }
    }

    #[test]
    fn operands_are_made_explicit() {
        let decode = |bytes| Instruction::decode(bytes, 0).map(|it| (it.opcode, it.operand, it.next));
        assert_eq!(decode(&[0x15]), Ok((Opcode::LdcI4, -1, 1)));
        assert_eq!(decode(&[0xFE, 0x0C, 0x34, 0x12]), Ok((Opcode::Ldloc, 0x1234, 4)));
        assert_eq!(decode(&[0x2B, 0xFE]), Ok((Opcode::Br, 0, 2)));
        assert_eq!(decode(&[0xD2]), Ok((Opcode::Conv, Primitive::U8 as i64, 1)));
        assert_eq!(decode(&[0x45, 0xFF, 0xFF, 0xFF, 0xFF]), Err(Error::Truncated(Part::Instruction)));

        let code = [0x45, 2, 0, 0, 0, 1, 0, 0, 0, 0xF3, 0xFF, 0xFF, 0xFF];
        assert!(Instruction::decode(&code, 0).unwrap().switch_targets(&code).eq([14, 0]));
    }
}
