//! The tree of protected blocks, handlers and filters.

use super::scan::BlockStart;
use crate::stop::{Lowered, require};
use cilica_base::{Arena, Vec, entity};
use cilica_metadata::{Clause, ClauseKind};
use core::cmp::Reverse;

entity!(pub RegionId, "region");

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Protected,
    /// The handler of a catch or filter clause.
    Catch,
    /// The handler of a finally or fault clause.
    Cleanup,
    Filter,
}

#[derive(Clone, Copy)]
pub struct Region {
    pub role: Role,
    pub clause: usize,
    pub start: u32,
    end: u32,
    pub parent: Option<RegionId>,
}

#[derive(Clone, Copy)]
pub struct Regions<'a>(&'a [Region]);

impl<'a> Regions<'a> {
    /// Of two clauses that protect the same code, the earlier one is the inner one.
    pub fn new(arena: &'a Arena<'a>, clauses: impl Iterator<Item = Clause>) -> Lowered<Self> {
        let mut regions = Vec::new(arena);
        for (clause, Clause { kind, protected, handler }) in clauses.enumerate() {
            let region = |role, start, end| Region { role, clause, start, end, parent: None };
            let is_cleanup = matches!(kind, ClauseKind::Finally | ClauseKind::Fault);
            let first = if let ClauseKind::Filter(start) = kind { start } else { handler.start };
            require!(!protected.is_empty() && !handler.is_empty(), "an exception clause covers no code");
            require!(handler.end <= protected.start || protected.end <= first, "a handler overlaps what it protects");
            regions.push(region(Role::Protected, protected.start, protected.end))?;
            regions.push(region(if is_cleanup { Role::Cleanup } else { Role::Catch }, handler.start, handler.end))?;
            if first != handler.start {
                regions.push(region(Role::Filter, first, handler.start))?;
            }
        }
        cilica_base::sort_short_by_key(&mut regions, |region| {
            (region.start, Reverse(region.end), Reverse(region.clause))
        });

        for index in 1..regions.len() {
            let Region { start, end, role, .. } = regions[index];
            let parent = Regions(&regions).around(Some(RegionId(index as u32 - 1)), start);
            if let Some(outer) = parent.map(|parent| regions[parent.0 as usize]) {
                require!(end <= outer.end, "exception clauses overlap without nesting");
                require!(outer.role != Role::Filter, "a filter contains an exception clause");
                require!(start != outer.start || role == Role::Protected, "a handler starts another region");
            }
            regions[index].parent = parent;
        }
        Ok(Self(regions.into_slice()))
    }

    pub fn get(self, id: RegionId) -> Region {
        self.0[id.0 as usize]
    }

    /// A region and those that enclose it, from the inside out.
    pub fn outwards(self, from: Option<RegionId>) -> impl Iterator<Item = (RegionId, Region)> {
        core::iter::successors(from, move |&id| self.get(id).parent).map(move |id| (id, self.get(id)))
    }

    /// The innermost of `from` and its ancestors that contains `offset`.
    pub fn around(self, from: Option<RegionId>, offset: u32) -> Option<RegionId> {
        self.outwards(from).find(|(_, region)| (region.start..region.end).contains(&offset)).map(|(id, _)| id)
    }

    pub fn innermost_at(self, block: BlockStart) -> Option<RegionId> {
        let latest = self.0.partition_point(|region| region.start <= block.offset).checked_sub(1)?;
        self.around(Some(RegionId(latest as u32)), block.offset)
    }
}
