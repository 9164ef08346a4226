//! Fixed-point filter weights for one axis, as Pillow and torchvision round them.

use std::ops::Range;

use super::axis::{Axis, mirror};
use super::sampling::{LANES, Lane, Sampling};
use crate::patch::Filter;
use crate::patch::plane::trim;
use crate::patch::simd::{kernel, pair};

const PILLOW_BITS: u32 = 22;

/// A 22-bit weight is `(high << 16) + low`. That leaves the high part so few fractional bits that
/// it fits a byte, and can be summed in 16 bits.
pub(super) const HIGH_BITS: u32 = PILLOW_BITS - 16;

/// How weights are rounded. Only Pillow's are longer than 16 bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Precision {
    Pillow,
    Torchvision,
    Rough,
}

/// The weights of two neighbouring samples, as one lane of the vectors that multiply them.
#[derive(Clone, Copy, Default)]
pub(super) struct Pair {
    pub low: i32,
    pub high: i32,
}

#[derive(Default)]
pub(super) struct Weights {
    /// For each kept output, the samples that it reads, from an even one on. Past their end its weights are zero.
    pub taps: Vec<Range<usize>>,
    /// `pairs_per_output` for each kept output.
    pub pairs: Vec<Pair>,
    pub pairs_per_output: usize,
    /// The number of fractional bits.
    pub bits: u32,
    /// Whether the weights need their high parts.
    pub wide: bool,
    reals: Vec<[f64; LANES]>,
    whole: Vec<[i32; LANES]>,
}

impl Weights {
    /// Weighs `axis`, whose first sample has the number `offset`.
    pub fn fill(&mut self, axis: &Axis, filter: Filter, precision: Precision, offset: usize) {
        self.taps.clear();
        if axis.is_copy() {
            self.taps.extend(axis.kept.clone().map(|i| i + offset..i + offset + 1));
            return;
        }
        let sampling = Sampling::new(axis, filter);
        let original =
            |output: usize| if axis.mirrored { axis.resized - 1 - output } else { output };
        self.taps.extend(axis.kept.clone().map(|output| {
            let taps = sampling.taps(original(output));
            let taps = if axis.mirrored { mirror(taps, axis.reduced()) } else { taps };
            taps.start + offset..taps.end + offset
        }));
        self.wide = precision == Precision::Pillow;
        self.bits = match precision {
            Precision::Pillow => PILLOW_BITS,
            Precision::Torchvision => torchvision_bits(sampling.largest(axis.resized)),
            // No weight reaches 2 over the stretch.
            Precision::Rough => (14 + (sampling.stretch as usize).ilog2()).min(PILLOW_BITS),
        };
        let longest = self.taps.iter().map(|taps| taps.len() + taps.start % 2).max().unwrap_or(0);
        let count = longest.div_ceil(2).max(1);
        self.pairs_per_output = count;
        self.pairs.resize(self.taps.len() * count, Pair::default());
        self.reals.resize(2 * count, [0.0; LANES]);
        self.whole.resize(2 * count, [0; LANES]);

        let groups = self.taps.chunks_mut(LANES).zip(self.pairs.chunks_mut(LANES * count));
        for ((taps, pairs), first) in groups.zip(axis.kept.clone().step_by(LANES)) {
            let lanes = std::array::from_fn(|lane| {
                let lane = lane.min(taps.len() - 1);
                Lane { output: original(first + lane), lead: taps[lane].start % 2 }
            });
            sampling.weigh(&lanes, self.bits, &mut self.reals, &mut self.whole);
            split(&self.whole, pairs);
            taps.iter_mut().for_each(|taps| taps.start -= taps.start % 2);
        }
    }

    pub fn trim(&mut self) {
        trim(&mut self.pairs);
        trim(&mut self.reals);
        trim(&mut self.whole);
    }

    /// The samples that `outputs` read.
    pub fn read_by(&self, outputs: Range<usize>) -> Range<usize> {
        self.taps[outputs.start].start..self.taps[outputs.end - 1].end
    }

    /// The samples that any output reads.
    pub fn span(&self) -> Range<usize> {
        self.read_by(0..self.taps.len())
    }

    /// The most samples that a group reads, when outputs are taken `group` at a time.
    pub fn longest(&self, group: usize) -> usize {
        let len = |taps: &[Range<usize>]| taps[taps.len() - 1].end - taps[0].start;
        self.taps.chunks(group).map(len).max().unwrap_or(0)
    }
}

/// As many bits as leave the largest weight of any output, kept or not, within 16.
fn torchvision_bits(largest: f64) -> u32 {
    (0..PILLOW_BITS)
        .find(|bits| 0.5 + largest * f64::from(2 << bits) >= 32768.0)
        .unwrap_or(PILLOW_BITS)
}

kernel! {
    /// Writes the pairs of one lane after another, for as many as there is room.
    fn split(_s: S, whole: &[[i32; LANES]], pairs: &mut [Pair]) {
        let whole = whole.as_chunks::<2>().0;
        for (lane, pairs) in (0..LANES).zip(pairs.chunks_exact_mut(whole.len())) {
            for (to, [a, b]) in pairs.iter_mut().zip(whole) {
                let (a, b) = (a[lane], b[lane]);
                let (c, d) = ((a + 0x8000) >> 16, (b + 0x8000) >> 16);
                let bytes = i16::from_le_bytes([c as u8, d as u8]);
                let high = if S::HAS_DOT8 { pair(bytes, bytes) } else { pair(c as i16, d as i16) };
                *to = Pair { low: pair(a as i16, b as i16), high };
            }
        }
    }
}
