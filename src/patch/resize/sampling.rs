//! Where an axis's outputs lie among its samples, and how much each sample counts.

use std::ops::Range;

use super::axis::Axis;
use super::filter;
use crate::patch::Filter;
use crate::patch::simd::kernel;

/// How many outputs are weighed side by side.
pub(super) const LANES: usize = 16;

/// An output in Python's direction, and how many zeros come before its weights.
pub(super) struct Lane {
    pub output: usize,
    pub lead: usize,
}

/// An axis's sampling positions, in Python's direction.
pub(super) struct Sampling {
    filter: Filter,
    start: f64,
    scale: f64,
    /// How many samples one unit of the filter covers.
    pub stretch: f64,
    len: usize,
    mirrored: bool,
    /// Under the nearest filter, each output's sample.
    nearest: Vec<usize>,
}

impl Sampling {
    pub fn new(axis: &Axis, filter: Filter) -> Self {
        let (start, scale) = (axis.start, axis.extent / axis.resized as f64);
        let (mut stretch, len, mirrored) = (scale.max(1.0), axis.reduced(), axis.mirrored);
        let mut nearest = Vec::new();
        if filter == Filter::Nearest {
            stretch = 1.0;
            nearest.extend(nearest_samples(axis.extent, len, axis.resized, axis.as_torch));
        }
        Self { filter, start, scale, stretch, len, mirrored, nearest }
    }

    fn centre(&self, output: usize) -> f64 {
        self.start + (output as f64 + 0.5) * self.scale
    }

    pub fn taps(&self, output: usize) -> Range<usize> {
        if let Some(&sample) = self.nearest.get(output) {
            return sample..sample + 1;
        }
        let (centre, reach) = (self.centre(output), filter::radius(self.filter) * self.stretch);
        (centre - reach + 0.5) as usize..((centre + reach + 0.5) as usize).min(self.len)
    }

    /// Sets `reals` to one output's weights, which sum to 1, by Pillow's own sequence of operations.
    fn exact(&self, output: usize, reals: &mut Vec<f64>) {
        let (centre, step) = (self.centre(output), 1.0 / self.stretch);
        let value = |j: usize| filter::value(self.filter, (j as f64 - centre + 0.5) * step);
        reals.clear();
        reals.extend(self.taps(output).map(value));
        let sum: f64 = reals.iter().sum();
        if sum != 0.0 {
            reals.iter_mut().for_each(|weight| *weight /= sum);
        }
    }

    /// The largest weight of the first `outputs` outputs.
    pub fn largest(&self, outputs: usize) -> f64 {
        let mut reals = Vec::new();
        (0..outputs).fold(0.0, |largest, output| {
            self.exact(output, &mut reals);
            reals.iter().copied().fold(largest, f64::max)
        })
    }

    /// Sets `whole` to each lane's weights in the stored direction, with `bits` fractional bits. `reals` is scratch.
    pub fn weigh(
        &self,
        lanes: &[Lane; LANES],
        bits: u32,
        reals: &mut [[f64; LANES]],
        whole: &mut [[i32; LANES]],
    ) {
        let one = f64::from(1 << bits);
        let errors = estimate(self, lanes, one, reals, whole);
        // An estimate rounds as the exact weight does, unless it is all but a tie.
        for (i, lane) in lanes.iter().enumerate().filter(|&(i, _)| errors[i] > 0.5 - 1e-5) {
            let mut exact = Vec::new();
            self.exact(lane.output, &mut exact);
            if self.mirrored {
                exact.reverse();
            }
            for (whole, real) in whole[lane.lead..].iter_mut().zip(exact) {
                whole[i] = (real * one + 0.5f64.copysign(real)) as i32;
            }
        }
    }
}

/// The nearest of `len` samples, which reach as far as `extent`, to each output's centre. torch
/// multiplies in `f32`, and Pillow keeps adding.
pub(in crate::patch) fn nearest_samples(
    extent: f64,
    len: usize,
    resized: usize,
    as_torch: bool,
) -> impl Iterator<Item = usize> {
    let (scale, short) = (extent / resized as f64, extent as f32 / resized as f32);
    let mut sum = scale * 0.5;
    (0..resized).map(move |output| {
        let place = if as_torch { ((output as f32 + 0.5) * short).into() } else { sum };
        sum += scale;
        (place as usize).min(len - 1)
    })
}

kernel! { widest:
    /// Rounds close estimates of the weights, and returns each lane's largest rounding error.
    fn estimate(
        _s: S,
        sampling: &Sampling,
        lanes: &[Lane; LANES],
        one: f64,
        reals: &mut [[f64; LANES]],
        whole: &mut [[i32; LANES]],
    ) -> [f64; LANES] {
        /// Adding this leaves the nearest integer in the low bits.
        const ROUNDER: f64 = (3u64 << 51) as f64;
        let (mut lead, mut end, mut distance) = ([0.0; LANES], [0.0; LANES], [0.0; LANES]);
        for (i, lane) in lanes.iter().enumerate() {
            let (taps, centre) = (sampling.taps(lane.output), sampling.centre(lane.output));
            (lead[i], end[i]) = (lane.lead as f64, (lane.lead + taps.len()) as f64);
            // The filters are even, so a mirrored lane only starts from its other end.
            let first = if sampling.mirrored { centre - taps.end as f64 } else { taps.start as f64 - centre };
            distance[i] = first + 0.5 - lead[i];
        }
        let (step, mut sums, mut k) = (1.0 / sampling.stretch, [0.0; LANES], 0.0);
        for reals in &mut *reals {
            let mut values = [0.0; LANES];
            for i in 0..LANES {
                values[i] = (distance[i] + k) * step;
            }
            filter::estimate(sampling.filter, &mut values);
            for i in 0..LANES {
                reals[i] = if (k >= lead[i]) & (k < end[i]) { values[i] } else { 0.0 };
                sums[i] += reals[i];
            }
            k += 1.0;
        }
        for sum in &mut sums {
            *sum = if *sum == 0.0 { one } else { one / *sum };
        }
        let mut errors = [0.0; LANES];
        for (reals, whole) in reals.iter().zip(whole) {
            for i in 0..LANES {
                let scaled = reals[i] * sums[i];
                let error = (scaled + ROUNDER - ROUNDER - scaled).abs();
                whole[i] = (scaled + ROUNDER).to_bits() as i32;
                errors[i] = if error > errors[i] { error } else { errors[i] };
            }
        }
        errors
    }
}
