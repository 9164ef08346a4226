//! Where a part of a picture lies in its tensor, whatever the layout.

use std::ops::Range;

use super::patchify::Cells;
use crate::{Info, Layout, RecipeRules, Rect, Size};

/// Neighbouring pixels of one row, whose elements are neighbours too.
pub(super) struct Run {
    pub(super) elements: Range<usize>,
    pub(super) x: u32,
    pub(super) y: u32,
    /// `None` if the three are interleaved.
    pub(super) channel: Option<usize>,
}

/// Gives `take` the runs of `part`, plane by plane and row by row. A whole picture is `padded`.
pub(super) fn each(
    rules: &RecipeRules,
    info: &Info,
    padded: Size,
    part: Rect,
    take: &mut dyn FnMut(Run),
) {
    let is_image = rules.layout == Layout::Image;
    let cells = Cells::new(rules, if is_image { padded } else { info.size() });
    let (left, top) = if is_image { (info.zeros.left, info.zeros.top) } else { (0, 0) };
    let (Size { width, height }, merge) = (cells.size, rules.merge_size());
    let (planes, samples) = cells.planes.map_or((1, 3), |repeats| (3 * repeats * cells.frames, 1));
    for plane in 0..planes {
        let channel = cells.planes.map(|repeats| plane / repeats % 3);
        let channel = channel.map(|channel| if rules.bgr { 2 - channel } else { channel });
        for y in part.y..part.y + part.height {
            let mut x = part.x;
            while x < part.x + part.width {
                let (row, column) = ((y + top) / height, (x + left) / width);
                let block = row / merge * (info.grid.columns / merge) + column / merge;
                let cell = (block * merge + row % merge) * merge + column % merge;
                let (down, across) = ((y + top) % height, (x + left) % width);
                let pixels = (width - across).min(part.x + part.width - x);
                let inside =
                    (plane * height as usize + down as usize) * width as usize + across as usize;
                let start = cell as usize * cells.len() + cells.lead + inside * samples;
                take(Run { elements: start..start + pixels as usize * samples, x, y, channel });
                x += pixels;
            }
        }
    }
}
