//! The vertical pass: rows are zipped by fours into a tile, which several output rows share.

use std::ops::Range;

use super::{LANES, Sums, narrow};
use crate::patch::plane::Plane;
use crate::patch::resize::convolve::Strip;
use crate::patch::resize::weights::Weights;
use crate::patch::simd::{Avx512, Simd, Vector};

const BYTES: usize = Avx512::BYTES;

/// Few enough for a tile to stay in the first cache.
const TILE_COLUMNS: usize = 256;

/// Computes `columns` of the rows `outputs`.
pub(in crate::patch::resize) fn down(
    s: Avx512,
    from: &Plane,
    weights: &Weights,
    outputs: Range<usize>,
    columns: Range<usize>,
    tile: &mut Plane,
    to: Strip<&mut [u8]>,
) {
    let run = if weights.quads.is_long { weigh::<3> } else { weigh::<2> };
    let (read, end) = (weights.read_by(outputs.clone()), columns.end.next_multiple_of(BYTES));
    for x in (columns.start / BYTES * BYTES..end).step_by(TILE_COLUMNS) {
        let columns = x..end.min(x + TILE_COLUMNS);
        let len = read.len().next_multiple_of(4) * columns.len();
        tile.reshape(len, 1);
        let tile = &mut tile.row_mut(0)[..len];
        zip_rows(s, from, read.start, columns.clone(), tile);
        let to = Strip { bytes: &mut to.bytes[x..], stride: to.stride };
        run(s, tile, columns.len(), weights, outputs.clone(), to);
    }
}

/// Fills `tile` with the quads of `columns`, for four rows after another from `top` on.
fn zip_rows(s: Avx512, from: &Plane, top: usize, columns: Range<usize>, tile: &mut [u8]) {
    s.enable(
        #[inline(always)]
        || {
            for (y, line) in (top..).step_by(4).zip(tile.chunks_exact_mut(4 * columns.len())) {
                let row = |y| from.row(y)[columns.clone()].chunks_exact(BYTES);
                let (a, b, c, d) = (row(y), row(y + 1), row(y + 2), row(y + 3));
                for (to, ((a, b), (c, d))) in
                    line.chunks_exact_mut(4 * BYTES).zip(a.zip(b).zip(c.zip(d)))
                {
                    let (upper, lower) = (s.load(a).zip8(s.load(b)), s.load(c).zip8(s.load(d)));
                    let (left, right) = (upper.0.zip16(lower.0), upper.1.zip16(lower.1));
                    for (i, quads) in [left.0, left.1, right.0, right.1].into_iter().enumerate() {
                        quads.store(&mut to[i * BYTES..]);
                    }
                }
            }
        },
    );
}

fn weigh<const DIGITS: usize>(
    s: Avx512,
    tile: &[u8],
    width: usize,
    weights: &Weights,
    outputs: Range<usize>,
    to: Strip<&mut [u8]>,
) {
    s.enable(
        #[inline(always)]
        || {
            let (top, bits) = (weights.taps[outputs.start].start, weights.bits);
            for (y, to) in outputs.zip(to.bytes.chunks_mut(to.stride)) {
                let taps = &weights.taps[y];
                let steps = &weights.quads.of_group(y / LANES)[..taps.len().div_ceil(4)];
                for (i, to) in to[..width].chunks_exact_mut(BYTES).enumerate() {
                    let mut sums = Sums::<DIGITS>::new(s, s.splat32(1 << (bits - 1)));
                    let mut at = (taps.start - top) * width + 4 * BYTES * i;
                    for step in steps {
                        let mut digits = [s.zero(); DIGITS];
                        for (digit, words) in digits.iter_mut().zip(&step.0) {
                            *digit = s.splat32(words[y % LANES]);
                        }
                        for (i, quads) in tile[at..][..4 * BYTES].chunks_exact(BYTES).enumerate() {
                            sums.add(i, s.load(quads), digits);
                        }
                        at += 4 * width;
                    }
                    narrow(sums.totals(), bits).store(to);
                }
            }
        },
    );
}
