//! Each encoder's word must read as intended, both to an independent disassembler and to our printer.

use cilica_a64::inst::*;
use cilica_a64::{Condition, Disassembly, Reg, Width};
use proptest::prelude::*;
use proptest::sample::select as one_of;
use std::fmt::Debug;
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::InstDecoder;

/// The words of an instruction, with numbers in one base and zero offsets left out.
fn tokens(text: &str) -> Vec<String> {
    let text = text.replace("$+", "").replace(['$', '#', ','], "").replace(']', " ]");
    let number = |token: &str| {
        let digits = token.trim_start_matches('-');
        let size = digits.strip_prefix("0x").map_or(digits.parse(), |hex| u64::from_str_radix(hex, 16)).ok()?;
        Some(if digits == token { size } else { size.wrapping_neg() })
    };
    let tokens = text.split_whitespace().map(|token| number(token).map_or(token.to_string(), |n| n.to_string()));
    tokens.collect::<Vec<_>>().join(" ").replace(" 0 ]", " ]").split(' ').map(String::from).collect()
}

#[track_caller]
fn reads_as(word: u32, expected: &str) {
    let theirs = InstDecoder::default().decode(&mut U8Reader::new(&word.to_le_bytes())).expect(expected).to_string();
    // The disassembler spells three things in its own way.
    let theirs = if word & 0x9FE0_E000 == 0x8B20_4000 { theirs.replace("lsl", "uxtw") } else { theirs };
    let theirs = if word & 0xBFE0_FC00 == 0x0E00_0400 { theirs.replace("mov", "dup") } else { theirs };
    let theirs = theirs.replace("clrex #0xf", "clrex");
    let ours = Disassembly { word, address: 0 }.to_string();
    assert_eq!(tokens(&theirs), tokens(expected), "the disassembler reads {word:#010x} as {theirs}");
    let flagging = ["adds", "subs", "ands", "bics", "cmp", "cmn", "tst", "ccmp", "ccmn", "fcmp"];
    assert_eq!(sets_flags(word), flagging.contains(&&*tokens(expected)[0]), "{expected}");
    assert_eq!(tokens(&ours), tokens(expected), "the printer reads {word:#010x} as {ours}");
}

macro_rules! check {
    ($word:expr, $($text:tt)*) => { reads_as($word, &format!($($text)*)) };
}

fn name(value: impl Debug) -> String {
    format!("{value:?}").to_lowercase()
}

/// A width, with its integer and floating register prefixes.
fn width() -> impl Strategy<Value = (Width, char, char)> {
    one_of(vec![(Width::W32, 'w', 's'), (Width::W64, 'x', 'd')])
}

fn numbers() -> impl Strategy<Value = [u8; 4]> {
    prop::array::uniform4(0..31u8)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn arithmetic((w, r, _) in width(), [d, n, m, a] in numbers(), value in 1..4096u64, amount in 1..32u8) {
        let [xd, xn, xm, xa] = [d, n, m, a].map(Reg::x);
        for op in [AddSub::Add, AddSub::Adds, AddSub::Sub, AddSub::Subs] {
            let start = format!("{} {r}{d}, {r}{n}", name(op));
            check!(add_sub_immediate(op, w, xd, xn, Imm12::new(value).unwrap()), "{start}, {value}");
            check!(add_sub_immediate(op, w, xd, xn, Imm12::new(value << 12).unwrap()), "{start}, {value}, lsl 12");
            check!(add_sub(op, w, xd, xn, xm), "{start}, {r}{m}");
            for shift in [Shift::Lsl, Shift::Lsr, Shift::Asr] {
                check!(add_sub_shifted(op, w, xd, xn, xm, shift, amount), "{start}, {r}{m}, {} {amount}", name(shift));
            }
            for extend in [Extend::Uxtb, Extend::Uxth, Extend::Uxtw, Extend::Sxtb, Extend::Sxth, Extend::Sxtw] {
                let (amount, w) = (amount % 4 + 1, Width::W64);
                check!(add_sub_extended(op, w, xd, xn, xm, extend, amount), "{} x{d}, x{n}, w{m}, {} {amount}", name(op), name(extend));
            }
        }
        for op in [Multiply::Madd, Multiply::Msub] {
            check!(multiply(op, w, xd, xn, xm, xa), "{} {r}{d}, {r}{n}, {r}{m}, {r}{a}", name(op));
        }
        for op in [Multiply::Smaddl, Multiply::Smsubl, Multiply::Umaddl, Multiply::Umsubl] {
            check!(multiply(op, Width::W64, xd, xn, xm, xa), "{} x{d}, w{n}, w{m}, x{a}", name(op));
        }
        for op in [Multiply::Smulh, Multiply::Umulh] {
            check!(multiply(op, Width::W64, xd, xn, xm, Reg::ZERO), "{} x{d}, x{n}, x{m}", name(op));
        }
        for op in [Binary::Udiv, Binary::Sdiv, Binary::Lsl, Binary::Lsr, Binary::Asr, Binary::Ror] {
            check!(binary(op, w, xd, xn, xm), "{} {r}{d}, {r}{n}, {r}{m}", name(op));
        }
    }

    #[test]
    fn bitwise((w, r, _) in width(), [d, n, m, _] in numbers(), lsb in 1..15u8, length in 1..15u8) {
        use Logical::*;
        let [xd, xn, xm] = [d, n, m].map(Reg::x);
        for op in [And, Orr, Eor, Ands, Bic, Orn, Eon, Bics] {
            for shift in [Shift::Lsl, Shift::Lsr, Shift::Asr, Shift::Ror] {
                check!(logical_shifted(op, w, xd, xn, xm, shift, lsb), "{} {r}{d}, {r}{n}, {r}{m}, {} {lsb}", name(op), name(shift));
                check!(shift_immediate(shift, w, xd, xn, lsb), "{} {r}{d}, {r}{n}, {lsb}", name(shift));
            }
        }
        for (surround, extract, insert) in [(Surround::Sign, "sbfx", "sbfiz"), (Surround::Zero, "ubfx", "ubfiz"), (Surround::Keep, "bfxil", "bfi")] {
            check!(extract_field(surround, w, xd, xn, lsb, length), "{extract} {r}{d}, {r}{n}, {lsb}, {length}");
            check!(insert_field(surround, w, xd, xn, lsb, length), "{insert} {r}{d}, {r}{n}, {lsb}, {length}");
        }
        for op in [Unary::Rbit, Unary::Rev16, Unary::Rev, Unary::Clz] {
            check!(unary(op, w, xd, xn), "{} {r}{d}, {r}{n}", name(op));
        }
    }

    #[test]
    fn conditional((w, r, f) in width(), [d, n, m, _] in numbers(), condition in one_of(&Condition::ALL[..]), flags in 0..16u8) {
        prop_assume!(n != m);
        let ([xd, xn, xm], c) = ([d, n, m].map(Reg::x), name(condition));
        for op in [Select::Csel, Select::Csinc, Select::Csinv, Select::Csneg] {
            check!(select(op, w, xd, xn, xm, condition), "{} {r}{d}, {r}{n}, {r}{m}, {c}", name(op));
        }
        check!(cset(xd, condition), "cset w{d}, {c}");
        check!(ccmp(w, xn, xm, flags, condition), "ccmp {r}{n}, {r}{m}, {flags}, {c}");
        check!(ccmp_immediate(w, xn, m as i8, flags, condition), "ccmp {r}{n}, {m}, {flags}, {c}");
        check!(ccmp_immediate(w, xn, !m as i8, flags, condition), "ccmn {r}{n}, {}, {flags}, {c}", m + 1);
        check!(fcsel(w, Reg::v(d), Reg::v(n), Reg::v(m), condition), "fcsel {f}{d}, {f}{n}, {f}{m}, {c}");
    }

    #[test]
    fn branches((w, r, _) in width(), t in 0..31u8, bit in 0..64u8, words in -8192..8192i64, condition in one_of(&Condition::ALL[..])) {
        let (xt, near, far) = (Reg::x(t), words * 4, words * 128);
        let retargeted = |test, words| with_offset(branch_if(test), words).unwrap();
        let tested = if bit < 32 { 'w' } else { 'x' };
        check!(retargeted(Test::Flags(condition), words * 32), "b.{} {far}", name(condition));
        check!(retargeted(Test::Zero(w, xt), words * 32), "cbz {r}{t}, {far}");
        check!(retargeted(Test::Zero(w, xt).inverted(), words * 32), "cbnz {r}{t}, {far}");
        check!(retargeted(Test::BitClear(xt, bit), words), "tbz {tested}{t}, {bit}, {near}");
        check!(retargeted(Test::BitClear(xt, bit).inverted(), words), "tbnz {tested}{t}, {bit}, {near}");
        check!(with_offset(adr(xt), words * 32).unwrap(), "adr x{t}, {far}");
        check!(with_offset(B, words << 12).unwrap(), "b {}", near << 12);
        check!(with_offset(BL, words << 12).unwrap(), "bl {}", near << 12);
        check!(with_offset(load_literal(Access::U64, xt), words * 32).unwrap(), "ldr x{t}, {far}");
        check!(with_offset(load_literal(Access::U64, Reg::v(t)), words * 32).unwrap(), "ldr d{t}, {far}");
        check!(with_offset(load_literal(Access::U128, Reg::v(t)), words * 32).unwrap(), "ldr q{t}, {far}");
        check!(br(xt), "br x{t}");
        check!(blr(xt), "blr x{t}");
    }

    #[test]
    fn transfers([t, t2, n, m] in numbers(), steps in 1..4096i32, small in -256..0i32) {
        use Access::*;
        let (base, index) = (Reg::x(n), Reg::x(m));
        let kinds = [(U8, "b", 'w'), (U16, "h", 'w'), (U32, "", 'w'), (U64, "", 'x'), (S8, "sb", 'w'), (S16, "sh", 'w'), (S8To64, "sb", 'x'),
            (S16To64, "sh", 'x'), (S32To64, "sw", 'x'), (U32, "", 's'), (U64, "", 'd'), (U128, "", 'q')];
        for (access, suffix, r) in kinds {
            let register = if "wx".contains(r) { Reg::x } else { Reg::v };
            let (offset, scale) = (steps * access.bytes() as i32, access.log2_bytes());
            let mut addresses = vec![
                (Address::Offset(base, offset), "r", format!("[x{n}, {offset}]")),
                (Address::Offset(Reg::SP, small), "ur", format!("[sp, {small}]")),
                (Address::PreIndex(base, small), "r", format!("[x{n}, {small}]!")),
                (Address::PostIndex(base, small), "r", format!("[x{n}], {small}")),
                (Address::Indexed { base, index, extend: Extend::Uxtx, scaled: false }, "r", format!("[x{n}, x{m}]")),
                (Address::Indexed { base, index, extend: Extend::Uxtw, scaled: false }, "r", format!("[x{n}, w{m}, uxtw]")),
            ];
            if scale > 0 {
                addresses.push((Address::Indexed { base, index, extend: Extend::Sxtw, scaled: true }, "r", format!("[x{n}, w{m}, sxtw {scale}]")));
                addresses.push((Address::Indexed { base, index, extend: Extend::Uxtx, scaled: true }, "r", format!("[x{n}, x{m}, lsl {scale}]")));
            }
            for (address, form, text) in addresses {
                check!(load(access, register(t), address), "ld{form}{suffix} {r}{t}, {text}");
                if !suffix.starts_with('s') {
                    check!(store(access, register(t), address), "st{form}{suffix} {r}{t}, {text}");
                }
            }
            if suffix.is_empty() {
                let (offset, both) = ((steps % 128 - 64) << scale, format!("{r}{t}, {r}{t2}"));
                let (t, t2) = (register(t), register(t2));
                check!(load_pair(access, t, t2, Address::Offset(base, offset)), "ldp {both}, [x{n}, {offset}]");
                check!(load_pair(access, t, t2, Address::PostIndex(base, offset)), "ldp {both}, [x{n}], {offset}");
                check!(store_pair(access, t, t2, Address::PreIndex(Reg::SP, offset)), "stp {both}, [sp, {offset}]!");
            }
        }
        for (access, suffix, r) in &kinds[..4] {
            check!(ldar(*access, Reg::x(t), base), "ldar{suffix} {r}{t}, [x{n}]");
            check!(stlr(*access, Reg::x(t), base), "stlr{suffix} {r}{t}, [x{n}]");
            check!(ldaxr(*access, Reg::x(t), base), "ldaxr{suffix} {r}{t}, [x{n}]");
            check!(stlxr(*access, index, Reg::x(t), base), "stlxr{suffix} w{m}, {r}{t}, [x{n}]");
        }
    }

    #[test]
    fn floating((w, _, f) in width(), (integer, r, _) in width(), [d, n, m, a] in numbers()) {
        use {FloatBinary::*, FloatUnary::*};
        let [vd, vn, vm, va] = [d, n, m, a].map(Reg::v);
        for (op, name) in [(Mov, "mov"), (Abs, "abs"), (Neg, "neg"), (Sqrt, "sqrt"), (RoundToEven, "rintn"), (Ceiling, "rintp"),
            (Floor, "rintm"), (Truncate, "rintz"), (RoundAway, "rinta")] {
            check!(float_unary(op, w, vd, vn), "f{name} {f}{d}, {f}{n}");
        }
        for op in [Mul, Div, Add, Sub, Max, Min] {
            check!(float_binary(op, w, vd, vn, vm), "f{} {f}{d}, {f}{n}, {f}{m}", name(op));
        }
        check!(float_unary(ToSingle, Width::W64, vd, vn), "fcvt s{d}, d{n}");
        check!(float_unary(ToDouble, Width::W32, vd, vn), "fcvt d{d}, s{n}");
        check!(fmadd(w, vd, vn, vm, va), "fmadd {f}{d}, {f}{n}, {f}{m}, {f}{a}");
        check!(fcmp(w, vn, vm), "fcmp {f}{n}, {f}{m}");
        check!(fcmp_zero(w, vn), "fcmp {f}{n}, 0.0");
        check!(convert(Convert::FromSigned, integer, w, vd, Reg::x(n)), "scvtf {f}{d}, {r}{n}");
        check!(convert(Convert::FromUnsigned, integer, w, vd, Reg::x(n)), "ucvtf {f}{d}, {r}{n}");
        check!(convert(Convert::ToSigned, integer, w, Reg::x(d), vn), "fcvtzs {r}{d}, {f}{n}");
        check!(convert(Convert::ToUnsigned, integer, w, Reg::x(d), vn), "fcvtzu {r}{d}, {f}{n}");
        if integer == w {
            check!(convert(Convert::MoveToInteger, w, w, Reg::x(d), vn), "fmov {r}{d}, {f}{n}");
            check!(convert(Convert::MoveFromInteger, w, w, vd, Reg::x(n)), "fmov {f}{d}, {r}{n}");
        }
    }

    #[test]
    fn vectors([d, n, m, _] in numbers(), log2 in 0..4u32, is_whole: bool, seed in 0..64u8) {
        prop_assume!(n != m);
        let ([vd, vn, vm], bytes, is_whole) = ([d, n, m].map(Reg::v), 1 << log2, is_whole || log2 == 3);
        let lanes = if is_whole { Lanes::whole(bytes) } else { Lanes::half(bytes) };
        let (size, total) = (b"bhsd"[log2 as usize] as char, if is_whole { 16 } else { 8 });
        let (own, raw, r) = (format!("{}{size}", total / bytes), format!("{total}b"), if bytes == 8 { 'x' } else { 'w' });
        // Each operator goes with the lanes that it allows.
        let arrangement = |name: &str| match name {
            "and" | "bic" | "orr" | "eor" | "bsl" | "tbl" | "mvn" | "cnt" => Some(&raw).filter(|_| bytes == 1),
            "mul" | "smax" | "umax" | "smin" | "umin" | "umaxp" => Some(&own).filter(|_| bytes < 8),
            _ => Some(&own).filter(|_| bytes >= 4 || !(name.starts_with('f') || name.ends_with("cvtf"))),
        };
        for &op in VectorBinary::ALL {
            if let Some(a) = arrangement(&name(op)) {
                check!(vector_binary(op, lanes, vd, vn, vm), "{} v{d}.{a}, v{n}.{a}, v{m}.{a}", name(op));
            }
        }
        for &op in VectorUnary::ALL {
            if let Some(a) = arrangement(&name(op)) {
                check!(vector_unary(op, lanes, vd, vn), "{} v{d}.{a}, v{n}.{a}", name(op));
            }
        }
        let (amount, index) = (seed % (bytes as u8 * 8 - 1) + 1, seed % (16 / bytes as u8));
        for (shift, name) in [(Shift::Lsl, "shl"), (Shift::Lsr, "ushr"), (Shift::Asr, "sshr")] {
            check!(vector_shift(shift, lanes, vd, vn, amount), "{name} v{d}.{own}, v{n}.{own}, {amount}");
        }
        check!(duplicate(lanes, vd, Reg::x(n)), "dup v{d}.{own}, {r}{n}");
        check!(duplicate(lanes, vd, vn), "dup v{d}.{own}, v{n}.{size}[0]");
        check!(insert_lane(bytes, vd, index, Reg::x(n)), "mov v{d}.{size}[{index}], {r}{n}");
        check!(insert_lane(bytes, vd, index, vn), "mov v{d}.{size}[{index}], v{n}.{size}[0]");
        check!(extract_lane(bytes, false, vd, vn, index), "mov {size}{d}, v{n}.{size}[{index}]");
        check!(extract_lane(bytes, false, Reg::x(d), vn, index), "{} {r}{d}, v{n}.{size}[{index}]", if bytes < 4 { "umov" } else { "mov" });
        check!(look_up(vd, vn, vm), "tbl v{d}.16b, {{v{n}.16b}}, v{m}.16b");
        if bytes < 4 {
            check!(extract_lane(bytes, true, Reg::x(d), vn, index), "smov w{d}, v{n}.{size}[{index}]");
            check!(sum_across(lanes, vd, vn), "addv {size}{d}, v{n}.{own}");
        }
        if bytes < 8 {
            let (wide, upper) = (["8h", "4s", "2d"][log2 as usize], if is_whole { "2" } else { "" });
            check!(resize(Resize::Xtn, lanes, vd, vn), "xtn{upper} v{d}.{own}, v{n}.{wide}");
            check!(widen(true, lanes, vd, vn), "sshll{upper} v{d}.{wide}, v{n}.{own}, 0");
            check!(widen(false, lanes, vd, vn), "ushll{upper} v{d}.{wide}, v{n}.{own}, 0");
            if bytes == 4 {
                check!(resize(Resize::Fcvtn, lanes, vd, vn), "fcvtn{upper} v{d}.{own}, v{n}.2d");
                check!(resize(Resize::Fcvtl, lanes, vd, vn), "fcvtl{upper} v{d}.2d, v{n}.{own}");
            }
        }
    }

    #[test]
    fn constants_are_built_exactly(halves in prop::array::uniform4(prop_oneof![Just(0), Just(0xFFFF), Just(0xFF00), 0..0x10000u64])) {
        let value = halves.iter().fold(0, |value, half| value << 16 | half);
        let built = constant(Reg::x(0), value).fold(0, |held: u64, word| {
            let text = tokens(&InstDecoder::default().decode(&mut U8Reader::new(&word.to_le_bytes())).unwrap().to_string());
            let operand = |index: usize| text.get(index).map_or(0, |token| token.parse::<u64>().unwrap());
            let result = match text[0].as_str() {
                "mov" => operand(2),
                "orr" => operand(3),
                "movk" => held & !(0xFFFF << operand(4)) | operand(2) << operand(4),
                other => panic!("unexpected {other}"),
            };
            if text[1] == "w0" { result & 0xFFFF_FFFF } else { result }
        });
        prop_assert_eq!(built, value);
    }

    #[test]
    fn a_bitmask_is_refused_or_exact(bytes in prop::array::uniform8(one_of(vec![0u8, 0, 0xFF, 0xFF, 0x0F, 0xF0]))) {
        let value = u64::from_le_bytes(bytes);
        if let Some(mask) = Bitmask::new(Width::W64, value) {
            check!(logical_immediate(Logical::Eor, Width::W64, Reg::x(1), Reg::x(2), mask), "eor x1, x2, {value}");
        }
    }
}

#[test]
fn every_bitmask_encodes() {
    for (width, r) in [(Width::W32, 'w'), (Width::W64, 'x')] {
        for period in (1..=width.bits().ilog2()).map(|log| 1u32 << log) {
            for (ones, rotation) in (1..period).flat_map(|ones| (0..period).map(move |rotation| (ones, rotation))) {
                let repeated = (0..64 / period).fold(0u64, |all, index| all | ((1 << ones) - 1) << (index * period));
                let value = repeated.rotate_right(rotation) & width.mask();
                let mask = Bitmask::new(width, value).unwrap();
                check!(logical_immediate(Logical::And, width, Reg::x(1), Reg::x(2), mask), "and {r}1, {r}2, {value}");
            }
        }
    }
}

#[test]
fn every_short_float_encodes() {
    for value in (16..32).flat_map(|n| (-7..=0).flat_map(move |e| [1.0, -1.0].map(|s| s * n as f64 * 2f64.powi(e)))) {
        check!(fmov_immediate(Width::W64, Reg::v(1), value.to_bits()).unwrap(), "fmov d1, {value:?}");
        check!(fmov_immediate(Width::W32, Reg::v(1), (value as f32).to_bits().into()).unwrap(), "fmov s1, {value:?}");
    }
    for value in [0.0, 0.1, 32.0, 0.0625, f64::NAN, f64::INFINITY] {
        assert_eq!(fmov_immediate(Width::W64, Reg::v(1), value.to_bits()), None);
        assert_eq!(fmov_immediate(Width::W32, Reg::v(1), (value as f32).to_bits().into()), None);
    }
}

#[test]
fn aliases_and_fixed_words() {
    let (w, x, [a, b, c]) = (Width::W32, Width::W64, [1, 2, 3].map(Reg::x));
    check!(mov(x, a, b), "mov x1, x2");
    check!(add_sub_immediate(AddSub::Add, x, Reg::FP, Reg::SP, Imm12::ZERO), "mov x29, sp");
    check!(add_sub_immediate(AddSub::Subs, w, Reg::ZERO, a, Imm12::byte(7)), "cmp w1, 7");
    check!(add_sub(AddSub::Adds, x, Reg::ZERO, a, b), "cmn x1, x2");
    check!(add_sub(AddSub::Sub, x, a, Reg::ZERO, b), "neg x1, x2");
    check!(logical(Logical::Orn, w, a, Reg::ZERO, b), "mvn w1, w2");
    check!(logical(Logical::Ands, w, Reg::ZERO, a, b), "tst w1, w2");
    check!(multiply(Multiply::Madd, w, a, b, c, Reg::ZERO), "mul w1, w2, w3");
    check!(multiply(Multiply::Umaddl, x, a, b, c, Reg::ZERO), "umull x1, w2, w3");
    check!(extract_field(Surround::Sign, x, a, b, 0, 32), "sxtw x1, w2");
    check!(extract_field(Surround::Sign, w, a, b, 0, 8), "sxtb w1, w2");
    check!(extract_field(Surround::Zero, w, a, b, 0, 16), "uxth w1, w2");
    check!(move_wide(MoveWide::Movn, x, a, 4, 0), "mov x1, -5");
    check!(move_wide(MoveWide::Movk, x, a, 4, 2), "movk x1, 4, lsl 32");
    check!(dmb(Barrier::Loads), "dmb ishld");
    check!(dmb(Barrier::Stores), "dmb ishst");
    check!(dmb(Barrier::Full), "dmb ish");
    check!(brk(9), "brk 9");
    check!(RET, "ret");
    check!(NOP, "nop");
    check!(ISB, "isb");
    check!(CLREX, "clrex");
    check!(vector_zero(Reg::v(3)), "movi v3.2d, 0");
    assert_eq!(vector_mov(Reg::v(3), Reg::v(4)), 0x4EA4_1C83);
    check!(vector_of_byte(Reg::v(3), 0xA5), "movi v3.16b, 0xa5");
}
