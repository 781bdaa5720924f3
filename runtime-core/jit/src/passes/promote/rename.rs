//! Replaces the accesses to cells by their values, down the dominator tree.

use super::cells::{Cell, Cells, touched};
use super::phis::Lists;
use crate::analysis::Dominators;
use crate::fold;
use crate::ir::{Block, Graph, Op, Piece, Shape, Type, Value, Width};
use cilica_base::{Arena, Fallible, Vec};
use cilica_lower::{BinaryOp, UnaryOp, VectorOp, VectorOperator};
use cilica_types::Scalar;
use core::ops::Range;

struct Renaming<'g, 'a, 's> {
    graph: &'g mut Graph<'a>,
    cells: &'s Cells<'s>,
    /// By cell. It is `Value::NONE` while the cell holds nothing in particular.
    values: &'s mut [Value],
    undo: Vec<'s, (u32, Value)>,
    /// The new instructions of the current block.
    insts: Vec<'s, Value>,
    pieces: Vec<'s, Piece>,
    operands: Vec<'s, Value>,
}

pub(super) fn rename<'s>(
    graph: &mut Graph<'_>,
    cells: &'s Cells<'s>,
    phis: &Lists<'_, (u32, Value)>,
    dominators: &Dominators<'_>,
    scratch: &'s Arena<'s>,
) -> Fallible<()> {
    let values = scratch.filled(cells.cells.len(), Value::NONE)?;
    let (undo, insts, pieces, operands) = (Vec::new(scratch), Vec::new(scratch), Vec::new(scratch), Vec::new(scratch));
    let mut pass = Renaming { graph, cells, values, undo, insts, pieces, operands };
    let mut open: Vec<(Block, usize)> = Vec::new(scratch);
    for &block in dominators.preorder {
        while let Some(&(_, mark)) = open.last().filter(|&&(above, _)| !dominators.dominates(above, block)) {
            pass.undo[mark..].iter().rev().for_each(|&(cell, value)| pass.values[cell as usize] = value);
            pass.undo.truncate(mark);
            open.pop();
        }
        open.push((block, pass.undo.len()))?;
        phis.of(block.0).try_for_each(|(cell, phi)| pass.assign(cell, phi))?;
        pass.visit(block)?;
        for position in 0..pass.graph.blocks[block].succs.len() {
            let succ = pass.graph.blocks[block].succs[position];
            let mut index = None;
            for (cell, phi) in phis.of(succ.0) {
                let index = *index.get_or_insert_with(|| pass.graph.pred_index(succ, block));
                pass.graph.args_mut(phi)[index] = pass.value_of(cell)?;
            }
        }
    }
    Ok(())
}

fn integer_of(width: Width) -> Type {
    if width.size() == 8 { Type::I64 } else { Type::I32 }
}

impl Renaming<'_, '_, '_> {
    fn assign(&mut self, cell: u32, value: Value) -> Fallible<()> {
        self.undo.push((cell, core::mem::replace(&mut self.values[cell as usize], value)))
    }

    fn cell(&self, cell: u32) -> Cell {
        self.cells.cells[cell as usize]
    }

    fn value_of(&mut self, cell: u32) -> Fallible<Value> {
        match self.values[cell as usize] {
            Value::NONE => self.graph.number(self.cell(cell).width.ty(), 0),
            value => Ok(self.graph.resolve(value)),
        }
    }

    fn visit(&mut self, block: Block) -> Fallible<()> {
        let mut old = self.graph.take_insts(block);
        self.insts.clear();
        for &inst in old.iter() {
            let Some(cells) = self.cells.cells_of(self.graph, inst) else {
                self.refill(inst)?;
                self.insts.push(inst)?;
                continue;
            };
            let start = touched(self.graph, inst).map_or(0, |bytes| bytes.start as u32);
            match self.graph.op(inst) {
                Op::Load(access) => {
                    let value = self.load(cells, start, access.width)?;
                    self.graph.forward(inst, value);
                }
                Op::Store(access) | Op::StoreRef(access) => {
                    let value = self.graph.resolve(self.graph.arg(inst, 1));
                    self.store(cells, start, access.width, value)?;
                }
                op => {
                    for cell in cells {
                        let zero = self.zeroed(cell, touched(self.graph, inst))?;
                        self.assign(cell, zero)?;
                    }
                    if let Op::Allocate { size } = op {
                        self.graph.set_op(inst, Op::Virtual { size });
                        self.graph.set_point(inst, None);
                    }
                }
            }
        }
        old.clear();
        old.extend(self.insts.iter().copied())?;
        self.graph.blocks[block].insts = old;
        Ok(())
    }

    fn pure(&mut self, op: Op, ty: Type, args: &[Value]) -> Fallible<Value> {
        fold::make(self.graph, (op, ty, args), |_, value| self.insts.push(value))
    }

    fn reinterpret(&mut self, value: Value, ty: Type) -> Fallible<Value> {
        if self.graph.ty(value) == ty { Ok(value) } else { self.pure(Op::Unary(UnaryOp::Reinterpret), ty, &[value]) }
    }

    fn shift(&mut self, op: BinaryOp, value: Value, bytes: u32) -> Fallible<Value> {
        let bits = self.graph.number(Type::I32, (8 * bytes).into())?;
        self.pure(Op::Binary(op), self.graph.ty(value), &[value, bits])
    }

    /// The operation on a lane that stands for an access to part of a vector.
    fn lane(&self, cell: u32, start: u32, width: Width, operator: fn(u8) -> VectorOperator) -> Option<Op> {
        let cell = Some(self.cell(cell)).filter(|cell| cell.width == Width::V128 && width != Width::V128)?;
        let lane = width.narrow().unwrap_or(match width {
            Width::I32 => Scalar::U32,
            Width::F32 => Scalar::F32,
            Width::F64 => Scalar::F64,
            _ => Scalar::U64,
        });
        Some(Op::Vector(VectorOp {
            operator: operator(((start - cell.offset) / width.size()) as u8),
            lane,
            is_half: false,
        }))
    }

    /// What a cell holds once the bytes are zeroed. Only a vector may lie partly outside them.
    fn zeroed(&mut self, cell: u32, bytes: Option<Range<i64>>) -> Fallible<Value> {
        let Cell { offset, width } = self.cell(cell);
        let inside =
            (offset..offset + width.size()).filter(|&at| bytes.as_ref().is_none_or(|it| it.contains(&at.into())));
        if width == Width::V128 && inside.clone().count() < 16 {
            let zero = self.graph.number(Type::I32, 0)?;
            inside.into_iter().try_for_each(|at| self.store(cell..cell + 1, at, Width::U8, zero))?;
            return self.value_of(cell);
        }
        self.graph.number(width.ty(), 0)
    }

    fn load(&mut self, cells: Range<u32>, start: u32, width: Width) -> Fallible<Value> {
        let mut whole = self.value_of(cells.start)?;
        if let Some(op) = self.lane(cells.start, start, width, VectorOperator::Extract) {
            return self.pure(op, width.ty(), &[whole]);
        }
        if cells.len() > 1 {
            let ty = integer_of(width);
            whole = self.graph.number(ty, 0)?;
            for cell in cells {
                let (Cell { offset, width }, value) = (self.cell(cell), self.value_of(cell)?);
                let bits = self.reinterpret(value, Type::I32)?;
                let unsigned = [Scalar::U8, Scalar::U16, Scalar::U32][width.size().ilog2() as usize];
                let bits = self.pure(Op::Extend(unsigned), ty, &[bits])?;
                let placed = self.shift(BinaryOp::ShiftLeft, bits, offset - start)?;
                whole = self.pure(Op::Binary(BinaryOp::Or), ty, &[whole, placed])?;
            }
        }
        match width.narrow() {
            Some(narrow) => self.pure(Op::Extend(narrow), Type::I32, &[whole]),
            None => self.reinterpret(whole, width.ty()),
        }
    }

    fn store(&mut self, cells: Range<u32>, start: u32, width: Width, mut whole: Value) -> Fallible<()> {
        if let Some(op) = self.lane(cells.start, start, width, VectorOperator::Insert) {
            let vector = self.value_of(cells.start)?;
            let changed = self.pure(op, Type::V128, &[vector, whole])?;
            return self.assign(cells.start, changed);
        }
        let is_split = cells.len() > 1;
        if is_split {
            whole = self.reinterpret(whole, integer_of(width))?;
        }
        for cell in cells {
            let mut value = whole;
            if is_split {
                value = self.shift(BinaryOp::ShiftRightUnsigned, whole, self.cell(cell).offset - start)?;
                if width.size() == 8 {
                    value = self.pure(Op::Truncate, Type::I32, &[value])?;
                }
            }
            value = self.reinterpret(value, self.cell(cell).width.ty())?;
            self.assign(cell, value)?;
        }
        Ok(())
    }

    /// Puts before an instruction's frame state the stores that fill the roots which it mentions.
    fn refill(&mut self, inst: Value) -> Fallible<()> {
        let Some((point, state)) = self.graph.point(inst).zip(self.graph.state(inst)) else { return Ok(()) };
        self.pieces.clear();
        self.operands.clear();
        let (graph, mut outcome) = (&*self.graph, Ok(()));
        graph.for_each_exposed(state, |value| {
            let Some(root) = self.cells.root_of(graph, value) else { return };
            if outcome.is_ok() && self.pieces.iter().all(|piece| piece.base != root.base) {
                outcome =
                    root.cells.clone().filter(|&cell| self.values[cell as usize] != Value::NONE).try_for_each(|cell| {
                        let Cell { offset, width } = self.cells.cells[cell as usize];
                        self.pieces.push(Piece { base: root.base, offset, width })?;
                        self.operands.push(self.values[cell as usize])
                    });
            }
        });
        outcome?;
        if !self.pieces.is_empty() {
            let shape = self.graph.shapes.push(Shape::Stores(self.graph.arena.copy(&self.pieces)?))?;
            self.operands.push(state)?;
            self.graph.points[point].state = Some(self.graph.add(Op::State(shape), Type::Void, &self.operands)?);
        }
        Ok(())
    }
}
