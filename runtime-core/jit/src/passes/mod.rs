//! The passes, and the order in which they run.
//!
//! A pass that may have changed the graph is followed by `tidy`, and then by the verifier if [`Runtime::verifies`] says
//! so, as it does under `jit.verify=true`. Layout comes last, and is verified but not tidied.

mod finish;
mod induction;
mod layout;
mod loops;
mod number;
mod promote;
mod select;
mod tidy;

use crate::ir::{Graph, verify};
use crate::{Effort, Error, Request, Runtime, Speculation, build};
use cilica_base::{Arena, ArenaKind, Fallible};
use promote::Progress;

/// Promoting one root can free another whose address it held.
const PROMOTION_ROUNDS: usize = 4;

/// Builds the graph of a method and optimizes it. All working memory comes from the arena's budget.
pub fn optimize<'a>(request: &Request, runtime: &dyn Runtime, arena: &'a Arena<'a>) -> Result<Graph<'a>, Error> {
    arena.enter_phase("build");
    let graph = build::build(request, runtime, arena, &arena.sibling(ArenaKind::Scratch))?;
    let mut pipeline = Pipeline { graph, runtime };
    let can_be_invalidated = !pipeline.graph.assumptions.is_empty()
        || !pipeline.graph.weak_loaders.is_empty()
        || pipeline.graph.scopes.rows().iter().any(|scope| runtime.may_be_debugged(scope.code));
    if !can_be_invalidated && request.speculation != Speculation::Stress {
        finish::drop_lazy_states(&mut pipeline.graph);
    }
    pipeline.settle("build")?;

    pipeline.promote()?;
    if request.effort == Effort::Full {
        pipeline.run("number", number::number_values)?;
        if pipeline.promote()? {
            pipeline.run("number", number::number_values)?;
        }
        let has_loops = !pipeline.graph.loops.is_empty();
        let mut changed = has_loops && pipeline.try_run("loops", loops::lighten_loops)?;
        pipeline.try_run("select", |graph, _| select::convert_branches(graph))?;
        let eager = request.speculation == Speculation::Off;
        changed |= has_loops
            && pipeline.try_run("fast loops", |graph, scratch| loops::add_fast_loops(graph, scratch, eager))?;
        if changed {
            pipeline.run("number", number::number_values)?;
        }
    }
    pipeline.try_run("finish", |graph, _| Ok(finish::drop_scaffolding(graph)))?;

    arena.enter_phase("layout");
    let scratch = arena.sibling(ArenaKind::Scratch);
    finish::drop_unused_slots(&mut pipeline.graph, &scratch)?;
    layout::lay_out(&mut pipeline.graph, &scratch)?;
    pipeline.check("layout")?;
    Ok(pipeline.graph)
}

struct Pipeline<'a, 'r> {
    graph: Graph<'a>,
    runtime: &'r dyn Runtime,
}

impl<'a> Pipeline<'a, '_> {
    fn attempt<T>(
        &mut self,
        phase: &'static str,
        pass: impl for<'s> FnOnce(&mut Graph<'a>, &'s Arena<'s>) -> Fallible<T>,
    ) -> Fallible<T> {
        let arena = self.graph.arena;
        arena.enter_phase(phase);
        pass(&mut self.graph, &arena.sibling(ArenaKind::Scratch))
    }

    fn run(
        &mut self,
        phase: &'static str,
        pass: impl for<'s> FnOnce(&mut Graph<'a>, &'s Arena<'s>) -> Fallible<()>,
    ) -> Result<(), Error> {
        self.attempt(phase, pass)?;
        self.settle(phase)
    }

    /// Runs a pass that tells whether it changed anything.
    fn try_run(
        &mut self,
        phase: &'static str,
        pass: impl for<'s> FnOnce(&mut Graph<'a>, &'s Arena<'s>) -> Fallible<bool>,
    ) -> Result<bool, Error> {
        let changed = self.attempt(phase, pass)?;
        if changed {
            self.settle(phase)?;
        }
        Ok(changed)
    }

    fn settle(&mut self, phase: &'static str) -> Result<(), Error> {
        self.attempt(phase, |graph, scratch| tidy::tidy(graph, scratch))?;
        self.check(phase)
    }

    fn check(&self, phase: &'static str) -> Result<(), Error> {
        self.runtime.leave_phase(phase, &self.graph);
        if self.runtime.verifies() {
            let verdict = verify(&self.graph, &self.graph.arena.sibling(ArenaKind::Scratch))?;
            verdict.map_err(|violation| Error::Invalid { phase, violation })?;
        }
        Ok(())
    }

    /// Returns whether anything changed.
    fn promote(&mut self) -> Result<bool, Error> {
        for round in 0..PROMOTION_ROUNDS {
            let progress = self.attempt("promote", |graph, scratch| promote::promote(graph, scratch))?;
            if progress == Progress::None {
                return Ok(round > 0);
            }
            self.settle("promote")?;
            if progress == Progress::Done {
                break;
            }
        }
        Ok(true)
    }
}
