//! Register code while it is being written: in scratch memory, in any order, with labels not yet placed.

mod finish;
mod registers;

use crate::stop::Lowered;
use crate::{CountId, Frame, Handler, Label, Op, Position, Reg, Target};
use cilica_base::{Arena, Vec};
use cilica_types::Signature;
pub use registers::RegisterFile;

#[derive(Clone, Copy)]
pub struct DraftCall<'a> {
    pub target: Target,
    pub signature: &'static Signature,
    pub arguments: &'a [Reg],
    pub result: Option<Reg>,
    pub frame: Frame,
}

#[repr(usize)]
pub enum Step<'a> {
    Op(Op),
    Call(&'a mut DraftCall<'a>),
    Switch(Reg, &'a [Label]),
    Label(Label),
}

/// Steps that stay together. None falls through to another.
#[derive(Clone, Copy)]
struct Chunk {
    order: u64,
    start: u32,
    end: u32,
}

impl Chunk {
    const DISCARDED: u64 = u64::MAX;
}

pub struct Draft<'a> {
    pub registers: RegisterFile<'a>,
    pub handlers: Vec<'a, Handler>,
    /// What the next steps are stamped with.
    pub position: Position,
    steps: Vec<'a, (Step<'a>, Position)>,
    chunks: Vec<'a, Chunk>,
    labels: u32,
    counts: u32,
}

impl<'a> Draft<'a> {
    /// The first `labels` labels are the caller's to use.
    pub fn new(arena: &'a Arena<'a>, labels: usize, expected_steps: usize) -> Lowered<Self> {
        Ok(Self {
            registers: RegisterFile::new(arena)?,
            handlers: Vec::new(arena),
            position: Position { il_offset: 0, handler: None },
            steps: Vec::with_capacity(arena, expected_steps)?,
            chunks: Vec::with_capacity(arena, labels + 1)?,
            labels: labels as u32,
            counts: 0,
        })
    }

    /// Chunks are laid out by ascending `order`.
    pub fn start_chunk(&mut self, order: u64) -> Lowered {
        self.end_chunk();
        let start = self.steps.len() as u32;
        Ok(self.chunks.push(Chunk { order, start, end: start })?)
    }

    /// Starts a chunk that the finished code leaves out.
    pub fn start_discarded_chunk(&mut self) -> Lowered {
        self.start_chunk(Chunk::DISCARDED)
    }

    fn end_chunk(&mut self) {
        if let Some(chunk) = self.chunks.last_mut() {
            chunk.end = self.steps.len() as u32;
        }
    }

    #[inline]
    pub fn push(&mut self, step: Step<'a>) -> Lowered {
        Ok(self.steps.push((step, self.position))?)
    }

    pub fn step_count(&self) -> u32 {
        self.steps.len() as u32
    }

    pub fn new_label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    pub fn bind(&mut self, label: Label) -> Lowered {
        self.push(Step::Label(label))
    }

    /// The first of `count` adjacent counters.
    pub fn new_counts(&mut self, count: u32) -> CountId {
        self.counts += count;
        CountId(self.counts - count)
    }

    /// The latest operation, unless a label has been bound since.
    pub fn last_op(&self) -> Option<&Op> {
        match self.steps.last()? {
            (Step::Op(op), _) => Some(op),
            _ => None,
        }
    }

    pub fn remove_last(&mut self) {
        self.steps.pop();
    }

    /// Makes the latest step produce its result in `new`, if it produces it in `old` and, for a struct, has that size.
    pub fn retarget(&mut self, old: Reg, new: Reg, size: Option<u32>) -> bool {
        let destination = match self.steps.last_mut() {
            Some((Step::Op(op), _)) => op.destination(),
            Some((Step::Call(call), _)) => {
                let actual = call.signature.result.map(|result| result.storage.size());
                call.result.as_mut().filter(|_| size.is_none() || size == actual)
            }
            _ => None,
        };
        destination.filter(|destination| **destination == old).map(|destination| *destination = new).is_some()
    }
}
