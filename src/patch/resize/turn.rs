//! Resized planes to the upright, interleaved picture.

use super::layout::Turn;
use crate::patch::color::interleave;
use crate::patch::plane::{Plane, row_of};
use crate::patch::simd::MAX_BYTES;

/// Reads `width` x `height` stored pixels of `planes` in upright order. `line` is scratch.
pub(super) fn upright(
    planes: [&Plane; 3],
    width: usize,
    height: usize,
    turn: Turn,
    line: &mut [Plane; 3],
) -> Vec<u8> {
    let (across, down) = if turn.transposed { (height, width) } else { (width, height) };
    let (reverse_across, reverse_down) = if turn.transposed {
        (turn.reverse_y, turn.reverse_x)
    } else {
        (turn.reverse_x, turn.reverse_y)
    };
    line.iter_mut().for_each(|line| line.reshape(across, 1));
    let mut rgb = Vec::with_capacity(3 * (across * down + MAX_BYTES));
    for y in 0..down {
        let at = if reverse_down { down - 1 - y } else { y };
        if !turn.transposed && !reverse_across {
            interleave(planes.map(|plane| plane.row(at)), across, &mut rgb);
            continue;
        }
        for (plane, to) in planes.iter().zip(row_of(line, 0)) {
            let to = &mut to[..across];
            if turn.transposed {
                let rows = plane.rows(0, height).chunks_exact(plane.stride());
                to.iter_mut().zip(rows).for_each(|(to, row)| *to = row[at]);
            } else {
                to.copy_from_slice(&plane.row(at)[..across]);
            }
            if reverse_across {
                to.reverse();
            }
        }
        interleave(line.each_ref().map(|line| line.row(0)), across, &mut rgb);
    }
    rgb
}
