//! Deflate, GZip, ZLib and Brotli for a Cilica runtime, and so zip archives, from `zlib-rs` and `brotli`.
//!
//! The host functions are declared in `pack/overlay/Services/CompressionService.cs`.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod brotli;
mod deflate;

use cilica_system::{Errno, Handles, Result, System, host_functions};
use core::cell::Cell;
use runtime_core::{Error, Runtime};

/// One call takes no more input than this, so that a program can be stopped soon.
const MAX_INPUT: usize = 256 << 10;

runtime_core::plain! {
    /// How many bytes a call read and wrote.
    struct Progress { read: u32, written: u32 }
}

trait Coder: Send {
    /// `operation` and the result are those of the C library that .NET would call.
    fn run(&mut self, operation: i32, input: &[u8], output: &mut [u8], progress: &mut Progress) -> Result<i32>;
}

/// One program's compressors and decompressors.
pub struct Compression<'a> {
    system: &'a System<'a>,
    coders: Handles<'a, alloc::boxed::Box<dyn Coder + 'a>>,
}

impl<'a> Compression<'a> {
    pub fn new(system: &'a System<'a>) -> Self {
        Self { system, coders: Handles::new(system) }
    }

    pub fn add_to<'r>(&'r self, runtime: &mut Runtime<'r>) -> core::result::Result<(), Error> {
        let system = self.system;
        host_functions! { runtime, "cilica.compression", system;
            start_deflate(level: i32, window: i32, memory: i32, strategy: i32) =>
                self.start(deflate::compressor(system, level, window, memory, strategy));
            start_inflate(window: i32) => self.start(deflate::decompressor(system, window));
            start_brotli_encoder(quality: u32, window: u32) => self.start(Ok(brotli::Encoder::new(system, quality, window)));
            start_brotli_decoder() => self.start(brotli::Decoder::new(system));
            run(coder: i64, operation: i32, input: &[u8], output: &mut [u8], progress: &Cell<Progress>) => {
                let mut done = Progress { read: 0, written: 0 };
                let result = self.coders.with(coder, |coder| match input.len() {
                    ..=MAX_INPUT => coder.run(operation, input, output, &mut done),
                    _ => Err(Errno::INVALID),
                });
                progress.set(done);
                result
            };
            finish(coder: i64) => self.coders.remove(coder);
            crc32(start: u32, bytes: &[u8]) => zlib_rs::crc32::crc32(start, bytes);
        }
    }

    fn start(&self, coder: Result<impl Coder + 'a>) -> Result<u64> {
        self.coders.insert(alloc::boxed::Box::new(coder?))
    }
}
