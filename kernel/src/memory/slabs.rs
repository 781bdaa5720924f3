//! Small blocks, in pages that each hold blocks of one size. Every operation takes constant time, and a page that has
//! emptied is given back.

use core::alloc::Layout;
use core::ptr::{self, NonNull};
use runtime_core::PAGE_SIZE;

/// Each is a multiple of 16, and most fill a page with little left over.
const SIZES: [usize; 14] = [16, 32, 48, 64, 96, 128, 192, 256, 336, 448, 672, 1008, 1344, 2016];
const ALIGNMENT: usize = 16;
const HEADER_SIZE: usize = size_of::<Slab>().next_multiple_of(ALIGNMENT);

/// The start of a page.
struct Slab {
    /// The first free block, which holds the address of the next.
    free: *mut *mut u8,
    used: usize,
    /// Among the pages of this size that have a free block.
    previous: *mut Slab,
    next: *mut Slab,
}

pub struct Slabs {
    with_room: [*mut Slab; SIZES.len()],
}

// SAFETY: the pages are the value's own.
unsafe impl Send for Slabs {}

/// A size that [`Slabs`] serves.
#[derive(Clone, Copy)]
pub struct Class(usize);

impl Class {
    pub fn of(layout: Layout) -> Option<Self> {
        SIZES.iter().position(|&size| size >= layout.size()).filter(|_| layout.align() <= ALIGNMENT).map(Self)
    }
}

impl Default for Slabs {
    fn default() -> Self {
        Self::new()
    }
}

impl Slabs {
    pub const fn new() -> Self {
        Self { with_room: [ptr::null_mut(); _] }
    }

    /// # Safety
    /// `new_page` gives an aligned page that nothing else uses.
    pub unsafe fn allocate(&mut self, class: Class, new_page: impl FnOnce() -> Option<NonNull<u8>>) -> Option<*mut u8> {
        // SAFETY: the lists hold only our pages, and a page's free blocks are ours to link.
        unsafe {
            if self.with_room[class.0].is_null() {
                let (page, mut free) = (new_page()?.as_ptr(), ptr::null_mut::<*mut u8>());
                for offset in (HEADER_SIZE..=PAGE_SIZE - SIZES[class.0]).step_by(SIZES[class.0]) {
                    page.add(offset).cast::<*mut u8>().write(free.cast());
                    free = page.add(offset).cast();
                }
                page.cast::<Slab>().write(Slab { free, used: 0, previous: ptr::null_mut(), next: ptr::null_mut() });
                self.with_room[class.0] = page.cast();
            }
            let slab = self.with_room[class.0];
            let block = (*slab).free;
            (*slab).free = block.read().cast();
            (*slab).used += 1;
            if (*slab).free.is_null() {
                self.unlink(class, slab);
            }
            Some(block.cast())
        }
    }

    /// Gives the block's page, if that is no longer needed.
    ///
    /// # Safety
    /// The block came from [`Slabs::allocate`] with this class, and is not used again.
    pub unsafe fn release(&mut self, class: Class, block: *mut u8) -> Option<*mut u8> {
        let slab = block.map_addr(|address| address & !(PAGE_SIZE - 1)).cast::<Slab>();
        // SAFETY: the block's page starts with its header, and the lists hold only our pages.
        unsafe {
            if (*slab).free.is_null() {
                let next = core::mem::replace(&mut self.with_room[class.0], slab);
                ((*slab).previous, (*slab).next) = (ptr::null_mut(), next);
                next.as_mut().into_iter().for_each(|next| next.previous = slab);
            }
            block.cast::<*mut u8>().write((*slab).free.cast());
            (*slab).free = block.cast();
            (*slab).used -= 1;
            // The last page stays, or one block that comes and goes would take a page each time.
            let is_spare = (*slab).used == 0 && !((*slab).previous.is_null() && (*slab).next.is_null());
            is_spare.then(|| {
                self.unlink(class, slab);
                slab.cast()
            })
        }
    }

    /// Gives an empty page that was kept, if there is one.
    pub fn take_empty(&mut self) -> Option<*mut u8> {
        (0..SIZES.len()).find_map(|class| {
            // SAFETY: the lists hold only our pages.
            unsafe {
                let listed = core::iter::successors(self.with_room[class].as_mut(), |slab| slab.next.as_mut());
                let slab = listed.filter(|slab| slab.used == 0).map(ptr::from_mut).next()?;
                self.unlink(Class(class), slab);
                Some(slab.cast())
            }
        })
    }

    /// # Safety
    /// The page is in the class's list.
    unsafe fn unlink(&mut self, class: Class, slab: *mut Slab) {
        // SAFETY: it and its neighbours are our pages.
        unsafe {
            let Slab { previous, next, .. } = *slab;
            *previous.as_mut().map_or(&mut self.with_room[class.0], |previous| &mut previous.next) = next;
            next.as_mut().into_iter().for_each(|next| next.previous = previous);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use alloc::alloc::{alloc, dealloc};
    use alloc::vec::Vec;
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 32, ..ProptestConfig::default() })]

        #[test]
        fn blocks_never_overlap_and_every_page_returns(steps in vec((1..=2016_usize, any::<u16>()), 0..600)) {
            let page = Layout::from_size_align(PAGE_SIZE, PAGE_SIZE).unwrap();
            let class = |size| Class::of(Layout::from_size_align(size, 8).unwrap()).unwrap();
            let (mut slabs, mut live, mut pages, mut freed) = (Slabs::new(), Vec::new(), 0, Vec::new());
            // SAFETY: each page is fresh, and each block is released once, with its class.
            unsafe {
                let mut release = |slabs: &mut Slabs, (block, size, mark): (*mut u8, usize, u8)| {
                    assert!(core::slice::from_raw_parts(block, size).iter().all(|&byte| byte == mark));
                    freed.extend(slabs.release(class(size), block));
                };
                for (size, choice) in steps {
                    let block = slabs.allocate(class(size), || { pages += 1; NonNull::new(alloc(page)) }).unwrap();
                    block.write_bytes(choice as u8, size);
                    live.push((block, size, choice as u8));
                    if choice % 3 == 0 {
                        release(&mut slabs, live.swap_remove(usize::from(choice) % live.len()));
                    }
                }
                live.into_iter().for_each(|block| release(&mut slabs, block));
                freed.extend(core::iter::from_fn(|| slabs.take_empty()));
                prop_assert_eq!(freed.len(), pages);
                freed.into_iter().for_each(|block| dealloc(block, page));
            }
        }
    }
}
