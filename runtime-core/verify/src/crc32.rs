//! CRC-32, as zlib computes it.

/// The CRC-32 of zlib and Ethernet.
#[cfg(not(all(target_arch = "aarch64", feature = "crc-instructions")))]
pub fn crc32(bytes: &[u8]) -> u32 {
    static CRC: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC);
    CRC.checksum(bytes)
}

/// The CRC-32 of zlib and Ethernet.
#[cfg(all(target_arch = "aarch64", feature = "crc-instructions"))]
pub fn crc32(bytes: &[u8]) -> u32 {
    use core::arch::aarch64::{__crc32b, __crc32d};

    /// A turn of the main loop takes 512 bytes in 98 instructions.
    #[target_feature(enable = "crc")]
    fn compute(head: &[u8], blocks: &[[u64; 64]], tail: &[u8]) -> u32 {
        let mut crc = head.iter().fold(!0, |crc, &byte| __crc32b(crc, byte));
        for block in blocks {
            macro_rules! add {
                ($($eighth:literal)*) => {$(
                    for &word in &block[8 * $eighth..][..8] {
                        crc = __crc32d(crc, word);
                    }
                )*};
            }
            add!(0 1 2 3 4 5 6 7);
        }
        !tail.iter().fold(crc, |crc, &byte| __crc32b(crc, byte))
    }
    // SAFETY: any bytes are valid words, and the crate's feature says that the processor has the instructions.
    unsafe {
        let (head, blocks, tail) = bytes.align_to();
        compute(head, blocks, tail)
    }
}
