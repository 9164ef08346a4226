//! The layout that sets a whole batch's patches side by side, as one picture that is a patch high.

use super::{Patches, patchify};
use crate::RecipeRules;

/// The bytes in one channel's row of a patch, and the rows in all three.
fn rows_of_a_patch(rules: &RecipeRules) -> (usize, usize) {
    let side = rules.patch_size as usize;
    (side * rules.pixel_dtype().size(), 3 * side)
}

pub(super) fn write(rules: &RecipeRules, items: &[&Patches], out: &mut [u8]) {
    let (row, rows) = rows_of_a_patch(rules);
    let (stride, mut start, mut squares) = (out.len() / rows, 0, Vec::new());
    for item in items {
        for tile in item.info().inputs() {
            let width = rules.grid(tile.size).tokens() as usize * row;
            squares.resize(width * rows, 0);
            patchify::write(item, tile, tile.size, &mut squares);
            for (y, line) in out.chunks_exact_mut(stride).enumerate() {
                let places = line[start..][..width].chunks_exact_mut(row);
                for (place, square) in places.zip(squares.chunks_exact(row * rows)) {
                    place.copy_from_slice(&square[y * row..][..row]);
                }
            }
            start += width;
        }
    }
}

/// A strip's patches one after another, as the layout of squares has them.
pub(super) fn squares(rules: &RecipeRules, strip: &[u8]) -> Vec<u8> {
    let (row, rows) = rows_of_a_patch(rules);
    let (stride, mut squares) = (strip.len() / rows, Vec::with_capacity(strip.len()));
    for start in (0..stride).step_by(row) {
        (0..rows).for_each(|y| squares.extend_from_slice(&strip[y * stride + start..][..row]));
    }
    squares
}
