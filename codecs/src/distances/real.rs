//! Lets one formula serve as an estimate in single floats and as a result in doubles.

use std::ops::{Add, Div, Mul, Sub};

use crate::simd::{LANES, Simd};

/// Its logarithm and exponential are plain arithmetic, which vectorises and gives the same bits on every processor. They
/// are within 3e-6 for single floats, and a few roundings for doubles.
pub(super) trait Real:
    Copy + PartialOrd + From<f32> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    const ZERO: Self;
    /// The least normal value.
    const TINY: Self;

    fn of(value: f64) -> Self;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    /// Below [`Self::TINY`] it is too high, and so finite at zero.
    fn ln(self) -> Self;
    /// Stops short of zero and of infinity.
    fn exp(self) -> Self;
    fn total(simd: impl Simd, lanes: [Self; LANES]) -> Self;

    /// Unlike `max`, it is one instruction.
    #[inline(always)]
    fn at_least(self, floor: Self) -> Self {
        if self > floor { self } else { floor }
    }
}

/// `2 atanh(s) / s`, in powers of `s²`.
const LOG_SERIES: [f64; 10] = {
    let (mut series, mut power) = ([0.0; 10], 0);
    while power < series.len() {
        series[power] = 2.0 / (2 * power + 1) as f64;
        power += 1;
    }
    series
};

const EXP_SERIES: [f64; 14] = {
    let (mut series, mut power) = ([1.0; 14], 1);
    while power < series.len() {
        series[power] = series[power - 1] / power as f64;
        power += 1;
    }
    series
};

/// Takes the first `TERMS` of `series`. The loop is bare so that it is unrolled early, or those around it do not vectorise.
#[inline(always)]
fn polynomial<T: Real, const TERMS: usize>(series: &[f64], x: T) -> T {
    let (mut sum, mut power) = (T::of(series[TERMS - 1]), TERMS - 1);
    while power > 0 {
        power -= 1;
        sum = sum * x + T::of(series[power]);
    }
    sum
}

macro_rules! real {
    ($float:ident, $signed:ty, logs: $logs:literal, exps: $exps:literal, |$simd:pat_param, $lanes:ident| $total:expr) => {
        impl Real for $float {
            const ZERO: Self = 0.0;
            const TINY: Self = Self::MIN_POSITIVE;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn abs(self) -> Self {
                self.abs()
            }

            #[inline(always)]
            fn sqrt(self) -> Self {
                self.sqrt()
            }

            #[inline(always)]
            fn ln(self) -> Self {
                use std::$float::consts::{FRAC_1_SQRT_2, LN_2};
                const POINT: u32 = $float::MANTISSA_DIGITS - 1;
                // A power of two, times a rest between √½ and √2.
                let bits = self.to_bits() as $signed;
                let power = bits.wrapping_sub(FRAC_1_SQRT_2.to_bits() as $signed) >> POINT;
                let rest = Self::from_bits(bits.wrapping_sub(power << POINT) as _);
                let ratio = (rest - 1.0) / (rest + 1.0);
                power as i32 as Self * LN_2 + ratio * polynomial::<_, $logs>(&LOG_SERIES, ratio * ratio)
            }

            #[inline(always)]
            fn exp(self) -> Self {
                use std::$float::consts::{LN_2, LOG2_E};
                const POINT: u32 = $float::MANTISSA_DIGITS - 1;
                const LIMIT: $float = ($float::MAX_EXP - 20) as $float;
                // Adding it rounds to a whole number, which is left in the low bits.
                const SHIFT: $float = (3u64 << (POINT - 1)) as $float;
                let power = (self * LOG2_E).clamp(-LIMIT, LIMIT);
                let whole = power + SHIFT;
                let rest = polynomial::<_, $exps>(&EXP_SERIES, (power - (whole - SHIFT)) * LN_2);
                Self::from_bits(rest.to_bits().wrapping_add(whole.to_bits() << POINT))
            }

            #[inline(always)]
            fn total($simd: impl Simd, $lanes: [Self; LANES]) -> Self {
                $total
            }
        }
    };
}

real!(f32, i32, logs: 3, exps: 7, |simd, lanes| simd.sum(simd.load(&lanes)));
real!(f64, i64, logs: 10, exps: 14, |_, lanes| crate::vectors::total(lanes));
