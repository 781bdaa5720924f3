//! Labels, and branches that must reach further than their field allows.

use cilica_a64::inst::{NOP, Test};
use cilica_a64::{Assembler, Disassembly, Linked, Reg, Width};
use cilica_base::{Arena, HostPages};

/// The start of some code that branches over `distance` instructions, and how often it was emitted.
fn branch_over(test: Test, distance: usize) -> (String, u32) {
    let pages = HostPages::new();
    let arena = Arena::new(&pages);
    let mut assembler = Assembler::new(&arena, 0, 0).unwrap();
    let attempts = (1..).find(|_| {
        let end = assembler.label().unwrap();
        assembler.branch_if(test, end).unwrap();
        (0..distance).for_each(|_| assembler.put(NOP).unwrap());
        assembler.bind(end);
        assembler.link().unwrap() == Linked::Done
    });
    let words = assembler.into_words();
    let line = |index: usize| Disassembly { word: words[index], address: index as u64 * 4 };
    (format!("{}; {}", line(0), line(1)), attempts.unwrap())
}

#[test]
fn branches_grow_only_past_their_reach() {
    let (bit, zero) = (Test::BitSet(Reg::x(1), 3), Test::Zero(Width::W64, Reg::x(1)));
    assert_eq!(branch_over(bit, 8190), ("tbnz w1, #3, 0x7ffc; nop".into(), 1));
    assert_eq!(branch_over(bit, 8191), ("tbz w1, #3, 0x8; b 0x8004".into(), 2));
    assert_eq!(branch_over(zero, 262_142), ("cbz x1, 0xffffc; nop".into(), 1));
    assert_eq!(branch_over(zero, 262_143), ("cbnz x1, 0x8; b 0x100004".into(), 2));
}

#[test]
fn table_entries_count_from_the_table() {
    let pages = HostPages::new();
    let arena = Arena::new(&pages);
    let mut assembler = Assembler::new(&arena, 0, 0).unwrap();
    let (before, after) = (assembler.label().unwrap(), assembler.label().unwrap());
    assembler.bind(before);
    assembler.put(NOP).unwrap();
    assembler.table_entry(4, before).unwrap();
    assembler.table_entry(4, after).unwrap();
    assembler.bind(after);
    assert_eq!(assembler.link(), Ok(Linked::Done));
    assert_eq!(assembler.into_words(), [NOP, -4i32 as u32, 8]);
}
