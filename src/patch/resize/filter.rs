//! The filters, as functions of the distance from an output's centre.

use std::f64::consts::PI;

use crate::patch::Filter;

pub(super) fn radius(filter: Filter) -> f64 {
    match filter {
        Filter::Nearest => 0.5,
        Filter::Bilinear => 1.0,
        Filter::Bicubic => 2.0,
        Filter::Lanczos => 3.0,
    }
}

/// The filter at `t`, by Pillow's own sequence of operations.
#[inline(always)]
pub(super) fn value(filter: Filter, t: f64) -> f64 {
    let a = t.abs();
    let sinc = |x: f64| if x == 0.0 { 1.0 } else { libm::sin(x * PI) / (x * PI) };
    match filter {
        // It has one tap, which `Sampling` finds.
        Filter::Nearest => 1.0,
        _ if a >= radius(filter) => 0.0,
        Filter::Bilinear => 1.0 - a,
        Filter::Bicubic if a < 1.0 => (1.5 * a - 2.5) * a * a + 1.0,
        Filter::Bicubic => (((a - 5.0) * a + 8.0) * a - 4.0) * -0.5,
        Filter::Lanczos => sinc(t) * sinc(t / 3.0),
    }
}

/// Replaces each distance with the filter there, to within 10⁻¹⁴ of [`value`], in loops that vectorise.
#[inline(always)]
pub(super) fn estimate(filter: Filter, distances: &mut [f64]) {
    match filter {
        Filter::Nearest => distances.fill(1.0),
        Filter::Bilinear => distances.iter_mut().for_each(|t| *t = value(Filter::Bilinear, *t)),
        Filter::Bicubic => distances.iter_mut().for_each(|t| *t = value(Filter::Bicubic, *t)),
        Filter::Lanczos => {
            for t in distances {
                *t = quick_lanczos(*t);
            }
        }
    }
}

/// The Taylor series of sin(x)/x in x², highest power first.
const SINC: [f64; 14] = {
    let mut terms = [1.0; 14];
    let mut k = 1;
    while k < 14 {
        terms[13 - k] = -terms[14 - k] / (2 * k * (2 * k + 1)) as f64;
        k += 1;
    }
    terms
};

/// Lanczos with no call or division.
#[inline(always)]
pub(super) fn quick_lanczos(t: f64) -> f64 {
    let square = t * t * (PI * PI / 9.0);
    let mut third = 0.0;
    for term in SINC {
        third = third * square + term;
    }
    // sin 3x = 3 sin x - 4 sin³ x gives sinc(t) from sinc(t / 3).
    let both = third * third;
    if t.abs() < 3.0 { both * (1.0 - 4.0 / 3.0 * square * both) } else { 0.0 }
}
