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

/// The coefficients start with the constant.
#[inline(always)]
pub fn polynomial<const N: usize>(x: f64, coefficients: &'static [f64; N]) -> f64 {
    // Loading a constant takes one instruction at most, and building it five.
    let coefficients = core::hint::black_box(coefficients);
    coefficients[..N - 1].iter().rfold(coefficients[N - 1], |sum, &coefficient| fma(sum, x, coefficient))
}

/// The integer nearest to `a * b`, which is below 2³¹ in size: as a double, and in the low bits of a word.
#[inline(always)]
pub fn nearest_to_product(a: f64, b: f64) -> (f64, u64) {
    const SHIFT: f64 = (3_u64 << 51) as f64;
    let shifted = fma(a, b, SHIFT);
    (shifted - SHIFT, shifted.to_bits())
}

/// Fills a table at compile time.
macro_rules! table {
    ($index:ident => $value:expr) => {{
        let mut table = [{ let $index = 0_usize; $value }; _];
        let mut $index = 1;
        while $index < table.len() {
            table[$index] = $value;
            $index += 1;
        }
        table
    }};
}

pub(super) use table;
