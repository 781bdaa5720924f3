//! The one function that writes machine code.
//!
//! Instruction fetch does not see the data cache. New code is therefore cleaned from it by the address that was
//! written, then dropped from every instruction cache by the address that will run. Each step is complete on all cores
//! before the next begins. Only the last step is local: another core that might already have fetched from these
//! addresses must take an exception first. QEMU forgives any mistake here, so a test holds the order.
//!
//! A `DSB` waits only for its own core's operations, and the caller may move to another core at any step. That is sound
//! because the core that it leaves runs a `DSB ISH` in `threads::switch`, and the next one resumes it from an exception.

pub trait Core {
    /// `CTR_EL0`, which gives the sizes of cache lines.
    fn cache_type(&self) -> usize;
    fn store(&mut self, address: usize, word: u32);
    fn clean_data_line(&mut self, address: usize);
    fn invalidate_instruction_line(&mut self, address: usize);
    fn data_barrier(&mut self);
    fn instruction_barrier(&mut self);
}

/// `writable` and `executable` are two mappings of the same memory.
pub fn publish(core: &mut impl Core, writable: usize, executable: usize, words: &[u32]) {
    words.iter().enumerate().for_each(|(index, &word)| core.store(writable + 4 * index, word));
    make_visible(core, writable, executable, size_of_val(words));
}

/// The second half of [`publish`], for code that is in memory already.
pub fn make_visible(core: &mut impl Core, writable: usize, executable: usize, size: usize) {
    let lines = |start: usize, size_field: usize| {
        let line = 4 << (size_field & 0xF);
        (start & !(line - 1)..start + size).step_by(line)
    };
    let cache_type = core.cache_type();

    lines(writable, cache_type >> 16).for_each(|line| core.clean_data_line(line));
    core.data_barrier();
    lines(executable, cache_type).for_each(|line| core.invalidate_instruction_line(line));
    core.data_barrier();
    core.instruction_barrier();
}

#[cfg(test)]
mod tests {
    use super::*;
    use alloc::{format, string::String};

    /// Has data lines of 64 bytes and instruction lines of 32.
    struct Recorder(String);

    impl Core for Recorder {
        fn cache_type(&self) -> usize {
            0x8444_C003
        }
        fn store(&mut self, address: usize, word: u32) {
            self.0 += &format!("str {word} {address:x}; ");
        }
        fn clean_data_line(&mut self, address: usize) {
            self.0 += &format!("dc {address:x}; ");
        }
        fn invalidate_instruction_line(&mut self, address: usize) {
            self.0 += &format!("ic {address:x}; ");
        }
        fn data_barrier(&mut self) {
            self.0 += "dsb; ";
        }
        fn instruction_barrier(&mut self) {
            self.0 += "isb";
        }
    }

    #[test]
    fn both_caches_are_maintained_in_order_across_a_line_boundary() {
        let mut core = Recorder(String::new());
        publish(&mut core, 0x103C, 0x903C, &[1, 2]);
        assert_eq!(core.0, "str 1 103c; str 2 1040; dc 1000; dc 1040; dsb; ic 9020; ic 9040; dsb; isb");
    }
}
