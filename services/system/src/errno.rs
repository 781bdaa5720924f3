//! Linux's error numbers, which the class library turns into its exceptions.

use alloc::collections::TryReserveError;

/// An error number of Linux.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(pub u8);

pub type Result<T> = core::result::Result<T, Errno>;

impl Errno {
    pub const NOT_PERMITTED: Self = Self(1);
    pub const NOT_FOUND: Self = Self(2);
    pub const INTERRUPTED: Self = Self(4);
    pub const IO: Self = Self(5);
    pub const BAD_DESCRIPTOR: Self = Self(9);
    pub const WOULD_BLOCK: Self = Self(11);
    pub const NO_MEMORY: Self = Self(12);
    pub const ACCESS_DENIED: Self = Self(13);
    pub const BUSY: Self = Self(16);
    pub const EXISTS: Self = Self(17);
    pub const CROSSES_DEVICES: Self = Self(18);
    pub const NOT_A_DIRECTORY: Self = Self(20);
    pub const IS_A_DIRECTORY: Self = Self(21);
    pub const INVALID: Self = Self(22);
    pub const TOO_MANY_OPEN: Self = Self(24);
    pub const FILE_TOO_LARGE: Self = Self(27);
    pub const NO_SPACE: Self = Self(28);
    pub const READ_ONLY: Self = Self(30);
    pub const DEADLOCK: Self = Self(35);
    pub const NAME_TOO_LONG: Self = Self(36);
    pub const NOT_EMPTY: Self = Self(39);
    pub const TOO_MANY_LINKS: Self = Self(40);
    pub const BAD_MESSAGE: Self = Self(74);
    pub const NOT_SUPPORTED: Self = Self(95);
    pub const DAMAGED: Self = Self(117);
    pub const NO_KEY: Self = Self(126);
}

impl From<TryReserveError> for Errno {
    fn from(_: TryReserveError) -> Self {
        Self::NO_MEMORY
    }
}

/// What a service's host function gives: the overlay sees a number, or an error number negated.
pub trait Reply {
    fn into_word(self) -> i64;
}

impl Reply for () {
    fn into_word(self) -> i64 {
        0
    }
}

impl<T: Reply> Reply for Result<T> {
    fn into_word(self) -> i64 {
        self.map_or_else(|Errno(number)| -i64::from(number), T::into_word)
    }
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Reply for $type {
            fn into_word(self) -> i64 {
                self as i64
            }
        }
    )*};
}

numbers!(bool, i32, u32, u64, usize);
