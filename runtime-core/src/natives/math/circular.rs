//! `sin`, `cos` and `atan2`, from tables of nearby points and Taylor's series for the difference.

use super::arithmetic::{ROUNDER, fma, loaded, nearest_to_product, polynomial, table};
use super::wide::{PI, Wide};

const QUARTER_TURN: usize = 32;
const TURN: usize = 4 * QUARTER_TURN;
const STEP: Wide = PI.over(Wide::of((TURN / 2) as f64));
/// Up to this angle, reducing it is wrong by less than 2⁻⁸⁸, which does not show in a result above the least.
const LARGEST_ANGLE: f64 = 65_536.0;
const LEAST_SINE: f64 = 1.0 / (1 << 24) as f64;

const FIRST_QUARTER: [Wide; QUARTER_TURN + 1] = table!(index => STEP.times(Wide::of(index as f64)).sin());

static SINES: [Wide; TURN] = table!(index => {
    let sine = FIRST_QUARTER[QUARTER_TURN - (index % (TURN / 2)).abs_diff(QUARTER_TURN)];
    if index < TURN / 2 { sine } else { sine.negated() }
});

const SLOPES: usize = 64;

static ARCTANGENTS: [Wide; SLOPES + 1] = table!(index => Wide::of(index as f64 / SLOPES as f64).atan());

#[inline(always)]
pub fn sin(x: f64) -> Option<f64> {
    shifted_sin(x, 0)
}

#[inline(always)]
pub fn cos(x: f64) -> Option<f64> {
    shifted_sin(x, QUARTER_TURN)
}

#[inline(always)]
fn shifted_sin(x: f64, shift: usize) -> Option<f64> {
    let [per_step, rounder, step, step_low, largest, least] =
        loaded(&const { [1.0 / STEP.high, ROUNDER, STEP.high, STEP.low, LARGEST_ANGLE, LEAST_SINE] });
    let (steps, bits) = nearest_to_product(x, per_step, rounder);
    let exact = fma(-steps, step, x);
    let rest = fma(-steps, step_low, exact);
    let rest_low = fma(-steps, step_low, exact - rest);
    let [sine, cosine] = [shift, shift + QUARTER_TURN].map(|ahead| SINES[(bits as usize).wrapping_add(ahead) % TURN]);

    let high = fma(cosine.high, rest, sine.high);
    let low = fma(cosine.high, rest, sine.high - high) + fma(cosine.high, rest_low, fma(cosine.low, rest, sine.low));
    let square = rest * rest;
    let [c2, c4, c6, c8, odd @ ..] =
        loaded(&[-0.5, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40_320.0, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0]);
    let (even, odd) = (polynomial(square, [c2, c4, c6, c8]), polynomial(square, odd));
    let result = high + fma(square, fma(sine.high, even, cosine.high * rest * odd), low);
    (x.abs() < largest && result.abs() > least).then_some(result)
}

#[inline(always)]
pub fn atan(x: f64) -> Option<f64> {
    atan2(x, 1.0)
}

#[inline(always)]
pub fn atan2(y: f64, x: f64) -> Option<f64> {
    // No product or quotient of such numbers overflows or loses bits to underflow.
    let is_moderate = |number: f64| (0x300..0x500).contains(&(number.to_bits() >> 52 & 0x7FF));
    (is_moderate(x) && is_moderate(y)).then(|| {
        let is_steep = y.abs() > x.abs();
        let (rise, run) = if is_steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
        let (nth, bits) = nearest_to_product(rise / run, SLOPES as f64, ROUNDER);
        let (slope, known) = (nth / SLOPES as f64, ARCTANGENTS[(bits as u8 as usize).min(SLOPES)]);

        // The tangent of what is left of the angle.
        let (above, below) = (fma(-slope, run, rise), fma(slope, rise, run));
        let reciprocal = 1.0 / below;
        let rest = above * reciprocal;
        let rest_low = fma(-rest, fma(slope, rise, run - below), fma(-rest, below, above)) * reciprocal;
        let (angle, square) = (Wide::sum(known.high, rest), rest * rest);
        let series = polynomial(square, loaded(&[-1.0 / 3.0, 1.0 / 5.0, -1.0 / 7.0, 1.0 / 9.0]));
        let low = fma(square * rest, series, known.low + angle.low + rest_low);

        let (half_turns, sign) = match (is_steep, x < 0.0) {
            (false, false) => return (angle.high + low).copysign(y),
            (true, false) => (0.5, -1.0),
            (true, true) => (0.5, 1.0),
            (false, true) => (1.0, -1.0),
        };
        let whole = Wide::sum(half_turns * PI.high, sign * angle.high);
        (whole.high + fma(sign, low, fma(half_turns, PI.low, whole.low))).copysign(y)
    })
}
