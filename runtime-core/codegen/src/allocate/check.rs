//! Proves an allocation right, by running it on symbols: at each operand, frame states included, its place must hold
//! its value on every path. It uses none of the allocator's analyses.

use crate::Error;
use crate::machine::{BlockId, Function, Kind, Moment, Move, Operand, Place, Role, VReg};
use crate::parallel_move::sequence;
use crate::registers::{CALLEE_SAVED, allocatable, bit, surviving_calls};
use cilica_base::{Arena, Entity, Fallible, Vec};

/// Which places hold which values. A place has several after a phi, and no fact is listed twice.
type Facts<'s> = Vec<'s, (Place, VReg)>;

struct Checker<'s, 'f> {
    function: &'f Function<'f>,
    facts: Facts<'s>,
    moves: Vec<'s, Move>,
}

pub fn check(function: &Function<'_>, arena: &Arena<'_>) -> Result<(), Error> {
    let entries = arena.slice_with(function.blocks.len(), |index| (index == 0).then(|| Facts::new(arena)))?;
    let stale = arena.slice_with(function.blocks.len(), |index| index == 0)?;
    let mut checker = Checker { function, facts: Vec::new(arena), moves: Vec::new(arena) };
    let (mut at_end, mut at_throw) = (Facts::new(arena), Facts::new(arena));

    // Facts only ever shrink, so one that is missing on the way to the fixed point is missing there too.
    while stale.contains(&true) {
        for id in function.blocks.keys() {
            let Some(entry) = entries[id.index()].as_ref().filter(|_| core::mem::take(&mut stale[id.index()])) else {
                continue;
            };
            let block = &function.blocks[id];
            copy(&mut checker.facts, entry)?;
            for inst in block.insts() {
                checker.read(inst)?;
                if block.lands {
                    copy(&mut at_throw, &checker.facts)?;
                }
                checker.write(inst)?;
            }
            copy(&mut at_end, &checker.facts)?;
            for (index, &succ) in block.succs.iter().enumerate() {
                copy(&mut checker.facts, if block.lands && index == 1 { &at_throw } else { &at_end })?;
                checker.follow(id, succ)?;
                let entry = &mut entries[succ.index()];
                let before = entry.as_ref().map(|facts| facts.len());
                match entry {
                    Some(facts) => facts.retain(|fact| checker.facts.contains(fact)),
                    None => *entry = Some(Vec::collect(arena, checker.facts.iter().copied())?),
                }
                stale[succ.index()] |= before != entry.as_ref().map(|facts| facts.len());
            }
        }
    }
    Ok(())
}

fn copy(to: &mut Facts<'_>, from: &Facts<'_>) -> Fallible<()> {
    to.clear();
    to.extend(from.iter().copied())
}

impl Checker<'_, '_> {
    fn require(&self, inst: usize, index: usize, operand: Operand) -> Result<(), Error> {
        let function = self.function;
        let holds = match (operand.register(), function.vregs[operand.vreg].home) {
            _ if operand.vreg <= VReg::THREAD => true,
            (None, None) => false,
            (Some(register), _) => {
                let permitted = allocatable(function.vregs[operand.vreg].ty) & (!CALLEE_SAVED | function.saved);
                permitted & bit(register) != 0 && self.facts.contains(&(Place::Register(register), operand.vreg))
            }
            (None, Some(Place::Constant(id))) => function.constants[id].vreg == operand.vreg,
            (None, Some(home)) => self.facts.contains(&(home, operand.vreg)),
        };
        if holds { Ok(()) } else { Err(Error::Misallocated { instruction: inst as u32, operand: index as u32 }) }
    }

    fn require_all(&self, inst: usize, wanted: impl Fn(Role) -> bool) -> Result<(), Error> {
        let operands = self.function.operands_of(inst).iter().enumerate();
        operands.filter(|(_, it)| wanted(it.role)).try_for_each(|(index, &operand)| self.require(inst, index, operand))
    }

    fn perform(&mut self, moment: Moment) -> Fallible<()> {
        let (function, facts) = (self.function, &mut self.facts);
        self.moves.clear();
        self.moves.extend(function.moves_at(moment).iter().map(|&(_, step)| step))?;
        sequence(&mut self.moves, |Move { from, to, .. }| {
            facts.retain(|&(place, _)| place != to);
            if let Place::Constant(id) = from {
                return facts.push((to, function.constants[id].vreg));
            }
            (0..facts.len())
                .try_for_each(|index| if facts[index].0 == from { facts.push((to, facts[index].1)) } else { Ok(()) })
        })
    }

    /// Runs an instruction up to where it may throw.
    fn read(&mut self, inst: usize) -> Result<(), Error> {
        let function = self.function;
        self.perform(Moment::before(inst))?;
        self.require_all(inst, |role| matches!(role, Role::Use | Role::Any))?;
        if let Kind::Call(_) = function.insts[inst].kind {
            self.facts.retain(|&(place, vreg)| match place {
                Place::Register(register) => surviving_calls(function.vregs[vreg].ty) & bit(register) != 0,
                _ => true,
            });
        }
        // A result's register may be scribbled on before a slow path is taken.
        for &operand in function.operands_of(inst).iter().filter(|operand| operand.role == Role::Def) {
            self.facts.retain(|&(place, _)| Some(place) != operand.register().map(Place::Register));
        }
        self.require_all(inst, |role| matches!(role, Role::LateUse | Role::State))
    }

    fn write(&mut self, inst: usize) -> Result<(), Error> {
        let function = self.function;
        for &operand in
            function.operands_of(inst).iter().filter(|operand| operand.role.writes() && operand.vreg != VReg::ZERO)
        {
            if operand.role != Role::Phi {
                self.facts.retain(|&(_, vreg)| vreg != operand.vreg);
                self.define(function.place(operand), operand.vreg)?;
            }
            if operand.spills {
                self.define(function.home(operand.vreg), operand.vreg)?;
            }
        }
        self.require_all(inst, Role::writes)
    }

    fn define(&mut self, place: Place, vreg: VReg) -> Fallible<()> {
        self.facts.retain(|&(other, _)| other != place);
        self.facts.push((place, vreg))
    }

    fn follow(&mut self, pred: BlockId, succ: BlockId) -> Result<(), Error> {
        let function = self.function;
        let index = function.blocks[succ].preds.iter().position(|&other| other == pred).expect("the edge exists");
        self.facts.retain(|&(_, vreg)| vreg != VReg::THREAD);
        self.facts.push((Place::Register(crate::registers::THREAD), VReg::THREAD))?;
        self.perform(Moment::edge(pred, succ))?;

        let fed = self.facts.len();
        for (phi, arguments) in function.phis(succ) {
            if self.facts[..fed].contains(&(function.place(phi), arguments[index].vreg)) {
                self.facts.push((function.place(phi), phi.vreg))?;
            }
        }
        // What was known of the phis before is about their previous values.
        let mut seen = 0;
        self.facts.retain(|&(_, vreg)| {
            seen += 1;
            seen > fed || function.phis(succ).all(|(phi, _)| phi.vreg != vreg)
        });
        Ok(())
    }
}
