//! The weighted sums of both passes, over a tile: samples rearranged so that each lane has a line of its own.
//!
//! A tile holds one entry for each two neighbouring samples along the pass's axis. An entry is four
//! vectors of 16-bit pairs, then, for [`Simd::dot8`], two vectors of the same pairs as bytes.

use std::hint::black_box;
use std::ops::Range;

use super::weights::{HIGH_BITS, Pair, Weights};
use crate::patch::simd::{KERNEL_BYTES, Simd, Vector, kernel};

/// Lines of samples, each `stride` bytes after the last.
pub(super) struct Strip<T> {
    pub bytes: T,
    pub stride: usize,
}

pub(super) const MAX_ENTRY_BYTES: usize = 6 * KERNEL_BYTES;

#[inline(always)]
pub(super) const fn entry_bytes<S: Simd, const WIDE: bool>() -> usize {
    if WIDE && S::HAS_DOT8 { 6 * S::BYTES } else { 4 * S::BYTES }
}

/// Writes the first or the second half of an entry, from pairs of bytes.
#[inline(always)]
pub(super) fn put<S: Simd, const WIDE: bool>(s: S, pairs: S::V, half: usize, entry: &mut [u8]) {
    let (left, right) = pairs.zip8(s.zero());
    left.store(&mut entry[2 * half * S::BYTES..]);
    right.store(&mut entry[(2 * half + 1) * S::BYTES..]);
    if WIDE && S::HAS_DOT8 {
        pairs.store(&mut entry[(4 + half) * S::BYTES..]);
    }
}

/// Writes one vector for each of `outputs`, from a tile that starts at sample `start`.
pub(super) type Weigh = fn(&[u8], usize, &Weights, Range<usize>, Strip<&mut [u8]>);

/// The kernel for these weights. On AVX2 the usual lengths are unrolled, since a loop's own steps
/// would be a fifth of the work.
pub(super) fn choose<S: Simd, const WIDE: bool>(weights: &Weights) -> Weigh {
    match weights.pairs_per_output {
        // In V8, unrolling runs out of registers.
        _ if !S::HAS_DOT8 => weigh::<WIDE, 0>,
        2 => weigh::<WIDE, 2>,
        3 => weigh::<WIDE, 3>,
        4 => weigh::<WIDE, 4>,
        5 => weigh::<WIDE, 5>,
        6 => weigh::<WIDE, 6>,
        7 => weigh::<WIDE, 7>,
        8 => weigh::<WIDE, 8>,
        9 => weigh::<WIDE, 9>,
        10 => weigh::<WIDE, 10>,
        _ => weigh::<WIDE, 0>,
    }
}

kernel! {
    /// `PAIRS` is the number of pairs per output, or 0 for any.
    fn weigh<const WIDE: bool, const PAIRS: usize>(
        s: S,
        tile: &[u8],
        start: usize,
        weights: &Weights,
        outputs: Range<usize>,
        to: Strip<&mut [u8]>,
    ) {
        if const { PAIRS > 0 && !S::HAS_DOT8 } {
            unreachable!("never chosen, so it need not be compiled");
        }
        let count = if PAIRS == 0 { weights.pairs_per_output } else { PAIRS };
        let entry = entry_bytes::<S, WIDE>();
        let bits = if WIDE { 16 + HIGH_BITS } else { weights.bits };
        let pairs = weights.pairs[outputs.start * count..].chunks_exact(count);
        let mut at = 0;
        for (taps, pairs) in weights.taps[outputs].iter().zip(pairs) {
            let entries = &tile[(taps.start - start) * (entry / 2)..];
            // Hiding the address gives it one register. Intel splits a multiply whose address takes two.
            let entries = &if S::HAS_DOT8 { black_box(entries) } else { entries }[..count * entry];
            let mut sums = Sums::<S, WIDE>::new(s, bits);
            for (entry, pair) in entries.chunks_exact(entry).zip(pairs) {
                sums.add(s, entry, pair);
            }
            sums.half(s, 0, bits).pack16(sums.half(s, 1, bits)).store(&mut to.bytes[at..]);
            at += to.stride;
        }
    }
}

/// Running sums for one vector of output bytes. `WIDE` weights have a high part.
struct Sums<S: Simd, const WIDE: bool> {
    low: [S::V; 4],
    /// With `dot8`, two vectors of 16-bit lanes.
    high: [S::V; 4],
}

impl<S: Simd, const WIDE: bool> Sums<S, WIDE> {
    #[inline(always)]
    fn new(s: S, bits: u32) -> Self {
        let start = if S::HAS_DOT8 { s.zero() } else { s.splat32(1 << (bits - 1)) };
        Self { low: [start; 4], high: [s.zero(); 4] }
    }

    #[inline(always)]
    fn add(&mut self, s: S, entry: &[u8], weights: &Pair) {
        let (low, high) = (s.splat32(weights.low), s.splat32(weights.high));
        for i in 0..4 {
            let samples = s.load(&entry[i * S::BYTES..]);
            self.low[i] = self.low[i].add32(samples.dot16(low));
            if WIDE && !S::HAS_DOT8 {
                self.high[i] = self.high[i].add32(samples.dot16(high));
            } else if WIDE && i < 2 {
                let samples = s.load(&entry[(4 + i) * S::BYTES..]);
                self.high[i] = self.high[i].add16(s.dot8(samples, high));
            }
        }
    }

    /// Half of the results, rounded, in 16-bit lanes.
    #[inline(always)]
    fn half(&self, s: S, half: usize, bits: u32) -> S::V {
        let (mut left, mut right) = (self.low[2 * half], self.low[2 * half + 1]);
        if S::HAS_DOT8 {
            let low = left.shr_i32(bits - HIGH_BITS).pack32(right.shr_i32(bits - HIGH_BITS));
            return low.add16(self.high[half]).mul_q15(s.splat16(1 << (15 - HIGH_BITS)));
        }
        if WIDE {
            left = left.add32(self.high[2 * half].shl32(16));
            right = right.add32(self.high[2 * half + 1].shl32(16));
        }
        left.shr_i32(bits).pack32(right.shr_i32(bits))
    }
}
