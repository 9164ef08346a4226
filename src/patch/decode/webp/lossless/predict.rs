//! Adds to each pixel a guess from its neighbours. Each square of the picture has its own way to guess.

use bytemuck::cast;

use super::transform::add;
use crate::patch::simd::{Simd, Vector, kernel};

const BLACK: u32 = 0xFF00_0000;

/// `squares` have a side of two to the power of `bits`. `above` is empty at first, and keeps the row.
pub(super) fn undo(squares: &[u32], bits: usize, above: &mut Vec<u32>, row: &mut [u32]) {
    row[0] = add(row[0], above.first().copied().unwrap_or(BLACK));
    if above.is_empty() {
        (1..row.len()).for_each(|x| row[x] = add(row[x], row[x - 1]));
    } else {
        // The pixel above and to the right of the last is this row's first.
        above.push(row[0]);
        rest_of_row(squares, bits, above, row);
    }
    above.clear();
    above.extend_from_slice(row);
}

kernel! {
    fn rest_of_row(s: S, squares: &[u32], bits: usize, above: &[u32], row: &mut [u32]) {
        let mut left = s.splat32(row[0] as i32);
        for (square, mode) in squares.iter().enumerate() {
            let (start, end) = ((square << bits).max(1), row.len().min((square + 1) << bits));
            let pixels = row[start..end].iter_mut().zip(above[start - 1..=end].windows(3));
            macro_rules! each {
                ($corner:pat, $top:pat, $right:pat => $guess:expr) => {
                    for (pixel, above) in pixels {
                        let ($corner, $top) = (s.splat32(above[0] as i32), s.splat32(above[1] as i32));
                        let $right = s.splat32(above[2] as i32);
                        left = s.splat32(*pixel as i32).add8($guess);
                        *pixel = cast::<_, [u32; 4]>(left.first_block())[0];
                    }
                };
            }
            match mode >> 8 & 15 {
                1 => each!(_, _, _ => left),
                2 => each!(_, top, _ => top),
                3 => each!(_, _, right => right),
                4 => each!(corner, _, _ => corner),
                5 => each!(_, top, right => s.mean_u8(s.mean_u8(left, right), top)),
                6 => each!(corner, _, _ => s.mean_u8(left, corner)),
                7 => each!(_, top, _ => s.mean_u8(left, top)),
                8 => each!(corner, top, _ => s.mean_u8(corner, top)),
                9 => each!(_, top, right => s.mean_u8(top, right)),
                10 => each!(corner, top, right => s.mean_u8(s.mean_u8(left, corner), s.mean_u8(top, right))),
                11 => each!(corner, top, _ => nearer(s, left, top, corner)),
                12 => each!(corner, top, _ => {
                    left.saturating_add_u8(top.saturating_sub_u8(corner))
                        .saturating_sub_u8(corner.saturating_sub_u8(top))
                }),
                13 => each!(corner, top, _ => {
                    let middle = s.mean_u8(left, top);
                    middle.saturating_add_u8(s.half_u8(middle.saturating_sub_u8(corner)))
                        .saturating_sub_u8(s.half_u8(corner.saturating_sub_u8(middle)))
                }),
                _ => each!(_, _, _ => s.splat32(BLACK as i32)),
            }
        }
    }
}

/// Whichever of `left` and `top` is nearer to `left + top - corner`, over all four channels.
#[inline(always)]
fn nearer<S: Simd>(s: S, left: S::V, top: S::V, corner: S::V) -> S::V {
    let ones = s.splat8(1);
    let lead = s.dot8(top.distance_u8(corner), ones).sub16(s.dot8(left.distance_u8(corner), ones));
    lead.dot16(s.splat16(1)).shr_i32(31).select(left, top)
}
