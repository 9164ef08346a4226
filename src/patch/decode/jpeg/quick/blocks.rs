//! Where decoded coefficients go.

use std::ops::Range;

use super::block::{Block, GROUP};
use super::setup::Frame;
use crate::patch::decode::Area;

pub(super) trait Blocks {
    /// Takes and clears whole groups of component `c`'s blocks, from block (`x`, `y`) rightwards.
    fn take(&mut self, c: usize, x: usize, y: usize, blocks: &mut [Block]);

    /// MCU row `y` is complete.
    fn end_row(&mut self, y: usize);
}

/// Passes on only the blocks under an area. The others must still be read: the file has no index, and
/// only its end shows that it is whole.
pub(super) struct Cropped<'a> {
    frame: &'a Frame,
    /// In MCUs.
    columns: Range<usize>,
    rows: Range<usize>,
    next: &'a mut dyn Blocks,
}

impl<'a> Cropped<'a> {
    /// `area` is of the picture at `1 / shrink` of its size.
    pub fn new(frame: &'a Frame, area: &Area, shrink: usize, next: &'a mut dyn Blocks) -> Self {
        let units = |pixels: &Range<usize>, blocks: usize| {
            let side = blocks * 8 / shrink;
            pixels.start / side..pixels.end.div_ceil(side)
        };
        let luma = &frame.components[0];
        Self { frame, columns: units(&area.columns, luma.h), rows: units(&area.rows, luma.v), next }
    }
}

impl Blocks for Cropped<'_> {
    fn take(&mut self, c: usize, x: usize, y: usize, blocks: &mut [Block]) {
        let (component, len) = (&self.frame.components[c], blocks.len());
        let place = |unit: usize| (unit * component.h).saturating_sub(x).min(len);
        let wanted = match self.rows.contains(&(y / component.v)) {
            true => {
                place(self.columns.start) / GROUP * GROUP
                    ..place(self.columns.end).next_multiple_of(GROUP)
            }
            false => 0..0,
        };
        blocks[..wanted.start].as_flattened_mut().fill(0);
        blocks[wanted.end..].as_flattened_mut().fill(0);
        if !wanted.is_empty() {
            self.next.take(c, x + wanted.start, y, &mut blocks[wanted]);
        }
    }

    fn end_row(&mut self, y: usize) {
        self.next.end_row(y);
    }
}
