//! VP8's inverse transforms. Sums wrap at 16 bits, which only a corrupt file reaches.

use std::array::from_fn;

use bytemuck::cast;

use crate::patch::simd::{Simd, Vector};

/// The DC coefficient of each luma block, by the inverse Walsh-Hadamard transform.
pub(super) fn spread_dc(block: [i16; 16]) -> [i16; 16] {
    let pass = |[a, b, c, d]: [i32; 4]| {
        [a + d + (b + c), a - d + (b - c), a + d - (b + c), a - d - (b - c)]
    };
    let columns: [_; 4] = from_fn(|x| pass(from_fn(|y| block[4 * y + x].into())));
    let rows: [_; 4] = from_fn(|y| pass(from_fn(|x| columns[x][y])));
    from_fn(|index| ((rows[index / 4][index % 4] + 3) >> 3) as i16)
}

/// Adds a block's residual to its predicted pixels, and zeroes the block.
#[inline(always)]
pub(super) fn add_residual<S: Simd>(
    s: S,
    pixels: [[u8; 4]; 4],
    block: &mut [i16; 16],
    has_ac: bool,
) -> [[u8; 4]; 4] {
    let block = std::mem::take(block);
    let [top, bottom] = if has_ac {
        let [top, bottom] = cast(block);
        pass(s, pass(s, [s.block(top), s.block(bottom)]))
    } else {
        [s.splat16(block[0]); 2]
    };
    let ((upper, lower), half) = (s.block(cast(pixels)).zip8(s.zero()), s.splat16(4));
    let upper = upper.add16(top.add16(half).shr_i16(3));
    cast(upper.pack16(lower.add16(bottom.add16(half).shr_i16(3))).first_block())
}

/// The inverse DCT of each column, then a transpose. A block holds two rows.
#[inline(always)]
fn pass<S: Simd>(s: S, [top, bottom]: [S::V; 2]) -> [S::V; 2] {
    let (odd_rows, swapped) = (top.zip64(bottom).1, bottom.zip64(top).1);
    // Multiplies by 1 + factor / 65536: √2 cos(π/8), and √2 sin(π/8).
    let cosines = odd_rows.add16(odd_rows.mul_high(s.splat16(20091)));
    let sines = swapped.add16(swapped.mul_high(s.splat16(-30068)));
    let even = top.add16(bottom).zip64(top.sub16(bottom)).0;
    let difference = sines.sub16(cosines);
    let odd = cosines.add16(sines).zip64(difference.zip64(difference).1).0;
    let (first, reversed) = (even.add16(odd), even.sub16(odd));
    let (a, b) =
        (first.zip16(reversed.zip64(reversed).1).0, first.zip64(first).1.zip16(reversed).0);
    a.zip16(b).into()
}
