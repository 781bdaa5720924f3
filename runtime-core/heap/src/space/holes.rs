//! The free ranges of open blocks, binned by size so that each request takes about the smallest that fits.

use core::ops::Range;

/// Lies at the start of its range.
#[repr(C)]
struct Hole {
    /// Tells a walk that no object starts here.
    zero: usize,
    next: usize,
    end: usize,
}

pub(crate) const SMALLEST_HOLE: usize = size_of::<Hole>();

pub(crate) struct Holes {
    bins: [usize; 64],
    /// A bit for each bin that is not empty. The other bins hold stale links.
    occupied: u64,
    /// Shorter ranges wait for a later collection.
    pub smallest_kept: usize,
}

/// One bin for each size below 64 bytes, then four for each power of two.
#[inline]
fn bin_of(bytes: usize) -> usize {
    let granules = bytes / 8;
    let shift = (granules | 4).ilog2() as usize - 2;
    (shift * 4 + (granules >> shift)) % 64
}

impl Holes {
    pub fn new(smallest_kept: usize) -> Self {
        Self { bins: [0; 64], occupied: 0, smallest_kept }
    }

    pub fn clear(&mut self) {
        self.occupied = 0;
    }

    /// # Safety
    /// `range` is free memory of an open block, and is in no bin.
    #[inline]
    pub unsafe fn add(&mut self, range: Range<usize>) {
        let bytes = range.end - range.start;
        if bytes >= self.smallest_kept {
            let bin = bin_of(bytes);
            let next = if self.occupied >> bin & 1 == 0 { 0 } else { self.bins[bin] };
            // SAFETY: the range is free, and at least `SMALLEST_HOLE` long.
            unsafe { (range.start as *mut Hole).write(Hole { zero: 0, next, end: range.end }) };
            self.bins[bin] = range.start;
            self.occupied |= 1 << bin;
        } else if bytes != 0 {
            // SAFETY: the range is free, and at least a word long.
            unsafe { (range.start as *mut usize).write(0) };
        }
    }

    /// Removes a hole of at least `bytes`.
    #[inline]
    pub fn take(&mut self, bytes: usize) -> Option<Range<usize>> {
        // SAFETY: an occupied bin starts with a hole.
        let first = |bin: usize| unsafe { &*(self.bins[bin] as *const Hole) };
        // Only some holes of the request's own bin fit it; all those of later bins do.
        let own = bin_of(bytes);
        let own_fits = self.occupied >> own & 1 != 0 && first(own).end - self.bins[own] >= bytes;
        let candidates = self.occupied & u64::MAX << own << u32::from(!own_fits);
        let bin = (candidates != 0).then(|| candidates.trailing_zeros() as usize)?;
        let &Hole { next, end, .. } = first(bin);
        if next == 0 {
            self.occupied &= !(1 << bin);
        }
        Some(core::mem::replace(&mut self.bins[bin], next)..end)
    }
}
