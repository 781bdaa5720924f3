//! The shared deoptimization blob, which has an entry for each place that some function's original-PC slot has.
//!
//! An entry is one `bl` to the runtime, which so learns which one it was. It is added with the first function that needs
//! it, and takes half the bytes of the stub that the function would have had. So the blob is never larger than the stubs.

use super::address::CodeAddress;
use super::install::CodeRegistry;
use crate::compiled::calls::helpers::Request;
use crate::compiled::tiering::compiler::Bailout;
use crate::state::Vm;
use cilica_a64::inst::BL;
use cilica_base::OnceRef;
use core::sync::atomic::AtomicU16;
use core::sync::atomic::Ordering::Relaxed;

/// The words of a line of the code cache.
const WORDS: usize = super::cache::GRANULE / 4;
/// The first word is no entry, so that the word before a return address always belongs to the same code.
const FIRST_ENTRY: usize = 1;
/// No slot lies at x29.
const VACANT: u16 = 0;

struct Line {
    start: usize,
    /// For each word, the offset of its slot from x29.
    slots: [AtomicU16; WORDS],
    /// A bit for each entry that a frame has been patched to.
    used: AtomicU16,
    next: OnceRef<Line>,
}

/// Entries are added under [`crate::compiled::Jit::registry`], before any frame can need them, and are read with no lock.
#[derive(Default)]
pub(crate) struct Blob(OnceRef<Line>);

impl Blob {
    fn lines(&self) -> impl Iterator<Item = &'static Line> + use<> {
        core::iter::successors(self.0.get(), |line| line.next.get())
    }

    fn find(&self, slot: u16) -> Option<(&'static Line, usize)> {
        self.lines()
            .find_map(|line| Some((line, (FIRST_ENTRY..WORDS).find(|&word| line.slots[word].load(Relaxed) == slot)?)))
    }

    /// Adds the entry for a slot, unless there is one.
    pub fn add(&self, vm: &Vm, registry: &mut CodeRegistry, slot: u32) -> Result<(), Bailout> {
        let slot = u16::try_from(slot).expect("a farther slot has a stub");
        if self.find(slot).is_some() {
            return Ok(());
        }
        let (line, word) = self.find(VACANT).map_or_else(|| self.add_line(vm, registry), Ok)?;
        let address = line.start + 4 * word;
        let call = registry.retarget_to_runtime(vm, BL, address, Request::BlobEntry)?;
        // SAFETY: the word is the blob's, and only patched frames come to it.
        unsafe { vm.jit.code_memory().publish(address, &[call]) };
        line.slots[word].store(slot, Relaxed);
        vm.counters.jit_code_bytes.add(size_of_val(&call) as u64);
        Ok(())
    }

    fn add_line(&self, vm: &Vm, registry: &mut CodeRegistry) -> Result<(&'static Line, usize), Bailout> {
        let start = registry.take_space(vm, 4 * WORDS)?;
        let line = Line { start, slots: Default::default(), used: AtomicU16::new(0), next: OnceRef::new() };
        let line = vm.memory.alloc(line).inspect_err(|_| vm.jit.chunks.assign(start, 4 * WORDS, None))?;
        Ok((self.lines().last().map_or(&self.0, |last| &last.next).set(line), FIRST_ENTRY))
    }

    /// The offset of the original-PC slot, if the address is an entry.
    pub fn slot_of(&self, address: usize) -> Option<u32> {
        let slot = self.lines().find_map(|line| line.slots.get(address.wrapping_sub(line.start) / 4))?;
        Some(slot.load(Relaxed).into())
    }

    /// What a frame with this slot is patched to.
    pub fn entry_for(&self, slot: u32, vm: &Vm) -> CodeAddress {
        let (line, word) = self.find(slot as u16).expect("the entry was added with the function");
        if line.used.fetch_or(1 << word, Relaxed) >> word & 1 == 0 {
            vm.counters.deopt_entries_used.increment();
        }
        CodeAddress::new(line.start + 4 * word)
    }
}
