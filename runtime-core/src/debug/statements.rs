//! Which statement each operation of a method belongs to.

use crate::exec::MethodState;
use crate::state::Vm;
use cilica_base::{Fallible, Vec};
use cilica_lower::{Code, Op};
use cilica_metadata::Symbols;

#[derive(Clone, Copy, Default)]
pub(crate) struct Point {
    /// The IL offset of its sequence point, unless that is hidden.
    pub(super) statement: Option<u32>,
    pub(super) is_first: bool,
}

/// `None` if there is no memory for them.
pub(super) fn points_of(vm: &Vm, code: &'static Code) -> Option<&'static [Point]> {
    MethodState::of(code.method)?.statement_points.get_or_try(|| find_points(vm, code)).ok().copied()
}

fn find_points(vm: &Vm, code: &'static Code) -> Fallible<&'static &'static [Point]> {
    let (method, scratch) = (code.method, vm.memory.scratch());
    let symbols = vm.universe.symbols(method.module.index).and_then(|pdb| Symbols::parse(pdb).ok());
    let all = Vec::collect(&scratch, symbols.iter().flat_map(|symbols| symbols.sequence_points(method.row)))?;
    let has_started = scratch.filled(all.len(), false)?;
    let mut point_at = |index: usize| {
        let debug = code.debug.filter(|debug| index >= debug.body_start.0 as usize)?;
        let nth = all
            .partition_point(|point| point.il_offset <= code.position(cilica_lower::Label(index as u32)).il_offset)
            .checked_sub(1)?;
        let is_first = match debug.witness {
            Some(_) => matches!(code.ops[index], Op::Statement),
            None => !is_control_only(&code.ops[index..]) && !core::mem::replace(&mut has_started[nth], true),
        };
        all[nth].span.map(|_| Point { statement: Some(all[nth].il_offset), is_first })
    };
    let points = method.loader.memory.slice_with(code.ops.len(), |index| point_at(index).unwrap_or_default())?;
    Ok(method.loader.memory.alloc(&*points)?)
}

/// Whether the first of these operations may be one that lowering adds for a loop or a handler. Those have the offset of
/// a statement that need not run next.
fn is_control_only(ops: &[Op]) -> bool {
    matches!(
        ops,
        [Op::LoopHead { .. } | Op::Jump { .. } | Op::Caught { .. } | Op::Resume { .. }, ..]
            | [_, Op::Resume { .. }, ..]
            | [Op::Const { .. }, Op::Binary { .. }, Op::Resume { .. }, ..]
            | [Op::BranchZero { .. }, Op::Const { .. }, Op::Binary { .. }, Op::Resume { .. }, ..]
    )
}
