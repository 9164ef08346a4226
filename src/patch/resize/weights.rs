//! Fixed-point filter weights for one axis, as Pillow and torchvision round them.

use std::ops::Range;

use super::Layout;
use super::axis::{Axis, mirror};
use super::sampling::{LANES, Lane, Sampling};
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

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pass {
    Across,
    Down,
}

/// The weights of two neighbouring samples, as one lane of the vectors that multiply them.
#[derive(Clone, Copy, Default)]
pub(super) struct Pair {
    pub low: i32,
    pub high: i32,
}

#[derive(Default)]
pub(super) struct Weights {
    /// For each kept output, the samples that it reads, from where its kernel can start. Past their end its weights are zero.
    pub taps: Vec<Range<usize>>,
    /// `pairs_per_output` for each kept output.
    pub pairs: Vec<Pair>,
    pub pairs_per_output: usize,
    /// The number of fractional bits.
    pub bits: u32,
    /// Whether the weights need their high parts.
    pub wide: bool,
    /// Takes the pairs' place on AVX-512.
    #[cfg(target_arch = "x86_64")]
    pub quads: super::quads::Quads,
    reals: Vec<[f64; LANES]>,
    whole: Vec<[i32; LANES]>,
}

impl Weights {
    /// Weighs one pass's axis, whose first sample has the number `offset`.
    pub fn fill(&mut self, layout: &Layout, pass: Pass, offset: usize) {
        let Layout { filter, precision, .. } = *layout;
        let axis = if pass == Pass::Across { &layout.x } else { &layout.y };
        self.taps.clear();
        if axis.is_copy() {
            self.taps.extend(axis.kept.clone().map(|i| i + offset..i + offset + 1));
            return;
        }
        let sampling = Sampling::new(axis, filter);
        self.taps.extend(axis.kept.clone().map(|output| {
            let taps = sampling.taps(axis.original(output));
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
        #[cfg(target_arch = "x86_64")]
        if let Some(s) = crate::patch::simd::avx512() {
            let (align, step) = self.quads.plan(&self.taps, pass);
            let len = self.round(axis, &sampling, align, step);
            return self.quads.fill(s, &self.whole, len);
        }
        let len = self.round(axis, &sampling, 2, 2);
        self.pairs_per_output = len / 2;
        self.pairs.resize(self.taps.len() * len / 2, Pair::default());
        for (whole, pairs) in self.whole.chunks(len).zip(self.pairs.chunks_mut(LANES * len / 2)) {
            split(whole, pairs);
        }
    }

    /// Sets `whole`, for a kernel that starts at a multiple of `align` and takes `step` samples at a time.
    /// It returns how many weights each output has.
    fn round(&mut self, axis: &Axis, sampling: &Sampling, align: usize, step: usize) -> usize {
        let lead = |taps: &Range<usize>| taps.start & (align - 1);
        let longest = self.taps.iter().map(|taps| lead(taps) + taps.len()).max().unwrap_or(0);
        let len = longest.max(1).next_multiple_of(step);
        self.reals.resize(len, [0.0; LANES]);
        self.whole.resize(self.taps.len().div_ceil(LANES) * len, [0; LANES]);

        let groups = self.taps.chunks_mut(LANES).zip(self.whole.chunks_mut(len));
        for ((taps, whole), first) in groups.zip(axis.kept.clone().step_by(LANES)) {
            let lanes = std::array::from_fn(|lane| {
                let lane = lane.min(taps.len() - 1);
                Lane { output: axis.original(first + lane), lead: lead(&taps[lane]) }
            });
            sampling.weigh(&lanes, self.bits, &mut self.reals, whole);
            taps.iter_mut().for_each(|taps| taps.start -= lead(taps));
        }
        len
    }

    pub fn trim(&mut self) {
        trim(&mut self.pairs);
        #[cfg(target_arch = "x86_64")]
        self.quads.trim();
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
pub(super) fn torchvision_bits(largest: f64) -> u32 {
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
