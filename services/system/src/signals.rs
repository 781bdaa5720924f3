//! Signals, from the host to the thread with which the overlay listens.

use crate::Waiters;

/// A signal's number on Linux.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal(pub u8);

impl Signal {
    /// Ctrl-C.
    pub const INTERRUPT: Self = Self(2);
    pub const TERMINATE: Self = Self(15);

    /// What a shell reports for a program that this signal has ended.
    pub const fn exit_status(self) -> i32 {
        128 + self.0 as i32
    }

    fn bit(self) -> u128 {
        1_u128.checked_shl(self.0.into()).unwrap_or(0)
    }
}

#[derive(Default)]
pub(crate) struct Signals {
    handled: u128,
    pending: u128,
    pub waiters: Waiters,
}

impl Signals {
    pub fn set_handled(&mut self, signal: Signal, is_handled: bool) {
        self.handled = if is_handled { self.handled | signal.bit() } else { self.handled & !signal.bit() };
    }

    /// Whether the program listens for it.
    pub fn raise(&mut self, signal: Signal) -> bool {
        self.pending |= self.handled & signal.bit();
        self.handled & signal.bit() != 0
    }

    pub fn take(&mut self) -> Option<Signal> {
        let first = (self.pending != 0).then(|| Signal(self.pending.trailing_zeros() as u8))?;
        self.pending &= !first.bit();
        Some(first)
    }
}
