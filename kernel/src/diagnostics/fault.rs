//! Says in words why the processor took an exception.

use core::fmt;

const INSTRUCTION_ABORT: u64 = 0x21;
const DATA_ABORT: u64 = 0x25;
const SYSTEM_ERROR: u64 = 0x2F;
const WRITE: u64 = 1 << 6;

#[derive(Clone, Copy)]
pub struct Cause {
    /// `ESR_EL1`.
    pub syndrome: u64,
    /// `FAR_EL1`.
    pub address: usize,
}

impl Cause {
    pub fn class(self) -> u64 {
        self.syndrome >> 26 & 0x3F
    }

    /// Tells whether the exception may have nothing to do with the code that it interrupted.
    pub fn is_asynchronous(self) -> bool {
        self.class() == SYSTEM_ERROR
    }

    /// The data address that could not be accessed, if that is the cause.
    pub fn accessed(self) -> Option<usize> {
        (self.class() == DATA_ABORT).then_some(self.address)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let action = match self.class() {
            INSTRUCTION_ABORT => "execution of",
            DATA_ABORT if self.syndrome & WRITE != 0 => "write to",
            DATA_ABORT => "read of",
            class => {
                let name = match class {
                    0x00 => "undefined instruction",
                    0x22 => "misaligned program counter",
                    0x3C => "breakpoint instruction",
                    SYSTEM_ERROR => "system error from the bus",
                    _ => "unexpected exception",
                };
                return write!(f, "{name} (ESR {:#x})", self.syndrome);
            }
        };
        let object = match self.syndrome & 0x3F {
            0x00..=0x07 => "unmapped memory",
            0x0C..=0x0F if self.class() == INSTRUCTION_ABORT => "non-executable memory",
            0x0C..=0x0F => "read-only memory",
            0x21 => "misaligned memory",
            _ => "memory that did not answer",
        };
        write!(f, "{action} {object} at {:#x} (ESR {:#x})", self.address, self.syndrome)
    }
}
