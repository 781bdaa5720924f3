//! What every part of the runtime shares: the host interface, fallible memory, options, counters and the layouts
//! that generated code depends on.

#![no_std]

#[cfg(any(test, feature = "std"))]
extern crate std;

mod arena;
mod budget;
mod commands;
mod counters;
#[cfg(feature = "std")]
mod counting_allocator;
mod entity;
mod growing;
#[cfg(any(test, feature = "std"))]
mod host_pages;
#[cfg(any(test, feature = "std"))]
mod host_threads;
pub mod layout;
mod lock;
mod map;
mod once;
mod options;
mod permanent;
mod platform;
mod sort;
mod spare_pages;
mod threads;
mod vec;

pub use arena::Arena;
pub use budget::{ArenaKind, Budget, Cause, Refusal, Usage};
pub use commands::{
    AtLimit, CommandError, Compilation, CompileCommands, CrashReport, Directive, MemStat, MemStatRow, MemStatTable,
    Outcome,
};
pub use counters::{Counter, Counters};
#[cfg(feature = "std")]
pub use counting_allocator::CountingAllocator;
pub use entity::{Entity, Table};
pub use growing::{Chain, SegmentedArray};
#[cfg(any(test, feature = "std"))]
pub use host_pages::HostPages;
#[cfg(any(test, feature = "std"))]
pub use host_threads::HostThreads;
pub use lock::{Lock, relax};
pub use map::{Map, hash_bytes, hash_of, mix};
pub use once::OnceRef;
pub use options::{CachePolicy, JmpLowering, MethodFilter, Mode, OptionError, Options, Text, parse_size};
pub use permanent::{Interner, Permanent};
pub use platform::{CodeMemory, INITIAL_STACK, PAGE_SIZE, Pages, Platform, Stream};
pub use sort::sort_short_by_key;
pub use spare_pages::ONE_PAGE;
pub use threads::{Priority, ThreadId, Threads};
pub use vec::Vec;

/// Part of the fingerprint of precompiled code.
pub const SOURCE_DIGEST: &str = env!("SOURCE_DIGEST");

/// The host, or a budget, refused an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfMemory;

impl core::fmt::Display for OutOfMemory {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str("out of memory")
    }
}

impl core::error::Error for OutOfMemory {}

pub type Fallible<T> = Result<T, OutOfMemory>;
