//! Which locals of a method with very many stay in memory, together in one home.
//!
//! The compiler pays for each live register at every *site*: a branch, a call, or anything else that has a frame state or
//! leads to a handler. Bounding the locals that live across many sites keeps its cost in proportion to the method's
//! length. The machine has far fewer registers than these bounds, so most of those locals would be in memory anyway.

use super::Importer;
use super::scan::decode;
use crate::homes::holds_pointers;
use crate::stop::{Lowered, Stop};
use cilica_base::Vec;
use cilica_metadata::cil::{Instruction, Opcode};

/// How many long-lived locals of one [`Group`] may be tracked at any site.
pub const MOST_TRACKED: usize = 48;
/// An untracked reference keeps its object until it is overwritten, so more of those are tracked.
const MOST_TRACKED_REFERENCES: usize = 128;
/// A local that crosses no more sites than this for each mention is cheaper to track than to load and store.
const CHEAP_SITES: u32 = 8;
/// How much more a mention counts for each loop around it, and the most loops that count.
const LOOP_WEIGHT: u32 = 8;
const MOST_LOOPS: i32 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Group {
    Numbers,
    References,
    AddressTaken,
}

/// The sites from a local's first mention in the IL to its last, which is a guess at where it is live.
#[derive(Clone, Copy, Default)]
struct Interval {
    local: u32,
    start: u32,
    end: u32,
    mentions: u32,
    /// The mentions, with those in loops counting more.
    weight: u32,
}

impl Interval {
    /// Positive floats order as their bits do.
    fn density(self) -> u32 {
        (self.weight as f32 / (self.end - self.start) as f32).to_bits()
    }
}

/// With handlers, most operations on a local may lead to one.
fn is_site(instruction: Instruction, has_handlers: bool) -> bool {
    use Opcode::*;
    match instruction.opcode {
        Switch | Call | Calli | Callvirt | Newobj | Newarr | Box | Castclass | Isinst | UnboxAny => true,
        Ldloc => has_handlers,
        _ => instruction.is_jump,
    }
}

fn each_instruction(code: &[u8], mut visit: impl FnMut(u32, Instruction)) -> Lowered {
    let mut offset = 0;
    while (offset as usize) < code.len() {
        let instruction = decode(code, offset)?;
        visit(offset, instruction);
        offset = instruction.next;
    }
    Ok(())
}

impl<'a> Importer<'a> {
    /// A linear scan. Where too many intervals overlap, the one with the least weight for its length gives way.
    pub(super) fn choose_untracked(&self, locals: usize, has_handlers: bool) -> Lowered<Vec<'a, usize>> {
        let mut untracked = Vec::new(self.arena);
        let mut active = [(); 3].map(|()| Vec::<(u32, Interval)>::new(self.arena));
        for &interval in self.long_intervals(locals, has_handlers)?.iter() {
            let Some(group) = self.group_of(self.local(interval.local.into())?)? else { continue };
            let most = if group == Group::References { MOST_TRACKED_REFERENCES } else { MOST_TRACKED };
            let active = &mut active[group as usize];
            active.push((interval.density(), interval))?;
            if active.len() > most {
                let has_ended = |other: Interval| other.end <= interval.start;
                let claims = active.iter().map(|&(density, other)| if has_ended(other) { 0 } else { density });
                let (weakest, _) = claims.enumerate().min_by_key(|&(_, claim)| claim).expect("one was just added");
                let (_, leaving) = active.swap_remove(weakest);
                if !has_ended(leaving) {
                    untracked.push(self.local(leaving.local.into())?)?;
                }
            }
        }
        Ok(untracked)
    }

    /// For each offset, by how much the number of loops around it differs from that of the one before.
    fn loop_depth_changes(&self) -> Lowered<&'a [i32]> {
        if !self.blocks.rows().iter().any(|block| block.start.is_loop_head) {
            return Ok(&[]);
        }
        let changes = self.arena.filled(self.code.len() + 1, 0)?;
        each_instruction(self.code, |offset, instruction| {
            if instruction.is_jump && instruction.operand <= offset.into() {
                changes[instruction.operand as usize] += 1;
                changes[instruction.next as usize] -= 1;
            }
        })?;
        Ok(changes)
    }

    /// In the order of their starts.
    fn long_intervals(&self, locals: usize, has_handlers: bool) -> Lowered<Vec<'a, Interval>> {
        let depth_changes = self.loop_depth_changes()?;
        let unmentioned = |local| Interval { local, ..Interval::default() };
        let mut intervals = Vec::collect(self.arena, (0..locals as u32).map(unmentioned))?;
        let (mut depth, mut sites) = (0, 0);
        each_instruction(self.code, |offset, instruction| {
            depth += depth_changes.get(offset as usize).unwrap_or(&0);
            sites += u32::from(is_site(instruction, has_handlers));
            if matches!(instruction.opcode, Opcode::Ldloc | Opcode::Ldloca | Opcode::Stloc)
                && let Some(interval) = intervals.get_mut(instruction.operand as usize)
            {
                // One that is read first holds its initial zero from the start.
                if interval.mentions == 0 && instruction.opcode == Opcode::Stloc {
                    interval.start = sites;
                }
                (interval.end, interval.mentions) = (sites, interval.mentions + 1);
                interval.weight = interval.weight.saturating_add(LOOP_WEIGHT.pow(depth.min(MOST_LOOPS) as u32));
            }
        })?;

        let usage = self.variables.usage;
        for (interval, usage) in intervals.iter_mut().zip(&usage[usage.len() - locals..]) {
            // Other code may keep an address for as long as the method runs.
            if usage.is_address_taken {
                (interval.start, interval.end) = (0, sites);
            }
        }
        intervals.retain(|interval| interval.end - interval.start > interval.mentions.saturating_mul(CHEAP_SITES));
        // Plain numbers share their sort with the rest of the runtime.
        let keys = intervals.iter().zip(0..).map(|(interval, position)| u64::from(interval.start) << 32 | position);
        let mut order = Vec::collect(self.arena, keys)?;
        order.sort_unstable();
        Ok(Vec::collect(self.arena, order.iter().map(|&key| intervals[key as u32 as usize]))?)
    }

    /// `None` for a local that has rules of its own: one that is pinned, that a filter uses, or whose type does not load.
    fn group_of(&self, index: usize) -> Lowered<Option<Group>> {
        let usage = self.variables.usage[index];
        Ok(match self.declaration(index) {
            Err(Stop::Load(error)) if error.is_transient() => return Err(error.into()),
            Err(_) | Ok((_, true)) => None,
            _ if usage.is_in_filter => None,
            _ if usage.is_address_taken => Some(Group::AddressTaken),
            Ok((typed, _)) if holds_pointers(typed.storage) => Some(Group::References),
            Ok(_) => Some(Group::Numbers),
        })
    }
}
