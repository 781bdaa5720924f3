//! Removes a comparison whose result the flags hold already.

use crate::machine::{Function, Kind, Operand, Role, VReg};
use cilica_a64::inst::sets_flags;
use cilica_base::{Arena, Entity, Fallible};

/// A word that only compares, and its sources.
type Comparison = (u32, [VReg; 2]);

/// Runs before positions are given out.
pub(super) fn share_flags(function: &mut Function<'_>, scratch: &Arena<'_>) -> Fallible<()> {
    let at_end = scratch.filled::<Option<Comparison>>(function.blocks.len(), None)?;
    let (mut held, mut kept) = (None, 0);
    for index in 0..function.insts.len() {
        let inst = function.insts[index];
        match inst.kind {
            Kind::Label => {
                held = match function.blocks[inst.block].preds {
                    &[pred] if !function.blocks[pred].lands => at_end[pred.index()],
                    _ => None,
                };
            }
            Kind::Word(word) if sets_flags(word) => {
                let operands = &mut function.operands[inst.operands()];
                let comparison = comparison(word, operands);
                if comparison.is_some() && comparison == held {
                    operands.fill(Operand::new(Role::Use, VReg::ZERO));
                    continue;
                }
                held = comparison;
            }
            Kind::Node(_) | Kind::Call(_) => held = None,
            _ => {}
        }
        (at_end[inst.block.index()], function.insts[kept]) = (held, inst);
        kept += 1;
    }
    function.insts.truncate(kept);
    Ok(())
}

/// Only integer comparisons have a discarded result. A conditional one has none, and depends on the flags before it.
fn comparison(word: u32, operands: &[Operand]) -> Option<Comparison> {
    let (result, sources) = operands.split_last()?;
    (result.role == Role::Def && result.vreg == VReg::ZERO)
        .then(|| (word, [sources[0].vreg, sources[sources.len() - 1].vreg]))
}
