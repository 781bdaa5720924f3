//! The Rust side of the overlay's `Cilica.Native`, one file a topic.
//!
//! A native takes at most eight scalars and returns one, and only a leaf's may be floats.
//! It trusts the overlay to pass what its declaration says.

use crate::state::Thread;
use crate::support::{Arguments, Outcome};

pub(crate) struct Native {
    name: &'static str,
    parameters: usize,
    pub call: unsafe fn(&Thread, Arguments<'_>) -> Outcome<u64>,
    /// A leaf's `extern "C"` function, which compiled code calls directly.
    pub leaf: Option<LeafAddress>,
}

#[derive(Clone, Copy)]
pub(crate) struct LeafAddress(pub *const ());

// SAFETY: it points at a function.
unsafe impl Sync for LeafAddress {}

/// Declares a file's `NATIVES`.
///
/// `"Name" => function(a, b)` binds `fn function(&Thread, A, B) -> Outcome<R>`, with the types of
/// [`crate::support::FromBits`] and [`parameters`]. `[start, length]` is two arguments that make one slice.
/// `"Name" => leaf function(a, b)` binds an `extern "C" fn(A, B) -> R` that neither throws, allocates nor blocks, and
/// whose result has at least 32 bits.
macro_rules! natives {
    ($($name:literal => $($word:ident)+ ($($parameter:tt),*),)*) => {
        pub(super) static NATIVES: &[$crate::natives::Native] = &[$($crate::natives::Native {
            name: $name,
            parameters: 0 $(+ natives!(@count $parameter))*,
            call: |_thread, _arguments| {
                let mut _indices = 0..;
                #[allow(unused_unsafe)]
                // SAFETY: the native is bound only to a declaration with this many parameters, whose types are these,
                // and the overlay keeps each native's contract.
                let result = unsafe {
                    let mut _next = || _arguments.get(_indices.next().unwrap_or(0));
                    natives!(@call _thread $($word)+ ($(natives!(@take _next $parameter)),*))
                };
                result.map($crate::support::ToBits::to_bits)
            },
            leaf: natives!(@leaf $($word)+),
        }),*];
    };
    (@count [$start:ident, $length:ident]) => { 2 };
    (@count $parameter:ident) => { 1 };
    (@take $next:ident [$start:ident, $length:ident]) => {
        $crate::natives::parameters::span($next() as *mut _, $next() as u32)
    };
    (@take $next:ident $parameter:ident) => { $crate::support::FromBits::from_bits($next()) };
    (@call $thread:ident leaf $function:ident ($($argument:expr),*)) => { Ok($function($($argument),*)) };
    (@call $thread:ident $function:ident ($($argument:expr),*)) => { $function($thread $(, $argument)*) };
    (@leaf leaf $function:ident) => { Some($crate::natives::LeafAddress($function as *const ())) };
    (@leaf $function:ident) => { None };
}

mod facts;
mod host;
mod math;
mod members;
mod memory;
mod metadata;
mod parameters;
mod stack;
mod threads;
mod types;

static TOPICS: &[&[Native]] = &[
    host::NATIVES,
    types::NATIVES,
    memory::NATIVES,
    metadata::NATIVES,
    members::NATIVES,
    math::NATIVES,
    stack::NATIVES,
    threads::NATIVES,
];

pub(crate) fn find_native(name: &str, parameters: usize) -> Option<&'static Native> {
    TOPICS.iter().copied().flatten().find(|native| native.parameters == parameters && native.name == name)
}
