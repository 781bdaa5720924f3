//! The tables that hold one function.

use super::{Address, AddressId, CallData, CallId, Location, Op, TableId, Type};
use super::{Point, PointData, Scope, ScopeData, Shape, ShapeId};
use crate::Assumption;
use cilica_base::{Arena, Fallible, Map, Table, Vec, entity};

entity!(pub Value, "v");
entity!(pub Block, "b");
entity!(pub Slot, "s");
entity!(pub Loop, "loop");

impl Value {
    pub(crate) const NONE: Self = Self(u32::MAX);
}

impl Block {
    pub const ENTRY: Self = Self(0);
    pub(crate) const NONE: Self = Self(u32::MAX);
}

const NO_POINT: Point = Point(u32::MAX);
const INLINE_ARGS: usize = 2;

#[derive(Clone, Copy)]
struct Node {
    op: Op,
    /// The arguments or, past two, their start and number in the pool.
    args: [Value; INLINE_ARGS],
    point: Point,
    /// Saturates one above what fits in the node.
    arg_count: u8,
    ty: Type,
}

const _: () = assert!(size_of::<Node>() == 32);

pub struct BlockData<'a> {
    pub phis: Vec<'a, Value>,
    pub insts: Vec<'a, Value>,
    pub preds: Vec<'a, Block>,
    pub succs: &'a mut [Block],
    /// How often it is expected to run for each entry to the function.
    pub frequency: f32,
    pub cold: bool,
    pub innermost_loop: Option<Loop>,
}

#[derive(Clone, Copy)]
pub struct LoopData {
    pub header: Block,
    /// An outer loop has a higher number than those inside it.
    pub parent: Option<Loop>,
}

/// Memory in the frame. A slot that the finished code does not mention has size 0.
#[derive(Clone, Copy)]
pub struct SlotData {
    pub size: u32,
    pub alignment: u32,
    /// The activation that it belongs to, if it may hold references.
    pub scanned_in: Option<Scope>,
}

pub struct Graph<'a> {
    pub(crate) arena: &'a Arena<'a>,
    nodes: Table<'a, Value, Node>,
    pool: Vec<'a, Value>,
    constants: Map<'a, u32, Value>,
    pub blocks: Table<'a, Block, BlockData<'a>>,
    /// The blocks in use. In a finished graph, each comes after its dominators, the hot blocks of a loop are together,
    /// and cold blocks are last.
    pub order: Vec<'a, Block>,
    pub loops: Table<'a, Loop, LoopData>,
    pub slots: Table<'a, Slot, SlotData>,
    pub addresses: Table<'a, AddressId, Address>,
    pub calls: Table<'a, CallId, CallData<'a>>,
    /// Each entry is an index into the switch's successors.
    pub tables: Table<'a, TableId, &'a [u32]>,
    pub scopes: Table<'a, Scope, ScopeData>,
    pub points: Table<'a, Point, PointData>,
    pub(crate) shapes: Table<'a, ShapeId, Shape<'a>>,
    pub result_locations: &'a [Location],
    /// What this function pops.
    pub stack_bytes: u32,
    /// Holds the address of the locals that filters share, for the first pass of an exception to find.
    pub environment: Option<Slot>,
    /// The code is valid only while these hold.
    pub assumptions: Vec<'a, Assumption>,
    /// The code names descriptors of these without keeping them alive, and is valid only while they live.
    pub weak_loaders: Vec<'a, cilica_types::Loader>,
}

impl<'a> Graph<'a> {
    pub fn new(arena: &'a Arena<'a>) -> Self {
        Self {
            arena,
            nodes: Table::new(arena),
            pool: Vec::new(arena),
            constants: Map::new(arena),
            blocks: Table::new(arena),
            order: Vec::new(arena),
            loops: Table::new(arena),
            slots: Table::new(arena),
            addresses: Table::new(arena),
            calls: Table::new(arena),
            tables: Table::new(arena),
            scopes: Table::new(arena),
            points: Table::new(arena),
            shapes: Table::new(arena),
            result_locations: &[],
            stack_bytes: 0,
            environment: None,
            assumptions: Vec::new(arena),
            weak_loaders: Vec::new(arena),
        }
    }

    /// The size of a side table for values.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.nodes.len()
    }

    #[inline]
    pub fn op(&self, value: Value) -> Op {
        self.nodes[value].op
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.nodes[value].ty
    }

    #[inline]
    pub fn args(&self, value: Value) -> &[Value] {
        let node = &self.nodes[value];
        match node.args.get(..node.arg_count.into()) {
            Some(args) => args,
            None => &self.pool[node.args[0].0 as usize..][..node.args[1].0 as usize],
        }
    }

    #[inline]
    pub fn arg(&self, value: Value, index: usize) -> Value {
        self.args(value)[index]
    }

    #[inline]
    pub fn args_mut(&mut self, value: Value) -> &mut [Value] {
        let node = &mut self.nodes[value];
        let [Value(start), Value(len)] = node.args;
        match node.args.get_mut(..node.arg_count.into()) {
            Some(args) => args,
            None => &mut self.pool[start as usize..][..len as usize],
        }
    }

    #[inline]
    pub fn point(&self, value: Value) -> Option<Point> {
        Some(self.nodes[value].point).filter(|&point| point != NO_POINT)
    }

    #[inline]
    pub fn state(&self, value: Value) -> Option<Value> {
        self.points[self.point(value)?].state
    }

    #[inline]
    pub fn constant(&self, value: Value) -> Option<i64> {
        if let Op::Const(bits) = self.nodes[value].op { Some(bits) } else { None }
    }

    #[inline]
    pub fn address(&self, value: Value) -> Option<Address> {
        if let Op::Address(id) = self.nodes[value].op { Some(self.addresses[id]) } else { None }
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> Value {
        *self.blocks[block].insts.last().expect("a block ends with its terminator")
    }

    /// The instruction of the block that throws to a handler, and the block where it lands.
    #[inline]
    pub fn landing(&self, block: Block) -> Option<(Value, Block)> {
        let terminator = self.terminator(block);
        matches!(self.op(terminator), Op::Invoke).then(|| (self.arg(terminator, 0), self.blocks[block].succs[1]))
    }

    /// Which argument of the phis of `block` comes from `pred`.
    pub fn pred_index(&self, block: Block, pred: Block) -> usize {
        self.blocks[block].preds.iter().position(|&other| other == pred).expect("the edge exists")
    }

    /// Makes a node that is in no block yet.
    #[inline]
    pub fn add(&mut self, op: Op, ty: Type, args: &[Value]) -> Fallible<Value> {
        let (args, arg_count) = self.pack(args)?;
        self.nodes.push(Node { op, args, point: NO_POINT, arg_count, ty })
    }

    #[inline]
    fn pack(&mut self, args: &[Value]) -> Fallible<([Value; INLINE_ARGS], u8)> {
        Ok(match *args {
            [] => ([Value::NONE; 2], 0),
            [only] => ([only, Value::NONE], 1),
            [left, right] => ([left, right], 2),
            _ => {
                let start = self.pool.len() as u32;
                self.pool.extend(args.iter().copied())?;
                ([Value(start), Value(args.len() as u32)], INLINE_ARGS as u8 + 1)
            }
        })
    }

    pub fn set_args(&mut self, value: Value, args: &[Value]) -> Fallible<()> {
        (self.nodes[value].args, self.nodes[value].arg_count) = self.pack(args)?;
        Ok(())
    }

    /// Removes an argument by moving the last one to its place.
    pub(crate) fn swap_remove_arg(&mut self, value: Value, index: usize) {
        let args = self.args_mut(value);
        let last = args.len() - 1;
        args.swap(index, last);
        let node = &mut self.nodes[value];
        if usize::from(node.arg_count) > INLINE_ARGS { node.args[1].0 -= 1 } else { node.arg_count -= 1 }
    }

    #[inline]
    pub fn set_op(&mut self, value: Value, op: Op) {
        self.nodes[value].op = op;
    }

    pub fn set_point(&mut self, value: Value, point: Option<Point>) {
        self.nodes[value].point = point.unwrap_or(NO_POINT);
    }

    /// Makes every use of `old` mean `new`, once [resolved](Graph::resolve).
    #[inline]
    pub(crate) fn forward(&mut self, old: Value, new: Value) {
        let node = &mut self.nodes[old];
        *node = Node { op: Op::Forward, args: [new, Value::NONE], point: NO_POINT, arg_count: 1, ty: node.ty };
    }

    #[inline]
    pub(crate) fn resolve(&mut self, value: Value) -> Value {
        if matches!(self.nodes[value].op, Op::Forward) { self.follow(value) } else { value }
    }

    fn follow(&mut self, mut value: Value) -> Value {
        let mut end = value;
        while matches!(self.nodes[end].op, Op::Forward) {
            end = self.nodes[end].args[0];
        }
        while value != end {
            value = core::mem::replace(&mut self.nodes[value].args[0], end);
        }
        end
    }

    #[inline]
    pub(crate) fn resolve_args(&mut self, value: Value) {
        if self.args(value).iter().any(|&arg| matches!(self.nodes[arg].op, Op::Forward)) {
            self.follow_args(value);
        }
    }

    fn follow_args(&mut self, value: Value) {
        for index in 0..self.args(value).len() {
            self.args_mut(value)[index] = self.resolve(self.arg(value, index));
        }
    }

    /// The one node for a constant, so that equal constants are the same value.
    pub fn intern(&mut self, op: Op, ty: Type) -> Fallible<Value> {
        self.intern_by(
            cilica_base::hash_of(&(op, ty)),
            |graph, value| graph.op(value) == op && graph.ty(value) == ty,
            |graph| graph.add(op, ty, &[]),
        )
    }

    pub fn intern_address(&mut self, address: Address) -> Fallible<Value> {
        self.intern_by(
            cilica_base::hash_of(&address),
            |graph, value| graph.address(value) == Some(address),
            |graph| {
                let id = graph.addresses.push(address)?;
                graph.add(Op::Address(id), Type::I64, &[])
            },
        )
    }

    /// Keying the map by hash alone keeps it small. A collision moves on to the next key.
    #[inline]
    fn intern_by(
        &mut self,
        mut key: u32,
        matches: impl Fn(&Self, Value) -> bool,
        make: impl FnOnce(&mut Self) -> Fallible<Value>,
    ) -> Fallible<Value> {
        while let Some(&value) = self.constants.get(&key) {
            if matches(self, value) {
                return Ok(value);
            }
            key = key.wrapping_add(1);
        }
        let value = make(self)?;
        self.constants.insert(key, value)?;
        Ok(value)
    }

    /// A constant of any type, from its bits.
    pub fn number(&mut self, ty: Type, bits: i64) -> Fallible<Value> {
        let bits = match ty {
            Type::I32 => (bits as i32).into(),
            Type::F32 => (bits as u32).into(),
            _ => bits,
        };
        self.intern(Op::Const(bits), ty)
    }

    pub fn add_block(&mut self, frequency: f32) -> Fallible<Block> {
        let (phis, insts, preds) = (Vec::new(self.arena), Vec::new(self.arena), Vec::new(self.arena));
        self.blocks.push(BlockData { phis, insts, preds, succs: &mut [], frequency, cold: false, innermost_loop: None })
    }
}
