//! The first service that a host adds to a Cilica runtime: environment variables and signals. The other services are
//! built on it, and share its descriptors, error numbers and locks.
//!
//! ```no_run
//! use cilica_system::System;
//! use runtime_core::{Error, Options, Platform, Runtime};
//!
//! fn run(platform: &dyn Platform, image: &[u8]) -> Result<i32, Error> {
//!     let system = System::new(platform).with_variables(["TZ=Europe/Paris"]);
//!     Runtime::scope(platform, Options::default(), image, |runtime| {
//!         system.add_to(runtime)?;
//!         Ok(runtime.run_main(&[]))
//!     })
//! }
//! ```
//!
//! A service is one program's, and outlives that program's runtime. It needs a global allocator.
//!
//! # How a service waits
//! A runtime ends its program by unparking each thread, and waits for those that are in host functions. So a service
//! that waits for the outside world parks once, and then returns [`Errno::INTERRUPTED`], on which the overlay calls
//! again. A wait that always ends soon, for a lock or a disk, may park many times, and then unparks its own thread, in
//! case it used up that wake-up.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod descriptors;
mod errno;
mod handles;
mod lock;
mod signals;
mod system;

pub use descriptors::DescriptorKind;
pub use errno::{Errno, Reply, Result};
pub use handles::Handles;
pub use lock::{Guard, Mutex, Waiters};
pub use signals::Signal;
pub use system::{Call, Supervision, System, require_memory};

/// Defines a service's library of host functions. Each returns a [`Reply`], and runs as one [`Call`].
#[macro_export]
macro_rules! host_functions {
    ($runtime:expr, $library:literal, $system:expr; $($name:ident($($parameter:ident: $type:ty),* $(,)?) => $body:expr;)*) => {{
        let system: &$crate::System = $system;
        $runtime.define_library($library, move |name, binder| match name {
            $(stringify!($name) => binder.bind(move |$($parameter: $type),*| {
                let _call = system.enter();
                $crate::Reply::into_word($body)
            }),)*
            _ => Ok(()),
        })
    }};
}
