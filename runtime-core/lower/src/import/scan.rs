//! The one pass over all the IL, dead code included. It finds the blocks, and which variables need an address.

use crate::stop::{Lowered, invalid, require};
use cilica_base::{Arena, Vec};
use cilica_metadata::cil::{self, Instruction, Opcode};
use cilica_metadata::{Body, ClauseKind};
use core::ops::Range;

const INSTRUCTION: u8 = 1;
const BLOCK: u8 = 2;
const ONE_EDGE: u8 = 4;
const MORE_EDGES: u8 = 8;
const BACK_EDGE: u8 = 16;

/// The lengths of the instructions that tell the scan nothing.
static PLAIN_LENGTHS: [u8; 256] = {
    use Opcode::*;
    cil::lengths_except(&[Ret, Jmp, Throw, Endfinally, Ldarga, Ldloca])
};

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub is_address_taken: bool,
    pub is_in_filter: bool,
}

#[derive(Clone, Copy)]
pub struct BlockStart {
    pub offset: u32,
    pub is_merge: bool,
    pub is_loop_head: bool,
}

pub struct Scan<'a> {
    /// Ascending, from offset 0.
    pub blocks: &'a [BlockStart],
    /// The parameters, then the locals.
    pub usage: &'a [Usage],
}

struct Scanner<'a> {
    /// One for each byte of code, and one for its end.
    marks: &'a mut [u8],
    starts: Vec<'a, u32>,
    usage: &'a mut [Usage],
    parameters: usize,
}

pub fn scan<'a>(arena: &'a Arena<'a>, body: &Body<'_>, parameters: usize, locals: usize) -> Lowered<Scan<'a>> {
    let code = body.code;
    let usage = arena.filled(parameters + locals, Usage::default())?;
    let mut scanner = Scanner { marks: arena.filled(code.len() + 1, 0)?, starts: Vec::new(arena), usage, parameters };
    scanner.edge(0, None)?;

    let mut offset = 0;
    while let Some(&first) = code.get(offset as usize) {
        scanner.marks[offset as usize] |= INSTRUCTION;
        let next = offset + u32::from(PLAIN_LENGTHS[usize::from(first)]);
        if next != offset && next as usize <= code.len() {
            scanner.count_edge(next as usize);
            offset = next;
            continue;
        }
        let instruction = decode(code, offset)?;
        if scanner.note(code, offset, instruction)? {
            scanner.count_edge(instruction.next as usize);
        }
        offset = instruction.next;
    }

    for clause in body.clauses() {
        let clause = clause.map_err(|_| invalid!("an exception clause is malformed"))?;
        for boundary in [clause.protected.start, clause.protected.end, clause.handler.end] {
            scanner.start_block(boundary as usize)?;
        }
        scanner.edge(clause.handler.start.into(), None)?;
        if let ClauseKind::Filter(start) = clause.kind {
            scanner.edge(start.into(), None)?;
            scanner.note_filter(code, start..clause.handler.start)?;
        }
    }
    scanner.finish(arena)
}

/// Not inlined: the importer's main loop has the one other copy of the decoder.
#[inline(never)]
pub fn decode(code: &[u8], offset: u32) -> Lowered<Instruction> {
    Instruction::decode(code, offset).map_err(|_| invalid!("an instruction is unknown or cut short"))
}

impl<'a> Scanner<'a> {
    /// Returns whether the next instruction can follow this one.
    #[inline]
    fn note(&mut self, code: &[u8], offset: u32, instruction: Instruction) -> Lowered<bool> {
        use Opcode::*;
        if instruction.is_jump {
            self.edge(instruction.operand, Some(offset))?;
        }
        match instruction.opcode {
            Br | Leave | Ret | Jmp | Throw | Rethrow | Endfinally | Endfilter => return Ok(false),
            Switch => instruction.switch_targets(code).try_for_each(|target| self.edge(target, Some(offset)))?,
            Ldarga | Ldloca => self.variable(instruction).into_iter().for_each(|usage| usage.is_address_taken = true),
            _ => {}
        }
        Ok(true)
    }

    fn note_filter(&mut self, code: &[u8], mut filter: Range<u32>) -> Lowered {
        while !filter.is_empty() {
            let instruction = decode(code, filter.start)?;
            require!(!matches!(instruction.opcode, Opcode::Leave | Opcode::Ret), "control leaves a filter");
            self.variable(instruction).into_iter().for_each(|usage| usage.is_in_filter = true);
            filter.start = instruction.next;
        }
        Ok(())
    }

    /// An index out of range is refused only where the instruction is reachable.
    fn variable(&mut self, instruction: Instruction) -> Option<&mut Usage> {
        let (parameters, locals) = self.usage.split_at_mut(self.parameters);
        match instruction.opcode {
            Opcode::Ldarg | Opcode::Ldarga | Opcode::Starg => parameters.get_mut(instruction.operand as usize),
            Opcode::Ldloc | Opcode::Ldloca | Opcode::Stloc => locals.get_mut(instruction.operand as usize),
            _ => None,
        }
    }

    #[inline]
    fn count_edge(&mut self, target: usize) {
        let mark = &mut self.marks[target];
        *mark |= ONE_EDGE | (*mark & ONE_EDGE) << 1;
    }

    fn edge(&mut self, target: i64, from: Option<u32>) -> Lowered {
        require!((0..self.marks.len() as i64).contains(&target), "a branch leaves the method");
        self.count_edge(target as usize);
        if from.is_some_and(|from| target <= from.into()) {
            self.marks[target as usize] |= BACK_EDGE;
        }
        self.start_block(target as usize)
    }

    fn start_block(&mut self, offset: usize) -> Lowered {
        if self.marks[offset] & BLOCK == 0 {
            self.marks[offset] |= BLOCK;
            self.starts.push(offset as u32)?;
        }
        Ok(())
    }

    fn finish(mut self, arena: &'a Arena<'a>) -> Lowered<Scan<'a>> {
        let end = self.marks.len() - 1;
        self.marks[end] |= INSTRUCTION;
        self.starts.sort_unstable();
        let has = |offset: u32, mark: u8| self.marks[offset as usize] & mark != 0;
        require!(self.starts.iter().all(|&offset| has(offset, INSTRUCTION)), "a block starts inside an instruction");
        let blocks = arena.slice_with(self.starts.len(), |index| {
            let offset = self.starts[index];
            BlockStart { offset, is_merge: has(offset, MORE_EDGES), is_loop_head: has(offset, BACK_EDGE) }
        })?;
        Ok(Scan { blocks, usage: self.usage })
    }
}
