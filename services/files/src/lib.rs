//! `System.IO` for a Cilica runtime: the program's content files, files in RAM, and a disk.
//!
//! ```no_run
//! use cilica_files::fat::{BlockDevice, FatVolume};
//! use cilica_files::Files;
//! use cilica_system::System;
//! use runtime_core::{Error, Options, Platform, Runtime};
//!
//! fn run(platform: &dyn Platform, image: &[u8], card: impl BlockDevice) -> Result<i32, Error> {
//!     let mut volume = FatVolume::mount(card, platform).map_err(Error::new)?;
//!     let system = System::new(platform);
//!     let files = Files::new(&system, image).with_disk(&mut volume);
//!     let status = Runtime::scope(platform, Options::default(), image, |runtime| {
//!         system.add_to(runtime)?;
//!         files.add_to(runtime)?;
//!         Ok(runtime.run_main(&[]))
//!     });
//!     files.close();
//!     status
//! }
//! ```
//!
//! A host brings a [`fat::BlockDevice`], or a whole [`FileSystem`] of its own, or neither. With a disk, it also gives a
//! thread to [`Files::run_write_back`].

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod content;
mod descriptors;
pub mod fat;
mod file_system;
mod memory;
mod operations;
mod service;
mod tree;
mod watch;

pub use file_system::{FileSystem, Kind, Node, Space, Status, Time, Unusable};
pub use service::Files;
