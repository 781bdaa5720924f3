//! The back end: from the optimizer's graph to AArch64 code.
//!
//! `select` turns the graph into machine instructions over virtual registers, `allocate` gives those their places,
//! and `emit` lays out the frame and writes the code with its tables. docs/frames.md describes the result.

#![no_std]
#![forbid(unsafe_code)]

#[cfg(test)]
extern crate std;

mod allocate;
mod emit;
mod machine;
mod output;
mod parallel_move;
mod registers;
mod select;
mod settings;

pub use output::{
    Compiled, Frame, LiveRange, Relocation, SLOW_ARGUMENTS, SLOW_RESULT, Site, SiteKind, Source, StackMap, State,
    StateEntry, Stub, Target, UNCHECKED_STACK_BYTES,
};
pub use settings::{Error, Settings};

use cilica_base::{Arena, ArenaKind};
use cilica_jit::ir::Graph;

/// Part of the fingerprint of precompiled code.
pub const SOURCE_DIGEST: &str = env!("SOURCE_DIGEST");

/// Only the result stays in `arena`. Working memory comes from its siblings, and is returned.
pub fn compile<'a>(graph: &Graph<'_>, arena: &'a Arena<'a>, settings: &Settings<'_>) -> Result<Compiled<'a>, Error> {
    let instructions = arena.sibling(ArenaKind::Lir);
    arena.enter_phase("select");
    let mut function = select::select(graph, &instructions, settings)?;
    // Both were sized by an estimate, and what is left over often holds the stack maps.
    function.insts.shrink_to_fit();
    function.operands.shrink_to_fit();
    arena.enter_phase("allocate");
    allocate::allocate(&mut function, &arena.sibling(ArenaKind::Registers))?;
    if settings.verify {
        // The proof is a debugging aid, but its memory is charged like any other.
        allocate::check(&function, &arena.sibling(ArenaKind::Scratch))?;
    }
    arena.enter_phase("emit");
    emit::emit(graph, &function, arena, settings)
}
