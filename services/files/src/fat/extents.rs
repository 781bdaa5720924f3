//! A chain of clusters, as runs of neighbours, so that any place in a file is quick to find.

use alloc::vec::Vec;
use cilica_system::Result;
use core::ops::Range;

#[derive(Default)]
pub struct Extents {
    /// Each run's clusters, after how many clusters come before it.
    runs: Vec<(u32, Range<u32>)>,
}

impl Extents {
    #[inline]
    pub fn count(&self) -> u32 {
        self.runs.last().map_or(0, |(before, clusters)| before + clusters.len() as u32)
    }

    #[inline]
    pub fn first(&self) -> Option<u32> {
        Some(self.runs.first()?.1.start)
    }

    pub fn last(&self) -> Option<u32> {
        Some(self.runs.last()?.1.end - 1)
    }

    pub fn clusters(&self) -> impl Iterator<Item = u32> {
        self.runs.iter().flat_map(|(_, clusters)| clusters.clone())
    }

    pub fn push(&mut self, cluster: u32) -> Result<()> {
        match self.runs.last_mut() {
            Some((_, clusters)) if clusters.end == cluster => clusters.end += 1,
            _ => {
                self.runs.try_reserve(1)?;
                self.runs.push((self.count(), cluster..cluster + 1));
            }
        }
        Ok(())
    }

    /// The clusters from the chain's `index`th to the end of its run.
    #[inline]
    pub fn run_at(&self, index: u32) -> Option<Range<u32>> {
        let (before, clusters) =
            &self.runs[self.runs.partition_point(|&(before, _)| before <= index).checked_sub(1)?];
        Some(clusters.start.saturating_add(index - before)..clusters.end).filter(|rest| !rest.is_empty())
    }

    /// Keeps the first `count` clusters, and gives the rest, which can only be listed.
    pub fn split_off(&mut self, count: u32) -> Self {
        let mut rest = self.runs.split_off(self.runs.partition_point(|&(before, _)| before < count));
        if let Some((before, clusters)) = self.runs.last_mut().filter(|(before, run)| count - before < run.len() as u32)
        {
            let cut = clusters.start + (count - *before);
            rest.push((count, cut..core::mem::replace(&mut clusters.end, cut)));
        }
        Self { runs: rest }
    }
}
