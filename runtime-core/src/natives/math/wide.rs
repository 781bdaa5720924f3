//! Numbers of about 106 bits, as the sum of two doubles, with which the compiler works out the tables.

#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub struct Wide {
    pub high: f64,
    pub low: f64,
}

pub const PI: Wide = Wide::of(1.0).atan().times(Wide::of(4.0));
pub const LN_2: Wide = Wide::of(2.0).ln();

impl Wide {
    pub const fn of(high: f64) -> Self {
        Self { high, low: 0.0 }
    }

    /// Exact, if `large` is zero or has at least the exponent of `small`.
    #[inline(always)]
    pub const fn sum(large: f64, small: f64) -> Self {
        let high = large + small;
        Self { high, low: large - high + small }
    }

    pub const fn negated(self) -> Self {
        Self { high: -self.high, low: -self.low }
    }

    pub const fn plus(self, other: Self) -> Self {
        let high = self.high + other.high;
        let taken = high - self.high;
        Self::sum(high, (self.high - (high - taken)) + (other.high - taken) + self.low + other.low)
    }

    /// Dekker's product, since a constant cannot use a fused multiply.
    pub const fn times(self, other: Self) -> Self {
        const SPLIT: f64 = ((1 << 27) + 1) as f64;
        let (a, b, high) = (self.high, other.high, self.high * other.high);
        let (a_top, b_top) = (a * SPLIT - (a * SPLIT - a), b * SPLIT - (b * SPLIT - b));
        let (a_rest, b_rest) = (a - a_top, b - b_top);
        let lost = a_top * b_top - high + a_top * b_rest + a_rest * b_top + a_rest * b_rest;
        Self::sum(high, lost + (a * other.low + self.low * b))
    }

    pub const fn over(self, other: Self) -> Self {
        let first = self.high / other.high;
        Self::sum(first, self.plus(other.times(Self::of(-first))).high / other.high)
    }

    /// Whether a term of a series no longer changes its sum.
    const fn is_lost_in(self, sum: Self) -> bool {
        self.high.abs() <= sum.high.abs() * 1e-33
    }

    /// For a number below 2 in size, as are the next two.
    pub const fn exp(self) -> Self {
        let (mut sum, mut term, mut n) = (Self::of(0.0), Self::of(1.0), 1.0);
        while !term.is_lost_in(sum) {
            (sum, term, n) = (sum.plus(term), term.times(self).over(Self::of(n)), n + 1.0);
        }
        sum
    }

    pub const fn sin(self) -> Self {
        let (mut sum, mut term, mut n, square) = (Self::of(0.0), self, 2.0, self.times(self));
        while !term.is_lost_in(sum) {
            (sum, term, n) = (sum.plus(term), term.times(square).over(Self::of(-n * (n + 1.0))), n + 2.0);
        }
        sum
    }

    /// Euler's series, which also converges quickly at 1.
    pub const fn atan(self) -> Self {
        let first = self.over(self.times(self).plus(Self::of(1.0)));
        let (mut sum, mut term, mut n, ratio) = (Self::of(0.0), first, 2.0, first.times(self));
        while !term.is_lost_in(sum) {
            (sum, term, n) = (sum.plus(term), term.times(ratio).times(Self::of(n)).over(Self::of(n + 1.0)), n + 2.0);
        }
        sum
    }

    /// For a number from 1/2 to 2, by the series of the inverse hyperbolic tangent.
    pub const fn ln(self) -> Self {
        let ratio = self.plus(Self::of(-1.0)).over(self.plus(Self::of(1.0)));
        let (mut sum, mut power, mut n, square) = (Self::of(0.0), ratio, 0.5, ratio.times(ratio));
        while !power.is_lost_in(sum) {
            (sum, power, n) = (sum.plus(power.over(Self::of(n))), power.times(square), n + 1.0);
        }
        sum
    }
}
