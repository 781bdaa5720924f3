//! zlib's streams. A window's number of bits is negative for raw Deflate, and has 16 added for GZip.

use crate::{Coder, Progress};
use cilica_system::{Errno, Result, System};
use zlib_rs::{Deflate, DeflateConfig, DeflateFlush, Inflate, InflateError, InflateFlush, Status, Strategy};

/// What zlib's own functions return. The overlay gives its errors from error numbers.
const OK: i32 = 0;
const STREAM_END: i32 = 1;
const NEEDS_DICTIONARY: i32 = 2;

/// More than either stream takes. The crate panics if it cannot have that.
const COMPRESSOR_SIZE: usize = 640 << 10;
const DECOMPRESSOR_SIZE: usize = 64 << 10;

fn require_block(system: &System, size: usize) -> Result<()> {
    system.require_memory(size)?;
    Ok(alloc::vec::Vec::<u8>::new().try_reserve_exact(size)?)
}

pub fn compressor(system: &System, level: i32, window_bits: i32, mem_level: i32, strategy: i32) -> Result<Deflate> {
    let is_valid = matches!((level, window_bits, mem_level), (-1..=9, -15..=-9 | 8..=15 | 25..=31, 1..=9));
    let strategy = Strategy::try_from(strategy).ok().filter(|_| is_valid).ok_or(Errno::INVALID)?;
    require_block(system, COMPRESSOR_SIZE)?;
    Ok(Deflate::new_with_config(DeflateConfig { level, window_bits, mem_level, strategy, ..DeflateConfig::default() }))
}

pub fn decompressor(system: &System, window_bits: i32) -> Result<Inflate> {
    if !matches!(window_bits, -15..=-8 | 8..=15 | 24..=31) {
        return Err(Errno::INVALID);
    }
    require_block(system, DECOMPRESSOR_SIZE)?;
    Ok(Inflate::new(window_bits > 0, window_bits.unsigned_abs() as u8))
}

fn code(status: Status) -> Result<i32> {
    match status {
        Status::Ok => Ok(OK),
        Status::StreamEnd => Ok(STREAM_END),
        Status::BufError => Err(Errno::WOULD_BLOCK),
    }
}

impl Coder for Deflate {
    fn run(&mut self, flush: i32, input: &[u8], output: &mut [u8], progress: &mut Progress) -> Result<i32> {
        let (flush, read, written) =
            (DeflateFlush::try_from(flush).or(Err(Errno::INVALID))?, self.total_in(), self.total_out());
        let result = self.compress(input, output, flush);
        *progress = Progress { read: (self.total_in() - read) as u32, written: (self.total_out() - written) as u32 };
        code(result.or(Err(Errno::INVALID))?)
    }
}

impl Coder for Inflate {
    fn run(&mut self, flush: i32, input: &[u8], output: &mut [u8], progress: &mut Progress) -> Result<i32> {
        let (flush, read, written) =
            (InflateFlush::try_from(flush).or(Err(Errno::INVALID))?, self.total_in(), self.total_out());
        let result = self.decompress(input, output, flush);
        *progress = Progress { read: (self.total_in() - read) as u32, written: (self.total_out() - written) as u32 };
        match result {
            Ok(status) => code(status),
            Err(InflateError::NeedDict { .. }) => Ok(NEEDS_DICTIONARY),
            Err(InflateError::DataError) => Err(Errno::BAD_MESSAGE),
            Err(InflateError::MemError) => Err(Errno::NO_MEMORY),
            Err(_) => Err(Errno::INVALID),
        }
    }
}
