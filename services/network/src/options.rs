//! A socket's options, each of which is a number. The overlay knows them by their order here.

use crate::errors::UNKNOWN_OPTION;
use cilica_system::{Errno, Result};
use core::ops::{Index, RangeInclusive};

const SWITCH: RangeInclusive<i32> = 0..=1;
const ANY: RangeInclusive<i32> = 0..=i32::MAX;

macro_rules! options {
    ($($(#[$note:meta])* $name:ident = $default:expr, $range:expr;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum SocketOption {
            $($(#[$note])* $name,)*
        }

        const OPTIONS: &[(SocketOption, i32, RangeInclusive<i32>)] = &[$((SocketOption::$name, $default, $range),)*];
    };
}

options! {
    NonBlocking = 0, SWITCH;
    /// In milliseconds. Zero is none.
    ReceiveTimeout = 0, ANY;
    SendTimeout = 0, ANY;
    /// Zero until it is set.
    ReceiveBuffer = 0, ANY;
    SendBuffer = 0, ANY;
    Reuse = 0, SWITCH;
    V6Only = 0, SWITCH;
    Broadcast = 0, SWITCH;
    NoDelay = 0, SWITCH;
    Lingers = 0, SWITCH;
    LingerSeconds = 0, 0..=65_535;
    KeepAlive = 0, SWITCH;
    KeepAliveIdleSeconds = 7200, 1..=32_767;
    KeepAliveIntervalSeconds = 75, 1..=32_767;
    KeepAliveProbes = 9, 1..=127;
    HopLimit = 64, 1..=255;
    MulticastHopLimit = 1, 0..=255;
    MulticastLoopback = 1, SWITCH;
    /// An interface's index, or zero.
    MulticastInterface = 0, 0..=2;
    DontFragment = 0, SWITCH;
    /// The overlay's: every datagram keeps the address that it came to.
    PacketInformation = 0, SWITCH;
}

impl SocketOption {
    pub fn from_number(number: usize) -> Result<Self> {
        OPTIONS.get(number).map(|it| it.0).ok_or(UNKNOWN_OPTION)
    }
}

#[derive(Clone, Copy)]
pub struct SocketOptions([i32; OPTIONS.len()]);

impl Default for SocketOptions {
    fn default() -> Self {
        Self(core::array::from_fn(|index| OPTIONS[index].1))
    }
}

impl SocketOptions {
    pub fn set(&mut self, option: SocketOption, value: i32) -> Result<()> {
        let range = &OPTIONS[option as usize].2;
        let value = if *range == SWITCH { i32::from(value != 0) } else { value };
        range.contains(&value).then(|| self.0[option as usize] = value).ok_or(Errno::INVALID)
    }

    pub fn is_on(&self, option: SocketOption) -> bool {
        self[option] != 0
    }

    /// The size that the program asked for, if it did, within `range`.
    pub fn size(&self, option: SocketOption, default: usize, range: RangeInclusive<usize>) -> usize {
        if self.is_on(option) { (self[option] as usize).clamp(*range.start(), *range.end()) } else { default }
    }
}

impl Index<SocketOption> for SocketOptions {
    type Output = i32;

    fn index(&self, option: SocketOption) -> &i32 {
        &self.0[option as usize]
    }
}
