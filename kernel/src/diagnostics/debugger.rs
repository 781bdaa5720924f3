//! Names compiled methods to GDB, through its JIT interface: a list of symbol files, and a function that it breaks on.

use super::symbol_file;
use crate::arch::Lock;
use crate::memory::{self, Block};
use core::fmt::{Display, Write};
use core::ops::Range;
use core::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};

const MAX_TABLE: usize = 16 << 20;
const MEMORY_SHARE: usize = 32;
const LONGEST_NAME: usize = 512;

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

#[repr(C)]
struct Descriptor {
    version: u32,
    action: AtomicU32,
    relevant: AtomicUsize,
    first: AtomicUsize,
}

/// GDB reads the first four words. The symbol file follows.
#[repr(C)]
struct Entry {
    next: usize,
    previous: usize,
    file: usize,
    file_size: usize,
    code: Range<usize>,
}

#[unsafe(export_name = "__jit_debug_descriptor")]
static DESCRIPTOR: Descriptor =
    Descriptor { version: 1, action: AtomicU32::new(0), relevant: AtomicUsize::new(0), first: AtomicUsize::new(0) };

#[unsafe(export_name = "__jit_debug_register_code")]
#[inline(never)]
extern "C" fn breakpoint() {
    core::hint::black_box(&DESCRIPTOR);
}

fn announce(action: u32, entry: usize) {
    DESCRIPTOR.action.store(action, Relaxed);
    DESCRIPTOR.relevant.store(entry, Relaxed);
    breakpoint();
}

struct Table {
    block: Block,
    used: usize,
}

static IS_ON: AtomicBool = AtomicBool::new(false);
static TABLE: Lock<Option<Table>> = Lock::new(None);

pub fn start() -> Option<()> {
    let block = Block::new(MAX_TABLE.min(memory::free_bytes() / MEMORY_SHARE))?;
    TABLE.with(|table| *table = Some(Table { block, used: 0 }));
    IS_ON.store(true, Relaxed);
    Some(())
}

pub fn finish() {
    IS_ON.store(false, Relaxed);
    DESCRIPTOR.first.store(0, Relaxed);
    drop(TABLE.with(Option::take));
}

/// Once the table is full, code has no name.
pub fn name(code: Range<usize>, method: &dyn Display) {
    if IS_ON.load(Relaxed) {
        let mut name = heapless::String::<LONGEST_NAME>::new();
        // A name that does not fit is cut short.
        _ = write!(name, "{method}");
        TABLE.with(|table| table.as_mut().and_then(|table| table.add(code, &name)));
    }
}

impl Table {
    fn add(&mut self, code: Range<usize>, name: &str) -> Option<()> {
        self.withdraw(&code);
        let file_size = symbol_file::size(name);
        let place = self.block.bytes_mut().get_mut(self.used..self.used + size_of::<Entry>() + file_size)?;
        self.used += place.len().next_multiple_of(align_of::<Entry>());
        let (entry, file) = place.split_at_mut(size_of::<Entry>());
        symbol_file::write(file, name, code.clone());

        let (entry, next) = (entry.as_mut_ptr().cast::<Entry>(), DESCRIPTOR.first.load(Relaxed));
        // SAFETY: the place is aligned and unused, and the list holds only entries of this table.
        unsafe {
            entry.write(Entry { next, previous: 0, file: file.as_ptr() as usize, file_size, code });
            (next as *mut Entry).as_mut().into_iter().for_each(|next| next.previous = entry as usize);
        }
        DESCRIPTOR.first.store(entry as usize, Relaxed);
        announce(REGISTER, entry as usize);
        Some(())
    }

    /// Takes back the names of freed code that lay at these addresses.
    fn withdraw(&mut self, code: &Range<usize>) {
        let mut at = DESCRIPTOR.first.load(Relaxed);
        // SAFETY: the list holds only entries of this table.
        unsafe {
            while let Some(entry) = (at as *const Entry).as_ref() {
                if entry.code.start < code.end && code.start < entry.code.end {
                    (entry.next as *mut Entry).as_mut().into_iter().for_each(|next| next.previous = entry.previous);
                    match (entry.previous as *mut Entry).as_mut() {
                        Some(previous) => previous.next = entry.next,
                        None => DESCRIPTOR.first.store(entry.next, Relaxed),
                    }
                    announce(UNREGISTER, at);
                }
                at = entry.next;
            }
        }
    }
}
