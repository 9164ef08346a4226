//! Inverse DCTs, from blocks of coefficients to samples. Each clears the blocks that it reads.
//!
//! The full-size one has the arithmetic of libjpeg-turbo's accurate integer method, which Pillow
//! uses. The smaller ones, for fast mode, transform the lowest frequencies alone.

use std::hint::black_box;

use bytemuck::{cast_slice, cast_slice_mut};

use super::block::{Block, place};
use crate::patch::simd::{Simd, Vector, kernel};

const BLOCK_BYTES: usize = size_of::<Block>();

/// Fractional bits of the constants, and of the values between the two passes.
const CONSTANT_BITS: u32 = 13;
const KEPT_BITS: u32 = 2;
const FIRST_SHIFT: u32 = CONSTANT_BITS - KEPT_BITS;
const SECOND_SHIFT: u32 = CONSTANT_BITS + KEPT_BITS + 3;

/// Writes `size` rows of `size` samples per block. The blocks come in whole groups.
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

/// Eight entries of as many blocks as fit a vector, multiplied by their quantization steps.
#[inline(always)]
fn entries<S: Simd>(s: S, blocks: &[u8], quantization: &Block, i: usize) -> S::V {
    s.load_blocks(&blocks[16 * i..], BLOCK_BYTES)
        .mul16(s.load_blocks(cast_slice(&quantization[8 * i..]), 0))
}

/// Transposes each block's 4 x 4 bytes.
const TRANSPOSE: [u8; 16] = [0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15];

/// Inputs 0 and 4, 2 and 6, 1 and 3, 5 and 7, zipped, to the eight outputs.
#[inline(always)]
fn eight_point<S: Simd>(s: S, [x04, x26, x13, x57]: [S::V; 4], bias: i32, shift: u32) -> [S::V; 8] {
    let round = s.splat32((2 * bias + 1) << (shift - 1));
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

/// Between the passes, the even columns (`side` 0) and the odd ones are four vectors each, kept where
/// their coefficients were: two pairs of columns for the upper rows, then for the lower.
#[inline(always)]
fn between<S: Simd>(side: usize, i: usize) -> usize {
    let (half, at) = (BLOCK_BYTES / 2, i * S::BYTES);
    at / half * BLOCK_BYTES + side * half + at % half
}

#[inline(always)]
fn down<S: Simd>(s: S, blocks: &mut [u8], quantization: &Block, side: usize) {
    for blocks in blocks.chunks_exact_mut(S::BLOCKS * BLOCK_BYTES) {
        let mut x = [s.zero(); 4];
        for (i, x) in x.iter_mut().enumerate() {
            *x = entries(s, blocks, quantization, 4 * side + i);
        }
        for (half, x) in eight_point(s, x, 0, FIRST_SHIFT).as_chunks::<4>().0.iter().enumerate() {
            let (upper, lower) = x[0].pack32(x[2]).zip32(x[1].pack32(x[3]));
            let (first, second) = upper.zip64(lower);
            first.store(&mut blocks[between::<S>(side, 2 * half)..]);
            second.store(&mut blocks[between::<S>(side, 2 * half + 1)..]);
        }
    }
}

#[inline(always)]
fn across<S: Simd>(s: S, blocks: &mut [u8], half: usize, to: &mut [u8], stride: usize) {
    let transpose = s.load_blocks(&TRANSPOSE, 0);
    let (step, width) = (S::BYTES / 2, blocks.len() / 16);
    let (upper, lower) = to.split_at_mut(2 * stride);
    let ((a, b), (c, d)) = (upper.split_at_mut(stride), lower.split_at_mut(stride));
    let upper = a[..width].chunks_exact_mut(step).zip(b[..width].chunks_exact_mut(step));
    let lower = c[..width].chunks_exact_mut(step).zip(d[..width].chunks_exact_mut(step));
    let blocks = blocks.chunks_exact_mut(S::BLOCKS * BLOCK_BYTES);
    for (blocks, ((a, b), (c, d))) in blocks.zip(upper.zip(lower)) {
        let mut x = [s.zero(); 4];
        for (i, x) in x.iter_mut().enumerate() {
            let bytes = &mut blocks[between::<S>(i / 2, 2 * half + i % 2)..];
            *x = s.load(bytes);
            s.zero().store(bytes);
        }
        let x = eight_point(s, x, 128, SECOND_SHIFT);
        let left = x[0].pack32(x[1]).pack16(x[2].pack32(x[3]));
        let right = x[4].pack32(x[5]).pack16(x[6].pack32(x[7]));
        let (upper, lower) = left.shuffle8(transpose).zip32(right.shuffle8(transpose));
        upper.store_halves(a, b);
        lower.store_halves(c, d);
    }
}

kernel! { widest:
    /// Four loops, since one would not fit the registers.
    fn full(s: S, blocks: &mut [Block], quantization: &Block, to: &mut [u8], stride: usize) {
        let blocks = cast_slice_mut(blocks);
        down(s, blocks, quantization, 0);
        down(s, blocks, quantization, 1);
        across(s, blocks, 0, to, stride);
        across(s, blocks, 1, &mut to[4 * stride..], stride);
    }
}

/// Hides that it is zero. Clearing a block would otherwise become a call, which in WASM leaves the engine.
#[inline(always)]
fn opaque_zero<S: Simd>(s: S) -> S::V {
    s.splat32(black_box(0))
}

#[inline(always)]
fn clear<S: Simd>(zero: S::V, blocks: &mut [u8]) {
    for bytes in blocks.chunks_exact_mut(S::BYTES) {
        zero.store(bytes);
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

/// Columns 0, 2, 1 and 3 of one pair of rows.
#[inline(always)]
fn low_columns<S: Simd>(s: S, blocks: &[u8], quantization: &Block, rows: usize) -> S::V {
    const EVEN_LANES: [u8; 16] = [0, 1, 2, 3, 8, 9, 10, 11, 4, 5, 6, 7, 12, 13, 14, 15];
    let even = entries(s, blocks, quantization, rows).shuffle8(s.load_blocks(&EVEN_LANES, 0));
    even.zip64(entries(s, blocks, quantization, 4 + rows)).0
}

kernel! {
    fn half(s: S, blocks: &mut [Block], quantization: &Block, to: &mut [u8], stride: usize) {
        let zero = opaque_zero(s);
        for (i, blocks) in cast_slice_mut::<_, u8>(blocks).chunks_exact_mut(S::BLOCKS * BLOCK_BYTES).enumerate() {
            let (x04, x26) = (low_columns(s, blocks, quantization, 0), low_columns(s, blocks, quantization, 1));
            let (x02, x13) = (x04.and(s.splat32(0xFFFF)).or(x26.shl32(16)), low_columns(s, blocks, quantization, 2));
            clear::<S>(zero, blocks);
            let (upper, lower) = four_point(s, x02, x13, 0, FIRST_SHIFT);
            let (even, odd) = upper.zip32(lower);
            let (x02, x13) = even.zip32(odd);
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
        const LOWEST: [usize; 4] = [place(0, 0), place(0, 1), place(1, 0), place(1, 1)];
        let zero = opaque_zero(s);
        let sample = |sum: i32| (((sum + 4) >> 3) + 128).clamp(0, 255) as u8;
        for (x, block) in blocks.iter_mut().enumerate() {
            let [mean, across, down, both] = LOWEST.map(|i| i32::from(block[i]) * i32::from(quantization[i]));
            if size == 1 {
                to[x] = sample(mean);
            } else {
                for (y, (mean, across)) in [(mean + down, across + both), (mean - down, across - both)].into_iter().enumerate() {
                    to[y * stride + 2 * x..][..2].copy_from_slice(&[sample(mean + across), sample(mean - across)]);
                }
            }
            clear::<S>(zero, cast_slice_mut(block));
        }
    }
}
