use super::*;
use cilica_lower::BinaryOp::*;
use cilica_lower::Condition;
use cilica_types::Scalar;
use insta::assert_snapshot;

#[test]
fn operands_fold_into_their_users() {
    assert_snapshot!(code(|b| {
        let [x, y, z] = b.parameters([Type::I32, Type::I32, Type::I64]);
        let [eight, byte, minus_three] = [8, 255, -3].map(|value| b.int(value));
        let shifted = b.binary(ShiftRightUnsigned, x, eight);
        let field = b.binary(And, shifted, byte);
        let product = b.binary(Multiply, field, y);
        let sum = b.binary(Add, product, x);
        let less = b.binary(Add, sum, minus_three);
        let wide = b.op(Op::Extend(Scalar::I32), Type::I64, &[less]);
        let result = b.binary(Subtract, z, wide);
        b.leave(&[result]);
    }));
}

#[test]
fn a_rotation_reads_its_source_twice() {
    let code = code(|b| {
        let [_, x] = b.parameters([Type::I32; 2]);
        let amount = b.int(29);
        let rotated = b.binary(RotateRight, x, amount);
        b.leave(&[rotated]);
    });
    assert_snapshot!(code);
}

#[test]
fn division_by_constants_multiplies() {
    assert_snapshot!(code(|b| {
        let [x, y] = b.parameters([Type::I32, Type::I64]);
        let (ten, seven) = (b.int(10), b.long(7));
        let results = [b.binary(Remainder, x, ten), b.binary(DivideUnsigned, y, seven)];
        b.leave(&results);
    }));
}

#[test]
fn selections_use_the_altering_forms() {
    assert_snapshot!(code(|b| {
        let [x, y] = b.parameters([Type::I32, Type::I32]);
        let [zero, one] = [0, 1].map(|value| b.int(value));
        let more = b.binary(Add, y, one);
        let counted = b.op(Op::Select(Condition::Less), Type::I32, &[x, y, more, y]);
        let clamped = b.op(Op::Select(Condition::Less), Type::I32, &[counted, zero, zero, counted]);
        b.leave(&[clamped]);
    }));
}

#[test]
fn a_leaf_builds_its_frame_only_to_throw() {
    assert_snapshot!(code(|b| {
        let [x, y] = b.parameters([Type::I32, Type::I32]);
        let product = b.op(Op::Checked(MultiplyChecked), Type::I32, &[x, y]);
        b.leave(&[product]);
    }));
}
