//! `exp`, `ln` and `pow`, by Tang's method: a table takes the argument to within 2⁻⁷ of a point, and Taylor's series the rest.

use super::arithmetic::{ROUNDER, fma, loaded, nearest_to_product, polynomial, table};
use super::wide::{LN_2, Wide};

const INDEX_BITS: u32 = 7;
const ENTRIES: usize = 1 << INDEX_BITS;
const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
const BELOW_INDEX: u32 = FRACTION_BITS - INDEX_BITS;
/// Within this, the result of `exp` and its correction are normal numbers.
const LARGEST_EXPONENT: f64 = 640.0;
const STEP: Wide = LN_2.over(Wide::of(ENTRIES as f64));

/// 2 to the power of each 128th. The lower part is relative to the higher.
static POWERS: [Wide; ENTRIES] = table!(index => {
    let Wide { high, low } = STEP.times(Wide::of(index as f64)).exp();
    Wide { high, low: low / high }
});

/// The bits of the least significand that `ln` reduces to, near the root of 1/2. They put 1 in the middle of an interval.
const LEAST_SIGNIFICAND: u64 = 0.703_125_f64.to_bits() + (1 << (BELOW_INDEX - 1));

/// For each interval, a reciprocal of its middle that is short enough for `significand * it - 1` to be exact.
static RECIPROCALS: [f32; ENTRIES] = table!(index => {
    let middle = f64::from_bits(LEAST_SIGNIFICAND + ((2 * index as u64 + 1) << (BELOW_INDEX - 1)));
    let scale = if middle < 1.0 { ENTRIES } else { 2 * ENTRIES } as f64;
    ((scale / middle + 0.49) as u32 as f64 / scale) as f32
});

static LOGARITHMS: [Wide; ENTRIES] = table!(index => shortened(Wide::of(RECIPROCALS[index] as f64).ln().negated()));

/// With a higher part that is a multiple of 2⁻⁴², so that sums of such parts, times exponents, are exact.
const fn shortened(number: Wide) -> Wide {
    const SHIFT: f64 = (3 << 9) as f64;
    let high = number.high + SHIFT - SHIFT;
    Wide { high, low: number.high - high + number.low }
}

#[inline(always)]
pub fn exp(x: f64) -> Option<f64> {
    exp_of_sum(x, -0.0)
}

#[inline(always)]
fn exp_of_sum(high: f64, low: f64) -> Option<f64> {
    let [largest, per_step, rounder, step, step_low, coefficients @ ..] = loaded(
        &const {
            [
                LARGEST_EXPONENT,
                1.0 / STEP.high,
                ROUNDER,
                STEP.high,
                STEP.low,
                0.5,
                1.0 / 6.0,
                1.0 / 24.0,
                1.0 / 120.0,
                1.0 / 720.0,
            ]
        },
    );
    (high.abs() < largest).then(|| {
        let (steps, bits) = nearest_to_product(high, per_step, rounder);
        let rest = fma(-steps, step_low, fma(-steps, step, high)) + low;
        let power = POWERS[bits as usize % ENTRIES];
        let scale = f64::from_bits(power.high.to_bits().wrapping_add(bits >> INDEX_BITS << FRACTION_BITS));
        let series = polynomial(rest, coefficients);
        fma(scale, fma(rest * rest, series, power.low) + rest, scale)
    })
}

#[inline(always)]
pub fn ln(x: f64) -> Option<f64> {
    wide_ln(x).map(|logarithm| logarithm.high)
}

/// Good to about 66 bits, which `pow` needs.
#[inline(always)]
fn wide_ln(x: f64) -> Option<Wide> {
    const SHORT_LN_2: Wide = shortened(LN_2);
    let [ln_2, ln_2_low, coefficients @ ..] = loaded(
        &const { [SHORT_LN_2.high, SHORT_LN_2.low, 1.0 / 3.0, -0.25, 0.2, -1.0 / 6.0, 1.0 / 7.0, -0.125, 1.0 / 9.0] },
    );
    let is_positive_and_normal = (1..0x7FF).contains(&(x.to_bits() >> FRACTION_BITS));
    is_positive_and_normal.then(|| {
        let offset = x.to_bits().wrapping_sub(LEAST_SIGNIFICAND);
        let (exponent, index) = (offset as i64 >> FRACTION_BITS, (offset >> BELOW_INDEX) as usize % ENTRIES);
        let significand = f64::from_bits(x.to_bits().wrapping_sub((exponent as u64) << FRACTION_BITS));
        let (rest, known) = (fma(significand, RECIPROCALS[index].into(), -1.0), LOGARITHMS[index]);

        let linear = Wide::sum(fma(exponent as f64, ln_2, known.high), rest);
        let high = fma(-0.5 * rest, rest, linear.high);
        let lost = fma(-0.5 * rest, rest, linear.high - high);
        let series = polynomial(rest, coefficients);
        Wide::sum(high, fma(rest * rest * rest, series, fma(exponent as f64, ln_2_low, known.low) + linear.low + lost))
    })
}

#[inline(always)]
pub fn pow(x: f64, y: f64) -> Option<f64> {
    let logarithm = wide_ln(x.abs())?;
    let high = y * logarithm.high;
    let size = exp_of_sum(high, fma(y, logarithm.low, fma(y, logarithm.high, -high)))?;
    if x > 0.0 {
        return Some(size);
    }
    (f64::from(y as i32) == y).then_some(if y as i32 % 2 == 0 { size } else { -size })
}
