//! Which accesses may touch the same bytes, and which loads are known without reading memory.

use crate::ir::{Access, Alias, Callee, Graph, Loop, Op, Slot, Value};
use cilica_base::{Arena, Fallible, Table};

/// Enough for the fields that a stretch of code works on, and few enough to search.
const REMEMBERED: usize = 16;

#[inline]
fn access_of(graph: &Graph<'_>, inst: Value) -> Option<(Value, Access)> {
    match graph.op(inst) {
        Op::Load(access) | Op::Store(access) | Op::StoreRef(access) => Some((graph.arg(inst, 0), access)),
        _ => None,
    }
}

#[inline]
fn may_overlap(graph: &Graph<'_>, (base, access): (Value, Access), (other_base, other): (Value, Access)) -> bool {
    let end = |access: Access| i64::from(access.offset) + i64::from(access.width.size());
    let offsets_meet = i64::from(access.offset) < end(other) && i64::from(other.offset) < end(access);
    if base == other_base {
        return offsets_meet;
    }
    let is_distinct = |base| matches!(graph.op(base), Op::Slot(..) | Op::Allocate { .. } | Op::Address(_));
    match (access.alias, other.alias) {
        _ if is_distinct(base) && is_distinct(other_base) && access.alias != Alias::Field => false,
        (Alias::Field, Alias::Field) => offsets_meet,
        (Alias::Runtime, _) | (_, Alias::Runtime) => false,
        (Alias::Unknown, _) | (_, Alias::Unknown) => true,
        (Alias::Element(one), Alias::Element(other)) => one == other || one.max(other) == Alias::ANY_ELEMENT,
        (alias, other) => alias == other,
    }
}

/// Whether an instruction other than a plain store may change any memory, or let another thread's changes show.
#[inline]
fn clobbers_all(graph: &Graph<'_>, op: Op) -> bool {
    match op {
        Op::Load(access) => access.ordered && access.alias != Alias::Runtime,
        Op::Store(access) | Op::StoreRef(access) => access.ordered,
        Op::Copy { .. } | Op::Zero { .. } | Op::Atomic(..) | Op::Fence(_) => true,
        Op::SlowCall(helper) => helper.writes_memory(),
        Op::Call(id) => match graph.calls[id].callee {
            Callee::Managed => true,
            Callee::Helper(helper) => helper.writes_memory(),
        },
        _ => false,
    }
}

/// The slot that a block copy or a zeroing writes.
#[inline]
fn filled_slot(graph: &Graph<'_>, inst: Value) -> Option<Slot> {
    let destination = matches!(graph.op(inst), Op::Zero { .. } | Op::Copy { .. }).then(|| graph.arg(inst, 0))?;
    if let Op::Slot(slot, _) = graph.op(destination) { Some(slot) } else { None }
}

/// The latest loads and stores whose bytes have not changed since.
#[derive(Clone, Copy)]
pub(crate) struct Available {
    insts: [Value; REMEMBERED],
    len: usize,
}

impl Available {
    pub const NOTHING: Self = Self { insts: [Value::NONE; REMEMBERED], len: 0 };

    pub fn from_slice(insts: &[Value]) -> Self {
        let mut available = Self { len: insts.len(), ..Self::NOTHING };
        available.insts[..insts.len()].copy_from_slice(insts);
        available
    }

    pub fn as_slice(&self) -> &[Value] {
        &self.insts[..self.len]
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    pub fn retain(&mut self, mut keep: impl FnMut(Value) -> bool) {
        let mut kept = 0;
        for index in 0..self.len {
            self.insts[kept] = self.insts[index];
            kept += usize::from(keep(self.insts[index]));
        }
        self.len = kept;
    }

    /// What a load would give, before the extension that a narrow one applies.
    pub fn find(&self, graph: &Graph<'_>, base: Value, wanted: Access) -> Option<Value> {
        if wanted.ordered {
            return None;
        }
        self.as_slice().iter().rev().find_map(|&inst| {
            let args = graph.args(inst);
            let (_, access) = (args[0] == base).then(|| access_of(graph, inst))??;
            let same = access.offset == wanted.offset
                && access.width.size() == wanted.width.size()
                && access.width.ty() == wanted.width.ty();
            same.then(|| args.get(1).copied().unwrap_or(inst))
        })
    }

    /// Takes in what an instruction does.
    pub fn note(&mut self, graph: &Graph<'_>, inst: Value) {
        let op = graph.op(inst);
        if let Some(slot) = filled_slot(graph, inst) {
            let is_apart = |(base, access): (Value, Access)| match graph.op(base) {
                Op::Slot(other, _) => other != slot,
                _ => !matches!(access.alias, Alias::Unknown | Alias::Frame),
            };
            self.retain(|other| access_of(graph, other).is_some_and(is_apart));
        } else if clobbers_all(graph, op) {
            self.clear();
        } else if let Some(touched) = access_of(graph, inst).filter(|(_, access)| access.alias != Alias::Runtime) {
            if !matches!(op, Op::Load(_)) {
                self.retain(|other| !may_change(graph, touched, other));
            }
            if self.len == REMEMBERED {
                self.insts.copy_within(1.., 0);
                self.len -= 1;
            }
            self.insts[self.len] = inst;
            self.len += 1;
        }
    }
}

#[inline]
fn may_change(graph: &Graph<'_>, store: (Value, Access), inst: Value) -> bool {
    access_of(graph, inst).is_none_or(|read| !read.1.alias.is_invariant() && may_overlap(graph, store, read))
}

/// What a loop may write.
#[derive(Clone, Copy, Default)]
pub(crate) struct Effects {
    /// Bits for statics, frames and kinds of elements.
    classes: u32,
    /// A bit for each 4 bytes of fields, wrapping round.
    fields: u64,
}

impl Effects {
    fn of_access(access: Access) -> Self {
        let words = (access.offset.rem_euclid(4) as u32 + access.width.size()).div_ceil(4);
        match access.alias {
            Alias::Field => Self { classes: 0, fields: ((1u64 << words) - 1).rotate_left((access.offset >> 2) as u32) },
            Alias::Unknown => Self::EVERYTHING,
            Alias::Runtime | Alias::Invariant | Alias::Length => Self::default(),
            Alias::Static => Self { classes: 1, fields: 0 },
            Alias::Frame => Self::FRAME,
            Alias::Element(Alias::ANY_ELEMENT) => Self { classes: !3, fields: 0 },
            Alias::Element(size) => Self { classes: 4 << (size % 30), fields: 0 },
        }
    }

    const EVERYTHING: Self = Self { classes: u32::MAX, fields: u64::MAX };
    const FRAME: Self = Self { classes: 2, fields: 0 };

    pub fn of_loops<'s>(graph: &Graph<'_>, scratch: &'s Arena<'s>) -> Fallible<Table<'s, Loop, Self>> {
        let mut all = Table::filled(scratch, graph.loops.len(), Self::default())?;
        for data in graph.order.iter().map(|&block| &graph.blocks[block]) {
            if let Some(id) = data.innermost_loop {
                data.insts.iter().for_each(|&inst| all[id].add(Self::of(graph, inst)));
            }
        }
        for id in graph.loops.keys() {
            let inner = all[id];
            graph.loops[id].parent.into_iter().for_each(|parent| all[parent].add(inner));
        }
        Ok(all)
    }

    fn of(graph: &Graph<'_>, inst: Value) -> Self {
        match graph.op(inst) {
            _ if filled_slot(graph, inst).is_some() => Self::FRAME,
            op if clobbers_all(graph, op) => Self::EVERYTHING,
            Op::Store(access) | Op::StoreRef(access) => Self::of_access(access),
            _ => Self::default(),
        }
    }

    fn add(&mut self, other: Self) {
        self.classes |= other.classes;
        self.fields |= other.fields;
    }

    /// Whether the bytes that a load or store touches may change.
    pub fn reach(self, graph: &Graph<'_>, inst: Value) -> bool {
        access_of(graph, inst).is_none_or(|(_, access)| {
            let read = Self::of_access(access);
            access.ordered
                || access.alias == Alias::Runtime
                || self.classes & read.classes != 0
                || self.fields & read.fields != 0
        })
    }
}
