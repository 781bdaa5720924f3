use super::*;
use insta::assert_snapshot;

#[test]
fn a_tail_call_may_pass_more_than_was_received() {
    assert_snapshot!(code(|b| {
        let [first, callee] = b.parameters([Type::I64; 2]);
        let second = b.op(Op::Param(Location::Stack(0)), Type::I64, &[]);
        b.graph.stack_bytes = 16;
        b.effect(Op::EntryPoll, &[]);
        let call = b.managed(&[Location::General(0), Location::Stack(0), Location::Stack(16)], 32);
        b.end(Op::TailCall(call), &[second, first, second, callee], &[]);
    }));
}

#[test]
fn a_huge_frame_is_checked_before_it_is_built() {
    assert_snapshot!(code(|b| {
        let slot = b.graph.slots.push(SlotData { size: 100_000, alignment: 8, scanned_in: None }).unwrap();
        let home = b.graph.intern(Op::Slot(slot, 0), Type::I64).unwrap();
        let far = b.op(Op::Load(Access::new(99_000, Width::I32, Alias::Frame)), Type::I32, &[home]);
        b.leave(&[far]);
    }));
}

#[test]
fn localloc_checks_and_zeroes() {
    assert_snapshot!(code(|b| {
        let [size] = b.parameters([Type::I64]);
        let block = b.op(Op::Localloc { zeroed: true }, Type::I64, &[size]);
        let first = b.op(Op::Load(Access::new(0, Width::U8, Alias::Unknown)), Type::I32, &[block]);
        b.leave(&[first]);
    }));
}
