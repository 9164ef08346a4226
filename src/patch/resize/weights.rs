//! Fixed-point filter weights for one axis, as Pillow and torchvision round them.

use std::ops::Range;

use super::axis::{Axis, mirror};
use super::filter;
use crate::patch::simd::{kernel, pair};
use crate::patch::{Filter, Resampler};

const PILLOW_BITS: u32 = 22;

/// A 22-bit weight is `(high << LOW_BITS) + low`, so that both parts suit a 16-bit multiply.
pub(super) const LOW_BITS: u32 = 11;

/// The weights of two neighbouring samples. With torchvision's 16-bit weights, `high` is unused.
#[derive(Clone, Copy, Default)]
pub(super) struct Pair {
    pub low: i32,
    pub high: i32,
}

#[derive(Default)]
pub(super) struct Weights {
    /// For each kept output, the samples that it reads. Past their end its weights are zero.
    pub taps: Vec<Range<usize>>,
    /// `pairs_per_output` for each kept output.
    pub pairs: Vec<Pair>,
    pub pairs_per_output: usize,
    /// The number of fractional bits.
    pub bits: u32,
    /// Whether the weights need their high parts.
    pub wide: bool,
    reals: Vec<f64>,
    whole: Vec<i32>,
}

/// An axis's sampling positions, in Python's direction.
struct Sampling {
    filter: Filter,
    start: f64,
    scale: f64,
    stretch: f64,
    len: usize,
}

impl Sampling {
    fn centre(&self, output: usize) -> f64 {
        self.start + (output as f64 + 0.5) * self.scale
    }

    fn taps(&self, output: usize) -> Range<usize> {
        let (centre, reach) = (self.centre(output), filter::radius(self.filter) * self.stretch);
        (centre - reach + 0.5) as usize..((centre + reach + 0.5) as usize).min(self.len)
    }

    /// Sets `reals` to one output's weights, which sum to 1.
    fn weigh(&self, output: usize, quick: bool, reals: &mut Vec<f64>) {
        let (centre, step, taps) = (self.centre(output), 1.0 / self.stretch, self.taps(output));
        reals.clear();
        reals.extend(
            (taps.start as i32..taps.end as i32).map(|j| (f64::from(j) - centre + 0.5) * step),
        );
        if quick {
            reals.resize(taps.len().next_multiple_of(4), 0.0);
            quick_lanczos(reals);
            reals.truncate(taps.len());
        } else {
            reals.iter_mut().for_each(|t| *t = filter::value(self.filter, *t));
        }
        let sum: f64 = reals.iter().sum();
        if sum != 0.0 {
            reals.iter_mut().for_each(|weight| *weight /= sum);
        }
    }
}

kernel! {
    fn quick_lanczos(_s: S, distances: &mut [f64]) {
        for four in distances.as_chunks_mut::<4>().0 {
            for t in four {
                *t = filter::quick_lanczos(*t);
            }
        }
    }
}

/// Sets `whole` to `reals` in fixed point, and says whether any of them came very close to a tie.
fn round(reals: &[f64], bits: u32, whole: &mut Vec<i32>) -> bool {
    let mut close = false;
    whole.clear();
    whole.extend(reals.iter().map(|real| {
        let scaled = real * f64::from(1 << bits);
        let rounded = (scaled + 0.5f64.copysign(scaled)) as i32;
        close |= (scaled - f64::from(rounded)).abs() > 0.5 - 1e-5;
        rounded
    }));
    close
}

impl Weights {
    /// Weighs `axis`. Its first sample has the number `offset`, and each output's taps start on a multiple of `align`.
    pub fn fill(
        &mut self,
        axis: &Axis,
        filter: Filter,
        resampler: Resampler,
        offset: usize,
        align: usize,
    ) {
        let scale = axis.extent / axis.resized as f64;
        let sampling = Sampling {
            filter,
            start: axis.start,
            scale,
            stretch: scale.max(1.0),
            len: axis.reduced(),
        };
        let original =
            |output: usize| if axis.mirrored { axis.resized - 1 - output } else { output };
        let stored_taps = |output: usize| {
            let taps = sampling.taps(original(output));
            let taps = if axis.mirrored { mirror(taps, sampling.len) } else { taps };
            taps.start + offset..taps.end + offset
        };

        self.taps.clear();
        if axis.is_copy() {
            self.taps.extend(axis.kept.clone().map(|i| i + offset..i + offset + 1));
            return;
        }
        self.taps.extend(axis.kept.clone().map(stored_taps));
        self.wide = resampler != Resampler::Torchvision;
        self.bits =
            if self.wide { PILLOW_BITS } else { self.torchvision_bits(&sampling, axis.resized) };
        let longest =
            self.taps.iter().map(|taps| taps.len() + taps.start % align).max().unwrap_or(0);
        self.pairs_per_output = longest.div_ceil(2).max(1);
        self.pairs.clear();

        for (output, taps) in axis.kept.clone().zip(&mut self.taps) {
            // The quick filter rounds as the exact one does, unless a weight is all but a tie.
            let quick = filter == Filter::Lanczos;
            sampling.weigh(original(output), quick, &mut self.reals);
            if round(&self.reals, self.bits, &mut self.whole) && quick {
                sampling.weigh(original(output), false, &mut self.reals);
                round(&self.reals, self.bits, &mut self.whole);
            }
            if axis.mirrored {
                self.whole.reverse();
            }
            let lead = taps.start % align;
            taps.start -= lead;
            let weight = |i: usize| self.whole.get(i.wrapping_sub(lead)).copied().unwrap_or(0);
            let low_mask = if self.wide { (1 << LOW_BITS) - 1 } else { -1 };
            self.pairs.extend((0..self.pairs_per_output).map(|i| {
                let (a, b) = (weight(2 * i), weight(2 * i + 1));
                Pair {
                    low: pair((a & low_mask) as i16, (b & low_mask) as i16),
                    high: pair((a >> LOW_BITS) as i16, (b >> LOW_BITS) as i16),
                }
            }));
        }
    }

    /// As many bits as leave the largest weight of any output, kept or not, within 16.
    fn torchvision_bits(&mut self, sampling: &Sampling, outputs: usize) -> u32 {
        let mut largest = 0.0f64;
        for output in 0..outputs {
            sampling.weigh(output, false, &mut self.reals);
            largest = self.reals.iter().copied().fold(largest, f64::max);
        }
        (0..PILLOW_BITS)
            .find(|bits| 0.5 + largest * f64::from(2 << bits) >= 32768.0)
            .unwrap_or(PILLOW_BITS)
    }

    pub fn of(&self, output: usize) -> &[Pair] {
        &self.pairs[output * self.pairs_per_output..][..self.pairs_per_output]
    }

    /// The samples that any output reads.
    pub fn span(&self) -> Range<usize> {
        self.taps[0].start..self.taps[self.taps.len() - 1].end
    }
}
