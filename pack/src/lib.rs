//! Builds .NET programs into images for the Cilica runtime, with the stock .NET 10 SDK.
//!
//! ```no_run
//! use cilica_pack::{Install, Toolchain};
//!
//! let image = Toolchain::new(Install::Allowed).pack("hello.cs")?;
//! std::fs::copy(image, "hello.img")?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

#[cfg(feature = "aot")]
mod aot;
mod build;
mod cache;
mod check;
mod configuration;
mod devices;
mod error;
mod files;
mod image;
mod iot;
mod library;
mod names;
mod overlay;
#[cfg_attr(not(feature = "aot"), expect(dead_code, reason = "`check` follows no reflection, and reports no gaps"))]
mod reach;
mod template;
mod toolchain;
mod tools;
mod user;

#[cfg(feature = "aot")]
pub use aot::Precompile;
pub use build::BuildConfiguration;
pub use cache::cache_dir;
pub use check::Unsupported;
pub use error::Error;
pub use image::is_image;
pub use template::create_project;
pub use toolchain::Toolchain;
pub use tools::Install;
