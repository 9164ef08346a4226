//! The two filter passes. Both put one output in each 32-bit lane and take two taps per multiply.

use std::ops::Range;

use super::STRIP;
use super::weights::{LOW_BITS, Pair, Weights};
use crate::patch::plane::Plane;
use crate::patch::simd::{MAX_BYTES, Simd, Vector, kernel};

/// Running sums for one vector of output bytes. `WIDE` weights have a high part.
struct Sums<S: Simd, const WIDE: bool> {
    low: [S::V; 4],
    high: [S::V; 4],
}

impl<S: Simd, const WIDE: bool> Sums<S, WIDE> {
    #[inline(always)]
    fn new(s: S, bits: u32) -> Self {
        Self { low: [s.splat32(1 << (bits - 1)); 4], high: [s.zero(); 4] }
    }

    #[inline(always)]
    fn add(&mut self, s: S, samples: [S::V; 4], weights: &Pair) {
        let (low, high) = (s.splat32(weights.low), s.splat32(weights.high));
        for (i, samples) in samples.into_iter().enumerate() {
            self.low[i] = self.low[i].add32(samples.dot16(low));
            if WIDE {
                self.high[i] = self.high[i].add32(samples.dot16(high));
            }
        }
    }

    #[inline(always)]
    fn total(&self, i: usize, bits: u32) -> S::V {
        if WIDE { self.low[i].add32(self.high[i].shl32(LOW_BITS)) } else { self.low[i] }
            .shr_i32(bits)
    }

    #[inline(always)]
    fn bytes(&self, bits: u32) -> S::V {
        let first = self.total(0, bits).pack32(self.total(1, bits));
        first.pack16(self.total(2, bits).pack32(self.total(3, bits)))
    }
}

/// Computes `columns` of one output row.
pub(super) fn vertical(
    from: &Plane,
    weights: &Weights,
    output: usize,
    columns: Range<usize>,
    to: &mut [u8],
) {
    let taps = &weights.taps[output];
    let row = |i: usize| &from.row((taps.start + i).min(taps.end - 1))[columns.start..];
    let pairs = &weights.of(output)[..taps.len().div_ceil(2)];
    let len = columns.len().next_multiple_of(MAX_BYTES);
    let rows: Vec<_> = pairs
        .iter()
        .enumerate()
        .map(|(i, pair)| (&row(2 * i)[..len], &row(2 * i + 1)[..len], *pair))
        .collect();
    let run = if weights.wide { weigh_rows::<true> } else { weigh_rows::<false> };
    run(&rows, weights.bits, &mut to[columns.start..][..len]);
}

kernel! {
    fn weigh_rows<const WIDE: bool>(s: S, rows: &[(&[u8], &[u8], Pair)], bits: u32, to: &mut [u8]) {
        for (i, to) in to.chunks_exact_mut(S::BYTES).enumerate() {
            let at = i * S::BYTES;
            let mut sums = Sums::<S, WIDE>::new(s, bits);
            for (upper, lower, weights) in rows {
                let (left, right) = s.load(&upper[at..at + S::BYTES]).zip8(s.load(&lower[at..at + S::BYTES]));
                let ((a, b), (c, d)) = (left.zip8(s.zero()), right.zip8(s.zero()));
                sums.add(s, [a, b, c, d], weights);
            }
            sums.bytes(bits).store(to);
        }
    }
}

/// A strip of rows, each `stride` bytes after the last.
pub(super) struct Strip<T> {
    pub bytes: T,
    pub stride: usize,
}

/// Resizes a strip of [`STRIP`] rows, of which the first `rows` matter.
pub(super) fn horizontal(
    from: Strip<&[u8]>,
    weights: &Weights,
    rows: usize,
    tile: &mut Plane,
    to: Strip<&mut [u8]>,
) {
    // Enough outputs at a time to share their columns, and few enough for those to stay in the first cache.
    let columns_per_output = weights.span().len().div_ceil(weights.taps.len());
    let outputs = 16 * (20 / columns_per_output).max(1);
    let columns = weights
        .taps
        .chunks(outputs)
        .map(|taps| taps[taps.len() - 1].start - taps[0].start)
        .max()
        .unwrap_or(0);
    tile.reshape((columns + 2 * weights.pairs_per_output + 16) * 2 * STRIP, 1);
    let run = if weights.wide { weigh_columns::<true> } else { weigh_columns::<false> };
    run(from, weights, rows, outputs, tile.row_mut(0), to);
}

kernel! {
    fn weigh_columns<const WIDE: bool>(
        s: S,
        from: Strip<&[u8]>,
        weights: &Weights,
        rows: usize,
        outputs_per_tile: usize,
        tile: &mut [u8],
        to: Strip<&mut [u8]>,
    ) {
        let pair_bytes = 4 * S::BYTES;
        for top in (0..rows).step_by(S::BYTES) {
            let source = &from.bytes[top * from.stride..];
            for (t, taps) in weights.taps.chunks(outputs_per_tile).enumerate() {
                let columns = taps[0].start..taps[taps.len() - 1].end;
                stand_up(s, source, from.stride, columns.clone(), tile);
                for (g, taps) in taps.chunks(16).enumerate() {
                    let first = t * outputs_per_tile + g * 16;
                    let mut outputs = [s.zero(); 16];
                    for (i, (output, taps)) in outputs.iter_mut().zip(taps).enumerate() {
                        let pairs = weights.of(first + i);
                        let samples = &tile[(taps.start - columns.start) / 2 * pair_bytes..][..pairs.len() * pair_bytes];
                        let mut sums = Sums::<S, WIDE>::new(s, weights.bits);
                        for (at, pair) in samples.chunks_exact(pair_bytes).zip(pairs) {
                            let n = S::BYTES;
                            sums.add(s, [s.load(at), s.load(&at[n..]), s.load(&at[2 * n..]), s.load(&at[3 * n..])], pair);
                        }
                        *output = sums.bytes(weights.bits);
                    }
                    let rows = interleave(interleave(interleave(interleave(outputs))));
                    for (y, row) in rows.into_iter().enumerate() {
                        row.store_blocks(&mut to.bytes[(top + y) * to.stride + first..], 16 * to.stride);
                    }
                }
            }
        }
    }
}

/// Transposes `columns` of `BYTES` rows into `tile`: four vectors per pair of columns, one row in each lane.
#[inline(always)]
fn stand_up<S: Simd>(s: S, source: &[u8], stride: usize, columns: Range<usize>, tile: &mut [u8]) {
    let steps = columns.len().div_ceil(16);
    let (pair_bytes, block_stride) = (4 * S::BYTES, 16 * stride);
    for group in 0..4 {
        let source = &source[4 * group * stride + columns.start..];
        for (step, to) in
            tile[..steps * 8 * pair_bytes].chunks_exact_mut(8 * pair_bytes).enumerate()
        {
            let at = &source[16 * step..];
            let (ab_left, ab_right) =
                s.load_blocks(at, block_stride).zip16(s.load_blocks(&at[stride..], block_stride));
            let (cd_left, cd_right) = s
                .load_blocks(&at[2 * stride..], block_stride)
                .zip16(s.load_blocks(&at[3 * stride..], block_stride));
            let (left, right) = (ab_left.zip32(cd_left), ab_right.zip32(cd_right));
            for (i, two_pairs) in [left.0, left.1, right.0, right.1].into_iter().enumerate() {
                let (first, second) = two_pairs.zip8(s.zero());
                first.store(&mut to[2 * i * pair_bytes + group * S::BYTES..]);
                second.store(&mut to[(2 * i + 1) * pair_bytes + group * S::BYTES..]);
            }
        }
    }
}

/// A perfect shuffle. Four of them transpose each block's 16 x 16 bytes.
#[inline(always)]
fn interleave<V: Vector>(rows: [V; 16]) -> [V; 16] {
    let mut out = rows;
    for i in 0..8 {
        (out[2 * i], out[2 * i + 1]) = rows[i].zip8(rows[i + 8]);
    }
    out
}
