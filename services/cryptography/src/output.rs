//! Results go into the program's own buffers.

use cilica_system::{Errno, Result};

/// Copies `bytes` to the start of `buffer`, and gives their number.
pub fn put(bytes: &[u8], buffer: &mut [u8]) -> Result<usize> {
    buffer.get_mut(..bytes.len()).ok_or(Errno::NO_SPACE)?.copy_from_slice(bytes);
    Ok(bytes.len())
}
