//! What the table-driven functions compute with. Every machine gives the same bits.

/// `a * b + c`, rounded once.
#[inline(always)]
pub fn fma(a: f64, b: f64, c: f64) -> f64 {
    #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
    // SAFETY: the target has NEON. Unlike assembly, the intrinsic lets the compiler fold negations in.
    unsafe {
        use core::arch::aarch64::{vdup_n_f64, vfmad_lane_f64};
        vfmad_lane_f64::<0>(c, a, vdup_n_f64(b))
    }
    #[cfg(not(all(target_arch = "aarch64", target_feature = "neon")))]
    libm::fma(a, b, c)
}

/// Makes the compiler load the numbers in pairs from one address, where it would spend two instructions on each.
#[inline(always)]
pub fn loaded<const N: usize>(numbers: &'static [f64; N]) -> [f64; N] {
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the assembly is empty, so the address is still that of the numbers.
    unsafe {
        let mut address = core::ptr::from_ref(numbers).expose_provenance();
        core::arch::asm!("/* {} */", inout(reg) address, options(pure, nomem, nostack, preserves_flags));
        *core::ptr::with_exposed_provenance(address)
    }
    #[cfg(not(target_arch = "aarch64"))]
    *numbers
}

/// The coefficients start with the constant.
#[inline(always)]
pub fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    coefficients[..N - 1].iter().rfold(coefficients[N - 1], |sum, &coefficient| fma(sum, x, coefficient))
}

/// Adding this to a number below 2³¹ in size leaves the nearest integer in the low bits.
pub const ROUNDER: f64 = (3_u64 << 51) as f64;

/// The integer nearest to `a * b`: as a double, and in the low bits of a word.
#[inline(always)]
pub fn nearest_to_product(a: f64, b: f64, rounder: f64) -> (f64, u64) {
    let shifted = fma(a, b, rounder);
    (shifted - rounder, shifted.to_bits())
}

/// Fills a table at compile time.
macro_rules! table {
    ($index:ident => $value:expr) => {{
        let mut table = [{
            let $index = 0_usize;
            $value
        }; _];
        let mut $index = 1;
        while $index < table.len() {
            table[$index] = $value;
            $index += 1;
        }
        table
    }};
}

pub(super) use table;
