//! Allocates seeded random functions, with the checker as the oracle.

use super::{allocate, check};
use crate::machine::*;
use cilica_a64::Reg;
use cilica_base::{Arena, Entity, HostPages};
use cilica_jit::ir::{Type, Value};
use std::vec::Vec;

struct Generator<'a> {
    state: u64,
    function: Function<'a>,
}

impl<'a> Generator<'a> {
    fn below(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.state >> 33) as usize % limit
    }

    fn value(&mut self) -> VReg {
        let ty = [Type::I64, Type::I64, Type::I32, Type::F64, Type::V128][self.below(5)];
        self.function.vregs.push(VRegData { ty, home: None }).unwrap()
    }

    fn constant(&mut self, ty: Type, extent: Extent) -> VReg {
        let (value, function) = (Known::Bits(self.below(3) as u64), &mut self.function);
        let same = |it: &&Constant| (it.value, it.extent, function.vregs[it.vreg].ty) == (value, extent, ty);
        if let Some(same) = function.constants.rows().iter().find(same) {
            return same.vreg;
        }
        let id = function.constants.push(Constant { value, extent, vreg: VReg::from_index(function.vregs.len()) });
        function.vregs.push(VRegData { ty, home: Some(Place::Constant(id.unwrap())) }).unwrap()
    }

    /// Any graph whose blocks can each be reached from an earlier one, irreducible ones too. The loops are arbitrary
    /// nests of blocks, since they only guide the allocator.
    fn blocks(&mut self, arena: &'a Arena<'a>) {
        let count = 1 + self.below(14);
        let mut edges: Vec<_> = (1..count).map(|to| (to - 1 - self.below(to.min(3)), to)).collect();
        for _ in 1..count {
            let edge = (self.below(count), 1 + self.below(count - 1));
            if !edges.contains(&edge) && self.below(2) == 0 {
                edges.push(edge);
            }
        }
        let middle = self.below(count);
        for id in 0..count {
            let list =
                |blocks: Vec<usize>| &*arena.slice_with(blocks.len(), |at| BlockId::from_index(blocks[at])).unwrap();
            let preds = list(edges.iter().filter(|edge| edge.1 == id).map(|edge| edge.0).collect());
            let succs = list(edges.iter().filter(|edge| edge.0 == id).map(|edge| edge.1).collect());
            let (frequency, lands) =
                ([0.0, 0.5, 1.0, 8.0, 100.0][self.below(5)], succs.len() == 2 && self.below(2) == 0);
            let innermost_loop = Some(id.abs_diff(middle) as u32).filter(|&depth| depth < 3 && id > 0);
            let block = BlockData { positions: Span::default(), preds, succs, frequency, innermost_loop, lands };
            self.function.blocks.push(block).unwrap();
        }
    }

    fn dominators(&self) -> Vec<u32> {
        let blocks = self.function.blocks.rows();
        let mut sets = std::vec![!0; blocks.len()];
        for id in (0..blocks.len()).cycle().take(blocks.len().pow(2)) {
            sets[id] =
                1 << id | blocks[id].preds.iter().map(|pred| sets[pred.index()]).reduce(|a, b| a & b).unwrap_or(0);
        }
        sets
    }

    fn instruction(&mut self, kind: Kind, block: BlockId, operands: &[Operand]) {
        let (first_operand, operand_count) = (self.function.operands.len() as u32, operands.len() as u32);
        self.function.operands.extend(operands.iter().copied()).unwrap();
        self.function.insts.push(Inst { kind, block, first_operand, operand_count }).unwrap();
    }

    /// Adds an instruction that reads some of `live`, and gives its results.
    fn step(&mut self, block: BlockId, live: &[VReg], calls: usize) -> Vec<VReg> {
        let is_call = self.below(20) < calls;
        let (kind, reads, writes) = match self.below(4) {
            _ if is_call => (Kind::Call(Value(0)), Role::Any, Role::AnyDef),
            0 => (Kind::Node(Value(0)), Role::LateUse, Role::Def),
            _ => (Kind::Word(0), Role::Use, Role::Def),
        };
        let mut operands = Vec::new();
        for index in 0..self.below(4) {
            let extent = self.function.blocks[block].innermost_loop.map_or(Extent::Block(block), Extent::Loop);
            let vreg = match self.below(5) {
                1.. if !live.is_empty() => live[self.below(live.len())],
                _ => self.constant(Type::I64, if is_call { Extent::Nowhere } else { extent }),
            };
            operands.push(Operand::new(reads, vreg).hinted(Some(Reg::x(index as u8))));
        }
        let results: Vec<_> = (0..self.below(3)).map(|_| self.value()).collect();
        operands.extend(results.iter().map(|&vreg| Operand::new(writes, vreg).hinted(Some(Reg::x(0)))));
        if self.below(6) == 0 {
            operands.extend(live.iter().filter(|_| self.below(3) > 0).map(|&vreg| Operand::new(Role::State, vreg)));
        }
        self.instruction(kind, block, &operands);
        results
    }

    fn code(&mut self) {
        let (dominators, calls, length) = (self.dominators(), self.below(6), 2 + self.below(25));
        let mut defined: Vec<Vec<VReg>> = std::vec![Vec::new(); dominators.len()];
        let visible = |defined: &[Vec<VReg>], id: usize| -> Vec<VReg> {
            (0..=id).filter(|other| dominators[id] >> other & 1 == 1).flat_map(|other| defined[other].clone()).collect()
        };
        for id in self.function.blocks.keys() {
            let (block, from) = (self.function.blocks[id], self.function.insts.len() as u32 * 2);
            let mut label = Vec::new();
            for _ in 0..self.below(8) * block.preds.len().min(1) {
                let phi = self.value();
                defined[id.index()].push(phi);
                label.push(Operand::new(Role::Phi, phi));
                label.extend(block.preds.iter().map(|_| Operand::new(Role::Incoming, phi)));
            }
            self.instruction(Kind::Label, id, &label);
            for _ in 0..self.below(length) {
                let results = self.step(id, &visible(&defined, id.index()), calls);
                defined[id.index()].extend(results);
            }
            if block.lands {
                let results = self.step(id, &visible(&defined, id.index()), 10);
                if self.function.blocks[block.succs[0]].preds.len() == 1 {
                    defined[block.succs[0].index()].extend(results);
                }
            }
            self.function.blocks[id].positions = Span { from, to: self.function.insts.len() as u32 * 2 };
        }
        for id in self.function.blocks.keys() {
            let block = self.function.blocks[id];
            let label = self.function.insts[block.insts().start].operands();
            for (index, pred) in label.zip((0..=block.preds.len()).cycle()).filter(|&(_, pred)| pred > 0) {
                let ty = self.function.vregs[self.function.operands[index].vreg].ty;
                let mut choices = visible(&defined, block.preds[pred - 1].index());
                choices.retain(|&vreg| self.function.vregs[vreg].ty == ty);
                choices.push(self.constant(ty, Extent::Nowhere));
                self.function.operands[index].vreg = choices[self.below(choices.len())];
            }
        }
    }
}

fn allocated<'a>(seed: u64, arena: &'a Arena<'a>) -> Function<'a> {
    let mut generator = Generator { state: seed, function: Function::new(arena) };
    assert_eq!((generator.value(), generator.value()), (VReg::ZERO, VReg::THREAD));
    generator.blocks(arena);
    generator.code();
    let cold = generator.below(generator.function.blocks.len() * 2) + 1;
    let mut function = generator.function;
    function.cold_start = function.blocks.rows().get(cold).map_or(u32::MAX, |block| block.positions.from);
    for depth in 0..3 {
        let blocks = function.blocks.rows().iter().filter(|block| block.innermost_loop.is_some_and(|own| own <= depth));
        let positions = blocks.fold(Span::default(), |all, block| all.joined(block.positions));
        function.loops.push(LoopData { positions, parent: Some(depth + 1).filter(|&parent| parent < 3) }).unwrap();
    }
    allocate(&mut function, arena).unwrap();
    function
}

#[test]
fn random_functions_are_allocated_correctly() {
    let pages = HostPages::new();
    let (mut spilling, mut storing_once) = (0, 0);
    for seed in 0..1000 {
        let arena = Arena::new(&pages);
        let function = allocated(seed, &arena);
        assert_eq!(check(&function, &arena), Ok(()), "seed {seed}");
        spilling += usize::from(function.spill_words > 0);
        storing_once += usize::from(function.operands.iter().any(|operand| operand.spills));
    }
    assert!(spilling > 300 && storing_once > 100, "only {spilling} spilled, {storing_once} at a definition");
}

#[test]
fn the_checker_notices_a_frame_state_in_the_wrong_register() {
    let pages = HostPages::new();
    let mut damaged = 0;
    for seed in 0..100 {
        let arena = Arena::new(&pages);
        let mut function = allocated(seed, &arena);
        // Two results of ordinary instructions that are live together never share a register.
        let is_result = |vreg| function.operands.iter().any(|it| it.vreg == vreg && it.role == Role::Def);
        let is_candidate = |it: &Operand| it.role == Role::State && it.register().is_some() && is_result(it.vreg);
        let is_pair = |pair: &[Operand]| pair.iter().all(is_candidate) && pair[0].vreg != pair[1].vreg;
        if let Some(index) = function.operands.windows(2).position(is_pair) {
            let other = function.operands[index + 1].register().unwrap();
            function.operands[index].assign(other);
            assert!(check(&function, &arena).is_err(), "seed {seed}");
            damaged += 1;
        }
    }
    assert!(damaged > 20);
}
