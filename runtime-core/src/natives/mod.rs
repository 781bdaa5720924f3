//! The functions that `cilica_interface::natives` declares, one file a topic.
//!
//! A native trusts the overlay to pass what its declaration says.

use crate::state::Thread;
use crate::support::{Arguments, Outcome};
use cilica_interface::natives::SIGNATURES;

#[derive(Clone, Copy)]
pub(crate) struct Native {
    name: &'static str,
    pub call: unsafe fn(&Thread, Arguments<'_>) -> Outcome<u64>,
    /// A leaf's `extern "C"` function, which compiled code calls directly.
    pub leaf: Option<LeafAddress>,
}

#[derive(Clone, Copy)]
pub(crate) struct LeafAddress(pub *const ());

// SAFETY: it points at a function.
unsafe impl Sync for LeafAddress {}

/// Binds declarations to a file's functions, as its `NATIVES`. A wrong type or number of parameters does not compile.
///
/// `Name => function(a, b)` binds `fn function(&Thread, A, B) -> Outcome<R>`, whose types must
/// [represent](crate::support::Represents) the declared ones. `[a]` is a parameter with a length, which becomes a slice.
/// `Name => leaf function(a, b)` binds an `extern "C" fn(A, B) -> R` that neither throws, allocates nor blocks, and
/// whose result has at least 32 bits.
macro_rules! natives {
    ($($name:ident => $($word:ident)+ ($($parameter:tt),*),)*) => {
        pub(super) const NATIVES: &[(usize, $crate::natives::Native)] = {
            use cilica_interface::{Declared, Function, natives};
            use $crate::support::as_declared;
            &[$((natives::$name::INDEX, $crate::natives::Native {
                name: stringify!($name),
                call: |_thread, _arguments| {
                    type This = natives::$name;
                    let ($(natives!(@name $parameter),)*) = This::PARAMETERS;
                    let mut _indices = 0..;
                    #[allow(unused_unsafe)]
                    // SAFETY: the overlay was compiled from the same declaration, and keeps each native's contract.
                    let result = unsafe {
                        let mut _next = || _arguments.get(_indices.next().unwrap_or(0));
                        natives!(@call _thread $($word)+ ($(natives!(@take _next $parameter)),*))
                    };
                    let declared = Declared::<<This as Function>::Result>::NEW;
                    result.map(|value| $crate::support::ToBits::to_bits(as_declared::<This, _, _>(declared, value)))
                },
                leaf: natives!(@leaf $($word)+ ($($parameter),*)),
            })),*]
        };
    };
    (@name [$parameter:ident]) => { $parameter };
    (@name $parameter:ident) => { $parameter };
    (@take $next:ident [$parameter:ident]) => {
        as_declared::<This, _, _>($parameter, $crate::natives::parameters::span($next() as *mut _, $next() as u32))
    };
    (@take $next:ident $parameter:ident) => { as_declared::<This, _, _>($parameter, $crate::support::FromBits::from_bits($next())) };
    (@call $thread:ident leaf $function:ident ($($argument:expr),*)) => { Ok($function($($argument),*)) };
    (@call $thread:ident $function:ident ($($argument:expr),*)) => { $function($thread $(, $argument)*) };
    (@leaf leaf $function:ident ($($parameter:ident),*)) => {{
        let function: unsafe extern "C" fn($(natives!(@any $parameter)),*) -> _ = $function;
        Some($crate::natives::LeafAddress(function as *const ()))
    }};
    (@leaf $function:ident $parameters:tt) => { None };
    (@any $parameter:ident) => { _ };
}

mod collector;
mod dynamic_code;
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

const TOPICS: &[&[(usize, Native)]] = &[
    host::NATIVES,
    types::NATIVES,
    memory::NATIVES,
    collector::NATIVES,
    metadata::NATIVES,
    members::NATIVES,
    math::NATIVES,
    stack::NATIVES,
    threads::NATIVES,
    dynamic_code::NATIVES,
];

/// In the order of their declarations.
static ALL: [Native; SIGNATURES.len()] = {
    let (mut all, mut is_bound, mut topics) = ([TOPICS[0][0].1; _], [false; SIGNATURES.len()], TOPICS);
    while let [topic, other_topics @ ..] = topics {
        let mut rows = *topic;
        while let [(index, native), other_rows @ ..] = rows {
            assert!(!is_bound[*index], "a native has two rows");
            assert!(SIGNATURES[*index].fits_registers(native.leaf.is_some()), "a native's types do not fit its kind");
            (all[*index], is_bound[*index]) = (*native, true);
            rows = other_rows;
        }
        topics = other_topics;
    }
    let mut index = 0;
    while index < SIGNATURES.len() {
        // A message in a constant can hold only the name: this native is declared, and has no row.
        assert!(is_bound[index], "{}", SIGNATURES[index].name);
        index += 1;
    }
    all
};

pub(crate) fn find_native(name: &str) -> Option<&'static Native> {
    ALL.iter().find(|native| native.name == name)
}
