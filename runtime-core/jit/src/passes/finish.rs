//! The last savings, which the other passes must not see: polls, barriers, frame states and slots that nothing needs.

use crate::ir::{Callee, Graph, Op, Value};
use cilica_base::{Arena, Fallible, Table};

/// Takes the frame states from all but the guards, for code that nothing can invalidate.
pub(crate) fn drop_lazy_states(graph: &mut Graph<'_>) {
    for value in (0..graph.value_count() as u32).map(Value) {
        if let Some(point) = graph
            .point(value)
            .filter(|_| !matches!(graph.op(value), Op::Guard(..) | Op::Deoptimize(_) | Op::Checkpoint))
        {
            graph.points[point].state = None;
        }
    }
}

/// Returns whether a frame state went, which may have been the last use of some values.
pub(crate) fn drop_scaffolding(graph: &mut Graph<'_>) -> bool {
    let insts = || graph.order.iter().flat_map(|&block| graph.blocks[block].insts.iter().copied());
    let calls_out = insts().any(|inst| match graph.op(inst) {
        Op::Call(id) | Op::TailCall(id) => graph.calls[id].callee == Callee::Managed,
        _ => false,
    });
    let mut dropped_state = false;
    for position in 0..graph.order.len() {
        let (block, mut fresh) = (graph.order[position], None);
        let mut insts = graph.take_insts(block);
        insts.retain(|&inst| {
            fresh = initialize(graph, inst, fresh);
            let goes = matches!((graph.op(inst), calls_out), (Op::Checkpoint, _) | (Op::EntryPoll, false));
            dropped_state |= goes && graph.state(inst).is_some();
            !goes
        });
        graph.blocks[block].insts = insts;
    }
    dropped_state
}

/// Follows the latest object for as long as it is young and this thread's alone. A store to it then needs neither the
/// barrier nor ordering: whatever publishes the object releases.
fn initialize(graph: &mut Graph<'_>, inst: Value, fresh: Option<Value>) -> Option<Value> {
    match graph.op(inst) {
        Op::Allocate { .. } => Some(inst),
        Op::StoreRef(access) if Some(graph.arg(inst, 0)) == fresh && !access.ordered => {
            graph.set_op(inst, Op::Store(access));
            fresh
        }
        Op::Load(_) | Op::Check(..) | Op::Guard(..) | Op::Checked(_) | Op::Forward => fresh,
        Op::Store(_) => fresh.filter(|&object| graph.arg(inst, 1) != object),
        op if op.is_pure() => fresh.filter(|object| !graph.args(inst).contains(object)),
        _ => None,
    }
}

pub(crate) fn drop_unused_slots(graph: &mut Graph<'_>, scratch: &Arena<'_>) -> Fallible<()> {
    if graph.slots.is_empty() {
        return Ok(());
    }
    let mut is_used = Table::filled(scratch, graph.slots.len(), false)?;
    let mut note = |value| {
        if let Op::Slot(slot, _) = graph.op(value) {
            is_used[slot] = true;
        }
    };
    for data in graph.order.iter().map(|&block| &graph.blocks[block]) {
        for &inst in data.phis.iter().chain(data.insts.iter()) {
            graph.args(inst).iter().copied().for_each(&mut note);
            graph.state(inst).into_iter().for_each(|state| graph.for_each_exposed(state, &mut note));
        }
    }
    graph.slots.keys().filter(|&slot| !is_used[slot]).for_each(|slot| graph.slots[slot].size = 0);
    Ok(())
}
