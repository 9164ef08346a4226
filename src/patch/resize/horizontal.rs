//! The horizontal pass: a strip of rows is transposed into a tile, weighed, and transposed back.

use std::ops::Range;

use super::convolve::{MAX_ENTRY_BYTES, Strip, choose, entry_bytes, put};
use super::weights::Weights;
use crate::patch::plane::Plane;
use crate::patch::simd::{KERNEL_BYTES, Simd, Vector, kernel};

/// About how many columns a tile takes: enough for outputs to share them, and few enough to stay in the first cache.
const TILE_COLUMNS: usize = 160;
const MAX_TILE_OUTPUTS: usize = 128;

/// Resizes a strip of rows, of which the first `rows` matter.
pub(super) fn horizontal(
    from: Strip<&[u8]>,
    weights: &Weights,
    rows: usize,
    tile: &mut Plane,
    to: Strip<&mut [u8]>,
) {
    let fit = TILE_COLUMNS as f64 * weights.taps.len() as f64 / weights.span().len() as f64;
    let outputs = (fit as usize / 16 * 16).clamp(16, MAX_TILE_OUTPUTS);
    let entries = weights.longest(outputs) / 2 + weights.pairs_per_output + 8;
    tile.reshape(outputs * KERNEL_BYTES + entries * MAX_ENTRY_BYTES, 1);
    let run = if weights.wide { weigh_columns::<true> } else { weigh_columns::<false> };
    run(from, weights, rows, outputs, tile.row_mut(0), to);
}

kernel! {
    fn weigh_columns<const WIDE: bool>(
        _s: S,
        from: Strip<&[u8]>,
        weights: &Weights,
        rows: usize,
        outputs_per_tile: usize,
        scratch: &mut [u8],
        to: Strip<&mut [u8]>,
    ) {
        let (sums, tile) = scratch.split_at_mut(outputs_per_tile * KERNEL_BYTES);
        let weigh = choose::<S, WIDE>(weights);
        for top in (0..rows).step_by(S::BYTES) {
            for first in (0..weights.taps.len()).step_by(outputs_per_tile) {
                let outputs = first..(first + outputs_per_tile).min(weights.taps.len());
                let columns = weights.read_by(outputs.clone());
                stand_up::<WIDE>(&from.bytes[top * from.stride..], from.stride, columns.clone(), tile);
                weigh(tile, columns.start, weights, outputs.clone(), Strip { bytes: sums, stride: S::BYTES });
                let sums = &sums[..outputs.len().next_multiple_of(16) * S::BYTES];
                lay_down(sums, &mut to.bytes[top * to.stride + first..], to.stride);
            }
        }
    }
}

/// Eight of a strip's rows, sixteen bytes of each. A vector's next block is sixteen rows further down.
struct Lines {
    gap: usize,
    /// The bytes that one vector reaches over, and that all eight do.
    reach: usize,
    len: usize,
}

impl Lines {
    #[inline(always)]
    fn new<S: Simd>(stride: usize) -> Self {
        // Knowing that nothing overflows, the compiler drops most checks of bounds.
        assert!((16..usize::MAX / 64).contains(&stride));
        let reach = (S::BLOCKS - 1) * 16 * stride + 16;
        Self { gap: 16 * stride, reach, len: 7 * stride + reach }
    }
}

kernel! {
    /// Transposes `columns` of `BYTES` rows into `tile`.
    fn stand_up<const WIDE: bool>(s: S, source: &[u8], stride: usize, columns: Range<usize>, tile: &mut [u8]) {
        let tile = &mut tile[..columns.len().div_ceil(16) * 8 * entry_bytes::<S, WIDE>()];
        stand_up_half::<S, WIDE>(s, &source[columns.start..], stride, 0, tile);
        stand_up_half::<S, WIDE>(s, &source[8 * stride + columns.start..], stride, 1, tile);
    }
}

#[inline(always)]
fn stand_up_half<S: Simd, const WIDE: bool>(
    s: S,
    source: &[u8],
    stride: usize,
    half: usize,
    tile: &mut [u8],
) {
    let (lines, entry) = (Lines::new::<S>(stride), entry_bytes::<S, WIDE>());
    for (step, entries) in tile.chunks_exact_mut(8 * entry).enumerate() {
        let source = &source[16 * step..][..lines.len];
        let mut rows = [s.zero(); 8];
        for (y, row) in rows.iter_mut().enumerate() {
            *row = s.load_blocks(&source[y * stride..y * stride + lines.reach], lines.gap);
        }
        for (pairs, entry) in transpose_pairs(rows).into_iter().zip(entries.chunks_exact_mut(entry))
        {
            put::<S, WIDE>(s, pairs, half, entry);
        }
    }
}

/// Transposes each block's 8 x 8 lanes of 16 bits, by three perfect shuffles.
#[inline(always)]
fn transpose_pairs<V: Vector>(mut x: [V; 8]) -> [V; 8] {
    for _ in 0..3 {
        let (a, b, c, d) = (x[0].zip16(x[4]), x[1].zip16(x[5]), x[2].zip16(x[6]), x[3].zip16(x[7]));
        x = [a.0, a.1, b.0, b.1, c.0, c.1, d.0, d.1];
    }
    x
}

kernel! {
    /// Transposes vectors, sixteen at a time, into the columns of `BYTES` rows.
    pub(super) fn lay_down(s: S, columns: &[u8], to: &mut [u8], stride: usize) {
        lay_down_half(s, columns, 0, to, stride);
        lay_down_half(s, columns, 1, &mut to[8 * stride..], stride);
    }
}

#[inline(always)]
fn lay_down_half<S: Simd>(s: S, columns: &[u8], half: usize, to: &mut [u8], stride: usize) {
    let lines = Lines::new::<S>(stride);
    for (step, columns) in columns.chunks_exact(16 * S::BYTES).enumerate() {
        let mut pairs = [s.zero(); 8];
        for (pairs, two) in pairs.iter_mut().zip(columns.chunks_exact(2 * S::BYTES)) {
            let both = s.load(two).zip8(s.load(&two[S::BYTES..]));
            *pairs = if half == 0 { both.0 } else { both.1 };
        }
        let to = &mut to[16 * step..][..lines.len];
        for (y, row) in transpose_pairs(pairs).into_iter().enumerate() {
            row.store_blocks(&mut to[y * stride..y * stride + lines.reach], lines.gap);
        }
    }
}
