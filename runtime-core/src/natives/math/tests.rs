use super::wide::{LN_2, PI, Wide};
use super::{circular, exponential};

const SAMPLES: u32 = 20_000;
/// In units of the last place. Rounding alone is half of one.
const TOLERANCE: f64 = 0.52;

/// Seeded numbers from 0 to 1.
fn fractions() -> impl FnMut() -> f64 {
    let mut state = 1_u64;
    move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 11) as f64 / (1_u64 << 53) as f64
    }
}

fn assert_near(result: f64, exact: Wide, arguments: (f64, f64)) {
    let unit = exact.high.abs().next_up() - exact.high.abs();
    let error = (result - exact.high - exact.low).abs() / unit;
    assert!(error < TOLERANCE, "{result:e} is wrong by {error} for {arguments:?}");
}

fn exact_exp(x: Wide) -> Wide {
    let doublings = libm::round(x.high / LN_2.high);
    x.plus(LN_2.times(Wide::of(-doublings))).exp().times(Wide::of(libm::exp2(doublings)))
}

fn exact_ln(x: f64) -> Wide {
    let doublings = libm::round(libm::log2(x));
    Wide::of(x / libm::exp2(doublings)).ln().plus(LN_2.times(Wide::of(doublings)))
}

fn exact_sin(x: Wide) -> Wide {
    let half_turns = libm::round(x.high / PI.high);
    let sine = x.plus(PI.times(Wide::of(-half_turns))).sin();
    if half_turns % 2.0 == 0.0 { sine } else { sine.negated() }
}

#[test]
fn the_constants_have_their_published_digits() {
    for (ours, high, low) in [
        (PI, core::f64::consts::PI, 1.224_646_799_147_353_2e-16),
        (LN_2, core::f64::consts::LN_2, 2.319_046_813_846_299_6e-17),
    ] {
        assert!(ours.high == high && (ours.low - low).abs() < 1e-30, "{ours:?}");
    }
}

#[test]
fn exponentials_are_all_but_correctly_rounded() {
    let mut next = fractions();
    for _ in 0..SAMPLES {
        let x = (next() - 0.5) * libm::exp2(10.0 - 20.0 * next());
        assert_near(exponential::exp(x).unwrap(), exact_exp(Wide::of(x)), (x, 0.0));
        let base = libm::exp(x);
        assert_near(exponential::ln(base).unwrap(), exact_ln(base), (base, 0.0));
        let power = (next() - 0.5) * 100.0 / x;
        assert_near(
            exponential::pow(base, power).unwrap(),
            exact_exp(exact_ln(base).times(Wide::of(power))),
            (base, power),
        );
    }
}

#[test]
fn circular_functions_are_all_but_correctly_rounded() {
    let mut next = fractions();
    for _ in 0..SAMPLES {
        let [x, y] = [(); 2].map(|()| (next() - 0.5) * libm::exp2(16.0 - 20.0 * next()));
        let quarter = PI.times(Wide::of(0.5));
        assert_near(circular::sin(x).unwrap(), exact_sin(Wide::of(x)), (x, 0.0));
        assert_near(circular::cos(x).unwrap(), exact_sin(Wide::of(x).plus(quarter)), (x, 0.0));
        let (rise, run) = (Wide::of(y.abs()), Wide::of(x.abs()));
        let acute =
            if y.abs() > x.abs() { quarter.plus(run.over(rise).atan().negated()) } else { rise.over(run).atan() };
        let angle = if x < 0.0 { PI.plus(acute.negated()) } else { acute };
        assert_near(circular::atan2(y, x).unwrap(), if y < 0.0 { angle.negated() } else { angle }, (y, x));
    }
}

#[test]
fn exact_results_are_exact() {
    for base in -30_i64..=30 {
        for power in 0..=10 {
            assert_eq!(super::pow(base as f64, power.into()), base.pow(power) as f64, "{base} to the {power}");
        }
    }
    assert_eq!([super::exp(0.0), super::cos(0.0), super::pow(49.0, 0.5)], [1.0, 1.0, 7.0]);
    assert_eq!(super::ln(1.0).to_bits(), 0);
}

#[test]
fn the_edges_are_left_to_the_library() {
    for edge in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::MAX] {
        let results = [exponential::exp(edge), exponential::pow(2.0, edge), circular::sin(edge), circular::atan(edge)];
        assert_eq!(results, [None; 4], "{edge}");
    }
    for edge in [0.0, -0.0, -1.0, f64::MIN_POSITIVE / 2.0, f64::INFINITY, f64::NAN] {
        assert_eq!([exponential::ln(edge), exponential::pow(edge, 0.5)], [None; 2], "{edge}");
    }
    assert_eq!([circular::sin(-0.0), circular::sin(core::f64::consts::PI), circular::atan2(0.0, -1.0)], [None; 3]);
}
