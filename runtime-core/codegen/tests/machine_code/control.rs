use super::*;
use cilica_lower::{BinaryOp, Condition};
use insta::assert_snapshot;

/// `for (; count != 0; count--) { sum *= 0x12345; if (sum is odd, which is rare) rarely(); }`
#[test]
fn a_loop_keeps_its_registers_despite_a_cold_call() {
    assert_snapshot!(code(|b| {
        let [start, times, rarely] = b.parameters([Type::I32, Type::I32, Type::I64]);
        let [zero, one, factor] = [0, 1, 0x12345].map(|value| b.int(value));
        let [header, body, latch, exit, cold] = [9.0, 8.0, 8.0, 1.0, 0.0].map(|frequency| b.add_block(frequency));
        let only = b.graph.loops.push(LoopData { header, parent: None }).unwrap();
        [header, body, latch, cold].iter().for_each(|&block| b.graph.blocks[block].innermost_loop = Some(only));
        b.end(Op::Jump, &[], &[header]);

        let [sum, count] = [start, times].map(|first| b.graph.add_phi(header, Type::I32, &[first; 2]).unwrap());
        b.effect(Op::Poll, &[]);
        b.end(Op::Branch(Condition::NotEqual), &[count, zero], &[body, exit]);
        let product = b.binary(BinaryOp::Multiply, sum, factor);
        let low = b.binary(BinaryOp::And, product, one);
        b.end(Op::Branch(Condition::NotEqual), &[low, zero], &[cold, latch]);
        let fewer = b.binary(BinaryOp::Subtract, count, one);
        (b.graph.args_mut(sum)[1], b.graph.args_mut(count)[1]) = (product, fewer);
        b.end(Op::Jump, &[], &[header]);
        b.leave(&[sum]);
        let call = b.managed(&[], 0);
        b.effect(Op::Call(call), &[rarely]);
        b.end(Op::Jump, &[], &[latch]);
    }));
}

#[test]
fn comparisons_chain_and_share_their_flags() {
    assert_snapshot!(code(|b| {
        let [x, y] = b.parameters([Type::I32; 2]);
        let [zero, nine] = [0, 9].map(|value| b.int(value));
        let least = b.op(Op::Select(Condition::Less), Type::I32, &[x, y, x, y]);
        let most = b.op(Op::Select(Condition::Greater), Type::I32, &[x, y, x, y]);
        let small = b.op(Op::Compare(Condition::Less), Type::I32, &[least, zero]);
        let large = b.op(Op::Compare(Condition::Greater), Type::I32, &[most, nine]);
        let (either, succs) = (b.binary(BinaryOp::Or, small, large), [b.add_block(0.5), b.add_block(0.5)]);
        b.end(Op::Branch(Condition::Equal), &[either, zero], &succs);
        b.leave(&[least]);
        b.leave(&[most]);
    }));
}

#[test]
fn a_switch_is_a_table() {
    assert_snapshot!(code(|b| {
        let [index] = b.parameters([Type::I32]);
        let cases = [0.3; 3].map(|frequency| b.add_block(frequency));
        let table = b.graph.tables.push(&[1, 2, 0, 1]).unwrap();
        b.end(Op::Switch(table), &[index], &cases);
        for result in 0..3 {
            let result = b.int(result);
            b.leave(&[result]);
        }
    }));
}

#[test]
fn a_value_lives_into_a_landing_block() {
    assert_snapshot!(code(|b| {
        let [fallback, callee] = b.parameters([Type::I64; 2]);
        let succs = [b.add_block(1.0), b.add_block(0.0)];
        let call = b.managed(&[], 0);
        let call = b.effect(Op::Call(call), &[callee]);
        let result = b.op(Op::Result(Location::General(0)), Type::I64, &[call]);
        b.end(Op::Invoke, &[call], &succs);
        b.leave(&[result]);
        b.leave(&[fallback]);
    }));
}
