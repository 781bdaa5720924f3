//! All that an embedder sees. The crate's root exports it.
//!
//! A host's own code always runs *blocked* (see [`crate::threads`]), between calls and inside a host function alike, and
//! holds objects only through handles. So it may take any time without holding up a collection.

// The hidden members of the public traits name private types. That is what keeps others from using them.
#![allow(private_interfaces)]

mod arguments;
mod context;
mod exceptions;
mod function;
mod host_functions;
mod lookup;
mod object;
mod plain;
mod plug_in;
mod results;
mod runtime;
mod settings;
mod statistics;

pub(crate) use host_functions::{Import, call_host, has_host_library};

pub use arguments::{Argument, Arguments};
pub use context::{Assembly, Context};
pub use function::Function;
pub use host_functions::{Binder, HostFunction, HostParameter, HostResult};
pub use object::{Kept, Object, Text};
pub use plain::Plain;
pub use plug_in::PlugIn;
pub use results::Returned;
pub use runtime::Runtime;
pub use settings::{Counters, Options};
pub use statistics::{Compilation, CompileStatistics};

use cilica_base::Platform;

/// What the host has added to a runtime.
pub(crate) struct Embedding {
    /// Tells this runtime's handles from those of any other, past or present.
    stamp: u64,
    functions: host_functions::Definitions,
}

impl Embedding {
    /// `address` is one that the runtime owns.
    pub fn new(platform: &dyn Platform, address: usize) -> Self {
        let mut random = [0; 8];
        platform.fill_random(&mut random);
        let stamp = (address as u64).rotate_left(40) ^ platform.monotonic_ns() ^ u64::from_le_bytes(random);
        Self { stamp, functions: Default::default() }
    }
}

/// Whose declaration a Rust type is compared with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Declaration {
    Method,
    /// `[DllImport]`, or what `[LibraryImport]` generates.
    Import,
}
