//! Resized planes to the upright, interleaved picture.

use super::STRIP;
use super::horizontal::lay_down;
use super::layout::Turn;
use crate::patch::color::interleave;
use crate::patch::plane::Plane;
use crate::patch::simd::{MAX_BYTES, Vector, kernel};

/// Reads `width` x `height` stored pixels of `planes` in upright order. `lines` and `tile` are scratch.
pub(super) fn upright(
    planes: [&Plane; 3],
    (width, height): (usize, usize),
    turn: Turn,
    spare: usize,
    lines: &mut [Plane; 3],
    tile: &mut Plane,
) -> Vec<u8> {
    let (across, down) = if turn.transposed { (height, width) } else { (width, height) };
    let (reverse_across, reverse_down) = if turn.transposed {
        (turn.reverse_y, turn.reverse_x)
    } else {
        (turn.reverse_x, turn.reverse_y)
    };
    let rows = if turn.transposed { STRIP } else { 1 };
    lines.iter_mut().for_each(|lines| lines.reshape(across, rows));
    let (mut rgb, mut strip) = (Vec::with_capacity(3 * (across * down + MAX_BYTES) + spare), None);
    for y in 0..down {
        let at = if reverse_down { down - 1 - y } else { y };
        if !turn.transposed && !reverse_across {
            interleave(planes.map(|plane| plane.row(at)), across, &mut rgb);
            continue;
        }
        let starts_strip = strip.replace(at / STRIP) != Some(at / STRIP);
        for (plane, lines) in planes.iter().zip(&mut *lines) {
            if !turn.transposed {
                let line = &mut lines.row_mut(0)[..across];
                line.copy_from_slice(&plane.row(at)[..across]);
                line.reverse();
            } else if starts_strip {
                transpose(plane, at - at % STRIP, height, reverse_across, tile, lines);
            }
        }
        interleave(lines.each_ref().map(|lines| lines.row(at)), across, &mut rgb);
    }
    rgb
}

kernel! {
    /// Makes a strip of rows from as many columns, from `left` on.
    fn transpose(s: S, from: &Plane, left: usize, height: usize, reverse: bool, tile: &mut Plane, to: &mut Plane) {
        let (len, stride) = (height.next_multiple_of(16) * S::BYTES, to.stride());
        tile.reshape(len, 1);
        let tile = &mut tile.row_mut(0)[..len];
        for x in (0..STRIP).step_by(S::BYTES) {
            for (y, row) in from.rows(0, height).chunks_exact(from.stride()).enumerate() {
                let at = if reverse { height - 1 - y } else { y };
                s.load(&row[left + x..]).store(&mut tile[at * S::BYTES..]);
            }
            lay_down(tile, to.rows_mut(x, S::BYTES), stride);
        }
    }
}
