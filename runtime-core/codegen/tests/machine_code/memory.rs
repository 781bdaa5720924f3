use super::*;
use cilica_lower::{AtomicOp, BinaryOp, Fence};
use cilica_types::Scalar;
use insta::assert_snapshot;

fn field(offset: i32, width: Width) -> Access {
    Access::new(offset, width, Alias::Field)
}

#[test]
fn a_stored_reference_is_released_and_marks_its_card() {
    assert_snapshot!(code(|b| {
        let [object, value] = b.parameters([Type::I64; 2]);
        let null = b.long(0);
        b.effect(Op::StoreRef(field(8, Width::I64)), &[object, value]);
        b.effect(Op::StoreRef(field(16, Width::I64)), &[object, null]);
        b.leave(&[]);
    }));
}

#[test]
fn volatile_accesses_acquire_and_release() {
    assert_snapshot!(code(|b| {
        let [from, to] = b.parameters([Type::I64; 2]);
        for width in [Width::I8, Width::I32, Width::F64] {
            let access = Access { ordered: true, ..field(0, width) };
            let value = b.op(Op::Load(access), width.ty(), &[from]);
            b.effect(Op::Store(access), &[to, value]);
        }
        for fence in [Fence::Acquire, Fence::Release, Fence::Full] {
            b.effect(Op::Fence(fence), &[]);
        }
        b.leave(&[]);
    }));
}

#[test]
fn interlocked_operations_are_full_fences() {
    assert_snapshot!(code(|b| {
        let [address, value, expected] = b.parameters([Type::I64; 3]);
        let old = b.op(Op::Atomic(AtomicOp::CompareExchange, Scalar::Object), Type::I64, &[address, value, expected]);
        let count = b.op(Op::Atomic(AtomicOp::Add, Scalar::I32), Type::I32, &[old, value]);
        b.leave(&[count]);
    }));
}

#[test]
fn neighbours_pair_and_indices_fold() {
    assert_snapshot!(code(|b| {
        let [from, to, index] = b.parameters([Type::I64, Type::I64, Type::I32]);
        let [x, y] = [8, 16].map(|offset| b.op(Op::Load(field(offset, Width::F64)), Type::F64, &[from]));
        b.effect(Op::Store(field(32, Width::F64)), &[to, x]);
        b.effect(Op::Store(field(24, Width::F64)), &[to, y]);
        let (wide, two) = (b.op(Op::Extend(Scalar::U32), Type::I64, &[index]), b.int(2));
        let scaled = b.binary(BinaryOp::ShiftLeft, wide, two);
        let address = b.binary(BinaryOp::Add, from, scaled);
        let element = b.op(Op::Load(field(0, Width::I32)), Type::I32, &[address]);
        let far = b.op(Op::Load(field(0x12_3458, Width::I64)), Type::I64, &[from]);
        b.leave(&[element, far]);
    }));
}

#[test]
fn allocation_bumps_a_pointer() {
    assert_snapshot!(code(|b| {
        let [class, length] = b.parameters([Type::I64; 2]);
        let object = b.op(Op::Allocate { size: 24 }, Type::I64, &[class]);
        let array = b.op(Op::AllocateArray { base_size: 16, element_size: 2 }, Type::I64, &[class, length]);
        b.leave(&[object, array]);
    }));
}

#[test]
fn blocks_are_copied_and_zeroed_in_wide_pieces() {
    assert_snapshot!(code(|b| {
        let [to, from] = b.parameters([Type::I64; 2]);
        for size in [7, 40, 200] {
            b.effect(Op::Copy { size }, &[to, from]);
        }
        for size in [24, 300] {
            b.effect(Op::Zero { size }, &[to]);
        }
        b.leave(&[]);
    }));
}
