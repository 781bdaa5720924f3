//! The SSA form that the builder makes, the passes rewrite and the back end reads.
//!
//! - Every instruction is a node, named by the [`Value`] that it gives. A block lists its phis, and then its instructions,
//!   the last of which is its terminator. A phi has one argument for each predecessor, in their order.
//! - Constants and frame states [float](Op::floats): they are in no block, and may be used anywhere.
//! - No two edges join the same pair of blocks, and none leads to the entry.
//! - An instruction that throws to a handler of this function ends its block: only its [`Op::Result`]s and an
//!   [`Op::Invoke`] follow it. The landing block may use any value defined before that instruction, and may have other
//!   predecessors of any kind.
//! - References are plain `I64`s, since the collector tries every live one as a pointer. In return, no pass may leave a
//!   live object with no live pointer inside it or to the end of its elements.

mod edit;
mod graph;
mod helper;
mod op;
mod print;
mod state;
mod verify;

pub use graph::{Block, BlockData, Graph, Loop, LoopData, Slot, SlotData, Value};
pub use helper::Helper;
pub use op::{
    Access, Address, AddressId, Alias, CallData, CallId, Callee, Failure, Location, Op, TableId, Type, Width,
};
pub use state::{Entry, GuardKind, Point, PointData, Reentry, Scope, ScopeData};
pub(crate) use state::{Piece, RegisterUse, Shape, ShapeId};
pub use verify::{Violation, verify};
