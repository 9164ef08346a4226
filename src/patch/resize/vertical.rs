//! The vertical pass: several output rows at a time, one vector of columns after another.

use std::ops::Range;

use super::convolve::{MAX_ENTRY_BYTES, Strip, choose, entry_bytes, put};
use super::weights::Weights;
use crate::patch::plane::Plane;
use crate::patch::simd::{KERNEL_BYTES, Vector, kernel};

/// The pairs of rows that a call reads, unless the picture shrinks very much. These need no allocation.
const USUAL_PAIRS: usize = 48;

/// Computes `columns` of the rows `outputs`.
pub(super) fn vertical(
    from: &Plane,
    weights: &Weights,
    outputs: Range<usize>,
    columns: Range<usize>,
    tile: &mut Plane,
    to: Strip<&mut [u8]>,
) {
    let read = weights.read_by(outputs.clone());
    let len = columns.len().next_multiple_of(KERNEL_BYTES);
    let row = |y: usize| &from.row(y)[columns.start..][..len];
    let pairs = read.clone().step_by(2).map(|y| [row(y), row(y + 1)]);
    let (mut few, many);
    let rows = if pairs.len() <= USUAL_PAIRS {
        few = [[&[][..]; 2]; USUAL_PAIRS];
        let len = few.iter_mut().zip(pairs).map(|(to, pair)| *to = pair).count();
        &few[..len]
    } else {
        many = Vec::from_iter(pairs);
        &many[..]
    };
    tile.reshape((rows.len() + weights.pairs_per_output) * MAX_ENTRY_BYTES, 1);
    let run = if weights.wide { weigh_rows::<true> } else { weigh_rows::<false> };
    let to = Strip { bytes: &mut to.bytes[columns.start..], ..to };
    run(rows, weights, outputs, columns.len(), tile.row_mut(0), to);
}

kernel! {
    fn weigh_rows<const WIDE: bool>(
        s: S,
        rows: &[[&[u8]; 2]],
        weights: &Weights,
        outputs: Range<usize>,
        width: usize,
        tile: &mut [u8],
        to: Strip<&mut [u8]>,
    ) {
        let (weigh, start) = (choose::<S, WIDE>(weights), weights.taps[outputs.start].start);
        for x in (0..width).step_by(S::BYTES) {
            let columns = x..x + S::BYTES;
            for ([upper, lower], entry) in rows.iter().zip(tile.chunks_exact_mut(entry_bytes::<S, WIDE>())) {
                let (left, right) = s.load(&upper[columns.clone()]).zip8(s.load(&lower[columns.clone()]));
                put::<S, WIDE>(s, left, 0, entry);
                put::<S, WIDE>(s, right, 1, entry);
            }
            weigh(tile, start, weights, outputs.clone(), Strip { bytes: &mut to.bytes[x..], stride: to.stride });
        }
    }
}
