//! The allocation table: chains, free clusters, and the flag of a dirty volume.

use super::cache::{Cache, Content};
use super::device::{BlockDevice, SECTOR};
use super::extents::Extents;
use cilica_system::{Errno, Result};
use hadris_fat_raw::{FIRST_DATA_CLUSTER, FSINFO_LEAD_SIG, FatKind, Geometry, layout};

const READ_AHEAD: u64 = 32 << 10;
/// Where the FSInfo sector has the count of free clusters, and then where to look for one.
const FREE_COUNT: u64 = 488;

pub struct Table<'a, D> {
    pub cache: Cache<'a, D>,
    pub geometry: Geometry,
    /// What FAT32 states may be stale, so allocation does not trust it until `is_counted`.
    free: Option<u32>,
    is_counted: bool,
    next_free: u32,
}

impl<'a, D: BlockDevice> Table<'a, D> {
    pub fn new(cache: Cache<'a, D>, geometry: Geometry) -> Self {
        let mut this = Self { cache, geometry, free: None, is_counted: false, next_free: FIRST_DATA_CLUSTER };
        this.cache.mirror = (geometry.copies() > 1).then(|| geometry.fat_size() / SECTOR as u64);
        this
    }

    pub fn kind(&self) -> FatKind {
        self.geometry.kind()
    }

    pub fn clusters(&self) -> core::ops::RangeInclusive<u32> {
        FIRST_DATA_CLUSTER..=self.geometry.max_cluster()
    }

    fn start(&self) -> u64 {
        self.geometry.fat_copy(self.geometry.active_fat())
    }

    fn fs_info(&self) -> Option<u64> {
        Some(u64::from(self.geometry.fs_info_sector()?) * u64::from(self.geometry.sector_size()))
    }

    pub fn read_hints(&mut self) -> Result<()> {
        let (Some(start), mut sector) = (self.fs_info(), [0; SECTOR]) else { return Ok(()) };
        self.cache.read(start, &mut sector, 0)?;
        let word = |offset: u64| u32::from_le_bytes(sector.as_chunks().0[offset as usize / 4]);
        if word(0) == FSINFO_LEAD_SIG {
            self.free = Some(word(FREE_COUNT)).filter(|&free| free < self.geometry.max_cluster());
            self.next_free =
                Some(word(FREE_COUNT + 4)).filter(|next| self.clusters().contains(next)).unwrap_or(FIRST_DATA_CLUSTER);
        }
        Ok(())
    }

    pub fn write_hints(&mut self) -> Result<()> {
        let Some(start) = self.fs_info() else { return Ok(()) };
        let sector = layout::encode_fs_info(self.free_clusters()?, self.next_free);
        self.cache.write(start, Some(&sector), SECTOR, Content::Data, false)
    }

    fn entry_bytes(&mut self, cluster: u32) -> Result<(u64, [u8; 4])> {
        let (kind, mut bytes) = (self.kind(), [0; 4]);
        let within = kind.entry_offset(cluster.into());
        let (offset, ahead) = (self.start() + within, READ_AHEAD.min(self.geometry.fat_size() - within));
        // The first entries are all that mounting reads.
        self.cache.read(
            offset,
            &mut bytes[..kind.entry_len()],
            if cluster < FIRST_DATA_CLUSTER { 0 } else { ahead },
        )?;
        Ok((offset, bytes))
    }

    pub fn get(&mut self, cluster: u32) -> Result<u32> {
        let (_, bytes) = self.entry_bytes(cluster)?;
        Ok(self.kind().decode(cluster.into(), &bytes) & self.kind().mask())
    }

    pub fn set(&mut self, cluster: u32, value: u32) -> Result<()> {
        let (kind, (offset, mut bytes)) = (self.kind(), self.entry_bytes(cluster)?);
        kind.encode(cluster.into(), value, &mut bytes);
        self.cache.write(offset, Some(&bytes), kind.entry_len(), Content::Table, false)
    }

    pub fn end_chain(&mut self, cluster: u32) -> Result<()> {
        self.set(cluster, self.kind().mask())
    }

    /// The cluster after this one, unless it ends its chain.
    pub fn next(&mut self, cluster: u32) -> Result<Option<u32>> {
        self.kind().next(self.get(cluster)?, self.geometry.max_cluster()).or(Err(Errno::DAMAGED))
    }

    /// The whole chain from `first`, which is 0 for none.
    pub fn chain(&mut self, first: u32) -> Result<Extents> {
        let (mut extents, mut guard) = (Extents::default(), first);
        let mut next = Some(first).filter(|&first| first != 0);
        while let Some(cluster) = next {
            if !self.clusters().contains(&cluster) {
                return Err(Errno::DAMAGED);
            }
            extents.push(cluster)?;
            next = self.next(cluster)?;
            // Brent's test for a cycle.
            if extents.count().is_power_of_two() {
                guard = cluster;
            }
            if next == Some(guard) {
                return Err(Errno::DAMAGED);
            }
        }
        Ok(extents)
    }

    /// Adds clusters to a chain: all of them, or none. `prepare` gets each before the chain leads to it.
    pub fn extend(
        &mut self,
        chain: &mut Extents,
        count: u32,
        mut prepare: impl FnMut(&mut Self, u32) -> Result<()>,
    ) -> Result<()> {
        if self.free.is_none_or(|free| free < count) && self.count_free()? < count {
            return Err(Errno::NO_SPACE);
        }
        let before = chain.count();
        let result = (0..count).try_for_each(|_| {
            let (cluster, last) = (self.find_free(chain.last())?, chain.last());
            prepare(self, cluster)?;
            chain.push(cluster)?;
            self.end_chain(cluster)?;
            self.free = self.free.map(|free| free.saturating_sub(1));
            last.map_or(Ok(()), |last| self.set(last, cluster))
        });
        if matches!(result, Err(Errno::NO_SPACE | Errno::NO_MEMORY)) {
            let added = chain.split_off(before);
            chain.last().map_or(Ok(()), |last| self.end_chain(last))?;
            self.release(&added)?;
        }
        result
    }

    /// The one after `neighbour` is preferred.
    fn find_free(&mut self, neighbour: Option<u32>) -> Result<u32> {
        let (clusters, start) = (self.clusters(), self.next_free);
        let after = neighbour.map(|last| last + 1).filter(|next| clusters.contains(next));
        for cluster in after.into_iter().chain(start..=*clusters.end()).chain(*clusters.start()..start) {
            if self.get(cluster)? == 0 {
                self.next_free = if Some(cluster) == after { start.max(cluster) } else { cluster };
                return Ok(cluster);
            }
        }
        (self.free, self.is_counted) = (Some(0), true);
        Err(Errno::NO_SPACE)
    }

    pub fn release(&mut self, chain: &Extents) -> Result<()> {
        chain.clusters().try_for_each(|cluster| {
            self.free = self.free.map(|free| (free + 1).min(self.geometry.max_cluster() - 1));
            self.set(cluster, 0)
        })
    }

    pub fn free_clusters(&mut self) -> Result<u32> {
        self.free.map_or_else(|| self.count_free(), Ok)
    }

    fn count_free(&mut self) -> Result<u32> {
        if !self.is_counted {
            self.sweep(|_| true)?;
        }
        Ok(self.free.unwrap_or(0))
    }

    /// Frees each cluster that is not to be kept, and counts the free ones.
    pub fn sweep(&mut self, is_kept: impl Fn(u32) -> bool) -> Result<()> {
        let mut free = 0;
        for cluster in self.clusters() {
            let value = self.get(cluster)?;
            let is_lost = value != 0 && !self.kind().is_bad(value) && !is_kept(cluster);
            if is_lost {
                self.set(cluster, 0)?;
            }
            free += u32::from(value == 0 || is_lost);
        }
        (self.free, self.is_counted) = (Some(free), true);
        Ok(())
    }

    /// Whether either copy says so. FAT12 has no flag, and is small, so it always counts as dirty.
    pub fn is_dirty(&mut self) -> Result<bool> {
        let (kind, mut sector) = (self.kind(), [0; SECTOR]);
        let mut flags = self.get(1)?;
        if let Some(distance) = self.cache.mirror {
            self.cache.read_from_disk(self.start() + distance * SECTOR as u64, &mut sector)?;
            flags &= kind.decode(1, &sector[kind.entry_offset(1) as usize..]);
        }
        Ok(flags & kind.clean_bit() == 0)
    }

    /// Returns once the flag is on the disk.
    pub fn set_dirty(&mut self, is_dirty: bool) -> Result<()> {
        let (flags, clean) = (self.get(1)?, self.kind().clean_bit());
        if clean != 0 {
            self.set(1, if is_dirty { flags & !clean } else { flags | clean })?;
        }
        self.cache.write_back(Content::Table)?;
        self.cache.flush()
    }

    /// Has each sector of the mirror that differs written again.
    pub fn mend_mirror(&mut self) -> Result<()> {
        let Some(distance) = self.cache.mirror else { return Ok(()) };
        let (mut ours, mut mirrored) = (alloc::vec![0; READ_AHEAD as usize], alloc::vec![0; READ_AHEAD as usize]);
        for within in (0..self.geometry.fat_size()).step_by(READ_AHEAD as usize) {
            let (offset, length) = (self.start() + within, READ_AHEAD.min(self.geometry.fat_size() - within) as usize);
            self.cache.read(offset, &mut ours[..length], 0)?;
            self.cache.read_from_disk(offset + distance * SECTOR as u64, &mut mirrored[..length])?;
            let pairs = ours[..length].chunks(SECTOR).zip(mirrored.chunks(SECTOR));
            for (offset, (sector, _)) in (offset..).step_by(SECTOR).zip(pairs).filter(|(_, (a, b))| a != b) {
                self.cache.write(offset, Some(sector), SECTOR, Content::Table, false)?;
            }
        }
        Ok(())
    }

    /// Where byte `position` of a chain lies, and how many of the chain's bytes follow there.
    #[inline]
    pub fn locate(&self, chain: &Extents, position: u64) -> Result<(u64, u64)> {
        let shift = self.geometry.cluster_shift();
        let (run, within) =
            (chain.run_at((position >> shift) as u32).ok_or(Errno::DAMAGED)?, position & ((1 << shift) - 1));
        let start = self.geometry.cluster_offset(run.start).ok_or(Errno::DAMAGED)?;
        Ok((start + within, ((run.len() as u64) << shift) - within))
    }
}
