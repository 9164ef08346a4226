//! Inverse DCTs, from blocks of coefficients to samples. Each clears the blocks that it reads.
//!
//! The full-size one has the arithmetic of libjpeg-turbo's accurate integer method, which Pillow
//! uses. The smaller ones, for fast mode, transform the lowest frequencies alone.

use bytemuck::{cast_slice, cast_slice_mut};

use super::Block;
use crate::patch::simd::{Simd, Vector, kernel};

const BLOCK_BYTES: usize = size_of::<Block>();

/// Fractional bits of the constants, and of the values between the two passes.
const CONSTANT_BITS: u32 = 13;
const KEPT_BITS: u32 = 2;
const FIRST_SHIFT: u32 = CONSTANT_BITS - KEPT_BITS;
const SECOND_SHIFT: u32 = CONSTANT_BITS + KEPT_BITS + 3;

/// Writes `size` rows of `size` samples per block. There must be an even number of blocks.
pub(super) fn transform(
    size: usize,
    blocks: &mut [Block],
    quantization: &Block,
    to: &mut [u8],
    stride: usize,
) {
    match size {
        8 => full(blocks, quantization, to, stride),
        4 => half(blocks, quantization, to, stride),
        _ => tiny(size, blocks, quantization, to, stride),
    }
}

/// One row of as many blocks as fit a vector, multiplied by its quantization steps.
#[inline(always)]
fn row<S: Simd>(s: S, blocks: &[u8], quantization: &Block, y: usize) -> S::V {
    s.load_blocks(&blocks[16 * y..], BLOCK_BYTES)
        .mul16(s.load_blocks(cast_slice(&quantization[8 * y..]), 0))
}

/// Inputs 0 and 4, 2 and 6, 1 and 3, 5 and 7, zipped, to the eight outputs.
#[inline(always)]
fn eight_point<S: Simd>(s: S, [x04, x26, x13, x57]: [S::V; 4], shift: u32) -> [S::V; 8] {
    let round = s.splat32(1 << (shift - 1));
    let sum = x04.dot16(s.splat_pair(8192, 8192)).add32(round);
    let difference = x04.dot16(s.splat_pair(8192, -8192)).add32(round);
    let (outer, inner) =
        (x26.dot16(s.splat_pair(10703, 4433)), x26.dot16(s.splat_pair(4433, -10704)));
    let even =
        [sum.add32(outer), difference.add32(inner), difference.sub32(inner), sum.sub32(outer)];
    // libjpeg's butterflies, multiplied out. The odd last digits are how its rounded constants add up.
    let odd = [
        [11363, 9633, 6437, 2260],
        [9633, -2259, -11362, -6436],
        [6437, -11362, 2261, 9633],
        [2260, -6436, 9633, -11363],
    ];
    let mut out = [round; 8];
    for i in 0..4 {
        let [a, b, c, d] = odd[i];
        let odd = x13.dot16(s.splat_pair(a, b)).add32(x57.dot16(s.splat_pair(c, d)));
        out[i] = even[i].add32(odd).shr_i32(shift);
        out[7 - i] = even[i].sub32(odd).shr_i32(shift);
    }
    out
}

#[inline(always)]
fn pass<S: Simd>(s: S, x: [S::V; 8], shift: u32) -> [S::V; 8] {
    let (a, b, c, d) = (x[0].zip16(x[4]), x[2].zip16(x[6]), x[1].zip16(x[3]), x[5].zip16(x[7]));
    let mut out = eight_point(s, [a.0, b.0, c.0, d.0], shift);
    let right = eight_point(s, [a.1, b.1, c.1, d.1], shift);
    for i in 0..8 {
        out[i] = out[i].pack32(right[i]);
    }
    out
}

/// A perfect shuffle. Three of them transpose each block's 8 x 8 lanes.
#[inline(always)]
fn shuffle_rows<V: Vector>(x: [V; 8]) -> [V; 8] {
    let (a, b, c, d) = (x[0].zip16(x[4]), x[1].zip16(x[5]), x[2].zip16(x[6]), x[3].zip16(x[7]));
    [a.0, a.1, b.0, b.1, c.0, c.1, d.0, d.1]
}

kernel! {
    fn full(s: S, blocks: &mut [Block], quantization: &Block, to: &mut [u8], stride: usize) {
        let width = 8 * blocks.len();
        let mut lines = to.chunks_mut(stride).map(|line| &mut line[..width]);
        let mut lines: [[&mut [u8]; 2]; 4] = std::array::from_fn(|_| [(); 2].map(|()| lines.next().unwrap_or_default()));
        for (i, blocks) in cast_slice_mut::<_, u8>(blocks).chunks_exact_mut(S::BLOCKS * BLOCK_BYTES).enumerate() {
            let mut x = [s.zero(); 8];
            for (y, x) in x.iter_mut().enumerate() {
                *x = row(s, blocks, quantization, y);
            }
            clear(s, blocks);
            let x = pass(s, shuffle_rows(shuffle_rows(shuffle_rows(pass(s, x, FIRST_SHIFT)))), SECOND_SHIFT);

            // Columns to rows of bytes, two rows per block of a vector.
            let mut bytes = [s.zero(); 4];
            for (j, bytes) in bytes.iter_mut().enumerate() {
                *bytes = x[2 * j].add16(s.splat16(128)).pack16(x[2 * j + 1].add16(s.splat16(128)));
            }
            for _ in 0..3 {
                let (a, b) = (bytes[0].zip8(bytes[2]), bytes[1].zip8(bytes[3]));
                bytes = [a.0, a.1, b.0, b.1];
            }
            let at = i * S::BYTES / 2..(i + 1) * S::BYTES / 2;
            for (bytes, [upper, lower]) in bytes.into_iter().zip(&mut lines) {
                bytes.store_halves(&mut upper[at.clone()], &mut lower[at.clone()]);
            }
        }
    }
}

#[inline(always)]
fn clear<S: Simd>(s: S, blocks: &mut [u8]) {
    for bytes in blocks.chunks_exact_mut(S::BYTES) {
        s.zero().store(bytes);
    }
}

/// Inputs 0 and 2, 1 and 3, zipped, to outputs 0 then 1, and 2 then 3.
#[inline(always)]
fn four_point<S: Simd>(s: S, x02: S::V, x13: S::V, bias: i32, shift: u32) -> (S::V, S::V) {
    let round = s.splat32((2 * bias + 1) << (shift - 1));
    let sum = x02.dot16(s.splat_pair(8192, 8192)).add32(round);
    let difference = x02.dot16(s.splat_pair(8192, -8192)).add32(round);
    let (outer, inner) =
        (x13.dot16(s.splat_pair(10703, 4433)), x13.dot16(s.splat_pair(4433, -10703)));
    (
        sum.add32(outer).shr_i32(shift).pack32(difference.add32(inner).shr_i32(shift)),
        difference.sub32(inner).shr_i32(shift).pack32(sum.sub32(outer).shr_i32(shift)),
    )
}

kernel! {
    fn half(s: S, blocks: &mut [Block], quantization: &Block, to: &mut [u8], stride: usize) {
        const TRANSPOSE: [u8; 16] = [0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15];
        for (i, blocks) in cast_slice_mut::<_, u8>(blocks).chunks_exact_mut(S::BLOCKS * BLOCK_BYTES).enumerate() {
            let x02 = row(s, blocks, quantization, 0).zip16(row(s, blocks, quantization, 2)).0;
            let x13 = row(s, blocks, quantization, 1).zip16(row(s, blocks, quantization, 3)).0;
            clear(s, blocks);
            let (upper, lower) = four_point(s, x02, x13, 0, FIRST_SHIFT);
            let rows = upper.zip16(lower);
            let columns = rows.0.zip16(rows.1);
            let (x02, x13) = columns.0.zip16(columns.1);
            let (left, right) = four_point(s, x02, x13, 128, SECOND_SHIFT);
            let mut samples = [[[0; 4]; 4]; 2];
            left.pack16(right).shuffle8(s.load_blocks(&TRANSPOSE, 0)).store(cast_slice_mut(&mut samples));
            for y in 0..4 {
                let line = &mut to[y * stride + 4 * S::BLOCKS * i..][..4 * S::BLOCKS];
                for (to, block) in line.as_chunks_mut().0.iter_mut().zip(&samples) {
                    *to = block[y];
                }
            }
        }
    }
}

kernel! {
    /// Two samples a side, or one.
    fn tiny(s: S, size: usize, blocks: &mut [Block], quantization: &Block, to: &mut [u8], stride: usize) {
        let sample = |sum: i32| (((sum + 4) >> 3) + 128).clamp(0, 255) as u8;
        for (x, block) in blocks.iter_mut().enumerate() {
            let [mean, across, down, both] = [0, 1, 8, 9].map(|i| i32::from(block[i]) * i32::from(quantization[i]));
            if size == 1 {
                to[x] = sample(mean);
            } else {
                for (y, (mean, across)) in [(mean + down, across + both), (mean - down, across - both)].into_iter().enumerate() {
                    to[y * stride + 2 * x..][..2].copy_from_slice(&[sample(mean + across), sample(mean - across)]);
                }
            }
            clear(s, cast_slice_mut(block));
        }
    }
}
