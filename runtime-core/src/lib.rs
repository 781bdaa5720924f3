//! A .NET runtime for kernels and firmware: `no_std`, with no global state or allocator, and a JIT on AArch64.
//!
//! This is a whole embedding. `cilica-pack` turns C# into a program image, usually in a build script. The host gives the
//! runtime that image and a [`Platform`], and then each side calls the other.
//!
//! ```
//! # #[cfg(not(feature = "std"))] fn main() {}
//! # #[cfg(feature = "std")]
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use cilica_pack::{Install, Toolchain};
//! use runtime_core::{HostPlatform, Options, Runtime, Text};
//!
//! let folder = tempfile::tempdir()?;
//! let source = folder.path().join("guest.cs");
//! std::fs::write(&source, r#"
//!     public static class Guest
//!     {
//!         [System.Runtime.InteropServices.DllImport("board")]
//!         static extern int ReadSensor(int channel);
//!
//!         public static string Report(string name, int channel) => $"{name}: {1000 / ReadSensor(channel)}";
//!     }
//! "#)?;
//! let image = std::fs::read(Toolchain::new(Install::Allowed).pack_library(source)?)?;
//!
//! let platform = HostPlatform::default();
//! Runtime::scope(&platform, Options::default(), &image, |runtime| {
//!     runtime.define("board", "ReadSensor", |channel: i32| 4 * channel)?;
//!
//!     let context = runtime.attach()?;
//!     let report = context.function::<(&str, i32), Text>("Guest::Report")?;
//!     assert_eq!(report.call(&context, ("fan", 2))?, "fan: 125");
//!
//!     let error = report.call(&context, ("pump", 0)).unwrap_err();
//!     assert_eq!(error.exception_type(), Some("System.DivideByZeroException"));
//!     Ok(())
//! })?;
//! # Ok(())
//! # }
//! ```
//!
//! On a board, implement [`Platform`] and [`Pages`] in place of `HostPlatform`: they are the only `unsafe` that a host
//! writes. Add [`CodeMemory`] for the JIT, and [`Threads`] for threads.
//!
//! | To | Use |
//! |---|---|
//! | Run a program's `Main` | [`Runtime::run_main`] |
//! | Call a method | [`Context::function`], with the types of [`Argument`] and [`Returned`] |
//! | Serve `[DllImport]` and `[LibraryImport]` | [`Runtime::define`], with those of [`HostParameter`] and [`HostResult`] |
//! | Limit the heap, stacks, code and metadata | [`Options`] |
//! | Pause or end a guest | [`Runtime::interrupt`], [`Runtime::on_interrupt`], [`Runtime::terminate`] |
//! | Load a plug-in | [`Context::load`] |
//!
//! This is no sandbox. CIL has pointers, so a guest is trusted like native code.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `interpreter` | The interpreter, which `jit` and `std` bring. Without it the only mode is `aot-only` |
//! | `jit` (default) | The compiler, on AArch64. Without it, or without [`CodeMemory`], methods are interpreted |
//! | `aot` (default) | The use of an image's precompiled code, on AArch64 |
//! | `threads` (default) | The use of the platform's [`Threads`]. Without it a guest cannot start any |
//! | `debugger` | [`Runtime::serve_debugger`]: breakpoints, steps and variables |
//! | `defmt` | Logs of what is loaded and compiled |
//! | `std` | `HostPlatform`, which interprets on the build machine, and `String` as a value |
//!
//! The manual's page on embedding gives the code size of each, and the cost of a call.

#![no_std]

#[cfg(feature = "std")]
extern crate std;

#[macro_use]
mod support;

mod api;
#[cfg_attr(not(compiled_code), path = "compiled/absent.rs")]
mod compiled;
mod debug;
mod exec;
mod gc;
#[cfg(feature = "std")]
mod host;
mod interp;
mod natives;
mod objects;
mod seam;
mod stack;
mod state;
mod threads;

pub use api::{
    Argument, Arguments, Assembly, Binder, Compilation, CompileStatistics, Context, Counters, Function, HostFunction,
    HostParameter, HostResult, Kept, Object, Options, Plain, PlugIn, Returned, Runtime, Text,
};
pub use cilica_base::{
    CodeMemory, INITIAL_STACK, OptionError, PAGE_SIZE, Pages, Platform, Priority, Stream, ThreadId, Threads,
};
pub use debug::DebugLink;
#[cfg(feature = "std")]
pub use host::HostPlatform;
pub use support::{Error, ErrorKind};
pub use threads::Verdict;
