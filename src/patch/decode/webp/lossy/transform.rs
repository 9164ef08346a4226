//! VP8's inverse transforms. Sums wrap at 16 bits, which only a corrupt file reaches.

use std::array::from_fn;

use bytemuck::cast;
use wide::{i16x8, u8x16, u64x2};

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
pub(super) fn add_residual(
    pixels: [[u8; 4]; 4],
    block: &mut [i16; 16],
    has_ac: bool,
) -> [[u8; 4]; 4] {
    let block = std::mem::take(block);
    let residual = if has_ac { pass(pass(cast(block))) } else { [i16x8::splat(block[0]); 2] };
    let [top, bottom] = residual.map(|half| (half + i16x8::splat(4)) >> 3);
    let pixels: u8x16 = cast(pixels);
    cast(u8x16::narrow_i16x8(
        i16x8::from_u8x16_low(pixels) + top,
        i16x8::from_u8x16_high(pixels) + bottom,
    ))
}

/// The inverse DCT of each column, then a transpose. A vector holds two rows.
#[inline(always)]
fn pass([top, bottom]: [i16x8; 2]) -> [i16x8; 2] {
    let lows = |a: i16x8, b: i16x8| -> i16x8 { cast(cast::<_, u64x2>(a).interleave_low(cast(b))) };
    let highs =
        |a: i16x8, b: i16x8| -> i16x8 { cast(cast::<_, u64x2>(a).interleave_high(cast(b))) };
    // Multiplies by 1 + factor / 65536: √2 cos(π/8), or √2 sin(π/8).
    let scale = |rows: i16x8, factor: i16| rows + rows.mul_keep_high(i16x8::splat(factor));
    let (cosines, sines) = (scale(highs(top, bottom), 20091), scale(highs(bottom, top), -30068));
    let even = lows(top + bottom, top - bottom);
    let difference = sines - cosines;
    let odd = lows(cosines + sines, highs(difference, difference));
    let (first, reversed) = (even + odd, even - odd);
    let (a, b) = (
        first.interleave_low(highs(reversed, reversed)),
        highs(first, first).interleave_low(reversed),
    );
    [a.interleave_low(b), a.interleave_high(b)]
}
